//! The file `/tmp/hsperfdata_USER/PID`, by which `jps` and `VirtualMachine.list` find a VM and learn what it runs.
//!
//! It is in version 2.0 of HotSpot's format for performance counters. phin publishes only constant strings.

use std::ffi::CStr;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use phin_natives::{Native, Unused, native};
use phin_runtime::exceptions::ILLEGAL_ARGUMENT;
use phin_runtime::prelude::*;
use phin_runtime::system;

use super::{MEETING_PLACE, own_user};

const FOLDER_PREFIX: &str = "hsperfdata_";
const PROLOGUE_BYTES: usize = 32;
const ENTRY_HEADER_BYTES: usize = 20;
const PUBLISHED_PROPERTIES: [&str; 6] =
    ["java.home", "java.class.path", "java.vm.name", "java.vm.vendor", "java.vm.version", "java.vm.info"];

/// Of `Perf`, for a tool that itself runs on phin.
pub(crate) static NATIVES: &[Native] = &[
    native!("attach0", |env: &mut Env, _: Unused, process: i32| attach(env, process)),
    native!("attach0", |env: &mut Env, _: Unused, _: Option<Local>, process: i32| attach(env, process)),
    native!("attach", |env: &mut Env, _: Unused, _: Option<Local>, process: i32| attach(env, process)),
    native!("detach", detach),
];

/// This VM's file, which is removed when this is dropped.
pub(super) struct Published {
    path: PathBuf,
    /// Its lock tells a VM in another namespace of processes that the file is in use.
    _file: File,
}

impl Drop for Published {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

pub(super) fn publish(is_attachable: bool) -> io::Result<Published> {
    let folder = Path::new(MEETING_PLACE).join(format!("{FOLDER_PREFIX}{}", user_name()?));
    _ = DirBuilder::new().mode(0o755).create(&folder);
    if safe_owner(&folder) != Some(own_user()) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    remove_stale_files(&folder)?;
    let path = folder.join(std::process::id().to_string());
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
    try_lock(&file);
    let written = file.write_all(&encode(&counters(is_attachable), system::page_size() as usize));
    let published = Published { path, _file: file };
    written.map(|()| published)
}

fn user_name() -> io::Result<String> {
    let (mut text, mut found) = ([0; 4096], std::ptr::null_mut());
    // SAFETY: The entry and its text are ours to write, and the name is read only if there is an entry.
    unsafe {
        let mut entry = std::mem::zeroed::<libc::passwd>();
        libc::getpwuid_r(own_user(), &raw mut entry, text.as_mut_ptr(), text.len(), &raw mut found);
        let name = (!found.is_null()).then(|| CStr::from_ptr(entry.pw_name).to_string_lossy().into_owned());
        name.ok_or(io::ErrorKind::NotFound.into())
    }
}

/// Who owns a folder, unless it is a link or others may write to it.
fn safe_owner(folder: &Path) -> Option<libc::uid_t> {
    fs::symlink_metadata(folder).ok().filter(|it| it.is_dir() && it.mode() & 0o022 == 0).map(|it| it.uid())
}

fn try_lock(file: &File) -> bool {
    // SAFETY: The file is open.
    unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX | libc::LOCK_NB) == 0 }
}

fn exists(process: libc::pid_t) -> bool {
    // SAFETY: Signal zero is not sent.
    process > 0
        && (unsafe { libc::kill(process, 0) } == 0 || io::Error::last_os_error().raw_os_error() != Some(libc::ESRCH))
}

