//! The tables that point into the code, with the offsets that it now has.

use std::collections::{HashMap, HashSet};

use super::body::CodeAnnotation;
use super::layout::Assembled;
use super::{Body, EditErrorKind, Handler, Label, Outcome, Variable};
use crate::attribute::{AttributeKind, ExceptionHandler, LocalRange, LocalVariable, StackMapFrames, VerificationType};
use crate::instruction::{Bci, Instructions};
use crate::reader::Reader;
use crate::table::Row;
use crate::write::output::{Encode, Output};
use crate::write::{Attribute, Contents, FrameChange, Pool, StackMapWriter, Target, TypeAnnotation};

/// The handlers that cover any code, each with its row.
fn live_handlers<'a>(
    body: &'a Body,
    layout: &'a Assembled,
) -> impl Iterator<Item = Outcome<(&'a Handler, ExceptionHandler)>> {
    let row = |source: &'a Handler| {
        let ((start, end), catch_type) = (layout.range(source.start, source.end)?, source.catch_type);
        let row = || Ok((source, ExceptionHandler { start, end, handler: layout.place(source.handler)?, catch_type }));
        (start < end).then(row).transpose()
    };
    body.handlers.iter().filter_map(move |source| row(source).transpose())
}

/// The exception table, and the labels at which its handlers start.
pub(super) fn handlers(body: &Body, layout: &Assembled) -> Outcome<(Vec<ExceptionHandler>, Vec<Label>)> {
    live_handlers(body, layout).map(|live| live.map(|(source, row)| (row, source.handler))).collect()
}

/// A lifted frame, in its new place.
pub(super) struct KeptFrame {
    pub(super) label: Label,
    pub(super) bci: Bci,
    pub(super) change: FrameChange,
}

pub(super) fn kept_frames(body: &Body, layout: &Assembled) -> Outcome<Vec<KeptFrame>> {
    let mut kept: Vec<KeptFrame> = Vec::new();
    for frame in StackMapFrames::parse(Reader::new(&body.frames, 0))? {
        let frame = frame?;
        let (label, displaced) = (Label::at(frame.bci), EditErrorKind::FrameDisplaced(frame.bci));
        // Each frame is a change to the one before it, so they must stay in order.
        let fits = |&bci: &Bci| kept.last().is_none_or(|last| last.bci < bci) && usize::from(bci) < layout.bytes.len();
        let bci = layout.place(label).ok().filter(fits).ok_or(displaced)?;
        let mut change = FrameChange::from(frame.change);
        let types: [&mut [VerificationType]; 2] = match &mut change {
            FrameChange::Same | FrameChange::Chop(_) => [&mut [], &mut []],
            FrameChange::OneOnStack(value) => [std::slice::from_mut(value), &mut []],
            FrameChange::Append(locals) => [locals, &mut []],
            FrameChange::Full { locals, stack } => [locals, stack],
        };
        for value in types.into_iter().flatten() {
            if let VerificationType::Uninitialized(new) = value {
                *new = layout.instruction_from(*new).ok_or(displaced)?;
            }
        }
        kept.push(KeptFrame { label, bci, change });
    }
    Ok(kept)
}

/// Requires a frame wherever type checking does (JVMS 4.10.1).
pub(super) fn require_frames(code: &[u8], handlers: &[ExceptionHandler], frames: &[KeptFrame]) -> Outcome {
    let require =
        |bci| frames.binary_search_by_key(&bci, |frame| frame.bci).map(drop).or(Err(EditErrorKind::FrameMissing(bci)));
    for decoded in Instructions::new(code, 0) {
        let decoded = decoded?;
        decoded.instruction.targets().try_for_each(require)?;
        if !decoded.instruction.falls_through() && usize::from(decoded.next) < code.len() {
            require(decoded.next)?;
        }
    }
    handlers.iter().try_for_each(|row| require(row.handler))
}

