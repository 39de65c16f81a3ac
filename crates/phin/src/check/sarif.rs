//! The report as a SARIF 2.1.0 log, with all that GitHub's code scanning requires. A result is one entry of the text.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use phin_diagnose::{Finding, Report, Severity, SourceLine};
use serde_json::{Value, json};

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
/// GitHub refuses a run with more results, and shows no more steps.
const MAX_RESULTS: usize = 25_000;
const MAX_STEPS: usize = 1000;

/// Each error, and what it means.
const RULES: [(&str, &str); 13] = [
    ("AbstractMethodError", "A class or lambda lacks a method that is called"),
    ("BootstrapMethodError", "A lambda or method reference cannot be linked"),
    ("DuplicateClass", "A class is shadowed by a copy that differs"),
    ("FindException", "A module is absent or cannot be read"),
    ("IllegalAccessError", "A class or member is not accessible"),
    ("IncompatibleClassChangeError", "A class or member is of another sort than its user expects"),
    ("NoClassDefFoundError", "A class is absent"),
    ("NoSuchFieldError", "A field is absent"),
    ("NoSuchMethodError", "A method is absent"),
    ("SecurityException", "A package is sealed or signed in another jar, or a signed jar has changed"),
    ("ServiceConfigurationError", "A service file names a class that is absent or unfit"),
    ("UnsupportedClassVersionError", "A class was compiled for a later Java"),
    ("VerifyError", "A class fails verification"),
];
const HELP: &str = "Make the change that the alert's message names, and run `phin check` again. It prints who asks \
    for which version, and through which dependencies. To accept a known error, list it with --write-baseline.";

/// Notes are left out unless `has_notes`.
pub fn log(report: &Report, has_notes: bool) -> Value {
    let groups = report.groups().filter(|group| has_notes || group[0].severity != Severity::Note);
    let groups: Vec<_> = groups.take(MAX_RESULTS).collect();
    let rules: Vec<_> =
        BTreeSet::from_iter(groups.iter().map(|group| &*group[0].error)).into_iter().map(rule).collect();
    let notifications: Vec<_> =
        report.unreadable.iter().map(|text| json!({ "level": "error", "message": { "text": text } })).collect();
    let root = repository_root();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "phin", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "invocations": [{ "executionSuccessful": notifications.is_empty(), "toolExecutionNotifications": notifications }],
            "results": groups.into_iter().map(|group| result(&group[0], &root)).collect::<Vec<_>>(),
        }],
    })
}

/// The work tree that the working folder is in, or else that folder.
fn repository_root() -> PathBuf {
    let here = env::current_dir().and_then(|here| here.canonicalize()).unwrap_or_default();
    here.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here).to_owned()
}

fn rule(error: &str) -> Value {
    let meaning = RULES.iter().find(|rule| rule.0 == error).map_or("The virtual machine refuses the code", |it| it.1);
    json!({
        "id": error,
        "name": error,
        "shortDescription": { "text": meaning },
        "fullDescription": { "text": format!("{meaning}. Running the code ends in {error}.") },
        "help": { "text": HELP },
    })
}

fn result(finding: &Finding, root: &Path) -> Value {
    let nowhere = SourceLine { file: finding.from_source.as_ref().unwrap_or(&finding.from).into(), line: 1 };
    let (to_change, steps) = finding.lines.split_last().unwrap_or((&nowhere, &[]));
    let name = finding.location.as_ref().map_or((&*finding.from, "type"), |location| (&location.method, "function"));
    let sentences = finding.headline().into_iter().chain([finding.cause.clone(), finding.fix.clone()]);
    let mut result = json!({
        "ruleId": finding.error,
        "level": finding.severity,
        "message": { "text": plain(&sentences.collect::<Vec<_>>().join(" ")) },
        "locations": [location(to_change, name, root)],
        "partialFingerprints": { "phin/v1": finding.fingerprint() },
    });
    if !steps.is_empty() {
        let step = |(line, method): (&SourceLine, &String)| {
            let mut location = location(line, (method, "function"), root);
            location["message"] = json!({ "text": plain(method) });
            json!({ "location": location })
        };
        let steps: Vec<_> = steps.iter().zip(&finding.path).take(MAX_STEPS).map(step).collect();
        result["codeFlows"] = json!([{ "threadFlows": [{ "locations": steps }] }]);
    }
    result
}

/// In a message, `[text](target)` is a link.
fn plain(text: &str) -> String {
    text.replace("](", "] (")
}

fn location(line: &SourceLine, (name, kind): (&str, &str), root: &Path) -> Value {
    json!({
        "physicalLocation": {
            "artifactLocation": { "uri": uri(&line.file, root) },
            "region": { "startLine": line.line, "startColumn": 1, "endLine": line.line + 1, "endColumn": 1 },
        },
        "logicalLocations": [{ "fullyQualifiedName": name, "kind": kind }],
    })
}

/// A file outside the repository goes by its name, which is the same on every machine.
fn uri(file: &Path, root: &Path) -> String {
    let real = file.canonicalize().unwrap_or_else(|_| file.into());
    let relative = real.strip_prefix(root).ok().filter(|rest| !rest.as_os_str().is_empty());
    let relative = relative.unwrap_or(Path::new(real.file_name().unwrap_or(".".as_ref())));
    utf8_percent_encode(&relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"), ESCAPED_IN_PATHS)
        .to_string()
}
