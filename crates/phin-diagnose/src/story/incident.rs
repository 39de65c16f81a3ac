//! A linkage error as it happened, and the note that explains it.

use std::sync::Arc;

use phin_linker::error::{ClassInfo, ConstraintSite};
use phin_linker::{Attachments, LinkageError, LinkageFault};

use super::library::View;
use super::site::placed;
use super::{Library, LoaderProfile, NativeTrouble, Need, Note, Refusal, Site, Topic, location};
use crate::advice::{self, Advice, Party, Subject, Surroundings};

/// How many of a loader's jars a short note names.
const PLACES_NAMED: usize = 3;

/// Something that went wrong with a class.
#[derive(Clone, Debug)]
pub struct Incident {
    /// What.
    pub trouble: Trouble,
    /// The class that has the faulty reference, if it is known.
    pub from: Option<Site>,
    /// The program's code that was running, if that is another class's.
    pub trigger: Option<Site>,
    /// What the code was doing.
    pub occasion: Occasion,
    /// The loader whose view of the classes counts.
    pub loader: Arc<LoaderProfile>,
    /// The thread's name.
    pub thread: String,
}

/// How a program has come to a faulty reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    /// By running or loading code that has it.
    Code,
    /// By listing the members of a class, one of whose signatures has it.
    Reflection,
    /// By looking up a method handle with a name and a type of its own choosing.
    HandleLookup,
}

/// The sorts of [`Incident`].
#[derive(Clone, Debug)]
pub enum Trouble {
    /// The virtual machine has thrown this.
    Linkage(LinkageError),
    /// One of these classes, which are two or more of one name, was taken for another.
    Namesakes(Vec<ClassInfo>),
    /// A static initializer has thrown an exception.
    Initializer(Arc<InitializerFailure>),
    /// A class was used after that.
    Erroneous(Arc<InitializerFailure>),
    /// `ServiceLoader` could not find a provider.
    AbsentProvider {
        /// The service's name.
        service: String,
        /// The provider's name.
        provider: String,
    },
    /// A loader that was asked for a class by name has not found it.
    NotFound {
        /// The class's name.
        name: String,
        /// The name of the thread that asked, if the loader is its context class loader.
        context_of: Option<String>,
    },
    /// A loader has refused a class with a `SecurityException`.
    Refused {
        /// Why.
        refusal: Refusal,
        /// The classes that it may be, likeliest first, each with the loader that was asked.
        suspects: Vec<(String, Arc<LoaderProfile>)>,
    },
    /// A lambda or method reference is given a type that its method does not take.
    Misfit {
        /// The name of the type that it is given.
        given: String,
        /// The name of the type that the method needs.
        needed: String,
    },
    /// A bootstrap method has failed in another way.
    Bootstrap {
        /// The exception that it threw.
        failure: String,
    },
    /// A native library or method could not be linked.
    Native(NativeTrouble),
}

/// Why a class could not be initialized.
#[derive(Clone, Debug)]
pub struct InitializerFailure {
    /// The class.
    pub class: Site,
    /// The exception's class and message, and then each of its causes'.
    pub exceptions: Vec<String>,
    /// The program's code that was running when the exception was made.
    pub thrown_at: Option<Site>,
    /// The name of the thread that ran the initializer.
    pub thread: String,
    /// What made it do so.
    pub trigger: Need,
    /// The linkage error behind the exception, if there is one.
    pub root: Option<Arc<Incident>>,
}

impl Incident {
    /// The simple name of the Java error.
    pub(super) fn error(&self) -> &str {
        match &self.trouble {
            Trouble::Linkage(error) => error.java_class().rsplit('/').next().unwrap_or_default(),
            Trouble::Namesakes(_) => "ClassCastException",
            Trouble::Initializer(_) => "ExceptionInInitializerError",
            Trouble::Erroneous(_) => "NoClassDefFoundError",
            Trouble::AbsentProvider { .. } => "ServiceConfigurationError",
            Trouble::NotFound { .. } => "ClassNotFoundException",
            Trouble::Refused { .. } => "SecurityException",
            Trouble::Misfit { .. } | Trouble::Bootstrap { .. } => "BootstrapMethodError",
            Trouble::Native(_) => "UnsatisfiedLinkError",
        }
    }

