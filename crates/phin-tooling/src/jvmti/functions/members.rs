//! What an agent asks about a field or a method.

use phin_classfile::attribute::LocalVariable;
use phin_classfile::{Attribute, Code, FieldFlags, MethodFlags, Mutf8};
use phin_jni::{Block, Object, Out};
use phin_runtime::prelude::*;

use super::{answer, answer_list, class_in, in_vm, reference, text};
use crate::jvmti::capabilities::Can;
use crate::jvmti::environment::Environment;
use crate::jvmti::error::{Error, Status, ensure};
use crate::jvmti::ids::{FieldId, MethodId};

type TextOut = Out<Block<u8>>;

/// `jvmtiLineNumberEntry`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct LineEntry {
    start: i64,
    line: i32,
}

/// `jvmtiLocalVariableEntry`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct VariableEntry {
    start: i64,
    length: i32,
    name: usize,
    descriptor: usize,
    generic: usize,
    slot: i32,
}

fn on_field(class: Object, field: FieldId, body: impl FnOnce(&mut Env, Field) -> Status) -> Status {
    in_vm(|env| class_in(env, class).and_then(|_| body(env, field.get()?.current())))
}

fn on_method(method: MethodId, body: impl FnOnce(&mut Env, Method) -> Status) -> Status {
    in_vm(|env| body(env, method.get()?))
}

