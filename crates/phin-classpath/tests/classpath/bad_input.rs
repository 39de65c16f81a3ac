use std::fs;

use phin_classpath::limits::MAX_NESTING;
use phin_classpath::{Application, ErrorKind, Jimage, Manifest, Source};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::support::{Scratch, jar, modular_jdks, text};

#[test]
fn a_file_that_is_no_jar_is_named_with_the_cause() {
    let scratch = Scratch::new();
    let whole = jar(&[("A.class", b"contents")]);
    let files: [(&[u8], &str); 3] = [(b"", "empty"), (b"<html>404</html>", "not a zip"), (&whole[..50], "cut short")];
    for (bytes, cause) in files {
        let path = scratch.write("bad.jar", bytes);
        for message in [Source::open(&path, 17).unwrap_err(), Source::probe(&path).unwrap_err()].map(|e| e.to_string())
        {
            assert!(message.contains("bad.jar") && message.contains(cause), "{message}");
        }
    }
}

#[test]
fn a_corrupt_entry_leaves_the_others_readable() {
    let scratch = Scratch::new();
    let mut bytes = jar(&[("A\x1b.class", b"needle"), ("B.class", b"sound")]);
    let at = bytes.windows(5).position(|window| window == b"sound").unwrap();
    bytes[at] = b'r';
    bytes[0] = b'?';
    let source = Source::open(scratch.write("a.jar", bytes), 17).unwrap();
    let message = source.read_class("A\x1b").unwrap_err().to_string();
    assert!(
        message.ends_with(r"a.jar: A\u{1b}.class: corrupt entry: its data is not where the directory says"),
        "{message}"
    );
    assert_eq!(text(&source, "B").unwrap(), "round", "Java reads an entry whose checksum is wrong");
}

#[test]
fn an_entry_past_the_size_limit_is_refused_unread() {
    const SIZE_IN_DIRECTORY: usize = 24;
    let scratch = Scratch::new();
    let mut bytes = jar(&[("A.class", b"small")]);
    let at = bytes.windows(4).position(|window| window == b"PK\x01\x02").unwrap() + SIZE_IN_DIRECTORY;
    bytes[at..at + 4].copy_from_slice(&3_000_000_000_u32.to_le_bytes());
    let source = Source::open(scratch.write("a.jar", bytes), 17).unwrap();
    assert!(matches!(source.read_class("A").unwrap_err().kind(), ErrorKind::TooLarge { size: 3_000_000_000, .. }));
}

#[test]
fn nesting_ends_at_the_limit() {
    let scratch = Scratch::new();
    let bytes = (0..=MAX_NESTING).fold(jar(&[]), |inner, _| jar(&[("inner.jar", &inner)]));
    let outer = Source::open(scratch.write("a.jar", bytes), 17).unwrap();
    let deepest = (0..MAX_NESTING).fold(outer, |source, _| source.open_nested("inner.jar", 17).unwrap());
    assert!(matches!(deepest.open_nested("inner.jar", 17).unwrap_err().kind(), ErrorKind::TooDeep));
}

/// An image of one class, `/m/A.class`, whose contents are `payload` under the named compressor.
fn tiny_image(compressor: &str, payload: &[u8], size: u8) -> Vec<u8> {
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<u8>>();
    let strings = format!("\0m\0A\0class\0{compressor}\0");
    let sizes = [payload.len() as u64, size.into()].map(u64::to_ne_bytes).concat();
    let contents = [&words(&[0xCAFE_FAFA])[..], &sizes, &words(&[11, 0]), &[1], payload].concat();
    let location = [1 << 3, 1, 3 << 3, 3, 4 << 3, 5, 6 << 3, contents.len() as u8, 7 << 3, size, 0];
    let index = words(&[0xCAFE_DADA, 1 << 16, 0, 1, 1, location.len() as u32, strings.len() as u32, u32::MAX, 0]);
    [&index[..], &location, strings.as_bytes(), &contents].concat()
}

fn damage(mut bytes: Vec<u8>, edits: &[(Index, u8)], cut: Option<Index>) -> Vec<u8> {
    edits.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
    bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len())));
    bytes
}

fn edits(most: usize) -> impl Strategy<Value = Vec<(Index, u8)>> {
    prop::collection::vec(any::<(Index, u8)>(), 1..most)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_jar_gives_an_entry_of_the_right_size_or_an_error(edits in edits(40), cut in prop::option::weighted(0.1, any::<Index>())) {
        static JAR: std::sync::LazyLock<std::path::PathBuf> =
            std::sync::LazyLock::new(|| modular_jdks()[0].home().join("lib/jrt-fs.jar"));
        let scratch = Scratch::new();
        let original = Source::open(&*JAR, 17).unwrap();
        let path = scratch.write("a.jar", damage(fs::read(&*JAR).unwrap(), &edits, cut));
        for source in Application::open(path, 17).iter().flat_map(|app| &app.class_path.sources) {
            for name in source.class_names().unwrap() {
                if let (Ok(Some(read)), Some(expected)) = (source.read_class(&name), original.read_class(&name).unwrap()) {
                    prop_assert_eq!(read.len(), expected.len(), "{}", name);
                }
            }
        }
    }

    #[test]
    fn a_damaged_image_never_panics(edits in edits(4), cut in prop::option::weighted(0.2, any::<Index>())) {
        let scratch = Scratch::new();
        // Three constants: the shared string "A", a class, and the shared descriptor "m" with no class in it.
        let payload = b"\xCA\xFE\xBA\xBE\0\0\0\x34\0\x04\x17\xA3\x07\0\x01\x19\xA1\xA0";
        let sound = tiny_image("compact-cp", payload, 21);
        let image = Jimage::open(scratch.write("sound", &sound)).unwrap();
        prop_assert_eq!(&image.find("m", "A.class").unwrap().read().unwrap()[10..], b"\x01\0\x01A\x07\0\x01\x01\0\x01m");

        if let Ok(image) = Jimage::open(scratch.write("damaged", damage(sound, &edits, cut))) {
            let _ = (image.find_class("p/A"), image.modules());
            image.resources().chain(image.find("m", "A.class")).for_each(|resource| drop(resource.read()));
        }
    }

    #[test]
    fn a_manifest_value_survives_any_folding(value in "[^\r\n]{0,200}", width in 1..80_usize) {
        let folded = value.as_bytes().chunks(width).collect::<Vec<_>>().join(&b"\r\n "[..]);
        let manifest = Manifest::parse(&[b"Key: ", &folded[..], b"\r\n"].concat()).unwrap();
        prop_assert_eq!(manifest.get("KEY"), Some(value.as_str()));
    }
}
