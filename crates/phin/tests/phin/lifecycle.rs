//! JVMS chapters 4 and 5, a topic to a program.

fixtures!("lifecycle":
    AccessControl,
    Arithmetic,
    ArrayClasses,
    BootAppend,
    ByteSources,
    DefineErrors,
    Delegation,
    DynamicLinkage,
    Exceptions,
    ExitHalt,
    ExitNormal,
    ExitSignal,
    ExitStatus,
    ExitUncaught,
    FormatErrors,
    HierarchyErrors,
    InitFailure,
    InitInterfaces,
    InitOrder,
    InitThreads,
    InitTriggers,
    LoaderConstraints,
    Monitors,
    NativeBinding,
    OldVersions,
    References,
    Reflection,
    Resolution,
    Selection,
    Unloading,
    UnloadingRoots,
    VerifyErrors,
    VerifyNone,
);

/// The same rules hold in optimized code, which these short programs would otherwise never reach.
mod optimized {
    fixtures!("lifecycle", options ["-XX:CompileThreshold=1"]:
        Arithmetic, DynamicLinkage, Exceptions, InitThreads, InitTriggers, Monitors, OldVersions, Selection, Unloading,
    );
}
