//! Many loaders, many threads, deep hierarchies, and resources running out.

fixtures!("strain":
    CriticalSections,
    DeepHierarchy,
    FormatLimits,
    LiveThreads,
    OutOfMemory,
    ParkedVirtualThreads,
    RacingInitializers,
    SoftlyHeldClasses,
    StackOverflows,
    ThrowAwayLoaders,
);
