//! The classes that have no file: arrays (JVMS 5.3.3) and primitives.

use phin_classfile::{BaseType, ClassFlags, Mutf8, Mutf8Buf};

use crate::model::{Blueprint, Text, Traits};
use crate::nest::Nest;
use crate::{Attachments, Class, ClassId, FieldLayout, Loader, Package, Phase, Provenance, Shape, Supertypes};

/// The most dimensions that an array type has (JVMS 4.4.1).
pub const MAX_DIMENSIONS: u8 = 255;

fn blueprint<A: Attachments>(id: ClassId, name: Mutf8Buf, shape: Shape<A>, package: Package<A>) -> Blueprint<A> {
    Blueprint {
        id,
        name,
        shape,
        flags: ClassFlags::PUBLIC | ClassFlags::FINAL | ClassFlags::ABSTRACT,
        traits: Traits::empty(),
        version: package.module().loader().release().class_version(),
        package,
        supertypes: Supertypes { superclass: None, interfaces: Vec::new() },
        layout: FieldLayout::default(),
        text: Text::Names(Box::default()),
        fields: Vec::new(),
        methods: Vec::new(),
        nest: Nest::hidden(None),
        permitted: None,
        provenance: Provenance::default(),
    }
}

impl<A: Attachments> Class<A> {
    /// Makes the class of a primitive type, or of `void` for `None`, in the bootstrap loader.
    pub fn new_primitive(id: ClassId, base_type: Option<BaseType>, boot: Loader<A>) -> Self {
        let name = base_type.map_or("void", BaseType::name).into();
        let package = boot.package(Mutf8::from_ascii("java/lang"));
        let class = blueprint(id, name, Shape::Primitive(base_type), package).build(Some(boot.arena()));
        class.advance(Phase::Initialized);
        class
    }

    /// Makes a class of arrays of this one, in [`Phase::Created`]. `supertypes` are `Object`, `Cloneable` and
    /// `Serializable`. There is none for `void` or beyond [`MAX_DIMENSIONS`].
    pub fn new_array(self, id: ClassId, supertypes: Supertypes<A>) -> Option<Self> {
        let dimensions =
            self.dimensions().checked_add(1).filter(|_| !matches!(self.shape(), Shape::Primitive(None)))?;
        let name = Mutf8Buf::from_bytes([b"[", self.descriptor().as_bytes()].concat());
        let shape = Shape::Array { component: self, element: self.element(), dimensions };
        let mut blueprint = Blueprint { supertypes, ..blueprint(id, name, shape, self.package()) };
        blueprint.flags.set(ClassFlags::PUBLIC, self.is_public());
        Some(blueprint.build(Some(self.arena())))
    }

    /// Makes this array class its component's [known array](Self::known_array), unless another thread's was first.
    /// Returns the one that is.
    pub fn publish_array(self) -> Self {
        let publish = || {
            self.advance(Phase::Initialized);
            self
        };
        self.component().map_or(self, |component| *component.array.get_or_init(publish))
    }
}
