//! What explanations read from the library's objects. A field that a release lacks only leaves something unsaid.

use crate::prelude::*;
use crate::strings::text_of;

super::library! {
    collection = "java/util/Collection" {}
    map = "java/util/Map" {}
    thread_local = "java/lang/ThreadLocal" {}
    thread_local_entry = "java/lang/ThreadLocal$ThreadLocalMap$Entry" {}
    future_task = "java/util/concurrent/FutureTask" {}
    class_cast_exception = "java/lang/ClassCastException" {}
    service_error = "java/util/ServiceConfigurationError" {}
}

/// The instance field of that name that the object has from a class of the JDK.
fn field_named(object: Obj<'_>, name: &str) -> Option<Field> {
    let classes = class_of(object).ancestry().filter(|class| class.loader().is_boot());
    classes.flat_map(|class| class.fields()).find(|field| !field.is_static() && field.name() == name)
}

fn follow<'a>(object: Obj<'a>, names: &[&str]) -> Option<Obj<'a>> {
    names.iter().try_fold(object, |object, name| {
        object.get_ref(field_named(object, name).filter(|field| field.base_type().is_none())?.offset())
    })
}

/// The URLs that one of the JDK's loaders, or a subclass of one, searches.
pub fn urls_of_loader(loader: Obj<'_>) -> Vec<String> {
    let text =
        |url: Obj<'_>| Some(format!("{}:{}", text_of(follow(url, &["protocol"])?), text_of(follow(url, &["file"])?)));
    let urls = follow(loader, &["ucp", "path", "elementData"]).into_iter();
    urls.flat_map(|urls| (0..urls.length()).filter_map(move |index| urls.element_ref(index))).filter_map(text).collect()
}

