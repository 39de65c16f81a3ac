//! Taking frames off a stack and putting them back, on any thread: the mechanism of a continuation.
//!
//! Interpreted frames hold no stack addresses, so they are copied as they are, and compiled ones become interpreted.
//! Their references are listed apart, for the runtime to keep in an ordinary array; the collector then needs to know
//! nothing about suspended frames.

use std::ops::Range;

use phin_classfile::Local;
use phin_classfile::instruction::Kind;
use phin_heap::{Obj, Ref};

use crate::code::Code;
use crate::execute::{Cursor, FRAME_HEADER, HeldMonitor, Resume, exit_address};
use crate::frames::{SlotFrame, StackFrame, segment};
use crate::{Frame, JavaResult, Thread, Trap, Value, VariableError};

/// The words that come before the slots: the innermost frame's instruction, its offset, and the number of slots.
const PREFIX: usize = 3;

/// Frames that are off the stack.
pub struct Suspended<'t> {
    /// Opaque. After the slots, there is one word for each monitor that the frames hold.
    pub words: Vec<u64>,
    /// The references in the frames, the objects that they have locked, and objects that keep their code loaded.
    pub references: Vec<Option<Obj<'t>>>,
}

/// The innermost frame of suspended `words`, as if its slots were at `slots`.
fn top_at(words: &[u64], slots: *mut u64) -> Cursor {
    Cursor { ip: words[0] as *const _, fp: slots.wrapping_add(words[1] as usize) }
}

impl Thread {
    /// The outermost frame since the last call from Rust.
    fn outermost_frame(&self) -> Cursor {
        segment(self.top).last().expect("a frame is running").at
    }

    /// The position in `held` of the first monitor of the interpreted frames since the last call from Rust.
    fn first_monitor_since_native_call(&self) -> usize {
        let outermost = self.outermost_frame().fp;
        self.held.partition_point(|held| held.frame < outermost)
    }

    /// Whether any frame at these [native depths](Self::native_depth) holds a monitor.
    pub fn holds_monitors_at(&self, depths: Range<usize>) -> bool {
        self.stack_frames_at(depths).any(|frame| match frame {
            StackFrame::Interpreted(frame) => self.held.binary_search_by_key(&frame.at.fp, |held| held.frame).is_ok(),
            StackFrame::Compiled(frame) => frame.states().any(|state| state.monitors > 0),
        })
    }

    /// Copies the frames since the last call from Rust, as interpreted ones. The innermost is a native method's, or is
    /// at a contended monitor.
    pub fn copy_frames(&mut self) -> JavaResult<Suspended<'_>> {
        let frames: Vec<StackFrame> = self.stack_frames_at(self.native_depth()..self.native_depth() + 1).collect();
        let (mut room, mut objects) = (0, Vec::new());
        for &frame in &frames {
            let size = |thread: &Self, method| usize::from(Code::of(thread, method).registers) + FRAME_HEADER;
            match frame {
                StackFrame::Interpreted(frame) => room += size(self, frame.at.code().method),
                StackFrame::Compiled(frame) => {
                    room += frame.states().map(|state| size(self, state.method)).sum::<usize>();
                    objects.push(self.materialize(frame)?);
                }
            }
        }
        if room * size_of::<u64>() > self.stack_bytes() && !objects.is_empty() {
            return self.fail(Trap::StackOverflow);
        }

        let mut words = vec![0; PREFIX + room];
        let start = words[PREFIX..].as_mut_ptr();
        let mut own_monitors = self.held[self.first_monitor_since_native_call()..].iter().peekable();
        let (mut top, mut held) = (Cursor::NOWHERE, Vec::new());
        let (mut fp, mut return_to) = (start.wrapping_add(FRAME_HEADER), exit_address());
        for (position, &frame) in frames.iter().enumerate().rev() {
            match frame {
                StackFrame::Interpreted(SlotFrame { at, .. }) => {
                    let code = at.code();
                    Cursor { ip: code.entry(), fp }.open_frame(return_to);
                    // SAFETY: Room for these registers was counted above.
                    unsafe { fp.copy_from_nonoverlapping(at.fp, code.registers.into()) };
                    let own = std::iter::from_fn(|| own_monitors.next_if(|held| held.frame == at.fp));
                    held.extend(own.map(|&monitor| HeldMonitor { frame: fp, ..monitor }));
                    top = at.in_frame(fp).skip(usize::from(position > 0));
                }
                StackFrame::Compiled(frame) => {
                    top = self.rebuild(frame, &objects.pop().expect("each has its own"), fp, return_to, &mut held).top;
                }
            }
            if position > 0 {
                (fp, return_to) = (top.fp.wrapping_add(top.callee_distance()), top.ip);
            }
        }

        let roots = segment(top)
            .flat_map(|frame| frame.roots(self.machine()).iter().map(move |reg| Ref(frame.at.get(reg.0) as u32)));
        let classes = segment(top).map(|frame| frame.at.code().method.edition());
        let keepers =
            classes.filter(|class| !class.arena().is_permanent()).map(|class| class.attachment().keeper().get());
        let references = roots.chain(held.iter().map(|held| held.object)).chain(keepers);
        // SAFETY: All of those are roots or have just been made, and so are current.
        let references = references.map(|reference| unsafe { self.adopt(reference) }).collect();

