//! Code and profiles that one process keeps for the next.
//!
//! Kept code comes with a *description* of its table, in which a class is named by its *fingerprint*, a hash of its
//! bytes and those of its supertypes. A later process uses the code only if it can make the same table from the classes
//! that it has loaded, and [its facts](crate::questions) hold there. It loads and initializes nothing to that end, so
//! code is restored once the program has got about as far as it had when the code was made.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `description` | A table without addresses, and making the table again |
//! | `code` | Keeping and restoring machine code |
//! | `profiles` | Adding the counts of earlier processes to those of this one |

mod code;
mod description;
mod profiles;

use phin_interpreter::{Class, Thread};

pub(crate) use self::code::{has_code, keep, restore};
pub(crate) use self::profiles::exchange_profile;

/// Keeps records between processes. A record has a key and a rank, and replaces one that has the same two.
///
/// # Safety
/// [`read`](Self::read) returns only what [`write`](Self::write) was given for that key and rank, in a process of this
/// very executable, with the same options for the compiler and on a processor with the same features. Classes with one
/// fingerprint have the same bytes, and so have their supertypes.
pub unsafe trait Store: Sync + std::fmt::Debug {
    /// Stands for the bytes of a class that is no array, for those of its supertypes, and for whether they are trusted.
    fn fingerprint(&self, class: Class) -> u64;

    /// The loaded classes with that fingerprint, oldest first. They stay loaded until the thread's next safepoint.
    fn classes(&self, running: &Thread, fingerprint: u64) -> Vec<Class>;

    /// Whether what is made from the bytecode of `class` may be written down. The thread is not running.
    fn may_keep(&self, class: Class) -> bool;

    /// Whether earlier processes have left nothing.
    fn is_empty(&self) -> bool;

    /// The ranks of the records that earlier processes have left under `key`, highest first.
    fn ranks(&self, key: u64) -> Vec<u32>;

    /// Such a record, unless it is damaged.
    fn read(&self, key: u64, rank: u32) -> Option<Vec<u8>>;

    /// Adds a record for later processes.
    fn write(&self, key: u64, rank: u32, record: &[u8]);

    /// Tells that the record has been of use, and those that share its key have not.
    fn used(&self, key: u64, rank: u32);

    /// Tells that code has been restored, or else why it had to be compiled.
    fn count(&self, outcome: Result<(), Miss>);
}

/// Why kept code could not be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[allow(missing_docs, reason = "each message says it")]
pub enum Miss {
    #[error("no code was kept for the method, or its class has changed")]
    Absent,
    #[error("the kept code did not fit the paths that this run took")]
    Outgrown,
    #[error("a class that the kept code needs had changed, or was not yet loaded")]
    Class,
    #[error("an instruction was not yet linked as it had been, or a class not yet initialized")]
    Link,
    #[error("a constant had another value")]
    Constant,
    #[error("a subclass had been loaded that the kept code does not allow for")]
    Subclass,
    #[error("the record was damaged")]
    Damaged,
    #[error("the code is not kept, since a class in it is in no readable file or has been redefined")]
    Private,
}
