//! Checking and a run's story both use advice, and neither knows the other.

use phin_testkit::entries_of;

#[test]
fn imports_run_one_way() {
    for part in ["advice", "check", "story"] {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(part);
        for (file, bytes) in entries_of(&folder).unwrap() {
            let text = String::from_utf8(bytes).unwrap();
            // The crate's root exports the checker's types, so the others name a part after `crate::`.
            let used =
                text.split("crate::").skip(1).map(|rest| rest.split(|c: char| !c.is_alphabetic()).next().unwrap());
            for name in used {
                let is_checkers = part != "check" && !["advice", "words", part].contains(&name);
                assert!((name != "story" || part == "story") && !is_checkers, "{part}/{file} uses crate::{name}");
            }
        }
    }
}