/// The code's attributes, in javac's order.
pub(super) fn attributes(
    body: &Body,
    layout: &Assembled,
    frames: &[KeptFrame],
    pool: &mut Pool,
) -> Outcome<Vec<Attribute>> {
    let mut all = Vec::with_capacity(4);
    let mut add =
        |kind, out: Output| all.push(Attribute { name: pool.attribute_name(kind), contents: Contents::Bytes(out.0) });
    if !layout.lines.is_empty() {
        let mut out = Output(Vec::with_capacity(2 + 4 * layout.lines.len()));
        out.list("line numbers", &layout.lines)?;
        add(AttributeKind::LineNumberTable, out);
    }
    if !body.variables.is_empty() {
        add(AttributeKind::LocalVariableTable, variables(&body.variables, layout)?);
    }
    if !body.generic_variables.is_empty() {
        add(AttributeKind::LocalVariableTypeTable, variables(&body.generic_variables, layout)?);
    }
    if !frames.is_empty() {
        let mut table = StackMapWriter::default();
        frames.iter().try_for_each(|frame| table.push(frame.bci, &frame.change))?;
        add(AttributeKind::StackMapTable, Output(table.into_bytes()));
    }
    if !body.annotations.is_empty() {
        let origins = live_handlers(body, layout).flatten().map(|(source, _)| source.origin);
        let rows = origins.zip(0..=u16::MAX).filter_map(|(origin, row)| Some((origin?, row))).collect();
        for kind in [AttributeKind::RuntimeVisibleTypeAnnotations, AttributeKind::RuntimeInvisibleTypeAnnotations] {
            let of_kind = body.annotations.iter().filter(|lifted| lifted.kind == kind);
            let list: Vec<_> = of_kind.filter_map(|lifted| moved_annotation(lifted, layout, &rows)).collect();
            if !list.is_empty() {
                let mut out = Output::default();
                out.list("annotations", &list)?;
                add(kind, out);
            }
        }
    }
    all.extend_from_slice(&body.attributes);
    Ok(all)
}

fn variables(variables: &[Variable], layout: &Assembled) -> Outcome<Output> {
    let mut out = Output(Vec::with_capacity(2 + LocalVariable::SIZE * variables.len()));
    out.count("local variables", variables.len())?;
    let (mut count, mut emptied) = (0_u16, None);
    for &Variable { start, end, name, descriptor, local } in variables {
        let (start, end) = layout.range(start, end)?;
        // Removing code can leave a row after the last instruction, or two alike. A JVM refuses both.
        if start < end
            || usize::from(start) < layout.bytes.len()
                && emptied.get_or_insert_with(HashSet::new).insert((start, name, local))
        {
            LocalVariable { start, length: (end.0 - start.0) as u16, name, descriptor, local }.encode(&mut out)?;
            count += 1;
        }
    }
    out.0[..2].copy_from_slice(&count.to_be_bytes());
    Ok(out)
}

/// The annotation with its new offsets, unless what it annotates has gone. `rows` maps old handlers to new ones.
fn moved_annotation(lifted: &CodeAnnotation, layout: &Assembled, rows: &HashMap<u16, u16>) -> Option<TypeAnnotation> {
    let mut annotation = lifted.annotation.clone();
    match &mut annotation.target {
        Target::Offset(bci) | Target::TypeArgument(bci, _) if lifted.follows_label => {
            *bci = layout.place(Label::at(*bci)).ok()?
        }
        Target::Offset(bci) | Target::TypeArgument(bci, _) => *bci = layout.instruction_from(*bci)?,
        Target::Catch(row) => *row = *rows.get(row)?,
        Target::LocalVariable(ranges) => {
            let moved = |&LocalRange { start, length, local }: &LocalRange| {
                let (start, end) = layout.range(Label::at(start), Label::at(start.offset(length.into()))).ok()?;
                Some(LocalRange { start, length: (end.0 - start.0) as u16, local })
            };
            *ranges =
                ranges.iter().filter_map(moved).filter(|range| usize::from(range.start) < layout.bytes.len()).collect();
            if ranges.is_empty() && lifted.annotation.target != Target::LocalVariable(Vec::new()) {
                return None;
            }
        }
        _ => {}
    }
    Some(annotation)
}
