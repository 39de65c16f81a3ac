//! Continuations, virtual threads and the stack walker.

super::library! {
    continuation = "jdk/internal/vm/Continuation" {
        fields { SCOPE = "scope", PARENT = "parent", CHUNK = "tail", DONE = "done", LOCK_ID = "vmLockId" }
        methods { ENTER = "enter" }
    }
    stack_chunk = "jdk/internal/vm/StackChunk" {
        // The library takes a chunk for empty while `sp` is zero.
        fields { STOPPED_AT = "sp", WORDS = "vmWords", REFERENCES = "vmReferences" }
    }
    virtual_thread = "java/lang/VirtualThread" {
        fields {
            CONTINUATION = "cont", CARRIER = "carrierThread", STATE = "state", TIMEOUT = "timeout", NOTIFIED = "notified",
            NEXT = "next", IS_LISTED = "onWaitingList",
        }
    }

    stack_walker = "java/lang/StackWalker" {}
    abstract_walker = "java/lang/StackStreamFactory$AbstractStackWalker" {
        methods { CONSUME = "doStackWalk" }
    }
    frame_info = "java/lang/StackFrameInfo" {
        fields {
            MEMBER = "memberName", BCI = "bci", NAME = "name", TYPE = "type", METHOD = "vmMethod", KEEPER = "vmKeeper",
        }
    }
    class_frame_info = "java/lang/ClassFrameInfo" {
        fields { MEMBER = "classOrMemberName", FLAGS = "flags" }
    }
    resolved_method = "java/lang/invoke/ResolvedMethodName" {
        fields { HOLDER = "vmholder" }
    }

    ownable_synchronizer = "java/util/concurrent/locks/AbstractOwnableSynchronizer" {
        fields { OWNER = "exclusiveOwnerThread" }
    }
}

/// The values of `VirtualThread.state` that the VM reads or writes, since JDK 24.
#[derive(Clone, Copy)]
pub(crate) enum VirtualState {
    Running = 2,
    Blocking = 12,
    Blocked = 13,
    Waiting = 15,
    Wait = 16,
    TimedWaiting = 17,
    TimedWait = 18,
}

/// Whether a virtual thread may leave its carrier while it holds or wants a monitor (JEP 491).
pub(crate) fn monitors_unmount() -> bool {
    crate::vm::vm().release() >= 24
}

/// Whether the stack walker describes every frame with a `ClassFrameInfo`, and counts frames rather than slots.
pub fn has_class_frame_info() -> bool {
    crate::vm::vm().release() >= 22
}
