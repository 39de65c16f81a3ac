//! The unit of unloading (JLS 12.7): a loader's classes, one weak hidden class, or one later edition of a class.

use std::fmt;
use std::sync::OnceLock;

use parking_lot::Mutex;

use super::pointer::{Pointer, handle};
use crate::{Attachments, Class, Loader};

handle! {
    /// The owner of classes that die together. An array class is in the arena of its element.
    ///
    /// A weak hidden class's arena needs its loader's arena to stay alive, and an edition's needs that of its class.
    Arena => ArenaData<A>
}

/// What an [`Arena`] points to.
pub struct ArenaData<A: Attachments> {
    /// The virtual machine's data.
    pub attachment: A::Arena,
    loader: Loader<A>,
    classes: Mutex<Vec<Class<A>>>,
    edition: OnceLock<Class<A>>,
}

impl<'a, A: Attachments + 'a> Arena<A> {
    /// Does not follow `loader`, which may be under construction.
    pub(super) fn new(loader: Loader<A>) -> Self {
        let (attachment, classes, edition) = Default::default();
        Self(Pointer::new(ArenaData { attachment, loader, classes, edition }))
    }

    /// The virtual machine's data.
    #[inline]
    pub fn attachment(self) -> &'a A::Arena {
        &self.0.get().attachment
    }

    /// The defining loader of its classes.
    #[inline]
    pub fn loader(self) -> Loader<A> {
        self.loader
    }

    /// Whether it holds a weak hidden class or an edition, rather than a loader's classes.
    pub fn is_hidden(self) -> bool {
        self.loader.arena() != self
    }

    /// Whether it lives as long as the virtual machine.
    pub fn is_permanent(self) -> bool {
        self.loader.kind().is_builtin() && !self.is_hidden()
    }

    /// Its classes in order of creation, including those in [`Phase::Created`](crate::Phase::Created).
    pub fn classes(self) -> Vec<Class<A>> {
        self.classes.lock().clone()
    }

    pub(super) fn adopt(self, class: Class<A>) {
        self.classes.lock().push(class);
    }

    pub(super) fn adopt_edition(self, edition: Class<A>) {
        self.edition.get_or_init(|| edition);
    }

    /// Frees its classes with their attachments and, unless it [is hidden](Self::is_hidden), the loader and its modules.
    ///
    /// # Safety
    /// No pointer into the arena, and no reference made from one, may be used again. Its loader must be alive, and
    /// so must the class whose edition it holds.
    pub unsafe fn free(self) {
        let loader = (!self.is_hidden()).then_some(self.loader);
        let mut classes = std::mem::take(&mut *self.classes.lock());
        classes.extend(self.edition.get().copied().inspect(|edition| edition.unlist()));
        // SAFETY: the arena owns all of these, and the caller vouches that they are unused.
        unsafe {
            classes.into_iter().for_each(|class| class.0.free());
            if let Some(loader) = loader {
                loader.free();
            }
            self.0.free();
        }
    }
}

impl<A: Attachments> fmt::Debug for Arena<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}arena of {:?}", if self.is_hidden() { "hidden " } else { "" }, self.loader)
    }
}
