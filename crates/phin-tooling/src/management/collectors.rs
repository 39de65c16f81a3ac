//! The beans of the minor and the full collector, and what they tell of a single collection.

use std::sync::OnceLock;

use parking_lot::Mutex;
use phin_classfile::{BaseType, Mutf8};
use phin_heap::{Collections, Global, Pause};
use phin_linker::Reason;
use phin_natives::{Native, Unused, native};
use phin_runtime::classes;
use phin_runtime::prelude::*;

use super::notifications;
use super::pools::{self, Pool};

pub(super) static NATIVES: &[Native] = &[
    native!("getMemoryPools0", |env: &mut Env, bean: Local| pools::beans_of(env, Collector::of(env, bean).pools())),
    native!("getCollectionCount", |env: &mut Env, bean: Local| Collector::of(env, bean).totals().count as i64),
    native!("getCollectionTime", |env: &mut Env, bean: Local| Collector::of(env, bean).totals().time.as_millis()
        as i64),
    native!("getNumGcExtAttributes", |_: &mut Env| 1),
    native!("fillGcAttributeInfo", describe_extra_attribute),
    native!("getLastGcInfo0", |env: &mut Env, builder: Local, bean: Local| {
        Collector::of(env, bean).latest().map(|collection| collection.to_info(env, builder)).transpose()
    }),
    native!("setNotificationEnabled", |env: &mut Env, _: Unused, bean: Local, is_on: bool| {
        notifications::subscribe(env, Collector::of(env, bean), is_on)
    }),
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Collector {
    Minor,
    Full,
}

#[derive(Clone, Copy)]
pub(super) struct Collection {
    /// Among its collector's, counted from one.
    number: u64,
    pub pause: Pause,
}

#[derive(Default)]
struct Collectors {
    beans: OnceLock<[Global; 2]>,
    latest: Mutex<[Option<Collection>; 2]>,
}

impl Collector {
    pub const ALL: [Self; 2] = [Self::Minor, Self::Full];

    /// As with the pools, monitoring libraries know the names of HotSpot's parallel collector.
    fn name(self) -> &'static str {
        ["PS Scavenge", "PS MarkSweep"][self as usize]
    }

    fn of(env: &Env, bean: Local) -> Self {
        let is_full = env.get_ref(bean, &jdk::memory_manager::NAME).is_some_and(|it| env.text(it) == Self::Full.name());
        Self::ALL[usize::from(is_full)]
    }

    /// Only a full collection unloads classes.
    pub fn pools(self) -> &'static [Pool] {
        if self == Self::Full { &Pool::ALL } else { &[Pool::Young] }
    }

    fn totals(self) -> Collections {
        let heap = vm().heap.statistics();
        if self == Self::Full { heap.full } else { heap.minor }
    }

    pub fn latest(self) -> Option<Collection> {
        vm().state::<Collectors>().latest.lock()[self as usize]
    }

    fn new_bean(self, env: &mut Env) -> JavaResult<Local> {
        // The subclass is in a module that the program may not have.
        let extended = Mutf8::from_ascii(jdk::extended_collector::CLASS.name());
        let extended =
            classes::ask(env, |registry, host| registry.try_load(host, registry.boot(), extended, Reason::Vm.into()))?;
        let name = env.new_string(self.name())?;
        env.construct(
            if extended.is_some() { &jdk::extended_collector::NEW } else { &jdk::collector::NEW },
            &[name.into()],
        )
    }
}

/// Each bean is made once, since programs compare them and listen to them.
pub(super) fn beans_of(env: &mut Env, collectors: &[Collector]) -> JavaResult<Local> {
    let made = &vm().state::<Collectors>().beans;
    if made.get().is_none() {
        let beans = [Collector::Minor.new_bean(env)?, Collector::Full.new_bean(env)?];
        made.get_or_init(|| beans.map(|bean| env.new_global(bean)));
    }
    let beans: Vec<Global> = collectors.iter().map(|&collector| made.wait()[collector as usize]).collect();
    env.new_array_with(&jdk::manager_bean::CLASS, &beans)
}

/// The world is still stopped.
pub(crate) fn collected(pause: &Pause) {
    pools::note_peaks(pause);
    let latest = &mut vm().state::<Collectors>().latest.lock()[usize::from(pause.is_full)];
    let number = latest.map_or(1, |earlier| earlier.number + 1);
    notifications::collected(*latest.insert(Collection { number, pause: *pause }));
}

/// What a `GcInfo` has beyond its usual attributes.
fn describe_extra_attribute(
    env: &mut Env,
    _: Unused,
    _: Unused,
    _: i32,
    names: Local,
    types: Local,
    descriptions: Local,
) -> JavaResult<()> {
    env.obj(types).set_element(0, u16::from(b'I'));
    env.new_string("GcThreadCount").map(|name| env.obj(names).set_element_ref(0, name))?;
    env.new_string("The threads that shared the work").map(|text| env.obj(descriptions).set_element_ref(0, text))
}

impl Collection {
    pub fn collector(&self) -> Collector {
        Collector::ALL[usize::from(self.pause.is_full)]
    }

    /// When it began and ended, in milliseconds since the VM started.
    fn times(&self) -> [i64; 2] {
        let start = self.pause.start - vm().started;
        [start, start + self.pause.time].map(|time| time.as_millis() as i64)
    }

    fn to_info(self, env: &mut Env, builder: Local) -> JavaResult<Local> {
        let usage_class = env.class(&jdk::memory_usage::CLASS)?;
        let mut usages =
            |generations| env.new_array_from(usage_class, Pool::ALL, |env, it| it.usage_in(generations).to_object(env));
        let (before, after) = (usages(self.pause.before)?, usages(self.pause.after)?);
        let workers = jdk::boxed(env, BaseType::Int, (self.pause.workers as i32).into())?;
        let (extras, [start, end]) = (env.new_array_with(&jdk::object::CLASS, &[workers])?, self.times());
        let number = self.number as i64;
        let arguments =
            [builder.into(), number.into(), start.into(), end.into(), before.into(), after.into(), extras.into()];
        env.construct(&jdk::collection_info::NEW, &arguments)
    }

    /// Tells the listeners of its collector's bean.
    pub fn announce(self, env: &mut Env) -> JavaResult<()> {
        let beans = beans_of(env, &[self.collector()])?;
        let bean = env.elements(beans)[0];
        let builder = env.invoke(&jdk::extended_collector::INFO_BUILDER, &[bean.into()])?.object();
        let info = env.require(builder).and_then(|builder| self.to_info(env, builder))?;
        let action = if self.pause.is_full { "end of major GC" } else { "end of minor GC" };
        let mut arguments = vec![bean.into(), (super::process::start_time() + self.times()[1]).into()];
        for text in [self.collector().name(), action, self.pause.cause.name()] {
            arguments.push(env.new_string(text)?.into());
        }
        arguments.push(info.into());
        env.invoke(&jdk::extended_collector::NOTIFY, &arguments).map(drop)
    }
}
