//! The shell commands of `-XX:OnError` and `-XX:OnOutOfMemoryError`.

use std::process::Command;

use phin_runtime::options::Stream;
use phin_runtime::system;
use phin_tooling::with_process_id;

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
