//! The virtual machine's loader, given a host that finds classes as the JDK's loaders and containers do in Java.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use phin_classfile::{ClassFile, Mutf8, Mutf8Buf};
use phin_classpath::{Delegation, Origin};
use phin_linker::{
    Attachments, Cause, Class, Error, ExceptionKind, LinkageError, LinkageFault, Loader, LoaderKind, LoaderSpec,
    Module, OwnedFile, Reason, ThreadId, package_of,
};
use phin_loader::{ClassBytes, Definition, Host, Registry};
use rustc_hash::FxHashMap;

use super::MAX_HIERARCHY_DEPTH;
use super::frameworks::is_container_api;
use super::inputs::{APPLICATION, BOOT, EntryId, Input, Inputs, PLATFORM};
use super::problem::Problem;
use crate::Stage;
use crate::advice::{Advice, Party, Subject};

/// A class that another needs is loaded ahead of its turn. Up to this many bytes of such files wait for it in memory.
const WAITING_BYTES: usize = 96 << 20;

pub(super) type Loaded<T> = phin_linker::Result<T, Arc<Problem>>;

#[derive(Default)]
struct EntryState {
    failure: OnceLock<Arc<Problem>>,
    waiting: Mutex<Option<Box<OwnedFile>>>,
}

pub(super) struct World<'a, A: Attachments> {
    pub inputs: &'a Inputs,
    pub registry: &'a Registry<A>,
    /// One for each realm.
    pub loaders: Vec<Loader<A>>,
    realms: FxHashMap<Loader<A>, usize>,
    states: Vec<Box<[EntryState]>>,
    waiting_bytes: AtomicUsize,
    sessions: AtomicU64,
    pub unreadable: Mutex<BTreeSet<String>>,
}

impl<'a, A: Attachments> World<'a, A> {
    pub(super) fn new(inputs: &'a Inputs, registry: &'a Registry<A>) -> Self {
        let mut loaders = vec![registry.boot()];
        for (index, realm) in inputs.realms.iter().enumerate().skip(1) {
            let kind = match index {
                PLATFORM => LoaderKind::Platform,
                APPLICATION => LoaderKind::Application,
                _ => LoaderKind::User,
            };
            let spec = LoaderSpec {
                kind,
                name: realm.name.clone(),
                parent: Some(loaders[realm.parent]),
                parallel_capable: true,
            };
            loaders.push(registry.new_loader(spec));
        }
        Self {
            inputs,
            registry,
            realms: loaders.iter().copied().zip(0..).collect(),
            loaders,
            states: inputs
                .realms
                .iter()
                .map(|realm| realm.classes.iter().map(|_| EntryState::default()).collect())
                .collect(),
            waiting_bytes: AtomicUsize::new(0),
            sessions: AtomicU64::new(1),
            unreadable: Mutex::default(),
        }
    }

