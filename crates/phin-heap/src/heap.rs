//! The state that all of a VM's threads share.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Once, OnceLock};

use parking_lot::Mutex;

use crate::collector::crew::Workforce;
use crate::collector::policy::Policy;
use crate::collector::references::PendingList;
use crate::collector::statistics::Counters;
use crate::handle::global::CellTable;
use crate::handle::interned::Interned;
use crate::memory::generations::Generations;
use crate::memory::geometry::Geometry;
use crate::memory::mapping::Mapping;
use crate::object::owner::Owners;
use crate::sync::lock_id::LockIds;
use crate::sync::locking::Monitors;
use crate::thread::safepoint::Safepoints;
use crate::{Config, HandleKind, Host, ReferenceLayout};

/// A garbage-collected heap.
pub struct Heap {
    pub(crate) config: Config,
    pub(crate) host: Box<dyn Host>,
    pub(crate) geometry: Geometry,
    pub(crate) storage: Mutex<Storage>,
    pub(crate) owners: Mutex<Owners>,
    pub(crate) globals: Mutex<CellTable>,
    pub(crate) weaks: Mutex<CellTable>,
    pub(crate) interned: Interned,
    pub(crate) monitors: Mutex<Monitors>,
    pub(crate) lock_ids: Mutex<LockIds>,
    pub(crate) safepoints: Safepoints,
    pub(crate) workforce: Workforce,
    pub(crate) idle_watch: Once,
    pub(crate) reference_layout: OnceLock<ReferenceLayout>,
    pub(crate) pending: PendingList,
    /// Set when owners hold enough native memory to be worth one.
    pub(crate) full_collection_due: AtomicBool,
    pub(crate) stress_chances: AtomicU32,
    _mappings: [Mapping; 2],
}

/// What allocation's slow path and the collector change together.
pub(crate) struct Storage {
    pub generations: Generations,
    pub policy: Policy,
    pub counters: Counters,
}

/// An allocation did not fit, even after collecting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("Java heap space")]
pub struct OutOfMemory;

/// The heap's addresses could not be reserved.
#[derive(Debug, thiserror::Error)]
#[error("could not reserve addresses for a heap of {} MiB: {source}", max_bytes >> 20)]
pub struct ReserveError {
    max_bytes: usize,
    source: io::Error,
}

impl Heap {
    /// Reserves the heap's addresses, touching none of them.
    ///
    /// # Safety
    /// Its owners, shapes, cells and handles are plain addresses, and its objects are numbers. None of them is used
    /// with another heap, or after this one is dropped. The host reports only current references and living owners.
    pub unsafe fn new(config: Config, host: impl Host) -> Result<Arc<Self>, ReserveError> {
        let max_bytes = config.resolved_max_bytes();
        let (geometry, mappings) =
            Geometry::reserve(max_bytes, config.young_bytes).map_err(|source| ReserveError { max_bytes, source })?;
        let storage = Storage {
            generations: Generations::new(&geometry),
            policy: Policy::new(&geometry, &config),
            counters: Counters::default(),
        };
        Ok(Arc::new(Self {
            config,
            host: Box::new(host),
            geometry,
            storage: Mutex::new(storage),
            owners: Mutex::new(Owners::new()),
            globals: Mutex::new(CellTable::new(HandleKind::Global)),
            weaks: Mutex::new(CellTable::new(HandleKind::Weak)),
            interned: Interned::default(),
            monitors: Mutex::default(),
            lock_ids: Mutex::default(),
            safepoints: Safepoints::default(),
            workforce: Workforce::default(),
            idle_watch: Once::new(),
            reference_layout: OnceLock::new(),
            pending: PendingList::default(),
            full_collection_due: AtomicBool::new(false),
            stress_chances: AtomicU32::new(0),
            _mappings: mappings,
        }))
    }

    /// The most that objects may occupy, and the most memory that all spaces together keep resident.
    pub fn max_bytes(&self) -> usize {
        self.geometry.max_bytes
    }
}
