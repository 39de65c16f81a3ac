//! Builds a method's body from instructions and labels.

use super::{Attribute, Code, Frame, Pool, WriteError};
use crate::attribute::{ExceptionHandler, VerificationType};
use crate::instruction::{Bci, Instruction, Opcode, put_switch};
use crate::pool::PoolIndex;

/// A place in the code, which branches can name before it is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(usize);

/// A branch's operand, to be filled in when its label is bound.
#[derive(Debug)]
struct Patch {
    from: Bci,
    operand: std::ops::Range<usize>,
    target: Label,
}

/// Assembles one method exactly as it is told, faults included. Errors come from [`Assembler::finish`].
///
/// [`edit::Body`](crate::edit::Body) also widens branches, and has the limits and frames computed.
#[derive(Debug)]
pub struct Assembler<'pool> {
    /// The class's pool, for the constants that instructions name.
    pub pool: &'pool mut Pool,
    bytes: Vec<u8>,
    labels: Vec<Option<Bci>>,
    patches: Vec<Patch>,
    handlers: Vec<([Label; 3], Option<PoolIndex>)>,
    frames: Vec<Frame>,
    unencodable: Option<Bci>,
}

impl<'pool> Assembler<'pool> {
    /// Starts an empty body.
    pub fn new(pool: &'pool mut Pool) -> Self {
        let (bytes, labels, patches, handlers, frames) = Default::default();
        Self { pool, bytes, labels, patches, handlers, frames, unencodable: None }
    }

    /// Where the next instruction will start.
    pub fn position(&self) -> Bci {
        Bci(self.bytes.len() as u32)
    }

    /// Appends an instruction in its shortest form. Its branch targets are taken as they are.
    pub fn push(&mut self, instruction: Instruction<'_>) -> &mut Self {
        if instruction.encode(&mut self.bytes, |method| self.pool.interface_call_slots(method)).is_none() {
            self.unencodable = self.unencodable.or(Some(self.position()));
        }
        self
    }

    /// Appends bytes, whatever they mean.
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend(bytes);
        self
    }

    /// A new label, to be bound once.
    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() - 1)
    }

    /// Binds a label to the next instruction.
    ///
    /// # Panics
    /// May panic if the label is another assembler's.
    pub fn bind(&mut self, label: Label) -> &mut Self {
        self.labels[label.0] = Some(self.position());
        self
    }

    /// Appends a branch to a label: `goto`, `jsr`, their wide forms or any `if`.
    pub fn branch(&mut self, opcode: Opcode, target: Label) -> &mut Self {
        let from = self.position();
        let width = if matches!(opcode, Opcode::GOTO_W | Opcode::JSR_W) { 4 } else { 2 };
        self.raw(&[opcode.0]).raw(&[0; 4][..width]);
        self.patches.push(Patch { from, operand: self.bytes.len() - width..self.bytes.len(), target });
        self
    }

    /// Appends a `tableswitch` whose first case has the key `low`.
    pub fn table_switch(&mut self, default: Label, low: i32, cases: &[Label]) -> &mut Self {
        let high = low.wrapping_add(cases.len() as i32).wrapping_sub(1);
        let cases = cases.iter().map(|&target| Err(target));
        self.switch(Opcode::TABLESWITCH, [Err(default), Ok(low), Ok(high)].into_iter().chain(cases).collect())
    }

    /// Appends a `lookupswitch` with the cases in the order given.
    pub fn lookup_switch(&mut self, default: Label, cases: &[(i32, Label)]) -> &mut Self {
        let pairs = cases.iter().flat_map(|&(key, target)| [Ok(key), Err(target)]);
        self.switch(Opcode::LOOKUPSWITCH, [Err(default), Ok(cases.len() as i32)].into_iter().chain(pairs).collect())
    }

    /// Each operand is a number, or a label whose number is not known yet.
    fn switch(&mut self, opcode: Opcode, operands: Vec<Result<i32, Label>>) -> &mut Self {
        let from = self.position();
        put_switch(&mut self.bytes, opcode, operands.iter().map(|operand| operand.unwrap_or(0)));
        let starts = (self.bytes.len() - 4 * operands.len()..).step_by(4);
        let labels = starts.zip(operands).filter_map(|(start, operand)| Some((start, operand.err()?)));
        self.patches.extend(labels.map(|(start, target)| Patch { from, operand: start..start + 4, target }));
        self
    }

    /// Adds a row to the exception table. Without a class it catches everything.
    pub fn handler(&mut self, start: Label, end: Label, handler: Label, class: Option<PoolIndex>) -> &mut Self {
        self.handlers.push(([start, end, handler], class));
        self
    }

    /// Gives the next instruction a stack map frame.
    pub fn frame(&mut self, locals: &[VerificationType], stack: &[VerificationType]) -> &mut Self {
        self.frames.push(Frame { bci: self.position(), locals: locals.into(), stack: stack.into() });
        self
    }

    /// Fills in the branches and gives the body.
    pub fn finish(mut self, max_stack: u16, max_locals: u16) -> Result<Code, WriteError> {
        if let Some(bci) = self.unencodable {
            return Err(WriteError::Unencodable(bci));
        }
        let place = |label: Label| self.labels.get(label.0).copied().flatten().ok_or(WriteError::UnboundLabel);
        for Patch { from, operand, target } in self.patches {
            let (distance, width) = (place(target)?.0.wrapping_sub(from.0) as i32, operand.len());
            if width == 2 && i16::try_from(distance).is_err() {
                return Err(WriteError::Unencodable(from));
            }
            self.bytes[operand].copy_from_slice(&distance.to_be_bytes()[4 - width..]);
        }
        let handlers = self.handlers.into_iter().map(|([start, end, handler], catch_type)| {
            Ok(ExceptionHandler { start: place(start)?, end: place(end)?, handler: place(handler)?, catch_type })
        });
        let handlers = handlers.collect::<Result<_, _>>()?;
        let frames = (!self.frames.is_empty()).then(|| Attribute::stack_map(self.pool, &self.frames)).transpose()?;
        Ok(Code { max_stack, max_locals, bytes: self.bytes, handlers, attributes: Vec::from_iter(frames) })
    }
}
