//! The report as a SARIF 2.1.0 log, which code-scanning tools read.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use phin_diagnose::{Finding, Report};
use serde_json::{Value, json};

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn log(report: &Report) -> Value {
    let errors: BTreeSet<_> = report.findings.iter().map(|finding| &finding.error).collect();
    let rules: Vec<_> =
        errors.into_iter().map(|error| json!({ "id": error, "shortDescription": { "text": error } })).collect();
    let notifications: Vec<_> =
        report.unreadable.iter().map(|text| json!({ "level": "error", "message": { "text": text } })).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "phin", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "invocations": [{ "executionSuccessful": notifications.is_empty(), "toolExecutionNotifications": notifications }],
            "results": report.findings.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}

fn result(finding: &Finding) -> Value {
    let artifact = finding.from_source.as_deref().unwrap_or(&finding.from);
    let (name, kind) =
        finding.location.as_ref().map_or((&finding.from, "type"), |location| (&location.method, "function"));
    let mut result = json!({
        "ruleId": finding.error,
        "level": finding.severity,
        "message": { "text": format!("{} {}", finding.cause, finding.fix) },
        "locations": [{
            "physicalLocation": { "artifactLocation": { "uri": utf8_percent_encode(artifact, ESCAPED_IN_PATHS).to_string() } },
            "logicalLocations": [{ "fullyQualifiedName": name, "kind": kind }],
        }],
        "partialFingerprints": { "phin/v1": finding.fingerprint() },
    });
    if !finding.path.is_empty() {
        let step = |method| json!({ "location": { "logicalLocations": [{ "fullyQualifiedName": method, "kind": "function" }] } });
        result["codeFlows"] =
            json!([{ "threadFlows": [{ "locations": finding.path.iter().map(step).collect::<Vec<_>>() }] }]);
    }
    result
}
