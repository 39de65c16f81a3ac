//! Attaching, diagnostic commands, dumps, metrics, logs and foreign calls.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use phin_classpath::Jdk;
use phin_testkit::{Fixture, Outcome, Vm};

use crate::harness::{jdks, phin, run};

fixtures!("tooling", options []: Attaching, ForeignCalls, HeapDump, Metrics);

fn command(name: &str, jdk: &Jdk, options: &[&str]) -> Command {
    Fixture::load(&format!("tooling/{name}")).unwrap().command(&phin(), jdk, options).unwrap()
}

/// A VM that runs until this is dropped.
struct Idle(Child);

impl Idle {
    fn start(jdk: &Jdk, options: &[&str]) -> Self {
        let mut child = command("Idle", jdk, options).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        Self(child)
    }

    /// Runs a tool of `home`, with the process's id in the place of `PID`.
    fn tool(&self, home: &Path, line: &str) -> Outcome {
        let line = line.replace("PID", &self.0.id().to_string());
        let (tool, arguments) = line.split_once(' ').unwrap();
        run(Vm::clean_command(home.join("bin").join(tool), home).args(arguments.split(' ')))
    }

    fn socket(&self) -> PathBuf {
        format!("/tmp/.java_pid{}", self.0.id()).into()
    }
}

impl Drop for Idle {
    fn drop(&mut self) {
        self.0.wait().unwrap();
    }
}

#[test]
fn the_tools_work_from_the_jdk_and_from_a_phin_home() {
    let (jdk, folder) = (jdks(8).last().unwrap(), tempfile::tempdir().unwrap());
    let (idle, home) = (Idle::start(jdk, &["-Dmarker=set"]), phin().home(jdk, folder.path()).unwrap());
    let expectations = [
        (jdk.root(), "jps -v", format!("{} Idle -Dmarker=set", idle.0.id())),
        (jdk.root(), "jstack PID", "at Idle.main(Idle.java:6)".into()),
        (jdk.root(), "jmap -histo:live PID", " java.lang.String".into()),
        (jdk.root(), "jinfo -flag HeapDumpOnOutOfMemoryError PID", "-XX:-HeapDumpOnOutOfMemoryError".into()),
        (jdk.root(), "jcmd PID phin.explain Idle", "loader: 'app'".into()),
        (jdk.root(), "jcmd PID JFR.start", "phin does not implement Flight Recorder".into()),
        (&home, "jps -l", format!("{} Idle", idle.0.id())),
        (&home, "jcmd PID phin.diagnose", "phin: ".into()),
    ];
    for (home, line, expected) in expectations {
        let Outcome { stdout, stderr, .. } = idle.tool(home, line);
        assert!(stdout.contains(&expected) || stderr.contains(&expected), "{line}:\n{stdout}{stderr}");
    }
    let socket = idle.socket();
    assert!(socket.exists());
    drop(idle);
    assert!(!socket.exists());
}

#[test]
fn no_tool_can_attach_if_the_mechanism_is_disabled() {
    let jdk = jdks(8).last().unwrap();
    let idle = Idle::start(jdk, &["-XX:+DisableAttachMechanism", "-XX:+StartAttachListener"]);
    assert!(idle.tool(jdk.root(), "jstack PID").stderr.contains("does not support the attach mechanism"));
    assert!(!idle.socket().exists());
}

#[test]
fn the_first_shortage_of_memory_dumps_the_heap() {
    let folder = tempfile::tempdir().unwrap();
    let options = ["-XX:+HeapDumpOnOutOfMemoryError", &format!("-XX:HeapDumpPath={}", folder.path().display())];
    let stdout = run(&mut command("Hoarder", jdks(8).next().unwrap(), &options)).succeeded().unwrap().stdout;
    assert_eq!((stdout.matches("Heap dump file created").count(), stdout.matches("ran out").count()), (1, 2));
    let dump = fs::read(fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path()).unwrap();
    assert!(dump.starts_with(b"JAVA PROFILE 1.0.2\0") && dump.len() > 8 << 20);
}

#[test]
fn collections_and_classes_share_a_log_file() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("gc.log");
    let option = format!("-Xlog:gc*,class+load:file={}:tags:filecount=10,filesize=100M", log.display());
    run(&mut command("Hoarder", jdks(11).next().unwrap(), &[&option])).succeeded().unwrap();
    let log = fs::read_to_string(log).unwrap();
    assert!(log.contains("\n[class,load] Hoarder source: ") && log.contains("\n[gc        ] GC(0) Pause "), "{log}");
}

#[test]
fn the_final_flags_have_the_sizes_that_are_in_effect() {
    let mut command = phin().command(jdks(8).next().unwrap());
    let stdout = run(command.args(["-Xmx256m", "-XX:+PrintFlagsFinal", "-version"])).stdout;
    let mut rows = stdout.lines().map(|line| line.split_whitespace().skip(1).take(3).collect::<Vec<_>>());
    assert!(rows.any(|row| row == ["MaxHeapSize", "=", "268435456"]), "{stdout}");
}

/// The agent returns its option if it has been granted tags and refused breakpoints.
#[test]
fn a_tool_loads_a_native_agent() {
    let jdk = jdks(17).last().unwrap();
    let line = format!("jcmd PID JVMTI.agent_load {} 7", crate::debugging::agent(jdk).display());
    let stdout = Idle::start(jdk, &[]).tool(jdk.root(), &line).stdout;
    assert!(stdout.contains("return code: 7"), "{stdout}");
}
