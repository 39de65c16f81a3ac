//! Owning up to options that phin accepts and does not act on.
//!
//! One that only tunes HotSpot is passed over in silence. One whose user expects a file, some output or an action is
//! named in a warning.

use phin_runtime::Options;

use super::refusal::printable;

/// How the names of the flags start that ask for a file, some output or an action.
const EXPECTANT: &[&str] = &[
    "AOTCacheOutput",
    "AOTConfiguration",
    "AbortVMOn",
    "ArchiveClassesAtExit",
    "AutoCreateSharedArchive",
    "CIPrint",
    "CITime",
    "CheckEndorsedAndExtDirs",
    "CheckJNICalls",
    "Dump",
    "DTrace",
    "DynamicDumpSharedSpaces",
    "ExtendedDTraceProbes",
    "HeapDumpAfter",
    "HeapDumpBefore",
    "Log",
    "NativeMemoryTracking",
    "PauseAt",
    "PerfDataSave",
    "PreserveAllAnnotations",
    "Print",
    "SelfDestructTimer",
    "Show",
    "Trace",
    "UseOSErrorReporting",
    "Verbose",
    "WhiteBoxAPI",
];
/// Those among them that have their effect.
const EFFECTIVE: &[&str] = &[
    "DumpPerfMapAtExit",
    "PrintCompilation",
    "PrintCommandLineFlags",
    "PrintFlagsFinal",
    "PrintGC",
    "PrintGCDetails",
    "ShowCodeDetailsInExceptionMessages",
    "ShowHiddenFrames",
    "TraceClassLoading",
];
/// The tags of `-Xlog` that phin has lines for.
const LOGGED: &[&str] = &["class+load", "class+init", "class+unload", "class*", "gc"];

/// The options that ask for something that will not happen.
pub fn disappointing(options: &Options) -> Vec<&str> {
    let is_disappointing = |option: &&str| match option.strip_prefix("-XX:") {
        Some(flag) => is_idle_flag(flag, options),
        None => is_idle_option(option),
    };
    let found: indexmap::IndexSet<&str> =
        options.vm_arguments.iter().map(String::as_str).filter(is_disappointing).collect();
    found.into_iter().collect()
}

/// Names them all in one line.
pub fn warn(options: &Options) {
    let found = disappointing(options);
    if !found.is_empty() {
        phin_runtime::system::warn(format_args!("no effect on phin: {}", printable(&found.join(" "))));
    }
}

fn is_idle_flag(flag: &str, options: &Options) -> bool {
    let name = super::vm_options::split_value(flag.trim_start_matches('+')).0;
    // A later option may have turned it off again.
    let is_on = options.flags.get(name).is_some_and(|value| !matches!(value.as_str(), "" | "false" | "off" | "0"));
    is_on && EXPECTANT.iter().any(|start| name.starts_with(start)) && !EFFECTIVE.contains(&name)
}

fn is_idle_option(option: &str) -> bool {
    match option.split_once(':') {
        Some(("-Xlog", rest)) => rest.split(':').next().unwrap_or_default().split(',').any(is_idle_selector),
        Some(("-verbose", topic)) => !matches!(topic, "class" | "gc" | "jni"),
        Some((name, _)) => matches!(name, "-Xcheck" | "-splash"),
        None => false,
    }
}

/// Warnings and errors are HotSpot's own, so there is nothing to miss in a selector that asks only for those.
fn is_idle_selector(selector: &str) -> bool {
    let (tags, level) = super::vm_options::split_value(selector);
    let is_logged = LOGGED.contains(&tags) || LOGGED.contains(&tags.trim_end_matches('*'));
    !matches!(level, Some("off" | "warning" | "error"))
        && !matches!(tags, "" | "all" | "disable" | "async")
        && !is_logged
}
