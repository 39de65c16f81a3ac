//! When a method is compiled, compiled again or left to the interpreter, and which compiled code is its current one.
//!
//! Code that keeps exiting stays in use until its successor is ready. Code that is withdrawn is kept until no frame
//! runs it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use phin_classfile::Bci;

use crate::attachments::entered_through;
use crate::code::Code;
use crate::compiled::{Compiled, Stop};
use crate::{Event, Method, Thread};

/// So many iterations of a method's loops count as one call.
const ITERATIONS_PER_CALL: u64 = 4;
/// A loop gets code of its own after so many times the iterations that a method needs calls.
const LOOP_FACTOR: u64 = 16;
/// A deoptimization costs about a thousandth of a compilation, and each adds to the profile.
const EXITS_BEFORE_RECOMPILING: u32 = 100;
/// Code that exits this much more often still, with no successor, is slower than the interpreter.
const WITHDRAWAL_FACTOR: u32 = 32;
/// After so many versions, a method or a loop is no longer compiled.
const MAX_VERSIONS: u8 = 24;

/// Something to compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    /// The method.
    pub method: Method,
    /// The loop at which running frames enter the code, or `None` for code that is called.
    pub loop_header: Option<Bci>,
    /// The monitors that a frame holds at that loop.
    pub monitors: u16,
    /// How often this has been compiled before.
    pub version: u8,
    /// The rank of the code that it had last, or zero. Code is succeeded only by code of a higher rank.
    pub rank: u32,
}

impl Request {
    /// Whether code has been installed for it since it was made.
    pub fn is_answered(&self) -> bool {
        self.method.attachment().active().tiering.lock().entry(self.loop_header).versions > self.version
    }
}

/// Why compiled code is thrown away.
#[derive(Clone, Copy, Debug)]
pub enum Withdrawal {
    /// A newer version takes its place.
    Replaced,
    /// It exits too often. The last exit was at this instruction, for this reason.
    Exits(Method, Bci, phin_ir::Reason),
    /// This class has broken an assumption.
    Subclass(crate::Class),
    /// The runtime has asked for that.
    Asked,
}

#[derive(Default)]
pub(crate) struct Tiering {
    entries: Vec<Entry>,
    /// Withdrawn, and perhaps still running.
    pub retired: Vec<Arc<Compiled>>,
}

/// One way into a method's compiled code: by a call, or at one loop.
#[derive(Default)]
struct Entry {
    loop_header: Option<Bci>,
    code: Option<Arc<Compiled>>,
    /// It is waiting for the compiler, or has been refused.
    is_asked: bool,
    versions: u8,
    rank: u32,
    iterations: u64,
    /// The heat, or for a loop the iterations, at which the runtime is next told that it is warming.
    warming_at: u64,
}

impl Tiering {
    pub fn size_for_calls(&self) -> Option<usize> {
        self.entries.iter().find(|entry| entry.loop_header.is_none())?.code.as_ref().map(|code| code.size())
    }

    fn entry(&mut self, loop_header: Option<Bci>) -> &mut Entry {
        let position = self.entries.iter().position(|entry| entry.loop_header == loop_header).unwrap_or_else(|| {
            self.entries.push(Entry { loop_header, ..Entry::default() });
            self.entries.len() - 1
        });
        &mut self.entries[position]
    }
}

impl Entry {
    fn next_version(&self, method: Method, monitors: u16) -> Option<Request> {
        let Self { loop_header, versions: version, rank, .. } = *self;
        (version < MAX_VERSIONS).then_some(Request { method, loop_header, monitors, version, rank })
    }

    fn request(&mut self, method: Method, monitors: u16) -> Option<Request> {
        self.next_version(method, monitors).filter(|_| !std::mem::replace(&mut self.is_asked, true))
    }

    /// What to tell the runtime, each time that `count` has grown by half.
    fn warming(&mut self, method: Method, monitors: u16, count: u64) -> Option<Request> {
        if self.code.is_some() || count < self.warming_at {
            return None;
        }
        self.warming_at = count + count / 2;
        self.next_version(method, monitors)
    }
}

fn tell_of_warming(thread: &mut Thread, request: Option<Request>) {
    if let Some(request) = request {
        thread.runtime().warming(thread, request);
    }
}

fn submit(thread: &mut Thread, request: Option<Request>) {
    if let Some(request) = request {
        thread.runtime().compile(thread, request);
    }
}

/// A period of calls has passed. This may be a safepoint.
pub(crate) fn called(thread: &mut Thread, method: Method, calls: u64) {
    let (state, period) = (method.attachment().active(), thread.period_mask + 1);
    let heat = state.heat.fetch_add(period, Relaxed) + period;
    let mut tiering = state.tiering.lock();
    let entry = tiering.entry(None);
    let warming = entry.warming(method, 0, heat);
    let is_due = calls.max(heat) >= thread.machine().threshold && entry.code.is_none();
    let request = is_due.then(|| entry.request(method, 0)).flatten();
    drop(tiering);
    tell_of_warming(thread, warming);
    submit(thread, request);
}

