//! `java.lang`, and the internal classes that it is started with.

super::library! {
    object = "java/lang/Object" {}
    cloneable = "java/lang/Cloneable" {}
    string = "java/lang/String" {
        fields { VALUE = "value", CODER = "coder" }
    }
    class = "java/lang/Class" {
        fields {
            LOADER = "classLoader", MODULE = "module", COMPONENT_TYPE = "componentType", NAME = "name",
            CLASS_DATA = "classData", PROTECTION_DOMAIN = "protectionDomain", SIGNERS = "signers",
            MODIFIERS = "modifiers", IS_PRIMITIVE = "primitive", REDEFINITIONS = "classRedefinedCount",
        }
    }
    class_loader = "java/lang/ClassLoader" {
        fields {
            VM_LOADER = "vmLoader", PARENT = "parent", NAME = "name", NAME_AND_ID = "nameAndId",
            PARALLEL_LOCKS = "parallelLockMap", UNNAMED_MODULE = "unnamedModule", VALUES = "classLoaderValueMap",
        }
        methods {
            LOAD_CLASS = "loadClass" "(Ljava/lang/String;)Ljava/lang/Class;",
            ADD_CLASS = "addClass",
            CHECK_PACKAGE_ACCESS = "checkPackageAccess",
            SYSTEM = "getSystemClassLoader",
        }
    }
    module = "java/lang/Module" {
        fields { VM_MODULE = "vmModule", NAME = "name", LOADER = "loader" }
    }
    assertion_directives = "java/lang/AssertionStatusDirectives" {
        fields {
            CLASSES = "classes", CLASS_ENABLED = "classEnabled", PACKAGES = "packages",
            PACKAGE_ENABLED = "packageEnabled", DEFAULT = "deflt",
        }
    }
    system = "java/lang/System" {
        fields { BOOT_LAYER = "bootLayer", IN = "in", OUT = "out", ERR = "err", SECURITY_MANAGER = "security" }
        methods {
            INIT_PHASE_1 = "initPhase1", INIT_PHASE_2 = "initPhase2", INIT_PHASE_3 = "initPhase3",
            INITIALIZE = "initializeSystemClass", RUN_FINALIZATION = "runFinalization", SET_PROPERTY = "setProperty",
        }
    }
    shutdown = "java/lang/Shutdown" {
        methods { SHUTDOWN = "shutdown" }
    }

    thread = "java/lang/Thread" {
        fields {
            VM_THREAD = "eetop", NAME = "name", INTERRUPTED = "interrupted", HOLDER = "holder",
            PRIORITY = "priority", DAEMON = "daemon", STATUS = "threadStatus", STACK_SIZE = "stackSize",
            ID = "tid", PARK_BLOCKER = "parkBlocker", INHERITED_CONTEXT = "inheritedAccessControlContext",
            GROUP = "group", CONTEXT_LOADER = "contextClassLoader",
        }
        methods {
            NEW_NAMED = "<init>" "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V",
            NEW_UNNAMED = "<init>" "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V",
            GET_STATE = "getState", RUN = "run", EXIT = "exit", DISPATCH_UNCAUGHT = "dispatchUncaughtException",
            INTERRUPT = "interrupt",
        }
    }
    thread_constants = "java/lang/Thread$Constants" {
        fields { VIRTUAL_GROUP = "VTHREAD_GROUP" }
    }
    thread_holder = "java/lang/Thread$FieldHolder" {
        fields { PRIORITY = "priority", DAEMON = "daemon", STATUS = "threadStatus", STACK_SIZE = "stackSize", GROUP = "group" }
    }
    thread_group = "java/lang/ThreadGroup" {
        fields {
            PARENT = "parent", NAME = "name", MAX_PRIORITY = "maxPriority", DAEMON = "daemon", GROUPS = "groups",
            WEAK_GROUPS = "weaks",
        }
        methods {
            NEW_SYSTEM = "<init>" "()V",
            NEW = "<init>" "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V",
            ADD = "add" "(Ljava/lang/Thread;)V",
        }
    }

    throwable = "java/lang/Throwable" {
        fields { BACKTRACE = "backtrace", DEPTH = "depth", MESSAGE = "detailMessage", CAUSE = "cause", STACK_TRACE = "stackTrace" }
        methods {
            GET_STACK_TRACE = "getStackTrace", PRINT_STACK_TRACE = "printStackTrace" "()V",
        }
    }
    exception = "java/lang/Exception" {}
    runtime_exception = "java/lang/RuntimeException" {}
    error = "java/lang/Error" {}
    linkage_error = "java/lang/LinkageError" {}
    virtual_machine_error = "java/lang/VirtualMachineError" {}
    out_of_memory_error = "java/lang/OutOfMemoryError" {}
    stack_overflow_error = "java/lang/StackOverflowError" {}
    class_not_found = "java/lang/ClassNotFoundException" {}
    initializer_error = "java/lang/ExceptionInInitializerError" {
        methods { NEW = "<init>" "(Ljava/lang/Throwable;)V", NEW_WITH_MESSAGE = "<init>" "(Ljava/lang/String;)V" }
    }
    stack_trace_element = "java/lang/StackTraceElement" {
        fields {
            CLASS_OBJECT = "declaringClassObject", LOADER_NAME = "classLoaderName", MODULE_NAME = "moduleName",
            MODULE_VERSION = "moduleVersion", CLASS_NAME = "declaringClass", METHOD_NAME = "methodName",
            FILE_NAME = "fileName", LINE = "lineNumber",
        }
    }

    reference = "java/lang/ref/Reference" {
        fields { REFERENT = "referent", NEXT = "next", DISCOVERED = "discovered" }
    }
    finalizer = "java/lang/ref/Finalizer" {
        methods { REGISTER = "register" }
    }


    protection_domain = "java/security/ProtectionDomain" {}
    access_control_context = "java/security/AccessControlContext" {
        fields {
            CONTEXT = "context", PRIVILEGED_CONTEXT = "privilegedContext", IS_PRIVILEGED = "isPrivileged",
            IS_AUTHORIZED = "isAuthorized",
        }
    }
    access_controller = "java/security/AccessController" {}
    privileged_action_exception = "java/security/PrivilegedActionException" {
        methods { NEW = "<init>" }
    }

    unsafe_constants = "jdk/internal/misc/UnsafeConstants" {
        fields { ADDRESS_SIZE = "ADDRESS_SIZE0", PAGE_SIZE = "PAGE_SIZE", UNALIGNED_ACCESS = "UNALIGNED_ACCESS" }
    }
    signal = "jdk/internal/misc/Signal" or "sun/misc/Signal" {
        methods { DISPATCH = "dispatch" }
    }
    version = "java/lang/VersionProps" or "sun/misc/Version" {
        methods { PRINT = "print" "(Z)V", PRINT_LEGACY = "print" "()V", PUT_PROPERTIES = "init" "(Ljava/util/Map;)V" }
    }
    launcher = "sun/launcher/LauncherHelper" {
        fields { IS_STATIC_MAIN = "isStaticMain", IS_MAIN_WITHOUT_ARGUMENTS = "noArgMain", MAIN_TYPE = "mainType" }
        methods {
            LOAD_MAIN = "checkAndLoadMain", MAKE_STRING = "makePlatformString", SHOW_SETTINGS = "showSettings",
            LIST_MODULES = "listModules", DESCRIBE_MODULE = "describeModule",
        }
    }
    inflater = "java/util/zip/Inflater" {
        fields { INPUT_CONSUMED = "inputConsumed", OUTPUT_CONSUMED = "outputConsumed" }
    }
}
