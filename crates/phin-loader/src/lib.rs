//! Class loaders, modules, initialization and unloading.
