//! A method's code as a list of instructions and labels.

use std::fmt;

use super::encoded::{Encoded, Form};
use crate::attribute::AttributeKind;
use crate::instruction::{Bci, Condition, Instruction, Kind, Local};
use crate::pool::PoolIndex;
use crate::write::{Attribute, TypeAnnotation};

/// A place in a [`Body`]. It displays as `L` and a number, which for a lifted label is the offset that it had.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label(u32);

impl Label {
    /// The start of the code, before anything that is inserted there. It is always placed.
    pub const START: Self = Self(0);

    /// The label of an offset in the lifted code.
    #[inline]
    pub(super) fn at(bci: Bci) -> Self {
        Self(bci.0.wrapping_add(1))
    }

    /// Its position in a table of a body's labels.
    #[inline]
    pub(super) fn number(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.checked_sub(1) {
            Some(number) => write!(f, "L{number}"),
            None => f.write_str("START"),
        }
    }
}

impl fmt::Debug for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// An instruction, or a mark between two. An [`Instruction`], a [`Label`] and a [`Switch`] each convert into one.
#[derive(Clone, Debug, PartialEq)]
pub enum Element {
    /// An instruction that names no place in the code. A number that has no instruction of its own, such as
    /// `Int(100_000)`, is loaded from the pool.
    Instruction(Encoded),
    /// Places a label at the next instruction.
    Label(Label),
    /// The source line of the instructions that follow.
    Line(u16),
    /// A conditional branch.
    If(Condition, Label),
    /// `goto` or `goto_w`.
    Goto(Label),
    /// `jsr` or `jsr_w`.
    Jsr(Label),
    /// `tableswitch` or `lookupswitch`.
    Switch(Box<Switch>),
}

/// A switch on an `int`. Three or more keys without a gap make a `tableswitch`, and any others a `lookupswitch`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Switch {
    /// The target for a key that has no case.
    pub default: Label,
    /// Each key with its target, in any order.
    pub cases: Vec<(i32, Label)>,
}

impl Element {
    /// What it does, if it is an instruction that names no place in the code.
    #[inline]
    pub fn instruction(&self) -> Option<Instruction<'_>> {
        if let Self::Instruction(encoded) = self { encoded.instruction() } else { None }
    }

    /// Whether it is an instruction of any kind, and not a label or a line.
    #[inline]
    pub fn is_instruction(&self) -> bool {
        !matches!(self, Self::Label(_) | Self::Line(_))
    }

    /// Whether control can pass from it to the next element. After `jsr` it does so when the subroutine returns.
    #[inline]
    pub fn continues(&self) -> bool {
        match self {
            Self::Instruction(encoded) => encoded.form != Form::Exit,
            Self::Goto(_) | Self::Switch(_) => false,
            Self::Label(_) | Self::Line(_) | Self::If(..) | Self::Jsr(_) => true,
        }
    }

    /// Every label that it can jump to, a switch's default first.
    #[inline]
    pub fn targets(&self) -> impl Iterator<Item = Label> {
        let (first, cases) = match self {
            Self::If(_, target) | Self::Goto(target) | Self::Jsr(target) => (Some(*target), &[][..]),
            Self::Switch(switch) => (Some(switch.default), &switch.cases[..]),
            _ => (None, &[][..]),
        };
        first.into_iter().chain(cases.iter().map(|&(_, target)| target))
    }
}

impl From<Instruction<'_>> for Element {
    #[inline(always)]
    fn from(instruction: Instruction<'_>) -> Self {
        Self::Instruction(instruction.into())
    }
}

impl From<Label> for Element {
    #[inline]
    fn from(label: Label) -> Self {
        Self::Label(label)
    }
}

impl From<Switch> for Element {
    fn from(switch: Switch) -> Self {
        Self::Switch(Box::new(switch))
    }
}

/// A row of the exception table. One whose range holds no instruction is not written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    /// Where the range starts.
    pub start: Label,
    /// Where it ends.
    pub end: Label,
    /// Where the handler starts.
    pub handler: Label,
    /// The `Class` constant of what it catches; `None` catches everything.
    pub catch_type: Option<PoolIndex>,
    /// The row that it was lifted from, by which type annotations follow it.
    pub(super) origin: Option<u16>,
}

impl Handler {
    /// A new row.
    pub fn new(start: Label, end: Label, handler: Label, catch_type: Option<PoolIndex>) -> Self {
        Self { start, end, handler, catch_type, origin: None }
    }
}

