//! The VMs that are compared.

use std::path::{Path, PathBuf};
use std::process::Command;

use phin_classpath::Jdk;

/// Variables that would give a VM options which nobody asked for.
const OPTION_VARIABLES: [&str; 5] =
    ["CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "PHIN_OPTIONS"];

/// The folder in `target` of a JDK 8 that only the fixtures use which no installed JDK is old enough for.
pub const SPARE_JDK: &str = "spare-jdk";

/// The JDK in [`SPARE_JDK`], if `cargo xtask test` has put one there.
pub fn spare_jdk() -> Option<Jdk> {
    Jdk::open(crate::target(SPARE_JDK)).ok()
}

/// A program that takes `java`'s command line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Vm {
    /// The JDK's own `java`.
    HotSpot,
    /// This build of phin.
    Phin(PathBuf),
}

impl Vm {
    /// A build of phin; or HotSpot for the word `java`, which tries a harness on its own oracle.
    pub fn named(name: impl AsRef<Path>) -> Self {
        let name = name.as_ref();
        if name == Path::new("java") { Self::HotSpot } else { Self::Phin(crate::workspace().join(name)) }
    }

    /// A part of the `java.vm.name` that programs see in this VM.
    pub fn name(&self) -> &'static str {
        match self {
            Self::HotSpot => "Server VM",
            Self::Phin(_) => "phin",
        }
    }

    /// Starts a command line for this VM on `jdk`.
    pub fn command(&self, jdk: &Jdk) -> Command {
        match self {
            Self::HotSpot => Self::clean_command(jdk.tool("java"), jdk.root()),
            Self::Phin(program) => Self::clean_command(program, jdk.root()),
        }
    }

    /// Starts a command line for any program, with `JAVA_HOME` set, UTF-8 file names and no inherited VM options.
    pub fn clean_command(program: impl AsRef<Path>, java_home: &Path) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env("JAVA_HOME", java_home).env("LC_ALL", "C.UTF-8").env("XDG_CACHE_HOME", crate::target("cache"));
        for name in OPTION_VARIABLES {
            command.env_remove(name);
        }
        command
    }

    /// A `JAVA_HOME` whose `java` is this VM: the JDK's own, or `folder` as `phin home` makes it.
    pub fn home(&self, jdk: &Jdk, folder: &Path) -> anyhow::Result<PathBuf> {
        if *self == Self::HotSpot {
            return Ok(jdk.root().into());
        }
        crate::run(self.command(jdk).arg("home").arg(folder), std::time::Duration::from_secs(60))?.succeeded()?;
        Ok(folder.into())
    }
}
