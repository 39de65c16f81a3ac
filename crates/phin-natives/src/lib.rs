//! The native methods that the VM implements, found by the names of their class and method.
//!
//! libjava has versions of many of these, which only pass their arguments on to a `JVM_*` function. Going straight to
//! Rust saves two transitions, and lets the common ones run without a frame.
//!
//! Each module has the tables for one Java class or one topic, and `natives_of` says which class has which. [`binding`]
//! says how a Rust function becomes an entry of a table.

// These panic on a closed stream. `Stream::print` does not.
#![warn(clippy::print_stdout, clippy::print_stderr)]

mod access_control;
mod arraycopy;
pub mod binding;
mod bulk;
mod class;
mod class_loader;
mod continuation;
mod inflater;
mod intrinsics;
mod legacy;
mod math;
mod memory;
mod method_handles;
mod module;
mod null_pointer;
mod object;
mod process;
mod reference;
mod reflect;
mod reflection;
mod scoped_memory;
mod stack_walk;
mod thread;
mod throwable;
mod r#unsafe;

use phin_runtime::prelude::*;

pub use self::binding::{Native, Raw, Unused};
pub(crate) use self::class_loader::define_class;
pub use self::process::vm_arguments;
pub use self::thread::all_threads;
pub(crate) use self::r#unsafe::field_offset;

/// There is nothing to register, since natives are found by name.
static REGISTER_NATIVES: [Native; 2] =
    [native!("registerNatives", |_: &mut Env| ()), native!("registerNatives", |_: &mut Env| 0)];

