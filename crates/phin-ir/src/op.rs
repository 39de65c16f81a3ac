//! The operations of a graph, and the one description of each from which passes learn what they may do with it.

use phin_classfile::BaseType;
use phin_classfile::instruction::{ArrayKind, Kind};

use crate::operators::{Binary, Unary};
use crate::text::words;

crate::index! {
    /// A class in the compilation's table.
    ClassId 'c';
    /// A method in the compilation's table.
    MethodId 'm';
    /// A field in the compilation's table.
    FieldId 'f';
    /// An object in the compilation's table.
    ObjectId 'o';
    /// A way of selecting a method, in the compilation's table.
    CallId 'd';
}

words! {
    /// How two values of one kind are compared. Any comparison with NaN is false.
    Relation {
        /// They are the same number or the same reference.
        Equal,
        /// The first is less.
        Less,
        /// The first is less or the same. Only floating-point numbers need it.
        AtMost,
        /// The first is less, both being read as unsigned.
        Below,
    }

    /// How memory holds a value.
    Stored {
        /// A `byte` or a `boolean`.
        Byte,
        /// A `char`.
        Char,
        /// A `short`.
        Short,
        /// An `int`.
        Int,
        /// A `long`.
        Long,
        /// A `float`.
        Float,
        /// A `double`.
        Double,
        /// A compressed reference.
        Reference,
    }

    /// How an access is ordered against others (JLS 17.4, and the access modes of `VarHandle`).
    Order {
        /// Only the object's constructor writes the place, so a call cannot change it.
        Final,
        /// It may be moved, merged or dropped.
        Plain,
        /// It happens, once.
        Opaque,
        /// No later access comes before it.
        Acquire,
        /// No earlier access comes after it.
        Release,
        /// It takes part in the one order of all volatile accesses.
        Volatile,
    }

    /// What compiled code has taken for granted at an exit.
    Reason {
        /// That an instruction which has never run, or a branch that was never taken, stays so.
        Unreached,
        /// That an instruction's own check passes: for null, bounds, a cast, a store or a divisor.
        Check,
        /// That a call meets only the classes that it has met.
        Receiver,
        /// That no exception comes this way.
        Exception,
        /// That a check moved out of a loop passes, although the loop might not have made it.
        Hoisted,
        /// That a field which seldom changes still has the value that it had.
        Changed,
    }

    /// A service of the VM, which may collect, block or throw.
    Routine {
        /// Initializes the class that the state's instruction needs.
        Initialize,
        /// Makes an array of arrays for the state's instruction, from its lengths.
        NewMultiArray,
        /// Throws `NullPointerException`.
        NullPointer,
        /// Throws for an array and an index outside it.
        ArrayIndex,
        /// Throws `ArithmeticException`.
        DivisionByZero,
        /// Throws for an object and the shape of the class that it is no instance of.
        ClassCast,
        /// Throws for an object that an array cannot hold.
        ArrayStore,
    }
}

impl Relation {
    /// Whether it holds between two values of `kind`, given as their bits.
    pub fn holds(self, kind: Kind, left: u64, right: u64) -> bool {
        let order = match kind {
            _ if self == Self::Below => left.partial_cmp(&right),
            Kind::Int | Kind::Reference => (left as i32).partial_cmp(&(right as i32)),
            Kind::Long => (left as i64).partial_cmp(&(right as i64)),
            Kind::Float => f32::from_bits(left as u32).partial_cmp(&f32::from_bits(right as u32)),
            Kind::Double => f64::from_bits(left).partial_cmp(&f64::from_bits(right)),
        };
        order.is_some_and(|order| match self {
            Self::Equal => order.is_eq(),
            Self::Less | Self::Below => order.is_lt(),
            Self::AtMost => order.is_le(),
        })
    }
}

impl Stored {
    /// That of a field's type, where `None` is a reference.
    pub fn of(base_type: Option<BaseType>) -> Self {
        match base_type {
            None => Self::Reference,
            Some(BaseType::Boolean | BaseType::Byte) => Self::Byte,
            Some(BaseType::Char) => Self::Char,
            Some(BaseType::Short) => Self::Short,
            Some(BaseType::Int) => Self::Int,
            Some(BaseType::Long) => Self::Long,
            Some(BaseType::Float) => Self::Float,
            Some(BaseType::Double) => Self::Double,
        }
    }

