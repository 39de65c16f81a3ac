//! Packaged applications, and the loaders that their launchers and containers give them.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::{ClassPath, Error, ErrorKind, Source};

const EAR_DESCRIPTOR: &str = "META-INF/application.xml";
const QUARKUS_LAUNCHER: &str = "io.quarkus.bootstrap.runner.QuarkusEntryPoint";
const QUARKUS_INDEX: &str = "quarkus/quarkus-application.dat";

/// How an application is packaged. Each may be an archive or an unpacked folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packaging {
    /// A folder, jar or jmod, to be put on the class path.
    Plain,
    /// A web application: `WEB-INF/classes` and `WEB-INF/lib`.
    War,
    /// An enterprise application: shared jars, and wars.
    Ear,
    /// An executable jar or war of Spring Boot.
    SpringBoot,
    /// The `quarkus-run.jar` of a fast-jar, with the folders beside it.
    Quarkus,
}

/// Where a loader looks first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delegation {
    /// In its parent, as the JDK's loaders do.
    ParentFirst,
    /// In its own sources, as a servlet container's do, though never for the JDK's classes.
    ChildFirst,
}

/// One loader that an [`Application`] runs in.
#[derive(Debug)]
pub struct LoaderPlan {
    /// The name of the archive that it serves.
    pub name: String,
    /// An earlier index in [`Application::loaders`], or `None` for the application class loader.
    pub parent: Option<usize>,
    /// Where it looks first.
    pub delegation: Delegation,
    /// What it searches.
    pub class_path: ClassPath,
    /// Which sources are the application's own code. The rest are libraries.
    pub own_sources: Range<usize>,
}

/// A packaged application.
#[derive(Debug)]
pub struct Application {
    /// How it is packaged.
    pub layout: Packaging,
    /// What it puts on the application class loader's path: a plain input, or a framework's launcher.
    pub class_path: ClassPath,
    /// The loaders below the application class loader, parents first.
    pub loaders: Vec<LoaderPlan>,
    /// The binary name in `Start-Class` or `Main-Class`.
    pub main_class: Option<String>,
}

impl Application {
    /// Opens the archive or folder at `path` for Java `release`. A damaged library in it is recorded in its loader's
    /// [`ClassPath::errors`].
    pub fn open(path: impl Into<PathBuf>, release: u32) -> Result<Self, Error> {
        let root = Source::open(path, release)?;
        let manifest = root.manifest().cloned().or_else(|| root.read_manifest().ok()?).unwrap_or_default();
        let start_class = manifest.get("Start-Class").map(str::trim);
        let has_extension = |extension| root.short_name().to_ascii_lowercase().ends_with(extension);

        if let Some(folder) = root.path().parent().filter(|_| manifest.main_class() == Some(QUARKUS_LAUNCHER)) {
            let folder = Source::open(Path::new(".").join(folder), release)?;
            return Self::of_quarkus(root, &folder, release);
        }
        let (layout, loaders) = if root.has_folder("BOOT-INF/") {
            (Packaging::SpringBoot, vec![inner_loader(&root, "BOOT-INF/", &["lib/"], release)])
        } else if root.has_folder("WEB-INF/") && start_class.is_some() {
            (Packaging::SpringBoot, vec![inner_loader(&root, "WEB-INF/", &["lib/", "lib-provided/"], release)])
        } else if has_extension(".war") || root.has_folder("WEB-INF/classes/") || root.has_folder("WEB-INF/lib/") {
            (Packaging::War, vec![war_loader(&root, None, release)])
        } else if has_extension(".ear") || root.read(EAR_DESCRIPTOR)?.is_some() {
            (Packaging::Ear, ear_loaders(&root, release)?)
        } else {
            (Packaging::Plain, Vec::new())
        };

        let main_class = start_class.filter(|_| layout == Packaging::SpringBoot).or(manifest.main_class());
        let mut class_path = ClassPath::default();
        if matches!(layout, Packaging::Plain | Packaging::SpringBoot) || main_class.is_some() {
            class_path.add_source(root, release);
        }
        Ok(Self { layout, class_path, loaders, main_class: main_class.map(str::to_owned) })
    }

    /// Classes that the build has rewritten or generated come before those in the jars.
    fn of_quarkus(launcher: Source, folder: &Source, release: u32) -> Result<Self, Error> {
        let absent = || Error::new(folder.name(), std::io::Error::from(std::io::ErrorKind::NotFound));
        let index = folder.read(QUARKUS_INDEX)?.ok_or_else(|| absent().in_entry(QUARKUS_INDEX))?;
        let mut inner = ClassPath::default();
        let mut add = |name: &str, is_reversed: bool| {
            let (start, mut jars) = (inner.sources.len(), archives_in(folder, name, ".jar", &mut inner));
            if is_reversed {
                jars.reverse();
            }
            add_nested(folder, &jars, release, &mut inner);
            start..inner.sources.len()
        };
        // `transformed-bytecode.jar` comes before `generated-bytecode.jar`.
        add("quarkus/", true);
        let own_sources = add("app/", false);
        add("lib/main/", false);
        let (name, delegation) = (launcher.name().into(), Delegation::ParentFirst);
        let loaders = vec![LoaderPlan { name, parent: None, delegation, class_path: inner, own_sources }];
        let mut class_path = ClassPath::default();
        class_path.add_source(launcher, release);
        Ok(Self { layout: Packaging::Quarkus, class_path, loaders, main_class: quarkus_main_class(&index) })
    }
}

