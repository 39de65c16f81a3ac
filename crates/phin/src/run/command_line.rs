//! The shape of `java`'s command line: options, then what to run, then the program's arguments.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use phin_runtime::system::{bytes_of, text_of};

use super::Refusal;
use super::vm_options::split_value;
use crate::argument_file;

/// Options whose value may be the next argument: the long name, other spellings, and what the value is.
const TAKE_A_VALUE: &[(&str, &[&str], &str)] = &[
    ("--class-path", &["-cp", "-classpath"], "class path specification"),
    ("--module-path", &["-p"], "module path specification"),
    ("--upgrade-module-path", &[], "module path specification"),
    ("--module", &["-m"], "module name"),
    ("--describe-module", &["-d"], "module name"),
    ("--add-modules", &[], "modules to be specified"),
    ("--limit-modules", &[], "modules to be specified"),
    ("--add-exports", &[], "modules to be specified"),
    ("--add-opens", &[], "modules to be specified"),
    ("--add-reads", &[], "modules to be specified"),
    ("--patch-module", &[], "modules to be specified"),
    ("--enable-native-access", &[], "modules to be specified"),
    ("--source", &[], "source version"),
    ("--jdk", &[], "a JDK's home folder"),
    ("--explain", &[], "a class name or pattern"),
    ("--trace", &[], "a file to write"),
    ("--report", &[], "a file to write"),
];

/// A command line with its argument files read.
#[derive(Debug, Default)]
pub struct CommandLine {
    /// Each in one piece, under its long name: `-cp a` is `--class-path=a`.
    pub options: Vec<String>,
    pub target: Option<Program>,
    pub arguments: Vec<OsString>,
}

/// What to run.
#[derive(Debug)]
pub enum Program {
    /// A class, or a source file.
    Name(String),
    Jar(String),
    Module(String),
}

impl CommandLine {
    pub fn parse(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Self, Refusal> {
        let given = arguments.into_iter().map(Into::into).collect();
        let mut words = Words { given, from_file: VecDeque::new(), read_files: true };
        let mut line = Self::default();
        let mut is_jar = false;
        while line.target.is_none()
            && let Some(word) = words.next()?
        {
            let option = join_value(word, &mut words)?;
            match option.as_str() {
                "-jar" => is_jar = true,
                "--disable-@files" => words.read_files = false,
                _ if option.starts_with("--module=") => {
                    line.target = Some(Program::Module(option["--module=".len()..].into()));
                }
                _ if option.starts_with('-') => line.options.push(option),
                _ => line.target = Some(if is_jar { Program::Jar(option) } else { Program::Name(option) }),
            }
            // `java` stops reading at these, so what follows cannot be an error.
            if line.options.last().is_some_and(|option| ends_the_run(option)) {
                return Ok(line);
            }
        }
        if is_jar && line.target.is_none() {
            return Err(Refusal::Launcher("-jar requires jar file specification".into()));
        }
        line.arguments = words.from_file.iter().map(|word| bytes_of(word)).chain(words.given).collect();
        Ok(line)
    }
}

pub fn asks_for_help(option: &str) -> bool {
    matches!(option, "-h" | "-help" | "-?" | "--help" | "-X" | "--help-extra")
}

/// Whether the option prints something in place of running a program.
pub fn ends_the_run(option: &str) -> bool {
    asks_for_help(option) || matches!(option, "-version" | "--version" | "-fullversion" | "--full-version")
}

fn join_value(word: String, words: &mut Words) -> Result<String, Refusal> {
    let (name, value) = split_value(&word);
    let is_spelled = |long: &str, short: &[&str]| long == name || short.contains(&word.as_str());
    let Some((long, _, what)) = TAKE_A_VALUE.iter().find(|(long, short, _)| is_spelled(long, short)) else {
        return Ok(word);
    };
    let value = match value {
        Some(value) => Some(value.to_owned()),
        None => words.next()?.filter(|value| !value.starts_with('-')),
    };
    // An empty class path is the working folder. No other value may be empty.
    let value = value.filter(|value| !value.is_empty() || *long == "--class-path");
    Ok(format!("{long}={}", value.ok_or_else(|| Refusal::Launcher(format!("{name} requires {what}")))?))
}

/// The arguments still to be read, with each `@FILE` replaced by its contents when it is reached.
struct Words {
    given: VecDeque<OsString>,
    from_file: VecDeque<String>,
    read_files: bool,
}

impl Words {
    fn next(&mut self) -> Result<Option<String>, Refusal> {
        while self.from_file.is_empty() {
            let Some(word) = self.given.pop_front() else { break };
            let word = text_of(word);
            match word.strip_prefix('@').filter(|rest| self.read_files && !rest.is_empty()) {
                Some(escaped) if escaped.starts_with('@') => return Ok(Some(escaped.into())),
                Some(path) => self.from_file = read_argument_file(path)?.into(),
                None => return Ok(Some(word)),
            }
        }
        Ok(self.from_file.pop_front())
    }
}

pub fn read_argument_file(path: &str) -> Result<Vec<String>, Refusal> {
    argument_file::read(bytes_of(path).as_ref(), |bytes| text_of(OsStr::from_bytes(bytes))).map_err(Refusal::Launcher)
}
