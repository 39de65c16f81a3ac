//! Finds the bytes to inspect.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use phin_classfile::{ClassFile, Release};
use phin_classpath::{BootClassPath, BootOverrides, ClassPath, Jdk, Origin};
use phin_diagnose::Options;

use super::arguments::Arguments;

const MAX_FILE_BYTES: u64 = 256 << 20;

pub struct Input {
    pub bytes: Vec<u8>,
    /// The file, jar or module that they come from.
    pub source: String,
    /// The file, if one was named.
    file: Option<PathBuf>,
    /// Merely reading a file needs none.
    pub jdk: Option<Jdk>,
}

impl Input {
    pub fn find(arguments: &Arguments) -> Result<Self> {
        let subject = &arguments.subject;
        let jdk = || Jdk::find(arguments.jdk.as_deref());
        if subject.extension().is_some_and(|extension| extension == "class") {
            let source = subject.display().to_string();
            let bytes = read(subject).with_context(|| format!("cannot read {source}"))?;
            let jdk = (arguments.needs_loading() || arguments.jdk.is_some()).then(jdk).transpose()?;
            return Ok(Self { bytes, source, file: Some(subject.clone()), jdk });
        }
        let jdk = jdk()?;
        let (bytes, source) = search(&jdk, arguments)?;
        Ok(Self { bytes, source, file: None, jdk: Some(jdk) })
    }

    pub fn release(&self) -> Release {
        self.jdk.as_ref().map_or(Release::LATEST, |jdk| Release(jdk.feature() as u16))
    }

    /// What to load the class from. A file brings along the classes of the tree that it lies in.
    pub fn surroundings(&self, class: &ClassFile<'_>, arguments: &Arguments) -> Options {
        let depth = class.name().as_bytes().split(|&byte| byte == b'/').count();
        let tree = || Some(std::path::absolute(self.file.as_ref()?).ok()?.ancestors().nth(depth)?.into());
        let class_path = arguments.class_path.clone().or_else(tree).unwrap_or_else(|| ".".into());
        Options { inputs: Vec::from_iter(self.file.clone()), class_path: Some(class_path), ..Options::default() }
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "it is larger than {} MiB", MAX_FILE_BYTES >> 20);
    Ok(bytes)
}

/// Looks in the JDK and then on the class path, as a JVM does.
fn search(jdk: &Jdk, arguments: &Arguments) -> Result<(Vec<u8>, String)> {
    let given = arguments.subject.to_string_lossy();
    let name = given.replace('.', "/");
    if let Some(class) = BootClassPath::open(jdk, &BootOverrides::default())?.find(name.as_bytes())? {
        let source = match class.origin {
            Origin::Image(module) => format!("{module} of JDK {}", jdk.version()),
            Origin::Path(path) => path.display().to_string(),
        };
        return Ok((class.bytes.into(), source));
    }
    let path = arguments.class_path.clone().unwrap_or_else(|| OsString::from("."));
    match ClassPath::parse(&path, jdk.feature()).find_class(&name)? {
        Some((source, bytes)) => Ok((bytes.into(), source.name().into())),
        None if arguments.subject.is_file() => {
            bail!("{given} is not a class file: for a class in a jar, use -cp {given} CLASS")
        }
        None => bail!("there is no class {given} in JDK {} or on the class path {}", jdk.version(), path.display()),
    }
}
