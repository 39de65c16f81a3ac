//! What execution keeps beside each piece of metadata. All of it is freed when the class is unloaded.

use std::any::Any;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, Ordering};

use parking_lot::Mutex;
use phin_classfile::instruction::Kind;
use phin_heap::{Owner, OwnerCell, Shape};
use phin_linker::Attachments;
use smallvec::SmallVec;

use crate::code::{Code, Word};
use crate::dispatch::DispatchState;
use crate::profile::Profile;
use crate::tiering::Tiering;
use crate::{NativeFn, Stubs, Substitute};

/// The attachments of classes that run.
pub struct Running;

impl Attachments for Running {
    type Class = ClassState;
    type Method = MethodState;
    type Field = ();
    type Loader = Extension;
    type Module = Extension;
    type Arena = Extension;
}

/// A class that runs.
pub type Class = phin_linker::Class<Running>;
/// A method of a class that runs.
pub type Method = phin_linker::Method<Running>;
/// A field of a class that runs.
pub type Field = phin_linker::Field<Running>;

/// Room for the runtime's own data, made when it is first asked for.
#[derive(Default)]
pub struct Extension(OnceLock<Box<dyn Any + Send + Sync>>);

impl Extension {
    /// The data, which starts as `T`'s default.
    ///
    /// # Panics
    /// If it was made with another type.
    pub fn get<T: Any + Default + Send + Sync>(&self) -> &T {
        self.0.get_or_init(|| Box::new(T::default())).downcast_ref().expect("an extension has one type")
    }
}

/// Where a class's objects and static fields are.
#[derive(Clone, Copy, Debug)]
pub struct Residence {
    /// The shape of its instances. Every class has one, since its id stands for the class in type checks.
    pub shape: Shape,
    /// Holds its mirror.
    pub mirror: OwnerCell,
    /// Where in the mirror its static fields start.
    pub statics_offset: u32,
}

/// The attachment of a class.
#[derive(Default)]
pub struct ClassState {
    pub(crate) residence: OnceLock<Residence>,
    /// What a later edition has in place of a residence.
    keeping: OnceLock<(Owner, OwnerCell)>,
    pub(crate) dispatch: Mutex<DispatchState>,
    pub(crate) has_subclass: AtomicBool,
    /// Null cells of its owner, which compiled code that has been freed once used.
    pub(crate) spare_cells: Mutex<Vec<OwnerCell>>,
    /// The runtime's data.
    pub extension: Extension,
}

impl ClassState {
    /// What [`install_class`](crate::install_class) was given.
    ///
    /// # Panics
    /// If the class has not been installed.
    #[inline]
    pub fn residence(&self) -> &Residence {
        self.residence.get().expect("a class is installed before it is published")
    }

    /// The shape of its instances.
    #[inline]
    pub fn shape(&self) -> Shape {
        self.residence().shape
    }

    /// The cell that holds its mirror, unless another thread is still creating the class.
    pub fn mirror_if_installed(&self) -> Option<OwnerCell> {
        self.residence.get().map(|residence| residence.mirror)
    }

    /// The cell that holds its mirror.
    #[inline]
    pub fn mirror(&self) -> OwnerCell {
        self.residence().mirror
    }

    /// Gives a later [edition](Class::original) its own owner, and a cell of that which holds the owner's keeper.
    pub fn install_edition(&self, owner: Owner, keeper: OwnerCell) {
        self.keeping.get_or_init(|| (owner, keeper));
    }

    /// The cell of an object that keeps this class or edition from being freed. For a class that is its mirror.
    #[inline]
    pub fn keeper(&self) -> OwnerCell {
        self.keeping.get().map_or_else(|| self.mirror(), |keeping| keeping.1)
    }

    #[inline]
    pub(crate) fn owner(&self) -> Owner {
        self.keeping.get().map_or_else(|| self.shape().owner(), |keeping| keeping.0)
    }
}

/// The attachment of a method. Most methods never run, so it is small until this one does.
pub struct MethodState {
    /// Every call from interpreted code goes through here.
    entry: AtomicPtr<Word>,
    /// Every call from compiled code goes through here.
    pub(crate) compiled_entry: AtomicUsize,
    pub(crate) is_overridden: AtomicBool,
    active: OnceLock<Box<ActiveMethod>>,
}

#[derive(Default)]
pub(crate) struct ActiveMethod {
    pub substitute: OnceLock<Substitute>,
    bytecode: OnceLock<Option<(phin_classfile::Code<'static>, Profile)>>,
    /// A [`NativeFn`], or null.
    native: AtomicPtr<()>,
    /// Stands for this method in dispatch caches; zero until one needs it.
    pub selector: AtomicU32,
    pub code: OnceLock<Box<Code>>,
    signature: OnceLock<Signature>,
    /// Grows with the calls and the iterations in the interpreter.
    pub heat: AtomicU64,
    pub tiering: Mutex<Tiering>,
    pub is_marked: AtomicBool,
    extension: Extension,
}

/// A method's descriptor, as far as passing values needs it.
pub(crate) struct Signature {
    pub arguments: SmallVec<[Kind; 16]>,
    pub returns_reference: bool,
    /// Its descriptor says nothing about what a call passes.
    pub is_polymorphic: bool,
}

impl Default for MethodState {
    fn default() -> Self {
        Self {
            entry: AtomicPtr::new(crate::execute::untranslated_entry().cast_mut()),
            compiled_entry: Stubs::interpreted().into(),
            is_overridden: false.into(),
            active: OnceLock::new(),
        }
    }
}

impl MethodState {
    /// The runtime's data.
    pub fn extension(&self) -> &Extension {
        &self.active().extension
    }

