//! Memory pools: the two generations, and class metadata.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use phin_heap::{Global, Pause};
use phin_natives::{Native, Unused, native};
use phin_runtime::prelude::*;

use super::collectors::{self, Collector};
use super::notifications::{self, Gauge};
use crate::log::{self, Topic};

/// For a limit that there is not, and a threshold that cannot be set.
const UNDEFINED: i64 = -1;

pub(super) static MEMORY: &[Native] = &[
    native!("getMemoryPools0", |env: &mut Env| beans_of(env, &Pool::ALL)),
    native!("getMemoryManagers0", |env: &mut Env| collectors::beans_of(env, &Collector::ALL)),
    native!("getMemoryUsage0", |env: &mut Env, _: Unused, is_heap: bool| {
        if is_heap { Usage::of_heap() } else { Pool::Metadata.usage() }.to_object(env)
    }),
    native!("setVerboseGC", |_: &mut Env, _: Unused, is_on: bool| log::set_verbose(Topic::Collection, is_on)),
];

pub(super) static POOL: &[Native] = &[
    native!("getUsage0", |env: &mut Env, pool: Local| Pool::of(env, pool).usage().to_object(env)),
    native!("getPeakUsage0", |env: &mut Env, pool: Local| Pool::of(env, pool).peak().to_object(env)),
    native!("resetPeakUsage0", |env: &mut Env, pool: Local| Pool::of(env, pool)
        .most_used()
        .store(0, Ordering::Relaxed)),
    native!("getCollectionUsage0", |env: &mut Env, pool: Local| {
        Pool::of(env, pool).usage_after_collection().map(|usage| usage.to_object(env)).transpose()
    }),
    native!("getMemoryManagers0", |env: &mut Env, pool: Local| {
        let pool = Pool::of(env, pool);
        let managers: Vec<Collector> = Collector::ALL.into_iter().filter(|it| it.pools().contains(&pool)).collect();
        collectors::beans_of(env, &managers)
    }),
    native!("setPoolUsageSensor", |env: &mut Env, pool: Local, sensor: Local| {
        notifications::set_sensor(env, Gauge::Usage(Pool::of(env, pool)), sensor)
    }),
    native!("setPoolCollectionSensor", |env: &mut Env, pool: Local, sensor: Local| {
        notifications::set_sensor(env, Gauge::AfterCollection(Pool::of(env, pool)), sensor)
    }),
    native!("setUsageThreshold0", |env: &mut Env, pool: Local, _: i64, bytes: i64| {
        notifications::set_threshold(Gauge::Usage(Pool::of(env, pool)), bytes as usize)
    }),
    native!("setCollectionThreshold0", |env: &mut Env, pool: Local, _: i64, bytes: i64| {
        notifications::set_threshold(Gauge::AfterCollection(Pool::of(env, pool)), bytes as usize)
    }),
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Pool {
    Young,
    Old,
    Metadata,
}

#[derive(Default)]
struct Pools {
    beans: OnceLock<[Global; 3]>,
    most_used: [AtomicUsize; 3],
}

#[derive(Clone, Copy)]
pub(super) struct Usage {
    initial: usize,
    pub used: usize,
    committed: usize,
    max: i64,
}

impl Pool {
    pub const ALL: [Self; 3] = [Self::Young, Self::Old, Self::Metadata];

    /// Monitoring libraries tell the generations apart by name. These are the names of HotSpot's parallel collector.
    fn name(self) -> &'static str {
        ["PS Eden Space", "PS Old Gen", "Metaspace"][self as usize]
    }

    fn of(env: &Env, bean: Local) -> Self {
        let name = env.get_ref(bean, &jdk::memory_pool::NAME).map(|name| env.text(name)).unwrap_or_default();
        Self::ALL.into_iter().find(|pool| pool.name() == name).unwrap_or(Self::Metadata)
    }

    /// The generations share the heap's room, so only the old one has a limit, which is the heap's.
    pub fn usage(self) -> Usage {
        let heap = vm().heap.statistics();
        let (used, committed, max) = match self {
            Self::Young => (heap.usage.young, heap.young_committed, UNDEFINED),
            Self::Old => (heap.usage.old, heap.committed.saturating_sub(heap.young_committed), heap.max as i64),
            Self::Metadata => (heap.charged, heap.charged, UNDEFINED),
        };
        Usage { initial: 0, used: 0, committed, max }.with_used(used)
    }

    /// Its part of what a collection has found or left. A pause does not record the metadata, so that is as it is now.
    pub fn usage_in(self, generations: phin_heap::Usage) -> Usage {
        match self {
            Self::Young => self.usage().with_used(generations.young),
            Self::Old => self.usage().with_used(generations.old),
            Self::Metadata => self.usage(),
        }
    }

    fn usage_after_collection(self) -> Option<Usage> {
        let managers = Collector::ALL.into_iter().filter(|collector| collector.pools().contains(&self));
        let latest = managers.filter_map(Collector::latest).max_by_key(|it| it.pause.number);
        (self != Self::Metadata).then(|| self.usage_in(latest.map(|it| it.pause.after).unwrap_or_default()))
    }

    fn most_used(self) -> &'static AtomicUsize {
        &vm().state::<Pools>().most_used[self as usize]
    }

    fn peak(self) -> Usage {
        let now = self.usage();
        now.with_used(self.most_used().fetch_max(now.used, Ordering::Relaxed).max(now.used))
    }

    fn new_bean(self, env: &mut Env) -> JavaResult<Local> {
        let threshold = |is_supported| Value::Long(if is_supported { 0 } else { UNDEFINED });
        let (name, is_heap) = (env.new_string(self.name())?, self != Self::Metadata);
        env.construct(
            &jdk::memory_pool::NEW,
            &[name.into(), is_heap.into(), threshold(self != Self::Young), threshold(is_heap)],
        )
    }
}

/// A generation's use falls only in a collection, so its peaks are where those begin.
pub(super) fn note_peaks(pause: &Pause) {
    Pool::Young.most_used().fetch_max(pause.before.young, Ordering::Relaxed);
    Pool::Old.most_used().fetch_max(pause.before.old, Ordering::Relaxed);
}

/// Each bean is made once, since programs compare them.
pub(super) fn beans_of(env: &mut Env, pools: &[Pool]) -> JavaResult<Local> {
    let made = &vm().state::<Pools>().beans;
    if made.get().is_none() {
        let beans = [Pool::Young.new_bean(env)?, Pool::Old.new_bean(env)?, Pool::Metadata.new_bean(env)?];
        made.get_or_init(|| beans.map(|bean| env.new_global(bean)));
    }
    let beans: Vec<Global> = pools.iter().map(|&pool| made.wait()[pool as usize]).collect();
    env.new_array_with(&jdk::pool_bean::CLASS, &beans)
}

impl Usage {
    fn of_heap() -> Self {
        let (heap, initial) = (vm().heap.statistics(), vm().options.resources.initial_heap.unwrap_or(0) as usize);
        Self { initial, used: 0, committed: heap.committed, max: heap.max as i64 }.with_used(heap.used)
    }

    /// The class library refuses figures that are out of order.
    fn with_used(self, used: usize) -> Self {
        let used = used.min(self.max as usize);
        Self { used, committed: self.committed.max(used), ..self }
    }

    pub fn to_object(self, env: &mut Env) -> JavaResult<Local> {
        let figures = [self.initial as i64, self.used as i64, self.committed as i64, self.max];
        env.construct(&jdk::memory_usage::NEW, &figures.map(Value::Long))
    }
}
