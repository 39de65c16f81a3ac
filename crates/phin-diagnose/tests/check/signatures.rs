//! Signed jars, with HotSpot as the oracle.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use phin_diagnose::Options;
use phin_testkit::{End, entries_of, run};

use crate::support::{Scratch, check, errors, files_of, hotspot, jar_of, newest_jdk, options};

const CASE: &str = "sealed-package-in-two-jars";

fn tool(name: &str, arguments: &str, scratch: &Scratch) {
    let mut command = Command::new(newest_jdk().tool(name));
    command.args("-J-XX:TieredStopAtLevel=1 -keystore keys -storepass testing".split(' ').chain(arguments.split(' ')));
    run(command.current_dir(scratch.0.path()), Duration::from_secs(120)).unwrap().succeeded().unwrap();
}

#[test]
fn mixed_signers_and_stale_signatures_are_refused() {
    let scratch = Scratch::new();
    let classes_of = |unit| files_of(CASE, unit, "").into_iter().filter(|(name, _)| name.ends_with(".class"));
    let unsigned = scratch.jar("unsigned.jar", classes_of("db-client"));
    tool("keytool", "-genkeypair -alias maker -keyalg EC -dname CN=maker", &scratch);
    let [engine, client] = ["db-engine", "db-client"].map(|unit| {
        let jar = scratch.jar(&format!("{unit}.jar"), classes_of(unit));
        tool("jarsigner", &format!("{unit}.jar maker"), &scratch);
        jar
    });
    let changed = |name: &str, entry: &str, [old, new]: [&str; 2]| {
        let mut entries = entries_of(&client).unwrap();
        let bytes = entries.get_mut(entry).unwrap();
        let at = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
        bytes[at..at + new.len()].copy_from_slice(new.as_bytes());
        scratch.jar(name, entries)
    };
    let patched = changed("patched.jar", "tansy/db/Remote.class", ["Remote.java", "Demote.java"]);
    let merged = changed("merged.jar", "META-INF/MANIFEST.MF", ["Created-By", "Adapted-By"]);

    let trials: [(&PathBuf, Option<&str>); 4] = [
        (&client, None),
        (&unsigned, Some("signers")),
        (&patched, Some("digest error for tansy/db/Remote.class")),
        (&merged, Some("Invalid signature file digest for Manifest main attributes")),
    ];
    for (second, cause) in trials {
        let options =
            Options { class_path: std::env::join_paths([&jar_of(CASE, "app"), &engine, second]).ok(), ..options(CASE) };
        let (report, outcome) = (check(&options), hotspot(newest_jdk(), &options));
        assert_eq!(errors(&report), Vec::from_iter(cause.map(|_| "SecurityException tansy.app.Main tansy.db.Remote")));
        assert_eq!(outcome.end, End::Status(cause.is_some().into()));
        if let Some(cause) = cause {
            assert!(report.findings[0].cause.contains(cause), "{}", report.findings[0].cause);
            assert!(outcome.stderr.contains(cause.trim_end_matches('s')), "{}", outcome.stderr);
        }
    }
}