/// The index starts with a magic number, a version and the main class, as `DataOutput` writes them.
fn quarkus_main_class(index: &[u8]) -> Option<String> {
    let (length, rest) = index.get(8..)?.split_first_chunk()?;
    Some(str::from_utf8(rest.get(..u16::from_be_bytes(*length).into())?).ok()?.to_owned())
}

/// A loader over `base/classes` and the jars in the `libraries` folders beside it.
fn inner_loader(root: &Source, base: &str, libraries: &[&str], release: u32) -> LoaderPlan {
    let mut class_path = ClassPath::default();
    class_path.push(root.subfolder(&format!("{base}classes/")));
    let folders = libraries.iter().map(|folder| [base, folder].concat());
    let mut jars: Vec<String> =
        folders.flat_map(|folder| archives_in(root, &folder, ".jar", &mut class_path)).collect();
    sort_by_index(root, &format!("{base}classpath.idx"), &mut jars);
    add_nested(root, &jars, release, &mut class_path);
    LoaderPlan {
        name: root.name().into(),
        parent: None,
        delegation: Delegation::ParentFirst,
        class_path,
        own_sources: 0..1,
    }
}

fn war_loader(war: &Source, parent: Option<usize>, release: u32) -> LoaderPlan {
    LoaderPlan { parent, delegation: Delegation::ChildFirst, ..inner_loader(war, "WEB-INF/", &["lib/"], release) }
}

/// One loader for the ear's modules and libraries, and below it one for each war.
fn ear_loaders(ear: &Source, release: u32) -> Result<Vec<LoaderPlan>, Error> {
    let descriptor = EarDescriptor::read(ear)?;
    let mut class_path = ClassPath::default();
    let mut modules = |extension| {
        let mut names = archives_in(ear, "", extension, &mut class_path);
        names.extend(descriptor.modules.iter().filter(|name| name.contains('/') && name.ends_with(extension)).cloned());
        names
    };
    let (jars, wars) = (modules(".jar"), modules(".war"));
    add_nested(ear, &jars, release, &mut class_path);
    let own_sources = 0..class_path.sources.len();
    if let Some(folder) = &descriptor.library_folder {
        let libraries = archives_in(ear, folder, ".jar", &mut class_path);
        add_nested(ear, &libraries, release, &mut class_path);
    }

    let mut children = Vec::new();
    for name in wars {
        match ear.open_nested(&name, release) {
            Ok(war) => children.push(war_loader(&war, Some(0), release)),
            Err(error) => class_path.errors.push(error),
        }
    }
    let delegation = Delegation::ParentFirst;
    let shared = LoaderPlan { name: ear.name().into(), parent: None, delegation, class_path, own_sources };
    Ok([shared].into_iter().chain(children).collect())
}

/// What `application.xml` adds to the default layout of an ear.
struct EarDescriptor {
    library_folder: Option<String>,
    modules: Vec<String>,
}

impl EarDescriptor {
    fn read(ear: &Source) -> Result<Self, Error> {
        let bytes = ear.read(EAR_DESCRIPTOR)?.unwrap_or(b"<application/>".into());
        let text = String::from_utf8_lossy(&bytes);
        let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
        let document = roxmltree::Document::parse_with_options(&text, options).map_err(|cause| {
            Error::new(ear.name(), ErrorKind::BadDescriptor(cause.to_string())).in_entry(EAR_DESCRIPTOR)
        })?;
        let values = |tags: &'static [&str]| {
            let elements = document.descendants().filter(move |node| tags.contains(&node.tag_name().name()));
            elements.map(|node| node.text().unwrap_or_default().trim().trim_matches('/'))
        };
        let library_folder = values(&["library-directory"]).next().unwrap_or("lib");
        Ok(Self {
            library_folder: (!library_folder.is_empty()).then(|| format!("{library_folder}/")),
            modules: values(&["ejb", "web-uri"]).map(str::to_owned).collect(),
        })
    }
}

/// The archives directly in `folder`, packed or, in a folder on disk, unpacked.
fn archives_in(root: &Source, folder: &str, extension: &str, report: &mut ClassPath) -> Vec<String> {
    let names = root.names_under(folder).map_err(|error| report.errors.push(error)).unwrap_or_default();
    let child = |name: &String| {
        let end = name[folder.len()..].find('/').map_or(name.len(), |slash| folder.len() + slash);
        (name[..end].ends_with(extension) && (end == name.len() || root.is_folder())).then(|| name[..end].to_owned())
    };
    let mut archives: Vec<String> = names.iter().filter_map(child).collect();
    archives.dedup();
    archives
}

/// Spring Boot lists its libraries in search order, a line each: `- "BOOT-INF/lib/a.jar"`.
fn sort_by_index(root: &Source, index: &str, jars: &mut [String]) {
    let Ok(Some(bytes)) = root.read(index) else { return };
    let text = String::from_utf8_lossy(&bytes);
    let ranks: HashMap<&str, usize> = text.lines().filter_map(|line| line.split('"').nth(1)).zip(0..).collect();
    jars.sort_by_key(|jar| ranks.get(jar.as_str()).copied().unwrap_or(usize::MAX));
}

fn add_nested(root: &Source, names: &[String], release: u32, class_path: &mut ClassPath) {
    for name in names {
        match root.open_nested(name, release) {
            Ok(source) => class_path.push(source),
            Err(error) => class_path.errors.push(error),
        }
    }
}
