//! Frame states, and the guards and exits that use them.

use phin_interpreter::Event;
use phin_ir::{Op, Position, Reason, Routine, State, StateId, Value};

use super::{Builder, Ended, Step};

impl Builder<'_> {
    /// A new state at the current instruction, with this operand stack.
    pub(super) fn state_at(&mut self, position: Position, stack: &[Value]) -> StateId {
        let scope = self.scope();
        let live = scope.analysis.live_before(scope.at.0, scope.at.1 + usize::from(position == Position::Calling));
        let has_started = !matches!(position, Position::Entry | Position::Locking);
        let locals =
            (0..).zip(&self.frame.locals).filter(|&(register, _)| !has_started || live[usize::from(register)] != 0);
        let (registers, mut values): (smallvec::SmallVec<_>, smallvec::SmallVec<_>) =
            locals.filter_map(|(register, value): (u16, _)| value.map(|value| (register, value))).unzip();
        values.extend(stack.iter().chain(&self.frame.monitors).copied());
        let (caller, method, bci, monitors) =
            (scope.caller, scope.id, scope.bci.0 as u16, self.frame.monitors.len() as u16);
        self.editor.graph.new_state(State {
            caller,
            method,
            bci,
            position,
            registers,
            monitors,
            values,
            virtuals: Vec::new(),
        })
    }

    /// The state just before the current instruction, for what must name that very instruction.
    pub(super) fn own_state(&mut self) -> StateId {
        let state = self.state_at(Position::Before, &self.frame.stack.clone());
        *self.state.insert(state)
    }

    /// The newest state from which the interpreter would get here again.
    pub(super) fn shared_state(&mut self) -> StateId {
        self.state.unwrap_or_else(|| self.own_state())
    }

    /// Adds an operation that can be seen, so that the interpreter may not go back to before it.
    pub(super) fn effect(
        &mut self,
        op: Op,
        kind: Option<phin_classfile::instruction::Kind>,
        inputs: &[Value],
    ) -> Value {
        self.state = None;
        self.editor.add(op, kind, inputs, None)
    }

    pub(super) fn exit<T>(&mut self, reason: Reason) -> Step<T> {
        let state = self.shared_state();
        self.editor.add(Op::Exit(reason), None, &[], Some(state));
        Err(Ended)
    }

    /// Goes on only if `condition` is as expected, and otherwise exits.
    pub(super) fn guard(&mut self, condition: Value, expected: bool, reason: Reason) -> Step {
        let outcome = self.editor.decide(condition);
        if outcome == Some(expected) {
            return Ok(());
        }
        // The exit itself tells the profile of a change, and so must be at the instruction that is concerned.
        let state = if reason == Reason::Changed { self.own_state() } else { self.shared_state() };
        if outcome.is_some() {
            return self.exit(reason);
        }
        self.editor.guard(condition, expected, reason, state);
        Ok(())
    }

    /// One of an instruction's own checks. If one of those has failed before, `failure` is called with `inputs`.
    pub(super) fn check(&mut self, condition: Value, expected: bool, failure: Routine, inputs: &[Value]) -> Step {
        if self.editor.decide(condition) == Some(expected) || !self.has_seen(Event::Failed) {
            return self.guard(condition, expected, Reason::Check);
        }
        let [passed, failed] = self.fork(condition, expected, 0.99);
        if self.resume(failed).is_ok() {
            _ = self.fail_check(failure, inputs);
        }
        self.resume(passed)
    }

    pub(super) fn check_not_null(&mut self, object: Value) -> Step {
        let is_null = self.editor.is_zero(object);
        self.check(is_null, false, Routine::NullPointer, &[])
    }
}
