//! The answer to a tool that attaches, as `jcmd` and Mockito do: that phin does not implement this.
//!
//! The tool makes a file, sends SIGQUIT and waits for a socket. With no answer it would wait for ten seconds, and each
//! of its signals would put a thread dump on the program's standard output.

use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;
use std::{process, thread};

use phin_runtime::vm;

/// A status other than zero, and the text that the tool shows.
const REFUSAL: &[u8] = b"-1\nphin does not implement attaching to a running VM\n";
/// A request is a version, a command and three arguments, each ending in NUL.
const REQUEST_FIELDS: usize = 5;
const MAX_REQUEST_BYTES: u64 = 8 << 10;

#[derive(Default)]
struct Socket(OnceLock<PathBuf>);

/// Whether a tool sent this SIGQUIT to attach. If so, its socket is now there.
pub(crate) fn answer_if_asked() -> bool {
    let marker = format!(".attach_pid{}", process::id());
    let is_asked = [".", "/tmp"].iter().any(|folder| Path::new(folder).join(&marker).exists());
    is_asked && (vm().state::<Socket>().0.get().is_some() || listen().is_ok())
}

/// Removes the socket, if there is one.
pub(crate) fn close() {
    _ = vm().state::<Socket>().0.get().map(fs::remove_file);
}

fn listen() -> io::Result<()> {
    let socket = PathBuf::from(format!("/tmp/.java_pid{}", process::id()));
    // The tool refuses a socket that others may use, so it gets its name only once it is private.
    let unnamed = socket.with_extension("tmp");
    _ = fs::remove_file(&unnamed);
    let listener = UnixListener::bind(&unnamed)?;
    fs::set_permissions(&unnamed, Permissions::from_mode(0o600))?;
    let serve = move || listener.incoming().map_while(Result::ok).for_each(|tool| _ = refuse(&tool));
    thread::Builder::new().name("Attach Listener".into()).spawn(serve)?;
    fs::rename(unnamed, vm().state::<Socket>().0.get_or_init(|| socket))
}

fn refuse(mut tool: &UnixStream) -> io::Result<()> {
    tool.set_read_timeout(Some(Duration::from_secs(5)))?;
    // Closing a socket with a request unread would reset it, and the tool would not see the answer.
    let mut request = BufReader::new(tool.take(MAX_REQUEST_BYTES));
    for _ in 0..REQUEST_FIELDS {
        request.skip_until(0)?;
    }
    tool.write_all(REFUSAL)
}
