//! Verification by type inference (JVMS 4.10.2): data flow to a fixed point, for classes without stack maps.
//!
//! The same analysis computes the frames of edited code. Its [`Goal`] says which of the two it is for.
//!
//! A state is kept only where paths can meet. From each, a working copy runs down the code to the next such place.

mod flow;
mod instructions;
mod lattice;
mod members;
mod state;
mod states;
mod statics;
mod subroutines;

use std::collections::BTreeMap;
use std::marker::PhantomData;

use phin_classfile::{Bci, Code, Decoded, ExceptionHandler, Method};

use crate::code_map::{CodeMap, Mark};
use crate::context::Context;
use crate::fault::Step;
use crate::types::Type;
pub(crate) use state::State;
use states::States;

/// What the analysis is for.
pub(crate) trait Goal {
    /// Whether each value must fit its use. Frames need only the values' types, so for them the hierarchy is asked
    /// about the classes that meet where paths do, and about no others.
    const VERIFIES: bool;
}

/// Whether the code verifies.
pub(crate) struct Verdict;

impl Goal for Verdict {
    const VERIFIES: bool = true;
}

/// The code's frames and `max_stack`, whatever its own limits say.
pub(crate) struct Frames;

impl Goal for Frames {
    const VERIFIES: bool = false;
}

/// The buffers that last for one method, and hold the result.
#[derive(Default)]
pub(crate) struct Buffers {
    code_map: CodeMap,
    /// The exception table with the types that it catches, last row first, as HotSpot visits it.
    handlers: Vec<(ExceptionHandler, Type)>,
    states: States,
    working: State,
    /// The locals that the method starts with.
    pub(crate) entry: Vec<Type>,
    /// Whether a branch or handler leads to the first instruction.
    returns_to_entry: bool,
    /// The instructions that follow one that control does not pass.
    after_exits: Vec<Bci>,
    /// The stack's greatest depth.
    pub(crate) deepest: usize,
}

impl Buffers {
    /// The places that need a stack map frame, in order, each with what is known there.
    pub(crate) fn frames(&self) -> impl Iterator<Item = (Bci, &State)> {
        self.states.iter().skip(usize::from(!self.returns_to_entry))
    }

    pub(crate) fn has_unreachable_code(&self) -> bool {
        self.after_exits.iter().any(|&bci| self.states.get(bci).is_none())
    }
}

/// The state of the analysis. Each sibling module adds one group of rules.
struct Inference<'a, 'class, 'data, G> {
    context: &'a mut Context<'class, 'data>,
    buffers: &'a mut Buffers,
    code: Code<'data>,
    result: Option<Type>,
    /// For each subroutine, every `jsr` to it.
    callers: BTreeMap<Bci, Vec<Decoded<'data>>>,
    /// For each `jsr`, the `ret` that comes back from it.
    returns: BTreeMap<Bci, Bci>,
    goal: PhantomData<G>,
}

/// Runs the analysis, and leaves in `buffers` the types where paths meet and the stack's depth.
pub(crate) fn infer<'data, G: Goal>(
    context: &mut Context<'_, 'data>,
    buffers: &mut Buffers,
    method: Method<'_, 'data>,
    code: Code<'data>,
) -> Step {
    let result = context.enter(method, &mut buffers.entry)?;
    let mut state = std::mem::take(&mut buffers.working);
    state.start_with(&buffers.entry);
    buffers.states.reset(code.bytes.len());
    buffers.handlers.clear();
    buffers.after_exits.clear();
    buffers.deepest = usize::from(!code.handlers.is_empty());
    let (callers, returns, goal) = Default::default();
    let mut inference = Inference::<G> { context, buffers, code, result, callers, returns, goal };
    if G::VERIFIES {
        inference.check_instructions()?;
    } else {
        inference.buffers.code_map.outline(&code)?;
    }
    inference.read_handlers()?;
    inference.buffers.returns_to_entry = inference.buffers.code_map.has(Bci(0), Mark::Frame);
    inference.buffers.code_map.set(Bci(0), Mark::Frame);
    inference.merge_into(Bci(0), &state)?;
    // Sweeping the code from start to end decides, as in HotSpot, which of several faults is found.
    let mut position = Bci(0);
    while let Some(start) = inference.buffers.states.take_pending(position, &mut state) {
        position = inference.follow(start, &mut state)?;
    }
    inference.buffers.working = state;
    Ok(())
}
