//! Deriving a class from its file, once its supertypes are loaded (JVMS 5.3.5).

use phin_classfile::{ClassFile, ClassFlags, FieldFlags, MethodFlags, Mutf8, Mutf8Buf, PoolIndex, Release};

use crate::access::{class_denial, is_in_reach};
use crate::error::{ClassInfo, LinkageFault, MemberInfo, SupertypeProblem};
use crate::layout::{LayoutBuilder, base_type};
use crate::model::{Blueprint, Declaration, Span, TextBuilder, Traits};
use crate::nest::Nest;
use crate::{
    Attachments, Class, ClassId, Content, FieldLayout, InjectedField, LinkageError, Loader, LoaderKind, Method,
    OwnedFile, Provenance, Shape, Supertypes, package_of,
};

/// How a hidden class is defined (`Lookup.defineHiddenClass`).
pub struct Hidden<A: Attachments> {
    /// The host of the nest that it joins. Without one it is its own host.
    pub nest_host: Option<Class<A>>,
    /// Whether it lives as long as its loader. A weak one has an arena of its own.
    pub strong: bool,
    /// Whether it is exempt from verification and access control, as a magic accessor is. Only `Unsafe` defines one,
    /// up to JDK 16, to act as a part of another class.
    pub is_unchecked: bool,
}

/// What deriving a class takes, beside its file.
pub struct Derivation<'a, A: Attachments> {
    /// Its serial number.
    pub id: ClassId,
    /// Its name, to which a hidden class's suffix is added.
    pub name: Mutf8Buf,
    /// Its defining loader.
    pub loader: Loader<A>,
    /// The supertypes that the file names.
    pub supertypes: Supertypes<A>,
    /// Present for a hidden class.
    pub hidden: Option<Hidden<A>>,
    /// The fields to inject into classes of the bootstrap loader.
    pub injected: &'a [InjectedField],
    /// Where it comes from.
    pub provenance: Provenance,
}

/// Makes the class, in [`Phase::Created`](crate::Phase::Created), and checks that it fits its supertypes.
pub fn derive<A: Attachments>(content: Content<'_>, from: Derivation<'_, A>) -> Result<Class<A>, LinkageError> {
    let Derivation { id, name, loader, supertypes, hidden, injected, provenance } = from;
    let (file, mut text) = (content.file(), TextBuilder::new(&content));
    let injected = injected.iter().filter(|field| loader.is_boot() && field.class.as_bytes() == name.as_bytes());
    let (fields, layout) = lay_out(file, &mut text, supertypes.superclass, injected);
    let methods = declare_methods(file, &mut text);
    let nest = match &hidden {
        Some(hidden) => Nest::hidden(hidden.nest_host),
        None => Nest::declared(
            class_names(file, &mut text, file.nest_host()).first().copied(),
            class_names(file, &mut text, file.nest_members()),
        ),
    };
    let permitted = file.permitted_subclasses().map(|all| class_names(file, &mut text, all));
    let arena = hidden.as_ref().is_none_or(|hidden| hidden.strong).then(|| loader.arena());
    let blueprint = Blueprint {
        id,
        shape: Shape::Instance,
        flags: class_flags(file),
        traits: traits(file, loader, &supertypes, hidden.as_ref()),
        version: file.version(),
        package: loader.package(package_of(name.as_mutf8())),
        name: if hidden.is_some() { hidden_name(name.as_mutf8(), id, loader.release()) } else { name },
        supertypes,
        layout,
        text: text.finish(content),
        fields,
        methods,
        nest,
        permitted,
        provenance,
    };
    blueprint.build_if(arena, check_fit)
}

/// An [edition](Class::original) of `class`, which has yet to be [published](Class::publish_edition). `file` has no
/// [forbidden change](crate::forbidden_change).
pub fn derive_edition<A: Attachments>(class: Class<A>, file: OwnedFile) -> Class<A> {
    let content = Content::Whole(file);
    let (file, mut text) = (content.file(), TextBuilder::new(&content));
    let (fields, layout) = lay_out(file, &mut text, class.superclass(), std::iter::empty());
    let blueprint = Blueprint {
        id: class.id(),
        shape: Shape::Instance,
        flags: class.flags(),
        traits: class.traits,
        version: file.version(),
        package: class.package(),
        name: class.name().into(),
        supertypes: Supertypes { superclass: class.superclass(), interfaces: class.interfaces().into() },
        layout,
        methods: declare_methods(file, &mut text),
        text: text.finish(content),
        fields,
        nest: Nest::hidden(Some(class)),
        permitted: None,
        provenance: class.provenance(),
    };
    blueprint.build_edition(class)
}

