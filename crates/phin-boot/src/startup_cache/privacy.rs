//! Which classes may leave a trace on the disk: those whose bytes lie in a file already, and those that the JDK spins.
//! A loader that decrypts, downloads or generates its classes may count on their staying in memory.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use phin_classpath::Source;
use phin_linker::ClassId;
use phin_runtime::classes::is_from_jdk;
use phin_runtime::prelude::*;
use rustc_hash::FxHashMap;

/// How the names of the classes start that spin others.
const SPINNERS: [&str; 8] = [
    "java/lang/invoke/ClassSpecializer",
    "java/lang/invoke/InnerClassLambdaMetafactory",
    "java/lang/invoke/InvokerBytecodeGenerator",
    "java/lang/invoke/MethodHandleProxies",
    "java/lang/invoke/StringConcatFactory",
    "java/lang/reflect/Proxy",
    "java/lang/runtime/",
    "jdk/internal/reflect/ClassDefiner",
];
/// A spinner is no further than this from the method that defines its class.
const MAX_DEPTH: usize = 8;
/// Each stays mapped while it is open.
const MAX_OPEN_ARCHIVES: usize = 32;

#[derive(Default)]
pub(super) struct Privacy {
    verdicts: Mutex<FxHashMap<ClassId, Verdict>>,
    /// By location, each with the size and the time that its file had.
    sources: Mutex<FxHashMap<String, (Source, [i64; 3])>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    /// It is as public as the class for which it was spun, if any.
    Spun,
    Public,
    Private,
}

/// The file that a code source's URL names, and the archive or folder inside that, as in
/// `jar:nested:/app.jar/!BOOT-INF/lib/a.jar!/`.
fn parse_location(url: &str) -> Option<(PathBuf, String)> {
    let path = &url[url.find(":/")? + 1..];
    let is_local =
        url[..url.len() - path.len()].split_terminator(':').all(|it| matches!(it, "file" | "jar" | "nested" | "war"));
    let end = ["!/", "/!", "*/"]
        .iter()
        .filter_map(|separator| path.find(separator))
        .min()
        .filter(|_| !url.starts_with("file:"));
    let (file, inner) = end.map_or((path, ""), |end| (&path[..end], path[end + 2..].trim_end_matches("!/")));
    let decode = |text| percent_encoding::percent_decode_str(text);
    let file = OsStr::from_bytes(&decode(file).collect::<Vec<u8>>()).into();
    is_local.then(|| (file, decode(inner).decode_utf8_lossy().trim_end_matches('/').to_owned()))
}

/// Changes if the file does. Reading a mapped archive that has been cut short would be a fault.
fn stamp(file: &Path) -> Option<[i64; 3]> {
    file.metadata().ok().map(|file| [file.size() as i64, file.ctime(), file.ctime_nsec()])
}

impl Privacy {
    /// `env` has just defined `class`.
    pub fn note_defined(&self, env: &Env, class: Class) {
        if is_from_jdk(class) {
            return;
        }
        let callers = env.frames().take(MAX_DEPTH).map(|frame| frame.method.holder());
        let is_spinner = |caller: Class| SPINNERS.iter().any(|it| caller.name().as_bytes().starts_with(it.as_bytes()));
        if callers.take_while(|&caller| caller.loader().is_boot()).any(is_spinner) {
            self.verdicts.lock().insert(class.id(), Verdict::Spun);
        }
    }

    pub fn forget(&self, class: Class) {
        self.verdicts.lock().remove(&class.id());
    }

    /// The caller keeps the class loaded.
    pub fn is_public(&self, class: Class) -> bool {
        let known = self.verdicts.lock().get(&class.id()).copied();
        let source = || class.provenance().source;
        let is_public = match known {
            _ if is_from_jdk(class) => return true,
            // The source of a hidden class is the name of the class whose lookup has defined it.
            Some(Verdict::Spun) if class.is_hidden() && !class.loader().is_boot() => {
                let name = source().map(|name| name.replace('.', "/"));
                let host = name
                    .and_then(|name| class.loader().find_loaded(phin_classfile::Mutf8::from_bytes(name.as_bytes())));
                host.is_some_and(|host| self.is_public(host))
            }
            Some(verdict) => return verdict != Verdict::Private,
            None => source().and_then(|url| self.lies_at(class, &url)).unwrap_or(false),
        };
        self.verdicts.lock().insert(class.id(), if is_public { Verdict::Public } else { Verdict::Private });
        is_public
    }

    /// Whether the code source `url` has exactly the bytes of `class`.
    fn lies_at(&self, class: Class, url: &str) -> Option<bool> {
        let (bytes, name) = (class.file()?.bytes(), class.name());
        if let Some(module) = url.strip_prefix("jrt:/") {
            return Some(*vm().boot_path.find_in_module(module, name.as_bytes()).ok()??.bytes == *bytes);
        }
        let (file, inner) = parse_location(url)?;
        let (stamp, is_archive, mut sources) = (stamp(&file)?, inner.ends_with(".jar"), self.sources.lock());
        if sources.get(url).is_none_or(|(_, earlier)| *earlier != stamp) {
            let outer = Source::open(file, vm().release()).ok()?;
            let source = if is_archive { outer.open_nested(&inner, vm().release()).ok()? } else { outer };
            if sources.len() == MAX_OPEN_ARCHIVES {
                sources.clear();
            }
            sources.insert(url.to_owned(), (source, stamp));
        }
        let path = if is_archive || inner.is_empty() { name.to_string() } else { format!("{inner}/{name}") };
        let (source, _) = &sources[url];
        let is_same = *source.read_class(&path).ok()?? == *bytes;
        Some(is_same)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_is_read_as_each_launcher_writes_it() {
        let parsed = |url| parse_location(url).map(|(file, inner)| format!("{} {inner}", file.display()));
        assert_eq!(parsed("file:/a%20b/c!/x.jar").unwrap(), "/a b/c!/x.jar ");
        assert_eq!(parsed("jar:file:/x.jar!/").unwrap(), "/x.jar ");
        assert_eq!(parsed("jar:file:/x.jar!/BOOT-INF/lib/a.jar!/").unwrap(), "/x.jar BOOT-INF/lib/a.jar");
        assert_eq!(parsed("jar:nested:/x.jar/!BOOT-INF/classes/!/").unwrap(), "/x.jar BOOT-INF/classes");
        assert_eq!(parsed("war:file:/x.war*/WEB-INF/lib/a.jar").unwrap(), "/x.war WEB-INF/lib/a.jar");
        assert_eq!([parsed("https://example.org/x.jar"), parsed("__JVM_LookupDefineClass__")], [None, None]);
    }
}
