//! The loader constraints in force (JVMS 5.3.4): for each name, groups of loaders that must agree on it.

use phin_classfile::{Mutf8, Mutf8Buf};
use phin_linker::{Arena, Attachments, Class, Loader};
use rustc_hash::{FxHashMap, FxHashSet};

struct Group<A: Attachments> {
    loaders: FxHashSet<Loader<A>>,
    /// The class that any of them has loaded.
    class: Option<Class<A>>,
}

/// The constraints on one name.
struct Partition<A: Attachments> {
    membership: FxHashMap<Loader<A>, u64>,
    groups: FxHashMap<u64, Group<A>>,
    last_key: u64,
}

impl<A: Attachments> Partition<A> {
    fn group_of(&mut self, loader: Loader<A>) -> Option<&mut Group<A>> {
        self.groups.get_mut(self.membership.get(&loader)?)
    }

    /// Takes the loader's group out, with its key, or makes one for it alone.
    fn take(&mut self, loader: Loader<A>) -> (u64, Group<A>) {
        let key = *self.membership.entry(loader).or_insert_with(|| {
            self.last_key += 1;
            self.last_key
        });
        (
            key,
            self.groups.remove(&key).unwrap_or_else(|| Group { loaders: [loader].into_iter().collect(), class: None }),
        )
    }

    fn join(&mut self, first: Loader<A>, second: Loader<A>, class: Option<Class<A>>) {
        let (mut key, mut kept) = self.take(first);
        if !kept.loaders.contains(&second) {
            let (other_key, mut moved) = self.take(second);
            // Moving the smaller group keeps the total cost near linear.
            if moved.loaders.len() > kept.loaders.len() {
                std::mem::swap(&mut kept, &mut moved);
                key = other_key;
            }
            self.membership.extend(moved.loaders.iter().map(|&loader| (loader, key)));
            kept.loaders.extend(moved.loaders);
        }
        self.groups.insert(key, Group { class, ..kept });
    }
}

pub(crate) struct Constraints<A: Attachments>(FxHashMap<Mutf8Buf, Partition<A>>);

impl<A: Attachments> Default for Constraints<A> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<A: Attachments> Constraints<A> {
    /// The class that `name` must mean in `loader`, as far as constraints go.
    pub(crate) fn bound(&mut self, name: Mutf8<'_>, loader: Loader<A>) -> Option<Class<A>> {
        self.0.get_mut(name.as_bytes())?.group_of(loader)?.class
    }

    /// Notes that `loader` has loaded `class`, which agrees with [`bound`](Self::bound).
    pub(crate) fn bind(&mut self, loader: Loader<A>, class: Class<A>) {
        if let Some(group) = self.0.get_mut(class.name().as_bytes()).and_then(|partition| partition.group_of(loader)) {
            group.class = Some(class);
        }
    }

    /// Adds a constraint, unless it is already violated.
    pub(crate) fn add(&mut self, name: Mutf8<'_>, first: Loader<A>, second: Loader<A>) -> bool {
        let [ours, theirs] =
            [first, second].map(|loader| loader.find_loaded(name).or_else(|| self.bound(name, loader)));
        if ours.is_some() && theirs.is_some() && ours != theirs {
            return false;
        }
        let empty = || Partition { membership: FxHashMap::default(), groups: FxHashMap::default(), last_key: 0 };
        match self.0.get_mut(name.as_bytes()) {
            Some(partition) => partition.join(first, second, ours.or(theirs)),
            None => self.0.entry(name.into()).or_insert_with(empty).join(first, second, ours.or(theirs)),
        }
        true
    }

    /// Forgets the loaders and classes of `dead` arenas. The loaders that remain in a group still have to agree.
    pub(crate) fn purge(&mut self, dead: impl Fn(Arena<A>) -> bool) {
        self.0.retain(|_, Partition { membership, groups, .. }| {
            groups.retain(|_, group| {
                group.loaders.retain(|loader| !dead(loader.arena()));
                group.class = group.class.filter(|class| !dead(class.arena()));
                group.loaders.len() > 1
            });
            membership.retain(|loader, key| !dead(loader.arena()) && groups.contains_key(key));
            !groups.is_empty()
        });
    }
}
