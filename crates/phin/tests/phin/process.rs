//! The process around the VM: its limits, signals and streams, and what it does when something runs out.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use phin_classpath::Jdk;
use phin_testkit::{End, Fixture, Outcome, Vm};

use crate::harness::{classes, in_shell, jdks, jdks_for, phin, run, same_as_java};

fn jdk() -> &'static Jdk {
    jdks(17).next().unwrap()
}

fn program<'c>(command: &'c mut Command, name: &str, argument: &str) -> &'c mut Command {
    command.arg("-cp").arg(classes(&format!("process/{name}"), jdk())).args([name, argument])
}

/// Has `script` run `Surroundings` on phin.
fn look_at(topic: &str, options: &[&str], script: &str) -> Outcome {
    run(&mut in_shell(script, program(phin().command(jdk()).args(options), "Surroundings", topic)))
}

#[test]
fn the_limit_on_open_files_is_raised() {
    let script = r#"ulimit -Sn 256; exec "$@""#;
    assert_eq!(look_at("files", &[], script).stdout, "opened 600\n");
    assert!(look_at("files", &["-XX:-MaxFDLimit"], script).stderr.contains("Too many open files"));
}

#[test]
fn a_signal_that_the_parent_has_blocked_arrives() {
    let outcome = look_at("signal", &[], r#"exec env --block-signal=TERM "$@""#);
    assert_eq!((outcome.end, &*outcome.stdout), (End::Status(143), "the hook ran\n"));
}

#[test]
fn the_count_of_processors_follows_the_affinity() {
    assert_eq!(look_at("processors", &[], r#"exec "$@""#).stdout, "processors: 1\n");
}

#[test]
fn a_full_or_closed_stream_does_not_end_the_program() {
    let talkative = ["-verbose:gc", "-verbose:class", "-verbose:jni"];
    for script in [r#"exec "$@" > /dev/full"#, r#"set -o pipefail; "$@" | true"#] {
        let outcome = look_at("nothing", &talkative, script);
        assert_eq!((outcome.end, &*outcome.stderr), (End::Status(0), "the hook ran\n"), "{script}");
    }
    let warned = look_at("nothing", &["--illegal-access=warn"], r#"JAVA_TOOL_OPTIONS=-ea exec "$@" 2> /dev/full"#);
    assert_eq!(warned.end, End::Status(0));
}

#[test]
fn a_thread_takes_two_mappings_and_one_too_many_is_an_error() {
    assert_eq!(look_at("mappings", &[], r#"exec "$@""#).stdout, "mappings for each thread: 2\n");
    let outcome = look_at("threads", &["-Xmx64m"], r#"ulimit -v 3000000; exec "$@""#);
    assert_eq!((outcome.end, &*outcome.stdout), (End::Status(0), "unable to create native thread\n"));
}

#[test]
fn the_cache_may_be_cut_short_while_it_is_in_use() {
    let script = r#"export XDG_CACHE_HOME=$(mktemp -d); "$@" && "$@"; rm -r "$XDG_CACHE_HOME""#;
    assert_eq!(look_at("cache", &[], script).stdout, "1.50\n1.50\n");
}

#[test]
fn a_start_through_the_dynamic_linker_has_the_cache_of_the_same_executable() {
    let script = r#"export XDG_CACHE_HOME=$(mktemp -d); "$@" && /lib64/ld-linux-x86-64.so.2 "$@"
        ls "$XDG_CACHE_HOME/phin" | grep -c code; rm -r "$XDG_CACHE_HOME""#;
    assert_eq!(look_at("nothing", &[], script).stdout, "1\n");
}

#[test]
fn options_are_decoded_as_the_locale_says() {
    for (locale, bytes) in [("C.UTF-8", "é😀".as_bytes()), ("C.UTF-8", b"\xE9a"), ("C", "é".as_bytes())] {
        let option = [b"-Dgiven=", bytes].concat();
        same_as_java(jdk(), |vm| {
            program(vm.env("LC_ALL", locale).arg(OsStr::from_bytes(&option)), "Surroundings", "property")
        });
    }
}

#[test]
fn options_that_jlink_has_stored_come_first() {
    let folder = tempfile::tempdir().unwrap();
    let image = folder.path().join("image");
    let mut jlink = Vm::clean_command(jdk().tool("jlink"), jdk().root());
    jlink.args(["-J-XX:TieredStopAtLevel=1", "--add-modules=java.base", "--add-options=-Dgiven=A -Xmx64m", "--output"]);
    run(jlink.arg(&image)).succeeded().unwrap();
    let given = |options: &[&str]| {
        run(program(phin().command(jdk()).arg("--jdk").arg(&image).args(options), "Surroundings", "property")).stdout
    };
    assert_eq!([given(&[]), given(&["-Dgiven=B"])], ["[65]\n", "[66]\n"]);
}

#[test]
fn exit_on_out_of_memory_covers_each_kind() {
    for kind in ["heap", "array", "metaspace"] {
        let options = ["-XX:+ExitOnOutOfMemoryError", "-Xmx64m", "-XX:MaxMetaspaceSize=16m"];
        let outcome = same_as_java(jdk(), |vm| program(vm.args(options), "Exhaustion", kind));
        assert_eq!(outcome.end, End::Status(3));
    }
}

#[test]
fn a_command_runs_when_memory_first_runs_out() {
    let options = ["-XX:OnOutOfMemoryError=echo first; echo second", "-Xmx32m"];
    let outcome = run(program(phin().command(jdk()).args(options), "Exhaustion", "heap"));
    let printed: Vec<&str> = outcome.stdout.lines().filter(|line| !line.starts_with('#')).collect();
    assert_eq!(printed, ["first", "second", "survived", "survived"]);
}

#[test]
fn crash_on_out_of_memory_leaves_a_report() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut command = phin().command(jdk());
    command.args(["-XX:+CrashOnOutOfMemoryError", "-XX:-CreateCoredumpOnCrash", "-Xmx32m"]);
    command.arg(format!("-XX:ErrorFile={}", file.path().display()));
    assert_eq!(run(program(&mut command, "Exhaustion", "heap")).end, End::Status(1));
    let report = fs::read_to_string(&file).unwrap();
    assert!(report.contains("Java heap space") && report.contains("at Exhaustion.main("), "{report}");
}

#[test]
fn the_class_log_of_jdk_8_names_the_jars_that_it_opens() {
    let fixture = Fixture::load("programs/OldInternals").unwrap();
    for jdk in jdks_for(&fixture).iter().filter(|jdk| jdk.feature() == 8) {
        let start = |vm: Vm| {
            let log = run(vm.command(jdk).args(["-Xshare:off", "-verbose:class", "-version"])).stdout;
            log.lines().take(2).map(String::from).collect::<Vec<_>>()
        };
        let lines = start(phin());
        assert!(lines[0].starts_with("[Opened "), "{lines:?}");
        assert_eq!(lines, start(Vm::HotSpot));
    }
}
