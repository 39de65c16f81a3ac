//! Where instructions start and where they jump, found without decoding those that do not.

use super::{Bci, Opcode, decode};
use crate::error::Result;
use crate::reader::u16_at;

/// A place in the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// An instruction starts here.
    Instruction(Bci),
    /// The instruction before can jump here. The place is unchecked.
    Target(Bci),
}

impl Opcode {
    /// Whether the instruction names a place in the code: an `if`, `goto`, `jsr` or switch.
    #[inline]
    pub const fn is_branch(self) -> bool {
        matches!(self.0, 0x99..=0xa8 | 0xaa | 0xab | 0xc6..=0xc9)
    }
}

/// The length of each instruction that can be stepped over unseen, and zero for the others.
pub(crate) const STEPS: [u8; 256] = {
    let (mut steps, mut byte) = ([0; 256], 0);
    while byte < 256 {
        if let (Some(length), false) = (Opcode(byte as u8).length(), Opcode(byte as u8).is_branch()) {
            steps[byte] = length as u8;
        }
        byte += 1;
    }
    steps
};

/// Shows `visit` each instruction of a method's code in order, and after a branch its targets.
#[inline(always)]
pub fn outline(code: &[u8], mut visit: impl FnMut(Place)) -> Result<()> {
    let (mut at, mut bci) = (0, Bci(0));
    while let Some(&byte) = code.get(at) {
        bci = Bci(at as u32);
        visit(Place::Instruction(bci));
        at = match STEPS[usize::from(byte)] {
            0 if Opcode(byte).length() == Some(3) && at + 3 <= code.len() => {
                visit(Place::Target(bci.offset((u16_at(code, at + 1) as i16).into())));
                at + 3
            }
            0 => {
                let decoded = decode(code, bci)?;
                decoded.instruction.targets().for_each(|target| visit(Place::Target(target)));
                decoded.next.into()
            }
            length => at + usize::from(length),
        };
    }
    // Decoding a last instruction that is cut short gives the error.
    if at > code.len() { decode(code, bci).map(drop) } else { Ok(()) }
}
