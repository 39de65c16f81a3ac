//! Starting faster with what earlier runs have left. None of it stands in for Java code, so it changes no result.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `code` | The baseline code of the JDK's methods, which all programs share |
//! | `plan` | What one program loads, translates and links in `java.base`, in order |
//! | `replay` | The thread that takes those steps ahead of `main` |
//! | `files` | Where both are kept, and what makes them stale |

mod code;
mod files;
mod plan;
mod replay;

use std::sync::OnceLock;

use phin_classfile::{Instruction, Tag};
use phin_interpreter::{Action, CodeStore, Linked, Target};
use phin_runtime::Listener;
use phin_runtime::classes::is_from_jdk;
use phin_runtime::prelude::*;

use self::code::CodeFile;
use self::files::Folder;
use self::plan::{Planner, Step};

#[derive(Default)]
struct Cache {
    code: OnceLock<CodeFile>,
    planner: OnceLock<Planner>,
}

fn cache() -> &'static Cache {
    vm().state()
}

/// Hears what the cache needs to know of the run.
pub(crate) struct Recorder;

impl Listener for Recorder {
    fn read_from_jdk(&self, class: Class) {
        if let Some(planner) = cache().planner.get().filter(|_| is_in_base(class)) {
            planner.note(Step::Load(class));
        }
    }

    /// Saves what this run has added. Without that the next start is only slower, so a failure is not reported.
    fn ending(&self, _: &mut Env) {
        _ = cache().code.get().map(CodeFile::save);
        _ = cache().planner.get().map(Planner::save);
    }
}

/// Comes before any Java code runs, once `java.lang.Class` has been loaded.
pub(crate) fn open() {
    let Some(folder) = is_applicable().then(Folder::find).flatten() else { return };
    cache().code.get_or_init(|| CodeFile::open(&folder));
    // A plan changes the order of loading.
    if !phin_tooling::observe::follows_steps() && phin_runtime::system::available_processors() > 1 {
        let (planner, plan) = Planner::open(&folder);
        cache().planner.get_or_init(|| planner);
        plan.into_iter().for_each(replay::spawn);
    }
}

/// Whether it is wanted, and nothing can put other classes in the place of the JDK's.
fn is_applicable() -> bool {
    let options = &vm().options;
    options.behaviour.startup_cache && options.agents.is_empty() && options.boot == Default::default()
}

/// The class library is up, and what follows is particular to the program.
pub(crate) fn note_booted() {
    if let Some(planner) = cache().planner.get() {
        planner.note_booted();
    }
}

/// `method` needs its baseline code.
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
        (_, Action::Call(target)) => matches!(target, Target::Static(_) | Target::Special(_) | Target::Virtual(_)),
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
