//! What JDK 8 and JDK 11 have and later releases do not.

use std::borrow::Cow;

use crate::prelude::*;

super::library! {
    reference_handling = "java/lang/ref/Reference" {
        fields { PENDING = "pending", QUEUE = "queue" }
    }
    reference_queue = "java/lang/ref/ReferenceQueue" {
        methods { ENQUEUE = "enqueue" }
    }
    cleaner = "sun/misc/Cleaner" {
        methods { CLEAN = "clean" }
    }
}

/// Whether `Unsafe` has natives that are gone today, of which the last was for anonymous classes.
pub fn has_old_unsafe() -> bool {
    vm().release() < 17
}

/// JDK 9 wrapped these in methods that check the arguments, and gave the native ones a suffix.
const WRAPPED_SINCE_9: [&str; 14] = [
    "addressSize",
    "arrayBaseOffset",
    "arrayIndexScale",
    "copyMemory",
    "defineAnonymousClass",
    "defineClass",
    "ensureClassInitialized",
    "freeMemory",
    "getLoadAverage",
    "objectFieldOffset",
    "setMemory",
    "shouldBeInitialized",
    "staticFieldBase",
    "staticFieldOffset",
];

/// The name that today's releases have for a method of `Unsafe`. Any other method has its own.
pub fn current_name(method: Method) -> Cow<'static, [u8]> {
    let (name, release) = (method.name(), vm().release());
    let class = if release == 8 { "sun/misc/Unsafe" } else { "jdk/internal/misc/Unsafe" };
    if release >= 12 || method.holder().name() != class {
        return name.as_bytes().into();
    }
    let name = name.to_str_lossy();
    let renamed = match name.strip_prefix("putOrdered") {
        Some(accessed) => format!("put{accessed}Release"),
        None if release == 8 && WRAPPED_SINCE_9.contains(&&*name) => format!("{name}0"),
        None => name.replace("compareAndSwap", "compareAndSet"),
    };
    renamed.replace("Object", "Reference").into_bytes().into()
}
