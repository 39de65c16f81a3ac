//! Command lines, from text to [`Options`], on stand-ins for each JDK release.

use std::fs;
use std::path::PathBuf;

use phin_runtime::options::{Agent, Launch, LaunchMode, Stream, Verify};

use super::*;

fn parse_on(release: u32, line: &str) -> Result<Options, Refusal> {
    let jdk = tempfile::tempdir().unwrap();
    fs::create_dir(jdk.path().join("lib")).unwrap();
    for file in ["release", "lib/modules", "lib/rt.jar"] {
        fs::write(jdk.path().join(file), format!("JAVA_VERSION=\"{release}\"")).unwrap();
    }
    let line = CommandLine::parse(line.split_whitespace())?;
    launch::complete(VmOptions::parse(Jdk::open(jdk.path())?, &line.options)?, line)
}

fn parse(line: &str) -> Options {
    parse_on(17, line).unwrap()
}

fn main_of(mode: LaunchMode, what: &str) -> Launch {
    Launch::Main { mode, what: what.into(), dry_run: false }
}

#[test]
fn everything_after_the_main_class_is_the_programs() {
    let options = parse("-cp a:b -Dx=1 -Dy -Dx=2=3 acme.App -cp c @file --help");
    assert_eq!(options.launch, main_of(LaunchMode::Class, "acme.App"));
    assert_eq!(options.arguments, ["-cp", "c", "@file", "--help"]);
    assert_eq!(options.vm_arguments, ["-Dx=1", "-Dy", "-Dx=2=3"]);
    let property = |name: &str| options.properties[name].as_str();
    assert_eq!([property("x"), property("y"), property("java.class.path")], ["2=3", "", "a:b"]);
    assert_eq!(property("sun.java.command"), "acme.App -cp c @file --help");
}

#[test]
fn module_options_become_the_properties_that_the_jdk_reads() {
    let options =
        parse("-p mods --add-opens a/b=c --add-opens=d/e=f --patch-module a=x:y -javaagent:g.jar=v -m app/App");
    assert_eq!(options.launch, main_of(LaunchMode::Module, "app/App"));
    for (name, value) in [
        ("jdk.module.path", "mods"),
        ("jdk.module.addopens.0", "a/b=c"),
        ("jdk.module.addopens.1", "d/e=f"),
        ("jdk.module.patch.0", "a=x:y"),
        ("jdk.module.addmods.0", "java.instrument"),
        ("jdk.module.main", "app"),
    ] {
        assert_eq!(options.properties[name], value);
    }
    assert_eq!(options.boot.patches, [("a".into(), vec![PathBuf::from("x"), "y".into()])]);
    assert_eq!(options.agents, [Agent::Java("g.jar=v".into())]);
}

#[test]
fn a_source_file_goes_to_the_source_launcher_of_its_release() {
    for (release, class) in [(17, "Main"), (25, "SourceLauncher")] {
        let options = parse_on(release, "--source 17 script one").unwrap();
        let launcher = format!("jdk.compiler/com.sun.tools.javac.launcher.{class}");
        assert_eq!(options.launch, main_of(LaunchMode::Source, &launcher));
        assert_eq!(options.arguments, ["script", "one"]);
        assert_eq!(options.vm_arguments, ["-Djdk.internal.javac.source=17", "--add-modules=ALL-DEFAULT"]);
    }
    assert_eq!(parse("absent.java").launch, main_of(LaunchMode::Class, "absent.java"));
}

#[test]
fn an_argument_file_may_hold_options_the_main_class_and_arguments() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "\u{feff}-cp\r\n\"my lib\" # why\r\nApp @inner\r\n").unwrap();
    let options = parse(&format!("@{} last", file.path().display()));
    assert_eq!(options.properties["java.class.path"], "my lib");
    assert_eq!(options.arguments, ["@inner", "last"]);
    assert_eq!(parse("-cp @@x --disable-@files @App").launch, main_of(LaunchMode::Class, "@App"));
}

#[test]
fn limits_are_honoured_and_tuning_is_accepted() {
    let options = parse(
        "-server -Xmx1G -Xms0x10m -XX:ThreadStackSize=512 -XX:MaxRAMPercentage=75.0 -XX:MaxDirectMemorySize=1k \
         -XX:+UseG1GC -XX:-TieredCompilation -Xshare:off -noverify -Xlog:gc*:file=gc.log -verbose:class \
         --gc-stress=7 App",
    );
    let resources = &options.resources;
    assert_eq!(
        [resources.max_heap, resources.initial_heap, resources.thread_stack],
        [1 << 30, 16 << 20, 512 << 10].map(Some)
    );
    assert_eq!(resources.heap_percentage, Some(75.0));
    assert_eq!(options.properties["sun.nio.MaxDirectMemorySize"], "1024");
    assert_eq!((options.flags["UseG1GC"].as_str(), options.verify), ("true", Verify::None));
    let diagnostics = &options.diagnostics;
    assert_eq!((diagnostics.verbose_class, diagnostics.verbose_gc, diagnostics.gc_stress), (true, false, Some(7)));
}

