//! Reading `-Xlog:SELECTORS:OUTPUT:DECORATORS:OUTPUT_OPTIONS`, and the older options that stand for it.

use indexmap::IndexMap;
use phin_runtime::Options;

use super::Topic;
use super::rotation::Rotation;

/// What goes to one output.
pub(super) struct Selection {
    pub is_on: [bool; Topic::ALL.len()],
    pub decorators: String,
    pub rotation: Rotation,
}

impl Default for Selection {
    fn default() -> Self {
        Self { is_on: Default::default(), decorators: "uptime,level,tags".into(), rotation: Rotation::default() }
    }
}

/// By output. Standard output is always there, since a management bean may turn it on.
pub(super) fn of(options: &Options) -> Result<IndexMap<String, Selection>, String> {
    let file = options.vm_arguments.iter().rev().find_map(|option| option.strip_prefix("-Xloggc:"));
    let is_set = |flag: &str| options.flags.get(flag).is_some_and(|value| value == "true");
    let collections = match file {
        Some(file) => Some(format!("-Xlog:gc:\"{file}\"")),
        None => {
            (options.diagnostics.verbose_gc || is_set("PrintGC") || is_set("PrintGCDetails")).then(|| "-Xlog:gc".into())
        }
    };
    let classes = options.diagnostics.verbose_class.then_some("-Xlog:class+load,class+unload");
    parse(options.vm_arguments.iter().chain(&collections).map(String::as_str).chain(classes))
}

/// A later option amends an earlier one with the same output.
fn parse<'a>(options: impl IntoIterator<Item = &'a str>) -> Result<IndexMap<String, Selection>, String> {
    let mut outputs = IndexMap::<String, Selection>::new();
    for option in options {
        let Some(rest) = option.strip_prefix("-Xlog:").or(option.strip_prefix("-Xlog").filter(|it| it.is_empty()))
        else {
            continue;
        };
        let mut is_quoted = false;
        let mut parts = rest.split(|character| {
            is_quoted ^= character == '"';
            character == ':' && !is_quoted
        });
        let [selectors, output, decorators, settings] =
            ["all", "stdout", "", ""].map(|usual| parts.next().filter(|part| !part.is_empty()).unwrap_or(usual));
        if selectors == "disable" {
            outputs.clear();
            continue;
        }
        let selection =
            outputs.entry(output.strip_prefix("file=").unwrap_or(output).trim_matches('"').into()).or_default();
        selectors.split(',').for_each(|selector| selection.select(selector));
        if !decorators.is_empty() {
            selection.decorators = decorators.into();
        }
        for setting in settings.split(',').filter(|setting| !setting.is_empty()) {
            let invalid = || format!("Invalid option '{}' for log output ({output})", setting.escape_debug());
            selection.rotation.apply(setting).ok_or_else(invalid)?;
        }
    }
    outputs.retain(|_, selection| selection.is_on.contains(&true));
    outputs.entry("stdout".into()).or_default();
    Ok(outputs)
}

impl Selection {
    fn select(&mut self, selector: &str) {
        let (tags, level) = selector.split_once('=').unwrap_or((selector, "info"));
        let given: Vec<&str> = tags.trim_end_matches('*').split('+').collect();
        for (topic, is_on) in Topic::ALL.iter().zip(&mut self.is_on) {
            let is_subset = given.iter().all(|tag| topic.tags().contains(tag));
            if tags == "all" || is_subset && (given.len() == topic.tags().len() || tags.ends_with('*')) {
                *is_on = matches!(level, "info" | "debug" | "trace");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Topic::{self, ClassInit, ClassLoad, ClassUnload, Collection};

    #[track_caller]
    fn check(options: &str, expected: &[(&str, Topic)]) {
        let (outputs, mut chosen) = (super::parse(options.split(' ')).unwrap(), Vec::new());
        for (name, selection) in &outputs {
            chosen.extend(
                Topic::ALL.into_iter().filter(|&it| selection.is_on[it as usize]).map(|it| (name.as_str(), it)),
            );
        }
        assert_eq!(chosen, expected);
    }

    #[test]
    fn selectors_choose_tags_and_outputs_as_in_hotspot() {
        check("-Xlog:class+load", &[("stdout", ClassLoad)]);
        check("-Xlog:gc,init+class=debug:file=a.log", &[("a.log", ClassInit), ("a.log", Collection)]);
        check("-Xlog:class*,class+init=off:stderr", &[("stderr", ClassLoad), ("stderr", ClassUnload)]);
        check("-Xlog:class+load -Xlog:class+unload", &[("stdout", ClassLoad), ("stdout", ClassUnload)]);
        check("-Xlog:gc*:file=\"a:b\":time:filecount=2,filesize=1M", &[("a:b", Collection)]);
        check("-Xlog -Xlog:disable -Xlog:class -Xlog:all=warning -Xlog:gc+heap", &[]);
    }

    #[test]
    fn a_malformed_output_option_is_named() {
        assert!(super::parse(["-Xlog:gc:a::filesize=big"]).is_err_and(|text| text.contains("filesize=big")));
    }
}