    /// That of an array instruction's elements.
    pub fn of_element(kind: ArrayKind) -> Self {
        match kind {
            ArrayKind::Byte => Self::Byte,
            ArrayKind::Char => Self::Char,
            ArrayKind::Short => Self::Short,
            ArrayKind::Int => Self::Int,
            ArrayKind::Long => Self::Long,
            ArrayKind::Float => Self::Float,
            ArrayKind::Double => Self::Double,
            ArrayKind::Reference => Self::Reference,
        }
    }

    /// The kind of a value that is loaded.
    pub fn kind(self) -> Kind {
        match self {
            Self::Byte | Self::Char | Self::Short | Self::Int => Kind::Int,
            Self::Long => Kind::Long,
            Self::Float => Kind::Float,
            Self::Double => Kind::Double,
            Self::Reference => Kind::Reference,
        }
    }

    /// The base-two logarithm of the size in bytes.
    pub fn shift(self) -> u32 {
        match self {
            Self::Byte => 0,
            Self::Char | Self::Short => 1,
            Self::Int | Self::Float | Self::Reference => 2,
            Self::Long | Self::Double => 3,
        }
    }

    /// What a store and a load together do to a value, unless that is nothing.
    pub fn narrowing(self) -> Option<Unary> {
        match self {
            Self::Byte => Some(Unary::IntToByte),
            Self::Char => Some(Unary::IntToChar),
            Self::Short => Some(Unary::IntToShort),
            Self::Int | Self::Long | Self::Float | Self::Double | Self::Reference => None,
        }
    }
}

/// Where an access goes. The first inputs of its operation name the place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// A field of one input: an instance, or the mirror that holds a static field.
    Field(FieldId),
    /// An array and an `int` index within its bounds.
    Element,
    /// A primitive array or null, and a `long` offset in bytes.
    Bytes,
    /// Any object or null, and a `long` offset in bytes.
    Raw,
}

/// An access to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// Where it goes.
    pub location: Location,
    /// What is there.
    pub stored: Stored,
    /// How it is ordered.
    pub order: Order,
}

impl Access {
    /// The number of inputs that name the place.
    pub fn place_inputs(self) -> usize {
        if matches!(self.location, Location::Field(_)) { 1 } else { 2 }
    }

    /// Whether a load gives the same value until something writes there, as far as this thread need know.
    pub fn is_repeatable(self) -> bool {
        matches!(self.order, Order::Final | Order::Plain)
            && matches!(self.location, Location::Field(_) | Location::Element)
    }

    /// Whether this store can change what `load`, which is repeatable, reads.
    pub fn may_overwrite(self, load: Self) -> bool {
        match (self.location, load.location) {
            (Location::Raw, _) => true,
            (Location::Bytes, Location::Element) => load.stored != Stored::Reference,
            (mine, theirs) => mine == theirs && self.stored == load.stored,
        }
    }
}

/// What a node does with its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A value that its block is entered with.
    Parameter,
    /// The bits of a primitive, of which an `int` or a `float` has the low half, or the null reference.
    Constant(u64),
    /// A known object.
    Object(ObjectId),
    /// The `int` in the header of a class's instances.
    Shape(ClassId),
    /// The `long` by which a method is called.
    Method(MethodId),

    /// An operator with one operand.
    Unary(Unary),
    /// An operator with two operands. A divisor is not zero.
    Binary(Binary),
    /// One if the relation holds between the inputs, and otherwise zero.
    Test(Relation),
    /// The second input if the first is not zero, and otherwise the third.
    Select,

    /// The shape of an object.
    ShapeOf,
    /// The mirror of an object's class.
    MirrorOf,
    /// The length of an array.
    Length,
    /// Whether an object is an instance of the class.
    IsInstance(ClassId),
    /// Whether an array can hold a reference.
    CanHold,
    /// The bits that a `byte[]` or a `boolean[]` keeps of a value.
    ByteMask,
    /// The object that stands for the running thread.
    CurrentThread,

    /// Reads the place.
    Load(Access),
    /// Writes its last input to the place.
    Store(Access),
    /// Writes its last input if the place holds the one before, and gives what it held.
    CompareExchange(Access),
    /// Adds its last input to the place, and gives what it held.
    FetchAdd(Access),
    /// Writes its last input, and gives what the place held.
    Swap(Access),
    /// Whether two `byte[]`s have the same length and elements.
    SameBytes,
    /// Copies primitive elements: from an array and an index, to an array and an index, so many. All are in bounds.
    CopyElements(Stored),
    /// Orders the accesses around it.
    Fence(Order),

    /// A zeroed instance.
    New(ClassId),
    /// A zeroed array of the array class. It throws if its input is negative.
    NewArray(ClassId),
    /// Takes an object's monitor.
    Lock,
    /// Releases an object's monitor.
    Unlock,

    /// The method that a receiver selects. It exits if selection fails.
    Dispatch(CallId),
    /// Like `Dispatch`, for the resolved method in a second input.
    DispatchMember,
    /// Calls the method that is its first input with the others.
    Call,
    /// Calls the C function at its first word with the words after the second, and stores `errno` at the second unless
    /// that is zero. A reference and the offset after it make one word. The flag says that collections wait for it.
    Foreign(bool),
    /// Calls the VM.
    Routine(Routine),
    /// Tries the method's shortcut, which makes no frame. The flag says whether that writes to memory.
    Leaf(MethodId, bool),
    /// Whether the `Leaf` that is its input and comes just before it has done the method's work.
    LeafFinished,
    /// The exception, at the start of the block that [`End::Catch`](crate::End::Catch) leads it to.
    Caught,

    /// Exits to the interpreter unless its input's being other than zero is as given.
    Guard(bool, Reason),
    /// Exits to the interpreter.
    Exit(Reason),
    /// Stops if another thread has asked. At a method's entry it also checks the stack's depth.
    Poll,
    /// Holds the state in which a loop is entered, for the checks that are moved there.
    LoopEntry,
    /// Keeps its input reachable until here.
    KeepAlive,
}

