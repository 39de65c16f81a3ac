//! A lifecycle event, with its time and thread.

use std::sync::Arc;
use std::time::Duration;

use phin_linker::{ClassId, Reason, ThreadId};

use super::LoaderProfile;

/// What is being done to a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// The virtual machine asks a loader for it.
    Load,
    /// A loader makes it from bytes.
    Define,
    /// Its bytecode is checked.
    Verify,
    /// It is prepared, and so linked.
    Link,
    /// Its supertypes' initializers and its own run.
    Initialize,
    /// Its own initializer is about to run, after those of its supertypes.
    Run,
    /// It is freed.
    Unload,
}

impl Activity {
    /// A verb.
    pub fn name(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::Define => "define",
            Self::Verify => "verify",
            Self::Link => "link",
            Self::Initialize => "initialize",
            Self::Run => "run",
            Self::Unload => "unload",
        }
    }
}

/// Which end of an activity a step is. On each thread the activities nest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// It starts.
    Begin,
    /// It has ended well.
    Succeeded,
    /// It has ended otherwise.
    Failed,
    /// It takes no time to speak of.
    Instant,
}

/// One step in a class's life.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    /// What is done.
    pub activity: Activity,
    /// How far that is.
    pub edge: Edge,
    /// Since the virtual machine started.
    pub at: Duration,
    /// The thread that does it.
    pub thread: ThreadId,
    /// That thread's name.
    pub thread_name: &'a str,
    /// The class's name, with dots. It is empty where that is not known.
    pub name: &'a str,
    /// The loader that is asked for it, or that defines it.
    pub loader: &'a Arc<LoaderProfile>,
    /// The class, once it exists.
    pub class: Option<ClassId>,
    /// The address of its metadata, or zero.
    pub address: usize,
    /// Where its bytes came from.
    pub source: Option<&'a Arc<str>>,
    /// Whether it has a `<clinit>` method.
    pub has_initializer: bool,
    /// Why it starts to load or to be initialized.
    pub reason: Option<Reason>,
}