    /// Whether it has code, which it gets when it is first called.
    pub fn has_run(&self) -> bool {
        self.entry() != crate::execute::untranslated_entry()
    }

    /// Makes the next call of this native method ask the runtime for its function again.
    pub fn unbind(&self) {
        self.bind(None);
    }

    /// Whether calls of it run compiled code.
    pub fn is_compiled(&self) -> bool {
        self.compiled_entry().is_some()
    }

    /// The size of that code in bytes.
    pub fn compiled_size(&self) -> Option<usize> {
        self.if_active()?.tiering.lock().size_for_calls()
    }

    /// Whether a debugger has [marked](crate::Debugger::marks) any of its instructions, so that it must be interpreted.
    pub fn is_marked(&self) -> bool {
        self.if_active().is_some_and(|active| active.is_marked.load(Ordering::Acquire))
    }

    /// A number that grows while the interpreter runs the method.
    pub fn heat(&self) -> u64 {
        self.active().heat.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn compiled_entry(&self) -> Option<usize> {
        Some(self.compiled_entry.load(Ordering::Acquire)).filter(|&entry| entry != Stubs::interpreted())
    }

    pub(crate) fn set_compiled_entry(&self, entry: Option<usize>) {
        self.compiled_entry.store(entry.unwrap_or_else(Stubs::interpreted), Ordering::Release);
    }

    /// That of `method`, whose state this is.
    #[inline]
    pub(crate) fn signature(&self, method: Method) -> &Signature {
        self.active().signature.get_or_init(|| Signature {
            arguments: SmallVec::from_slice(&crate::argument_kinds(method)),
            returns_reference: method.return_type().is_some_and(|returned| returned.kind() == Kind::Reference),
            is_polymorphic: method.is_signature_polymorphic(),
        })
    }

    pub(crate) fn bind(&self, function: Option<NativeFn>) {
        self.active().native.store(function.map_or(std::ptr::null_mut(), |it| it as *mut ()), Ordering::Release);
    }

    #[inline]
    pub(crate) fn native(&self) -> Option<NativeFn> {
        // SAFETY: Only `bind` stores there, and an absent function pointer is null.
        unsafe { std::mem::transmute::<*mut (), Option<NativeFn>>(self.active().native.load(Ordering::Acquire)) }
    }

    #[inline(always)]
    pub(crate) fn entry(&self) -> *const Word {
        self.entry.load(Ordering::Acquire)
    }

    /// Makes the next call look for the method's code anew.
    pub(crate) fn reset_entries(&self) {
        self.entry.store(crate::execute::untranslated_entry().cast_mut(), Ordering::Release);
        self.set_compiled_entry(None);
    }

    pub(crate) fn set_entry(&self, code: &Code) {
        self.entry.store(code.entry().cast_mut(), Ordering::Release);
    }

    #[inline]
    pub(crate) fn active(&self) -> &ActiveMethod {
        self.active.get_or_init(Box::default)
    }

    #[inline(always)]
    pub(crate) fn if_active(&self) -> Option<&ActiveMethod> {
        self.active.get().map(Box::as_ref)
    }
}

/// The states whose entries lead to the code of `method`. Calls refer to a class's first edition, so that one's entries
/// lead to the code of the newest, and no entry leads to the code of any other.
pub(crate) fn entered_through(method: Method) -> impl Iterator<Item = &'static MethodState> {
    let is_current = method.edition() == method.holder().newest_edition();
    let original = Some(method.original()).filter(|&original| original != method);
    is_current.then_some(method).into_iter().chain(original.filter(|_| is_current)).map(Method::attachment)
}

/// Finding the body in the class file again for each instruction would show in start-up time.
#[inline]
fn body(method: Method) -> Option<&'static (phin_classfile::Code<'static>, Profile)> {
    let find = || method.code().map(|code| (code, Profile::new(code.bytes.len())));
    method.attachment().active().bytecode.get_or_init(find).as_ref()
}

/// The body of a method that runs.
#[inline]
pub fn bytecode(method: Method) -> Option<&'static phin_classfile::Code<'static>> {
    body(method).map(|(code, _)| code)
}

/// The profile of a method that has bytecode.
#[inline]
pub(crate) fn profile(method: Method) -> &'static Profile {
    &body(method).expect("only bytecode is profiled").1
}
