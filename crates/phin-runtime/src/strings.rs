//! `java.lang.String`: making one, reading one, and interning.

use std::hash::BuildHasher;

use phin_classfile::{BaseType, Mutf8, Mutf8Buf};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::prelude::*;

/// A string's characters, as its array holds them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Chars<'a> {
    /// A byte for each character.
    Latin1(&'a [u8]),
    /// In the machine's byte order. The array is a `char[]` on JDK 8 and a `byte[]` since.
    Utf16(&'a [u16]),
}

impl<'a> Chars<'a> {
    /// The characters of a `String`.
    #[inline]
    pub fn of(string: Obj<'a>) -> Self {
        let Some(array) = string.get_ref(jdk::string::VALUE.offset()) else { return Self::Latin1(&[]) };
        // SAFETY: A string's array is not written once the string exists. Any two bytes are a `u16`, and elements start at
        // an even address.
        unsafe {
            match jdk::string::CODER.offset_if_any().map(|coder| string.get::<u8>(coder)) {
                None => Self::Utf16(array.slice()),
                Some(0) => Self::Latin1(array.slice()),
                Some(_) => Self::Utf16(array.slice::<u8>().align_to().1),
            }
        }
    }

    /// As UTF-16.
    pub fn units(self) -> impl Iterator<Item = u16> + Clone + 'a {
        let (narrow, wide): (&[u8], &[u16]) = match self {
            Self::Latin1(bytes) => (bytes, &[]),
            Self::Utf16(units) => (&[], units),
        };
        narrow.iter().map(|&byte| byte.into()).chain(wide.iter().copied())
    }
}

/// The text of a `String`, with any unpaired surrogate replaced.
pub fn text_of(string: Obj<'_>) -> String {
    char::decode_utf16(Chars::of(string).units()).map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

impl Env {
    /// A `String`.
    pub fn new_string(&mut self, text: &str) -> JavaResult<Local> {
        if text.is_ascii() {
            self.new_latin1(text.as_bytes())
        } else {
            self.new_utf16(&text.encode_utf16().collect::<Vec<_>>())
        }
    }

    /// A `String` with the text of a class file.
    pub fn new_string_from(&mut self, text: Mutf8<'_>) -> JavaResult<Local> {
        let bytes = text.as_bytes();
        if bytes.is_ascii() { self.new_latin1(bytes) } else { self.new_utf16(&text.utf16().collect::<Vec<_>>()) }
    }

    /// An internal name with dots for its slashes.
    pub fn new_binary_name(&mut self, name: Mutf8<'_>) -> JavaResult<Local> {
        let dotted: SmallVec<[u8; 128]> =
            name.as_bytes().iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
        self.new_string_from(Mutf8::from_bytes(&dotted))
    }

    /// The interned `String` with the text of a class file.
    pub fn new_interned(&mut self, text: Mutf8<'_>) -> JavaResult<Local> {
        let is_as_stored =
            text.as_bytes().is_ascii() && jdk::string::CLASS.loaded().is_some() && jdk::string::CODER.exists();
        let known = is_as_stored.then(|| {
            let chars = Chars::Latin1(text.as_bytes());
            self.find_interned(FxBuildHasher.hash_one(chars), |it| Chars::of(it) == chars).map(Obj::local)
        });
        known.flatten().map_or_else(|| self.new_string_from(text).map(|string| self.intern(string)), Ok)
    }

    fn new_latin1(&mut self, bytes: &[u8]) -> JavaResult<Local> {
        if !jdk::string::CODER.exists() {
            return self.new_utf16(&bytes.iter().map(|&byte| byte.into()).collect::<Vec<u16>>());
        }
        self.new_bytes(bytes).and_then(|array| self.wrap_in_string(array))
    }

    /// A `String` with these code units.
    pub fn new_utf16(&mut self, units: &[u16]) -> JavaResult<Local> {
        if !jdk::string::CODER.exists() {
            return self.new_primitive_array(BaseType::Char, units).and_then(|array| self.wrap_in_string(array));
        }
        if let Ok(bytes) = units.iter().map(|&unit| u8::try_from(unit)).collect::<Result<Vec<u8>, _>>() {
            return self.new_latin1(&bytes);
        }
        let array = self.new_bytes(&units.iter().flat_map(|unit| unit.to_ne_bytes()).collect::<Vec<u8>>())?;
        let string = self.wrap_in_string(array)?;
        self.set(string, &jdk::string::CODER, 1_u8);
        Ok(string)
    }

    fn wrap_in_string(&mut self, array: Local) -> JavaResult<Local> {
        let class = self.class(&jdk::string::CLASS)?;
        let string = self.new_object(class)?;
        self.set_ref(string, &jdk::string::VALUE, array);
        self.delete_local(array);
        Ok(string)
    }

    /// The text of a `String`, with any unpaired surrogate replaced.
    pub fn text(&self, string: Local) -> String {
        text_of(self.obj(string))
    }

    /// A `String` as a class file would hold it.
    pub fn mutf8(&self, string: Local) -> Mutf8Buf {
        Mutf8Buf::from_utf16(Chars::of(self.obj(string)).units())
    }

    /// A binary name with slashes for its dots.
    pub fn internal_name(&self, name: Local) -> Mutf8Buf {
        let slashed = |unit| if unit == u16::from(b'.') { u16::from(b'/') } else { unit };
        Mutf8Buf::from_utf16(Chars::of(self.obj(name)).units().map(slashed))
    }

    /// Whether `object` is the `String` that interning its text gives.
    pub fn is_interned(&self, object: Obj<'_>) -> bool {
        let find = |chars: Chars<'_>| self.find_interned(FxBuildHasher.hash_one(chars), |it| it == object);
        jdk::string::CLASS.is(class_of(object)) && find(Chars::of(object)).is_some()
    }

    /// `String.intern`.
    pub fn intern(&self, string: Local) -> Local {
        let chars = Chars::of(self.obj(string));
        let interned = self.intern_object(FxBuildHasher.hash_one(chars), self.obj(string), |it| Chars::of(it) == chars);
        if self.same_object(interned, string) { string } else { interned.local() }
    }
}
