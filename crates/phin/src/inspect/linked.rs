//! What takes a loaded class: the verifier's types, field offsets and dispatch tables.

use std::rc::Rc;

use anyhow::Result;
use phin_classfile::ClassFile;
use phin_classpath::Jdk;
use phin_diagnose::{CheckError, ClassVisitor, Options, with_class};
use phin_linker::{Attachments, Class, Error, Field, HEADER_SIZE, Method, size_of_value};
use phin_loader::{Host, Registry};
use phin_verifier::{Failure, SlotType, Trace, Verifier};

use super::arguments::Arguments;
use super::constants::Texts;
use super::describe::simple_name;
use super::report::{ClassLayout, Frame, Itable, Report, Slot, TableEntry};

/// Loads the class and adds what `arguments` ask for. A class that does not load is an error in the report.
pub fn add(
    report: &mut Report,
    jdk: &Jdk,
    options: &Options,
    file: &ClassFile<'_>,
    arguments: &Arguments,
    texts: &Texts<'_, '_>,
) -> Result<()> {
    match with_class(jdk, options, &file.name().to_string(), Visitor { report, bytes: file.bytes(), arguments, texts })
    {
        Err(CheckError::Class(why)) => report.errors.push(why),
        other => other?,
    }
    Ok(())
}

struct Visitor<'a, 'pool, 'data> {
    report: &'a mut Report,
    bytes: &'a [u8],
    arguments: &'a Arguments,
    texts: &'a Texts<'pool, 'data>,
}

impl ClassVisitor for Visitor<'_, '_, '_> {
    type Output = ();

    fn visit<A: Attachments, H: Host<A>>(
        mut self,
        registry: &Registry<A>,
        host: &mut H,
        class: Class<A>,
        file: &ClassFile<'_>,
    ) {
        if file.bytes() != self.bytes {
            return self
                .report
                .errors
                .push(format!("a JVM would load the JDK's own {} and not this one", class.java_name()));
        }
        self.report.layout = self.arguments.layout.then(|| layout(class, self.texts));
        let mut verifier = Verifier::new(class.loader().release());
        for position in (0..file.methods().len()).filter(|_| self.arguments.frames) {
            if self.texts.check_size().is_ok() {
                self.annotate(position, verifier.trace(file, position, &mut registry.hierarchy(host, class)));
            }
        }
    }
}

impl Visitor<'_, '_, '_> {
    fn annotate<E>(&mut self, position: usize, Trace { frames, outcome }: Trace<Error<E>>) {
        let method = &mut self.report.methods[position];
        let Some(code) = &mut method.code else { return };
        let place = |bci| code.instructions.binary_search_by_key(&bci, |instruction| instruction.bci).ok();
        let last = frames.last().map(|frame| frame.bci);
        let failure = outcome.err().map(|failure| match failure {
            Failure::Fault(fault) => {
                let reason =
                    fault.mismatch().map(|it| format!(": {:#} is not assignable to {:#}", it.found, it.expected));
                (fault.bci(), format!("{}: {fault}{}", simple_name(fault.java_class()), reason.unwrap_or_default()))
            }
            Failure::Hierarchy(Error::Linkage(error, _)) => {
                (last, format!("{}: {}", simple_name(error.java_class()), error.message().unwrap_or_default()))
            }
            Failure::Hierarchy(Error::Thrown(_)) => (last, "a class that verification needs cannot be read".into()),
        });
        let failed_at = failure.as_ref().and_then(|(bci, _)| place((*bci)?.0));
        let places: Vec<_> = frames.iter().map(|frame| place(frame.bci.0)).collect();
        let names =
            |slots: &[SlotType]| Vec::from_iter(slots.iter().map(|slot| self.texts.counted(|| slot.to_string())));
        let (mut types, mut locals): (&[SlotType], Rc<[String]>) = Default::default();
        for (frame, place) in frames.iter().zip(places).filter_map(|(frame, place)| Some((frame, place?))) {
            if std::mem::replace(&mut types, &frame.locals) == frame.locals {
                self.texts.count(&locals);
            } else {
                locals = names(types).into();
            }
            code.instructions[place].frame = Some(Frame { locals: locals.clone(), stack: names(&frame.stack) });
        }
        if let Some((_, message)) = failure {
            self.report.errors.push(format!("{message} (in {}{})", method.name, method.descriptor));
            failed_at.into_iter().for_each(|place| code.instructions[place].error = Some(message.clone()));
        }
    }
}

fn layout<A: Attachments>(class: Class<A>, texts: &Texts<'_, '_>) -> ClassLayout {
    let target = |index, declared: Option<Method<A>>, selected: Option<Method<A>>| TableEntry {
        index,
        method: texts.counted(|| declared.map(|it| format!("{}{}", it.name(), it.descriptor())).unwrap_or_default()),
        class: selected.map(|method| texts.counted(|| method.holder().name().to_string())),
    };
    // Empty entries and the methods without a target come in the same order.
    let mut unimplemented = class.unimplemented_methods();
    let vtable = class.vtable().iter().enumerate().filter(|_| !class.is_interface());
    let itable = |&interface: &Class<A>| {
        let methods = interface.methods().enumerate().filter(|(_, method)| method.is_virtual());
        let entries: Vec<_> = methods.map(|(index, it)| target(index, Some(it), class.implementation(it))).collect();
        (!entries.is_empty()).then(|| Itable { interface: interface.name().to_string(), entries })
    };
    ClassLayout {
        header_size: HEADER_SIZE,
        instance_size: class.layout().instance_size(),
        instance_fields: slots(class.ancestry().flat_map(Class::fields).filter(|field| !field.is_static()), texts),
        static_size: class.layout().static_size(),
        static_fields: slots(class.fields().filter(|field| field.is_static()), texts),
        vtable: vtable.map(|(index, &entry)| target(index, entry.or_else(|| unimplemented.next()), entry)).collect(),
        itables: class.all_interfaces().iter().filter(|_| !class.is_interface()).filter_map(itable).collect(),
    }
}

fn slots<A: Attachments>(fields: impl Iterator<Item = Field<A>>, texts: &Texts<'_, '_>) -> Vec<Slot> {
    let slot = |field: Field<A>| {
        let [class, name, descriptor] =
            [field.holder().name(), field.name(), field.descriptor()].map(|text| texts.counted(|| text.to_string()));
        Slot { offset: field.offset(), size: size_of_value(field.base_type()), class, name, descriptor }
    };
    let mut slots: Vec<_> = fields.map(slot).collect();
    slots.sort_by_key(|slot| slot.offset);
    slots
}
