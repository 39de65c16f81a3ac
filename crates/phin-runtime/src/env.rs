//! One thread's state, and what it does with objects: making them, reading and writing their fields, and calling methods.

use std::any::Any;
use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use phin_heap::{Global, Mark, Null, Pointer, Primitive};
use phin_interpreter::{Thread, Trap, VirtualCall, mirrored_class};
use phin_linker::{Cause, Reason};
use smallvec::SmallVec;

use crate::classes;
use crate::jdk::{JdkClass, JdkField, JdkMethod};
use crate::prelude::*;
use crate::threads::PlatformThread;

thread_local! {
    static CURRENT: Cell<*mut Env> = const { Cell::new(std::ptr::null_mut()) };
}

/// A thread of the VM. It dereferences to the interpreter's thread, and through that to the heap's mutator.
#[repr(C)]
pub struct Env {
    /// First, so that the interpreter's thread has this one's address.
    thread: Thread,
    /// What other threads may know of this one.
    pub platform: Arc<PlatformThread>,
    /// What `Thread.currentThread` returns: the platform thread, or a virtual one that it carries.
    pub current_thread: Global,
    /// The library's cache of the current thread's scoped values.
    pub scoped_value_cache: Global,
    /// What it keeps for native libraries.
    pub jni: JniState,
    pub(crate) continuations: crate::continuations::Mounted,
    /// The object whose monitor the thread is blocked on or waits on.
    pub awaited: Option<Local>,
    /// How often it has blocked and waited.
    pub pauses: crate::threads::Pauses,
    /// The operating system's number for the thread, once it is attached.
    pub system_id: libc::pid_t,
    /// An `OutOfMemoryError` is being made.
    pub(crate) is_out_of_memory: bool,
    /// The security manager is being asked about a package.
    pub(crate) is_checking_package: bool,
    /// It has touched a part of a mapped file that is gone, and has not been told yet.
    pub(crate) has_faulted: AtomicBool,
    states: Vec<Box<dyn Any>>,
}

/// What a thread keeps for native libraries. Its address is the thread's `JNIEnv *`.
#[derive(Default)]
#[repr(C)]
pub struct JniState {
    /// The address of JNI's function table, once a library has been given this.
    pub functions: usize,
    /// The handle scopes that `PushLocalFrame` has opened.
    pub frames: Vec<Mark>,
    /// How many of those belong to outer native methods.
    pub outer_frames: usize,
    /// An object for each `MonitorEnter` that has had no `MonitorExit`.
    pub monitors: Vec<Global>,
    /// A library has attached the thread, and owns its [`Env`].
    pub is_foreign: bool,
}

impl Deref for Env {
    type Target = Thread;

    #[inline(always)]
    fn deref(&self) -> &Thread {
        &self.thread
    }
}

impl DerefMut for Env {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Thread {
        &mut self.thread
    }
}

impl Drop for Env {
    fn drop(&mut self) {
        self.thread.detach();
        [self.current_thread, self.scoped_value_cache].into_iter().for_each(|it| vm().heap.delete_global(it));
        if CURRENT.get() == std::ptr::from_mut(self) {
            CURRENT.set(std::ptr::null_mut());
        }
    }
}

impl Env {
    /// It can do nothing until the thread that is to use it has called [`attach`](Self::attach).
    pub(crate) fn new(java_stack_bytes: usize) -> std::io::Result<Box<Self>> {
        let thread = Thread::new(&vm().machine, &vm().heap, java_stack_bytes)?;
        let platform = Arc::new(PlatformThread::new(&thread));
        let (current_thread, scoped_value_cache) = (thread.new_global(Null), thread.new_global(Null));
        Ok(Box::new(Self {
            thread,
            platform,
            current_thread,
            scoped_value_cache,
            jni: Default::default(),
            continuations: Default::default(),
            has_faulted: AtomicBool::new(false),
            states: Vec::new(),
            awaited: None,
            pauses: Default::default(),
            system_id: 0,
            is_out_of_memory: false,
            is_checking_package: false,
        }))
    }

