//! What a method's code has done so far. The optimizing translation is guided by it.

use parking_lot::Mutex;
use phin_classfile::Bci;
use smallvec::SmallVec;

use crate::Action;

/// Each stretch of so many bytes of bytecode has a list of its own, so that in a huge method an insertion stays cheap and
/// threads do not wait for each other.
const STRETCH_BYTES: usize = 128;

/// No lock of it is held across a safepoint.
pub(crate) struct Profile {
    stretches: SmallVec<[Mutex<Stretch>; 1]>,
    entered_loops: Mutex<SmallVec<[Bci; 4]>>,
}

/// Ordered by bytecode index.
#[derive(Default)]
struct Stretch(Vec<(Bci, Action)>);

impl Stretch {
    fn position(&self, bci: Bci) -> Result<usize, usize> {
        // Instructions mostly first run in order.
        if self.0.last().is_none_or(|&(last, _)| last < bci) {
            return Err(self.0.len());
        }
        self.0.binary_search_by_key(&bci, |&(at, _)| at)
    }
}

impl Profile {
    pub fn new(code_bytes: usize) -> Self {
        let stretches = (0..code_bytes.div_ceil(STRETCH_BYTES)).map(|_| Mutex::default()).collect();
        Self { stretches, entered_loops: Mutex::default() }
    }

    fn stretch(&self, bci: Bci) -> &Mutex<Stretch> {
        &self.stretches[usize::from(bci) / STRETCH_BYTES]
    }

    pub fn action_at(&self, bci: Bci) -> Option<Action> {
        let stretch = self.stretch(bci).lock();
        stretch.position(bci).ok().map(|position| stretch.0[position].1)
    }

    /// Records `action` unless another thread was first, lets `update` change the one that stands, and returns that.
    pub fn record(&self, bci: Bci, action: Action, update: impl FnOnce(&mut Action)) -> Action {
        let mut stretch = self.stretch(bci).lock();
        let position = stretch.position(bci).unwrap_or_else(|position| {
            // Most methods link one or two instructions, for which the usual first capacity is too much.
            let capacity = stretch.0.capacity();
            if stretch.0.len() == capacity {
                stretch.0.reserve_exact(capacity.max(2));
            }
            stretch.0.insert(position, (bci, action));
            position
        });
        update(&mut stretch.0[position].1);
        stretch.0[position].1
    }

    pub fn has_entered_loop(&self, header: Bci) -> bool {
        self.entered_loops.lock().binary_search(&header).is_ok()
    }

    /// Returns whether this is the first time.
    pub fn enter_loop(&self, header: Bci) -> bool {
        let mut entered = self.entered_loops.lock();
        entered.binary_search(&header).map_err(|position| entered.insert(position, header)).is_err()
    }
}
