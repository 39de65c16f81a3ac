//! Many loaders, many threads, deep hierarchies, and resources running out.

fixtures!("strain":
    DeepHierarchy,
    FormatLimits,
    LiveThreads,
    OutOfMemory,
    ParkedVirtualThreads,
    RacingInitializers,
    StackOverflows,
    ThrowAwayLoaders,
);
