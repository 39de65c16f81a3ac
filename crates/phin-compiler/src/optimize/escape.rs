//! Escape analysis. An object that is only read, written, locked and named in frame states is never allocated: its
//! fields become values, and each state says how to make it should the interpreter take over.

use phin_ir::{Access, Block, End, Flow, Node, Op, Order, Relation, StateId, Value, Virtual};
use rustc_hash::FxHashMap;

use super::{Classes, Editor};

const MAX_ARRAY_LENGTH: i64 = 16;

/// A field, or an element with its index.
type Cell = (Access, u32);

struct Candidate {
    home: Block,
    /// The cells that something stores to.
    cells: Vec<Cell>,
}

struct Pass<'e, C> {
    editor: &'e mut Editor<C>,
    flow: Flow,
    candidates: FxHashMap<Value, Candidate>,
    /// What a cell of an object holds at the end of a block, or so far in the current one.
    contents: FxHashMap<(Block, Value, Cell), Value>,
    /// Parameters that have been added, whose values the jumps do not pass yet.
    unfilled: Vec<(Block, Value, Cell)>,
    replacements: FxHashMap<Value, Value>,
}

/// Returns whether any object has been replaced.
pub(super) fn replace_objects<C: Classes>(editor: &mut Editor<C>) -> bool {
    let flow = Flow::of(&editor.graph);
    let candidates = find_candidates(editor, &flow);
    if candidates.is_empty() {
        return false;
    }
    let (contents, unfilled, replacements) = Default::default();
    let mut pass = Pass { editor, flow, candidates, contents, unfilled, replacements };
    for position in 0..pass.flow.order.len() {
        let block = pass.flow.order[position];
        let mut body = std::mem::take(&mut pass.editor.graph[block].body);
        body.retain(|&value| pass.rewrite(block, value));
        pass.editor.graph[block].body = body;
    }
    // Filling one may add more, which then come later in their blocks too.
    let mut filled = 0;
    while let Some(&(block, object, cell)) = pass.unfilled.get(filled) {
        for from in pass.flow.predecessors(block).to_vec() {
            let value = pass.read(from, object, cell);
            let End::Jump(_, inputs) = &mut pass.editor.graph[from].end else { unreachable!("only jumps meet") };
            inputs.push(value);
        }
        filled += 1;
    }
    let replacements = pass.replacements;
    editor.graph.replace_uses(|value| {
        std::iter::successors(Some(value), |it| replacements.get(it).copied()).last().unwrap_or(value)
    });
    true
}

/// The cell that a load or a store goes to, if that is known. Code behind a check that is sure to fail may treat an object
/// as one of another class. Its places are no cells, since an exit would write them over the object's own.
fn cell_of<C: Classes>(Editor { graph, classes, .. }: &Editor<C>, node: &Node) -> Option<Cell> {
    let (Op::Load(access) | Op::Store(access)) = node.op else { return None };
    let index = match &graph[node.inputs[0]] {
        Node { op: Op::New(class), .. } if classes.has_place(*class, access) => 0,
        Node { op: Op::NewArray(class), inputs, .. } if classes.has_place(*class, access) => {
            graph.integer(node.inputs[1]).filter(|index| (0..graph.integer(inputs[0]).unwrap_or(0)).contains(index))?
        }
        _ => return None,
    };
    Some((Access { order: Order::Plain, ..access }, index as u32))
}

fn find_candidates<C: Classes>(editor: &Editor<C>, flow: &Flow) -> FxHashMap<Value, Candidate> {
    let graph = &editor.graph;
    let mut candidates = FxHashMap::default();
    for &block in &flow.order {
        for &value in &graph[block].body {
            let node = &graph[value];
            let is_possible = match node.op {
                Op::New(class) => editor.classes.may_be_virtual(class),
                Op::NewArray(_) => graph.integer(node.inputs[0]).is_some_and(|it| (0..=MAX_ARRAY_LENGTH).contains(&it)),
                _ => false,
            };
            candidates.extend(is_possible.then(|| (value, Candidate { home: block, cells: Vec::new() })));
            let cell = cell_of(editor, node);
            if let (Op::Store(_), Some(cell)) = (node.op, cell)
                && let Some(Candidate { cells, .. }) = candidates.get_mut(&node.inputs[0])
            {
                cells.extend((!cells.contains(&cell)).then_some(cell));
            }
            let harmless = match node.op {
                Op::Lock | Op::Unlock | Op::KeepAlive | Op::Test(Relation::Equal) => node.inputs.len(),
                _ => usize::from(cell.is_some()),
            };
            node.inputs[harmless..].iter().for_each(|escaped| _ = candidates.remove(escaped));
        }
        graph[block].end.inputs().iter().for_each(|escaped| _ = candidates.remove(escaped));
    }
    candidates
}

impl<C: Classes> Pass<'_, C> {
    /// Returns whether the node stays.
    fn rewrite(&mut self, block: Block, value: Value) -> bool {
        let node = self.editor.graph[value].clone();
        if self.candidates.contains_key(&value) {
            return false;
        }
        if !node.inputs.iter().any(|input| self.candidates.contains_key(input)) {
            self.editor.graph[value].state = node.state.map(|state| self.describe_objects(block, state));
            return true;
        }
        let (object, cell) = (node.inputs[0], cell_of(self.editor, &node));
        match (node.op, cell) {
            (Op::Store(access), Some(cell)) => {
                _ = self.contents.insert((block, object, cell), node.inputs[access.place_inputs()])
            }
            (Op::Load(access), Some(cell)) => {
                let held = self.read(block, object, cell);
                let Some(narrowing) = access.stored.narrowing() else {
                    self.replacements.insert(value, held);
                    return false;
                };
                self.editor.graph[value] =
                    Node { op: Op::Unary(narrowing), inputs: [held].into_iter().collect(), ..node };
                return true;
            }
            (Op::Test(_), _) => _ = self.replacements.insert(value, self.editor.int((object == node.inputs[1]).into())),
            _ => {}
        }
        false
    }

    fn read(&mut self, mut block: Block, object: Value, cell: Cell) -> Value {
        let Candidate { home, cells } = &self.candidates[&object];
        let (home, is_written, kind) = (*home, cells.contains(&cell), cell.0.stored.kind());
        loop {
            if let Some(&value) = self.contents.get(&(block, object, cell)) {
                return value;
            }
            match self.flow.predecessors(block) {
                _ if block == home || !is_written => return self.editor.bits(kind, 0),
                &[only] => block = only,
                _ => {
                    let parameter = self.editor.graph.new_parameter(block, kind);
                    self.contents.insert((block, object, cell), parameter);
                    self.unfilled.push((block, object, cell));
                    return parameter;
                }
            }
        }
    }

    /// A state like this one that lists the contents of the candidates that it names.
    fn describe_objects(&mut self, block: Block, state: StateId) -> StateId {
        let graph = &self.editor.graph;
        let mut objects: Vec<Value> = graph.state_inputs(state).filter(|it| self.candidates.contains_key(it)).collect();
        if objects.is_empty() {
            return state;
        }
        objects.sort_unstable();
        objects.dedup();
        let mut described = graph[state].clone();
        for object in objects {
            let cells = self.candidates[&object].cells.clone();
            let contents = cells.into_iter().map(|cell| (cell.0, cell.1, self.read(block, object, cell))).collect();
            described.virtuals.push(Virtual { object, contents });
        }
        // Guards that shared a state can then still share an exit.
        let graph = &mut self.editor.graph;
        let last = StateId(graph.states.len() as u32 - 1);
        if graph[last] == described { last } else { graph.new_state(described) }
    }
}
