//! The JVM Tool Interface: what native agents, the JDK's `libjdwp` and its `libinstrument` use.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `agents` | Loading agents, and the phases of the VM |
//! | `environment`, `capabilities`, `error` | One agent's connection, what it may do, and how a function fails |
//! | `functions` | The table behind a `jvmtiEnv` |
//! | `events`, `news` | Sending an event, and the events for what the runtime tells |
//! | `debugger`, `marks` | The events for what the interpreter tells; breakpoints and watched fields |
//! | `subjects`, `stack` | What is kept for each thread, which includes suspension; a thread's frames as agents see them |
//! | `ids` | `jmethodID` and `jfieldID` |
//! | `tags`, `references` | Tags on objects, and the walk over the heap |
//! | `redefine`, `transform` | Changing classes |

mod agents;
mod capabilities;
mod debugger;
mod environment;
mod error;
mod events;
mod functions;
mod ids;
mod marks;
mod news;
mod redefine;
mod references;
mod stack;
mod subjects;
mod tags;
mod transform;

pub use self::agents::load_agents;
pub(crate) use self::agents::{INSTRUMENT, attach_agent, ending, start_agents};
pub(crate) use self::news::{
    class_advanced, collected, collecting, monitor, request_data_dump, thread_ending, thread_started, unloaded,
};
pub(crate) use self::subjects::{attend, has_suspended, is_suspending};
pub(crate) use self::transform::transform;
