//! What must hold once code is hot, and the options that control compiling.

use phin_testkit::Fixture;

use crate::harness::{jdks, phin, run};

fixtures!("compiler": Constants, CountedLoops, DeadLocals, Exits, FailingChecks, ForeignFields, HotDowncalls, InterpretedHandles, Operators, Publication);

/// The same programs, with frames that keep moving to the interpreter while objects move too.
mod stressed {
    fixtures!("compiler", options ["-Xbatch", "--exit-stress=5003", "--verify-graphs"]: CountedLoops, Exits, FailingChecks, HotDowncalls, InterpretedHandles, Operators);
    fixtures!("programs", options ["-Xbatch", "-XX:CompileThreshold=20", "--gc-stress=1009"]: VirtualMonitors, StackWalking);
}

fn log_of(options: &[&str]) -> String {
    let (fixture, jdk) = (Fixture::load("compiler/Exits").unwrap(), jdks(17).last().unwrap());
    let options = [&["-XX:+PrintCompilation"], options].concat();
    run(&mut fixture.command(&phin(), jdk, &options).unwrap()).succeeded().unwrap().stdout
}

#[test]
fn the_log_says_what_was_compiled_and_why_it_was_thrown_away() {
    let log = log_of(&["-Xbatch", "-Xshare:off"]);
    let has_line = |parts: &[&str]| log.lines().any(|line| parts.iter().all(|part| line.contains(part)));
    assert!(has_line(&["% Exits::", " @ ", "compiled: "]), "{log}");
    assert!(has_line(&["Exits::", "thrown away: Exits$Late was loaded"]), "{log}");
    assert!(has_line(&["Exits::", "thrown away: a check fails"]), "{log}");
}

#[test]
fn xint_compiles_nothing() {
    assert!(!log_of(&["-Xint"]).contains("compiled"));
}

#[test]
fn compiled_code_calls_c_functions_itself() {
    let fixture = Fixture::load("compiler/HotDowncalls").unwrap();
    for jdk in jdks(22) {
        let options = ["-Xbatch", "-Xshare:off", "--print-graphs=HotDowncalls::round"];
        let graphs = run(&mut fixture.command(&phin(), jdk, &options).unwrap()).succeeded().unwrap().stdout;
        assert!(graphs.contains("Foreign false") && graphs.contains("Foreign true"));
    }
}
