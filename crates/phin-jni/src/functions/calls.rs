//! Calling methods and constructors, with arguments in each of C's three forms.

use phin_classfile::BaseType;
use phin_heap::Handle;
use phin_linker::Reason;
use phin_runtime::classes::Prototype;
use phin_runtime::prelude::*;
use phin_runtime::system::abi::{FloatMode, VaList, variadic};
use smallvec::SmallVec;

use crate::boundary::{JniEnv, given};
use crate::types::{JavaType, MethodId, Object, primitive_value};

/// A library's arguments for a method, which match its descriptor.
pub(super) trait Source: Copy {
    /// Gives the bits of each in turn, as a `jvalue` holds them.
    fn reader(self) -> impl FnMut(Option<BaseType>) -> u64;
}

/// `const jvalue *`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Values(*const u64);

impl Source for Values {
    fn reader(mut self) -> impl FnMut(Option<BaseType>) -> u64 {
        move |_| {
            self.0 = self.0.wrapping_add(1);
            // SAFETY: There is one for each parameter.
            unsafe { self.0.sub(1).read_volatile() }
        }
    }
}

impl Source for VaList {
    fn reader(self) -> impl FnMut(Option<BaseType>) -> u64 {
        let mut cursor = self.cursor();
        move |parameter| {
            // SAFETY: There is one for each parameter.
            let bits = unsafe { cursor.next(matches!(parameter, Some(BaseType::Float | BaseType::Double))) };
            // C passes a `float` to a variadic function as a `double`.
            if parameter == Some(BaseType::Float) { (f64::from_bits(bits) as f32).to_bits().into() } else { bits }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Selection {
    ByReceiver,
    None,
}

#[inline(never)]
fn call(env: &mut Env, target: Object, id: MethodId, source: impl Source, selection: Selection) -> JavaResult<Value> {
    let method = id.get(env)?;
    let mut arguments: SmallVec<[Value; 8]> = SmallVec::new();
    if !method.is_static() {
        arguments.push(given(env, target)?.into());
    }
    let mut next = source.reader();
    arguments.extend(Prototype::of(method).parameters.iter().map(|&parameter| match (parameter, next(parameter)) {
        (Some(base_type), bits) => primitive_value(base_type, bits),
        // SAFETY: The argument is a `jobject`.
        (None, bits) => env.local(unsafe { Handle::from_ptr(bits as *mut _) }).into(),
    }));
    let library_mode = FloatMode::JAVA.install();
    let target = match selection {
        Selection::ByReceiver => env.target_of(method, &arguments, Reason::Native.into()),
        Selection::None => Ok(method),
    };
    // SAFETY: JNI leaves the classes of the arguments to the library.
    let result = target.and_then(|target| unsafe { env.call_unchecked(target, &arguments) });
    library_mode.install();
    result
}

pub(super) extern "C" fn call_virtual<T: JavaType, S: Source>(
    jni: JniEnv,
    target: Object,
    id: MethodId,
    source: S,
) -> T {
    jni.enter(|env| call(env, target, id, source, Selection::ByReceiver).map(T::from_value))
}

pub(super) extern "C" fn call_nonvirtual<T: JavaType, S: Source>(
    jni: JniEnv,
    target: Object,
    _class: Object,
    id: MethodId,
    source: S,
) -> T {
    jni.enter(|env| call(env, target, id, source, Selection::None).map(T::from_value))
}

pub(super) extern "C" fn construct<S: Source>(jni: JniEnv, class: Object, id: MethodId, source: S) -> Object {
    jni.object(|env| {
        let object = super::objects::instantiate(env, class)?;
        call(env, Some(object.handle()), id, source, Selection::None).map(|_| object)
    })
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn virtual_variadic<T: JavaType>() {
    variadic!(3, call_virtual::<T, VaList>)
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn nonvirtual_variadic<T: JavaType>() {
    variadic!(4, call_nonvirtual::<T, VaList>)
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn construct_variadic() {
    variadic!(3, construct::<VaList>)
}
