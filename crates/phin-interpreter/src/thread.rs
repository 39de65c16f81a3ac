//! A thread that runs Java code: its stack, its pending exception, and its part in safepoints.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use memmap2::{MmapMut, MmapOptions};
use parking_lot::Mutex;
use phin_heap::{Global, Heap, Local, Mutator, Pointer, Ref};

use crate::debug::{Debugging, Interest};
use crate::execute::{Cursor, HeldMonitor, Resume};
use crate::{MAX_ARGUMENTS, Machine, Runtime, Trap};

/// The room past the limit that code with a right to it may use.
const RESERVED_BYTES: usize = 32 << 10;
/// The methods that may use the reserve are the JDK's short critical sections, so one is sought only this near the top.
const RESERVING_FRAMES: usize = 256;
/// Only a frame's start is checked against the limit, so the largest frame and its callee's arguments fit past it.
const SLACK_BYTES: usize = (u16::MAX as usize + 512) * size_of::<u64>();

/// How much of the native stack compiled code leaves for interpreted frames and for throwing.
const NATIVE_MARGIN: usize = 2 * RESERVED_BYTES;
/// The receivers of one polymorphic call in about so many are sampled.
const SAMPLE_PERIOD: u32 = 32;

/// A Java exception is pending on the thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thrown(());

/// The result of anything that can throw a Java exception.
pub type JavaResult<T> = Result<T, Thrown>;

/// The state of one thread. It dereferences to its [`Mutator`], so whatever takes `&mut Thread` may move objects.
#[repr(C)]
pub struct Thread {
    mutator: Mutator,
    /// The innermost frame, as of the last detour.
    pub(crate) top: Cursor,
    pub(crate) resume: Option<Resume>,
    /// Carries a value from a handler into its detour.
    pub(crate) scratch: u64,
    pub(crate) held: Vec<HeldMonitor>,
    pub(crate) pending: Cell<Ref>,
    /// An exception that another thread wants this one to throw.
    pub(crate) asynchronous: Cell<Ref>,
    /// Another thread wants this one to go no further than its next poll.
    is_held_up: Cell<bool>,
    /// The bits of an [`Interest`].
    pub(crate) interest: AtomicU8,
    /// For each call from Rust that is under way, the frame that was on top before it.
    pub(crate) callers: Vec<Cursor>,
    pub(crate) native_stack_limit: usize,
    /// A counter is reported when it has none of these bits.
    pub(crate) period_mask: u64,
    calls_until_sample: u32,
    sample_seed: u32,
    /// The innermost frame that stands for compiled frames.
    pub(crate) bridge: Cursor,
    /// The poll word's usual value, plus the lowest address of a compiled frame.
    pub(crate) depth_base: usize,
    pub(crate) current_thread_cell: *const u32,
    /// The links whose return addresses lead into invalid code, each with that address.
    pub(crate) diverted: Mutex<Vec<(usize, usize)>>,
    pub(crate) debugging: Mutex<Debugging>,
    stack: MmapMut,
    machine: &'static Machine,
    pub(crate) arguments: [u64; MAX_ARGUMENTS],
}

impl Deref for Thread {
    type Target = Mutator;

    #[inline(always)]
    fn deref(&self) -> &Mutator {
        &self.mutator
    }
}

impl DerefMut for Thread {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Mutator {
        &mut self.mutator
    }
}

impl Thread {
    /// Reserves `stack_bytes` for Java frames. The thread can do nothing until it is [attached](Self::attach).
    pub fn new(machine: &'static Machine, heap: &Arc<Heap>, stack_bytes: usize) -> std::io::Result<Self> {
        let length = stack_bytes.saturating_add(RESERVED_BYTES + SLACK_BYTES);
        Ok(Self {
            mutator: Mutator::new(heap),
            top: Cursor::NOWHERE,
            resume: None,
            scratch: 0,
            held: Vec::new(),
            pending: Cell::new(Ref::NULL),
            asynchronous: Cell::new(Ref::NULL),
            is_held_up: Cell::new(false),
            interest: AtomicU8::new(0),
            callers: Vec::new(),
            native_stack_limit: 0,
            period_mask: machine.period_mask(),
            calls_until_sample: SAMPLE_PERIOD,
            sample_seed: 1,
            bridge: Cursor::NOWHERE,
            depth_base: 0,
            current_thread_cell: &0,
            diverted: Mutex::default(),
            debugging: Mutex::default(),
            arguments: [0; MAX_ARGUMENTS],
            // Mapped as a native stack is, so that the kernel counts the thread's two as one mapping.
            stack: MmapOptions::new().len(length).stack().map_anon()?,
            machine,
        })
    }

    /// Joins the heap, whose host is to pass the client pointer to [`scan`](Self::scan). Java code is not entered once
    /// the native stack has grown down to `native_stack_limit`.
    ///
    /// # Safety
    /// The thread does not move until it is detached or dropped.
    pub unsafe fn attach(&mut self, native_stack_limit: usize) {
        self.native_stack_limit = native_stack_limit;
        self.mutator.set_poll_value(self.stack.as_ptr_range().end as usize - SLACK_BYTES - RESERVED_BYTES);
        let here = std::ptr::from_ref(&native_stack_limit) as usize;
        self.depth_base =
            self.poll_value() + here.saturating_sub(self.stack_bytes()).max(native_stack_limit + NATIVE_MARGIN);
        let client = std::ptr::from_mut(self).cast();
        // SAFETY: The mutator stays in place with the thread.
        unsafe { self.mutator.attach(client) }
    }

