//! A graph of the class library's objects, as bytes and back.
//!
//! An object that the next run will have anyway is *shared*: the graph only says where to find it. So singletons and the
//! constants of enums stay the only ones. Every other object is *copied*, as 32-bit words:
//!
//! ```text
//! class | array length | identity hash | the object's words after its header...
//! ```
//!
//! A reference is a [`Number`].

use indexmap::IndexSet;
use phin_classfile::{Mutf8, Mutf8Buf};
use phin_heap::{ELEMENTS_OFFSET, FIELDS_OFFSET, Kind, Pointer, Ref};
use phin_interpreter::mirrored_class;
use phin_linker::Reason;
use phin_runtime::classes;
use phin_runtime::jdk::annotations::{self, Marks};
use phin_runtime::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

const WORD_BYTES: usize = size_of::<u32>();
const HEADER_WORDS: usize = 3;

/// Zero for null. The objects count from one, in the order in which they were found.
pub(super) type Number = u32;

/// Where a later run has a shared object. A class is a position in the graph's list.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum Origin<'a> {
    Interned(&'a [u8]),
    Mirror(u32),
    /// A static field that is set once, by its class and its index.
    Constant(u32, u16),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Graph<'a> {
    /// Each with whether a copied object is an instance.
    #[serde(borrow)]
    classes: Vec<(&'a [u8], bool)>,
    /// In the order of their numbers, each with the identity hash that it had, or zero.
    shared: Vec<(Number, Origin<'a>, i32)>,
    copied: &'a [u8],
    /// The roots have the first numbers.
    root_count: usize,
}

pub(super) struct Limits {
    /// The fields that are left zero, by class and offset.
    pub omitted: Vec<(Class, u32)>,
    /// The classes whose constants are shared.
    pub holders: Vec<Class>,
    /// The classes whose constants are copied, whichever other class has them too.
    pub readers: Vec<Class>,
}

enum Found {
    Interned(Mutf8Buf),
    Mirror(Class),
    Constant(Field),
}

pub(super) struct Captured<'e> {
    objects: IndexSet<Obj<'e>, FxBuildHasher>,
    classes: IndexSet<Class, FxBuildHasher>,
    instantiated: IndexSet<Class, FxBuildHasher>,
    shared: Vec<(Number, Found, i32)>,
    copied: Vec<u8>,
    root_count: usize,
}

/// The offsets of an object's words after its header.
fn word_offsets(object: Obj<'_>) -> impl Iterator<Item = u32> + use<> {
    let first = if object.shape().is_array() { ELEMENTS_OFFSET } else { FIELDS_OFFSET };
    (first..object.size() as u32).step_by(WORD_BYTES)
}

/// All that `roots` lead to. `None` if any of it cannot be made again.
pub(super) fn capture<'e>(env: &'e Env, roots: &[Local], limits: &Limits) -> Option<Captured<'e>> {
    let is_set_once = |field: Field| field.is_final() || annotations::of_field(field).contains(Marks::STABLE);
    let is_constant = |&field: &Field| field.is_static() && field.base_type().is_none() && is_set_once(field);
    let value_of =
        |field: Field| Some((env.mirror(field.holder()).get_ref(classes::field_offset(field))?.raw(), field));
    let constants_of = |class: &Class| class.fields().filter(is_constant).filter_map(value_of);
    // Of several fields with one value, that of the oldest class counts.
    let mut constants: FxHashMap<Ref, Field> = limits.holders.iter().rev().flat_map(constants_of).collect();
    limits.readers.iter().flat_map(constants_of).for_each(|(value, _)| _ = constants.remove(&value));

    let (classes, instantiated, shared, copied) = Default::default();
    let objects = roots.iter().map(|&root| env.obj(root)).collect();
    let mut graph = Captured { objects, classes, instantiated, shared, copied, root_count: roots.len() };
    for number in 1.. {
        let Some(&object) = graph.objects.get_index(number as usize - 1) else { break };
        let found = match (mirrored_class(object), constants.get(&object.raw())) {
            (Some(class), _) => Found::Mirror(graph.add_class(class).map(|_| class)?),
            _ if env.is_interned(object) => Found::Interned(env.mutf8(object.local())),
            (_, Some(&field)) => Found::Constant(graph.add_class(field.holder()).map(|_| field)?),
            _ => {
                graph.copy(object, limits)?;
                continue;
            }
        };
        graph.shared.push((number, found, object.assigned_hash().unwrap_or(0)));
    }
    Some(graph)
}

