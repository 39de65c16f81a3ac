//! Defining and finding classes, for `ClassLoader` and for the bootstrap loader's Java side.

use phin_classfile::{BaseType, Mutf8};
use phin_linker::{Hidden, Reason};
use phin_loader::Definition;
use phin_runtime::classes;
use phin_runtime::classes::MirrorData;
use phin_runtime::exceptions::INDEX_OUT_OF_BOUNDS;
use phin_runtime::prelude::*;

use crate::{Native, Unused, native};

/// The flags of `Lookup.defineClass` and its kin.
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const STRONG: i32 = 4;

type Reference = Option<Local>;

pub(super) static CLASS_LOADER: &[Native] = &[
    native!("defineClass0", define_for_lookup),
    native!("defineClass1", define_class),
    native!("defineClass2", define_from_buffer),
    native!("findLoadedClass0", |env: &mut Env, this: Local, name: Reference| {
        let name = name?;
        let found =
            classes::known_loader(env, this).and_then(|loader| loader.find_loaded(env.internal_name(name).as_mutf8()));
        vm().tell(|listener| listener.consulted(env, Some(this), name, found));
        found
    }),
    native!("findBootstrapClass", |env: &mut Env, _: Unused, name: Reference| find_in_boot_loader(env, name)),
    native!("findBootstrapClass", find_in_boot_loader),
    native!("retrieveDirectives", assertion_directives),
];

pub(super) static BOOT_LOADER: &[Native] = &[
    native!("setBootLoaderUnnamedModule0", |env: &mut Env, module: Local| classes::bind_module(
        env,
        vm().registry.boot().unnamed_module(),
        module
    )),
    native!("getSystemPackageLocation", |env: &mut Env, name: Local| boot_package_location(
        env,
        env.mutf8(name).as_mutf8()
    )),
    native!("getSystemPackageNames", |env: &mut Env| boot_package_names(env, "")),
];

pub(super) static IMAGE_BUFFER: &[Native] = &[native!("getNativeMap", |env: &mut Env, path: Local| {
    let path = std::path::PathBuf::from(env.text(path));
    let is_own =
        |image: &&phin_classpath::Jimage| image.path() == path || vm().options.java_home.join("lib/modules") == path;
    let bytes = vm().boot_path.image().filter(is_own).map(|image| image.as_bytes());
    bytes.map(|bytes| jdk::new_direct_buffer(env, bytes.as_ptr() as usize, bytes.len())).transpose()
})];

fn copy_range(env: &mut Env, array: Local, offset: i32, length: i32) -> JavaResult<Vec<u8>> {
    let range = usize::try_from(offset).ok().zip(usize::try_from(length).ok());
    let bytes = range
        .filter(|(offset, length)| offset + length <= env.obj(array).length() as usize)
        .map(|(offset, length)| env.obj(array).read_elements(offset..offset + length));
    bytes.map_or_else(|| env.throw_without_message(INDEX_OUT_OF_BOUNDS), Ok)
}

/// Defines a class for Java code, which gives its `name` with dots, if at all.
fn define(
    env: &mut Env,
    (loader, name): (Reference, Reference),
    bytes: Vec<u8>,
    source: Option<String>,
    data: MirrorData,
    hidden: Option<Hidden<phin_interpreter::Running>>,
) -> JavaResult<Class> {
    let (loader, name) = (classes::loader_of(env, loader), name.map(|name| env.internal_name(name)));
    let named = Definition::new(loader, name.as_ref().map(|name| name.as_mutf8()));
    let definition = Definition { source: source.map(Into::into), hidden, payload: Some(data), ..named };
    classes::define_from(env, bytes, definition)
}

