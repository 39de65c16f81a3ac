//! Resolution of modules, as the package `java.lang.module` specifies it, with the faults that stop `java` from starting.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use phin_classfile::RequiresFlags;
use phin_classpath::Jimage;

use super::Descriptor;
use crate::advice::{Advice, Party, Subject};
use crate::check::problem::Problem;
use crate::{CheckError, Options, Stage};

#[derive(Default)]
pub(in crate::check) struct Graph {
    /// The resolved modules, by name.
    pub modules: BTreeMap<String, Descriptor>,
    pub faults: Vec<Arc<Problem>>,
    /// The class that `-m` names, or else its module's own.
    pub main_class: Option<String>,
}

/// A fault of the module `from`, which is in `source`, that concerns `target`.
pub(super) fn fault(error: &str, names: [&str; 2], source: Option<&str>, cause: String, fix: String) -> Arc<Problem> {
    let [from, target] = names.map(|name| Party { name: name.into(), source: None });
    let from = Some(Party { source: source.map(Into::into), ..from });
    let subject = Subject { error: error.into(), from, target, member: None };
    Problem::given(subject, Stage::Load, Advice { cause, fix, ..Advice::default() })
}

impl Descriptor {
    fn file(&self) -> Option<&str> {
        Path::new(self.source.as_ref()?).file_name()?.to_str()
    }

    fn described(&self) -> String {
        format!("{} in {}", self.name, self.file().unwrap_or("the JDK"))
    }
}

impl Graph {
    /// `jmods` replace the JDK's modules of the same name, and those `on_path` yield to them.
    pub(in crate::check::inputs) fn resolve(
        image: &Jimage,
        jmods: Vec<Descriptor>,
        on_path: Vec<Descriptor>,
        options: &Options,
    ) -> Result<Self, CheckError> {
        let read = |name: String| Descriptor::parse(&image.find_class_in(&name, "module-info")?.read().ok()?);
        let in_image = image.modules().into_iter().filter_map(read);
        let all = on_path.into_iter().chain(in_image).chain(jmods.into_iter().rev());
        let mut graph = Self { modules: all.map(|it| (it.name.clone(), it)).collect(), ..Self::default() };
        let roots = graph.roots(options)?;
        let resolved: BTreeSet<String> = graph.closure(roots);
        graph.modules.retain(|name, _| resolved.contains(name));
        graph.find_cycles();
        graph.separate_packages();
        Ok(graph)
    }

    fn roots(&mut self, options: &Options) -> Result<Vec<String>, CheckError> {
        let main = options.main_module.as_deref().map(|main| main.split_once('/').unwrap_or((main, "")));
        let has_only_modules = main.is_none() && options.inputs.is_empty() && options.class_path.is_none();
        let implied = (has_only_modules && options.modules.is_empty()).then_some("ALL-MODULE-PATH");
        let first = main.map_or("ALL-DEFAULT", |(module, _)| module);
        let mut roots = vec!["java.base".to_owned()];
        for name in options.modules.iter().map(String::as_str).chain(implied).chain([first]) {
            let is_chosen = |module: &&Descriptor| match name {
                "ALL-DEFAULT" => module.is_default_root,
                "ALL-SYSTEM" => module.source.is_none(),
                "ALL-MODULE-PATH" => module.source.is_some(),
                _ => module.name == name,
            };
            if !name.starts_with("ALL-") && !self.modules.contains_key(name) {
                return Err(CheckError::NoSuchModule(name.into()));
            }
            roots.extend(self.modules.values().filter(is_chosen).map(|module| module.name.clone()));
        }
        self.main_class = main.and_then(|(module, class)| match class {
            "" => self.modules.get(module)?.main_class.clone(),
            _ => Some(class.to_owned()),
        });
        Ok(roots)
    }

