//! Encodes a body's elements, and finds where its labels fall.
//!
//! Every branch is first given an offset of two bytes. If some cannot reach, those are widened and all starts again.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::encoded::{Encoded, Form};
use super::{Body, EditErrorKind, Element, Frames, Label, Outcome, Switch};
use crate::attribute::LineNumber;
use crate::instruction::{Bci, Instruction, Opcode, put_switch, with_pair};
use crate::write::Pool;

const UNPLACED: u32 = u32::MAX;

/// After this many rounds of widening, each further round halves a near branch's reach. That bounds the rounds for
/// code in which every widened branch pushes just one more out of reach.
const EXACT_ROUNDS: u32 = 8;

/// A branch's operand, to be filled in when its label has a place.
struct Patch {
    from: u32,
    operand: u32,
    target: Label,
    /// For an operand of two bytes, the position of its element.
    near: Option<u32>,
}

/// A body's instructions, encoded.
#[derive(Default)]
pub(super) struct Assembled {
    pub(super) bytes: Vec<u8>,
    pub(super) lines: SmallVec<[LineNumber; 32]>,
    /// How many locals the instructions use.
    pub(super) locals: usize,
    /// Whether control runs straight through all of the code.
    pub(super) is_one_block: bool,
    pub(super) has_subroutines: bool,
    /// The offset of each label.
    places: SmallVec<[u32; 128]>,
    patches: SmallVec<[Patch; 16]>,
    /// For each lifted instruction's old offset, its new one. It is filled only if something follows an instruction.
    moved: Vec<u32>,
}

impl Assembled {
    pub(super) fn arrange(&mut self, body: &Body, frames: Frames, pool: &mut Pool) -> Outcome {
        if frames == Frames::Keep && !body.frames.is_empty() || !body.annotations.is_empty() {
            self.moved = vec![UNPLACED; body.lifted_labels as usize];
        }
        let mut far = Vec::new();
        for round in 0_u32.. {
            self.encode(body, &far, pool)?;
            if u16::try_from(self.bytes.len()).is_err() {
                return Err(EditErrorKind::TooLarge(self.bytes.len()));
            }
            let known = far.len();
            self.patch(1 << 15 >> round.saturating_sub(EXACT_ROUNDS).min(16), &mut far)?;
            if far.len() == known {
                break;
            }
            far.sort_unstable();
        }
        while self.lines.last().is_some_and(|row| usize::from(row.start) == self.bytes.len()) {
            self.lines.pop();
        }
        Ok(())
    }

    #[inline]
    pub(super) fn place(&self, label: Label) -> Outcome<Bci> {
        let place = self.places.get(label.number()).filter(|&&place| place != UNPLACED);
        place.map(|&place| Bci(place)).ok_or(EditErrorKind::UnplacedLabel(label))
    }

    /// The offsets at which a range starts and ends.
    #[inline]
    pub(super) fn range(&self, start: Label, end: Label) -> Outcome<(Bci, Bci)> {
        let (from, to) = (self.place(start)?, self.place(end)?);
        if from <= to { Ok((from, to)) } else { Err(EditErrorKind::ReversedRange(start, end)) }
    }

    /// Where the instruction that was lifted from `origin` is now, if it is still there.
    pub(super) fn instruction_from(&self, origin: Bci) -> Option<Bci> {
        self.moved.get(usize::from(origin)).filter(|&&place| place != UNPLACED).map(|&place| Bci(place))
    }

    /// `far` holds the positions of the branches that must be wide, in order.
    #[inline(never)]
    fn encode(&mut self, body: &Body, far: &[u32], pool: &mut Pool) -> Outcome {
        let mut code = Vec::with_capacity(2 * body.elements.len() + 8);
        self.lines.clear();
        self.patches.clear();
        self.places.clear();
        self.places.resize(body.labels as usize, UNPLACED);
        let places = &mut self.places[..];
        places[Label::START.number()] = 0;
        let (mut locals, mut first_exit) = (0, usize::MAX);
        for (position, element) in body.elements.iter().enumerate() {
            let here = code.len() as u32;
            match element {
                &Element::Instruction(mut encoded) => {
                    if let Some(place) = self.moved.get_mut(encoded.origin().map_or(usize::MAX, usize::from)) {
                        *place = here;
                    }
                    if !matches!(encoded.form, Form::Ordinary | Form::Exit) {
                        encoded = complete(encoded, pool).ok_or(EditErrorKind::Unencodable(position))?;
                    }
                    // Copying all eight bytes takes no branch on the length.
                    code.extend_from_slice(&encoded.bytes);
                    code.truncate(here as usize + usize::from(encoded.length));
                    locals = encoded.locals().max(locals);
                    first_exit = first_exit.min(if encoded.form == Form::Exit { code.len() } else { usize::MAX });
                }
                &Element::Label(label) => match places.get_mut(label.number()) {
                    Some(place) if *place == UNPLACED => *place = here,
                    Some(_) => return Err(EditErrorKind::RepeatedLabel(label)),
                    // It is another body's, and using it is the error.
                    None => {}
                },
                &Element::Line(line) => self.lines.push(LineNumber { start: Bci(here), line }),
                &(Element::If(_, target) | Element::Goto(target) | Element::Jsr(target)) => {
                    let is_far = far.binary_search(&(position as u32)).is_ok();
                    self.has_subroutines |= matches!(element, Element::Jsr(_));
                    let from = put_branch(&mut code, element, is_far);
                    self.patches.push(Patch {
                        from,
                        operand: from + 1,
                        target,
                        near: (!is_far).then_some(position as u32),
                    });
                }
                Element::Switch(switch) => put_cases(&mut code, switch, &mut self.patches)?,
            }
        }
        self.is_one_block = self.patches.is_empty() && first_exit >= code.len();
        (self.bytes, self.locals) = (code, locals);
        Ok(())
    }

