//! Memory, properties, and what an agent asks about the interface itself.

use std::sync::atomic::Ordering::Relaxed;

use phin_jni::{Block, Out, Text};
use phin_runtime::jdk::properties::{set_system_property, system_properties};
use phin_runtime::prelude::*;

use super::{answer, answer_list, block};
use crate::jvmti::agents::Phase;
use crate::jvmti::environment::Environment;
use crate::jvmti::error::{Error, Status, ensure};
use crate::log::{self, Topic};

/// `JVMTI_JLOCATION_JVMBCI`.
const BYTECODE_INDICES: i32 = 1;

pub(super) extern "C" fn allocate(_: &Environment, bytes: i64, out: Out<usize>) -> Status {
    let bytes = usize::try_from(bytes).map_err(|_| Error::ILLEGAL_ARGUMENT)?;
    answer(out, 0)?;
    if bytes == 0 {
        return Ok(());
    }
    // SAFETY: Allocating has no precondition.
    let block = unsafe { libc::malloc(bytes) };
    ensure(!block.is_null(), Error::OUT_OF_MEMORY).and_then(|()| answer(out, block.expose_provenance()))
}

pub(super) extern "C" fn deallocate(_: &Environment, block: Block<u8>) -> Status {
    drop(block);
    Ok(())
}

pub(super) extern "C" fn version(_: &Environment, out: Out<i32>) -> Status {
    answer(out, jdk::jvmti_version())
}

pub(super) extern "C" fn phase(_: &Environment, out: Out<i32>) -> Status {
    answer(out, Phase::current() as i32)
}

pub(super) extern "C" fn location_format(_: &Environment, out: Out<i32>) -> Status {
    answer(out, BYTECODE_INDICES)
}

pub(super) extern "C" fn error_name(_: &Environment, number: i32, out: Out<Block<u8>>) -> Status {
    let name = Error::name_of(number).ok_or(Error::ILLEGAL_ARGUMENT)?;
    answer(out, block(format!("JVMTI_ERROR_{name}").as_bytes())?)
}

pub(super) extern "C" fn storage(agent: &Environment, out: Out<usize>) -> Status {
    answer(out, agent.storage.load(Relaxed))
}

pub(super) extern "C" fn set_storage(agent: &Environment, value: usize) -> Status {
    agent.storage.store(value, Relaxed);
    Ok(())
}

/// There are no extension functions, and no extension events.
pub(super) extern "C" fn extensions(_: &Environment, count: Out<i32>, out: Out<Block<u8>>) -> Status {
    answer_list(count, out, &[])
}

/// No index is that of an extension event.
pub(super) extern "C" fn set_extension_callback() -> Status {
    Err(Error::ILLEGAL_ARGUMENT)
}

pub(super) extern "C" fn property_names(_: &Environment, count: Out<i32>, out: Out<Block<usize>>) -> Status {
    let names = system_properties().into_iter().map(|(name, _)| block(name.as_bytes()).map(Block::into_address));
    answer_list(count, out, &names.collect::<Result<Vec<_>, _>>()?)
}

fn required(text: Text) -> Result<String, Error> {
    text.get().map(|text| text.to_str_lossy().into_owned()).ok_or(Error::NULL_POINTER)
}

pub(super) extern "C" fn property(_: &Environment, name: Text, out: Out<Block<u8>>) -> Status {
    let name = required(name)?;
    let (_, value) = system_properties().into_iter().find(|(key, _)| *key == name).ok_or(Error::NOT_AVAILABLE)?;
    answer(out, block(phin_runtime::system::bytes_of(&value).as_encoded_bytes())?)
}

/// With no value, it only asks whether the property could be set.
pub(super) extern "C" fn set_property(_: &Environment, name: Text, value: Text) -> Status {
    ensure(Phase::current() == Phase::Loading, Error::WRONG_PHASE)?;
    let name = required(name)?;
    ensure(system_properties().iter().any(|(key, _)| *key == name), Error::NOT_AVAILABLE)?;
    if let Ok(value) = required(value) {
        set_system_property(name, value);
    }
    Ok(())
}

/// Only the log of collections can be turned on while the program runs.
pub(super) extern "C" fn set_verbose(_: &Environment, flag: i32, is_on: u8) -> Status {
    let (other, collections, classes, jni) = (0, 1, 2, 4);
    ensure([other, collections, classes, jni].contains(&flag), Error::ILLEGAL_ARGUMENT)?;
    ensure(is_on == 0 || flag == other || flag == collections, Error::NOT_AVAILABLE)?;
    if flag == collections {
        log::set_verbose(Topic::Collection, is_on != 0);
    }
    Ok(())
}
