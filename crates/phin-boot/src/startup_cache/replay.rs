//! The thread that follows a plan on a second processor. It loads, translates and links, and initializes nothing.

use phin_classfile::Mutf8;
use phin_classpath::Source;
use phin_interpreter::Linked;
use phin_linker::Reason;
use phin_runtime::classes::LoaderHost;
use phin_runtime::options::{Launch, LaunchMode};
use phin_runtime::prelude::*;
use phin_runtime::threads;

use super::is_in_base;
use super::plan::{Entry, Plan, check_of};

/// How many steps to leave to `main` on finding that it has got ahead, so that the two stop wanting the same one.
const LEAD: usize = 96;

pub(super) fn spawn(plan: Plan) {
    let run = move |env: &mut Env| {
        if !env.blocking(has_launcher_agent) {
            follow(env, &plan);
        }
    };
    // Without the thread, `main` does the work itself.
    _ = threads::spawn("warm-up", run);
}

/// Such an agent starts before `main`, and its transformers must see each class that the program is first to need.
fn has_launcher_agent() -> bool {
    let Launch::Main { mode: LaunchMode::Jar, what, .. } = &vm().options.launch else { return false };
    let Ok(jar) = Source::open(phin_runtime::system::bytes_of(what), vm().release()) else { return true };
    jar.manifest().is_some_and(|manifest| manifest.get("Launcher-Agent-Class").is_some())
}

/// The plan's classes by number. Each is loaded, or found, when it is first needed.
#[derive(Default)]
struct Classes<'a>(Vec<(Mutf8<'a>, [u16; 2], Option<Class>)>);

impl Classes<'_> {
    fn get(&mut self, env: &mut Env, number: usize) -> Option<Class> {
        let (name, check, class) = self.0.get_mut(number)?;
        if class.is_none() {
            let registry = &vm().registry;
            let loaded = registry.try_load(&mut LoaderHost(env), registry.boot(), *name, Reason::Vm.into());
            // Only the JDK's own bytecode may be translated before it is verified.
            *class = loaded.ok()?.filter(|&class| is_in_base(class) && check_of(class) == *check);
        }
        *class
    }

    /// Returns false if `main` has taken the step already.
    fn take_step(&mut self, env: &mut Env, entry: Entry<'_>) -> Option<bool> {
        match entry {
            Entry::Load { .. } => self.get(env, self.0.len() - 1).map(|_| true),
            Entry::Translate { class, method } => {
                let method = self.get(env, class.into())?.method_at(method)?;
                Some(env.translate_ahead(method))
            }
            Entry::Link { class, method, site, receiver } => {
                let method = self.get(env, class.into())?.method_at(method)?;
                let receiver = receiver.and_then(|class| self.get(env, class.into()));
                env.link_ahead(Linked { method, site: site.into(), receiver }).ok()
            }
        }
    }
}

/// Gives up at the first step that fails.
fn follow(env: &mut Env, plan: &Plan) -> Option<()> {
    let (mut classes, mut skipped) = (Classes::default(), 0);
    for entry in plan.entries() {
        if let Entry::Load { name, check } = entry {
            classes.0.push((name, check, None));
        }
        if skipped > 0 {
            skipped -= 1;
        } else if !env.scope(|env| classes.take_step(env, entry))? {
            skipped = LEAD;
        }
        env.poll();
    }
    Some(())
}