    /// A host for one thread.
    pub(super) fn session(&'a self) -> Session<'a, A> {
        Session {
            world: self,
            thread: ThreadId(self.sessions.fetch_add(1, Ordering::Relaxed)),
            depth: 0,
            current: None,
        }
    }

    /// Whether the class belongs to the JDK, whose code is trusted and not analysed.
    pub(super) fn is_jdk(&self, class: Class<A>) -> bool {
        let replaced = &self.inputs.realms[BOOT].classes;
        class.loader().may_define_java()
            && (replaced.is_empty() || !replaced.contains_key(&*class.name().to_str_lossy()))
    }

    fn state(&self, entry: EntryId) -> &EntryState {
        &self.states[entry.realm][entry.index]
    }

    pub(super) fn read(&self, place: usize, name: &str) -> Result<Vec<u8>, String> {
        self.inputs.places[place]
            .read_class(name)
            .inspect_err(|message| _ = self.unreadable.lock().insert(message.clone()))
    }

    /// The file of a class that has been loaded.
    pub(super) fn file(&self, entry: EntryId) -> Option<OwnedFile> {
        if let Some(file) = self.state(entry).waiting.lock().take() {
            self.waiting_bytes.fetch_sub(file.get().bytes().len(), Ordering::Relaxed);
            return Some(*file);
        }
        self.reread(self.inputs.entry(entry).place, self.inputs.name(entry))
    }

    pub(super) fn reread(&self, place: usize, name: &str) -> Option<OwnedFile> {
        OwnedFile::new(self.read(place, name).ok()?.into(), |bytes| ClassFile::parse(bytes)).ok()
    }

    fn keep(&self, entry: EntryId, file: OwnedFile, is_urgent: bool) {
        let mut waiting = self.state(entry).waiting.lock();
        if waiting.is_none() && (is_urgent || self.waiting_bytes.load(Ordering::Relaxed) < WAITING_BYTES) {
            self.waiting_bytes.fetch_add(file.get().bytes().len(), Ordering::Relaxed);
            *waiting = Some(Box::new(file));
        }
    }
}

pub(super) struct Session<'a, A: Attachments> {
    pub world: &'a World<'a, A>,
    thread: ThreadId,
    /// How many definitions are waiting for their supertypes.
    depth: usize,
    /// The class whose turn it is.
    current: Option<EntryId>,
}

impl<A: Attachments> Session<'_, A> {
    /// What a loader gives for an internal name.
    pub(super) fn load(&mut self, loader: Loader<A>, name: &str) -> Loaded<Option<Class<A>>> {
        self.world.registry.try_load(self, loader, Mutf8Buf::from(name).as_mutf8(), Reason::Explicit.into())
    }

    /// What the entry's loader gives for its name, which is another class if the entry is hidden.
    pub(super) fn load_entry(&mut self, entry: EntryId) -> Loaded<Option<Class<A>>> {
        self.current = Some(entry);
        self.load(self.world.loaders[entry.realm], self.world.inputs.name(entry))
    }

    fn load_own(&mut self, realm: usize, name: Mutf8<'_>) -> Loaded<Option<Class<A>>> {
        let (inputs, text) = (self.world.inputs, name.to_str_lossy());
        let Some(entry) = inputs.find(realm, &text) else {
            let Some(place) = inputs.find_unlisted(realm, &text) else { return Ok(None) };
            return self.define(place, name).map(|(class, _)| Some(class)).map_err(Error::Thrown);
        };
        let failure = &self.world.state(entry).failure;
        if let Some(problem) = failure.get() {
            return Err(Error::Thrown(problem.clone()));
        }
        let (class, file) = self.define(inputs.entry(entry).place, name).map_err(|problem| {
            // Which class of a cycle gets the blame depends on where the loading started.
            if !problem.error().is_some_and(|error| matches!(error.fault(), LinkageFault::Circularity { .. })) {
                failure.get_or_init(|| problem.clone());
            }
            Error::Thrown(problem)
        })?;
        if realm != PLATFORM {
            self.world.keep(entry, file, self.current == Some(entry));
        }
        Ok(Some(class))
    }

    fn define(&mut self, place: usize, name: Mutf8<'_>) -> Result<(Class<A>, OwnedFile), Arc<Problem>> {
        let world = self.world;
        let Input { label, realm, .. } = &world.inputs.places[place];
        let party = || Party::named(name, Some(label.clone()));
        let refuse = |cause: String| {
            let subject = Subject { error: "NoClassDefFoundError".into(), from: None, target: party(), member: None };
            Problem::given(
                subject,
                Stage::Load,
                Advice { cause, fix: format!("Fetch or build {label} again."), ..Advice::default() },
            )
        };
        if self.depth >= MAX_HIERARCHY_DEPTH {
            let message = format!("{label}: supertypes are nested more than {MAX_HIERARCHY_DEPTH} deep");
            world.unreadable.lock().insert(message.clone());
            return Err(refuse(message));
        }
        let bytes = world.read(place, &name.to_str_lossy()).map_err(refuse)?;
        if let Some(problem) = world.inputs.security_refusal(&world.inputs.places[place], &name.to_str_lossy(), &bytes)
        {
            return Err(problem);
        }
        let definition = Definition {
            source: Some(label.clone()),
            reuse: true,
            ..Definition::new(world.loaders[*realm], Some(name))
        };
        let file = OwnedFile::new(bytes.into(), |bytes| world.registry.parse(bytes, &definition));
        let file = file.map_err(|error| Problem::linkage(error, Stage::Load))?;
        self.depth += 1;
        let class = world.registry.define_outline(self, file.get(), definition);
        self.depth -= 1;
        let class = class.map_err(|error| match error {
            Error::Linkage(error, _) if matches!(error.fault(), LinkageFault::ProhibitedPackage { .. }) => {
                Problem::linkage(error, Stage::Load)
            }
            error => Problem::met(error, Stage::Load, party),
        })?;
        Ok((class, file))
    }
}

