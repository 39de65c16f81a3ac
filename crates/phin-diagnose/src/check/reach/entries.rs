//! Where reachability starts: `main` methods, and classes that outside code may call anywhere.

use phin_classpath::PomReader;
use phin_linker::{Attachments, Class, ClassId, Error, Method};
use rustc_hash::{FxHashMap, FxHashSet};
use wildmatch::WildMatch;

use super::{Arrival, ENTERED, Reach};
use crate::advice::Party;
use crate::check::examine::Node;
use crate::check::guard::Guard;
use crate::check::inputs::{APPLICATION, EntryId};
use crate::check::problem::Problem;
use crate::check::program::{Program, slot};
use crate::check::summary::{Action, MemberId};
use crate::check::world::World;
use crate::{CheckError, Options, Reachability, Stage};

pub(in crate::check) struct Entries {
    /// For the report. Empty if all code counts as reachable.
    pub descriptions: Vec<String>,
    mains: Vec<EntryId>,
    /// The classes that are entry points as a whole.
    classes: FxHashSet<EntryId>,
    /// The classes of which some methods are, with the pattern for those.
    methods: Vec<(EntryId, WildMatch, usize)>,
    patterns: Vec<String>,
}

impl Entries {
    /// Finds them by name, so that a typing error is reported before any work is done.
    pub(in crate::check) fn find<A: Attachments>(world: &World<'_, A>, options: &Options) -> Result<Self, CheckError> {
        let inputs = world.inputs;
        let all = || inputs.checked_realms().flat_map(|realm| inputs.entries_of(realm));
        let from_manifest = inputs.main_class.iter().filter(|_| options.mains.is_empty() && options.entries.is_empty());
        let names: Vec<_> = options.mains.iter().chain(from_manifest).cloned().collect();
        let find_main = |name: &String| {
            let found =
                (APPLICATION..inputs.realms.len()).find_map(|realm| inputs.find(realm, &name.replace('.', "/")));
            found.ok_or_else(|| CheckError::NoMainClass {
                name: name.clone(),
                unread: [&inputs.unreadable[..], &inputs.skipped].concat(),
            })
        };
        let mains = names.iter().map(find_main).collect::<Result<_, _>>()?;
        let own = inputs.places.iter().filter(|place| place.is_own).map(|place| format!("all of {}", place.label));
        let descriptions: Vec<_> = names.into_iter().chain(options.entries.iter().cloned()).chain(own).collect();
        let classes = all().filter(|&entry| descriptions.is_empty() || inputs.place(entry).is_own).collect();
        let mut entries = Self { descriptions, mains, classes, methods: Vec::new(), patterns: options.entries.clone() };
        for (position, pattern) in options.entries.iter().enumerate() {
            let matching = |classes: &str| {
                let classes = WildMatch::new(&classes.replace('.', "/"));
                all().filter(|&entry| classes.matches(inputs.name(entry))).collect::<Vec<_>>()
            };
            let whole = matching(pattern);
            if whole.is_empty() {
                let (classes, method) = pattern.split_once('#').or(pattern.rsplit_once('.')).unwrap_or_default();
                let holders = Some(matching(classes))
                    .filter(|holders| !holders.is_empty() && method != "*" || pattern.contains('#'));
                let holders = holders
                    .filter(|holders| !holders.is_empty())
                    .ok_or_else(|| CheckError::NoEntry(pattern.clone()))?;
                entries.methods.extend(holders.into_iter().map(|entry| (entry, WildMatch::new(method), position)));
            }
            entries.classes.extend(whole);
        }
        Ok(entries)
    }
}

impl<'a, A: Attachments> Reach<'a, A> {
    pub(in crate::check) fn from_entries(
        world: &World<'_, A>,
        program: &'a Program<A>,
        entries: &Entries,
    ) -> Result<Self, CheckError> {
        let mut is_library = vec![true; world.inputs.places.len()];
        for &entry in &entries.mains {
            let imports = world.inputs.place(entry).source.manifest().map(|it| it.packages("Import-Package"));
            is_library[world.inputs.entry(entry).place] = imports.into_iter().flatten().any(|it| it.is_optional);
        }
        for &entry in entries.classes.iter().chain(entries.methods.iter().map(|it| &it.0)) {
            is_library[world.inputs.entry(entry).place] = false;
        }
        // A jar that a build has downloaded is a library even if the program starts in it.
        let poms = PomReader::default();
        for (place, is_library) in
            world.inputs.places.iter().zip(&mut is_library).filter(|_| !entries.descriptions.is_empty())
        {
            *is_library =
                *is_library || (!place.is_own && poms.of(&place.source).is_some_and(|pom| pom.is_in_repository()));
        }
        let mut reach = Self::new(program, is_library, !entries.descriptions.is_empty());
        for &entry in &entries.mains {
            let Some(class) = reach.load(world, entry) else { continue };
            let is_main = |method: &Method<A>| {
                method.name() == "main"
                    && !method.is_private()
                    && ["([Ljava/lang/String;)V", "()V"].iter().any(|it| method.descriptor() == *it)
            };
            let candidates = class.ancestry().chain(class.all_interfaces().iter().copied()).flat_map(Class::methods);
            let main = candidates.filter(is_main).min_by_key(|it| it.descriptor() == "()V");
            reach.enter_at(class, main.ok_or_else(|| CheckError::NoMainMethod(class.java_name()))?);
        }
        let mut unmatched: FxHashSet<_> = entries.methods.iter().map(|it| it.2).collect();
        for (entry, pattern, position) in &entries.methods {
            let Some(class) = reach.load(world, *entry) else {
                unmatched.remove(position);
                continue;
            };
            for method in class.methods().filter(|method| pattern.matches(&method.name().to_str_lossy())) {
                unmatched.remove(position);
                reach.enter_at(class, method);
            }
        }
        if let Some(&position) = unmatched.iter().min() {
            return Err(CheckError::NoEntry(entries.patterns[position].clone()));
        }
        reach.open_classes(world, &entries.classes);
        reach.run();
        if reach.has_entry_points {
            reach.mark_direct();
            reach.reachability = Reachability::Configured;
            reach.follow_configuration(world);
            reach.reachability = Reachability::Mentioned;
            reach.follow_mentions();
        }
        Ok(reach)
    }

