//! Why a command line is refused. Each ends with status 1, as under `java`.

use phin_classpath::JdkError;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// There is nothing to run.
    #[error("{}", super::HELP)]
    Usage,
    /// The command line's shape is wrong, or a file that it names cannot be used.
    #[error("Error: {0}")]
    Launcher(String),
    /// One option is unknown or malformed.
    #[error("{0}\nError: Could not create the Java Virtual Machine.")]
    VmOption(String),
    /// The options make no sense together.
    #[error("Error occurred during initialization of VM\n{0}")]
    Initialization(&'static str),
    #[error("Error: {0}")]
    Jdk(#[from] JdkError),
}

impl Refusal {
    pub fn unrecognized(option: &str) -> Self {
        Self::VmOption(format!("Unrecognized option: {}", printable(option)))
    }

    /// `java` reports a failed initialization on standard output.
    pub fn goes_to_stdout(&self) -> bool {
        matches!(self, Self::Initialization(_))
    }
}

/// Shows the characters that a terminal would hide or obey.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if "\\\"'".contains(c) { c.to_string() } else { c.escape_debug().to_string() }).collect()
}