    /// Fills in the branches, and adds to `far` those near ones whose label is beyond `reach`.
    fn patch(&mut self, reach: i32, far: &mut Vec<u32>) -> Outcome {
        for &Patch { from, operand, target, near } in &self.patches {
            let (distance, operand) = (self.place(target)?.0.wrapping_sub(from) as i32, operand as usize);
            match near {
                None => self.bytes[operand..][..4].copy_from_slice(&distance.to_be_bytes()),
                Some(_) if (-reach..reach).contains(&distance) => {
                    self.bytes[operand..][..2].copy_from_slice(&(distance as i16).to_be_bytes())
                }
                Some(position) => far.push(position),
            }
        }
        Ok(())
    }
}

/// Appends a branch with an operand of zero, and gives the offset of the instruction that has that operand.
#[inline]
fn put_branch(code: &mut Vec<u8>, branch: &Element, is_far: bool) -> u32 {
    const WIDE_LENGTH: usize = 5;
    let (near, wide) = match *branch {
        Element::If(condition, _) => (condition.opcode(), Opcode::GOTO_W),
        Element::Jsr(_) => (Opcode::JSR, Opcode::JSR_W),
        _ => (Opcode::GOTO, Opcode::GOTO_W),
    };
    if !is_far {
        code.extend(with_pair(near, 0));
        return code.len() as u32 - 3;
    }
    // No `if` has a wide form, so its opposite skips a `goto_w`.
    if let Element::If(condition, _) = branch {
        code.extend(with_pair(condition.negated().opcode(), 3 + WIDE_LENGTH as u16));
    }
    code.extend([wide.0, 0, 0, 0, 0]);
    (code.len() - WIDE_LENGTH) as u32
}

/// Appends a switch with offsets of zero.
fn put_cases(code: &mut Vec<u8>, switch: &Switch, patches: &mut impl Extend<Patch>) -> Outcome {
    let mut cases = Cow::from(&switch.cases);
    if !cases.is_sorted_by_key(|&(key, _)| key) {
        cases.to_mut().sort_by_key(|&(key, _)| key);
    }
    if let Some(pair) = cases.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(EditErrorKind::RepeatedKey(pair[0].0));
    }
    let (from, first) = (code.len() as u32, (code.len() + 1).next_multiple_of(4) as u32);
    let stride = match *cases {
        [(low, _), _, .., (high, _)] if high.abs_diff(low) as usize == cases.len() - 1 => {
            put_switch(code, Opcode::TABLESWITCH, [0, low, high].into_iter().chain(cases.iter().map(|_| 0)));
            4
        }
        _ => {
            let pairs = cases.iter().flat_map(|&(key, _)| [key, 0]);
            put_switch(code, Opcode::LOOKUPSWITCH, [0, cases.len() as i32].into_iter().chain(pairs));
            8
        }
    };
    // In both forms, the first case's offset is the fourth operand.
    let cases = (first + 12..).step_by(stride).zip(cases.iter().map(|&(_, target)| target));
    let operands = [(first, switch.default)].into_iter().chain(cases);
    patches.extend(operands.map(|(operand, target)| Patch { from, operand, target, near: None }));
    Ok(())
}

/// Gives an instruction what it needs from the pool: a number that has no instruction of its own, or its count.
fn complete(mut encoded: Encoded, pool: &mut Pool) -> Option<Encoded> {
    Some(Encoded::from(match encoded.instruction()? {
        Instruction::Int(value) => Instruction::Ldc(pool.integer(value)),
        Instruction::Float(value) => Instruction::Ldc(pool.float(value)),
        Instruction::Long(value) => Instruction::Ldc2(pool.long(value)),
        Instruction::Double(value) => Instruction::Ldc2(pool.double(value)),
        call => {
            encoded.bytes[3] = pool.interface_call_slots(call.pool_index()?)?;
            return Some(encoded);
        }
    }))
}
