//! A class's presence in the heap: the shape of its instances, and the `Class` object that holds its static fields.

use phin_classfile::BaseType;
use phin_heap::{Kind, ReferenceLayout, Shape, ShapeSpec, Width};
use phin_interpreter::{Residence, Trap, install_class, install_mirror_shape};
use phin_linker::{Reason, Signature, size_of_value};

use super::{MirrorData, initialize, loader_object, modifiers, module_object, owner_of};
use crate::jdk::JdkField;
use crate::prelude::*;

// The linker lays objects out without knowing the heap.
const _: () = assert!(
    phin_linker::HEADER_SIZE == phin_heap::FIELDS_OFFSET && phin_linker::REFERENCE_SIZE == phin_heap::REFERENCE_BYTES
);

/// Roughly what a class's metadata and code take for each byte of its file.
const METADATA_PER_FILE_BYTE: usize = 2;

/// A `Class[]`.
pub fn new_mirror_array(env: &mut Env, classes: &[Class]) -> JavaResult<Local> {
    let mirrors: Vec<_> = classes.iter().map(|class| class.attachment().mirror()).collect();
    env.new_array_with(&jdk::class::CLASS, &mirrors)
}

/// The class's `ProtectionDomain`, if its definer gave it one.
pub fn protection_domain(env: &Env, class: Class) -> Option<Local> {
    env.mirror(class).get_ref(jdk::class::PROTECTION_DOMAIN.offset()).map(Obj::local)
}

/// An instance of any class that can have one, on which no constructor has run.
pub fn allocate_instance(env: &mut Env, class: Class) -> JavaResult<Local> {
    if class.is_abstract() || class.is_interface() {
        return env.throw_new("java/lang/InstantiationException", class.java_name());
    }
    if jdk::class::CLASS.is(class) {
        return env.throw_new("java/lang/IllegalAccessException", class.java_name());
    }
    initialize(env, class, Reason::Reflection.into())?;
    env.new_instance(class.attachment().shape()).or_else(|_| env.fail(Trap::OutOfMemory))
}

/// Gives a class that has just been created its shape and its mirror.
pub(super) fn complete_class(env: &mut Env, class: Class, data: MirrorData) -> JavaResult<()> {
    let Some(mirror_class) = jdk::class::CLASS.loaded() else {
        // A mirror is an instance of `Class`, so the classes that it takes to load that have to wait for it.
        return if jdk::class::CLASS.is(class) { complete_first_classes(env, class) } else { Ok(()) };
    };
    let is_first_of_arena = class.arena().is_hidden() && !class.is_array();
    let owner = owner_of(class.arena());
    let mirror = install(env, class, mirror_class).and_then(|()| make_mirror(env, class, mirror_class, data));
    if is_first_of_arena {
        mirror.iter().for_each(|&mirror| env.set_keeper(owner, mirror));
        // SAFETY: From here on the handle keeps it, until the definer has its own. Without a mirror, the class is given up.
        unsafe { owner.unpin() };
    }
    let mirror = mirror?;
    charge_for_file(class);
    if !class.loader().is_boot() {
        check_metadata_limit(env)?;
    }
    match loader_object(env, class.loader()).filter(|_| !class.is_hidden() && !class.is_array()) {
        Some(loader) => env.invoke(&jdk::class_loader::ADD_CLASS, &[loader.into(), mirror.into()]).map(drop),
        None => Ok(()),
    }
}

/// Tells the collector of the memory that a class, or an edition of one, takes outside the heap.
pub(super) fn charge_for_file(class: Class) {
    let bytes = class.file().map_or(0, |file| file.bytes().len());
    vm().heap.charge(owner_of(class.arena()), bytes * METADATA_PER_FILE_BYTE + 512);
}

/// `-XX:MaxMetaspaceSize`. The bootstrap loader may go past it, since reporting the error takes its classes.
fn check_metadata_limit(env: &mut Env) -> JavaResult<()> {
    let is_exceeded =
        || vm().options.resources.max_metadata.is_some_and(|max| vm().heap.statistics().charged as u64 > max);
    if is_exceeded() {
        env.collect_full_for(phin_heap::Cause::Metadata);
    }
    if is_exceeded() {
        env.collect_clearing_soft_references(phin_heap::Cause::Metadata);
    }
    if is_exceeded() { Err(crate::exceptions::throw_limit_reached(env, "Metaspace")) } else { Ok(()) }
}

