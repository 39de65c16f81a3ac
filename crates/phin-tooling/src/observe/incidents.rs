//! Linkage errors and failed initializers. Each exception is tied, weakly, to the data that explains it.

use std::cell::RefCell;
use std::sync::Arc;

use indexmap::IndexMap;
use phin_diagnose::advice::{Party, Subject};
use phin_diagnose::story::{Incident, InitializerFailure, Occasion, Occurrences, Site, Trouble};
use phin_heap::Weak;
use phin_interpreter::{Frame, mirrored_class};
use phin_linker::error::ClassInfo;
use phin_linker::{ClassId, Error, LinkageError, LinkageFault, Reason};
use phin_runtime::jdk::inspect;
use phin_runtime::prelude::*;
use phin_runtime::strings::text_of;
use phin_runtime::{backtrace, classes, exceptions};
use rustc_hash::FxHashMap;

use super::{complaints, observer, sites, tell, with_library};

/// How many different causes are kept for `--diagnose`.
const MAX_CAUSES: usize = 10_000;
/// How many further places are kept for one cause.
const MAX_OTHER_SITES: usize = 3;
/// How far a chain of causes is followed. It may be a circle.
const MAX_CHAIN: usize = 32;

#[derive(Default)]
pub(super) struct Incidents {
    by_cause: IndexMap<Subject, Occurrences>,
    /// The first error with each text. A failed resolution that is tried again has kept only that.
    by_text: FxHashMap<String, Arc<Incident>>,
    /// In the order in which they were thrown.
    exceptions: Vec<(Weak, Arc<Incident>)>,
    /// The size at which the entries of dead exceptions are next removed.
    sweep_at: usize,
    failures: FxHashMap<ClassId, Arc<InitializerFailure>>,
}

thread_local! {
    /// The class that has just failed verification, and the frame that wanted it linked.
    static UNVERIFIED: RefCell<Option<(Site, Option<Frame>)>> = const { RefCell::new(None) };
}

impl Incidents {
    pub fn all(&self) -> Vec<Occurrences> {
        self.by_cause.values().cloned().collect()
    }

    fn count(&mut self, incident: &Arc<Incident>) {
        let (is_full, entry) = (self.by_cause.len() >= MAX_CAUSES, self.by_cause.entry(incident.signature()));
        if let indexmap::map::Entry::Vacant(_) = entry {
            if is_full {
                return;
            }
            if let Trouble::Linkage(error) = &incident.trouble {
                self.by_text.entry(error.to_string()).or_insert_with(|| incident.clone());
            }
        }
        let new = || Occurrences { first: incident.clone(), count: 0, uncaught: 0, others: Vec::new() };
        let Occurrences { first, count, others, .. } = entry.or_insert_with(new);
        *count += 1;
        let is_new = |site: &&Site| {
            first.from.iter().chain(&*others).all(|it| (&it.class, &it.line) != (&site.class, &site.line))
        };
        if let Some(site) = incident.from.as_ref().filter(is_new).filter(|_| others.len() < MAX_OTHER_SITES) {
            others.push(site.clone());
        }
    }

    fn attach(&mut self, env: &Env, exception: Local, incident: Incident) {
        if self.exceptions.len() >= self.sweep_at.max(256) {
            let dead = self.exceptions.extract_if(.., |(exception, _)| exception.is_cleared());
            dead.for_each(|(exception, _)| vm().heap.delete_weak(exception));
            self.sweep_at = self.exceptions.len() * 2;
        }
        let incident = Arc::new(incident);
        self.count(&incident);
        self.exceptions.push((env.new_weak(exception), incident));
    }

    fn of(&self, env: &Env, exception: Local) -> Option<Arc<Incident>> {
        self.exceptions.iter().rfind(|(known, _)| env.same_object(*known, exception)).map(|it| it.1.clone())
    }

    /// The incident that `error` only repeats.
    fn replayed(&self, error: &LinkageError) -> Option<&Arc<Incident>> {
        matches!(error.fault(), LinkageFault::Thrown { .. }).then(|| self.by_text.get(&error.to_string()))?
    }

