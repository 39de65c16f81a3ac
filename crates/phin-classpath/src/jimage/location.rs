//! One entry of the image's index: a resource's name, and where its contents are.

use super::index::Index;

/// The resource `/module/parent/base.extension`. An empty part is left out of the name, with its separator.
#[derive(Clone, Copy)]
pub(super) struct Location<'image> {
    pub module: &'image [u8],
    parent: &'image [u8],
    base: &'image [u8],
    pub extension: &'image [u8],
    pub offset: u64,
    /// Zero when the contents are stored as they are.
    pub compressed_size: u64,
    pub size: u64,
}

impl<'image> Location<'image> {
    /// Decodes a run of attributes. Each is a byte of kind (five bits) and length less one (three), then a big-endian
    /// value. Kind 0 ends the run, and an absent attribute is 0.
    pub(super) fn decode(mut bytes: &[u8], index: Index<'image>) -> Option<Self> {
        let mut values = [0; 8];
        for _ in 0..values.len() {
            let (&header, rest) = bytes.split_first()?;
            let kind = usize::from(header >> 3);
            if kind == 0 {
                break;
            }
            let (value, rest) = rest.split_at_checked(usize::from(header & 7) + 1)?;
            *values.get_mut(kind)? = value.iter().fold(0, |value, &byte| value << 8 | u64::from(byte));
            bytes = rest;
        }
        let [_, module, parent, base, extension, offset, compressed_size, size] = values;
        Some(Self {
            module: index.string(module)?,
            parent: index.string(parent)?,
            base: index.string(base)?,
            extension: index.string(extension)?,
            offset,
            compressed_size,
            size,
        })
    }

    /// The pieces of the name within the module.
    pub(super) fn path(&self) -> [&'image [u8]; 5] {
        [self.parent, separator(self.parent, b"/"), self.base, separator(self.extension, b"."), self.extension]
    }

    pub(super) fn is_named(&self, name: &[&[u8]]) -> bool {
        let slash = separator(self.module, b"/");
        let wanted = name.concat();
        let mut pieces = [slash, self.module, slash].into_iter().chain(self.path());
        pieces.try_fold(&wanted[..], <[u8]>::strip_prefix).is_some_and(<[u8]>::is_empty)
    }
}

fn separator(part: &[u8], separator: &'static [u8]) -> &'static [u8] {
    if part.is_empty() { b"" } else { separator }
}
