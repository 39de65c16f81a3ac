//! Verification by type inference (JVMS 4.10.2): data flow to a fixed point, for classes without stack maps.
//!
//! A state is kept only where paths can meet. From each, a working copy runs down the code to the next such place.

mod flow;
mod instructions;
mod lattice;
mod members;
mod state;
mod statics;
mod subroutines;

use std::collections::{BTreeMap, BTreeSet};

use phin_classfile::{Bci, Code, Decoded, ExceptionHandler, Method};

use crate::code_map::{CodeMap, Mark};
use crate::context::Context;
use crate::fault::Step;
use crate::types::Type;
use state::State;

/// The state of the analysis. Each sibling module adds one group of rules.
struct Inference<'a, 'class, 'data> {
    context: &'a mut Context<'class, 'data>,
    code: Code<'data>,
    code_map: CodeMap,
    result: Option<Type>,
    /// The exception table with the types that it catches, last row first, as HotSpot visits it.
    handlers: Vec<(ExceptionHandler, Type)>,
    /// What is known before each instruction that has been reached and where paths can meet.
    states: BTreeMap<Bci, State>,
    /// Those whose state has changed since they were last followed.
    pending: BTreeSet<Bci>,
    /// For each subroutine, every `jsr` to it.
    callers: BTreeMap<Bci, Vec<Decoded<'data>>>,
    /// For each `jsr`, the `ret` that comes back from it.
    returns: BTreeMap<Bci, Bci>,
}

pub(crate) fn infer<'data>(context: &mut Context<'_, 'data>, method: Method<'_, 'data>, code: Code<'data>) -> Step {
    let mut entry = State::default();
    let result = context.enter(method, &mut entry.locals)?;
    entry.unconstructed = entry.locals.first() == Some(&Type::UNINITIALIZED_THIS);
    let (code_map, handlers, states, pending, callers, returns) = Default::default();
    let mut inference = Inference { context, code, code_map, result, handlers, states, pending, callers, returns };
    inference.check_instructions()?;
    inference.read_handlers()?;
    inference.code_map.set(Bci(0), Mark::Frame);
    inference.merge_into(Bci(0), &entry)?;
    // Sweeping the code from start to end decides, as in HotSpot, which of several faults is found.
    let mut position = Bci(0);
    while let Some(&start) = inference.pending.range(position..).next().or(inference.pending.first()) {
        inference.pending.remove(&start);
        position = inference.follow(start)?;
    }
    Ok(())
}
