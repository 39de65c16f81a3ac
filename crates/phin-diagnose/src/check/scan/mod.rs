//! Resolves every reference in a class's code, and sums the code up for reachability.

mod dynamic;
mod handlers;
mod references;
pub(super) mod signatures;

use std::sync::Arc;

use handlers::Handlers;
use phin_classfile::{Bci, ClassFile, Code, Decoded, Instruction, PoolIndex};
use phin_linker::{Attachments, Class, Method};
use references::{Reference, References};
use rustc_hash::FxHashMap;

use super::guard::Guard;
use super::probe::{self, Facts, Findings, Meaning, Step};
use super::problem::Problem;
use super::services::Services;
use super::summary::{Action, MemberId, Site, Summary, Use};
use super::world::Session;

/// A call is looked for this far after the class literal that it is given.
const MAX_ARGUMENT_INSTRUCTIONS: usize = 16;

/// What the scan of one class knows of the others.
pub(super) struct Knowledge<'a, A: Attachments> {
    pub services: &'a Services<A>,
    pub facts: &'a Facts,
}

/// The summary of a class that links, and what its probes add to the facts.
pub(super) fn scan<'a, A: Attachments>(
    session: &mut Session<'a, A>,
    class: Class<A>,
    file: &ClassFile<'_>,
    knowledge: &Knowledge<'_, A>,
) -> (Summary, Facts) {
    let references = References::new(session, class, file, knowledge);
    let (uses, sites, steps) = (Vec::new(), Vec::new(), Vec::new());
    let mut scanner = Scanner { references, uses, guards: vec![Guard::NONE], sites, steps, facts: Facts::default() };
    let mut ends = Vec::with_capacity(file.methods().len());
    for (method, info) in class.methods().zip(file.methods()) {
        if let Ok(Some(code)) = info.code() {
            scanner.method(method, &code);
        }
        ends.push(scanner.uses.len() as u32);
    }
    let Scanner { uses, guards, sites, facts, .. } = scanner;
    let source_file = file.source_file().filter(|_| !sites.is_empty()).map(|name| name.to_str_lossy().into());
    let guards = if guards.len() > 1 { guards.into() } else { Box::default() };
    (Summary { ends: ends.into(), uses: uses.as_slice().into(), guards, sites: sites.into(), source_file }, facts)
}

struct Scanner<'s, 'a, 'file, A: Attachments> {
    references: References<'s, 'a, 'file, A>,
    uses: Vec<Use>,
    guards: Vec<Guard>,
    sites: Vec<Site>,
    /// The current method's instructions that do anything of interest, with their references, and whether a
    /// branch can skip them.
    steps: Vec<(Bci, usize, Guard)>,
    facts: Facts,
}