fn natives_of(class: &[u8]) -> &'static [&'static [Native]] {
    macro_rules! tables {
        ($($table:expr),*) => {{
            static TABLES: &[&[Native]] = &[$($table),*];
            TABLES
        }};
    }

    match class {
        b"java/lang/Object" => tables![object::OBJECT],
        b"java/lang/String" => tables![object::STRING],
        b"java/lang/StringUTF16" => tables![object::STRING_UTF16, bulk::STRING_UTF16],
        b"java/lang/StringLatin1" => tables![bulk::STRING_LATIN1],
        b"java/lang/StringCoding" => tables![bulk::STRING_CODING],
        b"java/lang/Integer" => tables![math::INTEGER],
        b"jdk/internal/util/Preconditions" => tables![math::PRECONDITIONS],
        b"java/lang/Long" => tables![math::LONG],
        b"java/math/BigInteger" => tables![bulk::BIG_INTEGER],
        b"java/util/zip/CRC32" => tables![bulk::CRC32],
        b"java/util/zip/CRC32C" => tables![bulk::CRC32C],
        b"java/util/zip/Inflater" if jdk::Feature::InflaterTakesBuffers.is_present() => tables![inflater::NATIVES],
        b"java/util/Arrays" => tables![bulk::ARRAYS],
        b"jdk/internal/util/ArraysSupport" => tables![bulk::ARRAYS_SUPPORT],
        b"java/lang/Class" => tables![class::NATIVES],
        b"java/lang/ClassLoader" => tables![class_loader::CLASS_LOADER, legacy::CLASS_LOADER],
        b"java/lang/Package" => tables![legacy::PACKAGE],
        b"java/lang/Compiler" => tables![legacy::HINTS],
        b"java/nio/Bits" => tables![legacy::BITS],
        b"java/lang/Module" => tables![module::NATIVES],
        b"java/lang/System" => tables![process::SYSTEM, arraycopy::NATIVES],
        b"java/lang/Runtime" => tables![process::RUNTIME, legacy::HINTS],
        b"java/lang/Shutdown" => tables![process::SHUTDOWN],
        b"java/lang/Thread" => tables![thread::NATIVES],
        b"java/lang/VirtualThread" => tables![continuation::VIRTUAL_THREAD],
        b"java/lang/Throwable" => tables![throwable::THROWABLE],
        b"java/lang/StackTraceElement" => tables![throwable::STACK_TRACE_ELEMENT, stack_walk::STACK_TRACE_ELEMENT],
        b"java/lang/NullPointerException" => tables![null_pointer::NATIVES],
        b"java/lang/StackStreamFactory" => tables![stack_walk::FACTORY],
        b"java/lang/StackStreamFactory$AbstractStackWalker" => tables![stack_walk::WALKER],
        b"java/lang/StackFrameInfo" => tables![stack_walk::FRAME_INFO],
        b"java/lang/Math" => tables![math::MATH, math::EXACT],
        b"java/lang/StrictMath" => tables![math::EXACT],
        b"java/lang/Float" | b"java/lang/Double" => tables![math::BITS],
        b"java/lang/SecurityManager" => tables![access_control::SECURITY_MANAGER],
        b"java/security/AccessController" => tables![access_control::ACCESS_CONTROLLER],
        b"java/lang/ref/Reference" | b"java/lang/ref/PhantomReference" => {
            tables![reference::REFERENCE, legacy::REFERENCE]
        }
        b"java/lang/ref/Finalizer" => tables![reference::FINALIZER],
        b"java/lang/invoke/MethodHandleNatives" => tables![method_handles::NATIVES, legacy::HANDLE_LINKER],
        b"java/lang/invoke/MethodHandle" => tables![object::METHOD_HANDLE],
        b"java/lang/invoke/MethodHandleImpl" => tables![object::METHOD_HANDLE_IMPL],
        b"java/util/concurrent/atomic/AtomicLong" => tables![process::ATOMIC_LONG],
        b"jdk/internal/misc/Unsafe" | b"sun/misc/Unsafe" if jdk::has_old_unsafe() => {
            tables![memory::NATIVES, r#unsafe::NATIVES, legacy::UNSAFE]
        }
        b"jdk/internal/misc/Unsafe" | b"sun/misc/Unsafe" => tables![memory::NATIVES, r#unsafe::NATIVES],
        b"jdk/internal/misc/ScopedMemoryAccess" => tables![scoped_memory::NATIVES],
        b"jdk/internal/misc/VM" | b"sun/misc/VM" => tables![process::VM],
        b"jdk/internal/misc/CDS" => tables![process::CLASS_DATA_SHARING],
        b"jdk/internal/misc/Signal" | b"sun/misc/Signal" => tables![process::SIGNAL],
        b"jdk/internal/misc/PreviewFeatures" => tables![process::PREVIEW_FEATURES],
        b"jdk/internal/perf/Perf" | b"sun/misc/Perf" => tables![process::PERF],
        b"jdk/internal/vm/ContinuationSupport" => tables![continuation::SUPPORT],
        b"jdk/internal/vm/Continuation" => tables![continuation::CONTINUATION],
        b"jdk/internal/vm/vector/VectorSupport" => tables![math::VECTOR_SUPPORT],
        b"jdk/internal/loader/BootLoader" => tables![class_loader::BOOT_LOADER],
        b"jdk/internal/jimage/NativeImageBuffer" => tables![class_loader::IMAGE_BUFFER],
        b"jdk/internal/reflect/Reflection" | b"sun/reflect/Reflection" => tables![reflection::NATIVES],
        b"sun/misc/URLClassPath" => tables![legacy::URL_CLASS_PATH],
        _ => &[],
    }
}

/// What the VM has for `method`, if anything.
pub fn find(method: Method) -> Option<&'static Native> {
    let class = boot_holder(method)?;
    let own = natives_of(class);
    let registration = (!own.is_empty()).then_some(&REGISTER_NATIVES[..]);
    find_in(
        own.iter().copied().chain([reflect::natives_of(class), intrinsics::natives_of(class)]).chain(registration),
        method,
    )
}

/// The internal name of the method's class, if that is the bootstrap loader's. No other has natives in the VM.
pub fn boot_holder(method: Method) -> Option<&'static [u8]> {
    Some(method.holder()).filter(|class| class.loader().is_boot()).map(|class| class.name().as_bytes())
}

/// The first entry of `tables`, which are those of its class, that is for `method`.
pub fn find_in(tables: impl IntoIterator<Item = &'static [Native]>, method: Method) -> Option<&'static Native> {
    let name = jdk::current_name(method);
    tables.into_iter().flatten().find(|native| native.is_for(&name, method))
}
