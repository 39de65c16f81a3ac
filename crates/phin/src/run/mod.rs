//! `phin run`: from `java`'s command line and environment to the runtime's [`Options`].

mod command_line;
mod environment;
mod flags;
mod launch;
mod no_effect;
mod refusal;
mod vm_options;

use std::convert::Infallible;
use std::ffi::OsString;
use std::io::{self, Write};

use phin_classpath::Jdk;
use phin_runtime::Options;
use phin_runtime::system::bytes_of;

use crate::explain::Outputs;
use crate::home::{Home, Tool};
use command_line::CommandLine;
use refusal::Refusal;
use vm_options::VmOptions;

const HELP: &str = include_str!("help.txt");

/// Runs `java`'s command line.
pub fn main(arguments: &[OsString]) -> i32 {
    start(plan(arguments, None, None))
}

/// Runs as the JDK's program `name` (`java`, `javac`...), or gives `None` if there is no such program.
pub fn as_jdk_tool(name: &str, arguments: &[OsString]) -> Option<i32> {
    let tool = if name == "java" { None } else { Some(Tool::named(name)?) };
    Some(start(plan(arguments, tool, Home::of_this_program().as_ref())))
}

/// What a command line asks for.
enum Plan {
    Boot(Box<Options>),
    Print { text: String, to_stdout: bool },
}

fn start(plan: Result<Plan, Refusal>) -> i32 {
    let (text, to_stdout, status) = match plan {
        Ok(Plan::Boot(options)) => match boot(*options) {
            Err(error) => (format!("Error: {error}"), false, 1),
        },
        Ok(Plan::Print { text, to_stdout }) => (text, to_stdout, 0),
        Err(refusal) => (refusal.to_string(), refusal.goes_to_stdout(), 1),
    };
    let mut stream: Box<dyn Write> = if to_stdout { Box::new(io::stdout()) } else { Box::new(io::stderr()) };
    // A closed stream leaves nowhere to complain, and the status still tells.
    let _ = writeln!(stream, "{}", text.trim_end());
    status
}

fn boot(options: Options) -> anyhow::Result<Infallible> {
    no_effect::warn(&options);
    let outputs = Outputs::open(&options)?;
    Ok(phin_boot::run(options, Box::new(outputs))?)
}

fn plan(arguments: &[OsString], tool: Option<&Tool>, home: Option<&Home>) -> Result<Plan, Refusal> {
    let own = environment::options("PHIN_OPTIONS")?;
    let given = match tool {
        Some(_) => CommandLine::parse(Tool::vm_arguments(arguments))?,
        None if arguments.is_empty() => return Err(Refusal::Usage),
        None => CommandLine::parse(arguments.iter().cloned())?,
    };
    if let Some(option) = given.options.iter().find(|option| command_line::asks_for_help(option)) {
        return Ok(Plan::Print { text: HELP.into(), to_stdout: option.starts_with("--") });
    }

    let named = given.options.iter().rev().chain(own.iter().rev()).find_map(|option| option.strip_prefix("--jdk="));
    let jdk = match (home, named) {
        (Some(home), None) => Jdk::open(home.jdk())?,
        _ => Jdk::find(named.map(bytes_of).as_ref().map(AsRef::as_ref))?,
    };
    let java_home =
        home.filter(|_| named.is_none() && !tool.is_some_and(Tool::copies_the_jdk)).map(|home| home.java_home(&jdk));
    let mut options = environment::image_options(&jdk)?;
    options.extend(environment::announced_options("JAVA_TOOL_OPTIONS")?);
    options.extend(own);
    if tool.is_none() && jdk.feature() >= 9 {
        options.extend(environment::announced_options("JDK_JAVA_OPTIONS")?);
    }
    let mut line = match tool {
        Some(tool) => CommandLine::parse(tool.command_line(&jdk, arguments))?,
        None => given,
    };
    options.append(&mut line.options);
    options.extend(environment::announced_options("_JAVA_OPTIONS")?);

    if let Some(option) = options.iter().find(|option| matches!(option.as_str(), "-fullversion" | "--full-version")) {
        let (version, to_stdout) = (jdk.version(), option.starts_with("--"));
        let text = if to_stdout { format!("openjdk {version}") } else { format!("openjdk full version \"{version}\"") };
        return Ok(Plan::Print { text, to_stdout });
    }
    let mut options = launch::complete(VmOptions::parse(jdk, &options)?, line)?;
    options.java_home = java_home.unwrap_or(options.java_home);
    Ok(Plan::Boot(Box::new(options)))
}

#[cfg(test)]
mod tests;
