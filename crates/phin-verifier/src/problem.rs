//! The rules that code can break, each with HotSpot's words for it.

use phin_classfile::{Bci, ErrorKind, Local, Opcode, PoolIndex};

/// What is wrong with a method. The first group comes from type checking and the second from type inference,
/// which HotSpot words differently. In messages, `{class}` stands for the class being verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum Problem {
    #[error("Method is too complex to verify")]
    TooComplex,
    #[error("Class has not passed the format checks: {0}")]
    Malformed(ErrorKind),

    #[error("Bad instruction")]
    UndecodableInstruction,
    #[error("Bad instruction: {:02x}", .0.0)]
    ForbiddenInstruction(Opcode),
    #[error("Bad wide instruction")]
    WideRet,
    #[error("Illegal exception table {0} {1}")]
    HandlerBoundary(&'static str, Bci),
    #[error("Illegal local variable table {0} {1}")]
    VariableBoundary(&'static str, u32),
    #[error("Catch type is not a subclass of Throwable in exception handler {0}")]
    CatchType(Bci),
    #[error("StackMapTable format error: {0}")]
    UnreadableStackMap(&'static str),
    #[error("StackMapTable format error: {0}")]
    UnfitStackMap(&'static str),
    #[error("StackMapTable error: bad offset")]
    FrameOffset,
    #[error("Expecting a stack map frame")]
    NoFrameAfterJump,
    #[error("Expecting a stackmap frame at branch target {0}")]
    NoFrameAtTarget(Bci),
    #[error("Illegal target of jump or branch (bci {0} + offset {1})")]
    FarTarget(Bci, i32),
    #[error("Instruction type does not match stack map")]
    FrameMismatch,
    #[error("Inconsistent stackmap frames at branch target {0}")]
    TargetMismatch(Bci),
    #[error("Stack map does not match the one at exception handler {0}")]
    HandlerMismatch(Bci),
    #[error("Control flow falls through code end")]
    FallsThroughEnd,
    #[error("Operand stack underflow")]
    StackUnderflow,
    #[error("Operand stack overflow")]
    StackOverflow,
    #[error("Bad type on operand stack")]
    OperandType,
    #[error("Bad type on operand stack in {0}")]
    OperandTypeIn(Opcode),
    #[error("Local variable table overflow")]
    LocalOverflow,
    #[error("get long/double overflows locals")]
    WideLocalOverflow,
    #[error("Bad local variable type")]
    LocalType,
    #[error("Illegal constant pool index {} in class {{class}}", .0.0)]
    ConstantIndex(PoolIndex),
    #[error("Illegal type at constant pool entry {} in class {{class}}", .0.0)]
    ConstantKind(PoolIndex),
    #[error("Nonzero padding byte in lookupswitch or tableswitch")]
    SwitchPadding,
    #[error("Bad lookupswitch instruction")]
    SwitchOrder,
    #[error("Method expects a return value")]
    MissingResult,
    #[error("Method does not expect a return value")]
    UnexpectedResult,
    #[error("Bad return type")]
    ResultType,
    #[error("Constructor must call super() or this() before return")]
    ReturnsUninitialized,
    #[error("Illegal new instruction")]
    NewOfArray,
    #[error("Illegal newarray instruction")]
    NewArrayType,
    #[error("Illegal anewarray instruction, array has more than 255 dimensions")]
    TooManyDimensions,
    #[error("Illegal constant pool index in multianewarray instruction")]
    MultiArrayOfClass,
    #[error("Illegal dimension in multianewarray instruction: {0}")]
    MultiArrayDimensions(u8),
    #[error("Expecting reference to class in class {{class}} at constant pool index {}", .0.0)]
    FieldOfArray(PoolIndex),
    #[error("Bad access to protected data in {0}")]
    ProtectedAccess(Opcode),
    #[error("Bad access to protected <init> method")]
    ProtectedConstructor,
    #[error("Inconsistent args count operand in invokeinterface")]
    InterfaceCount,
    #[error("Fourth operand byte of invokeinterface must be zero")]
    InterfacePadding,
    #[error("Third and fourth operand bytes of invokedynamic must be zero")]
    DynamicPadding,
    #[error("Illegal call to internal method")]
    InternalMethod,
    #[error("Bad invokespecial instruction: current class isn't assignable to reference class.")]
    SpecialOfUnrelated,
    #[error("Bad invokespecial instruction: interface method reference is in an indirect superinterface.")]
    SpecialOfIndirectInterface,
    #[error("Bad invokespecial instruction: interface method to invoke is not in a direct superinterface.")]
    SpecialOfOtherInterface,
    #[error("Bad <init> method call")]
    ConstructorOfUnrelated,
    #[error("Call to wrong <init> method")]
    ConstructorOfOtherClass,
    #[error("Bad operand type when invoking <init>")]
    AlreadyInitialized,
    #[error("Return type must be void in <init> method")]
    ConstructorResult,

    #[error("Illegal instruction found at offset {0}")]
    IllegalInstruction(Bci),
    #[error("Code stops in the middle of instruction  starting at offset {0}")]
    TruncatedInstruction(Bci),
    #[error("invokedynamic bytecode is not supported in this class file version")]
    DynamicTooEarly,
    #[error("Illegal target of jump or branch")]
    IllegalTarget,
    #[error("Illegal default target in switch")]
    IllegalDefault,
    #[error("Illegal branch in tableswitch")]
    IllegalCase,
    #[error("Non zero padding bytes in switch")]
    NonzeroPadding,
    #[error("Unsorted lookup switch")]
    UnsortedSwitch,
    #[error("Illegal constant pool index")]
    IllegalIndex,
    #[error("Illegal type in constant pool")]
    IllegalConstant,
    #[error("Illegal local variable number")]
    IllegalLocal,
    #[error("Must call initializers using invokespecial")]
    ConstructorNotSpecial,
    #[error("Illegal use of nonvirtual function call")]
    IllegalSpecial,
    #[error("Inconsistent args_size for invokeinterface")]
    InconsistentCount,
    #[error("Array with too many dimensions")]
    ArrayTooDeep,
    #[error("Illegal creation of multi-dimensional array")]
    IllegalNew,
    #[error("Illegal dimension argument")]
    IllegalDimension,
    #[error("Bad type passed to newarray")]
    IllegalArrayType,
    #[error("Illegal exception table {0}")]
    IllegalHandler(&'static str),
    #[error("catch_type not a subclass of Throwable")]
    IllegalCatchType,
    #[error("Stack size too large")]
    StackTooLarge,
    #[error("Unable to pop operand off an empty stack")]
    EmptyStack,
    #[error("Expecting to find {0} on stack")]
    Expecting(&'static str),
    #[error("Attempt to split long or double on the stack")]
    SplitValue,
    #[error("Accessing value from uninitialized register {0}")]
    UnsetRegister(Local),
    #[error("Accessing value from uninitialized register pair {first}/{}", u32::from(.first.0) + 1)]
    UnsetRegisterPair { first: Local },
    #[error("Register {0} contains wrong type")]
    RegisterType(Local),
    #[error("Register pair {first}/{} contains wrong type", u32::from(.first.0) + 1)]
    RegisterPairType { first: Local },
    #[error("Cannot load return address from register {0}")]
    LoadsReturnAddress(Local),
    #[error("Constructor must call super() or this()")]
    Unconstructed,
    #[error("Cannot return normally")]
    ReturnsFromFailedConstructor,
    #[error("Wrong return type in function")]
    WrongResult,
    #[error("Incompatible type for getting or setting field")]
    IncompatibleOwner,
    #[error("Bad type in putfield/putstatic")]
    IncompatibleValue,
    #[error("Bad access to protected data")]
    ProtectedData,
    #[error("Can only throw Throwable objects")]
    NotThrowable,
    #[error("Call to wrong initialization method")]
    WrongConstructor,
    #[error("Incompatible object argument for {0}")]
    IncompatibleReceiver(&'static str),
    #[error("Incompatible argument to function")]
    IncompatibleArgument,
    #[error("Uninitialized object on stack at creating point")]
    RepeatedNew,
    #[error("Falling off the end of the code")]
    FallsOffEnd,
    #[error("Inconsistent stack height {0} != {1}")]
    StackHeights(usize, usize),
    #[error("Mismatched stack types")]
    StackTypes,
    #[error("Recursive call to jsr entry")]
    RecursiveSubroutine,
    #[error("Multiple returns to single jsr")]
    SecondReturn,
    #[error("Illegal return from subroutine")]
    ReturnOutsideSubroutine,
}

impl Problem {
    /// Whether HotSpot throws `ClassFormatError` for it, rather than `VerifyError`.
    pub(crate) fn is_format_error(self) -> bool {
        matches!(
            self,
            Self::Malformed(_)
                | Self::HandlerBoundary(..)
                | Self::VariableBoundary(..)
                | Self::UnreadableStackMap(_)
                | Self::UnfitStackMap(_)
                | Self::IllegalHandler(_)
        )
    }
}
