//! Instructions that can run two to a handler.
//!
//! A [`Step`] is a handler that is told how to go on. Alone, it jumps through the next instruction's first word; paired
//! with that instruction, it runs straight into it, which saves the indirect jump. The instructions keep their own
//! operands and the second keeps its own handler, so a pair needs no encoding and a jump may land between the two.

use std::marker::PhantomData;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::arithmetic::{Apply1, Apply2, Move, Narrow};
use super::arrays::{Length, Load, Store};
use super::calls::{ReturnValue, ReturnVoid};
use super::control::{Branch, Guard, Jump};
use super::fields::{Get, Plain, Put, Reference};
use super::objects::{CheckCast, InstanceOf, NewInstance};
use super::sources::{Acc, Cell, RegA, RegB, RegC, SmallB, SmallC};
use super::{Cursor, Handler, go};
use crate::Thread;
use crate::ir::operators::{Binary, Test, Unary};

pub(super) trait Step {
    /// Falls through to the next instruction by way of `N`.
    fn run<N: Next>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64;
}

pub(super) trait Next {
    fn go(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64;
}

/// Goes on at whatever instruction is there.
pub(super) struct Any;

impl Next for Any {
    #[inline(always)]
    fn go(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
        go(at, accumulator, thread)
    }
}

/// Goes on at an instruction that is known to be `S`.
struct Known<S>(PhantomData<S>);

impl<S: Step> Next for Known<S> {
    #[inline(always)]
    fn go(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
        S::run::<Any>(at, accumulator, thread)
    }
}

/// Pairs are found by the address of this function, so it must have only one.
#[inline(never)]
pub(super) extern "C" fn alone<S: Step>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
    S::run::<Any>(at, accumulator, thread)
}

extern "C" fn pair<First: Step, Second: Step>(at: Cursor, accumulator: u64, thread: &mut Thread) -> u64 {
    First::run::<Known<Second>>(at, accumulator, thread)
}

macro_rules! pairs {
    (either: [$($first:ty),* $(,)?] second: [$($second:ty),* $(,)?]) => {
        /// The steps that can come first are listed first.
        const STEPS: &[Handler] = &[$(alone::<$first>,)* $(alone::<$second>),*];

        const fn pairs_from<First: Step>() -> [Handler; STEPS.len()] {
            [$(pair::<First, $first>,)* $(pair::<First, $second>),*]
        }

        static PAIRS: &[[Handler; STEPS.len()]] = &[$(pairs_from::<$first>()),*];
    };
}

type AddInt<L, R> = Apply2<{ Binary::AddInt as usize }, L, R>;
type AndInt<L, R> = Apply2<{ Binary::AndInt as usize }, L, R>;
type IfEq<L, R> = Branch<{ Test::EqInt as usize }, L, R>;
type IfNe<L, R> = Branch<{ Test::NeInt as usize }, L, R>;
type IfLt<L, R> = Branch<{ Test::LtInt as usize }, L, R>;
type IfGe<L, R> = Branch<{ Test::GeInt as usize }, L, R>;
type IfGt<L, R> = Branch<{ Test::GtInt as usize }, L, R>;
type IfLe<L, R> = Branch<{ Test::LeInt as usize }, L, R>;

// The instructions that javac and the class library run most. Code size grows with the product of the two counts.
pairs! {
    either: [
        Get<u32, RegB>, Get<u32, Acc>, Get<i8, RegB>, Move<RegB>, Move<Cell>, Narrow,
        AddInt<RegB, SmallC>, AddInt<Acc, SmallC>, AndInt<Acc, SmallC>, Length<Acc>, Length<RegB>,
        Load<u32, RegB, RegC>, Load<u32, Acc, RegC>, Load<u32, RegB, Acc>, Load<i8, RegB, RegC>, Load<u64, Acc, RegC>,
        Guard<RegA>, Guard<Acc>, CheckCast<Acc>, InstanceOf<RegB>,
        Put<Reference, false, RegA, RegB>, Put<Plain<u32>, false, RegA, Acc>, Store<u32, RegB, Acc>,
        IfEq<Acc, SmallB>, IfNe<Acc, SmallB>, IfEq<RegA, SmallB>, IfNe<RegA, SmallB>, IfGe<RegA, RegB>,
    ]
    second: [
        Move<Acc>, Get<u32, Cell>, AddInt<RegB, RegC>, AddInt<RegB, Acc>, Apply1<{ Unary::IntToLong as usize }, Acc>,
        Load<i8, RegB, Acc>, Load<i8, Acc, RegC>, Load<u16, RegB, RegC>, Load<u64, RegB, RegC>, CheckCast<RegA>,
        Put<Reference, false, RegA, Acc>, Put<Plain<u32>, false, RegA, RegB>, NewInstance,
        IfEq<Acc, RegB>, IfNe<Acc, RegB>, IfLt<Acc, RegB>, IfGe<Acc, RegB>, IfGt<Acc, RegB>, IfLe<Acc, RegB>,
        IfLt<Acc, SmallB>, IfGe<Acc, SmallB>, IfLt<RegA, RegB>, IfLt<RegA, SmallB>,
        Jump, ReturnValue<Acc>, ReturnValue<RegA>, ReturnVoid,
    ]
}

/// The handler that does the work of both, if there is one. Neither instruction may be rewritten later.
pub(crate) fn paired(first: Handler, second: Handler) -> Option<Handler> {
    static POSITIONS: LazyLock<FxHashMap<usize, usize>> =
        LazyLock::new(|| STEPS.iter().enumerate().rev().map(|(position, &step)| (step as usize, position)).collect());
    let position = |handler: Handler| POSITIONS.get(&(handler as usize)).copied();
    Some(PAIRS.get(position(first)?)?[position(second)?])
}

#[cfg(test)]
mod tests {
    use super::super::arithmetic::encode_binary;
    use super::super::control::encode_branch;
    use super::*;

    #[test]
    fn the_end_of_a_counted_loop_is_one_handler() {
        let increment = encode_binary(Binary::AddInt, Some(1), None).handler;
        let test = encode_branch(Test::LtInt, None, Some(0)).handler;
        assert!(paired(increment, test).is_some());
        assert!(paired(encode_binary(Binary::RemFloat, None, None).handler, test).is_none());
    }
}
