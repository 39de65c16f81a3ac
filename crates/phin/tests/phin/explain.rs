//! The VM's explanations, on the programs of `fixtures/explain`, `fixtures/diagnosis` and `fixtures/phases`.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use phin_classpath::Jdk;
use phin_testkit::{Case, End, Fixture, Outcome, Vm};
use serde_json::Value;

use crate::harness::{jdks, phin, run};

fn newest() -> &'static Jdk {
    jdks(17).last().unwrap()
}

fn command(jdk: &Jdk, program: &str, options: &[&str]) -> Command {
    let (name, argument) = program.split_once(' ').map_or((program, None), |(name, argument)| (name, Some(argument)));
    let mut command = Fixture::load(&format!("explain/{name}")).unwrap().command(&phin(), jdk, options).unwrap();
    command.args(argument);
    command
}

/// Runs `Name argument` on the newest JDK.
fn try_out(program: &str, options: &[&str]) -> Outcome {
    run(&mut command(newest(), program, options))
}

/// What phin itself has said, without the stack trace before it.
fn notes(stderr: &str) -> &str {
    stderr.find("\nphin: ").map_or("", |start| &stderr[start..])
}

#[track_caller]
fn assert_says(text: &str, facts: &[impl AsRef<str>]) {
    for fact in facts {
        assert!(text.contains(fact.as_ref()), "{:?} is missing from:\n{text}", fact.as_ref());
    }
}

/// A program that does not end by itself.
struct Hung(Child);