/// The files of the native libraries that a loader has loaded.
pub fn libraries_of_loader(loader: Obj<'_>) -> Vec<String> {
    fn elements(array: Option<Obj<'_>>) -> impl Iterator<Item = Obj<'_>> {
        array.into_iter().flat_map(|array| (0..array.length()).filter_map(move |index| array.element_ref(index)))
    }
    // JDK 8 has a vector of libraries, and later releases a map by file.
    let listed = elements(follow(loader, &["nativeLibraries", "elementData"])).filter_map(|it| follow(it, &["name"]));
    let table =
        follow(loader, &["libraries", "libraries", "table"]).or_else(|| follow(loader, &["nativeLibraries", "table"]));
    let nodes = elements(table).flat_map(|first| std::iter::successors(Some(first), |&node| follow(node, &["next"])));
    listed.chain(nodes.filter_map(|node| follow(node, &["key"]))).map(text_of).collect()
}

/// The context class loader of a `Thread`.
pub fn context_loader(thread: Obj<'_>) -> Option<Obj<'_>> {
    follow(thread, &["contextClassLoader"])
}

/// The field with the program's shutdown hooks, if `class` is the one that keeps them. It is cleared when they start.
pub fn shutdown_hooks(class: Class) -> Option<Field> {
    let is_keeper = class.name() == "java/lang/ApplicationShutdownHooks";
    is_keeper.then(|| class.fields().find(|field| field.is_static() && field.name() == "hooks")).flatten()
}

/// Whether it is a `URLClassLoader` that has been closed.
pub fn is_closed_loader(loader: Obj<'_>) -> bool {
    let flag = |path: Obj<'_>| Some(path.get::<u8>(field_named(path, "closed")?.offset()) != 0);
    follow(loader, &["ucp"]).and_then(flag).unwrap_or(false)
}

/// The thread that is running `blocker`, if that is a task.
pub fn runner_of_task(blocker: Obj<'_>) -> Option<Obj<'_>> {
    follow(blocker, &["runner"]).filter(|_| future_task::CLASS.is_supertype_of(class_of(blocker)))
}

/// Whether the class is the JDK's own.
pub fn is_jdk(class: Class) -> bool {
    use phin_linker::LoaderKind::{Application, User};
    let location = || class.module().spec().and_then(|spec| spec.location.as_deref());
    !matches!(class.loader().kind(), Application | User) || location().is_some_and(|it| it.starts_with("jrt:"))
}

/// Whether the class's code loads or calls others on its callers' behalf, as loaders and reflection do.
pub fn is_go_between(class: Class) -> bool {
    const PREFIXES: [&str; 11] = [
        "java/lang/invoke/",
        "java/lang/reflect/",
        "java/net/URLClassLoader$",
        "java/security/AccessController",
        "java/lang/System$",
        "jdk/internal/loader/",
        "jdk/internal/reflect/",
        "jdk/internal/misc/Unsafe",
        "sun/reflect/",
        "sun/misc/Unsafe",
        "sun/invoke/",
    ];
    let is_listed = || PREFIXES.iter().any(|prefix| class.name().as_bytes().starts_with(prefix.as_bytes()));
    jdk::class_loader::CLASS.is_supertype_of(class) || jdk::class::CLASS.is(class) || is_jdk(class) && is_listed()
}

/// The positions of the name and the source among the arguments, if `method` is a native that defines a class.
pub fn definition_arguments(method: Method) -> Option<(u16, u16)> {
    let is_definer = method.name() == "defineClass1" || method.name() == "defineClass2";
    (is_definer && jdk::class_loader::CLASS.is(method.holder())).then_some((1, 6))
}

/// Whether `method` lists the members of the class that it is called on, and so resolves their signatures.
pub fn lists_members(method: Method) -> bool {
    let natives = ["getDeclaredMethods0", "getDeclaredConstructors0", "getDeclaredFields0"];
    jdk::class::CLASS.is(method.holder()) && natives.iter().any(|name| method.name() == *name)
}

/// Whether the class's code looks up method handles.
pub fn is_member_lookup(class: &Class) -> bool {
    let name = class.name().as_bytes().strip_prefix(b"java/lang/invoke/");
    matches!(name, Some(b"MethodHandleNatives" | b"MemberName$Factory" | b"MethodHandles$Lookup"))
}

/// Whether the JDK is looking up a method handle for itself, as it does for members that may well be absent.
pub fn is_own_member_lookup(frames: impl Iterator<Item = phin_interpreter::Frame>) -> bool {
    let mut classes = frames.map(|frame| frame.method.holder()).peekable();
    classes.next_if(is_member_lookup).is_some() && classes.find(|class| !is_member_lookup(class)).is_some_and(is_jdk)
}

/// Whether `method` is the launcher's way to print an error and exit.
pub fn is_launch_abort(method: Method) -> bool {
    method.name() == "abort" && jdk::launcher::CLASS.is(method.holder())
}

/// What an exception that the library has made says about classes.
pub enum Complaint<'a> {
    /// An object of a class of this name may have been taken for one of another class of this name.
    Namesakes(&'a str),
    /// A service's configuration names a class that cannot be found.
    AbsentProvider {
        /// The service's binary name.
        service: &'a str,
        /// The name that the configuration has.
        provider: &'a str,
    },
    /// A loader has not found the class of this name.
    NotFound(&'a str),
    /// A class of this package comes from a second jar, and one of the two seals it.
    Sealed(&'a str),
    /// This class has other signers than its package.
    OtherSigners(&'a str),
    /// A jar has changed since it was signed.
    StaleSignature,
    /// A lambda is given a type that its method does not take.
    Misfit {
        /// The type that it is given.
        given: &'a str,
        /// The type that the method needs.
        needed: &'a str,
    },
    /// A bootstrap method has failed, as the exception's cause says.
    Bootstrap,
    /// Another loader has loaded the native library in this file.
    LibraryTaken(&'a str),
    /// A native library is not in `java.library.path`.
    NoLibrary {
        /// The name that `System.loadLibrary` was given.
        name: &'a str,
        /// The folders searched, which JDK 8 does not tell.
        folders: Option<&'a str>,
    },
    /// A native library's file is absent, or the dynamic linker has refused it.
    UnusableLibrary,
    /// The native method that made the exception has no code.
    NoNativeMethod,
}

/// Reads the message of an exception of the class `exception`.
pub fn complaint(exception: Class, message: &str) -> Option<Complaint<'_>> {
    let between = |start: &str, end: &str| Some(message.split_once(start)?.1.split_once(end)?.0);
    match exception.name().as_bytes() {
        b"java/lang/ClassNotFoundException" if !message.is_empty() && !message.contains(' ') => {
            return Some(Complaint::NotFound(message));
        }
        b"java/lang/SecurityException" => {
            let sealed = between("sealing violation: package ", " ").or_else(|| between("can't seal package ", ":"));
            let is_stale = ["signature file", " digest error for "].iter().any(|part| message.contains(part));
            let signed = between("class \"", "\"'s signer information").map(Complaint::OtherSigners);
            return sealed.map(Complaint::Sealed).or(signed).or(is_stale.then_some(Complaint::StaleSignature));
        }
        b"java/lang/invoke/LambdaConversionException" => {
            let mut types = message.split(" class ").flat_map(|part| part.split(" interface ")).skip(1);
            let mut next = || types.next()?.split([' ', ';']).next();
            return next().zip(next()).map(|(given, needed)| Complaint::Misfit { given, needed });
        }
        b"java/lang/BootstrapMethodError" => return Some(Complaint::Bootstrap),
        b"java/lang/UnsatisfiedLinkError" => {
            let folders = message.split_once("java.library.path: ").map(|(_, folders)| folders);
            let absent = between("no ", " in java.library.path").map(|name| Complaint::NoLibrary { name, folders });
            let taken = between("Native Library ", " already loaded").map(Complaint::LibraryTaken);
            let is_method = message.contains('(') && !message.contains(": ");
            return taken.or(absent).or(Some(if is_method {
                Complaint::NoNativeMethod
            } else {
                Complaint::UnusableLibrary
            }));
        }
        _ => {}
    }
    if class_cast_exception::CLASS.is(exception) {
        let (from, to) = message.strip_prefix("Cannot cast ")?.split_once(" to ")?;
        return (from == to).then_some(Complaint::Namesakes(from));
    }
    let (service, rest) = message.split_once(": ").filter(|_| service_error::CLASS.is(exception))?;
    match rest.strip_prefix("Provider ").and_then(|rest| rest.strip_suffix(" not found")) {
        Some(provider) => Some(Complaint::AbsentProvider { service, provider }),
        None => rest.ends_with(" not a subtype").then_some(Complaint::Namesakes(service)),
    }
}
