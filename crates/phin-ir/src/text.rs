//! A graph as text, for people and for tests of passes.
//!
//! ```text
//! b0(v0:reference v1:int) 1                  a block, its parameters and its frequency
//!     v2:int = Length v0                     a node with a result
//!     v3:int = Test Below v1 v2
//!     s0 = m0 4 Before 0=v0 1=v1 / v0 v1 /   a state: its locals, its stack and its monitors
//!     v4 = Guard true Check v3 s0            a node without one
//!     return v2
//! ```
//!
//! A state ends with `in` and its caller's, if it has one, and then with `with`, an object and its contents for each
//! virtual object. Printing numbers everything afresh, and writes constants and states just before their first use.

use std::collections::HashMap;
use std::fmt::{self, Write};
use std::str::FromStr;

use phin_classfile::instruction::Kind;

use crate::operators::{Binary, Unary};
use crate::*;

/// Something that is written as one word.
pub(crate) trait Word: Sized {
    fn read(word: &str) -> Option<Self>;
}

/// Declares enums whose variants are written by their names.
macro_rules! words {
    ($($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name { $($(#[$variant_doc])* $variant),* }

        impl $name {
            /// Every variant, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }

        impl $crate::text::Word for $name {
            fn read(word: &str) -> Option<Self> {
                $crate::text::named(Self::ALL, word)
            }
        }
    )*};
}
pub(crate) use words;

pub(crate) fn named<T: Copy + fmt::Debug>(all: &[T], word: &str) -> Option<T> {
    all.iter().copied().find(|it| format!("{it:?}").eq_ignore_ascii_case(word))
}

macro_rules! read_with {
    ($($name:ty: $read:expr;)*) => {$(
        impl Word for $name {
            fn read(word: &str) -> Option<Self> {
                ($read)(word)
            }
        }
    )*};
}

fn number<T: FromStr>(word: &str) -> Option<T> {
    word.parse().ok()
}

read_with! {
    Unary: |word| named(Unary::ALL, word);
    Binary: |word| named(Binary::ALL, word);
    Kind: |word| named(&[Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference], word);
    bool: number;
    u16: number;
    u32: number;
    u64: number;
    i32: number;
    f32: number;
    Access: |word: &str| {
        let mut parts = word.split('.');
        let place = parts.next()?;
        let unchecked = || named(&[Location::Element, Location::Bytes, Location::Raw], place);
        let location = FieldId::read(place).map(Location::Field).or_else(unchecked)?;
        Some(Access { location, stored: Word::read(parts.next()?)?, order: Word::read(parts.next()?)? })
    };
}

/// A word as the text has it.
struct Shown<T>(T);

impl<T: fmt::Debug + 'static> fmt::Display for Shown<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.0 as &dyn std::any::Any).downcast_ref() {
            Some(Access { location: Location::Field(field), stored, order }) => {
                write!(out, "{field:?}.{stored:?}.{order:?}")
            }
            Some(Access { location, stored, order }) => write!(out, "{location:?}.{stored:?}.{order:?}"),
            None => self.0.fmt(out),
        }
    }
}

macro_rules! syntax {
    ($($name:ident $(($($word:ident),*))?),* $(,)?) => {
        impl fmt::Display for Op {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                match *self {$(
                    Self::$name $(($($word),*))? => {
                        out.write_str(stringify!($name))?;
                        $($(write!(out, " {}", Shown($word))?;)*)?
                    }
                )*}
                Ok(())
            }
        }

        fn read_op(line: &mut Line<'_>) -> Option<Op> {
            Some(match line.next()? {
                $(stringify!($name) => Op::$name $(($({ let $word = line.word()?; $word }),*))?,)*
                _ => return None,
            })
        }
    };
}

syntax! {
    Parameter, Constant(bits), Object(object), Shape(class), Method(method), Unary(operator), Binary(operator),
    Test(relation), Select, ShapeOf, MirrorOf, Length, IsInstance(class), CanHold, ByteMask, CurrentThread,
    Load(access), Store(access), CompareExchange(access), FetchAdd(access), Swap(access), SameBytes, CopyElements(stored), Fence(order), New(class),
    NewArray(class), Lock, Unlock, Dispatch(call), DispatchMember, Call, Foreign(is_critical),
    Routine(routine), Leaf(method, writes), LeafFinished,
    Caught, Guard(expected, reason), Exit(reason), Poll, LoopEntry, KeepAlive,
}

