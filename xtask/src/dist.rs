//! `cargo xtask dist`: the archives of a release, in `target/dist`.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use phin_testkit::{target, workspace};
use pico_args::Arguments;

use crate::{plugins, shell};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const DOCUMENTS: [&str; 5] = ["README.md", "CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT", "docs"];

pub fn main(mut arguments: Arguments) -> Result<()> {
    let triples: Vec<String> = arguments.values_from_str("--target")?;
    let profile: String = arguments.opt_value_from_str("--profile")?.unwrap_or_else(|| "release".into());
    ensure!(arguments.finish().is_empty(), "dist takes only --target and --profile");
    let folder = if profile == "dev" { "debug" } else { &profile };
    if triples.is_empty() {
        pack_program(&host()?, &shell::build_phin(&profile)?)?;
    }
    for triple in &triples {
        shell::check(shell::cargo().args(["build", "--package=phin", "--profile", &profile, "--target", triple]))?;
        let program = if triple.contains("windows") { "phin.exe" } else { "phin" };
        pack_program(triple, &target(triple).join(folder).join(program))?;
    }
    // The plugins come as a part of a Maven repository, to be unpacked into one.
    let repository = plugins::install()?.ancestors().nth(2).context("the repository has no folder")?.to_owned();
    pack(&format!("phin-plugins-{VERSION}"), [(&*repository, "dev/phin".as_ref())])
}

fn host() -> Result<String> {
    let output = Command::new("rustc").args(["--print", "host-tuple"]).output()?;
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

fn pack_program(triple: &str, program: &Path) -> Result<()> {
    let (workspace, located) = (workspace(), program.parent().zip(program.file_name()));
    let documents = DOCUMENTS.map(|name| (&*workspace, OsStr::new(name)));
    pack(&format!("phin-{VERSION}-{triple}"), located.into_iter().chain(documents))
}

/// `members` are names, each with the folder that it is in. Windows has `tar` too.
fn pack<'a>(name: &str, members: impl IntoIterator<Item = (&'a Path, &'a OsStr)>) -> Result<()> {
    fs::create_dir_all(target("dist"))?;
    let archive = target(&format!("dist/{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.arg("-czf").arg(&archive);
    for (folder, member) in members {
        tar.arg("-C").arg(folder).arg(member);
    }
    shell::check(&mut tar)?;
    println!("{}", archive.display());
    Ok(())
}
