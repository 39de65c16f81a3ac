//! What a method's code has done so far. The compiler is guided by it.
//!
//! Counts of calls and branches are kept in the instructions themselves, and all else in the [`Profile`].

use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use phin_classfile::{Bci, Instruction};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::attachments::{bytecode, profile};
use crate::code::SiteIndex;
use crate::execute::{LOOP_COUNTER, call_counter, edge_counts, has_met_null, is_jump};
use crate::link::Receivers;
use crate::{Action, CallTarget, Class, Method, ReceiverCounts, Summary, Thread, VirtualCall};

/// Each stretch of so many bytes of bytecode has a list of its own, so that in a huge method an insertion stays cheap and
/// threads do not wait for each other.
const STRETCH_BYTES: usize = 128;

/// Something that compiled code takes never to happen at an instruction until it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// One of the instruction's own checks has failed.
    Failed,
    /// It is a test of a type, and has been given null.
    MetNull,
    /// An exception has come from it, with a handler around it or a monitor held.
    Unwound,
    /// The handler that starts there has caught an exception.
    Caught,
    /// A check that was moved out of the loop that starts there has failed.
    HoistedInVain,
    /// Something else that compiled code took for granted there, and that the interpreter does not check, was false.
    Changed,
}

/// No lock of it is held across a safepoint.
pub(crate) struct Profile {
    stretches: SmallVec<[Mutex<Stretch>; 1]>,
    rare: Mutex<Option<Box<Rare>>>,
}

/// What most methods have none of.
#[derive(Default)]
struct Rare {
    /// A bit for each [`Event`].
    events: FxHashMap<Bci, u8>,
    receivers: FxHashMap<Bci, ReceiverCounts>,
}

/// Ordered by bytecode index.
#[derive(Default)]
struct Stretch(Vec<(Bci, Action)>);

impl Stretch {
    fn position(&self, bci: Bci) -> Result<usize, usize> {
        // Instructions mostly first run in order.
        if self.0.last().is_none_or(|&(last, _)| last < bci) {
            return Err(self.0.len());
        }
        self.0.binary_search_by_key(&bci, |&(at, _)| at)
    }
}

impl Profile {
    pub fn new(code_bytes: usize) -> Self {
        let stretches = (0..code_bytes.div_ceil(STRETCH_BYTES)).map(|_| Mutex::default()).collect();
        Self { stretches, rare: Mutex::default() }
    }

    fn stretch(&self, bci: Bci) -> &Mutex<Stretch> {
        &self.stretches[usize::from(bci) / STRETCH_BYTES]
    }

    pub fn action_at(&self, bci: Bci) -> Option<Action> {
        let stretch = self.stretch(bci).lock();
        stretch.position(bci).ok().map(|position| stretch.0[position].1)
    }

    /// Records `action` unless another thread was first, and runs `update` on the one that stands, under the lock.
    pub fn record<T>(&self, bci: Bci, action: Action, update: impl FnOnce(&mut Action) -> T) -> T {
        let mut stretch = self.stretch(bci).lock();
        let position = stretch.position(bci).unwrap_or_else(|position| {
            // Most methods link one or two instructions, for which the usual first capacity is too much.
            let capacity = stretch.0.capacity();
            if stretch.0.len() == capacity {
                stretch.0.reserve_exact(capacity.max(2));
            }
            stretch.0.insert(position, (bci, action));
            position
        });
        update(&mut stretch.0[position].1)
    }

    pub fn note(&self, bci: Bci, event: Event) {
        *self.rare.lock().get_or_insert_default().events.entry(bci).or_default() |= 1 << event as u8;
    }

    /// `None` is a class that the method's code may not name.
    pub fn count_receiver(&self, bci: Bci, class: Option<Class>) {
        self.rare.lock().get_or_insert_default().receivers.entry(bci).or_default().add(class, 1);
    }
}