    /// The class of an entry point. If it does not load, that is an error.
    pub(super) fn load(&mut self, world: &World<'_, A>, entry: EntryId) -> Option<Class<A>> {
        let itself = || Party {
            name: world.inputs.name(entry).replace('/', "."),
            source: Some(world.inputs.place(entry).label.clone()),
        };
        let failed = |error: Error<_>| self.sight(&Problem::met(error, Stage::Load, itself), Arrival::ENTRY, None);
        world
            .session()
            .load_entry(entry)
            .map_err(failed)
            .ok()
            .flatten()
            .filter(|class| self.program.class(class.id()).is_some())
    }

    fn enter_at(&mut self, class: Class<A>, method: Method<A>) {
        if !self.initialize(class, Arrival::ENTRY) {
            return;
        }
        self.enter(method, Arrival::ENTRY);
        if !method.is_static() {
            self.instantiate(class, Arrival::ENTRY);
            class
                .methods()
                .filter(|it| it.is_constructor())
                .for_each(|constructor| self.enter(constructor, Arrival::ENTRY));
        }
    }

    /// Reaches all the code of `entries`. What these classes use of each other keeps the guards that they put around
    /// it, so outside code is taken to start only at what they leave unused.
    fn open_classes(&mut self, world: &World<'_, A>, entries: &FxHashSet<EntryId>) {
        let program = self.program;
        let nodes: Vec<_> = program.examined.nodes.iter().filter(|node| entries.contains(&node.entry)).collect();
        let (is_guarded, called) = mutual_uses(&nodes);
        for node in &nodes {
            let uncalled = node.class.methods().filter(|&method| !called.contains(&MemberId::of(method)));
            self.open.insert(node.class.id(), uncalled.collect());
            // A main class has been initialized before it was known to be open.
            self.states[slot(node.class.id())].initialized = Guard::UNREACHED;
        }
        for turn in [None, Some(false), Some(true)] {
            for node in nodes.iter().filter(|node| is_guarded.get(&node.class.id()).copied() == turn) {
                if self.states[slot(node.class.id())].initialized == Guard::UNREACHED {
                    self.initialize(node.class, Arrival::ENTRY);
                }
            }
            self.run();
        }
        for node in nodes.iter().filter(|node| node.failure.is_none()) {
            let arrival = Arrival { guard: self.states[slot(node.class.id())].initialized.later(), ..Arrival::ENTRY };
            for method in node.class.methods() {
                if self.method_state(MemberId::of(method), ENTERED) == Guard::UNREACHED {
                    self.enter(method, arrival);
                    self.run();
                }
            }
        }
        let sighted: FxHashSet<_> = self.sightings.keys().map(|it| (it.error.clone(), it.target.clone())).collect();
        for (entry, problem) in program.examined.unloadable.iter().filter(|(entry, _)| entries.contains(entry)) {
            let subject = &problem.subject;
            let is_known = match subject.from {
                Some(_) => self.sightings.contains_key(subject),
                None => sighted.contains(&(subject.error.clone(), subject.target.clone())),
            };
            if !is_known {
                self.load(world, *entry);
            }
        }
    }

    /// If the class is an entry point as a whole, lets outside code make an instance and call what nothing else does.
    pub(super) fn enter_from_outside(&mut self, class: Class<A>, arrival: Arrival) {
        let (Some(methods), Some(node)) = (self.open.get(&class.id()).cloned(), self.program.node(class.id())) else {
            return;
        };
        let arrival = if arrival.guard == Guard::NONE { Arrival::ENTRY } else { arrival };
        methods.into_iter().for_each(|method| self.enter(method, arrival));
        if !class.is_abstract() {
            self.add_instance(node, arrival);
        }
        // The JDK adds methods to its interfaces that old implementations are never asked for.
        for (_, problem) in node.gaps.iter().filter(|gap| self.program.node(gap.0.holder().id()).is_some()) {
            self.sight(problem, arrival, None);
        }
    }
}

/// The classes that others of `nodes` use, each with whether any use is guarded, and the methods that they call.
fn mutual_uses<A: Attachments>(nodes: &[&Node<A>]) -> (FxHashMap<ClassId, bool>, FxHashSet<MemberId>) {
    let (mut classes, mut methods) = (FxHashMap::default(), FxHashSet::default());
    for node in nodes {
        node.class
            .superclass()
            .iter()
            .chain(node.class.interfaces())
            .for_each(|supertype| _ = classes.entry(supertype.id()).or_insert(false));
        for usage in node.summary.uses.iter().filter(|usage| !matches!(usage.action, Action::Fail | Action::Mention)) {
            if usage.class != node.class.id() {
                *classes.entry(usage.class).or_insert(false) |= !node.summary.guard(*usage).is_none();
            }
            if usage.action.is_call() {
                methods.insert(usage.member());
            }
        }
    }
    (classes, methods)
}
