//! `ThreadMXBean`. A thread is named by what `Thread.getId` returns.

use std::sync::atomic::Ordering;

use phin_classfile::BaseType;
use phin_interpreter::Frame;
use phin_natives::{Native, all_threads, native};
use phin_runtime::backtrace::is_shown;
use phin_runtime::classes::native_function;
use phin_runtime::prelude::*;
use phin_runtime::threads::Status;
use phin_runtime::{backtrace, continuations, threads};
use rustc_hash::FxHashMap;

use crate::thread_dump::{Sample, awaited_owners, cycles, lock_owners, owned_synchronizers};

pub(super) static NATIVES: &[Native] = &[
    native!("getThreads", all_threads),
    native!("getThreadInfo1", |env: &mut Env, ids: Local, depth: i32, infos: Local| {
        let made = describe(env, Some(ids), false, false, depth)?;
        env.obj(made).copy_to(0, env.obj(infos), 0, env.obj(made).length());
        JavaResult::Ok(())
    }),
    native!("dumpThreads0", describe),
    native!("findMonitorDeadlockedThreads0", |env: &mut Env| deadlocked(env, |status| status == Status::Blocked)),
    native!("findDeadlockedThreads0", |env: &mut Env| deadlocked(env, |_| true)),
    native!("resetPeakThreadCount0", |_: &mut Env| vm().threads.reset_peak()),
    native!("setThreadCpuTimeEnabled0", |_: &mut Env, on: bool| {
        super::management().ignores_cpu_time.store(!on, Ordering::Relaxed)
    }),
    native!("setThreadAllocatedMemoryEnabled0", |_: &mut Env, on: bool| {
        super::management().ignores_allocation.store(!on, Ordering::Relaxed)
    }),
    native!("setThreadContentionMonitoringEnabled0", |_: &mut Env, on: bool| {
        vm().threads.times_pauses.store(on, Ordering::Relaxed)
    }),
    native!("resetContentionTimes0", |env: &mut Env, id: i64| survey(env, |threads| {
        threads.iter().filter(|thread| id == 0 || thread.id() == id).for_each(|thread| thread.env.pauses.reset_times())
    })),
    native!("getThreadTotalCpuTime0", |env: &mut Env, id: i64| measure(env, &[id], total_time)[0]),
    native!("getThreadUserCpuTime0", |env: &mut Env, id: i64| measure(env, &[id], user_time)[0]),
    native!("getThreadAllocatedMemory0", |env: &mut Env, id: i64| measure(env, &[id], allocation)[0]),
    native!("getThreadTotalCpuTime1", |env: &mut Env, ids: Local, out: Local| fill(env, ids, out, total_time)),
    native!("getThreadUserCpuTime1", |env: &mut Env, ids: Local, out: Local| fill(env, ids, out, user_time)),
    native!("getThreadAllocatedMemory1", |env: &mut Env, ids: Local, out: Local| fill(env, ids, out, allocation)),
    native!("getTotalThreadAllocatedMemory", |_: &mut Env| vm().heap.statistics().allocated as i64),
];

/// Added to a thread's status while it runs a library's code.
const IN_NATIVE: i32 = 0x0040_0000;
const SUSPENDED: i32 = 0x0010_0000;
/// For a figure that is not known.
const UNKNOWN: i64 = -1;