/// What an operation does besides giving its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Nothing, and it is in no block.
    Constant,
    /// Nothing, and it is safe anywhere.
    Pure,
    /// Nothing, but it is safe only after the checks of its inputs.
    Checked,
    /// It reads memory.
    Reads(Access),
    /// It writes memory.
    Writes(Access),
    /// It makes an object.
    Allocates,
    /// It can leave for the interpreter, and changes nothing.
    Exits,
    /// It keeps its place, and changes no memory.
    Stays,
    /// Afterwards any memory may have changed.
    Clobbers,
}

impl Op {
    /// The one description of each operation: its effect, and whether the thread can stop in it for a collection.
    #[inline(always)]
    fn description(self) -> (Effect, bool) {
        use Effect::*;
        match self {
            Self::Constant(_) | Self::Object(_) | Self::Shape(_) | Self::Method(_) => (Constant, false),
            Self::Binary(operator) if operator.can_fail() => (Checked, false),
            Self::Unary(_) | Self::Binary(_) | Self::Test(_) | Self::Select => (Pure, false),
            Self::ShapeOf | Self::MirrorOf | Self::Length | Self::IsInstance(_) => (Checked, false),
            Self::CanHold | Self::ByteMask | Self::CurrentThread => (Checked, false),
            Self::Load(Access { order: Order::Acquire | Order::Volatile, .. }) => (Clobbers, false),
            Self::Load(Access { order: Order::Opaque, .. }) => (Stays, false),
            Self::Load(access) => (Reads(access), false),
            Self::Store(Access { order: Order::Volatile, .. }) => (Clobbers, false),
            Self::Store(access) => (Writes(access), false),
            Self::CopyElements(stored) => {
                (Writes(Access { location: Location::Bytes, stored, order: Order::Plain }), false)
            }
            Self::Fence(Order::Release) | Self::SameBytes => (Stays, false),
            Self::CompareExchange(_) | Self::FetchAdd(_) | Self::Swap(_) | Self::Fence(_) => (Clobbers, false),
            Self::New(_) | Self::NewArray(_) => (Allocates, true),
            Self::Lock | Self::Call | Self::Foreign(_) | Self::Routine(_) => (Clobbers, true),
            Self::Leaf(_, writes) => (if writes { Clobbers } else { Stays }, false),
            Self::Dispatch(_) | Self::DispatchMember | Self::Guard(..) | Self::Exit(_) => (Exits, false),
            Self::Poll => (Stays, true),
            Self::Parameter | Self::Unlock | Self::LeafFinished | Self::Caught => (Stays, false),
            Self::LoopEntry | Self::KeepAlive => (Stays, false),
        }
    }

    /// What it does besides giving its result.
    #[inline]
    pub fn effect(self) -> Effect {
        self.description().0
    }

    /// Whether the thread can stop in it, so that objects move and its frame is looked at.
    #[inline]
    pub fn can_stop(self) -> bool {
        self.description().1
    }

    /// Whether it always calls code that preserves no register, and that may throw.
    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::Foreign(_) | Self::Routine(_))
    }

    /// Whether its node has a frame state.
    pub fn has_state(self) -> bool {
        self.can_stop() || self.effect() == Effect::Exits || self == Self::LoopEntry
    }

    /// Whether it is a constant.
    #[inline]
    pub fn is_constant(self) -> bool {
        self.effect() == Effect::Constant
    }
}