impl<'e> Captured<'e> {
    /// `None` unless a later run finds the class by its name.
    fn add_class(&mut self, class: Class) -> Option<u32> {
        let is_found = classes::is_from_jdk(class.element()) || class.is_array() && class.element().is_primitive();
        is_found.then(|| self.classes.insert_full(class).0 as u32)
    }

    fn copy(&mut self, object: Obj<'e>, limits: &Limits) -> Option<()> {
        let class = class_of(object);
        // The collector keeps lists of the others.
        let is_plain = !matches!(object.shape().kind(), Kind::Reference(_)) && !phin_interpreter::has_finalizer(object);
        let position = self.add_class(class).filter(|_| is_plain && !jdk::thread::CLASS.is_supertype_of(class))?;
        self.instantiated.insert(class);
        let length = if class.is_array() { object.length() } else { 0 };
        let header = [position, length, object.assigned_hash().unwrap_or(0) as u32];
        self.copied.extend(header.map(u32::to_ne_bytes).as_flattened());
        let omitted: Vec<u32> = limits.omitted.iter().filter(|it| class.is_subclass_of(it.0)).map(|it| it.1).collect();
        // A field that is no reference is a `long`.
        let covers = |start: u32, offset| offset == start || offset == start + 4 && !object.is_reference_at(start);
        for offset in word_offsets(object) {
            let word = match object.is_reference_at(offset) {
                _ if omitted.iter().any(|&start| covers(start, offset)) => 0,
                true => object.get_ref(offset).map_or(0, |other| self.objects.insert_full(other).0 as u32 + 1),
                false => object.get::<u32>(offset),
            };
            self.copied.extend(word.to_ne_bytes());
        }
        Some(())
    }

    pub fn number_of(&self, object: Obj<'e>) -> Option<Number> {
        self.objects.get_index_of(&object).map(|position| position as u32 + 1)
    }

    /// The objects that are instances of `class`.
    pub fn instances(&self, class: Class) -> impl Iterator<Item = Obj<'e>> {
        self.objects.iter().copied().filter(move |&object| class_of(object) == class)
    }

    /// The classes that it names, without arrays.
    pub fn classes(&self) -> impl Iterator<Item = Class> {
        self.classes.iter().copied().filter(|class| !class.is_array())
    }

    pub fn graph(&self) -> Graph<'_> {
        let position = |class: Class| self.classes.get_index_of(&class).expect("it was added when it was found") as u32;
        let shared = self.shared.iter().map(|(number, found, hash)| {
            let origin = match *found {
                Found::Interned(ref text) => Origin::Interned(text.as_bytes()),
                Found::Mirror(class) => Origin::Mirror(position(class)),
                Found::Constant(field) => Origin::Constant(position(field.holder()), field.index()),
            };
            (*number, origin, *hash)
        });
        let classes = self.classes.iter().map(|class| (class.name().as_bytes(), self.instantiated.contains(class)));
        Graph {
            classes: classes.collect(),
            shared: shared.collect(),
            copied: &self.copied,
            root_count: self.root_count,
        }
    }
}

pub(super) struct Restored {
    objects: Vec<Local>,
    instance_classes: Vec<Class>,
    root_count: usize,
}

impl Restored {
    pub fn object(&self, number: Number) -> Local {
        self.objects[number as usize - 1]
    }

