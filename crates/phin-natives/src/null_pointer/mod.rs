//! The message of a `NullPointerException` that the VM threw (JEP 358), worded as HotSpot words it.
//!
//! It is worked out from the bytecode when someone asks: `origins` finds the instruction that pushed the null, and
//! `wording` describes both instructions.

mod origins;
mod wording;

use phin_runtime::backtrace;
use phin_runtime::prelude::*;

use crate::{Native, native};

pub(crate) static NATIVES: &[Native] = &[native!("getExtendedNPEMessage", message)];

fn message(env: &mut Env, exception: Local) -> JavaResult<Option<Local>> {
    let frame = backtrace::throwing_frame(env, exception).filter(|_| vm().options.behaviour.helpful_null_pointers);
    let message = frame.and_then(|frame| wording::message(frame.method.pool(), frame.method.info()?, frame.bci));
    message.map(|message| env.new_string(&message)).transpose()
}
