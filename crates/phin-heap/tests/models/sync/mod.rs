#[path = "../../../src/sync/monitor.rs"]
pub mod monitor;
pub mod primitives;
#[path = "../../../src/sync/thin.rs"]
pub mod thin;
