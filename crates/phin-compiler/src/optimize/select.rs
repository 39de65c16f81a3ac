//! Replacing a branch that only chooses between values by a select, where it is likely to be mispredicted.

use phin_classfile::instruction::Kind;
use phin_ir::{Block, Effect, End, Flow, Graph, Node, Op};

/// The less frequent side must have this share, and the two together at most so many nodes and values to choose.
const MIN_SHARE: f32 = 0.15;
const MAX_NODES: usize = 3;
const MAX_SELECTS: usize = 2;

pub(super) fn replace_branches(graph: &mut Graph) {
    for block in Flow::of(graph).order.into_iter().rev() {
        replace_branch(graph, block);
    }
}

fn replace_branch(graph: &mut Graph, block: Block) -> Option<()> {
    let End::Branch(condition, sides) = graph[block].end else { return None };
    let [End::Jump(target, taken), End::Jump(other_target, other)] = sides.map(|side| graph[side].end.clone()) else {
        return None;
    };
    let nodes: Vec<_> = sides.iter().flat_map(|&side| &graph[side].body).copied().collect();
    let differing = || taken.iter().zip(&other).filter(|(a, b)| a != b).map(|(&value, _)| graph.kind(value));
    let is_worthwhile = target == other_target
        && sides.iter().all(|&side| graph[side].frequency >= graph[block].frequency * MIN_SHARE)
        && nodes.len() <= MAX_NODES
        && nodes.iter().all(|&value| graph[value].op.effect() == Effect::Pure && graph.kind(value).slots() == 1)
        && differing().count() <= MAX_SELECTS
        && differing().all(|kind| !matches!(kind, Kind::Float | Kind::Double));
    is_worthwhile.then_some(())?;
    graph[block].body.extend(nodes);
    let choose = |(&first, &second)| {
        if first == second {
            return first;
        }
        let inputs = [condition, first, second].into_iter().collect();
        let select = graph.new_node(Node { op: Op::Select, kind: graph[first].kind, inputs, state: None });
        graph[block].body.push(select);
        select
    };
    let inputs = taken.iter().zip(&other).map(choose).collect();
    graph[block].end = End::Jump(target, inputs);
    Some(())
}
