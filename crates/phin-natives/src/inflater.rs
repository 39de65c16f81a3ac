//! `Inflater`, from JDK 11 on. A quarter of the time that it takes to load a jar's classes goes on libzip's zlib, and
//! zlib-rs gives the same bytes in three fifths of that.

use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::ptr::slice_from_raw_parts_mut;

use phin_runtime::exceptions::{ILLEGAL_ARGUMENT, INTERNAL_ERROR, OUT_OF_MEMORY};
use phin_runtime::prelude::*;
use zlib_rs::{Inflate, InflateError, InflateFlush, Status};

use crate::{Native, native};

const WINDOW_BITS: u8 = 15;
const EMPTY_ADLER: u32 = 1;
/// Twice the window, so that most back references stay within one step.
const STEP_BYTES: usize = 64 << 10;

pub(super) static NATIVES: &[Native] = &[
    native!("initIDs", |_: &mut Env| ()),
    native!("init", |_: &mut Env, is_raw: bool| Box::into_raw(Box::new(Stream::new(!is_raw))) as i64),
    native!("reset", |_: &mut Env, address: i64| stream(address).reset()),
    // SAFETY: `Inflater` ends a stream once, and does not use it again.
    native!("end", |_: &mut Env, address: i64| drop(unsafe { Box::from_raw(stream(address)) })),
    native!("getAdler", |_: &mut Env, address: i64| stream(address).adler as i32),
    native!("setDictionary", |env: &mut Env, address: i64, array: Local, from: i32, count: i32| {
        let dictionary = in_array(env, array, from, count);
        stream(address).set_dictionary(env, dictionary)
    }),
    native!("setDictionaryBuffer", |env: &mut Env, address: i64, start: i64, count: i32| {
        stream(address).set_dictionary(env, in_buffer(start, count))
    }),
    native!("inflateBytesBytes", |env: &mut Env,
                                  this: Local,
                                  address: i64,
                                  input: Local,
                                  from: i32,
                                  count: i32,
                                  output: Local,
                                  to: i32,
                                  room: i32| {
        let parts = (in_array(env, input, from, count), in_array(env, output, to, room));
        stream(address).inflate(env, this, parts)
    }),
    native!("inflateBytesBuffer", |env: &mut Env,
                                   this: Local,
                                   address: i64,
                                   input: Local,
                                   from: i32,
                                   count: i32,
                                   output: i64,
                                   room: i32| {
        let parts = (in_array(env, input, from, count), in_buffer(output, room));
        stream(address).inflate(env, this, parts)
    }),
    native!("inflateBufferBytes", |env: &mut Env,
                                   this: Local,
                                   address: i64,
                                   input: i64,
                                   count: i32,
                                   output: Local,
                                   to: i32,
                                   room: i32| {
        let parts = (in_buffer(input, count), in_array(env, output, to, room));
        stream(address).inflate(env, this, parts)
    }),
    native!("inflateBufferBuffer", |env: &mut Env,
                                    this: Local,
                                    address: i64,
                                    input: i64,
                                    count: i32,
                                    output: i64,
                                    room: i32| {
        stream(address).inflate(env, this, (in_buffer(input, count), in_buffer(output, room)))
    }),
];

/// Memory that `Inflater` has passed. That of an array is good until the next safepoint.
#[derive(Clone, Copy)]
struct Part(*mut [u8]);

fn in_array(env: &mut Env, array: Local, from: i32, count: i32) -> Part {
    Part(&raw mut env.slice_mut::<u8>(array)[from as usize..][..count as usize])
}

/// An empty buffer may have no address.
fn in_buffer(start: i64, count: i32) -> Part {
    Part(slice_from_raw_parts_mut(if count == 0 { std::ptr::dangling_mut() } else { start as *mut u8 }, count as usize))
}

impl Part {
    fn overlaps(self, other: Self) -> bool {
        self.0.addr() < other.0.addr() + other.0.len() && other.0.addr() < self.0.addr() + self.0.len()
    }
}

