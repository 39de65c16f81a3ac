//! Removing parameters that always have one value, and nodes and parameters that nothing needs.

use fixedbitset::FixedBitSet;
use phin_ir::{Block, Effect, End, Flow, Graph, Value};

pub(super) fn prune(graph: &mut Graph) {
    let flow = Flow::of(graph);
    replace_needless_parameters(graph, &flow);
    let is_needed = needed_values(graph, &flow);
    for &block in &flow.order {
        if let End::Jump(target, inputs) = graph[block].end.clone() {
            let kept = inputs.iter().zip(&graph[target].parameters).filter(|(_, it)| is_needed[it.index()]);
            graph[block].end = End::Jump(target, kept.map(|(&input, _)| input).collect());
        }
    }
    for &block in &flow.order {
        graph[block].parameters.retain(|value| is_needed[value.index()]);
        graph[block].body.retain(|value| is_needed[value.index()]);
    }
}

fn replace_needless_parameters(graph: &mut Graph, flow: &Flow) {
    let mut replacements: Vec<Option<Value>> = vec![None; graph.nodes.len()];
    let resolve = |replacements: &[Option<Value>], mut value: Value| {
        while let Some(next) = replacements[value.index()] {
            value = next;
        }
        value
    };
    let (mut has_changed, mut is_any_replaced) = (true, false);
    while std::mem::take(&mut has_changed) {
        for &block in &flow.order[1..] {
            for (position, &parameter) in graph[block].parameters.iter().enumerate() {
                let passed = flow.predecessors(block).iter().map(|&from| graph[from].end.inputs()[position]);
                let mut others = passed.map(|it| resolve(&replacements, it)).filter(|&it| it != parameter);
                let only = others.next().filter(|&first| others.all(|other| other == first));
                if only.is_some() && replacements[parameter.index()].is_none() {
                    replacements[parameter.index()] = only;
                    (has_changed, is_any_replaced) = (true, true);
                }
            }
        }
    }
    if is_any_replaced {
        graph.replace_uses(|value| resolve(&replacements, value));
    }
}

fn needed_values(graph: &Graph, flow: &Flow) -> FixedBitSet {
    let mut places: Vec<Option<(Block, usize)>> = vec![None; graph.nodes.len()];
    let mut pending = graph[Graph::ENTRY].parameters.clone();
    for &block in &flow.order {
        let data = &graph[block];
        data.parameters.iter().enumerate().for_each(|(position, it)| places[it.index()] = Some((block, position)));
        let must_run =
            |&&value: &&Value| !matches!(graph[value].op.effect(), Effect::Pure | Effect::Checked | Effect::Reads(_));
        pending.extend(data.body.iter().filter(must_run));
        if !matches!(data.end, End::Jump(..)) {
            pending.extend(data.end.inputs());
        }
    }
    let mut is_needed = FixedBitSet::with_capacity(graph.nodes.len());
    while let Some(value) = pending.pop() {
        if !is_needed.put(value.index()) {
            pending.extend(graph.uses(value).filter(|used| !is_needed[used.index()]));
            if let Some((block, position)) = places[value.index()] {
                pending.extend(flow.predecessors(block).iter().map(|&from| graph[from].end.inputs()[position]));
            }
        }
    }
    is_needed
}
