//! Local variables and operands, by the numbers that bytecode gives them.
//!
//! A compiled frame may have one value in several places, or in none, so it is never written. A write is kept beside the
//! thread, and takes effect when the interpreter takes the frame over.

use phin_classfile::Local;
use phin_classfile::instruction::Kind;
use phin_ir::Position;
use phin_ir::outline::Outline;

use super::Kept;
use crate::attachments::bytecode;
use crate::code::{Code, SiteIndex};
use crate::compiled::{CompiledFrame, FrameState, Link};
use crate::execute::Cursor;
use crate::frames::StackFrame;
use crate::ir::Reg;
use crate::{Method, Thread, Value, argument_kinds};

/// Why a local variable cannot be read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableError {
    /// The frame has no such variable, or none that has a value there.
    Absent,
    /// It holds a reference and a primitive was asked for, or the other way round.
    WrongKind,
}

pub(super) struct Write {
    /// That of the call that the frame waits for.
    pub link: Link,
    state: &'static FrameState,
    register: Reg,
    pub value: Kept,
}

/// Where a variable is.
enum Home {
    Interpreted(Cursor),
    /// With the bits that the frame itself has for it.
    Compiled(CompiledFrame, &'static FrameState, u64),
}

/// The register that holds `local` as a value of `kind`, in a frame of `method` that has these roots.
pub(crate) fn register_of(method: Method, local: Local, kind: Kind, roots: &[Reg]) -> Result<Reg, VariableError> {
    let outline = Outline::of(bytecode(method), &argument_kinds(method));
    let own = outline.register_if_any(local).ok_or(VariableError::Absent)?;
    let is_reference = kind == Kind::Reference;
    let register = Reg(if is_reference && outline.has_subroutines { own + outline.local_count } else { own });
    // A method that the VM replaces has registers only for its arguments.
    let is_in_frame = method.attachment().active().code.get().is_some_and(|code| register.0 < code.registers);
    match is_in_frame {
        false => Err(VariableError::Absent),
        true if roots.contains(&register) == is_reference => Ok(register),
        true => Err(VariableError::WrongKind),
    }
}

impl Thread {
    fn locate(&self, position: usize, local: Local, kind: Kind) -> Result<(Home, Reg), VariableError> {
        match self.frame_holding(position).ok_or(VariableError::Absent)? {
            (StackFrame::Interpreted(frame), _) => {
                let register = register_of(frame.at.code().method, local, kind, frame.roots(self.machine()))?;
                Ok((Home::Interpreted(frame.at), register))
            }
            (StackFrame::Compiled(frame), inlined) => {
                let state = frame.states().nth(inlined).expect("the frame holds the method");
                let code = Code::of(self, state.method);
                let site = match state.position {
                    Position::Entry | Position::Locking => SiteIndex(0),
                    _ => code.site_at(code.at(code.resumption(self.machine(), state.bci, Position::Before).1.offset)),
                };
                let register = register_of(state.method, local, kind, code.roots(self.machine(), site, false))?;
                let listed = frame.values(state)[0].iter().find(|&&(listed, _)| listed == register.0);
                let bits = listed.and_then(|&(_, source)| frame.read(source)).ok_or(VariableError::Absent)?;
                Ok((Home::Compiled(frame, state, bits), register))
            }
        }
    }

    /// A local variable of the method at `position` in [`frames`](Self::frames). `observer` is this thread, or the one that
    /// has stopped it. Primitives are not told apart.
    pub fn variable(&self, observer: &Self, position: usize, local: Local, kind: Kind) -> Result<Value, VariableError> {
        let bits = match self.locate(position, local, kind)? {
            (Home::Interpreted(frame), register) => frame.get(register.0),
            (Home::Compiled(frame, state, bits), register) => {
                let is_for_it =
                    |it: &&Write| it.link == frame.link && std::ptr::eq(it.state, state) && it.register == register;
                self.debugging.lock().writes.iter().rfind(is_for_it).map_or(bits, |write| write.value.bits)
            }
        };
        // SAFETY: A register that is asked for as a reference is a root.
        Ok(unsafe { Value::from_bits(observer, Some(kind), bits) })
    }

    /// Writes what [`variable`](Self::variable) reads.
    ///
    /// # Safety
    /// The thread is the caller or is stopped. A reference is of a type that the method may use the variable as.
    pub unsafe fn set_variable(&self, position: usize, local: Local, value: Value) -> Result<(), VariableError> {
        match self.locate(position, local, value.kind().ok_or(VariableError::WrongKind)?)? {
            (Home::Interpreted(frame), register) => frame.set(register.0, value.to_bits()),
            (Home::Compiled(frame, state, _), register) => {
                self.divert_return(frame);
                self.debugging.lock().writes.push(Write { link: frame.link, state, register, value: Kept::new(value) });
            }
        }
        Ok(())
    }

    /// The writes to the compiled frame that made the call with this link, oldest first.
    pub(crate) fn deferred_writes(&self, link: Link) -> Vec<(*const FrameState, u16, Value)> {
        let debugging = self.debugging.lock();
        let own = debugging.writes.iter().filter(|write| write.link == link);
        own.map(|write| (std::ptr::from_ref(write.state), write.register.0, write.value.get(self))).collect()
    }

    /// The registers of the top frame's operand stack before its instruction, bottom first, and that instruction's probe.
    pub(super) fn operands(&self) -> (Vec<Reg>, Cursor) {
        let code = self.top.code();
        let (resumption, start) = code.resumption(self.machine(), code.bci_at(self.top.ip).0 as u16, Position::Before);
        (resumption.stack.iter().flatten().copied().collect(), Cursor { ip: code.at(start.offset), ..self.top })
    }

    /// The value that is `depth` values below the top of the operand stack.
    ///
    /// # Safety
    /// The thread is in [`Debugger::reached`](crate::Debugger::reached), and the instruction takes such a value there.
    pub unsafe fn operand(&self, depth: usize, kind: Kind) -> Value {
        let (registers, probe) = self.operands();
        // SAFETY: What an instruction is about to read is a root.
        unsafe { Value::from_bits(self, Some(kind), probe.get(registers[registers.len() - 1 - depth].0)) }
    }
}
