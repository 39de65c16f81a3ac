//! Reachability by method, by rapid type analysis: a virtual call reaches the overriders in instantiated classes.
//!
//! The JDK's code is not analysed. Instead it is taken to call every method of its own types on every instance.
//! Each arrival carries the guards along its path, and goes on only if it has fewer than all arrivals before it.

mod configured;
mod entries;
mod guesses;

use std::collections::VecDeque;
use std::sync::Arc;

pub(super) use entries::Entries;
use indexmap::{IndexMap, IndexSet};
use phin_linker::{Attachments, Class, ClassId, Method};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::examine::Node;
use super::guard::Guard;
use super::problem::Problem;
use super::program::{Program, slot};
use super::summary::{Action, MemberId, Use};
use crate::advice::Subject;
use crate::{Reachability, Severity};

/// A method that is given a service is taken to load it if `ServiceLoader` is within this many calls.
const MAX_LOADER_DEPTH: usize = 3;
const ENTERED: usize = 0;
const DISPATCHED: usize = 1;
/// The position of [`Guard::NONE`] among the guards of methods, after [`Guard::UNREACHED`].
const UNGUARDED: u16 = 1;

/// How code is reached: with what guards, and from which step.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub guard: Guard,
    /// Absent at an entry point.
    pub step: Option<u32>,
    /// Which of that step's uses it comes from.
    pub position: u16,
}

impl Arrival {
    const ENTRY: Self = Self { guard: Guard::NONE, step: None, position: 0 };

    fn guarded(self, guard: Guard) -> Self {
        Self { guard: self.guard | guard, ..self }
    }

    fn later(self) -> Self {
        Self { guard: self.guard.later(), ..self }
    }
}

/// A method, as one arrival enters it.
struct Step {
    method: MemberId,
    arrival: Arrival,
}

/// The worst way in which a problem is reached.
pub(super) struct Sighting {
    pub problem: Arc<Problem>,
    /// An error if no guard on the way covers it.
    pub severity: Severity,
    pub reachability: Reachability,
    pub arrival: Arrival,
    /// The method and line of the instruction, if one has the problem.
    pub place: Option<(MemberId, Option<u16>)>,
}

impl Sighting {
    pub(super) fn unreached(problem: Arc<Problem>, place: Option<(MemberId, Option<u16>)>) -> Self {
        Self {
            problem,
            severity: Severity::Note,
            reachability: Reachability::Unreached,
            arrival: Arrival::ENTRY,
            place,
        }
    }

    /// The worse of two is the lesser.
    fn rank(&self) -> impl Ord + use<> {
        let is_expected = self.severity != Severity::Error && self.arrival.guard.expects(&self.problem);
        (is_expected, self.reachability, self.severity, self.arrival.guard.is_chosen())
    }
}

/// What all arrivals so far have in common, for each thing that can happen to a class.
#[derive(Clone)]
struct ClassState {
    initialized: Guard,
    instantiated: Guard,
    looked_up: Guard,
    /// As `looked_up`, by `ServiceLoader` itself.
    loaded: Guard,
    mentioned: Guard,
}

/// Narrows `state`. Returns whether the arrival had fewer guards than those before it.
fn narrows(state: &mut Guard, arrival: Arrival) -> bool {
    std::mem::replace(state, *state & arrival.guard) != *state
}

pub(super) struct Reach<'a, A: Attachments> {
    program: &'a Program<A>,
    states: Vec<ClassState>,
    /// By class, where its methods start in `methods`.
    first_methods: Vec<u32>,
    /// For each method, as a position in `guards`: entered, and called virtually. Most uses only look here, so it is dense.
    methods: Vec<[u16; 2]>,
    guards: IndexSet<Guard, FxBuildHasher>,
    steps: Vec<Step>,
    pending: VecDeque<u32>,
    /// By class or interface: the virtual calls of its methods, and its subtypes that have instances.
    calls: FxHashMap<ClassId, Vec<(Method<A>, Arrival)>>,
    instances: FxHashMap<ClassId, Vec<(&'a Node<A>, Arrival)>>,
    /// The lambdas that fail once a method is called.
    incomplete: FxHashMap<MemberId, Vec<Sighting>>,
    /// For the classes that are entry points as a whole, the methods that outside code is taken to call.
    open: FxHashMap<ClassId, Vec<Method<A>>>,
    /// The classes that reached code names, which wait until all that is surely reached has been.
    mentions: Vec<(ClassId, Arrival)>,
    /// How the code that is being followed is reached.
    reachability: Reachability,
    /// Without any, all code counts as reachable.
    pub has_entry_points: bool,
    /// By place, whether it has no entry point, or only a main class beside optional imports.
    pub is_library: Vec<bool>,
    pub sightings: IndexMap<Subject, Sighting, FxBuildHasher>,
}

