//! Why a loader is still alive (JLS 12.7): its paths from the roots, told without the JDK's plumbing.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{LoaderProfile, Note, Topic, location};
use crate::words::{counted, listed};

const SHUTDOWN_HOOKS: &str = "the shutdown hooks";
const PATHS_TOLD: usize = 10;
const PLACES_NAMED: usize = 3;
/// A longer path is told by its two ends.
const LONGEST_PATH: usize = 12;

/// A user-defined loader that a full collection has left alive.
#[derive(Clone, Debug)]
pub struct Survivor {
    /// The loader.
    pub loader: Arc<LoaderProfile>,
    /// Whether the program has called its `close`.
    pub is_closed: bool,
    /// How many classes it has defined.
    pub classes: usize,
    /// Each ends at the first thing that is the loader's: itself, one of its classes, or an instance of one.
    pub paths: Vec<Path>,
}

/// How a root holds an object.
#[derive(Clone, Debug)]
pub struct Path {
    /// The root.
    pub origin: Origin,
    /// What the root refers to.
    pub first: Object,
    /// The way on from there.
    pub hops: Vec<Hop>,
    /// How many references lead to the loader in this way.
    pub count: usize,
}

/// A root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The first object is a live thread, or a class that is never unloaded.
    Itself,
    /// A variable of an active method.
    Variable {
        /// The method's qualified name.
        method: String,
        /// The thread's name.
        thread: String,
    },
    /// The code of an active method.
    Code {
        /// The method's qualified name.
        method: String,
        /// The thread's name.
        thread: String,
    },
    /// The shutdown hooks, which have run by now.
    ShutdownHooks,
    /// A JNI global reference.
    Native,
    /// A resolved constant of a class that is never unloaded.
    Constant,
    /// Something else that the virtual machine is using.
    Vm,
}

/// One reference.
#[derive(Clone, Debug)]
pub struct Hop {
    /// What sort.
    pub link: Link,
    /// What it refers to.
    pub target: Object,
}

/// How one object holds another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Link {
    /// In the static field of this name.
    Static(String),
    /// In an instance field.
    Field {
        /// The class that declares it.
        class: String,
        /// Its name.
        name: String,
    },
    /// As an array's element.
    Element,
    /// As a thread's value of a `ThreadLocal`, which has the name of a field that holds it, if one does.
    ThreadLocal(Option<String>),
    /// As a thread's value of a `ThreadLocal` that has been collected.
    StaleThreadLocal,
    /// As a soft reference does.
    Soft,
    /// For its finalizer, which has not run yet.
    Finalization,
    /// As an object holds its class, a class its loader, and a loader its classes and all that they use.
    Metadata,
}

/// An object on a path.
#[derive(Clone, Debug)]
pub struct Object {
    /// The name of its class, or of the class, thread or loader that it is.
    pub name: String,
    /// What it is.
    pub kind: ObjectKind,
}

/// What matters about an object, to the telling of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    /// An instance of no other kind.
    Instance,
    /// An array.
    Array,
    /// One of the JDK's collections or maps.
    Collection,
    /// A `Thread`.
    Thread,
    /// A `Class`.
    Class,
    /// A `ClassLoader`.
    Loader,
}

impl Object {
    fn describe(&self) -> String {
        match (self.kind, self.name.split_once("$$Lambda")) {
            (ObjectKind::Thread, _) => format!("thread {}", self.name),
            (ObjectKind::Class, _) => format!("the class {}", self.name),
            (ObjectKind::Loader, _) => format!("the loader {}", self.name),
            (_, Some((host, _))) => format!("a lambda of {host}"),
            _ => format!("an instance of {}", self.name),
        }
    }

    /// Whether it is a part of a collection, when one holds it.
    fn is_plumbing(&self) -> bool {
        let is_node =
            self.kind == ObjectKind::Instance && self.name.starts_with("java.util.") && self.name.contains('$');
        is_node || matches!(self.kind, ObjectKind::Array | ObjectKind::Collection)
    }
}

/// Gathers the clauses of one path.
struct Teller<'a> {
    clauses: Vec<String>,
    /// The object that has been reached.
    holder: &'a Object,
    hops: &'a [Hop],
}

