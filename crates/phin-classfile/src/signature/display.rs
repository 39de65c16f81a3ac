//! Signatures as Java source would write them.

use std::fmt::{self, Display, Formatter};

use super::{ClassSignature, ClassType, MethodSignature, SimpleClassType, TypeArgument, TypeParameter, TypeSignature};

/// Writes nothing if there are no items.
fn list(
    f: &mut Formatter<'_>,
    [open, separator, close]: [&str; 3],
    items: impl IntoIterator<Item = impl Display>,
) -> fmt::Result {
    let mut is_empty = true;
    for item in items {
        write!(f, "{}{item}", if is_empty { open } else { separator })?;
        is_empty = false;
    }
    f.write_str(if is_empty { "" } else { close })
}

impl Display for TypeSignature<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Base(base) => f.write_str(base.name()),
            Self::Class(class) => class.fmt(f),
            Self::Variable(name) => write!(f, "{name}"),
            Self::Array(dimensions, element) => write!(f, "{element}{}", "[]".repeat(*dimensions)),
        }
    }
}

impl Display for ClassType<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        list(f, ["", ".", ""], [&self.outer].into_iter().chain(&self.members))
    }
}

impl Display for SimpleClassType<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name.to_str_lossy().replace('/', "."))?;
        list(f, ["<", ", ", ">"], &self.arguments)
    }
}

impl Display for TypeArgument<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("?"),
            Self::Exact(bound) => bound.fmt(f),
            Self::Extends(bound) => write!(f, "? extends {bound}"),
            Self::Super(bound) => write!(f, "? super {bound}"),
        }
    }
}

/// A parameter whose only bound is `Object` is its name alone.
impl Display for TypeParameter<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.name)?;
        match &self.class_bound {
            Some(TypeSignature::Class(bound))
                if bound.outer.name == "java/lang/Object" && self.interface_bounds.is_empty() =>
            {
                Ok(())
            }
            _ => list(f, [" extends ", " & ", ""], self.class_bound.iter().chain(&self.interface_bounds)),
        }
    }
}

/// What follows the name in a class's declaration: `<T> extends java.lang.Object implements java.util.List<T>`.
impl Display for ClassSignature<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        list(f, ["<", ", ", "> "], &self.type_parameters)?;
        write!(f, "extends {}", self.superclass)?;
        list(f, [" implements ", ", ", ""], &self.interfaces)
    }
}

struct Declaration<'a, N>(&'a MethodSignature<'a>, N);

impl<N: Display> Display for Declaration<'_, N> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(signature, name) = self;
        list(f, ["<", ", ", "> "], &signature.type_parameters)?;
        match &signature.result {
            Some(result) => write!(f, "{result} {name}("),
            None => write!(f, "void {name}("),
        }?;
        list(f, ["", ", ", ""], &signature.parameters)?;
        f.write_str(")")?;
        list(f, [" throws ", ", ", ""], &signature.throws)
    }
}

/// A declaration without the method's name: `<T> T (java.util.List<T>)`.
impl Display for MethodSignature<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Declaration(self, "").fmt(f)
    }
}

impl MethodSignature<'_> {
    /// A method called `name` as Java source would declare it: `<T> T first(java.util.List<T>)`.
    pub fn declaration(&self, name: impl Display) -> String {
        Declaration(self, name).to_string()
    }
}
