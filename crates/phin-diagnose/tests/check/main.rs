//! The checker on real JDKs, with HotSpot as the oracle.
#![cfg(unix)]

mod advice;
mod bad_input;
mod baselines;
mod cases;
mod entry_points;
mod evidence;
mod layers;
mod modules;
mod packaging;
mod signatures;
mod single;
mod support;
