//! All the loaders and classes of one virtual machine.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;
use phin_classfile::{BaseType, Release};
use phin_linker::{Arena, Attachments, Class, ClassId, InjectedField, Loader, LoaderKind, LoaderSpec, Phase};

use phin_verifier::Verifier;

use crate::constraints::Constraints;
use crate::initialize::Waits;
use crate::placeholders::Placeholders;

/// Which classes get format checks and verification, as `-Xverify` says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verification {
    /// None.
    None,
    /// All but the bootstrap loader's.
    #[default]
    Remote,
    /// All.
    All,
}

impl Verification {
    pub(crate) fn applies_to<A: Attachments>(self, loader: Loader<A>) -> bool {
        self == Self::All || (self == Self::Remote && !loader.is_boot())
    }
}

/// What a [`Registry`] is made from.
#[derive(Clone, Debug)]
pub struct Config {
    /// The class library's release.
    pub release: Release,
    /// Which classes are verified.
    pub verification: Verification,
    /// Whether classes may use the release's preview features.
    pub preview: bool,
    /// The virtual machine's own fields in bootstrap classes.
    pub injected: Vec<InjectedField>,
}

impl Config {
    /// The defaults of that release's `java`.
    pub fn new(release: Release) -> Self {
        Self { release, verification: Verification::default(), preview: false, injected: Vec::new() }
    }
}

const PRIMITIVES: [Option<BaseType>; 9] = {
    use BaseType::{Boolean, Byte, Char, Double, Float, Int, Long, Short};
    [None, Some(Boolean), Some(Byte), Some(Char), Some(Short), Some(Int), Some(Long), Some(Float), Some(Double)]
};

/// The loaders and classes of one virtual machine, and every operation of the lifecycle. Threads share it.
///
/// Dropping it frees no metadata, since pointers may remain. [`unload`](Self::unload) and [`scoped`](crate::scoped) do.
pub struct Registry<A: Attachments> {
    pub(crate) config: Config,
    boot: Loader<A>,
    primitives: [Class<A>; PRIMITIVES.len()],
    last_id: AtomicU32,
    pub(crate) arenas: Mutex<Vec<Arena<A>>>,
    /// Its lock also makes entering a class in a namespace atomic with checking the constraints on that name.
    pub(crate) constraints: Mutex<Constraints<A>>,
    pub(crate) placeholders: Placeholders<A>,
    pub(crate) waits: Waits<A>,
    /// Idle verifiers, kept for their buffers.
    pub(crate) verifiers: Mutex<Vec<Verifier>>,
}

fn next_id(last: &AtomicU32) -> ClassId {
    ClassId(NonZeroU32::MIN.saturating_add(last.fetch_add(1, Ordering::Relaxed)))
}

impl<A: Attachments> Registry<A> {
    /// Makes the bootstrap loader and the primitive classes. No host hears of these.
    pub fn new(config: Config) -> Self {
        let spec =
            LoaderSpec { kind: LoaderKind::Boot, name: "'bootstrap'".into(), parent: None, parallel_capable: true };
        let (boot, last_id) = (Loader::new(spec, config.release), AtomicU32::new(0));
        Self {
            config,
            boot,
            primitives: PRIMITIVES.map(|base_type| Class::new_primitive(next_id(&last_id), base_type, boot)),
            last_id,
            arenas: Mutex::new(vec![boot.arena()]),
            constraints: Mutex::default(),
            placeholders: Placeholders::default(),
            waits: Waits::default(),
            verifiers: Mutex::default(),
        }
    }

    pub(crate) fn next_id(&self) -> ClassId {
        next_id(&self.last_id)
    }

    /// Whether `class` was made after `mark` was taken.
    pub(crate) fn is_newer(class: Class<A>, mark: u32) -> bool {
        class.id().0.get() > mark
    }

    pub(crate) fn mark(&self) -> u32 {
        self.last_id.load(Ordering::Relaxed)
    }

    /// What it was made from.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The bootstrap loader.
    #[inline]
    pub fn boot(&self) -> Loader<A> {
        self.boot
    }

    /// The class of a primitive type, or of `void` for `None`.
    pub fn primitive(&self, base_type: Option<BaseType>) -> Class<A> {
        self.primitives[PRIMITIVES.iter().position(|&known| known == base_type).unwrap_or_default()]
    }

    /// The classes of `void` and the eight primitive types.
    pub fn primitives(&self) -> &[Class<A>] {
        &self.primitives
    }

    /// Makes a loader. It lives until it is [unloaded](Self::unload).
    pub fn new_loader(&self, spec: LoaderSpec<A>) -> Loader<A> {
        let loader = Loader::new(spec, self.config.release);
        self.arenas.lock().push(loader.arena());
        loader
    }

    /// Every live arena, in order of creation.
    pub fn arenas(&self) -> Vec<Arena<A>> {
        self.arenas.lock().clone()
    }

    /// Every live loader, in order of creation.
    pub fn loaders(&self) -> Vec<Loader<A>> {
        self.arenas.lock().iter().filter(|arena| !arena.is_hidden()).map(|arena| arena.loader()).collect()
    }

    /// Every loaded class, array and primitive ones included, arena by arena.
    pub fn classes(&self) -> Vec<Class<A>> {
        self.arenas().into_iter().flat_map(Arena::classes).filter(|class| class.phase() > Phase::Created).collect()
    }

    /// The class with that serial number, unless it has been unloaded. This searches every class.
    pub fn class_with_id(&self, id: ClassId) -> Option<Class<A>> {
        self.classes().into_iter().find(|class| class.id() == id)
    }
}
