//! Instructions that name an entry of the constant pool.

use phin_classfile::PoolIndex;
use phin_classfile::instruction::Kind;
use phin_ir::Position;
use smallvec::SmallVec;

use super::Walk;
use crate::ir::{Form, Op, Var};

impl Walk {
    pub(super) fn load_constant(&mut self, index: PoolIndex) {
        match crate::pool_constant(self.method, index) {
            (kind, Some(bits)) => self.push_constant(kind, bits),
            (kind, None) => self.replace::<0>(Op::Unlinked(Form::Long), kind),
        }
    }

    pub(super) fn field_kind(&self, index: PoolIndex) -> Kind {
        let field = self.method.pool().member_ref(index).expect("verified code names a field");
        match field.descriptor.as_bytes()[0] {
            b'L' | b'[' => Kind::Reference,
            b'J' => Kind::Long,
            b'D' => Kind::Double,
            b'F' => Kind::Float,
            _ => Kind::Int,
        }
    }

    pub(super) fn check_cast(&mut self) {
        if self.peek(0).constant().is_none() {
            let entry = self.stack.last().copied().flatten();
            self.consume::<1>(Op::Unlinked(Form::Long));
            self.stack.push(entry);
        }
    }

    /// An invocation or `multianewarray`, which lists any number of inputs.
    pub(super) fn call(&mut self, arguments: usize, result: Option<Kind>) {
        let mut inputs: SmallVec<[Var; 4]> = SmallVec::with_capacity(arguments);
        (0..arguments).for_each(|_| inputs.push(self.pop_input()));
        inputs.reverse();
        self.list_resumption(Position::Calling);
        match result {
            Some(kind) => self.produce(Op::Unlinked(Form::Call), kind, inputs),
            None => self.emit(Op::Unlinked(Form::Call), None, inputs),
        }
    }
}
