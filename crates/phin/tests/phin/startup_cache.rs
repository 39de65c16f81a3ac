//! The start-up cache changes nothing but time.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use phin_classpath::Jdk;
use phin_testkit::Vm;

use crate::harness::{classes, jdks, pack, phin, run, same_as_java};

fn run_program(name: &str, jdk: &Jdk, cache: &Path, phin_options: &str) {
    let classes = classes(&format!("programs/{name}"), jdk);
    same_as_java(jdk, |vm| {
        vm.env("XDG_CACHE_HOME", cache).env("PHIN_OPTIONS", phin_options);
        vm.args(["-XX:ActiveProcessorCount=2", "-cp"]).arg(&classes).arg(name)
    });
}

/// The files of a kind, in order of name.
fn files(cache: &Path, kind: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(cache.join("phin")).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = all.filter(|path| path.file_name().unwrap().to_str().unwrap().starts_with(kind)).collect();
    files.sort();
    files
}

/// Tells a file from one that has taken its place.
fn versions(cache: &Path) -> Vec<(u64, i64)> {
    early_files(cache).iter().map(|file| file.metadata().unwrap()).map(|it| (it.ino(), it.mtime_nsec())).collect()
}

/// The files that every run needs. Whether a short one has compiled code depends on timing.
fn early_files(cache: &Path) -> Vec<PathBuf> {
    ["boot", "code", "image", "plan"].iter().flat_map(|kind| files(cache, kind)).collect()
}

/// A cache that two runs of `Lambdas` have filled. The first makes the image, and the second the plans.
fn filled_on(jdk: &Jdk) -> tempfile::TempDir {
    let cache = tempfile::tempdir().unwrap();
    (0..2).for_each(|_| run_program("Lambdas", jdk, cache.path(), ""));
    cache
}

fn filled() -> (&'static Jdk, tempfile::TempDir) {
    let jdk = jdks(17).next().unwrap();
    (jdk, filled_on(jdk))
}

#[test]
fn it_is_written_once_and_used_while_objects_move() {
    for jdk in jdks(8) {
        let (cache, images) = (filled_on(jdk), usize::from(jdk.feature() >= 17));
        assert_eq!(["boot", "code", "image", "plan"].map(|kind| files(cache.path(), kind).len()), [1, 1, images, 1]);
        let written = versions(cache.path());
        run_program("Lambdas", jdk, cache.path(), "--gc-stress=53");
        assert_eq!(versions(cache.path()), written);
    }
}

#[test]
fn the_module_system_is_the_same_from_its_image_which_holds_nothing_of_the_run() {
    for jdk in jdks(17) {
        let cache = tempfile::tempdir().unwrap();
        run_program("BootLayer", jdk, cache.path(), "");
        let (image, written) = (files(cache.path(), "image").remove(0), versions(cache.path()));
        run_program("BootLayer", jdk, cache.path(), "");
        // An image that did not fit would have been made again.
        assert!(versions(cache.path()).contains(&written[1]));
        let text = String::from_utf8_lossy(&fs::read(image).unwrap()).into_owned();
        let private = [jdk.root(), phin_testkit::workspace(), Path::new("BootLayer.")];
        assert!(text.contains("java.logging") && !private.iter().any(|path| text.contains(path.to_str().unwrap())));

        let classes = classes("programs/BootLayer", jdk);
        let opened = same_as_java(jdk, |vm| {
            vm.env("XDG_CACHE_HOME", cache.path()).arg("--add-opens=java.base/java.lang=ALL-UNNAMED");
            vm.arg("-cp").arg(&classes).arg("BootLayer")
        });
        assert!(opened.stdout.ends_with("[true]\n"), "{}", opened.stdout);
    }
}

#[test]
fn programs_share_the_code_and_add_to_it() {
    let (jdk, cache) = filled();
    let size = || files(cache.path(), "code").iter().map(|file| file.metadata().unwrap().len()).collect::<Vec<_>>();
    let before = size();
    run_program("FileIo", jdk, cache.path(), "");
    assert!(size().len() == 1 && size() > before);
    assert_eq!(files(cache.path(), "plan").len(), 2);
}

#[test]
fn damaged_files_are_replaced() {
    let (jdk, cache) = filled();
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.iter_mut().step_by(997).for_each(|byte| *byte ^= 0x40),
        |bytes| bytes.fill(0xFF),
        Vec::clear,
    ];
    for damage in damages {
        let damaged = early_files(cache.path()).into_iter().map(|file| {
            let mut bytes = fs::read(&file).unwrap();
            damage(&mut bytes);
            fs::write(&file, &bytes).unwrap();
            (file, bytes)
        });
        let damaged: Vec<_> = damaged.collect();
        (0..2).for_each(|_| run_program("Lambdas", jdk, cache.path(), ""));
        damaged.iter().for_each(|(file, bytes)| assert!(fs::read(file).unwrap() != *bytes, "{}", file.display()));
    }
}

#[test]
fn a_file_that_others_may_write_is_not_trusted() {
    let (jdk, cache) = filled();
    let code = files(cache.path(), "code").remove(0);
    fs::set_permissions(&code, fs::Permissions::from_mode(0o666)).unwrap();
    run_program("Lambdas", jdk, cache.path(), "");
    assert_eq!(code.metadata().unwrap().mode() & 0o777, 0o600);
}

