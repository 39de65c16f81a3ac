//! Inlining. A callee is read like any other method, and its paths out become the caller's.

use phin_interpreter::{Inlining, Method, bytecode};
use phin_ir::{Op, Value};

use super::calls::Call;
use super::{Builder, Ended, Frame, Step};

/// When a callee is inlined: how large it may be in bytes of bytecode, how often it must be called for each entry of
/// the graph, how deep it may be, and how many nodes the graph may have by then.
struct Limits {
    bytes: usize,
    frequency: f32,
    depth: usize,
    nodes: usize,
}

/// Inlining one of these makes the code no larger.
const TRIVIAL: Limits = Limits { bytes: 10, frequency: 0.0, depth: 40, nodes: 8000 };
const SMALL: Limits = Limits { bytes: 35, frequency: 0.03, depth: 20, nodes: 3000 };
const HOT: Limits = Limits { bytes: 325, frequency: 0.4, depth: 12, nodes: 700 };
/// In a loop, or with an argument that the callee's code would be specialized for.
const VERY_HOT: Limits = Limits { bytes: 325, frequency: 4.0, depth: 15, nodes: 2000 };
const FORCED: Limits = Limits { bytes: 8000, frequency: 0.0, depth: 80, nodes: 12_000 };
/// A callee whose own compiled code is larger gains little, and would be compiled twice.
const MAX_COMPILED_BYTES: usize = 2500;

impl Builder<'_> {
    pub(super) fn is_worth_inlining(&mut self, callee: Method, arguments: &[Value]) -> bool {
        let (machine, graph) = (self.thread.machine(), &self.editor.graph);
        let Some(code) =
            bytecode(callee).filter(|_| callee.attachment().has_run() && !machine.substitute(callee).is_native)
        else {
            return false;
        };
        let is_special = arguments.iter().any(|&it| matches!(graph[it].op, Op::New(_) | Op::NewArray(_)));
        let frequency = self.editor.frequency() * if is_special { 8.0 } else { 1.0 };
        let is_forced = |method| machine.runtime().inlining(method) == Inlining::Always;
        let depth = self.scopes.iter().filter(|scope| !is_forced(scope.method)).count();
        let fits = |limits: &Limits, depth: usize| {
            code.bytes.len() <= limits.bytes
                && frequency >= limits.frequency
                && depth <= limits.depth
                && graph.nodes.len() <= limits.nodes
        };
        let recursions = self.scopes.iter().filter(|scope| scope.method == callee).count();
        let is_large = !is_special && callee.attachment().compiled_size().is_some_and(|size| size > MAX_COMPILED_BYTES);
        let is_worthwhile = match machine.runtime().inlining(callee) {
            Inlining::Always => fits(&FORCED, self.scopes.len()),
            // The parts of a stream call one another through the same few methods.
            Inlining::IfWorthwhile if recursions > if is_special { 4 } else { 1 } => false,
            Inlining::IfWorthwhile => {
                fits(&TRIVIAL, depth) || !is_large && [SMALL, HOT, VERY_HOT].iter().any(|limits| fits(limits, depth))
            }
            Inlining::Never | Inlining::Interpreted => false,
        };
        is_worthwhile && self.analysis(callee).is_some()
    }

    /// Ends the path. `callee` [is worth it](Self::is_worth_inlining).
    pub(super) fn inline(&mut self, call: &mut Call, callee: Method, arguments: &[Value]) -> Step {
        let analysis = self.analysis(callee).ok_or(Ended)?;
        let (state, is_watched) = (self.calling_state(call), self.is_watched());
        let own = std::mem::take(&mut self.frame);
        self.open_scope(callee, analysis, Some(state), is_watched);
        self.frame.locals.iter_mut().zip(arguments).for_each(|(local, &argument)| *local = Some(argument));
        self.start_method();
        self.read_blocks();

        let scope = self.scopes.pop().expect("it was opened above");
        for edge in scope.returned {
            self.resume(edge)?;
            let result = std::mem::replace(&mut self.frame, own.clone()).stack.pop();
            _ = self.finish(call, result);
        }
        self.merge(scope.thrown)?;
        let Frame { stack, .. } = std::mem::replace(&mut self.frame, own);
        self.throw(stack[0])
    }
}
