//! `--trace`: the Trace Event format's array form, which may end without its bracket and so survives a kill.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use phin_diagnose::story::{Activity, Edge, Step};
use phin_linker::LoaderKind;

/// While the JDK boots, events are written in pieces of about this size.
const PIECE_BYTES: usize = 64 << 10;

pub struct Trace {
    path: PathBuf,
    stream: Mutex<Stream>,
}

struct Stream {
    /// It is gone once the trace has ended or failed.
    file: Option<File>,
    failure: Option<io::Error>,
    /// Whole events that have not been written yet.
    pending: Vec<u8>,
    /// Each keeps the name that it had first, since `main` ends as `DestroyJavaVM`.
    named_threads: HashSet<u64>,
    /// A loader other than the bootstrap one has been at work.
    has_booted: bool,
}

impl Trace {
    pub fn create(path: &Path) -> Result<Self> {
        let mut file = super::create("trace", path)?;
        let opening = br#"[{"name":"process_name","ph":"M","pid":1,"args":{"name":"phin"}}"#;
        file.write_all(opening).map_err(|cause| super::failure("trace", path, &cause))?;
        let (failure, pending, named_threads) = Default::default();
        let stream = Stream { file: Some(file), failure, pending, named_threads, has_booted: false };
        Ok(Self { path: path.into(), stream: Mutex::new(stream) })
    }

    pub fn record(&self, step: &Step<'_>) {
        let mut stream = self.stream.lock().unwrap_or_else(PoisonError::into_inner);
        if step.activity != Activity::Run {
            stream.append(step).expect("memory takes any write");
        }
        stream.has_booted |= step.loader.kind != LoaderKind::Boot;
        if stream.pending.len() >= PIECE_BYTES || stream.has_booted && !can_wait(step) {
            stream.flush();
        }
    }

    pub fn finish(&self) -> Result<()> {
        let mut stream = self.stream.lock().unwrap_or_else(PoisonError::into_inner);
        stream.pending.extend(b"\n]\n");
        stream.flush();
        stream.file = None;
        stream.failure.take().map_or(Ok(()), |cause| Err(super::failure("trace", &self.path, &cause)))
    }
}

/// Whether it may wait for the next write: another step comes at once, or it is a detail of one of the JDK's classes.
fn can_wait(step: &Step<'_>) -> bool {
    let is_boot = step.loader.kind == LoaderKind::Boot;
    match (step.activity, step.edge) {
        (Activity::Define | Activity::Verify, Edge::Begin) | (Activity::Verify, Edge::Succeeded) => true,
        (Activity::Initialize, Edge::Begin) | (Activity::Load, Edge::Begin | Edge::Failed) => is_boot,
        (Activity::Define | Activity::Link | Activity::Run, _) => is_boot,
        _ => false,
    }
}

fn write_text(out: &mut Vec<u8>, key: &str, text: &str) -> io::Result<()> {
    [b"\"", key.as_bytes(), b"\":"].into_iter().for_each(|part| out.extend_from_slice(part));
    Ok(serde_json::to_writer(out, text)?)
}

impl Stream {
    fn flush(&mut self) {
        if let Some(Err(cause)) = self.file.as_mut().map(|file| file.write_all(&self.pending)) {
            (self.file, self.failure) = (None, Some(cause));
        }
        self.pending.clear();
    }

    fn append(&mut self, step: &Step<'_>) -> io::Result<()> {
        let (out, thread) = (&mut self.pending, step.thread.0);
        if self.named_threads.insert(thread) {
            write!(out, ",\n{{\"name\":\"thread_name\",\"ph\":\"M\",\"pid\":1,\"tid\":{thread},\"args\":{{")?;
            write_text(out, "name", step.thread_name)?;
            out.extend(b"}}");
        }
        let phase = match step.edge {
            Edge::Begin => 'B',
            Edge::Succeeded | Edge::Failed => 'E',
            Edge::Instant => 'i',
        };
        let (micros, nanos) = (step.at.as_micros(), step.at.subsec_nanos() % 1000);
        write!(out, ",\n{{\"ph\":\"{phase}\",\"pid\":1,\"tid\":{thread},\"ts\":{micros}.{nanos:03},")?;
        if phase != 'E' {
            write_text(out, "name", &[step.activity.name(), " ", step.name].concat())?;
            out.push(b',');
            write_text(out, "cat", step.activity.name())?;
            out.push(b',');
        }
        out.extend(b"\"args\":{");
        match (step.edge, step.source) {
            (Edge::Failed, _) => out.extend(b"\"failed\":true"),
            (Edge::Succeeded, Some(source)) if step.activity == Activity::Define => write_text(out, "source", source)?,
            (Edge::Succeeded, _) => {}
            _ => write_text(out, "loader", &step.loader.name)?,
        }
        step.reason.into_iter().try_for_each(|reason| write!(out, ",\"reason\":\"{reason:?}\""))?;
        out.extend(b"}}");
        Ok(())
    }
}
