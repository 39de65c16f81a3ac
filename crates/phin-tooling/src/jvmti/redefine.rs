//! Redefining and retransforming classes. Either all the classes of a request change, or none does.

use parking_lot::{Condvar, Mutex};
use phin_linker::{Error as LinkError, ForbiddenChange, OwnedFile, ThreadId};
use phin_loader::Refusal;
use phin_runtime::Candidate;
use phin_runtime::classes::{self, LoaderHost};
use phin_runtime::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::error::Error;
use super::marks;
use super::transform::{self, Occasion};
use crate::observe;

/// The classes that are being changed, each with the thread that does so.
#[derive(Default)]
struct Claims {
    owners: Mutex<FxHashMap<Class, ThreadId>>,
    released: Condvar,
}

pub(super) fn is_modifiable(class: Class) -> bool {
    class.file().is_some() && !class.is_hidden() && !jdk::continuation::CLASS.is(class)
}

/// Each class comes with its new file, or with none to be retransformed. The caller keeps the classes loaded.
pub(super) fn redefine(env: &mut Env, agent: &str, requests: Vec<(Class, Option<Vec<u8>>)>) -> Result<(), Error> {
    if !requests.iter().all(|&(class, _)| is_modifiable(class)) {
        return Err(Error::UNMODIFIABLE_CLASS);
    }
    let claimed = claim(env, requests.iter().map(|&(class, _)| class).collect());
    let checked = requests.into_iter().map(|(class, bytes)| env.scope(|env| prepare(env, class, bytes)));
    let outcome = checked.collect::<Result<Vec<_>, _>>().and_then(|changes| commit(env, agent, changes));
    let claims = vm().state::<Claims>();
    claims.owners.lock().retain(|class, _| !claimed.contains(class));
    claims.released.notify_all();
    outcome
}

/// Waits until no other thread is changing any of the classes. Otherwise the older of two results might be the one to stay.
/// Returns those that this thread did not have already, since a transformer may redefine classes too.
fn claim(env: &mut Env, mut wanted: FxHashSet<Class>) -> FxHashSet<Class> {
    let (claims, own) = (vm().state::<Claims>(), env.platform.id);
    env.blocking(|| {
        let mut owners = claims.owners.lock();
        let is_taken =
            |owners: &mut FxHashMap<_, _>| wanted.iter().any(|it| owners.get(it).is_some_and(|&by| by != own));
        claims.released.wait_while(&mut owners, is_taken);
        wanted.retain(|&class| owners.insert(class, own).is_none());
    });
    wanted
}

struct Change {
    class: Class,
    /// `None` if the class has this very file already.
    file: Option<OwnedFile>,
    /// What the next retransformation is to start from, if that is not the file.
    base: Option<Vec<u8>>,
}

fn prepare(env: &mut Env, class: Class, given: Option<Vec<u8>>) -> Result<Change, Error> {
    let occasion = if given.is_some() { Occasion::Redefining(class) } else { Occasion::Retransforming(class) };
    let bytes = given.unwrap_or_else(|| transform::base_of(class));
    let protection_domain = classes::protection_domain(env, class);
    let candidate = Candidate { loader: class.loader(), name: Some(class.name()), protection_domain };
    let outcome = transform::offer(env, candidate, occasion, &bytes).map_err(|thrown| env.catch(thrown));
    let outcome = outcome.map_err(|_| Error::INTERNAL)?;
    let (bytes, base) = (outcome.bytes.unwrap_or(bytes), outcome.base);
    if bytes == transform::bytes_of(class) && class.phase() != phin_linker::Phase::Erroneous {
        return Ok(Change { class, file: None, base });
    }
    let file = vm().registry.check_edition(&mut LoaderHost(env), class, bytes).map_err(error_for)?;
    Ok(Change { class, file: Some(file), base })
}

fn error_for(refusal: Refusal<Local>) -> Error {
    match refusal {
        Refusal::Erroneous => Error::INVALID_CLASS,
        Refusal::WrongName => Error::NAMES_DONT_MATCH,
        Refusal::Linkage(LinkError::Linkage(error, _)) => match error.java_class().rsplit('/').next() {
            Some("UnsupportedClassVersionError") => Error::UNSUPPORTED_VERSION,
            Some("ClassFormatError") => Error::INVALID_CLASS_FORMAT,
            _ => Error::FAILS_VERIFICATION,
        },
        Refusal::Linkage(LinkError::Thrown(_)) => Error::FAILS_VERIFICATION,
        Refusal::Change(ForbiddenChange::Supertypes) => Error::UNSUPPORTED_REDEFINITION_HIERARCHY_CHANGED,
        Refusal::Change(ForbiddenChange::ClassFlags) => Error::UNSUPPORTED_REDEFINITION_CLASS_MODIFIERS_CHANGED,
        Refusal::Change(ForbiddenChange::Attribute) => Error::UNSUPPORTED_REDEFINITION_CLASS_ATTRIBUTE_CHANGED,
        Refusal::Change(ForbiddenChange::Fields) => Error::UNSUPPORTED_REDEFINITION_SCHEMA_CHANGED,
        Refusal::Change(ForbiddenChange::MethodFlags) => Error::UNSUPPORTED_REDEFINITION_METHOD_MODIFIERS_CHANGED,
        Refusal::Change(ForbiddenChange::AddedMethod) => Error::UNSUPPORTED_REDEFINITION_METHOD_ADDED,
        Refusal::Change(ForbiddenChange::DeletedMethod) => Error::UNSUPPORTED_REDEFINITION_METHOD_DELETED,
    }
}

fn commit(env: &mut Env, agent: &str, changes: Vec<Change>) -> Result<(), Error> {
    let mut editions = Vec::new();
    for Change { class, file, base } in changes {
        marks::redefined(env, class);
        transform::forget_base(class.loader(), transform::bytes_of(class));
        let bytes = file.as_ref().map_or(transform::bytes_of(class), |file| file.get().bytes());
        base.into_iter().for_each(|base| transform::keep_base(class.loader(), bytes, base));
        editions.extend(file.map(|file| (class, file)));
    }
    let changed: Vec<Class> = editions.iter().map(|&(class, _)| class).collect();
    env.scope(|env| {
        classes::add_editions(env, editions).map_err(|thrown| env.catch(thrown)).or(Err(Error::OUT_OF_MEMORY))
    })?;
    changed.into_iter().for_each(|class| observe::redefined(class, agent));
    Ok(())
}
