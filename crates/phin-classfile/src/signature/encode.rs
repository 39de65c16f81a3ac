//! From a signature's tree to the text that a class file holds, with its classes renamed on the way.

use super::{ClassSignature, ClassType, MethodSignature, TypeArgument, TypeParameter, TypeSignature};
use crate::mutf8::{Mutf8, Mutf8Buf};
use crate::rename::simple_name;

/// Gives a class's new name, if it has one.
type Rename<'a> = &'a dyn Fn(&[u8]) -> Option<Vec<u8>>;

pub(crate) struct Encoder<'a> {
    out: Vec<u8>,
    rename: Rename<'a>,
}

impl<'a> Encoder<'a> {
    pub(crate) fn run(rename: Rename<'a>, write: impl FnOnce(&mut Self)) -> Mutf8Buf {
        let mut encoder = Self { out: Vec::new(), rename };
        write(&mut encoder);
        Mutf8Buf::from_bytes(encoder.out)
    }

    fn put(&mut self, byte: u8) -> &mut Self {
        self.out.push(byte);
        self
    }

    fn name(&mut self, name: Mutf8<'_>) -> &mut Self {
        self.out.extend(name.as_bytes());
        self
    }

    /// Writes the items between angle brackets, if there are any.
    fn angled<T>(&mut self, items: &[T], write: impl Fn(&mut Self, &T)) {
        if !items.is_empty() {
            self.put(b'<');
            items.iter().for_each(|item| write(self, item));
            self.put(b'>');
        }
    }

    pub(crate) fn type_signature(&mut self, signature: &TypeSignature<'_>) {
        match signature {
            TypeSignature::Base(base) => self.out.push(*base as u8),
            TypeSignature::Class(class) => self.class_type(class),
            TypeSignature::Variable(name) => self.put(b'T').name(*name).out.push(b';'),
            TypeSignature::Array(dimensions, element) => {
                self.out.extend(std::iter::repeat_n(b'[', *dimensions));
                self.type_signature(element);
            }
        }
    }

    fn class_type(&mut self, ClassType { outer, members }: &ClassType<'_>) {
        let mut old = outer.name.as_bytes().to_vec();
        let mut new = (self.rename)(&old).unwrap_or_else(|| old.clone());
        self.put(b'L').name(Mutf8::from_bytes(&new)).angled(&outer.arguments, Self::type_argument);
        for member in members {
            old.extend([b"$", member.name.as_bytes()].concat());
            let renamed = (self.rename)(&old).unwrap_or_else(|| old.clone());
            let name = renamed.strip_prefix(&*new).and_then(|rest| rest.strip_prefix(b"$"));
            let name = Mutf8::from_bytes(name.unwrap_or_else(|| simple_name(&renamed)));
            self.put(b'.').name(name).angled(&member.arguments, Self::type_argument);
            new = renamed;
        }
        self.put(b';');
    }

    fn type_argument(&mut self, argument: &TypeArgument<'_>) {
        match argument {
            TypeArgument::Any => self.out.push(b'*'),
            TypeArgument::Exact(bound) => self.type_signature(bound),
            TypeArgument::Extends(bound) => self.put(b'+').type_signature(bound),
            TypeArgument::Super(bound) => self.put(b'-').type_signature(bound),
        }
    }

    fn type_parameter(&mut self, parameter: &TypeParameter<'_>) {
        self.name(parameter.name).put(b':');
        parameter.class_bound.iter().for_each(|bound| self.type_signature(bound));
        parameter.interface_bounds.iter().for_each(|bound| self.put(b':').type_signature(bound));
    }

    pub(crate) fn class_signature(&mut self, signature: &ClassSignature<'_>) {
        self.angled(&signature.type_parameters, Self::type_parameter);
        [&signature.superclass].into_iter().chain(&signature.interfaces).for_each(|class| self.class_type(class));
    }

    pub(crate) fn method_signature(&mut self, signature: &MethodSignature<'_>) {
        self.angled(&signature.type_parameters, Self::type_parameter);
        self.put(b'(');
        signature.parameters.iter().for_each(|parameter| self.type_signature(parameter));
        match &signature.result {
            Some(result) => self.put(b')').type_signature(result),
            None => self.out.extend(b")V"),
        }
        signature.throws.iter().for_each(|thrown| self.put(b'^').type_signature(thrown));
    }
}
