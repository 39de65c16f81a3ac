//! Generic signatures (JVMS 4.7.9.1), as trees that borrow their names.
//!
//! Each displays as Java source would write it, and `encode` gives back the form that a class file holds.
//!
//! ```
//! use phin_classfile::Mutf8;
//! use phin_classfile::signature::MethodSignature;
//!
//! let text = Mutf8::from_ascii("<T:Ljava/lang/Number;>(Ljava/util/List<+TT;>;I)[TT;");
//! let signature = MethodSignature::parse(text)?;
//! assert_eq!(
//!     signature.declaration("first"),
//!     "<T extends java.lang.Number> T[] first(java.util.List<? extends T>, int)"
//! );
//! assert_eq!(signature.encode().as_mutf8(), text);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod display;
mod encode;
mod grammar;

pub(crate) use encode::Encoder;

use crate::descriptor::BaseType;
use crate::mutf8::{Mutf8, Mutf8Buf};

/// How deep type arguments may nest. The limit bounds the parser's recursion.
pub const MAX_NESTING: usize = 128;

/// Text that is not a signature of the kind that was asked for. Offsets count from the start of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SignatureError {
    /// The grammar does not allow the byte at this offset, or does not allow the text to end there.
    #[error("the signature is malformed at byte {0}")]
    Malformed(usize),
    /// The type at this offset is nested deeper than [`MAX_NESTING`].
    #[error("the signature nests type arguments more than {MAX_NESTING} deep, at byte {0}")]
    NestedTooDeeply(usize),
}

/// A type: `JavaTypeSignature`. It is also the signature of a field, local variable or record component.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeSignature<'a> {
    /// A primitive.
    Base(BaseType),
    /// A class or interface.
    Class(ClassType<'a>),
    /// A type variable, by its name.
    Variable(Mutf8<'a>),
    /// An array of this many dimensions, of an element that is no array.
    Array(usize, Box<TypeSignature<'a>>),
}

/// A class or interface with its type arguments: `ClassTypeSignature`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClassType<'a> {
    /// The outermost class that is written, named with its package: `java/util/Map`.
    pub outer: SimpleClassType<'a>,
    /// The member classes that lead from it to the one that is meant, each by its simple name. Compilers use them only
    /// after a class that has arguments.
    pub members: Vec<SimpleClassType<'a>>,
}

/// One class of a [`ClassType`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SimpleClassType<'a> {
    /// Its name.
    pub name: Mutf8<'a>,
    /// Its type arguments, if it has any.
    pub arguments: Vec<TypeArgument<'a>>,
}

/// A type argument.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeArgument<'a> {
    /// `?`
    Any,
    /// `T`
    Exact(TypeSignature<'a>),
    /// `? extends T`
    Extends(TypeSignature<'a>),
    /// `? super T`
    Super(TypeSignature<'a>),
}

/// A type parameter of a class or method.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TypeParameter<'a> {
    /// Its name.
    pub name: Mutf8<'a>,
    /// The bound that is a class or a variable, if it has one.
    pub class_bound: Option<TypeSignature<'a>>,
    /// The bounds that are interfaces.
    pub interface_bounds: Vec<TypeSignature<'a>>,
}

/// The signature of a class or interface.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClassSignature<'a> {
    /// Its type parameters.
    pub type_parameters: Vec<TypeParameter<'a>>,
    /// Its superclass.
    pub superclass: ClassType<'a>,
    /// Its direct superinterfaces.
    pub interfaces: Vec<ClassType<'a>>,
}

/// The signature of a method.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MethodSignature<'a> {
    /// Its type parameters.
    pub type_parameters: Vec<TypeParameter<'a>>,
    /// The types of its parameters. A compiler may leave out those that the source does not declare.
    pub parameters: Vec<TypeSignature<'a>>,
    /// Its return type; `None` for `void`.
    pub result: Option<TypeSignature<'a>>,
    /// What it throws. A compiler leaves this empty unless it has a type variable.
    pub throws: Vec<TypeSignature<'a>>,
}

/// Gives a kind of signature its `parse` and `encode`.
macro_rules! codec {
    ($($signature:ident by $rule:ident),*) => {$(
        impl<'a> $signature<'a> {
            /// Parses the whole text.
            pub fn parse(text: Mutf8<'a>) -> Result<Self, SignatureError> {
                grammar::whole(text, grammar::$rule)
            }

            /// The form that a class file holds.
            pub fn encode(&self) -> Mutf8Buf {
                Encoder::run(&|_| None, |encoder| encoder.$rule(self))
            }
        }
    )*};
}

codec!(TypeSignature by type_signature, ClassSignature by class_signature, MethodSignature by method_signature);
