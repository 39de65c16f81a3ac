//! From a `Code` attribute to a [`Body`]. One pass finds the places that need a label, and a second copies the
//! instructions.

use smallvec::SmallVec;

use super::body::CodeAnnotation;
use super::{Body, EditErrorKind, Element, Encoded, Handler, Label, Outcome, Switch, Variable};
use crate::attribute::{Attribute as A, AttributeKind, LineNumber, LocalVariable, StackMapFrames};
use crate::instruction::{Bci, Instruction as I, Opcode, Place, STEPS, decode_inline, outline};
use crate::list::List;
use crate::table::Table;
use crate::write::{Code, Contents, Pool, Target, TypeAnnotation};

/// An instruction starts here, or the code ends.
const BOUNDARY: u8 = 1;
const LABEL: u8 = 2;
const LINE: u8 = 4;

/// What is known about each offset in the code, and about its end.
struct Marks<'a>(&'a mut [u8]);

impl Marks<'_> {
    /// Marks the instructions and the targets of branches, and counts both.
    fn scan(&mut self, code: &[u8]) -> Outcome<usize> {
        let (marks, mut count) = (&mut *self.0, 1);
        outline(code, |place| {
            let (bci, mark) = match place {
                Place::Instruction(bci) => (bci, BOUNDARY),
                Place::Target(bci) => (bci, LABEL),
            };
            marks.get_mut(usize::from(bci)).into_iter().for_each(|marks| *marks |= mark);
            count += 1;
        })?;
        marks[code.len()] |= BOUNDARY;
        Ok(count)
    }

    #[inline]
    fn has(&self, bci: Bci, mark: u8) -> bool {
        self.0.get(usize::from(bci)).is_some_and(|marks| marks & mark != 0)
    }

    /// The label of a place that must be an instruction's.
    #[inline]
    fn label(&mut self, bci: Bci) -> Outcome<Label> {
        match self.0.get_mut(usize::from(bci)) {
            Some(marks) if *marks & BOUNDARY != 0 => *marks |= LABEL,
            _ => return Err(EditErrorKind::NotAnInstruction(bci)),
        }
        Ok(Label::at(bci))
    }

    /// Marks the first instruction at or after `bci`, or else the end. A JVM tolerates tables for debuggers that
    /// point into an instruction, and so does this.
    #[inline]
    fn mark_near(&mut self, bci: Bci, mark: u8) -> Bci {
        let mut at = usize::from(bci).min(self.0.len() - 1);
        while self.0[at] & BOUNDARY == 0 {
            at += 1;
        }
        self.0[at] |= mark;
        Bci(at as u32)
    }

    #[inline]
    fn label_near(&mut self, bci: Bci) -> Bci {
        self.mark_near(bci, LABEL)
    }
}

pub(super) fn lift(code: &Code, pool: &Pool) -> Outcome<Body> {
    if u16::try_from(code.bytes.len()).is_err() {
        return Err(EditErrorKind::TooLarge(code.bytes.len()));
    }
    // The code is copied with padding, so that eight bytes can be read wherever an instruction starts.
    let mut buffer = SmallVec::<[u8; 512]>::new();
    buffer.resize(2 * code.bytes.len() + 9, 0);
    let (padded, marks) = buffer.split_at_mut(code.bytes.len() + 8);
    padded[..code.bytes.len()].copy_from_slice(&code.bytes);
    let mut marks = Marks(marks);
    let count = marks.scan(&code.bytes)?;
    let mut body = Body::new(code.max_locals.into());
    body.lifted_labels = code.bytes.len() as u32 + 2;
    body.labels = body.lifted_labels;
    for (position, row) in code.handlers.iter().enumerate() {
        let (start, end, handler) = (marks.label(row.start)?, marks.label(row.end)?, marks.label(row.handler)?);
        body.handlers.push(Handler {
            start,
            end,
            handler,
            catch_type: row.catch_type,
            origin: position.try_into().ok(),
        });
    }
    let mut lines = SmallVec::<[LineNumber; 32]>::new();
    for attribute in &code.attributes {
        match attribute.decode(pool)? {
            Some(A::LineNumberTable(rows)) => {
                lines.extend(rows.iter().map(|row| LineNumber { start: marks.mark_near(row.start, LINE), ..row }))
            }
            Some(A::LocalVariableTable(rows)) => lift_variables(rows, &mut marks, &mut body.variables),
            Some(A::LocalVariableTypeTable(rows)) => lift_variables(rows, &mut marks, &mut body.generic_variables),
            Some(A::StackMapTable(frames)) => {
                // Faulty frames are an error only for a caller who wants them kept.
                _ = label_frames(frames, &mut marks);
                if let Contents::Bytes(bytes) = &attribute.contents {
                    body.frames.clone_from(bytes);
                }
            }
            Some(A::RuntimeVisibleTypeAnnotations(list)) => {
                lift_annotations(AttributeKind::RuntimeVisibleTypeAnnotations, list, code, &mut marks, &mut body)
            }
            Some(A::RuntimeInvisibleTypeAnnotations(list)) => {
                lift_annotations(AttributeKind::RuntimeInvisibleTypeAnnotations, list, code, &mut marks, &mut body)
            }
            _ => body.attributes.push(attribute.clone()),
        }
    }
    if !lines.is_sorted_by_key(|row| row.start) {
        lines.sort_by_key(|row| row.start);
    }
    let labels = 3 * body.handlers.len() + 2 * body.variables.len();
    body.elements = lift_instructions(padded, &marks, &lines, count + lines.len() + labels)?;
    Ok(body)
}

