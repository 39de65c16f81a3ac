//! Turning a compiled frame into interpreted ones, one for each method that was inlined into it.

use phin_heap::{Local, Pointer, Ref};
use phin_ir::{Position, Stored};
use smallvec::SmallVec;

use super::bridge::{Return, narrow};
use super::{CompiledFrame, FrameState, Source, VirtualObject};
use crate::attachments::bytecode;
use crate::code::{Code, Word};
use crate::execute::{Cursor, HeldMonitor, Resume, end_of_listed_call, exit_to_compiled_address, find_handler};
use crate::{JavaResult, Thread, Thrown, Value, call_type, tiering};

/// Why the frame has control again.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Resumed {
    /// It has called the exit.
    Exiting,
    /// Its code is invalid, and its call has returned this.
    Returning(u64),
    /// Its call has thrown the pending exception.
    Throwing,
}

/// What the interpreted frames for a compiled one need besides its slots.
pub(crate) struct Materialized {
    /// The objects that have been made for its virtual ones, by their numbers.
    objects: SmallVec<[(u16, Local); 4]>,
    /// What a debugger has written, with the state and the register that each is for.
    writes: Vec<(*const FrameState, u16, Value)>,
}

/// Where the interpreted frames for a compiled one end.
pub(crate) struct Rebuilt {
    /// At the instruction that runs next, or just after the call that it waits for.
    pub top: Cursor,
    accumulator: u64,
}

impl Materialized {
    fn read(&self, frame: CompiledFrame, source: Source) -> u64 {
        let made =
            || self.objects.iter().find(|(number, _)| source == Source::Virtual(*number)).map(|it| it.1.raw().0.into());
        frame.read(source).or_else(made).expect("a state lists its virtual objects")
    }
}

impl Thread {
    /// Allocates the virtual objects of a waiting frame.
    pub(crate) fn materialize(&mut self, frame: CompiledFrame) -> JavaResult<Materialized> {
        let range = frame.code.state(frame.stop.state).virtuals.clone();
        let virtuals = &frame.code.tables.virtuals[range.start.into()..range.end.into()];
        let allocate = |&VirtualObject { number, class, length, .. }: &VirtualObject| {
            let object =
                if class.is_array() { self.new_array_of(class, length as i32) } else { self.new_object(class) };
            object.map(|object| (number, object))
        };
        let objects = virtuals.iter().map(allocate).collect::<JavaResult<_>>()?;
        let made = Materialized { objects, writes: self.deferred_writes(frame.link) };
        for (VirtualObject { contents, .. }, &(_, object)) in virtuals.iter().zip(&made.objects) {
            for &(offset, stored, source) in contents {
                let (object, offset, bits) = (object.raw(), offset as usize, made.read(frame, source));
                // SAFETY: The object is current and has such a field there, and a reference that was read is current.
                unsafe {
                    match stored {
                        Stored::Byte => object.set(offset, bits as u8),
                        Stored::Char | Stored::Short => object.set(offset, bits as u16),
                        Stored::Int | Stored::Float => object.set(offset, bits as u32),
                        Stored::Long | Stored::Double => object.set(offset, bits),
                        Stored::Reference => object.set_ref(offset, Ref(bits as u32), self),
                    }
                }
            }
        }
        Ok(made)
    }

    /// Writes the interpreted frames for `frame`, the outermost at `fp`, and lists their monitors in `held`. This is no
    /// safepoint. There must be room for the registers of each method's code and for the headers.
    pub(crate) fn rebuild(
        &self,
        frame: CompiledFrame,
        made: &Materialized,
        mut fp: *mut u64,
        mut return_to: *const Word,
        held: &mut Vec<HeldMonitor>,
    ) -> Rebuilt {
        let mut rebuilt = Rebuilt { top: Cursor::NOWHERE, accumulator: 0 };
        for state in frame.states().collect::<SmallVec<[_; 8]>>().into_iter().rev() {
            let code = Code::of(self, state.method);
            let mut at = Cursor { ip: code.entry(), fp };
            at.open_frame(return_to);
            // The collector looks at a local variable that holds a reference even if it is dead.
            (0..code.registers).for_each(|register| at.set(register, 0));
            let [locals, stack, monitors] = frame.values(state);
            locals.iter().for_each(|&(register, source)| at.set(register, made.read(frame, source)));
            let writes = made.writes.iter().filter(|write| std::ptr::eq(write.0, state));
            writes.for_each(|&(_, register, value)| at.set(register, value.to_bits()));
            for (position, &(_, source)) in monitors.iter().enumerate() {
                let object = Ref(made.read(frame, source) as u32);
                if matches!(source, Source::Virtual(_)) {
                    // SAFETY: The object has just been made.
                    let is_taken = unsafe { self.adopt(object) }.is_some_and(|it| self.monitor_try_enter(it));
                    debug_assert!(is_taken, "no other thread has seen the object");
                }
                held.push(HeldMonitor {
                    object,
                    is_for_method: position == 0 && state.method.is_synchronized(),
                    frame: fp,
                });
            }
            match state.position {
                Position::Entry => at = code.instruction(crate::code::SiteIndex(0)).in_frame(fp),
                Position::Throwing => {
                    self.pending.set(Ref(made.read(frame, stack[0].1) as u32));
                    at.ip = code.throwing_at(state.bci);
                }
                Position::Locking | Position::Before | Position::Calling => {
                    let (resumption, start) = code.resumption(self.machine(), state.bci, state.position);
                    debug_assert_eq!(resumption.stack.len(), stack.len(), "at {} in {:?}", state.bci, state.method);
                    for (register, &(_, source)) in resumption.stack.iter().zip(stack) {
                        register.iter().for_each(|register| at.set(register.0, made.read(frame, source)));
                    }
                    at.ip = code.at(start.offset);
                    rebuilt.accumulator = start.accumulator.map_or(0, |register| at.get(register.0));
                }
            }
            if state.position == Position::Calling {
                let call = bytecode(state.method).and_then(|code| code.instruction_at(state.bci.into()).ok());
                at = end_of_listed_call(at, call_type(state.method, call.expect("a state has one").instruction).0);
                (fp, return_to) = (fp.wrapping_add(at.callee_distance()), at.ip);
            }
            rebuilt.top = at;
        }
        rebuilt
    }