/// As [`on_method`], for one that is not native. An abstract one has no code either.
fn on_code(method: MethodId, body: impl FnOnce(Method, Option<Code<'static>>) -> Status) -> Status {
    on_method(method, |_, method| {
        ensure(!method.is_native(), Error::NATIVE_METHOD).and_then(|()| body(method, method.code()))
    })
}

/// Gives each text that the agent has a place for.
fn answer_texts(wanted: [(TextOut, Option<Mutf8<'_>>); 3]) -> Status {
    wanted.into_iter().filter(|(out, _)| out.is_wanted()).try_for_each(|(out, value)| answer(out, text(value)?))
}

pub(super) extern "C" fn field_name(
    _: &Environment,
    class: Object,
    field: FieldId,
    name: TextOut,
    descriptor: TextOut,
    generic: TextOut,
) -> Status {
    on_field(class, field, |_, field| {
        let signature = field.info().and_then(|info| info.signature());
        answer_texts([(name, Some(field.name())), (descriptor, Some(field.descriptor())), (generic, signature)])
    })
}

pub(super) extern "C" fn field_holder(_: &Environment, class: Object, field: FieldId, out: Out<Object>) -> Status {
    on_field(class, field, |env, field| answer(out, reference(env, env.mirror(field.holder()))))
}

pub(super) extern "C" fn field_modifiers(_: &Environment, class: Object, field: FieldId, out: Out<i32>) -> Status {
    on_field(class, field, |_, field| answer(out, (field.flags() & FieldFlags::all()).bits().into()))
}

pub(super) extern "C" fn is_field_synthetic(
    agent: &Environment,
    class: Object,
    field: FieldId,
    out: Out<bool>,
) -> Status {
    agent.require(Can::SYNTHETIC)?;
    on_field(class, field, |_, field| {
        let has_attribute = field.info().is_some_and(|info| info.attribute("Synthetic").is_some());
        answer(out, has_attribute || field.flags().contains(FieldFlags::SYNTHETIC))
    })
}

pub(super) extern "C" fn method_name(
    _: &Environment,
    method: MethodId,
    name: TextOut,
    descriptor: TextOut,
    generic: TextOut,
) -> Status {
    on_method(method, |_, method| {
        let signature = method.info().and_then(|info| info.signature());
        answer_texts([(name, Some(method.name())), (descriptor, Some(method.descriptor())), (generic, signature)])
    })
}

pub(super) extern "C" fn method_holder(_: &Environment, method: MethodId, out: Out<Object>) -> Status {
    on_method(method, |env, method| answer(out, reference(env, env.mirror(method.holder()))))
}

pub(super) extern "C" fn method_modifiers(_: &Environment, method: MethodId, out: Out<i32>) -> Status {
    on_method(method, |_, method| answer(out, (method.flags() & MethodFlags::all()).bits().into()))
}

pub(super) extern "C" fn is_native(_: &Environment, method: MethodId, out: Out<bool>) -> Status {
    on_method(method, |_, method| answer(out, method.is_native()))
}

pub(super) extern "C" fn is_method_synthetic(agent: &Environment, method: MethodId, out: Out<bool>) -> Status {
    agent.require(Can::SYNTHETIC)?;
    on_method(method, |_, method| {
        let has_attribute = method.info().is_some_and(|info| info.attribute("Synthetic").is_some());
        answer(out, has_attribute || method.flags().contains(MethodFlags::SYNTHETIC))
    })
}

pub(super) extern "C" fn is_obsolete(_: &Environment, method: MethodId, out: Out<bool>) -> Status {
    on_method(method, |_, _| answer(out, method.is_obsolete()))
}

pub(super) extern "C" fn max_locals(_: &Environment, method: MethodId, out: Out<i32>) -> Status {
    on_code(method, |_, code| answer(out, code.map_or(0, |code| code.max_locals.into())))
}

pub(super) extern "C" fn argument_slots(_: &Environment, method: MethodId, out: Out<i32>) -> Status {
    on_code(method, |method, _| answer(out, method.argument_slots() as i32))
}

pub(super) extern "C" fn extent(_: &Environment, method: MethodId, first: Out<i64>, last: Out<i64>) -> Status {
    on_code(method, |_, code| {
        let (start, end) = code.map_or((-1, -1), |code| (0, code.bytes.len() as i64 - 1));
        answer(first, start).and(answer(last, end))
    })
}

pub(super) extern "C" fn bytecodes(
    agent: &Environment,
    method: MethodId,
    count: Out<i32>,
    out: Out<Block<u8>>,
) -> Status {
    agent.require(Can::BYTECODES)?;
    on_code(method, |_, code| answer_list(count, out, code.map_or(&[], |code| code.bytes)))
}

pub(super) extern "C" fn line_numbers(
    agent: &Environment,
    method: MethodId,
    count: Out<i32>,
    out: Out<Block<LineEntry>>,
) -> Status {
    agent.require(Can::LINE_NUMBERS)?;
    on_code(method, |method, code| {
        let rows = code.iter().flat_map(|code| code.line_numbers(method.pool()));
        let entries: Vec<_> = rows.map(|row| LineEntry { start: row.start.0.into(), line: row.line.into() }).collect();
        ensure(!entries.is_empty(), Error::ABSENT_INFORMATION).and_then(|()| answer_list(count, out, &entries))
    })
}

/// The rows of the method's `LocalVariableTable`s.
pub(super) fn declared_variables(method: Method) -> Vec<LocalVariable> {
    method.code().iter().flat_map(|code| code.local_variables(method.pool())).collect()
}

fn generic_variables(method: Method) -> Vec<LocalVariable> {
    let tables =
        method.code().into_iter().flat_map(|code| code.attributes.named(method.pool(), "LocalVariableTypeTable"));
    let rows = tables.filter_map(|table| match table.decode(method.pool()) {
        Ok(Attribute::LocalVariableTypeTable(rows)) => Some(rows),
        _ => None,
    });
    rows.flatten().collect()
}

/// A method with no variables has no table, so what counts is whether any method of its class has one.
pub(super) extern "C" fn variables(
    agent: &Environment,
    method: MethodId,
    count: Out<i32>,
    out: Out<Block<VariableEntry>>,
) -> Status {
    agent.require(Can::VARIABLES)?;
    on_code(method, |method, _| {
        ensure(method.edition().methods().any(|it| !declared_variables(it).is_empty()), Error::ABSENT_INFORMATION)?;
        let generics = generic_variables(method);
        let copy =
            |index: Option<_>| text(index.and_then(|index| method.pool().utf8(index).ok())).map(Block::into_address);
        let entry = |row: LocalVariable| {
            let generic =
                generics.iter().find(|it| (it.start, it.length, it.local) == (row.start, row.length, row.local));
            Ok(VariableEntry {
                start: row.start.0.into(),
                length: row.length.into(),
                name: copy(Some(row.name))?,
                descriptor: copy(Some(row.descriptor))?,
                generic: copy(generic.map(|it| it.descriptor))?,
                slot: row.local.0.into(),
            })
        };
        answer_list(count, out, &declared_variables(method).into_iter().map(entry).collect::<Result<Vec<_>, Error>>()?)
    })
}
