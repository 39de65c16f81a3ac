//! One request, from bytecode to installed code.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use phin_interpreter::{CodeMemory, Inlining, InstallError, Request, Thread};
use phin_ir::Graph;

use crate::build::{Built, build};
use crate::kept::{self, Miss, Store};
use crate::link::Unlinked;
use crate::log::Log;
use crate::lower::{Input, lower};
use crate::optimize::optimize;
use crate::queue::Queue;
use crate::table::Table;

/// How a compiler works.
#[derive(Clone, Debug)]
pub struct Options {
    /// The addresses to reserve for code.
    pub code_bytes: usize,
    /// How often a branch must have run before a way that it has never gone is left out.
    pub min_samples: u32,
    /// For tests: each graph is checked after each pass, and Cranelift checks its own.
    pub verifies: bool,
    /// Is given a line for each piece of code that is made, refused or thrown away.
    pub log: Option<fn(&str)>,
    /// The log also gets the graph of each method whose name contains this.
    pub shown_graphs: Option<String>,
    /// Whether to write the file from which Linux `perf` names compiled frames.
    pub writes_perf_map: bool,
    /// Where code and profiles are kept between processes.
    pub store: Option<&'static dyn Store>,
}

impl Default for Options {
    fn default() -> Self {
        let (log, shown_graphs, verifies) = (None, None, cfg!(debug_assertions));
        Self {
            code_bytes: 240 << 20,
            min_samples: 24,
            verifies,
            log,
            shown_graphs,
            writes_perf_map: false,
            store: None,
        }
    }
}

/// Why a method stays interpreted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says it")]
pub enum Refusal {
    #[error("it is too large")]
    TooLarge,
    #[error("it has subroutines")]
    Subroutines,
    #[error("its monitors are not balanced")]
    Monitors,
    #[error("it would not pass verification")]
    Unverified,
    #[error("its frame cannot be moved at that loop")]
    LoopEntry,
    #[error("the VM reads its arguments")]
    ArgumentsAreRead,
    #[error("a class was loaded meanwhile that it assumed there was not")]
    Outdated,
    #[error("the memory for code is full")]
    Full,
    #[error("this system runs no generated code: {0}")]
    System(String),
    #[error("no machine code could be made: {0}")]
    Backend(String),
}

/// What a compiler has done so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    /// The pieces of code that it has made for calls.
    pub methods: u64,
    /// Those that it has made for running loops.
    pub loops: u64,
    /// The time that it has taken.
    pub time: Duration,
}

/// The compiler of one VM.
pub struct Compiler {
    pub(crate) options: Options,
    memory: OnceLock<Result<(), Refusal>>,
    target: OnceLock<Result<OwnedTargetIsa, Refusal>>,
    pub(crate) queue: Queue,
    pub(crate) log: Log,
    methods: AtomicU64,
    loops: AtomicU64,
    nanoseconds: AtomicU64,
}

fn native_target(options: &Options) -> Result<OwnedTargetIsa, String> {
    let mut flags = settings::builder();
    let settings = [
        // The graph is optimized already. Cranelift's own passes would take a quarter of the time and gain nothing, and
        // they know nothing of other threads' writes.
        ("opt_level", "none"),
        ("enable_pinned_reg", "true"),
        ("preserve_frame_pointers", "true"),
        ("unwind_info", "false"),
        ("enable_verifier", if options.verifies { "true" } else { "false" }),
    ];
    settings.into_iter().try_for_each(|(name, value)| flags.set(name, value)).map_err(|error| error.to_string())?;
    cranelift_native::builder()?.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
}

/// What machine code that is made here needs of the processor, as text.
pub fn processor_features() -> String {
    let flags = native_target(&Options::default()).map(|isa| isa.isa_flags()).unwrap_or_default();
    flags.iter().filter(|flag| flag.as_bool() == Some(true)).map(|flag| flag.name).collect::<Vec<_>>().join(" ")
}

impl Compiler {
    /// A compiler that costs nothing until it is first asked for code.
    pub fn new(options: Options) -> Self {
        let (memory, target, queue, methods, loops, nanoseconds) = Default::default();
        Self { log: Log::new(&options), options, memory, target, queue, methods, loops, nanoseconds }
    }

    /// What it has done so far.
    pub fn statistics(&self) -> Statistics {
        let time = Duration::from_nanos(self.nanoseconds.load(Relaxed));
        Statistics { methods: self.methods.load(Relaxed), loops: self.loops.load(Relaxed), time }
    }