impl<'a> Teller<'a> {
    /// Takes the next hop, and those after it that `is_part` accepts, given the object that they leave.
    fn take_run(&mut self, is_part: impl Fn(&Object, &Hop) -> bool) -> &'a [Hop] {
        let length = 1 + self.hops.windows(2).take_while(|pair| is_part(&pair[0].target, &pair[1])).count();
        let (run, rest) = self.hops.split_at(length);
        (self.holder, self.hops) = (&run[length - 1].target, rest);
        run
    }

    fn next_clause(&mut self) -> String {
        let (holder, hop) = (self.holder, &self.hops[0]);
        let is_of_thread = |hop: &Hop| matches!(hop.link, Link::ThreadLocal(_) | Link::StaleThreadLocal);
        if holder.kind == ObjectKind::Thread
            && let Some(position) = self.hops.iter().take(4).position(is_of_thread)
        {
            let entry = &self.hops[position];
            (self.holder, self.hops) = (&entry.target, &self.hops[position + 1..]);
            let thread = holder.describe();
            return match &entry.link {
                Link::ThreadLocal(Some(name)) => format!("ThreadLocal {name} on {thread}"),
                Link::ThreadLocal(None) => format!("a ThreadLocal on {thread}"),
                _ => format!("the value that a discarded ThreadLocal has left on {thread}"),
            };
        }
        if holder.kind == ObjectKind::Collection {
            let run = self
                .take_run(|object, hop| object.is_plumbing() && matches!(hop.link, Link::Field { .. } | Link::Element));
            return member_of(holder, &run[run.len() - 1]);
        }
        let is_field =
            |wanted: &[&str]| matches!(&hop.link, Link::Field { name, .. } if wanted.contains(&name.as_str()));
        if holder.kind == ObjectKind::Thread && is_field(&["inheritedAccessControlContext"]) {
            self.take_run(|object, _| object.kind == ObjectKind::Array || object.name.starts_with("java.security."));
            return format!("the access control context that {} has inherited", holder.describe());
        }
        if holder.kind == ObjectKind::Thread && is_field(&["holder", "target"]) {
            self.take_run(|object, _| object.name == "java.lang.Thread$FieldHolder");
            return format!("the task of {}", holder.describe());
        }
        self.take_run(|_, next| hop.link == Link::Metadata && next.link == Link::Metadata);
        single(holder, &hop.link, self.holder)
    }
}

fn member_of(collection: &Object, last: &Hop) -> String {
    let is_map = collection.name.ends_with("Map") || collection.name.ends_with("Hashtable");
    let role = match &last.link {
        Link::Field { name, .. } if is_map && name == "key" => "a key",
        Link::Field { name, .. } if is_map && name.starts_with("val") => "a value",
        _ if is_map => "an entry",
        _ => "an element",
    };
    format!("{role} of its {}", collection.name.rsplit('.').next().unwrap_or_default())
}

fn single(holder: &Object, link: &Link, target: &Object) -> String {
    match link {
        Link::Static(_) if holder.name == "java.lang.ApplicationShutdownHooks" => SHUTDOWN_HOOKS.to_owned(),
        Link::Static(name) => format!("static field {}.{name}", holder.name),
        Link::Field { name, .. } if holder.kind == ObjectKind::Thread && name == "contextClassLoader" => {
            format!("the context class loader of {}", holder.describe())
        }
        Link::Field { name, .. } if holder.kind == ObjectKind::Loader && name == "parent" => {
            format!("the parent of {}", holder.describe())
        }
        Link::Field { class, name } if holder.kind != ObjectKind::Instance => {
            format!("field {class}.{name} of {}", holder.describe())
        }
        Link::Field { class, .. } if class.contains("$$Lambda") => format!("a value captured by {}", holder.describe()),
        Link::Field { class, name } => format!("field {class}.{name}"),
        Link::Element => "an element of an array".to_owned(),
        Link::ThreadLocal(_) | Link::StaleThreadLocal => "the value of a ThreadLocal".to_owned(),
        Link::Soft => "a soft reference, until memory runs short".to_owned(),
        Link::Finalization => "a finalizer that has not run yet".to_owned(),
        Link::Metadata if holder.kind == ObjectKind::Instance && target.kind == ObjectKind::Loader => {
            format!("the loader of {}", holder.name)
        }
        Link::Metadata => format!("what the classes of {} use", holder.describe()),
    }
}

