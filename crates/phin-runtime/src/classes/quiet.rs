//! Resolving an instruction's reference before it runs, where no program could tell: no loader is asked, no constraint is
//! added, and no failure is remembered.

use phin_classfile::{FieldType, Instruction, Mutf8, PoolIndex, Tag};
use phin_interpreter::Running;
use phin_linker::{Cause, Environment, Error, ExceptionKind, FieldUse, LinkageError};

use super::package_access::has_security_manager;
use crate::prelude::*;

/// Gives up where the real environment would have something to do.
struct Quiet;

impl Environment<Running> for Quiet {
    type Exception = ();

    fn load(&mut self, loader: Loader, name: Mutf8<'_>, _: Cause) -> phin_linker::Result<Class, ()> {
        let array = || {
            let array = FieldType::parse(name).filter(|array| array.dimensions() > 0)?;
            let element = match array.element() {
                FieldType::Base(base_type) => Some(vm().registry.primitive(Some(base_type))),
                element => loader.find_loaded(element.class_name()?),
            };
            (0..array.dimensions()).fold(element, |class, _| class?.known_array())
        };
        loader.find_loaded(name).or_else(array).ok_or(Error::Thrown(()))
    }

    fn constrain(&mut self, name: Mutf8<'_>, first: Loader, second: Loader) -> bool {
        first.find_loaded(name).is_some_and(|class| second.find_loaded(name) == Some(class))
    }

    /// The linker never remembers this kind.
    fn classify(&mut self, (): &()) -> ExceptionKind {
        ExceptionKind::VirtualMachine
    }

    fn record(&mut self, (): &()) -> LinkageError {
        unreachable!("giving up is no linkage error")
    }
}

/// A failure of access would be remembered, although a module may yet be opened, so the first attempt remembers nothing.
fn class(accessor: Class, index: PoolIndex) -> Option<Class> {
    accessor.resolved_class(index).or_else(|| {
        phin_linker::find_class(&mut Quiet, accessor, accessor.pool().class_name(index).ok()?).ok()?;
        phin_linker::resolve_class(&mut Quiet, accessor, index).ok()
    })
}

/// Resolves what `instruction` in `method` refers to, if that can be done quietly. Linking it then runs no Java code.
pub fn resolve_quietly(env: &Env, method: Method, instruction: Instruction<'_>) -> Option<()> {
    let accessor = Some(method.edition()).filter(|it| it.loader().is_boot() || !has_security_manager(env))?;
    let holder = |index| class(accessor, accessor.pool().member_ref(index).ok()?.class_index);
    let field = |index, usage| {
        holder(index)?;
        phin_linker::resolve_field(&mut Quiet, method, index, usage).ok().map(drop)
    };
    match instruction {
        Instruction::GetField(index) => field(index, FieldUse::GetField),
        Instruction::PutField(index) => field(index, FieldUse::PutField),
        Instruction::GetStatic(index) => field(index, FieldUse::GetStatic),
        Instruction::PutStatic(index) => field(index, FieldUse::PutStatic),
        Instruction::Invoke(kind, index) => {
            holder(index)?;
            let resolved = phin_linker::resolve_method(&mut Quiet, accessor, index, kind).ok()?;
            (!resolved.method.is_signature_polymorphic()).then_some(())
        }
        Instruction::New(index) => phin_linker::check_instantiable(class(accessor, index)?).ok(),
        Instruction::NewArray(base_type) => vm().registry.primitive(Some(base_type)).known_array().map(drop),
        Instruction::NewReferenceArray(index) => class(accessor, index)?.known_array().map(drop),
        Instruction::NewMultiArray(index, _) | Instruction::CheckCast(index) | Instruction::InstanceOf(index) => {
            class(accessor, index).map(drop)
        }
        Instruction::Ldc(index) | Instruction::Ldc2(index) => match accessor.pool().tag(index)? {
            Tag::Class => class(accessor, index).map(drop),
            // HotSpot's compilers intern a literal before its instruction has run, too.
            Tag::String => Some(()),
            _ => None,
        },
        _ => None,
    }
}
