//! The shell commands of `-XX:OnError` and `-XX:OnOutOfMemoryError`.

use std::process::{self, Command};

use phin_runtime::options::Stream;
use phin_runtime::system;

/// `text` with the process's id for each `%p`, and `%` for each `%%`.
pub(crate) fn with_process_id(text: &str) -> String {
    let id = process::id().to_string();
    text.split("%%").map(|part| part.replace("%p", &id)).collect::<Vec<_>>().join("%")
}

/// Runs each of the commands that `flag` has given, and waits for it. They are announced as HotSpot announces them.
pub(crate) fn run(flag: &str, commands: &[String]) {
    if !commands.is_empty() {
        Stream::Stdout.print(format_args!("# -XX:{flag}=\"{}\"\n", commands.join(";")));
    }
    for command in commands.iter().map(|command| with_process_id(command)) {
        Stream::Stdout.print(format_args!("#   Executing /bin/sh -c \"{command}\"...\n"));
        if let Err(error) = Command::new("/bin/sh").arg("-c").arg(system::bytes_of(&command)).status() {
            system::warn(format_args!("cannot run the command of -XX:{flag}: {error}"));
        }
    }
}
