//! Many loaders, many threads, deep hierarchies, and resources running out.

fixtures!("strain":
    CriticalSections,
    DeepHierarchy,
    FirstCalls,
    FormatLimits,
    LiveThreads,
    OutOfMemory,
    ParkedVirtualThreads,
    RacingInitializers,
    SoftlyHeldClasses,
    StackOverflows,
    ThrowAwayLoaders,
);