    /// The class concerned.
    pub(super) fn target(&self) -> Party {
        match &self.trouble {
            Trouble::Linkage(error) => Subject::of(error).target,
            Trouble::Namesakes(classes) => (&classes[0]).into(),
            Trouble::Initializer(failure) | Trouble::Erroneous(failure) => failure.class.class.clone(),
            Trouble::AbsentProvider { provider: name, .. }
            | Trouble::NotFound { name, .. }
            | Trouble::Misfit { given: name, .. } => Party { name: name.clone(), source: None },
            Trouble::Native(trouble) => Party { name: trouble.subject().to_owned(), source: None },
            Trouble::Refused { .. } | Trouble::Bootstrap { .. } => {
                self.from.as_ref().map(|from| from.class.clone()).unwrap_or_default()
            }
        }
    }

    /// Whether its note says all that there is to say of `cause`, which its exception was made from.
    pub fn covers(&self, cause: &Self) -> bool {
        let is_same_class = || self.target().name == cause.target().name;
        self.signature() == cause.signature() || (matches!(cause.trouble, Trouble::NotFound { .. }) && is_same_class())
    }

    /// What incidents with one cause have in common, wherever they happen.
    pub fn signature(&self) -> Subject {
        match &self.trouble {
            Trouble::Linkage(error) => Subject::of(error),
            _ => Subject { error: self.error().to_owned(), from: None, target: self.target(), member: None },
        }
    }

    /// Its cause and fix.
    pub fn note<A: Attachments>(&self, library: &Library<'_, A>) -> Note {
        let view = library.view(&self.loader);
        match &self.trouble {
            Trouble::Linkage(error) => self.linkage(error, library, &view),
            Trouble::Namesakes(classes) => self.namesakes(classes, library, &view),
            Trouble::Initializer(failure) => self.initializer(failure, "has failed", library, &view),
            Trouble::Erroneous(failure) => {
                self.initializer(failure, "failed earlier, and never runs again", library, &view)
            }
            Trouble::AbsentProvider { service, provider } => self.absent_provider(service, provider, &view),
            Trouble::NotFound { context_of, .. } => self.not_found(context_of.as_deref(), library, &view),
            Trouble::Refused { refusal, suspects } => {
                let found =
                    suspects.iter().find_map(|(name, loader)| Some((refusal.of(name, loader, library)?, loader)));
                let Some(((class, advice), loader)) = found else {
                    return self.open("A loader has refused a class that a jar seals or has signed.", &view, &[]);
                };
                self.advised(&class, &advice, &library.view(loader))
            }
            Trouble::Misfit { given, needed } => {
                let source = view.copies(&given.replace('.', "/")).into_iter().next().map(|copy| copy.source.into());
                let (from, given) =
                    (self.from.as_ref().map(|it| it.class.clone()), Party { name: given.clone(), source });
                self.advised(&given, &advice::lambda::misfit(&from.unwrap_or_default(), &given, needed), &view)
            }
            Trouble::Bootstrap { failure } => {
                let cause = "The bootstrap method of a dynamic call site or constant has failed, and never runs again.";
                let mut note = self.open(cause, &view, &[]);
                note.row("failure", failure);
                note.row("fix", "Run the class with the version of its language's library that it was compiled for.");
                note
            }
            Trouble::Native(trouble) => trouble.note(|cause| self.open(cause, &view, &[]), &self.loader, &view),
        }
    }

    /// A note whose headline is the cause, and which says where the incident was.
    fn open<A: Attachments>(&self, cause: &str, view: &View<'_, '_, A>, sources: &[Arc<str>]) -> Note {
        let mut note = Note::new(Topic::Error, view.shorten(cause, sources));
        self.from.iter().for_each(|from| note.row("from", from.in_full()));
        self.trigger.iter().for_each(|trigger| note.row("needed by", trigger.in_full()));
        note
    }

    fn advised<A: Attachments>(&self, target: &Party, advice: &Advice, view: &View<'_, '_, A>) -> Note {
        let sources = self.sources([&target.source]);
        let mut note = self.open(&advice.cause, view, &sources);
        note.row("target", placed(&target.name, target.source.as_deref(), None));
        note.row("fix", view.shorten(&advice.fix, &sources));
        note
    }

