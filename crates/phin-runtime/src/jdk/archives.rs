//! The classes through which the library takes its module system from the VM, from JDK 17 on.

super::library! {
    archived_loaders = "jdk/internal/loader/ArchivedClassLoaders" {
        fields { INSTANCE = "archivedClassLoaders" }
    }
    archived_layer = "jdk/internal/module/ArchivedBootLayer" {
        fields { INSTANCE = "archivedBootLayer" }
        methods { NEW = "<init>" }
    }
    builtin_loaders = "jdk/internal/loader/ClassLoaders" {}
    builtin_loader = "jdk/internal/loader/BuiltinClassLoader" {
        fields { CLASS_PATH = "ucp" }
    }
}
