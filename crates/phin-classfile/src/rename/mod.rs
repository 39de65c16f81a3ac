//! Renaming classes and packages throughout a class file, as shading a library does.
//!
//! ```
//! use phin_classfile::rename::Renamer;
//! use phin_classfile::{ClassFile, ClassFlags, FieldFlags, Version, write};
//!
//! let mut class = write::Class::new(Version::new(61, 0), ClassFlags::PUBLIC, "org/lib/Tree", "java/lang/Object");
//! class.add_field(FieldFlags::empty(), "children", "[Lorg/lib/node/Node;");
//!
//! let mut renamer = Renamer::new();
//! renamer.package("org.lib", "acme.shaded.lib");
//! renamer.apply(&mut class)?;
//!
//! let bytes = class.to_bytes()?;
//! let class = ClassFile::parse(&bytes)?;
//! assert_eq!(class.name(), "acme/shaded/lib/Tree");
//! assert_eq!(class.field(0).unwrap().descriptor(), "[Lacme/shaded/lib/node/Node;");
//! assert_eq!(renamer.path("org/lib/messages.properties"), "acme/shaded/lib/messages.properties");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod texts;
mod uses;

use std::borrow::Cow;

use hashbrown::HashMap;

use crate::mutf8::{self, Mutf8};
use crate::write::{Class, WriteError};

/// Rules that give classes and packages new names. Where several apply, the longest old name wins.
///
/// Names are renamed in constants, descriptors, signatures, annotations, frames, tables of variables and inner classes,
/// records and modules. Fields and methods keep their names. A signature that does not parse, and the contents of
/// `SourceDebugExtension` and of attributes that the specification does not define, stay as they are.
#[derive(Clone, Debug, Default)]
pub struct Renamer {
    classes: HashMap<Box<[u8]>, Box<[u8]>>,
    packages: HashMap<Box<[u8]>, Box<[u8]>>,
    /// The length of the longest old name, beyond which a prefix is not worth looking up.
    longest: usize,
    keeps_strings: bool,
}

impl Renamer {
    /// A renamer without rules.
    pub fn new() -> Self {
        Self::default()
    }

    /// Renames a class, and with it those whose names continue its own with `$`. Names may have dots or slashes.
    pub fn class(&mut self, old: &str, new: &str) -> &mut Self {
        let (old, new) = self.rule(old, new);
        self.classes.insert(old, new);
        self
    }

    /// Moves a package, with its subpackages. Names may have dots or slashes, and the empty one is the unnamed
    /// package, which has no subpackages.
    pub fn package(&mut self, old: &str, new: &str) -> &mut Self {
        let (old, new) = self.rule(old, new);
        self.packages.insert(old, new);
        self
    }

    fn rule(&mut self, old: &str, new: &str) -> (Box<[u8]>, Box<[u8]>) {
        let [old, new] = [old, new].map(|name| Box::from(mutf8::encode(name.replace('.', "/").trim_matches('/'))));
        self.longest = self.longest.max(<[u8]>::len(&old));
        (old, new)
    }

    /// Leaves string constants alone.
    ///
    /// Otherwise a string is renamed if it is a descriptor, or if it starts with a renamed class or package, with dots
    /// or with slashes. That keeps `Class.forName`, resources and serializable lambdas working. It breaks a `switch` on
    /// such a string, whose hash code the compiler has put in the code.
    pub fn keep_strings(&mut self) -> &mut Self {
        self.keeps_strings = true;
        self
    }

    /// Renames everything in the class. An error leaves it as it was.
    pub fn apply(&self, class: &mut Class) -> Result<(), WriteError> {
        *class = uses::renamed(class, self)?;
        Ok(())
    }

    /// What becomes of a text that starts with the name of a class or package: `org.lib.Tree` or `org/lib/Tree`.
    pub fn name<'a>(&self, text: &'a str) -> Cow<'a, str> {
        decoded(self.in_string(&mutf8::encode(text))).map_or(text.into(), Cow::Owned)
    }

    /// Where a file of a jar belongs after renaming. It may be a class, a resource, either of them under
    /// `META-INF/versions`, or a list under `META-INF/services`, whose lines [`Renamer::name`] renames.
    pub fn path(&self, path: &str) -> String {
        if let Some(service) = path.strip_prefix("META-INF/services/") {
            return format!("META-INF/services/{}", self.name(service));
        }
        let versioned = path.strip_prefix("META-INF/versions/").and_then(|rest| rest.split_once('/'));
        let (root, file) = path.split_at(path.len() - versioned.map_or(path, |(_, file)| file).len());
        let (stem, extension) = file.split_at(file.strip_suffix(".class").unwrap_or(file).len());
        let renamed = match extension {
            "" => self.with_new_prefix(&mutf8::encode(stem)),
            _ => self.in_class_name(&mutf8::encode(stem)),
        };
        format!("{root}{}{extension}", decoded(renamed).as_deref().unwrap_or(stem))
    }
}

fn decoded(text: Option<Vec<u8>>) -> Option<String> {
    text.map(|text| Mutf8::from_bytes(&text).to_string())
}

/// The name of a nested class as its source would give it: `Entry` for `java/util/Map$Entry` or `p/A$1Entry`.
pub(crate) fn simple_name(class: &[u8]) -> &[u8] {
    let last = class.rsplit(|byte| b"/$".contains(byte)).next().unwrap_or(class);
    let name = &last[last.iter().take_while(|byte| byte.is_ascii_digit()).count()..];
    if name.is_empty() { last } else { name }
}
