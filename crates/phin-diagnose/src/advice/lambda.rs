//! A lambda or method reference that `LambdaMetafactory` cannot link.

use super::{Advice, Party};

/// A call site in `from` passes a `given` where its method needs the type `needed`.
pub(crate) fn misfit(from: &Party, given: &Party, needed: &str) -> Advice {
    let [ours, theirs] = [from, given].map(|party| party.source.as_deref().unwrap_or("the program"));
    Advice {
        cause: format!(
            "A lambda or method reference in {} in {ours} uses {} in {theirs} as a {needed}, which is not among its supertypes.",
            from.name, given.name
        ),
        fix: format!("Replace {theirs} with the version that {ours} was compiled against, or rebuild {ours}."),
        ..Advice::default()
    }
}
