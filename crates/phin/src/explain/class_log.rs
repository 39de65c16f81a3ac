//! `-verbose:class`, and `-Xlog` for the tags `class+load`, `class+init` and `class+unload`, in HotSpot's line format.

use std::collections::HashSet;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use indexmap::IndexMap;
use phin_diagnose::story::{Activity, Edge, Step};
use phin_runtime::Options;

use crate::terminal::inert;

/// The tag that goes with `class`, for each kind of line.
const TAGS: [&str; 3] = ["load", "init", "unload"];
const LOAD: usize = 0;
const INIT: usize = 1;
const UNLOAD: usize = 2;

/// What goes to one output.
#[derive(Clone, Debug, PartialEq)]
struct Selection {
    is_on: [bool; TAGS.len()],
    decorators: String,
}

pub struct ClassLog {
    selection: Selection,
    release: u32,
    state: Mutex<State>,
}

struct State {
    out: Box<dyn Write + Send>,
    initializations: usize,
    /// The jars that JDK 8's log has announced.
    opened: HashSet<String>,
    /// HotSpot pads the tags to the longest that it has printed.
    tags_width: usize,
}

/// Reads each `-Xlog:SELECTORS:OUTPUT:DECORATORS`, of which a later one amends an earlier with the same output.
fn selections<'a>(options: impl IntoIterator<Item = &'a str>) -> IndexMap<&'a str, Selection> {
    let mut outputs = IndexMap::new();
    for option in options {
        let Some(rest) = option.strip_prefix("-Xlog:").or(option.strip_prefix("-Xlog").filter(|it| it.is_empty()))
        else {
            continue;
        };
        let mut parts = rest.split(':');
        let [selectors, output, decorators] =
            ["all", "stdout", ""].map(|usual| parts.next().filter(|part| !part.is_empty()).unwrap_or(usual));
        if selectors == "disable" {
            outputs.clear();
            continue;
        }
        let usual = Selection { is_on: [false; TAGS.len()], decorators: "uptime,level,tags".into() };
        let selection = outputs.entry(output.strip_prefix("file=").unwrap_or(output)).or_insert(usual);
        selectors.split(',').for_each(|selector| selection.apply(selector));
        if !decorators.is_empty() {
            selection.decorators = decorators.into();
        }
    }
    outputs.retain(|_, selection| selection.is_on.contains(&true));
    outputs
}

impl Selection {
    fn apply(&mut self, selector: &str) {
        let (tags, level) = selector.split_once('=').unwrap_or((selector, "info"));
        let given: Vec<&str> = tags.trim_end_matches('*').split('+').collect();
        for (tag, is_on) in TAGS.iter().zip(&mut self.is_on) {
            let is_subset = given.iter().all(|it| *it == "class" || it == tag);
            if tags == "all" || is_subset && (given.len() == 2 || tags.ends_with('*')) {
                *is_on = matches!(level, "info" | "debug" | "trace");
            }
        }
    }

    fn has(&self, names: [&str; 2]) -> bool {
        self.decorators.split(',').any(|decorator| names.contains(&decorator))
    }
}

impl ClassLog {
    pub fn open_all(options: &Options) -> Result<Vec<Self>> {
        let verbose = options.diagnostics.verbose_class.then_some("-Xlog:class+load,class+unload");
        let open = |(output, selection): (&str, Selection)| {
            let out: Box<dyn Write + Send> = match output {
                "stdout" => Box::new(io::stdout()),
                "stderr" => Box::new(io::stderr()),
                file => {
                    let path = file.trim_matches('"').replace("%p", &std::process::id().to_string());
                    Box::new(super::create("log", path.as_ref())?)
                }
            };
            let state = Mutex::new(State { out, initializations: 0, opened: HashSet::new(), tags_width: 0 });
            Ok(Self { selection, release: options.jdk.feature(), state })
        };
        let given = options.vm_arguments.iter().map(String::as_str);
        selections(given.chain(verbose)).into_iter().map(open).collect()
    }