impl<'a, A: Attachments> Reach<'a, A> {
    pub(super) fn new(program: &'a Program<A>, is_library: Vec<bool>, has_entry_points: bool) -> Self {
        let unreached = Guard::UNREACHED;
        let states = vec![
            ClassState {
                initialized: unreached,
                instantiated: unreached,
                looked_up: unreached,
                loaded: unreached,
                mentioned: unreached
            };
            program.class_slots()
        ];
        let mut total = 0;
        let first_methods = program.method_counts().map(|count| (total as u32, total += count).0).collect();
        let (methods, guards) = (vec![[0; 2]; total], [unreached, Guard::NONE].into_iter().collect());
        let (steps, pending, calls, instances, incomplete, open, sightings) = Default::default();
        Self {
            program,
            states,
            first_methods,
            methods,
            guards,
            steps,
            pending,
            calls,
            instances,
            incomplete,
            open,
            mentions: Vec::new(),
            reachability: Reachability::Called,
            has_entry_points,
            is_library,
            sightings,
        }
    }

    /// The methods that lead to an arrival, from the entry point on.
    pub(super) fn path(&self, arrival: Arrival) -> Vec<MemberId> {
        let steps = std::iter::successors(arrival.step, |&step| self.steps[step as usize].arrival.step);
        let mut path: Vec<_> = steps.map(|step| self.steps[step as usize].method).collect();
        path.reverse();
        path
    }

    /// The entry point that leads to an arrival, and how far into that method the way starts. Less is sooner.
    pub(super) fn departure(&self, arrival: Arrival) -> (Option<u32>, u16) {
        let earlier =
            |arrival: &Arrival| Some(self.steps[arrival.step? as usize].arrival).filter(|it| it.step.is_some());
        let first = std::iter::successors(Some(arrival), earlier).last().unwrap_or(arrival);
        (first.step, first.position)
    }

    fn run(&mut self) {
        while let Some(step) = self.pending.pop_front() {
            let Step { method, arrival } = self.steps[step as usize];
            let Some(node) = self.program.node(method.0) else { continue };
            // Only a library's branches tell an optional feature.
            let kept = if self.is_library[node.place] { Guard::UNREACHED } else { Guard::UNREACHED.unchosen() };
            let uses = node.summary.uses_of(method.1);
            for (position, &usage) in uses.iter().enumerate() {
                if usage.action == Action::PassService
                    && !self.loads_services(&uses[position + 1..][..1], MAX_LOADER_DEPTH)
                {
                    continue;
                }
                let guard = (arrival.guard | node.summary.guard(usage)) & kept;
                self.follow(node, method, usage, Arrival { guard, step: Some(step), position: position as u16 });
            }
        }
    }

    fn follow(&mut self, node: &Node<A>, from: MemberId, usage: Use, arrival: Arrival) -> Option<()> {
        let program = self.program;
        let is_settled = |way: usize| self.methods[self.position(usage.member())][way] == UNGUARDED;
        match usage.action {
            Action::Call | Action::Capture if is_settled(ENTERED) => {}
            Action::Dispatch | Action::CaptureVirtual if is_settled(DISPATCHED) => {}
            Action::Static | Action::Initialize if self.states[slot(usage.class)].initialized == Guard::NONE => {}
            Action::Instantiate if self.states[slot(usage.class)].instantiated == Guard::NONE => {}
            Action::Call => self.call(program.method(usage.member())?, arrival),
            Action::Capture => self.call(program.method(usage.member())?, arrival.later()),
            Action::Dispatch => self.dispatch(program.method(usage.member())?, arrival),
            Action::CaptureVirtual => self.dispatch(program.method(usage.member())?, arrival.later()),
            Action::Static | Action::Initialize => _ = self.initialize(program.class(usage.class)?, arrival),
            Action::Instantiate => self.instantiate(program.class(usage.class)?, arrival),
            Action::Service => self.look_up(usage.class, arrival, false),
            Action::JdkService | Action::PassService => self.look_up(usage.class, arrival, true),
            Action::LoadServices => {}
            Action::Mention if self.states[slot(usage.class)].mentioned == Guard::NONE => {}
            Action::Mention => {
                self.mentions.push((usage.class, Arrival { guard: arrival.guard.later().unchosen(), ..arrival }))
            }
            Action::Fail => {
                let site = &node.summary.sites[usize::from(usage.index)];
                match site.awaits {
                    Some(method) => self.await_call(method, &site.problem, arrival.later(), (from, site.line)),
                    None => self.sight(&site.problem, arrival, Some((from, site.line))),
                }
            }
        }
        Some(())
    }

