//! The classes behind the foreign function API's calls, from JDK 21 on.

super::library! {
    native_entry_point = "jdk/internal/foreign/abi/NativeEntryPoint" {
        fields { PLAN = "downcallStubAddress" }
    }
    storage = "jdk/internal/foreign/abi/VMStorage" {
        fields { KIND = "type", POSITION = "indexOrOffset" }
    }
    upcall_registers = "jdk/internal/foreign/abi/UpcallLinker$CallRegs" {
        fields { ARGUMENTS = "argRegs", RESULTS = "retRegs" }
    }
}
