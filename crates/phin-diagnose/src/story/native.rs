//! An `UnsatisfiedLinkError`, and the note that explains it.

use std::sync::Arc;

use phin_linker::Attachments;

use super::library::View;
use super::{LoaderProfile, Note, Site, Survivor, location};
use crate::words::listed;

/// What went wrong with a native library or method.
#[derive(Clone, Debug)]
pub enum NativeTrouble {
    /// A library belongs to one loader at a time, and another has this one.
    Taken {
        /// The library's file.
        path: String,
        /// The loader that has it.
        owner: Arc<LoaderProfile>,
        /// What keeps that loader, if it can be unloaded at all.
        survivor: Option<Survivor>,
    },
    /// `System.loadLibrary` has found no file.
    NoLibrary {
        /// The name that it was given.
        name: String,
        /// `java.library.path`, if the JDK's message has it.
        folders: Option<String>,
    },
    /// A file is absent, or the dynamic linker has refused it.
    Unusable {
        /// What the exception says.
        message: String,
    },
    /// No library has the code of a native method.
    Unbound {
        /// The method.
        method: Site,
        /// Each loader that has libraries of the program's, with their files.
        libraries: Vec<(Arc<LoaderProfile>, Vec<String>)>,
    },
}

impl NativeTrouble {
    /// The library or the class concerned.
    pub(super) fn subject(&self) -> &str {
        match self {
            Self::Taken { path: name, .. } | Self::NoLibrary { name, .. } | Self::Unusable { message: name } => name,
            Self::Unbound { method, .. } => &method.class.name,
        }
    }

    /// `open` starts a note with that headline, and `asker` is the loader of the code that has the trouble.
    pub(super) fn note<A: Attachments>(
        &self,
        open: impl FnOnce(&str) -> Note,
        asker: &LoaderProfile,
        view: &View<'_, '_, A>,
    ) -> Note {
        match self {
            Self::Taken { path, owner, survivor } => {
                let (ours, theirs) = (&asker.name, &owner.name);
                let mut note =
                    open(&format!("The loader {ours} cannot load {path}, because the loader {theirs} has it."));
                survivor.iter().flat_map(Survivor::told_paths).for_each(|path| note.row("kept by", path));
                let shared = "load the library and its classes in a parent that both loaders share";
                let fix = match survivor.as_ref().is_some_and(|survivor| survivor.is_closed) {
                    true => format!("Cut these paths, so that {theirs} is unloaded with the library, or {shared}."),
                    false => format!("Give each loader a copy of the file, or {shared}."),
                };
                note.row("fix", fix);
                note
            }
            Self::NoLibrary { name, folders } => {
                let file = format!("lib{name}.so");
                let mut note = open(&format!("No folder of java.library.path has the native library {file}."));
                note.rows("searched", folders.iter().cloned());
                let has_file = |names: Vec<String>| names.iter().any(|it| it.rsplit('/').next() == Some(&file));
                let mut jars = view.places().filter(|place| !place.source.is_folder());
                let jar = jars.find(|place| place.source.names_under("").is_ok_and(has_file));
                let fix = match jar.map(|jar| location(&jar.url)) {
                    Some(jar) => format!(
                        "{jar} has it, and no library is loaded from inside a jar. Unpack it into one of those folders."
                    ),
                    None => "Install it, and name its folder with -Djava.library.path.".to_owned(),
                };
                note.row("fix", fix);
                note
            }
            Self::Unusable { message } => {
                let mut note = open("A native library could not be loaded.");
                note.row("failure", message);
                let fix = "Check that the file is there and was built for this processor. `ldd` on it shows any library \
                    that it needs and lacks; those are looked for in LD_LIBRARY_PATH, not in java.library.path.";
                note.row("fix", fix);
                note
            }
            Self::Unbound { method, libraries } => {
                let mut note =
                    open(&format!("No library of the loader {} has the native method {method}.", asker.name));
                let line = |(loader, files): &(Arc<LoaderProfile>, Vec<String>)| {
                    format!("{}, loader {}", listed(files, usize::MAX), loader.name)
                };
                note.rows("loaded", libraries.iter().map(line));
                let fix = match libraries.iter().any(|(loader, _)| loader.id == asker.id) {
                    true => "Load the library that has it, in the version that its class was built with.",
                    false if libraries.is_empty() => {
                        "Call System.loadLibrary first, as a rule in the class's static initializer."
                    }
                    false => {
                        "Load the library from a class of that same loader: those of other loaders are not searched."
                    }
                };
                note.row("fix", fix);
                note
            }
        }
    }
}