/// A period of iterations has passed at `header`. Returns the code to go on in, if any. This may be a safepoint.
pub(crate) fn iterated(thread: &mut Thread, method: Method, header: Bci, monitors: usize) -> Option<&'static Compiled> {
    let (state, period, threshold) = (method.attachment().active(), thread.period_mask + 1, thread.machine().threshold);
    let heat = state.heat.fetch_add(period.div_ceil(ITERATIONS_PER_CALL), Relaxed);
    let calls = crate::execute::call_counter(Code::of(thread, method)).map_or(0, |it| it.word(2).load(Relaxed));
    let mut tiering = state.tiering.lock();
    let whole = tiering.entry(None);
    let for_calls = (heat >= threshold && calls > 1 && whole.code.is_none()).then(|| whole.request(method, 0));
    let whole_warming = (calls > 1).then(|| whole.warming(method, 0, heat)).flatten();
    // While the whole method waits for the compiler, only a frame that stays long needs more.
    let patience = if whole.is_asked && whole.code.is_none() && calls > 1 { 8 } else { 1 };
    let entry = tiering.entry(Some(header));
    entry.iterations += period;
    let is_due = entry.code.is_none() && entry.iterations >= (threshold - 1) * LOOP_FACTOR * patience;
    let for_loop = is_due.then(|| entry.request(method, monitors as u16));
    let loop_warming = entry.warming(method, monitors as u16, entry.iterations);
    drop(tiering);
    [whole_warming, loop_warming].into_iter().for_each(|request| tell_of_warming(thread, request));
    [for_calls, for_loop].into_iter().flatten().for_each(|request| submit(thread, request));

    let code = state.tiering.lock().entry(Some(header)).code.as_ref().map(Arc::as_ptr)?;
    // SAFETY: Code is freed only while the world is stopped and no frame runs it, and the caller is about to.
    Some(unsafe { &*code }).filter(|code| usize::from(code.request.monitors) == monitors)
}

/// A frame of `code` is about to leave it because a guess was wrong. This may be a safepoint.
pub(crate) fn exited(thread: &mut Thread, code: &Compiled, stop: &Stop) {
    let (state, reason) = (code.state(stop.state), stop.reason.unwrap_or(phin_ir::Reason::Exception));
    // The interpreter notices the other reasons itself, as it does again what the compiled code gave up on.
    match reason {
        phin_ir::Reason::Hoisted => {
            crate::attachments::profile(state.method).note(state.bci.into(), Event::HoistedInVain)
        }
        phin_ir::Reason::Changed => crate::attachments::profile(state.method).note(state.bci.into(), Event::Changed),
        _ => {}
    }
    let limit = u64::from(EXITS_BEFORE_RECOMPILING).min(thread.machine().threshold) as u32;
    let exits = code.exits.fetch_add(1, Relaxed).wrapping_add(1);
    if exits == limit * WITHDRAWAL_FACTOR {
        withdraw(thread, code, Withdrawal::Exits(state.method, state.bci.into(), reason));
    } else if exits == limit {
        code.last_exit.get_or_init(|| Withdrawal::Exits(state.method, state.bci.into(), reason));
        let Request { method, loop_header, monitors, .. } = code.request;
        let mut tiering = method.attachment().active().tiering.lock();
        let entry = tiering.entry(loop_header);
        let request = entry.holds(code).then(|| entry.request(method, monitors)).flatten();
        drop(tiering);
        tell_of_warming(thread, request);
        submit(thread, request);
    }
}

impl Entry {
    fn holds(&self, code: &Compiled) -> bool {
        self.code.as_deref().is_some_and(|current| std::ptr::eq(current, code))
    }
}

/// Makes `code` the current one for its request.
pub(crate) fn publish(thread: &Thread, code: Arc<Compiled>) {
    let Request { method, loop_header, .. } = code.request;
    let mut tiering = method.attachment().active().tiering.lock();
    if loop_header.is_none() {
        entered_through(method).for_each(|state| state.set_compiled_entry(Some(code.entry())));
        Code::of(thread, method).divert_calls(Some(code.entry()));
        tiering.entries.iter_mut().for_each(|entry| entry.iterations = 0);
    }
    let entry = tiering.entry(loop_header);
    (entry.is_asked, entry.versions) = (false, entry.versions + 1);
    (entry.rank, entry.warming_at) = (code.request.rank, 0);
    if let Some(old) = entry.code.replace(code) {
        let why = old.last_exit.get().copied().unwrap_or(Withdrawal::Replaced);
        retire(thread, &mut tiering, old, why);
    }
}

/// Lets `request` be made again, since its code was out of date before it could be used.
pub(crate) fn forget(request: Request) {
    request.method.attachment().active().tiering.lock().entry(request.loop_header).is_asked = false;
}

/// Sees to it that `code` is entered no more.
pub(crate) fn withdraw(thread: &Thread, code: &Compiled, why: Withdrawal) {
    let Request { method, loop_header, .. } = code.request;
    let mut tiering = method.attachment().active().tiering.lock();
    let entry = tiering.entry(loop_header);
    let Some(old) = entry.holds(code).then(|| entry.code.take()).flatten() else { return };
    if loop_header.is_none() {
        entered_through(method).for_each(|state| state.set_compiled_entry(None));
        Code::of(thread, method).divert_calls(None);
    }
    retire(thread, &mut tiering, old, why);
}

fn retire(thread: &Thread, tiering: &mut Tiering, code: Arc<Compiled>, why: Withdrawal) {
    thread.runtime().withdrawn(&code, why);
    thread.machine().retired_bytes.fetch_add(code.size(), Relaxed);
    tiering.retired.push(code);
}
