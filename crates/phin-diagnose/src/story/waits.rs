//! Threads that wait because of an initializer (JVMS 5.5, step 2).

use std::time::Duration;

use indexmap::IndexSet;
use phin_linker::Reason;

use super::{Need, Note, Site, Topic};
use crate::words::{counted, listed};

/// How many of the threads that only queue behind the trouble are named.
const BYSTANDERS_NAMED: usize = 5;

/// A thread that is not running.
#[derive(Clone, Debug)]
pub struct Waiter {
    /// Its name.
    pub thread: String,
    /// The program's code that it is in.
    pub site: Option<Site>,
    /// What it waits for.
    pub awaited: Awaited,
}

/// What a thread waits for. An object is given in words, such as `a java.lang.Object`.
#[derive(Clone, Debug)]
pub enum Awaited {
    /// Another thread, to finish initializing a class.
    Initialization {
        /// The class.
        class: Site,
        /// Whether that is an interface.
        is_interface: bool,
        /// Why this thread needs it.
        need: Box<Need>,
    },
    /// The monitor of this object.
    Monitor(String),
    /// This lock of `java.util.concurrent`.
    Lock(String),
    /// The end of a thread.
    Join,
    /// The result of a task that a thread is running.
    Task,
    /// Something that no one thread is bound to provide, in this method of the JDK.
    Other(String),
}

impl Waiter {
    /// What it waits for, and which thread has that if `holder` is known.
    fn describe(&self, holder: Option<&Self>) -> String {
        let other = holder.map_or("another thread".to_owned(), |holder| format!("\"{}\"", holder.thread));
        let what = match &self.awaited {
            Awaited::Initialization { class, is_interface, need } => {
                let why = match (&need.on_behalf_of, need.reason) {
                    (Some(subtype), Reason::Supertype) => {
                        format!("as the {} of {subtype}", if *is_interface { "superinterface" } else { "superclass" })
                    }
                    _ => format!("for {}", Need { reason: need.reason, ..Need::default() }),
                };
                format!("for {other} to initialize {}, which it needs {why}", class.class.name)
            }
            Awaited::Monitor(object) => format!("for the monitor of {object}, which {other} holds"),
            Awaited::Lock(lock) => format!("for {lock}, a lock that {other} holds"),
            Awaited::Join => format!("in Thread.join for {other} to end"),
            Awaited::Task => format!("in Future.get for a task that {other} is running"),
            Awaited::Other(method) => format!("in {method}"),
        };
        format!("\"{}\" waits {what}", self.thread)
    }

    fn class(&self) -> Option<&Site> {
        match &self.awaited {
            Awaited::Initialization { class, .. } => Some(class),
            _ => None,
        }
    }
}

/// Rows for `chain`, in which each thread waits for the next, and the last for `closing`.
fn tell(note: &mut Note, chain: &[Waiter], closing: Option<&Waiter>, bystanders: &[Waiter]) {
    for (position, waiter) in chain.iter().enumerate() {
        note.row("thread", waiter.describe(chain.get(position + 1).or(closing)));
        waiter.site.iter().for_each(|site| note.row("", format!("at {site}")));
    }
    note.rows("class", chain.iter().filter_map(Waiter::class).map(Site::in_full));
    if !bystanders.is_empty() {
        note.row("held up", listed(bystanders.iter().map(|it| format!("\"{}\"", it.thread)), BYSTANDERS_NAMED));
    }
}

/// Each thread of `cycle` waits for the next, and the last for the first. `bystanders` wait for one of them.
pub fn deadlock(cycle: &[Waiter], bystanders: &[Waiter]) -> Note {
    let waiting = if cycle.iter().any(|waiter| waiter.class().is_some()) { cycle } else { bystanders };
    let classes: IndexSet<_> = waiting.iter().filter_map(Waiter::class).map(|it| it.class.name.as_str()).collect();
    let (threads, names) = (counted(cycle.len(), "thread"), Vec::from_iter(classes).join(" and "));
    let headline = format!("Initialization deadlock: {threads} wait for each other, in the initialization of {names}.");
    let mut note = Note::new(Topic::Error, headline);
    tell(&mut note, cycle, cycle.first(), bystanders);
    let through_supertype = cycle.iter().find_map(|waiter| match &waiter.awaited {
        Awaited::Initialization { class, need, .. } => Some((&class.class.name, need.on_behalf_of.as_ref()?)),
        _ => None,
    });
    let has = |test: fn(&Awaited) -> bool| cycle.iter().any(|waiter| test(&waiter.awaited));
    let fix = match through_supertype {
        Some((supertype, subtype)) => {
            format!(
                "Do not use {subtype} in the static initializer of {supertype}: move that use to a class of its own."
            )
        }
        None if has(|it| matches!(it, Awaited::Join | Awaited::Task)) => {
            format!(
                "Do not wait in a static initializer for a thread that uses {names}, as a lambda written there does."
            )
        }
        None if has(|it| matches!(it, Awaited::Monitor(_) | Awaited::Lock(_))) => {
            format!("Take no lock in the static initializer, or initialize {names} before that lock is taken.")
        }
        None => "Break the cycle between the static initializers, or run them on one thread first.".to_owned(),
    };
    note.row("fix", fix);
    note
}

/// The first of `chain` waits for an initialization, each for the next, and the last has not run for `duration`.
/// `closing` is the position of the thread that the last waits for, where some wait on the way has a time limit.
pub fn stall(chain: &[Waiter], closing: Option<usize>, bystanders: &[Waiter], duration: Duration) -> Note {
    let class = chain.iter().rev().find_map(Waiter::class).map_or("a class", |class| &class.class.name);
    let seconds = duration.as_secs();
    let headline = format!("The initialization of {class} has stalled for {seconds} s, and other threads wait for it.");
    let mut note = Note::new(Topic::Warning, headline);
    tell(&mut note, chain, closing.and_then(|position| chain.get(position)), bystanders);
    note.row(
        "fix",
        "Move the wait out of the static initializer. It never ends if it is for work that needs the class.",
    );
    note
}
