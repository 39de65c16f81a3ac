//! A method as values in blocks, in static single assignment form.
//!
//! A block that several edges lead to is entered only by jumps, which carry its parameters. Every other block has one
//! predecessor and no parameters, so there is always a place for code that belongs to one edge.

use std::ops::{Index, IndexMut};

use phin_classfile::instruction::Kind;
use smallvec::SmallVec;

use crate::{Op, State, StateId};

crate::index! {
    /// A [`Node`] of a graph, and its result.
    Value 'v';
    /// A [`BlockData`] of a graph.
    Block 'b';
}

/// The inputs of a node or a jump.
pub type Inputs = SmallVec<[Value; 4]>;

/// An operation applied to values.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// What it does.
    pub op: Op,
    /// The kind of its result, if it has one.
    pub kind: Option<Kind>,
    /// What it is applied to.
    pub inputs: Inputs,
    /// Where the interpreter would go on, if the operation [has a state](Op::has_state).
    pub state: Option<StateId>,
}

/// How a block ends.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum End {
    /// Its last node never comes back.
    #[default]
    Unreachable,
    /// Goes to a block, with values for its parameters.
    Jump(Block, Inputs),
    /// Goes to the first block if the `int` is not zero, and otherwise to the second.
    Branch(Value, [Block; 2]),
    /// Goes to the block at the position that rising keys have for the `int`, or else to the last block.
    Switch(Value, Vec<i32>, Vec<Block>),
    /// Goes to the first block if its last node returns, and to the second if that throws.
    Catch([Block; 2]),
    /// Returns from the compiled method.
    Return(Option<Value>),
    /// Throws an exception to the compiled method's caller.
    Throw(Value),
}

impl End {
    /// The blocks that it can go to.
    pub fn successors(&self) -> &[Block] {
        match self {
            Self::Jump(target, _) => std::slice::from_ref(target),
            Self::Branch(_, targets) | Self::Catch(targets) => targets,
            Self::Switch(_, _, targets) => targets,
            Self::Unreachable | Self::Return(_) | Self::Throw(_) => &[],
        }
    }

    /// Like [`successors`](Self::successors), for changing them.
    pub fn successors_mut(&mut self) -> &mut [Block] {
        match self {
            Self::Jump(target, _) => std::slice::from_mut(target),
            Self::Branch(_, targets) | Self::Catch(targets) => targets,
            Self::Switch(_, _, targets) => targets,
            Self::Unreachable | Self::Return(_) | Self::Throw(_) => &mut [],
        }
    }

    /// The values that it reads.
    pub fn inputs(&self) -> &[Value] {
        match self {
            Self::Jump(_, inputs) => inputs,
            Self::Branch(input, _) | Self::Switch(input, ..) | Self::Throw(input) => std::slice::from_ref(input),
            Self::Return(input) => input.as_slice(),
            Self::Unreachable | Self::Catch(_) => &[],
        }
    }

    /// Like [`inputs`](Self::inputs), for changing them.
    pub fn inputs_mut(&mut self) -> &mut [Value] {
        match self {
            Self::Jump(_, inputs) => inputs,
            Self::Branch(input, _) | Self::Switch(input, ..) | Self::Throw(input) => std::slice::from_mut(input),
            Self::Return(input) => input.as_mut_slice(),
            Self::Unreachable | Self::Catch(_) => &mut [],
        }
    }
}

/// Nodes that run in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BlockData {
    /// What it is entered with.
    pub parameters: Vec<Value>,
    /// Its nodes.
    pub body: Vec<Value>,
    /// Where it goes next.
    pub end: End,
    /// How often it is expected to run for each entry of the graph.
    pub frequency: f32,
}

/// One method, with what has been inlined into it. Nodes, blocks and states that nothing leads to are ignored.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    /// By [`Value`].
    pub nodes: Vec<Node>,
    /// By [`Block`].
    pub blocks: Vec<BlockData>,
    /// By [`StateId`].
    pub states: Vec<State>,
}

macro_rules! lists {
    ($($index:ty => $list:ident: $item:ty),*) => {$(
        impl Index<$index> for Graph {
            type Output = $item;

            #[inline]
            fn index(&self, index: $index) -> &$item {
                &self.$list[index.index()]
            }
        }

        impl IndexMut<$index> for Graph {
            #[inline]
            fn index_mut(&mut self, index: $index) -> &mut $item {
                &mut self.$list[index.index()]
            }
        }
    )*};
}

lists!(Value => nodes: Node, Block => blocks: BlockData, StateId => states: State);

impl Graph {
    /// The block whose parameters are the graph's.
    pub const ENTRY: Block = Block(0);

    /// Adds a node, which is in no block yet.
    pub fn new_node(&mut self, node: Node) -> Value {
        self.nodes.push(node);
        Value(self.nodes.len() as u32 - 1)
    }

    /// Adds an empty block.
    pub fn new_block(&mut self, frequency: f32) -> Block {
        self.blocks.push(BlockData { frequency, ..BlockData::default() });
        Block(self.blocks.len() as u32 - 1)
    }

    /// Adds a state.
    pub fn new_state(&mut self, state: State) -> StateId {
        self.states.push(state);
        StateId(self.states.len() as u32 - 1)
    }

    /// Gives a block one more parameter. Each jump there must then pass one more value.
    pub fn new_parameter(&mut self, block: Block, kind: Kind) -> Value {
        let value = self.new_node(Node { op: Op::Parameter, kind: Some(kind), inputs: Inputs::new(), state: None });
        self[block].parameters.push(value);
        value
    }

    /// The kind of a value.
    ///
    /// # Panics
    /// If the node has no result.
    #[inline]
    pub fn kind(&self, value: Value) -> Kind {
        self[value].kind.expect("only a result is used")
    }

    /// The bits of a primitive constant or of null.
    #[inline]
    pub fn bits(&self, value: Value) -> Option<u64> {
        if let Op::Constant(bits) = self[value].op { Some(bits) } else { None }
    }

    /// The number that an `int` or a `long` constant is.
    pub fn integer(&self, value: Value) -> Option<i64> {
        self.bits(value).map(|bits| if self.kind(value) == Kind::Long { bits as i64 } else { (bits as i32).into() })
    }

    /// A state and its callers', innermost first.
    pub fn frames(&self, innermost: StateId) -> impl Iterator<Item = &State> {
        std::iter::successors(Some(&self[innermost]), |state| state.caller.map(|caller| &self[caller]))
    }

    /// The values that must exist for the interpreter to take over in a state. Virtual objects need not.
    pub fn state_inputs(&self, innermost: StateId) -> impl Iterator<Item = Value> {
        let virtuals = &self[innermost].virtuals;
        self.frames(innermost).flat_map(State::inputs).filter(|&value| virtuals.iter().all(|it| it.object != value))
    }

    /// What a node reads, itself and through its state.
    pub fn uses(&self, value: Value) -> impl Iterator<Item = Value> {
        let node = &self[value];
        node.inputs.iter().copied().chain(node.state.into_iter().flat_map(|state| self.state_inputs(state)))
    }

    /// Changes every use of a value into one of what `replacement` gives for it.
    pub fn replace_uses(&mut self, replacement: impl Fn(Value) -> Value) {
        let nodes = self.nodes.iter_mut().flat_map(|node| node.inputs.iter_mut());
        let ends = self.blocks.iter_mut().flat_map(|block| block.end.inputs_mut());
        let states = self.states.iter_mut().flat_map(State::inputs_mut);
        nodes.chain(ends).chain(states).for_each(|value| *value = replacement(*value));
    }
}
