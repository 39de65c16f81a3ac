//! `phin inspect`: what is in a class file, and what the verifier and the linker make of it.
//!
//! The class is first described as a [`report::Report`], which is then printed as text or as JSON.

mod arguments;
mod attributes;
mod code;
mod constants;
mod describe;
mod input;
mod linked;
mod report;
mod text;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result};
use arguments::{Arguments, Format};
use input::Input;
use phin_classfile::ClassFile;
use report::Report;

use crate::terminal::inert;

const SOUND: i32 = 0;
const FAULTY: i32 = 1;
const COULD_NOT_INSPECT: i32 = 2;

pub fn main(arguments: &[OsString]) -> i32 {
    run(&Arguments::read(arguments)).unwrap_or_else(|error| {
        eprintln!("phin inspect: {}", inert(&format!("{error:#}")));
        COULD_NOT_INSPECT
    })
}

fn run(arguments: &Arguments) -> Result<i32> {
    let input = Input::find(arguments)?;
    let class = ClassFile::parse(&input.bytes).with_context(|| format!("cannot read {}", input.source))?;
    let report = describe::class(&class, &input, arguments).with_context(|| format!("cannot show {}", input.source))?;
    match print(&report, arguments.format) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error).context("cannot write the report"),
        _ => Ok(if report.errors.is_empty() { SOUND } else { FAULTY }),
    }
}

fn print(report: &Report, format: Format) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match format {
        Format::Text => text::write(&mut out, report)?,
        Format::Json => {
            serde_json::to_writer_pretty(&mut out, report)?;
            writeln!(out)?;
        }
    }
    out.flush()
}
