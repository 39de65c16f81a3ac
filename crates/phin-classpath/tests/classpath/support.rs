use std::fs;
use std::io::{Cursor, Write};
use std::path::PathBuf;

use phin_classpath::{ClassPath, Jdk, Source};
use zip::write::SimpleFileOptions;

pub const MANIFEST: &str = "META-INF/MANIFEST.MF";

/// The installed JDKs that have a runtime image.
pub fn modular_jdks() -> Vec<Jdk> {
    let jdks: Vec<Jdk> = Jdk::installed().into_iter().filter(|jdk| jdk.feature() >= 9).collect();
    assert!(!jdks.is_empty(), "no JDK found: `cargo xtask test` installs one");
    jdks
}

/// A jar of stored entries.
pub fn jar(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in entries {
        writer.start_file(*name, SimpleFileOptions::default()).unwrap();
        writer.write_all(contents).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// A folder that is removed with the test.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }
}

/// The contents of a class that a test made of text.
pub fn text(source: &Source, class: &str) -> Option<String> {
    source.read_class(class).unwrap().map(|bytes| String::from_utf8(bytes.into_owned()).unwrap())
}

pub fn short_names(class_path: &ClassPath) -> Vec<&str> {
    class_path.sources.iter().map(Source::short_name).collect()
}
