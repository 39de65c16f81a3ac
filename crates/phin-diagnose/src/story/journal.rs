//! The record of a whole run: each class's life, the searches that found nothing, and each thread's activities.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use phin_linker::{ClassId, LoaderKind, Reason, ThreadId};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Activity, Edge, LoaderProfile, Need, Step};

/// Takes the steps of all threads, each thread's in order.
#[derive(Default)]
pub struct Journal {
    /// In the order in which they were defined.
    pub(super) lives: IndexMap<ClassId, Life, FxBuildHasher>,
    /// By name and by the loader that was asked first.
    pub(super) misses: IndexMap<(String, u32), Miss, FxBuildHasher>,
    pub(super) threads: IndexMap<ThreadId, ThreadLog, FxBuildHasher>,
    /// Those that were asked for a class or defined one.
    pub(super) loaders: IndexMap<u32, Arc<LoaderProfile>, FxBuildHasher>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Timing {
    pub at: Duration,
    pub took: Duration,
}

/// The hunt for one name, through one loader after another.
pub(super) struct Search {
    pub need: Need,
    pub thread: Arc<str>,
    pub at: Duration,
    /// It is never empty.
    pub asked: Vec<Arc<LoaderProfile>>,
    /// A loader had bytes, and could not make a class of them.
    pub was_refused: bool,
}

/// Searches that ended without a class.
pub(super) struct Miss {
    pub first: Search,
    pub count: usize,
}

pub(super) struct Life {
    pub name: String,
    pub loader: Arc<LoaderProfile>,
    pub source: Option<Arc<str>>,
    pub search: Search,
    pub defined: Timing,
    /// With whether it passed.
    pub verified: Option<(Timing, bool)>,
    pub linked: Option<Duration>,
    pub has_initializer: bool,
    pub initialization: Option<Box<Initialization>>,
    /// Each time that an agent redefined or retransformed it, with the agent's name.
    pub changes: Vec<(Duration, String)>,
    pub unloaded: Option<Duration>,
}

pub(super) struct Initialization {
    pub need: Need,
    pub thread: Arc<str>,
    /// The class whose initialization it is part of.
    pub within: Option<String>,
    pub timing: Timing,
    /// The time without that of the initializations within it.
    pub own: Duration,
    /// `Begin` while it is under way.
    pub outcome: Edge,
}

pub(super) struct Span {
    pub activity: Activity,
    /// The class, or the name that was asked for in vain.
    pub subject: Result<ClassId, String>,
    pub timing: Timing,
}

#[derive(Default)]
pub(super) struct ThreadLog {
    /// The name that it had first. `main` ends as `DestroyJavaVM`.
    pub title: Option<Arc<str>>,
    name: Arc<str>,
    /// Its name, with its title if that is another, so that a class's life leads to the right track of the timeline.
    label: Arc<str>,
    /// In the order in which they ended.
    pub spans: Vec<Span>,
    open: Vec<Open>,
    /// By name. A search that Java code gives up ends with no step, so it stays here.
    searches: FxHashMap<String, Search>,
}

struct Open {
    activity: Activity,
    name: String,
    class: Option<ClassId>,
    at: Duration,
    /// The time of the initializations within it.
    nested: Duration,
    /// Only for a definition, whose name may not be known until it ends.
    need: Need,
    /// The loader is being asked by another, which goes on if this fails.
    is_probe: bool,
}

impl Journal {
    /// Records a step. `need` is asked for where a load, a definition or an initialization starts.
    pub fn record(&mut self, step: &Step<'_>, need: impl FnOnce() -> Need) {
        self.loaders.entry(step.loader.id).or_insert_with(|| step.loader.clone());
        match step.edge {
            Edge::Begin => self.begin(step, need),
            Edge::Succeeded | Edge::Failed => self.end(step),
            Edge::Instant if step.activity == Activity::Run => {}
            Edge::Instant => {
                let Some(life) = self.life(step) else { return };
                *if step.activity == Activity::Link { &mut life.linked } else { &mut life.unloaded } = Some(step.at);
            }
        }
    }

    /// Records that Java code has asked a loader whether it has a class already, which it has if `step.class` says so.
    /// That is how delegation shows.
    pub fn consult(&mut self, step: &Step<'_>, need: impl FnOnce() -> Need) {
        match step.class {
            Some(_) => _ = self.thread(step).searches.remove(step.name),
            None => _ = self.ask(step, need()),
        }
    }

    /// Records that `agent` has replaced the code of a class.
    pub fn redefined(&mut self, class: ClassId, agent: &str, at: Duration) {
        self.lives.get_mut(&class).into_iter().for_each(|life| life.changes.push((at, agent.to_owned())));
    }

    /// Ends what is still open at `now`.
    pub(super) fn close(&mut self, now: Duration) {
        let mut searches = Vec::new();
        for thread in self.threads.values_mut() {
            searches.extend(thread.searches.drain());
            for open in thread.open.drain(..).rev() {
                let timing = Timing { at: open.at, took: now.saturating_sub(open.at) };
                let life = open.class.and_then(|class| self.lives.get_mut(&class));
                if let Some(initialization) = life.and_then(|life| life.initialization.as_mut()) {
                    (initialization.timing, initialization.own) = (timing, timing.took.saturating_sub(open.nested));
                }
                thread.spans.push(Span { activity: open.activity, subject: open.class.ok_or(open.name), timing });
            }
        }
        searches.sort_by_key(|(_, search)| search.at);
        searches.into_iter().for_each(|(name, search)| self.give_up(name, search));
    }

    fn life(&mut self, step: &Step<'_>) -> Option<&mut Life> {
        self.lives.get_mut(&step.class?)
    }

