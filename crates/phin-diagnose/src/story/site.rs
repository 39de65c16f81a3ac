//! Loaders and places in code, as copies that outlive unloading.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexSet;
use parking_lot::Mutex;
use phin_linker::{LoaderKind, Reason};

use super::location;
use crate::advice::Party;

/// A class loader.
#[derive(Debug)]
pub struct LoaderProfile {
    /// A number that no other loader has, and that is greater than its parent's.
    pub id: u32,
    /// Its name in exception messages.
    pub name: String,
    /// The name of its class, which the bootstrap loader does not have.
    pub class: Option<String>,
    /// Its role.
    pub kind: LoaderKind,
    /// Only the bootstrap loader has none.
    pub parent: Option<Arc<Self>>,
    /// The URLs of its jars and folders, in search order, as far as they are known.
    pub places: Mutex<IndexSet<Arc<str>>>,
}

impl LoaderProfile {
    /// Notes that it searches `url`, or has a class from there. What is no file or folder is left out.
    pub fn add_place(&self, url: &Arc<str>) {
        if ["file:", "jar:", "nested:", "/"].iter().any(|scheme| url.starts_with(scheme)) {
            self.places.lock().insert(url.clone());
        }
    }

    /// Whether it loads only the JDK's classes.
    pub(super) fn is_of_jdk(&self) -> bool {
        matches!(self.kind, LoaderKind::Boot | LoaderKind::Platform)
    }

    /// Itself, then its ancestors.
    pub(super) fn lineage(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        std::iter::successors(Some(self), |loader| loader.parent.as_ref())
    }
}

/// Frees a long line of ancestors without recursion.
impl Drop for LoaderProfile {
    fn drop(&mut self) {
        let mut next = self.parent.take();
        while let Some(mut parent) = next.and_then(Arc::into_inner) {
            next = parent.parent.take();
        }
    }
}

impl PartialEq for LoaderProfile {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// A class, or a place in its code. It displays as `acme.App.main (App.java:12)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    /// The class.
    pub class: Party,
    /// Its defining loader.
    pub loader: Arc<LoaderProfile>,
    /// The method's name.
    pub method: Option<String>,
    /// The source file and the line in it.
    pub line: Option<(String, u16)>,
}

impl Site {
    /// The site with its jar and loader.
    pub(super) fn in_full(&self) -> String {
        placed(self, self.class.source.as_deref(), Some(&self.loader.name))
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.class.name)?;
        self.method.iter().try_for_each(|method| write!(f, ".{method}"))?;
        self.line.iter().try_for_each(|(file, line)| write!(f, " ({file}:{line})"))
    }
}

/// `what in /lib/a.jar, loader 'app'`, as far as that is known.
pub(super) fn placed(what: impl fmt::Display, source: Option<&str>, loader: Option<&str>) -> String {
    let source = source.map(|source| format!(" in {}", location(source))).unwrap_or_default();
    format!("{what}{source}{}", loader.map(|loader| format!(", loader {loader}")).unwrap_or_default())
}

/// Why a class was asked for or initialized.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Need {
    /// What was being done.
    pub reason: Reason,
    /// The subclass, or the class being verified, if the reason is one of those.
    pub on_behalf_of: Option<String>,
    /// The code that did it, looking through loaders and reflection.
    pub site: Option<Site>,
    /// If that is the JDK's code, the program's that called it.
    pub program: Option<Site>,
}

impl Need {
    /// The program's code that led to it, or else the JDK's.
    pub fn culprit(&self) -> Option<&Site> {
        self.program.as_ref().or(self.site.as_ref())
    }
}

/// A noun phrase: `a static call in acme.App.main (App.java:12)`.
impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.site.as_ref().is_some_and(|site| site.class.name == "sun.launcher.LauncherHelper")
            && self.reason == Reason::Reflection
        {
            return f.write_str("the launcher");
        }
        let other = self.on_behalf_of.as_deref().unwrap_or("another class");
        let under = |site: Option<&Site>| {
            site.filter(|site| !site.class.has_jdk_name()).map(|site| format!(", under {site}")).unwrap_or_default()
        };
        match self.reason {
            Reason::Supertype => return write!(f, "its subtype {other}{}", under(self.culprit())),
            Reason::Verification => return write!(f, "the verification of {other}{}", under(self.culprit())),
            Reason::Main => return f.write_str("the launcher, as the main class"),
            Reason::Vm if self.site.is_none() => f.write_str("the virtual machine"),
            Reason::Vm => f.write_str("the virtual machine, for code"),
            Reason::Explicit => f.write_str("a call"),
            Reason::Resolution => f.write_str("a reference"),
            Reason::Reflection => f.write_str("reflection"),
            Reason::MethodHandle => f.write_str("a method handle"),
            Reason::Native => f.write_str("native code"),
            Reason::New => f.write_str("a `new`"),
            Reason::GetStatic => f.write_str("a read of a static field"),
            Reason::PutStatic => f.write_str("a write to a static field"),
            Reason::InvokeStatic => f.write_str("a static call"),
        }?;
        self.site.iter().try_for_each(|site| write!(f, " in {site}"))?;
        f.write_str(&under(self.program.as_ref()))
    }
}