    /// The error as the best that is known about it.
    fn trouble(&self, error: &LinkageError) -> Option<Trouble> {
        let failure = match error.fault() {
            LinkageFault::NoArrayClass => return None,
            LinkageFault::Thrown { .. } => return self.replayed(error).map(|first| first.trouble.clone()),
            LinkageFault::Erroneous { class } => class.id.and_then(|id| self.failures.get(&id)),
            _ => None,
        };
        Some(failure.map_or_else(|| Trouble::Linkage(error.clone()), |failure| Trouble::Erroneous(failure.clone())))
    }
}

/// The exception, and then its causes.
fn chain(env: &Env, exception: Local) -> impl Iterator<Item = Local> {
    std::iter::successors(Some(exception), |&exception| exceptions::exception_cause(env, exception)).take(MAX_CHAIN)
}

pub(super) fn incident(env: &Env, trouble: Trouble, from: Option<Site>, trigger: Option<Site>) -> Incident {
    let fallback = || {
        let mut loaders = vm().registry.loaders().into_iter();
        let application = loaders.find(|loader| loader.kind() == phin_linker::LoaderKind::Application);
        sites::profile(env, application.unwrap_or(vm().registry.boot())).clone()
    };
    let loader = from.as_ref().map_or_else(fallback, |from| from.loader.clone());
    Incident { trouble, from, trigger, occasion: Occasion::Code, loader, thread: sites::thread_name(env, env) }
}

/// The program's code that is running, looking through its loaders unless one of them is at fault itself.
fn running_site(env: &Env) -> Option<Site> {
    let is_own = |(depth, frame): &(usize, Frame)| *depth == 0 || !inspect::is_go_between(frame.method.holder());
    sites::program_frame(env.frames().enumerate().filter(is_own).map(|it| it.1)).map(|it| sites::frame_site(env, it))
}

/// The class that Java code is defining, if that is what the innermost frame does.
fn class_being_defined(env: &Env) -> Option<Site> {
    let (name, source) = inspect::definition_arguments(env.frames().next()?.method)?;
    let text = |index| env.reference_argument(0, index).map(text_of);
    let loader = classes::known_loader(env, env.reference_argument(0, 0)?.local())?;
    let class = Party { name: text(name)?, source: text(source).map(Into::into) };
    Some(Site { class, loader: sites::profile(env, loader).clone(), method: None, line: None })
}

/// The member whose signature names the absent class, if reflection is listing the members of its class.
fn member_being_listed(env: &Env, error: &LinkageError) -> Option<Site> {
    env.frames().next().filter(|frame| inspect::lists_members(frame.method))?;
    let class = mirrored_class(env.reference_argument(0, 0)?)?;
    let wanted = format!("L{};", Subject::of(error).target.internal_name());
    let mut members = class.methods().map(|it| it.signature()).chain(class.fields().map(|it| it.signature()));
    let member = members.find(|member| member.descriptor().to_str_lossy().contains(&wanted))?;
    Some(Site { method: Some(member.name().to_string()), ..sites::class_site(env, class) })
}

/// The VM has made `exception` for `error`.
#[cold]
pub(crate) fn linkage_error(env: &Env, error: &LinkageError, exception: Local) {
    let unverified = UNVERIFIED.take().filter(|(_, frame)| *frame == env.frames().next()).map(|(class, _)| class);
    if inspect::is_own_member_lookup(env.frames()) {
        return;
    }
    let (running, mut incidents) = (running_site(env), observer().incidents.lock());
    let as_before = || incidents.replayed(error)?.from.clone().filter(|from| from.method.is_none());
    let listed = member_being_listed(env, error);
    let occasion = match env.frames().next() {
        _ if listed.is_some() => Occasion::Reflection,
        Some(frame) if inspect::is_member_lookup(&frame.method.holder()) => Occasion::HandleLookup,
        _ => Occasion::Code,
    };
    let (from, trigger) = match unverified.or_else(|| class_being_defined(env)).or(listed).or_else(as_before) {
        Some(class) => (Some(class), running),
        None => (running, None),
    };
    if let Some(trouble) = incidents.trouble(error) {
        incidents.attach(env, exception, Incident { occasion, ..incident(env, trouble, from, trigger) });
    }
}

/// The error that follows is this class's doing, and not that of the code that is running.
#[cold]
pub(super) fn verification_failed(env: &Env, class: Class) {
    UNVERIFIED.set(Some((sites::class_site(env, class), env.frames().next())));
}

