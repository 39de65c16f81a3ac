//! The classes that a framework creates because a file or an annotation names them, as [`frameworks`] describes.
//!
//! A condition on the class path is evaluated. Any other, such as one on a property, is taken to hold.

use std::rc::Rc;

use phin_classfile::attribute::{Annotation, Attribute, ElementValue, RawAttribute};
use phin_classfile::{ClassFile, ConstantPool, FieldType, Mutf8};
use phin_linker::{Attachments, Class, OwnedFile};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Arrival, Reach};
use crate::advice::provider;
use crate::check::frameworks::{self, Meaning};
use crate::check::guard::Guard;
use crate::check::inputs::EntryId;
use crate::check::program::slot;
use crate::check::scan::signatures::{self, Members};
use crate::check::world::World;

/// Annotations on annotations are followed this far.
const MAX_META_DEPTH: usize = 8;

/// What the annotations of a class or method tell a framework.
#[derive(Default)]
struct Directions {
    is_annotated: bool,
    is_ruled_out: bool,
    is_reflected_on: bool,
    imports: Vec<EntryId>,
}

/// Reads annotations from class files, as Spring does before it loads a class.
struct Reader<'w, A: Attachments> {
    world: &'w World<'w, A>,
    /// By annotation type, what its own annotations say.
    meta: FxHashMap<EntryId, Rc<Directions>>,
}

impl<A: Attachments> Reader<'_, A> {
    fn file(&self, entry: EntryId) -> Option<OwnedFile> {
        self.world.reread(self.world.inputs.entry(entry).place, self.world.inputs.name(entry))
    }

    fn directions<'data>(
        &mut self,
        realm: usize,
        attribute: Option<RawAttribute<'data>>,
        pool: &ConstantPool<'data>,
        depth: usize,
    ) -> Directions {
        let Some(Ok(Attribute::RuntimeVisibleAnnotations(annotations))) = attribute.map(|it| it.decode(pool)) else {
            return Directions::default();
        };
        let (inputs, mut all) = (self.world.inputs, Directions { is_annotated: true, ..Directions::default() });
        for annotation in annotations {
            let name = class_in(pool.utf8(annotation.descriptor).unwrap_or_default()).unwrap_or_default();
            let classes = || named_classes(&annotation, pool).into_iter();
            let is_present =
                |name: String| matches!(self.world.session().load(self.world.loaders[realm], &name), Ok(Some(_)));
            match frameworks::ANNOTATIONS.iter().find(|known| known.0 == name).map(|known| known.1) {
                Some(Meaning::IfPresent) => all.is_ruled_out |= !classes().all(is_present),
                Some(Meaning::IfAbsent) => all.is_ruled_out |= classes().any(is_present),
                Some(Meaning::Imports) => all.imports.extend(classes().filter_map(|it| inputs.visible(realm, &it))),
                None => {
                    let Some(kind) = inputs.visible(realm, &name).filter(|_| depth < MAX_META_DEPTH) else { continue };
                    let meta = self.meta_directions(kind, depth);
                    all.is_ruled_out |= meta.is_ruled_out;
                    all.is_reflected_on |= meta.is_reflected_on || frameworks::REFLECTED_ON.contains(&&*name);
                    all.imports.extend(&meta.imports);
                }
            }
        }
        all.imports.sort();
        all.imports.dedup();
        all
    }

    fn of_class(&mut self, realm: usize, file: &ClassFile<'_>, depth: usize) -> Directions {
        self.directions(realm, file.attribute("RuntimeVisibleAnnotations"), file.pool(), depth)
    }

    fn meta_directions(&mut self, kind: EntryId, depth: usize) -> Rc<Directions> {
        if let Some(known) = self.meta.get(&kind) {
            return known.clone();
        }
        let directions = self.file(kind).map(|file| self.of_class(kind.realm, file.get(), depth + 1));
        self.meta.entry(kind).or_insert(directions.unwrap_or_default().into()).clone()
    }
}

fn class_in(descriptor: Mutf8<'_>) -> Option<String> {
    Some(FieldType::parse(descriptor)?.class_name()?.to_string())
}