/// A local variable, as debuggers know it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Where it starts to have a value: [`Label::START`] for a parameter.
    pub start: Label,
    /// Where its scope ends.
    pub end: Label,
    /// The `Utf8` constant of its name.
    pub name: PoolIndex,
    /// The `Utf8` constant of its descriptor or, among [`Body::generic_variables`], of its signature.
    pub descriptor: PoolIndex,
    /// Where the frame holds it.
    pub local: Local,
}

/// A type annotation in the code, with the offsets that it was lifted with.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct CodeAnnotation {
    pub(super) kind: AttributeKind,
    pub(super) annotation: TypeAnnotation,
    /// Whether its offset is that of a branch or of the end, which have a label and no origin.
    pub(super) follows_label: bool,
}

/// A method's code, to edit. [`Class::lift`](crate::write::Class::lift) and
/// [`Class::new_body`](crate::write::Class::new_body) make one.
#[derive(Clone, Debug, PartialEq)]
pub struct Body {
    /// The instructions, labels and lines, in order.
    pub elements: Vec<Element>,
    /// The exception handlers, in the order in which they are tried.
    pub handlers: Vec<Handler>,
    /// The rows of `LocalVariableTable`.
    pub variables: Vec<Variable>,
    /// The rows of `LocalVariableTypeTable`.
    pub generic_variables: Vec<Variable>,
    /// The attributes that the specification does not define for code. They are written back as they are, so remove
    /// any that holds offsets.
    pub attributes: Vec<Attribute>,
    /// How many labels stand for offsets in the lifted code, with [`Label::START`].
    pub(super) lifted_labels: u32,
    pub(super) labels: u32,
    /// The first local that is not in use.
    pub(super) free_local: usize,
    /// The contents of the lifted `StackMapTable`.
    pub(super) frames: Vec<u8>,
    pub(super) annotations: Vec<CodeAnnotation>,
}

impl Body {
    pub(super) fn new(free_local: usize) -> Self {
        let (elements, handlers, variables, generic_variables, attributes, frames, annotations) = Default::default();
        let (lifted_labels, labels) = (1, 1);
        Self {
            elements,
            handlers,
            variables,
            generic_variables,
            attributes,
            lifted_labels,
            labels,
            free_local,
            frames,
            annotations,
        }
    }

    /// Appends an instruction or any other element.
    #[inline(always)]
    pub fn push(&mut self, element: impl Into<Element>) -> &mut Self {
        self.elements.push(element.into());
        self
    }

    /// A new label, to be placed once.
    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    /// The offset that a label had in the lifted code; `None` for a new one.
    pub fn origin(&self, label: Label) -> Option<Bci> {
        (1..self.lifted_labels).contains(&label.0).then(|| Bci(label.0 - 1))
    }

    /// A local variable that neither the lifted code nor an earlier call has used.
    pub fn new_local(&mut self, kind: Kind) -> Local {
        // Using the last index makes `max_locals` overflow, which is reported.
        let local = Local(self.free_local.try_into().unwrap_or(u16::MAX));
        self.free_local += kind.slots();
        local
    }

    /// Empties the list of elements, and gives each in turn to `replace`, which pushes what is to stand for it.
    #[inline]
    pub fn rewrite(&mut self, mut replace: impl FnMut(Element, &mut Self)) {
        let room = Vec::with_capacity(self.elements.len() * 3 / 2 + 4);
        for element in std::mem::replace(&mut self.elements, room) {
            replace(element, self);
        }
    }

    /// Calls `insert` to push code at the start of each basic block, after the block's labels and line.
    ///
    /// A block starts at the first instruction, at the target of a branch or handler, and after a branch.
    pub fn insert_at_blocks(&mut self, mut insert: impl FnMut(&mut Self)) {
        let mut is_target = vec![false; self.labels as usize];
        let handlers = self.handlers.iter().map(|row| row.handler);
        for label in self.elements.iter().flat_map(Element::targets).chain(handlers) {
            is_target.get_mut(label.number()).into_iter().for_each(|is_target| *is_target = true);
        }
        let mut starts_block = true;
        self.rewrite(|element, body| {
            if let Element::Label(label) = element {
                starts_block |= is_target.get(label.number()) == Some(&true);
            } else if element.is_instruction() {
                if starts_block {
                    insert(body);
                }
                starts_block = !element.continues() || element.targets().next().is_some();
            }
            body.push(element);
        });
    }
}
