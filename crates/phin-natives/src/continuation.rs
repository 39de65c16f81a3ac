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
    native!("notifyJvmtiStart", |env: &mut Env| vm().tell(|it| it.thread_started(env)), leaf: unless_watched),
    native!("notifyJvmtiEnd", |env: &mut Env| vm().tell(|it| it.thread_ending(env)), leaf: unless_watched),
    // The VM notices mounting by itself, and has no flight recorder.
    native!("notifyJvmtiMount", leaf: |_: &Env| Some(())),
    native!("notifyJvmtiUnmount", leaf: |_: &Env| Some(())),
    native!("notifyJvmtiHideFrames", leaf: |_: &Env| Some(())),
    native!("notifyJvmtiDisableSuspend", leaf: |_: &Env| Some(())),
    native!("postPinnedEvent", leaf: |_: &Env| Some(())),
];

fn unless_watched(_: &Env) -> Option<()> {
    (!vm().threads.are_watched.load(std::sync::atomic::Ordering::Relaxed)).then_some(())
}
