//! Where a handler finds an input. A handler is written once, and instantiated for each place.

use super::Cursor;
use super::cursor::{B, C, WIDE};

pub(super) trait Source {
    /// The length of an instruction that has an input here.
    const WORDS: usize = 2;

    fn read(at: Cursor, accumulator: u64) -> u64;
}

macro_rules! sources {
    ($($(#[$doc:meta])* $name:ident $(in $words:literal words)? = |$at:pat_param, $accumulator:pat_param| $value:expr;)*) => {$(
        $(#[$doc])*
        pub(super) struct $name;

        impl Source for $name {
            $(const WORDS: usize = $words;)?

            #[inline(always)]
            fn read($at: Cursor, $accumulator: u64) -> u64 {
                $value
            }
        }
    )*};
}

sources! {
    /// The register that operand `a` names.
    RegA = |at, _| at.get(at.a());
    RegB = |at, _| at.get(at.b());
    RegC = |at, _| at.get(at.c());
    /// The result of the instruction before.
    Acc = |_, accumulator| accumulator;
    /// Operand `b` itself, sign-extended.
    SmallB = |at, _| at.operand::<i16>(B) as u64;
    SmallC = |at, _| at.operand::<i32>(C) as u64;
    Wide in 3 words = |at, _| at.wide();
    /// What the cell in the wide operand holds.
    Cell in 3 words = |at, _| at.cell(WIDE);
}
