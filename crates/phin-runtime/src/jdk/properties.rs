//! The system properties that the class library expects the VM to supply.

use std::ffi::OsStr;

use indexmap::IndexMap;
use parking_lot::Mutex;

use crate::options::Mode;
use crate::prelude::*;

/// Who makes the VM.
pub const VENDOR: &str = "The phin project";
const SYSTEM_LIBRARY_DIRS: &str = "/usr/java/packages/lib:/usr/lib64:/lib64:/lib:/usr/lib";
/// Where a Debian system keeps JNI libraries.
const MULTIARCH_LIBRARY_DIRS: &str =
    "/usr/lib/x86_64-linux-gnu/jni:/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:/usr/lib/jni";

#[derive(Default)]
struct AgentProperties(Mutex<Vec<(String, String)>>);

/// Adds a property or replaces one, for an agent that is being loaded. The class library has not read them yet.
pub fn set_system_property(key: String, value: String) {
    vm().state::<AgentProperties>().0.lock().push((key, value));
}

/// The VM's own, then those of the command line and of agents, which may replace them.
pub fn system_properties() -> Vec<(String, String)> {
    let (options, release) = (&vm().options, vm().release());
    let text = |path: &OsStr| crate::system::text_of(path);
    let joined = |paths: Vec<String>| paths.join(":");
    let library_dirs = std::env::var_os("LD_LIBRARY_PATH").map(|path| text(&path)).into_iter();
    let library_dirs = library_dirs.chain([SYSTEM_LIBRARY_DIRS.into(), MULTIARCH_LIBRARY_DIRS.into()]);
    let mode = match options.compilation.mode {
        Mode::Interpreted => "interpreted mode",
        Mode::Mixed => "mixed mode",
        Mode::Compiled => "compiled mode",
    };
    let mut own = vec![
        ("java.vm.specification.name", "Java Virtual Machine Specification".into()),
        ("java.vm.specification.vendor", "Oracle Corporation".into()),
        ("java.vm.specification.version", if release == 8 { "1.8".into() } else { release.to_string() }),
        ("java.vm.name", "phin".into()),
        ("java.vm.vendor", VENDOR.into()),
        ("java.vm.version", env!("CARGO_PKG_VERSION").into()),
        ("java.vm.info", mode.into()),
        ("java.home", text(options.java_home.as_ref())),
        ("java.class.path", String::new()),
        ("java.library.path", joined(library_dirs.collect())),
        ("sun.boot.library.path", text(options.jdk.native_library_dir().as_ref())),
        ("sun.java.launcher", "SUN_STANDARD".into()),
    ];
    if options.compilation.mode != crate::options::Mode::Interpreted {
        // There is a `CompilationMXBean` only if the compiler has a name.
        own.push(("sun.management.compiler", "phin (Cranelift)".into()));
    }
    let boot_path = joined(vm().boot_path.unnamed_entries().map(|entry| text(entry.as_ref())).collect());
    if release == 8 {
        own.push(("sun.boot.class.path", boot_path));
        own.push((
            "java.ext.dirs",
            joined(options.jdk.extension_dirs().iter().map(|dir| text(dir.as_ref())).collect()),
        ));
        own.push(("java.endorsed.dirs", text(options.java_home.join("lib/endorsed").as_ref())));
    } else {
        own.push(("jdk.debug", "release".into()));
        own.extend((!boot_path.is_empty()).then_some(("jdk.boot.class.path.append", boot_path)));
    }
    let own = own.into_iter().map(|(key, value)| (key.to_owned(), value));
    own.chain(options.properties.clone())
        .chain(vm().state::<AgentProperties>().0.lock().clone())
        .collect::<IndexMap<_, _>>()
        .into_iter()
        .collect()
}