    /// Makes this the calling thread's, and that thread a running mutator.
    ///
    /// # Safety
    /// It stays in its box until it is dropped, and the calling thread has no other.
    pub(crate) unsafe fn attach(self: &mut Box<Self>) {
        CURRENT.set(&raw mut **self);
        // SAFETY: The call has no precondition.
        self.system_id = unsafe { libc::gettid() };
        // SAFETY: The box keeps it in place.
        unsafe { self.thread.attach(crate::threads::native_stack_limit()) };
        let handle = self.current_thread;
        // SAFETY: The handle is deleted only with the thread.
        unsafe { self.thread.set_current_thread_handle(handle) };
    }

    /// The calling thread's, or null if it has none.
    #[inline]
    pub fn current() -> *mut Self {
        CURRENT.get()
    }

    /// The `Env` that the interpreter's `thread` is part of.
    ///
    /// # Panics
    /// If it is not the calling thread's.
    #[inline(always)]
    pub fn of(thread: &mut Thread) -> &mut Self {
        assert!(std::ptr::addr_eq(thread, CURRENT.get()));
        // SAFETY: It is the first field of the attached `Env`, and was borrowed from that.
        unsafe { &mut *std::ptr::from_mut(thread).cast() }
    }

    /// As [`of`](Self::of).
    #[inline(always)]
    pub fn of_ref(thread: &Thread) -> &Self {
        assert!(std::ptr::addr_eq(thread, CURRENT.get()));
        // SAFETY: It is the first field of the attached `Env`, and was borrowed from that.
        unsafe { &*std::ptr::from_ref(thread).cast() }
    }

    /// The thread's one `T`, which starts as the default. It is to a thread what [`Vm::state`](crate::Vm::state) is to
    /// the VM.
    pub fn state<T: Any + Default>(&mut self) -> &mut T {
        if !self.states.iter().any(|state| state.is::<T>()) {
            self.states.push(Box::new(T::default()));
        }
        self.states.iter_mut().find_map(|state| state.downcast_mut()).expect("it has just been added")
    }

