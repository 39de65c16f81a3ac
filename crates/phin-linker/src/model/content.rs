//! The bytes that a class keeps: its whole file, or only the names that linking needs.

use std::borrow::Cow;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use phin_classfile::{ClassFile, ConstantPool, Mutf8, PoolIndex};

/// A parsed class file together with its bytes, which are either mapped for good or owned.
pub struct OwnedFile {
    file: ManuallyDrop<ClassFile<'static>>,
    /// A raw pointer, since moving a `Box` would invalidate the borrows in `file`.
    owned: Option<NonNull<[u8]>>,
}

// SAFETY: `owned` is a `Box<[u8]>` that is only read.
unsafe impl Send for OwnedFile {}
// SAFETY: as above.
unsafe impl Sync for OwnedFile {}

impl OwnedFile {
    /// Takes `bytes`, without copying them, and reads them with `parse`.
    pub fn new<E>(
        bytes: Cow<'static, [u8]>,
        parse: impl for<'data> FnOnce(&'data [u8]) -> Result<ClassFile<'data>, E>,
    ) -> Result<Self, E> {
        let owned = match bytes {
            Cow::Borrowed(bytes) => return Ok(Self { file: ManuallyDrop::new(parse(bytes)?), owned: None }),
            Cow::Owned(bytes) => NonNull::from(Box::leak(bytes.into_boxed_slice())),
        };
        // SAFETY: the bytes are freed only after the file, and `E` cannot borrow them.
        match parse(unsafe { owned.as_ref() }) {
            Ok(file) => Ok(Self { file: ManuallyDrop::new(file), owned: Some(owned) }),
            Err(error) => {
                // SAFETY: the box was leaked above, and nothing borrows it now.
                drop(unsafe { Box::from_raw(owned.as_ptr()) });
                Err(error)
            }
        }
    }

    /// The parsed file.
    #[inline]
    pub fn get(&self) -> &ClassFile<'_> {
        &self.file
    }
}

impl Drop for OwnedFile {
    fn drop(&mut self) {
        // SAFETY: the file is dropped once, and before the box that `new` leaked.
        unsafe {
            ManuallyDrop::drop(&mut self.file);
            if let Some(owned) = self.owned {
                drop(Box::from_raw(owned.as_ptr()));
            }
        }
    }
}

/// What a class is derived from.
pub enum Content<'file> {
    /// A file that the class keeps, so that it can run.
    Whole(OwnedFile),
    /// A file of which the class copies only names and flags. Such a class has no constant pool and no code, and
    /// takes a fraction of the memory.
    Outline(&'file ClassFile<'file>),
}

impl Content<'_> {
    /// The parsed file.
    pub fn file(&self) -> &ClassFile<'_> {
        match self {
            Self::Whole(file) => file.get(),
            Self::Outline(file) => file,
        }
    }
}

/// Where a class's names are.
pub(crate) enum Text {
    File(OwnedFile),
    Names(Box<[u8]>),
}

impl Text {
    #[inline]
    pub(crate) fn get(&self, span: Span) -> Mutf8<'_> {
        let bytes = match self {
            Self::File(file) => file.get().bytes(),
            Self::Names(names) => names,
        };
        Mutf8::from_bytes(&bytes[span.start as usize..][..span.length.into()])
    }
}

/// A name's place in a class's [`Text`].
#[derive(Clone, Copy, Default)]
#[repr(C, packed(2))]
pub(crate) struct Span {
    start: u32,
    length: u16,
}

/// Finds the [`Span`] of each name that a class needs, copying the name if the file will not be kept.
pub(crate) struct TextBuilder {
    /// The copies, and the span of each constant that has been copied.
    outline: Option<(Vec<u8>, Vec<Span>)>,
}

impl TextBuilder {
    pub(crate) fn new(content: &Content<'_>) -> Self {
        let outline = match content {
            Content::Whole(_) => None,
            Content::Outline(file) => Some((Vec::new(), vec![Span::default(); file.pool().count()])),
        };
        Self { outline }
    }

    /// The span of a `Utf8` constant, and its text. Any other index gives the empty name.
    #[inline]
    pub(crate) fn add<'data>(&mut self, pool: &ConstantPool<'data>, index: PoolIndex) -> (Span, Mutf8<'data>) {
        const TAG_AND_LENGTH: usize = 3;
        let (Ok(text), Some(offset)) = (pool.utf8(index), pool.offset(index)) else { return Default::default() };
        let length = text.len() as u16;
        let Some((copies, spans)) = &mut self.outline else {
            return (Span { start: (offset + TAG_AND_LENGTH) as u32, length }, text);
        };
        let span = &mut spans[usize::from(index)];
        if span.length == 0 {
            *span = Span { start: copies.len() as u32, length };
            copies.extend_from_slice(text.as_bytes());
        }
        (*span, text)
    }

    pub(crate) fn finish(self, content: Content<'_>) -> Text {
        match content {
            Content::Whole(file) => Text::File(file),
            Content::Outline(_) => Text::Names(self.outline.unwrap_or_default().0.as_slice().into()),
        }
    }
}
