//! All that is known about a run, and the answers to `--explain` and `--diagnose`.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexSet;
use phin_linker::Attachments;
use wildmatch::WildMatch;

use super::journal::Life;
use super::{Incident, Journal, Library, Note, Site, Survivor, Topic, UnsetRead, location};
use crate::words::{LEAST_LIKENESS, LONGEST_COMPARED, counted, listed};

const NEAR_NAMES: usize = 5;

/// The incidents that have one cause.
#[derive(Clone, Debug)]
pub struct Occurrences {
    /// The first.
    pub first: Arc<Incident>,
    /// How many there were.
    pub count: usize,
    /// How many of them ended a thread.
    pub uncaught: usize,
    /// Some other places where they happened.
    pub others: Vec<Site>,
}

/// A run so far.
#[derive(Default)]
pub struct Story {
    /// It is empty unless the steps were recorded.
    pub journal: Journal,
    /// The linkage errors.
    pub incidents: Vec<Occurrences>,
    /// The initialization cycles.
    pub unset_reads: Vec<UnsetRead>,
    /// The deadlocks and stalls, which were told when they formed.
    pub alerts: Vec<Note>,
    /// The user-defined loaders that are alive.
    pub survivors: Vec<Survivor>,
    /// When the program ended. A class that was unloaded later went in the collection that looked for survivors.
    pub ended: Duration,
}

impl Occurrences {
    fn note<A: Attachments>(&self, library: &Library<'_, A>) -> Note {
        let mut note = self.first.note(library);
        let (error, caught) = (self.first.error(), self.count.saturating_sub(self.uncaught));
        note.headline = match (self.uncaught, caught) {
            (0, 1) => format!("Caught {error}: {}", note.headline),
            (0, _) => format!("Caught {error}, {caught} times: {}", note.headline),
            _ => format!("Uncaught {error}: {}", note.headline),
        };
        note.topic = if self.uncaught == 0 { Topic::Warning } else { Topic::Error };
        let fix = note.rows.pop();
        note.rows("also from", self.others.iter().map(Site::to_string));
        if !note.rows.iter().any(|row| row.label == "thread") {
            note.row("thread", &self.first.thread);
        }
        note.rows.extend(fix);
        note
    }

    fn concerns(&self, name: &str) -> bool {
        let is_from = self.first.from.as_ref().is_some_and(|from| from.class.name == name && from.method.is_none());
        let subject = self.first.signature();
        is_from || subject.target.name == name || subject.from.is_some_and(|from| from.name == name)
    }
}

/// A class's name, with `*` and `?` as wildcards. It may leave out the package, and the outer classes too.
pub struct Pattern(WildMatch);

impl Pattern {
    /// Reads a pattern as the user has typed it.
    pub fn new(pattern: &str) -> Self {
        let pattern = pattern.strip_suffix(".class").unwrap_or(pattern);
        Self(WildMatch::new(&pattern.replace(['/', '$'], ".")))
    }

    /// Whether the class with this binary name is meant.
    pub fn matches(&self, name: &str) -> bool {
        let (dotted, unqualified) = (name.replace(['/', '$'], "."), name.rfind('.').map_or(0, |dot| dot + 1));
        let innermost = name.rfind(['.', '$']).map_or(0, |separator| separator + 1);
        [0, unqualified, innermost].into_iter().any(|start| self.0.matches(&dotted[start..]))
    }
}

impl Journal {
    /// Whether the `--explain` pattern matches a class whose end depends on what keeps its loader.
    pub fn matches_unloadable(&self, pattern: &str) -> bool {
        let matcher = Pattern::new(pattern);
        // Only the name of a hidden class has a slash.
        let mut unloadable =
            self.lives.values().filter(|life| !life.loader.kind.is_builtin() || life.name.contains('/'));
        unloadable.any(|life| matcher.matches(&life.name))
    }
}

impl Story {
    /// Ends the journal's open activities at [`ended`](Self::ended). No step may follow.
    pub fn close(&mut self) {
        self.journal.close(self.ended);
    }

    /// Linkage errors, initialization cycles, and loaders that are closed and still alive.
    pub(super) fn findings<A: Attachments>(&self, library: &Library<'_, A>, with_uncaught: bool) -> Vec<Note> {
        let incidents = self.incidents.iter().filter(|it| with_uncaught || it.count > it.uncaught);
        let mut notes: Vec<Note> = incidents.map(|incidents| incidents.note(library)).collect();
        notes.extend(self.unset_reads.iter().map(UnsetRead::note));
        notes.extend(self.survivors.iter().filter(|survivor| survivor.is_closed).map(Survivor::note));
        notes
    }

    /// What `--diagnose` says: a summary, and the findings that have not been told yet.
    pub fn diagnosis<A: Attachments>(&self, library: &Library<'_, A>) -> Vec<Note> {
        let caught = self.incidents.iter().filter(|it| it.count > it.uncaught).count();
        let summary = format!(
            "Diagnosis: {}, {}, {} alive.",
            counted(caught, "caught linkage error"),
            counted(self.unset_reads.len(), "initialization cycle"),
            counted(self.survivors.len(), "user-defined loader")
        );
        let open = self.survivors.iter().filter(|survivor| !survivor.is_closed).map(Survivor::note);
        std::iter::once(Note::new(Topic::Fact, summary)).chain(self.findings(library, false)).chain(open).collect()
    }

