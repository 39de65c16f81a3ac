//! Static fields that an initialization cycle reads before they are set.
//!
//! An instruction is not linked for good while its class is being initialized, so each such read comes here. One that
//! finds zero is a suspect, and it is a finding if the initializer has stored something else by its end.

use std::cell::RefCell;

use phin_classfile::BaseType;
use phin_diagnose::story::UnsetRead;
use phin_runtime::prelude::*;

use super::{observer, sites};

/// How many findings are kept.
const MAX_READS: usize = 10_000;

struct Initialization {
    class: Class,
    suspects: Vec<(Field, UnsetRead)>,
}

thread_local! {
    /// Outermost first. A virtual thread stays on its carrier while it has any.
    static UNDER_WAY: RefCell<Vec<Initialization>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn begin(class: Class) {
    UNDER_WAY.with_borrow_mut(|all| all.push(Initialization { class, suspects: Vec::new() }));
}

pub(super) fn end(env: &Env) {
    let Some(Initialization { class, suspects }) = UNDER_WAY.with_borrow_mut(Vec::pop) else { return };
    // An initializer that has failed, perhaps over that very value, did not come to its store.
    let is_set_later = |field| if class.is_initialized() { !is_zero(env, field) } else { is_set_by_initializer(field) };
    for (_, read) in suspects.into_iter().filter(|&(field, _)| is_set_later(field)) {
        let mut reads = observer().unset_reads.lock();
        let is_known = reads.iter().any(|known| (&known.class.class, &known.field) == (&read.class.class, &read.field));
        if !is_known && reads.len() < MAX_READS {
            reads.push(read);
        }
    }
}

/// `method` is about to read a static field of a class that is not initialized.
#[inline]
pub fn reading_static(env: &Env, method: Method, field: Field) {
    if super::needs_findings(&vm().options.diagnostics) && !jdk::inspect::is_jdk(field.holder()) && is_zero(env, field)
    {
        UNDER_WAY.with_borrow_mut(|under_way| suspect(env, method, field, under_way));
    }
}

#[cold]
fn suspect(env: &Env, method: Method, field: Field, under_way: &mut [Initialization]) {
    let (class, reader) = (field.holder(), method.holder());
    let Some(position) = under_way.iter().rposition(|it| it.class == class) else { return };
    if under_way[position].suspects.iter().any(|&(known, _)| known == field) {
        return;
    }
    let mut cycle: Vec<Class> = under_way[position..].iter().map(|it| it.class).collect();
    cycle.extend(Some(reader).filter(|reader| !cycle.contains(reader)));
    // A field that its reader sets on first use is meant to start as zero.
    let is_lazy = || jdk::releases::writes(method, field) && !is_set_by_initializer(field);
    if cycle.len() < 2 || is_lazy() {
        return;
    }
    let Some(frame) = env.frames().next() else { return };
    let read = UnsetRead {
        class: sites::class_site(env, class),
        field: field.name().to_string(),
        value: field.base_type().map_or("null", |base| if base == BaseType::Boolean { "false" } else { "0" }),
        reader: sites::frame_site(env, frame),
        cycle: cycle.into_iter().map(Class::java_name).collect(),
        thread: sites::thread_name(env, env),
    };
    under_way[position].suspects.push((field, read));
}

fn is_set_by_initializer(field: Field) -> bool {
    field.holder().class_initializer().is_some_and(|initializer| jdk::releases::writes(initializer, field))
}

fn is_zero(env: &Env, field: Field) -> bool {
    let (mirror, offset) = env.static_field(field);
    match field.base_type().map(|base| phin_linker::size_of_value(Some(base))) {
        None => mirror.get_ref(offset).is_none(),
        Some(1) => mirror.get::<u8>(offset) == 0,
        Some(2) => mirror.get::<u16>(offset) == 0,
        Some(4) => mirror.get::<i32>(offset) == 0,
        Some(_) => mirror.get::<i64>(offset) == 0,
    }
}