    /// Names the handle that [`Intrinsic::CurrentThread`](crate::Intrinsic::CurrentThread) reads.
    ///
    /// # Safety
    /// The handle is not deleted while the thread runs Java code.
    pub unsafe fn set_current_thread_handle(&mut self, handle: Global) {
        self.current_thread_cell = handle.handle().as_ptr().cast();
    }

    /// What all threads share.
    pub fn machine(&self) -> &'static Machine {
        self.machine
    }

    pub(crate) fn runtime(&self) -> &'static dyn Runtime {
        &*self.machine.runtime
    }

    /// The room for Java frames that it was made with.
    pub fn stack_bytes(&self) -> usize {
        self.stack.len() - RESERVED_BYTES - SLACK_BYTES
    }

    pub(crate) fn stack_start(&mut self) -> *mut u64 {
        self.stack.as_mut_ptr().cast()
    }

    /// Whether a frame may start at `frame`.
    pub(crate) fn has_room_for(&self, frame: *mut u64) -> bool {
        let Some(excess) = (frame as usize).checked_sub(self.poll_value()) else { return true };
        self.may_exceed_limit_by(excess)
    }

    /// Whether a compiled frame may end at that address of the native stack.
    pub(crate) fn has_room_for_compiled(&self, end: usize) -> bool {
        (self.depth_base - self.poll_value()).checked_sub(end).is_none_or(|excess| self.may_exceed_limit_by(excess))
    }

    /// Counts a polymorphic call, and returns whether it is the one to sample.
    #[inline(always)]
    pub(crate) fn is_sample_due(&mut self) -> bool {
        self.calls_until_sample = self.calls_until_sample.wrapping_sub(1);
        self.calls_until_sample == 0
    }

    /// The gaps vary, so that they fall into step with no loop.
    pub(crate) fn schedule_sample(&mut self) {
        self.sample_seed = self.sample_seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let gap = 2 + (self.sample_seed >> 16) % (2 * SAMPLE_PERIOD);
        self.calls_until_sample = if self.period_mask == u64::MAX { u32::MAX } else { gap };
    }

    fn may_exceed_limit_by(&self, excess: usize) -> bool {
        let mut nearest = self.frames().take(RESERVING_FRAMES);
        excess < RESERVED_BYTES && nearest.any(|frame| self.runtime().may_use_reserved_stack(frame.method))
    }

    pub(crate) fn is_asked_to_stop(&self) -> bool {
        self.poll_word() == 0
    }

    /// Does what other threads have asked of this one.
    pub fn safepoint(&mut self) -> JavaResult<()> {
        self.poll();
        while self.is_held_up.get() {
            let mut is_woken = false;
            self.sleep(Duration::MAX, |_| std::mem::replace(&mut is_woken, true));
        }
        self.deliver_asynchronous_exception()
    }

    /// Makes `exception` pending, in place of any that was.
    pub fn throw(&self, exception: Local) -> Thrown {
        self.pending.set(exception.raw());
        Thrown(())
    }

    /// Has the runtime make the exception for `fault`.
    #[cold]
    pub fn fail<T>(&mut self, fault: Trap) -> JavaResult<T> {
        self.pending.take();
        Err(self.runtime().raise(self, fault))
    }

    /// Fails if an exception is pending.
    #[inline]
    pub fn check_exception(&self) -> JavaResult<()> {
        if self.pending.get().is_null() { Ok(()) } else { Err(Thrown(())) }
    }

    /// The pending exception, which stays so.
    pub fn exception(&self) -> Option<Local> {
        // SAFETY: The collector keeps it current.
        unsafe { self.local_from_raw(self.pending.get()) }
    }

    /// The pending exception, which is pending no longer.
    pub fn take_exception(&self) -> Option<Local> {
        self.exception().inspect(|_| _ = self.pending.take())
    }

    /// Makes this thread throw `exception` when it next polls or leaves a native method. It must be stopped.
    pub fn throw_asynchronously(&self, exception: impl Pointer) {
        self.asynchronous.set(exception.raw());
        self.is_held_up.set(false);
        self.request_attention();
    }

    /// Makes this thread wait when it next polls, or lets it go on. It must be stopped, or be the caller.
    pub fn hold_up(&self, is_held_up: bool) {
        if self.is_held_up.replace(is_held_up) && !is_held_up {
            self.waker().interrupt();
        }
        self.request_poll();
    }

    /// Whether it has been [held up](Self::hold_up). It must be stopped, or be the caller.
    pub fn is_held_up(&self) -> bool {
        self.is_held_up.get()
    }

    /// Has [`Runtime::attend`] called when this thread next polls or leaves a native method. A signal handler may ask.
    pub fn request_attention(&self) {
        self.interest.fetch_or(Interest::ATTENTION.bits(), Ordering::SeqCst);
        self.request_poll();
    }

    /// Whether [`request_attention`](Self::request_attention) has been called, and not answered yet.
    #[inline]
    pub fn wants_attention(&self) -> bool {
        self.interest().contains(Interest::ATTENTION)
    }

    #[inline]
    pub(crate) fn deliver_asynchronous_exception(&mut self) -> JavaResult<()> {
        if self.wants_attention() {
            self.interest.fetch_and(!Interest::ATTENTION.bits(), Ordering::SeqCst);
            self.runtime().attend(self)?;
        }
        if self.asynchronous.get().is_null() {
            return Ok(());
        }
        self.pending.set(self.asynchronous.take());
        Err(Thrown(()))
    }
}
