//! `MethodHandle.linkToNative`, the primitive behind a call of a foreign function.
//!
//! For each descriptor the VM defines a hidden class with one static native method. So execution treats such a call as it
//! treats any other of a native method.

use parking_lot::Mutex;
use phin_classfile::{ClassFlags, MethodFlags, Mutf8, Version, write};
use phin_linker::{Hidden, Reason};
use phin_loader::Definition;
use rustc_hash::FxHashMap;

use crate::classes;
use crate::prelude::*;

const CLASS: &str = "java/lang/invoke/Downcall";

/// By descriptor. The descriptors are erased, so there are few.
#[derive(Default)]
struct Downcalls(Mutex<FxHashMap<String, Method>>);

/// Whether `method` is one that [`downcall_method`] has made. Its last argument is the `NativeEntryPoint`.
pub fn is_downcall(method: Method) -> bool {
    let holder = method.holder();
    holder.is_hidden() && holder.loader().is_boot() && holder.name().as_bytes().starts_with(CLASS.as_bytes())
}

pub(super) fn downcall_method(env: &mut Env, descriptor: Mutf8<'_>) -> JavaResult<Method> {
    let (known, descriptor) = (&vm().state::<Downcalls>().0, descriptor.to_string());
    if let Some(&method) = known.lock().get(&descriptor) {
        return Ok(method);
    }
    let mut class = write::Class::new(Version::new(52, 0), ClassFlags::FINAL, CLASS, jdk::object::CLASS.name());
    class.add_method(MethodFlags::STATIC | MethodFlags::NATIVE, "call", &descriptor, None);
    let bytes = class.to_bytes().expect("the descriptor comes from a class file");
    let hidden = Some(Hidden { nest_host: None, strong: true, is_unchecked: false });
    let class = classes::define_from(env, bytes, Definition { hidden, ..Definition::new(vm().registry.boot(), None) })?;
    classes::initialize(env, class, Reason::Vm.into())?;
    let method = class.method_at(0).expect("it was added above");
    Ok(*known.lock().entry(descriptor).or_insert(method))
}
