//! Putting compiled code to use, taking it out of use when a new class breaks what it assumed, and freeing it.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Weak};

use phin_heap::{Null, OwnerCell, Pointer};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{CodeMemory, Compiled, Tables};
use crate::{Class, Machine, Method, Request, Thread, Withdrawal, tiering};

/// Freeing code stops the world, so it waits until there is this much to free.
const SWEEP_BYTES: usize = 1 << 20;

/// Something that is true of the classes loaded so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Assumption {
    /// No class extends this one.
    NoSubclass(Class),
    /// No subclass of this method's class declares a method with its name and descriptor.
    NotOverridden(Method),
}

impl Assumption {
    fn is_broken(self) -> &'static std::sync::atomic::AtomicBool {
        match self {
            Self::NoSubclass(class) => &class.attachment().has_subclass,
            Self::NotOverridden(method) => &method.attachment().is_overridden,
        }
    }

    /// Stands for it after its class may have been unloaded.
    fn key(self) -> usize {
        self.is_broken().as_ptr() as usize
    }

    /// The assumptions that `class` makes false.
    fn broken_by(class: Class) -> impl Iterator<Item = Self> {
        let ancestors = move || class.ancestry().skip(1);
        let overridden = class.methods().filter(|method| method.is_virtual()).flat_map(move |method| {
            ancestors().filter_map(move |ancestor| ancestor.declared_method(method.signature()))
        });
        class.superclass().map(Self::NoSubclass).into_iter().chain(overridden.map(Self::NotOverridden))
    }
}

/// Why code was not put to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstallError {
    /// What it assumed became false while it was being made. It will be asked for again.
    Outdated,
    /// There is no room for it.
    Full,
}

/// All compiled code, and what is known of the class hierarchy for its sake.
#[derive(Default)]
pub(crate) struct Installed {
    /// Until something is compiled, classes that are never unloaded are only listed here.
    unexamined: Vec<Class>,
    is_watching: bool,
    dependents: FxHashMap<usize, Vec<Weak<Compiled>>>,
    all: Vec<Weak<Compiled>>,
    /// The length of `all` at which the entries of code that has been freed are next dropped.
    tidy_at: usize,
    count: u32,
    /// How often the runtime has discarded code.
    epoch: u64,
}

impl Installed {
    /// The code that `is_affected` chooses. Whatever is being compiled will be refused too.
    fn select(&mut self, is_affected: impl Fn(&Compiled) -> bool) -> Vec<Weak<Compiled>> {
        self.epoch += 1;
        self.all.iter().filter(|code| code.upgrade().is_some_and(|code| is_affected(&code))).cloned().collect()
    }

    fn drop_dead_entries(&mut self) {
        self.all.retain(|code| code.strong_count() > 0);
        self.dependents.retain(|_, dependents| {
            dependents.retain(|code| code.strong_count() > 0);
            !dependents.is_empty()
        });
        self.tidy_at = self.all.len() * 2 + 256;
    }
}

impl Machine {
    /// Starts a compilation: from now on [`holds`](Self::holds) is accurate. The result is for [`Thread::install`].
    pub fn begin_compilation(&self) -> u64 {
        let mut installed = self.installed.lock();
        installed.is_watching = true;
        let broken = std::mem::take(&mut installed.unexamined).into_iter().flat_map(Assumption::broken_by);
        broken.for_each(|assumption| assumption.is_broken().store(true, SeqCst));
        installed.epoch
    }

    /// Whether no class has made the assumption false yet.
    pub fn holds(&self, assumption: Assumption) -> bool {
        !assumption.is_broken().load(SeqCst)
    }

    /// The memory for compiled code, which `reserve` makes if this is the first time.
    pub fn code_memory(&self, reserve: impl FnOnce() -> CodeMemory) -> &CodeMemory {
        self.code_memory.get_or_init(reserve)
    }

    /// The compiled code that an instruction is in, if any.
    ///
    /// # Safety
    /// This thread has faulted at that instruction, and does not go on.
    pub unsafe fn faulted_code(&self, instruction: usize) -> Option<&Compiled> {
        let memory = self.code_memory.get().filter(|memory| memory.contains(instruction))?;
        // SAFETY: The thread is still running the code.
        Some(unsafe { memory.code_at(instruction) })
    }
}

impl Thread {
    /// Throws away the code that a new class makes wrong. It comes after [`install_class`](crate::install_class) and
    /// before the class has an instance, and may be a safepoint.
    pub fn announce_class(&mut self, class: Class) {
        if class.is_interface() || class.is_array() || self.machine().threshold == u64::MAX {
            return;
        }
        let mut installed = self.machine().installed.lock();
        if !installed.is_watching && class.arena().is_permanent() {
            return installed.unexamined.push(class);
        }
        let mut keys = Vec::new();
        for assumption in Assumption::broken_by(class) {
            assumption.is_broken().store(true, SeqCst);
            keys.extend(Some(assumption.key()).filter(|key| installed.dependents.contains_key(key)));
        }
        drop(installed);
        // The dependents stay listed until they are dealt with, so a second class that breaks the same waits for that.
        if !keys.is_empty() {
            self.invalidate(Withdrawal::Subclass(class), |installed| {
                keys.iter().filter_map(|key| installed.dependents.remove(key)).flatten().collect()
            });
        }
    }

    /// Throws away the compiled code that `is_affected` chooses, and any that is being made. A frame that runs it goes
    /// on in the interpreter.
    pub fn discard_compiled_code(&mut self, is_affected: impl Fn(&Compiled) -> bool) {
        self.invalidate(Withdrawal::Asked, |installed| installed.select(is_affected));
    }

