//! HotSpot's attach protocol, through which `jcmd`, `jstack` and `com.sun.tools.attach` call from outside.
//!
//! A tool makes a marker file, sends SIGQUIT and waits for a socket. Nothing listens until then.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `operations` | What each request does |
//! | `counters` | The file by which tools find running VMs |

pub(crate) mod counters;
mod operations;

use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process;
use std::time::Duration;

use parking_lot::Mutex;
use phin_runtime::prelude::*;
use phin_runtime::system;

use crate::{flags, service};

/// Where tools look, whatever `java.io.tmpdir` says.
const MEETING_PLACE: &str = "/tmp";
const PROTOCOL_VERSION: &str = "1";
/// The status by which a tool learns that it speaks another version.
const BAD_VERSION: i32 = 101;
const MAX_REQUEST_BYTES: u64 = 64 << 10;
/// Requests are served one at a time, so a tool that stalls must not keep the others out for good.
const PATIENCE: Duration = Duration::from_secs(30);

/// The files that this process has made for tools to find.
#[derive(Default)]
struct Presence {
    socket: Option<PathBuf>,
    counters: Option<counters::Published>,
    is_withdrawn: bool,
}

fn presence() -> parking_lot::MutexGuard<'static, Presence> {
    vm().state::<Mutex<Presence>>().lock()
}

fn socket_path() -> PathBuf {
    Path::new(MEETING_PLACE).join(format!(".java_pid{}", process::id()))
}

fn own_user() -> libc::uid_t {
    // SAFETY: Asking has no precondition.
    unsafe { libc::geteuid() }
}

/// The superuser could read the process's memory anyway.
fn is_trusted(user: libc::uid_t) -> bool {
    user == own_user() || user == 0
}

fn is_allowed() -> bool {
    !flags::is_on("DisableAttachMechanism")
}

/// Lets tools find this VM. It makes some system calls, so the thread that calls it should have nothing else to do.
pub fn announce() {
    let mut presence = presence();
    if presence.is_withdrawn {
        return;
    }
    if presence.socket.is_none() {
        // A killed process of the same number may have left its socket, which a tool would take for ours.
        _ = fs::remove_file(socket_path());
    }
    if flags::is_on("UsePerfData") && !flags::is_on("PerfDisableSharedMem") {
        // The VM runs as well without it.
        presence.counters = counters::publish(is_allowed()).ok();
    }
}

/// Removes the files by which tools find this VM.
pub(crate) fn withdraw() {
    let earlier = std::mem::replace(&mut *presence(), Presence { is_withdrawn: true, ..Presence::default() });
    _ = earlier.socket.map(fs::remove_file);
}

/// Listens from the start if the options ask for that, or if no signal could ask later.
pub(crate) fn listen_early() {
    if is_allowed() && (flags::is_on("StartAttachListener") || !vm().options.behaviour.handle_signals) {
        listen();
    }
}

/// Whether a tool sent this SIGQUIT to attach. If so, its socket is now there.
pub(crate) fn answer_if_asked() -> bool {
    let marker = format!(".attach_pid{}", process::id());
    let has_marker = |folder: &&str| fs::metadata(Path::new(folder).join(&marker)).is_ok_and(|it| is_trusted(it.uid()));
    let is_asked = is_allowed() && [".", MEETING_PLACE].iter().any(has_marker);
    if is_asked {
        listen();
    }
    is_asked
}

fn listen() {
    let mut presence = presence();
    // Something that tidies the folder may have removed the socket.
    if presence.is_withdrawn || presence.socket.as_ref().is_some_and(|socket| socket.exists()) {
        return;
    }
    match open_socket() {
        Ok(socket) => presence.socket = Some(socket),
        Err(error) => system::warn(format_args!("tools cannot attach: {}: {error}", socket_path().display())),
    }
}

fn open_socket() -> io::Result<PathBuf> {
    // The tool refuses a socket that others may use, so it gets its name only once it is private.
    let (socket, unnamed) = (socket_path(), socket_path().with_extension("tmp"));
    _ = fs::remove_file(&unnamed);
    let listener = UnixListener::bind(&unnamed)?;
    fs::set_permissions(&unnamed, Permissions::from_mode(0o600))?;
    // The tool also wants its own group, which the folder may have overridden.
    // SAFETY: Asking has no precondition.
    std::os::unix::fs::chown(&unnamed, None, Some(unsafe { libc::getegid() }))?;
    service::spawn("Attach Listener", move |env| {
        loop {
            // A failure concerns one tool, which sees its connection close.
            match env.blocking(|| listener.accept()) {
                Ok((tool, _)) => _ = env.scope(|env| serve(env, &tool)),
                Err(_) => env.blocking(|| std::thread::sleep(Duration::from_secs(1))),
            }
        }
    })?;
    fs::rename(unnamed, &socket).map(|()| socket)
}

fn serve(env: &mut Env, mut tool: &UnixStream) -> io::Result<()> {
    if !is_trusted(user_of(tool)?) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    tool.set_read_timeout(Some(PATIENCE))?;
    tool.set_write_timeout(Some(PATIENCE))?;
    let [version, name, arguments @ ..] = env.blocking(|| read_request(tool))?;
    let (status, text) = match version == PROTOCOL_VERSION {
        true => operations::perform(env, &name, &arguments).map_or_else(|text| (-1, text + "\n"), |text| (0, text)),
        false => (BAD_VERSION, String::new()),
    };
    env.blocking(|| writeln!(tool, "{status}").and_then(|()| tool.write_all(text.as_bytes())))
}

/// A request is a version, an operation and three arguments, each ending in NUL.
fn read_request(tool: impl Read) -> io::Result<[String; 5]> {
    let (mut input, mut fields) = (BufReader::new(tool.take(MAX_REQUEST_BYTES)), <[String; 5]>::default());
    for field in &mut fields {
        let mut bytes = Vec::new();
        input.read_until(0, &mut bytes)?;
        *field = String::from_utf8_lossy(bytes.strip_suffix(&[0]).ok_or(io::ErrorKind::UnexpectedEof)?).into();
    }
    Ok(fields)
}

fn user_of(tool: &UnixStream) -> io::Result<libc::uid_t> {
    let mut peer = libc::ucred { pid: 0, uid: libc::uid_t::MAX, gid: 0 };
    let (socket, mut size) = (tool.as_raw_fd(), size_of_val(&peer) as libc::socklen_t);
    // SAFETY: The option has this type, and both pointers are to locals.
    let status =
        unsafe { libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &raw mut size) };
    if status == 0 { Ok(peer.uid) } else { Err(io::Error::last_os_error()) }
}

#[cfg(test)]
mod tests {
    use super::read_request;

    #[test]
    fn a_request_must_have_all_five_fields_and_stay_within_the_limit() {
        assert_eq!(read_request(&b"1\0jcmd\0GC.run\0\0\0"[..]).unwrap(), ["1", "jcmd", "GC.run", "", ""]);
        assert!(read_request(&b"1\0jcmd\0GC.run\0\0"[..]).is_err());
        assert!(read_request(std::io::repeat(b'x')).is_err());
    }
}
