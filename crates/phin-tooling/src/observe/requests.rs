//! The latest requests for classes. An exception that a loader has made in Java names the class, and not the loader.

use std::collections::VecDeque;
use std::sync::Arc;

use phin_diagnose::story::LoaderProfile;
use phin_linker::ThreadId;
use phin_runtime::classes;
use phin_runtime::prelude::*;

use super::{observer, sites};

/// A framework may load this many classes while it reports a failure.
const MAX_KEPT: usize = 4096;
/// Other threads may ask for this many classes while one request goes from a loader to its parent.
const MAX_INTERLEAVED: usize = 16;

#[derive(Clone)]
pub(super) struct Request {
    pub name: String,
    /// The loader that was asked first.
    pub loader: Arc<LoaderProfile>,
    /// The name of the asking thread, if that loader is its context class loader.
    pub context_of: Option<String>,
    thread: ThreadId,
    /// The number of the loader that the request goes to next.
    next: Option<u32>,
}

#[derive(Default)]
pub(super) struct Requests(VecDeque<Request>);

impl Requests {
    pub fn newest_first(&self) -> impl Iterator<Item = &Request> {
        self.0.iter().rev()
    }
}

/// A loader that does not have the class yet has been asked for it.
pub(super) fn record(env: &Env, loader: Option<Local>, name: &str) {
    let (profile, thread) = (sites::profile(env, classes::loader_of(env, loader)), env.platform.id);
    let next = profile.parent.as_ref().map(|parent| parent.id);
    let requests = &mut observer().requests.lock().0;
    let last = requests.iter_mut().rev().take(MAX_INTERLEAVED).find(|request| request.thread == thread);
    if let Some(delegated) = last.filter(|last| last.next == Some(profile.id) && last.name == name) {
        delegated.next = next;
        return;
    }
    let context = env.load(env.current_thread).and_then(jdk::inspect::context_loader);
    let context_of = (context == loader.map(|loader| env.obj(loader))).then(|| sites::thread_name(env, env));
    if requests.len() == MAX_KEPT {
        requests.pop_front();
    }
    requests.push_back(Request { name: name.to_owned(), loader: profile.clone(), context_of, thread, next });
}
