//! Where a running VM's explanations go: the terminal, the trace, the class logs and the report.

mod class_log;
mod page;
mod text;
mod trace;

use std::fs::File;
use std::path::Path;

use anyhow::{Result, anyhow};
use phin_boot::Audience;
use phin_diagnose::story::{Note, Overview, Step};
use phin_runtime::Options;

use self::class_log::ClassLog;
use self::page::Page;
use self::trace::Trace;
use crate::terminal::inert;

/// All that the options ask for.
pub struct Outputs {
    log: ClassLog,
    trace: Option<Trace>,
    page: Option<Page>,
}

impl Outputs {
    /// Makes the files now, so that one that cannot be written is refused before the program starts.
    pub fn open(options: &Options) -> Result<Self> {
        let diagnostics = &options.diagnostics;
        Ok(Self {
            log: ClassLog::new(options),
            trace: diagnostics.trace.as_deref().map(Trace::create).transpose()?,
            page: diagnostics.report.as_deref().map(|path| Page::create(path, options)).transpose()?,
        })
    }
}

fn failure(what: &str, path: &Path, cause: &std::io::Error) -> anyhow::Error {
    anyhow!("cannot write the {what} to {}: {cause}", inert(&path.to_string_lossy()))
}

fn create(what: &str, path: &Path) -> Result<File> {
    File::create(path).map_err(|cause| failure(what, path, &cause))
}

impl Audience for Outputs {
    fn follows_steps(&self) -> bool {
        self.trace.is_some() || self.log.is_on()
    }

    fn step(&self, step: &Step<'_>) {
        self.log.record(step);
        self.trace.iter().for_each(|trace| trace.record(step));
    }

    fn notes(&self, notes: &[Note]) {
        text::print(notes);
    }

    fn render(&self, notes: &[Note]) -> String {
        text::plain(notes)
    }

    /// The exit status is the program's, so a file that could not be finished is only mentioned.
    fn end(&self, overview: Option<&Overview>) {
        let page = self.page.as_ref().zip(overview).map(|(page, overview)| page.write(overview));
        let outcomes = self.trace.as_ref().map(Trace::finish).into_iter().chain(page);
        outcomes.filter_map(Result::err).for_each(|error| text::complain(&error));
    }
}
