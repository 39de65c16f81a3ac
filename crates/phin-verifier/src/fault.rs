//! Why verification fails, as data, and the Java error that HotSpot throws for it.

use std::fmt;

use phin_classfile::{Bci, ClassFile, Method, MethodDescriptor, Mutf8, Mutf8Buf, Opcode};

use crate::names::Name;
use crate::problem::Problem;
use crate::trace::SlotType;

/// Why a class could not be verified.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure<E> {
    /// The class breaks a rule.
    #[error(transparent)]
    Fault(Fault),
    /// A class that verification needs cannot be loaded.
    #[error("{0}")]
    Hierarchy(E),
}

/// A value whose type does not fit where it is used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// The value's type.
    pub found: SlotType,
    /// The type that it should be assignable to.
    pub expected: SlotType,
}

/// A rule that a method breaks.
///
/// It displays as the first line of HotSpot's message. The alternate form, `{:#}`, adds the place and the reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    finding: Finding,
    inferred: bool,
    is_format_error: bool,
    class: Mutf8Buf,
    method: Mutf8Buf,
    descriptor: Mutf8Buf,
    opcode: Option<Opcode>,
}

/// A fault as the code that finds it knows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Finding {
    pub(crate) problem: Problem,
    pub(crate) bci: Option<Bci>,
    pub(crate) mismatch: Option<Mismatch>,
}

/// Why the verification of a method stops.
pub(crate) enum Halt {
    Found(Finding),
    Hierarchy,
    /// Only when frames are computed: the superclass of this class is needed, and is not known.
    UnknownClass(Name),
    /// Only when frames are computed: this class is among its own superclasses.
    Circular(Name),
}

/// Errors are boxed so that a step that succeeds returns in registers.
pub(crate) type Step<T = ()> = Result<T, Box<Halt>>;

impl Halt {
    /// Places the finding at `bci`, unless it has a place.
    #[cold]
    pub(crate) fn at(mut self: Box<Self>, bci: Bci) -> Box<Self> {
        if let Self::Found(finding) = &mut *self {
            finding.bci.get_or_insert(bci);
        }
        self
    }
}

impl From<Problem> for Box<Halt> {
    #[cold]
    #[inline(never)]
    fn from(problem: Problem) -> Self {
        Self::new(Halt::Found(Finding { problem, bci: None, mismatch: None }))
    }
}

impl From<phin_classfile::Error> for Box<Halt> {
    #[cold]
    fn from(error: phin_classfile::Error) -> Self {
        Problem::Malformed(*error.kind()).into()
    }
}

#[inline(always)]
pub(crate) fn require(holds: bool, problem: impl FnOnce() -> Problem) -> Step {
    if holds { Ok(()) } else { Err(problem().into()) }
}

impl Fault {
    pub(crate) fn new(finding: Finding, class: &ClassFile<'_>, method: Method<'_, '_>, inferred: bool) -> Self {
        let opcode = |bci| method.code().ok()??.bytes.get(usize::from(bci)).copied().map(Opcode);
        Self(Box::new(Details {
            inferred,
            is_format_error: finding.problem.is_format_error(),
            class: class.name().into(),
            method: method.name().into(),
            descriptor: method.descriptor().into(),
            opcode: finding.bci.and_then(opcode),
            finding,
        }))
    }

    /// When a class of version 50 fails twice, HotSpot throws inference's error with type checking's message.
    pub(crate) fn confirmed_by(mut self, inferred: &Self) -> Self {
        self.0.is_format_error = inferred.0.is_format_error;
        self
    }

    /// The rule that is broken.
    pub fn problem(&self) -> Problem {
        self.0.finding.problem
    }

    /// The name of the class.
    pub fn class(&self) -> Mutf8<'_> {
        self.0.class.as_mutf8()
    }

    /// The name of the method.
    pub fn method(&self) -> Mutf8<'_> {
        self.0.method.as_mutf8()
    }

    /// The descriptor of the method.
    pub fn descriptor(&self) -> Mutf8<'_> {
        self.0.descriptor.as_mutf8()
    }

    /// The instruction at fault, unless the fault is in one of the method's tables.
    pub fn bci(&self) -> Option<Bci> {
        self.0.finding.bci
    }

    /// The types that do not fit, if that is the fault.
    pub fn mismatch(&self) -> Option<&Mismatch> {
        self.0.finding.mismatch.as_ref()
    }

    /// The internal name of the Java error's class.
    pub fn java_class(&self) -> &'static str {
        if self.0.is_format_error { "java/lang/ClassFormatError" } else { "java/lang/VerifyError" }
    }

    fn dotted_class(&self) -> String {
        self.class().to_string().replace('/', ".")
    }

    /// The method as Java source would declare it.
    fn declaration(&self) -> Option<String> {
        Some(MethodDescriptor::parse(self.descriptor())?.declaration(format_args!(
            "{}.{}",
            self.dotted_class(),
            self.method()
        )))
    }

    fn write_details(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(bci) = self.bci() else { return Ok(()) };
        let instruction = self.0.opcode.map_or("<invalid>", Opcode::mnemonic);
        let (class, method, descriptor) = (self.class(), self.method(), self.descriptor());
        write!(f, "\nException Details:\n  Location:\n    {class}.{method}{descriptor} @{bci}: {instruction}\n")?;
        match self.mismatch() {
            Some(Mismatch { found, expected }) => {
                writeln!(f, "  Reason:\n    Type {found:#} is not assignable to {expected:#}")
            }
            None => Ok(()),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let problem = self.problem();
        if self.0.inferred {
            let (class, method, descriptor) = (self.class(), self.method(), self.descriptor());
            return write!(f, "(class: {class}, method: {method} signature: {descriptor}) {problem}");
        }
        f.write_str(&problem.to_string().replace("{class}", &self.dotted_class()))?;
        match self.declaration() {
            Some(method) if problem.is_format_error() && !matches!(problem, Problem::UnreadableStackMap(_)) => {
                write!(f, " in method '{method}'")
            }
            _ if f.alternate() => self.write_details(f),
            _ => Ok(()),
        }
    }
}

impl std::error::Error for Fault {}
