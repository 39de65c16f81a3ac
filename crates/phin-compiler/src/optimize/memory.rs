//! The values that fields and elements are known to hold at one point.

use phin_ir::{Access, Effect, Graph, Node, Op, Order, Value};

/// Only the newest are kept, so that carrying them from block to block stays cheap.
const CAPACITY: usize = 40;

#[derive(Clone, Copy, PartialEq)]
struct Held {
    access: Access,
    object: Value,
    index: Option<Value>,
    value: Value,
}

#[derive(Clone, Default)]
pub(crate) struct Memory(Vec<Held>);

fn place(access: Access, node: &Node) -> (Value, Option<Value>) {
    (node.inputs[0], (access.place_inputs() == 2).then(|| node.inputs[1]))
}

impl Memory {
    /// What `node` would give, if it is a load that need not be made.
    pub(super) fn loaded(&self, node: &Node) -> Option<Value> {
        let Op::Load(access) = node.op else { return None };
        let found =
            self.0.iter().find(|held| held.access == access && (held.object, held.index) == place(access, node));
        found.map(|held| held.value)
    }

    /// Records that a field of `object` holds `value`.
    pub fn record(&mut self, access: Access, object: Value, index: Option<Value>, value: Value) {
        if access.is_repeatable() {
            if self.0.len() == CAPACITY {
                self.0.remove(0);
            }
            self.0.push(Held { access, object, index, value });
        }
    }

    /// Takes account of a node that has run. `is_exact` says that a store keeps all of its value's bits.
    pub(super) fn update(&mut self, graph: &Graph, value: Value, is_exact: bool) {
        let node = &graph[value];
        self.forget_written(graph, node, true);
        let (access, held) = match node.op {
            Op::Load(access) => (access, value),
            Op::Store(access) if is_exact => (access, node.inputs[access.place_inputs()]),
            _ => return,
        };
        let (object, index) = place(access, node);
        self.record(access, object, index, held);
    }

    /// Forgets what `node` may change. Unless `is_next`, it runs in a loop, and its inputs may be others by then.
    pub(super) fn forget_written(&mut self, graph: &Graph, node: &Node, is_next: bool) {
        match node.op.effect() {
            Effect::Clobbers => self.0.retain(|held| held.access.order == Order::Final),
            Effect::Writes(access) => {
                let (object, index) = place(access, node);
                let is_new = |value: Value| matches!(graph[value].op, Op::New(_) | Op::NewArray(_));
                let number = |index: Option<Value>| graph.bits(index?);
                let is_elsewhere = |held: &Held| {
                    let are_other_elements = access.location == held.access.location
                        && number(index).zip(number(held.index)).is_some_and(|(a, b)| a != b);
                    are_other_elements || is_next && object != held.object && is_new(object) && is_new(held.object)
                };
                self.0.retain(|held| !access.may_overwrite(held.access) || is_elsewhere(held));
            }
            _ => {}
        }
    }

    /// Keeps what holds on another path too.
    pub fn meet(&mut self, other: &Self) {
        self.0.retain(|held| other.0.contains(held));
    }

    /// Keeps what holds at the start of a loop whose body is not yet known, and which is in no constructor.
    pub fn keep_final(&mut self) {
        self.0.retain(|held| held.access.order == Order::Final);
    }
}