    pub fn record(&self, step: &Step<'_>) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((tag, message)) = self.message(step, &mut state).filter(|&(tag, _)| self.selection.is_on[tag]) {
            let line = self.decorations(step, TAGS[tag], &mut state) + &inert(&message) + "\n";
            // A closed stream must not end the program.
            _ = state.out.write_all(line.as_bytes());
        }
    }

    fn message(&self, step: &Step<'_>, state: &mut State) -> Option<(usize, String)> {
        let Step { name, address, .. } = step;
        let source = step.source.map_or("__JVM_DefineClass__", |source| source);
        Some(match (step.activity, step.edge) {
            (Activity::Define, Edge::Succeeded) if self.release == 8 => {
                // Only the bootstrap loader names its jars by their paths.
                let is_new_jar =
                    source.starts_with('/') && source.ends_with(".jar") && state.opened.insert(source.into());
                if is_new_jar && self.selection.is_on[LOAD] {
                    _ = writeln!(state.out, "[Opened {}]", inert(source));
                }
                (LOAD, format!("[Loaded {name} from {source}]"))
            }
            (Activity::Define, Edge::Succeeded) => (LOAD, format!("{name} source: {source}")),
            (Activity::Unload, _) if self.release == 8 => (UNLOAD, format!("[Unloading class {name} {address:#018x}]")),
            (Activity::Unload, _) => (UNLOAD, format!("unloading class {name} {address:#018x}")),
            (Activity::Verify, Edge::Begin) => (INIT, format!("Start class verification for: {name}")),
            (Activity::Verify, _) => (INIT, format!("End class verification for: {name}")),
            (Activity::Run, _) | (Activity::Initialize, Edge::Succeeded)
                if step.has_initializer == (step.activity == Activity::Run) =>
            {
                let method = if step.has_initializer { "" } else { "(no method)" };
                let thread = (self.release >= 21).then(|| format!(" by thread \"{}\"", step.thread_name));
                let (count, name) = (state.initializations, name.replace('/', "+").replace('.', "/"));
                state.initializations += 1;
                (INIT, format!("{count} Initializing '{name}'{method} ({address:#018x}){}", thread.unwrap_or_default()))
            }
            _ => return None,
        })
    }

    fn decorations(&self, step: &Step<'_>, tag: &str, state: &mut State) -> String {
        let tags = format!("class,{tag}");
        state.tags_width = state.tags_width.max(tags.len());
        let all = [
            (["uptime", "u"], format!("{:.3}s", step.at.as_secs_f64())),
            (["uptimemillis", "um"], format!("{}ms", step.at.as_millis())),
            (["uptimenanos", "un"], format!("{}ns", step.at.as_nanos())),
            (["pid", "p"], std::process::id().to_string()),
            (["level", "l"], "info".to_owned()),
            (["tags", "tg"], format!("{tags:0$}", state.tags_width)),
        ];
        let chosen = all.into_iter().filter(|(names, _)| self.release > 8 && self.selection.has(*names));
        let text: String = chosen.map(|(_, value)| format!("[{value}]")).collect();
        if text.is_empty() { text } else { text + " " }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn selectors_choose_tags_and_outputs_as_in_hotspot() {
        let chosen = |options: &'static str| -> Vec<_> {
            super::selections(options.split(' ')).into_iter().map(|(output, it)| (output, it.is_on)).collect()
        };
        assert_eq!(chosen("-Xlog:class+load"), [("stdout", [true, false, false])]);
        assert_eq!(chosen("-Xlog:gc,init+class=debug:file=a.log"), [("a.log", [false, true, false])]);
        assert_eq!(chosen("-Xlog:class*,class+init=off:stderr"), [("stderr", [true, false, true])]);
        assert_eq!(chosen("-Xlog:class+load -Xlog:class+unload"), [("stdout", [true, false, true])]);
        assert_eq!(chosen("-Xlog -Xlog:disable -Xlog:class -Xlog:all=warning -Xlog:gc*:gc.log -Xloggc:x"), []);
    }
}
