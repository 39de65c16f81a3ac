//! Gives the resolved modules to the virtual machine's loaders.

use std::collections::BTreeMap;

use phin_classfile::{Mutf8, Mutf8Buf};
use phin_classpath::Jimage;
use phin_linker::{Attachments, Audience, Loader, Module, ModuleSpec};

use super::Descriptor;
use crate::check::inputs::{APPLICATION, BOOT, Inputs};
use crate::{CheckError, Options};

type Defined<'a, A> = BTreeMap<&'a str, Module<A>>;

/// Defines the modules. The JDK's all go to the bootstrap loader, which a class path cannot tell from how `java`
/// spreads them over three loaders.
pub(in crate::check) fn define_modules<A: Attachments>(
    inputs: &Inputs,
    loaders: &[Loader<A>],
    options: &Options,
) -> Result<(), CheckError> {
    let Some(image) = inputs.boot.image() else { return Ok(()) };
    let descriptors = || inputs.modules.modules.values();
    let defined = descriptors().map(|module| Ok((module.name.as_str(), define(module, inputs, loaders)?)));
    let defined = defined.collect::<Result<Defined<'_, A>, CheckError>>()?;
    for descriptor in descriptors() {
        let module = defined[descriptor.name.as_str()];
        let read = inputs.modules.readable(descriptor).into_iter().map(String::as_str);
        let added = options.reads.iter().filter_map(|text| text.strip_prefix(&descriptor.name)?.strip_prefix('='));
        let read =
            read.chain(added.flat_map(|names| names.split(','))).chain(descriptor.is_automatic.then_some(UNNAMED));
        audiences(read, &defined).for_each(|audience| module.add_reads(audience));
        for (package, to) in &descriptor.exports {
            let all = to.is_empty().then_some(Audience::All);
            let to = audiences(to.iter().map(String::as_str), &defined).chain(all);
            to.for_each(|audience| _ = module.add_exports(Mutf8Buf::from(package.as_str()).as_mutf8(), audience));
        }
    }
    add_exports(image, inputs, &defined, options)
}

const UNNAMED: &str = "ALL-UNNAMED";

fn audiences<'a, A: Attachments>(
    names: impl Iterator<Item = &'a str>,
    defined: &Defined<'_, A>,
) -> impl Iterator<Item = Audience<A>> {
    names.filter_map(|name| match name {
        UNNAMED => Some(Audience::AllUnnamed),
        _ => defined.get(name).copied().map(Audience::Only),
    })
}

fn define<A: Attachments>(
    module: &Descriptor,
    inputs: &Inputs,
    loaders: &[Loader<A>],
) -> Result<Module<A>, CheckError> {
    let place = module.source.as_ref().and_then(|name| inputs.places.iter().find(|place| place.source.name() == name));
    let loader = loaders[place.map_or(BOOT, |place| place.realm.min(APPLICATION))];
    let spec = ModuleSpec { name: module.name.clone(), open: module.is_open, ..ModuleSpec::default() };
    let packages: Vec<_> =
        module.packages.iter().filter(|it| !it.is_empty()).map(|it| Mutf8Buf::from(it.as_str())).collect();
    let defined = loader.define_module(spec, &Vec::from_iter(packages.iter().map(Mutf8Buf::as_mutf8)));
    defined.map_err(|error| CheckError::Module {
        source_name: module.source.as_ref().unwrap_or(&module.name).clone(),
        problem: error.to_string(),
    })
}

/// What the options and the manifest export, and what releases 9 to 15 leave open because Java 8 had it.
fn add_exports<A: Attachments>(
    image: &Jimage,
    inputs: &Inputs,
    defined: &Defined<'_, A>,
    options: &Options,
) -> Result<(), CheckError> {
    let slashed = |package: &str| Mutf8Buf::from(package.replace('.', "/").as_str());
    let export = |text: &str| {
        let (exported, to) = text.split_once('=').unwrap_or((text, UNNAMED));
        let (module, package) = exported.split_once('/')?;
        let (module, package) = (defined.get(module)?, slashed(package));
        audiences(to.split(','), defined).try_for_each(|audience| module.add_exports(package.as_mutf8(), audience).ok())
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
