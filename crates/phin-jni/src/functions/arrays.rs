//! Arrays.

use std::ops::Range;

use phin_interpreter::Trap;
use phin_linker::Reason;
use phin_runtime::classes;
use phin_runtime::exceptions::{ARRAY_STORE, INDEX_OUT_OF_BOUNDS};
use phin_runtime::prelude::*;

use crate::boundary::{JniEnv, given, given_class};
use crate::types::{Block, Buffer, Element, Object, Out};

/// Release modes: copy back and keep the buffer, or free it without copying back.
const JNI_COMMIT: i32 = 1;
const JNI_ABORT: i32 = 2;

/// A copy for a library to release, or null if there is no memory for one.
pub(super) fn lend<T: Copy>(items: &[T], is_copy: Out<bool>) -> Block<T> {
    is_copy.set(true);
    Block::copy_of(items).unwrap_or_default()
}

/// The range, if it lies within `length`.
pub(super) fn span(start: i32, count: i32, length: usize) -> Option<Range<usize>> {
    let (start, count) = (usize::try_from(start).ok()?, usize::try_from(count).ok()?);
    Some(start..start + count).filter(|range| range.end <= length)
}

pub(super) extern "C" fn length(jni: JniEnv, array: Object) -> i32 {
    jni.enter(|env| given(env, array).map(|array| env.obj(array).length() as i32))
}

pub(super) extern "C" fn new_of_objects(jni: JniEnv, length: i32, component: Object, initial: Object) -> Object {
    jni.object(|env| {
        let component = given_class(env, component)?;
        classes::initialize(env, component.element(), Reason::Native.into())?;
        let array = classes::array_class(env, component).and_then(|class| env.new_array_of(class, length))?;
        if let Some(initial) = env.load(initial) {
            (0..length as u32).for_each(|index| env.obj(array).set_element_ref(index, initial));
        }
        Ok(array)
    })
}

fn element_at(env: &mut Env, array: Object, index: i32) -> JavaResult<(Local, u32)> {
    let array = given(env, array)?;
    let length = env.obj(array).length();
    if (index as u32) < length { Ok((array, index as u32)) } else { env.fail(Trap::ArrayIndex { index, length }) }
}

pub(super) extern "C" fn get_object(jni: JniEnv, array: Object, index: i32) -> Object {
    jni.object(|env| {
        element_at(env, array, index).map(|(array, index)| env.obj(array).element_ref(index).map(Obj::local))
    })
}

pub(super) extern "C" fn set_object(jni: JniEnv, array: Object, index: i32, value: Object) {
    jni.enter(|env| {
        let (array, index) = element_at(env, array, index)?;
        let class = env.class_of(array);
        let fits = |stored: &Class| class.component().is_some_and(|component| stored.is_subtype_of(component));
        if let Some(stored) = env.load(value).map(class_of).filter(|stored| !fits(stored)) {
            let (stored, element) = (stored.java_name(), class.element().java_name());
            let inner = "[]".repeat(usize::from(class.dimensions().saturating_sub(1)));
            return env.throw_new(
                ARRAY_STORE,
                format_args!("type mismatch: can not store {stored} to {element}[{index}]{inner}"),
            );
        }
        env.obj(array).set_element_ref(index, value);
        Ok(())
    });
}

pub(super) extern "C" fn new<T: Element>(jni: JniEnv, length: i32) -> Object {
    jni.object(|env| {
        classes::array_class(env, vm().registry.primitive(Some(T::TYPE)))
            .and_then(|class| env.new_array_of(class, length))
    })
}

pub(super) extern "C" fn elements<T: Element>(jni: JniEnv, array: Object, is_copy: Out<bool>) -> Block<T> {
    // SAFETY: JNI leaves it to the program to keep other threads off the elements that a library copies.
    jni.enter(|env| given(env, array).map(|array| lend(unsafe { env.obj(array).slice() }, is_copy)))
}

pub(super) unsafe extern "C" fn release_elements<T: Element>(jni: JniEnv, array: Object, copy: Block<T>, mode: i32) {
    if mode != JNI_ABORT {
        // SAFETY: The library passes the copy that it got of this array.
        jni.enter(|env| given(env, array).map(|array| unsafe { copy.buffer().read(&mut *env.obj(array).elements()) }));
    }
    if mode == JNI_COMMIT {
        std::mem::forget(copy);
    }
}

fn region(env: &mut Env, array: Object, start: i32, count: i32) -> JavaResult<(Local, Range<usize>)> {
    let array = given(env, array)?;
    let (length, end) = (env.obj(array).length(), i64::from(start) + i64::from(count));
    let message = match span(start, count, length as usize) {
        Some(range) => return Ok((array, range)),
        None if count < 0 => format!("Length {count} is negative"),
        None => format!("Array region {start}..{end} out of bounds for length {length}"),
    };
    env.throw_new(INDEX_OUT_OF_BOUNDS, message)
}

pub(super) unsafe extern "C" fn get_region<T: Element>(
    jni: JniEnv,
    array: Object,
    start: i32,
    count: i32,
    buffer: Buffer<T>,
) {
    jni.enter(|env| {
        let (array, range) = region(env, array, start, count)?;
        // SAFETY: The library's buffer has `count` elements.
        unsafe { buffer.write(&env.obj(array).slice()[range]) };
        Ok(())
    });
}

pub(super) unsafe extern "C" fn set_region<T: Element>(
    jni: JniEnv,
    array: Object,
    start: i32,
    count: i32,
    buffer: Buffer<T>,
) {
    jni.enter(|env| {
        let (array, range) = region(env, array, start, count)?;
        // SAFETY: The library's buffer has `count` elements.
        unsafe { buffer.read(&mut (&mut *env.obj(array).elements())[range]) };
        Ok(())
    });
}

/// The address of a primitive array's own elements, which stay in place until the library leaves the section.
pub(super) extern "C" fn enter_critical(jni: JniEnv, array: Object, is_copy: Out<bool>) -> usize {
    jni.enter(|env| {
        let array = given(env, array)?;
        is_copy.set(false);
        Ok(env.pin(env.obj(array)).unwrap_or(0))
    })
}

/// HotSpot goes by the array and ignores the address, so libraries get away with passing a wrong one.
pub(super) extern "C" fn leave_critical(jni: JniEnv, array: Object) {
    jni.enter_bare(|env| env.unpin(array));
}
