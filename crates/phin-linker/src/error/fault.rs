//! Every way in which loading, linking and initialization fail, and the Java error class of each.

use std::sync::Arc;

use phin_classfile::{FormatError, Mutf8Buf, Release};

use super::{ClassInfo, MemberInfo};

/// What went wrong, with the classes and members concerned.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the variants' docs name the fields")]
#[allow(clippy::large_enum_variant, reason = "a fault is only ever kept behind a `LinkageError`'s pointer")]
pub enum LinkageFault {
    /// `loader` has no class of that name.
    NotFound { name: Mutf8Buf, loader: String },
    /// The bytes, which were to be class `name`, are another class, or no class file that this release accepts.
    Format { name: Option<Mutf8Buf>, source: Option<Arc<str>>, error: FormatError },
    /// The class is its own supertype.
    Circularity { name: Mutf8Buf },
    /// A loader other than the JDK's defines a class in `java.*`.
    ProhibitedPackage { class: ClassInfo },
    /// `loader` already has `existing` under the name of `class`.
    Duplicate { loader: String, class: ClassInfo, existing: ClassInfo },
    /// A constraint binds the name of `class`, in `loader`, to `existing`.
    ConstrainedLoad { loader: String, class: ClassInfo, existing: ClassInfo },
    /// There is no array of `void`, and none of more than 255 dimensions.
    NoArrayClass,
    /// `class` may not have `supertype`.
    Supertype { class: ClassInfo, supertype: ClassInfo, problem: SupertypeProblem },
    /// `class` overrides the final `method`.
    OverridesFinal { class: ClassInfo, method: MemberInfo },
    /// `class` fails verification. If it uses one class as another, `misfit` is the first and the name of the second.
    Verify { class: ClassInfo, fault: phin_verifier::Fault, misfit: Option<(ClassInfo, Mutf8Buf)> },
    /// Unverified code uses a constant of the wrong kind.
    BadConstant { class: ClassInfo, error: phin_classfile::Error },
    /// `from` may not use `target`.
    ClassAccess { from: ClassInfo, target: ClassInfo, denial: Denial },
    /// `from` may not use `member`. `nest_errors` say why either class's claim to a nest failed.
    MemberAccess { from: ClassInfo, member: MemberInfo, nest_errors: Vec<String> },
    /// Field lookup failed.
    NoSuchField { reference: MemberInfo },
    /// Method lookup failed.
    NoSuchMethod { reference: MemberInfo },
    /// The instruction does not suit `member`, or `class` through which it is named.
    Misuse { class: ClassInfo, member: MemberInfo, misuse: Misuse },
    /// A call of `resolved` has no target in `receiver`.
    Selection { receiver: ClassInfo, resolved: MemberInfo, problem: SelectionProblem },
    /// `invokespecial` in `interface` has a `receiver` that does not implement it.
    SpecialReceiver { interface: ClassInfo, receiver: ClassInfo },
    /// `new` of an abstract class, an interface or `java.lang.Class`.
    Instantiation { class: ClassInfo },
    /// The loaders of the `parties` disagree on `name`. `definitions` are the classes that each has loaded for it.
    Constraint { name: Mutf8Buf, parties: [ClassInfo; 2], definitions: [Option<ClassInfo>; 2], site: ConstraintSite },
    /// The initialization of `class` failed earlier.
    Erroneous { class: ClassInfo },
    /// Java code threw an exception of `class`, an internal name.
    Thrown { class: String, message: Option<String> },
}

/// Why a class may not have a supertype.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SupertypeProblem {
    /// It is named as the superclass, but is an interface.
    IsInterface,
    /// It is named as a superinterface, but is a class.
    IsClass,
    /// It is final.
    Final,
    /// It is sealed, and in another module.
    SealedInOtherModule,
    /// It is sealed and in another package, and the subclass is not public.
    SealedInOtherPackage,
    /// It is sealed, and does not list the subclass.
    NotPermitted,
    /// It is one of the JDK's reflection accessors.
    ReflectionInternal,
    /// The subclass may not use it.
    Inaccessible(Denial),
}

/// Why a class is not accessible.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denial {
    /// It is not public, and is in another run-time package.
    NotPublic,
    /// Its module is not read.
    NotRead,
    /// Its package is not exported.
    NotExported,
}

