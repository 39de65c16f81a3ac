//! What a module declares in its `module-info` class, or what `java` derives for a plain jar.

use std::collections::BTreeSet;

use phin_classfile::attribute::PackageAccess;
use phin_classfile::{ClassFile, ModuleFlags, PoolIndex, RequiresFlags};
use phin_classpath::Source;

/// The flag in the `ModuleResolution` attribute of incubating and deprecated modules.
const NOT_BY_DEFAULT: u8 = 1;

/// Class and package names have slashes.
#[derive(Default)]
pub(in crate::check) struct Descriptor {
    pub name: String,
    pub is_open: bool,
    /// Whether it is a plain jar, which reads every module and exports every package.
    pub is_automatic: bool,
    pub is_default_root: bool,
    pub requires: Vec<(String, RequiresFlags)>,
    /// Exported and opened packages, each with the modules that may use it; none for all.
    pub exports: Vec<(String, Vec<String>)>,
    pub packages: BTreeSet<String>,
    pub uses: Vec<String>,
    /// Each service, with its providers.
    pub provides: Vec<(String, Vec<String>)>,
    pub main_class: Option<String>,
    /// The name of its source. The JDK's have none.
    pub source: Option<String>,
}

impl Descriptor {
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let file = ClassFile::parse(bytes).ok()?;
        let (module, pool) = (file.module()?, file.pool());
        let module_name = |index| pool.module_name(index).unwrap_or_default().to_string();
        let class_name = |index| pool.class_name(index).unwrap_or_default().to_string();
        let package_name = |index| pool.package_name(index).unwrap_or_default().to_string();
        let access =
            |access: PackageAccess<'_>| (package_name(access.package), access.to.iter().map(module_name).collect());
        let exports: Vec<_> = module.exports.into_iter().chain(module.opens).map(access).collect();
        let is_held_back = file
            .attribute("ModuleResolution")
            .is_some_and(|it| it.bytes().last().is_some_and(|flags| flags & NOT_BY_DEFAULT != 0));
        let listed = file.module_packages().into_iter().flatten().map(package_name);
        let provides = module.provides.into_iter().filter(|_| !is_held_back);
        let main_class = file.attribute("ModuleMainClass").and_then(|it| it.bytes().first_chunk().copied());
        Some(Self {
            name: module_name(module.name),
            is_open: module.flags.contains(ModuleFlags::OPEN),
            is_automatic: false,
            is_default_root: !is_held_back && module.exports.into_iter().any(|export| export.to.is_empty()),
            requires: module.requires.iter().map(|it| (module_name(it.module), it.flags)).collect(),
            packages: listed.chain(exports.iter().map(|it| it.0.clone())).collect(),
            exports,
            uses: module.uses.iter().map(class_name).collect(),
            provides: provides.map(|it| (class_name(it.service), it.with.iter().map(class_name).collect())).collect(),
            main_class: main_class.map(|index| class_name(PoolIndex(u16::from_be_bytes(index))).replace('/', ".")),
            source: None,
        })
    }

    /// The `module-info` of a source, as it is written.
    pub(in crate::check) fn declared_in(source: &Source) -> Option<Self> {
        Self::parse(&source.read_class("module-info").ok()??)
    }

    /// The module in a jmod. A modular jar on a class path is no module.
    pub(in crate::check) fn of_jmod(source: &Source) -> Option<Self> {
        let declared = source.is_jmod().then(|| Self::declared_in(source)).flatten()?;
        Some(Self { is_default_root: true, ..declared.located_in(source) })
    }

    /// The module that a jar or folder is on the module path, or why it is none.
    pub(super) fn of(source: &Source) -> Result<Self, String> {
        let module = match Self::declared_in(source) {
            Some(declared) => Self { is_default_root: false, ..declared },
            None => Self::automatic(source)?,
        };
        let module = module.located_in(source);
        if module.packages.contains("") {
            return Err("it has a class outside any package".into());
        }
        Ok(module)
    }

    fn located_in(mut self, source: &Source) -> Self {
        let package = |class: &String| class.rsplit_once('/').map_or("", |(package, _)| package).to_owned();
        self.packages.extend(source.class_names().unwrap_or_default().iter().map(package));
        if self.is_automatic {
            self.exports = self.packages.iter().map(|package| (package.clone(), Vec::new())).collect();
        }
        Self { source: Some(source.name().into()), ..self }
    }

    /// As `ModuleFinder.of` describes it.
    fn automatic(source: &Source) -> Result<Self, String> {
        let declared = source.manifest().and_then(|manifest| manifest.get("Automatic-Module-Name"));
        let name = declared.map_or_else(|| name_from_file(source.short_name()), str::to_owned);
        if name.split('.').any(|part| part.is_empty() || part.starts_with(|c: char| c.is_ascii_digit())) {
            return Err(format!("`{name}` is not a name for a module"));
        }
        let services = source.names_under("META-INF/services/").unwrap_or_default();
        let service = |file: &String| Some((file.rsplit('/').next()?.replace('.', "/"), Vec::new()));
        Ok(Self {
            name,
            is_open: true,
            is_automatic: true,
            provides: services.iter().filter_map(service).collect(),
            main_class: source.manifest().and_then(|manifest| manifest.main_class()).map(str::to_owned),
            ..Self::default()
        })
    }
}

/// `commons-io-2.11.0.jar` is `commons.io`.
fn name_from_file(file: &str) -> String {
    let stem = file.strip_suffix(".jar").unwrap_or(file);
    let starts_version = |&(at, _): &(usize, &str)| {
        let number = stem[at + 1..].split('.').next().unwrap_or_default();
        !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit())
    };
    let end = stem.match_indices('-').find(starts_version).map_or(stem.len(), |(at, _)| at);
    let words = stem[..end].split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(".")
}
