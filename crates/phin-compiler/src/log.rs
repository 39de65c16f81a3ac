//! Telling people and profilers what has been compiled.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use phin_interpreter::{Compiled, Method, Request, Withdrawal};
use phin_ir::{Graph, Reason};

use crate::{Compiler, Options, Refusal};

pub(crate) struct Log {
    print: Option<fn(&str)>,
    shown_graphs: Option<String>,
    perf_map: Option<OnceLock<Option<File>>>,
    started: Instant,
}

/// A class file can put any character in a name, and each entry is one line.
fn name_of(method: Method) -> String {
    format!("{}::{}", method.holder().java_name(), method.name()).replace(char::is_control, "?")
}

fn subject(request: Request) -> String {
    name_of(request.method) + &request.loop_header.map(|header| format!(" @ {}", header.0)).unwrap_or_default()
}

impl Log {
    pub fn new(options: &Options) -> Self {
        let (shown_graphs, perf_map) = (options.shown_graphs.clone(), options.writes_perf_map.then(OnceLock::new));
        Self { print: options.log, shown_graphs, perf_map, started: Instant::now() }
    }

    fn line(&self, number: Option<u32>, request: Request, what: impl FnOnce() -> String) {
        if let Some(print) = self.print {
            let (time, number) =
                (self.started.elapsed().as_millis(), number.map(|it| it.to_string()).unwrap_or_default());
            print(&format!(
                "{time:>7} {number:>5} {} {}   {}\n",
                if request.loop_header.is_some() { '%' } else { ' ' },
                subject(request),
                what()
            ));
        }
    }

    pub fn graph(&self, request: Request, graph: &Graph) {
        if self.shown_graphs.as_ref().is_some_and(|part| name_of(request.method).contains(part)) {
            self.line(None, request, || format!("graph:\n{graph}"));
        }
    }

    pub fn installed(&self, code: &Compiled, how: &str, time: Duration) {
        let (size, methods, time) = (code.size(), code.tables.methods.len() - 1, time.as_secs_f64() * 1000.0);
        self.line(Some(code.number), code.request, || {
            format!("{how}: {size} bytes, {methods} methods inlined, {time:.2} ms")
        });
        // `perf` looks for this very path. Anyone can write to the folder, so a file that is there already is not used.
        let create = || {
            File::options()
                .append(true)
                .create_new(true)
                .mode(0o600)
                .open(format!("/tmp/perf-{}.map", std::process::id()))
                .ok()
        };
        if let Some(Some(mut file)) = self.perf_map.as_ref().map(|map| map.get_or_init(create).as_ref()) {
            _ = file.write_all(format!("{:x} {size:x} {}\n", code.entry(), subject(code.request)).as_bytes());
        }
    }

    pub fn refused(&self, request: Request, refusal: &Refusal) {
        self.line(None, request, || format!("not compiled: {refusal}"));
    }
}

impl Compiler {
    /// Tells the log of code that has been thrown away.
    pub fn withdrawn(&self, code: &Compiled, why: Withdrawal) {
        self.log.line(Some(code.number), code.request, || match why {
            Withdrawal::Replaced => "thrown away: it has been compiled again".into(),
            Withdrawal::Asked => "thrown away: a tool has changed what it was made from".into(),
            Withdrawal::Subclass(class) => {
                format!("thrown away: {} was loaded", class.java_name().replace(char::is_control, "?"))
            }
            Withdrawal::Exits(method, bci, reason) => {
                let what = match reason {
                    Reason::Unreached => "a path is taken that had not been",
                    Reason::Check => "a check fails",
                    Reason::Receiver => "a call meets a new class",
                    Reason::Exception => "an exception comes by, or a class has been initialized",
                    Reason::Hoisted => "a check that was moved out of a loop fails",
                    Reason::Changed => "a guess about a value is wrong",
                };
                format!("thrown away: {what}, after {} @ {}", name_of(method), bci.0)
            }
        });
    }
}
