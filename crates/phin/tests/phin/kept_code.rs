//! Machine code that one run keeps for the next changes nothing but time.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::UNIX_EPOCH;

use phin_classpath::Jdk;
use phin_testkit::{cached_folder, fingerprint, fixtures, javac, sources_in};

use crate::harness::{jdks, phin, run, same_as_java};

/// The classes that have two versions.
const CHANGING: [&str; 4] = ["Rate", "Goods", "Item", "Late"];
/// The factor in the first version of `Rate`, and the value of `Work.KEY`.
const FACTOR: u64 = 0x5EC2_E75E_C2E7_0001;
const KEY: u64 = 0x0123_4567_89AB_CDEF;

/// A copy of `fixtures/cache`, compiled, with a cache of its own.
struct Program {
    jdk: &'static Jdk,
    folder: tempfile::TempDir,
}

fn compiled(part: &str, jdk: &Jdk) -> PathBuf {
    let sources = sources_in(&fixtures("cache").join(part)).unwrap();
    let key = fingerprint((jdk.root(), sources.iter().map(|it| fs::read(it).unwrap()).collect::<Vec<_>>()));
    cached_folder(&format!("fixtures/cache-{part}-{key}"), |out| javac(jdk, out, &sources)).unwrap()
}

impl Program {
    fn new(jdk: &'static Jdk) -> Self {
        let program = Self { jdk, folder: tempfile::tempdir().unwrap() };
        run(Command::new("cp").arg("-r").arg(compiled("first", jdk)).arg(program.path("classes"))).succeeded().unwrap();
        program
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Every version of a class has the same date.
    fn put(&self, class: &str, version: &str) {
        let (name, classes) = (format!("{class}.class"), self.path("classes"));
        fs::copy(compiled(version, self.jdk).join(&name), classes.join(&name)).unwrap();
        File::open(classes.join(name)).unwrap().set_modified(UNIX_EPOCH).unwrap();
    }

    fn set_up<'c>(&self, vm: &'c mut Command, options: &[&str]) -> &'c mut Command {
        vm.env("XDG_CACHE_HOME", self.path("cache")).env("PHIN_OPTIONS", "-Xbatch -XX:CompileThreshold=500");
        vm.args(options).arg("-cp").arg(compiled("launcher", self.jdk)).arg("Launcher")
    }

    fn command(&self, options: &[&str]) -> Command {
        let mut command = phin().command(self.jdk);
        self.set_up(&mut command, options).arg(self.path("classes"));
        command
    }

    /// Whether the code of `Work.step` was restored the first time that it was needed.
    fn restores(&self, options: &[&str]) -> bool {
        let log = run(&mut self.command(&[options, &["-XX:+PrintCompilation"]].concat())).succeeded().unwrap().stdout;
        log.lines().find(|line| line.contains("Work::step")).expect("the method is hot").contains("restored")
    }

    fn cache_command(&self, arguments: &[&str]) -> String {
        let mut command = phin().command(self.jdk);
        run(command.env("XDG_CACHE_HOME", self.path("cache")).arg("cache").args(arguments)).succeeded().unwrap().stdout
    }

    fn has_kept(&self, number: u64) -> bool {
        let has = |file: &Path| fs::read(file).unwrap().windows(8).any(|bytes| bytes == number.to_le_bytes());
        fs::read_dir(self.path("cache/phin")).unwrap().any(|entry| has(&entry.unwrap().path()))
    }
}

fn program() -> Program {
    Program::new(jdks(17).last().unwrap())
}

