//! The thread that follows a plan on a second processor. It loads, translates and links, and initializes nothing.

use phin_interpreter::Linked;
use phin_linker::Reason;

use super::is_in_base;
use super::plan::{Entry, Plan};
use crate::classes::LoaderHost;
use crate::prelude::*;
use crate::threads;

/// How many steps to leave to `main` on finding that it has got ahead, so that the two stop wanting the same one.
const LEAD: usize = 64;

pub(super) fn spawn(plan: Plan) {
    let run = move |env: &mut Env| _ = follow(env, &plan);
    // Without the thread, `main` does the work itself.
    _ = Env::new(threads::java_stack_bytes(0)).and_then(|env| threads::spawn(env, "warm-up".into(), run));
}

/// Gives up at the first step that fails.
fn follow(env: &mut Env, plan: &Plan) -> Option<()> {
    let (registry, mut classes, mut skipped) = (&vm().registry, Vec::<Class>::new(), 0);
    for entry in plan.entries() {
        env.poll();
        let class_at = |number: u16| classes.get(usize::from(number)).copied();
        let is_ahead = match entry {
            Entry::Load(name) => {
                let load =
                    |env: &mut Env| registry.try_load(&mut LoaderHost(env), registry.boot(), name, Reason::Vm.into());
                // Only the JDK's own bytecode may be translated before it is verified.
                classes.push(env.scope(load).ok()?.filter(|&class| is_in_base(class))?);
                true
            }
            _ if skipped > 0 => {
                skipped -= 1;
                true
            }
            Entry::Translate { class, method } => env.translate_ahead(class_at(class)?.method_at(method)?),
            Entry::Link { class, method, site, receiver } => {
                let (method, receiver) = (class_at(class)?.method_at(method)?, receiver.and_then(class_at));
                env.scope(|env| env.link_ahead(Linked { method, site: site.into(), receiver })).ok()?
            }
        };
        if !is_ahead {
            skipped = LEAD;
        }
    }
    Some(())
}
