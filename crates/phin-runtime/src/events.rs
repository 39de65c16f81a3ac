//! Where the events of the class lifecycle go.

use std::io::Write;

use phin_interpreter::Running;
use phin_loader::Event;

use crate::prelude::*;

/// There is no thread for an event of unloading, which comes from the collector.
#[inline]
pub(crate) fn report(_env: Option<&mut Env>, event: Event<'_, Running>) {
    if vm().options.diagnostics.verbose_class {
        log(event);
    }
}

/// `-verbose:class`, in HotSpot's format.
#[cold]
fn log(event: Event<'_, Running>) {
    let (tags, text) = match event {
        Event::Defined { class: Some(class), .. } => {
            let source = class.provenance().source;
            (
                "class,load",
                format!("{} source: {}", class.java_name(), source.as_deref().unwrap_or("__JVM_DefineClass__")),
            )
        }
        Event::Unloaded { class } if !class.is_array() => {
            ("class,unload", format!("unloading class {} {:#018x}", class.java_name(), class.address()))
        }
        _ => return,
    };
    let line = format!("[{:.3}s][info][{tags}] {text}\n", vm().started.elapsed().as_secs_f64());
    // A closed stream must not end the program.
    _ = std::io::stdout().write_all(line.as_bytes());
}
