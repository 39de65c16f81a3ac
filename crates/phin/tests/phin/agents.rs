//! `-javaagent`.

use std::path::{Path, PathBuf};
use std::process::Command;

use phin_classpath::Jdk;
use phin_testkit::End;

use crate::harness::{classes, jdks, pack, phin, run, same_as_java};

fn agent(jdk: &Jdk, folder: &Path, class: &str) -> PathBuf {
    let (jar, manifest) =
        (folder.join("agent.jar"), format!("Premain-Class: {class}\nCan-Retransform-Classes: true\n"));
    pack(jdk, &jar, &manifest, &classes(&format!("agents/{class}"), jdk));
    jar
}

/// The program is found in the agent's own jar.
fn with_agent<'c>(command: &'c mut Command, jar: &Path, class: &str) -> &'c mut Command {
    command.arg(format!("-javaagent:{}=some,options", jar.display())).arg(class).arg(jar)
}

#[test]
fn premain_runs_first_and_transformers_see_classes_as_they_load() {
    for jdk in jdks(8) {
        let folder = tempfile::tempdir().unwrap();
        let jar = agent(jdk, folder.path(), "Rewriter");
        let outcome = same_as_java(jdk, |command| with_agent(command, &jar, "Rewriter"));
        assert!(outcome.stdout.contains("rewritten: [third!]"), "{}", outcome.stdout);
    }
}

#[test]
fn redefinition_fails_with_an_error_that_names_it() {
    for jdk in jdks(8) {
        let folder = tempfile::tempdir().unwrap();
        let outcome = run(with_agent(&mut phin().command(jdk), &agent(jdk, folder.path(), "Redefiner"), "Redefiner"));
        assert!(outcome.stderr.contains("phin does not implement class redefinition"), "{}", outcome.stderr);
    }
}

#[test]
fn an_agent_that_cannot_be_loaded_stops_the_vm_and_is_named() {
    for (option, culprit) in [("-javaagent:absent.jar", "absent.jar"), ("-agentlib:jdwp=help", "jdwp")] {
        for jdk in jdks(8) {
            let outcome = run(phin().command(jdk).args([option, "-version"]));
            assert_eq!(outcome.end, End::Status(1));
            assert!((outcome.stdout + &outcome.stderr).contains(culprit), "{option} on JDK {}", jdk.version());
        }
    }
}
