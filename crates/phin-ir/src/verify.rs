//! The invariants that every pass keeps.

use phin_classfile::instruction::Kind;

use crate::{Access, Block, End, Flow, Graph, Location, Op, Value};

/// How a graph breaks an invariant.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    /// Something names a block, a value or a state that the graph does not have.
    #[error("a block, a value or a state is named and does not exist")]
    Dangling,
    /// A value is used where it may not have been computed.
    #[error("{0:?} is used in {1:?}, which its definition does not dominate")]
    Undefined(Value, Block),
    /// A node's inputs or result are not what its operation takes and gives.
    #[error("the kinds of {0:?} do not suit its operation")]
    Kinds(Value),
    /// A node has a state that it should not have, or lacks one.
    #[error("{0:?} should have a state if and only if it can stop or exit")]
    State(Value),
    /// A block's end does not suit its successors or its inputs.
    #[error("{0:?} does not end as its successors need")]
    End(Block),
    /// A loop can be entered other than through its header.
    #[error("the edge back from {0:?} goes to a block that does not dominate it")]
    Irreducible(Block),
}

impl Graph {
    /// Checks that values dominate their uses and have the right kinds, and that edges have the form that passes expect.
    pub fn verify(&self) -> Result<(), Malformed> {
        if !self.names_only_what_exists() {
            return Err(Malformed::Dangling);
        }
        let flow = Flow::of(self);
        let mut defined_in = vec![None; self.nodes.len()];
        for &block in &flow.order {
            let data = &self[block];
            let check_use = |defined_in: &[Option<Block>], used: Value| {
                let is_there = defined_in[used.index()].is_some_and(|home| flow.dominates(home, block));
                (is_there || self[used].op.is_constant()).then_some(()).ok_or(Malformed::Undefined(used, block))
            };
            for &value in data.parameters.iter().chain(&data.body) {
                self.uses(value).try_for_each(|used| check_use(&defined_in, used))?;
                if !self.has_right_kinds(value) {
                    return Err(Malformed::Kinds(value));
                }
                if self[value].op.has_state() != self[value].state.is_some() {
                    return Err(Malformed::State(value));
                }
                defined_in[value.index()] = Some(block);
            }
            data.end.inputs().iter().try_for_each(|&used| check_use(&defined_in, used))?;
            if !self.ends_well(block, &flow) {
                return Err(Malformed::End(block));
            }
            let is_side_entry = |&to: &Block| flow.position(to) <= flow.position(block) && !flow.dominates(to, block);
            if data.end.successors().iter().any(is_side_entry) {
                return Err(Malformed::Irreducible(block));
            }
        }
        Ok(())
    }

    fn names_only_what_exists(&self) -> bool {
        let in_ends = self.blocks.iter().flat_map(|block| block.end.inputs().iter().copied());
        let in_nodes = self.nodes.iter().flat_map(|node| node.inputs.iter().copied());
        let mut values = in_ends.chain(in_nodes).chain(self.states.iter().flat_map(|state| state.inputs()));
        let callers_come_first = self.states.iter().zip(0..).all(|(it, at)| it.caller.is_none_or(|id| id.0 < at));
        !self.blocks.is_empty()
            && callers_come_first
            && values.all(|value| value.index() < self.nodes.len())
            && self.nodes.iter().filter_map(|node| node.state).all(|state| state.index() < self.states.len())
            && self.blocks.iter().flat_map(|block| block.end.successors()).all(|to| to.index() < self.blocks.len())
    }

    fn ends_well(&self, block: Block, flow: &Flow) -> bool {
        let data = &self[block];
        let kinds = |values: &[Value]| values.iter().map(|&value| self[value].kind).collect::<Vec<_>>();
        let is_own = |&to: &Block| flow.predecessors(to).len() == 1 && self[to].parameters.is_empty();
        let has_own_successors = data.end.successors().iter().all(is_own);
        match &data.end {
            End::Jump(target, inputs) => kinds(inputs) == kinds(&self[*target].parameters),
            End::Branch(condition, _) => has_own_successors && self[*condition].kind == Some(Kind::Int),
            End::Switch(key, keys, targets) => {
                has_own_successors && self[*key].kind == Some(Kind::Int) && targets.len() == keys.len() + 1
            }
            End::Catch(_) => {
                let can_throw = |&last: &Value| self[last].op.is_call();
                has_own_successors && data.body.last().is_some_and(can_throw)
            }
            End::Throw(exception) => self[*exception].kind == Some(Kind::Reference),
            End::Return(_) | End::Unreachable => true,
        }
    }

    fn has_right_kinds(&self, value: Value) -> bool {
        use Kind::*;
        let node = &self[value];
        let given: Vec<Option<Kind>> = node.inputs.iter().map(|&input| self[input].kind).collect();
        let is = |inputs: &[Kind], result: Option<Kind>| {
            given.iter().copied().eq(inputs.iter().copied().map(Some)) && node.kind == result
        };
        let accesses = |access: Access, values: usize, has_result: bool| {
            let index = if access.location == Location::Element { Int } else { Long };
            let place = [Reference, index].into_iter().take(access.place_inputs());
            let inputs: Vec<Kind> = place.chain(std::iter::repeat_n(access.stored.kind(), values)).collect();
            is(&inputs, has_result.then_some(access.stored.kind()))
        };
        let last = given.last().copied().flatten().unwrap_or(Int);
        match node.op {
            Op::Parameter | Op::Constant(_) => given.is_empty() && node.kind.is_some(),
            Op::Object(_) | Op::New(_) | Op::Caught | Op::CurrentThread => is(&[], Some(Reference)),
            Op::Shape(_) => is(&[], Some(Int)),
            Op::Method(_) => is(&[], Some(Long)),
            Op::Unary(operator) => is(&[operator.kinds().0], Some(operator.kinds().1)),
            Op::Binary(operator) => is(&operator.kinds()[..2], Some(operator.kinds()[2])),
            Op::Test(_) => is(&[last, last], Some(Int)),
            Op::Select => is(&[Int, last, last], Some(last)),
            Op::ShapeOf | Op::Length | Op::IsInstance(_) | Op::ByteMask => is(&[Reference], Some(Int)),
            Op::MirrorOf => is(&[Reference], Some(Reference)),
            Op::CopyElements(_) => is(&[Reference, Int, Reference, Int, Int], None),
            Op::CanHold | Op::SameBytes => is(&[Reference, Reference], Some(Int)),
            Op::Load(access) => accesses(access, 0, true),
            Op::Store(access) => accesses(access, 1, false),
            Op::CompareExchange(access) => accesses(access, 2, true),
            Op::FetchAdd(access) | Op::Swap(access) => accesses(access, 1, true),
            Op::NewArray(_) => is(&[Int], Some(Reference)),
            Op::Lock | Op::Unlock | Op::KeepAlive => is(&[Reference], None),
            Op::Dispatch(_) => is(&[Reference], Some(Long)),
            Op::DispatchMember => is(&[Reference, Long], Some(Long)),
            Op::Call => given.first() == Some(&Some(Long)) && given.iter().all(Option::is_some),
            Op::Foreign(_) | Op::Routine(_) | Op::Leaf(..) => given.iter().all(Option::is_some),
            Op::LeafFinished => matches!(node.inputs[..], [leaf] if matches!(self[leaf].op, Op::Leaf(..))),
            Op::Guard(..) => is(&[Int], None),
            Op::Fence(_) | Op::Exit(_) | Op::Poll | Op::LoopEntry => is(&[], None),
        }
    }
}