        let offset = |slot: *mut u64| (slot as usize - start as usize) / size_of::<u64>();
        let length = offset(top.fp) + usize::from(top.code().registers);
        words[..PREFIX].copy_from_slice(&[top.ip as u64, offset(top.fp) as u64, length as u64]);
        words.truncate(PREFIX + length);
        words.extend(held.iter().map(|held| (offset(held.frame) as u64) << 1 | u64::from(held.is_for_method)));
        Ok(Suspended { words, references })
    }

    /// Drops the frames that [`copy_frames`](Self::copy_frames) copies, leaving their monitors locked. Once the
    /// runtime returns, which it must before any safepoint, the call from Rust ends with no meaningful result.
    pub fn abandon_frames(&mut self) {
        self.held.truncate(self.first_monitor_since_native_call());
        self.top = self.outermost_frame().caller();
    }

    /// Puts suspended frames back and runs them, as a call from Rust. The instruction at which they were suspended runs
    /// again, so a native method is called a second time.
    ///
    /// # Safety
    /// `words` is a `long[]` and `references` an `Object[]` that start with the parts of one [`Suspended`], which has not
    /// been resumed. The thread has the lock id under which the frames took their monitors.
    pub unsafe fn resume_frames(&mut self, words: phin_heap::Local, references: phin_heap::Local) -> JavaResult<()> {
        let depth = self.obj(words).element::<u64>(1) as usize;
        let start = self.next_frame(depth)?.wrapping_sub(FRAME_HEADER);
        // SAFETY: Nothing writes the words of suspended frames.
        let (words, references) = (unsafe { self.obj(words).slice::<u64>() }, self.obj(references));
        let (slots, monitors) = words[PREFIX..].split_at(words[2] as usize);
        // SAFETY: `next_frame` found room for the innermost frame, and so for all.
        unsafe { start.copy_from_nonoverlapping(slots.as_ptr(), slots.len()) };
        let top = top_at(words, start);
        let mut references =
            (0..references.length()).map(|index| references.element_ref(index).map_or(Ref::NULL, Obj::raw));
        for frame in segment(top) {
            frame
                .roots(self.machine())
                .iter()
                .zip(&mut references)
                .for_each(|(reg, it)| frame.at.set(reg.0, it.0.into()));
        }
        let monitor = |(&word, object): (&u64, Ref)| HeldMonitor {
            object,
            is_for_method: word & 1 == 1,
            frame: start.wrapping_add(word as usize >> 1),
        };
        let held: Vec<HeldMonitor> = monitors.iter().zip(references).map(monitor).collect();
        self.held.extend(held);
        self.run(Resume::at(top)).map(drop)
    }
}

/// The active methods of suspended frames, innermost first.
///
/// # Safety
/// `words` is that of a [`Suspended`] whose references are still reachable.
pub unsafe fn suspended_frames(words: &[u64]) -> impl Iterator<Item = Frame> {
    segment(top_at(words, words[PREFIX..].as_ptr().cast_mut())).map(SlotFrame::frame)
}

/// A view of frames that are off the stack, for a debugger.
pub struct SuspendedFrames<'t> {
    observer: &'t Thread,
    words: &'t [u64],
    references: Obj<'t>,
}

impl<'t> SuspendedFrames<'t> {
    /// # Safety
    /// `words` is a `long[]` and `references` an `Object[]` that start with the parts of one [`Suspended`].
    pub unsafe fn new(observer: &'t Thread, words: Obj<'t>, references: Obj<'t>) -> Self {
        // SAFETY: Nothing writes the words of suspended frames.
        Self { observer, words: unsafe { words.slice() }, references }
    }

    fn slots(&self) -> *mut u64 {
        self.words[PREFIX..].as_ptr().cast_mut()
    }

    fn slot_frames(&self) -> impl Iterator<Item = SlotFrame> {
        segment(top_at(self.words, self.slots()))
    }

    /// The references that are listed for so many of the innermost frames.
    fn root_count(&self, frames: usize) -> usize {
        self.slot_frames().take(frames).map(|frame| frame.roots(self.observer.machine()).len()).sum()
    }

    /// The active methods, innermost first.
    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        self.slot_frames().map(SlotFrame::frame)
    }

    /// As [`Thread::variable`].
    pub fn variable(&self, position: usize, local: Local, kind: Kind) -> Result<Value, VariableError> {
        let frame = self.slot_frames().nth(position).ok_or(VariableError::Absent)?;
        let roots = frame.roots(self.observer.machine());
        let register = crate::debug::register_of(frame.at.code().method, local, kind, roots)?;
        Ok(match roots.iter().position(|&root| root == register) {
            Some(own) => self.references.element_ref((self.root_count(position) + own) as u32).map(Obj::local).into(),
            // SAFETY: What is no root has been asked for as a primitive.
            None => unsafe { Value::from_bits(self.observer, Some(kind), frame.at.get(register.0)) },
        })
    }

    /// As [`Thread::locked_objects`].
    pub fn locked_objects(&self) -> Vec<(Obj<'t>, usize)> {
        let monitors = (self.root_count(usize::MAX) as u32..).zip(&self.words[PREFIX + self.words[2] as usize..]);
        let locked = monitors.filter_map(|(index, &word)| {
            let holder = self.slots().wrapping_add(word as usize >> 1);
            self.references.element_ref(index).zip(self.slot_frames().position(|frame| frame.at.fp == holder))
        });
        locked.collect::<Vec<_>>().into_iter().rev().collect()
    }
}
