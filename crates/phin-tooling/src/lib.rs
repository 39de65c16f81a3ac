//! What people and tools use to look into a running VM, and to change it.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `attach`, `commands` | Tools that call from outside, and the diagnostic commands that they run |
//! | `thread_dump`, `heap_dump`, `histogram` | Describing all threads, and all objects |
//! | `jvmti` | The JVM Tool Interface, on which debuggers and `java.lang.instrument` stand |
//! | `management`, `flags` | What stands behind `java.lang.management` |
//! | [`log`] | `-Xlog` |
//! | `clock`, `reachable`, `service` | What those share: the time of day, a walk over the heap, and threads of their own |
//! | [`observe`] | What the VM sees of the class lifecycle, for its [`Audience`] |
//! | `listener` | Passing on to those what the core tells |

// These panic on a closed stream. `Stream::print` does not.
#![warn(clippy::print_stdout, clippy::print_stderr)]

mod attach;
mod clock;
mod commands;
mod flags;
mod heap_dump;
mod histogram;
mod jvmti;
mod listener;
pub mod log;
mod management;
pub mod observe;
mod reachable;
mod service;
mod thread_dump;

use phin_natives::Native;
use phin_runtime::options::Stream;
use phin_runtime::prelude::*;

pub use self::attach::announce;
pub use self::jvmti::load_agents;
pub use self::listener::Tools;
pub use self::observe::Audience;

/// Prints the flags, if one of them asks for that.
pub fn print_flags() {
    if flags::is_on("PrintCommandLineFlags") {
        Stream::Stdout.print(format_args!("{}", flags::line()));
    }
    if flags::is_on("PrintFlagsFinal") {
        Stream::Stdout.print(format_args!("{}", flags::table()));
    }
}

/// Starts the agents that the command line asks for, once the class library is up.
pub fn start_agents(env: &mut Env) -> JavaResult<()> {
    attach::listen_early();
    jvmti::start_agents(env)?;
    management::start_agent(env)
}

/// `text` with the process's id for each `%p`, and `%` for each `%%`.
pub fn with_process_id(text: &str) -> String {
    let id = std::process::id().to_string();
    text.split("%%").map(|part| part.replace("%p", &id)).collect::<Vec<_>>().join("%")
}

/// Answers SIGQUIT, with which a tool asks to attach and a person asks for a thread dump.
pub fn answer_quit_signal(env: &mut Env) {
    if !env.blocking(attach::answer_if_asked) {
        thread_dump::print(env);
        observe::diagnose(env);
        jvmti::request_data_dump(env);
    }
}

/// What this crate has for a native method of the JDK, if anything.
pub fn find_native(method: Method) -> Option<&'static Native> {
    let table = match phin_natives::boot_holder(method)? {
        b"jdk/internal/perf/Perf" | b"sun/misc/Perf" => attach::counters::NATIVES,
        b"jdk/internal/vm/ThreadSnapshot" => thread_dump::snapshot::NATIVES,
        class => management::natives_of(class),
    };
    phin_natives::find_in([table], method)
}
