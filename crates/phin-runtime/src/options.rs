//! What a VM is asked to do and how: `java`'s command line, already parsed and checked against the JDK's release.
//!
//! Text in it is as [`system::text_of`](crate::system::text_of) gives it, so bytes that are not UTF-8 are kept.

use std::ffi::OsString;
use std::path::PathBuf;

use indexmap::IndexMap;
use phin_classpath::{BootOverrides, Jdk};

/// Everything that a VM starts from.
#[derive(Clone, Debug)]
pub struct Options {
    /// The class library.
    pub jdk: Jdk,
    /// The value of `java.home`: the JDK's, unless the VM was started from a folder that `phin home` made.
    pub java_home: PathBuf,
    /// What to do once booted.
    pub launch: Launch,
    /// The arguments of `main`. In source-file mode the first is the file.
    pub arguments: Vec<OsString>,
    /// System properties, which override the VM's own. Besides `-D`, they hold `java.class.path`, `sun.java.command`,
    /// `sun.java.launcher`, `sun.nio.MaxDirectMemorySize`, and the module options in the form that the JDK reads them
    /// (`jdk.module.path`, `jdk.module.addopens.0`...).
    pub properties: IndexMap<String, String>,
    /// The `-Xbootclasspath` forms and `--patch-module`.
    pub boot: BootOverrides,
    /// The options as `RuntimeMXBean.getInputArguments` and the source launcher see them.
    pub vm_arguments: Vec<String>,
    /// Every `-XX` flag given, with `true` or `false` for a switch. Those that have an effect also have a field here.
    pub flags: IndexMap<String, String>,
    /// Sizes and limits.
    pub resources: Resources,
    /// When methods are compiled.
    pub compilation: Compilation,
    /// Which classes are verified.
    pub verify: Verify,
    /// `-ea` and its kin.
    pub assertions: Assertions,
    /// `--enable-preview`.
    pub enable_preview: bool,
    /// Agents, in the order given.
    pub agents: Vec<Agent>,
    /// Switches that programs can feel.
    pub behaviour: Behaviour,
    /// What the VM does when it cannot go on, or memory runs out.
    pub failure: Failure,
    /// What the VM tells about itself.
    pub diagnostics: Diagnostics,
    /// Print the JDK's version before launching.
    pub show_version: Option<Stream>,
    /// The whole `-XshowSettings` option, for `LauncherHelper.showSettings`.
    pub show_settings: Option<String>,
}

impl Options {
    /// The defaults: boot `jdk` and launch nothing.
    pub fn new(jdk: Jdk) -> Self {
        Self {
            java_home: jdk.home().into(),
            launch: Launch::Nothing,
            arguments: Vec::new(),
            properties: IndexMap::new(),
            boot: BootOverrides::default(),
            vm_arguments: Vec::new(),
            flags: IndexMap::new(),
            resources: Resources::default(),
            compilation: Compilation::default(),
            verify: Verify::default(),
            assertions: Assertions::default(),
            enable_preview: false,
            agents: Vec::new(),
            behaviour: Behaviour {
                helpful_null_pointers: jdk.feature() >= 15,
                finalization: true,
                handle_signals: true,
                explicit_gc: true,
                startup_cache: true,
                raise_open_file_limit: true,
                stack_traces: true,
                show_hidden_frames: false,
                max_stack_trace_depth: 1024,
            },
            failure: Failure { dumps_core: true, ..Failure::default() },
            diagnostics: Diagnostics::default(),
            show_version: None,
            show_settings: None,
            jdk,
        }
    }
}

/// What a booted VM does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Launch {
    /// Run a program. `mode` and `what` are the arguments of `LauncherHelper.checkAndLoadMain`.
    Main {
        /// How to read `what`.
        mode: LaunchMode,
        /// A class, a jar, `module[/class]`, or the module and class of the JDK's source launcher.
        what: String,
        /// `--dry-run`: load the main class, and do not run it.
        dry_run: bool,
    },
    /// `--list-modules`.
    ListModules,
    /// `--describe-module`.
    DescribeModule(String),
    /// End after booting, as `-version` and `--validate-modules` do.
    Nothing,
}

