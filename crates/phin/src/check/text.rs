//! The report for a person: one entry for each cause, in the manner of a compiler's diagnostics.

use std::collections::BTreeSet;
use std::io::{Result, Write};

use anstyle::{AnsiColor, Style};
use phin_diagnose::words::{counted, listed};
use phin_diagnose::{Conflict, Finding, Location, Reachability, Report, Severity, SourceLine};

use crate::terminal::inert;

/// A longer path is shown by its two ends.
const LONGEST_PATH: usize = 10;
/// How many other classes with the same cause are named.
const OTHERS_NAMED: usize = 3;

#[derive(Clone, Copy)]
pub struct Look {
    pub is_coloured: bool,
    pub shows_warnings: bool,
    pub shows_all: bool,
}

/// Writes all but the last newline.
pub fn write(out: &mut impl Write, report: &Report, look: Look) -> Result<()> {
    let mut page = Page { out, look };
    let is_shown = |group: &&[Finding]| match group[0].severity {
        Severity::Error => true,
        Severity::Warning => look.shows_warnings,
        Severity::Note => look.shows_all,
    };
    for group in report.groups().filter(is_shown) {
        page.entry(group)?;
    }
    page.summary(report)
}

/// `, through a -> b`, for the artifact at the end of `trail`.
fn through(trail: &[String]) -> String {
    match trail {
        [] | [_] => String::new(),
        [above @ .., _] => format!(", through {}", above.join(" -> ")),
    }
}

fn line_in_file(SourceLine { file, line }: &SourceLine) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    format!("{}:{line}", file.strip_prefix(here).unwrap_or(file).display())
}

fn sourced(class: &str, source: Option<&String>, coordinates: Option<&String>) -> String {
    let source = source.map_or(", which is absent".to_owned(), |source| format!(" in {source}"));
    format!("{class}{source}{}", coordinates.map(|coordinates| format!(" ({coordinates})")).unwrap_or_default())
}

fn position(Location { method, file, line }: &Location) -> String {
    match (file, line) {
        (Some(file), Some(line)) => format!("{method} ({file}:{line})"),
        _ => method.clone(),
    }
}

struct Page<'a, W> {
    out: &'a mut W,
    look: Look,
}

