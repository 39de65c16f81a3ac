//! The dump of all threads that SIGQUIT and `jstack` ask for, in the layout that tools know from HotSpot.

mod deadlocks;
pub(crate) mod snapshot;

use std::fmt::{self, Display, Formatter, Write as _};

use phin_heap::{Mutator, Pointer, World};
use phin_interpreter::Frame;
use phin_runtime::backtrace::{is_switch_stub, line_number};
use phin_runtime::jdk::releases::ThreadAttribute;
use phin_runtime::options::Stream;
use phin_runtime::prelude::*;
use phin_runtime::threads;
use phin_runtime::threads::Status;
use rustc_hash::FxHashMap;

pub(crate) use self::deadlocks::{awaited_owners, cycles, lock_owners};
use crate::clock::WallTime;
use crate::reachable;

/// Writes the dump to standard output.
pub(crate) fn print(env: &mut Env) {
    let dump = describe(env, false);
    env.blocking(|| Stream::Stdout.print(format_args!("{dump}")));
}

/// The dump. To list the locks of `java.util.concurrent` that each thread holds, it has to search the heap.
pub(crate) fn describe(env: &mut Env, with_synchronizers: bool) -> String {
    let (time, version) = (WallTime::now().to_seconds(' ', ':'), env!("CARGO_PKG_VERSION"));
    let mut dump = format!("{time}\nFull thread dump phin ({version} mixed mode):\n\n");
    env.stop_the_world(|world| {
        let stopped = threads::all_stopped(world).into_iter();
        let threads: Vec<Sample<'_>> = stopped.filter_map(|env| Sample::of(world.mutator(), env)).collect();
        let mut locks = FxHashMap::<_, String>::default();
        for lock in if with_synchronizers { owned_synchronizers(world) } else { Vec::new() } {
            let owner = lock.get_ref(jdk::ownable_synchronizer::OWNER.offset());
            _ = writeln!(locks.entry(owner.raw().0).or_default(), "\t- {}", Named(lock));
        }
        for thread in &threads {
            _ = writeln!(dump, "{}{}", Heading(thread), Stack(thread));
            if with_synchronizers {
                let held = locks.get(&thread.thread.raw().0).map_or("\t- None\n", String::as_str);
                _ = writeln!(dump, "   Locked ownable synchronizers:\n{held}");
            }
        }
        dump + &deadlocks::Report::of(&threads).to_string()
    })
}

/// The locks of `java.util.concurrent` that have an owner. Nothing leads from a thread to those that it holds.
pub(crate) fn owned_synchronizers<'w>(world: &'w World<'_>) -> Vec<Obj<'w>> {
    use jdk::ownable_synchronizer::{CLASS, OWNER};
    let (Some(class), mut owned) = (CLASS.loaded(), Vec::new()) else { return Vec::new() };
    reachable::for_each_object(&world.graph(), |object| {
        if class_of(object).is_subtype_of(class) && object.get_ref(OWNER.offset()).is_some() {
            owned.push(object);
        }
    });
    owned
}

/// The name and version of the class's module, if that has a name.
pub(crate) fn module_of(class: Class) -> Option<String> {
    let (name, version) = (class.module().name()?, class.module().spec().and_then(|spec| spec.version.as_deref()));
    Some(version.map_or(name.into(), |version| format!("{name}@{version}")))
}

/// A stopped thread.
pub(crate) struct Sample<'a> {
    pub env: &'a Env,
    pub observer: &'a Mutator,
    pub thread: Obj<'a>,
    pub status: Status,
}

impl<'a> Sample<'a> {
    pub fn of(observer: &'a Mutator, env: &'a Env) -> Option<Self> {
        let thread = observer.load(env.platform.object)?;
        let status = ThreadAttribute::Status.locate(thread).and_then(|(holder, at)| Status::from_bits(holder.get(at)));
        status.filter(|status| !matches!(status, Status::New | Status::Terminated)).map(|status| Self {
            env,
            observer,
            thread,
            status,
        })
    }

    fn attribute<T: phin_heap::Primitive + Default>(&self, attribute: ThreadAttribute) -> T {
        attribute.locate(self.thread).map(|(holder, offset)| holder.get(offset)).unwrap_or_default()
    }

    pub fn id(&self) -> i64 {
        self.thread.get(jdk::thread::ID.offset())
    }

