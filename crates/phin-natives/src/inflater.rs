//! `Inflater`, from JDK 11 on. A quarter of the time that it takes to load a jar's classes goes on libzip's zlib, and
//! zlib-rs gives the same bytes in three fifths of that.

use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::Arc;

use parking_lot::Mutex;
use phin_runtime::exceptions::{ILLEGAL_ARGUMENT, INTERNAL_ERROR, OUT_OF_MEMORY};
use phin_runtime::prelude::*;
use rustc_hash::FxHashMap;
use zlib_rs::{Inflate, InflateError, InflateFlush, Status};

use crate::{Native, native};

/// Collections do not wait for more output than this.
const LONG_BYTES: usize = 64 << 10;
const WINDOW_BITS: u8 = 15;
const EMPTY_ADLER: u32 = 1;
/// Twice the window, so that most back references stay within one step.
const STEP_BYTES: usize = 64 << 10;

pub(super) static NATIVES: &[Native] = &[
    native!("initIDs", |_: &mut Env| ()),
    native!("init", |_: &mut Env, is_raw: bool| streams().lock().add(Stream::new(!is_raw))),
    native!("end", |_: &mut Env, id: i64| _ = streams().lock().by_id.remove(&id)),
    native!("reset", |env: &mut Env, id: i64| stream(env, id).map(|stream| stream.lock().reset())),
    native!("getAdler", |env: &mut Env, id: i64| stream(env, id).map(|stream| stream.lock().adler as i32)),
    native!("setDictionary", |env: &mut Env, id: i64, array: Local, from: i32, count: i32| {
        set_dictionary(env, id, Part::in_array(array, from, count))
    }),
    native!("setDictionaryBuffer", |env: &mut Env, id: i64, start: i64, count: i32| {
        // SAFETY: `Inflater` passes part of a direct buffer, and keeps that allocated.
        set_dictionary(env, id, unsafe { Part::in_buffer(start, count) })
    }),
    native!("inflateBytesBytes", |env: &mut Env,
                                  this: Local,
                                  id: i64,
                                  input: Local,
                                  from: i32,
                                  count: i32,
                                  output: Local,
                                  to: i32,
                                  room: i32| {
        inflate(env, this, id, Part::in_array(input, from, count), Part::in_array(output, to, room))
    }),
    native!("inflateBytesBuffer", |env: &mut Env,
                                   this: Local,
                                   id: i64,
                                   input: Local,
                                   from: i32,
                                   count: i32,
                                   output: i64,
                                   room: i32| {
        // SAFETY: `Inflater` passes part of a direct buffer, and keeps that allocated.
        inflate(env, this, id, Part::in_array(input, from, count), unsafe { Part::in_buffer(output, room) })
    }),
    native!("inflateBufferBytes", |env: &mut Env,
                                   this: Local,
                                   id: i64,
                                   input: i64,
                                   count: i32,
                                   output: Local,
                                   to: i32,
                                   room: i32| {
        // SAFETY: `Inflater` passes part of a direct buffer, and keeps that allocated.
        inflate(env, this, id, unsafe { Part::in_buffer(input, count) }, Part::in_array(output, to, room))
    }),
    native!("inflateBufferBuffer", |env: &mut Env,
                                    this: Local,
                                    id: i64,
                                    input: i64,
                                    count: i32,
                                    output: i64,
                                    room: i32| {
        // SAFETY: `Inflater` passes parts of direct buffers, and keeps those allocated.
        let (input, output) = unsafe { (Part::in_buffer(input, count), Part::in_buffer(output, room)) };
        inflate(env, this, id, input, output)
    }),
];

/// The streams that have not been ended. What the library takes for a stream's address is its id, which is never zero.
#[derive(Default)]
struct Streams {
    by_id: FxHashMap<i64, Arc<Mutex<Stream>>>,
    last_id: i64,
}

impl Streams {
    fn add(&mut self, stream: Stream) -> i64 {
        self.last_id += 1;
        self.by_id.insert(self.last_id, Arc::new(Mutex::new(stream)));
        self.last_id
    }
}

fn streams() -> &'static Mutex<Streams> {
    vm().state()
}

fn stream(env: &mut Env, id: i64) -> JavaResult<Arc<Mutex<Stream>>> {
    let stream = streams().lock().by_id.get(&id).cloned();
    env.require(stream)
}

/// Bytes that `Inflater` has passed.
#[derive(Clone, Copy)]
struct Part {
    array: Option<Local>,
    /// An index in the array, or else an address.
    start: usize,
    length: usize,
}

impl Part {
    fn in_array(array: Local, from: i32, count: i32) -> Self {
        Self { array: Some(array), start: from as usize, length: count as usize }
    }

    /// # Safety
    /// That many bytes at that address can be read and written while the part is in use.
    unsafe fn in_buffer(address: i64, count: i32) -> Self {
        Self { array: None, start: address as usize, length: count as usize }
    }

    /// Where the bytes are until the next safepoint.
    fn locate(self, env: &mut Env) -> NonNull<[u8]> {
        match self.array {
            Some(array) => {
                let elements = env.obj(array).elements::<u8>();
                assert!(self.start.checked_add(self.length).is_some_and(|end| end <= elements.len()));
                let start = NonNull::new(elements.cast::<u8>().wrapping_add(self.start)).expect("no array is at zero");
                NonNull::slice_from_raw_parts(start, self.length)
            }
            // An empty buffer may have no address.
            None => {
                let start = NonNull::new(self.start as *mut u8).unwrap_or(NonNull::dangling());
                NonNull::slice_from_raw_parts(start, self.length)
            }
        }
    }
}

