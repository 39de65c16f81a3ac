//! A method's executable form, and the tables that lead from it back to bytecode and to live references.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use phin_classfile::Bci;
use phin_ir::Position;

use crate::attachments::entered_through;
use crate::execute::Cursor;
use crate::ir::{Body, Reg, Resumption};
use crate::lower::{Start, lower};
use crate::translate::translate;
use crate::{Machine, Method, Thread};

/// Instructions are a whole number of these, and start with the address of their handler.
pub(crate) type Word = AtomicU64;

/// An instruction at which a frame can be found stopped.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    /// In words from the entry.
    pub offset: u32,
    pub bci: u16,
}

/// A position in [`Code::sites`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct SiteIndex(pub u32);

pub(crate) struct Code {
    /// The address of this `Code`, then the instructions.
    pub words: Box<[Word]>,
    pub method: Method,
    pub registers: u16,
    /// In the order of the instructions.
    pub sites: Box<[Site]>,
    /// For each exception handler's bytecode index, in order, the offset of its landing.
    pub landings: Box<[(Bci, u32)]>,
    /// Most code never needs these two, so each comes from translating the method again when it is first wanted.
    roots: OnceLock<RootMaps>,
    resumptions: OnceLock<Box<[(Resumption, Start)]>>,
}

impl Code {
    pub fn new(
        method: Method,
        words: Box<[Word]>,
        registers: u16,
        sites: Box<[Site]>,
        landings: Box<[(Bci, u32)]>,
    ) -> Box<Self> {
        let (roots, resumptions) = (OnceLock::new(), OnceLock::new());
        let code = Box::new(Self { words, method, registers, sites, landings, roots, resumptions });
        code.words[0].store(std::ptr::from_ref(&*code) as u64, Ordering::Relaxed);
        code
    }

    /// The code of `method`, whose bytecode is verified or trusted. It lasts as long as the method's class.
    #[inline(never)]
    pub fn of(thread: &Thread, method: Method) -> &'static Self {
        let state = method.attachment();
        state.active().code.get_or_init(|| {
            let code = Self::stored_or_new(thread, method);
            if let Some(debugger) = thread.machine().debugger() {
                code.mark(&debugger.marks(method));
            }
            entered_through(method).for_each(|state| state.set_entry(&code));
            code
        })
    }

    fn stored_or_new(thread: &Thread, method: Method) -> Box<Self> {
        let (machine, store) = (thread.machine(), thread.runtime().code_store(method));
        let store = store.filter(|_| !machine.is_debuggable());
        if let Some(code) = store.and_then(|store| Self::from_store(store, method)) {
            return code;
        }
        let body = translate(machine, method, false);
        let Some(store) = store.filter(|_| body.is_storable()) else { return lower(machine, method, &body, |_| {}) };
        let mut starts = Vec::with_capacity(body.insts.len());
        let code = lower(machine, method, &body, |start| starts.push(start.offset));
        starts.dedup();
        store.put(method, &code.to_stored(&starts));
        code
    }

    /// # Safety
    /// `entry` is that of code whose class stays loaded while the result is used.
    pub unsafe fn with_entry<'a>(entry: *const Word) -> &'a Self {
        // SAFETY: `new` stored the address in the word before the entry.
        unsafe { &*((*entry.sub(1)).load(Ordering::Relaxed) as *const Self) }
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

    pub fn bci_at(&self, ip: *const Word) -> Bci {
        self.site(self.site_at(ip)).bci.into()
    }

    /// The instruction at a site, with no frame.
    pub fn instruction(&self, index: SiteIndex) -> Cursor {
        Cursor { ip: self.at(self.site(index).offset), ..Cursor::NOWHERE }
    }

    /// An instruction from which an exception is thrown as if by the bytecode at `bci`.
    pub fn throwing_at(&self, bci: u16) -> *const Word {
        // The first site is the counter of calls, and a loop's counter comes before its instruction.
        self.at(self.sites.iter().rev().find(|site| site.bci == bci).expect("what can throw has a site").offset)
    }

    pub fn landing(&self, handler: Bci) -> Option<*const Word> {
        let position = self.landings.binary_search_by_key(&handler, |&(bci, _)| bci).ok()?;
        Some(self.at(self.landings[position].1))
    }

    /// The registers that hold references at a site.
    pub fn roots(&self, machine: &Machine, index: SiteIndex, is_calling: bool) -> &[Reg] {
        let maps = self.roots.get_or_init(|| RootMaps::of(&translate(machine, self.method, false)));
        // A debugger can have a call made again, so its arguments are kept.
        let is_calling = is_calling && !machine.is_debuggable();
        let Span { start, length } = maps.by_site[index.0 as usize][usize::from(is_calling)];
        &maps.registers[start as usize..][..length as usize]
    }

    /// Where and how a frame of compiled code goes on here.
    pub fn resumption(&self, machine: &Machine, bci: u16, position: Position) -> &(Resumption, Start) {
        let key = |(it, _): &(Resumption, Start)| (it.bci, it.position as u8);
        let all = self.resumptions.get_or_init(|| {
            let mut body = translate(machine, self.method, true);
            let mut starts = Vec::with_capacity(body.insts.len());
            lower(machine, self.method, &body, |start| starts.push(start));
            let listed = body.resumptions.take().into_iter().flatten();
            let mut all: Box<[_]> = listed.filter_map(|it| starts.get(it.inst).map(|&start| (it, start))).collect();
            all.sort_by_key(key);
            all
        });
        let found = all.binary_search_by_key(&(bci, position as u8), key);
        &all[found.expect("compiled code stops only where the interpreter can go on")]
    }
}

impl Thread {
    /// How many values the operand stack of `method` holds at the header of a loop that has run.
    pub fn stack_depth_at(&self, method: Method, header: Bci) -> usize {
        Code::of(self, method).resumption(self.machine(), header.0 as u16, Position::Before).0.stack.len()
    }

    /// Gives `method`, whose bytecode is verified or trusted, the code that its first call would. Returns false if it
    /// had that already.
    pub fn translate_ahead(&self, method: Method) -> bool {
        let is_new = !method.attachment().has_run();
        Code::of(self, method);
        is_new
    }
}

#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    length: u32,
}

struct RootMaps {
    /// Before the instruction, and during its call.
    by_site: Box<[[Span; 2]]>,
    registers: Box<[Reg]>,
}

impl RootMaps {
    fn of(body: &Body) -> Self {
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
