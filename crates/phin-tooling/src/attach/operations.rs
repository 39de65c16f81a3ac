//! The operations of the attach protocol. Most are older spellings of a diagnostic command.

use phin_runtime::prelude::*;

use crate::commands::{self, Reply};
use crate::{flags, heap_dump, histogram, jvmti, thread_dump};

pub(super) fn perform(env: &mut Env, name: &str, [first, second, third]: &[String; 3]) -> Reply {
    match name {
        "jcmd" => commands::run(env, first),
        "threaddump" => Ok(thread_dump::describe(env, first.contains('l'))),
        "datadump" => {
            thread_dump::print(env);
            Ok(String::new())
        }
        "properties" => commands::text_from(env, &jdk::vm_support::PROPERTIES, &[]),
        "agentProperties" => commands::text_from(env, &jdk::vm_support::AGENT_PROPERTIES, &[]),
        "load" => jvmti::attach_agent(env, first, second == "true", third).map(|status| {
            match jdk::Feature::Modules.is_present() {
                true => format!("return code: {status}\n"),
                false => format!("{status}\n"),
            }
        }),
        "dumpheap" => {
            let compression = Some(third.as_str()).filter(|it| !it.is_empty()).map(heap_dump::compression_level);
            let options = heap_dump::Options {
                collects_first: second != "-all",
                overwrites: false,
                compression: compression.transpose()?,
            };
            Ok(heap_dump::write_and_report(env, first, options))
        }
        "inspectheap" => {
            let table = histogram::describe(env, first != "-all");
            if second.is_empty() {
                return Ok(table);
            }
            let written = env.blocking(|| std::fs::write(second, table));
            written
                .map(|()| format!("Heap inspection file created: {second}\n"))
                .map_err(|it| format!("{second}: {it}"))
        }
        "printflag" => Ok(flags::find(first).map_or(format!("no such flag '{first}'"), |it| it.as_option()) + "\n"),
        "setflag" => flags::set(first, second, flags::Origin::Attach).map(|()| String::new()),
        _ => Err(format!("Operation {name} not recognized!")),
    }
}
