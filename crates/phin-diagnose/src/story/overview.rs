//! A whole run as compact data, for a page to draw. Times are in microseconds.

use std::sync::Arc;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use phin_classpath::Source;
use phin_linker::{Attachments, LoaderKind};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::journal::ThreadLog;
use super::life::is_place;
use super::{Library, LoaderProfile, Note, Story, Topic, location};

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
    /// Errors come first.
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
    /// Its paths from the roots, if it is user-defined and alive.
    kept_by: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Jar {
    location: String,
    used: usize,
    /// The JDK's modules have none.
    total: Option<usize>,
    /// Its service files and other resources. The JDK reads those without the VM, so any of them may have been used.
    services: usize,
    resources: usize,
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
            let jar = life.source.as_deref().filter(|source| is_place(source) && library.may_hold(source, &life.name));
            let jar = jar.map(|source| {
                let entry = jars.entry(location(source));
                let position = entry.index();
                entry.or_default().used.insert(&life.name);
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
        let mut findings: Vec<_> = self.alerts.iter().cloned().chain(self.findings(library, true)).collect();
        findings.sort_by_key(|note| note.topic != Topic::Error);
        Overview {
            duration: self.ended.as_micros(),
            loaders: loaders.values().map(|loader| self.summarize(loader, alive.contains(&loader.id))).collect(),
            jars: jars.into_iter().map(|(location, contents)| contents.of_jar(location)).collect(),
            classes,
            threads: busy.map(|thread| self.track(thread, &missed)).collect(),
            findings,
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
        let kept_by = survivor.map(|position| self.survivors[position].told_paths()).unwrap_or_default();
        LoaderSummary { id: loader.id, parent, name: loader.name.clone(), class: loader.class.clone(), state, kept_by }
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

/// What a jar has, and the classes that were used of it.
#[derive(Default)]
struct Use<'a> {
    used: IndexSet<&'a String>,
    total: Option<usize>,
    services: usize,
    resources: usize,
}

impl Use<'_> {
    fn of(source: &Source) -> Self {
        let names = source.names_under("").unwrap_or_default();
        let resources = names.iter().filter(|name| !name.ends_with(".class") && !is_about_the_jar(name));
        let (services, resources): (Vec<_>, Vec<_>) =
            resources.partition(|name| name.starts_with("META-INF/services/"));
        let total = source.class_names().ok().map(|names| names.len());
        Self { used: IndexSet::new(), total, services: services.len(), resources: resources.len() }
    }

    fn of_jar(self, location: String) -> Jar {
        Jar { location, used: self.used.len(), total: self.total, services: self.services, resources: self.resources }
    }
}

/// Whether a file only describes its jar, so that no program needs it.
fn is_about_the_jar(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let name = name.strip_prefix("META-INF/").unwrap_or(&name);
    let starts = [
        "MANIFEST.MF",
        "MAVEN/",
        "INDEX.LIST",
        "LICENSE",
        "NOTICE",
        "DEPENDENCIES",
        "README",
        "COPYRIGHT",
        "PROGUARD/",
    ];
    starts.iter().any(|start| name.starts_with(start)) || [".SF", ".RSA", ".DSA"].iter().any(|end| name.ends_with(end))
}

/// The loaders' places, none of them used yet.
fn jars_of<'a, 'u, A: Attachments>(
    loaders: impl Iterator<Item = &'a Arc<LoaderProfile>>,
    library: &Library<'_, A>,
) -> IndexMap<String, Use<'u>> {
    let mut jars = IndexMap::new();
    for loader in loaders {
        for place in library.shelf(loader).iter() {
            jars.entry(location(&place.url)).or_insert_with(|| Use::of(&place.source));
        }
    }
    jars
}
