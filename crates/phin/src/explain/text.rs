//! Notes on standard error. A closed stream leaves nowhere to complain, and must not end the program.

use std::fmt::Write as _;
use std::io::Write as _;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use phin_diagnose::story::{Note, Row, Topic};

use crate::terminal::inert;

/// Writes them in one piece, since the program's threads write there too.
pub fn print(notes: &[Note]) {
    let text: String = notes.iter().map(render).collect();
    let mut stream = anstream::AutoStream::new(Vec::new(), anstream::AutoStream::choice(&std::io::stderr()));
    _ = stream.write_all(text.as_bytes()).and_then(|()| std::io::stderr().write_all(&stream.into_inner()));
}

/// Without colours, for a tool.
pub fn plain(notes: &[Note]) -> String {
    notes.iter().map(|note| anstream::adapter::strip_str(&render(note)).to_string()).collect()
}

pub fn complain(error: &anyhow::Error) {
    _ = writeln!(std::io::stderr(), "phin: {error}");
}

fn render(note: &Note) -> String {
    let colour = match note.topic {
        Topic::Error => AnsiColor::Red,
        Topic::Warning => AnsiColor::Yellow,
        Topic::Fact => AnsiColor::Blue,
    };
    let (mark, bold, label_style) = (colour.on_default().bold(), Style::new().bold(), AnsiColor::Cyan.on_default());
    let mut text = format!("\n{mark}phin:{mark:#} {bold}{}{bold:#}\n", inert(&note.headline));
    for row in &note.rows {
        let label = if row.label.is_empty() { String::new() } else { format!("{}:", row.label) };
        _ = writeln!(text, "{label_style}{label:>13}{label_style:#} {}{}", inert(&row.text), timing(row));
    }
    text
}

fn timing(row: &Row) -> String {
    let (dim, millis) = (Style::new().dimmed(), |time: Duration| time.as_secs_f64() * 1e3);
    let took = row.took.map(|took| format!(", took {:.2} ms", millis(took))).unwrap_or_default();
    row.at.map(|at| format!(" {dim}[at {:.1} ms{took}]{dim:#}", millis(at))).unwrap_or_default()
}
