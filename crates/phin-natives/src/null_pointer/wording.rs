//! What failed, and the expression that was null.

use phin_classfile::attribute::Code;
use phin_classfile::instruction::{self, ArrayKind, InvokeKind, Kind};
use phin_classfile::{Bci, ConstantPool, Instruction, Method, MethodDescriptor, MethodFlags, Mutf8, PoolIndex};
use rustc_hash::FxHashMap;

use super::origins::{self, State};

/// The most fields and array elements that a description follows.
const MAX_STEPS: u32 = 5;
/// The most indices within indices.
const MAX_NESTING: u32 = 200;

/// `None` if the instruction at `bci` uses no reference, and so the program made the exception itself.
pub(super) fn message<'a>(pool: &ConstantPool<'a>, method: Method<'_, 'a>, bci: Bci) -> Option<String> {
    let code = method.code().ok()??;
    let failed = code.instruction_at(bci).ok()?.instruction;
    let (action, depth) = (action(pool, failed)?, origins::effect(pool, failed)?.0 - 1);
    let body = Body { pool, method, code, states: origins::states_up_to(pool, &code, bci) };
    let Some((_, source)) = body.source(bci, depth) else { return Some(action) };
    let opening = if matches!(source, Instruction::Invoke(..)) { "the return value of \"" } else { "\"" };
    // HotSpot leaves the quotation open if it has no words for the source.
    let rest = body.expression(bci, depth, MAX_STEPS, 0).map(|null| null + "\" is null").unwrap_or_default();
    Some(format!("{action} because {opening}{rest}"))
}

fn action(pool: &ConstantPool<'_>, failed: Instruction<'_>) -> Option<String> {
    let name = |index| pool.member_ref(index).ok().map(|member| member.name);
    Some(match failed {
        Instruction::ArrayLoad(element) => format!("Cannot load from {} array", element_name(element)),
        Instruction::ArrayStore(element) => format!("Cannot store to {} array", element_name(element)),
        Instruction::ArrayLength => "Cannot read the array length".into(),
        Instruction::Throw => "Cannot throw exception".into(),
        Instruction::MonitorEnter => "Cannot enter synchronized block".into(),
        Instruction::MonitorExit => "Cannot exit synchronized block".into(),
        Instruction::GetField(index) => format!("Cannot read field \"{}\"", name(index)?),
        Instruction::PutField(index) => format!("Cannot assign field \"{}\"", name(index)?),
        Instruction::Invoke(kind, index) if kind != InvokeKind::Static && name(index)? != "<init>" => {
            format!("Cannot invoke \"{}\"", method_name(pool, index)?)
        }
        _ => return None,
    })
}

fn element_name(element: ArrayKind) -> &'static str {
    match element {
        ArrayKind::Int => "int",
        ArrayKind::Long => "long",
        ArrayKind::Float => "float",
        ArrayKind::Double => "double",
        ArrayKind::Reference => "object",
        ArrayKind::Byte => "byte/boolean",
        ArrayKind::Char => "char",
        ArrayKind::Short => "short",
    }
}

fn class_name(internal: Mutf8<'_>) -> String {
    match internal.as_bytes() {
        b"java/lang/Object" => "Object".into(),
        b"java/lang/String" => "String".into(),
        _ => phin_linker::error::dotted(internal),
    }
}

/// A parameter's type loses its package if its name only starts with `Object` or `String`, as `StringBuilder` does.
fn method_name(pool: &ConstantPool<'_>, index: PoolIndex) -> Option<String> {
    let member = pool.member_ref(index).ok()?;
    let shortened = |name: String| match name.strip_prefix("java.lang.") {
        Some(simple) if simple.starts_with("Object") || simple.starts_with("String") => simple.to_owned(),
        _ => name,
    };
    let parameters = MethodDescriptor::parse(member.descriptor)?.parameters();
    let parameters: Vec<String> = parameters.map(|parameter| shortened(parameter.to_string())).collect();
    Some(format!("{}.{}({})", class_name(member.class), member.name, parameters.join(", ")))
}

struct Body<'m, 'a> {
    pool: &'m ConstantPool<'a>,
    method: Method<'m, 'a>,
    code: Code<'a>,
    states: FxHashMap<Bci, State>,
}

impl<'a> Body<'_, 'a> {
    /// The instruction that pushed an operand of the one at `user`.
    fn source(&self, user: Bci, depth: usize) -> Option<(Bci, Instruction<'a>)> {
        let origin = self.states.get(&user)?.origin(depth)?;
        Some((origin, self.code.instruction_at(origin).ok()?.instruction))
    }

    /// That operand as source code might have it.
    fn expression(&self, user: Bci, depth: usize, steps: u32, nesting: u32) -> Option<String> {
        let (at, source) = self.source(user, depth).filter(|_| steps > 0 && nesting < MAX_NESTING)?;
        let member = |index| self.pool.member_ref(index).ok();
        Some(match source {
            Instruction::Load(Kind::Int | Kind::Reference, local) => self.variable(local, at, &self.states[&user]),
            Instruction::Null => "null".into(),
            // HotSpot reads the operand of `sipush` without its sign.
            Instruction::Int(value) if i8::try_from(value).is_err() => (value as u16).to_string(),
            Instruction::Int(value) => value.to_string(),
            Instruction::ArrayLoad(ArrayKind::Int | ArrayKind::Reference) => {
                let (array, index) =
                    (self.expression(at, 1, steps - 1, nesting), self.expression(at, 0, steps, nesting + 1));
                format!("{}[{}]", array.as_deref().unwrap_or("<array>"), index.as_deref().unwrap_or("..."))
            }
            Instruction::GetStatic(index) => member(index).map(|it| format!("{}.{}", class_name(it.class), it.name))?,
            Instruction::GetField(index) => {
                let object = self.expression(at, 0, steps - 1, nesting).map(|object| object + ".");
                format!("{}{}", object.unwrap_or_default(), member(index)?.name)
            }
            Instruction::Invoke(_, index) => method_name(self.pool, index)?,
            _ => return None,
        })
    }

    fn variable(&self, local: instruction::Local, at: Bci, state: &State) -> String {
        let mut named = self.code.local_variables(self.pool).filter(|variable| variable.local == local);
        let named = named.find(|it| it.start <= at && at.0 < it.start.0 + u32::from(it.length));
        let name = named.and_then(|variable| self.pool.utf8(variable.name).ok()).map(|name| name.to_string());
        name.or_else(|| self.argument(local).filter(|_| !state.is_stored(local)))
            .unwrap_or_else(|| format!("<local{local}>"))
    }

    fn argument(&self, local: instruction::Local) -> Option<String> {
        let mut end = usize::from(!self.method.access_flags().contains(MethodFlags::STATIC));
        if usize::from(local) < end {
            return Some("this".into());
        }
        let position = self.method.method_descriptor().ok()?.parameters().position(|parameter| {
            end += parameter.slots();
            usize::from(local) < end
        });
        position.map(|position| format!("<parameter{}>", position + 1))
    }
}
