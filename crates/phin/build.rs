//! Makes the executable stand in for HotSpot's `libjvm.so`.

use std::env;
use std::path::Path;
use std::process::Command;

const REFUSING_LIBRARY: &str = "src/home/refusing_library.rs";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(can_run)");
    let target = |key| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("OS") != "linux" || target("ARCH") != "x86_64" || target("ENV") != "gnu" {
        return;
    }
    println!("cargo::rustc-cfg=can_run");
    build_refusing_library();
    // The start-up cache tells one build from another by this.
    println!("cargo::rustc-link-arg-bins=-Wl,--build-id=sha1");

    // The JDK's native libraries need `libjvm.so`. With that name the executable is it, already loaded, so the dynamic
    // linker never looks for HotSpot's. They ask for the symbol version SUNWprivate_1.1, which an object that defines
    // no versions satisfies.
    println!("cargo::rustc-link-arg-bins=-Wl,-soname,libjvm.so");
    for symbols in ["JVM_*", "JNI_*", "jio_*"] {
        println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={symbols}");
    }
}

/// The small library that `phin home` puts in the place of HotSpot's.
fn build_refusing_library() {
    println!("cargo::rerun-if-changed={REFUSING_LIBRARY}");
    let variable = |name| env::var_os(name).unwrap_or_else(|| panic!("Cargo sets {name}"));
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args(["--edition=2024", "--crate-type=cdylib", "-O", "-Cpanic=abort", "-Cstrip=symbols", REFUSING_LIBRARY]);
    rustc.arg("--target").arg(variable("TARGET")).arg("-o").arg(Path::new(&variable("OUT_DIR")).join("libjvm.so"));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    assert!(rustc.status().is_ok_and(|status| status.success()), "{rustc:?} failed");
}
