//! A method's executable form, and the tables that lead from it back to bytecode and to live references.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use phin_classfile::Bci;

use crate::ir::{Body, Origin, Reg, Scope, inline_chain};
use crate::translate::{Tier, translate};
use crate::{Machine, Method};

/// Instructions are a whole number of these, and start with the address of their handler.
pub(crate) type Word = AtomicU64;

/// An instruction at which a frame can be found stopped.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    /// In words from the entry.
    pub offset: u32,
    pub origin: Origin,
}

/// A position in [`Code::sites`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct SiteIndex(pub u32);

pub(crate) struct Code {
    /// The address of this `Code`, then the instructions.
    pub words: Box<[Word]>,
    pub tier: Tier,
    pub registers: u16,
    pub scopes: Box<[Scope]>,
    /// In the order of the instructions.
    pub sites: Box<[Site]>,
    /// For each exception handler's bytecode index, in order, the offset of its landing.
    pub landings: Box<[(Bci, u32)]>,
    pub loop_entries: Box<[SiteIndex]>,
    /// Baseline code makes its maps when a collection first finds it running, as most never is.
    pub roots: OnceLock<RootMaps>,
}

impl Code {
    /// Gives the code its final address.
    pub fn seal(self) -> Box<Self> {
        let code = Box::new(self);
        code.words[0].store(std::ptr::from_ref(&*code) as u64, Ordering::Relaxed);
        code
    }

    /// # Safety
    /// `entry` is that of sealed code whose class stays loaded while the result is used.
    pub unsafe fn with_entry<'a>(entry: *const Word) -> &'a Self {
        // SAFETY: `seal` stored the address in the word before the entry.
        unsafe { &*((*entry.sub(1)).load(Ordering::Relaxed) as *const Self) }
    }

    pub fn method(&self) -> Method {
        self.scopes[0].method
    }

    pub fn entry(&self) -> *const Word {
        self.at(0)
    }

    pub fn at(&self, offset: u32) -> *const Word {
        self.words.as_ptr().wrapping_add(offset as usize + 1)
    }

    /// The site of the instruction that holds the word at `ip`.
    pub fn site_at(&self, ip: *const Word) -> SiteIndex {
        let offset = ((ip as usize - self.entry() as usize) / size_of::<Word>()) as u32;
        SiteIndex(self.sites.partition_point(|site| site.offset <= offset) as u32 - 1)
    }

    pub fn site(&self, index: SiteIndex) -> Site {
        self.sites[index.0 as usize]
    }

    /// The methods that are active at a site, innermost first, each with its bytecode index.
    pub fn positions(&self, index: SiteIndex) -> impl Iterator<Item = (Method, Bci)> {
        inline_chain(&self.scopes, self.site(index).origin).map(|(method, bci)| (method, bci.into()))
    }

    pub fn landing(&self, handler: Bci) -> Option<*const Word> {
        let position = self.landings.binary_search_by_key(&handler, |&(bci, _)| bci).ok()?;
        Some(self.at(self.landings[position].1))
    }

    pub fn loop_entry(&self, header: Bci) -> Option<SiteIndex> {
        self.loop_entries.iter().copied().find(|&entry| Bci::from(self.site(entry).origin.bci) == header)
    }

    /// The registers that hold references at a site.
    pub fn roots(&self, machine: &Machine, index: SiteIndex, is_calling: bool) -> &[Reg] {
        let maps = self.roots.get_or_init(|| RootMaps::of(&translate(machine, self.method(), Tier::Baseline)));
        let Span { start, length } = maps.by_site[index.0 as usize][usize::from(is_calling)];
        &maps.registers[start as usize..][..length as usize]
    }
}

#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    length: u32,
}

pub(crate) struct RootMaps {
    /// Before the instruction, and during its call.
    by_site: Box<[[Span; 2]]>,
    registers: Box<[Reg]>,
}

impl RootMaps {
    pub fn of(body: &Body) -> Self {
        let (mut by_site, mut registers) = (Vec::new(), Vec::new());
        let mut last = Span::default();
        let mut store = |map: &[Reg]| {
            if registers[last.start as usize..] != *map {
                last = Span { start: registers.len() as u32, length: map.len() as u32 };
                registers.extend_from_slice(map);
            }
            last
        };
        body.roots(&body.stops(), |roots| by_site.push([store(roots.before), store(roots.during_call)]));
        by_site.reverse();
        Self { by_site: by_site.into(), registers: registers.into() }
    }
}
