//! Service files (`META-INF/services`), read and judged as `java.util.ServiceLoader` does.

use std::sync::Arc;

use indexmap::IndexMap;
use phin_linker::{Attachments, Class, ClassId, Loader, Method, Package, Signature};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::inputs::{Catalog, Descriptor, Input, PLATFORM};
use super::problem::Problem;
use super::world::{Session, World};
use crate::Stage;
use crate::advice::{Advice, Party, Subject, provider};

const FOLDER: &str = "META-INF/services/";

/// A provider's constructor, or why it has none that works.
pub(super) type Provider<A> = Result<Method<A>, Arc<Problem>>;

pub(super) struct Services<A: Attachments> {
    pub providers: IndexMap<ClassId, Vec<Provider<A>>, FxBuildHasher>,
    /// The JDK's services by package. The JDK looks one up itself when its package is used, as `DriverManager` does.
    in_jdk: FxHashMap<Package<A>, Vec<Class<A>>>,
}

impl<A: Attachments> Services<A> {
    /// A file that is named for no class is something else's, or for a service that nothing can ask for.
    pub(super) fn read(world: &World<'_, A>) -> Self {
        let (mut session, catalog) = (world.session(), Catalog::new(world, world.inputs));
        let mut services = Self { providers: IndexMap::default(), in_jdk: FxHashMap::default() };
        let complain = |error: phin_classpath::Error| _ = world.unreadable.lock().insert(error.to_string());
        for place in world.inputs.places.iter().filter(|place| place.realm != PLATFORM) {
            if let Some(module) = world.inputs.module_in(&place.source).filter(|module| !module.is_automatic) {
                services.add_declared(&mut session, module, world.loaders[place.realm]);
                continue;
            }
            for file in place.source.names_under(FOLDER).map_err(complain).unwrap_or_default() {
                let name = file[FOLDER.len()..].replace('.', "/");
                let Ok(Some(service)) = session.load(world.loaders[place.realm], &name) else { continue };
                let Some(text) = place.source.read(&file).map_err(complain).unwrap_or_default() else { continue };
                let text = String::from_utf8_lossy(&text);
                let listing = Listing { service, place, file: &file, catalog: &catalog };
                let providers = provider::names(&text).map(|line| listing.provider(&mut session, line));
                services.of(service, world).extend(providers);
            }
        }
        services
    }

    fn of(&mut self, service: Class<A>, world: &World<'_, A>) -> &mut Vec<Provider<A>> {
        if world.is_jdk(service) && !self.has(service) {
            self.in_jdk.entry(service.package()).or_default().push(service);
        }
        self.providers.entry(service.id()).or_default()
    }

    /// The providers in a module's descriptor, which its compiler has checked. Its service files are ignored.
    fn add_declared(&mut self, session: &mut Session<'_, A>, module: &Descriptor, loader: Loader<A>) {
        for (service, providers) in &module.provides {
            let Ok(Some(service)) = session.load(loader, service) else { continue };
            let world = session.world;
            let provider = |name: &String| match session.load(loader, name) {
                Ok(class) => {
                    let class = class?;
                    let factory = class.methods().find(|it| it.is_static() && it.name() == "provider");
                    factory.or_else(|| class.declared_method(Signature::of("<init>", "()V"))).map(Ok)
                }
                Err(error) => Some(Err(Problem::met(error, Stage::Resolve, || Party::of(service)))),
            };
            self.of(service, world).extend(providers.iter().filter_map(provider));
        }
    }

    pub(super) fn has(&self, class: Class<A>) -> bool {
        self.providers.contains_key(&class.id())
    }

    /// The services that a call to a class of the JDK may look up.
    pub(super) fn looked_up_by(&self, class: Class<A>) -> impl Iterator<Item = Class<A>> {
        self.in_jdk.get(&class.package()).into_iter().flatten().copied()
    }
}

/// One service file.
struct Listing<'a, 'world, A: Attachments> {
    service: Class<A>,
    place: &'a Input,
    file: &'a str,
    catalog: &'a Catalog<'world, A>,
}

impl<A: Attachments> Listing<'_, '_, A> {
    fn provider(&self, session: &mut Session<'_, A>, name: &str) -> Provider<A> {
        let absent = Party { name: name.trim_start_matches('\u{feff}').to_owned(), source: None };
        if name.starts_with('\u{feff}') {
            return Err(self.problem(
                absent,
                "after a byte order mark, which ServiceLoader refuses",
                "Save the file without the mark.",
            ));
        }
        if !name.chars().all(|c| !c.is_ascii() || c.is_ascii_alphanumeric() || "._$".contains(c)) {
            return Err(self.problem(absent, "which is no class name", "Give one class name on each line."));
        }
        let loaded = session.load(session.world.loaders[self.place.realm], &absent.internal_name());
        let Some(class) = loaded.map_err(|error| Problem::met(error, Stage::Resolve, || self.party()))? else {
            let advice = provider::absent(self.file, &self.place.label, &absent, self.catalog);
            return Err(self.advised(absent, advice));
        };
        let constructor =
            class.declared_method(Signature::of("<init>", "()V")).filter(|constructor| constructor.is_public());
        let flaw = match constructor {
            _ if !class.is_subtype_of(self.service) => "which is not a subtype of the service",
            _ if class.is_abstract() => "which is abstract",
            _ if !class.is_public() => "which is not public",
            None => "which has no public constructor without arguments",
            Some(constructor) => return Ok(constructor),
        };
        Err(self.problem(
            Party::of(class),
            flaw,
            "Correct the line, or use a version of the provider that was built for this service.",
        ))
    }

    /// The service, in the jar that has the file.
    fn party(&self) -> Party {
        Party { name: self.service.java_name(), source: Some(self.place.label.clone()) }
    }

    fn problem(&self, target: Party, flaw: &str, fix: &str) -> Arc<Problem> {
        let advice = provider::flawed(self.file, &self.place.label, &target, flaw, fix);
        self.advised(target, advice)
    }

    fn advised(&self, target: Party, advice: Advice) -> Arc<Problem> {
        let subject =
            Subject { error: "ServiceConfigurationError".into(), from: Some(self.party()), target, member: None };
        Problem::given(subject, Stage::Resolve, advice)
    }
}
