//! Initialization cycles on one thread, which let code see a static field before it is set (JVMS 5.5, step 3).

use super::{Note, Site, Topic};

/// A read of a static field that its class's initializer set only later.
#[derive(Clone, Debug)]
pub struct UnsetRead {
    /// The field's class.
    pub class: Site,
    /// The field's name.
    pub field: String,
    /// What the read gave: `null`, `false` or `0`.
    pub value: &'static str,
    /// The code that read it.
    pub reader: Site,
    /// The field's class, and then each class that the one before needed.
    pub cycle: Vec<String>,
    /// The thread's name.
    pub thread: String,
}

impl UnsetRead {
    pub(super) fn note(&self) -> Note {
        let Self { class, field, value, reader, cycle, thread } = self;
        let owner = &class.class.name;
        let headline = format!("Initialization cycle: {owner}.{field} was read as {value} before it was set.");
        let mut note = Note::new(Topic::Warning, headline);
        note.row("cycle", format!("{} -> {owner}", cycle.join(" -> ")));
        note.row("read at", reader.in_full());
        note.row("target", class.in_full());
        note.row("thread", thread);
        let next = cycle.get(1).unwrap_or(owner);
        note.row("fix", format!("Set {field} before {owner} needs {next}, or move it to a class outside the cycle."));
        note
    }
}