impl Path {
    /// From the last static field on, if it has one, since that is where a person can cut it.
    fn tell(&self) -> String {
        let start = self.hops.iter().rposition(|hop| matches!(hop.link, Link::Static(_)));
        let holder =
            start.and_then(|start| start.checked_sub(1)).map_or(&self.first, |before| &self.hops[before].target);
        let mut teller = Teller { clauses: Vec::new(), holder, hops: &self.hops[start.unwrap_or(0)..] };
        teller.clauses.extend(match &self.origin {
            _ if start.is_some() => None,
            Origin::Itself => None,
            Origin::Code { method, thread } => Some(format!("thread {thread}, which is running {method}")),
            Origin::Variable { method, thread } => Some(format!("a variable of {method} on thread {thread}")),
            Origin::ShutdownHooks => Some(SHUTDOWN_HOOKS.to_owned()),
            Origin::Native => Some("a JNI global reference".to_owned()),
            Origin::Constant => Some("a constant of a class that is never unloaded".to_owned()),
            Origin::Vm => Some("a call in the virtual machine".to_owned()),
        });
        while !teller.hops.is_empty() {
            let clause = teller.next_clause();
            teller.clauses.push(clause);
        }
        let Teller { mut clauses, holder, .. } = teller;
        clauses.dedup();
        if clauses.len() > LONGEST_PATH {
            let (half, hidden) = (LONGEST_PATH / 2, clauses.len() - LONGEST_PATH);
            clauses.splice(half..half + hidden, [format!("({hidden} more)")]);
        }
        let why = if holder.kind == ObjectKind::Thread { ", which is of one of its classes" } else { "" };
        clauses.push(holder.describe() + why);
        clauses.join(" -> ")
    }
}

impl Survivor {
    /// Its distinct paths.
    pub(super) fn told_paths(&self) -> Vec<String> {
        let mut counts = IndexMap::<String, usize>::new();
        self.paths.iter().for_each(|path| *counts.entry(path.tell()).or_default() += path.count);
        let tell = |(path, count): (&String, &usize)| match count {
            1 => path.clone(),
            _ => format!("{path} ({count} such references)"),
        };
        let rest = (counts.len() > PATHS_TOLD).then(|| "and other paths".to_owned());
        counts.iter().take(PATHS_TOLD).map(tell).chain(rest).collect()
    }

    pub(super) fn note(&self) -> Note {
        let (name, classes) = (&self.loader.name, counted(self.classes, "class"));
        let mut note = match self.is_closed {
            true => Note::new(Topic::Warning, format!("The loader {name} is closed, but still alive with {classes}.")),
            false => Note::new(Topic::Fact, format!("The loader {name} is still alive, with {classes}.")),
        };
        self.loader.class.iter().for_each(|class| note.row("type", class));
        let places = listed(self.loader.places.lock().iter().map(|url| location(url)), PLACES_NAMED);
        note.rows("reads", Some(places).filter(|places| !places.is_empty()));
        self.told_paths().into_iter().for_each(|path| note.row("kept by", path));
        if self.is_closed {
            let is_thread_local = |hop: &Hop| matches!(hop.link, Link::ThreadLocal(_) | Link::StaleThreadLocal);
            let how = match self.paths.iter().any(|path| path.hops.iter().any(is_thread_local)) {
                true => " Call ThreadLocal.remove before a thread returns to its pool.",
                false if self.told_paths().iter().any(|path| path.starts_with(SHUTDOWN_HOOKS)) => {
                    " Call Runtime.removeShutdownHook for each hook that its classes have added."
                }
                false => "",
            };
            note.row("fix", format!("Cut each of these paths when the loader is closed.{how}"));
        }
        note
    }
}