/// HotSpot's suffix is an address, and in JDK 8 a hash code. Programs only rely on its form, and a serial number makes
/// runs repeatable.
fn hidden_name(name: Mutf8<'_>, id: ClassId, release: phin_classfile::Release) -> Mutf8Buf {
    let suffix = if release.0 == 8 { format!("+{}", id.0) } else { format!("+{:#018x}", id.0) };
    Mutf8Buf::from_bytes([name.as_bytes(), suffix.as_bytes()].concat())
}

pub(crate) fn class_flags(file: &ClassFile<'_>) -> ClassFlags {
    let nested_only = ClassFlags::PRIVATE | ClassFlags::PROTECTED | ClassFlags::STATIC | ClassFlags::MODULE;
    let flags = ClassFlags::from_bits_truncate(file.access_flags().bits()) - nested_only;
    // Compilers before Java 6 could leave the flag out.
    if flags.contains(ClassFlags::INTERFACE) { flags | ClassFlags::ABSTRACT } else { flags }
}

fn traits<A: Attachments>(
    file: &ClassFile<'_>,
    loader: Loader<A>,
    above: &Supertypes<A>,
    hidden: Option<&Hidden<A>>,
) -> Traits {
    let has_body = |flags: MethodFlags| !flags.intersects(MethodFlags::ABSTRACT | MethodFlags::STATIC);
    let declares_defaults = file.access_flags().contains(ClassFlags::INTERFACE)
        && file.methods().any(|method| has_body(method.access_flags()) && method.name() != "<clinit>");
    let inherits_defaults = above.superclass.iter().chain(&above.interfaces).any(|above| above.has_default_methods());
    let is_magic_root = loader.is_boot()
        && matches!(
            file.name().as_bytes(),
            b"jdk/internal/reflect/MagicAccessorImpl" | b"sun/reflect/MagicAccessorImpl"
        );
    let mut traits = Traits::empty();
    traits.set(Traits::HIDDEN, hidden.is_some());
    let is_unchecked = is_magic_root || hidden.is_some_and(|hidden| hidden.is_unchecked);
    traits.set(Traits::MAGIC_ACCESSOR, is_unchecked || above.superclass.is_some_and(Class::is_magic_accessor));
    traits.set(Traits::DECLARES_DEFAULTS, declares_defaults);
    traits.set(
        Traits::DECLARES_FINAL_METHODS,
        file.methods().any(|method| method.access_flags().contains(MethodFlags::FINAL)),
    );
    traits.set(Traits::HAS_DEFAULTS, declares_defaults || inherits_defaults);
    traits
}

fn lay_out<'a, A: Attachments>(
    file: &ClassFile<'_>,
    text: &mut TextBuilder,
    superclass: Option<Class<A>>,
    injected: impl Iterator<Item = &'a InjectedField>,
) -> (Vec<(Declaration, u32)>, FieldLayout) {
    let mut layout = LayoutBuilder::new(superclass.map(Class::layout));
    let fields = file.fields().enumerate().map(|(index, field)| {
        let flags = FieldFlags::from_bits_truncate(field.access_flags().bits());
        let (name, descriptor) =
            (text.add(file.pool(), field.name_index()), text.add(file.pool(), field.descriptor_index()));
        let offset = layout.add(base_type(descriptor.1), flags.contains(FieldFlags::STATIC));
        (Declaration::new(index, flags.bits(), name, descriptor), offset)
    });
    let fields = fields.collect();
    injected.for_each(|field| layout.inject(field));
    (fields, layout.finish())
}

fn declare_methods(file: &ClassFile<'_>, text: &mut TextBuilder) -> Vec<Declaration> {
    let methods = file.methods().enumerate().map(|(index, method)| {
        let (name, descriptor) =
            (text.add(file.pool(), method.name_index()), text.add(file.pool(), method.descriptor_index()));
        Declaration::new(index, method_flags(name.1, method.access_flags()).bits(), name, descriptor)
    });
    methods.collect()
}