    fn thread(&mut self, step: &Step<'_>) -> &mut ThreadLog {
        let thread = self.threads.entry(step.thread).or_default();
        if *thread.name != *step.thread_name {
            thread.name = step.thread_name.into();
            thread.label = match thread.title.get_or_insert_with(|| thread.name.clone()) {
                title if *title == thread.name => title.clone(),
                title => format!("{} (at first {title})", thread.name).into(),
            };
        }
        thread
    }

    fn give_up(&mut self, name: String, search: Search) {
        let miss = self.misses.entry((name, search.asked[0].id));
        miss.or_insert(Miss { first: search, count: 0 }).count += 1;
    }

    /// Adds the loader to the thread's search for that name, and says so, or else starts a search.
    fn ask(&mut self, step: &Step<'_>, need: Need) -> bool {
        self.loaders.entry(step.loader.id).or_insert_with(|| step.loader.clone());
        let thread = self.thread(step);
        let is_within =
            thread.open.last().is_some_and(|open| open.activity == Activity::Load && open.name == step.name);
        if let Some(search) = thread.searches.get_mut(step.name).filter(|it| is_within || it.need.site == need.site) {
            if !search.asked.contains(step.loader) {
                search.asked.push(step.loader.clone());
            }
            return true;
        }
        let search = Search {
            need,
            thread: thread.label.clone(),
            at: step.at,
            asked: vec![step.loader.clone()],
            was_refused: false,
        };
        if let Some(abandoned) = thread.searches.insert(step.name.to_owned(), search) {
            self.give_up(step.name.to_owned(), abandoned);
        }
        false
    }

    fn begin(&mut self, step: &Step<'_>, need: impl FnOnce() -> Need) {
        let thread = self.thread(step);
        let is_searched = step.activity == Activity::Define && thread.searches.contains_key(step.name);
        let mut need = if step.activity == Activity::Verify || is_searched { Need::default() } else { need() };
        if matches!(need.reason, Reason::Supertype | Reason::Verification) {
            need.on_behalf_of = thread.open.last().map(|open| open.name.clone());
        }
        let within = thread.open.iter().rfind(|open| open.activity == Activity::Initialize).map(|it| it.name.clone());
        let mut open = Open {
            activity: step.activity,
            name: step.name.to_owned(),
            class: step.class,
            at: step.at,
            nested: Duration::ZERO,
            need: Need::default(),
            is_probe: step.loader.kind == LoaderKind::Boot && step.reason == Some(Reason::Explicit),
        };
        match step.activity {
            Activity::Load => open.is_probe |= self.ask(step, need),
            Activity::Initialize => {
                let (thread, timing) = (thread.label.clone(), Timing { at: step.at, took: Duration::ZERO });
                let started =
                    Initialization { need, thread, within, timing, own: Duration::ZERO, outcome: Edge::Begin };
                if let Some(life) = self.life(step) {
                    life.initialization = Some(started.into());
                }
            }
            _ => open.need = need,
        }
        self.thread(step).open.push(open);
    }

    fn end(&mut self, step: &Step<'_>) {
        let Some(mut open) = self.thread(step).open.pop() else { return };
        let timing = Timing { at: open.at, took: step.at.saturating_sub(open.at) };
        let nested = if open.activity == Activity::Initialize { timing.took } else { open.nested };
        self.thread(step).open.last_mut().into_iter().for_each(|outer| outer.nested += nested);
        match (step.activity, step.edge) {
            (Activity::Load, Edge::Failed) if open.is_probe => return,
            (Activity::Load, _) => {
                let search = self.thread(step).searches.remove(step.name).filter(|_| step.edge == Edge::Failed);
                search.into_iter().for_each(|search| self.give_up(step.name.to_owned(), search));
            }
            (Activity::Define, _) => self.end_definition(step, &mut open, timing),
            (Activity::Verify, _) => {
                self.life(step).into_iter().for_each(|it| it.verified = Some((timing, step.edge == Edge::Succeeded)));
            }
            _ => {
                if let Some(initialization) = self.life(step).and_then(|life| life.initialization.as_mut()) {
                    initialization.own = timing.took.saturating_sub(open.nested);
                    (initialization.timing, initialization.outcome) = (timing, step.edge);
                }
            }
        }
        // A definition that is all there is to a load would only repeat it.
        let thread = self.thread(step);
        let is_repeat = |outer: &Open| outer.activity == Activity::Load && outer.name == open.name;
        if step.activity != Activity::Define || !thread.open.last().is_some_and(is_repeat) {
            thread.spans.push(Span { activity: step.activity, subject: step.class.ok_or(open.name), timing });
        }
    }

    fn end_definition(&mut self, step: &Step<'_>, open: &mut Open, defined: Timing) {
        let thread = self.thread(step);
        let mut search = thread.searches.remove(&open.name).unwrap_or_else(|| Search {
            need: std::mem::take(&mut open.need),
            thread: thread.label.clone(),
            at: open.at,
            asked: Vec::new(),
            was_refused: false,
        });
        if !search.asked.contains(step.loader) {
            search.asked.push(step.loader.clone());
        }
        let Some(class) = step.class else {
            thread.searches.insert(open.name.clone(), Search { was_refused: true, ..search });
            return;
        };
        step.source.into_iter().for_each(|source| step.loader.add_place(source));
        let life = Life {
            name: step.name.to_owned(),
            loader: step.loader.clone(),
            source: step.source.cloned(),
            search,
            defined,
            verified: None,
            linked: None,
            has_initializer: step.has_initializer,
            initialization: None,
            changes: Vec::new(),
            unloaded: None,
        };
        self.lives.insert(class, life);
    }
}