struct Printer<'g> {
    graph: &'g Graph,
    flow: Flow,
    text: String,
    values: HashMap<Value, usize>,
    states: HashMap<StateId, usize>,
}

impl Printer<'_> {
    /// The name of a value. A constant or a virtual object gets its line when it is first named.
    fn value(&mut self, value: Value) -> String {
        let is_new = !self.values.contains_key(&value);
        if is_new && self.graph[value].op != Op::Parameter {
            self.node(value, false);
        }
        let count = self.values.len();
        format!("v{}", self.values.entry(value).or_insert(count))
    }

    fn values(&mut self, values: &[Value]) -> String {
        values.iter().map(|&value| format!(" {}", self.value(value))).collect()
    }

    fn definition(&mut self, value: Value) -> String {
        let count = self.values.len();
        let kind = self.graph[value].kind.map(|kind| format!(":{kind:?}").to_lowercase()).unwrap_or_default();
        format!("v{}{kind}", self.values.entry(value).or_insert(count))
    }

    fn node(&mut self, value: Value, is_in_block: bool) {
        let node = &self.graph[value];
        let inputs = self.values(&node.inputs);
        let state = node.state.filter(|_| is_in_block).map(|state| format!(" {}", self.state(state)));
        let mark = if is_in_block || node.op.is_constant() { "" } else { "virtual " };
        let definition = self.definition(value);
        _ = writeln!(self.text, "    {mark}{definition} = {}{inputs}{}", node.op, state.unwrap_or_default());
    }

    fn state(&mut self, id: StateId) -> String {
        if !self.states.contains_key(&id) {
            let state = &self.graph[id];
            let mut line = format!("{:?} {} {:?}", state.method, state.bci, state.position);
            let (locals, rest) = state.values.split_at(state.registers.len());
            let (stack, monitors) = rest.split_at(rest.len() - usize::from(state.monitors));
            line.extend(state.registers.iter().zip(locals).map(|(at, &value)| format!(" {at}={}", self.value(value))));
            _ = write!(line, " /{} /{}", self.values(stack), self.values(monitors));
            line.extend(state.caller.map(|caller| format!(" in {}", self.state(caller))));
            for Virtual { object, contents } in &state.virtuals {
                _ = write!(line, " with {}", self.value(*object));
                line.extend(contents.iter().map(|&(to, at, it)| format!(" {} {at} {}", Shown(to), self.value(it))));
            }
            _ = writeln!(self.text, "    s{} = {line}", self.states.len());
            self.states.insert(id, self.states.len());
        }
        format!("s{}", self.states[&id])
    }

    fn block(&mut self, block: Block) {
        let data = &self.graph[block];
        let parameters: Vec<String> = data.parameters.iter().map(|&value| self.definition(value)).collect();
        _ = writeln!(self.text, "b{}({}) {}", self.flow.position(block), parameters.join(" "), data.frequency);
        data.body.iter().for_each(|&value| self.node(value, true));
        let word = match &data.end {
            End::Unreachable => "unreachable",
            End::Jump(..) => "jump",
            End::Branch(..) => "branch",
            End::Switch(..) => "switch",
            End::Catch(_) => "catch",
            End::Return(_) => "return",
            End::Throw(_) => "throw",
        };
        let mut line: String =
            data.end.successors().iter().map(|&to| format!(" b{}", self.flow.position(to))).collect();
        line += &self.values(data.end.inputs());
        if let End::Switch(_, keys, _) = &data.end {
            line.extend(keys.iter().map(|key| format!(" {key}")));
        }
        _ = writeln!(self.text, "    {word}{line}");
    }
}

impl fmt::Display for Graph {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (text, values, states) = Default::default();
        let mut printer = Printer { graph: self, flow: Flow::of(self), text, values, states };
        printer.flow.order.clone().into_iter().for_each(|block| printer.block(block));
        out.write_str(&printer.text)
    }
}

/// A line that is not part of a graph's text form.
#[derive(Debug, thiserror::Error)]
#[error("cannot read the line `{0}`")]
pub struct SyntaxError(String);

/// The most values, blocks or states in a text.
const MAX_NUMBER: usize = 1 << 20;

struct Line<'t>(std::iter::Peekable<std::vec::IntoIter<&'t str>>);

