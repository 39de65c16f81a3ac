//! What happened to the classes of a running program, in words.
//!
//! A virtual machine gives what it sees as plain data, and gets [`Note`]s back. Nothing here touches a heap or a terminal.
//!
//! | It sees | It gives | Which is told as |
//! | --- | --- | --- |
//! | A lifecycle event | A [`Step`], to the [`Journal`] | One class's life |
//! | A linkage error | An [`Incident`] | A cause and a fix, by way of [`advice`](crate::advice) |
//! | Threads that wait for an initializer | [`Waiter`]s | A [`deadlock`] or a [`stall`] |
//! | A static field read too early | An [`UnsetRead`] | An initialization cycle |
//! | A loader that stays | A [`Survivor`] | Its paths from the roots |

mod ending;
mod incident;
mod journal;
mod library;
mod life;
mod native;
mod note;
mod overview;
mod refusal;
mod retention;
mod site;
mod step;
mod unset;
mod waits;

pub use ending::{Occurrences, Pattern, Story};
pub use incident::{Incident, InitializerFailure, Occasion, Trouble};
pub use journal::Journal;
pub use library::{Library, location};
pub use native::NativeTrouble;
pub use note::{Note, Row, Topic};
pub use overview::Overview;
pub use refusal::Refusal;
pub use retention::{Hop, Link, Object, ObjectKind, Origin, Path, Survivor};
pub use site::{LoaderProfile, Need, Site};
pub use step::{Activity, Edge, Step};
pub use unset::UnsetRead;
pub use waits::{Awaited, Waiter, deadlock, stall};
