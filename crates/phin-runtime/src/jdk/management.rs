//! `java.lang.management`, and the classes that implement it.

super::library! {
    vm_management = "sun/management/VMManagementImpl" {
        fields {
            OWN_CPU_TIME = "currentThreadCpuTimeSupport", OTHER_CPU_TIME = "otherThreadCpuTimeSupport",
            MONITOR_USAGE = "objectMonitorUsageSupport", SYNCHRONIZER_USAGE = "synchronizerUsageSupport",
            DIAGNOSTIC_COMMANDS = "remoteDiagnosticCommandsSupport", BOOT_CLASS_PATH = "bootClassPathSupport",
        }
    }
    management_agent = "jdk/internal/agent/Agent" or "sun/management/Agent" {
        methods { START = "startAgent" "()V" }
    }
    thread_info = "java/lang/management/ThreadInfo" {
        methods {
            NEW = "<init>"
            "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;[Ljava/lang/Object;[I[Ljava/lang/Object;)V",
        }
    }
    memory_usage = "java/lang/management/MemoryUsage" {
        methods { NEW = "<init>" "(JJJJ)V" }
    }
    pool_bean = "java/lang/management/MemoryPoolMXBean" {}
    memory_pool = "sun/management/MemoryPoolImpl" {
        fields { IS_HEAP = "isHeap" }
        methods { NEW = "<init>" }
    }
    manager_bean = "java/lang/management/MemoryManagerMXBean" {}
    memory_manager = "sun/management/MemoryManagerImpl" {
        fields { NAME = "name" }
    }
    collector = "sun/management/GarbageCollectorImpl" {
        methods { NEW = "<init>" }
    }
    extended_collector = "com/sun/management/internal/GarbageCollectorExtImpl" or "sun/management/GarbageCollectorImpl" {
        methods { NEW = "<init>" }
    }
    vm_flag = "com/sun/management/internal/Flag" or "sun/management/Flag" {
        methods { NEW = "<init>" }
    }
    flag_origin = "com/sun/management/VMOption$Origin" {
        fields { DEFAULT = "DEFAULT", COMMAND_LINE = "VM_CREATION" }
    }
    command_info = "com/sun/management/internal/DiagnosticCommandInfo" or "sun/management/DiagnosticCommandInfo" {}
}
