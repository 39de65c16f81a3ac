//! `cargo xtask`: building, testing and measuring phin.

mod apps;
mod bench;
mod compiler;
mod conflicts;
mod dist;
mod fuzz;
mod install;
mod litmus;
mod maven;
mod mutants;
mod openjdk;
mod peers;
mod plugins;
mod report;
mod rewrite;
mod selection;
mod shell;
mod unsafe_cores;

use std::env;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::{Result, bail};
use phin_testkit::{Fixture, Vm};
use pico_args::Arguments;

const USAGE: &str = "Usage: cargo xtask TASK

  run [ARGS...]              Build phin and run it with ARGS, or on a demonstration of the class lifecycle
  test [ARGS...]             Run the tests on every installed JDK; ARGS go to `cargo test`
  bench [PHASE] [NAME...]    Time phin beside java: start, first, load, execute, peak, jobs, warm, collect, check,
                             inspect, observe (default: all), or one crate alone: classfile, verifier, loader, heap...
                             `pauses` compares the collector with Parallel and G1, and needs 9 GiB
      --runs N               How often to run each VM
      --tuning               Leave out the workloads that are held out from tuning
  apps [NAME...]             Run real applications on HotSpot and on phin, and compare
      --quick                Only the quick ones
      --fresh                Run HotSpot again, and do not use its kept result
      --option OPTION        Give phin this option, such as -Xcomp
  conflicts [NAME...]        Run `phin check` on real version conflicts, and confirm each on HotSpot
  openjdk [PATH...]          Run OpenJDK's own tests whose path holds a PATH
      --failed               Only those that failed last time
      --option OPTION        Give phin this option, such as -Xcomp
  compiler random [METHODS]  Compare compiled random methods with HotSpot (default: a million)
      --first N              The seed of the first program, which has 120 methods
  compiler fixtures          Run every fixture under -Xcomp
  litmus                     Run the memory model's litmus tests on jcstress; it needs two idle processors
  mutants                    Define and link mutated classes on HotSpot and on phin, and compare
      --first N --count N    Which mutants (default: 100,000 from 0); a single one is also saved
  unsafe                     Check the safepoint and monitor protocols with loom, and the heap and the linker with valgrind
  fuzz [TARGET...]           Fuzz with coverage guidance: reader, signature, verifier, editor, jimage (default: all)
      --seconds N            How long to run each (default: 60)
      --input FILE           Run only this input, such as one that failed
  peers [WORK]               Time the class-file library beside others: parse, check, verify, instrument (default: all)
  rewrite [jdk|shade]        Instrument JDK 25 and shade two libraries, then link and run them on HotSpot
      --jars FOLDER          Instrument and link these jars instead
  report                     Open a --report of 20,000 classes in headless Chromium, and check what it shows
  plugins                    Build the Maven and Gradle plugins, and try each on a real build
  dist                       Make the archives of a release in target/dist
      --target TRIPLE        Build for this target, and not for this machine; may be repeated
  jdks [RELEASE...]          List the installed JDKs, after installing any RELEASE that is missing

bench, apps, openjdk, compiler, litmus, mutants and report also take:
      --jdk RELEASE          Use this JDK; may be repeated (openjdk always uses 17)
      --profile NAME         Build phin with this Cargo profile (default: release)
      --vm FILE              Use this build of phin, or `java` to try the harness on HotSpot";

fn main() -> ExitCode {
    let mut arguments = env::args_os().skip(1);
    let task = arguments.next().unwrap_or_default();
    dispatch(&task.to_string_lossy(), arguments.collect()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn dispatch(task: &str, arguments: Vec<OsString>) -> Result<ExitCode> {
    let passed = match task {
        "run" => return run(&arguments),
        "test" => return test(&arguments),
        "bench" => bench::main(Arguments::from_vec(arguments))?,
        "apps" => apps::main(Arguments::from_vec(arguments))?,
        "conflicts" => conflicts::main(Arguments::from_vec(arguments))?,
        "openjdk" => openjdk::main(Arguments::from_vec(arguments))?,
        "compiler" => compiler::main(Arguments::from_vec(arguments)).map(|()| true)?,
        "litmus" => litmus::main(&selection::Selection::parse(Arguments::from_vec(arguments))?).map(|()| true)?,
        "mutants" => mutants::main(Arguments::from_vec(arguments))?,
        "report" => report::main(&selection::Selection::parse(Arguments::from_vec(arguments))?.vm()?).map(|()| true)?,
        "unsafe" => unsafe_cores::main().map(|()| true)?,
        "fuzz" => fuzz::main(Arguments::from_vec(arguments))?,
        "peers" => peers::main(Arguments::from_vec(arguments)).map(|()| true)?,
        "rewrite" => rewrite::main(Arguments::from_vec(arguments))?,
        "plugins" => {
            plugins::main(&selection::Selection::parse(Arguments::from_vec(arguments))?.vm()?).map(|()| true)?
        }
        "dist" => dist::main(Arguments::from_vec(arguments)).map(|()| true)?,
        "jdks" => jdks(&arguments).map(|()| true)?,
        "" | "help" | "-h" | "--help" => {
            println!("{USAGE}");
            true
        }
        _ => bail!("there is no task `{task}`\n\n{USAGE}"),
    };
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let newest = install::newest_jdk()?;
    let phin = shell::build_phin("release")?;
    if arguments.is_empty() {
        let demonstration = Fixture::load("demo/Lifecycle")?;
        eprintln!("Running fixtures/demo/Lifecycle.java with --explain, on JDK {}\n", newest.version());
        return exit_as(&mut demonstration.command(&Vm::Phin(phin), &newest, &["--explain=Lifecycle$Plugin"])?);
    }
    let mut command = Command::new(phin);
    if env::var_os("JAVA_HOME").is_none() && phin_classpath::Jdk::find(None).is_err() {
        command.env("JAVA_HOME", newest.root());
    }
    exit_as(command.args(arguments))
}

fn test(arguments: &[OsString]) -> Result<ExitCode> {
    install::newest_jdk()?;
    let jdks = phin_classpath::Jdk::installed();
    for jdk in &jdks {
        eprintln!("Testing with JDK {} in {}", jdk.version(), jdk.root().display());
    }
    let mut cargo = shell::cargo();
    cargo.env("PHIN_JDKS", env::join_paths(jdks.iter().map(|jdk| jdk.root()))?);
    if !install::has_old_jdk() {
        eprintln!("No JDK 8 or 11 could be installed: the tests of what only those have are left out");
        cargo.env("PHIN_NO_OLD_JDK", "1");
    }
    exit_as(cargo.args(["test", "--workspace", "--no-fail-fast"]).args(arguments))
}

fn jdks(releases: &[OsString]) -> Result<()> {
    for release in releases {
        install::jdk(release.to_string_lossy().parse()?)?;
    }
    for jdk in phin_classpath::Jdk::installed() {
        println!("JDK {} in {}", jdk.version(), jdk.root().display());
    }
    Ok(())
}

/// Runs `command` on this terminal, and passes its status on.
fn exit_as(command: &mut Command) -> Result<ExitCode> {
    let status = command.status()?;
    match status.code() {
        Some(code) => Ok(ExitCode::from(code as u8)),
        None => bail!("{} ended with {status}", command.get_program().display()),
    }
}
