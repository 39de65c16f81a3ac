//! `-javaagent`.

use std::path::{Path, PathBuf};
use std::process::Command;

use phin_classpath::Jdk;
use phin_testkit::End;

use crate::harness::{classes, jdks, pack, phin, run, same_as_java};

fn agent(jdk: &Jdk, folder: &Path, class: &str) -> PathBuf {
    let (jar, manifest) = (
        folder.join("agent.jar"),
        format!("Premain-Class: {class}\nCan-Redefine-Classes: true\nCan-Retransform-Classes: true\n"),
    );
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
fn a_transformer_may_replace_every_class_of_the_jdk() {
    for jdk in jdks(8) {
        let folder = tempfile::tempdir().unwrap();
        let jar = agent(jdk, folder.path(), "Copier");
        let outcome = same_as_java(jdk, |command| with_agent(command, &jar, "Copier"));
        assert!(outcome.stdout.contains("was copied: true"), "{}", outcome.stdout);
    }
}

#[test]
fn new_calls_run_the_new_code_while_running_frames_finish_in_the_old() {
    for jdk in jdks(8) {
        let folder = tempfile::tempdir().unwrap();
        let jar = agent(jdk, folder.path(), "Redefiner");
        let outcome = same_as_java(jdk, |command| with_agent(command, &jar, "Redefiner"));
        assert!(outcome.stdout.contains("sum: [30000000]"), "{}", outcome.stdout);
    }
}

#[test]
fn an_edition_is_freed_once_nothing_runs_it_or_names_it() {
    let (jdk, folder) = (jdks(17).last().unwrap(), tempfile::tempdir().unwrap());
    let jar = agent(jdk, folder.path(), "Churner");
    let output = run(with_agent(phin().command(jdk).arg("-Xmx48m"), &jar, "Churner")).succeeded().unwrap().stdout;
    let expected = "finished in edition 00003\n150 MB of editions have been freed: true\n\
                    edition 03503, Churner$Subject.failure(Churner.java:15), frame:17\n";
    assert_eq!(output, expected);
}

#[test]
fn every_loaded_class_can_be_retransformed_at_once() {
    for jdk in jdks(11) {
        let folder = tempfile::tempdir().unwrap();
        let jar = agent(jdk, folder.path(), "Sweeper");
        let outcome = same_as_java(jdk, |command| with_agent(command, &jar, "Sweeper"));
        assert!(outcome.stdout.contains("Integer.java, FOR input string"), "{}", outcome.stdout);
    }
}

#[test]
fn an_explanation_names_the_agent_that_has_changed_a_class() {
    let (jdk, folder) = (jdks(8).next().unwrap(), tempfile::tempdir().unwrap());
    let jar = agent(jdk, folder.path(), "Redefiner");
    let stderr = run(with_agent(phin().command(jdk).arg("--explain=Alfa"), &jar, "Redefiner")).stderr;
    assert!(stderr.contains(&format!("changed: by {}", jar.display())), "{stderr}");
}

#[test]
fn an_agent_that_cannot_be_loaded_stops_the_vm_and_is_named() {
    for (option, culprit) in [("-javaagent:absent.jar", "absent.jar"), ("-agentlib:absent", "absent")] {
        for jdk in jdks(8) {
            let outcome = run(phin().command(jdk).args([option, "-version"]));
            assert_eq!(outcome.end, End::Status(1));
            assert!((outcome.stdout + &outcome.stderr).contains(culprit), "{option} on JDK {}", jdk.version());
        }
    }
}
