//! What people and tools use to look into a running VM, and to change it.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `thread_dump` | Describing all threads, as SIGQUIT asks |
//! | `attach` | Tools that call from outside |
//! | `jvmti` | The JVM Tool Interface, on which `java.lang.instrument` stands |
//! | `management` | What stands behind `java.lang.management` |
//! | [`observe`] | What the VM sees of the class lifecycle, for its [`Audience`] |
//! | `listener` | Passing on to those what the core tells |

// These panic on a closed stream. `Stream::print` does not.
#![warn(clippy::print_stdout, clippy::print_stderr)]

mod attach;
mod jvmti;
mod listener;
mod management;
pub mod observe;
mod thread_dump;

use phin_natives::Native;
use phin_runtime::prelude::*;

pub use self::jvmti::load_agents;
pub use self::listener::Tools;
pub use self::observe::Audience;

/// Starts the agents that the command line asks for, once the class library is up.
pub fn start_agents(env: &mut Env) -> JavaResult<()> {
    jvmti::start_agents(env)?;
    management::start_agent(env)
}

/// Answers SIGQUIT, with which a tool asks to attach and a person asks for a thread dump.
pub fn answer_quit_signal(env: &mut Env) {
    if !env.blocking(attach::answer_if_asked) {
        thread_dump::print(env);
        observe::diagnose(env);
    }
}

/// What this crate has for a native method of the JDK, if anything.
pub fn find_native(method: Method) -> Option<&'static Native> {
    let table = match phin_natives::boot_holder(method)? {
        b"sun/instrument/InstrumentationImpl" => jvmti::NATIVES,
        class => management::natives_of(class),
    };
    phin_natives::find_in([table], method)
}