    fn sight(&mut self, problem: &Arc<Problem>, arrival: Arrival, place: Option<(MemberId, Option<u16>)>) {
        let severity = if arrival.guard.covers(problem) { Severity::Warning } else { Severity::Error };
        let sighting = Sighting { problem: problem.clone(), severity, reachability: self.reachability, arrival, place };
        if self.sightings.get(&problem.subject).is_none_or(|known| sighting.rank() < known.rank()) {
            // An instruction of another class only leads to the problem.
            let is_own = |method: MemberId| {
                self.program
                    .class(method.0)
                    .is_some_and(|it| problem.subject.from.as_ref().is_some_and(|from| from.name == it.java_name()))
            };
            let place = place.filter(|place| is_own(place.0));
            self.sightings.insert(problem.subject.clone(), Sighting { place, ..sighting });
        }
    }

    fn position(&self, method: MemberId) -> usize {
        self.first_methods[slot(method.0)] as usize + usize::from(method.1)
    }

    /// What the arrivals at a method have in common. `way` is [`ENTERED`] or [`DISPATCHED`].
    fn method_state(&self, method: MemberId, way: usize) -> Guard {
        self.guards[usize::from(self.methods[self.position(method)][way])]
    }

    fn narrows_method(&mut self, method: MemberId, way: usize, arrival: Arrival) -> bool {
        let mut state = self.method_state(method, way);
        let is_new = narrows(&mut state, arrival);
        if is_new {
            let position = self.position(method);
            self.methods[position][way] = self.guards.insert_full(state).0.try_into().unwrap_or(UNGUARDED);
        }
        is_new
    }

    fn call(&mut self, method: Method<A>, arrival: Arrival) {
        let arrival = self.at(method.holder(), arrival);
        if !method.is_static() || self.initialize(method.holder(), arrival) {
            self.enter(method, arrival);
        }
    }

    /// An arrival as `class` sees it. One jar's branches say nothing about another's features.
    fn at(&self, class: Class<A>, arrival: Arrival) -> Arrival {
        let place = |class| self.program.node(class).map(|node| node.place);
        let crosses = || arrival.step.and_then(|step| place(self.steps[step as usize].method.0)) != place(class.id());
        if arrival.guard.is_chosen() && crosses() {
            Arrival { guard: arrival.guard.unchosen(), ..arrival }
        } else {
            arrival
        }
    }

    fn enter(&mut self, method: Method<A>, arrival: Arrival) {
        if self.narrows_method(MemberId::of(method), ENTERED, arrival) {
            self.pending.push_back(self.steps.len() as u32);
            self.steps.push(Step { method: MemberId::of(method), arrival });
        }
    }

    /// Links and initializes a class. Returns whether it links.
    fn initialize(&mut self, class: Class<A>, arrival: Arrival) -> bool {
        let arrival = self.at(class, arrival);
        if let Some(problem) = self.program.node(class.id()).and_then(|node| node.failure.as_ref()) {
            if narrows(&mut self.states[slot(class.id())].initialized, arrival) {
                self.sight(problem, arrival, None);
            }
            return false;
        }
        let with_defaults =
            class.all_interfaces().iter().copied().filter(|it| it.declares_default_methods() && !class.is_interface());
        if self.run_initializer(class, arrival) {
            class.ancestry().skip(1).take_while(|&above| self.run_initializer(above, arrival)).count();
            with_defaults.for_each(|interface| _ = self.run_initializer(interface, arrival));
        }
        true
    }

    /// Returns whether the arrival is a new one.
    fn run_initializer(&mut self, class: Class<A>, arrival: Arrival) -> bool {
        let is_new = narrows(&mut self.states[slot(class.id())].initialized, arrival);
        if is_new && self.program.node(class.id()).is_some() {
            class.class_initializer().into_iter().for_each(|initializer| self.enter(initializer, arrival));
            self.enter_from_outside(class, arrival.later());
        }
        is_new
    }

    fn instantiate(&mut self, class: Class<A>, arrival: Arrival) {
        let Some(node) = self.program.node(class.id()) else { return };
        let arrival = self.at(class, arrival);
        if !self.initialize(class, arrival) {
            return;
        }
        // If making the instance fails, whatever caught that has kept it from being used.
        let fails = |method: Method<A>| {
            method.name().as_bytes().starts_with(b"<")
                && node.summary.uses_of(method.index()).iter().any(|it| it.action == Action::Fail)
        };
        let is_fragile = !node.summary.sites.is_empty() && class.methods().any(fails);
        self.add_instance(
            node,
            if is_fragile { Arrival { guard: arrival.guard.for_good(), ..arrival } } else { arrival.later() },
        );
    }

