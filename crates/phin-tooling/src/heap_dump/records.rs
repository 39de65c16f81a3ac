//! HPROF 1.0.2: a header, then records. The heap itself is in segment records, each a run of whole entries.

use std::io::{self, Write};

use phin_classfile::BaseType;
use rustc_hash::FxHashMap;

/// A segment is written once it is this long.
const SEGMENT_BYTES: usize = 1 << 20;
/// A record's length is 32 bits, and an array's entry starts with fewer bytes than this leaves.
pub(super) const MAX_ARRAY_BYTES: usize = u32::MAX as usize - 32;

#[derive(Clone, Copy)]
pub(super) enum Record {
    Name = 0x01,
    LoadClass = 0x02,
    Frame = 0x04,
    Trace = 0x05,
    Segment = 0x1C,
    End = 0x2C,
}

#[derive(Clone, Copy)]
pub(super) enum Entry {
    GlobalRoot = 0x01,
    LocalRoot = 0x02,
    FrameRoot = 0x03,
    PermanentClassRoot = 0x05,
    MonitorRoot = 0x07,
    ThreadRoot = 0x08,
    Class = 0x20,
    Instance = 0x21,
    ReferenceArray = 0x22,
    PrimitiveArray = 0x23,
    OtherRoot = 0xFF,
}

/// The format's number for a type, where `None` is a reference.
pub(super) fn type_tag(base_type: Option<BaseType>) -> u8 {
    use BaseType::{Boolean, Byte, Char, Double, Float, Int, Long, Short};
    let position = [Boolean, Char, Float, Double, Byte, Short, Int, Long].iter().position(|&it| Some(it) == base_type);
    position.map_or(2, |position| position as u8 + 4)
}

/// Big-endian fields. An identifier has eight bytes.
#[derive(Default)]
pub(super) struct Fields(Vec<u8>);

impl Fields {
    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    #[inline]
    pub fn u8(&mut self, value: u8) -> &mut Self {
        self.bytes(&[value])
    }

    #[inline]
    pub fn u16(&mut self, value: u16) -> &mut Self {
        self.bytes(&value.to_be_bytes())
    }

    #[inline]
    pub fn u32(&mut self, value: u32) -> &mut Self {
        self.bytes(&value.to_be_bytes())
    }

    #[inline]
    pub fn u64(&mut self, value: u64) -> &mut Self {
        self.bytes(&value.to_be_bytes())
    }
}

/// After a failure it drops what it is given, and [`finish`](Self::finish) tells.
pub(super) struct Writer<'a> {
    out: io::BufWriter<&'a mut dyn Write>,
    outcome: io::Result<()>,
    segment: Fields,
    names: FxHashMap<Vec<u8>, u64>,
}

impl<'a> Writer<'a> {
    pub fn new(out: &'a mut dyn Write, milliseconds: u64) -> Self {
        let (out, names) = (io::BufWriter::new(out), FxHashMap::default());
        let mut writer = Self { out, outcome: Ok(()), segment: Fields::default(), names };
        writer.raw(&Fields::default().bytes(b"JAVA PROFILE 1.0.2\0").u32(8).u64(milliseconds).0);
        writer
    }

    pub fn raw(&mut self, bytes: &[u8]) {
        if self.outcome.is_ok() {
            self.outcome = self.out.write_all(bytes);
        }
    }

    fn header(&mut self, record: Record, length: usize) {
        self.raw(&Fields::default().u8(record as u8).u32(0).u32(length as u32).0);
    }

    pub fn record(&mut self, record: Record, body: &Fields) {
        self.header(record, body.0.len());
        self.raw(&body.0);
    }

    /// The identifier of a name. A new one is written before the segment that is being filled.
    pub fn name(&mut self, name: &[u8]) -> u64 {
        if let Some(&known) = self.names.get(name) {
            return known;
        }
        let new = self.names.len() as u64 + 1;
        self.names.insert(name.into(), new);
        self.record(Record::Name, Fields::default().u64(new).bytes(name));
        new
    }

    /// Starts an entry, whose fields the caller adds.
    #[inline]
    pub fn entry(&mut self, entry: Entry) -> &mut Fields {
        if self.segment.0.len() >= SEGMENT_BYTES {
            self.end_segment(0);
        }
        self.segment.u8(entry as u8)
    }

    /// Writes an array's entry: what `start` adds, and then `length` elements of `size` bytes, which `fill` adds by range.
    pub fn array(
        &mut self,
        entry: Entry,
        start: impl FnOnce(&mut Fields),
        (length, size): (usize, usize),
        mut fill: impl FnMut(&mut Fields, std::ops::Range<usize>),
    ) {
        let step = SEGMENT_BYTES / size;
        if length <= step {
            start(self.entry(entry));
            return fill(&mut self.segment, 0..length);
        }
        // A large array has a segment to itself, which is written piece by piece.
        self.end_segment(0);
        start(self.entry(entry));
        self.end_segment(length * size);
        for first in (0..length).step_by(step) {
            fill(&mut self.segment, first..length.min(first + step));
            self.write_pending();
        }
    }

    fn end_segment(&mut self, bytes_to_follow: usize) {
        if !self.segment.0.is_empty() {
            self.header(Record::Segment, self.segment.0.len() + bytes_to_follow);
            self.write_pending();
        }
    }

    fn write_pending(&mut self) {
        let mut pending = std::mem::take(&mut self.segment.0);
        self.raw(&pending);
        pending.clear();
        self.segment.0 = pending;
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.end_segment(0);
        self.header(Record::End, 0);
        self.outcome.and_then(|()| self.out.flush())
    }
}
