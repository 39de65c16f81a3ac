//! Where a method's instructions start, and the static constraints on their bytes that both verifiers apply
//! (JVMS 4.9.1).

use phin_classfile::instruction::{LookupSwitch, Place, outline};
use phin_classfile::{Bci, Code, Opcode};

/// What is known about one byte of code.
#[derive(Clone, Copy)]
pub(crate) enum Mark {
    /// An instruction starts here.
    Start = 1,
    /// An exception handler's range starts here.
    Guarded = 2,
    /// The verifier has a frame for this instruction.
    Frame = 4,
}

#[derive(Default)]
pub(crate) struct CodeMap(Vec<u8>);

impl CodeMap {
    /// Marks the instructions. `length_of_unknown` says how to step over a byte that is no opcode.
    /// On failure, gives the instruction and whether it has a fixed length that runs past the end.
    #[inline]
    pub(crate) fn scan(
        &mut self,
        code: &Code<'_>,
        length_of_unknown: impl Fn(Opcode) -> Option<usize>,
    ) -> Result<(), (Bci, bool)> {
        self.0.clear();
        self.0.resize(code.bytes.len(), 0);
        let (mut at, mut last) = (0, 0);
        while let Some(&byte) = code.bytes.get(at) {
            let (bci, opcode) = (Bci(at as u32), Opcode(byte));
            self.0[at] = Mark::Start as u8;
            last = at;
            at = match opcode.length().or_else(|| length_of_unknown(opcode)) {
                Some(length) => at + length,
                None => code.instruction_at(bci).map_err(|_| (bci, false))?.next.into(),
            };
        }
        if at == code.bytes.len() { Ok(()) } else { Err((Bci(last as u32), true)) }
    }

    /// Marks the instructions, and gives each branch's target a frame, in code that is taken to be well formed.
    pub(crate) fn outline(&mut self, code: &Code<'_>) -> phin_classfile::Result<()> {
        self.0.clear();
        self.0.resize(code.bytes.len(), 0);
        let marks = &mut self.0[..];
        outline(code.bytes, |place| match place {
            Place::Instruction(bci) => set(marks, bci, Mark::Start),
            Place::Target(bci) => set(marks, bci, Mark::Frame),
        })
    }

    #[inline]
    pub(crate) fn has(&self, bci: Bci, mark: Mark) -> bool {
        self.0.get(usize::from(bci)).is_some_and(|marks| marks & mark as u8 != 0)
    }

    /// Whether the instruction at `bci` has no other mark; `None` past the end of the code.
    #[inline]
    pub(crate) fn is_plain(&self, bci: Bci) -> Option<bool> {
        self.0.get(usize::from(bci)).map(|&marks| marks == Mark::Start as u8)
    }

    /// Whether an instruction starts at `bci`, or the code ends there.
    #[inline]
    pub(crate) fn is_boundary(&self, bci: Bci) -> bool {
        usize::from(bci) == self.0.len() || self.has(bci, Mark::Start)
    }

    /// Marks a byte, if it lies inside the code.
    #[inline]
    pub(crate) fn set(&mut self, bci: Bci, mark: Mark) {
        set(&mut self.0, bci, mark);
    }
}

#[inline]
fn set(marks: &mut [u8], bci: Bci, mark: Mark) {
    if let Some(marks) = marks.get_mut(usize::from(bci)) {
        *marks |= mark as u8;
    }
}

/// Whether the bytes that align the operands of the switch at `bci` are zero, as they had to be before Java 7.
pub(crate) fn has_zero_padding(code: &Code<'_>, bci: Bci) -> bool {
    let start = usize::from(bci) + 1;
    code.bytes[start..start.next_multiple_of(4)].iter().all(|&byte| byte == 0)
}

pub(crate) fn has_ascending_keys(switch: LookupSwitch<'_>) -> bool {
    switch.cases().is_sorted_by(|(first, _), (second, _)| first < second)
}

/// The two bytes that follow the index in the `invokeinterface` or `invokedynamic` at `bci`.
pub(crate) fn trailing_operands(code: &Code<'_>, bci: Bci) -> (usize, u8) {
    (code.bytes[usize::from(bci) + 3].into(), code.bytes[usize::from(bci) + 4])
}
