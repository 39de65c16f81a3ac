//! The `-XX` flags as tools read and write them: those that were given, and those that describe this VM.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use parking_lot::Mutex;
use phin_runtime::prelude::*;

/// Those that can be changed while the program runs.
const WRITABLE: [&str; 3] = ["HeapDumpOnOutOfMemoryError", "HeapDumpPath", "HeapDumpGzipLevel"];

/// The switches that have their effect in this crate, with their defaults.
const SWITCHES: [(&str, bool); 6] = [
    ("DisableAttachMechanism", false),
    ("EnableDynamicAgentLoading", true),
    ("HeapDumpOnOutOfMemoryError", false),
    ("PerfDisableSharedMem", false),
    ("StartAttachListener", false),
    ("UsePerfData", true),
];

#[derive(Clone, PartialEq)]
pub(crate) enum Setting {
    Switch(bool),
    Number(i64),
    Text(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Default,
    CommandLine,
    Management,
    Attach,
}

#[derive(Clone)]
pub(crate) struct Flag {
    pub name: &'static str,
    pub setting: Setting,
    pub origin: Origin,
}

type Changes = Mutex<BTreeMap<&'static str, Flag>>;

impl Setting {
    fn parse(text: &str) -> Self {
        let (switch, number) = (text.parse().map(Self::Switch), text.parse().map(Self::Number));
        switch.ok().or(number.ok()).unwrap_or_else(|| Self::Text(text.into()))
    }
}

impl Display for Setting {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Switch(is_on) => is_on.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

impl Flag {
    pub fn is_writable(&self) -> bool {
        WRITABLE.contains(&self.name)
    }

    /// As a command line has it.
    pub fn as_option(&self) -> String {
        match &self.setting {
            Setting::Switch(is_on) => format!("-XX:{}{}", if *is_on { '+' } else { '-' }, self.name),
            setting => format!("-XX:{}={setting}", self.name),
        }
    }

    /// As a line of `-XX:+PrintFlagsFinal`, which start-up scripts parse.
    fn as_row(&self) -> String {
        let type_name = match self.setting {
            Setting::Switch(_) => "bool",
            Setting::Number(_) => "intx",
            Setting::Text(_) => "ccstr",
        };
        let origin = match self.origin {
            Origin::Default => "{default}",
            Origin::CommandLine => "{command line}",
            Origin::Management => "{management}",
            Origin::Attach => "{attach}",
        };
        let kind = if self.is_writable() { "{manageable}" } else { "{product}" };
        format!("{type_name:>9} {:<40} = {:<30} {kind:>20} {origin}\n", self.name, self.setting.to_string())
    }
}

/// Each with the value that is in effect, and whether an option other than the flag itself has chosen that.
fn described() -> Vec<(&'static str, Setting, bool)> {
    let (options, resources) = (&vm().options, &vm().options.resources);
    let size = |name, given: Option<u64>, usual: usize| {
        (name, Setting::Number(given.map_or(usual as i64, |bytes| bytes as i64)), given.is_some())
    };
    let switch = |name, is_on| (name, Setting::Switch(is_on), false);
    let direct = options.properties.get("sun.nio.MaxDirectMemorySize").and_then(|bytes| bytes.parse().ok());
    vec![
        ("MaxHeapSize", Setting::Number(vm().heap.max_bytes() as i64), resources.max_heap.is_some()),
        size("InitialHeapSize", resources.initial_heap, 0),
        size("MaxNewSize", resources.young_generation, 0),
        size("MaxDirectMemorySize", direct, 0),
        size("MaxMetaspaceSize", resources.max_metadata, usize::MAX),
        size("ThreadStackSize", resources.thread_stack.map(|bytes| bytes >> 10), 0),
        size("ObjectAlignmentInBytes", None, phin_heap::OBJECT_ALIGNMENT as usize),
        size("MaxJavaStackTraceDepth", None, options.behaviour.max_stack_trace_depth as usize),
        switch("UseCompressedOops", phin_heap::REFERENCE_BYTES == 4),
        switch("DisableExplicitGC", !options.behaviour.explicit_gc),
        switch("UseContainerSupport", !resources.ignore_container),
    ]
}

/// In order of name.
pub(crate) fn all() -> BTreeMap<&'static str, Flag> {
    let given = &vm().options.flags;
    let switches = SWITCHES.map(|(name, is_on)| (name, Setting::Switch(is_on), false));
    let others =
        [("HeapDumpPath", Setting::Text(String::new()), false), ("HeapDumpGzipLevel", Setting::Number(0), false)];
    let parsed = given.iter().map(|(name, text)| match name.as_str() {
        name @ "HeapDumpPath" => (name, Setting::Text(text.clone()), true),
        name => (name, Setting::parse(text), true),
    });
    let flag = |(name, setting, is_chosen): (&'static str, Setting, bool)| {
        let origin = if is_chosen || given.contains_key(name) { Origin::CommandLine } else { Origin::Default };
        (name, Flag { name, setting, origin })
    };
    let mut all: BTreeMap<_, _> =
        switches.into_iter().chain(others).chain(parsed).chain(described()).map(flag).collect();
    all.extend(vm().state::<Changes>().lock().clone());
    all
}

pub(crate) fn find(name: &str) -> Option<Flag> {
    all().remove(name)
}

/// Whether a switch that cannot be changed is on.
pub(crate) fn is_on(name: &str) -> bool {
    vm().options.flags.get(name).map_or(SWITCHES.contains(&(name, true)), |given| given == "true")
}

pub(crate) fn set(name: &str, text: &str, origin: Origin) -> Result<(), String> {
    let flag = find(name).filter(Flag::is_writable).ok_or_else(|| format!("flag '{name}' cannot be changed"))?;
    let setting = match (&flag.setting, Setting::parse(text)) {
        (Setting::Text(_), _) => Setting::Text(text.into()),
        (Setting::Switch(_), Setting::Number(bit @ 0..=1)) => Setting::Switch(bit == 1),
        (Setting::Switch(_), new @ Setting::Switch(_)) | (Setting::Number(_), new @ Setting::Number(0..=9)) => new,
        _ => return Err(format!("{text} is not a value for the flag '{name}'")),
    };
    vm().state::<Changes>().lock().insert(flag.name, Flag { setting, origin, ..flag });
    Ok(())
}

/// What `-XX:+PrintFlagsFinal` prints.
pub(crate) fn table() -> String {
    std::iter::once("[Global flags]\n".into()).chain(all().values().map(Flag::as_row)).collect()
}

/// What `-XX:+PrintCommandLineFlags` prints: those that were chosen, and the heap's limit.
pub(crate) fn line() -> String {
    let chosen = all().into_values().filter(|flag| flag.origin != Origin::Default || flag.name == "MaxHeapSize");
    chosen.map(|flag| flag.as_option() + " ").chain(["\n".into()]).collect()
}
