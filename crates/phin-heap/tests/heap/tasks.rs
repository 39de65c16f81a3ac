use std::sync::{Arc, Mutex};

use phin_heap::*;

use crate::mock::*;

/// What the tasks have been told, in order.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

struct Named(&'static str, Log);

impl Log {
    fn task(&self, name: &'static str) -> Arc<dyn Task> {
        Arc::new(Named(name, self.clone()))
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

impl Task for Named {
    fn notified(&self, _: &Mutator) {
        self.1.0.lock().unwrap().push(format!("{} notified", self.0));
    }

    fn unblock(self: Arc<Self>) {
        self.1.0.lock().unwrap().push(format!("{} unblocked", self.0));
    }
}

#[test]
fn each_release_unblocks_the_first_task_that_is_still_queued() {
    let (vm, log) = (Vm::verified(8), Log::default());
    let mut thread = vm.thread();
    let node = thread.node(0);
    thread.monitor_enter(node);
    let owner = thread.switch_lock_id(vm.heap.new_lock_id().unwrap());
    let [gone, _second, _third] = ["gone", "second", "third"]
        .map(|name| thread.monitor_enter_or_queue(thread.obj(node), log.task(name)).unwrap_err());
    drop(gone);
    thread.switch_lock_id(owner);
    for expected in ["second unblocked", "third unblocked"] {
        thread.collect_full();
        assert_eq!(thread.monitor_exit(thread.obj(node)), Ok(()));
        assert_eq!(log.take(), [expected]);
        thread.monitor_enter(node);
    }
    thread.collect_full();
    assert_eq!(vm.heap.statistics().monitors, 0);
}

#[test]
fn a_waiting_task_is_notified_at_once_and_gets_its_entries_back() {
    let (vm, log) = (Vm::verified(8), Log::default());
    let mut thread = vm.thread();
    let node = thread.node(0);
    for is_notified in [true, false] {
        (0..2).for_each(|_| thread.monitor_enter(node));
        let wait = thread.begin_wait(thread.obj(node), log.task("waiter")).unwrap();
        assert_eq!(thread.obj(node).lock_owner(), None);
        thread.collect_full();
        if is_notified {
            thread.monitor_enter(node);
            assert_eq!(thread.notify(thread.obj(node)), Ok(()));
            assert_eq!(log.take(), ["waiter notified"]);
            assert_eq!(thread.monitor_exit(thread.obj(node)), Ok(()));
            assert_eq!(log.take(), ["waiter unblocked"]);
        }
        thread.monitor_enter(node);
        assert_eq!(thread.end_wait(thread.obj(node), wait), Ok(is_notified));
        assert_eq!(thread.notify_all(thread.obj(node)), Ok(()));
        assert_eq!([(); 3].map(|()| thread.monitor_exit(thread.obj(node))), [Ok(()), Ok(()), Err(NotOwner)]);
        assert!(log.take().is_empty());
    }
}
