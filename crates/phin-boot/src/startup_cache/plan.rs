//! A program's plan: the steps that its first run took in `java.base`, in order.
//!
//! ```text
//! file:  class count: u32 | entries... | checksum: u64
//! entry: class: u16 | method: u16 | site: u16 | receiver: u16
//! ```
//!
//! Classes are numbered as they are loaded. An entry for that has the length of a name as its method, part of the class's
//! fingerprint as its site and receiver, and the name after it. A part that a step does not have is [`NONE`].

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;
use phin_classfile::Mutf8;
use phin_interpreter::Linked;
use phin_runtime::prelude::*;
use rustc_hash::FxHashMap;

use super::files::{CacheFile, Folder};

/// Start-up is over by then.
const MAX_STEPS: usize = 100_000;
const ENTRIES_AT: usize = size_of::<u32>();
const NONE: u16 = u16::MAX;

/// A step that this run has taken.
#[derive(Clone, Copy)]
pub(super) enum Step {
    Load(Class),
    Translate(Method),
    Link(Linked),
}

/// A step that an earlier run took, with classes as their numbers.
#[derive(Clone, Copy)]
pub(super) enum Entry<'a> {
    Load { name: Mutf8<'a>, check: [u16; 2] },
    Translate { class: u16, method: u16 },
    Link { class: u16, method: u16, site: u16, receiver: Option<u16> },
}

/// Tells a class from that of another JDK with the same version.
pub(super) fn check_of(class: Class) -> [u16; 2] {
    let fingerprint = phin_runtime::classes::fingerprint(class);
    [fingerprint as u16, (fingerprint >> u16::BITS) as u16]
}

pub(super) struct Plan {
    /// How many classes its run loaded in all.
    class_count: usize,
    file: Vec<u8>,
}

impl Plan {
    fn read(file: &CacheFile) -> Option<Self> {
        let bytes = file.read_checked()?;
        Some(Self { class_count: u32::from_le_bytes(*bytes.first_chunk()?) as usize, file: bytes })
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let mut rest = &self.file[ENTRIES_AT..];
        std::iter::from_fn(move || {
            let fields = rest.split_off(..size_of::<[u16; 4]>())?.as_chunks().0;
            Some(match std::array::from_fn::<_, 4, _>(|field| u16::from_le_bytes(fields[field])) {
                [NONE, length, low, high] => {
                    Entry::Load { name: Mutf8::from_bytes(rest.split_off(..usize::from(length))?), check: [low, high] }
                }
                [class, method, NONE, _] => Entry::Translate { class, method },
                [class, method, site, receiver] => {
                    Entry::Link { class, method, site, receiver: (receiver != NONE).then_some(receiver) }
                }
            })
        })
    }

    fn write(file: &CacheFile, steps: &[Step], class_count: usize) -> io::Result<()> {
        let (mut bytes, mut numbers) = ((class_count as u32).to_le_bytes().to_vec(), FxHashMap::default());
        let put = |bytes: &mut Vec<u8>, fields: [u16; 4]| bytes.extend(fields.map(u16::to_le_bytes).as_flattened());
        let mut number = |bytes: &mut Vec<u8>, class: Class| {
            let (name, next) = (class.name().as_bytes(), numbers.len() as u16);
            *numbers.entry(class).or_insert_with(|| {
                let [low, high] = check_of(class);
                put(bytes, [NONE, name.len() as u16, low, high]);
                bytes.extend(name);
                next
            })
        };
        for &step in steps {
            let (method, site, receiver) = match step {
                Step::Load(class) => {
                    number(&mut bytes, class);
                    continue;
                }
                Step::Translate(method) => (method, NONE, None),
                Step::Link(Linked { method, site, receiver }) => (method, site.try_into().unwrap_or(NONE), receiver),
            };
            let receiver = receiver.map_or(NONE, |class| number(&mut bytes, class));
            let class = number(&mut bytes, method.holder());
            put(&mut bytes, [class, method.index(), site, receiver]);
        }
        file.write_checked(&bytes)
    }
}

/// Records a plan if the program has none, and otherwise watches whether its plan still fits.
pub(super) struct Planner {
    file: CacheFile,
    /// Present if this run is also to leave the plan that all programs start with.
    boot_file: Option<CacheFile>,
    is_recording: AtomicBool,
    steps: Mutex<Vec<Step>>,
    boot_steps: AtomicUsize,
    classes: AtomicUsize,
    /// The classes that the program's plan is good for. It has no limit once it is full.
    class_limit: usize,
}

impl Planner {
    /// Also gives the plan to follow: the program's, or else the one for the boot. A start with an image takes other
    /// steps than one without.
    pub fn open(folder: &Folder, has_image: bool) -> (Self, Option<Plan>) {
        let file = folder.file("plan", (super::program(), has_image));
        let own = Plan::read(&file);
        let boot_file = own.is_none().then(|| folder.file("boot", has_image));
        let boot = boot_file.as_ref().and_then(Plan::read);
        let planner = Self {
            file,
            boot_file: boot_file.filter(|_| boot.is_none()),
            is_recording: own.is_none().into(),
            steps: Mutex::default(),
            boot_steps: 0.into(),
            classes: 0.into(),
            class_limit: own.as_ref().map_or(usize::MAX, |plan| plan.class_count * 5 / 4),
        };
        (planner, own.or(boot))
    }

    #[inline]
    pub fn is_recording(&self) -> bool {
        self.is_recording.load(Relaxed)
    }

    pub fn note(&'static self, step: Step) {
        if let Step::Load(_) = step {
            self.classes.fetch_add(1, Relaxed);
        }
        if !self.is_recording() {
            return;
        }
        let mut steps = self.steps.lock();
        steps.push(step);
        if steps.len() == MAX_STEPS {
            self.is_recording.store(false, Relaxed);
            // A server may never reach an orderly end.
            _ = std::thread::Builder::new().spawn(|| self.save());
        }
    }

    pub fn note_booted(&self) {
        self.boot_steps.store(self.steps.lock().len(), Relaxed);
    }

    pub fn save(&self) -> io::Result<()> {
        let (classes, boot_steps) = (self.classes.load(Relaxed), self.boot_steps.load(Relaxed));
        if classes > self.class_limit {
            // The run that made it did much less, as `--help` does. The next makes another.
            return self.file.remove();
        }
        self.is_recording.store(false, Relaxed);
        let mut recorded = self.steps.lock();
        let steps = std::mem::take(&mut *recorded);
        let Some(boot) = steps.get(..boot_steps).filter(|boot| !boot.is_empty()) else { return Ok(()) };
        self.boot_file.iter().try_for_each(|file| Plan::write(file, boot, 0))?;
        Plan::write(&self.file, &steps, if steps.len() < MAX_STEPS { classes } else { u32::MAX as usize })
    }
}
