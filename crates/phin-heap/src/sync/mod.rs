//! Object locks and the waits of Java threads (JLS 17.1 to 17.3).

pub mod lock_id;
pub mod locking;
pub mod monitor;
pub mod parker;
pub mod primitives;
pub mod task;
pub mod thin;
