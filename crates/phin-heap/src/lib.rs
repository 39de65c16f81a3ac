//! Java objects, the garbage collector, safepoints and monitors.
