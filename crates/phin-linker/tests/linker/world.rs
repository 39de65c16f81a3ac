//! One loader's worth of classes, derived in the order given.
#![allow(dead_code, reason = "the benchmark uses a part")]

use std::convert::Infallible;
use std::num::NonZeroU32;

use phin_classfile::{ClassFile, Mutf8, Release};
use phin_linker::{
    Cause, ClassId, Content, Derivation, Environment, ExceptionKind, InjectedField, InvokeKind, LinkageError,
    LinkageFault, Loader, LoaderKind, LoaderSpec, Lookup, OwnedFile, Provenance, ResolvedMethod, Result, Signature,
    Supertypes, derive, find_method,
};

use crate::spec::{Spec, roots};

pub type Class = phin_linker::Class<()>;

pub struct World {
    pub loader: Loader<()>,
    pub injected: Vec<InjectedField>,
    pub requests: usize,
    last_id: NonZeroU32,
}

/// The signature of `m()V` or `x:I`.
pub fn signature(text: &str) -> Signature<'_> {
    let (name, descriptor) = text.split_once(':').unwrap_or_else(|| text.split_at(text.find('(').unwrap()));
    Signature::of(name, descriptor)
}

/// The error's simple class name and its message.
pub fn shown(error: impl Into<LinkageError>) -> String {
    error.into().to_string().replacen("java.lang.", "", 1)
}

impl World {
    pub fn new(specs: impl IntoIterator<Item = Spec>) -> Self {
        Self::of_release(17, specs)
    }

    pub fn of_release(release: u16, specs: impl IntoIterator<Item = Spec>) -> Self {
        let spec = LoaderSpec { kind: LoaderKind::Boot, name: "'test'".into(), parent: None, parallel_capable: true };
        let mut world = Self {
            loader: Loader::new(spec, Release(release)),
            injected: Vec::new(),
            requests: 0,
            last_id: NonZeroU32::MIN,
        };
        let base = phin_linker::ModuleSpec { name: "java.base".into(), open: true, ..Default::default() };
        world.loader.define_module(base, &["java/lang", "java/io", "java/lang/invoke"].map(Mutf8::from_ascii)).unwrap();
        roots().into_iter().chain(specs).for_each(|spec| _ = world.add(&spec).unwrap());
        world
    }

    pub fn next_id(&mut self) -> ClassId {
        self.last_id = self.last_id.saturating_add(1);
        ClassId(self.last_id)
    }

    pub fn add(&mut self, spec: &Spec) -> std::result::Result<Class, LinkageError> {
        let content = Content::Whole(OwnedFile::new(spec.bytes().into(), |bytes| ClassFile::parse(bytes)).unwrap());
        self.derive(content).inspect(|&class| self.loader.record(class))
    }

    pub fn derive(&mut self, content: Content<'_>) -> std::result::Result<Class, LinkageError> {
        let (file, loader, id) = (content.file(), self.loader, self.next_id());
        let find = |name| loader.find_loaded(name).expect("supertypes come first");
        let supertypes = Supertypes {
            superclass: file.super_name().map(find),
            interfaces: file.interface_names().map(find).collect(),
        };
        let (name, injected, provenance) = (file.name().into(), &self.injected, Provenance::default());
        derive(content, Derivation { id, name, loader, supertypes, hidden: None, injected, provenance })
    }

    pub fn get(&self, name: &str) -> Class {
        self.loader.find_loaded(Mutf8::from_ascii(name)).unwrap()
    }

    pub fn array(&mut self, component: Class) -> Class {
        let interfaces = vec![self.get("java/lang/Cloneable"), self.get("java/io/Serializable")];
        let supertypes = Supertypes { superclass: Some(self.get("java/lang/Object")), interfaces };
        component.new_array(self.next_id(), supertypes).unwrap().publish_array()
    }

    /// The reference `p/A.m()V` or `p/A.x:I`, made in the class `from`.
    pub fn lookup<'a>(&self, from: &str, reference: &'a str) -> Lookup<'a, ()> {
        let (class, member) = reference.split_once('.').unwrap();
        Lookup { accessor: Some(self.get(from)), ..Lookup::new(self.get(class), signature(member)) }
    }

    pub fn call(
        &mut self,
        from: &str,
        kind: InvokeKind,
        reference: &str,
    ) -> std::result::Result<ResolvedMethod<()>, String> {
        let lookup = self.lookup(from, reference);
        find_method(self, lookup, kind).map_err(shown)
    }
}

impl Environment<()> for World {
    type Exception = Infallible;

    fn load(&mut self, loader: Loader<()>, name: Mutf8<'_>, _: Cause) -> Result<Class, Infallible> {
        self.requests += 1;
        let absent = || LinkageFault::NotFound { name: name.into(), loader: loader.name().into() };
        Ok(loader.find_loaded(name).ok_or_else(|| LinkageError::new(absent(), loader.release()))?)
    }

    fn constrain(&mut self, name: Mutf8<'_>, _: Loader<()>, _: Loader<()>) -> bool {
        unreachable!("one loader needs no constraint on {name}")
    }

    fn classify(&mut self, exception: &Infallible) -> ExceptionKind {
        match *exception {}
    }

    fn record(&mut self, exception: &Infallible) -> LinkageError {
        match *exception {}
    }
}
