//! The checks of a class's own attributes (JVMS 4.7).

use super::attributes::{Header, Seen};
use super::flags::effective_class_flags;
use super::{Checked, Checker, Owner, Violation, first_repeat};
use crate::attribute::{Ambiguity, AttributeKind as Kind, InnerClass, first_ambiguity};
use crate::flags::ClassFlags;
use crate::pool::{PoolIndex, Tag};
use crate::reader::Reader;

/// The attributes whose contents are checked after all the others, in this order.
const DEFERRED: [Kind; 4] = [Kind::InnerClasses, Kind::NestMembers, Kind::Record, Kind::PermittedSubclasses];

fn bad_type(role: &'static str) -> impl Fn(u16) -> Violation {
    move |index| Violation::BadConstantType { role, index }
}

impl<'data> Checker<'_, 'data> {
    pub(super) fn class_attributes(&mut self) -> Checked {
        let mut deferred: [Option<(Header, Reader<'data>)>; 4] = [None; 4];
        let seen = self.attributes(Owner::Class, |this, header, seen| {
            if let Some(position) = DEFERRED.iter().position(|&kind| kind == header.kind) {
                deferred[position] = Some((header, this.reader));
            }
            this.class_attribute(header, seen)
        })?;
        let end = self.reader;
        for (header, contents) in deferred.into_iter().flatten() {
            self.reader = contents;
            self.deferred_attribute(header)?;
        }
        self.reader = end;
        let bootstraps = self.bootstrap_methods_needed == 0 || seen.contains(Kind::BootstrapMethods);
        self.require(bootstraps, || Violation::NoBootstrapMethods)
    }

    fn class_attribute(&mut self, header: Header, seen: &mut Seen) -> Checked {
        let kind = header.kind;
        match kind {
            Kind::SourceFile => {
                self.length_is(header, 2)?;
                self.once(header, seen)?;
                self.read_index(Tag::Utf8, |index| Violation::BadTextAttribute { kind, index }).map(drop)
            }
            Kind::EnclosingMethod => {
                self.once(header, seen)?;
                self.length_is(header, 4)?;
                self.enclosing_method()
            }
            Kind::BootstrapMethods => {
                self.once(header, seen)?;
                self.length_is(header, header.length.max(2) as usize)?;
                self.need(header.length as usize)?;
                self.measured(header, |this| this.bootstrap_methods(header.length))
            }
            Kind::NestHost => {
                self.once(header, seen)?;
                self.exclude(Kind::NestMembers, kind, *seen)?;
                self.length_is(header, 2)?;
                self.read_index(Tag::Class, bad_type("Nest-host class_info_index")).map(drop)
            }
            Kind::NestMembers => {
                self.once(header, seen)?;
                self.exclude(Kind::NestHost, kind, *seen)?;
                self.skip(header.length)
            }
            Kind::PermittedSubclasses if self.flags.contains(ClassFlags::FINAL) => {
                self.fail(Violation::SealedFinalClass)
            }
            _ => self.common_attribute(header, seen),
        }
    }

    fn exclude(&self, first: Kind, second: Kind, seen: Seen) -> Checked {
        self.require(!seen.contains(first), || Violation::NestConflict { first, second })
    }

    fn deferred_attribute(&mut self, header: Header) -> Checked {
        if header.kind == Kind::InnerClasses && !self.version.since(5) {
            return self.inner_classes();
        }
        self.measured(header, |this| match header.kind {
            Kind::InnerClasses => this.inner_classes(),
            Kind::NestMembers => this.class_list(bad_type("Nest member class_info_index")),
            Kind::Record => (0..this.reader.u16()?).try_for_each(|_| this.record_component()),
            _ => this.class_list(bad_type("Permitted subclass class_info_index")),
        })
    }

    fn enclosing_method(&mut self) -> Checked {
        let (class, method) = (self.reader.index()?, self.reader.index()?);
        self.require(class.nonzero().is_some(), || Violation::NoEnclosingClass)?;
        self.expect(class, Tag::Class, |_| Violation::BadEnclosingPart { part: "class" })?;
        let legal = method.nonzero().is_none_or(|method| self.pool.is(method, Tag::NameAndType));
        self.require(legal, || Violation::BadEnclosingPart { part: "method" })
    }

    fn bootstrap_methods(&mut self, length: u32) -> Checked {
        let end = self.reader.offset() + length as usize;
        let count = self.reader.u16()?;
        self.require(self.bootstrap_methods_needed <= count.into(), || Violation::TooFewBootstrapMethods)?;
        for _ in 0..count {
            self.need(4)?;
            self.read_index(Tag::MethodHandle, bad_type("bootstrap_method_index"))?;
            let arguments = usize::from(self.reader.u16()?);
            self.require(self.reader.offset() + 2 * arguments <= end, || Violation::BootstrapMethodsOverrun)?;
            for argument in self.reader.rows::<PoolIndex>(arguments)? {
                self.require(self.pool.tag(argument).is_some_and(Tag::is_loadable), || {
                    bad_type("argument_index")(argument.0)
                })?;
            }
        }
        Ok(())
    }

    fn inner_classes(&mut self) -> Checked {
        let table = self.reader.table::<InnerClass>()?;
        for row in table {
            self.expect(row.inner, Tag::Class, bad_type("inner_class_info_index"))?;
            if let Some(outer) = row.outer {
                self.expect(outer, Tag::Class, bad_type("outer_class_info_index"))?;
                self.require(!self.is_array(outer), || Violation::OuterClassIsArray)?;
            }
            if let Some(name) = row.name {
                self.expect(name, Tag::Utf8, bad_type("inner_name_index"))?;
            }
            self.require(row.outer != Some(row.inner), || Violation::OwnOuterClass)?;
            self.class_flags(row.access_flags, true)?;
        }
        // Any other ambiguity, if it comes first, makes HotSpot drop the attribute and look no further.
        if self.version.since(5)
            && first_repeat(table.iter().map(|row| row.inner)).is_some()
            && let Some(Ambiguity::Repeated(first, second)) = first_ambiguity(table, self.pool)
        {
            let meaning =
                |row: InnerClass| (row.outer, row.name, effective_class_flags(row.access_flags, true, self.version));
            self.require(meaning(first) != meaning(second), || Violation::DuplicateInnerClass)?;
        }
        Ok(())
    }

    fn record_component(&mut self) -> Checked {
        self.need(6)?;
        let name = self.read_index(Tag::Utf8, |index| Violation::BadComponentPart { part: "name", index })?;
        self.field_name(name)?;
        let descriptor =
            self.read_index(Tag::Utf8, |index| Violation::BadComponentPart { part: "descriptor", index })?;
        self.field_descriptor(name, descriptor)?;
        self.attributes(Owner::RecordComponent, Self::common_attribute).map(drop)
    }
}
