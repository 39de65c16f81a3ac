//! Sizes (`-Xmx`) and HotSpot's `-XX` flags. Those that limit resources or change behaviour are honoured; the rest of
//! HotSpot's are accepted, so that start-up scripts work unchanged, and [`no_effect`](super::no_effect) owns up to them.

use phin_runtime::Options;
use phin_runtime::options::{Mode, Stream, Verify};

use super::Refusal;
use super::refusal::printable;

const HOTSPOT_FLAGS: &str = include_str!("hotspot_flags.txt");

/// Options whose whole point is a file that phin would not write.
const NOT_IMPLEMENTED: &[(&str, &str)] =
    &[("-XX:StartFlightRecording", "Flight Recorder"), ("-Xshare:dump", "class-data sharing archives")];

/// Applies a size or a flag, and says whether it is known.
pub fn apply(option: &str, options: &mut Options) -> Result<bool, Refusal> {
    if let Some((_, what)) = NOT_IMPLEMENTED.iter().find(|(prefix, _)| option.starts_with(prefix)) {
        return Err(Refusal::VmOption(format!("phin does not implement {what}: {}", printable(option))));
    }
    let Some(flag) = option.strip_prefix("-XX:") else { return apply_size(option, options) };
    let (name, value) = match flag.split_at_checked(1) {
        Some(("+", name)) => (name, Some("true")),
        Some(("-", name)) => (name, Some("false")),
        _ => super::vm_options::split_value(flag),
    };
    let mut known = HOTSPOT_FLAGS.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_ascii_whitespace);
    if !known.any(|known| known == name) {
        return Ok(false);
    }
    let value = value.ok_or_else(|| Refusal::VmOption(format!("Missing +/- setting for VM option '{name}'")))?;
    let malformed = || Refusal::VmOption(format!("Improperly specified VM option '{}'", printable(flag)));
    honour(name, value, options).ok_or_else(malformed)?;
    options.flags.insert(name.into(), value.into());
    Ok(true)
}

/// The refusal of `option`, if it has the form of a flag.
pub fn unrecognized(option: &str) -> Option<Refusal> {
    let flag = option.strip_prefix("-XX:")?.trim_start_matches(['+', '-']);
    Some(Refusal::VmOption(format!("Unrecognized VM option '{}'", printable(flag))))
}

fn apply_size(option: &str, options: &mut Options) -> Result<bool, Refusal> {
    let resources = &mut options.resources;
    let Some((name, size)) = option.split_at_checked(4) else { return Ok(false) };
    let (field, what) = match name {
        "-Xmx" => (&mut resources.max_heap, "maximum heap size"),
        "-Xms" => (&mut resources.initial_heap, "initial heap size"),
        "-Xmn" => (&mut resources.young_generation, "initial young generation size"),
        "-Xss" => (&mut resources.thread_stack, "thread stack size"),
        _ => return Ok(false),
    };
    let size = parse_size(size).filter(|&size| size > 0 || matches!(name, "-Xms" | "-Xss"));
    *field = unless_zero(size.ok_or_else(|| Refusal::VmOption(format!("Invalid {what}: {}", printable(option))))?);
    Ok(true)
}

