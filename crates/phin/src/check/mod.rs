//! `phin check`: the command line and the output formats of [`phin_diagnose::check`].

mod arguments;
mod sarif;
mod text;

use std::ffi::OsString;
use std::fs;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result};
use arguments::{Arguments, Format};
use indicatif::{ProgressBar, ProgressStyle};
use phin_classpath::Jdk;
use phin_diagnose::{Baseline, Report, Severity};

const NO_ERRORS: i32 = 0;
const ERRORS: i32 = 1;
const COULD_NOT_CHECK: i32 = 2;

pub fn main(arguments: &[OsString]) -> i32 {
    run(&Arguments::read(arguments)).unwrap_or_else(|error| {
        format!("{error:#}").lines().for_each(complain);
        COULD_NOT_CHECK
    })
}

fn complain(message: &str) {
    eprintln!("phin check: {}", crate::terminal::inert(message));
}

fn run(arguments: &Arguments) -> Result<i32> {
    let baseline = arguments.baseline.as_deref().map(read_baseline).transpose()?;
    let jdk = Jdk::find(arguments.jdk.as_deref())?;
    let mut report = check_with_progress(&jdk, arguments)?;
    let written = Baseline::of(&report);
    if let Some(path) = &arguments.write_baseline {
        fs::write(path, written.to_string()).with_context(|| format!("cannot write {}", path.display()))?;
    }
    baseline.iter().for_each(|baseline| baseline.apply(&mut report));
    match print(&report, arguments) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            return Err(error).context("cannot write the report");
        }
        _ => {}
    }
    report.skipped.iter().for_each(|message| complain(&format!("skipped {message}")));
    report.unreadable.iter().for_each(|message| complain(&format!("cannot read {message}")));
    for (step, time) in report.timings.iter().filter(|_| arguments.timings) {
        eprintln!("{:>8.3} s  {step}", time.as_secs_f64());
    }
    Ok(match report.with_severity(Severity::Error).next() {
        _ if !report.unreadable.is_empty() => COULD_NOT_CHECK,
        Some(_) if arguments.write_baseline.is_none() => ERRORS,
        _ => NO_ERRORS,
    })
}

fn read_baseline(path: &Path) -> Result<Baseline> {
    let read = || anyhow::Ok(fs::read_to_string(path)?.parse()?);
    read().with_context(|| format!("cannot read the baseline {}", path.display()))
}

fn check_with_progress(jdk: &Jdk, arguments: &Arguments) -> Result<Report> {
    let bar = if io::stderr().is_terminal() { ProgressBar::no_length() } else { ProgressBar::hidden() };
    bar.set_style(ProgressStyle::with_template("Checking {bar:40} {human_pos}/{human_len} classes")?);
    let report = phin_diagnose::check(jdk, &arguments.options(), &|done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    });
    bar.finish_and_clear();
    Ok(report?)
}

fn print(report: &Report, arguments: &Arguments) -> io::Result<()> {
    let mut text = BufWriter::new(io::stdout().lock());
    match arguments.format {
        Format::Text => {
            let is_coloured = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
            text::write(&mut text, report, text::Look { is_coloured, shows_all: arguments.all })?;
        }
        Format::Json => serde_json::to_writer_pretty(&mut text, report)?,
        Format::Sarif => serde_json::to_writer_pretty(&mut text, &sarif::log(report))?,
    }
    writeln!(text)?;
    text.flush()
}
