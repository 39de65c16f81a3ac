//! The order of versions, after Maven's "Version Order Specification".

use std::cmp::Ordering;

/// The qualifiers that come before a release, earliest first.
const EARLY: [&[&str]; 5] = [&["alpha", "a"], &["beta", "b"], &["milestone", "m"], &["rc", "cr"], &["snapshot"]];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Early(usize),
    Number(u64),
}

/// Compares two versions. A qualifier that names a flavour, such as `Final`, `RELEASE` or `jre`, is left out.
pub fn compare_versions(first: &str, second: &str) -> Ordering {
    let (first, second) = (parts(first), parts(second));
    let at = |parts: &[Part], position: usize| parts.get(position).copied().unwrap_or(Part::Number(0));
    let mut orders =
        (0..first.len().max(second.len())).map(|position| at(&first, position).cmp(&at(&second, position)));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

fn parts(version: &str) -> Vec<Part> {
    let runs = version.as_bytes().chunk_by(|a, b| {
        (a.is_ascii_digit() && b.is_ascii_digit()) || (a.is_ascii_alphabetic() && b.is_ascii_alphabetic())
    });
    let part = |run: &str| {
        let is_named = |names: &&[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(run));
        run.parse().map(Part::Number).ok().or_else(|| EARLY.iter().position(is_named).map(Part::Early))
    };
    runs.filter_map(|run| part(str::from_utf8(run).ok()?)).collect()
}

#[cfg(test)]
mod tests {
    use super::compare_versions;

    #[test]
    fn orders_as_maven_does() {
        let rising = ["1.0-alpha1", "1.0-M2", "1.0-rc1", "1.0-SNAPSHOT", "1.0", "1.0.1.Final", "1.9", "1.10", "2"];
        assert!(rising.windows(2).all(|pair| compare_versions(pair[0], pair[1]).is_lt()));
        for (first, second) in [("1.0", "1.0.0"), ("5.3.RELEASE", "5.3"), ("33.0-jre", "33.0-android")] {
            assert!(compare_versions(first, second).is_eq(), "{first}");
        }
    }
}