#[test]
fn a_program_that_changes_between_runs_gives_hotspots_results_each_time() {
    const OPTIONS: [&str; 6] =
        ["-Dscale=4", "-Dlate=2500", "-Dkey=5", "-Dnegates=true", "-Ddiscounts=10", "-Ddiscounts=3000"];
    for (seed, jdk) in (0..).zip(jdks(17)) {
        let (program, mut random, mut options) = (Program::new(jdk), fastrand::Rng::with_seed(seed), Vec::new());
        let mut is_shadowed = false;
        for _ in 0..20 {
            same_as_java(jdk, |vm| {
                let shadowing = is_shadowed.then(|| compiled("second", jdk));
                program.set_up(vm, &options).args(shadowing).arg(program.path("classes"))
            });
            match random.usize(..8) {
                0 => is_shadowed = !is_shadowed,
                1..4 => program.put(CHANGING[random.usize(..CHANGING.len())], ["first", "second"][random.usize(..2)]),
                _ => options = OPTIONS.into_iter().filter(|_| random.usize(..4) == 0).collect(),
            }
        }
        program.restores(&options);
        assert!(program.restores(&options));
    }
}

#[test]
fn code_is_restored_until_what_it_was_made_from_changes_and_the_command_says_so() {
    let program = program();
    assert!(!program.restores(&[]));
    assert!(program.cache_command(&[]).contains("nothing had been kept"));
    assert!(program.restores(&[]) && program.restores(&["--gc-stress=501", "--explain=Late"]));
    assert!(!program.restores(&["-Dscale=9"]));
    assert!(program.cache_command(&[]).contains("a constant had another value"));
    program.put("Goods", "second");
    assert!(!program.restores(&[]));
    assert!(program.cache_command(&[]).contains("a class that the kept code needs had changed"));
    assert!(program.restores(&[]));

    fs::write(program.path("cache/phin/notes"), "").unwrap();
    program.cache_command(&["clear"]);
    assert_eq!(fs::read_dir(program.path("cache/phin")).unwrap().count(), 1);
}

#[test]
fn a_copy_of_the_cache_serves_a_copy_of_the_program() {
    let (first, second) = (program(), program());
    first.restores(&[]);
    run(Command::new("cp").arg("-r").arg(first.path("cache")).arg(second.path("cache"))).succeeded().unwrap();
    run(Command::new("chmod").args(["-R", "a-w"]).arg(second.path("cache"))).succeeded().unwrap();
    assert!(second.restores(&[]));
    run(Command::new("chmod").args(["-R", "u+w"]).arg(second.path("cache"))).succeeded().unwrap();
}

#[test]
fn a_class_that_lies_in_no_file_and_a_computed_key_stay_off_the_disk() {
    let (plain, scrambled) = (program(), program());
    plain.restores(&[]);
    assert!(plain.has_kept(FACTOR) && !plain.has_kept(KEY));

    let mut bytes = fs::read(scrambled.path("classes/Rate.class")).unwrap();
    bytes.reverse();
    fs::write(scrambled.path("classes/Rate.class"), bytes).unwrap();
    let option = format!("-Dscrambled={}", scrambled.path("classes/Rate.class").display());
    assert!(!scrambled.restores(&[&option]) && !scrambled.restores(&[&option]));
    assert!(!scrambled.has_kept(FACTOR));
}

#[test]
fn a_server_that_a_signal_stops_leaves_its_code() {
    let program = program();
    let mut server = program.command(&["-Dstays=true"]).stdout(Stdio::piped()).spawn().unwrap();
    assert!(BufReader::new(server.stdout.take().unwrap()).lines().any(|line| line.unwrap().starts_with("done")));
    run(Command::new("kill").arg(server.id().to_string())).succeeded().unwrap();
    server.wait().unwrap();
    assert!(program.restores(&[]));
}

#[test]
fn fifty_writers_at_once_leave_a_whole_cache() {
    let program = program();
    let writers: Vec<_> = (0..50).map(|_| program.command(&[]).stdout(Stdio::piped()).spawn().unwrap()).collect();
    let outputs: Vec<_> = writers.into_iter().map(|writer| writer.wait_with_output().unwrap()).collect();
    assert!(outputs.iter().all(|output| output.status.success() && output.stdout == outputs[0].stdout));
    assert!(program.restores(&[]));
    assert!(!program.cache_command(&[]).contains("damaged"));
}
