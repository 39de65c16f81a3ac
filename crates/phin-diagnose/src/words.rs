//! Counts, lists and near names, as every explanation has them.

/// Names less alike than this, on a scale of 0 to 1, are not offered.
pub(crate) const LEAST_LIKENESS: f64 = 0.6;
/// Comparing takes the product of the lengths, and a name may have 65,535 bytes.
pub(crate) const LONGEST_COMPARED: usize = 300;

/// `1 class`, `2 classes`.
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { ending })
}

/// `a, b, c and 5 more`.
pub fn listed(names: impl IntoIterator<Item = impl ToString>, most: usize) -> String {
    let mut names = names.into_iter();
    let shown = names.by_ref().take(most).map(|name| name.to_string()).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
