//! The VM's compiler, and the threads that run it. A thread is started only once there is work for it.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use phin_compiler::{Compiler, Options};
use phin_interpreter::{Machine, Request, Thread};
use phin_runtime::options::{Compilation, Mode, Stream};
use phin_runtime::prelude::*;
use phin_runtime::{system, threads};

use crate::startup_cache;

/// Another thread is started when so many requests wait for each that there is.
const REQUESTS_PER_THREAD: usize = 16;
const MAX_THREADS: usize = 4;
/// A program that ends within this time would pay for the compiler in memory and processor time, and gain nothing.
const QUIET_START: std::time::Duration = std::time::Duration::from_millis(50);
/// What has been compiled is saved once nothing more has been for this long.
const QUIET_BEFORE_SAVING: std::time::Duration = std::time::Duration::from_secs(5);

struct Compiling {
    compiler: Compiler,
    threads: AtomicUsize,
    max_threads: usize,
    starting: std::sync::Mutex<()>,
}

impl Default for Compiling {
    fn default() -> Self {
        let (given, default) = (&vm().options.compilation, Options::default());
        let options = Options {
            // Code memory is mapped twice, and `ulimit -v` rations addresses.
            code_bytes: given
                .code_bytes
                .map_or(default.code_bytes.min(phin_heap::address_space_limit() / 128), |it| it as usize),
            min_samples: default.min_samples.min(given.threshold.unwrap_or(u32::MAX)),
            verifies: given.verifies,
            log: given.is_logged.then_some(|line| Stream::Stdout.print(format_args!("{line}"))),
            shown_graphs: given.shown_graphs.clone(),
            writes_perf_map: given.writes_perf_map,
            store: startup_cache::compiler_store(),
        };
        let max_threads = (system::available_processors() as usize / 2).clamp(1, MAX_THREADS);
        Self {
            compiler: Compiler::new(options),
            threads: AtomicUsize::new(0),
            max_threads,
            starting: Default::default(),
        }
    }
}

/// The calls after which a method is compiled, if it ever is.
pub(crate) fn threshold(options: &Compilation) -> Option<u32> {
    match options.mode {
        Mode::Interpreted => None,
        Mode::Mixed => Some(options.threshold.unwrap_or(Machine::DEFAULT_THRESHOLD)),
        Mode::Compiled => Some(1),
    }
}

fn waits(options: &Compilation) -> bool {
    options.waits || options.mode == Mode::Compiled
}

pub(crate) fn compiler() -> &'static Compiler {
    &vm().state::<Compiling>().compiler
}

/// The one native method behind the `CompilationMXBean`.
pub(crate) fn find_native(method: Method) -> Option<&'static phin_natives::Native> {
    static NATIVES: &[phin_natives::Native] =
        &[phin_natives::native!("getTotalCompileTime", |_: &mut Env| compiler().statistics().time.as_millis() as i64)];
    phin_natives::find_in(jdk::vm_management::CLASS.is(method.holder()).then_some(NATIVES), method)
}

fn is_quiet() -> bool {
    !waits(&vm().options.compilation) && vm().started.elapsed() < QUIET_START
}

/// A request from the quiet start waits until something is [`warming`] after it, as its own method will be.
pub(crate) fn submit(thread: &mut Thread, request: Request) {
    let (state, options) = (vm().state::<Compiling>(), &vm().options.compilation);
    if is_quiet() {
        state.compiler.submit(thread, request, false);
        return;
    }
    if !has_thread(state) {
        // With no thread to be had, the method stays interpreted.
        return;
    }
    let waiting = state.compiler.submit(thread, request, waits(options));
    let threads = state.threads.load(Relaxed);
    if threads < state.max_threads && waiting > threads * REQUESTS_PER_THREAD {
        start_thread(state, threads);
    }
}

pub(crate) fn warming(thread: &mut Thread, request: Request) {
    if is_quiet() {
        return;
    }
    let state = vm().state::<Compiling>();
    if state.compiler.has_kept_code(request) && has_thread(state) {
        state.compiler.submit_warming(thread, request);
    } else if state.threads.load(Relaxed) == 0 && state.compiler.has_work() {
        start_thread(state, 0);
    }
}

fn has_thread(state: &'static Compiling) -> bool {
    state.threads.load(Relaxed) > 0 || start_thread(state, 0)
}

/// Starts a thread unless another has, since there were `running`. Returns whether there are now more than that.
fn start_thread(state: &'static Compiling, running: usize) -> bool {
    let _starting = state.starting.lock();
    if state.threads.load(Relaxed) == running {
        let work = move |env: &mut Env| {
            loop {
                state.compiler.work(env, QUIET_BEFORE_SAVING);
                env.blocking(startup_cache::save_compiled_code);
                state.compiler.await_work(env);
            }
        };
        let started = threads::spawn("compiler", work);
        state.threads.fetch_add(started.is_ok().into(), Relaxed);
    }
    state.threads.load(Relaxed) > running
}
