//! Making the VM (JVMS 5.2).

use std::convert::Infallible;
use std::num::NonZeroU32;
use std::time::Instant;

use phin_classfile::Release;
use phin_classpath::BootClassPath;
use phin_heap::Heap;
use phin_interpreter::Machine;
use phin_loader::{Registry, Verification};
use phin_runtime::classes::Collector;
use phin_runtime::options::{Stream, Verify};
use phin_runtime::prelude::*;
use phin_runtime::system::signals;
use phin_runtime::{Options, Vm, backtrace, exceptions, exit, threads};
use phin_tooling::{Audience, observe};

use crate::execution::Execution;
use crate::{class_library, crash, dispatcher, launch};

const BOOT_FAILURE: &str = "Error occurred during initialization of VM";

/// Why the VM could not start.
#[derive(Debug, thiserror::Error)]
pub enum BootError {
    /// The JDK's classes could not be opened.
    #[error(transparent)]
    Classes(#[from] phin_classpath::Error),
    /// There are not enough addresses for the heap.
    #[error(transparent)]
    Heap(#[from] phin_heap::ReserveError),
    /// The main thread could not be made.
    #[error("cannot start the main thread: {0}")]
    Thread(#[from] std::io::Error),
    /// An option names a log that cannot be written.
    #[error("{0}")]
    Log(String),
    /// This process has a VM already.
    #[error("a process can have only one VM")]
    AlreadyRunning,
}

/// Boots a VM and does what `options` ask. The process ends when the VM does, with the program's exit status.
pub fn run(options: Options, audience: Box<dyn Audience>) -> Result<Infallible, BootError> {
    tune_c_allocator();
    new_vm(options)?.install().ok_or(BootError::AlreadyRunning)?;
    phin_tooling::log::open().map_err(BootError::Log)?;
    phin_tooling::print_flags();
    observe::install(audience);
    signals::install_handlers();
    crash::install_handlers();
    if vm().options.behaviour.raise_open_file_limit {
        phin_runtime::system::raise_open_file_limit();
    }
    threads::spawn("main", run_main_thread)?;
    // That takes several system calls, which need not hold up `main`.
    phin_runtime::system::available_processors();
    phin_tooling::announce();
    dispatcher::dispatch_forever()
}

fn tune_c_allocator() {
    // SAFETY: Setting an option has no precondition.
    let set = |option, value| unsafe { libc::mallopt(option, value) };
    // Otherwise the C library extends each thread's memory by a system call for every page.
    set(libc::M_TOP_PAD, 32 << 20);
    // Each arena takes 64 MiB of addresses, so under `ulimit -v` there is one for each GiB.
    if let gibibytes @ ..64 = phin_heap::address_space_limit() >> 30 {
        set(libc::M_ARENA_MAX, gibibytes.max(1) as i32);
    }
}

fn new_vm(options: Options) -> Result<Vm, BootError> {
    let (started, release) = (Instant::now(), options.jdk.feature());
    let verification = match options.verify {
        Verify::None => Verification::None,
        Verify::Remote => Verification::Remote,
        Verify::All => Verification::All,
    };
    let classes = phin_loader::Config {
        verification,
        preview: options.enable_preview,
        injected: jdk::releases::injected_fields(release),
        ..phin_loader::Config::new(Release(release as u16))
    };
    let size = |bytes: Option<u64>| bytes.map(|bytes| bytes as usize);
    let heap = phin_heap::Config {
        max_bytes: size(options.resources.max_heap),
        percentage: options.resources.heap_percentage,
        memory_bytes: size(options.resources.memory),
        ignores_container: options.resources.ignore_container,
        initial_bytes: size(options.resources.initial_heap).unwrap_or(0),
        young_bytes: size(options.resources.young_generation),
        processors: options.resources.processors.map(|count| count as usize),
        workers: options.resources.collector_threads,
        pause_goal: options.resources.pause_goal,
        idle_period: options.resources.idle_period,
        stress: options.diagnostics.gc_stress.and_then(NonZeroU32::new),
        verify: options.diagnostics.verify_heap,
    };
    if heap.max_bytes > Some(phin_heap::MAX_HEAP_BYTES) {
        phin_runtime::system::warn(format_args!("the heap is limited to {} GiB", phin_heap::MAX_HEAP_BYTES >> 30));
    }
    let machine = Machine::new(Execution, crate::compilation::threshold(&options.compilation));
    options.compilation.exit_period.inspect(|&period| machine.set_exit_period(period));
    Ok(Vm {
        started,
        boot_path: BootClassPath::open(&options.jdk, &options.boot)?,
        // SAFETY: A process has one VM, which is never dropped.
        heap: unsafe { Heap::new(heap, Collector) }?,
        registry: Registry::new(classes),
        machine,
        listeners: &[&crate::startup_cache::Recorder, &phin_tooling::Tools, &crate::out_of_memory::OutOfMemoryPolicy],
        states: Default::default(),
        threads: Default::default(),
        options,
    })
}

fn run_main_thread(env: &mut Env) {
    if let Err(thrown) = class_library::load_first_classes(env) {
        report_boot_failure(env, thrown);
    }
    // The sooner its thread starts, the further it stays ahead.
    crate::startup_cache::open();
    if let Err(cause) = phin_jni::open_core_libraries(env) {
        exit::fatal(format_args!("{cause}"));
    }
    if let Err(cause) = phin_tooling::load_agents(env) {
        Stream::Stdout.print(format_args!("{BOOT_FAILURE}\n{cause}\n"));
        exit::halt(env, 1);
    }
    match class_library::start_class_library(env) {
        Ok(true) => dispatcher::note_booted(),
        Ok(false) => exit::halt(env, 1),
        Err(thrown) => report_boot_failure(env, thrown),
    }
    crate::startup_cache::note_booted();
    let agents = phin_tooling::start_agents(env);
    let status = i32::from(agents.and_then(|()| launch::launch(env)).is_err());
    threads::end_thread(env);
    shut_down(env);
    exit::halt(env, status)
}

/// Waits for the last thread that is no daemon, and runs the shutdown hooks. The caller's own `Thread` has ended.
fn shut_down(env: &mut Env) {
    env.blocking(|| vm().threads.await_user_threads());
    let result = threads::adopt_thread(env, Some("DestroyJavaVM"), None, false)
        .and_then(|_| env.invoke(&jdk::shutdown::SHUTDOWN, &[]));
    // There is nobody left to tell of an exception.
    _ = result.map_err(|thrown| env.catch(thrown));
}

/// The class library may not be able to print yet, so this does without it. HotSpot writes to standard output too.
fn report_boot_failure(env: &mut Env, thrown: Thrown) -> ! {
    Stream::Stdout.print(format_args!("{BOOT_FAILURE}\n"));
    let causes =
        std::iter::successors(Some(env.catch(thrown)), |&exception| exceptions::exception_cause(env, exception));
    for (position, exception) in causes.take(8).enumerate() {
        let message =
            exceptions::exception_message(env, exception).map(|message| format!(": {message}")).unwrap_or_default();
        Stream::Stdout.print(format_args!(
            "{}{}{message}\n",
            if position == 0 { "" } else { "Caused by: " },
            env.class_of(exception).java_name()
        ));
        for frame in backtrace::backtrace_frames(env, exception) {
            let (class, line) = (frame.method.holder().java_name(), phin_runtime::backtrace::line_number(frame));
            Stream::Stdout.print(format_args!("\tat {class}.{}(line {line})\n", frame.method.name()));
        }
    }
    exit::halt(env, 1)
}
