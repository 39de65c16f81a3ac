//! The grammar of JVMS 4.7.9.1, a function for each rule.
//!
//! One byte decides every choice, and `cut` then commits to it, so parsing takes linear time and an error stands where
//! the text goes wrong.

use nom::branch::alt;
use nom::bytes::complete::{is_not, take_while1};
use nom::character::complete::char;
use nom::combinator::{all_consuming, cut, opt, recognize, value};
use nom::error::{Error, ErrorKind};
use nom::multi::{many0, many0_count, many1};
use nom::number::complete::u8 as byte;
use nom::sequence::{preceded, terminated};
use nom::{IResult, Parser};

use super::{
    ClassSignature, ClassType, MAX_NESTING, MethodSignature, SignatureError, SimpleClassType, TypeArgument,
    TypeParameter, TypeSignature,
};
use crate::descriptor::BaseType;
use crate::mutf8::Mutf8;

type Parsed<'a, T> = IResult<&'a [u8], T>;

pub(super) fn whole<'a, T>(text: Mutf8<'a>, rule: fn(&'a [u8]) -> Parsed<'a, T>) -> Result<T, SignatureError> {
    let offset = |rest: &[u8]| text.len() - rest.len();
    all_consuming(rule).parse_complete(text.as_bytes()).map(|(_, parsed)| parsed).map_err(|error| match error {
        nom::Err::Failure(Error { input, code: ErrorKind::TooLarge }) => SignatureError::NestedTooDeeply(offset(input)),
        nom::Err::Failure(Error { input, .. }) | nom::Err::Error(Error { input, .. }) => {
            SignatureError::Malformed(offset(input))
        }
        nom::Err::Incomplete(_) => SignatureError::Malformed(text.len()),
    })
}

/// `open`, then `inner` and `close`, which must follow.
fn enclosed<'a, T>(
    open: char,
    inner: impl Parser<&'a [u8], Output = T, Error = Error<&'a [u8]>>,
    close: char,
) -> impl Parser<&'a [u8], Output = T, Error = Error<&'a [u8]>> {
    preceded(char(open), cut(terminated(inner, char(close))))
}

fn identifier(input: &[u8]) -> Parsed<'_, Mutf8<'_>> {
    is_not(&b".;[/<>:"[..]).map(Mutf8::from_bytes).parse(input)
}

/// `[PackageSpecifier] Identifier`
fn qualified_name(input: &[u8]) -> Parsed<'_, Mutf8<'_>> {
    recognize((identifier, many0_count((char('/'), cut(identifier))))).map(Mutf8::from_bytes).parse(input)
}

pub(super) fn type_signature(input: &[u8]) -> Parsed<'_, TypeSignature<'_>> {
    java_type(input, 0)
}

/// `JavaTypeSignature`. It also stands for `ReferenceTypeSignature`, since Scala's compiler has written primitives
/// there and reflection accepts them.
fn java_type(input: &[u8], depth: usize) -> Parsed<'_, TypeSignature<'_>> {
    let element = move |input| element_type(input, depth);
    let array = (take_while1(|byte| byte == b'['), cut(element))
        .map(|(brackets, element): (&[u8], _)| TypeSignature::Array(brackets.len(), Box::new(element)));
    alt((array, element)).parse(input)
}

fn element_type(input: &[u8], depth: usize) -> Parsed<'_, TypeSignature<'_>> {
    alt((
        (|input| class_type(input, depth)).map(TypeSignature::Class),
        enclosed('T', identifier, ';').map(TypeSignature::Variable),
        byte.map_opt(BaseType::from_byte).map(TypeSignature::Base),
    ))
    .parse(input)
}

/// `ClassTypeSignature`
fn class_type(input: &[u8], depth: usize) -> Parsed<'_, ClassType<'_>> {
    let arguments = move |input| type_arguments(input, depth + 1);
    let simple = |(name, arguments)| SimpleClassType { name, arguments };
    let suffix = preceded(char('.'), cut((identifier, arguments))).map(simple);
    enclosed('L', ((qualified_name, arguments).map(simple), many0(suffix)), ';')
        .map(|(outer, members)| ClassType { outer, members })
        .parse(input)
}

/// `[TypeArguments]`
fn type_arguments(input: &[u8], depth: usize) -> Parsed<'_, Vec<TypeArgument<'_>>> {
    let argument = |input| type_argument(input, depth);
    opt(enclosed('<', many1(argument), '>')).map(Option::unwrap_or_default).parse(input)
}

/// `TypeArgument`
fn type_argument(input: &[u8], depth: usize) -> Parsed<'_, TypeArgument<'_>> {
    if depth > MAX_NESTING {
        return Err(nom::Err::Failure(Error::new(input, ErrorKind::TooLarge)));
    }
    let bound = move |input| java_type(input, depth);
    alt((
        value(TypeArgument::Any, char('*')),
        preceded(char('+'), cut(bound)).map(TypeArgument::Extends),
        preceded(char('-'), cut(bound)).map(TypeArgument::Super),
        bound.map(TypeArgument::Exact),
    ))
    .parse(input)
}

/// `[TypeParameters]`
fn type_parameters(input: &[u8]) -> Parsed<'_, Vec<TypeParameter<'_>>> {
    let class_bound = preceded(char(':'), opt(type_signature));
    let interface_bound = preceded(char(':'), cut(type_signature));
    let parameter = (identifier, cut(class_bound), many0(interface_bound))
        .map(|(name, class_bound, interface_bounds)| TypeParameter { name, class_bound, interface_bounds });
    opt(enclosed('<', many1(parameter), '>')).map(Option::unwrap_or_default).parse(input)
}

/// `ClassSignature`
pub(super) fn class_signature(input: &[u8]) -> Parsed<'_, ClassSignature<'_>> {
    let supertype = |input| class_type(input, 0);
    (type_parameters, supertype, many0(supertype))
        .map(|(type_parameters, superclass, interfaces)| ClassSignature { type_parameters, superclass, interfaces })
        .parse(input)
}

/// `MethodSignature`
pub(super) fn method_signature(input: &[u8]) -> Parsed<'_, MethodSignature<'_>> {
    let result = alt((value(None, char('V')), type_signature.map(Some)));
    let throws = preceded(char('^'), cut(type_signature));
    (type_parameters, enclosed('(', many0(type_signature), ')'), result, many0(throws))
        .map(|(type_parameters, parameters, result, throws)| MethodSignature {
            type_parameters,
            parameters,
            result,
            throws,
        })
        .parse(input)
}
