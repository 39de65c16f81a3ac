//! The user's own files: the build file with the line to change, and the sources of the application's classes.

use std::fs;
use std::path::{Path, PathBuf};

use super::inputs::Inputs;
use crate::{Options, SourceLine};

const BUILD_FILES: [&str; 3] = ["pom.xml", "build.gradle.kts", "build.gradle"];
/// Other files in which a build names versions, from the folder of a build file.
const VERSION_FILES: [&str; 1] = ["gradle/libs.versions.toml"];
/// `build/classes/java/main` is this far below its project.
const MAX_OUTPUT_DEPTH: usize = 4;
const LANGUAGES: [&str; 4] = ["java", "kotlin", "scala", "groovy"];

#[derive(Default)]
pub(super) struct Project {
    /// The build file and those that it inherits from, nearest first, each with its text.
    files: Vec<(PathBuf, String)>,
}

fn build_file_in(folder: &Path) -> Option<PathBuf> {
    BUILD_FILES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

/// The build file of the project that wrote the folder or archive `output`.
fn build_file_above(output: &Path) -> Option<PathBuf> {
    let output = std::path::absolute(output).ok()?;
    output.ancestors().skip(1).take(MAX_OUTPUT_DEPTH).find_map(build_file_in)
}

impl Project {
    pub(super) fn find(inputs: &Inputs, options: &Options) -> Self {
        let own = inputs.places.iter().filter(|place| place.is_own).map(|place| place.source.path());
        let mut outputs = own.chain(options.inputs.first().map(PathBuf::as_path));
        let given = options.build_file.as_ref().and_then(|file| std::path::absolute(file).ok());
        let first = given.or_else(|| outputs.find_map(build_file_above));
        let lineage = std::iter::successors(first, |file| build_file_in(file.parent()?.parent()?));
        let with_versions =
            |file: PathBuf| VERSION_FILES.map(|name| file.with_file_name(name)).into_iter().chain([file]).rev();
        let read = |file: PathBuf| Some((file.clone(), String::from_utf8_lossy(&fs::read(file).ok()?).into_owned()));
        Self { files: lineage.flat_map(with_versions).filter_map(read).collect() }
    }

    /// The first line that names `library` (`group:artifact` or `group:artifact:version`), or sets its version.
    pub(super) fn line_naming(&self, library: &str) -> Option<SourceLine> {
        let artifact = library.split(':').nth(1).unwrap_or(library);
        let forms =
            [("<artifactId>", "<"), ("<", ".version>"), (":", ":"), (":", "\""), (":", "'"), ("\"", "\""), ("'", "'")];
        let forms = forms.map(|(before, after)| [before, artifact, after].concat());
        let is_code = |line: &str| !["//", "<!--", "#"].iter().any(|start| line.trim_start().starts_with(start));
        self.files.iter().find_map(|(file, text)| {
            let position = text.lines().position(|line| is_code(line) && forms.iter().any(|it| line.contains(it)))?;
            Some(SourceLine { file: file.clone(), line: position + 1 })
        })
    }

    /// The start of the build file.
    pub(super) fn start(&self) -> Option<SourceLine> {
        self.files.first().map(|(file, _)| SourceLine { file: file.clone(), line: 1 })
    }

    pub(super) fn is_maven(&self) -> Option<bool> {
        self.files.first().map(|(file, _)| file.extension() == Some("xml".as_ref()))
    }
}

/// The source file `name` of a class in `package` (`acme/web`), which its project compiled into `output`.
pub(super) fn source_file(output: &Path, package: &str, name: &str) -> Option<PathBuf> {
    // The name comes from a class file.
    let name = Path::new(name).file_name()?;
    let sets = build_file_above(output)?.with_file_name("src").read_dir().ok()?.flatten().map(|set| set.path());
    let candidates = sets.flat_map(|set| LANGUAGES.map(|language| set.join(language).join(package).join(name)));
    candidates.filter(|file| file.is_file()).min()
}
