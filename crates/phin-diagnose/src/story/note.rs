//! The one shape of everything that is told: a headline, and labelled rows.

use std::time::Duration;

use serde::Serialize;

/// What a note is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    /// An error that ended a thread, or threads that can never go on.
    Error,
    /// Something that the program survived, and that may be a fault.
    Warning,
    /// A plain fact.
    Fact,
}

/// Something to tell a person. Its text holds names that the program chose, so whoever shows it must escape it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Note {
    /// How grave it is.
    pub topic: Topic,
    /// One or two sentences that stand alone.
    pub headline: String,
    /// The details, in order.
    pub rows: Vec<Row>,
}

/// One detail of a note.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Row {
    /// A word or two. It is empty in a row that continues the one before.
    pub label: &'static str,
    /// The detail.
    pub text: String,
    /// When it happened, since the virtual machine started.
    #[serde(skip)]
    pub at: Option<Duration>,
    /// How long it took.
    #[serde(skip)]
    pub took: Option<Duration>,
}

impl Note {
    pub(super) fn new(topic: Topic, headline: impl Into<String>) -> Self {
        Self { topic, headline: headline.into(), rows: Vec::new() }
    }

    pub(super) fn row(&mut self, label: &'static str, text: impl Into<String>) {
        self.timed(label, text, None, None);
    }

    pub(super) fn timed(
        &mut self,
        label: &'static str,
        text: impl Into<String>,
        at: Option<Duration>,
        took: Option<Duration>,
    ) {
        self.rows.push(Row { label, text: text.into(), at, took });
    }

    /// A row for each text, of which only the first has the label.
    pub(super) fn rows(&mut self, label: &'static str, texts: impl IntoIterator<Item = String>) {
        texts.into_iter().enumerate().for_each(|(index, text)| self.row(if index == 0 { label } else { "" }, text));
    }
}
