//! Initialization (JVMS 5.5). The class's phase stands in for the initialization lock, so only a thread that has to
//! wait takes a real one.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use phin_linker::error::ClassInfo;
use phin_linker::{Attachments, Cause, Class, Error, ExceptionKind, LinkageFault, Phase, Reason, Result, ThreadId};
use rustc_hash::FxHashSet;

use crate::{Event, Executor, Registry};

/// How long a thread waits before it tells its host.
const PATIENCE: Duration = Duration::from_millis(200);

/// How far a class is when the current thread may go on to use it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readiness {
    /// It is initialized, so any thread may use it without asking again.
    Initialized,
    /// This thread is initializing it. Other threads must still wait, so the barrier has to stay.
    InProgress,
}

/// A thread that is waiting for another to initialize a class. [`Class::initializer`] is the other.
pub struct Wait<A: Attachments> {
    /// The waiting thread.
    pub thread: ThreadId,
    /// The class.
    pub class: Class<A>,
    /// Why the thread needs it.
    pub cause: Cause,
}

pub(crate) struct Waits<A: Attachments> {
    waiting: Mutex<Vec<Wait<A>>>,
    ended: Condvar,
}

impl<A: Attachments> Default for Waits<A> {
    fn default() -> Self {
        Self { waiting: Mutex::default(), ended: Condvar::new() }
    }
}

impl<A: Attachments> Waits<A> {
    fn wait(&self, host: &mut impl Executor<A>, wait: Wait<A>) {
        let Wait { thread, class, .. } = wait;
        let is_pending = || class.phase() == Phase::Initializing;
        self.waiting.lock().push(wait);
        loop {
            host.blocking(class, || {
                _ = self.ended.wait_while_for(&mut self.waiting.lock(), |_| is_pending(), PATIENCE)
            });
            if !is_pending() {
                break;
            }
            host.still_waiting();
        }
        self.waiting.lock().retain(|wait| wait.thread != thread);
    }

    fn end(&self, class: Class<A>, phase: Phase) {
        class.advance(phase);
        if self.waiting.lock().iter().any(|wait| wait.class == class) {
            self.ended.notify_all();
        }
    }
}

impl<A: Attachments> Registry<A> {
    /// Links and initializes a class, or waits for the thread that is doing so.
    #[inline]
    pub fn initialize<H: Executor<A>>(
        &self,
        host: &mut H,
        class: Class<A>,
        cause: Cause,
    ) -> Result<Readiness, H::Exception> {
        if class.is_initialized() { Ok(Readiness::Initialized) } else { self.initialize_ancestry(host, class, cause) }
    }

    /// The threads that are waiting for an initialization right now.
    pub fn initialization_waits(&self) -> Vec<Wait<A>> {
        self.waits.waiting.lock().iter().map(|&Wait { thread, class, cause }| Wait { thread, class, cause }).collect()
    }

    /// The specification recurses into the superclass. This claims classes upward and then runs them downward, which
    /// is the same order without the stack.
    fn initialize_ancestry<H: Executor<A>>(
        &self,
        host: &mut H,
        class: Class<A>,
        cause: Cause,
    ) -> Result<Readiness, H::Exception> {
        self.link(host, class)?;
        if let Some(readiness) = self.claim(host, class, cause)? {
            return Ok(readiness);
        }
        let mut claimed = vec![class];
        let mut outcome = self.claim_superclasses(host, &mut claimed);
        while let Some(class) = claimed.pop() {
            outcome = self.complete(host, class, outcome);
        }
        outcome.map(|()| Readiness::Initialized)
    }

    /// Steps 1 to 6. Returns `None` if the class is now this thread's to initialize.
    fn claim<H: Executor<A>>(
        &self,
        host: &mut H,
        class: Class<A>,
        cause: Cause,
    ) -> Result<Option<Readiness>, H::Exception> {
        let thread = host.thread();
        if class.claim_initialization(thread) {
            class.record_initialization(cause);
            host.event(Event::Initializing { class, cause });
            return Ok(None);
        }
        if class.phase() == Phase::Initializing {
            if class.initializer() == Some(thread) {
                return Ok(Some(Readiness::InProgress));
            }
            self.waits.wait(host, Wait { thread, class, cause });
        }
        if class.is_initialized() {
            return Ok(Some(Readiness::Initialized));
        }
        Err(Error::Linkage(
            self.error(LinkageFault::Erroneous { class: ClassInfo::of(class) }),
            host.initialization_error(class),
        ))
    }

    /// The end of step 6 and the first half of step 7, for the last of `claimed` and each class that this adds to it.
    fn claim_superclasses<H: Executor<A>>(
        &self,
        host: &mut H,
        claimed: &mut Vec<Class<A>>,
    ) -> Result<(), H::Exception> {
        while let Some(&class) = claimed.last() {
            host.prepare_statics(class).map_err(Error::Thrown)?;
            let Some(superclass) = class.superclass().filter(|_| !class.is_interface()) else { break };
            if superclass.is_initialized()
                || self.claim(host, superclass, Cause::by(Reason::Supertype, class))?.is_some()
            {
                break;
            }
            claimed.push(superclass);
        }
        Ok(())
    }

    /// The rest of step 7, and steps 9 to 12. `above` is how initializing the superclass went.
    fn complete<H: Executor<A>>(
        &self,
        host: &mut H,
        class: Class<A>,
        above: Result<(), H::Exception>,
    ) -> Result<(), H::Exception> {
        let supertypes = above.and_then(|()| self.initialize_superinterfaces(host, class));
        let runs_own = supertypes.is_ok();
        let outcome = supertypes.and_then(|()| {
            class
                .class_initializer()
                .map_or(Ok(()), |initializer| host.run_initializer(initializer).map_err(Error::Thrown))
        });
        if let Err(error) = &outcome {
            host.initialization_failed(class, error);
        }
        self.waits.end(class, if outcome.is_ok() { Phase::Initialized } else { Phase::Erroneous });
        host.event(Event::Initialized { class, succeeded: outcome.is_ok() });
        match outcome {
            Err(Error::Thrown(thrown))
                if runs_own
                    && matches!(host.classify(&thrown), ExceptionKind::Exception | ExceptionKind::ClassNotFound) =>
            {
                Err(Error::Thrown(host.wrap_initializer_exception(thrown)))
            }
            outcome => outcome,
        }
    }

    /// Those that declare default methods, each after its own superinterfaces, in the order of declaration.
    fn initialize_superinterfaces<H: Executor<A>>(&self, host: &mut H, class: Class<A>) -> Result<(), H::Exception> {
        let is_pending = |interface: &Class<A>| interface.declares_default_methods() && !interface.is_initialized();
        if class.is_interface() || !class.all_interfaces().iter().any(is_pending) {
            return Ok(());
        }
        let mut seen = FxHashSet::default();
        let mut path = vec![(class, class.interfaces().iter())];
        while let Some((current, remaining)) = path.last_mut() {
            let current = *current;
            if let Some(&next) = remaining.find(|next| next.has_default_methods() && seen.insert(**next)) {
                path.push((next, next.interfaces().iter()));
                continue;
            }
            path.pop();
            if is_pending(&current) {
                self.initialize(host, current, Cause::by(Reason::Supertype, class))?;
            }
        }
        Ok(())
    }
}