/// The classes that an annotation gives as literals or as strings, leaving out those that it excludes.
fn named_classes(annotation: &Annotation<'_>, pool: &ConstantPool<'_>) -> Vec<String> {
    let class = |value: ElementValue<'_>| match value {
        ElementValue::Class(descriptor) => class_in(pool.utf8(descriptor).ok()?),
        ElementValue::String(name) => Some(pool.utf8(name).ok()?.to_string().replace('.', "/")),
        _ => None,
    };
    let mut names = Vec::new();
    for element in annotation.elements.filter(|it| pool.utf8(it.name).is_ok_and(|name| name != "exclude")) {
        match element.value {
            ElementValue::Array(values) => names.extend(values.filter_map(class)),
            value => names.extend(class(value)),
        }
    }
    names
}

impl<A: Attachments> Reach<'_, A> {
    pub(super) fn follow_configuration(&mut self, world: &World<'_, A>) {
        let inputs = world.inputs;
        let all = inputs.checked_realms().flat_map(|realm| inputs.entries_of(realm));
        // Each class comes with whether it counts only if it is annotated.
        let mut pending: Vec<_> = all.filter(|&it| inputs.place(it).is_own).map(|it| (it, true)).collect();
        pending.extend(self.listed_classes(world).into_iter().map(|entry| (entry, false)));
        let (mut reader, mut seen) = (Reader { world, meta: FxHashMap::default() }, FxHashSet::default());
        while let Some((entry, needs_annotation)) = pending.pop() {
            let Some(file) = seen.insert((entry, needs_annotation)).then(|| reader.file(entry)).flatten() else {
                continue;
            };
            let file = file.get();
            let directions = reader.of_class(entry.realm, file, 0);
            if directions.is_ruled_out || (needs_annotation && !directions.is_annotated) {
                continue;
            }
            pending.extend(directions.imports.iter().map(|&entry| (entry, false)));
            let visible = |name: Mutf8<'_>| inputs.visible(entry.realm, &name.to_str_lossy());
            let members = file.inner_classes().iter().filter(|inner| inner.outer == Some(file.this_class()));
            let members = members.filter_map(|inner| visible(file.pool().class_name(inner.inner).ok()?));
            pending.extend(members.map(|member| (member, true)));
            pending.extend(file.super_name().and_then(visible).map(|superclass| (superclass, false)));
            let Some(class) = self.load(world, entry) else { continue };
            if directions.is_reflected_on {
                let problem = signatures::unresolvable(&mut world.session(), class, Members::DECLARED_METHODS);
                problem.iter().for_each(|problem| self.sight(problem, Arrival::ENTRY, None));
            }
            self.create(class, file, entry.realm, &mut reader);
        }
        self.run();
    }

    /// The framework calls a constructor, and the annotated methods whose conditions hold.
    fn create(&mut self, class: Class<A>, file: &ClassFile<'_>, realm: usize, reader: &mut Reader<'_, A>) {
        if !self.initialize(class, Arrival::ENTRY) {
            return;
        }
        if !class.is_abstract() {
            self.instantiate(class, Arrival::ENTRY);
        }
        for (method, info) in class.methods().zip(file.methods()) {
            let directions = reader.directions(realm, info.attribute("RuntimeVisibleAnnotations"), file.pool(), 0);
            if method.is_constructor() || (directions.is_annotated && !directions.is_ruled_out) {
                self.enter(method, Arrival::ENTRY);
            }
        }
    }

    /// The classes in the lists of the frameworks that the program uses.
    fn listed_classes(&self, world: &World<'_, A>) -> Vec<EntryId> {
        let (inputs, mut listed) = (world.inputs, Vec::new());
        for list in &frameworks::CLASS_LISTS {
            let mut readers = self.program.examined.nodes.iter().filter(|node| node.class.name() == list.reader);
            if !readers.any(|node| self.states[slot(node.class.id())].initialized != Guard::UNREACHED) {
                continue;
            }
            for place in &inputs.places {
                let files = place.source.names_under("META-INF/").unwrap_or_default();
                for file in files.iter().filter(|it| it.starts_with(list.prefix) && it.ends_with(list.suffix)) {
                    let text = place.source.read(file).ok().flatten().unwrap_or_default();
                    let text = String::from_utf8_lossy(&text);
                    let values = provider::names(&text).filter_map(|line| line.rsplit('=').next());
                    let names = values.flat_map(|line| line.split([',', '\\', ' ', '\t']));
                    // A nested class may be named as in source, with a dot.
                    let find = |name: &str| inputs.visible(place.realm, &name.replace('.', "/"));
                    let nested =
                        |name: &str| name.rsplit_once('.').and_then(|(outer, own)| find(&format!("{outer}${own}")));
                    listed.extend(names.filter_map(|name| find(name).or_else(|| nested(name))));
                }
            }
        }
        listed
    }
}