impl<'t> Line<'t> {
    fn next(&mut self) -> Option<&'t str> {
        self.0.next()
    }

    /// The next word, if it is a `T`.
    fn word<T: Word>(&mut self) -> Option<T> {
        T::read(self.0.peek()?).inspect(|_| _ = self.0.next())
    }

    fn all<T: Word, List: FromIterator<T>>(&mut self) -> List {
        std::iter::from_fn(|| self.word()).collect()
    }

    fn skip(&mut self, word: &str) -> bool {
        self.0.next_if_eq(&word).is_some()
    }
}

/// Puts `item` at `index`, and copies of it in any gap before.
fn place<T: Clone>(list: &mut Vec<T>, index: usize, item: T) -> Option<()> {
    (index < MAX_NUMBER).then(|| {
        list.resize(list.len().max(index + 1), item.clone());
        list[index] = item;
    })
}

fn read_state(line: &mut Line<'_>) -> Option<State> {
    let (method, bci, position) = (line.word()?, line.word()?, line.word()?);
    let locals: Vec<(u16, Value)> = std::iter::from_fn(|| line.word().zip(line.word())).collect();
    let stack: Vec<Value> = line.skip("/").then(|| line.all())?;
    let locked: Vec<Value> = line.skip("/").then(|| line.all())?;
    let caller = if line.skip("in") { Some(line.word()?) } else { None };
    let mut virtuals = Vec::new();
    while line.skip("with") {
        let object = line.word()?;
        let contents = std::iter::from_fn(|| Some((line.word()?, line.word()?, line.word()?))).collect();
        virtuals.push(Virtual { object, contents });
    }
    let (registers, monitors) = (locals.iter().map(|local| local.0).collect(), locked.len() as u16);
    let values = locals.iter().map(|local| local.1).chain(stack).chain(locked).collect();
    Some(State { caller, method, bci, position, registers, monitors, values, virtuals })
}

fn read_end(line: &mut Line<'_>) -> Option<End> {
    let (word, blocks, inputs): (_, Vec<Block>, Inputs) = (line.next()?, line.all(), line.all());
    Some(match (word, &blocks[..], &inputs[..]) {
        ("unreachable", [], []) => End::Unreachable,
        ("jump", &[target], _) => End::Jump(target, inputs),
        ("branch", &[taken, other], &[condition]) => End::Branch(condition, [taken, other]),
        ("switch", _, &[key]) => End::Switch(key, line.all(), blocks),
        ("catch", &[returned, thrown], []) => End::Catch([returned, thrown]),
        ("return", [], [] | [_]) => End::Return(inputs.first().copied()),
        ("throw", [], &[exception]) => End::Throw(exception),
        _ => return None,
    })
}

impl Graph {
    fn read_line(&mut self, line: &mut Line<'_>, current: &mut Block) -> Option<()> {
        let is_virtual = line.skip("virtual");
        if let Some(block) = line.word::<Block>() {
            let mut parameters = Vec::new();
            while let Some(value) = line.word::<Value>() {
                let node = Node { op: Op::Parameter, kind: Some(line.word()?), inputs: Inputs::new(), state: None };
                place(&mut self.nodes, value.index(), node)?;
                parameters.push(value);
            }
            *current = block;
            let data = BlockData { parameters, frequency: line.word()?, ..BlockData::default() };
            place(&mut self.blocks, block.index(), data)
        } else if let Some(id) = line.word::<StateId>() {
            place(&mut self.states, id.index(), read_state(line)?)
        } else if let Some(value) = line.word::<Value>() {
            let (kind, op) = (line.word(), read_op(line)?);
            self.blocks.get_mut(current.index())?.body.extend((!is_virtual && !op.is_constant()).then_some(value));
            place(&mut self.nodes, value.index(), Node { op, kind, inputs: line.all(), state: line.word() })
        } else {
            read_end(line).and_then(|end| self.blocks.get_mut(current.index()).map(|block| block.end = end))
        }
    }
}

impl FromStr for Graph {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let (mut graph, mut current) = (Self::default(), Self::ENTRY);
        for text in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let words: Vec<&str> = text.split([' ', '(', ')', ':', '=']).filter(|word| !word.is_empty()).collect();
            let mut line = Line(words.into_iter().peekable());
            let read = graph.read_line(&mut line, &mut current).filter(|()| line.next().is_none());
            read.ok_or_else(|| SyntaxError(text.into()))?;
        }
        Ok(graph)
    }
}