/// A cast has failed, and its exception is pending.
pub(crate) fn failed_cast(env: &Env, from: Class, to: Class) {
    let (from, to) = (from.element(), to.element());
    let mut supertypes = from.ancestry().chain(from.all_interfaces().iter().copied());
    let namesake = supertypes.find(|&class| class != to && class.name() == to.name());
    if let Some((namesake, exception)) = namesake.and_then(|namesake| Some((namesake, env.exception()?))) {
        let trouble = Trouble::Namesakes(vec![ClassInfo::of(namesake), ClassInfo::of(to)]);
        observer().incidents.lock().attach(env, exception, incident(env, trouble, running_site(env), None));
    }
}

/// `class` is about to become erroneous. The frames are those of whatever triggered its initialization.
#[cold]
pub(crate) fn initializer_failed(env: &Env, class: Class, error: &Error<Local>) {
    let cause = class.provenance().initialized.unwrap_or(Reason::Vm.into());
    let mut failure = InitializerFailure {
        class: sites::class_site(env, class),
        exceptions: Vec::new(),
        thrown_at: None,
        thread: sites::thread_name(env, env),
        trigger: sites::need_of_cause(env, env, cause),
        root: None,
    };
    let mut incidents = observer().incidents.lock();
    match error {
        Error::Linkage(error, _) => {
            failure.exceptions.push(error.to_string());
            failure.root = incidents.trouble(error).map(|trouble| incident(env, trouble, None, None).into());
        }
        &Error::Thrown(exception) => {
            failure.exceptions.extend(chain(env, exception).take(4).map(|exception| describe(env, exception)));
            failure.thrown_at =
                sites::program_frame(backtrace::backtrace_frames(env, exception)).map(|it| sites::frame_site(env, it));
            failure.root = chain(env, exception).find_map(|exception| incidents.of(env, exception));
        }
    }
    let failure = Arc::new(failure);
    if let (&Error::Thrown(exception), None) = (error, &failure.root) {
        incidents.attach(env, exception, incident(env, Trouble::Initializer(failure.clone()), None, None));
    }
    incidents.failures.insert(class.id(), failure);
}

pub(super) fn describe(env: &Env, exception: Local) -> String {
    let message =
        exceptions::exception_message(env, exception).map(|message| format!(": {message}")).unwrap_or_default();
    env.class_of(exception).java_name() + &message
}

/// An erroneous class is being unloaded.
#[cold]
pub(super) fn forget(class: Class) {
    observer().incidents.lock().failures.remove(&class.id());
}

/// `exception` has ended a thread, and its stack trace has been printed.
#[cold]
pub(crate) fn uncaught(env: &mut Env, exception: Local) {
    let mut found: Vec<Arc<Incident>> = Vec::new();
    for exception in chain(env, exception).collect::<Vec<_>>() {
        let known = observer().incidents.lock().of(env, exception);
        let incident = known.or_else(|| complaints::incident_in_library(env, exception).map(Arc::new));
        found.extend(incident.filter(|new| !found.iter().any(|known| known.covers(new))));
    }
    // A bootstrap method's failure has no more to say than its cause.
    if found.len() > 1 {
        found.retain(|incident| !matches!(incident.trouble, Trouble::Bootstrap { .. }));
    }
    for incident in &found {
        let mut incidents = observer().incidents.lock();
        if !incidents.exceptions.iter().any(|(_, known)| Arc::ptr_eq(known, incident)) {
            incidents.count(incident);
        }
    }
    explain(env, &found);
}

/// The launcher catches the error that keeps the main class from loading, prints it and exits.
pub(super) fn explain_failed_launch(env: &mut Env) {
    if env.frames().any(|frame| inspect::is_launch_abort(frame.method)) {
        let last = observer().incidents.lock().exceptions.last().map(|(_, incident)| incident.clone());
        explain(env, last.as_slice());
    }
}

fn explain(env: &mut Env, uncaught: &[Arc<Incident>]) {
    if uncaught.is_empty() {
        return;
    }
    for incident in uncaught {
        observer().incidents.lock().by_cause.entry(incident.signature()).and_modify(|same| same.uncaught += 1);
    }
    tell(env, &with_library(env, |library| uncaught.iter().map(|incident| incident.note(library)).collect::<Vec<_>>()));
}