    /// Makes each of these the newest [edition](Class::original) of its class, with the world stopped. A frame goes on in
    /// the code that it has, but in the interpreter if it has inlined a method that is no longer current.
    pub fn publish_editions(&mut self, editions: &[Class]) {
        self.invalidate(Withdrawal::Asked, |installed| {
            let changed: FxHashSet<Class> = editions.iter().map(|edition| edition.original()).collect();
            editions.iter().for_each(|edition| edition.publish_edition());
            let withdrawn =
                installed.select(|code| code.tables.methods.iter().any(|it| changed.contains(&it.holder())));
            changed.iter().flat_map(|class| class.methods()).for_each(|method| method.attachment().reset_entries());
            withdrawn
        });
        // Code that has been withdrawn keeps the editions that it was made from.
        let bytes = editions.iter().filter_map(|edition| edition.file()).map(|file| file.bytes().len()).sum();
        if self.machine().retired_bytes.fetch_add(bytes, Relaxed) > SWEEP_BYTES {
            self.free_retired_code();
        }
    }

    fn invalidate(&mut self, why: Withdrawal, choose: impl FnOnce(&mut Installed) -> Vec<Weak<Compiled>>) {
        self.with_all_threads(|this, threads| {
            let chosen = choose(&mut this.machine().installed.lock());
            let doomed: Vec<Arc<Compiled>> = chosen.iter().filter_map(Weak::upgrade).collect();
            doomed.iter().for_each(|code| tiering::withdraw(this, code, why));
            let addresses: FxHashSet<*const Compiled> = doomed.iter().map(Arc::as_ptr).collect();
            for thread in threads {
                let is_doomed = |frame: &super::CompiledFrame| addresses.contains(&std::ptr::from_ref(frame.code));
                let frames: Vec<_> = thread.compiled_frames().filter(is_doomed).collect();
                frames.into_iter().for_each(|frame| thread.divert_return(frame));
            }
        });
    }

    /// Runs `operation` on this thread and all of them, with the others stopped.
    fn with_all_threads(&mut self, operation: impl FnOnce(&Thread, Vec<&Thread>)) {
        self.stop_the_world(|world| {
            // SAFETY: Every attached mutator is a `Thread`'s, and those are stopped.
            let thread = |client: *mut ()| unsafe { &*client.cast::<Thread>() };
            operation(thread(world.mutator().client()), world.clients().map(thread).collect());
        });
    }

    /// A cell that holds `object` for code of `method`, until that code is freed.
    pub fn new_code_cell(&self, method: Method, object: impl Pointer) -> OwnerCell {
        let holder = method.holder().attachment();
        let cell = holder.spare_cells.lock().pop().unwrap_or_else(|| holder.shape().owner().new_cell());
        self.set_cell(cell, object);
        cell
    }

    /// Gives back cells that [`new_code_cell`](Self::new_code_cell) made for `method`.
    pub fn free_code_cells(&self, method: Method, cells: &[OwnerCell]) {
        cells.iter().for_each(|&cell| self.set_cell(cell, Null));
        method.holder().attachment().spare_cells.lock().extend(cells);
    }

    /// Makes `machine_code` the code that runs for `request`. `epoch` is what [`Machine::begin_compilation`] gave.
    /// `installed` sees it before any thread can withdraw it.
    ///
    /// # Safety
    /// The code does what the method's bytecode does while its assumptions hold, keeps to the calling convention, and is
    /// as `tables` describe it. It refers only to classes that outlive the method or that its cells keep loaded.
    pub unsafe fn install(
        &mut self,
        request: Request,
        epoch: u64,
        machine_code: &[u8],
        tables: Tables,
        installed: impl FnOnce(&Compiled),
    ) -> Result<(), InstallError> {
        let machine = self.machine();
        if machine.retired_bytes.load(Relaxed) > SWEEP_BYTES {
            self.free_retired_code();
        }
        let mut list = machine.installed.lock();
        let is_current = list.epoch == epoch && tables.assumptions.iter().all(|&it| machine.holds(it));
        let memory = machine.code_memory.get().filter(|_| is_current);
        let Some(block) = memory.and_then(|memory| memory.store(machine_code)) else {
            self.free_code_cells(request.method, &tables.own_cells);
            if is_current {
                return Err(InstallError::Full);
            }
            tiering::forget(request);
            return Err(InstallError::Outdated);
        };
        list.count += 1;
        let (exits, last_exit) = Default::default();
        let code = Arc::new(Compiled { number: list.count, request, tables, block, exits, last_exit });
        code.block.adopt(&code);
        if list.all.len() >= list.tidy_at {
            list.drop_dead_entries();
        }
        list.all.push(Arc::downgrade(&code));
        for assumption in &code.tables.assumptions {
            list.dependents.entry(assumption.key()).or_default().push(Arc::downgrade(&code));
        }
        installed(&code);
        tiering::publish(self, code);
        Ok(())
    }

    /// Frees the code that has been withdrawn and that no frame runs. This stops the world.
    pub fn free_retired_code(&mut self) {
        self.with_all_threads(|this, threads| {
            let frames = threads.into_iter().flat_map(Thread::compiled_frames);
            let running: FxHashSet<*const Compiled> = frames.map(|frame| std::ptr::from_ref(frame.code)).collect();
            let mut installed = this.machine().installed.lock();
            for method in installed.all.iter().filter_map(Weak::upgrade).map(|code| code.request.method) {
                let mut tiering = method.attachment().active().tiering.lock();
                let idle = tiering.retired.extract_if(.., |code| !running.contains(&Arc::as_ptr(code)));
                idle.for_each(|code| this.free_code_cells(method, &code.tables.own_cells));
            }
            installed.drop_dead_entries();
            this.machine().retired_bytes.store(0, Relaxed);
        });
    }
}
