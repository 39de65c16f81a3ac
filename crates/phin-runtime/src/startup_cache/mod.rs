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
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use phin_classfile::{Instruction, Mutf8, Mutf8Buf, Tag};
use phin_classpath::Origin;
use phin_interpreter::{Action, CodeStore, Linked, Target};

use rustc_hash::{FxBuildHasher, FxHashSet};

use self::code::CodeFile;
use self::files::Folder;
use self::plan::{Planner, Step};
use crate::classes::class_data;
use crate::prelude::*;

static CODE: OnceLock<CodeFile> = OnceLock::new();
static PLANNER: OnceLock<Planner> = OnceLock::new();
/// How many entries of the boot class path are the JDK's. Agents may append others.
static JDK_ENTRIES: OnceLock<usize> = OnceLock::new();
/// The names under which the bootstrap loader has got other bytes than the JDK's.
static FOREIGN: Mutex<FxHashSet<Mutf8Buf>> = Mutex::new(FxHashSet::with_hasher(FxBuildHasher));

/// Comes before any Java code runs, once `java.lang.Class` has been loaded.
pub(crate) fn open() {
    let Some(folder) = is_applicable().then(Folder::find).flatten() else { return };
    JDK_ENTRIES.get_or_init(|| vm().boot_path.unnamed_entries().count());
    CODE.get_or_init(|| CodeFile::open(&folder));
    // A plan changes the order of loading.
    if !crate::observe::follows_steps() && crate::natives::available_processors() > 1 {
        let (planner, plan) = Planner::open(&folder);
        PLANNER.get_or_init(|| planner);
        plan.into_iter().for_each(replay::spawn);
    }
}

/// Whether it is wanted, and nothing can put other classes in the place of the JDK's.
fn is_applicable() -> bool {
    let options = &vm().options;
    options.behaviour.startup_cache && options.agents.is_empty() && options.boot == Default::default()
}

/// Saves what this run has added. Without that the next start is only slower, so a failure is not reported.
pub(crate) fn close() {
    CODE.get().inspect(|code| _ = code.save());
    PLANNER.get().inspect(|planner| _ = planner.save());
}

/// The class library is up, and what follows is particular to the program.
pub(crate) fn note_booted() {
    PLANNER.get().inspect(|planner| planner.note_booted());
}

/// Whether the cache's key stands for the classes that come from there.
pub(crate) fn is_jdk_source(origin: &Origin<'_>) -> bool {
    let mut own = vm().boot_path.unnamed_entries().take(JDK_ENTRIES.get().copied().unwrap_or(usize::MAX));
    match origin {
        Origin::Image(_) => true,
        Origin::Path(path) => own.any(|entry| entry == *path),
    }
}

/// The bootstrap loader is about to define `name` from bytes that an agent has changed or supplied.
pub(crate) fn note_foreign(name: Mutf8<'_>) {
    FOREIGN.lock().insert(Mutf8Buf::from_bytes(name.as_bytes().to_vec()));
}

/// The bootstrap loader has read `class` by itself.
pub(crate) fn note_read(class: Class) {
    let foreign = FOREIGN.lock();
    if !foreign.is_empty() && foreign.contains(&Mutf8Buf::from_bytes(class.name().as_bytes().to_vec())) {
        return;
    }
    drop(foreign);
    class_data(class).is_read_by_vm.store(true, Relaxed);
    if let Some(planner) = PLANNER.get().filter(|_| is_in_base(class)) {
        planner.note(Step::Load(class));
    }
}

/// `method` needs its baseline code.
pub(crate) fn code_store(method: Method) -> Option<&'static dyn CodeStore> {
    let code = CODE.get().filter(|_| is_from_jdk(method.holder()))?;
    if let Some(planner) = recording().filter(|_| is_in_base(method.holder())) {
        planner.note(Step::Translate(method));
    }
    Some(code)
}

pub(crate) fn note_linked(link: Linked, instruction: Instruction<'_>, action: &Action) {
    let holder = link.method.holder();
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
    PLANNER.get().filter(|planner| planner.is_recording())
}

fn is_from_jdk(class: Class) -> bool {
    class.loader().is_boot() && class_data(class).is_read_by_vm.load(Relaxed)
}

/// Such a class resolves its references alike in every run, and before the module system has started. On JDK 8 all
/// boot classes do.
fn is_in_base(class: Class) -> bool {
    is_from_jdk(class) && class.loader().java_base().is_none_or(|base| class.module() == base)
}
