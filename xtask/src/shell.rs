//! Running other programs on this terminal.

use std::path::PathBuf;
use std::process::Command;
use std::{env, io};

use anyhow::{Context, Result, ensure};
use phin_testkit::{target, workspace};

/// Runs `command`, with all that it prints on standard error, and fails unless it succeeds.
pub fn check(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.stdout(io::stderr()).status().with_context(|| format!("cannot start {program}"))?;
    ensure!(status.success(), "{program} failed with {status}");
    Ok(())
}

pub fn is_on_path(program: &str) -> bool {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(program).is_file())
}

pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(workspace());
    // Cargo describes xtask's own package in these. Build scripts that watch them would run again for no reason.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            cargo.env_remove(name);
        }
    }
    cargo
}

pub fn build_phin(profile: &str) -> Result<PathBuf> {
    check(cargo().args(["build", "--package=phin", "--profile", profile]))?;
    Ok(target(if profile == "dev" { "debug" } else { profile }).join("phin"))
}