#[test]
fn assertions_are_set_for_classes_packages_and_by_default() {
    let assertions = parse("-ea -da:acme... -enableassertions:acme.App App").assertions;
    let enabled = ["App", "acme.App", "acme.deep.Other"].map(|class| assertions.enabled_for(class, false));
    assert_eq!(enabled, [true, true, false]);
    assert!(!assertions.system);
}

#[test]
fn version_ends_the_command_line_and_show_version_does_not() {
    let options = parse("--version --no-such-option");
    assert_eq!((options.show_version, options.launch), (Some(Stream::Stdout), Launch::Nothing));
    let options = parse("-showversion App");
    assert_eq!((options.show_version, options.launch), (Some(Stream::Stderr), main_of(LaunchMode::Class, "App")));
}

#[test]
fn jdk_8_has_three_forms_of_boot_class_path() {
    let line = "-Xbootclasspath:r -Xbootclasspath/p:1 -Xbootclasspath/p:0 -Xbootclasspath/a:a App";
    let boot = parse_on(8, line).unwrap().boot;
    assert_eq!([boot.prepend, boot.replace.unwrap(), boot.append].concat(), ["0", "1", "r", "a"].map(PathBuf::from));
}

#[test]
fn what_java_refuses_is_refused_with_the_cause() {
    for (release, line, cause) in [
        (17, "--foo App", "Unrecognized option: --foo"),
        (17, "-X\x1b[2J App", r"Unrecognized option: -X\u{1b}[2J"),
        (17, "-XX:+Foo App", "Unrecognized VM option 'Foo'"),
        (17, "-XX:UseG1GC App", "Missing +/- setting"),
        (17, "-XX:MaxRAMPercentage=101 App", "Improperly specified"),
        (17, "-Xmx1q App", "Invalid maximum heap size: -Xmx1q"),
        (17, "-Xmx99999999999t App", "Invalid maximum heap size"),
        (17, "-Xms2g -Xmx1g App", "larger value than the maximum"),
        (17, "-Xbootclasspath/p:x App", "no longer a supported option"),
        (17, "--gc-stress=0 App", "a number from 1"),
        (17, "-XX:StartFlightRecording:filename=a.jfr App", "does not implement Flight Recorder"),
        (17, "-cp", "-cp requires class path"),
        (17, "-jar", "-jar requires jar file"),
        (17, "-jar absent.jar", "Unable to access jarfile absent.jar"),
        (17, "-jar Cargo.toml", "Cargo.toml: not a readable jar: it is not a zip archive"),
        (17, "@absent", "could not open `absent'"),
        (17, "-ea", "Usage"),
        (8, "--add-opens a/b=c App", "Unrecognized option: --add-opens"),
    ] {
        let message = parse_on(release, line).unwrap_err().to_string();
        assert!(message.contains(cause), "{line}: {message}");
    }
    assert!(parse_on(8, "-XX:+Foo --add-opens=a/b=c -XX:+IgnoreUnrecognizedVMOptions App").is_ok());
}

#[test]
fn an_option_that_asks_for_something_which_will_not_happen_is_named_once() {
    let tuning = "-XX:+UseG1GC -XX:-PrintInlining -XX:NativeMemoryTracking=off -Xlog:gc*,all=warning -Xlog:disable";
    assert_eq!(no_effect::disappointing(&parse(&format!("{tuning} App"))), [""; 0]);
    let idle =
        ["-XX:ArchiveClassesAtExit=a.jsa", "-XX:+PrintInlining", "-Xcheck:jni", "-Xlog:safepoint", "-verbose:module"];
    assert_eq!(no_effect::disappointing(&parse(&format!("{0} {0} App", idle.join(" ")))), idle);
}

#[test]
fn a_flags_file_has_flags_without_their_prefix() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "\u{feff}# Limits\r\nMaxHeapSize=64m\r\n+DisableExplicitGC").unwrap();
    let options = parse(&format!("-XX:Flags={} App", file.path().display()));
    assert_eq!((options.resources.max_heap, options.behaviour.explicit_gc), (Some(64 << 20), false));
}
