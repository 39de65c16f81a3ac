//! Editions: the class files that a class has had, if an agent has redefined it.
//!
//! The first edition is the class itself. A later one is a [`Class`] that no loader knows, with the constant pool and the
//! methods of its own file. Everything else, from the class's identity to the targets of calls, stays with the first. So
//! code of any edition goes on resolving the constants that it was written for.
//!
//! A later edition has an arena of its own, so that it can be freed once it has been replaced and nothing runs it.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Attachments, Class, Field, Method};

pub(super) struct Editions<A: Attachments> {
    pub original: Class<A>,
    /// In the original, the address of the newest edition. Zero if it has not been redefined.
    newest: AtomicUsize,
    /// In a later edition, the address of the one before, or zero if that is the original.
    previous: AtomicUsize,
}

impl<A: Attachments> Editions<A> {
    /// Does not follow `original`, which may be under construction.
    pub fn of(original: Class<A>) -> Self {
        Self { original, newest: AtomicUsize::new(0), previous: AtomicUsize::new(0) }
    }
}

fn follow<A: Attachments>(link: &AtomicUsize) -> Option<Class<A>> {
    let address = link.load(Ordering::Acquire);
    // SAFETY: a link is to an edition that has been published, and `unlist` removes it before that is freed.
    (address != 0).then(|| unsafe { Class::from_address(address) })
}

impl<A: Attachments> Class<A> {
    /// The class that this is an edition of. For anything but a later edition, that is itself.
    #[inline(always)]
    pub fn original(self) -> Self {
        self.editions.original
    }

    /// The edition whose code new calls run.
    #[inline]
    pub fn newest_edition(self) -> Self {
        follow(&self.original().editions.newest).unwrap_or(self.original())
    }

    /// The editions after the first, newest first.
    pub fn later_editions(self) -> impl Iterator<Item = Self> {
        std::iter::successors(follow(&self.editions.newest), |edition| follow(&edition.editions.previous))
    }

    /// Makes this later edition the newest of its class. One thread at a time does so for a class.
    pub fn publish_edition(self) {
        let newest = &self.original().editions.newest;
        self.editions.previous.store(newest.load(Ordering::Acquire), Ordering::Release);
        newest.store(self.address(), Ordering::Release);
    }

    /// Takes this later edition out of its class's list, if it is there.
    pub(super) fn unlist(self) {
        let original = self.original();
        let later = original.later_editions().map(|edition| &edition.data().editions.previous);
        let mut links = std::iter::once(&original.data().editions.newest).chain(later);
        if let Some(link) = links.find(|link| link.load(Ordering::Acquire) == self.address()) {
            link.store(self.editions.previous.load(Ordering::Acquire), Ordering::Release);
        }
    }
}

impl<A: Attachments> Field<A> {
    /// This field as the newest edition of its class declares it. That is only for its attributes.
    pub fn current(self) -> Self {
        self.holder().newest_edition().field_at(self.index()).expect("all editions of a class have the same fields")
    }
}

impl<A: Attachments> Method<A> {
    /// This method in the first edition of its class, which is what calls, handles and reflection refer to.
    #[inline]
    pub fn original(self) -> Self {
        self.in_edition(self.holder())
    }

    /// This method in the newest edition of its class, which is the code that a new call runs.
    #[inline]
    pub fn current(self) -> Self {
        self.in_edition(self.holder().newest_edition())
    }

    #[inline]
    fn in_edition(self, edition: Class<A>) -> Self {
        if self.edition() == edition {
            return self;
        }
        edition.declared_method(self.signature()).expect("all editions of a class have the same methods")
    }
}
