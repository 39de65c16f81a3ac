//! A linkage error as it happened, and the note that explains it.

use std::sync::Arc;

use phin_linker::error::{ClassInfo, ConstraintSite};
use phin_linker::{Attachments, Fault, LinkageError};

use super::library::View;
use super::site::placed;
use super::{Library, LoaderProfile, Need, Note, Site, Topic, location};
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
    /// The loader whose view of the classes counts.
    pub loader: Arc<LoaderProfile>,
    /// The thread's name.
    pub thread: String,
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
        }
    }

    /// The class concerned.
    pub(super) fn target(&self) -> Party {
        match &self.trouble {
            Trouble::Linkage(error) => Subject::of(error).target,
            Trouble::Namesakes(classes) => (&classes[0]).into(),
            Trouble::Initializer(failure) | Trouble::Erroneous(failure) => failure.class.class.clone(),
            Trouble::AbsentProvider { provider, .. } => Party { name: provider.clone(), source: None },
        }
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
        }
    }

    /// A note whose headline is the cause, and which says where the incident was.
    fn open<A: Attachments>(&self, cause: &str, view: &View<'_, '_, A>, sources: &[Arc<str>]) -> Note {
        let mut note = Note::new(Topic::Error, view.shorten(cause, sources));
        self.from.iter().for_each(|from| note.row("from", from.in_full()));
        self.trigger.iter().for_each(|trigger| note.row("needed by", trigger.in_full()));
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
            Fault::Constraint { definitions, .. } => definitions.iter().flatten().collect(),
            Fault::ConstrainedLoad { class, existing, .. } | Fault::Duplicate { class, existing, .. } => {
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
        if let Fault::Constraint { site, .. } = error.fault() {
            let (ConstraintSite::Resolution { reference: member }
            | ConstraintSite::Vtable { method: member, .. }
            | ConstraintSite::Itable { method: member, .. }) = site;
            note.row(
                "through",
                placed(member.qualified(), member.class.source.as_deref(), Some(&member.class.module.loader)),
            );
        }
        if let Fault::NotFound { .. } = error.fault() {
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
            let fault = Fault::ConstrainedLoad { loader: class.module.loader.clone(), class, existing };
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
