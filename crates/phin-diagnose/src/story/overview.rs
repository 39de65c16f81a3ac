//! A whole run as compact data, for a page to draw. Times are in microseconds.

use std::sync::Arc;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use phin_linker::{Attachments, LoaderKind};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::journal::ThreadLog;
use super::life::is_place;
use super::{Library, LoaderProfile, Note, Story, location};

/// What `--report` shows.
#[derive(Debug, Serialize)]
pub struct Overview {
    duration: u128,
    /// Parents come first.
    loaders: Vec<LoaderSummary>,
    jars: Vec<Jar>,
    /// The classes in the order of definition, and then the searches that failed.
    classes: Vec<ClassSummary>,
    threads: Vec<Track>,
    findings: Vec<Note>,
    /// The labels and texts of the classes' rows, each once.
    texts: Vec<String>,
}

#[derive(Debug, Serialize)]
struct LoaderSummary {
    id: u32,
    parent: Option<u32>,
    name: String,
    class: Option<String>,
    state: &'static str,
}

#[derive(Debug, Serialize)]
struct Jar {
    location: String,
    used: usize,
    /// The JDK's modules have none.
    total: Option<usize>,
}

#[derive(Debug, Serialize)]
struct ClassSummary {
    name: String,
    /// A search that failed has none.
    loader: Option<u32>,
    jar: Option<usize>,
    /// The time of its initializer: with those that it set off, and without.
    #[serde(skip_serializing_if = "Option::is_none")]
    initializer: Option<(u128, u128)>,
    rows: Vec<PackedRow>,
}

/// A label and a text, by their positions in `texts`, with the start and the duration.
type PackedRow = (usize, usize, Option<u128>, Option<u128>);

#[derive(Debug, Serialize)]
struct Track {
    name: String,
    /// An activity, a position in `classes`, the start and the duration. Each comes before those within it.
    spans: Vec<(&'static str, Option<usize>, u128, u128)>,
}

fn pack(note: Note, texts: &mut IndexSet<String>) -> Vec<PackedRow> {
    let micros = |time: Option<Duration>| time.map(|time| time.as_micros());
    let mut intern = |text: String| texts.insert_full(text).0;
    note.rows.into_iter().map(|it| (intern(it.label.into()), intern(it.text), micros(it.at), micros(it.took))).collect()
}

impl Story {
    /// The run as the report shows it.
    pub fn overview<A: Attachments>(&self, library: &Library<'_, A>) -> Overview {
        let known = self.journal.loaders.values().chain(&library.loaders).flat_map(LoaderProfile::lineage);
        let mut loaders: IndexMap<u32, &Arc<LoaderProfile>> = known.map(|loader| (loader.id, loader)).collect();
        loaders.sort_keys();
        let mut jars = jars_of(loaders.values().copied(), library);
        let (mut texts, mut classes) = (IndexSet::new(), Vec::new());
        for life in self.journal.lives.values() {
            let jar = life.source.as_deref().filter(|source| is_place(source)).map(|source| {
                let entry = jars.entry(location(source));
                let position = entry.index();
                entry.or_default().0.insert(&life.name);
                position
            });
            let initialization = life.initialization.as_ref().filter(|_| life.has_initializer);
            let initializer = initialization.map(|it| (it.timing.took.as_micros(), it.own.as_micros()));
            let rows = pack(self.life(life, library), &mut texts);
            classes.push(ClassSummary {
                name: life.name.clone(),
                loader: Some(life.loader.id),
                jar,
                initializer,
                rows,
            });
        }
        let mut missed = FxHashMap::default();
        for ((name, _), miss) in &self.journal.misses {
            missed.entry(name.as_str()).or_insert(classes.len());
            let rows = pack(miss.note(name, library), &mut texts);
            classes.push(ClassSummary { name: name.clone(), loader: None, jar: None, initializer: None, rows });
        }
        let alive: IndexSet<u32> = library.loaders.iter().map(|loader| loader.id).collect();
        let busy = self.journal.threads.values().filter(|thread| !thread.spans.is_empty());
        Overview {
            duration: self.ended.as_micros(),
            loaders: loaders.values().map(|loader| self.summarize(loader, alive.contains(&loader.id))).collect(),
            jars: jars.into_iter().map(|(location, (used, total))| Jar { location, used: used.len(), total }).collect(),
            classes,
            threads: busy.map(|thread| self.track(thread, &missed)).collect(),
            findings: self.alerts.iter().cloned().chain(self.findings(library, true)).collect(),
            texts: texts.into_iter().collect(),
        }
    }

    fn summarize(&self, loader: &LoaderProfile, is_alive: bool) -> LoaderSummary {
        let survivor = self.survivors.binary_search_by_key(&loader.id, |survivor| survivor.loader.id);
        let state = match loader.kind {
            kind if kind.is_builtin() => "built in",
            LoaderKind::Reflection => "reflection",
            _ if !is_alive => "unloaded",
            _ if survivor.is_ok_and(|position| self.survivors[position].is_closed) => "closed, still alive",
            _ => "alive",
        };
        let parent = loader.parent.as_ref().map(|parent| parent.id);
        LoaderSummary { id: loader.id, parent, name: loader.name.clone(), class: loader.class.clone(), state }
    }

    fn track(&self, thread: &ThreadLog, missed: &FxHashMap<&str, usize>) -> Track {
        let mut spans: Vec<_> = thread.spans.iter().rev().collect();
        spans.sort_by_key(|span| span.timing.at);
        let pack = |span: &super::journal::Span| {
            let class = match &span.subject {
                Ok(class) => self.journal.lives.get_index_of(class),
                Err(name) => missed.get(name.as_str()).copied(),
            };
            (span.activity.name(), class, span.timing.at.as_micros(), span.timing.took.as_micros())
        };
        Track {
            name: thread.title.as_deref().unwrap_or_default().to_owned(),
            spans: spans.into_iter().map(pack).collect(),
        }
    }
}

/// The names that were used of a jar, and how many classes it has.
type Use<'a> = (IndexSet<&'a String>, Option<usize>);

/// The loaders' places, none of them used yet.
fn jars_of<'a, 'u, A: Attachments>(
    loaders: impl Iterator<Item = &'a Arc<LoaderProfile>>,
    library: &Library<'_, A>,
) -> IndexMap<String, Use<'u>> {
    let mut jars = IndexMap::new();
    for loader in loaders {
        for place in library.shelf(loader).iter() {
            let count = || (IndexSet::new(), place.source.class_names().ok().map(|names| names.len()));
            jars.entry(location(&place.url)).or_insert_with(count);
        }
    }
    jars
}