    fn not_found<A: Attachments>(
        &self,
        context_of: Option<&str>,
        library: &Library<'_, A>,
        view: &View<'_, '_, A>,
    ) -> Note {
        let (target, asked, sources) = (self.target(), &self.loader.name, self.sources([]));
        let ours = self.from.as_ref().and_then(|from| from.class.source.as_deref()).unwrap_or("the program");
        let elsewhere = self.out_of_sight(&target, library, view);
        let (reason, fix) = match (&elsewhere, context_of) {
            (None, _) => advice::absent::of_name(&target, ours, view),
            (Some((loader, _)), _) if context_of.is_none() => {
                (format!("which only the loader {loader} has."), format!("Ask {loader} for the class."))
            }
            (Some((loader, _)), _) => (
                format!("which only the loader {loader} has."),
                format!(
                    "Make {loader} the context class loader of that thread while it runs this code, or ask {loader} itself."
                ),
            ),
        };
        let mut note =
            self.open(&format!("The loader {asked} was asked for {}, {reason}", target.name), view, &sources);
        note.rows("asked", context_of.map(|thread| format!("{asked}, the context class loader of thread {thread}")));
        note.rows("searched", view.searched(PLACES_NAMED));
        note.rows("elsewhere", elsewhere.map(|(loader, url)| placed(&target.name, Some(&url), Some(&loader))));
        note.row("fix", view.shorten(&fix, &sources));
        note
    }