/// A method's profile as the compiler reads it.
pub struct Observed {
    profile: &'static Profile,
    /// The counts at the time when this was made.
    pub summary: Summary,
}

impl Observed {
    /// The profile of a method, if it has bytecode. The caller keeps its class loaded.
    pub fn of(method: Method) -> Option<Self> {
        let (bytecode, profile) = (bytecode(method)?, profile(method));
        let mut summary = Summary::default();
        if let Some(rare) = profile.rare.lock().as_deref() {
            summary.events.extend(rare.events.iter().map(|(bci, &events)| (bci.0, events)));
            summary.receivers.extend(rare.receivers.iter().map(|(bci, counts)| (bci.0, counts.clone())));
        }
        for stretch in &profile.stretches {
            for &(bci, action) in &stretch.lock().0 {
                summary.linked.push(bci.0);
                if let Action::Call(CallTarget::Virtual(VirtualCall { seen: Receivers::One(class, _), .. })) = action {
                    summary.receivers.insert(bci.0, ReceiverCounts { classes: vec![(class, 1)], others: 0 });
                }
            }
        }
        let Some(code) = method.attachment().active().code.get() else { return Some(Self { profile, summary }) };
        summary.calls = call_counter(code).map_or(0, |counter| counter.word(2).load(Relaxed));
        for (index, site) in (0..).zip(&code.sites).skip(1) {
            let at = code.instruction(SiteIndex(index));
            if crate::execute::is_probe(at) {
                continue;
            }
            let cases = match bytecode.instruction_at(site.bci.into()).map(|decoded| decoded.instruction) {
                Ok(Instruction::If(..)) => None,
                Ok(Instruction::TableSwitch(switch)) => Some(switch.cases().count()),
                Ok(Instruction::LookupSwitch(switch)) => Some(switch.cases().count()),
                Ok(Instruction::CheckCast(_) | Instruction::InstanceOf(_)) if has_met_null(at) => {
                    *summary.events.entry(site.bci.into()).or_default() |= 1 << Event::MetNull as u8;
                    continue;
                }
                _ => continue,
            };
            // A loop's counter, and the jump that a branch on constants becomes, can have the same index.
            if at.word(1).load(Relaxed) != LOOP_COUNTER && !is_jump(at) {
                summary.edges.insert(site.bci.into(), edge_counts(at, cases).into_vec());
            }
        }
        Some(Self { profile, summary })
    }

    /// What the instruction was linked to, if it has been.
    pub fn action(&self, bci: Bci) -> Option<Action> {
        self.profile.action_at(bci)
    }

    /// How often a branch was taken and was not, or how often a switch went to its default and then to each case.
    pub fn edges(&self, bci: Bci) -> Option<&[u32]> {
        self.summary.edges.get(&bci.0).map(|counts| &counts[..])
    }

    /// Whether that has happened at the instruction.
    pub fn has(&self, bci: Bci, event: Event) -> bool {
        self.summary.events.get(&bci.0).is_some_and(|events| events >> event as u8 & 1 == 1)
    }

    /// The receivers of the virtual call, most frequent first.
    pub fn receivers(&self, bci: Bci) -> ReceiverCounts {
        let mut counts = self.summary.receivers.get(&bci.0).cloned().unwrap_or_default();
        counts.classes.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        counts
    }
}

impl Thread {
    /// What an instruction of `method`, whose bytecode is verified or trusted, is linked to. If it has not run, it is
    /// linked now, provided that [no program could tell](crate::Runtime::link_quietly). This may be a safepoint.
    pub fn action_ahead(&mut self, method: Method, bci: Bci) -> Option<Action> {
        profile(method).action_at(bci).or_else(|| {
            let instruction = bytecode(method)?.instruction_at(bci).ok()?.instruction;
            let action = self.runtime().link_quietly(self, method, bci, instruction)?;
            Some(profile(method).record(bci, action, |recorded| *recorded))
        })
    }
}
