//! Binding native method implementations (JVMS 5.6), and calling them.

use std::fmt::Write;
use std::sync::atomic::Ordering;

use phin_classfile::{BaseType, MethodDescriptor, Mutf8};
use phin_heap::{Handle, Pointer};
use phin_interpreter::{Arguments, NativeFn, Thread};
use phin_linker::Signature;
use phin_runtime::classes::{Prototype, loader_object, native_function};
use phin_runtime::options::Stream;
use phin_runtime::prelude::*;
use phin_runtime::system::abi::Call;

use crate::boundary::in_library;
use crate::library::Library;
use crate::types::primitive_value;

pub(super) const UNSATISFIED_LINK: &str = "java/lang/UnsatisfiedLinkError";

/// Gives a native method its C function. With zero, it is looked for by name at the next call.
pub(super) fn register(method: Method, function: usize) {
    native_function(method).store(function, Ordering::Release);
}

/// Finds the function for a native method that the VM does not implement itself.
pub fn bind(env: &mut Env, method: Method) -> JavaResult<NativeFn> {
    if phin_runtime::invoke::is_downcall(method) {
        return Ok(crate::foreign::downcall);
    }
    function_of(env, method).map(|_| call as NativeFn)
}

#[inline]
fn function_of(env: &mut Env, method: Method) -> JavaResult<usize> {
    match native_function(method).load(Ordering::Acquire) {
        0 => {
            let function = search(env, method)?;
            register(method, function);
            Ok(function)
        }
        function => Ok(function),
    }
}

#[cold]
fn search(env: &mut Env, method: Method) -> JavaResult<usize> {
    let class = method.holder();
    let symbols = symbols(class.name(), method.name(), method.descriptor());
    let mut in_core = symbols.iter().filter(|_| class.loader().is_boot());
    let mut found = in_core.find_map(|symbol| Library::core().find(symbol.as_bytes()));
    for symbol in &symbols {
        if found.is_none() {
            found = Some(jdk::find_in_loaded_libraries(env, loader_object(env, class.loader()), method, symbol)?)
                .filter(|&address| address != 0);
        }
    }
    if found.is_some() && vm().options.diagnostics.verbose_jni {
        Stream::Stdout.print(format_args!(
            "[Dynamic-linking native method {}.{} ... JNI]\n",
            class.java_name(),
            method.name()
        ));
    }
    found.map_or_else(|| env.throw_new(UNSATISFIED_LINK, describe(class, method.signature())), Ok)
}

/// A method, which may not exist, as messages name it.
pub(super) fn describe(class: Class, signature: Signature<'_>) -> String {
    let (class, name, descriptor) = (class.java_name(), signature.name(), signature.descriptor());
    let Some(parsed) = MethodDescriptor::parse(descriptor).filter(|_| jdk::Feature::DetailedMessages.is_present())
    else {
        return format!("{class}.{name}{descriptor}");
    };
    let parameters: Vec<String> = parsed.parameters().map(|parameter| parameter.to_string()).collect();
    let result = parsed.return_type().map_or("void".into(), |result| result.to_string());
    format!("'{result} {class}.{name}({})'", parameters.join(", "))
}

/// A native method's short symbol and its long one. There is none that could also be another method's.
fn symbols(class: Mutf8<'_>, name: Mutf8<'_>, descriptor: Mutf8<'_>) -> Vec<String> {
    let parameters = descriptor.as_bytes()[1..].rsplitn(2, |&byte| byte == b')').last().unwrap_or_default();
    let short = mangle(class).zip(mangle(name)).map(|(class, name)| format!("Java_{class}_{name}"));
    let long = short.as_ref().zip(mangle(Mutf8::from_bytes(parameters)));
    let long = long.map(|(short, parameters)| format!("{short}__{parameters}"));
    short.into_iter().chain(long).collect()
}

/// Fails where a name starts with a digit that would read as part of an escape.
fn mangle(text: Mutf8<'_>) -> Option<String> {
    let (mut mangled, mut starts_name) = (String::with_capacity(text.len()), true);
    for unit in text.utf16() {
        match u8::try_from(unit) {
            Ok(b'0'..=b'3') if starts_name => return None,
            Ok(byte) if byte.is_ascii_alphanumeric() => mangled.push(byte.into()),
            Ok(b'/') => mangled.push('_'),
            Ok(b'_') => mangled.push_str("_1"),
            Ok(b';') => mangled.push_str("_2"),
            Ok(b'[') => mangled.push_str("_3"),
            _ => write!(mangled, "_0{unit:04x}").ok()?,
        }
        starts_name = unit == u16::from(b'/');
    }
    Some(mangled)
}

fn call(thread: &mut Thread, method: Method, arguments: Arguments) -> JavaResult<u64> {
    let env = Env::of(thread);
    let (function, prototype) = (function_of(env, method)?, Prototype::of(method));
    let mut call = marshal(env, method, prototype, arguments);
    // SAFETY: The library has promised that this function implements the method.
    let returned = in_library(env, |_| unsafe { call.run(function) });
    env.check_exception()?;
    Ok(match prototype.result {
        None => 0,
        // SAFETY: The function has returned a `jobject`.
        Some(None) => unsafe { Handle::from_ptr(returned.integer as *mut _) }.raw().0.into(),
        Some(Some(float @ (BaseType::Float | BaseType::Double))) => {
            primitive_value(float, returned.float.to_bits()).to_bits()
        }
        Some(Some(integer)) => primitive_value(integer, returned.integer).to_bits(),
    })
}

#[inline]
fn marshal(env: &mut Env, method: Method, prototype: &Prototype, arguments: Arguments) -> Call {
    let jobject = |object: Option<Obj<'_>>| object.map_or(0, |object| object.local().handle().as_ptr() as u64);
    let mut call = Call::default();
    call.push_integer(super::boundary::JniEnv::of(env).address() as u64);
    if method.is_static() {
        call.push_integer(jobject(Some(env.mirror(method.holder()))));
    }
    let receiver = (!method.is_static()).then_some(&None);
    for (index, parameter) in receiver.into_iter().chain(&prototype.parameters).enumerate() {
        // SAFETY: The method has an argument of that type there.
        unsafe {
            match parameter {
                None => call.push_integer(jobject(arguments.object(env, index))),
                Some(BaseType::Float | BaseType::Double) => call.push_float(arguments.bits(index)),
                Some(_) => call.push_integer(arguments.bits(index)),
            }
        }
    }
    call
}

#[cfg(test)]
mod tests {
    use phin_classfile::Mutf8Buf;

    fn symbols(class: &str, name: &str, descriptor: &str) -> Vec<String> {
        let [class, name, descriptor] = [class, name, descriptor].map(Mutf8Buf::from);
        super::symbols(class.as_mutf8(), name.as_mutf8(), descriptor.as_mutf8())
    }

    #[test]
    fn symbols_escape_all_but_letters_and_digits() {
        assert_eq!(
            symbols("p/A$B", "né_1", "([ILq/C;)V"),
            ["Java_p_A_00024B_n_000e9_11", "Java_p_A_00024B_n_000e9_11___3ILq_C_2"]
        );
    }

    #[test]
    fn a_name_that_reads_as_an_escape_has_no_symbol() {
        assert!(symbols("p/1A", "m", "()V").is_empty());
        assert_eq!(symbols("A", "m", "(Lp/2B;)V"), ["Java_A_m"]);
    }
}
