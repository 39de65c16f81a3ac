//! Class files from one-line descriptions: `class("public p/A extends B implements I").method("public m()V")`.
#![allow(dead_code, reason = "the linker's and the loader's tests and benchmarks each use a part")]

use phin_classfile::write::{Attribute, Class, Code};
use phin_classfile::{ClassFlags, FieldFlags, MethodFlags, Opcode, Version};

#[derive(Clone)]
pub struct Spec {
    pub name: String,
    pub file: Class,
}

/// The flags that `text` starts with, and the words after them.
fn split<F: bitflags::Flags>(text: &str) -> (F, Vec<&str>) {
    let flag = |word: &&str| F::from_name(&word.to_uppercase());
    let (flags, rest): (Vec<_>, _) = text.split_whitespace().partition(|word| flag(word).is_some());
    (flags.iter().filter_map(flag).fold(F::empty(), F::union), rest)
}

pub fn class(header: &str) -> Spec {
    let (mut flags, words) = split::<ClassFlags>(header);
    flags |= if flags.contains(ClassFlags::INTERFACE) { ClassFlags::ABSTRACT } else { ClassFlags::SUPER };
    let after = |keyword| words.iter().skip_while(move |word| **word != keyword).skip(1);
    let mut file =
        Class::new(Version::new(61, 0), flags, words[0], after("extends").next().unwrap_or(&"java/lang/Object"));
    after("implements").for_each(|interface| file.add_interface(interface));
    Spec { name: words[0].to_owned(), file }
}

/// The classes that every hierarchy needs.
pub fn roots() -> [Spec; 3] {
    let mut object = class("public java/lang/Object")
        .method("public <init>()V")
        .method("public toString()V")
        .method("protected clone()V")
        .method("public final getClass()V");
    object.file.super_class = None;
    [object, class("public interface java/lang/Cloneable"), class("public interface java/io/Serializable")]
}

impl Spec {
    /// Adds `static x:I`.
    pub fn field(mut self, declaration: &str) -> Self {
        let (flags, words) = split::<FieldFlags>(declaration);
        let (name, descriptor) = words[0].split_once(':').expect("a field has a descriptor");
        self.file.add_field(flags, name, descriptor);
        self
    }

    /// Adds `public m()V`, with a body that is valid whatever the descriptor.
    pub fn method(self, declaration: &str) -> Self {
        self.method_with(declaration, vec![Opcode::ACONST_NULL.0, Opcode::ATHROW.0])
    }

    pub fn method_with(mut self, declaration: &str, bytes: Vec<u8>) -> Self {
        let (flags, words) = split::<MethodFlags>(declaration);
        let (name, descriptor) = words[0].split_at(words[0].find('(').expect("a method has a descriptor"));
        let code = Code { max_stack: 2, max_locals: 4, bytes, ..Code::default() };
        let has_body = !flags.intersects(MethodFlags::ABSTRACT | MethodFlags::NATIVE);
        self.file.add_method(flags, name, descriptor, has_body.then_some(code));
        self
    }

    /// Adds `NestMembers` or `PermittedSubclasses`.
    pub fn listing(mut self, attribute: &str, classes: &[&str]) -> Self {
        let indices: Vec<_> = classes.iter().map(|name| self.file.pool.class(name)).collect();
        self.file.attributes.push(Attribute::indices(&mut self.file.pool, attribute, &indices).unwrap());
        self
    }

    pub fn nest_host(mut self, host: &str) -> Self {
        let index = self.file.pool.class(host);
        self.file.attributes.push(Attribute::index(&mut self.file.pool, "NestHost", index));
        self
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.file.to_bytes().unwrap()
    }
}
