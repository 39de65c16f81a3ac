//! The options of `phin check`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use phin_diagnose::{Options, Stage};

/// Loads, verifies and resolves every class against a JDK, and runs none of it.
#[derive(Parser)]
#[command(name = "phin check", after_help = "Exit status: 0 no error, 1 errors, 2 it could not check everything.")]
pub struct Arguments {
    /// Class files, folders, jars, wars, ears, Spring Boot jars and jmods
    #[arg(value_name = "INPUT", required_unless_present = "class_path")]
    inputs: Vec<PathBuf>,
    /// The class path, as java takes it. Also -cp and -classpath
    #[arg(long, value_name = "PATH")]
    class_path: Option<OsString>,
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
    /// A package of the JDK that the program is run with access to, as for java
    #[arg(long, visible_alias = "add-opens", value_name = "MODULE/PACKAGE")]
    add_exports: Vec<String>,
    /// Modules of the JDK that the program is run with, as for java
    #[arg(long, value_name = "MODULE", value_delimiter = ',')]
    add_modules: Vec<String>,
    /// What to print
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    /// Leave out the errors that FILE lists
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// List today's errors in FILE, and succeed
    #[arg(long, value_name = "FILE")]
    pub write_baseline: Option<PathBuf>,
    /// Print notes too, and every class that has a finding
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
    pub fn read(arguments: &[OsString]) -> Self {
        Self::parse_from(crate::terminal::for_clap("phin check", arguments))
    }

    pub fn options(&self) -> Options {
        Options {
            inputs: self.inputs.clone(),
            class_path: self.class_path.clone(),
            mains: self.mains.clone(),
            entries: self.entries.clone(),
            through: match self.through {
                Through::Load => Stage::Load,
                Through::Verify => Stage::Verify,
                Through::Resolve => Stage::Resolve,
            },
            exports: self.add_exports.clone(),
            modules: self.add_modules.clone(),
            threads: self.threads.map_or(0, usize::from),
            leaks: true,
        }
    }
}
