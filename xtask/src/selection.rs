//! The options that `bench`, `apps` and `openjdk` share.

use anyhow::{Result, bail};
use phin_classpath::Jdk;
use phin_testkit::Vm;
use pico_args::Arguments;

use crate::{install, shell};

/// What to run, and on what.
pub struct Selection {
    /// The names given. With none, everything is selected.
    pub names: Vec<String>,
    releases: Vec<u32>,
    program: Option<String>,
    profile: String,
}

impl Selection {
    /// Takes all that is left of `arguments`.
    pub fn parse(mut arguments: Arguments) -> Result<Self> {
        let releases = arguments.values_from_str("--jdk")?;
        let program = arguments.opt_value_from_str("--vm")?;
        let profile = arguments.opt_value_from_str("--profile")?.unwrap_or_else(|| "release".into());
        let names: Vec<String> = arguments.finish().iter().map(|name| name.to_string_lossy().to_lowercase()).collect();
        if let Some(option) = names.iter().find(|name| name.starts_with('-')) {
            bail!("unknown option {option}: see `cargo xtask help`");
        }
        Ok(Self { names, releases, program, profile })
    }

    /// Whether one of the names is a part of `name`, in any case.
    pub fn includes(&self, name: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|part| name.to_lowercase().contains(part))
    }

    /// The VM under test, which this builds unless `--vm` names one.
    pub fn vm(&self) -> Result<Vm> {
        Ok(match &self.program {
            Some(program) => Vm::named(program),
            None => Vm::Phin(shell::build_phin(&self.profile)?),
        })
    }

    /// The JDKs that `--jdk` names, or else those of the `usual` releases.
    pub fn jdks(&self, usual: &[u32]) -> Result<Vec<Jdk>> {
        let releases = if self.releases.is_empty() { usual } else { &self.releases };
        releases.iter().map(|&release| install::jdk(release)).collect()
    }
}
