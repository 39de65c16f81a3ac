//! Debuggers, through the JDK's `libjdwp`, and other native agents.

use std::path::PathBuf;

use phin_classpath::Jdk;
use phin_testkit::{End, Fixture};

use crate::harness::{c_library, check_fixture_with, jdks, phin, run};

fixtures!("debugging", options []: Stepping, HotFrames, VirtualThreads);

pub fn agent(jdk: &Jdk) -> PathBuf {
    c_library(jdk, "debugging", "agent").join("libagent.so")
}

#[test]
fn a_native_agent_sees_what_it_sees_on_hotspot() {
    check_fixture_with("debugging/Inspected", &[], |jdk| {
        vec![format!("-agentpath:{}=options", agent(jdk).display()), format!("-Dagent={}", agent(jdk).display())]
    });
}

#[test]
fn an_agent_that_refuses_stops_the_vm() {
    let jdk = jdks(17).next().unwrap();
    let outcome = run(phin().command(jdk).arg(format!("-agentpath:{}=refuse", agent(jdk).display())).arg("-version"));
    assert_eq!(outcome.end, End::Status(1));
    assert!(outcome.stdout.contains("agent library failed to init"), "{}", outcome.stdout);
}

/// Otherwise `HotFrames` would prove nothing about compiled frames.
#[test]
fn under_a_debugger_only_code_with_a_breakpoint_leaves_the_compiler() {
    let (jdk, fixture) = (jdks(17).next().unwrap(), Fixture::load("debugging/HotFrames").unwrap());
    let log = run(&mut fixture.command(&phin(), jdk, &["-Ddebuggee=-XX:+PrintCompilation"]).unwrap()).stdout;
    let has = |method: &str, what: &str| {
        log.lines().any(|line| line.contains(&format!("Program::{method} ")) && line.contains(what))
    };
    assert!(["outer", "inner", "parse", "spin"].into_iter().all(|method| has(method, "compiled:")), "{log}");
    assert!(has("inner", "thrown away: a tool") && !has("parse", "thrown away"), "{log}");
}

/// What a debugger has written or kept must follow the objects as they move.
mod stressed {
    fixtures!("debugging", options ["-Ddebuggee=--gc-stress=499 --verify-graphs"]: HotFrames);
}