impl<A: Attachments> Host<A> for Session<'_, A> {
    /// Why a class that exists did not load.
    type Exception = Arc<Problem>;
    type Payload = ();
    const LOADERS_WAIT: bool = false;

    fn thread(&self) -> ThreadId {
        self.thread
    }

    fn boot_class(&mut self, name: Mutf8<'_>, module: Module<A>) -> Loaded<Option<ClassBytes>> {
        let inputs = self.world.inputs;
        if let Some(entry) = inputs.find(BOOT, &name.to_str_lossy()) {
            let bytes = self.world.read(inputs.entry(entry).place, inputs.name(entry)).ok();
            return Ok(
                bytes.map(|bytes| ClassBytes { bytes: bytes.into(), source: Some(inputs.place(entry).label.clone()) })
            );
        }
        let found = match module.name() {
            Some(module) => inputs.boot.find_in_module(module, name.as_bytes()),
            None => inputs.boot.find_unnamed(name.as_bytes()),
        };
        let found = found.map_err(|error| self.world.unreadable.lock().insert(error.to_string())).unwrap_or_default();
        Ok(found.map(|class| {
            let origin = match class.origin {
                Origin::Image(module) => Cow::Borrowed(module),
                Origin::Path(jar) => jar.file_name().unwrap_or_default().to_string_lossy(),
            };
            ClassBytes { bytes: class.bytes.into_owned().into(), source: Some(format!("jrt:/{origin}").into()) }
        }))
    }

    fn load_class(&mut self, loader: Loader<A>, name: Mutf8<'_>, cause: Cause) -> Loaded<Option<Class<A>>> {
        let (world, realm) = (self.world, self.world.realms[&loader]);
        let ask =
            |session: &mut Self, realm: usize| world.registry.try_load(session, world.loaders[realm], name, cause);
        // The JDK's loaders look for a module's package in that module alone.
        if realm <= APPLICATION && world.registry.boot().module_of_package(package_of(name)).is_named() {
            return ask(self, BOOT);
        }
        let plan = &world.inputs.realms[realm];
        let is_child_first = plan.delegation == Delegation::ChildFirst && !is_container_api(&name.to_str_lossy());
        if let Some(class) = ask(self, if is_child_first { PLATFORM } else { plan.parent })? {
            return Ok(Some(class));
        }
        match self.load_own(realm, name)? {
            None if is_child_first => ask(self, plan.parent),
            found => Ok(found),
        }
    }

    fn classify(&mut self, _: &Arc<Problem>) -> ExceptionKind {
        ExceptionKind::Linkage
    }

    fn record(&mut self, problem: &Arc<Problem>) -> LinkageError {
        let described = || {
            LinkageError::thrown(
                format!("java/lang/{}", problem.subject.error),
                Some(problem.subject.target.name.clone()),
            )
        };
        problem.error().cloned().unwrap_or_else(described)
    }
}