/// `ClassLoader.defineClass` from an array.
#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
pub(crate) fn define_class(
    env: &mut Env,
    loader: Reference,
    name: Reference,
    bytes: Local,
    offset: i32,
    length: i32,
    protection_domain: Reference,
    source: Reference,
) -> JavaResult<Class> {
    let (bytes, source) = (copy_range(env, bytes, offset, length)?, source.map(|source| env.text(source)));
    define(env, (loader, name), bytes, source, MirrorData { protection_domain, class_data: None }, None)
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn define_from_buffer(
    env: &mut Env,
    loader: Reference,
    name: Reference,
    buffer: Local,
    offset: i32,
    length: i32,
    protection_domain: Reference,
    source: Reference,
) -> JavaResult<Class> {
    let start = env.get::<i64>(buffer, &jdk::buffer::ADDRESS) + i64::from(offset);
    // SAFETY: `ClassLoader` passes the remaining part of a direct buffer, which the argument keeps allocated.
    let bytes = unsafe { std::slice::from_raw_parts(start as *const u8, length as usize) }.to_vec();
    let source = source.map(|source| env.text(source));
    define(env, (loader, name), bytes, source, MirrorData { protection_domain, class_data: None }, None)
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn define_for_lookup(
    env: &mut Env,
    loader: Reference,
    lookup: Class,
    name: Reference,
    bytes: Local,
    offset: i32,
    length: i32,
    protection_domain: Reference,
    initialize: bool,
    flags: i32,
    class_data: Reference,
) -> JavaResult<Class> {
    let bytes = copy_range(env, bytes, offset, length)?;
    let nest_host = (flags & NESTMATE != 0)
        .then(|| classes::ask(env, |registry, host| registry.nest_host(host, lookup)))
        .transpose()?;
    let hidden =
        (flags & HIDDEN != 0).then_some(Hidden { nest_host, strong: flags & STRONG != 0, is_unchecked: false });
    let source = if hidden.is_some() { lookup.java_name() } else { "__JVM_LookupDefineClass__".into() };
    let class = define(env, (loader, name), bytes, Some(source), MirrorData { protection_domain, class_data }, hidden)?;
    if initialize { classes::initialize(env, class, Reason::MethodHandle.into()) } else { classes::link(env, class) }
        .map(|()| class)
}

fn find_in_boot_loader(env: &mut Env, name: Reference) -> JavaResult<Option<Class>> {
    let Some((given, name)) = name.map(|name| (name, env.internal_name(name))) else { return Ok(None) };
    let found = classes::ask(env, |registry, host| {
        registry.try_load(host, registry.boot(), name.as_mutf8(), Reason::Explicit.into())
    })?;
    vm().tell(|listener| listener.consulted(env, None, given, found));
    Ok(found)
}

fn assertion_directives(env: &mut Env) -> JavaResult<Local> {
    use jdk::assertion_directives as fields;
    let (assertions, directives) = (&vm().options.assertions, env.allocate(&fields::CLASS)?);
    let string = env.class(&jdk::string::CLASS)?;
    let lists = [
        (&assertions.classes, &fields::CLASSES, &fields::CLASS_ENABLED),
        (&assertions.packages, &fields::PACKAGES, &fields::PACKAGE_ENABLED),
    ];
    for (rules, names_field, enabled_field) in lists {
        let names = env.new_array_from(string, rules, |env, (name, _)| env.new_string(name))?;
        let enabled =
            env.new_primitive_array(BaseType::Boolean, &rules.iter().map(|rule| u8::from(rule.1)).collect::<Vec<_>>())?;
        env.set_ref(directives, names_field, names);
        env.set_ref(directives, enabled_field, enabled);
    }
    env.set(directives, &fields::DEFAULT, u8::from(assertions.user));
    Ok(directives)
}

fn boot_classes() -> impl Iterator<Item = Class> {
    vm().registry.boot().arena().classes().into_iter().filter(|class| class.file().is_some())
}

/// Where the bootstrap loader got a package's classes, if it has loaded any.
pub(super) fn boot_package_location(env: &mut Env, name: Mutf8<'_>) -> JavaResult<Reference> {
    let package = vm().registry.boot().find_package(name);
    let class = package.and_then(|package| boot_classes().find(|class| class.package() == package));
    let location = class.and_then(|class| {
        let of_module = class.module().spec().and_then(|spec| spec.location.clone());
        of_module.or_else(|| class.provenance().source.map(|source| source.to_string()))
    });
    location.map(|location| env.new_string(&location)).transpose()
}

pub(super) fn boot_package_names(env: &mut Env, suffix: &str) -> JavaResult<Local> {
    let names: indexmap::IndexSet<Mutf8<'_>> =
        boot_classes().map(|class| class.package().name()).filter(|name| !name.is_empty()).collect();
    let string = env.class(&jdk::string::CLASS)?;
    env.new_array_from(string, names, |env, name| env.new_string(&format!("{name}{suffix}")))
}
