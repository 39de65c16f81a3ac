//! The symbols that the JDK's libraries import from `libjvm.so`. The `phin` executable exports them.
//!
//! A library's C code needs few of them. Most are imported only to stand behind a native method, and the VM implements
//! those methods by their Java names, in `phin-natives`.

mod absent;
mod formatting;
mod legacy_io;
mod libraries;
mod system;
