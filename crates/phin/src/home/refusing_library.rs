//! The `libjvm.so` of a folder that `phin home` has made. It is a crate of its own, which the build script compiles.
//!
//! A program that embeds a JVM loads that file from `JAVA_HOME`. With HotSpot's there, it would run HotSpot unnoticed.

#![no_std]

const JNI_ERR: i32 = -1;
const STANDARD_ERROR: i32 = 2;
const MESSAGE: &str = "Error: phin does not implement embedding the VM in another program (JNI_CreateJavaVM). \
    Point JAVA_HOME at the JDK itself to embed HotSpot.\n";

#[link(name = "c")]
unsafe extern "C" {
    fn write(file: i32, bytes: *const u8, length: usize) -> isize;
    safe fn abort() -> !;
}

#[unsafe(no_mangle)]
extern "C" fn JNI_CreateJavaVM() -> i32 {
    // SAFETY: The message is that long.
    unsafe { write(STANDARD_ERROR, MESSAGE.as_ptr(), MESSAGE.len()) };
    JNI_ERR
}

/// It succeeds, so that the caller goes on to be told why there is no VM.
#[unsafe(no_mangle)]
extern "C" fn JNI_GetDefaultJavaVMInitArgs() -> i32 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn JNI_GetCreatedJavaVMs(_vms: *mut (), _capacity: i32, count: Option<&mut i32>) -> i32 {
    count.into_iter().for_each(|count| *count = 0);
    0
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    abort()
}
