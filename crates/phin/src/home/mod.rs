//! `phin home`: a `JAVA_HOME` whose tools run on phin.
//!
//! `bin/java` is a copy of this program, not a link to it, so that a build tool which resolves links to find a JDK's
//! home still arrives here. The other tools are links to that copy, and everything else is a link into the JDK,
//! except for HotSpot's own library.

mod tools;

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use phin_classpath::Jdk;

pub use tools::Tool;

const USAGE: &str = "Usage: phin home [--jdk HOME] DIR

Makes DIR a JAVA_HOME whose java, javac, jar and other tools run on phin, with the class library of the JDK.";

/// The link to the JDK, which also marks a folder as ours.
const JDK_LINK: &str = "phin-jdk";

const VM_LIBRARY: &str = "libjvm.so";
/// JDK 8 has it deepest, in `lib/amd64/server`.
const LIBRARY_DEPTH: usize = 3;
/// What the build script makes of `refusing_library.rs`.
const REFUSING_LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libjvm.so"));

/// A folder that `phin home` made.
pub struct Home(PathBuf);

impl Home {
    /// The home that this program is the `bin/java` of, if any.
    pub fn of_this_program() -> Option<Self> {
        Self::at(env::current_exe().ok()?.parent()?.parent()?)
    }

    fn at(folder: &Path) -> Option<Self> {
        folder.join(JDK_LINK).is_symlink().then(|| Self(folder.into()))
    }

    /// The JDK that it was made from.
    pub fn jdk(&self) -> PathBuf {
        self.0.join(JDK_LINK)
    }

    /// The value of `java.home`, which on JDK 8 is the `jre` folder.
    pub fn java_home(&self, jdk: &Jdk) -> PathBuf {
        if jdk.home() == jdk.root() { self.0.clone() } else { self.0.join("jre") }
    }
}

pub fn main(arguments: &[OsString]) -> i32 {
    let flags: Vec<&str> = arguments.iter().map(|argument| argument.to_str().unwrap_or_default()).collect();
    let (jdk, folder) = match flags[..] {
        ["-h" | "--help"] => {
            println!("{USAGE}");
            return 0;
        }
        [folder] if !folder.starts_with('-') => (None, &arguments[0]),
        ["--jdk", _, _] => (Some(Path::new(&arguments[1])), &arguments[2]),
        [_, "--jdk", _] => (Some(Path::new(&arguments[2])), &arguments[0]),
        [jdk, _] if jdk.starts_with("--jdk=") => (jdk.strip_prefix("--jdk=").map(Path::new), &arguments[1]),
        _ => {
            eprintln!("{USAGE}");
            return 2;
        }
    };
    match create(jdk, Path::new(folder)) {
        Ok((home, jdk)) => {
            println!("{} runs JDK {} on phin. Set JAVA_HOME to it.", home.0.display(), jdk.version());
            0
        }
        Err(error) => {
            eprintln!("Error: cannot make {} a JAVA_HOME: {error:#}", folder.display());
            1
        }
    }
}

fn create(jdk: Option<&Path>, folder: &Path) -> Result<(Home, Jdk)> {
    let mut jdk = Jdk::find(jdk)?;
    // JAVA_HOME may well be the folder that is about to be made again.
    if let Some(home) = Home::at(jdk.root()) {
        jdk = Jdk::open(home.jdk())?;
    }
    fs::create_dir_all(folder)?;
    let home = Home(folder.canonicalize()?);
    let program = env::current_exe().context("cannot find phin's own file")?;
    ensure!(!program.starts_with(&home.0), "this phin is inside it");
    if Home::at(&home.0).is_some() {
        clear(&home.0)?;
    } else if fs::read_dir(&home.0)?.next().is_some() {
        bail!("it is not empty, and `phin home` did not make it");
    }

    symlink(jdk.root(), home.jdk())?;
    mirror(jdk.root(), &home.0)?;
    fs::copy(program, home.0.join("bin/java"))?;
    for tool in Tool::all().filter(|tool| jdk.tool(tool.name).exists()) {
        symlink("java", home.0.join("bin").join(tool.name))?;
    }
    if jdk.home() != jdk.root() {
        mirror(jdk.home(), &home.java_home(&jdk))?;
        symlink("../../bin/java", home.java_home(&jdk).join("bin/java"))?;
    }
    Ok((home, jdk))
}

/// Gives `folder` an empty `bin`, and links to all else in `original` that holds no part of HotSpot.
fn mirror(original: &Path, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder.join("bin"))?;
    for entry in fs::read_dir(original)? {
        let name = entry?.file_name();
        if name == "lib" {
            mirror_libraries(&original.join(&name), &folder.join(&name), LIBRARY_DEPTH)?;
        } else if name != "bin" && name != "jre" {
            symlink(original.join(&name), folder.join(&name))?;
        }
    }
    Ok(())
}

/// Links to `original`, unless HotSpot's library is within `depth` folders of it. That gives way to one that refuses.
fn mirror_libraries(original: &Path, copy: &Path, depth: usize) -> Result<()> {
    if original.ends_with(VM_LIBRARY) {
        return Ok(fs::write(copy, REFUSING_LIBRARY)?);
    }
    if !holds_vm_library(original, depth) {
        return Ok(symlink(original, copy)?);
    }
    fs::create_dir_all(copy)?;
    fs::read_dir(original)?.try_for_each(|entry| {
        let name = entry?.file_name();
        mirror_libraries(&original.join(&name), &copy.join(&name), depth - 1)
    })
}

fn holds_vm_library(folder: &Path, depth: usize) -> bool {
    let holds_it = |entry: fs::DirEntry| entry.file_name() == VM_LIBRARY || holds_vm_library(&entry.path(), depth - 1);
    depth > 0 && fs::read_dir(folder).into_iter().flatten().flatten().any(holds_it)
}

/// Removes what an earlier run made, and nothing that the user has added.
fn clear(home: &Path) -> Result<()> {
    let jdk = fs::read_link(home.join(JDK_LINK))?;
    ensure!(jdk.is_absolute(), "it is a run-time image, and holds its own class library");
    clear_folder(home, &jdk)?;
    Ok(fs::remove_file(home.join(JDK_LINK))?)
}

fn clear_folder(folder: &Path, jdk: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        let is_in_libraries = folder.ancestors().take(LIBRARY_DEPTH).any(|it| it.ends_with("lib"));
        if entry.file_type()?.is_dir() {
            if matches!(name.as_str(), "bin" | "jre" | "lib") || is_in_libraries && holds_vm_library(&path, 2) {
                clear_folder(&path, jdk)?;
                // It stays if the user has put something in it.
                let _ = fs::remove_dir(&path);
            }
        } else if folder.ends_with("bin") && (name == "java" || Tool::named(&name).is_some())
            || is_in_libraries && name == VM_LIBRARY
            || name != JDK_LINK && fs::read_link(&path).is_ok_and(|target| target.starts_with(jdk))
        {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
