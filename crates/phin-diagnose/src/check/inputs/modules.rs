//! The module graph that `java` would resolve for a class path: the JDK's default roots, and the jmods among the inputs.

use std::collections::{BTreeMap, BTreeSet};

use phin_classfile::attribute::PackageAccess;
use phin_classfile::{ClassFile, ModuleFlags, Mutf8, Mutf8Buf, RequiresFlags};
use phin_classpath::{Jimage, Source};
use phin_linker::{Attachments, Audience, Loader, Module, ModuleSpec};

use super::{APPLICATION, BOOT, Inputs};
use crate::{CheckError, Options};

/// The flag in the `ModuleResolution` attribute of incubating and deprecated modules.
const NOT_BY_DEFAULT: u8 = 1;

/// What a `module-info` class says.
#[derive(Default)]
struct Descriptor {
    is_open: bool,
    is_default_root: bool,
    requires: Vec<(String, RequiresFlags)>,
    /// Exported and opened packages, each with the modules that may use it; none for all.
    exports: Vec<(Mutf8Buf, Vec<String>)>,
    packages: BTreeSet<Mutf8Buf>,
    uses: Vec<String>,
    provides: Vec<String>,
    /// The place of the jmod that it is from.
    place: Option<usize>,
}

fn parse(bytes: &[u8]) -> Option<(String, Descriptor)> {
    let file = ClassFile::parse(bytes).ok()?;
    let (module, pool) = (file.module()?, file.pool());
    let module_name = |index| pool.module_name(index).unwrap_or_default().to_string();
    let class_name = |index| pool.class_name(index).unwrap_or_default().to_string();
    let package_name = |index| Mutf8Buf::from(pool.package_name(index).unwrap_or_default());
    let access =
        |access: PackageAccess<'_>| (package_name(access.package), access.to.iter().map(module_name).collect());
    let exports: Vec<_> = module.exports.into_iter().chain(module.opens).map(access).collect();
    let is_held_back = file
        .attribute("ModuleResolution")
        .is_some_and(|it| it.bytes().last().is_some_and(|flags| flags & NOT_BY_DEFAULT != 0));
    let descriptor = Descriptor {
        is_open: module.flags.contains(ModuleFlags::OPEN),
        is_default_root: !is_held_back && module.exports.into_iter().any(|export| export.to.is_empty()),
        requires: module.requires.iter().map(|it| (module_name(it.module), it.flags)).collect(),
        packages: file
            .module_packages()
            .into_iter()
            .flatten()
            .map(package_name)
            .chain(exports.iter().map(|it| it.0.clone()))
            .collect(),
        exports,
        uses: module.uses.iter().map(class_name).collect(),
        provides: module.provides.into_iter().filter(|_| !is_held_back).map(|it| class_name(it.service)).collect(),
        place: None,
    };
    Some((module_name(module.name), descriptor))
}

fn parse_jmod(source: &Source) -> Option<(String, Descriptor)> {
    let (name, mut module) = parse(&Some(source).filter(|source| source.is_jmod())?.read_class("module-info").ok()??)?;
    let packages = source.class_names().ok()?.into_iter().filter_map(|class| Some(class.rsplit_once('/')?.0.into()));
    module.packages.extend(packages);
    Some((name, module))
}

/// The module in a jmod. A modular jar on a class path is no module.
pub(super) fn name_of(source: &Source) -> Option<String> {
    parse_jmod(source).map(|(name, _)| name)
}

type Descriptors = BTreeMap<String, Descriptor>;

/// `roots`, and what they require, with the providers of the services that any of those uses.
fn resolve<'a>(all: &'a Descriptors, roots: impl Iterator<Item = &'a String>) -> BTreeSet<&'a String> {
    let (mut resolved, mut pending) = (BTreeSet::new(), Vec::from_iter(roots));
    while let Some(name) = pending.pop() {
        let Some(module) = all.get(name).filter(|_| resolved.insert(name)) else { continue };
        pending.extend(module.requires.iter().filter(|it| !it.1.contains(RequiresFlags::STATIC_PHASE)).map(|it| &it.0));
        pending.extend(
            all.iter().filter(|(_, other)| other.provides.iter().any(|it| module.uses.contains(it))).map(|it| it.0),
        );
    }
    resolved
}

/// What a module requires, and what those require transitively.
fn readable<'a>(all: &'a Descriptors, module: &'a Descriptor) -> BTreeSet<&'a String> {
    let (mut read, mut pending) = (BTreeSet::new(), Vec::from_iter(module.requires.iter().map(|it| &it.0)));
    while let Some(name) = pending.pop() {
        let Some(other) = all.get(name).filter(|_| read.insert(name)) else { continue };
        pending.extend(other.requires.iter().filter(|it| it.1.contains(RequiresFlags::TRANSITIVE)).map(|it| &it.0));
    }
    read
}

