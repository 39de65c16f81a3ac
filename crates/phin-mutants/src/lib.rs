//! Seeded mutants of a JDK's classes, and a comparison of what HotSpot and phin make of them.
//!
//! ```
//! use phin_mutants::{Subjects, Tally, verdicts};
//! use phin_testkit::Vm;
//!
//! let jdk = phin_classpath::Jdk::installed().pop().expect("a JDK is installed");
//! let mutants = Subjects::of(&jdk)?.mutants(0..20);
//! let expected = verdicts(&Vm::HotSpot, &jdk, &mutants)?;
//! let mut tally = Tally::default();
//! tally.add(&mutants, &expected, &verdicts(&Vm::HotSpot, &jdk, &mutants)?);
//! assert!(tally.passes(), "{tally}");
//! # anyhow::Ok(())
//! ```
#![cfg(unix)]

mod code;
mod structure;
mod subjects;
mod subroutines;
mod tally;
mod verdict;

pub use subjects::{Mutant, Subjects, fits_old_versions};
pub use tally::Tally;
pub use verdict::{Verdict, verdicts};

use fastrand::Rng;

/// Changes a class in one way. `None` if the class offers nothing to change in that way.
type Mutation = fn(&mut phin_classfile::write::Class, &mut Rng) -> Option<()>;

fn pick<'a, T>(items: &'a mut [T], rng: &mut Rng) -> Option<&'a mut T> {
    rng.choice(0..items.len()).map(|position| &mut items[position])
}

/// A number near `value`, or now and then one at the edge of its range.
fn nudge(value: u16, rng: &mut Rng) -> u16 {
    match rng.u8(..10) {
        0 => 0,
        1 => u16::MAX,
        2 => value ^ 1 << rng.u8(..16),
        3..=6 => value.wrapping_sub(rng.u16(1..=3)),
        _ => value.wrapping_add(rng.u16(1..=3)),
    }
}

/// Changes one byte, usually by a little.
fn nudge_byte(bytes: &mut [u8], rng: &mut Rng) -> Option<()> {
    let byte = pick(bytes, rng)?;
    *byte = if rng.u8(..4) == 0 { rng.u8(..) } else { nudge((*byte).into(), rng) as u8 };
    Some(())
}
