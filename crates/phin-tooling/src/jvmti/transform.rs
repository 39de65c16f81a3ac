//! Passing a class file through the agents' transformers, and remembering what a retransformation starts from.

use std::borrow::Cow;
use std::ffi::CString;
use std::hash::{BuildHasher, RandomState};

use parking_lot::Mutex;
use phin_jni::Block;
use phin_linker::package_of;
use phin_runtime::prelude::*;
use phin_runtime::{Candidate, classes};
use rustc_hash::FxHashMap;

use super::capabilities::Can;
use super::environment::Environment;
use super::events::{self, Argument, Event};

#[derive(Clone, Copy)]
pub(super) enum Occasion {
    Loading,
    Redefining(Class),
    /// Only the agents that can retransform take part. What the others have done is in the class's base already.
    Retransforming(Class),
}

#[derive(Default)]
pub(super) struct Outcome {
    /// The new file, if an agent has made one.
    pub bytes: Option<Vec<u8>>,
    /// The file that the first agent that can retransform was given, if one of those has changed it.
    pub base: Option<Vec<u8>>,
}

/// The base of each class file that agents which can retransform have made, by its loader and the hash of its bytes. When
/// it is made, there is no class yet to keep it with.
#[derive(Default)]
struct Bases {
    hasher: RandomState,
    by_loader: Mutex<FxHashMap<Loader, FxHashMap<u64, Vec<u8>>>>,
}

fn bases() -> &'static Bases {
    vm().state()
}

pub(super) fn keep_base(loader: Loader, transformed: &[u8], base: Vec<u8>) {
    let key = bases().hasher.hash_one(transformed);
    bases().by_loader.lock().entry(loader).or_default().insert(key, base);
}

pub(super) fn forget_base(loader: Loader, transformed: &[u8]) {
    let key = bases().hasher.hash_one(transformed);
    bases().by_loader.lock().get_mut(&loader).map(|kept| kept.remove(&key));
}

/// A class that dies with its loader is being unloaded.
pub(super) fn unloaded(class: Class) {
    if Event::ClassFileLoadHook.may_be_wanted() && !class.arena().is_hidden() {
        bases().by_loader.lock().remove(&class.loader());
    }
}

/// The file whose code the class runs now.
pub(super) fn bytes_of(class: Class) -> &'static [u8] {
    class.newest_edition().file().expect("a class that can be modified has its file").bytes()
}

pub(super) fn base_of(class: Class) -> Vec<u8> {
    let key = bases().hasher.hash_one(bytes_of(class));
    let kept = bases().by_loader.lock().get(&class.loader()).and_then(|kept| kept.get(&key).cloned());
    kept.unwrap_or_else(|| bytes_of(class).into())
}

/// What agents make of the file of a class that is being loaded. They never see a hidden class.
#[inline]
pub(crate) fn transform(
    env: &mut Env,
    class: Candidate<'_>,
    bytes: Cow<'static, [u8]>,
) -> JavaResult<Cow<'static, [u8]>> {
    // A thread of the VM's that has no `Thread` cannot run an agent's Java code.
    if !Event::ClassFileLoadHook.may_be_wanted() || env.load(env.platform.object).is_none() {
        return Ok(bytes);
    }
    let Outcome { bytes: Some(changed), base } = offer(env, class, Occasion::Loading, &bytes)? else {
        return Ok(bytes);
    };
    base.into_iter().for_each(|base| keep_base(class.loader, &changed, base));
    Ok(changed.into())
}

pub(super) fn offer(env: &mut Env, class: Candidate<'_>, occasion: Occasion, bytes: &[u8]) -> JavaResult<Outcome> {
    let (redefined, is_for_all) = match occasion {
        Occasion::Loading => (None, true),
        Occasion::Redefining(class) => (Some(class), true),
        Occasion::Retransforming(class) => (Some(class), false),
    };
    let mut outcome = Outcome::default();
    let mut audience = events::audience(env, Event::ClassFileLoadHook);
    audience.sort_by_key(|agent| agent.can(Can::RETRANSFORM));
    for agent in audience.into_iter().filter(|agent| is_for_all || agent.can(Can::RETRANSFORM)) {
        let offered = outcome.bytes.as_deref().unwrap_or(bytes);
        let changed = env.scope(|env| offer_to(env, agent, class, redefined, offered));
        if changed.is_some() && agent.can(Can::RETRANSFORM) {
            outcome.base.get_or_insert_with(|| offered.into());
        }
        outcome.bytes = changed.or(outcome.bytes);
    }
    let module = class.name.map(|name| class.loader.module_of_package(package_of(name)));
    if let Some(module) = module.filter(|module| module.is_named() && outcome.bytes.is_some()) {
        let_module_read_agents(env, module)?;
    }
    Ok(outcome)
}

/// The modules that a thread is in the middle of letting read agents.
#[derive(Default)]
struct Unread(Vec<Module>);

/// New code will call the agent's, which a named module does not read. The library loads classes to change that, and
/// agents may transform those too, so their modules wait their turn.
fn let_module_read_agents(env: &mut Env, module: Module) -> JavaResult<()> {
    let waiting = &mut env.state::<Unread>().0;
    let is_nested = !waiting.is_empty();
    if !waiting.contains(&module) {
        waiting.push(module);
    }
    if is_nested {
        return Ok(());
    }
    let (mut outcome, mut done) = (Ok(()), 0);
    while let Some(&module) = env.state::<Unread>().0.get(done).filter(|_| outcome.is_ok()) {
        if let Some(object) = classes::module_object(env, module) {
            outcome = env.invoke(&jdk::modules::TRANSFORMED_BY_AGENT, &[object.into()]).map(drop);
        }
        done += 1;
    }
    env.state::<Unread>().0.clear();
    outcome
}

/// One agent's version of a class file, if it has one.
fn offer_to(
    env: &mut Env,
    agent: &Environment,
    class: Candidate<'_>,
    redefined: Option<Class>,
    bytes: &[u8],
) -> Option<Vec<u8>> {
    let name = class.name.and_then(|name| CString::new(name.as_bytes()).ok());
    let (mut new_length, mut new) = (0_i32, Block::<u8>::default());
    let arguments = [
        redefined.map_or(Argument::Object(None), Argument::Class),
        Argument::Object(classes::loader_object(env, class.loader)),
        Argument::Word(name.as_ref().map_or(0, |name| name.as_ptr() as u64)),
        Argument::Object(class.protection_domain),
        Argument::Word(i32::try_from(bytes.len()).ok()? as u64),
        Argument::Word(bytes.as_ptr() as u64),
        Argument::Word(&raw mut new_length as u64),
        Argument::Word(&raw mut new as u64),
    ];
    events::send(env, agent, Event::ClassFileLoadHook, &arguments);
    // SAFETY: An agent that gives a new class file gives its length too.
    (!new.buffer().is_null()).then(|| unsafe { new.buffer().to_vec(new_length) })
}
