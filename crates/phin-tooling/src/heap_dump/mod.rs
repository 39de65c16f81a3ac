//! Heap dumps in the HPROF format, for Eclipse MAT, VisualVM and their kin.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `records` | The format: records, segments and names |
//! | `contents` | Classes, objects, threads and roots |

mod contents;
mod records;

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use flate2::Compression;
use flate2::write::GzEncoder;
use phin_natives::{Native, Unused, native};
use phin_runtime::options::Stream;
use phin_runtime::prelude::*;
use phin_runtime::system::{bytes_of, text_of};

use crate::flags::{self, Setting};

/// Of `HotSpotDiagnostic`.
pub(crate) static NATIVES: &[Native] =
    &[native!("dumpHeap0", |env: &mut Env, _: Unused, path: Local, is_live: bool| {
        let (path, options) =
            (env.text(path), Options { collects_first: is_live, overwrites: false, compression: None });
        write(env, &path, options).map(drop).or_else(|error| env.throw_new("java/io/IOException", cause(&error)))
    })];

#[derive(Clone, Copy)]
pub(crate) struct Options {
    /// Whether what only weak references hold is left out. What nothing holds always is.
    pub collects_first: bool,
    pub overwrites: bool,
    pub compression: Option<Compression>,
}

pub(crate) fn compression_level(text: &str) -> Result<Compression, String> {
    let level = text.parse().ok().filter(|level| (1..=9).contains(level));
    level.map(Compression::new).ok_or_else(|| format!("Compression level out of range (1-9): {text}"))
}

/// Returns the size of the file. It has the program's secrets, so only its owner may read it.
fn write(env: &mut Env, path: &str, options: Options) -> io::Result<u64> {
    let (mut how, path) = (File::options(), bytes_of(path));
    how.write(true).create(true).truncate(true).create_new(!options.overwrites).mode(0o600);
    let file = env.blocking(|| how.open(path))?;
    if options.collects_first {
        env.collect_full();
    }
    let mut dump = |out: &mut dyn Write| env.stop_the_world(|world| contents::write(world, out));
    match options.compression {
        Some(level) => {
            let mut encoder = GzEncoder::new(&file, level);
            dump(&mut encoder).and_then(|()| encoder.try_finish())?;
        }
        None => dump(&mut &file)?,
    }
    file.metadata().map(|it| it.len())
}

/// As `strerror` has it.
fn cause(error: &io::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().into()
}

/// Writes a dump, and says how that went in HotSpot's words.
pub(crate) fn write_and_report(env: &mut Env, path: &str, options: Options) -> String {
    let start = Instant::now();
    let outcome = match write(env, path, options) {
        Ok(bytes) => format!("Heap dump file created [{bytes} bytes in {:.3} secs]", start.elapsed().as_secs_f64()),
        Err(error) => format!("Unable to create {path}: {}", cause(&error)),
    };
    format!("Dumping heap to {path} ...\n{outcome}\n")
}

/// `-XX:+HeapDumpOnOutOfMemoryError`.
pub(crate) fn out_of_memory(env: &mut Env, message: &str) {
    let flags = flags::all();
    if flags["HeapDumpOnOutOfMemoryError"].setting != Setting::Switch(true) {
        return;
    }
    let compression = compression_level(&flags["HeapDumpGzipLevel"].setting.to_string()).ok();
    let given = bytes_of(&crate::with_process_id(&flags["HeapDumpPath"].setting.to_string()));
    let usual = format!("java_pid{}.hprof{}", std::process::id(), if compression.is_some() { ".gz" } else { "" });
    let path = if given.is_empty() || Path::new(&given).is_dir() {
        Path::new(&given).join(usual)
    } else {
        PathBuf::from(given)
    };
    Stream::Stdout.print(format_args!("java.lang.OutOfMemoryError: {message}\n"));
    let report =
        write_and_report(env, &text_of(&path), Options { collects_first: false, overwrites: false, compression });
    Stream::Stdout.print(format_args!("{report}"));
}
