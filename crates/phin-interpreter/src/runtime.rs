//! What the interpreter needs from the VM above it.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;

use phin_classfile::{BaseType, Bci, Instruction, PoolIndex};
use phin_heap::Local;
use phin_linker::LinkageError;

use crate::{Action, Arguments, Binary, Class, CodeStore, Field, JavaResult, Linked, Method, Thread, Thrown, Unary};

/// The VM, as the interpreter sees it. A method that takes the thread may run Java code and stop for a collection;
/// the others must do neither.
pub trait Runtime: Send + Sync {
    /// Resolves what `instruction`, at `bci` in `method`, refers to. It does not initialize anything. Threads that race
    /// to link one instruction must get the same answer.
    fn link(&self, thread: &mut Thread, method: Method, bci: Bci, instruction: Instruction<'_>) -> JavaResult<Action>;

    /// Initializes `class` for `action` in `method`, or returns at once if this thread is already doing so.
    fn initialize(&self, thread: &mut Thread, class: Class, method: Method, action: &Action) -> JavaResult<()>;

    /// Resolves the class that an exception handler of `holder` names.
    fn catch_class(&self, thread: &mut Thread, holder: Class, index: PoolIndex) -> JavaResult<Class>;

    /// Makes the exception for `fault`, and leaves it pending.
    fn raise(&self, thread: &mut Thread, fault: Fault) -> Thrown;

    /// The function that stands for a method without bytecode. It is asked until it succeeds, and again after
    /// [`MethodState::unbind`](crate::MethodState::unbind).
    fn bind(&self, thread: &mut Thread, method: Method) -> JavaResult<NativeFn>;

    /// Takes a monitor that was not free, or [abandons](Thread::abandon_frames) the frames that want it.
    fn contend(&self, thread: &mut Thread, object: Local) {
        thread.monitor_enter(object);
    }

    /// Does what [`Thread::request_attention`] was called for.
    fn attend(&self, _thread: &mut Thread) -> JavaResult<()> {
        Ok(())
    }

    /// What runs in place of `method`'s own code, if anything. It is asked once.
    fn substitute(&self, _method: Method) -> Substitute {
        Substitute::default()
    }

    /// Where the baseline code of `method` is kept between processes. It is asked once, when the method needs that code.
    fn code_store(&self, _method: Method) -> Option<&dyn CodeStore> {
        None
    }

    /// Tells of an instruction of baseline code that has been linked, as [`Thread::link_ahead`] could have done.
    fn linked(&self, _link: Linked, _instruction: Instruction<'_>, _action: &Action) {}

    /// Whether the class library has a say in inlining `method`.
    fn inlining(&self, _method: Method) -> Inlining {
        Inlining::IfWorthwhile
    }

    /// Whether optimized code may assume that `field` keeps its value.
    fn constancy(&self, _field: Field) -> Constancy {
        Constancy::Mutable
    }

    /// Whether `method` and its callees may go on a little past the stack's limit, to finish a critical section.
    fn may_use_reserved_stack(&self, _method: Method) -> bool {
        false
    }
}

/// The body of a native method. Its handles are released when it returns, and its result is the bits of a slot.
pub type NativeFn = fn(&mut Thread, Method, Arguments) -> JavaResult<u64>;

/// A shortcut that is tried before a method, with no frame. It cannot collect, block or throw; when it would have to,
/// it changes nothing and returns `None`, and the method runs.
pub type LeafFn = fn(&Thread, Arguments) -> Option<u64>;

/// How a method differs from what its class file says.
#[derive(Clone, Copy, Default)]
pub struct Substitute {
    /// Tried first.
    pub leaf: Option<LeafFn>,
    /// What the optimizing translation may assume about it.
    pub intrinsic: Option<Intrinsic>,
    /// It is [bound](Runtime::bind) like a native method, even if it has bytecode.
    pub is_native: bool,
}

/// Methods whose meaning the interpreter knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// The root constructor, which does nothing unless the object has a finalizer.
    ObjectInit,
    /// The mirror of its receiver's class.
    GetClass,
    /// Whether its argument is an instance of the class that its receiver mirrors.
    IsInstance,
    /// Keeps its argument reachable, and does nothing else.
    KeepAlive,
    /// Returns the bits of its argument as another type.
    Reinterpret,
    /// Orders memory accesses as every access here already does.
    WeakFence,
    /// Whether the translation knows its argument to be a constant.
    IsConstant,
    /// Continues as the code of its receiver, a method handle.
    InvokeBasic,
    /// A static method that computes this of its argument.
    Unary(Unary),
    /// A static method that computes this of its arguments.
    Binary(Binary),
    /// Reads a value of this type, where `None` is a reference, at the object and the offset that follow its receiver.
    RawLoad(Option<BaseType>),
    /// Writes its last argument likewise, with no fence.
    RawStore(BaseType),
}

/// A class library's advice on inlining a method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inlining {
    /// Whatever its size.
    Always,
    /// If it is small, or hot and not large.
    IfWorthwhile,
    /// It keeps its own frame.
    Never,
}