    /// Runs `body` in a handle scope of its own. The result must hold no handle made there.
    pub fn scope<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.mark();
        let result = body(self);
        self.release(mark);
        result
    }

    /// The class that `object` is an instance of.
    pub fn class_of(&self, object: Local) -> Class {
        class_of(self.obj(object))
    }

    /// The `Class` object of `class`.
    #[inline]
    pub fn mirror(&self, class: Class) -> Obj<'_> {
        self.load(class.original().attachment().mirror()).expect("a class has its mirror before it is published")
    }

    /// The class that a `Class` object stands for.
    pub fn mirrored(&self, mirror: Local) -> Class {
        mirrored_class(self.obj(mirror)).expect("only the VM makes instances of Class")
    }

    /// The object, or a `NullPointerException`.
    pub fn require<T>(&mut self, object: Option<T>) -> JavaResult<T> {
        object.map_or_else(|| self.fail(Trap::NullPointer), Ok)
    }

    /// Reads a primitive field, as if it were volatile.
    pub fn get<T: Primitive>(&self, object: Local, field: &JdkField) -> T {
        self.obj(object).get_volatile(field.offset())
    }

    /// Writes a primitive field.
    pub fn set<T: Primitive>(&self, object: Local, field: &JdkField, value: T) {
        self.obj(object).set(field.offset(), value);
    }

    /// Reads a reference field, as if it were volatile.
    pub fn get_ref(&self, object: Local, field: &JdkField) -> Option<Local> {
        self.obj(object).get_ref_volatile(field.offset()).map(Obj::local)
    }

    /// Writes a reference field.
    pub fn set_ref(&self, object: Local, field: &JdkField, value: impl Pointer) {
        self.obj(object).set_ref(field.offset(), value);
    }

    /// The object that holds a static field, and the field's offset there.
    pub fn static_field(&self, field: Field) -> (Obj<'_>, u32) {
        (self.mirror(field.holder()), crate::metadata::field_offset(field))
    }

    /// The elements of a reference array.
    pub fn elements(&self, array: Local) -> Vec<Option<Local>> {
        let array = self.obj(array);
        (0..array.length()).map(|index| array.element_ref(index).map(Obj::local)).collect()
    }

    /// An array of `component`, whose elements `make` gives, each in a handle scope of its own.
    pub fn new_array_from<T, P: Pointer>(
        &mut self,
        component: Class,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        mut make: impl FnMut(&mut Self, T) -> JavaResult<P>,
    ) -> JavaResult<Local> {
        let (items, class) = (items.into_iter(), classes::array_class(self, component)?);
        let array = self.new_array_of(class, items.len() as i32)?;
        for (index, item) in (0..).zip(items) {
            self.scope(|env| make(env, item).map(|element| env.obj(array).set_element_ref(index, element)))?;
        }
        Ok(array)
    }

    /// An array of `component` with these elements.
    pub fn new_array_with<P: Pointer>(&mut self, component: &JdkClass, elements: &[P]) -> JavaResult<Local> {
        let component = self.class(component)?;
        self.new_array_from(component, elements, |_, &element| Ok(element))
    }

    /// An array of the primitive type `base_type`, whose elements are as wide as `T`.
    pub fn new_primitive_array<T: Primitive>(
        &mut self,
        base_type: phin_classfile::BaseType,
        elements: &[T],
    ) -> JavaResult<Local> {
        let class = classes::array_class(self, vm().registry.primitive(Some(base_type)))?;
        let array = self.new_array_of(class, i32::try_from(elements.len()).unwrap_or(i32::MAX))?;
        self.obj(array).write_elements(0, elements);
        Ok(array)
    }

    /// A `byte[]`.
    pub fn new_bytes(&mut self, bytes: &[u8]) -> JavaResult<Local> {
        self.new_primitive_array(phin_classfile::BaseType::Byte, bytes)
    }

    /// Loads a class of the JDK.
    #[inline]
    pub fn class(&mut self, class: &JdkClass) -> JavaResult<Class> {
        class.loaded().map_or_else(|| classes::load_boot(self, class.name()), Ok)
    }

    /// Loads and initializes a class of the JDK.
    pub fn initialized(&mut self, class: &JdkClass) -> JavaResult<Class> {
        let class = self.class(class)?;
        classes::initialize(self, class, Reason::Vm.into()).map(|()| class)
    }

    /// An instance of a class of the JDK, on which no constructor has run.
    pub fn allocate(&mut self, class: &JdkClass) -> JavaResult<Local> {
        let class = self.initialized(class)?;
        self.new_object(class)
    }

    /// Makes an object with one of the JDK's constructors.
    pub fn construct(&mut self, constructor: &JdkMethod, arguments: &[Value]) -> JavaResult<Local> {
        let constructor = self.method(constructor)?;
        self.construct_with(constructor, arguments, Reason::Vm.into())
    }

    /// Initializes the constructor's class, which can be instantiated, and makes an object.
    pub fn construct_with(&mut self, constructor: Method, arguments: &[Value], cause: Cause) -> JavaResult<Local> {
        classes::initialize(self, constructor.holder(), cause)?;
        let object = self.new_object(constructor.holder())?;
        let arguments: SmallVec<[Value; 8]> = std::iter::once(object.into()).chain(arguments.iter().copied()).collect();
        self.call(constructor, &arguments).map(|_| object)
    }

    /// Calls a method of the JDK as bytecode would.
    pub fn invoke(&mut self, method: &JdkMethod, arguments: &[Value]) -> JavaResult<Value> {
        let method = self.method(method)?;
        self.invoke_method(method, arguments, Reason::Vm.into())
    }

    /// Calls `method` as bytecode would: after initializing its class if it is static, and otherwise on the method that
    /// the first argument selects.
    pub fn invoke_method(&mut self, method: Method, arguments: &[Value], cause: Cause) -> JavaResult<Value> {
        self.target_of(method, arguments, cause).and_then(|target| self.call(target, arguments))
    }

    /// The method that [`invoke_method`](Self::invoke_method) runs, with its class initialized.
    pub fn target_of(&mut self, method: Method, arguments: &[Value], cause: Cause) -> JavaResult<Method> {
        if method.is_static() {
            return classes::initialize(self, method.holder(), cause).map(|()| method);
        }
        let receiver = self.require(arguments[0].object())?;
        let select = || VirtualCall::of(method).select_for(self.obj(receiver), &vm().machine);
        let selected = if method.is_virtual() { select() } else { Ok(method) };
        selected.or_else(|error| self.fail(Trap::Linkage(error)))
    }
}
