//! The options of `phin inspect`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, ValueEnum};

/// Shows what is in a class, the verifier's types, field offsets and dispatch tables.
#[derive(Parser)]
#[command(
    name = "phin inspect",
    after_help = "Exit status: 0 no error, 1 the class has errors, 2 it could not be shown."
)]
pub struct Arguments {
    /// A file that ends in .class, or the name of a class in the JDK or on the class path
    #[arg(value_name = "FILE.class | CLASS")]
    pub subject: PathBuf,
    /// The class path, as java takes it. Also -cp and -classpath [default: the file's own tree, or .]
    #[arg(long, value_name = "PATH")]
    pub class_path: Option<OsString>,
    /// The JDK [default: JAVA_HOME, else the java on PATH]
    #[arg(long, value_name = "HOME")]
    pub jdk: Option<PathBuf>,
    /// Show each method's instructions, handlers and tables
    #[arg(long)]
    pub code: bool,
    /// Show the constant pool
    #[arg(long)]
    pub pool: bool,
    /// Verify the class, and show the code with the types before each instruction
    #[arg(long)]
    pub frames: bool,
    /// Show field offsets and dispatch tables
    #[arg(long)]
    pub layout: bool,
    /// What to print
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl Arguments {
    /// Exits, as `clap` does, after a usage error or the help.
    pub fn read(arguments: &[OsString]) -> Self {
        Self::parse_from(crate::terminal::for_clap("phin inspect", arguments))
    }

    /// Whether the class must be loaded, and not only read.
    pub fn needs_loading(&self) -> bool {
        self.frames || self.layout
    }
}
