//! Where the events of the class lifecycle go.

use phin_diagnose::story::{Activity, Edge, Need, Step};
use phin_interpreter::Running;
use phin_linker::error::dotted;
use phin_linker::{Phase, Reason, ThreadId};
use phin_loader::Event;
use phin_runtime::classes;
use phin_runtime::prelude::*;

use super::{follows_steps, incidents, observer, requests, retention, sites, unset};

/// Stands for the collector, which unloads classes on whichever thread runs it.
const COLLECTOR: (ThreadId, &str) = (ThreadId(0), "Collector");

/// There is no thread for an event of unloading.
#[inline]
pub(crate) fn report(env: Option<&Env>, event: Event<'_, Running>) {
    match (env, &event) {
        (Some(env), &Event::Verified { class, succeeded: false }) => incidents::verification_failed(env, class),
        (_, &Event::Unloaded { class }) if class.phase() == Phase::Erroneous => incidents::forget(class),
        _ => {}
    }
    if follows_steps() {
        follow(env, event);
    }
}

/// Java code has asked `loader` whether it has the class already.
#[inline]
pub(crate) fn consulted(env: &Env, loader: Option<Local>, name: Local, found: Option<Class>) {
    if found.is_none() {
        requests::record(env, loader, &env.text(name));
    }
    if follows_steps() && super::needs_journal(&vm().options.diagnostics) {
        let subject = found.map_or_else(|| Subject::Name(env.text(name)), Subject::Class);
        let occasion = Occasion { activity: Activity::Load, edge: Edge::Instant, reason: None };
        occasion.with_step(Some(env), classes::loader_of(env, loader), subject, |step| {
            let need = || sites::need(env, env, Reason::Explicit);
            observer().journal.lock().iter_mut().for_each(|journal| journal.consult(step, need));
        });
    }
}

/// The `<clinit>` method of `class` is about to run.
#[inline]
pub(crate) fn running_initializer(env: &Env, class: Class) {
    if observer().has_follower {
        let occasion = Occasion { activity: Activity::Run, edge: Edge::Instant, reason: None };
        occasion.with_step(Some(env), class.loader(), Subject::Class(class), |step| observer().audience.step(step));
    }
}

/// `agent` has redefined or retransformed `class`.
pub fn redefined(class: Class, agent: &str) {
    observer()
        .journal
        .lock()
        .iter_mut()
        .for_each(|journal| journal.redefined(class.id(), agent, vm().started.elapsed()));
}

enum Subject {
    Class(Class),
    Name(String),
}

#[derive(Clone, Copy)]
struct Occasion {
    activity: Activity,
    edge: Edge,
    reason: Option<Reason>,
}

impl Occasion {
    fn with_step(self, env: Option<&Env>, loader: Loader, subject: Subject, take: impl FnOnce(&Step<'_>)) {
        let Some(loader) = env.map(|env| sites::profile(env, loader)).or_else(|| sites::known_profile(loader)) else {
            return;
        };
        let (name, class) = match subject {
            Subject::Class(class) => (class.java_name(), Some(class)),
            Subject::Name(name) => (name, None),
        };
        let thread_name = env.map(|env| sites::thread_name(env, env));
        let source = class.and_then(|class| class.provenance().source);
        take(&Step {
            activity: self.activity,
            edge: self.edge,
            at: vm().started.elapsed(),
            thread: env.map_or(COLLECTOR.0, |env| env.platform.id),
            thread_name: thread_name.as_deref().unwrap_or(COLLECTOR.1),
            name: &name,
            loader,
            class: class.map(Class::id),
            address: class.map_or(0, |class| class.address()),
            source: source.as_ref(),
            has_initializer: class.is_some_and(|class| class.class_initializer().is_some()),
            reason: self.reason,
        });
    }
}

fn describe(event: Event<'_, Running>) -> (Occasion, Loader, Subject) {
    use Activity::{Define, Initialize, Link, Load, Unload, Verify};
    let begin = |activity, reason| Occasion { activity, edge: Edge::Begin, reason };
    let end = |activity, ok| Occasion { activity, edge: if ok { Edge::Succeeded } else { Edge::Failed }, reason: None };
    let instant = |activity| Occasion { activity, edge: Edge::Instant, reason: None };
    let of_class = |occasion, class: Class| (occasion, class.loader(), Subject::Class(class));
    let named = |name: Option<_>| Subject::Name(name.map(dotted).unwrap_or_default());
    match event {
        Event::Requesting { loader, name, cause } => (begin(Load, Some(cause.reason)), loader, named(Some(name))),
        Event::Requested { loader, name, class } => {
            (end(Load, class.is_some()), loader, class.map_or_else(|| named(Some(name)), Subject::Class))
        }
        Event::Defining { loader, name } => (begin(Define, None), loader, named(name)),
        Event::Defined { loader, class } => {
            (end(Define, class.is_some()), loader, class.map_or_else(|| named(None), Subject::Class))
        }
        Event::Verifying { class } => of_class(begin(Verify, None), class),
        Event::Verified { class, succeeded } => of_class(end(Verify, succeeded), class),
        Event::Linked { class } => of_class(instant(Link), class),
        Event::Initializing { class, cause } => of_class(begin(Initialize, Some(cause.reason)), class),
        Event::Initialized { class, succeeded } => of_class(end(Initialize, succeeded), class),
        Event::Unloaded { class } => of_class(instant(Unload), class),
    }
}

#[cold]
fn follow(env: Option<&Env>, event: Event<'_, Running>) {
    let (observer, diagnostics) = (observer(), &vm().options.diagnostics);
    match (env, &event) {
        (_, Event::Unloaded { class }) if class.is_array() => return,
        (Some(_), &Event::Initializing { class, .. }) if super::needs_findings(diagnostics) => unset::begin(class),
        (Some(env), &Event::Initialized { class, .. }) if super::needs_findings(diagnostics) => {
            unset::end(env);
            retention::remember_hooks(env, class);
        }
        _ => {}
    }
    if !observer.has_follower && !super::needs_journal(diagnostics) {
        return;
    }
    let (occasion, loader, subject) = describe(event);
    occasion.with_step(env, loader, subject, |step| {
        if observer.has_follower {
            observer.audience.step(step);
        }
        let need = || env.map_or_else(Need::default, |env| sites::need(env, env, step.reason.unwrap_or_default()));
        observer.journal.lock().iter_mut().for_each(|journal| journal.record(step, need));
    });
}
