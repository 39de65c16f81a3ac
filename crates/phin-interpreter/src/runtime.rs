//! What the interpreter needs from the VM above it.

use std::num::NonZeroU32;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use parking_lot::Mutex;
use phin_classfile::{BaseType, Bci, Instruction, PoolIndex};
use phin_heap::{Local, Obj};
use phin_ir::Order;
use phin_ir::operators::{Binary, Unary};
use phin_linker::LinkageError;

use crate::compiled::Installed;
use crate::{
    Action, Arguments, Class, CodeMemory, CodeStore, Compiled, Field, JavaResult, Linked, Method, Request, Thread,
    Thrown, Withdrawal,
};

/// The VM, as the interpreter sees it. A method that takes the thread may run Java code and stop for a collection;
/// the others must do neither.
pub trait Runtime: Send + Sync {
    /// Resolves what `instruction`, at `bci` in `method`, refers to. It does not initialize anything. Threads that race
    /// to link one instruction must get the same answer.
    fn link(&self, thread: &mut Thread, method: Method, bci: Bci, instruction: Instruction<'_>) -> JavaResult<Action>;

    /// Does what [`link`](Self::link) would, if that runs no Java code, loads nothing and cannot fail.
    fn link_quietly(&self, _thread: &mut Thread, _method: Method, _bci: Bci, _: Instruction<'_>) -> Option<Action> {
        None
    }

    /// Initializes `class` for `action` in `method`, or returns at once if this thread is already doing so.
    fn initialize(&self, thread: &mut Thread, class: Class, method: Method, action: &Action) -> JavaResult<()>;

    /// Resolves the class that an exception handler of `holder` names.
    fn catch_class(&self, thread: &mut Thread, holder: Class, index: PoolIndex) -> JavaResult<Class>;

    /// Makes the exception for `fault`, and leaves it pending.
    fn raise(&self, thread: &mut Thread, fault: Trap) -> Thrown;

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

    /// Where the translated code of `method` is kept between processes. It is asked once, when the method needs that code.
    fn code_store(&self, _method: Method) -> Option<&dyn CodeStore> {
        None
    }

    /// Tells of an instruction that has been linked, as [`Thread::link_ahead`] could have done.
    fn linked(&self, _link: Linked, _instruction: Instruction<'_>, _action: &Action) {}

    /// Asks for compiled code, which is given to [`Thread::install`] now or later. The same is not asked twice.
    fn compile(&self, _thread: &mut Thread, _request: Request) {}

    /// Tells of something that has no compiled code and is running, long before it is worth compiling and then less and
    /// less often. Code that an earlier process has made can be installed for it.
    fn warming(&self, _thread: &mut Thread, _request: Request) {}

    /// Tells of compiled code that will be entered no more.
    fn withdrawn(&self, _code: &Compiled, _why: Withdrawal) {}

    /// Whether the class library has a say in inlining `method`.
    fn inlining(&self, _method: Method) -> Inlining {
        Inlining::IfWorthwhile
    }

    /// The class of a primitive type, if there is one.
    fn primitive(&self, _base_type: BaseType) -> Option<Class> {
        None
    }

    /// Whether compiled code may assume that `field` keeps its value.
    fn constancy(&self, _field: Field) -> Constancy {
        Constancy::Mutable
    }

    /// How compiled code can itself make the call that an [`Intrinsic::Foreign`] makes for `entry_point`, if it can.
    fn foreign_call(&self, _entry_point: Obj<'_>) -> Option<ForeignCall> {
        None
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
    /// What the compiler may assume about it.
    pub intrinsic: Option<Intrinsic>,
    /// It is [bound](Runtime::bind) like a native method, even if it has bytecode.
    pub is_native: bool,
}

/// Methods whose meaning the compiler knows.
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
    /// Orders memory accesses.
    Fence(Order),
    /// The object in the thread's [handle](Thread::set_current_thread_handle).
    CurrentThread,
    /// Returns its first argument if that is an index below its second, and otherwise throws.
    CheckIndex,
    /// Gives the object for a primitive, which is one of a table for small values and otherwise new.
    Box,
    /// Whether the compiler knows its argument to be a constant.
    IsConstant,
    /// Continues as the code of its receiver, a method handle.
    InvokeBasic,
    /// A static method that computes this of its argument.
    Unary(Unary),
    /// A static method that computes this of its arguments.
    Binary(Binary),
    /// Reads a value of this type, where `None` is a reference, at the object and the offset that follow its receiver.
    RawLoad(Option<BaseType>, Order),
    /// Writes its last argument likewise.
    RawStore(Option<BaseType>, Order),
    /// Writes its last argument if the place holds the one before, and returns whether it did.
    CompareAndSet(Option<BaseType>),
    /// Does the same, and returns what the place held.
    CompareAndExchange(Option<BaseType>),
    /// Adds its last argument to the place, and returns what that held.
    GetAndAdd(Option<BaseType>),
    /// Writes its last argument, and returns what the place held.
    GetAndSet(Option<BaseType>),
    /// Makes a zeroed instance of the class that its argument mirrors.
    AllocateInstance,
    /// Makes an array of the component that its first argument mirrors.
    NewArray,
    /// Whether its two arguments, which are `byte[]`s, have the same length and elements.
    SameBytes,
    /// `System.arraycopy`.
    ArrayCopy,
    /// The mirror of the class whose method called the calling one, passing over reflection and method handles.
    CallerClass,
    /// Calls a C function in the way that its last argument, the *entry point*, describes.
    Foreign,
    /// Its leaf function writes no memory that Java code reads.
    Pure,
}

/// A call of a C function whose arguments and result each take one register, as the system's convention orders them.
///
/// Its *words* are the method's arguments before the entry point. An array and the offset after it make one word, an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ForeignCall {
    /// The position of the word that is the function's address.
    pub function: usize,
    /// That of the word which is the address at which `errno` is wanted.
    pub errno: Option<usize>,
    /// That of the word which only tells a variadic function how many vector registers are used.
    pub vector_count: Option<usize>,
    /// Collections wait for the function.
    pub is_critical: bool,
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
    /// It is not even compiled, since the runtime [reads its arguments](Thread::reference_argument).
    Interpreted,
}

/// Whether a field's value can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constancy {
    /// At any time.
    Mutable,
    /// Not once its object is constructed or its class initialized.
    Final,
    /// Not once it is other than zero or null. The same goes for the elements of an array that it holds, to as many
    /// dimensions as its type declares.
    Stable,
    /// Seldom, so code may test that it has not.
    Seldom,
    /// At any time, and code must see a change once it has polled.
    Watched,
}

