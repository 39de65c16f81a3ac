//! Makes the executable stand in for HotSpot's `libjvm.so`.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(can_run)");
    let target = |key| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("OS") != "linux" || target("ARCH") != "x86_64" || target("ENV") != "gnu" {
        return;
    }
    println!("cargo::rustc-cfg=can_run");

    // The JDK's native libraries need `libjvm.so`. With that name the executable is it, already loaded, so the dynamic
    // linker never looks for HotSpot's. They ask for the symbol version SUNWprivate_1.1, which an object that defines
    // no versions satisfies.
    println!("cargo::rustc-link-arg-bins=-Wl,-soname,libjvm.so");
    for symbols in ["JVM_*", "JNI_*", "jio_*"] {
        println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={symbols}");
    }
}
