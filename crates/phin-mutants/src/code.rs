//! Mutations of a method's instructions, limits, handlers and frames.

use std::ops::Range;

use fastrand::Rng;
use phin_classfile::instruction::decode;
use phin_classfile::write::{Class, Code, Contents, Pool};
use phin_classfile::{Bci, ExceptionHandler, Opcode};

use crate::structure::{redirect, redirect_at};
use crate::{nudge, nudge_byte, pick};

/// The body of some method that `accepts` approves.
fn body<'a>(
    class: &'a mut Class,
    rng: &mut Rng,
    accepts: impl Fn(&Code, &Pool) -> bool,
) -> Option<(&'a mut Code, &'a Pool)> {
    let bodies = class.methods.iter_mut().filter_map(|method| method.code_mut());
    let code = rng.choice(bodies.filter(|code| accepts(code, &class.pool)).collect::<Vec<_>>())?;
    Some((code, &class.pool))
}

fn any_body<'a>(class: &'a mut Class, rng: &mut Rng) -> Option<(&'a mut Code, &'a Pool)> {
    body(class, rng, |code, _| code.bytes.len() > 5)
}

/// Where each instruction lies.
fn spans(code: &Code) -> Vec<Range<usize>> {
    let at = |start: usize| Some(start..decode(&code.bytes, Bci(start as u32)).ok()?.next.into());
    std::iter::successors(at(0), |span| at(span.end)).collect()
}

pub fn opcode(class: &mut Class, rng: &mut Rng) -> Option<()> {
    replace_opcode(any_body(class, rng)?.0, rng)
}

/// Usually the new opcode is as long as the old, so that the rest of the code keeps its meaning.
pub fn replace_opcode(code: &mut Code, rng: &mut Rng) -> Option<()> {
    let span = rng.choice(spans(code))?;
    let old = code.bytes[span.start];
    let candidates = (0..=u8::MAX).filter(|&new| Opcode(new).length() == Some(span.len()));
    code.bytes[span.start] = match rng.u8(..8) {
        0 => rng.u8(..),
        1..=3 => rng.choice(candidates.filter(|new| new.abs_diff(old) <= 4).collect::<Vec<_>>())?,
        _ => rng.choice(candidates.collect::<Vec<_>>())?,
    };
    Some(())
}

pub fn operand(class: &mut Class, rng: &mut Rng) -> Option<()> {
    let (code, _) = any_body(class, rng)?;
    let span = rng.choice(spans(code))?;
    nudge_byte(&mut code.bytes[span][1..], rng)
}

pub fn constant(class: &mut Class, rng: &mut Rng) -> Option<()> {
    let (code, pool) = any_body(class, rng)?;
    let start = rng.choice(spans(code))?.start;
    let decoded = decode(&code.bytes, Bci(start as u32)).ok()?;
    let index = decoded.instruction.pool_index()?;
    if decoded.opcode == Opcode::LDC {
        code.bytes[start + 1] = redirect(index, pool, rng)?.0 as u8;
        return Some(());
    }
    redirect_at(&mut code.bytes, start + 1, pool, rng)
}

/// Swaps two neighbouring instructions, or blanks one.
pub fn order(class: &mut Class, rng: &mut Rng) -> Option<()> {
    let (code, _) = any_body(class, rng)?;
    let spans = spans(code);
    let pair = rng.choice(spans.windows(2))?;
    match rng.bool() {
        true => code.bytes[pair[0].start..pair[1].end].rotate_left(pair[0].len()),
        false => code.bytes[pair[1].clone()].fill(Opcode::NOP.0),
    }
    Some(())
}

pub fn limits(class: &mut Class, rng: &mut Rng) -> Option<()> {
    let (code, _) = any_body(class, rng)?;
    let limit = if rng.bool() { &mut code.max_stack } else { &mut code.max_locals };
    *limit = nudge(*limit, rng);
    Some(())
}

pub fn handler(class: &mut Class, rng: &mut Rng) -> Option<()> {
    let (code, pool) = body(class, rng, |code, _| !code.handlers.is_empty())?;
    change_handler(code, pool, rng)
}

pub fn change_handler(code: &mut Code, pool: &Pool, rng: &mut Rng) -> Option<()> {
    let instruction = Bci(rng.choice(spans(code))?.start as u32);
    let ExceptionHandler { start, end, handler, catch_type } = pick(&mut code.handlers, rng)?;
    match rng.choice([Some(start), Some(end), Some(handler), None])? {
        Some(place) if rng.u8(..4) == 0 => *place = nudge(place.0 as u16, rng).into(),
        Some(place) => *place = instruction,
        None => *catch_type = redirect(catch_type.unwrap_or_default(), pool, rng),
    }
    Some(())
}

pub fn frame(class: &mut Class, rng: &mut Rng) -> Option<()> {
    let position = |code: &Code, pool: &Pool| {
        code.attributes
            .iter()
            .position(|table| pool.get(table.name).is_some_and(|name| name.contents == b"StackMapTable"))
    };
    class.version.since(6).then_some(())?;
    let (code, pool) = body(class, rng, |code, pool| position(code, pool).is_some())?;
    let position = position(code, pool)?;
    let Contents::Bytes(table) = &mut code.attributes[position].contents else { return None };
    let at = rng.usize(..table.len());
    match (rng.u8(..3), table[at]) {
        // These may well be the tags of verification types.
        (0, 0..=6) => table[at] = rng.u8(..=6),
        (_, 7) => redirect_at(table, at + 1, pool, rng)?,
        _ => nudge_byte(table, rng)?,
    }
    Some(())
}