/// A VM that is killed leaves its file, and by convention the next to start removes it.
fn remove_stale_files(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)?.flatten() {
        let Some(process) = entry.file_name().to_str().and_then(|name| name.parse::<i32>().ok()) else { continue };
        let has_ended = process as u32 == std::process::id() || !exists(process);
        if has_ended && open(&entry.path()).is_ok_and(|file| try_lock(&file)) {
            _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}

fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

fn counters(is_attachable: bool) -> Vec<(String, String)> {
    let options = &vm().options;
    let own = [
        ("sun.rt.javaCommand", options.properties.get("sun.java.command").cloned().unwrap_or_default()),
        ("java.rt.vmArgs", options.vm_arguments.join(" ")),
        ("java.rt.vmFlags", String::new()),
        ("sun.rt.jvmCapabilities", format!("{:0<64}", u8::from(is_attachable))),
    ];
    let properties = jdk::properties::system_properties().into_iter();
    let properties = properties.filter(|(name, _)| PUBLISHED_PROPERTIES.contains(&name.as_str()));
    let properties = properties.map(|(name, value)| (format!("java.property.{name}"), value));
    own.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(properties).collect()
}

/// A whole number of pages, since a reader maps the file.
fn encode(counters: &[(String, String)], page_bytes: usize) -> Vec<u8> {
    const SUPPORTED: u8 = 1;
    const STRING_UNITS: u8 = 5;
    const CONSTANT: u8 = 1;
    let word = |number: usize| (number as u32).to_le_bytes();
    let mut entries = Vec::new();
    for (name, value) in counters {
        let (start, value_offset) = (entries.len(), ENTRY_HEADER_BYTES + name.len() + 1);
        let length = (value_offset + value.len() + 1).next_multiple_of(8);
        let description = [b'B', SUPPORTED, STRING_UNITS, CONSTANT];
        let header = [word(length), word(ENTRY_HEADER_BYTES), word(value.len() + 1), description, word(value_offset)];
        entries.extend([header.as_flattened(), name.as_bytes(), &[0], value.as_bytes()].concat());
        entries.resize(start + length, 0);
    }
    // Little-endian, version 2.0, and ready to be read.
    let (magic, form, used) = ([0xCA, 0xFE, 0xC0, 0xC0], [1, 2, 0, 1], PROLOGUE_BYTES + entries.len());
    let prologue = [magic, form, word(used), word(0), word(0), word(0), word(PROLOGUE_BYTES), word(counters.len())];
    let mut file = [prologue.as_flattened(), &entries].concat();
    file.resize(used.next_multiple_of(page_bytes), 0);
    file
}

/// Maps the file of the VM in `process`, which may be a HotSpot. Zero stands for this one.
fn attach(env: &mut Env, process: i32) -> JavaResult<Local> {
    let process = if process == 0 { std::process::id() as i32 } else { process };
    if !exists(process) {
        return env.throw_new(ILLEGAL_ARGUMENT, "Process not found");
    }
    match env.blocking(|| find_file(process).and_then(|file| map(&file))) {
        Some((address, length)) => jdk::new_direct_buffer(env, address, length),
        None => env.throw_new(ILLEGAL_ARGUMENT, "Could not map vmid to user Name"),
    }
}

fn find_file(process: i32) -> Option<File> {
    let folders = fs::read_dir(MEETING_PLACE).ok()?.flatten();
    let folders = folders.filter(|entry| entry.file_name().to_string_lossy().starts_with(FOLDER_PREFIX));
    let folders = folders.map(|entry| entry.path()).filter(|folder| safe_owner(folder).is_some());
    let files = folders.filter_map(|folder| open(&folder.join(process.to_string())).ok());
    files.max_by_key(|file| file.metadata().map_or(0, |it| it.ctime()))
}

/// The mappings that `attach` has made, by address.
type Mappings = parking_lot::Mutex<rustc_hash::FxHashMap<usize, memmap2::MmapMut>>;

fn map(file: &File) -> Option<(usize, usize)> {
    // SAFETY: Only Java code reads it, and it expects the owner to write meanwhile. Its own writes stay private.
    let mapping = unsafe { memmap2::MmapOptions::new().map_copy(file) }.ok().filter(|it| !it.is_empty())?;
    let place = (mapping.as_ptr() as usize, mapping.len());
    vm().state::<Mappings>().lock().insert(place.0, mapping);
    Some(place)
}

/// The library calls it once nothing can reach the buffer.
fn detach(env: &mut Env, _: Unused, buffer: Local) {
    let address: u64 = env.get(buffer, &jdk::buffer::ADDRESS);
    vm().state::<Mappings>().lock().remove(&(address as usize));
}