    fn sources<'c>(&'c self, parties: impl IntoIterator<Item = &'c Option<Arc<str>>>) -> Vec<Arc<str>> {
        self.from.iter().map(|from| &from.class.source).chain(parties).flatten().cloned().collect()
    }

    fn advice<A: Attachments>(&self, error: &LinkageError, view: &View<'_, '_, A>) -> Advice {
        advice::explain(error, self.from.as_ref().map(|from| &from.class), view)
    }

    fn linkage<A: Attachments>(&self, error: &LinkageError, library: &Library<'_, A>, view: &View<'_, '_, A>) -> Note {
        let (Subject { from, target, .. }, mut advice) = (Subject::of(error), self.advice(error, view));
        let definitions: Vec<&ClassInfo> = match error.fault() {
            LinkageFault::Constraint { definitions, .. } => definitions.iter().flatten().collect(),
            LinkageFault::ConstrainedLoad { class, existing, .. } | LinkageFault::Duplicate { class, existing, .. } => {
                vec![existing, class]
            }
            _ => Vec::new(),
        };
        let parties = from.iter().chain([&target]).map(|party| &party.source);
        let sources = self.sources(parties.chain(definitions.iter().map(|class| &class.source)));
        let mut note = self.open(&advice.cause, view, &sources);
        let describe =
            |party: &Party| placed(&party.name, party.source.as_deref(), library.loader_of(party).as_deref());
        let is_other = |party: &&Party| self.from.as_ref().is_none_or(|from| from.class != **party);
        from.iter().filter(is_other).for_each(|class| note.row("class", describe(class)));
        if let LinkageFault::Constraint { site, .. } = error.fault() {
            let (ConstraintSite::Resolution { reference: member }
            | ConstraintSite::Vtable { method: member, .. }
            | ConstraintSite::Itable { method: member, .. }) = site;
            note.row(
                "through",
                placed(member.qualified(), member.class.source.as_deref(), Some(&member.class.module.loader)),
            );
        }
        if let LinkageFault::NotFound { .. } = error.fault() {
            note.rows("searched", view.searched(PLACES_NAMED));
            if let Some((loader, url)) = self.out_of_sight(&target, library, view) {
                note.row("elsewhere", placed(&target.name, Some(&url), Some(&loader)));
                advice.fix = format!(
                    "The loader {} does not ask {loader}. Move {} up to it, or load both classes with {loader}.",
                    self.loader.name,
                    location(&url)
                );
            }
        } else if definitions.is_empty() {
            note.rows("target", Some(&target).filter(is_other).map(describe));
            let others =
                view.places().filter(|it| target.source.as_ref() != Some(&it.url) && it.has(&target.internal_name()));
            let mut shadowed: indexmap::IndexSet<String> = advice.shadowed.iter().map(|url| location(url)).collect();
            shadowed.extend(others.map(|place| location(&place.url)));
            note.rows("shadowed", shadowed);
        }
        note.rows("defined", definitions.into_iter().map(definition));
        match (self.occasion, error.fault()) {
            (Occasion::Reflection, _) => {
                note.row("because", "reflection resolves the signatures of all of a class's members, even to find one");
            }
            (Occasion::HandleLookup, LinkageFault::NoSuchMethod { .. } | LinkageFault::NoSuchField { .. })
                if advice.shadowed.is_empty() =>
            {
                advice.fix =
                    "Give the lookup a name and a type that a member has exactly, its return type included, or \
                    use a version of the class that has this one."
                        .into();
            }
            _ => {}
        }
        advice.nearest.iter().for_each(|nearest| note.row("nearest", nearest));
        note.row("fix", view.shorten(&advice.fix, &sources));
        note
    }

    /// A loader that has the class and is no ancestor of this one, and its jar.
    fn out_of_sight<A: Attachments>(
        &self,
        class: &Party,
        library: &Library<'_, A>,
        view: &View<'_, '_, A>,
    ) -> Option<(String, Arc<str>)> {
        let name = class.internal_name();
        let mut strangers = library.loaders.iter().filter(|&it| !view.shelves.iter().any(|(seen, _)| seen == it));
        strangers.find_map(|loader| {
            library.shelf(loader).iter().find(|place| place.has(&name)).map(|it| (loader.name.clone(), it.url.clone()))
        })
    }

    fn namesakes<A: Attachments>(
        &self,
        classes: &[ClassInfo],
        library: &Library<'_, A>,
        view: &View<'_, '_, A>,
    ) -> Note {
        let (name, sources) = (&classes[0].java_name, self.sources(classes.iter().map(|class| &class.source)));
        let cause = format!(
            "{} loaders have each defined {name}. The name is the same, but the types are different.",
            classes.len()
        );
        let mut note = self.open(&cause, view, &sources);
        note.rows("defined", classes.iter().map(definition));
        let descends = |child: &ClassInfo, parent: &ClassInfo| {
            let loader = library.loaders.iter().find(|loader| loader.name == child.module.loader);
            loader.is_some_and(|loader| loader.lineage().skip(1).any(|it| it.name == parent.module.loader))
        };
        let (class, existing) = (classes[0].clone(), classes[1].clone());
        let fix = if descends(&class, &existing) || descends(&existing, &class) {
            let fault = LinkageFault::ConstrainedLoad { loader: class.module.loader.clone(), class, existing };
            self.advice(&LinkageError::new(fault, view.release()), view).fix
        } else {
            format!(
                "Move {name} to a parent that the loaders share, or keep no object of an old loader after a reload."
            )
        };
        note.row("fix", view.shorten(&fix, &sources));
        note
    }

    fn initializer<A: Attachments>(
        &self,
        failure: &InitializerFailure,
        what_happened: &str,
        library: &Library<'_, A>,
        view: &View<'_, '_, A>,
    ) -> Note {
        let Party { name, source } = &failure.class.class;
        let jar = source.as_ref().map(|source| format!(" in {source}")).unwrap_or_default();
        let cause = format!("The initialization of {name}{jar} {what_happened}.");
        let mut note = self.open(&cause, view, &self.sources([source]));
        note.row("target", failure.class.in_full());
        let mut exceptions = failure.exceptions.iter();
        exceptions.next().into_iter().for_each(|exception| note.row("failure", exception));
        exceptions.for_each(|cause| note.row("caused by", cause));
        failure.thrown_at.iter().for_each(|site| note.row("thrown at", site.to_string()));
        note.row("thread", &failure.thread);
        note.row("trigger", failure.trigger.to_string());
        match failure.root.as_ref().map(|root| root.note(library)) {
            Some(root) => {
                note.row("because", root.headline);
                note.rows.extend(root.rows.into_iter().filter(|row| matches!(row.label, "nearest" | "fix")));
            }
            None if failure.class.loader.is_of_jdk() || source.as_ref().is_some_and(|source| view.is_jdk(source)) => {
                let fix = "The initializer is the JDK's. Mend what it reads, such as a system property or a configuration \
                    file, or the state of the thread that first needs the class.";
                note.row("fix", fix);
            }
            None => note.row("fix", "Mend that failure, or move the work that can fail out of the static initializer."),
        }
        note
    }

    fn absent_provider<A: Attachments>(&self, service: &str, provider: &str, view: &View<'_, '_, A>) -> Note {
        let file = format!("META-INF/services/{service}");
        let lists = |text: &[u8]| advice::provider::names(&String::from_utf8_lossy(text)).any(|name| name == provider);
        let place =
            view.places().find(|place| place.source.read(&file).is_ok_and(|it| it.is_some_and(|it| lists(&it))));
        let source = place.map_or("one of the jars", |place| &place.url);
        let advice = advice::provider::absent(&file, source, &self.target(), view);
        let mut note = self.open(&advice.cause, view, &[]);
        note.row("listed in", location(source));
        note.row("fix", view.shorten(&advice.fix, []));
        note
    }
}

fn definition(class: &ClassInfo) -> String {
    placed(class, class.source.as_deref(), Some(&class.module.loader))
}
