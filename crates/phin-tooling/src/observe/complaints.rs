//! What is behind an uncaught exception that the class library has made itself, as its message tells.

use phin_diagnose::story::{Incident, NativeTrouble, Refusal, Site, Trouble};
use phin_linker::LoaderKind;
use phin_linker::error::ClassInfo;
use phin_runtime::jdk::inspect::{self, Complaint};
use phin_runtime::prelude::*;
use phin_runtime::{backtrace, exceptions};

use super::incidents::incident;
use super::{observer, retention, sites};

/// The class that a loader has refused is among this many of the latest requests.
const MAX_SUSPECTS: usize = 256;

pub(super) fn incident_in_library(env: &mut Env, exception: Local) -> Option<Incident> {
    let message = exceptions::exception_message(env, exception).unwrap_or_default();
    let complaint = inspect::complaint(env.class_of(exception), &message)?;
    let frames = backtrace::backtrace_frames(env, exception).into_iter();
    let frame = sites::program_frame(frames.filter(|frame| !inspect::is_go_between(frame.method.holder())));
    let from = frame.map(|frame| sites::frame_site(env, frame));
    let mut asked = None;
    let refused = |refusal| {
        let requests = observer().requests.lock();
        let suspects = requests.newest_first().take(MAX_SUSPECTS).map(|it| (it.name.clone(), it.loader.clone()));
        Trouble::Refused { refusal, suspects: suspects.collect() }
    };
    let trouble = match complaint {
        Complaint::AbsentProvider { service, provider } => {
            Trouble::AbsentProvider { service: service.to_owned(), provider: provider.to_owned() }
        }
        Complaint::Namesakes(name) => {
            let classes = vm().registry.classes().into_iter().filter(|class| class.java_name() == name);
            Trouble::Namesakes(Some(classes.map(ClassInfo::of).collect::<Vec<_>>()).filter(|all| all.len() > 1)?)
        }
        Complaint::NotFound(name) => {
            let request = observer().requests.lock().newest_first().find(|request| request.name == name).cloned();
            asked = request.as_ref().map(|request| request.loader.clone());
            Trouble::NotFound { name: name.to_owned(), context_of: request.and_then(|request| request.context_of) }
        }
        Complaint::Sealed(package) => refused(Refusal::Sealed { package: package.to_owned() }),
        Complaint::OtherSigners(class) => refused(Refusal::OtherSigners { class: class.to_owned() }),
        Complaint::StaleSignature => refused(Refusal::StaleSignature),
        Complaint::Misfit { given, needed } => Trouble::Misfit { given: given.to_owned(), needed: needed.to_owned() },
        Complaint::Bootstrap => {
            let cause = exceptions::exception_cause(env, exception)?;
            Trouble::Bootstrap { failure: super::incidents::describe(env, cause) }
        }
        Complaint::LibraryTaken(path) => Trouble::Native(taken(env, path)?),
        Complaint::NoLibrary { name, folders } => {
            Trouble::Native(NativeTrouble::NoLibrary { name: name.to_owned(), folders: folders.map(str::to_owned) })
        }
        Complaint::UnusableLibrary => Trouble::Native(NativeTrouble::Unusable { message }),
        Complaint::NoNativeMethod => Trouble::Native(unbound(env, from.as_ref()?)),
    };
    let incident = incident(env, trouble, from, None);
    Some(Incident { loader: asked.unwrap_or(incident.loader), ..incident })
}

/// Each loader that has loaded native libraries of the program's, with their paths.
fn native_libraries(env: &Env) -> Vec<(Loader, Vec<String>)> {
    let is_programs = |loader: &Loader| matches!(loader.kind(), LoaderKind::Application | LoaderKind::User);
    let with_libraries = |loader| Some((loader, inspect::libraries_of_loader(sites::loader_object(env, loader)?)));
    let all = vm().registry.loaders().into_iter().filter(is_programs).filter_map(with_libraries);
    all.filter(|(_, libraries)| !libraries.is_empty()).collect()
}

fn taken(env: &mut Env, path: &str) -> Option<NativeTrouble> {
    let (owner, _) = native_libraries(env).into_iter().find(|(_, libraries)| libraries.iter().any(|it| it == path))?;
    let owner = sites::profile(env, owner).clone();
    let survivor = retention::survivors(env).into_iter().find(|survivor| survivor.loader == owner);
    Some(NativeTrouble::Taken { path: path.to_owned(), owner, survivor })
}

fn unbound(env: &Env, method: &Site) -> NativeTrouble {
    let named = |(loader, libraries): (Loader, _)| (sites::profile(env, loader).clone(), libraries);
    NativeTrouble::Unbound { method: method.clone(), libraries: native_libraries(env).into_iter().map(named).collect() }
}
