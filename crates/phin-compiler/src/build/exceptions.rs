//! Exceptions (JVMS 2.10). A call has an edge for them only where one has come before. Elsewhere the VM drops the
//! frame, or has the interpreter take it over if it has a handler or a monitor.

use phin_classfile::instruction::Kind;
use phin_classfile::{Bci, PoolIndex};
use phin_interpreter::{Class, Event};
use phin_ir::{End, Op, Position, Reason, Routine, StateId, Value};

use super::{Builder, Ended, Frame, Scope, Step};
use crate::questions::Question;

/// The share of calls that is taken to throw, where any has.
const THROWING: f32 = 0.02;

/// The class of the exception that a check's routine throws, and its superclasses (JVMS 6.5).
fn catching_names(routine: Routine) -> impl Iterator<Item = &'static str> {
    let own: &[&str] = match routine {
        Routine::NullPointer => &["java/lang/NullPointerException"],
        Routine::ArrayIndex => &["java/lang/ArrayIndexOutOfBoundsException", "java/lang/IndexOutOfBoundsException"],
        Routine::DivisionByZero => &["java/lang/ArithmeticException"],
        Routine::ClassCast => &["java/lang/ClassCastException"],
        Routine::ArrayStore => &["java/lang/ArrayStoreException"],
        Routine::Initialize | Routine::NewMultiArray => unreachable!("{routine:?} is no check's"),
    };
    own.iter().copied().chain(["java/lang/RuntimeException", "java/lang/Exception", "java/lang/Throwable"])
}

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

    /// Ends the path with the exception of a check that has failed. None is made for a handler that would not look at it.
    pub(super) fn fail_check(&mut self, routine: Routine, inputs: &[Value]) -> Step {
        match self.indifferent_handler(routine) {
            Some(handler) => {
                self.frame.stack = [self.editor.bits(Kind::Reference, 0)].into_iter().collect();
                self.go_to(handler);
            }
            None => _ = self.call_routine(routine, inputs, None),
        }
        Err(Ended)
    }

    /// The handler of the current method that catches what `routine` throws, if it has run and ignores its exception.
    fn indifferent_handler(&mut self, routine: Routine) -> Option<Bci> {
        let analysis = Some(self.scope().analysis.clone()).filter(|_| self.is_watched())?;
        for handler in analysis.handlers_at(self.scope().bci) {
            let class = self.catch_class(handler.catch_type?)?;
            if class.loader().is_boot() && catching_names(routine).any(|name| class.name() == name) {
                return Some(handler.handler).filter(|&it| self.may_enter(it) && analysis.ignores_exception(it));
            }
        }
        None
    }

    /// Whether compiled code goes to this exception handler of the current method.
    fn may_enter(&self, handler: Bci) -> bool {
        let Scope { analysis, at, .. } = self.scope();
        let is_ahead = analysis.blocks[analysis.outline.block_at(handler)].position > analysis.blocks[at.0].position;
        is_ahead && analysis.observed.has(handler, Event::Caught)
    }

    /// Ends the path with the current instruction throwing `exception`, which is not null.
    pub(super) fn throw(&mut self, exception: Value) -> Step {
        let (analysis, bci) = (self.scope().analysis.clone(), self.scope().bci);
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
                match self.may_enter(handler.handler) {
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
