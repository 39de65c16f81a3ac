//! What computing frames asks about other classes: each one's superclass, by name.

use hashbrown::HashMap;
use phin_classfile::{ClassFile, Mutf8, Mutf8Buf};

use crate::context::{Context, slot};
use crate::fault::{Halt, Step};
use crate::names::Name;

/// The classes around those that a [`FrameWriter`](crate::FrameWriter) works on. [`ClassTree`] is a ready one.
///
/// It is asked only where values of two different classes meet, and never about an array, `java/lang/Object` or the
/// class whose frames are computed.
pub trait Superclasses {
    /// The name of the class's direct superclass, which for an interface is `java/lang/Object`. `None` if the class is
    /// not known.
    fn superclass(&mut self, class: Mutf8<'_>) -> Option<Mutf8<'_>>;
}

impl<S: Superclasses + ?Sized> Superclasses for &mut S {
    fn superclass(&mut self, class: Mutf8<'_>) -> Option<Mutf8<'_>> {
        (**self).superclass(class)
    }
}

/// Finds a class file by the class's name.
type Source<'a> = Box<dyn FnMut(&str) -> Option<Vec<u8>> + Send + 'a>;

/// [`Superclasses`] that it has been told, or that it reads from class files when they are first needed.
#[derive(Default)]
pub struct ClassTree<'a> {
    /// `None` for a class that the source lacks.
    known: HashMap<Box<[u8]>, Option<Mutf8Buf>>,
    source: Option<Source<'a>>,
}

impl<'a> ClassTree<'a> {
    /// A tree that knows no class.
    pub fn new() -> Self {
        Self::default()
    }

    /// A tree that calls `find`, once for each name such as `java/util/List`, for the bytes of a class that it does not
    /// know. Bytes that are no class file count as none.
    pub fn reading(find: impl FnMut(&str) -> Option<Vec<u8>> + Send + 'a) -> Self {
        Self { known: HashMap::new(), source: Some(Box::new(find)) }
    }

    /// Declares a class's superclass. The names have slashes.
    pub fn insert(&mut self, class: &str, superclass: &str) -> &mut Self {
        self.known.insert(Mutf8Buf::from(class).as_bytes().into(), Some(superclass.into()));
        self
    }

    /// Declares a class's superclass as its file does.
    pub fn add(&mut self, class: &ClassFile<'_>) -> &mut Self {
        self.known.insert(class.name().as_bytes().into(), class.super_name().map(Mutf8Buf::from));
        self
    }
}

impl Superclasses for ClassTree<'_> {
    fn superclass(&mut self, class: Mutf8<'_>) -> Option<Mutf8<'_>> {
        let read = || {
            let bytes = self.source.as_mut()?(&class.to_str_lossy())?;
            ClassFile::parse(&bytes).ok()?.super_name().map(Mutf8Buf::from)
        };
        self.known.entry_ref(class.as_bytes()).or_insert_with(read).as_ref().map(Mutf8Buf::as_mutf8)
    }
}

impl Context<'_, '_> {
    /// The nearest class that both classes are or extend. An interface extends `Object`, and type checking lets that
    /// stand for any interface.
    pub(crate) fn nearest_superclass(&mut self, first: Name, second: Name) -> Step<Name> {
        if first == Name::OBJECT {
            return Ok(first);
        }
        let (first_depth, second_depth) = (self.depth(first)?, self.depth(second)?);
        let mut pair = [(first_depth, first), (second_depth, second)];
        while pair[0].1 != pair[1].1 {
            let (depth, class) = &mut pair[usize::from(pair[0].0 < pair[1].0)];
            (*depth, *class) = (*depth - 1, self.parent(*class)?);
        }
        Ok(pair[0].1)
    }

    /// How many superclasses the class has.
    fn depth(&mut self, mut class: Name) -> Step<usize> {
        let mut depth = 0;
        while class != Name::OBJECT {
            class = self.parent(class)?;
            depth += 1;
            if depth > self.tables.parents.len() {
                return Err(Box::new(Halt::Circular(class)));
            }
        }
        self.budget.spend(depth).map(|()| depth)
    }

    fn parent(&mut self, class: Name) -> Step<Name> {
        if let Some(&Some(parent)) = self.tables.parents.get(class.position()) {
            return Ok(parent);
        }
        let text = match &mut self.superclasses {
            Some(superclasses) if class != self.this.element() => {
                superclasses.superclass(self.tables.names.text(class))
            }
            _ => self.class.super_name(),
        };
        let parent = self.tables.names.intern(text.ok_or(Halt::UnknownClass(class))?)?;
        Ok(*slot(&mut self.tables.parents, class).insert(parent))
    }
}
