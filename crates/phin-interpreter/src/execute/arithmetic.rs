//! Moves, constants and operators.

use std::marker::PhantomData;

use super::sources::{Acc, RegB, RegC, SmallC, Source, Wide};
use super::{Cursor, Encoding, Handler, detour, finish};
use crate::{Thread, Trap};
use phin_ir::operators::{Binary, PerOperator, Unary};

pub(super) extern "C" fn copy<S: Source>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
    finish(at, S::WORDS, S::read(at, accumulator), thread)
}

/// A constant in `c`, zero-extended.
pub(super) extern "C" fn narrow_constant(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    finish(at, 2, at.c().into(), thread)
}

pub(super) extern "C" fn unary<const OPERATOR: usize, S: Source>(
    at: Cursor,
    accumulator: u64,
    thread: &mut Thread,
) -> u64 {
    finish(at, 2, Unary::ALL[OPERATOR].apply(S::read(at, accumulator)), thread)
}

pub(super) extern "C" fn binary<const OPERATOR: usize, L: Source, R: Source>(
    at: Cursor,
    accumulator: u64,
    thread: &mut Thread,
) -> u64 {
    match Binary::ALL[OPERATOR].apply(L::read(at, accumulator), R::read(at, accumulator)) {
        Some(result) => finish(at, R::WORDS, result, thread),
        None => detour(at, |thread, _| thread.refuse(Trap::DivisionByZero), thread),
    }
}

struct UnaryHandler<S>(PhantomData<S>);

impl<S: Source> PerOperator for UnaryHandler<S> {
    type Output = Handler;

    fn build<const OPERATOR: usize>() -> Handler {
        unary::<OPERATOR, S>
    }
}

struct BinaryHandler<L, R>(PhantomData<(L, R)>);

impl<L: Source, R: Source> PerOperator for BinaryHandler<L, R> {
    type Output = Handler;

    fn build<const OPERATOR: usize>() -> Handler {
        binary::<OPERATOR, L, R>
    }
}

pub(super) fn encode_constant(bits: u64) -> Encoding {
    match u32::try_from(bits) {
        Ok(bits) => Encoding::of(narrow_constant).with_c(bits),
        Err(_) => Encoding::of(copy::<Wide>).with_wide(bits),
    }
}

pub(super) fn encode_unary(operator: Unary, cached: Option<usize>) -> Encoding {
    Encoding::of(match cached {
        Some(_) => operator.select::<UnaryHandler<Acc>>(),
        None => operator.select::<UnaryHandler<RegB>>(),
    })
}

pub(super) fn encode_binary(operator: Binary, constant: Option<i64>, cached: Option<usize>) -> Encoding {
    fn with_left<L: Source>(operator: Binary, constant: Option<i64>) -> Encoding {
        match constant.map(|constant| (i32::try_from(constant), constant)) {
            None => Encoding::of(operator.select::<BinaryHandler<L, RegC>>()),
            Some((Ok(small), _)) => Encoding::of(operator.select::<BinaryHandler<L, SmallC>>()).with_c(small as u32),
            Some((_, wide)) => Encoding::of(operator.select::<BinaryHandler<L, Wide>>()).with_wide(wide as u64),
        }
    }

    match cached {
        None => with_left::<RegB>(operator, constant),
        Some(0) => with_left::<Acc>(operator, constant),
        Some(_) => Encoding::of(operator.select::<BinaryHandler<RegB, Acc>>()),
    }
}