/// An exception that an instruction throws by itself.
#[derive(Debug)]
pub enum Trap {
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
#[derive(Clone, Copy, Debug, Hash)]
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
    /// The calls that make a method worth compiling.
    pub(crate) threshold: u64,
    pub(crate) code_memory: OnceLock<CodeMemory>,
    pub(crate) installed: Mutex<Installed>,
    pub(crate) retired_bytes: AtomicUsize,
    pub(crate) deoptimizations: AtomicUsize,
    exit_period: OnceLock<NonZeroU32>,
    pub(crate) exit_chances: AtomicU32,
    pub(crate) debugger: OnceLock<&'static dyn crate::Debugger>,
}

impl Machine {
    /// How many calls make a method worth compiling.
    pub const DEFAULT_THRESHOLD: u32 = 2000;
    /// A counter is looked at once in so many counts at most.
    const PERIOD: u64 = 128;

    /// A machine that asks for a method to be compiled after `threshold` calls, or never.
    pub fn new(runtime: impl Runtime + 'static, threshold: Option<u32>) -> Self {
        Self {
            runtime: Box::new(runtime),
            handle_layout: OnceLock::new(),
            next_selector: AtomicU32::new(1),
            threshold: threshold.map_or(u64::MAX, |calls| calls.max(1).into()),
            code_memory: OnceLock::new(),
            installed: Mutex::default(),
            retired_bytes: AtomicUsize::new(0),
            deoptimizations: AtomicUsize::new(0),
            exit_period: OnceLock::new(),
            exit_chances: AtomicU32::new(0),
            debugger: OnceLock::new(),
        }
    }

    /// How many compiled frames the interpreter has taken over.
    pub fn deoptimizations(&self) -> usize {
        self.deoptimizations.load(std::sync::atomic::Ordering::Relaxed)
    }

    /// For testing: every `period`th guard exits although it holds, and at every `period`th call out of compiled code
    /// the thread's waiting frames move to the interpreter. It must come before anything is compiled.
    pub fn set_exit_period(&self, period: NonZeroU32) {
        _ = self.exit_period.set(period);
    }

    /// What [`set_exit_period`](Self::set_exit_period) was given.
    #[inline]
    pub fn exit_period(&self) -> Option<u32> {
        self.exit_period.get().map(|period| period.get())
    }

    /// What the machine asks of the VM.
    pub fn runtime(&self) -> &dyn Runtime {
        &*self.runtime
    }

    /// Must come before any method handle is invoked. Later calls change nothing.
    pub fn set_handle_layout(&self, layout: HandleLayout) {
        self.handle_layout.get_or_init(|| layout);
    }

    pub(crate) fn period_mask(&self) -> u64 {
        if self.threshold == u64::MAX { u64::MAX } else { (1 << self.threshold.min(Self::PERIOD).ilog2()) - 1 }
    }

    /// What [`set_handle_layout`](Self::set_handle_layout) was given.
    pub fn handle_layout(&self) -> HandleLayout {
        *self.handle_layout.get().expect("the runtime describes method handles before it links a call of one")
    }

    /// The same, unless no method handle has been linked yet.
    pub fn handle_layout_if_known(&self) -> Option<HandleLayout> {
        self.handle_layout.get().copied()
    }

    /// What the runtime has in place of `method`.
    pub fn substitute(&self, method: Method) -> Substitute {
        *method.attachment().active().substitute.get_or_init(|| self.runtime.substitute(method))
    }
}
