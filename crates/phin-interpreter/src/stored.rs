//! Translated code without addresses, so that later processes need not translate the same method again.
//!
//! The stored form is the code's own words. A handler's address gives way to the handler's place in the executable, the
//! instruction's length and its site, which together take as much room.

use std::sync::atomic::Ordering::Relaxed;

use phin_classfile::Bci;

use crate::Method;
use crate::code::{Code, Site, Word};
use crate::ir::{Body, Op};

/// Keeps translated code between processes.
///
/// # Safety
/// [`get`](Self::get) returns only what [`put`](Self::put) was given for that method of an identical class, in a process
/// of this very executable.
pub unsafe trait CodeStore {
    /// The code that an earlier process has stored for `method`.
    fn get(&self, method: Method) -> Option<Vec<u8>>;

    /// Offers the code of `method` for later processes.
    fn put(&self, method: Method, code: &[u8]);
}

/// No bytecode index is this large.
const NO_SITE: u16 = u16::MAX;

/// Any fixed place in the executable would do.
fn anchor() -> u64 {
    crate::execute::untranslated_entry() as u64
}

fn pack(low: u32, middle: u16, high: u16) -> u64 {
    u64::from(low) | u64::from(middle) << 32 | u64::from(high) << 48
}

fn unpack(word: u64) -> (u32, u16, u16) {
    (word as u32, (word >> 32) as u16, (word >> 48) as u16)
}

impl Body {
    /// Whether the only addresses in its instructions will be those of their handlers.
    pub fn is_storable(&self) -> bool {
        use Op::*;
        self.insts.iter().all(|inst| match inst.op {
            Mirror | TryLeaf | Native | EnterHandle | Probe(_) => false,
            Label(_) | Move | Constant(_) | Unary(_) | Binary(..) | Jump(_) | Branch(..) | Switch(_) | Return => true,
            Throw | Catch | ArrayLength | ArrayLoad(_) | ArrayStore(_) | CountCall | CountLoop => true,
            MonitorEnter | MonitorExit | LockMethod | UnlockMethod | Unlinked(_) | Overflow | StrayReturn => true,
        })
    }
}

impl Code {
    /// The stored form of code that has not run, and whose instructions start at these offsets.
    pub fn to_stored(&self, starts: &[u32]) -> Vec<u8> {
        let mut words: Vec<u64> = self.words.iter().map(|word| word.load(Relaxed)).collect();
        words[0] = pack(self.sites.len() as u32, self.landings.len() as u16, self.registers);
        let ends = starts[1..].iter().copied().chain([words.len() as u32 - 1]);
        let mut sites = self.sites.iter().peekable();
        for (&start, end) in starts.iter().zip(ends) {
            let bci = sites.next_if(|site| site.offset == start).map_or(NO_SITE, |site| site.bci);
            let handler = &mut words[start as usize + 1];
            *handler = pack(handler.wrapping_sub(anchor()) as u32, (end - start) as u16, bci);
        }
        words.extend(self.landings.iter().map(|&(bci, offset)| pack(offset, bci.0 as u16, 0)));
        words.into_iter().flat_map(u64::to_le_bytes).collect()
    }

    /// The code of `method`, if `store` has it.
    pub fn from_store(store: &dyn CodeStore, method: Method) -> Option<Box<Self>> {
        let stored = store.get(method)?;
        let (stored, _) = stored.as_chunks();
        let (site_count, landing_count, registers) = unpack(u64::from_le_bytes(stored[0]));
        let (words, landings) = stored.split_at(stored.len() - usize::from(landing_count));

        let mut words: Box<[Word]> = words.iter().map(|&word| u64::from_le_bytes(word).into()).collect();
        let (mut sites, mut offset) = (Vec::with_capacity(site_count as usize), 0);
        while let Some(word) = words.get_mut(offset as usize + 1).map(Word::get_mut) {
            let (handler, length, bci) = unpack(*word);
            *word = anchor().wrapping_add_signed((handler as i32).into());
            sites.extend((bci != NO_SITE).then_some(Site { offset, bci }));
            offset += u32::from(length);
        }
        let landings = landings.iter().map(|&word| unpack(u64::from_le_bytes(word)));
        let landings = landings.map(|(offset, bci, _)| (Bci::from(bci), offset)).collect();
        Some(Self::new(method, words, registers, sites.into(), landings))
    }
}
