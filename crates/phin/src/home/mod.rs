//! `phin home`: a `JAVA_HOME` whose tools run on phin.
//!
//! `bin/java` is a copy of this program, not a link to it, so that a build tool which resolves links to find a JDK's
//! home still arrives here. The other tools are links to that copy, and everything else is a link into the JDK.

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

/// Gives `folder` an empty `bin`, and links to all else in `original` that holds no launcher of HotSpot.
fn mirror(original: &Path, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder.join("bin"))?;
    for entry in fs::read_dir(original)? {
        let name = entry?.file_name();
        if name != "bin" && name != "jre" {
            symlink(original.join(&name), folder.join(&name))?;
        }
    }
    Ok(())
}

/// Removes what an earlier run made, and nothing that the user has added.
fn clear(home: &Path) -> Result<()> {
    for folder in ["jre/bin", "jre", "bin", ""] {
        for entry in fs::read_dir(home.join(folder)).into_iter().flatten() {
            let path = entry?.path();
            let is_ours = match (folder, path.file_name().and_then(|name| name.to_str())) {
                ("bin" | "jre/bin", Some(name)) => name == "java" || Tool::named(name).is_some(),
                (_, Some(JDK_LINK)) => false,
                _ => fs::read_link(&path)
                    .is_ok_and(|target| fs::read_link(home.join(JDK_LINK)).is_ok_and(|jdk| target.starts_with(jdk))),
            };
            if is_ours {
                fs::remove_file(path)?;
            }
        }
    }
    for folder in ["jre/bin", "jre"] {
        // These exist for JDK 8 alone, and stay if the user has put something in them.
        let _ = fs::remove_dir(home.join(folder));
    }
    Ok(fs::remove_file(home.join(JDK_LINK))?)
}