/// How a program is named. The values are `LauncherHelper`'s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchMode {
    /// A class on the class path.
    Class = 1,
    /// `-jar`.
    Jar = 2,
    /// `-m`.
    Module = 3,
    /// A source file.
    Source = 4,
}

/// A standard stream. `--version` prints its shorter form to `Stdout`, and `-version` prints to `Stderr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// Sizes, in bytes, and other limits. `None` leaves the choice to the VM.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resources {
    /// `-Xmx`.
    pub max_heap: Option<u64>,
    /// `-Xms`, which is no more than `max_heap`.
    pub initial_heap: Option<u64>,
    /// `-Xmn`.
    pub young_generation: Option<u64>,
    /// `-Xss`.
    pub thread_stack: Option<u64>,
    /// `-XX:MaxMetaspaceSize`.
    pub max_metadata: Option<u64>,
    /// `-XX:MaxRAM`: the memory to size the default heap from, in place of the machine's.
    pub memory: Option<u64>,
    /// `-XX:MaxRAMPercentage`: the default heap's share of memory, from 0 to 100.
    pub heap_percentage: Option<f64>,
    /// `-XX:ActiveProcessorCount`.
    pub processors: Option<u32>,
    /// `-XX:ParallelGCThreads`.
    pub collector_threads: Option<std::num::NonZeroUsize>,
    /// `-XX:MaxGCPauseMillis`.
    pub pause_goal: Option<std::time::Duration>,
    /// `-XX:G1PeriodicGCInterval`.
    pub idle_period: Option<std::time::Duration>,
    /// `-XX:-UseContainerSupport`.
    pub ignore_container: bool,
}

/// Which classes are verified: `-Xverify`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verify {
    /// None.
    None,
    /// All but the bootstrap loader's.
    #[default]
    Remote,
    /// All.
    All,
}

/// Where assertions are enabled. Names are binary names (`acme.App`), in the order given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assertions {
    /// `-ea`: the default outside the bootstrap loader.
    pub user: bool,
    /// `-esa`: the default in the bootstrap loader.
    pub system: bool,
    /// `-ea:CLASS` and `-da:CLASS`.
    pub classes: Vec<(String, bool)>,
    /// `-ea:PACKAGE...` and `-da:PACKAGE...`. The unnamed package is the empty string.
    pub packages: Vec<(String, bool)>,
}

impl Assertions {
    /// Whether `class` (`acme.App`) runs its assertions. The most specific rule wins, and of two such the later.
    pub fn enabled_for(&self, class: &str, is_system: bool) -> bool {
        fn parent(name: &str) -> Option<&str> {
            name.rsplit_once('.').map(|(parent, _)| parent)
        }
        let rule = |rules: &[(String, bool)], name: &str| rules.iter().rfind(|rule| rule.0 == name).map(|rule| rule.1);
        let mut packages = std::iter::successors(Some(parent(class).unwrap_or("")), |package| parent(package));
        let specific = rule(&self.classes, class).or_else(|| packages.find_map(|name| rule(&self.packages, name)));
        specific.unwrap_or(if is_system { self.system } else { self.user })
    }
}

/// An agent to start before `main`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Agent {
    /// `-javaagent:`, with the rest as libinstrument takes it: `JAR[=OPTIONS]`.
    Java(String),
    /// `-agentlib:` or `-agentpath:`.
    Native {
        /// A library's name, or with `is_path` its file.
        library: String,
        /// Whether it came from `-agentpath:`.
        is_path: bool,
        /// What follows `=`.
        options: Option<String>,
    },
}