    /// What `--explain` says: each matching class's life and each failed search, and the errors that concern them.
    pub fn explain<A: Attachments>(&self, pattern: &str, library: &Library<'_, A>) -> Vec<Note> {
        let matcher = Pattern::new(pattern);
        let lives = self.journal.lives.values().filter(|life| matcher.matches(&life.name));
        let misses = self.journal.misses.iter().filter(|((name, _), _)| matcher.matches(name));
        let mut told: Vec<_> = lives.map(|life| (life.search.at, &life.name, self.life(life, library))).collect();
        told.extend(misses.map(|((name, _), miss)| (miss.first.at, name, miss.note(name, library))));
        told.sort_by_key(|&(at, ..)| at);
        if told.is_empty() {
            return vec![self.no_match(pattern, &matcher, library)];
        }
        let names: IndexSet<&String> = told.iter().map(|&(_, name, _)| name).collect();
        let incidents = self.incidents.iter().filter(|it| names.iter().any(|name| it.concerns(name)));
        let reads = self.unset_reads.iter().filter(|read| read.cycle.iter().any(|name| names.contains(name)));
        let related: Vec<Note> = incidents.map(|it| it.note(library)).chain(reads.map(UnsetRead::note)).collect();
        told.into_iter().map(|(.., note)| note).chain(related).collect()
    }

    /// The life with its end. The survivors are in the order of their loaders' numbers.
    pub(super) fn life<A: Attachments>(&self, life: &Life, library: &Library<'_, A>) -> Note {
        let mut note = life.note(library);
        let survivor = self.survivors.binary_search_by_key(&life.loader.id, |survivor| survivor.loader.id);
        match (life.unloaded, survivor) {
            (Some(at), _) if at >= self.ended => note.row("unloaded", "at exit: nothing kept it any more"),
            (Some(at), _) => note.timed("unloaded", "nothing kept it any more", Some(at), None),
            (None, Ok(position)) => {
                let survivor = &self.survivors[position];
                let state = if survivor.is_closed { "closed, but still alive" } else { "still alive" };
                note.row("unloaded", format!("no: its loader is {state}"));
                survivor.told_paths().into_iter().for_each(|path| note.row("kept by", path));
            }
            (None, Err(_)) if life.loader.kind.is_builtin() => note.row("unloaded", "no: its loader is built in"),
            (None, Err(_)) => note.row("unloaded", "not yet"),
        }
        note
    }

    fn no_match<A: Attachments>(&self, pattern: &str, matcher: &Pattern, library: &Library<'_, A>) -> Note {
        let mut note = Note::new(Topic::Fact, format!("No class that matches {pattern} was loaded or asked for."));
        let mut unused = IndexSet::new();
        for loader in &library.loaders {
            for place in library.shelf(loader).iter() {
                let exact = Some(pattern.replace('.', "/")).filter(|name| place.has(name));
                let all = (!place.source.is_folder()).then(|| place.source.class_names().ok()).flatten();
                let names = all.into_iter().flatten().chain(exact).map(|name| name.replace('/', "."));
                let matching = names.filter(|name| matcher.matches(name));
                unused.extend(matching.map(|name| format!("{name} in {}", location(&place.url))));
            }
        }
        note.rows("unused", Some(listed(unused, NEAR_NAMES)).filter(|names| !names.is_empty()));
        note.rows("near names", self.near_names(pattern));
        note
    }

    fn near_names(&self, pattern: &str) -> Vec<String> {
        let plain =
            |name: &str| name.to_lowercase().chars().filter(|&c| c != '*').take(LONGEST_COMPARED).collect::<String>();
        let simple = |name: &str| name.rsplit(['.', '$', '/']).next().unwrap_or_default().to_owned();
        let wanted = plain(pattern);
        let likeness = |name: &str| {
            let name = plain(name);
            let start: String = name.chars().take(wanted.chars().count()).collect();
            let whole =
                strsim::normalized_damerau_levenshtein(&wanted, if pattern.ends_with('*') { &start } else { &name });
            whole.max(0.95 * strsim::normalized_damerau_levenshtein(&simple(&wanted), &simple(&name)))
        };
        let loaded = self.journal.lives.values().map(|life| &life.name);
        let names: IndexSet<&String> = loaded.chain(self.journal.misses.keys().map(|(name, _)| name)).collect();
        let mut near: Vec<_> = names.into_iter().map(|name| (likeness(name), name)).collect();
        near.retain(|&(likeness, _)| likeness >= LEAST_LIKENESS);
        near.sort_by(|a, b| b.0.total_cmp(&a.0));
        near.into_iter().take(NEAR_NAMES).map(|(_, name)| name.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Pattern;

    #[test]
    fn a_pattern_may_leave_out_the_package_and_the_outer_class() {
        let name = "acme.shop.Cart$Line";
        for pattern in [name, "acme.shop.Cart.Line", "acme/shop/Cart$Line.class", "Cart$Line", "Line", "acme.*", "Li?e"]
        {
            assert!(Pattern::new(pattern).matches(name), "{pattern}");
        }
        for pattern in ["Cart", "acme.shop", "line", "ine", ""] {
            assert!(!Pattern::new(pattern).matches(name), "{pattern}");
        }
    }
}
