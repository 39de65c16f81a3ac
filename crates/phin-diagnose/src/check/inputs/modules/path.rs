//! The modules on a module path, found as `ModuleFinder.of` finds them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use phin_classpath::Source;

use super::Descriptor;
use super::graph::fault;
use crate::check::problem::Problem;

#[derive(Default)]
pub(in crate::check::inputs) struct Found {
    /// The first module of each name, in search order.
    pub modules: Vec<(Source, Descriptor)>,
    pub faults: Vec<Arc<Problem>>,
    pub errors: Vec<phin_classpath::Error>,
}

pub(in crate::check::inputs) fn find(module_path: &OsStr, release: u32) -> Found {
    let mut found = Found::default();
    for element in std::env::split_paths(module_path) {
        let first_of_element = found.modules.len();
        for path in modules_in(&element) {
            let Ok(source) = Source::open(path, release).map_err(|error| found.errors.push(error)) else { continue };
            found.add(source, first_of_element);
        }
    }
    found
}

impl Found {
    fn add(&mut self, source: Source, first_of_element: usize) {
        let file = source.short_name();
        let module = match Descriptor::of(&source) {
            Ok(module) => module,
            Err(reason) => {
                let cause = format!("{file} is on the module path, but cannot be a module: {reason}.");
                let fix = format!("Move {file} to the class path.");
                return self.faults.push(fault("FindException", [file, file], Some(file), cause, fix));
            }
        };
        match self.modules.iter().position(|(_, other)| other.name == module.name) {
            None => self.modules.push((source, module)),
            Some(other) if other >= first_of_element => {
                let (name, other) = (&module.name, self.modules[other].0.short_name());
                let cause = format!("One folder has two versions of the module {name}: {other} and {file}.");
                self.faults.push(fault("FindException", [name, name], Some(file), cause, "Remove one of them.".into()));
            }
            Some(_) => {}
        }
    }
}

/// An element of the path is a module, or a folder of them.
fn modules_in(element: &Path) -> Vec<PathBuf> {
    let is_unpacked = |path: &Path| path.join("module-info.class").is_file();
    let Some(entries) = element.read_dir().ok().filter(|_| !is_unpacked(element)) else { return vec![element.into()] };
    let is_module = |path: &PathBuf| is_unpacked(path) || path.is_file() && path.extension() == Some("jar".as_ref());
    let mut modules: Vec<_> = entries.flatten().map(|entry| entry.path()).filter(is_module).collect();
    modules.sort();
    modules
}
