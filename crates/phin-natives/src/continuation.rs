//! `Continuation` and `VirtualThread`.

use phin_runtime::continuations;
use phin_runtime::prelude::*;

use crate::{Native, native};

pub(crate) static SUPPORT: &[Native] = &[native!("isSupported0", |_: &mut Env| true)];

pub(crate) static CONTINUATION: &[Native] = &[
    native!("enterSpecial", continuations::enter),
    native!("doYield", continuations::yield_current),
    native!("isPinned0", continuations::pinned_up_to),
    native!("pin", continuations::pin),
    native!("unpin", continuations::unpin),
];

pub(crate) static VIRTUAL_THREAD: &[Native] = &[
    native!("takeVirtualThreadListToUnblock", continuations::take_unblocked),
    // These inform debuggers and the flight recorder, of which phin has neither.
    native!("notifyJvmtiStart", leaf: |_: &Env| Some(())),
    native!("notifyJvmtiEnd", leaf: |_: &Env| Some(())),
    native!("notifyJvmtiMount", leaf: |_: &Env| Some(())),
    native!("notifyJvmtiUnmount", leaf: |_: &Env| Some(())),
    native!("notifyJvmtiHideFrames", leaf: |_: &Env| Some(())),
    native!("notifyJvmtiDisableSuspend", leaf: |_: &Env| Some(())),
    native!("postPinnedEvent", leaf: |_: &Env| Some(())),
];
