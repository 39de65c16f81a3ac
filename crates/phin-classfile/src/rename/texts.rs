//! Renaming in each kind of text. Every function gives `None` for a text that stays as it is.

use super::Renamer;
use crate::descriptor::FieldType;
use crate::mutf8::Mutf8;
use crate::signature::{ClassSignature, Encoder, MethodSignature, TypeSignature};

/// What a `Utf8` constant stands for where it is used.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    /// The name of a class, or the descriptor of an array.
    Class,
    Package,
    Descriptor,
    Signature,
    String,
    /// Anything that holds no class's name, such as a member's.
    Other,
}

fn swap(text: &[u8], old: u8, new: u8) -> Vec<u8> {
    text.iter().map(|&byte| if byte == old { new } else { byte }).collect()
}

impl Renamer {
    pub(super) fn in_text(&self, text: &[u8], role: Role) -> Option<Vec<u8>> {
        match role {
            Role::Class if text.starts_with(b"[") => self.in_descriptor(text),
            Role::Class => self.in_class_name(text),
            Role::Package => self.in_package_name(text),
            Role::Descriptor => self.in_descriptor(text),
            Role::Signature => self.in_signature(text),
            Role::String if !self.keeps_strings => self.in_string(text),
            Role::String | Role::Other => None,
        }
    }

    /// Renames the longest class or package that `text` starts with. A class's name ends before a byte that cannot
    /// continue it or that starts a nested class's, and a package's before a slash.
    pub(super) fn with_new_prefix(&self, text: &[u8]) -> Option<Vec<u8>> {
        (1..=text.len().min(self.longest)).rev().find_map(|end| {
            let (prefix, rest) = text.split_at(end);
            let new = match rest.first() {
                Some(b'/') => self.packages.get(prefix),
                None | Some(b'$' | b'.') => self.classes.get(prefix),
                Some(_) => None,
            }?;
            Some([&new[..], if new.is_empty() { rest.get(1..)? } else { rest }].concat())
        })
    }

    pub(super) fn in_class_name(&self, name: &[u8]) -> Option<Vec<u8>> {
        self.with_new_prefix(name).or_else(|| {
            let package = self.packages.get(&b""[..]).filter(|new| !new.is_empty() && !name.contains(&b'/'))?;
            (name != b"module-info").then(|| [&package[..], b"/", name].concat())
        })
    }

    fn in_package_name(&self, name: &[u8]) -> Option<Vec<u8>> {
        let mut renamed = self.with_new_prefix(&[name, b"/"].concat())?;
        renamed.pop();
        Some(renamed)
    }

    /// A field or method descriptor, or `V`.
    fn in_descriptor(&self, descriptor: &[u8]) -> Option<Vec<u8>> {
        let (mut rest, mut copied, mut renamed) = (descriptor, 0, Vec::new());
        while let Some((first, after_first)) = rest.split_first() {
            if b"()V".contains(first) {
                rest = after_first;
                continue;
            }
            let field;
            (field, rest) = FieldType::split(rest)?;
            if let FieldType::Object(old) = field.element()
                && let Some(new) = self.in_class_name(old.as_bytes())
            {
                let semicolon = descriptor.len() - rest.len() - 1;
                renamed.extend(&descriptor[copied..semicolon - old.len()]);
                renamed.extend(new);
                copied = semicolon;
            }
        }
        (copied > 0).then(|| [&renamed, &descriptor[copied..]].concat())
    }

    /// The three kinds of signature overlap only where they also encode alike.
    fn in_signature(&self, signature: &[u8]) -> Option<Vec<u8>> {
        let (text, rename) = (Mutf8::from_bytes(signature), &|name: &[u8]| self.in_class_name(name));
        let renamed = if let Ok(method) = MethodSignature::parse(text) {
            Encoder::run(rename, |encoder| encoder.method_signature(&method))
        } else if let Ok(class) = ClassSignature::parse(text) {
            Encoder::run(rename, |encoder| encoder.class_signature(&class))
        } else {
            let field = TypeSignature::parse(text).ok()?;
            Encoder::run(rename, |encoder| encoder.type_signature(&field))
        };
        (renamed.as_bytes() != signature).then(|| renamed.as_bytes().into())
    }

    pub(super) fn in_string(&self, text: &[u8]) -> Option<Vec<u8>> {
        if let Some(path) = text.strip_prefix(b"/") {
            return self.in_slashed_string(path).map(|renamed| [b"/", &*renamed].concat());
        }
        // The names are the part before any slash; what follows one, as in a URL or a recipe, keeps its own bytes.
        let (names, rest) = text.split_at(text.iter().position(|&byte| byte == b'/').unwrap_or(text.len()));
        let dotted = || {
            self.in_slashed_string(&swap(names, b'.', b'/')).map(|renamed| [&swap(&renamed, b'/', b'.'), rest].concat())
        };
        // A bare word can only be a class of the unnamed package, and is most likely on its way to `Class.forName`.
        if names.contains(&b'.') || rest.is_empty() && !names.contains(&b';') {
            dotted()
        } else {
            self.in_slashed_string(text)
        }
    }

    fn in_slashed_string(&self, text: &[u8]) -> Option<Vec<u8>> {
        // One word is too common to be taken for a package.
        let as_package = || text.contains(&b'/').then(|| self.in_package_name(text)).flatten();
        let as_descriptor =
            || matches!(text.first(), Some(b'L' | b'[' | b'(')).then(|| self.in_descriptor(text)).flatten();
        self.with_new_prefix(text).or_else(as_package).or_else(as_descriptor)
    }
}
