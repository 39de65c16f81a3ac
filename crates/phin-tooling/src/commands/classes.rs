//! What the commands say about loaders and their classes.

use std::fmt::Write;

use phin_diagnose::story::Pattern;
use phin_linker::{Cause, ClassId, Phase};
use phin_runtime::classes;
use phin_runtime::prelude::*;
use rustc_hash::FxHashMap;

/// Deeper loaders are indented no further, so that the text grows no faster than their number.
const MAX_INDENT: usize = 32;

/// `VM.classloaders`. It cannot reach a safepoint, so no loader is unloaded meanwhile.
pub(super) fn loader_tree(env: &Env, shows_classes: bool) -> String {
    let (boot, mut children) = (vm().registry.boot(), FxHashMap::<Loader, Vec<Loader>>::default());
    for loader in vm().registry.loaders().into_iter().filter(|loader| !loader.is_boot()).rev() {
        children.entry(loader.parent().unwrap_or(boot)).or_default().push(loader);
    }
    let (mut text, mut pending) = (String::new(), vec![(boot, 0)]);
    while let Some((loader, depth)) = pending.pop() {
        let indent = "      ".repeat(MAX_INDENT.min(depth));
        _ = writeln!(text, "{indent}+-- {}", title(env, loader));
        for class in loader.arena().classes().into_iter().filter(|it| shows_classes && it.phase() > Phase::Created) {
            _ = writeln!(text, "{indent}      | {}", class.java_name());
        }
        pending.extend(children.remove(&loader).into_iter().flatten().map(|child| (child, depth + 1)));
    }
    text
}

fn title(env: &Env, loader: Loader) -> String {
    let Some(object) = classes::loader_object(env, loader) else { return "<bootstrap>".into() };
    let name = jdk::class_loader::NAME.exists().then(|| env.get_ref(object, &jdk::class_loader::NAME)).flatten();
    let name = name.map(|name| format!("\"{}\", ", env.text(name)));
    name.unwrap_or_default() + &env.class_of(object).java_name()
}

/// `phin.explain` for a VM that keeps no journal, from what every class records of itself.
pub(super) fn histories(_: &Env, pattern: &str) -> String {
    let (matcher, all) = (Pattern::new(pattern), vm().registry.classes());
    let by_id: FxHashMap<ClassId, Class> = all.iter().map(|&class| (class.id(), class)).collect();
    let why = |cause: Cause| {
        let class = cause.class.and_then(|id| by_id.get(&id));
        let method = class.zip(cause.method).and_then(|(class, index)| class.method_at(index));
        let method = method.map(|method| format!(".{}", method.name())).unwrap_or_default();
        let asker = class.map(|class| format!(", by {}{method}", class.java_name())).unwrap_or_default();
        format!("{:?}{asker}", cause.reason)
    };
    let mut text = String::new();
    for class in all.iter().filter(|class| !class.is_array() && matcher.matches(&class.java_name())) {
        let history = class.provenance();
        let rows = [
            ("loader", Some(class.loader().name().into())),
            ("source", history.source.map(|source| source.to_string())),
            ("state", Some(format!("{:?}", class.phase()))),
            ("loaded", Some(why(history.loaded))),
            ("initialized", history.initialized.map(why)),
        ];
        _ = writeln!(text, "{}", class.java_name().escape_debug());
        for (label, row) in rows.into_iter().filter_map(|(label, row)| Some((label, row?))) {
            _ = writeln!(text, "{label:>12}: {}", row.replace(char::is_control, "?"));
        }
    }
    if text.is_empty() {
        text = format!("No loaded class matches {pattern}.\n");
    }
    text + "Times, stacks and failed searches are recorded only if the VM starts with --explain or --report.\n"
}