fn set_dictionary(env: &mut Env, id: i64, dictionary: Part) -> JavaResult<()> {
    let stream = stream(env, id)?;
    // SAFETY: No safepoint comes while the bytes are borrowed.
    let outcome = stream.lock().inflate.set_dictionary(unsafe { dictionary.locate(env).as_ref() });
    outcome.map(drop).or_else(|_| fail(env, &stream, ILLEGAL_ARGUMENT))
}

/// The result holds the bytes read, the bytes written, whether the stream has ended and whether it needs a dictionary.
fn inflate(env: &mut Env, this: Local, id: i64, input: Part, output: Part) -> JavaResult<i64> {
    let stream = stream(env, id)?;
    let (from, to) = (input.locate(env), output.locate(env));
    // SAFETY: No safepoint comes until it has returned, or else the arrays are pinned.
    let run = || unsafe { stream.lock().inflate(from, to) };
    let (outcome, read, written) = match input.array.zip(output.array).filter(|_| output.length > LONG_BYTES) {
        Some(arrays) => env.blocking_with_pinned(&<[Local; 2]>::from(arrays), run),
        None => run(),
    };
    let flags = match outcome {
        Ok(Status::Ok | Status::BufError) => 0b00,
        Ok(Status::StreamEnd) => 0b01,
        Err(InflateError::NeedDict { .. }) => 0b10,
        Err(InflateError::DataError) => {
            env.set(this, &jdk::inflater::INPUT_CONSUMED, read as i32);
            env.set(this, &jdk::inflater::OUTPUT_CONSUMED, written as i32);
            return fail(env, &stream, "java/util/zip/DataFormatException");
        }
        Err(InflateError::MemError) => return env.throw_without_message(OUT_OF_MEMORY),
        Err(InflateError::StreamError) => return fail(env, &stream, INTERNAL_ERROR),
    };
    Ok((read | written << 31 | flags << 62) as i64)
}

fn fail<T>(env: &mut Env, stream: &Mutex<Stream>, exception: &str) -> JavaResult<T> {
    let message = stream.lock().inflate.error_message();
    match message {
        Some(message) => env.throw_new(exception, message),
        None => env.throw_without_message(exception),
    }
}

struct Stream {
    inflate: Inflate,
    has_header: bool,
    /// The checksum of the output so far, or that of the dictionary while one is needed. Zero without a header.
    adler: u32,
    awaits_dictionary: bool,
}

impl Stream {
    fn new(has_header: bool) -> Self {
        let adler = if has_header { EMPTY_ADLER } else { 0 };
        Self { inflate: Inflate::new(has_header, WINDOW_BITS), has_header, adler, awaits_dictionary: false }
    }

    fn reset(&mut self) {
        self.inflate.reset(self.has_header);
        (self.adler, self.awaits_dictionary) = (if self.has_header { EMPTY_ADLER } else { 0 }, false);
    }

    /// Also gives the counts of bytes read and written. zlib-rs copies in wide chunks, and so scribbles past the bytes
    /// that it reports. Programs keep other data in the rest of their array, so it writes to a buffer of ours.
    ///
    /// # Safety
    /// The input can be read and the output written. They may overlap.
    unsafe fn inflate(
        &mut self,
        input: NonNull<[u8]>,
        output: NonNull<[u8]>,
    ) -> (Result<Status, InflateError>, usize, usize) {
        let (mut buffer, mut read, mut written) = ([MaybeUninit::uninit(); STEP_BYTES], 0, 0);
        loop {
            let step = &mut buffer[..STEP_BYTES.min(output.len() - written)];
            let before = (self.inflate.total_in(), self.inflate.total_out());
            // SAFETY: The input is borrowed only for this call, which does not write the output.
            let outcome =
                self.inflate.decompress_uninit(unsafe { &input.as_ref()[read..] }, step, InflateFlush::SyncFlush);
            let count = (self.inflate.total_out() - before.1) as usize;
            // SAFETY: That many bytes at the start of the buffer have just been written, and the output has room.
            let produced = unsafe {
                output.cast::<u8>().as_ptr().add(written).copy_from_nonoverlapping(step.as_ptr().cast(), count);
                std::slice::from_raw_parts(step.as_ptr().cast(), count)
            };
            self.update_checksum(outcome, produced);
            read += (self.inflate.total_in() - before.0) as usize;
            written += count;
            if outcome != Ok(Status::Ok) || count < STEP_BYTES || written == output.len() {
                return (outcome, read, written);
            }
        }
    }

    fn update_checksum(&mut self, outcome: Result<Status, InflateError>, produced: &[u8]) {
        match outcome {
            Err(InflateError::NeedDict { dict_id }) => (self.adler, self.awaits_dictionary) = (dict_id, true),
            _ if self.has_header => {
                let start = if std::mem::take(&mut self.awaits_dictionary) { EMPTY_ADLER } else { self.adler };
                self.adler = zlib_rs::adler32::adler32(start, produced);
            }
            _ => {}
        }
    }
}