/// Whether a field's value can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constancy {
    /// At any time.
    Mutable,
    /// Not once its object is constructed or its class initialized.
    Final,
    /// Not once it is other than zero or null. The same goes for the elements of an array that it holds.
    Stable,
}

/// An exception that an instruction throws by itself.
#[derive(Debug)]
pub enum Fault {
    /// `NullPointerException`.
    NullPointer,
    /// `ArrayIndexOutOfBoundsException`.
    ArrayIndex {
        /// The index that was used.
        index: i32,
        /// The array's length.
        length: u32,
    },
    /// `ArithmeticException`.
    DivisionByZero,
    /// `NegativeArraySizeException`, with the size.
    NegativeArraySize(i32),
    /// `ClassCastException`.
    ClassCast {
        /// The object's class.
        from: Class,
        /// The class that it was cast to.
        to: Class,
    },
    /// `ArrayStoreException`, with the class of the value.
    ArrayStore(Class),
    /// `IllegalMonitorStateException`.
    IllegalMonitorState,
    /// `OutOfMemoryError`, because the heap is full.
    OutOfMemory,
    /// `OutOfMemoryError`, because no array may be that long.
    ArrayTooLong,
    /// `StackOverflowError`. No Java code can run to construct it.
    StackOverflow,
    /// A `ret` whose return address was moved by another subroutine in a way that is not supported.
    StrayReturn,
    /// Selection failed.
    Linkage(LinkageError),
}

/// Where a method handle's code is found: the offsets of the fields that lead there.
#[derive(Clone, Copy, Debug)]
pub struct HandleLayout {
    /// From a method handle to its form.
    pub form: u16,
    /// From a form to its member.
    pub entry: u16,
    /// From a member to the address of its [`Method`], a `long`.
    pub target: u16,
}

/// What all threads of one VM share.
pub struct Machine {
    pub(crate) runtime: Box<dyn Runtime>,
    pub(crate) handle_layout: OnceLock<HandleLayout>,
    pub(crate) next_selector: AtomicU32,
    pub(crate) hot_threshold: u32,
}

impl Machine {
    /// How many calls, or iterations of one loop, make a method worth translating again.
    pub const DEFAULT_HOT_THRESHOLD: u32 = 3000;

    /// A machine that optimizes a method after `hot_threshold` calls or iterations.
    pub fn new(runtime: impl Runtime + 'static, hot_threshold: u32) -> Self {
        let (handle_layout, next_selector) = (OnceLock::new(), AtomicU32::new(1));
        Self { runtime: Box::new(runtime), handle_layout, next_selector, hot_threshold: hot_threshold.max(1) }
    }

    /// Must come before any method handle is invoked. Later calls change nothing.
    pub fn set_handle_layout(&self, layout: HandleLayout) {
        self.handle_layout.get_or_init(|| layout);
    }

    /// The further calls after which a method's profile is taken to be complete.
    pub(crate) fn final_threshold(&self) -> u32 {
        self.hot_threshold.saturating_mul(5)
    }

    pub(crate) fn handle_layout(&self) -> HandleLayout {
        *self.handle_layout.get().expect("the runtime describes method handles before it links a call of one")
    }

    pub(crate) fn substitute(&self, method: Method) -> Substitute {
        *method.attachment().active().substitute.get_or_init(|| self.runtime.substitute(method))
    }
}
