//! Running random programs on the mock VM, and comparing each result with HotSpot's.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use phin_classpath::Jdk;
use phin_testkit::random::{self, CALLS, METHODS};
use phin_testkit::{cached_folder, fingerprint, fixtures, javac};

use super::mock::Vm;

/// The compiled program for a seed, with what HotSpot prints for it in the file `expected`.
fn generated(seed: u64) -> PathBuf {
    let (jdk, source) = (Jdk::installed().pop().unwrap(), random::program(seed));
    let model = fixtures("interpreter/Model.java");
    let name = format!("fixtures/generated-{}", fingerprint((&source, std::fs::read(&model).unwrap())));
    let compile_and_run = |folder: &std::path::Path| {
        std::fs::write(folder.join("Generated.java"), &source)?;
        javac(&jdk, folder, [folder.join("Generated.java"), model])?;
        let mut command = phin_testkit::Vm::HotSpot.command(&jdk);
        let outcome = phin_testkit::run(command.arg("-cp").arg(folder).arg("Generated"), Duration::from_secs(120))?;
        Ok(std::fs::write(folder.join("expected"), outcome.succeeded()?.stdout)?)
    };
    cached_folder(&name, compile_and_run).unwrap()
}

/// Two seeds, or those that `PHIN_SEEDS` gives as `FIRST..END`.
fn seeds() -> Range<u64> {
    let given = std::env::var("PHIN_SEEDS").unwrap_or("0..2".into());
    let (first, end) = given.split_once("..").expect("PHIN_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Checks each seed's program on a VM that `new_vm` makes for its folder.
pub fn check_generated(new_vm: impl Fn(&Path) -> Vm) {
    for seed in seeds() {
        let folder = generated(seed);
        let expected = std::fs::read_to_string(folder.join("expected")).unwrap();
        let mut expected = expected.lines().map(|line| Ok(line.parse().unwrap()));
        let mut vm = new_vm(&folder);
        for name in (0..METHODS).map(|index| format!("m{index}")) {
            let method = vm.method("Generated", &name);
            for argument in 0..CALLS {
                assert_eq!(
                    Some(vm.call(method, argument)),
                    expected.next(),
                    "{name}({argument}) in {}",
                    folder.display()
                );
            }
        }
    }
}
