//! The thread that tells listeners of collections, and of pools that pass a threshold. It starts with the first listener.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use phin_heap::Global;
use phin_runtime::exceptions::OUT_OF_MEMORY;
use phin_runtime::prelude::*;
use phin_runtime::threads;
use rustc_hash::FxHashMap;

use super::collectors::{Collection, Collector};
use super::pools::{Pool, Usage};
use crate::service;

/// Large objects and classes fill their pools between collections, so a threshold on usage is also checked this often.
const POLLING_PERIOD: Duration = Duration::from_millis(100);
/// A listener that never returns must not make the queue grow for ever.
const MAX_QUEUED: usize = 1 << 16;

/// What a threshold is compared with.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Gauge {
    Usage(Pool),
    AfterCollection(Pool),
}

struct Sensor {
    object: Global,
    /// Zero turns it off.
    threshold: usize,
    is_on: bool,
}

#[derive(Default)]
struct Subscriptions {
    has_thread: bool,
    is_subscribed: [bool; 2],
    sensors: FxHashMap<Gauge, Sensor>,
    queue: VecDeque<Collection>,
}

/// The lock is never held across a safepoint.
#[derive(Default)]
struct Notifier {
    subscriptions: Mutex<Subscriptions>,
    changed: Condvar,
}

fn notifier() -> &'static Notifier {
    vm().state()
}

pub(super) fn subscribe(env: &mut Env, collector: Collector, is_on: bool) -> JavaResult<()> {
    notifier().subscriptions.lock().is_subscribed[collector as usize] = is_on;
    start_thread(env)
}

pub(super) fn set_sensor(env: &mut Env, gauge: Gauge, sensor: Local) -> JavaResult<()> {
    let new = || Sensor { object: env.new_global(sensor), threshold: 0, is_on: false };
    notifier().subscriptions.lock().sensors.entry(gauge).or_insert_with(new);
    start_thread(env)
}

/// The class library has set the sensor before.
pub(super) fn set_threshold(gauge: Gauge, bytes: usize) {
    notifier().subscriptions.lock().sensors.entry(gauge).and_modify(|sensor| sensor.threshold = bytes);
    notifier().changed.notify_one();
}

pub(super) fn collected(collection: Collection) {
    let mut subscriptions = notifier().subscriptions.lock();
    if subscriptions.has_thread && subscriptions.queue.len() < MAX_QUEUED {
        subscriptions.queue.push_back(collection);
        notifier().changed.notify_one();
    }
}

fn start_thread(env: &mut Env) -> JavaResult<()> {
    if std::mem::replace(&mut notifier().subscriptions.lock().has_thread, true) {
        return Ok(());
    }
    let serve = |env: &mut Env| {
        loop {
            let collection = env.blocking(await_news);
            if env.scope(|env| deliver(env, collection)).is_err() {
                env.scope(threads::report_uncaught_exception);
            }
        }
    };
    service::spawn("Notification Thread", serve).or_else(|error| {
        notifier().subscriptions.lock().has_thread = false;
        env.throw_new(OUT_OF_MEMORY, format_args!("unable to create the thread for notifications: {error}"))
    })
}

fn await_news() -> Option<Collection> {
    let mut subscriptions = notifier().subscriptions.lock();
    let is_polled = |(gauge, sensor): (&Gauge, &Sensor)| matches!(gauge, Gauge::Usage(_)) && sensor.threshold > 0;
    if subscriptions.queue.is_empty() && subscriptions.sensors.iter().any(is_polled) {
        notifier().changed.wait_for(&mut subscriptions, POLLING_PERIOD);
    } else if subscriptions.queue.is_empty() {
        notifier().changed.wait(&mut subscriptions);
    }
    subscriptions.queue.pop_front()
}

fn deliver(env: &mut Env, collection: Option<Collection>) -> JavaResult<()> {
    if let Some(collection) = collection {
        let Collection { pause, .. } = collection;
        compare(env, Gauge::Usage(Pool::Old), Pool::Old.usage_in(pause.before))?;
        for &pool in collection.collector().pools() {
            compare(env, Gauge::AfterCollection(pool), pool.usage_in(pause.after))?;
        }
    }
    Pool::ALL.into_iter().try_for_each(|pool| compare(env, Gauge::Usage(pool), pool.usage()))?;
    let is_wanted = |it: &Collection| notifier().subscriptions.lock().is_subscribed[it.collector() as usize];
    collection.filter(is_wanted).map_or(Ok(()), |collection| collection.announce(env))
}

/// A sensor of usage fires when its threshold is crossed. One of usage after collection fires each time it is reached.
fn compare(env: &mut Env, gauge: Gauge, usage: Usage) -> JavaResult<()> {
    let (sensor, was_on, is_on) = {
        let mut subscriptions = notifier().subscriptions.lock();
        let Some(sensor) = subscriptions.sensors.get_mut(&gauge) else { return Ok(()) };
        let is_on = (1..=usage.used).contains(&sensor.threshold);
        (env.local(sensor.object), std::mem::replace(&mut sensor.is_on, is_on), is_on)
    };
    if is_on && (!was_on || matches!(gauge, Gauge::AfterCollection(_))) {
        let usage = usage.to_object(env)?;
        env.invoke(&jdk::sensor::TRIGGER, &[sensor.into(), 1.into(), usage.into()])?;
    } else if was_on && !is_on {
        env.invoke(&jdk::sensor::CLEAR, &[sensor.into(), 0.into()])?;
    }
    Ok(())
}
