//! One thread's view of the VM. Every operation that can run Java code or allocate is a method of [`Env`].

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use phin_heap::{Global, Null, Pointer, Primitive};
use phin_interpreter::{Fault, Thread, VirtualCall};
use phin_linker::{Cause, Reason};
use smallvec::SmallVec;

use crate::jdk::{JdkClass, JdkField, JdkMethod};
use crate::prelude::*;
use crate::threads::PlatformThread;

thread_local! {
    static CURRENT: Cell<*mut Env> = const { Cell::new(std::ptr::null_mut()) };
}

/// It dereferences to the interpreter's thread, and through that to the heap's mutator.
#[repr(C)]
pub(crate) struct Env {
    /// First, so that the interpreter's thread has this one's address.
    thread: Thread,
    pub platform: Arc<PlatformThread>,
    /// What `Thread.currentThread` returns: the platform thread, or a virtual one that it carries.
    pub current_thread: Global,
    pub scoped_value_cache: Global,
    pub jni: crate::jni::ThreadState,
    pub continuations: crate::continuations::Mounted,
    pub stack_walks: Vec<crate::stack_walk::Walk>,
    /// The object whose monitor the thread is blocked on or waits on.
    pub awaited: Option<Local>,
    pub pauses: crate::threads::Pauses,
    /// The operating system's number for the thread, once it is attached.
    pub system_id: libc::pid_t,
    /// An `OutOfMemoryError` is being made.
    pub is_out_of_memory: bool,
    /// The security manager is being asked about a package.
    pub is_checking_package: bool,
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
    pub fn new(java_stack_bytes: usize) -> std::io::Result<Box<Self>> {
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
            stack_walks: Vec::new(),
            awaited: None,
            pauses: Default::default(),
            system_id: 0,
            is_out_of_memory: false,
            is_checking_package: false,
        }))
    }

    /// Makes this the calling thread's, and that thread a running mutator.
    pub fn attach(self: &mut Box<Self>) {
        CURRENT.set(&raw mut **self);
        // SAFETY: The call has no precondition.
        self.system_id = unsafe { libc::gettid() };
        // SAFETY: It is boxed, and nothing moves it out.
        unsafe { self.thread.attach(crate::threads::native_stack_limit()) };
    }

    /// The calling thread's, or null if it has none.
    pub fn current() -> *mut Self {
        CURRENT.get()
    }

    #[inline(always)]
    pub fn of(thread: &mut Thread) -> &mut Self {
        // SAFETY: This crate makes every thread of the process, each as the first field of an `Env`.
        unsafe { &mut *std::ptr::from_mut(thread).cast() }
    }

    #[inline(always)]
    pub fn of_ref(thread: &Thread) -> &Self {
        // SAFETY: As for `of`.
        unsafe { &*std::ptr::from_ref(thread).cast() }
    }

    /// Runs `body` in a handle scope of its own. The result must hold no handle made there.
    pub fn scope<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.mark();
        let result = body(self);
        self.release(mark);
        result
    }

    pub fn class_of(&self, object: Local) -> Class {
        class_of(self.obj(object))
    }

    /// The object, or a `NullPointerException`.
    pub fn require<T>(&mut self, object: Option<T>) -> JavaResult<T> {
        object.map_or_else(|| self.fail(Fault::NullPointer), Ok)
    }

    pub fn get<T: Primitive>(&self, object: Local, field: &JdkField) -> T {
        self.obj(object).get_volatile(field.offset())
    }

    pub fn set<T: Primitive>(&self, object: Local, field: &JdkField, value: T) {
        self.obj(object).set(field.offset(), value);
    }

    pub fn get_ref(&self, object: Local, field: &JdkField) -> Option<Local> {
        self.obj(object).get_ref_volatile(field.offset()).map(Obj::local)
    }

    pub fn set_ref(&self, object: Local, field: &JdkField, value: impl Pointer) {
        self.obj(object).set_ref(field.offset(), value);
    }

    /// The object that holds a static field, and the field's offset there.
    pub fn static_field(&self, field: Field) -> (Obj<'_>, u32) {
        let holder = field.holder();
        (self.mirror(holder), holder.attachment().residence().statics_offset + field.offset())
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
        let (items, class) = (items.into_iter(), self.array_class(component)?);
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
        let class = self.array_class(vm().registry.primitive(Some(base_type)))?;
        let array = self.new_array_of(class, i32::try_from(elements.len()).unwrap_or(i32::MAX))?;
        self.slice_mut(array).copy_from_slice(elements);
        Ok(array)
    }

    pub fn new_bytes(&mut self, bytes: &[u8]) -> JavaResult<Local> {
        self.new_primitive_array(phin_classfile::BaseType::Byte, bytes)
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
        self.initialize(constructor.holder(), cause)?;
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
        if method.is_static() {
            self.initialize(method.holder(), cause)?;
            return self.call(method, arguments);
        }
        let receiver = self.require(arguments[0].object())?;
        let selected =
            if method.is_virtual() { VirtualCall::of(method).select(self.class_of(receiver)) } else { Ok(method) };
        let selected = selected.or_else(|error| self.fail(Fault::Linkage(error)))?;
        self.call(selected, arguments)
    }
}
