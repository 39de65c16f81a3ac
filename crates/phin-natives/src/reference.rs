//! `java.lang.ref`: the JDK's own threads enqueue what the collector has found.

use phin_heap::Null;
use phin_interpreter::Intrinsic;
use phin_runtime::jdk::reference::REFERENT;
use phin_runtime::prelude::*;

use crate::{Native, Raw, native};

pub(super) static REFERENCE: &[Native] = &[
    native!("getAndClearReferencePendingList", |env: &mut Env| env.take_pending_references()),
    native!("hasReferencePendingList", |_: &mut Env| vm().heap.has_pending_references()),
    native!("waitForReferencePendingList", |env: &mut Env| env.await_pending_references()),
    native!("refersTo0", leaf: |env: &Env, this: Raw, object: Raw| Some(Raw::of(this.obj(env)?.get_ref(REFERENT.offset())) == object)).intrinsic(Intrinsic::Pure),
    native!("clear0", leaf: |env: &Env, this: Raw| this.obj(env).map(|this| this.set_ref(REFERENT.offset(), Null))),
    Native::named("reachabilityFence").intrinsic(Intrinsic::KeepAlive),
];

pub(super) static FINALIZER: &[Native] = &[
    native!("isFinalizationEnabled", |_: &mut Env| vm().options.behaviour.finalization),
    // It feeds only the flight recorder.
    native!("reportComplete", |_: &mut Env| ()),
];