fn stream<'a>(address: i64) -> &'a mut Stream {
    // SAFETY: `Inflater` passes what `init` gave it, and holds a lock meanwhile.
    unsafe { &mut *(address as *mut Stream) }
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

    fn set_dictionary(&mut self, env: &mut Env, dictionary: Part) -> JavaResult<()> {
        // SAFETY: No safepoint has come since the part was made.
        let outcome = self.inflate.set_dictionary(unsafe { &*dictionary.0 });
        outcome.map(drop).or_else(|_| self.fail(env, ILLEGAL_ARGUMENT))
    }

    /// The result holds the bytes read, the bytes written, whether the stream has ended and whether it needs a dictionary.
    fn inflate(&mut self, env: &mut Env, this: Local, (input, output): (Part, Part)) -> JavaResult<i64> {
        // SAFETY: No safepoint has come since the parts were made, and the input is copied if it is also the output.
        let (input, output) = unsafe {
            let input = if input.overlaps(output) { Cow::Owned((*input.0).to_vec()) } else { Cow::Borrowed(&*input.0) };
            (input, &mut *output.0)
        };
        let before = (self.inflate.total_in(), self.inflate.total_out());
        let outcome = self.decompress(&input, output);
        let (read, written) = (self.inflate.total_in() - before.0, self.inflate.total_out() - before.1);
        match outcome {
            Err(InflateError::NeedDict { dict_id }) => (self.adler, self.awaits_dictionary) = (dict_id, true),
            _ if self.has_header => {
                let start = if std::mem::take(&mut self.awaits_dictionary) { EMPTY_ADLER } else { self.adler };
                self.adler = zlib_rs::adler32::adler32(start, &output[..written as usize]);
            }
            _ => {}
        }
        let flags: u64 = match outcome {
            Ok(Status::Ok | Status::BufError) => 0b00,
            Ok(Status::StreamEnd) => 0b01,
            Err(InflateError::NeedDict { .. }) => 0b10,
            Err(InflateError::DataError) => {
                env.set(this, &jdk::inflater::INPUT_CONSUMED, read as i32);
                env.set(this, &jdk::inflater::OUTPUT_CONSUMED, written as i32);
                return self.fail(env, "java/util/zip/DataFormatException");
            }
            Err(InflateError::MemError) => return env.throw_without_message(OUT_OF_MEMORY),
            Err(InflateError::StreamError) => return self.fail(env, INTERNAL_ERROR),
        };
        Ok((read | written << 31 | flags << 62) as i64)
    }

    /// zlib-rs copies in wide chunks, and so scribbles past the bytes that it reports. Programs keep other data in the
    /// rest of their array, so it writes to a buffer of ours.
    fn decompress(&mut self, mut input: &[u8], mut output: &mut [u8]) -> Result<Status, InflateError> {
        let mut buffer = [MaybeUninit::uninit(); STEP_BYTES];
        loop {
            let step = &mut buffer[..output.len().min(STEP_BYTES)];
            let before = (self.inflate.total_in(), self.inflate.total_out());
            let outcome = self.inflate.decompress_uninit(input, step, InflateFlush::SyncFlush);
            let written = (self.inflate.total_out() - before.1) as usize;
            // SAFETY: That many bytes at the start of the buffer have just been written.
            let produced = unsafe { std::slice::from_raw_parts(step.as_ptr().cast(), written) };
            output[..written].copy_from_slice(produced);
            output = &mut output[written..];
            input = &input[(self.inflate.total_in() - before.0) as usize..];
            if outcome != Ok(Status::Ok) || written < STEP_BYTES || output.is_empty() {
                return outcome;
            }
        }
    }

    fn fail<T>(&self, env: &mut Env, exception: &str) -> JavaResult<T> {
        match self.inflate.error_message() {
            Some(message) => env.throw_new(exception, message),
            None => env.throw_without_message(exception),
        }
    }
}
