//! `java.lang.management`, and the classes that implement it.

super::library! {
    vm_management = "sun/management/VMManagementImpl" {
        fields {
            OWN_CPU_TIME = "currentThreadCpuTimeSupport", OTHER_CPU_TIME = "otherThreadCpuTimeSupport",
            MONITOR_USAGE = "objectMonitorUsageSupport", SYNCHRONIZER_USAGE = "synchronizerUsageSupport",
            DIAGNOSTIC_COMMANDS = "remoteDiagnosticCommandsSupport", BOOT_CLASS_PATH = "bootClassPathSupport",
            CONTENTION = "threadContentionMonitoringSupport", ALLOCATION = "threadAllocatedMemorySupport",
            COLLECTION_NOTICES = "gcNotificationSupport", COMPILATION_TIME = "compTimeMonitoringSupport",
        }
    }
    management_agent = "jdk/internal/agent/Agent" or "sun/management/Agent" {
        methods { START = "startAgent" "()V", START_LOCAL = "startLocalManagementAgent" }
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
        fields { NAME = "name" }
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
        methods { NEW = "<init>", INFO_BUILDER = "getGcInfoBuilder", NOTIFY = "createGCNotification" }
    }
    collection_info = "com/sun/management/GcInfo" {
        methods { NEW = "<init>" }
    }
    sensor = "sun/management/Sensor" {
        methods { TRIGGER = "trigger" "(ILjava/lang/management/MemoryUsage;)V", CLEAR = "clear" "(I)V" }
    }
    vm_flag = "com/sun/management/internal/Flag" or "sun/management/Flag" {
        methods { NEW = "<init>" }
    }
    flag_origin = "com/sun/management/VMOption$Origin" {
        fields { DEFAULT = "DEFAULT", COMMAND_LINE = "VM_CREATION", MANAGEMENT = "MANAGEMENT", ATTACH = "ATTACH_ON_DEMAND" }
    }
    command_info = "com/sun/management/internal/DiagnosticCommandInfo" or "sun/management/DiagnosticCommandInfo" {
        methods { NEW = "<init>" }
    }
    command_argument_info = "com/sun/management/internal/DiagnosticCommandArgumentInfo"
        or "sun/management/DiagnosticCommandArgumentInfo" {
        methods { NEW = "<init>" }
    }
}