impl Hung {
    fn start(mut command: Command) -> Self {
        Self(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    fn await_ready(&mut self) {
        assert_says(&read_through(self.0.stdout.take().unwrap(), "ready"), &["ready"]);
    }

    fn stderr_through(&mut self, marker: &'static str) -> String {
        read_through(self.0.stderr.take().unwrap(), marker)
    }
}

impl Drop for Hung {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// The lines up to the first that has `marker`, or all that came if none does.
fn read_through(stream: impl Read + Send + 'static, marker: &str) -> String {
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || BufReader::new(stream).lines().map_while(Result::ok).for_each(|line| _ = sender.send(line)));
    let mut text = String::new();
    while let Some(line) = (!text.contains(marker)).then(|| lines.recv_timeout(Duration::from_secs(120)).ok()).flatten()
    {
        text += &(line + "\n");
    }
    text
}

fn run_case(case: &Case, jdk: &Jdk, options: &[&str]) -> Outcome {
    run(phin().command(jdk).args(options).arg("-cp").arg(case.class_path().unwrap()).arg(&case.main))
}

#[test]
fn each_run_time_case_is_explained_with_all_its_facts() {
    for case in Case::all().unwrap() {
        let Some(facts) = &case.explain else { continue };
        let options: &[&str] = if case.name.starts_with("leak-") { &["--diagnose"] } else { &[] };
        for jdk in jdks(8).filter(|jdk| case.runs_on(jdk)) {
            let outcome = run_case(&case, jdk, options);
            assert_says(notes(&outcome.stderr), facts);
            assert_eq!(
                outcome.stderr.matches("Initialization deadlock").count(),
                usize::from(case.name.contains("deadlock"))
            );
            assert_eq!(outcome.end, End::Status(if case.hotspot.is_some() { 1 } else { 3 }), "{}", case.name);
        }
    }
}

#[test]
fn each_static_case_gets_the_jars_and_the_fix_that_check_gives() {
    for case in Case::all().unwrap().into_iter().filter(|case| case.name != "scenarios") {
        let (Some(expected), Some(jdk)) = (&case.check, jdks(8).filter(|jdk| case.runs_on(jdk)).last()) else {
            continue;
        };
        let stderr = run_case(&case, jdk, &[]).stderr;
        if expected.is_empty() {
            assert_eq!(notes(&stderr), "", "{}", case.name);
            continue;
        }
        let mut check = phin().command(jdk);
        check.args(["check", "--format=json", "--main", &case.main, "-cp"]).arg(case.class_path().unwrap());
        let report: Value = serde_json::from_str(&run(&mut check).stdout).unwrap();
        let finding = &report["findings"][0];
        let facts = ["from", "from_source", "target", "target_source", "fix"].map(|key| finding[key].as_str());
        assert_says(
            notes(&stderr),
            &Vec::from_iter(facts.into_iter().flatten().map(|fact| fact.trim_start_matches("jrt:/"))),
        );
    }
}

#[test]
fn a_cast_between_namesakes_shows_both_definitions() {
    for program in ["Mishaps cast", "Mishaps reflective-cast"] {
        let stderr = try_out(program, &[]).stderr;
        let definitions: Vec<_> = notes(&stderr).lines().filter(|line| line.contains("Mishaps$Ticket in /")).collect();
        assert_eq!(definitions.len(), 2, "{stderr}");
        assert_says(&definitions.concat(), &["loader 'foreign'", "loader 'app'"]);
    }
    assert_eq!(notes(&try_out("Mishaps plain-cast", &[]).stderr), "");
}

#[test]
fn a_linkage_error_is_explained_as_a_cause_too() {
    assert_says(notes(&try_out("Mishaps wrapped", &[]).stderr), &["Main needs gone.Helper", "Main.run", "fix:"]);
}

#[test]
fn what_the_library_throws_is_explained_and_the_advice_can_be_followed() {
    for (way, facts) in [
        ("by-name", ["The loader 'app' was asked for optional.Codec", "correct the name"]),
        ("no-library", ["has the native library libabsent.so", "-Djava.library.path"]),
        ("unbound", ["the native method Mishaps.unbound", "Call System.loadLibrary first"]),
        ("lookup", ["nearest: int length()", "Give the lookup a name and a type"]),
        ("jdk-initializer", ["jdk.tls.acknowledgeCloseNotify", "The initializer is the JDK's"]),
    ] {
        let stderr = try_out(&format!("Mishaps {way}"), &[]).stderr;
        assert_says(notes(&stderr), &facts);
        assert_eq!(stderr.matches("\nphin: ").count(), 1, "{stderr}");
    }
}

#[test]
fn the_uncaught_exceptions_own_backtrace_is_no_leak() {
    assert_says(&try_out("Mishaps closed", &["--diagnose"]).stderr, &["0 user-defined loaders alive"]);
}

#[test]
fn a_generated_class_is_not_credited_to_a_jar() {
    assert_says(&try_out("Mishaps generated", &["--explain", "Made"]).stderr, &["from bytes that Java code supplied"]);
}

#[test]
fn a_resolution_that_fails_again_is_blamed_on_the_same_class() {
    assert_says(notes(&try_out("Mishaps again", &[]).stderr), &["Orphan needs gone.Parent", "needed by: Main.run"]);
}

#[test]
fn a_main_class_that_does_not_load_is_explained() {
    let folder = tempfile::tempdir().unwrap();
    let classes = crate::harness::classes("phases/Load", newest());
    fs::copy(classes.join("Load$Cat.class"), folder.path().join("Load$Cat.class")).unwrap();
    let stderr = run(phin().command(newest()).arg("-cp").arg(folder.path()).arg("Load$Cat")).stderr;
    assert_says(notes(&stderr), &["Load$Cat in /", "needs Load$Animal"]);
}

#[test]
fn the_jdks_own_probes_are_no_findings() {
    for jdk in jdks(8) {
        let fixture = Fixture::load("explain/Handles").unwrap();
        let stderr = run(&mut fixture.command(&phin(), jdk, &["--diagnose"]).unwrap()).stderr;
        assert_says(&stderr, &["1 caught linkage error,", "absent()"]);
    }
}

#[test]
fn a_failed_initializer_is_explained_and_its_message_stays_text() {
    let stderr = try_out("Mishaps initializer", &[]).stderr;
    let facts =
        ["Mishaps$Port", "NumberFormatException", "eighty\\u{1b}[2J", "a read of a static field in Mishaps.main"];
    assert_says(notes(&stderr), &facts);
}

#[test]
fn caught_errors_are_silent_until_diagnosed_and_then_grouped() {
    let (quiet, diagnosed) = (try_out("Mishaps caught", &[]), try_out("Mishaps caught", &["--diagnose"]));
    assert_eq!((&*quiet.stderr, quiet.stdout, quiet.end), ("", diagnosed.stdout, diagnosed.end));
    assert_says(&diagnosed.stderr, &["1 caught linkage error,", "Caught NoClassDefFoundError, 3 times", "gone.Helper"]);
}

#[test]
fn a_cycle_that_reads_an_unset_field_is_found_and_a_lazy_field_is_not() {
    let facts = [
        "1 initialization cycle,",
        "Mishaps$Defaults.name was read as null",
        "Mishaps$Defaults -> Mishaps$Settings -> Mishaps$Defaults",
    ];
    assert_says(&try_out("Mishaps cycle", &["--diagnose"]).stderr, &facts);
}

#[test]
fn a_closed_cycle_of_waits_is_a_deadlock() {
    for (way, facts) in [
        ("mutual", ["\"first\" waits for \"second\" to initialize Waits$Right", "\"first\" to initialize Waits$Left"]),
        ("monitor", ["monitor of a java.lang.Object, which \"second\" holds", "initialize Waits$Guarded"]),
        ("lock", ["ReentrantLock, a lock that \"second\" holds", "initialize Waits$Locked"]),
        ("join", ["\"main\" waits in Thread.join for \"helper\"", "initialize Waits$Joining"]),
        ("future", ["Future.get for a task that \"pool-1-thread-1\" is running", "initialize Waits$Submitting"]),
    ] {
        let text = Hung::start(command(newest(), &format!("Waits {way}"), &[])).stderr_through("fix:");
        assert_says(&text, &[&["deadlock"], &facts[..]].concat());
    }
}

#[test]
fn a_wait_that_may_yet_end_is_a_stall() {
    for (way, facts) in [
        ("latch", ["Waits$Latched has stalled", "CountDownLatch.await"]),
        ("timed", ["Waits$Patient has stalled", "Thread.join"]),
    ] {
        let text = Hung::start(command(newest(), &format!("Waits {way}"), &[])).stderr_through("fix:");
        assert_says(&text, &facts);
        assert!(!text.contains("deadlock"), "{text}");
    }
}

#[test]
fn an_initializer_that_waits_for_a_busy_thread_is_not_reported() {
    assert_eq!(try_out("Waits busy", &[]).succeeded().unwrap().stderr, "");
}

#[test]
fn each_live_loader_is_shown_with_exactly_its_paths() {
    let expected: [(&str, &[&str]); 11] = [
        ("map", &["static field Leaks.CACHE -> a value of its HashMap -> an instance of Leaks$Plugin"]),
        (
            "twice",
            &["static field Leaks.twice", "Leaks.REGISTRY -> field Leaks$Registry.listeners -> an element of its"],
        ),
        ("list", &["Leaks.HISTORY -> an element of its LinkedList -> an instance of Leaks$Plugin (100000 such"]),
        ("soft", &["Leaks.soft -> a soft reference"]),
        ("lambda", &["Leaks.captured -> a value captured by a lambda of Leaks"]),
        ("parent", &["Leaks.child -> the parent of the loader 'child'"]),
        ("local", &["ThreadLocal Leaks$Plugin.SCRATCH on thread worker -> an instance of Leaks$Plugin"]),
        ("context", &["the context class loader of thread idler"]),
        ("running", &["the task of thread looper", "thread looper, which is running Leaks$Looper.run"]),
        ("variable", &["a variable of Leaks.main on thread main"]),
        ("open", &["static field Leaks.open -> the class Leaks$Plugin"]),
    ];
    for jdk in jdks(17) {
        let stderr = run(&mut command(jdk, "Leaks", &["--diagnose"])).stderr;
        for (loader, paths) in expected {
            let note = stderr.split("\nphin: The loader '").find(|note| note.starts_with(&format!("{loader}'")));
            let note = note.unwrap_or_else(|| panic!("{loader} is missing from:\n{stderr}"));
            assert_says(note, paths);
            assert_eq!(note.matches("kept by:").count(), paths.len(), "{note}");
        }
        assert!(!stderr.contains("'dropped'") && stderr.rfind("is closed") < stderr.find("is still alive"), "{stderr}");
    }
}

#[test]
fn sigquit_prints_the_diagnosis() {
    let mut server = Hung::start(command(newest(), "Leaks stay", &["--diagnose"]));
    server.await_ready();
    run(Command::new("sh").arg("-c").arg(format!("kill -QUIT {}", server.0.id()))).succeeded().unwrap();
    assert_says(&server.stderr_through("'open'"), &["Diagnosis:", "on thread worker"]);
}

#[test]
fn a_failed_load_is_told_with_the_places_searched() {
    let stderr = try_out("Mishaps caught", &["--explain", "optional.*"]).stderr;
    for name in ["optional.Driver", "optional.Codec"] {
        let note = stderr.split("\nphin: ").find(|note| note.starts_with(name)).unwrap_or(&stderr);
        assert_says(
            note,
            &["failed to load", "in Mishaps.lambda", "'app', then 'platform', then 'bootstrap'", "fixtures/explain-"],
        );
    }
}

#[test]
fn a_pattern_that_matches_nothing_gets_near_names() {
    let stderr = try_out("Mishaps cycle", &["--explain", "Setings"]).stderr;
    assert_says(&stderr, &["No class that matches Setings", "near names: Mishaps$Settings"]);
}

#[test]
fn a_life_names_the_jar_that_won_and_the_copy_that_it_shadows() {
    let case = Case::load("shadowed-class-lacks-field").unwrap();
    let target = &case.check.as_ref().unwrap()[0]["target"];
    let stderr = run_case(&case, newest(), &["--explain", target]).stderr;
    let jar = |label| stderr.lines().find(|line| line.contains(label))?.split(' ').find(|word| word.contains(".jar"));
    let (winner, loser) = (jar("loaded: by").unwrap(), jar("shadowed: the copy").unwrap());
    let class_path = case.class_path().unwrap().into_string().unwrap();
    let position = |jar: &str| class_path.find(jar.rsplit('/').next().unwrap().trim_end_matches(',')).unwrap();
    assert!(position(winner) < position(loser), "{stderr}");
}

#[test]
fn an_unwritable_file_is_refused_before_the_program_starts() {
    for option in ["--trace=/absent/t.json", "--report=/absent/r.html", "-Xlog:class+load:file=/absent/c.log"] {
        let outcome = try_out("Mishaps cycle", &[option]);
        assert_eq!((outcome.end, &*outcome.stdout), (End::Status(1), ""));
        assert_says(&outcome.stderr, &["cannot write", "/absent/"]);
    }
}

/// The names of a trace's events, after checking that each thread's begin and end in pairs, in order of time.
fn traced(json: &str) -> (Vec<String>, i32) {
    let (events, mut threads) = (serde_json::from_str::<Vec<Value>>(json).unwrap(), std::collections::HashMap::new());
    for event in events.iter().filter(|event| event["ph"] != "M") {
        let (depth, time) = threads.entry(event["tid"].as_u64().unwrap()).or_insert((0, 0.0));
        *depth += i32::from(event["ph"] == "B") - i32::from(event["ph"] == "E");
        assert!(*depth >= 0 && std::mem::replace(time, event["ts"].as_f64().unwrap()) <= *time, "{event}");
    }
    let names = events.iter().filter_map(|event| event["name"].as_str().map(str::to_owned));
    (names.collect(), threads.values().map(|(depth, _)| depth).sum())
}

#[test]
fn a_trace_has_every_phase_in_nested_pairs() {
    let file = tempfile::NamedTempFile::new().unwrap();
    try_out("Leaks", &["--diagnose", "--trace", file.path().to_str().unwrap()]).succeeded().unwrap();
    let (names, _) = traced(&fs::read_to_string(&file).unwrap());
    for activity in ["define", "verify", "link", "initialize", "unload"] {
        assert!(names.contains(&format!("{activity} Leaks$Plugin")), "{activity}");
    }
    assert!(names.contains(&"load java.lang.Object".to_owned()));
}

#[test]
fn a_trace_shows_where_a_killed_program_was_stuck() {
    let file = tempfile::NamedTempFile::new().unwrap();
    Hung::start(command(newest(), "Waits mutual", &["--trace", file.path().to_str().unwrap()])).stderr_through("fix:");
    let (names, open) = traced(&(fs::read_to_string(&file).unwrap() + "]"));
    assert!(open == 2 && names.contains(&"initialize Waits$Right".to_owned()), "{open}");
}

#[test]
fn no_name_becomes_markup_in_the_report() {
    let file = tempfile::NamedTempFile::new().unwrap();
    try_out("Crowd 150", &["--report", file.path().to_str().unwrap()]).succeeded().unwrap();
    let page = fs::read_to_string(&file).unwrap();
    assert!(!page.contains("<img") && !page.contains("<!--") && !page.contains("://www") && !page.contains("https:"));
    let data = page.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    let run = &serde_json::from_str::<Value>(data).unwrap()[2];
    let names: Vec<&str> = run["classes"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect();
    assert_eq!(names.iter().filter(|name| name.starts_with("crowd.Member")).count(), 150);
    assert!(names.contains(&"odd.<.script><img>&\"<!--"));
}

/// Each run of digits, and each address, as `0`.
fn without_numbers(line: &str) -> String {
    let plain = line.split("0x").enumerate().map(|(index, part)| if index == 0 { part } else { &part[16..] });
    let mut characters: Vec<char> =
        plain.collect::<String>().replace(|c: char| c.is_ascii_digit(), "0").chars().collect();
    characters.dedup_by(|a, b| (*a, *b) == ('0', '0'));
    characters.into_iter().collect()
}

#[test]
fn class_logs_have_hotspots_lines() {
    let lines = |vm: &Vm, jdk, name: &str, option| {
        let fixture = Fixture::load(&format!("phases/{name}")).unwrap();
        let stdout = run(&mut fixture.command(vm, jdk, &[option]).unwrap()).stdout;
        stdout.lines().filter(|line| line.contains(&format!("{name}$"))).map(without_numbers).collect::<Vec<_>>()
    };
    for jdk in jdks(17) {
        for (name, option) in [("Initialize", "-Xlog:class+load,class+init"), ("Unload", "-Xlog:class+unload")] {
            let expected = lines(&Vm::HotSpot, jdk, name, option);
            assert!(!expected.is_empty());
            assert_eq!(lines(&phin(), jdk, name, option), expected);
        }
    }
}

/// Without what changes from run to run: the folder, the times, and the hashes in loaders' names.
fn steady(output: &str, folder: &str) -> Vec<String> {
    let is_hash = |word: &&str| word.starts_with('@');
    let line = |line: &str| {
        let words = line.split(" [at ").next().unwrap().replace(folder, "/demo").replace([',', ';', ')'], " ");
        words.split_whitespace().filter(|word| !is_hash(word)).collect::<Vec<_>>().join(" ")
    };
    output.lines().map(line).filter(|line| !line.is_empty()).collect()
}

#[test]
fn the_lifecycle_page_shows_what_phin_prints() {
    let page = fs::read_to_string(phin_testkit::fixtures("../docs/lifecycle.md")).unwrap().replace('\r', "");
    let mut shown = Vec::new();
    for section in page.split("\n## ").filter(|section| section.contains("```console")) {
        let block = |kind: &str| section.split_once(&format!("```{kind}\n")).unwrap().1.split_once("```").unwrap().0;
        let (line, expected) = block("console").strip_prefix("$ phin ").unwrap().split_once('\n').unwrap();
        let words: Vec<&str> = line.split(' ').map(|word| word.trim_matches('\'')).collect();
        let (name, options) = words.split_last().unwrap();
        let fixture = Fixture::load(&format!("phases/{name}")).unwrap();
        let source = fs::read_to_string(fixture.path()).unwrap();
        assert_says(&source, &Vec::from_iter(block("java").lines().map(str::trim)));
        let outcome = run(&mut fixture.command(&phin(), newest(), options).unwrap());
        let folder = fixture.classes(newest()).unwrap().canonicalize().unwrap();
        let printed = steady(&(outcome.stdout + notes(&outcome.stderr)), folder.to_str().unwrap());
        assert_eq!(printed, steady(expected, "/demo"), "{line}");
        shown.push(fixture.name);
    }
    shown.sort();
    assert_eq!(shown, Vec::from_iter(Fixture::all("phases").unwrap().into_iter().map(|fixture| fixture.name)));
}