/// Defines the modules. The JDK's all go to the bootstrap loader, which a class path cannot tell from how `java`
/// spreads them over three loaders.
pub(in crate::check) fn define_modules<A: Attachments>(
    inputs: &Inputs,
    loaders: &[Loader<A>],
    options: &Options,
) -> Result<(), CheckError> {
    let Some(image) = inputs.boot.image() else { return Ok(()) };
    let in_image =
        image.modules().into_iter().filter_map(|name| parse(&image.find_class_in(&name, "module-info")?.read().ok()?));
    let mut all: Descriptors = in_image.collect();
    for (index, place) in inputs.places.iter().enumerate().rev() {
        all.extend(
            parse_jmod(&place.source)
                .map(|(name, module)| (name, Descriptor { place: Some(index), is_default_root: true, ..module })),
        );
    }
    if let Some(unknown) = options.modules.iter().find(|name| !all.contains_key(*name)) {
        return Err(CheckError::NoSuchModule(unknown.clone()));
    }
    let roots = all.iter().filter(|(_, module)| module.is_default_root).map(|(name, _)| name).chain(&options.modules);
    let mut defined = BTreeMap::new();
    // The JDK's come first, so that a clash of packages is blamed on a jmod.
    let mut names = Vec::from_iter(resolve(&all, roots));
    names.sort_by_key(|name| all[*name].place);
    for name in names {
        defined.insert(name.as_str(), define(name, &all[name], inputs, loaders)?);
    }
    for (name, &module) in &defined {
        let descriptor = &all[*name];
        let others = |names: &mut dyn Iterator<Item = &String>| {
            Vec::from_iter(names.filter_map(|it| defined.get(it.as_str()).copied()))
        };
        others(&mut readable(&all, descriptor).into_iter())
            .into_iter()
            .for_each(|other| module.add_reads(Audience::Only(other)));
        for (package, to) in &descriptor.exports {
            let audiences = to
                .is_empty()
                .then_some(Audience::All)
                .into_iter()
                .chain(others(&mut to.iter()).into_iter().map(Audience::Only));
            audiences.for_each(|audience| _ = module.add_exports(package.as_mutf8(), audience));
        }
    }
    export_to_class_path(image, inputs, &defined, options)
}

fn define<A: Attachments>(
    name: &str,
    module: &Descriptor,
    inputs: &Inputs,
    loaders: &[Loader<A>],
) -> Result<Module<A>, CheckError> {
    let place = module.place.map(|place| &inputs.places[place]);
    let loader = loaders[place.map_or(BOOT, |place| place.realm.min(APPLICATION))];
    let spec = ModuleSpec { name: name.to_owned(), open: module.is_open, ..ModuleSpec::default() };
    let packages: Vec<_> = module.packages.iter().map(Mutf8Buf::as_mutf8).collect();
    loader.define_module(spec, &packages).map_err(|error| CheckError::Module {
        source_name: place.map_or(name, |place| place.source.name()).to_owned(),
        problem: error.to_string(),
    })
}

/// What the options and the manifest export, and what releases 9 to 15 leave open because Java 8 had it.
fn export_to_class_path<A: Attachments>(
    image: &Jimage,
    inputs: &Inputs,
    defined: &BTreeMap<&str, Module<A>>,
    options: &Options,
) -> Result<(), CheckError> {
    let slashed = |package: &str| Mutf8Buf::from(package.replace('.', "/").as_str());
    let export = |text: &str| {
        let (module, package) = text.split('=').next()?.split_once('/')?;
        defined.get(module)?.add_exports(slashed(package).as_mutf8(), Audience::AllUnnamed).ok()
    };
    inputs.exports.iter().for_each(|text| _ = export(text));
    for text in &options.exports {
        export(text).ok_or_else(|| CheckError::NoSuchPackage(text.clone()))?;
    }
    let Some(boot) = defined.get("java.base").map(|base| base.loader()).filter(|boot| boot.release().0 < 16) else {
        return Ok(());
    };
    let legacy = image.find("java.base", "jdk/internal/module/jdk8_packages.dat").and_then(|list| list.read().ok());
    for line in Mutf8::from_bytes(&legacy.unwrap_or_default()).to_str_lossy().lines() {
        let package = slashed(line.trim());
        _ = boot.module_of_package(package.as_mutf8()).add_exports(package.as_mutf8(), Audience::AllUnnamed);
    }
    Ok(())
}