fn lift_variables(rows: Table<'_, LocalVariable>, marks: &mut Marks<'_>, variables: &mut Vec<Variable>) {
    variables.extend(rows.iter().map(|LocalVariable { start, length, name, descriptor, local }| {
        let end = Label::at(marks.label_near(start.offset(length.into())));
        let start = if start == Bci(0) { Label::START } else { Label::at(marks.label_near(start)) };
        Variable { start, end, name, descriptor, local }
    }));
}

fn label_frames(frames: StackMapFrames<'_>, marks: &mut Marks<'_>) -> Outcome {
    for frame in frames {
        marks.label(frame?.bci)?;
    }
    Ok(())
}

fn lift_annotations(
    kind: AttributeKind,
    list: List<'_, crate::attribute::TypeAnnotation<'_>>,
    code: &Code,
    marks: &mut Marks<'_>,
    body: &mut Body,
) {
    for mut annotation in list.map(TypeAnnotation::from) {
        let mut follows_label = false;
        match &mut annotation.target {
            Target::Offset(bci) | Target::TypeArgument(bci, _) => {
                *bci = marks.label_near(*bci);
                follows_label = code.bytes.get(usize::from(*bci)).is_none_or(|&opcode| Opcode(opcode).is_branch());
            }
            Target::LocalVariable(ranges) => {
                for range in ranges {
                    let end = marks.label_near(range.start.offset(range.length.into()));
                    range.start = marks.label_near(range.start);
                    range.length = (end.0 - range.start.0) as u16;
                }
            }
            _ => {}
        }
        body.annotations.push(CodeAnnotation { kind, annotation, follows_label });
    }
}

fn lift_instructions(
    padded: &[u8],
    marks: &Marks<'_>,
    mut lines: &[LineNumber],
    capacity: usize,
) -> Outcome<Vec<Element>> {
    let (mut elements, mut at) = (Vec::with_capacity(capacity), 0);
    while let (Some(&mark), Some(&bytes)) = (marks.0.get(at), padded[at..].first_chunk()) {
        let bci = Bci(at as u32);
        if mark != BOUNDARY {
            if mark & LABEL != 0 {
                elements.push(Element::Label(Label::at(bci)));
            }
            while let [row, rest @ ..] = lines
                && row.start == bci
            {
                elements.push(Element::Line(row.line));
                lines = rest;
            }
        }
        if at + 1 == marks.0.len() {
            break;
        }
        at = match STEPS[usize::from(bytes[0])] {
            0 => lift_irregular(padded, bci, bytes, marks, &mut elements)?.into(),
            length => {
                elements.push(Element::Instruction(Encoded::new(bytes, length, Some(bci))));
                at + usize::from(length)
            }
        };
    }
    Ok(elements)
}

/// Lifts a branch or a `wide` instruction, and gives the place of the next.
#[inline(never)]
fn lift_irregular(
    code: &[u8],
    bci: Bci,
    bytes: [u8; 8],
    marks: &Marks<'_>,
    elements: &mut Vec<Element>,
) -> Outcome<Bci> {
    let label = |target| match marks.has(target, BOUNDARY) {
        true => Ok(Label::at(target)),
        false => Err(EditErrorKind::NotAnInstruction(target)),
    };
    let switch = |default, cases: &mut dyn Iterator<Item = (i32, Bci)>| -> Outcome<Element> {
        let cases = cases.map(|(key, target)| Ok((key, label(target)?))).collect::<Outcome<_>>()?;
        Ok(Switch { default: label(default)?, cases }.into())
    };
    let decoded = decode_inline(code, bci)?;
    match decoded.instruction {
        I::If(condition, target) => elements.push(Element::If(condition, label(target)?)),
        I::Goto(target) => elements.push(Element::Goto(label(target)?)),
        I::Jsr(target) => elements.push(Element::Jsr(label(target)?)),
        I::TableSwitch(table) => elements.push(switch(table.default(), &mut table.cases())?),
        I::LookupSwitch(lookup) => elements.push(switch(lookup.default(), &mut lookup.cases())?),
        _ => elements.push(Element::Instruction(Encoded::new(bytes, (decoded.next.0 - bci.0) as u8, Some(bci)))),
    }
    Ok(decoded.next)
}
