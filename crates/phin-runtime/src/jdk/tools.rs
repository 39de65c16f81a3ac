//! The classes that serve tools which attach to the VM.

use crate::prelude::*;

super::library! {
    vm_support = "jdk/internal/vm/VMSupport" or "sun/misc/VMSupport" {
        methods {
            PROPERTIES = "serializePropertiesToByteArray" "()[B",
            AGENT_PROPERTIES = "serializeAgentPropertiesToByteArray",
        }
    }
    thread_dumper = "jdk/internal/vm/ThreadDumper" {
        methods {
            PLAIN = "dumpThreads" "(Ljava/lang/String;Z)[B", JSON = "dumpThreadsToJson" "(Ljava/lang/String;Z)[B",
        }
    }
    thread_snapshot = "jdk/internal/vm/ThreadSnapshot" {
        fields {
            NAME = "name", STATUS = "threadStatus", CARRIER = "carrierThread", STACK_TRACE = "stackTrace",
            LOCKS = "locks", BLOCKER_TYPE = "blockerTypeOrdinal", BLOCKER = "blockerObject",
        }
    }
    thread_lock = "jdk/internal/vm/ThreadSnapshot$ThreadLock" {
        fields { DEPTH = "depth", OBJECT = "obj" }
    }
    enumeration = "java/lang/Enum" {
        methods { ORDINAL = "ordinal" }
    }
    arrays = "java/util/Arrays" {
        methods { AS_LIST = "asList" }
    }
}

/// Loads one of the JDK's modules that the program may have started without. JDK 8 always has everything.
pub fn load_module(env: &mut Env, name: &str) -> JavaResult<()> {
    if jdk::Feature::Modules.is_present() {
        let name = env.new_string(name)?;
        env.invoke(&jdk::modules::LOAD, &[name.into()])?;
    }
    Ok(())
}