    /// The virtual thread that it carries, or else itself.
    pub fn running(&self) -> Obj<'a> {
        self.observer.load(self.env.current_thread).unwrap_or(self.thread)
    }

    fn name(&self) -> String {
        self.thread.get_ref(jdk::thread::NAME.offset()).map(phin_runtime::strings::text_of).unwrap_or_default()
    }

    /// The object whose monitor it is blocked on or waits on, or that it has parked for.
    pub fn awaited(&self) -> Option<Obj<'a>> {
        match self.status {
            Status::Parked | Status::ParkedWithTimeout => self.running().get_ref(jdk::thread::PARK_BLOCKER.offset()),
            _ => self.observer.load(self.env.awaited),
        }
    }
}

/// What a thread is doing, and its `Thread.State`.
fn activity(status: Status) -> (&'static str, &'static str) {
    match status {
        Status::New | Status::Terminated | Status::Runnable => ("runnable", "RUNNABLE"),
        Status::Sleeping => ("waiting on condition", "TIMED_WAITING (sleeping)"),
        Status::Waiting => ("in Object.wait()", "WAITING (on object monitor)"),
        Status::WaitingWithTimeout => ("in Object.wait()", "TIMED_WAITING (on object monitor)"),
        Status::Parked => ("waiting on condition", "WAITING (parking)"),
        Status::ParkedWithTimeout => ("waiting on condition", "TIMED_WAITING (parking)"),
        Status::Blocked => ("waiting for monitor entry", "BLOCKED (on object monitor)"),
    }
}

struct Heading<'a>(&'a Sample<'a>);

impl Display for Heading<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(sample) = self;
        let (name, id) = (sample.name(), sample.id());
        let daemon = if sample.attribute::<u8>(ThreadAttribute::Daemon) == 0 { "" } else { " daemon" };
        let (priority, (doing, state)) = (sample.attribute::<i32>(ThreadAttribute::Priority), activity(sample.status));
        let (address, system_id) = (std::ptr::from_ref(sample.env) as usize, sample.env.system_id);
        writeln!(
            f,
            "\"{name}\" #{id}{daemon} prio={priority} os_prio=0 tid={address:#018x} nid={system_id:#x} {doing}"
        )?;
        writeln!(f, "   java.lang.Thread.State: {state}")
    }
}

/// A thread's frames, each with the monitors that it holds or wants.
struct Stack<'a>(&'a Sample<'a>);

impl Display for Stack<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(sample) = self;
        let mut locked = sample.env.locked_objects(sample.observer).into_iter().peekable();
        let mut awaited = sample.awaited();
        for (position, frame) in sample.env.frames().enumerate() {
            if !is_switch_stub(&frame) {
                writeln!(f, "\tat {}", Location(frame))?;
                let verb = match sample.status {
                    Status::Blocked => "waiting to lock",
                    Status::Parked | Status::ParkedWithTimeout => "parking to wait for ",
                    _ => "waiting on",
                };
                awaited.take().map_or(Ok(()), |object| writeln!(f, "\t- {verb} {}", Named(object)))?;
            }
            while let Some((object, _)) = locked.next_if(|&(_, holder)| holder == position) {
                writeln!(f, "\t- locked {}", Named(object))?;
            }
        }
        Ok(())
    }
}

struct Location(Frame);

impl Display for Location {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (method, class) = (self.0.method, self.0.method.holder());
        write!(f, "{}.{}(", class.java_name(), method.name())?;
        module_of(class).map_or(Ok(()), |module| write!(f, "{module}/"))?;
        match (class.file().and_then(|file| file.source_file()), line_number(self.0)) {
            _ if method.is_native() => write!(f, "Native Method)"),
            (Some(file), line @ 0..) => write!(f, "{file}:{line})"),
            (Some(file), _) => write!(f, "{file})"),
            (None, _) => write!(f, "Unknown Source)"),
        }
    }
}

/// An object, by its address and its class.
struct Named<'a>(Obj<'a>);

impl Display for Named<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mirrored = phin_interpreter::mirrored_class(self.0).map(|class| format!(" for {}", class.java_name()));
        write!(
            f,
            "<{:#018x}> (a {}{})",
            self.0.raw().address(),
            class_of(self.0).java_name(),
            mirrored.unwrap_or_default()
        )
    }
}