impl<A: Attachments> Scanner<'_, '_, '_, A> {
    fn method(&mut self, method: Method<A>, code: &Code<'_>) {
        let mut handlers = Handlers::new(code, self.references.file.pool());
        let mut steps = std::mem::take(&mut self.steps);
        steps.clear();
        let (mut is_probing, mut skipped_until) = (false, Bci(0));
        for decoded in code.instructions().map_while(Result::ok) {
            let Some(at) = self.references.of(&decoded.instruction, method) else {
                // What follows an early return runs only if the branch around that is taken.
                let is_early_return = matches!(decoded.instruction, Instruction::Return(_));
                let skipped = if is_early_return { Bci(!0) } else { furthest_target(&decoded.instruction) };
                skipped_until = skipped_until.max(skipped);
                continue;
            };
            let reference = &self.references[at];
            let choice = match decoded.instruction {
                _ if decoded.bci >= skipped_until => Guard::NONE,
                Instruction::Ldc(_) if reference.problem.is_some() => Guard::CHOICE | Guard::TABLE,
                _ => Guard::CHOICE,
            };
            is_probing |=
                reference.is_probe || (!handlers.is_empty() && self.is_caught(reference, &mut handlers, decoded.bci));
            if !reference.uses.is_empty() || reference.problem.is_some() || !reference.missing.is_empty() {
                steps.push((decoded.bci, at, choice));
            }
        }
        let findings = if is_probing { self.probe(method, code, &mut handlers) } else { Findings::default() };
        for &(bci, at, choice) in &steps {
            let guard = handlers.guard_at(bci) | findings.guard_at(bci) | choice;
            self.emit(at, guard, &mut handlers, (method, code, bci));
            if let Some(&service) = self.references[at].uses.first().filter(|usage| usage.action == Action::Service)
                && let Some(call) = self.receiver_of_literal(method, code, bci)
            {
                let guard = guard | handlers.anywhere();
                [Use { action: Action::PassService, ..service }, call].into_iter().for_each(|it| self.push(it, guard));
            }
        }
        for (bci, reference) in self.references.reflective(&findings, code) {
            // Naming a class by a string is itself a sign that it is optional.
            self.emit(
                reference,
                handlers.guard_at(bci) | findings.guard_at(bci) | Guard::CHOICE,
                &mut handlers,
                (method, code, bci),
            );
        }
        for listing in &findings.listings {
            let (bci, at) = (listing.bci, self.references.listed_members(listing));
            let choice =
                steps.iter().take_while(|step| step.0 < bci).last().map_or(Guard::NONE, |step| step.2 & Guard::CHOICE);
            self.emit(at, handlers.guard_at(bci) | findings.guard_at(bci) | choice, &mut handlers, (method, code, bci));
        }
        self.facts.merge(findings.facts);
        self.steps = steps;
    }

    /// The call that the class literal at `bci` is an argument of: the next that takes a class, unless one takes its name.
    fn receiver_of_literal(&mut self, method: Method<A>, code: &Code<'_>, bci: Bci) -> Option<Use> {
        let next = |decoded: &Decoded<'_>| code.instruction_at(decoded.next).ok();
        for decoded in std::iter::successors(code.instruction_at(bci).ok(), next).take(MAX_ARGUMENT_INSTRUCTIONS) {
            let Instruction::Invoke(_, index) = decoded.instruction else { continue };
            let callee =
                self.references.file.pool().member_ref(index).ok().filter(|callee| callee.name != "getName")?;
            if callee.descriptor.to_str_lossy().split(')').next()?.contains("Ljava/lang/Class;") {
                let at = self.references.of(&decoded.instruction, method)?;
                return self.references[at].uses.first().copied();
            }
        }
        None
    }

    /// Whether the instruction is sure to fail, in a place where the method carries on. That makes it a probe.
    fn is_caught(&self, reference: &Reference, handlers: &mut Handlers<'_>, bci: Bci) -> bool {
        let facts = self.references.knowledge.facts;
        let unlinkable = || reference.uses.iter().find_map(|usage| facts.unlinkable.get(&usage.class));
        reference.problem.as_ref().or_else(unlinkable).is_some_and(|problem| handlers.guard_at(bci).covers(problem))
    }

    fn probe(&mut self, method: Method<A>, code: &Code<'_>, handlers: &mut Handlers<'_>) -> Findings {
        let decoded: Vec<Decoded<'_>> = code.instructions().map_while(Result::ok).collect();
        let mut steps = Vec::with_capacity(decoded.len());
        for decoded in decoded {
            let reference = self.references.of(&decoded.instruction, method).map(|at| &self.references[at]);
            let target = match reference {
                Some(reference) if self.is_caught(reference, handlers, decoded.bci) => Meaning::Fails,
                Some(reference) => reference.target,
                None => Meaning::Plain,
            };
            steps.push(Step { decoded, target });
        }
        let (pool, session) = (self.references.file.pool(), &mut *self.references.session);
        let mut answers = FxHashMap::default();
        let mut ask = |name: PoolIndex| {
            let name = probe::class_named(&pool.string(name).unwrap_or_default().to_str_lossy());
            let is_present = matches!(session.load(method.holder().loader(), &name), Ok(Some(_)));
            self.facts.absent.extend((!is_present).then(|| (method.holder().id(), name)));
            is_present
        };
        probe::analyse(method, code, pool, &steps, &mut |name| *answers.entry(name).or_insert_with(|| ask(name)))
    }

    fn emit(
        &mut self,
        at: usize,
        guard: Guard,
        handlers: &mut Handlers<'_>,
        (method, code, bci): (Method<A>, &Code<'_>, Bci),
    ) {
        // One use of a reference stands for the others in the method that have the same guard.
        if self.references[at].emitted.replace((method.index(), guard)) == Some((method.index(), guard)) {
            return;
        }
        for position in 0..self.references[at].uses.len() {
            let usage = self.references[at].uses[position];
            // Providers are loaded as the loop over them runs, so the handler may be anywhere in the method.
            let is_lookup = matches!(usage.action, Action::Service | Action::JdkService);
            self.push(usage, if is_lookup { guard | handlers.anywhere() } else { guard });
        }
        let reference = &self.references[at];
        let failures = reference.problem.iter().map(|problem| (problem, None));
        let failures = failures.chain(reference.missing.iter().map(|(method, problem)| (problem, Some(*method))));
        let failures: Vec<(Arc<Problem>, Option<MemberId>)> =
            failures.map(|(problem, awaits)| (problem.clone(), awaits)).collect();
        for (problem, awaits) in failures {
            let Ok(index) = u16::try_from(self.sites.len()) else { return };
            self.sites.push(Site { problem, line: code.line_at(self.references.file.pool(), bci), awaits });
            self.push(Use::new(Action::Fail, method.holder(), index), guard);
        }
    }

    fn push(&mut self, usage: Use, guard: Guard) {
        let position = self.guards.iter().position(|&known| known == guard).unwrap_or(self.guards.len());
        if position == self.guards.len() && position <= u8::MAX.into() {
            self.guards.push(guard);
        }
        self.uses.push(Use { guard: position.try_into().unwrap_or(0), ..usage });
    }
}

#[inline]
fn furthest_target(instruction: &Instruction<'_>) -> Bci {
    match *instruction {
        Instruction::If(_, target) | Instruction::Goto(target) => target,
        Instruction::TableSwitch(_) | Instruction::LookupSwitch(_) => instruction.targets().max().unwrap_or(Bci(0)),
        _ => Bci(0),
    }
}

/// The constant that an `ldc` loads.
fn loaded_constant(instruction: &Instruction<'_>) -> Option<PoolIndex> {
    if let Instruction::Ldc(index) | Instruction::Ldc2(index) = *instruction { Some(index) } else { None }
}
