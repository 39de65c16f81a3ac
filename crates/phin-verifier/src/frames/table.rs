//! From inferred states to a `StackMapTable`, each frame in the shortest form that the one before it allows.

use hashbrown::HashMap;
use phin_classfile::attribute::VerificationType;
use phin_classfile::write::{Attribute, FrameChange, Pool, StackMapWriter, WriteError};
use phin_classfile::{Constant, PoolIndex};

use crate::inference;
use crate::names::Names;
use crate::trace::SlotType;
use crate::types::Type;

/// The most locals that a frame can append or chop.
const FEW: usize = 3;

#[derive(Default)]
pub(super) struct TableWriter {
    /// The `Class` constant of each type that this class's frames have named.
    constants: HashMap<Type, PoolIndex>,
    /// Values, of which a `long` or `double` is one: the locals of the last frame and of this one, and its stack.
    previous: Vec<Type>,
    locals: Vec<Type>,
    stack: Vec<Type>,
    entries: Vec<VerificationType>,
}

/// Lists the values in `slots`. Inference leaves what remains of an overwritten pair, and here it becomes `TOP`.
#[inline]
fn collect_values(mut slots: &[Type], values: &mut Vec<Type>) {
    values.clear();
    while let [first, rest @ ..] = slots {
        let (value, after) = match first.second_half() {
            Some(half) if rest.first() == Some(&half) => (*first, &rest[1..]),
            _ if first.is_category1() && first.unknown_class().is_none() => (*first, rest),
            _ => (Type::TOP, rest),
        };
        values.push(value);
        slots = after;
    }
}

impl TableWriter {
    pub(super) fn start_class(&mut self) {
        self.constants.clear();
    }

    /// The table, unless the method needs no frame.
    pub(super) fn write(
        &mut self,
        inferred: &inference::Buffers,
        names: &Names,
        pool: &mut Pool,
    ) -> Result<Option<Attribute>, WriteError> {
        let Self { constants, previous, locals, stack, entries } = self;
        let mut entry = |value: &Type| match *value {
            Type::INT => VerificationType::Integer,
            Type::FLOAT => VerificationType::Float,
            Type::LONG => VerificationType::Long,
            Type::DOUBLE => VerificationType::Double,
            Type::NULL => VerificationType::Null,
            Type::UNINITIALIZED_THIS => VerificationType::UninitializedThis,
            class if class.is_named() => {
                VerificationType::Object(*constants.entry(class).or_insert_with(|| add_class(class, names, pool)))
            }
            other => other.made_at().map_or(VerificationType::Top, VerificationType::Uninitialized),
        };
        let mut table = None;
        collect_values(&inferred.entry, previous);
        for (bci, state) in inferred.frames() {
            collect_values(&state.locals, locals);
            while locals.pop_if(|last| *last == Type::TOP).is_some() {}
            collect_values(&state.stack, stack);
            let shared = locals.iter().zip(&*previous).take_while(|(new, old)| new == old).count();
            entries.clear();
            let change = match (previous.len() - shared, locals.len() - shared, &stack[..]) {
                (0, 0, []) => FrameChange::Same,
                (0, 0, [only]) => FrameChange::OneOnStack(entry(only)),
                (chopped @ ..=FEW, 0, []) => FrameChange::Chop(chopped as u8),
                (0, ..=FEW, []) => {
                    entries.extend(locals[shared..].iter().map(&mut entry));
                    FrameChange::Append(&entries[..])
                }
                _ => {
                    entries.extend(locals.iter().chain(&*stack).map(&mut entry));
                    let (locals, stack) = entries.split_at(locals.len());
                    FrameChange::Full { locals, stack }
                }
            };
            table.get_or_insert_with(StackMapWriter::default).push(bci, &change)?;
            std::mem::swap(previous, locals);
        }
        Ok(table.map(|table| table.finish(pool)))
    }
}

fn add_class(class: Type, names: &Names, pool: &mut Pool) -> PoolIndex {
    let name = match class.is_array() {
        true => pool.add(Constant::Utf8(SlotType::new(class, names).class_name().unwrap_or_default())),
        false => pool.add(Constant::Utf8(names.text(class.element()))),
    };
    pool.add(Constant::Class(name))
}