    /// `roots`, and what they require, with the providers of the services that any of those uses.
    fn closure(&mut self, mut pending: Vec<String>) -> BTreeSet<String> {
        let mut resolved = BTreeSet::new();
        while let Some(name) = pending.pop() {
            let Some(module) = self.modules.get(&name).filter(|_| resolved.insert(name.clone())) else { continue };
            for (other, _) in module.requires.iter().filter(|it| !it.1.contains(RequiresFlags::STATIC_PHASE)) {
                if !self.modules.contains_key(other) {
                    let cause = format!("The module {} requires {other}, which is not found.", module.described());
                    let fix = format!("Put the jar of {other} on the module path. The class path does not count.");
                    self.faults.push(fault("FindException", [&name, other], module.file(), cause, fix));
                }
                pending.push(other.clone());
            }
            let comes_along = |other: &&Descriptor| {
                (module.is_automatic && other.is_automatic)
                    || other.provides.iter().any(|it| module.uses.contains(&it.0))
            };
            pending.extend(self.modules.values().filter(comes_along).map(|other| other.name.clone()));
        }
        resolved
    }

    /// What a module requires, and what those require transitively.
    pub(super) fn readable<'a>(&'a self, module: &'a Descriptor) -> BTreeSet<&'a String> {
        if module.is_automatic {
            return self.modules.keys().filter(|name| **name != module.name).collect();
        }
        let (mut read, mut pending) = (BTreeSet::new(), Vec::from_iter(module.requires.iter().map(|it| &it.0)));
        while let Some(name) = pending.pop() {
            let Some(other) = self.modules.get(name).filter(|_| read.insert(name)) else { continue };
            pending.extend(other.requires.iter().filter(|it| it.1.contains(RequiresFlags::TRANSITIVE)).map(|it| &it.0));
            pending.extend(self.modules.values().filter(|it| it.is_automatic && other.is_automatic).map(|it| &it.name));
        }
        read
    }

    fn find_cycles(&mut self) {
        let leads_back = |module: &&Descriptor| {
            let (mut seen, mut pending) = (BTreeSet::new(), vec![*module]);
            while let Some(next) = pending.pop() {
                let required = next.requires.iter().filter(|it| seen.insert(&it.0));
                pending.extend(required.filter_map(|it| self.modules.get(&it.0)));
            }
            seen.contains(&module.name)
        };
        if let Some(module) = self.modules.values().filter(|module| module.source.is_some()).find(leads_back) {
            let cause = format!("The module {} requires itself, through others.", module.described());
            let fix = "Use versions of these modules that were built together.".into();
            self.faults.push(fault("ResolutionException", [&module.name; 2], module.file(), cause, fix));
        }
    }

    /// Reports each package that two modules have, and leaves it to the first so that the check can go on.
    fn separate_packages(&mut self) {
        let mut in_order = Vec::from_iter(self.modules.values());
        in_order.sort_by_key(|module| module.source.is_some());
        let (mut owners, mut splits) = (BTreeMap::<&String, &Descriptor>::new(), Vec::new());
        for (module, package) in in_order.iter().flat_map(|module| module.packages.iter().map(move |it| (*module, it)))
        {
            let owner = *owners.entry(package).or_insert(module);
            if owner.name != module.name {
                splits.push((module.name.clone(), package.clone(), self.split(package, [owner, module])));
            }
        }
        for (name, package, fault) in splits {
            self.modules.entry(name).and_modify(|module| _ = module.packages.remove(&package));
            self.faults.push(fault);
        }
    }

    fn split(&self, package: &str, both: [&Descriptor; 2]) -> Arc<Problem> {
        let sees_both = |reader: &Descriptor| {
            let read = self.readable(reader);
            let is_exported = |it: &Descriptor| it.exports.iter().any(|export| export.0 == package);
            both.iter().all(|it| it.name == reader.name || (read.contains(&it.name) && is_exported(it)))
        };
        let error =
            if self.modules.values().any(sees_both) { "ResolutionException" } else { "LayerInstantiationException" };
        let (package, [first, second]) = (package.replace('/', "."), both.map(Descriptor::described));
        let cause = format!("The package {package} is in two modules: {first} and {second}.");
        let fix = "Remove one of the two, or move both to the class path, where a package may be split.".into();
        fault(error, [&both[1].name, &package], both[1].file(), cause, fix)
    }
}
