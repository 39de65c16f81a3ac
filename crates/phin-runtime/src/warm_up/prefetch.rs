//! The list, and the thread that follows it.
//!
//! The list is a sequence of [`Record`]s. Classes are numbered in the order in which it names them.

use phin_classfile::Mutf8;
use phin_linker::Reason;
use rustc_hash::FxHashMap;

use super::{Step, is_in_base};
use crate::classes::LoaderHost;
use crate::prelude::*;
use crate::threads;

/// How many methods to leave to `main` on finding that it has got ahead, so that the two stop wanting the same one.
const LEAD: usize = 8;
/// In place of a class's number: the next number is the length of a name, which follows the record.
const NEW_CLASS: u16 = u16::MAX;

/// A class, and the index of one of its methods.
type Record = [u16; 2];

fn write(list: &mut Vec<u8>, record: Record) {
    list.extend(record.into_iter().flat_map(u16::to_le_bytes));
}

fn read(list: &mut &[u8]) -> Option<Record> {
    let bytes = list.split_off(..size_of::<Record>())?;
    Some(std::array::from_fn(|field| u16::from_le_bytes([bytes[2 * field], bytes[2 * field + 1]])))
}

pub(super) fn describe(steps: &[Step]) -> Vec<u8> {
    let (mut list, mut numbers) = (Vec::new(), FxHashMap::default());
    for &step in steps {
        let (name, next) = (step.class().name().as_bytes(), numbers.len() as u16);
        let class = *numbers.entry(step.class()).or_insert_with(|| {
            write(&mut list, [NEW_CLASS, name.len() as u16]);
            list.extend(name);
            next
        });
        if let Step::Run(method) = step
            && method.attachment().has_run()
        {
            write(&mut list, [class, method.index()]);
        }
    }
    list
}

pub(super) fn spawn(list: Vec<u8>) {
    let run = move |env: &mut Env| _ = follow(env, &list);
    // Without the thread, `main` does the work itself.
    _ = Env::new(threads::java_stack_bytes(0)).and_then(|env| threads::spawn(env, "warm-up".into(), run));
}

/// Gives up at the first step that fails.
fn follow(env: &mut Env, mut list: &[u8]) -> Option<()> {
    let (registry, mut classes, mut skipped) = (&vm().registry, Vec::new(), 0);
    while let Some([class, index]) = read(&mut list) {
        env.poll();
        if class == NEW_CLASS {
            let (name, cause) = (Mutf8::from_bytes(list.split_off(..usize::from(index))?), Reason::Vm.into());
            let loaded = env.scope(|env| registry.try_load(&mut LoaderHost(env), registry.boot(), name, cause).ok()?);
            // Only the JDK's own bytecode may be translated before it is verified.
            classes.push(loaded.filter(|&class| is_in_base(class))?);
        } else if skipped > 0 {
            skipped -= 1;
        } else if !env.translate_ahead(classes.get(usize::from(class))?.method_at(index)?) {
            skipped = LEAD;
        }
    }
    Some(())
}