    /// Compiles and installs on the calling thread, which keeps the method's class loaded. Collections go on meanwhile.
    pub fn compile(&self, thread: &mut Thread, request: Request) -> Result<(), Refusal> {
        self.compile_in(&mut cranelift_codegen::Context::new(), thread, request)
    }

    pub(crate) fn compile_in(
        &self,
        context: &mut cranelift_codegen::Context,
        thread: &mut Thread,
        request: Request,
    ) -> Result<(), Refusal> {
        let (started, mark) = (Instant::now(), thread.mark());
        let outcome = self.run_steps(context, thread, request, started);
        thread.release(mark);
        self.nanoseconds.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
        match &outcome {
            Ok(()) => _ = if request.loop_header.is_some() { &self.loops } else { &self.methods }.fetch_add(1, Relaxed),
            Err(refusal) => self.log.refused(request, refusal),
        }
        outcome
    }

    fn reserve_memory(&self, thread: &Thread) -> Result<(), Refusal> {
        let reserve = || {
            let memory = CodeMemory::reserve(self.options.code_bytes).map_err(|error| error.to_string())?;
            thread.machine().code_memory(|| memory);
            Ok(())
        };
        self.memory.get_or_init(|| reserve().map_err(Refusal::System)).clone()
    }

    /// Installs code that an earlier process has made for `request`, if there is some that is right for this one.
    pub(crate) fn restore(&self, thread: &mut Thread, request: Request) -> Result<(), Miss> {
        let store = self.options.store.filter(|_| self.reserve_memory(thread).is_ok()).ok_or(Miss::Absent)?;
        let (started, mark, epoch) = (Instant::now(), thread.mark(), thread.machine().begin_compilation());
        let outcome = kept::restore(store, thread, request).and_then(|(rank, table, code)| {
            // A later compilation inlines only what has run.
            table.inlined.iter().for_each(|&method| _ = thread.translate_ahead(method));
            self.install(thread, Request { rank, ..request }, epoch, (&table, code), ("restored", started))
                .map_err(|_| Miss::Subclass)
        });
        thread.release(mark);
        outcome.inspect(|()| store.count(Ok(())))
    }

    fn run_steps(
        &self,
        context: &mut cranelift_codegen::Context,
        thread: &mut Thread,
        request: Request,
        started: Instant,
    ) -> Result<(), Refusal> {
        let (machine, method) = (thread.machine(), request.method);
        self.reserve_memory(thread)?;
        if machine.runtime().inlining(method) == Inlining::Interpreted {
            return Err(Refusal::ArgumentsAreRead);
        }
        let Err(miss) = self.restore(thread, request) else { return Ok(()) };
        let target = self.target.get_or_init(|| native_target(&self.options).map_err(Refusal::System));
        let (isa, epoch) = (target.as_ref().map_err(Refusal::clone)?, machine.begin_compilation());
        let Built { mut editor, loop_registers } = build(thread, &self.options, request)?;
        let check = |graph: &Graph, pass: &str| {
            if let Some(Err(fault)) = self.options.verifies.then(|| graph.verify()) {
                panic!("after `{pass}` on {method:?}: {fault}\n{graph:?}");
            }
        };
        thread.blocking(|| {
            check(&editor.graph, "build");
            optimize(&mut editor, machine.is_debuggable(), check);
        });
        let (graph, table) = (&editor.graph, &mut editor.classes);
        self.log.graph(request, graph);

        let input = Input { machine, graph, table };
        let lowered = thread.blocking(|| lower(&input, &**isa, context)).map_err(Refusal::Backend)?;
        let code = Unlinked { loop_registers, ..lowered };
        let mut rank = request.rank;
        if let Some(store) = self.options.store {
            let kept = kept::keep(store, thread, request, table, &code);
            store.count(kept.and(Err(miss)));
            rank = kept.unwrap_or(rank);
        }
        self.install(thread, Request { rank, ..request }, epoch, (table, code), ("compiled", started))
    }

    /// `how` is the log's word for where the code has come from.
    fn install(
        &self,
        thread: &mut Thread,
        request: Request,
        epoch: u64,
        (table, code): (&Table, Unlinked),
        (how, started): (&str, Instant),
    ) -> Result<(), Refusal> {
        let (code, tables) = code.link(thread, request, table);
        // SAFETY: The code was made from the method's bytecode, with the table's facts and under its assumptions, and has
        // a cell for each class that could be unloaded before it.
        let installed = unsafe {
            thread.install(request, epoch, &code, tables, |code| self.log.installed(code, how, started.elapsed()))
        };
        installed.map_err(|error| if error == InstallError::Full { Refusal::Full } else { Refusal::Outdated })
    }
}
