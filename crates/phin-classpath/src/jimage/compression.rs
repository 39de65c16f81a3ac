//! Resources of an image made with `jlink --compress`.

use super::index::{Index, word};
use super::string_sharing;
use crate::ErrorKind::{self, CorruptImage};
use crate::error::within_limit;
use crate::limits::{MAX_COMPRESSION_LAYERS, MAX_ENTRY_BYTES};

const MAGIC: u32 = 0xCAFE_FAFA;
/// Magic (4), compressed size (8), expanded size (8), compressor's name (4), its settings (4), a flag (1).
const HEADER_BYTES: usize = 29;

/// Undoes each compressor that was applied to `stored`, the last one first.
pub(super) fn expand(stored: &[u8], index: Index<'_>) -> Result<Vec<u8>, ErrorKind> {
    let mut bytes = expand_layer(stored, index)?;
    for _ in 1..MAX_COMPRESSION_LAYERS {
        if word(&bytes, 0) != Some(MAGIC) {
            return Ok(bytes);
        }
        bytes = expand_layer(&bytes, index)?;
    }
    Err(CorruptImage("the resource is compressed too many times"))
}

fn expand_layer(layer: &[u8], index: Index<'_>) -> Result<Vec<u8>, ErrorKind> {
    let (size, compressor, payload) =
        split_header(layer, index).ok_or(CorruptImage("a compression header is wrong"))?;
    let size = within_limit(size, MAX_ENTRY_BYTES)?;
    let expanded = match compressor {
        b"zip" => inflate(payload, size),
        b"compact-cp" => string_sharing::expand(payload, size, index),
        _ => return Err(CorruptImage("the resource uses an unknown compressor")),
    };
    expanded.filter(|bytes| bytes.len() == size).ok_or(CorruptImage("the compressed data is damaged"))
}

fn split_header<'a>(layer: &'a [u8], index: Index<'a>) -> Option<(u64, &'a [u8], &'a [u8])> {
    let (header, payload) = layer.split_at_checked(HEADER_BYTES)?;
    let size = u64::from_ne_bytes(*header[12..].first_chunk()?);
    (word(header, 0)? == MAGIC).then_some((size, index.string(word(header, 5)?.into())?, payload))
}

fn inflate(payload: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; size];
    let (written, outcome) = zlib_rs::decompress_slice(&mut bytes, payload, Default::default());
    let written = (outcome == zlib_rs::ReturnCode::Ok).then_some(written.len())?;
    bytes.truncate(written);
    Some(bytes)
}
