//! An image of the module system, as the class library's start leaves it when no option has a say.
//!
//! From JDK 17 on, the library takes its built-in loaders and its boot layer from two static fields if the VM has filled
//! those, and then resolves nothing. The image has the objects for the fields. It is made before any code of the program
//! has run, and without the class path, so it is the same for all programs on one JDK.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `objects` | A graph of objects, as bytes and back |
//! | `modules` | What the VM itself knows of the modules |

mod modules;
mod objects;

use phin_classfile::Mutf8;
use phin_linker::Reason;
use phin_runtime::classes;
use phin_runtime::jdk::{JdkClass, JdkField, archived_layer, archived_loaders};
use phin_runtime::prelude::*;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use self::modules::Modules;
use self::objects::{Graph, Limits};
use super::files::{CacheFile, Folder};

/// The system properties that start with one of these change what the module system does.
const MODULE_PROPERTIES: [&str; 3] = ["jdk.module.", "jdk.system.module.", "java.system.class.loader"];

/// The fields that the image is for.
static ROOTS: [(&JdkClass, &JdkField); 2] =
    [(&archived_loaders::CLASS, &archived_loaders::INSTANCE), (&archived_layer::CLASS, &archived_layer::INSTANCE)];

/// The library sets the first two again. The others hold addresses.
static OMITTED: [(&JdkClass, &JdkField); 4] = [
    (&jdk::builtin_loader::CLASS, &jdk::builtin_loader::CLASS_PATH),
    (&jdk::class_loader::CLASS, &jdk::class_loader::VALUES),
    (&jdk::class_loader::CLASS, &jdk::class_loader::VM_LOADER),
    (&jdk::module::CLASS, &jdk::module::VM_MODULE),
];

/// Their initializers read the first of those fields.
static READERS: [&JdkClass; 2] = [&jdk::builtin_loaders::CLASS, &jdk::builtin_loader::CLASS];

#[derive(Serialize, Deserialize)]
struct Contents<'a> {
    /// The classes whose code has made the objects or whose fields they have, and a hash of their bytes.
    #[serde(borrow)]
    sources: Vec<&'a [u8]>,
    digest: u64,
    graph: Graph<'a>,
    modules: Modules<'a>,
    /// With this, the main thread goes on to give out the identity hashes that it would have.
    hash_state: u32,
}

pub(super) struct Image {
    file: CacheFile,
    stored: Option<Vec<u8>>,
}

impl Image {
    /// `None` if this run's module system is not the usual one.
    pub fn open(folder: &Folder) -> Option<Self> {
        let has_say = |name: &String| MODULE_PROPERTIES.iter().any(|start| name.starts_with(start));
        let is_usual = jdk::Feature::ArchivedModules.is_present() && !vm().options.properties.keys().any(has_say);
        let file = is_usual.then(|| folder.file("image", ()))?;
        Some(Self { stored: file.read_checked(), file })
    }

    pub fn exists(&self) -> bool {
        self.stored.is_some()
    }

    /// Runs `start`, the library's start of the module system, with the image or else to make one.
    pub fn around(self, env: &mut Env, start: impl FnOnce(&mut Env) -> JavaResult<bool>) -> JavaResult<bool> {
        let contents = self.stored.as_deref().and_then(|bytes| postcard::from_bytes::<Contents<'_>>(bytes).ok());
        if let Some(contents) = contents.filter(|it| digest(&it.sources) == it.digest)
            && env.scope(|env| restore(env, &contents))?
        {
            return start(env).inspect(|_| env.set_hash_state(contents.hash_state));
        }
        let earlier: FxHashSet<Class> = initialized_classes().collect();
        let has_started = start(env)?;
        // A cache that cannot be written costs no run the work of making an image.
        if has_started && self.file.draft().is_ok() {
            let hash_state = env.hash_state();
            let bytes = env.scope(|env| capture(env, &earlier, hash_state))?;
            env.set_hash_state(hash_state);
            // Without the file the next start is only slower.
            _ = bytes.map(|bytes| self.file.write_checked(&bytes));
        }
        Ok(has_started)
    }
}

fn initialized_classes() -> impl Iterator<Item = Class> {
    vm().registry.boot().arena().classes().into_iter().filter(|class| class.is_initialized() && class.file().is_some())
}

fn digest(names: &[&[u8]]) -> u64 {
    let mut hasher = Xxh3Default::new();
    let found = names.iter().filter_map(|name| vm().boot_path.find_in_module("java.base", name).ok()?);
    found.for_each(|class| hasher.update(&class.bytes));
    hasher.digest()
}

/// `earlier` has the classes that were initialized before the module system started.
fn capture(env: &mut Env, earlier: &FxHashSet<Class>, hash_state: u32) -> JavaResult<Option<Vec<u8>>> {
    let system = env.class(&jdk::system::CLASS)?;
    let layer = env.get_ref(env.mirror(system).local(), &jdk::system::BOOT_LAYER);
    let layer = env.construct(&archived_layer::NEW, &[layer.into()])?;
    let loaders = env.class(&archived_loaders::CLASS)?;
    let Some(loaders) = env.get_ref(env.mirror(loaders).local(), &archived_loaders::INSTANCE) else { return Ok(None) };

    let omitted = OMITTED.iter().filter_map(|(class, field)| Some((class.loaded()?, field.offset()))).collect();
    let (readers, holders) = initialized_classes().partition(|&class| READERS.iter().any(|reader| reader.is(class)));
    let Some(captured) = objects::capture(env, &[loaders, layer], &Limits { omitted, holders, readers }) else {
        return Ok(None);
    };
    let Some(modules) = Modules::capture(env, &captured) else { return Ok(None) };
    let makers = initialized_classes().filter(|class| !earlier.contains(class));
    let sources: FxHashSet<Class> = makers.chain(captured.classes().flat_map(Class::ancestry)).collect();
    let sources: Vec<&[u8]> = sources.into_iter().map(|class| class.name().as_bytes()).collect();
    let contents = Contents { digest: digest(&sources), sources, graph: captured.graph(), modules, hash_state };
    Ok(postcard::to_allocvec(&contents).ok())
}

/// Returns false if the image does not fit this run, which then goes on as if there were none.
fn restore(env: &mut Env, contents: &Contents<'_>) -> JavaResult<bool> {
    // SAFETY: The file's checksum is under the key of this build, and the classes have the bytes that they had.
    let Some(restored) = unsafe { contents.graph.restore(env) }? else { return Ok(false) };
    if READERS.iter().any(|reader| reader.loaded().is_some_and(Class::is_initialized)) {
        return Ok(false);
    }
    for ((class, field), root) in ROOTS.into_iter().zip(restored.roots()) {
        let class = env.initialized(class)?;
        env.mirror(class).set_ref(field.offset(), root);
    }
    contents.modules.define(env, &restored);
    restored.instance_classes().try_for_each(|class| classes::initialize(env, class, Reason::Vm.into()))?;
    Ok(true)
}

fn boot_class(env: &mut Env, name: &[u8]) -> JavaResult<Class> {
    classes::load_class(env, vm().registry.boot(), Mutf8::from_bytes(name), Reason::Vm.into())
}
