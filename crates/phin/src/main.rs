//! The `phin` command.

fn main() {}
