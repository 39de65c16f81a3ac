//! Memory pools and collectors. The heap is one pool, since its generations share their room; class metadata is the other.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use phin_classfile::Mutf8;
use phin_heap::{Collections, Global};
use phin_linker::Reason;
use phin_natives::{Native, Unused, native};
use phin_runtime::classes;
use phin_runtime::prelude::*;

const MINOR: &str = "Scavenge";
const FULL: &str = "Compact";
/// For a limit that there is not, and a threshold that cannot be set.
const UNDEFINED: i64 = -1;

pub(super) static MEMORY: &[Native] = &[
    native!("getMemoryPools0", |env: &mut Env| pools(env)
        .and_then(|all| env.new_array_with(&jdk::pool_bean::CLASS, all))),
    native!("getMemoryManagers0", |env: &mut Env| managers(env, 0)),
    native!("getMemoryUsage0", |env: &mut Env, _: Unused, is_heap: bool| Usage::now(is_heap).to_object(env)),
    native!("setVerboseGC", |env: &mut Env, _: Unused, on: bool| {
        super::process::keep_logging(env, vm().options.diagnostics.verbose_gc, on)
    }),
];

pub(super) static POOL: &[Native] = &[
    native!("getUsage0", |env: &mut Env, pool: Local| Usage::now(is_heap(env, pool)).to_object(env)),
    native!("getPeakUsage0", |env: &mut Env, pool: Local| Usage::peak(is_heap(env, pool)).to_object(env)),
    native!("resetPeakUsage0", |env: &mut Env, pool: Local| peak_of(is_heap(env, pool)).store(0, Ordering::Relaxed)),
    // Null says that the pool does not keep it.
    native!("getCollectionUsage0", |_: &mut Env| Option::<Local>::None),
    // Only a full collection unloads classes.
    native!("getMemoryManagers0", |env: &mut Env, pool: Local| managers(env, usize::from(!is_heap(env, pool)))),
];

pub(super) static COLLECTOR: &[Native] = &[
    native!("getMemoryPools0", |env: &mut Env, collector: Local| {
        let (pools, count) = (pools(env)?, if is_full(env, collector) { 2 } else { 1 });
        env.new_array_with(&jdk::pool_bean::CLASS, &pools[..count])
    }),
    native!("getCollectionCount", |env: &mut Env, collector: Local| collections(env, collector).count as i64),
    native!("getCollectionTime", |env: &mut Env, collector: Local| collections(env, collector).time.as_millis() as i64),
    // Single collections are not described, which the interface allows. Listeners are accepted, and hear nothing.
    native!("getNumGcExtAttributes", |_: &mut Env| 0),
    native!("fillGcAttributeInfo", |_: &mut Env| ()),
    native!("getLastGcInfo0", |_: &mut Env| Option::<Local>::None),
    native!("setNotificationEnabled", |_: &mut Env| ()),
];

/// The most bytes that a pool has been seen to use.
fn peak_of(is_heap: bool) -> &'static AtomicUsize {
    &super::management().peaks[usize::from(is_heap)]
}

/// The heap's use falls only in a collection, so its peaks are where those begin.
pub(crate) fn note_heap_use(bytes: usize) {
    peak_of(true).fetch_max(bytes, Ordering::Relaxed);
}

struct Usage {
    used: usize,
    committed: usize,
    max: i64,
}

impl Usage {
    fn now(is_heap: bool) -> Self {
        let heap = vm().heap.statistics();
        match is_heap {
            true => Self { used: heap.used.min(heap.committed), committed: heap.committed, max: heap.max as i64 },
            false => Self { used: heap.charged, committed: heap.charged, max: UNDEFINED },
        }
    }

    fn peak(is_heap: bool) -> Self {
        let now = Self::now(is_heap);
        let used = peak_of(is_heap).fetch_max(now.used, Ordering::Relaxed).max(now.used).min(now.max as usize);
        Self { used, committed: now.committed.max(used), ..now }
    }

    fn to_object(&self, env: &mut Env) -> JavaResult<Local> {
        env.construct(&jdk::memory_usage::NEW, &[0, self.used as i64, self.committed as i64, self.max].map(Value::Long))
    }
}

fn is_heap(env: &Env, pool: Local) -> bool {
    env.get::<u8>(pool, &jdk::memory_pool::IS_HEAP) != 0
}

fn is_full(env: &Env, collector: Local) -> bool {
    env.get_ref(collector, &jdk::memory_manager::NAME).is_some_and(|name| env.text(name) == FULL)
}

fn collections(env: &Env, collector: Local) -> Collections {
    let heap = vm().heap.statistics();
    if is_full(env, collector) { heap.full } else { heap.minor }
}

/// Each bean is made once, since programs compare them.
fn beans(
    env: &mut Env,
    made: &'static OnceLock<[Global; 2]>,
    make: fn(&mut Env, bool) -> JavaResult<Local>,
) -> JavaResult<&'static [Global; 2]> {
    if let Some(beans) = made.get() {
        return Ok(beans);
    }
    let beans = [make(env, true)?, make(env, false)?];
    Ok(made.get_or_init(|| beans.map(|bean| env.new_global(bean))))
}

fn pools(env: &mut Env) -> JavaResult<&'static [Global; 2]> {
    beans(env, &super::management().pools, |env, is_heap| {
        let name = env.new_string(if is_heap { "Heap" } else { "Metaspace" })?;
        env.construct(&jdk::memory_pool::NEW, &[name.into(), is_heap.into(), UNDEFINED.into(), UNDEFINED.into()])
    })
}

/// The minor collector and the full one, from `first` on.
fn managers(env: &mut Env, first: usize) -> JavaResult<Local> {
    let collectors = beans(env, &super::management().collectors, |env, is_minor| {
        // The subclass is in a module that the program may not have.
        let extended = Mutf8::from_ascii(jdk::extended_collector::CLASS.name());
        let extended =
            classes::ask(env, |registry, host| registry.try_load(host, registry.boot(), extended, Reason::Vm.into()))?;
        let name = env.new_string(if is_minor { MINOR } else { FULL })?;
        env.construct(
            if extended.is_some() { &jdk::extended_collector::NEW } else { &jdk::collector::NEW },
            &[name.into()],
        )
    })?;
    env.new_array_with(&jdk::manager_bean::CLASS, &collectors[first..])
}