#[test]
fn a_copy_of_the_executable_shares_the_files_and_another_build_has_its_own() {
    let ((jdk, cache), Vm::Phin(program)) = (filled(), phin()) else { return };
    let copy = cache.path().join("copy");
    // A child that another test forks meanwhile must not inherit the copy while it is open for writing.
    run(std::process::Command::new("cp").arg(program).arg(&copy)).succeeded().unwrap();
    let code_files = || {
        let mut command = Vm::Phin(copy.clone()).command(jdk);
        run(command.env("XDG_CACHE_HOME", cache.path()).arg("-version")).succeeded().unwrap();
        files(cache.path(), "code").len()
    };
    assert_eq!(code_files(), 1);

    // The header of the note that holds the build's id, of 20 bytes.
    let note = b"\x04\0\0\0\x14\0\0\0\x03\0\0\0GNU\0";
    let id = fs::read(&copy).unwrap().windows(note.len()).position(|bytes| bytes == note).unwrap() + note.len();
    let mut overwrite = std::process::Command::new("dd");
    overwrite.args(["if=/dev/zero", "bs=1", "count=20", "conv=notrunc", &format!("seek={id}")]);
    run(overwrite.arg(format!("of={}", copy.display()))).succeeded().unwrap();
    assert_eq!(code_files(), 2);
}

#[test]
fn a_plan_from_a_run_that_did_little_gives_way() {
    let (jdk, cache) = (jdks(17).next().unwrap(), tempfile::tempdir().unwrap());
    let plan_size = |options| {
        run_program_quietly(jdk, cache.path(), options);
        files(cache.path(), "plan").first().map(|plan| plan.metadata().unwrap().len())
    };
    assert_eq!(plan_size(&["--dry-run"]), None);
    let short = plan_size(&["--dry-run"]).unwrap();
    assert_eq!(plan_size(&[]), None);
    assert!(plan_size(&[]).unwrap() > short * 3 / 2);
}

fn run_program_quietly(jdk: &Jdk, cache: &Path, options: &[&str]) {
    let mut command = phin().command(jdk);
    command.env("XDG_CACHE_HOME", cache).args(options).args(["-XX:ActiveProcessorCount=2", "-cp"]);
    run(command.arg(classes("programs/Lambdas", jdk)).arg("Lambdas")).succeeded().unwrap();
}

#[test]
fn a_cache_that_cannot_be_written_or_is_turned_off_does_no_harm() {
    let (jdk, file, cache) =
        (jdks(17).next().unwrap(), tempfile::NamedTempFile::new().unwrap(), tempfile::tempdir().unwrap());
    run_program("Lambdas", jdk, file.path(), "");
    run_program("Lambdas", jdk, cache.path(), "-Xshare:off");
    assert!(files(cache.path(), "").is_empty());
}

#[test]
fn classes_that_an_agent_changes_or_supplies_neither_use_it_nor_enter_it() {
    let (jdk, folder) = (jdks(17).next().unwrap(), tempfile::tempdir().unwrap());
    let manifest = "Main-Class: LeapYear\nLauncher-Agent-Class: LeapYear\n";
    pack(jdk, &folder.path().join("app.jar"), manifest, &classes("agents/LeapYear", jdk));
    for version in ["1", "2"] {
        let out = folder.path().join(version);
        fs::create_dir(&out).unwrap();
        let source = format!("public class Helper {{ public static int version() {{ return {version}; }} }}");
        fs::write(out.join("Helper.java"), source).unwrap();
        phin_testkit::javac(jdk, &out, [out.join("Helper.java")]).unwrap();
        pack(jdk, &out.with_extension("jar"), "", &out);
    }
    let sequences = [
        [("longer", "367"), ("plain", "366")],
        [("plain", "366"), ("longer", "367")],
        [("1.jar", "1"), ("2.jar", "2")],
    ];
    for sequence in sequences {
        let cache = tempfile::tempdir().unwrap();
        for (argument, answer) in sequence {
            let mut command = phin().command(jdk);
            command.env("XDG_CACHE_HOME", cache.path()).current_dir(&folder).args(["-jar", "app.jar", argument]);
            assert_eq!(run(&mut command).stdout.lines().last(), Some(answer), "in {sequence:?}");
        }
    }
}

#[test]
fn what_other_programs_have_added_stays_out_of_a_small_ones_memory() {
    let (jdk, cache) = (jdks(17).next().unwrap(), tempfile::tempdir().unwrap());
    let run_with_cache = |arguments: &[&std::ffi::OsStr]| {
        run(phin().command(jdk).env("XDG_CACHE_HOME", cache.path()).args(arguments)).succeeded().unwrap()
    };
    let hello = classes("programs/Hello", jdk);
    let peak = || {
        (0..3).map(|_| run_with_cache(&["-cp".as_ref(), hello.as_ref(), "Hello".as_ref()]).peak_bytes).min().unwrap()
    };
    let size = || files(cache.path(), "code")[0].metadata().unwrap().len();
    peak();
    let (peak_before, size_before) = (peak(), size());
    for name in ["Streams", "Management", "Sockets", "FileIo"] {
        run_with_cache(&["-cp".as_ref(), hello.as_ref(), name.as_ref()]);
    }
    let (added, growth) = (size() - size_before, peak().saturating_sub(peak_before));
    assert!(added > 1 << 20 && growth < added / 2, "{added} bytes more in the cache take {growth} in memory");
}
