//! The dump of all threads that SIGQUIT asks for, in the layout that tools know from HotSpot.

mod deadlocks;

use std::fmt::{self, Display, Formatter, Write as _};
use std::io::Write as _;

use phin_heap::Mutator;
use phin_interpreter::Frame;
use phin_runtime::backtrace::{is_switch_stub, line_number};
use phin_runtime::jdk::releases::ThreadAttribute;
use phin_runtime::prelude::*;
use phin_runtime::threads;
use phin_runtime::threads::Status;

pub(crate) use self::deadlocks::{awaited_owners, cycles, lock_owners};

/// Writes the dump to standard output.
pub(crate) fn print(env: &mut Env) {
    let dump = threads::with_threads_stopped(env, |observer, threads| {
        let threads: Vec<Sample<'_>> = threads.iter().filter_map(|env| Sample::of(observer, env)).collect();
        let mut dump =
            format!("{}\nFull thread dump phin ({} interpreted mode):\n\n", local_time(), env!("CARGO_PKG_VERSION"));
        threads.iter().for_each(|thread| _ = writeln!(dump, "{}{}", Heading(thread), Stack(thread)));
        dump + &deadlocks::Report::of(&threads).to_string()
    });
    // As with any signal, there is nobody to tell of a failure.
    env.blocking(|| _ = std::io::stdout().write_all(dump.as_bytes()));
}

fn local_time() -> String {
    // SAFETY: Zeroes are a valid `tm`, and both pointers are to locals.
    let time = unsafe {
        let (now, mut time) = (libc::time(std::ptr::null_mut()), std::mem::zeroed::<libc::tm>());
        libc::localtime_r(&raw const now, &raw mut time);
        time
    };
    let (year, month) = (time.tm_year + 1900, time.tm_mon + 1);
    format!("{year}-{month:02}-{:02} {:02}:{:02}:{:02}", time.tm_mday, time.tm_hour, time.tm_min, time.tm_sec)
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
fn describe(status: Status) -> (&'static str, &'static str) {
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
        let (priority, (doing, state)) = (sample.attribute::<i32>(ThreadAttribute::Priority), describe(sample.status));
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
        match (class.module().name(), class.module().spec().and_then(|spec| spec.version.as_deref())) {
            (Some(module), Some(version)) => write!(f, "{module}@{version}/")?,
            (Some(module), None) => write!(f, "{module}/")?,
            (None, _) => {}
        }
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
