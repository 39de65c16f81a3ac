//! Which linkage errors a method's handlers catch and then carry on from.

use phin_classfile::{Bci, Code, ConstantPool, ExceptionHandler, Instruction};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::guard::Guard;

/// A rethrown error is followed outward through this many handlers.
const MAX_RETHROWS: usize = 16;

/// Calls after which a handler does not carry on. Scala's `NonFatal` refuses linkage errors, which are then rethrown.
const DEAD_ENDS: [(&str, &str); 5] = [
    ("java/lang/System", "exit"),
    ("java/lang/Runtime", "exit"),
    ("java/lang/Runtime", "halt"),
    ("scala/util/control/NonFatal$", "apply"),
    ("scala/util/control/NonFatal$", "unapply"),
];

pub(super) struct Handlers<'a> {
    code: Code<'a>,
    pool: &'a ConstantPool<'a>,
    /// The rows that catch any linkage error, in order.
    rows: Vec<(ExceptionHandler, Guard)>,
    /// For a handler's first instruction, the errors that the method survives once they have arrived there.
    survived: FxHashMap<Bci, Guard>,
}

impl<'a> Handlers<'a> {
    pub(super) fn new(code: &Code<'a>, pool: &'a ConstantPool<'a>) -> Self {
        let caught = |row: &ExceptionHandler| {
            Guard::catching(row.catch_type.map(|class| pool.class_name(class).unwrap_or_default().as_bytes()))
        };
        let mut rows: Vec<_> =
            code.handlers.iter().map(|row| (row, caught(&row))).filter(|row| !row.1.is_none()).collect();
        if rows.iter().all(|row| row.0.catch_type.is_none()) {
            rows.clear();
        }
        Self { code: *code, pool, rows, survived: FxHashMap::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub(super) fn guard_at(&mut self, bci: Bci) -> Guard {
        self.guard_within(bci, MAX_RETHROWS)
    }

    /// What is guarded in any part of the method.
    pub(super) fn anywhere(&mut self) -> Guard {
        let starts: Vec<_> = self.rows.iter().map(|row| row.0.start).collect();
        starts.into_iter().fold(Guard::NONE, |all, start| all | self.guard_at(start))
    }

    fn guard_within(&mut self, bci: Bci, rethrows: usize) -> Guard {
        let (mut guard, mut taken) = (Guard::NONE, Guard::NONE);
        for position in 0..self.rows.len() {
            let (row, caught) = self.rows[position];
            // The handler of a `synchronized` block covers itself.
            if row.covers(bci) && row.handler != bci && !caught.without(taken).is_none() {
                guard = guard | (caught.without(taken) & self.survived_at(row, rethrows));
                taken = taken | caught;
            }
        }
        if guard.is_none() { Guard::NONE } else { guard }
    }

    fn survived_at(&mut self, row: ExceptionHandler, rethrows: usize) -> Guard {
        if let Some(&known) = self.survived.get(&row.handler) {
            return known;
        }
        // This also ends a cycle of handlers.
        self.survived.insert(row.handler, Guard::NONE);
        let survived = match rethrows.checked_sub(1) {
            _ if row.catch_type.is_some() && self.carries_on(row) => Guard::UNREACHED,
            Some(left) => self.guard_within(row.handler, left),
            None => Guard::NONE,
        };
        self.survived.insert(row.handler, survived);
        survived
    }

    /// Whether some path leads from the handler to a return, or round a loop to the covered code again.
    fn carries_on(&self, row: ExceptionHandler) -> bool {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![row.handler]);
        while let Some(bci) = pending.pop() {
            let Some(decoded) = seen.insert(bci).then(|| self.code.instruction_at(bci).ok()).flatten() else {
                continue;
            };
            match decoded.instruction {
                Instruction::Return(_) => return true,
                _ if row.covers(bci) && bci != row.handler => return true,
                Instruction::Invoke(_, method)
                    if self
                        .pool
                        .member_ref(method)
                        .is_ok_and(|it| DEAD_ENDS.iter().any(|end| it.name == end.1 && it.class == end.0)) => {}
                Instruction::Jsr(_) => pending.push(decoded.next),
                instruction => {
                    pending.extend(instruction.targets().chain(instruction.falls_through().then_some(decoded.next)))
                }
            }
        }
        false
    }
}