/// Gives a flag its effect, if it has one. `None` if the value is malformed.
fn honour(name: &str, value: &str, options: &mut Options) -> Option<()> {
    let Options { resources, compilation, behaviour, failure, diagnostics, properties, verify, .. } = options;
    let size = || parse_size(value);
    let switch = || value.parse::<bool>().ok();
    match name {
        "MaxHeapSize" => resources.max_heap = unless_zero(size()?),
        "InitialHeapSize" => resources.initial_heap = unless_zero(size()?),
        "MaxNewSize" => resources.young_generation = unless_zero(size()?),
        "ThreadStackSize" => resources.thread_stack = unless_zero(size()?.checked_mul(1024)?),
        "MaxMetaspaceSize" => resources.max_metadata = Some(size()?),
        "MaxRAM" => resources.memory = unless_zero(size()?),
        "MaxRAMPercentage" => {
            resources.heap_percentage = Some(value.parse().ok().filter(|share| (0.0..=100.0).contains(share))?);
        }
        "MaxRAMFraction" => resources.heap_percentage = Some(100.0 / unless_zero(size()?)? as f64),
        "ActiveProcessorCount" => {
            resources.processors = u32::try_from(value.parse::<i32>().ok()?).ok().filter(|&n| n > 0)
        }
        "ParallelGCThreads" => resources.collector_threads = std::num::NonZeroUsize::new(size()? as usize),
        "MaxGCPauseMillis" => resources.pause_goal = Some(std::time::Duration::from_millis(unless_zero(size()?)?)),
        "G1PeriodicGCInterval" => resources.idle_period = Some(std::time::Duration::from_millis(size()?)),
        "UseContainerSupport" => resources.ignore_container = !switch()?,
        "MaxDirectMemorySize" => _ = properties.insert("sun.nio.MaxDirectMemorySize".into(), size()?.to_string()),
        "ShowCodeDetailsInExceptionMessages" => behaviour.helpful_null_pointers = switch()?,
        "ReduceSignalUsage" => behaviour.handle_signals = !switch()?,
        "DisableExplicitGC" => behaviour.explicit_gc = !switch()?,
        "MaxFDLimit" => behaviour.raise_open_file_limit = switch()?,
        "AutoBoxCacheMax" => _ = properties.insert("java.lang.Integer.IntegerCache.high".into(), size()?.to_string()),
        "ExitOnOutOfMemoryError" => failure.exit_on_out_of_memory = switch()?,
        "CrashOnOutOfMemoryError" => failure.crash_on_out_of_memory = switch()?,
        "OnOutOfMemoryError" => failure.on_out_of_memory.extend(commands(value)),
        "OnError" => failure.on_crash.extend(commands(value)),
        "ErrorFile" => failure.report_file = (!value.is_empty()).then(|| value.into()),
        "ErrorFileToStdout" if switch()? => failure.report_stream = Some(Stream::Stdout),
        "ErrorFileToStderr" if switch()? => failure.report_stream = Some(Stream::Stderr),
        "SuppressFatalErrorMessage" => failure.is_silent = switch()?,
        "CreateCoredumpOnCrash" => failure.dumps_core = switch()?,
        "CompileThreshold" => compilation.threshold = Some(u32::try_from(size()?).ok()?),
        "BackgroundCompilation" => compilation.waits = !switch()?,
        "UseCompiler" if !switch()? => compilation.mode = Mode::Interpreted,
        "TieredStopAtLevel" if size()? == 0 => compilation.mode = Mode::Interpreted,
        "ReservedCodeCacheSize" => compilation.code_bytes = unless_zero(size()?),
        "PrintCompilation" => compilation.is_logged = switch()?,
        "DumpPerfMapAtExit" => compilation.writes_perf_map = switch()?,
        "StackTraceInThrowable" => behaviour.stack_traces = switch()?,
        "ShowHiddenFrames" => behaviour.show_hidden_frames = switch()?,
        "MaxJavaStackTraceDepth" => behaviour.max_stack_trace_depth = value.parse().ok()?,
        "TraceClassLoading" => diagnostics.verbose_class = switch()?,
        "BytecodeVerificationLocal" if switch()? => *verify = Verify::All,
        "BytecodeVerificationRemote" if !switch()? => *verify = Verify::None,
        _ => {}
    }
    Some(())
}

/// HotSpot splits at every semicolon, even one in quotes.
fn commands(list: &str) -> impl Iterator<Item = String> {
    list.split([';', '\n']).map(str::trim).filter(|command| !command.is_empty()).map(Into::into)
}

/// HotSpot takes a size of zero to mean its own choice.
fn unless_zero(size: u64) -> Option<u64> {
    (size > 0).then_some(size)
}

/// A decimal or `0x` number, with an optional `k`, `m`, `g` or `t` in either case.
fn parse_size(text: &str) -> Option<u64> {
    let text = text.to_ascii_lowercase();
    let scaled = |(suffix, shift)| Some((text.strip_suffix(suffix)?, shift));
    let (number, shift) =
        [('k', 10), ('m', 20), ('g', 30), ('t', 40)].into_iter().find_map(scaled).unwrap_or((&text, 0));
    let (digits, radix) = number.strip_prefix("0x").map_or((number, 10), |digits| (digits, 16));
    u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?.checked_mul(1 << shift)
}
