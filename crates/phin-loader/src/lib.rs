//! The class lifecycle (JVMS 5.3 to 5.5): loaders and their namespaces, loader constraints, linking, initialization
//! and unloading.
//!
//! A [`Registry`] holds one virtual machine's loaders, and has a method for each operation. Each takes the calling
//! thread's [`Host`], through which it reaches class files and Java code. The classes themselves, and the rules for
//! deriving and resolving them, are [`phin_linker`]'s.
//!
//! ```
//! use phin_linker::{Attachments, Reason, Result};
//! use phin_loader::{Executor, Registry};
//!
//! fn start<A: Attachments, H: Executor<A>>(registry: &Registry<A>, host: &mut H) -> Result<(), H::Exception> {
//!     let system = registry.load_boot(host, "java/lang/System")?;
//!     registry.initialize(host, system, Reason::Vm.into())?;
//!     Ok(())
//! }
//! ```

mod constraints;
mod define;
mod event;
mod host;
mod initialize;
mod link;
mod load;
mod placeholders;
mod redefine;
mod registry;
mod resolve;
mod unload;
mod verify;

pub use define::Definition;
pub use event::Event;
pub use host::{ClassBytes, Executor, Host};
pub use initialize::{Readiness, Wait};
pub use redefine::Refusal;
pub use registry::{Config, Registry, Verification};
pub use unload::scoped;
