//! Exceptions (JVMS 2.10). A call has an edge for them only where one has come before. Elsewhere the VM drops the
//! frame, or has the interpreter take it over if it has a handler or a monitor.

use phin_classfile::PoolIndex;
use phin_classfile::instruction::Kind;
use phin_interpreter::{Class, Event};
use phin_ir::{End, Op, Position, Reason, Routine, StateId, Value};

use super::{Builder, Ended, Frame, Step};
use crate::questions::Question;

/// The share of calls that is taken to throw, where any has.
const THROWING: f32 = 0.02;

impl Builder<'_> {
    /// Whether an exception from the current instruction is to be dealt with in compiled code.
    pub(super) fn is_watched(&self) -> bool {
        if self.thread.machine().is_debuggable() {
            return false;
        }
        let scope = self.scope();
        let meets_something = !self.frame.monitors.is_empty() || scope.analysis.handlers_at(scope.bci).next().is_some();
        if meets_something { self.has_seen(Event::Unwound) } else { scope.is_watched }
    }

    /// Adds a call, and the path on which it throws.
    pub(super) fn throwing(&mut self, op: Op, kind: Option<Kind>, inputs: &[Value], state: StateId) -> Step<Value> {
        let result = self.editor.add(op, kind, inputs, Some(state));
        self.state = None;
        if self.is_watched() {
            let edge = self.suspend();
            let sides = [1.0 - THROWING, THROWING].map(|probability| self.successor(&edge, probability));
            self.close(&edge, &sides, |to| End::Catch([to[0], to[1]]));
            let [returned, thrown] = sides;
            self.resume(thrown)?;
            let exception = self.editor.compute(Op::Caught, Kind::Reference, &[]);
            _ = self.throw(exception);
            self.resume(returned)?;
        }
        Ok(result)
    }

    pub(super) fn call_routine(&mut self, routine: Routine, inputs: &[Value], kind: Option<Kind>) -> Step<Value> {
        let state = self.own_state();
        self.throwing(Op::Routine(routine), kind, inputs, state)
    }

    /// Ends the path with the current instruction throwing `exception`, which is not null.
    pub(super) fn throw(&mut self, exception: Value) -> Step {
        let (analysis, bci) = (self.scope().analysis.clone(), self.scope().bci);
        let position = |bci| analysis.blocks[analysis.outline.block_at(bci)].position;
        self.frame.stack = [exception].into_iter().collect();
        // Only the interpreter tells a debugger of an exception.
        if self.thread.machine().is_debuggable() {
            return self.exit_throwing();
        }
        for handler in analysis.handlers_at(bci) {
            let Some(class) = handler.catch_type.map_or(Some(None), |it| self.catch_class(it).map(Some)) else {
                return self.exit_throwing();
            };
            let catches = class.map(|class| self.is_instance(exception, class)).unwrap_or_else(|| self.editor.int(1));
            let [caught, missed] = self.fork(catches, true, 0.5);
            if self.resume(caught).is_ok() {
                let is_ahead = position(handler.handler) > analysis.blocks[self.scope().at.0].position;
                match is_ahead && analysis.observed.has(handler.handler, Event::Caught) {
                    true => self.go_to(handler.handler),
                    false => _ = self.exit_throwing(),
                }
            }
            self.resume(missed)?;
        }
        if !self.release_method_monitor() {
            return self.exit_throwing();
        }
        if self.scopes.len() == 1 {
            self.editor.graph[self.editor.block].end = End::Throw(exception);
        } else {
            self.frame = Frame { stack: [exception].into_iter().collect(), ..Frame::default() };
            let edge = self.suspend();
            self.scope_mut().thrown.push(edge);
        }
        Err(Ended)
    }

    fn catch_class(&mut self, index: PoolIndex) -> Option<Class> {
        let answer = self.ask(Question::Resolved(self.scope().id, index.0));
        self.editor.classes.answered_class(answer)
    }

    fn exit_throwing(&mut self) -> Step {
        self.state = Some(self.state_at(Position::Throwing, &[self.peek(0)]));
        self.exit(Reason::Exception)
    }
}
