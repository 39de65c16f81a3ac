//! Closing a shared arena, which must wait for the accesses that have found it open and have not finished.
//!
//! The library marks the arena as closed first, so an access that starts later fails by itself. A thread that has once
//! been seen outside any access is therefore done with this arena, however busy it is with others.

use phin_classfile::Instruction;
use phin_heap::{Mutator, Pointer};
use phin_interpreter::Frame;
use phin_linker::ThreadId;
use phin_runtime::prelude::*;
use phin_runtime::system::mapped_files;
use phin_runtime::threads;
use rustc_hash::FxHashSet;

use crate::{Native, Unused, native};

/// An access calls nothing that goes deeper than this while it is under way.
const MAX_ACCESS_DEPTH: usize = 32;

pub(super) static NATIVES: &[Native] = &[
    native!("closeScope0", |env: &mut Env, _: Unused, session: Local| await_accesses(env, session)),
    native!("closeScope0", |env: &mut Env, _: Unused, session: Local| {
        await_accesses(env, session);
        true
    }),
];

fn await_accesses(env: &mut Env, session: Local) {
    let closer = env.platform.id;
    let mut awaited: Option<FxHashSet<ThreadId>> = None;
    loop {
        let is_awaited = |id: ThreadId| id != closer && awaited.as_ref().is_none_or(|threads| threads.contains(&id));
        let accessing: FxHashSet<ThreadId> = threads::with_threads_stopped(env, |observer, stopped| {
            mapped_files::restore();
            let accessing =
                stopped.iter().filter(|thread| is_awaited(thread.platform.id) && may_access(observer, thread, session));
            accessing.map(|thread| thread.platform.id).collect()
        });
        if accessing.is_empty() {
            return;
        }
        awaited = Some(accessing);
        env.blocking(std::thread::yield_now);
    }
}

fn may_access(observer: &Mutator, thread: &Env, session: Local) -> bool {
    let is_of_another_arena = |position, frame: Frame| {
        jdk::releases::is_scoped_vector_access(frame.method)
            && thread.reference_argument_for(observer, position, 0).is_some_and(|own| own.raw() != session.raw())
    };
    thread.frames().take(MAX_ACCESS_DEPTH).enumerate().any(|(position, frame)| {
        jdk::releases::is_scoped_access(frame.method)
            && !is_at_closing_fence(frame)
            && !is_of_another_arena(position, frame)
    })
}

/// Each access ends by keeping its arena reachable. A thread that makes long copies may never stop anywhere else.
fn is_at_closing_fence(Frame { method, bci }: Frame) -> bool {
    let instruction = method.code().and_then(|code| code.instruction_at(bci).ok()).map(|it| it.instruction);
    let Some(Instruction::Invoke(_, callee)) = instruction else { return false };
    method.pool().member_ref(callee).is_ok_and(|callee| callee.name == "reachabilityFence")
}
