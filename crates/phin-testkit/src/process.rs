//! Running a program under a time limit, and measuring it.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fmt, mem, thread};

use anyhow::{Context, Result, ensure};

/// How a program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// With this exit status.
    Status(i32),
    /// By this signal.
    Signal(i32),
    /// At the time limit.
    TimedOut,
}

/// One run of a program.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// How it ended.
    pub end: End,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
    /// From start to end, by the clock.
    pub elapsed: Duration,
    /// The most resident memory that it, or a child that it waited for, had at once.
    pub peak_bytes: u64,
}

impl Outcome {
    /// This run if its status is 0, and otherwise an error with the end of its output.
    pub fn succeeded(self) -> Result<Self> {
        ensure!(self.end == End::Status(0), "{}\n{}", self.end, self.last_words());
        Ok(self)
    }

    /// The last lines of standard output, and the first of standard error, where a stack trace has its cause.
    pub fn last_words(&self) -> String {
        const LINES: usize = 25;
        let skipped = self.stdout.lines().count().saturating_sub(LINES);
        self.stdout.lines().skip(skipped).chain(self.stderr.lines().take(LINES)).collect::<Vec<_>>().join("\n")
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => write!(f, "exit status {status}"),
            Self::Signal(signal) => write!(f, "killed by signal {signal}"),
            Self::TimedOut => f.write_str("timed out"),
        }
    }
}

/// Runs `command` with no input, and kills it if it outlasts `limit`.
pub fn run(command: &mut Command, limit: Duration) -> Result<Outcome> {
    // Files, not pipes, so that a stray child of the program cannot keep us waiting.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let start = Instant::now();
    let mut child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let pid = child.id();

    let (finished, watch) = mpsc::channel::<()>();
    let watchdog = thread::spawn(move || {
        watch.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout) && child.kill().is_ok()
    });
    let (status, peak_bytes) = wait(pid)?;
    let elapsed = start.elapsed();
    drop(finished);
    let end = match status.code() {
        Some(status) => End::Status(status),
        None if watchdog.join().unwrap_or(false) => End::TimedOut,
        None => End::Signal(status.signal().unwrap_or_default()),
    };
    Ok(Outcome { end, stdout: contents(stdout)?, stderr: contents(stderr)?, elapsed, peak_bytes })
}

/// The standard library's `wait` does not tell what the child used.
fn wait(pid: u32) -> io::Result<(ExitStatus, u64)> {
    let mut status = 0;
    // SAFETY: `rusage` is all integers, for which zero is a value.
    let mut usage: libc::rusage = unsafe { mem::zeroed() };
    // SAFETY: both pointers are to live locals of the right types.
    if unsafe { libc::wait4(pid.cast_signed(), &mut status, 0, &mut usage) } < 0 {
        return Err(io::Error::last_os_error());
    }
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    Ok((ExitStatus::from_raw(status), usage.ru_maxrss as u64 * unit))
}

fn contents(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_a_status_from_a_signal_and_a_time_out() {
        let shell = |script, limit| run(Command::new("sh").args(["-c", script]), Duration::from_millis(limit)).unwrap();
        let outcome = shell("echo out; echo err >&2; exit 3", 60_000);
        assert_eq!((outcome.end, &*outcome.stdout, &*outcome.stderr), (End::Status(3), "out\n", "err\n"));
        assert_eq!(shell("kill -TERM $$", 60_000).end, End::Signal(libc::SIGTERM));
        assert_eq!(shell("exec sleep 60", 10).end, End::TimedOut);
    }
}
