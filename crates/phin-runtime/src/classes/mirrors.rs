//! A class's presence in the heap: the shape of its instances, and the `Class` object that holds its static fields.

use phin_classfile::BaseType;
use phin_heap::{Kind, Layout, ReferenceLayout, Shape, Width};
use phin_interpreter::{Fault, Residence, install_class, install_mirror_shape, mirrored_class};
use phin_linker::{Signature, size_of_value};

use super::{MirrorData, modifiers, owner_of};
use crate::jdk::JdkField;
use crate::prelude::*;

/// Roughly what a class's metadata and code take for each byte of its file.
const METADATA_PER_FILE_BYTE: usize = 2;

impl Env {
    #[inline]
    pub fn mirror(&self, class: Class) -> Obj<'_> {
        self.load(class.attachment().mirror()).expect("a class has its mirror before it is published")
    }

    /// The class that a `Class` object stands for.
    pub fn mirrored(&self, mirror: Local) -> Class {
        mirrored_class(self.obj(mirror)).expect("only the VM makes instances of Class")
    }

    /// A `Class[]`.
    pub fn new_mirror_array(&mut self, classes: &[Class]) -> JavaResult<Local> {
        let mirrors: Vec<_> = classes.iter().map(|class| class.attachment().mirror()).collect();
        self.new_array_with(&jdk::class::CLASS, &mirrors)
    }

    /// Gives a class that has just been created its shape and its mirror.
    pub(super) fn complete_class(&mut self, class: Class, data: MirrorData) -> JavaResult<()> {
        let Some(mirror_class) = jdk::class::CLASS.loaded() else {
            // A mirror is an instance of `Class`, so the classes that it takes to load that have to wait for it.
            return if jdk::class::CLASS.is(class) { self.complete_first_classes(class) } else { Ok(()) };
        };
        let is_first_of_arena = class.arena().is_hidden() && !class.is_array();
        let owner = owner_of(class.arena());
        let mirror = self.install(class, mirror_class).and_then(|()| self.make_mirror(class, mirror_class, data));
        if is_first_of_arena {
            // From here on the handle keeps it, until the definer has its own.
            mirror.iter().for_each(|&mirror| self.set_keeper(owner, mirror));
            owner.unpin();
        }
        let mirror = mirror?;
        vm().heap.charge(owner, class.file().map_or(0, |file| file.bytes().len()) * METADATA_PER_FILE_BYTE + 512);
        if !class.loader().is_boot() {
            self.check_metadata_limit()?;
        }
        match self.loader_object(class.loader()).filter(|_| !class.is_hidden() && !class.is_array()) {
            Some(loader) => self.invoke(&jdk::class_loader::ADD_CLASS, &[loader.into(), mirror.into()]).map(drop),
            None => Ok(()),
        }
    }

    /// `-XX:MaxMetaspaceSize`. The bootstrap loader may go past it, since reporting the error takes its classes.
    fn check_metadata_limit(&mut self) -> JavaResult<()> {
        let is_exceeded =
            || vm().options.resources.max_metadata.is_some_and(|max| vm().heap.statistics().charged as u64 > max);
        if is_exceeded() {
            self.collect_full();
        }
        if is_exceeded() { self.throw_new(crate::exceptions::OUT_OF_MEMORY, "Metaspace") } else { Ok(()) }
    }

    fn complete_first_classes(&mut self, mirror_class: Class) -> JavaResult<()> {
        let mut classes = vm().registry.boot().arena().classes();
        classes.extend(vm().registry.primitives().iter().filter(|it| !classes.contains(it)).collect::<Vec<_>>());
        classes.iter().try_for_each(|&class| self.install(class, mirror_class))?;
        classes.iter().try_for_each(|&class| self.make_mirror(class, mirror_class, MirrorData::default()).map(drop))
    }

    fn new_shape(&mut self, class: Class, layout: Layout<'_>) -> JavaResult<Shape> {
        vm().heap.new_shape(owner_of(class.arena()), layout).or_else(|_| self.fail(Fault::OutOfMemory))
    }

    fn install(&mut self, class: Class, mirror_class: Class) -> JavaResult<()> {
        let (size, references) = (class.layout().instance_size(), class.layout().reference_offsets());
        let inherited = class.superclass().map(|parent| parent.attachment().shape());
        let strength = match inherited.map(Shape::kind) {
            Some(Kind::Reference(strength)) => Some(strength),
            _ => jdk::releases::reference_strength(class).inspect(|_| describe_references()),
        };
        let layout = match (class.component(), strength) {
            (Some(component), _) => component.base_type().map_or(Layout::ReferenceArray, primitive_array),
            (None, Some(strength)) => Layout::Reference { strength, size, references },
            (None, None) => Layout::Instance { size, references },
        };
        let (shape, mirror) = (self.new_shape(class, layout)?, owner_of(class.arena()).new_cell());
        let residence = Residence { shape, mirror, statics_offset: mirror_class.layout().instance_size() };
        install_class(class, residence, vm().options.behaviour.finalization && has_finalizer(class));
        Ok(())
    }

    fn make_mirror(&mut self, class: Class, mirror_class: Class, data: MirrorData) -> JavaResult<Local> {
        let (fields, statics) = (mirror_class.layout(), class.layout());
        let static_references = statics.static_reference_offsets().iter().map(|offset| fields.instance_size() + offset);
        let references: Vec<u32> = fields.reference_offsets().iter().copied().chain(static_references).collect();
        let size = fields.instance_size() + statics.static_size();
        let shape = self.new_shape(class, Layout::Instance { size, references: &references })?;
        install_mirror_shape(shape, mirror_class, class);
        let handle = self.new_instance(shape).or_else(|_| self.fail(Fault::OutOfMemory))?;
        self.set_cell(class.attachment().mirror(), handle);
        // Either this sees the module's object, or the thread that binds that sees this mirror.
        std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);

        let mirror = self.obj(handle);
        let offset = |field: &JdkField| field.offset_in(mirror_class);
        let component = class.component().map(|component| self.mirror(component).local());
        let references = [
            (&jdk::class::LOADER, self.loader_object(class.loader())),
            (&jdk::class::MODULE, self.module_object(class.module())),
            (&jdk::class::COMPONENT_TYPE, component),
            (&jdk::class::PROTECTION_DOMAIN, data.protection_domain),
            (&jdk::class::CLASS_DATA, data.class_data),
        ];
        for (field, value) in references {
            offset(field).zip(value).inspect(|&(offset, value)| mirror.set_ref(offset, value));
        }
        offset(&jdk::class::MODIFIERS).inspect(|&offset| mirror.set(offset, modifiers(class)));
        offset(&jdk::class::IS_PRIMITIVE).inspect(|&offset| mirror.set(offset, u8::from(class.is_primitive())));
        Ok(handle)
    }
}

fn primitive_array(base_type: BaseType) -> Layout<'static> {
    Layout::PrimitiveArray(
        [Width::One, Width::Two, Width::Four, Width::Eight][size_of_value(Some(base_type)).ilog2() as usize],
    )
}

fn describe_references() {
    use jdk::reference::{DISCOVERED, NEXT, REFERENT};
    let layout = ReferenceLayout { referent: REFERENT.offset(), next: NEXT.offset(), discovered: DISCOVERED.offset() };
    vm().heap.set_reference_layout(layout);
}

/// A `finalize` that only returns is as good as none.
fn has_finalizer(class: Class) -> bool {
    let inherited = || class.superclass().is_some_and(phin_interpreter::class_has_finalizer);
    let declared = class.declared_method(Signature::of("finalize", "()V")).filter(|method| !method.is_static());
    declared.map_or_else(inherited, |method| method.code().is_none_or(|code| code.bytes.len() > 1))
}