impl<W: Write> Page<'_, W> {
    fn styled(&self, style: Style, text: &str) -> String {
        if self.look.is_coloured { format!("{style}{}{style:#}", inert(text)) } else { inert(text) }
    }

    fn row(&mut self, label: &str, text: &str) -> Result<()> {
        writeln!(self.out, "{} {}", self.styled(AnsiColor::Cyan.on_default(), &format!("{label:>9}")), inert(text))
    }

    fn entry(&mut self, group: &[Finding]) -> Result<()> {
        let first = &group[0];
        let (severity, colour) = match first.severity {
            Severity::Error => ("error", AnsiColor::Red),
            Severity::Warning => ("warning", AnsiColor::Yellow),
            Severity::Note => ("note", AnsiColor::Blue),
        };
        let headline = first.headline();
        let heading = self.styled(colour.on_default().bold(), &format!("{severity}[{}]", first.error));
        writeln!(
            self.out,
            "{heading}: {}",
            self.styled(Style::new().bold(), headline.as_ref().unwrap_or(&first.cause))
        )?;
        if headline.is_some() {
            self.conflict(group)?;
            self.row("cause:", &first.cause)?;
        }
        if first.error != Finding::DUPLICATE {
            let from = first.location.as_ref().map_or_else(|| first.from.clone(), position);
            self.row("from:", &sourced(&from, first.from_source.as_ref(), first.from_coordinates.as_ref()))?;
            self.row(
                "target:",
                &sourced(&first.target, first.target_source.as_ref(), first.target_coordinates.as_ref()),
            )?;
        }
        first.nearest.iter().try_for_each(|nearest| self.row("nearest:", nearest))?;
        self.others(group)?;
        self.path(&first.path)?;
        match first.reachability {
            Reachability::Configured => {
                self.row("reached:", "through a class that a framework's configuration names")?
            }
            Reachability::Mentioned => self.row("reached:", "if reflection creates a class that the code names")?,
            _ => {}
        }
        first.guard.iter().try_for_each(|guard| self.row("guard:", guard))?;
        self.row("fix:", &first.fix)?;
        let declared = first.conflict.as_ref().and_then(|conflict| conflict.declared_at.as_ref());
        declared.iter().try_for_each(|line| self.row("change:", &line_in_file(line)))?;
        writeln!(self.out)
    }

    /// Each artifact that asks for the library, and the version that won.
    fn conflict(&mut self, group: &[Finding]) -> Result<()> {
        let mut askers = BTreeSet::new();
        let conflicts = group.iter().filter_map(|it| it.conflict.as_ref()).filter(|it| askers.insert(&it.wanted_by));
        let conflicts: Vec<&Conflict> = conflicts.collect();
        let most = if self.look.shows_all { usize::MAX } else { OTHERS_NAMED };
        for (position, conflict) in conflicts.iter().enumerate().take(most) {
            let version = conflict.wanted.as_ref().map(|version| format!("{version} ")).unwrap_or_default();
            let text = format!("{version}by {}{}", conflict.wanted_by, through(&conflict.wanted_through));
            self.row(if position == 0 { "wanted:" } else { "" }, &text)?;
        }
        if conflicts.len() > most {
            self.row("", &format!("and by {} more", conflicts.len() - most))?;
        }
        let found =
            conflicts.first().and_then(|it| Some(format!("{}{}", it.found.as_ref()?, through(&it.found_through))));
        found.iter().try_for_each(|found| self.row("found:", found))
    }

    fn others(&mut self, group: &[Finding]) -> Result<()> {
        let most = if self.look.shows_all { usize::MAX } else { OTHERS_NAMED };
        let besides = |name: fn(&Finding) -> &str| {
            Vec::from_iter(group.iter().map(name).filter(|other| *other != name(&group[0])).collect::<BTreeSet<_>>())
        };
        let (targets, referrers) = (besides(|it| &it.target), besides(|it| &it.from));
        if !targets.is_empty() {
            self.row("likewise:", &listed(&targets, most))?;
        }
        if !referrers.is_empty() && referrers != targets {
            self.row("also in:", &listed(&referrers, most))?;
        }
        Ok(())
    }

    fn path(&mut self, path: &[String]) -> Result<()> {
        let (half, hidden) = (LONGEST_PATH / 2, path.len().saturating_sub(LONGEST_PATH));
        let is_cut = hidden > 1 && !self.look.shows_all;
        for (position, method) in path.iter().enumerate() {
            match position {
                0 => self.row("path:", method)?,
                _ if is_cut && position == half => self.row("", &format!("-> ({hidden} more)"))?,
                _ if is_cut && (half..half + hidden).contains(&position) => {}
                _ => self.row("", &format!("-> {method}"))?,
            }
        }
        Ok(())
    }

    fn summary(&mut self, report: &Report) -> Result<()> {
        let count = |severity, duplicates: bool| {
            report
                .groups()
                .filter(|it| it[0].severity == severity && (it[0].error == Finding::DUPLICATE) == duplicates)
                .count()
        };
        let entries = match Vec::from_iter(report.entry_points.iter().map(String::as_str)) {
            entries if entries.is_empty() => "with all code taken as reachable".to_owned(),
            entries => format!("from {}", listed(&entries, OTHERS_NAMED)),
        };
        let (classes, sources) = (counted(report.classes, "class"), counted(report.sources, "source"));
        writeln!(self.out, "Checked {classes} in {sources} against JDK {}, {}.", inert(&report.jdk), inert(&entries))?;
        let tally = format!(
            "{}, {}",
            counted(count(Severity::Error, false), "error"),
            counted(count(Severity::Warning, false), "warning")
        );
        let unreachable = report.with_severity(Severity::Note).filter(|note| note.error != Finding::DUPLICATE).count();
        let duplicates = report.with_severity(Severity::Note).count() - unreachable;
        let extras = [
            (duplicates > 0).then(|| format!("{} with a copy that differs", counted(duplicates, "class"))),
            (report.baselined > 0).then(|| format!("{} in the baseline", counted(report.baselined, "known error"))),
            (!report.stale.is_empty()).then(|| format!("{} there", counted(report.stale.len(), "stale line"))),
            (!report.unreadable.is_empty())
                .then(|| format!("{} could not be read", counted(report.unreadable.len(), "file"))),
        ];
        let extras: String = extras.into_iter().flatten().map(|extra| format!(", {extra}")).collect();
        let hint = match self.look {
            Look { shows_warnings: false, .. } if count(Severity::Warning, false) > 0 => {
                " --warnings and --all show more."
            }
            Look { shows_all: false, .. } if unreachable + duplicates > 0 => " --all shows the notes.",
            _ => "",
        };
        let tally = self.styled(Style::new().bold(), &tally);
        write!(self.out, "{tally}; {} set aside as unreachable{extras}.{hint}", counted(unreachable, "finding"))
    }
}
