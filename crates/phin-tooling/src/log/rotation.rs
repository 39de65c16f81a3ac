//! A log file that is renamed to `NAME.0`, `NAME.1` and so on when it is full, and when a VM starts.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

const MAX_FILES: u32 = 1000;

#[derive(Clone, Copy)]
pub(super) struct Rotation {
    /// How many old files are kept. With none, the file grows without limit.
    files: u32,
    /// Zero is no limit.
    bytes: u64,
}

impl Default for Rotation {
    fn default() -> Self {
        Self { files: 5, bytes: 20 << 20 }
    }
}

impl Rotation {
    /// `None` if the setting is unknown or malformed.
    pub fn apply(&mut self, setting: &str) -> Option<()> {
        match setting.to_ascii_lowercase().split_once('=')? {
            ("filecount", count) => self.files = count.parse().ok().filter(|&count| count <= MAX_FILES)?,
            ("filesize", size) => {
                let scaled = |(suffix, shift)| Some((size.strip_suffix(suffix)?, shift));
                let (digits, shift) =
                    [('k', 10), ('m', 20), ('g', 30)].into_iter().find_map(scaled).unwrap_or((size, 0));
                self.bytes = digits.parse::<u64>().ok()?.checked_mul(1 << shift)?;
            }
            // No message has more than one line.
            ("foldmultilines", "true" | "false") => {}
            _ => return None,
        }
        Some(())
    }
}

pub(super) struct RotatingFile {
    path: PathBuf,
    rotation: Rotation,
    file: File,
    written: u64,
    /// The number that the file gets when it is full.
    next: u32,
}

impl RotatingFile {
    pub fn create(path: PathBuf, mut rotation: Rotation) -> io::Result<Self> {
        let existing = fs::symlink_metadata(&path).ok();
        // A pipe, a device or a link such as `/dev/stdout` stays where it is.
        if existing.as_ref().is_some_and(|it| !it.is_file()) {
            rotation.files = 0;
        }
        let age = |&number: &u32| fs::metadata(archive(&path, rotation, number)).and_then(|it| it.modified()).ok();
        let mut next = (0..rotation.files).min_by_key(age).unwrap_or(0);
        if existing.is_some() && rotation.files > 0 {
            fs::rename(&path, archive(&path, rotation, next))?;
            next = (next + 1) % rotation.files;
        }
        Ok(Self { file: File::create(&path)?, path, rotation, written: 0, next })
    }
}

fn archive(path: &std::path::Path, rotation: Rotation, number: u32) -> PathBuf {
    let (mut name, digits) = (path.as_os_str().to_owned(), (rotation.files - 1).to_string().len());
    name.push(format!(".{number:0digits$}"));
    name.into()
}

impl Write for RotatingFile {
    /// Takes a whole line, so that none is split between two files.
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.file.write_all(line)?;
        self.written += line.len() as u64;
        if self.rotation.files > 0 && (1..=self.written).contains(&self.rotation.bytes) {
            fs::rename(&self.path, archive(&self.path, self.rotation, self.next))?;
            (self.file, self.written, self.next) =
                (File::create(&self.path)?, 0, (self.next + 1) % self.rotation.files);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_earlier_log_is_kept_and_the_oldest_file_makes_way() {
        let folder = tempfile::tempdir().unwrap();
        let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
        fs::write(folder.path().join("gc.log"), "earlier").unwrap();
        let mut log = RotatingFile::create(folder.path().join("gc.log"), Rotation { files: 2, bytes: 4 }).unwrap();
        ["ab", "cd", "e"].iter().for_each(|line| log.write_all(line.as_bytes()).unwrap());
        assert_eq!(["gc.log.0", "gc.log.1", "gc.log"].map(read), ["earlier", "abcd", "e"]);
        log.write_all(b"fgh").unwrap();
        assert_eq!(["gc.log.0", "gc.log.1", "gc.log"].map(read), ["efgh", "abcd", ""]);
    }
}
