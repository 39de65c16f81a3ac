//! Diagnostic commands, which `jcmd` and the `DiagnosticCommand` bean run.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `table` | The commands |
//! | `syntax` | Their parameters, and reading a command line |
//! | `classes` | What is said about loaders and classes |
//! | `bean` | The commands as operations of the bean |

pub(crate) mod bean;
mod classes;
mod syntax;
mod table;

use std::fmt::Write;

use phin_runtime::exceptions;
use phin_runtime::jdk::JdkMethod;
use phin_runtime::prelude::*;

use self::syntax::{Arguments, Parameter};
use self::table::COMMANDS;

/// What to show the user, or why that cannot be done.
pub(crate) type Reply = Result<String, String>;

struct Command {
    name: &'static str,
    description: &'static str,
    /// How much it disturbs the program.
    impact: &'static str,
    parameters: &'static [Parameter],
    /// Whether a JMX client may run it. One that writes files or loads code is only for the VM's own user.
    is_in_bean: bool,
    run: fn(&mut Env, &Arguments) -> Reply,
}

fn find(name: &str) -> Result<&'static Command, String> {
    let missing = || match name.starts_with("JFR.") {
        true => "phin does not implement Flight Recorder".into(),
        false => format!("phin does not implement the diagnostic command {name}. `help` lists those that it has."),
    };
    COMMANDS.iter().find(|command| command.name == name).ok_or_else(missing)
}

/// Runs each line of `script`.
pub(crate) fn run(env: &mut Env, script: &str) -> Reply {
    script.lines().map(|line| run_line(env, line, |_| true)).collect()
}

fn run_line(env: &mut Env, line: &str, is_offered: fn(&Command) -> bool) -> Reply {
    let words = syntax::words(line)?;
    let Some((name, rest)) = words.split_first() else { return Ok(String::new()) };
    let command = Some(find(name)?).filter(|it| is_offered(it)).ok_or_else(|| format!("only jcmd may run {name}"))?;
    if matches!(rest, [only] if matches!(only.as_str(), "-h" | "-help" | "--help")) {
        return Ok(command.manual());
    }
    (command.run)(env, &Arguments::parse(command.parameters, rest)?)
}

fn help(_: &mut Env, arguments: &Arguments) -> Reply {
    if let Some(name) = arguments.get("command name") {
        return find(name).map(Command::manual);
    }
    let entry = |command: &Command| match arguments.is_on("-all") {
        true => format!("{}\n\t{}\n\n", command.name, command.description),
        false => format!("{}\n", command.name),
    };
    let list: String = COMMANDS.iter().map(entry).collect();
    Ok(format!(
        "The following commands are available:\n{list}\nFor more information about a specific command use 'help <command>'.\n"
    ))
}

impl Command {
    fn manual(&self) -> String {
        let Self { name, description, impact, parameters, .. } = self;
        let usage: String = parameters.iter().map(|parameter| format!(" {}", parameter.usage())).collect();
        let mut text = format!("{name}\n{description}\n\nImpact: {impact}\n\nSyntax : {name}{usage}\n");
        parameters.iter().for_each(|it| _ = writeln!(text, "\t{} : {}", it.name, it.description));
        text
    }
}

/// Calls a method of the JDK. An exception becomes its text.
pub(crate) fn call(env: &mut Env, method: &JdkMethod, arguments: &[Value]) -> Result<Value, String> {
    env.invoke(method, arguments).map_err(|thrown| describe_exception(env, thrown))
}

/// Calls a method of the JDK that returns UTF-8 in a `byte[]`.
pub(crate) fn text_from(env: &mut Env, method: &JdkMethod, arguments: &[Value]) -> Reply {
    let bytes = call(env, method, arguments)?.object().map(|bytes| env.obj(bytes).to_vec::<u8>());
    Ok(String::from_utf8_lossy(&bytes.unwrap_or_default()).into())
}

pub(crate) fn describe_exception(env: &Env, thrown: Thrown) -> String {
    let exception = env.catch(thrown);
    let class = env.class_of(exception).java_name();
    exceptions::exception_message(env, exception).map_or_else(|| class.clone(), |message| format!("{class}: {message}"))
}