/// Switches that programs can feel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Behaviour {
    /// `-XX:+ShowCodeDetailsInExceptionMessages`.
    pub helpful_null_pointers: bool,
    /// Off with `--finalization=disabled`.
    pub finalization: bool,
    /// Off with `-Xrs`.
    pub handle_signals: bool,
    /// Off with `-XX:+DisableExplicitGC`.
    pub explicit_gc: bool,
    /// Whether to read and write the start-up cache. Off with `-Xshare:off`.
    pub startup_cache: bool,
    /// Off with `-XX:-MaxFDLimit`.
    pub raise_open_file_limit: bool,
    /// Off with `-XX:-StackTraceInThrowable`.
    pub stack_traces: bool,
    /// `-XX:+ShowHiddenFrames`.
    pub show_hidden_frames: bool,
    /// `-XX:MaxJavaStackTraceDepth`, where 0 is no limit.
    pub max_stack_trace_depth: u32,
}

/// What the VM does when it cannot go on, or when memory first runs out. In a path or a command, `%p` is the process's id.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Failure {
    /// `-XX:ErrorFile`: where the report of a crash goes, besides standard error.
    pub report_file: Option<String>,
    /// `-XX:+ErrorFileToStdout` and `-XX:+ErrorFileToStderr`: the report goes there alone.
    pub report_stream: Option<Stream>,
    /// `-XX:+SuppressFatalErrorMessage`: there is no report.
    pub is_silent: bool,
    /// Off with `-XX:-CreateCoredumpOnCrash`: a crash ends with status 1, rather than with SIGABRT.
    pub dumps_core: bool,
    /// `-XX:OnError`: shell commands for after the report.
    pub on_crash: Vec<String>,
    /// `-XX:OnOutOfMemoryError`: shell commands.
    pub on_out_of_memory: Vec<String>,
    /// `-XX:+CrashOnOutOfMemoryError`: report a crash instead of throwing.
    pub crash_on_out_of_memory: bool,
    /// `-XX:+ExitOnOutOfMemoryError`: end with status 3 instead of throwing.
    pub exit_on_out_of_memory: bool,
}

/// What the VM tells about itself, and the checks that it runs on itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostics {
    /// `-verbose:class`: each load, on standard output.
    pub verbose_class: bool,
    /// `-verbose:gc`: each collection, on standard output.
    pub verbose_gc: bool,
    /// `-verbose:jni`: each native method bound, on standard output.
    pub verbose_jni: bool,
    /// The patterns of `--explain`.
    pub explain: Vec<String>,
    /// `--diagnose`.
    pub diagnose: bool,
    /// `--trace`.
    pub trace: Option<PathBuf>,
    /// `--report`.
    pub report: Option<PathBuf>,
    /// `--gc-stress[=N]`: collect at every Nth chance. N is at least 1.
    pub gc_stress: Option<u32>,
    /// `--verify-heap`: check the heap around each collection.
    pub verify_heap: bool,
}

/// How methods run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// `-Xint`: nothing is compiled.
    Interpreted,
    /// `-Xmixed`: what is hot is compiled.
    #[default]
    Mixed,
    /// `-Xcomp`: each method is compiled at its first call, which waits for that.
    Compiled,
}

/// When methods are compiled, and what is said about it.
#[derive(Clone, Debug, Default)]
pub struct Compilation {
    /// `-Xint`, `-Xmixed` or `-Xcomp`.
    pub mode: Mode,
    /// `-XX:CompileThreshold`.
    pub threshold: Option<u32>,
    /// `-Xbatch`: a thread waits for the code that it asks for.
    pub waits: bool,
    /// `-XX:ReservedCodeCacheSize`.
    pub code_bytes: Option<u64>,
    /// `-XX:+PrintCompilation`.
    pub is_logged: bool,
    /// `--print-graphs=TEXT`.
    pub shown_graphs: Option<String>,
    /// `-XX:+DumpPerfMapAtExit`.
    pub writes_perf_map: bool,
    /// `--exit-stress=N`: compiled frames move to the interpreter at every Nth chance.
    pub exit_period: Option<std::num::NonZeroU32>,
    /// `--verify-graphs`.
    pub verifies: bool,
}
