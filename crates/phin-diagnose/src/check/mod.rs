//! The whole-class-path check.
//!
//! `inputs` opens the archives as the loaders that they imply, and `world` is the host through which the virtual
//! machine's loader reads them. In `program` each class gets its turn: it is loaded, verified and `scan`ned, which
//! resolves its references and keeps a `summary` with the `guard`s that handlers and `probe`s give. `reach` then walks
//! the summaries from the entry points, and through what `frameworks` read. `evidence` adds what the jars declare,
//! `verdict` weighs the two, and `findings` words the result, in the terms of the user's `project`.

pub(crate) mod baseline;
mod conflict;
mod evidence;
mod examine;
mod findings;
mod frameworks;
mod guard;
mod inputs;
mod lines;
pub(crate) mod options;
mod probe;
mod problem;
mod program;
mod project;
mod reach;
pub(crate) mod report;
mod scan;
mod services;
mod single;
mod summary;
mod verdict;
mod world;

use std::time::{Duration, Instant};

use inputs::{Inputs, PLATFORM, define_modules};
use phin_classfile::Release;
use phin_classpath::Jdk;
use phin_linker::{Attachments, Scoped};
use phin_loader::{Config, Registry, Verification, scoped};
use program::Program;
use reach::{Entries, Reach};
pub use single::{ClassVisitor, with_class};
use world::World;

use crate::{CheckError, Options, Report};

/// How many classes may wait for their supertypes at once. Real hierarchies are under 30 deep.
pub const MAX_HIERARCHY_DEPTH: usize = 2048;
/// Room for that many, without optimization too. Only what is used becomes resident.
const STACK_BYTES: usize = 32 << 20;

/// Checks the inputs and class path of `options` against `jdk`.
///
/// `progress` is called from any thread with the number of classes done and their total.
pub fn check(jdk: &Jdk, options: &Options, progress: &(dyn Fn(usize, usize) + Sync)) -> Result<Report, CheckError> {
    let threads = rayon::ThreadPoolBuilder::new().num_threads(options.threads).stack_size(STACK_BYTES).build()?;
    threads.install(|| {
        let mut clock = Clock { last: Instant::now(), timings: Vec::new() };
        let inputs = Inputs::open(jdk, options)?.listed();
        clock.lap("open and index");
        // The JDK's classes are only loaded. A jmod that replaces one of its modules is verified like any input.
        let config = Config { verification: Verification::All, ..Config::new(Release(jdk.feature() as u16)) };
        if options.leaks {
            let (inputs, registry) = (Box::leak(Box::new(inputs)), Registry::<Scoped<'_>>::new(config));
            return run(jdk, inputs, &registry, options, progress, clock);
        }
        scoped(config, |registry| run(jdk, &inputs, registry, options, progress, clock))
    })
}

struct Clock {
    last: Instant,
    timings: Vec<(&'static str, Duration)>,
}

impl Clock {
    fn lap(&mut self, step: &'static str) {
        self.timings.push((step, std::mem::replace(&mut self.last, Instant::now()).elapsed()));
    }
}

fn run<A: Attachments>(
    jdk: &Jdk,
    inputs: &Inputs,
    registry: &Registry<A>,
    options: &Options,
    progress: &(dyn Fn(usize, usize) + Sync),
    mut clock: Clock,
) -> Result<Report, CheckError> {
    let classes = inputs.checked_realms().map(|realm| inputs.realms[realm].classes.len()).sum();
    if classes == 0 && inputs.modules.faults.is_empty() {
        return Err(CheckError::NoClasses([&inputs.unreadable[..], &inputs.skipped].concat()));
    }
    let world = World::new(inputs, registry);
    define_modules(inputs, &world.loaders, options)?;
    let entries = Entries::find(&world, options)?;
    clock.lap("define modules");
    let mut program = Program::examine(&world, options.through, progress);
    clock.lap("load, verify and resolve");
    program.settle_probes(&world);
    clock.lap("follow probes");
    let reach = Reach::from_entries(&world, &program, &entries)?;
    clock.lap("find what is reachable");
    let (findings, unlinkable) =
        (findings::findings(&world, &program, reach, options), findings::unlinkable(&world, &program));
    clock.lap("explain");
    if options.leaks {
        std::mem::forget(program);
    }
    Ok(Report {
        version: 1,
        jdk: jdk.version().to_owned(),
        classes,
        sources: inputs.places.iter().filter(|place| place.realm != PLATFORM).count(),
        entry_points: entries.descriptions,
        findings,
        baselined: 0,
        stale: Vec::new(),
        unlinkable,
        unreadable: inputs.unreadable.iter().cloned().chain(std::mem::take(&mut *world.unreadable.lock())).collect(),
        skipped: inputs.skipped.clone(),
        timings: clock.timings,
    })
}
