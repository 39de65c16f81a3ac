//! Closing a shared arena, which must wait for the accesses that have found it open and have not finished.
//!
//! The library marks the arena as closed first, so an access that starts later fails by itself. A thread that has once
//! been seen outside any access is therefore done with this arena, however busy it is with others.

use phin_classfile::Instruction;
use phin_interpreter::Frame;
use phin_runtime::prelude::*;
use phin_runtime::system::mapped_files;
use phin_runtime::threads;
use rustc_hash::FxHashSet;

use crate::{Native, native};

/// An access calls nothing that goes deeper than this while it is under way.
const MAX_ACCESS_DEPTH: usize = 32;

pub(super) static NATIVES: &[Native] = &[
    native!("closeScope0", await_accesses),
    native!("closeScope0", |env: &mut Env| {
        await_accesses(env);
        true
    }),
];

fn await_accesses(env: &mut Env) {
    let (closer, mut awaited) = (env.platform.id, None);
    loop {
        let accessing: FxHashSet<_> = threads::with_threads_stopped(env, |_, stopped| {
            mapped_files::restore();
            let is_awaited = |thread: &&&Env| {
                thread.platform.id != closer
                    && awaited.as_ref().is_none_or(|ids: &FxHashSet<_>| ids.contains(&thread.platform.id))
            };
            stopped.iter().filter(is_awaited).filter(|thread| is_accessing(thread)).map(|it| it.platform.id).collect()
        });
        if accessing.is_empty() {
            return;
        }
        awaited = Some(accessing);
        env.blocking(std::thread::yield_now);
    }
}

fn is_accessing(thread: &Env) -> bool {
    let is_under_way = |frame: Frame| jdk::releases::is_scoped_access(frame.method) && !is_at_closing_fence(frame);
    thread.frames().take(MAX_ACCESS_DEPTH).any(is_under_way)
}

/// Each access ends by keeping its arena reachable. A thread that makes long copies may never stop anywhere else.
fn is_at_closing_fence(Frame { method, bci }: Frame) -> bool {
    let instruction = method.code().and_then(|code| code.instruction_at(bci).ok()).map(|it| it.instruction);
    let Some(Instruction::Invoke(_, callee)) = instruction else { return false };
    method.holder().pool().member_ref(callee).is_ok_and(|callee| callee.name == "reachabilityFence")
}