fn complete_first_classes(env: &mut Env, mirror_class: Class) -> JavaResult<()> {
    let mut classes = vm().registry.boot().arena().classes();
    classes.extend(vm().registry.primitives().iter().filter(|it| !classes.contains(it)).collect::<Vec<_>>());
    classes.iter().try_for_each(|&class| install(env, class, mirror_class))?;
    classes.iter().try_for_each(|&class| make_mirror(env, class, mirror_class, MirrorData::default()).map(drop))
}

fn new_shape(env: &mut Env, class: Class, layout: ShapeSpec<'_>) -> JavaResult<Shape> {
    vm().heap.new_shape(owner_of(class.arena()), layout).or_else(|_| env.fail(Trap::OutOfMemory))
}

fn install(env: &mut Env, class: Class, mirror_class: Class) -> JavaResult<()> {
    let (size, references) = (class.layout().instance_size(), class.layout().reference_offsets());
    let inherited = class.superclass().map(|parent| parent.attachment().shape());
    let strength = match inherited.map(Shape::kind) {
        Some(Kind::Reference(strength)) => Some(strength),
        _ => jdk::releases::reference_strength(class),
    };
    if strength.is_some() && !matches!(inherited.map(Shape::kind), Some(Kind::Reference(_))) {
        describe_references();
    }
    let layout = match (class.component(), strength) {
        (Some(component), _) => component.base_type().map_or(ShapeSpec::ReferenceArray, primitive_array),
        (None, Some(strength)) => ShapeSpec::Reference { strength, size, references },
        (None, None) => ShapeSpec::Instance { size, references },
    };
    let (shape, mirror) = (new_shape(env, class, layout)?, owner_of(class.arena()).new_cell());
    let residence = Residence { shape, mirror, statics_offset: mirror_class.layout().instance_size() };
    install_class(class, residence, vm().options.behaviour.finalization && has_finalizer(class));
    env.announce_class(class);
    Ok(())
}

fn make_mirror(env: &mut Env, class: Class, mirror_class: Class, data: MirrorData) -> JavaResult<Local> {
    let (fields, statics) = (mirror_class.layout(), class.layout());
    let static_references = statics.static_reference_offsets().iter().map(|offset| fields.instance_size() + offset);
    let references: Vec<u32> = fields.reference_offsets().iter().copied().chain(static_references).collect();
    let size = fields.instance_size() + statics.static_size();
    let shape = new_shape(env, class, ShapeSpec::Instance { size, references: &references })?;
    install_mirror_shape(shape, mirror_class, class);
    let handle = env.new_instance(shape).or_else(|_| env.fail(Trap::OutOfMemory))?;
    env.set_cell(class.attachment().mirror(), handle);
    // Either this sees the module's object, or the thread that binds that sees this mirror.
    std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);

    let mirror = env.obj(handle);
    let offset = |field: &JdkField| field.offset_in(mirror_class);
    let component = class.component().map(|component| env.mirror(component).local());
    let references = [
        (&jdk::class::LOADER, loader_object(env, class.loader())),
        (&jdk::class::MODULE, module_object(env, class.module())),
        (&jdk::class::COMPONENT_TYPE, component),
        (&jdk::class::PROTECTION_DOMAIN, data.protection_domain),
        (&jdk::class::CLASS_DATA, data.class_data),
    ];
    for (field, value) in references {
        if let Some((offset, value)) = offset(field).zip(value) {
            mirror.set_ref(offset, value);
        }
    }
    if let Some(offset) = offset(&jdk::class::MODIFIERS) {
        mirror.set(offset, modifiers(class));
    }
    if let Some(offset) = offset(&jdk::class::IS_PRIMITIVE) {
        mirror.set(offset, u8::from(class.is_primitive()));
    }
    Ok(handle)
}

fn primitive_array(base_type: BaseType) -> ShapeSpec<'static> {
    ShapeSpec::PrimitiveArray(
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
