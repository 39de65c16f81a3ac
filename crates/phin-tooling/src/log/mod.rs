//! HotSpot's unified logging, `-Xlog`, for the topics that phin has lines for.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `selection` | Reading the options |
//! | `rotation` | A file that makes way for a new one when it is full |

mod rotation;
mod selection;

use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use phin_heap::Pause;
use phin_runtime::prelude::*;
use phin_runtime::system;

use self::rotation::RotatingFile;
use self::selection::Selection;
use crate::clock::WallTime;

/// A kind of line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// `class+load`.
    ClassLoad,
    /// `class+init`.
    ClassInit,
    /// `class+unload`.
    ClassUnload,
    /// `gc`.
    Collection,
}

impl Topic {
    const ALL: [Self; 4] = [Self::ClassLoad, Self::ClassInit, Self::ClassUnload, Self::Collection];

    fn tags(self) -> &'static [&'static str] {
        match self {
            Self::ClassLoad => &["class", "load"],
            Self::ClassInit => &["class", "init"],
            Self::ClassUnload => &["class", "unload"],
            Self::Collection => &["gc"],
        }
    }
}

struct Output {
    is_stdout: bool,
    is_on: [AtomicBool; Topic::ALL.len()],
    decorators: String,
    /// With the width of the longest tags that it has printed, to which HotSpot pads them.
    sink: Mutex<(Box<dyn Write + Send>, usize)>,
}

fn outputs() -> &'static [Output] {
    vm().state::<OnceLock<Vec<Output>>>().get().map_or(&[], Vec::as_slice)
}

/// Makes the files that the options name, so that one that cannot be written is refused before the program starts.
pub fn open() -> Result<(), String> {
    let open = |(name, selection): (String, Selection)| {
        let sink: Box<dyn Write + Send> = match name.as_str() {
            "stdout" => Box::new(io::stdout()),
            "stderr" => Box::new(io::stderr()),
            _ => {
                let path = crate::with_process_id(&name.replace("%t", &WallTime::now().for_file_name()));
                let file = RotatingFile::create(system::bytes_of(&path).into(), selection.rotation);
                Box::new(file.map_err(|cause| format!("cannot write the log to {}: {cause}", path.escape_debug()))?)
            }
        };
        let (is_on, decorators) = (selection.is_on.map(AtomicBool::new), selection.decorators);
        Ok(Output { is_stdout: name == "stdout", is_on, decorators, sink: Mutex::new((sink, 0)) })
    };
    let opened = selection::of(&vm().options)?.into_iter().map(open).collect::<Result<_, String>>()?;
    vm().state::<OnceLock<Vec<Output>>>().get_or_init(|| opened);
    if jdk::Feature::Modules.is_present() {
        write(Topic::Collection, "Using Parallel");
    }
    Ok(())
}

/// Whether any output wants that topic.
pub fn is_on(topic: Topic) -> bool {
    outputs().iter().any(|output| output.wants(topic))
}

/// Whether standard output wants that topic, as the management beans' `isVerbose` asks.
pub(crate) fn is_verbose(topic: Topic) -> bool {
    outputs().iter().any(|output| output.is_stdout && output.wants(topic))
}

pub(crate) fn set_verbose(topic: Topic, is_on: bool) {
    outputs().iter().filter(|it| it.is_stdout).for_each(|it| it.is_on[topic as usize].store(is_on, Ordering::Relaxed));
}

/// Writes a line to each output that wants it. One that is closed or full must not end the program.
pub fn write(topic: Topic, message: &str) {
    for output in outputs().iter().filter(|output| output.wants(topic)) {
        let (tags, (sink, tags_width)) = (topic.tags().join(","), &mut *output.sink.lock());
        *tags_width = tags.len().max(*tags_width);
        _ = sink.write_all((output.decorations(&format!("{tags:tags_width$}")) + message + "\n").as_bytes());
    }
}

impl Output {
    fn wants(&self, topic: Topic) -> bool {
        self.is_on[topic as usize].load(Ordering::Relaxed)
    }

    /// They come in a fixed order, whatever the option's. JDK 8 has none.
    fn decorations(&self, tags: &str) -> String {
        let uptime = vm().started.elapsed();
        let all: [([&str; 2], &dyn Fn() -> String); 11] = [
            (["time", "t"], &|| WallTime::now().iso_8601()),
            (["utctime", "utc"], &|| WallTime::now_in_utc().iso_8601()),
            (["uptime", "u"], &|| format!("{:.3}s", uptime.as_secs_f64())),
            (["timemillis", "tm"], &|| format!("{}ms", system::since_epoch().as_millis())),
            (["uptimemillis", "um"], &|| format!("{}ms", uptime.as_millis())),
            (["timenanos", "tn"], &|| format!("{}ns", system::monotonic_nanoseconds())),
            (["uptimenanos", "un"], &|| format!("{}ns", uptime.as_nanos())),
            (["pid", "p"], &|| std::process::id().to_string()),
            // SAFETY: Asking has no precondition.
            (["tid", "ti"], &|| unsafe { libc::gettid() }.to_string()),
            (["level", "l"], &|| "info".into()),
            (["tags", "tg"], &|| tags.into()),
        ];
        let is_chosen = |names: &[&str; 2]| self.decorators.split(',').any(|decorator| names.contains(&decorator));
        let chosen = all.iter().filter(|(names, _)| jdk::Feature::Modules.is_present() && is_chosen(names));
        let text: String = chosen.map(|(_, value)| format!("[{}]", value())).collect();
        if text.is_empty() { text } else { text + " " }
    }
}

pub(crate) fn collected(pause: &Pause) {
    if !is_on(Topic::Collection) {
        return;
    }
    let (sizes, cause) = ([pause.before.total(), pause.after.total(), vm().heap.max_bytes()], pause.cause.name());
    let line = if jdk::Feature::Modules.is_present() {
        let ([before, after, max], sort) =
            (sizes.map(|bytes| bytes >> 20), if pause.is_full { "Full" } else { "Young" });
        let milliseconds = pause.time.as_secs_f64() * 1e3;
        format!("GC({}) Pause {sort} ({cause}) {before}M->{after}M({max}M) {milliseconds:.3}ms", pause.number)
    } else {
        let ([before, after, max], sort) =
            (sizes.map(|bytes| bytes >> 10), if pause.is_full { "Full GC" } else { "GC" });
        let (uptime, seconds) = ((pause.start - vm().started).as_secs_f64(), pause.time.as_secs_f64());
        format!("{uptime:.3}: [{sort} ({cause})  {before}K->{after}K({max}K), {seconds:.7} secs]")
    };
    write(Topic::Collection, &line);
}
