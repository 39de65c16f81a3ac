//! Copies of what explanations say about loaders, and about the code that a thread is in.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use phin_diagnose::advice::Party;
use phin_diagnose::story::{LoaderProfile, Need, Site};
use phin_heap::Mutator;
use phin_interpreter::Frame;
use phin_linker::Reason;
use phin_runtime::backtrace::{is_shown, line_number};
use phin_runtime::classes::owner_of;
use phin_runtime::prelude::*;
use phin_runtime::strings::text_of;

#[derive(Default)]
struct LoaderData(OnceLock<Arc<LoaderProfile>>);

pub(super) fn known_profile(loader: Loader) -> Option<&'static Arc<LoaderProfile>> {
    loader.attachment().get::<LoaderData>().0.get()
}

pub(super) fn loader_object(mutator: &Mutator, loader: Loader) -> Option<Obj<'_>> {
    if loader.is_boot() { None } else { mutator.load(owner_of(loader.arena()).keeper()) }
}

fn parent_of(loader: Loader) -> Option<Loader> {
    loader.parent().or_else(|| Some(vm().registry.boot()).filter(|_| !loader.is_boot()))
}

/// It is good while the loader lives.
pub(super) fn profile(mutator: &Mutator, loader: Loader) -> &'static Arc<LoaderProfile> {
    static NEXT_ID: AtomicU32 = AtomicU32::new(0);
    let lineage = std::iter::successors(Some(loader), |&loader| parent_of(loader));
    let unknown: Vec<Loader> = lineage.take_while(|&loader| known_profile(loader).is_none()).collect();
    for loader in unknown.into_iter().rev() {
        let profile = loader.attachment().get::<LoaderData>().0.get_or_init(|| {
            Arc::new(LoaderProfile {
                id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
                name: loader.name().to_owned(),
                class: loader_object(mutator, loader).map(|object| class_of(object).java_name()),
                kind: loader.kind(),
                parent: parent_of(loader).and_then(known_profile).cloned(),
                places: Default::default(),
            })
        });
        add_urls(mutator, loader, profile);
    }
    known_profile(loader).expect("it has just been made")
}

fn add_urls(mutator: &Mutator, loader: Loader, profile: &LoaderProfile) {
    let urls = loader_object(mutator, loader).into_iter().flat_map(jdk::inspect::urls_of_loader);
    urls.for_each(|url| profile.add_place(&url.into()));
}

/// With the URLs that it has been given since, and the sources of its classes, which is all that some loaders show.
pub(super) fn fresh_profile(mutator: &Mutator, loader: Loader) -> Arc<LoaderProfile> {
    let profile = profile(mutator, loader);
    add_urls(mutator, loader, profile);
    if !loader.is_boot() {
        let sources = loader.arena().classes().into_iter().filter_map(|class| class.provenance().source);
        sources.for_each(|source| profile.add_place(&source));
    }
    profile.clone()
}

pub(super) fn class_site(mutator: &Mutator, class: Class) -> Site {
    Site { class: Party::of(class), loader: profile(mutator, class.loader()).clone(), method: None, line: None }
}

pub(super) fn frame_site(mutator: &Mutator, frame: Frame) -> Site {
    let class = frame.method.holder();
    let file = class.file().and_then(|file| file.source_file()).map(|name| name.to_string());
    let line = file.zip(u16::try_from(line_number(frame)).ok());
    Site { method: Some(frame.method.name().to_string()), line, ..class_site(mutator, class) }
}

/// The innermost of the frames that is the program's own.
pub(super) fn program_frame(frames: impl IntoIterator<Item = Frame>) -> Option<Frame> {
    frames.into_iter().find(|frame| !jdk::inspect::is_jdk(frame.method.holder()) && is_shown(frame))
}

/// What the stack of `thread` says about why it needs a class.
pub(super) fn need(mutator: &Mutator, thread: &Env, reason: Reason) -> Need {
    use Reason::{GetStatic, InvokeStatic, New, PutStatic, Resolution};
    let is_by_instruction = matches!(reason, Resolution | New | GetStatic | PutStatic | InvokeStatic);
    let is_go_between = |frame: &Frame| jdk::inspect::is_go_between(frame.method.holder()) || !is_shown(frame);
    let mut frames = thread.frames().skip_while(|frame| !is_by_instruction && is_go_between(frame));
    let direct = frames.next();
    let program = direct.filter(|it| jdk::inspect::is_jdk(it.method.holder())).and_then(|_| program_frame(frames));
    let [site, program] = [direct, program].map(|frame| frame.map(|frame| frame_site(mutator, frame)));
    Need { reason, on_behalf_of: None, site, program }
}

/// As [`need`], for a cause that is on record.
pub(super) fn need_of_cause(mutator: &Mutator, thread: &Env, cause: phin_linker::Cause) -> Need {
    let subtype = cause.class.filter(|_| cause.reason == Reason::Supertype);
    let on_behalf_of = subtype.and_then(|id| vm().registry.class_with_id(id)).map(Class::java_name);
    Need { on_behalf_of, ..need(mutator, thread, cause.reason) }
}

/// The name of a `Thread`, unless it is empty.
pub(super) fn name_of_thread(thread: Obj<'_>) -> Option<String> {
    thread.get_ref(jdk::thread::NAME.offset()).map(text_of).filter(|name| !name.is_empty())
}

/// A virtual thread without a name goes by its carrier's. Only `main` runs before it has one.
pub(super) fn thread_name(mutator: &Mutator, thread: &Env) -> String {
    let names = [thread.current_thread, thread.platform.object].into_iter();
    names.filter_map(|thread| mutator.load(thread)).find_map(name_of_thread).unwrap_or_else(|| "main".into())
}