/// Stops all threads, and shows those that are alive to `inspect`.
fn survey<T>(env: &mut Env, inspect: impl FnOnce(&[Sample<'_>]) -> T) -> T {
    threads::await_started(env);
    threads::with_threads_stopped(env, |observer, threads| {
        inspect(&threads.iter().filter_map(|thread| Sample::of(observer, thread)).collect::<Vec<_>>())
    })
}

/// Where each of these threads is in the list, if it is.
fn positions(threads: &[Sample<'_>], ids: &[i64]) -> Vec<Option<usize>> {
    let by_id: FxHashMap<i64, usize> = threads.iter().map(Sample::id).zip(0..).collect();
    ids.iter().map(|id| by_id.get(id).copied()).collect()
}

/// What a thread was doing while all were stopped.
struct Snapshot {
    thread: Local,
    status: i32,
    awaited: Option<Local>,
    owner: Option<Local>,
    /// How often and how long it has blocked, and the same for waiting.
    pauses: [i64; 4],
    frames: Vec<Frame>,
    /// Each with the position of the frame that holds it.
    monitors: Vec<(Local, i32)>,
}

impl Snapshot {
    fn of(sample: &Sample<'_>, owner: Option<&Sample<'_>>, with_monitors: bool, depth: usize) -> Self {
        let frames: Vec<Frame> = continuations::platform_frames(sample.env).filter(is_shown).take(depth).collect();
        // The handles keep the frames' classes.
        frames.iter().for_each(|frame| _ = sample.observer.local(frame.keeper()));
        let shown_above = |position| sample.env.frames().take(position).filter(is_shown).count();
        let is_bound = |top: Frame| top.method.is_native() && native_function(top.method).load(Ordering::Relaxed) != 0;
        let is_in_library = sample.status == Status::Runnable && sample.env.frames().next().is_some_and(is_bound);
        let is_suspended = sample.env.is_held_up() || crate::jvmti::has_suspended(sample.env.platform.id);
        let awaited = sample.awaited();
        let held = if with_monitors { sample.env.locked_objects(sample.observer) } else { Vec::new() };
        let held = held.into_iter().filter(|&(object, _)| Some(object) != awaited);
        let monitors = held.map(|(object, position)| (object.local(), shown_above(position)));
        Self {
            monitors: monitors.filter(|&(_, at)| at < frames.len()).map(|(object, at)| (object, at as i32)).collect(),
            thread: sample.thread.local(),
            status: sample.status as i32
                | if is_in_library { IN_NATIVE } else { 0 }
                | if is_suspended { SUSPENDED } else { 0 },
            awaited: awaited.map(Obj::local),
            owner: owner.map(|owner| owner.thread.local()),
            pauses: pauses_of(sample.env),
            frames,
        }
    }

    /// `synchronizers` are those of all threads.
    fn to_info(&self, env: &mut Env, synchronizers: &[Local]) -> JavaResult<Local> {
        let is_own = |lock: &Local| env.same_object(env.get_ref(*lock, &jdk::ownable_synchronizer::OWNER), self.thread);
        let synchronizers: Vec<Local> = synchronizers.iter().copied().filter(is_own).collect();
        let (monitors, depths): (Vec<Local>, Vec<i32>) = self.monitors.iter().copied().unzip();
        let arguments = [
            self.thread.into(),
            self.status.into(),
            self.awaited.into(),
            self.owner.into(),
            self.pauses[0].into(),
            self.pauses[1].into(),
            self.pauses[2].into(),
            self.pauses[3].into(),
            backtrace::new_stack_trace(env, &self.frames)?.into(),
            env.new_array_with(&jdk::object::CLASS, &monitors)?.into(),
            env.new_primitive_array(BaseType::Int, &depths)?.into(),
            env.new_array_with(&jdk::object::CLASS, &synchronizers)?.into(),
        ];
        env.construct(&jdk::thread_info::NEW, &arguments)
    }
}

fn pauses_of(thread: &Env) -> [i64; 4] {
    let is_timed = vm().threads.times_pauses.load(Ordering::Relaxed);
    let [blocked, waited] = thread.pauses.times().map(|time| if is_timed { time.as_millis() as i64 } else { UNKNOWN });
    [thread.pauses.blocked, blocked, thread.pauses.waited, waited]
}

/// A `ThreadInfo` for each of `ids` that is alive, or for every thread. A negative `depth` sets no limit.
fn describe(
    env: &mut Env,
    ids: Option<Local>,
    with_monitors: bool,
    with_synchronizers: bool,
    depth: i32,
) -> JavaResult<Local> {
    let ids = ids.map(|ids| env.obj(ids).to_vec::<i64>());
    let snapshots: Vec<Option<Snapshot>> = survey(env, |threads| {
        let owners = awaited_owners(threads);
        let take =
            |at: usize| Snapshot::of(&threads[at], owners[at].map(|it| &threads[it]), with_monitors, depth as usize);
        let wanted = ids.map_or_else(|| (0..threads.len()).map(Some).collect(), |ids| positions(threads, &ids));
        wanted.into_iter().map(|position| position.map(take)).collect()
    });
    let synchronizers = if with_synchronizers {
        env.stop_the_world(|world| owned_synchronizers(world).into_iter().map(Obj::local).collect())
    } else {
        Vec::new()
    };
    let class = env.class(&jdk::thread_info::CLASS)?;
    env.new_array_from(class, snapshots, |env, it| it.map(|snapshot| snapshot.to_info(env, &synchronizers)).transpose())
}

/// The threads of the cycles in which every member's status `counts`, or null if there is none.
fn deadlocked(env: &mut Env, counts: fn(Status) -> bool) -> JavaResult<Option<Local>> {
    let members: Vec<Local> = survey(env, |threads| {
        let cycles = cycles(&lock_owners(threads)).into_iter();
        // HotSpot's bean passes over a thread that is on its way out of `Object.wait`. The thread dump reports it.
        let is_in_wait = |thread: &Sample<'_>| {
            thread.env.frames().next().is_some_and(|it| jdk::object::CLASS.is(it.method.holder()))
        };
        let is_counted = |&member: &usize| counts(threads[member].status) && !is_in_wait(&threads[member]);
        let cycles = cycles.filter(|cycle| cycle.iter().all(is_counted));
        cycles.flatten().map(|member| threads[member].thread.local()).collect()
    });
    (!members.is_empty()).then(|| env.new_array_with(&jdk::thread::CLASS, &members)).transpose()
}

/// `clock` is the low bits of the id that Linux gives each clock of a thread.
fn nanoseconds(thread: &Env, clock: i32) -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: The time is ours to write.
    let status = unsafe { libc::clock_gettime(!thread.system_id << 3 | clock, &raw mut time) };
    if status == 0 { time.tv_sec * 1_000_000_000 + time.tv_nsec } else { UNKNOWN }
}

fn user_time(thread: &Env) -> i64 {
    nanoseconds(thread, 0b101)
}

pub(crate) fn total_time(thread: &Env) -> i64 {
    nanoseconds(thread, 0b110)
}

fn allocation(thread: &Env) -> i64 {
    thread.allocated_bytes() as i64
}

/// Zero stands for the current thread, which is measured without stopping the others.
fn measure(env: &mut Env, ids: &[i64], gauge: fn(&Env) -> i64) -> Vec<i64> {
    let own = env.load(env.platform.object).map(|thread| thread.get(jdk::thread::ID.offset()));
    if matches!(*ids, [id] if id == 0 || Some(id) == own) {
        return vec![gauge(env)];
    }
    survey(env, |threads| {
        positions(threads, ids).into_iter().map(|it| it.map_or(UNKNOWN, |at| gauge(threads[at].env))).collect()
    })
}

fn fill(env: &mut Env, ids: Local, out: Local, gauge: fn(&Env) -> i64) {
    let ids = env.obj(ids).to_vec::<i64>();
    let measured = measure(env, &ids, gauge);
    (0..env.obj(out).length()).zip(measured).for_each(|(index, figure)| env.obj(out).set_element(index, figure));
}
