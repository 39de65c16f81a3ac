//! One class's life, or a search for it that failed, in order and in plain words.

use std::sync::Arc;

use phin_linker::{Attachments, LoaderKind};

use super::journal::{Initialization, Life, Miss, Search};
use super::site::placed;
use super::{Edge, Library, LoaderProfile, Note, Topic, location};

fn open(headline: String, search: &Search) -> Note {
    let mut note = Note::new(Topic::Fact, headline);
    note.timed("needed", format!("by {}, on thread {}", search.need, search.thread), Some(search.at), None);
    let asked: Vec<&str> = search.asked.iter().map(|loader| loader.name.as_str()).collect();
    note.row("asked", asked.join(", then "));
    note
}

/// Whether a source names a place, as that of a generated class does not.
pub(super) fn is_place(source: &str) -> bool {
    source.contains('/')
}

impl Life {
    /// All but its end, unless it was unloaded.
    pub fn note<A: Attachments>(&self, library: &Library<'_, A>) -> Note {
        let mut note = open(format!("{}, of the loader {}", self.name, self.loader.name), &self.search);
        let origin = match self.source.as_deref().filter(|source| is_place(source)) {
            Some(source) if library.may_hold(source, &self.name) => format!("from {}", location(source)),
            Some(source) => format!("from bytes that Java code supplied, with the permissions of {}", location(source)),
            None => "from bytes that Java code supplied".to_owned(),
        };
        let (defined, loader) = (self.defined, &self.loader.name);
        let took = defined.at.saturating_sub(self.search.at) + defined.took;
        note.timed("loaded", format!("by {loader}, {origin}"), Some(defined.at), Some(took));
        note.rows("shadowed", self.shadowed(library));
        match (self.verified, self.linked) {
            (Some((timing, passed)), _) => {
                let verdict = if passed { "its bytecode is type-safe" } else { "it has failed, so it cannot be used" };
                note.timed("verified", verdict, Some(timing.at), Some(timing.took));
            }
            (None, Some(_)) if self.loader.kind == LoaderKind::Boot => {
                note.row("verified", "no, the JDK's core is trusted")
            }
            (None, Some(_)) => note.row("verified", "no, verification is off for it"),
            (None, None) => note.row("linked", "never: it was only named, and nothing used it"),
        }
        if let Some(at) = self.linked {
            note.timed("prepared", "its static fields are zero, and its methods can be called", Some(at), None);
            match &self.initialization {
                Some(initialization) => self.tell_initialization(initialization, &mut note),
                None => note.row("initialized", "never: nothing made an instance or used a static member"),
            }
        }
        self.changes.iter().for_each(|(at, agent)| note.timed("changed", format!("by {agent}"), Some(*at), None));
        note
    }

    fn tell_initialization(&self, initialization: &Initialization, note: &mut Note) {
        let Initialization { need, thread, within, timing, outcome, .. } = initialization;
        note.timed("initialized", format!("for {need}, on thread {thread}"), Some(timing.at), Some(timing.took));
        let outer = within.as_ref().filter(|&outer| need.on_behalf_of.as_ref() != Some(outer));
        outer.into_iter().for_each(|outer| note.row("", format!("while {outer} was being initialized")));
        match outcome {
            Edge::Failed => note.row("", "that failed, so every later use is a NoClassDefFoundError"),
            Edge::Begin => note.row("", "that had not ended when the program did"),
            _ if !self.has_initializer => note.row("", "it has no static initializer to run"),
            _ => {}
        }
    }

    /// The other copies that the loaders which were asked could have found.
    fn shadowed<A: Attachments>(&self, library: &Library<'_, A>) -> Vec<String> {
        let (name, mut copies) = (self.name.replace('.', "/"), Vec::new());
        for (loader, shelf) in &library.view(&self.search.asked[0]).shelves {
            let losers =
                shelf.iter().filter(|place| *loader != self.loader || self.source.as_ref() != Some(&place.url));
            let losers = losers.filter(|place| place.has(&name));
            copies.extend(losers.map(|place| placed("the copy", Some(&place.url), Some(&loader.name))));
        }
        copies
    }
}

impl Miss {
    pub fn note<A: Attachments>(&self, name: &str, library: &Library<'_, A>) -> Note {
        let search = &self.first;
        let times = if self.count > 1 { format!(", {} times", self.count) } else { String::new() };
        let mut note = open(format!("{name} failed to load{times}"), search);
        let file = name.replace('.', "/");
        for loader in search.asked.iter().rev() {
            note.rows("searched", searched(loader, &file, search.was_refused, library));
        }
        let outcome = match search.was_refused {
            true => "a loader found its file, but could not define the class",
            false => "no loader found it",
        };
        note.row("failed", outcome);
        note
    }
}

fn searched<A: Attachments>(
    loader: &Arc<LoaderProfile>,
    file: &str,
    marks: bool,
    library: &Library<'_, A>,
) -> Vec<String> {
    let (shelf, name) = (library.shelf(loader), &loader.name);
    let mark = |has: bool| if has { ", which has it" } else { "" };
    let places = shelf.iter().map(|it| format!("{}, loader {name}{}", location(&it.url), mark(marks && it.has(file))));
    let urls = loader.places.lock().clone();
    let absent =
        urls.iter().map(|url| location(url)).filter(|it| !it.contains("!/") && !std::path::Path::new(it).exists());
    let own = match loader.is_of_jdk() {
        true => Some(format!("the JDK's classes, loader {name}")),
        false => urls.is_empty().then(|| format!("wherever the loader {name} looks: it has no URLs")),
    };
    own.into_iter().chain(places).chain(absent.map(|it| format!("{it}, loader {name}, which does not exist"))).collect()
}
