//! The checker on real JDKs, with HotSpot as the oracle.
#![cfg(unix)]

mod advice;
mod bad_input;
mod baselines;
mod cases;
mod entry_points;
mod packaging;
mod single;
mod support;