/// How an instruction and a member disagree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Misuse {
    /// `invokevirtual` names an interface.
    FoundInterface,
    /// `invokeinterface` names a class.
    FoundClass,
    /// A `Methodref` names an interface.
    NeedsInterfaceMethodref,
    /// An `InterfaceMethodref` names a class.
    NeedsMethodref,
    /// The member is static and the instruction is not.
    Static,
    /// The instruction is static and the member is not.
    NotStatic,
    /// The constructor is only in a superclass.
    InheritedConstructor,
    /// `invokespecial` in this class names an interface that is not among its direct ones.
    IndirectSuperinterface(ClassInfo),
    /// This class writes another's final field.
    FinalOfOtherClass(ClassInfo),
    /// The method of this name writes a final field, and is not the initializer.
    FinalOutsideInitializer(Mutf8Buf),
}

/// Why a call has no target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SelectionProblem {
    /// The receiver does not implement this interface.
    NotImplemented(ClassInfo),
    /// Nothing implements the method. The abstract method that was selected is given if it is another one.
    Abstract(Option<MemberInfo>),
    /// `invokespecial` selects an abstract method.
    AbstractSpecial,
    /// The receiver inherits default methods, but none for this one.
    NoDefault,
    /// Several of these interface methods are defaults, and none is the most specific.
    Conflict(Vec<MemberInfo>),
    /// This implementation of an interface's method is not public.
    NotPublic(MemberInfo),
}

/// What imposed a loader constraint.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants' docs name the fields")]
#[allow(clippy::large_enum_variant, reason = "as for `LinkageFault`")]
pub enum ConstraintSite {
    /// The first party resolved `reference` to a member of the second.
    Resolution { reference: MemberInfo },
    /// In `class`, `method` of the first party overrides one of the second.
    Vtable { class: ClassInfo, method: MemberInfo },
    /// In `class`, `method` of the first party, an interface, is implemented by the second.
    Itable { class: ClassInfo, method: MemberInfo },
}

impl LinkageFault {
    pub(super) fn java_class(&self, release: Release) -> &str {
        const INCOMPATIBLE: &str = "java/lang/IncompatibleClassChangeError";
        const ILLEGAL_ACCESS: &str = "java/lang/IllegalAccessError";
        match self {
            Self::NotFound { .. } | Self::Erroneous { .. } => "java/lang/NoClassDefFoundError",
            Self::Format { error, .. } => error.java_class(),
            Self::Verify { fault, .. } => fault.java_class(),
            Self::BadConstant { .. } => "java/lang/ClassFormatError",
            Self::Circularity { .. } => "java/lang/ClassCircularityError",
            Self::ProhibitedPackage { .. } => "java/lang/SecurityException",
            Self::Duplicate { .. } | Self::ConstrainedLoad { .. } | Self::Constraint { .. } => "java/lang/LinkageError",
            Self::NoArrayClass => "java/lang/IllegalArgumentException",
            Self::Supertype { problem: SupertypeProblem::Final, .. } | Self::OverridesFinal { .. }
                if release < Release(16) =>
            {
                "java/lang/VerifyError"
            }
            Self::Supertype {
                problem: SupertypeProblem::Inaccessible(_) | SupertypeProblem::ReflectionInternal,
                ..
            }
            | Self::ClassAccess { .. }
            | Self::MemberAccess { .. }
            | Self::Misuse { misuse: Misuse::FinalOfOtherClass(_) | Misuse::FinalOutsideInitializer(_), .. }
            | Self::Selection { problem: SelectionProblem::NotPublic(_), .. }
            | Self::SpecialReceiver { .. } => ILLEGAL_ACCESS,
            Self::NoSuchField { .. } => "java/lang/NoSuchFieldError",
            Self::NoSuchMethod { .. } | Self::Misuse { misuse: Misuse::InheritedConstructor, .. } => {
                "java/lang/NoSuchMethodError"
            }
            Self::Selection {
                problem: SelectionProblem::NotImplemented(_) | SelectionProblem::Conflict(_), ..
            }
            | Self::Supertype { .. }
            | Self::OverridesFinal { .. }
            | Self::Misuse { .. } => INCOMPATIBLE,
            Self::Selection { .. } => "java/lang/AbstractMethodError",
            Self::Instantiation { class } if class.java_name == "java.lang.Class" => ILLEGAL_ACCESS,
            Self::Instantiation { .. } => "java/lang/InstantiationError",
            Self::Thrown { class, .. } => class,
        }
    }
}