/// A class initializer's other flags are ignored, and before Java 7 it need not say `static` (JVMS 4.6).
pub(crate) fn method_flags(name: Mutf8<'_>, declared: MethodFlags) -> MethodFlags {
    if name.as_bytes() == b"<clinit>" { MethodFlags::STATIC } else { declared & MethodFlags::all() }
}

/// The names of `Class` constants, sorted for [`Class::lists`].
fn class_names(file: &ClassFile<'_>, text: &mut TextBuilder, all: impl IntoIterator<Item = PoolIndex>) -> Box<[Span]> {
    let name_index = |class| match file.pool().get(class) {
        Ok(phin_classfile::Constant::Class(name)) => name,
        _ => PoolIndex(0),
    };
    let mut names: Vec<_> = all.into_iter().map(|class| text.add(file.pool(), name_index(class))).collect();
    names.sort_unstable_by_key(|name| name.1);
    names.into_iter().map(|name| name.0).collect()
}

impl<A: Attachments> Class<A> {
    /// Whether one of the class's sorted lists of names has `name`.
    pub(crate) fn lists(self, names: &[Span], name: Mutf8<'_>) -> bool {
        names.binary_search_by(|&span| self.text(span).cmp(&name)).is_ok()
    }
}

/// The checks of JVMS 5.3.5 steps 3 and 4 and of 4.10's first paragraph, in HotSpot's order.
fn check_fit<A: Attachments>(class: Class<A>) -> Result<(), LinkageError> {
    for &supertype in class.superclass().iter().chain(class.interfaces().iter().rev()) {
        if let Some(problem) = supertype_problem(class, supertype) {
            let (subtype, supertype) = (ClassInfo::of(class), ClassInfo::of(supertype));
            return Err(LinkageFault::Supertype { class: subtype, supertype, problem }.under(class));
        }
    }
    match overridden_final_method(class) {
        Some(method) => {
            Err(LinkageFault::OverridesFinal { class: ClassInfo::of(class), method: MemberInfo::of(method) }
                .under(class))
        }
        None => Ok(()),
    }
}

fn supertype_problem<A: Attachments>(class: Class<A>, supertype: Class<A>) -> Option<SupertypeProblem> {
    if supertype.is_final() {
        return Some(SupertypeProblem::Final);
    }
    if let Some(permitted) = &supertype.permitted {
        if class.module() != supertype.module() {
            return Some(SupertypeProblem::SealedInOtherModule);
        } else if !class.is_public() && class.package() != supertype.package() {
            return Some(SupertypeProblem::SealedInOtherPackage);
        } else if !supertype.lists(permitted, class.name()) {
            return Some(SupertypeProblem::NotPermitted);
        }
    }
    // Extending the JDK's accessors would switch off verification and access control.
    let loader = class.loader();
    let is_guarded = !matches!(loader.kind(), LoaderKind::Boot | LoaderKind::Reflection)
        && !supertype.is_interface()
        && (supertype.is_magic_accessor()
            || (loader.release() < Release(24) && supertype.package().name() == "jdk/internal/reflect"));
    if is_guarded {
        return Some(SupertypeProblem::ReflectionInternal);
    }
    class_denial(class, supertype).map(SupertypeProblem::Inaccessible)
}

fn overridden_final_method<A: Attachments>(class: Class<A>) -> Option<Method<A>> {
    let is_binding = |method: &Method<A>| method.is_final() && method.is_virtual() && is_in_reach(*method, class);
    let count = class.methods().len();
    class.superclass()?.ancestry().filter(|above| above.traits.contains(Traits::DECLARES_FINAL_METHODS)).find_map(
        |above| {
            // Looking up the shorter list's methods in the longer keeps the cost in proportion to either.
            if above.methods().len() < count {
                let is_overridden =
                    |method: &Method<A>| class.declared_method(method.signature()).is_some_and(Method::is_virtual);
                above.methods().filter(is_binding).find(is_overridden)
            } else {
                let own = class.methods().filter(|method| method.is_virtual());
                own.filter_map(|method| above.declared_method(method.signature())).find(is_binding)
            }
        },
    )
}
