//! `phin cache`: what the start-up cache holds, why runs have missed it, and clearing it.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail};
use indexmap::IndexMap;
use phin_boot::cache::{REPORT, files, folder};

const USAGE: &str = "Usage: phin cache [clear]

Shows what the start-up cache holds, and how much of it each program's last run could use. `clear` removes its files.";

type Files = Vec<(PathBuf, fs::Metadata)>;

pub fn main(arguments: &[OsString]) -> i32 {
    let printed = run(arguments).and_then(|text| Ok(io::Write::write_all(&mut io::stdout(), text.as_bytes())?));
    printed.inspect_err(|error| eprintln!("Error: {error:#}")).map_or(2, |()| 0)
}

fn run(arguments: &[OsString]) -> Result<String> {
    let words: Vec<_> = arguments.iter().map(|word| word.to_string_lossy()).collect();
    let clears = match &words[..] {
        [] => false,
        [word] if word == "clear" => true,
        [word] if word == "--help" || word == "-h" => return Ok(format!("{USAGE}\n")),
        _ => bail!("unexpected `{}`\n\n{USAGE}", words.join(" ").escape_debug()),
    };
    let folder = folder().context("there is no cache, since neither XDG_CACHE_HOME nor HOME is an absolute path")?;
    let files = match files(&folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        listed => listed.with_context(|| format!("cannot list {}", folder.display()))?,
    };
    if !clears {
        return Ok(describe(&folder, files));
    }
    for (path, _) in &files {
        fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    Ok(format!("Removed {} from {}\n", amount(&files), folder.display()))
}

fn amount(files: &Files) -> String {
    let mebibytes = files.iter().map(|(_, file)| file.len()).sum::<u64>() as f64 / f64::from(1 << 20);
    format!("{} file{}, {mebibytes:.1} MiB", files.len(), if files.len() == 1 { "" } else { "s" })
}

fn kind(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()?.split('-').next()).unwrap_or_default()
}

fn describe(folder: &Path, mut files: Files) -> String {
    let mut text = format!("{}: {}\n", folder.display(), amount(&files));
    files.sort_by_key(|(_, file)| std::cmp::Reverse(file.modified().ok()));
    let reports = files.iter().filter(|(path, _)| kind(path) == REPORT);
    let reports: Vec<String> = reports.filter_map(|(path, _)| fs::read_to_string(path).ok()).collect();
    let mut groups: IndexMap<&str, Files> = IndexMap::new();
    for file in files {
        let contents = match kind(&file.0) {
            "compiled" => "Machine code and profiles, for each program",
            "code" => "Translated code, for each JDK",
            "image" => "An image of the module system, for each JDK",
            _ => "Plans and reports",
        };
        groups.entry(contents).or_default().push(file);
    }
    groups.sort_keys();
    groups.iter().for_each(|(contents, files)| _ = writeln!(text, "  {contents}: {}", amount(files)));
    if !reports.is_empty() {
        text += "\nPieces of code in each program's last run, and why they had to be compiled:\n";
    }
    for report in reports {
        text += "\n";
        report.lines().for_each(|line| _ = writeln!(text, "{}", crate::terminal::inert(line)));
    }
    text
}
