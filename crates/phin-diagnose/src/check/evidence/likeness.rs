//! Which absent artifact an absent package belongs to. Nothing records that, so it is told from their names.

/// Words that too many artifacts have to tell them apart.
const COMMON: [&str; 26] = [
    "all", "apache", "api", "base", "codehaus", "com", "common", "core", "eclipse", "github", "impl", "io", "java",
    "jdk", "jvm", "lib", "library", "net", "org", "ow", "runtime", "spec", "spi", "stdlib", "util", "utils",
];
/// A word that is this long also matches a longer one that contains it, as `buddy` does `bytebuddy`.
const SHORTEST_PART: usize = 4;

/// How well an artifact's names fit a package. A greater one fits better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Likeness {
    /// Whether the package has every word of the artifact's name.
    pub is_sure: bool,
    score: isize,
}

fn words(name: &str) -> Vec<String> {
    let all = name.split(['.', '-', '_']).map(|word| word.trim_matches(|c: char| c.is_ascii_digit()).to_lowercase());
    all.filter(|word| word.len() > 1 && !COMMON.contains(&word.as_str())).collect()
}

/// `None` if they have no word in common.
pub(super) fn likeness(package: &str, group: &str, artifact: &str) -> Option<Likeness> {
    let (package, artifact, mut group) = (words(package), words(artifact), words(group));
    group.retain(|word| !artifact.contains(word));
    let contains =
        |whole: &String, part: &String| whole == part || (part.len() >= SHORTEST_PART && whole.contains(part));
    let is_in_package = |word: &&String| package.iter().any(|other| contains(other, word) || contains(word, other));
    let [in_artifact, in_group] = [&artifact, &group].map(|words| words.iter().filter(is_in_package).count() as isize);
    let unmatched = artifact.len() as isize - in_artifact;
    let likeness =
        Likeness { is_sure: in_artifact > 0 && unmatched == 0, score: 2 * in_artifact + in_group - unmatched };
    (in_artifact + in_group > 0).then_some(likeness)
}

#[cfg(test)]
mod tests {
    use super::likeness;

    #[test]
    fn a_package_fits_its_own_artifact_best() {
        let fit = |package, artifact: &str| artifact.split_once(':').and_then(|it| likeness(package, it.0, it.1));
        assert!(fit("org.antlr.v4.runtime", "org.antlr:antlr4-runtime").unwrap().is_sure);
        assert!(fit("net.bytebuddy.asm", "net.bytebuddy:byte-buddy").unwrap().is_sure);
        assert!(!fit("com.google.common.base", "com.google.guava:guava").unwrap().is_sure);
        assert_eq!(fit("org.apache.http", "org.apache.commons:commons-lang3"), None);
        let package = "io.netty.handler.codec.haproxy";
        assert!(fit(package, "io.netty:netty-codec-haproxy") > fit(package, "io.netty:netty-codec-dns"));
    }
}