    /// Runs the rest of the innermost compiled frame in the interpreter. If that throws, the frame has been dropped.
    pub(super) fn deoptimize(&mut self, frame: CompiledFrame, resumed: Resumed) -> Result<Return, Thrown> {
        let (bridge, own_link, method) =
            (self.leave_compiled_code(frame.link), frame.own_link(), frame.code.request.method);
        // The outermost frame takes its bridge's place, so that a loop can move back and forth without using up stack.
        let is_outermost = own_link == bridge.boundary();
        let (fp, return_to) = match is_outermost {
            true => (bridge.fp, bridge.header()[1]),
            false => (bridge.past_bridge(), exit_to_compiled_address()),
        };
        let start = self.scoped(|thread| thread.replace_frame(frame, resumed, fp, return_to, is_outermost))?;
        if is_outermost {
            self.resume = Some(start);
            return Ok(Return { value: 0, link: own_link });
        }
        self.run_interpreted(start, method).map(|value| self.returning(own_link, value))
    }

    fn replace_frame(
        &mut self,
        frame: CompiledFrame,
        resumed: Resumed,
        fp: *mut u64,
        return_to: *const Word,
        is_outermost: bool,
    ) -> JavaResult<Resume> {
        let state = frame.code.state(frame.stop.state);
        let call = bytecode(state.method).filter(|_| state.position == Position::Calling);
        let result_type =
            call.and_then(|code| call_type(state.method, code.instruction_at(state.bci.into()).ok()?.instruction).1);
        let is_reference = result_type.is_some_and(|it| it.kind() == phin_classfile::instruction::Kind::Reference);
        let result = if let Resumed::Returning(bits) = resumed { narrow(bits, is_reference) } else { 0 };
        // SAFETY: A reference that a call has just returned is current.
        let returned = is_reference.then(|| unsafe { self.local_from_raw(Ref(result as u32)) });
        let exception = self.take_exception();

        self.machine().deoptimizations.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        // Under a debugger every exception leaves compiled code, and compiling again would not change that.
        let is_expected =
            self.machine().is_debuggable() && (exception.is_some() || state.position == Position::Throwing);
        if !frame.link.is_diverted() && !is_expected {
            tiering::exited(self, frame.code, frame.stop);
        }
        let made = self.materialize(frame).inspect_err(|_| self.release_monitors(frame));
        self.pop_to(frame.own_link());
        let made = made?;
        if is_outermost {
            self.bridge = self.bridge.outer_bridge().unwrap_or(Cursor::NOWHERE);
        }
        let mut held = std::mem::take(&mut self.held);
        let Rebuilt { top, accumulator } = self.rebuild(frame, &made, fp, return_to, &mut held);
        self.held = held;
        self.top = if state.position == Position::Calling { top.in_call() } else { top };
        if let Some(exception) = exception {
            self.throw(exception);
            if state.position == Position::Before {
                self.top.ip = top.code().throwing_at(state.bci);
            }
        }
        Ok(match state.position {
            Position::Entry | Position::Locking if exception.is_some() => crate::execute::leave_frame(self),
            _ if self.check_exception().is_err() => find_handler(self),
            Position::Calling => self.repeat_popped_call().unwrap_or_else(|| {
                let result = returned.map_or(result, |object| object.raw().0.into());
                top.set(top.result_register(), result);
                Resume::with(top, result)
            }),
            _ => Resume::with(top, accumulator),
        })
    }

    /// Without memory for its objects, a frame is dropped with `OutOfMemoryError`, as on HotSpot.
    fn release_monitors(&self, frame: CompiledFrame) {
        for bits in frame.states().flat_map(|state| frame.values(state)[2]).filter_map(|it| frame.read(it.1)) {
            // SAFETY: The collector keeps the frame's references current.
            _ = unsafe { self.adopt(Ref(bits as u32)) }.map(|object| self.monitor_exit(object));
        }
    }
}
