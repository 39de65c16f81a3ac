//! Starting faster with what earlier runs have left. All of it is tied to the bytes of the classes that it was made from,
//! so it changes no result.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `code` | The translated code of the JDK's methods, which all programs share |
//! | `image` | The objects of the module system, which all programs share too |
//! | `plan` | What one program loads, translates and links in `java.base`, in order |
//! | `replay` | The thread that takes those steps ahead of `main` |
//! | `compiled`, `records` | One program's machine code and profiles, and the file that holds them |
//! | `loaded`, `privacy` | Finding a class by its fingerprint, and whether its code may be written down |
//! | `files` | Where all this is kept |

mod code;
mod compiled;
mod files;
mod image;
mod loaded;
mod plan;
mod privacy;
mod records;
mod replay;

use std::sync::OnceLock;

use parking_lot::Mutex;
use phin_classfile::{Instruction, Tag};
use phin_interpreter::{Action, CallTarget, CodeStore, Linked, Running};
use phin_loader::Event;
use phin_runtime::Listener;
use phin_runtime::classes::is_from_jdk;
use phin_runtime::options::{Agent, Launch};
use phin_runtime::prelude::*;

use self::code::CodeFile;
use self::compiled::CompiledCode;
use self::files::Folder;
pub use self::files::{files, folder};
use self::image::Image;
use self::loaded::Loaded;
use self::plan::{Planner, Step};
use self::privacy::Privacy;

/// How the name of a file starts that tells, as text, what a program's last run could use of its compiled code.
pub const REPORT: &str = "report";

#[derive(Default)]
struct Cache {
    folder: OnceLock<Folder>,
    compiled: OnceLock<CompiledCode>,
    loaded: Loaded,
    privacy: Privacy,
    code: OnceLock<CodeFile>,
    planner: OnceLock<Planner>,
    image: Mutex<Option<Image>>,
}

fn cache() -> &'static Cache {
    vm().state()
}

/// Hears what the cache needs to know of the run.
pub(crate) struct Recorder;

impl Listener for Recorder {
    fn event(&self, env: Option<&Env>, event: Event<'_, Running>) {
        match (event, env) {
            _ if !vm().options.behaviour.startup_cache => {}
            (Event::Defined { class: Some(class), .. }, Some(env)) => {
                cache().loaded.add(class);
                cache().privacy.note_defined(env, class);
            }
            (Event::Unloaded { class }, _) => {
                cache().loaded.remove(class);
                cache().privacy.forget(class);
            }
            _ => {}
        }
    }

    fn read_from_jdk(&self, class: Class) {
        if let Some(planner) = cache().planner.get().filter(|_| is_in_base(class)) {
            planner.note(Step::Load(class));
        }
    }

    /// Saves what this run has added. Without that the next start is only slower, so a failure is not reported.
    fn ending(&self, _: &mut Env) {
        _ = cache().code.get().map(CodeFile::save);
        _ = cache().planner.get().map(Planner::save);
        _ = cache().compiled.get().map(|compiled| compiled.save(true));
    }
}

/// Saves the code that has been compiled so far, since a server may never reach an orderly end.
pub(crate) fn save_compiled_code() {
    _ = cache().compiled.get().map(|compiled| compiled.save(false));
}

/// Where the compiler keeps its work, if anywhere.
pub(crate) fn compiler_store() -> Option<&'static dyn phin_compiler::Store> {
    let folder = cache().folder.get()?;
    Some(cache().compiled.get_or_init(|| CompiledCode::open(folder)))
}

fn main_name() -> &'static str {
    if let Launch::Main { what, .. } = &vm().options.launch { what } else { "" }
}

/// Says which runs share a plan and compiled code. Digits are left out, since they tell apart versions of one program and
/// the temporary jars of its tests.
fn program() -> Vec<u8> {
    let class_path = vm().options.properties.get("java.class.path").map_or("", |path| path);
    [main_name(), "\0", class_path].into_iter().flat_map(str::bytes).filter(|byte| !byte.is_ascii_digit()).collect()
}

/// Comes before any Java code runs, once `java.lang.Class` has been loaded.
pub(crate) fn open() {
    let options = &vm().options;
    // A native agent may be a debugger, which needs code of its own kind.
    let is_wanted = options.behaviour.startup_cache && options.agents.iter().all(|it| matches!(it, Agent::Java(_)));
    let Some(folder) = is_wanted.then(Folder::find).flatten() else { return };
    let folder = cache().folder.get_or_init(|| folder);
    cache().code.get_or_init(|| CodeFile::open(folder));
    // A plan changes the order of loading and an image leaves some out, which an agent or an observer would see.
    let is_seen = !options.agents.is_empty() || phin_tooling::observe::follows_steps();
    if is_seen || options.boot != Default::default() {
        return;
    }
    let image = Image::open(folder);
    // The run that makes the image takes steps that no later one does.
    if image.as_ref().is_none_or(Image::exists) && phin_runtime::system::available_processors() > 1 {
        let (planner, plan) = Planner::open(folder, image.is_some());
        cache().planner.get_or_init(|| planner);
        plan.into_iter().for_each(replay::spawn);
    }
    *cache().image.lock() = image;
}

/// Runs `start`, the class library's start of the module system, which returns whether that has worked.
pub(crate) fn start_modules(env: &mut Env, start: impl FnOnce(&mut Env) -> JavaResult<bool>) -> JavaResult<bool> {
    let image = cache().image.lock().take();
    match image {
        Some(image) => image.around(env, start),
        None => start(env),
    }
}

/// The class library is up, and what follows is particular to the program.
pub(crate) fn note_booted() {
    if let Some(planner) = cache().planner.get() {
        planner.note_booted();
    }
}

/// `method` needs its translated code.
pub(crate) fn code_store(method: Method) -> Option<&'static dyn CodeStore> {
    let code = cache().code.get().filter(|_| is_from_jdk(method.edition()))?;
    if let Some(planner) = recording().filter(|_| is_in_base(method.holder())) {
        planner.note(Step::Translate(method));
    }
    Some(code)
}

pub(crate) fn note_linked(link: Linked, instruction: Instruction<'_>, action: &Action) {
    let holder = link.method.edition();
    let Some(planner) = recording().filter(|_| is_in_base(holder)) else { return };
    let runs_no_java = match (instruction, action) {
        (Instruction::Ldc(index) | Instruction::Ldc2(index), _) => {
            matches!(holder.pool().tag(index), Some(Tag::String | Tag::Class))
        }
        (_, Action::Call(target)) => {
            matches!(target, CallTarget::Static(_) | CallTarget::Special(_) | CallTarget::Virtual(_))
        }
        _ => true,
    };
    if runs_no_java {
        planner.note(Step::Link(Linked { receiver: link.receiver.filter(|&class| is_in_base(class)), ..link }));
    }
}

fn recording() -> Option<&'static Planner> {
    cache().planner.get().filter(|planner| planner.is_recording())
}

/// Such a class resolves its references alike in every run, and before the module system has started. On JDK 8 all
/// boot classes do.
fn is_in_base(class: Class) -> bool {
    is_from_jdk(class) && class.loader().java_base().is_none_or(|base| class.module() == base)
}
