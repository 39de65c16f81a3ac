//! The options of `phin check`.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::{Parser, ValueEnum};
use phin_diagnose::{Options, Stage};

use crate::argument_file;

/// Loads, verifies and resolves every class against a JDK, and runs none of it.
#[derive(Parser)]
#[command(
    name = "phin check",
    after_help = "@FILE stands for the arguments in FILE, as for java.\nExit status: 0 no error, 1 errors, 2 it could not check everything."
)]
pub struct Arguments {
    /// Class files, folders, jars, wars, ears, Spring Boot and Quarkus jars, and jmods
    #[arg(value_name = "INPUT", required_unless_present_any = ["class_path", "module_path"])]
    inputs: Vec<PathBuf>,
    /// The class path, as java takes it. Also -cp and -classpath
    #[arg(long, value_name = "PATH")]
    class_path: Option<OsString>,
    /// The module path, as java takes it
    #[arg(long, short = 'p', value_name = "PATH")]
    module_path: Option<OsString>,
    /// The module to start from, as for java
    #[arg(long, short, value_name = "MODULE[/CLASS]")]
    module: Option<String>,
    /// The JDK to check against [default: JAVA_HOME, else the java on PATH]
    #[arg(long, value_name = "HOME")]
    pub jdk: Option<PathBuf>,
    /// A class whose main method is an entry point [default: the first input's Main-Class]
    #[arg(long = "main", value_name = "CLASS")]
    mains: Vec<String>,
    /// Classes or methods that are called from outside: acme.web.*, acme.Job#run
    #[arg(long = "entry", value_name = "PATTERN")]
    entries: Vec<String>,
    /// The last phase whose errors are reported
    #[arg(long, value_enum, default_value_t = Through::Resolve)]
    through: Through,
    /// A package that the program is run with access to, as for java
    #[arg(long, visible_alias = "add-opens", value_name = "MODULE/PACKAGE")]
    add_exports: Vec<String>,
    /// Modules that the program is run with, as for java
    #[arg(long, value_name = "MODULE", value_delimiter = ',')]
    add_modules: Vec<String>,
    /// Modules that a module is made to read, as for java
    #[arg(long, value_name = "MODULE=MODULE")]
    add_reads: Vec<String>,
    /// The pom.xml or Gradle script in which to find the line to change [default: the one above the classes]
    #[arg(long, value_name = "FILE")]
    build_file: Option<PathBuf>,
    /// How the build came to each jar, as the Maven and Gradle plugins write it
    #[arg(long, value_name = "FILE")]
    pub dependencies: Option<PathBuf>,
    /// What to print
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    /// Leave out the errors that FILE lists
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// List today's errors in FILE, and succeed
    #[arg(long, value_name = "FILE")]
    pub write_baseline: Option<PathBuf>,
    /// Print the warnings, which are otherwise counted
    #[arg(long)]
    pub warnings: bool,
    /// Print warnings and notes too, and every class that has a finding
    #[arg(long)]
    pub all: bool,
    /// Print the time of each step to standard error
    #[arg(long)]
    pub timings: bool,
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
}

#[derive(Clone, Copy, ValueEnum)]
enum Through {
    Load,
    Verify,
    Resolve,
}

impl Arguments {
    /// Exits, as `clap` does, after a usage error or the help.
    pub fn read(arguments: &[OsString]) -> Result<Self> {
        let expand = |argument: &OsString| match argument.to_str().and_then(|text| text.strip_prefix('@')) {
            None | Some("") => Ok(vec![argument.clone()]),
            Some(escaped) if escaped.starts_with('@') => Ok(vec![escaped.into()]),
            Some(path) => {
                let words = argument_file::read(path.as_ref(), |bytes| String::from_utf8_lossy(bytes).into())?;
                match words.iter().any(|word| word.contains(char::REPLACEMENT_CHARACTER)) {
                    true => Err(format!("{path} is not UTF-8: save it as UTF-8")),
                    false => Ok(words.into_iter().map(OsString::from).collect()),
                }
            }
        };
        let expanded = arguments.iter().map(expand).collect::<Result<Vec<_>, _>>().map_err(|cause| anyhow!(cause))?;
        Ok(Self::parse_from(crate::terminal::for_clap("phin check", &expanded.concat())))
    }

    pub fn options(&self) -> Options {
        Options {
            inputs: self.inputs.clone(),
            class_path: self.class_path.clone(),
            module_path: self.module_path.clone(),
            main_module: self.module.clone(),
            mains: self.mains.clone(),
            entries: self.entries.clone(),
            through: match self.through {
                Through::Load => Stage::Load,
                Through::Verify => Stage::Verify,
                Through::Resolve => Stage::Resolve,
            },
            exports: self.add_exports.clone(),
            modules: self.add_modules.clone(),
            reads: self.add_reads.clone(),
            build_file: self.build_file.clone(),
            resolved: Vec::new(),
            finds_lines: matches!(self.format, Format::Sarif),
            threads: self.threads.map_or(0, usize::from),
            leaks: true,
        }
    }
}