    fn add_instance(&mut self, node: &'a Node<A>, arrival: Arrival) {
        let class = node.class;
        if !narrows(&mut self.states[slot(class.id())].instantiated, arrival) {
            return;
        }
        for supertype in class.ancestry().chain(class.all_interfaces().iter().copied()) {
            let is_jdk = self.program.node(supertype.id()).is_none();
            if is_jdk {
                let callbacks = supertype
                    .methods()
                    .filter(|method| method.is_overridable())
                    .filter_map(|method| class.target_of(method));
                callbacks.for_each(|callback| self.enter_unless_jdk(callback, arrival));
            }
            if is_jdk && node.gaps.is_empty() {
                continue;
            }
            self.instances.entry(supertype.id()).or_default().push((node, arrival));
            let calls = self.calls.remove(&supertype.id()).unwrap_or_default();
            calls.iter().for_each(|&(method, call)| self.select(node, method, call, arrival));
            self.calls.insert(supertype.id(), calls);
        }
    }

    fn enter_unless_jdk(&mut self, method: Method<A>, arrival: Arrival) {
        if self.program.node(method.holder().id()).is_some() {
            self.enter(method, arrival);
        }
    }

    fn dispatch(&mut self, method: Method<A>, arrival: Arrival) {
        if !self.narrows_method(MemberId::of(method), DISPATCHED, arrival) {
            return;
        }
        let holder = method.holder().id();
        self.calls.entry(holder).or_default().push((method, arrival));
        let instances = self.instances.remove(&holder).unwrap_or_default();
        instances.iter().for_each(|&(node, made)| self.select(node, method, arrival, made));
        self.instances.insert(holder, instances);
        let lambdas = self.incomplete.get(&MemberId::of(method)).into_iter().flatten();
        for (problem, guard, place) in
            lambdas.map(|it| (it.problem.clone(), it.arrival.guard, it.place)).collect::<Vec<_>>()
        {
            self.sight(&problem, arrival.guarded(guard), place);
        }
    }

    fn select(&mut self, node: &Node<A>, method: Method<A>, call: Arrival, made: Arrival) {
        let arrival = self.at(node.class, call).guarded(made.guard);
        match node.class.target_of(method) {
            Some(target) => self.enter_unless_jdk(target, arrival),
            None => {
                let gaps = node.gaps.iter().filter(|gap| gap.0.signature() == method.signature());
                gaps.for_each(|(_, problem)| self.sight(problem, arrival, None));
            }
        }
    }

    fn await_call(
        &mut self,
        method: MemberId,
        problem: &Arc<Problem>,
        arrival: Arrival,
        place: (MemberId, Option<u16>),
    ) {
        let calls = self.calls.get(&method.0).into_iter().flatten().filter(|call| call.0.index() == method.1);
        for call in calls.map(|call| call.1).collect::<Vec<_>>() {
            self.sight(problem, call.guarded(arrival.guard), Some(place));
        }
        let sighting = Sighting { arrival, ..Sighting::unreached(problem.clone(), Some(place)) };
        self.incomplete.entry(method).or_default().push(sighting);
    }

    fn loads_services(&self, uses: &[Use], depth: usize) -> bool {
        let uses_of =
            |call: &Use| self.program.node(call.class).map_or(&[][..], |node| node.summary.uses_of(call.index));
        let mut calls = uses.iter().filter(|usage| depth > 0 && usage.action.is_call());
        uses.iter().any(|usage| usage.action == Action::LoadServices)
            || calls.any(|call| self.loads_services(uses_of(call), depth - 1))
    }

    /// Frameworks read service files too, by rules of their own, so only `ServiceLoader` is known to refuse a line.
    fn look_up(&mut self, service: ClassId, arrival: Arrival, is_by_service_loader: bool) {
        let state = &mut self.states[slot(service)];
        if !narrows(if is_by_service_loader { &mut state.loaded } else { &mut state.looked_up }, arrival) {
            return;
        }
        // `DriverManager` swallows whatever loading a driver throws.
        let is_driver = self.program.class(service).is_some_and(|service| service.name() == "java/sql/Driver");
        let arrival = if is_driver { arrival.guarded(Guard::catching(None)) } else { arrival };
        for provider in self.program.services.providers.get(&service).into_iter().flatten() {
            match provider {
                Ok(constructor) => {
                    let arrival = Arrival { guard: arrival.guard.around_provider(), ..arrival };
                    self.instantiate(constructor.holder(), arrival);
                    self.call(*constructor, arrival);
                }
                Err(problem) if is_by_service_loader => self.sight(problem, arrival, None),
                Err(_) => {}
            }
        }
    }
}
