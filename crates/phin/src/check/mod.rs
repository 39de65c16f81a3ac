//! `phin check`: the command line and the output formats of [`phin_diagnose::check`].

mod arguments;
mod sarif;
mod text;

use std::ffi::OsString;
use std::fs;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use arguments::{Arguments, Format};
use indicatif::{ProgressBar, ProgressStyle};
use phin_classpath::Jdk;
use phin_diagnose::{Baseline, Options, Report, Resolved, Severity};

const NO_ERRORS: i32 = 0;
const ERRORS: i32 = 1;
const COULD_NOT_CHECK: i32 = 2;

pub fn main(arguments: &[OsString]) -> i32 {
    Arguments::read(arguments).and_then(|arguments| run(&arguments)).unwrap_or_else(|error| {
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
    let resolved = arguments.dependencies.as_deref().map(read_dependencies).transpose()?.unwrap_or_default();
    let mut report = check_with_progress(&jdk, &Options { resolved, ..arguments.options() })?;
    if let Some(path) = &arguments.write_baseline {
        // A file that is there and is no baseline may be something else of the user's.
        let earlier = path.is_file().then(|| read_baseline(path)).transpose()?.unwrap_or_default();
        let written = Baseline::of(&report).with_comments_of(&earlier);
        fs::write(path, written.to_string()).with_context(|| format!("cannot write {}", path.display()))?;
    }
    baseline.iter().for_each(|baseline| baseline.apply(&mut report));
    match print(&report, arguments) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            return Err(error).context("cannot write the report");
        }
        _ => {}
    }
    for (path, (line, entry)) in arguments.baseline.iter().cycle().zip(&report.stale) {
        complain(&format!("{}:{line}: this is no error any more, so the line can go: {entry}", path.display()));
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

fn read_text(path: &Path) -> Result<String> {
    let text = String::from_utf8(fs::read(path)?).ok().filter(|text| !text.contains('\0'));
    text.context("it is not UTF-8: save it as UTF-8, or write it again with phin and not with a shell's `>`")
}

/// A line has a file, and then the artifacts from a direct dependency down to that file's, with tabs between them.
fn read_dependencies(path: &Path) -> Result<Vec<Resolved>> {
    let parse = |(line, number): (&str, usize)| {
        let mut fields = line.split('\t').map(str::to_owned);
        let resolved = Resolved { file: fields.next().unwrap_or_default().into(), trail: fields.collect() };
        ensure!(!resolved.trail.is_empty(), "line {number} is not a file and its artifacts, with tabs between them");
        Ok(resolved)
    };
    let read = || {
        let text = read_text(path)?;
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_end).zip(1..);
        lines.filter(|(line, _)| !line.is_empty()).map(parse).collect::<Result<_>>()
    };
    read().with_context(|| format!("cannot read the dependencies in {}", path.display()))
}

fn read_baseline(path: &Path) -> Result<Baseline> {
    let read = || anyhow::Ok(read_text(path)?.parse()?);
    read().with_context(|| format!("cannot read the baseline {}", path.display()))
}

fn check_with_progress(jdk: &Jdk, options: &Options) -> Result<Report> {
    let bar = if io::stderr().is_terminal() { ProgressBar::no_length() } else { ProgressBar::hidden() };
    bar.set_style(ProgressStyle::with_template("Checking {bar:40} {human_pos}/{human_len} classes")?);
    let report = phin_diagnose::check(jdk, options, &|done, total| {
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
            text::write(
                &mut text,
                report,
                text::Look {
                    is_coloured,
                    shows_warnings: arguments.warnings || arguments.all,
                    shows_all: arguments.all,
                },
            )?;
        }
        Format::Json => serde_json::to_writer_pretty(&mut text, report)?,
        Format::Sarif => serde_json::to_writer_pretty(&mut text, &sarif::log(report, arguments.all))?,
    }
    writeln!(text)?;
    text.flush()
}
