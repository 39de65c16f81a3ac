//! A JDK's classes as a hierarchy. Every name means one class, as if all had one loader.

use hashbrown::HashMap;
use phin_classfile::{ClassFile, ClassFlags, FieldFlags, MethodFlags, Mutf8, Release};
use phin_classpath::{Jdk, Jimage};
use phin_verifier::Hierarchy;

/// The classes of one JDK, read into memory.
pub struct Image {
    pub jdk: Jdk,
    /// Each class's module and bytes.
    pub classes: Vec<(String, Vec<u8>)>,
}

impl Image {
    /// Every installed JDK that has a runtime image, oldest first.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        let mut jdks: Vec<_> = Jdk::installed().into_iter().filter_map(|jdk| Some((jdk.jimage_path()?, jdk))).collect();
        jdks.sort_by_key(|(_, jdk)| jdk.feature());
        jdks.dedup_by_key(|(_, jdk)| jdk.feature());
        assert!(!jdks.is_empty(), "these tests need a JDK");
        jdks.into_iter().map(|(path, jdk)| {
            println!("JDK {}", jdk.version());
            let image = Jimage::open(path).unwrap();
            let classes = image.classes().map(|class| (class.module().into(), class.read().unwrap().into())).collect();
            Self { jdk, classes }
        })
    }

    /// The classes of `java.base`, without its `module-info`.
    pub fn java_base(&self) -> Vec<&[u8]> {
        let base = self.classes.iter().filter(|(module, _)| module == "java.base").map(|(_, bytes)| bytes.as_slice());
        base.filter(|bytes| ClassFile::parse(bytes).unwrap().module().is_none()).collect()
    }

    pub fn release(&self) -> Release {
        Release(self.jdk.feature() as u16)
    }
}

/// The classes by name, and for each the position of its superclass.
pub struct Library<'data> {
    classes: Vec<ClassFile<'data>>,
    positions: HashMap<&'data [u8], usize>,
    superclasses: Vec<Option<usize>>,
}

impl<'data> Library<'data> {
    pub fn new(classes: impl IntoIterator<Item = &'data [u8]>) -> Self {
        let classes: Vec<_> = classes.into_iter().map(|bytes| ClassFile::parse(bytes).unwrap()).collect();
        let positions: HashMap<_, _> = classes.iter().map(|class| class.name().as_bytes()).zip(0..).collect();
        let superclasses = classes.iter().map(|class| positions.get(class.super_name()?.as_bytes()).copied()).collect();
        Self { classes, positions, superclasses }
    }

    fn at(&self, position: usize) -> Class<'_> {
        Class(&self.classes[position], self.superclasses[position])
    }

    pub fn of(image: &'data Image) -> Self {
        Self::new(image.classes.iter().map(|(_, bytes)| bytes.as_slice()))
    }

    pub fn get(&self, name: Mutf8<'_>) -> Option<Class<'_>> {
        self.positions.get(name.as_bytes()).map(|&position| self.at(position))
    }

    pub fn around<'a>(&'a self, current: &'a ClassFile<'a>) -> Around<'a> {
        let superclass = current.super_name().and_then(|name| self.positions.get(name.as_bytes()).copied());
        Around {
            library: self,
            current: Class(current, superclass),
            replaces: self.positions.get(current.name().as_bytes()).copied(),
            is_foreign: false,
            is_hidden: false,
            loads: None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Class<'a>(&'a ClassFile<'a>, Option<usize>);

impl<'a> Class<'a> {
    pub fn file(self) -> &'a ClassFile<'a> {
        self.0
    }
}

impl PartialEq for Class<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0.bytes(), other.0.bytes())
    }
}

impl Eq for Class<'_> {}

/// The library as seen from one class. A load fails with the missing name.
pub struct Around<'a> {
    library: &'a Library<'a>,
    current: Class<'a>,
    /// The position of the library's copy of the class, which it stands in for.
    replaces: Option<usize>,
    is_foreign: bool,
    /// Whether the current class is hidden.
    pub is_hidden: bool,
    /// The names asked for, if a test wants them.
    pub loads: Option<Vec<String>>,
}

impl Around<'_> {
    /// As if the class had a loader of its own, and so shared no package.
    pub fn foreign(self) -> Self {
        Self { replaces: None, is_foreign: true, ..self }
    }
}

fn package(class: Class<'_>) -> &[u8] {
    let name = class.file().name().as_bytes();
    &name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

impl<'a> Hierarchy for Around<'a> {
    type Class = Class<'a>;
    type Error = String;

    fn current(&self) -> Class<'a> {
        self.current
    }

    fn load(&mut self, name: Mutf8<'_>) -> Result<Class<'a>, String> {
        if let Some(loads) = &mut self.loads {
            loads.push(name.to_string());
        }
        self.library.get(name).ok_or_else(|| name.to_string())
    }

    fn name(&self, class: Class<'a>) -> Mutf8<'_> {
        if self.is_hidden && class == self.current { Mutf8::from_ascii("hidden+0x1") } else { class.0.name() }
    }

    fn is_interface(&self, class: Class<'a>) -> bool {
        class.0.access_flags().contains(ClassFlags::INTERFACE)
    }

    fn superclass(&self, class: Class<'a>) -> Option<Class<'a>> {
        class.1.map(|position| if class.1 == self.replaces { self.current } else { self.library.at(position) })
    }

    fn superinterfaces(&self, class: Class<'a>) -> impl Iterator<Item = Class<'a>> {
        class.0.interface_names().filter_map(|name| self.library.get(name))
    }

    fn declared_field(&self, class: Class<'a>, name: Mutf8<'_>, descriptor: Mutf8<'_>) -> Option<FieldFlags> {
        Some(class.0.fields().find(|field| field.name() == name && field.descriptor() == descriptor)?.access_flags())
    }

    fn declared_method(&self, class: Class<'a>, name: Mutf8<'_>, descriptor: Mutf8<'_>) -> Option<MethodFlags> {
        Some(
            class.0.methods().find(|method| method.name() == name && method.descriptor() == descriptor)?.access_flags(),
        )
    }

    fn shares_package(&self, class: Class<'a>) -> bool {
        class == self.current || !self.is_foreign && package(class) == package(self.current)
    }
}