    pub fn roots(&self) -> impl Iterator<Item = Local> {
        self.objects[..self.root_count].iter().copied()
    }

    /// The classes of the copied objects, which have yet to be initialized.
    pub fn instance_classes(&self) -> impl Iterator<Item = Class> {
        self.instance_classes.iter().copied()
    }
}

impl Origin<'_> {
    fn find(self, env: &mut Env, classes: &[Class]) -> JavaResult<Option<Local>> {
        match self {
            Self::Interned(text) => env.new_interned(Mutf8::from_bytes(text)).map(Some),
            Self::Mirror(class) => Ok(Some(env.mirror(classes[class as usize]).local())),
            Self::Constant(class, index) => {
                let class = classes[class as usize];
                classes::initialize(env, class, Reason::Vm.into())?;
                let place = class.field_at(index).map(|field| env.static_field(field));
                Ok(place.and_then(|(mirror, offset)| mirror.get_ref(offset)).map(Obj::local))
            }
        }
    }
}

impl Graph<'_> {
    /// Makes the objects. `None` if a shared one is absent, or has another identity hash than tables expect of it.
    ///
    /// # Safety
    /// The graph is what [`Captured::graph`] gave, in a process with this layout of objects and these classes.
    pub unsafe fn restore(&self, env: &mut Env) -> JavaResult<Option<Restored>> {
        let classes = self.classes.iter().map(|&(name, _)| super::boot_class(env, name));
        let classes: Vec<Class> = classes.collect::<JavaResult<_>>()?;
        let (mut shared, mut rest) = (self.shared.iter().peekable(), self.copied.as_chunks::<WORD_BYTES>().0);
        let (mut objects, mut bodies) = (Vec::new(), Vec::new());
        loop {
            let number = objects.len() as u32 + 1;
            let (object, hash) = if let Some(&(_, origin, hash)) = shared.next_if(|it| it.0 == number) {
                (origin.find(env, &classes)?, hash)
            } else if let Some(header) = rest.split_off(..HEADER_WORDS) {
                let [class, length, hash] = [0, 1, 2].map(|word| u32::from_ne_bytes(header[word]));
                let class = classes[class as usize];
                let object =
                    if class.is_array() { env.new_array_of(class, length as i32) } else { env.new_object(class) }?;
                bodies.extend(rest.split_off(..word_offsets(env.obj(object)).count()).map(|words| (object, words)));
                (Some(object), hash as i32)
            } else {
                break;
            };
            let Some(object) = object.filter(|&it| hash == 0 || env.obj(it).adopt_hash(hash)) else { return Ok(None) };
            objects.push(object);
        }
        for (object, words) in bodies {
            let object = env.obj(object);
            for (offset, word) in word_offsets(object).zip(words.iter().copied().map(u32::from_ne_bytes)) {
                let target = || objects[word as usize - 1].raw();
                // SAFETY: The word is in the object, and is of the type that it had in an object of this class.
                unsafe { write(env, object, offset, word, target) };
            }
        }
        let instantiated = classes.into_iter().zip(&self.classes).filter(|(class, it)| it.1 && !class.is_array());
        let instance_classes = instantiated.map(|(class, _)| class).collect();
        Ok(Some(Restored { objects, instance_classes, root_count: self.root_count }))
    }
}

/// Fills one word of an object that is still zeroed.
///
/// # Safety
/// The word is in the object. If it is a reference, `target` gives a current one of the right class.
#[inline]
unsafe fn write(env: &Env, object: Obj<'_>, offset: u32, word: u32, target: impl FnOnce() -> Ref) {
    // SAFETY: That is the contract.
    unsafe {
        match word {
            0 => {}
            _ if object.is_reference_at(offset) => object.raw().set_ref(offset as usize, target(), env),
            _ => object.raw().set(offset as usize, word),
        }
    }
}
