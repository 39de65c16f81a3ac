//! The commands. Apart from phin's own, their names, parameters and layouts are HotSpot's.

use phin_runtime::prelude::*;

use super::syntax::Form::{Optional, Required, Setting, Switch};
use super::syntax::{Arguments, Form, Parameter};
use super::{Command, Reply, call, classes, describe_exception, help, text_from};
use crate::flags::{self, Origin};
use crate::{heap_dump, histogram, jvmti, observe, thread_dump, with_process_id};

const LOW: &str = "Low";
const STOPS_THREADS: &str = "Medium: Stops all threads for a moment.";
const READS_HEAP: &str = "High: Stops all threads for a time that depends on the size of the heap.";

const fn parameter(name: &'static str, form: Form, description: &'static str) -> Parameter {
    Parameter { name, form, description }
}

const fn command(name: &'static str, description: &'static str, run: fn(&mut Env, &Arguments) -> Reply) -> Command {
    Command { name, description, impact: LOW, parameters: &[], is_in_bean: true, run }
}

const ALL: Parameter = parameter("-all", Switch, "Do not collect garbage first");
const OVERWRITE: Parameter = parameter("-overwrite", Switch, "Replace the file if it exists");
const PARALLEL: Parameter = parameter("-parallel", Setting, "Has no effect, since one thread reads the heap");

/// In order of name.
pub(super) static COMMANDS: &[Command] = &[
    Command {
        impact: READS_HEAP,
        parameters: &[ALL, PARALLEL],
        ..command("GC.class_histogram", "Count the objects of each class.", |env, arguments| {
            Ok(histogram::describe(env, !arguments.is_on("-all")))
        })
    },
    Command {
        impact: READS_HEAP,
        parameters: &[
            ALL,
            OVERWRITE,
            PARALLEL,
            parameter("-gz", Setting, "Compress with gzip at this level, from 1 to 9"),
            parameter("filename", Required, "The file to write"),
        ],
        is_in_bean: false,
        ..command("GC.heap_dump", "Write the heap to a file in the HPROF format.", dump_heap)
    },
    command("GC.heap_info", "Show how full the heap is.", |_, _| Ok(heap_info())),
    Command {
        impact: READS_HEAP,
        ..command("GC.run", "Collect the whole heap.", |env, _| {
            env.collect_full();
            Ok(String::new())
        })
    },
    command("GC.run_finalization", "Call System.runFinalization.", |env, _| {
        call(env, &jdk::system::RUN_FINALIZATION, &[]).map(|_| String::new())
    }),
    Command {
        parameters: &[
            parameter("library path", Required, "The agent's jar"),
            parameter("agent option", Optional, "What the agent is given"),
        ],
        is_in_bean: false,
        ..command("JVMTI.agent_load", "Load a Java agent.", load_agent)
    },
    Command {
        is_in_bean: false,
        ..command("ManagementAgent.start_local", "Serve JMX to local tools, such as JConsole.", start_local_management)
    },
    Command {
        impact: STOPS_THREADS,
        parameters: &[
            OVERWRITE,
            parameter("-format", Setting, "plain or json"),
            parameter("filepath", Required, "The file to write"),
        ],
        is_in_bean: false,
        ..command("Thread.dump_to_file", "Write all threads, virtual ones too, to a file.", dump_threads)
    },
    Command {
        impact: STOPS_THREADS,
        parameters: &[
            parameter("-l", Switch, "Also show the locks of java.util.concurrent, which reads the whole heap"),
            parameter("-e", Switch, "Has no effect"),
        ],
        ..command("Thread.print", "Show the stack of every platform thread.", |env, arguments| {
            Ok(thread_dump::describe(env, arguments.is_on("-l")))
        })
    },
    Command {
        parameters: &[parameter("show-classes", Switch, "Also list each loader's classes")],
        ..command("VM.classloaders", "Show the tree of class loaders.", |env, arguments| {
            Ok(classes::loader_tree(env, arguments.is_on("show-classes")))
        })
    },
    command("VM.command_line", "Show how the VM was started.", |_, _| Ok(command_line())),
    Command {
        parameters: &[parameter("-all", Switch, "Also show those that have their default")],
        ..command("VM.flags", "Show the -XX flags.", |_, arguments| {
            Ok(if arguments.is_on("-all") { flags::table() } else { flags::line() })
        })
    },
    Command {
        parameters: &[
            parameter("flag name", Required, "A flag about heap dumps"),
            parameter("string value", Optional, "Its value"),
        ],
        ..command("VM.set_flag", "Change a flag.", |_, arguments| {
            let (name, value) = (arguments.text("flag name"), arguments.text("string value"));
            flags::set(name, value, Origin::Management).map(|()| String::new())
        })
    },
    command("VM.system_properties", "Show the system properties.", |env, _| {
        text_from(env, &jdk::vm_support::PROPERTIES, &[])
    }),
    command("VM.uptime", "Show how long the VM has run.", |_, _| {
        Ok(format!("{:.3} s\n", vm().started.elapsed().as_secs_f64()))
    }),
    command("VM.version", "Show the versions of the VM and of its class library.", |_, _| {
        Ok(format!("phin version {}\nJDK {}\n", env!("CARGO_PKG_VERSION"), vm().options.jdk.version()))
    }),
    Command {
        parameters: &[
            parameter("-all", Switch, "Describe every command"),
            parameter("command name", Optional, "The command to explain"),
        ],
        ..command("help", "List the commands, or explain one.", help)
    },
    Command {
        impact: READS_HEAP,
        ..command("phin.diagnose", "Report linkage errors, stuck initializers and leaked loaders.", |env, _| {
            Ok(observe::diagnosis(env))
        })
    },
    Command {
        parameters: &[parameter("pattern", Required, "A class's name, in which * stands for any text")],
        ..command("phin.explain", "Tell where classes came from, and why they were loaded.", |env, arguments| {
            let pattern = arguments.text("pattern");
            Ok(observe::explanation(env, pattern).unwrap_or_else(|| classes::histories(env, pattern)))
        })
    },
];

fn dump_heap(env: &mut Env, arguments: &Arguments) -> Reply {
    let options = heap_dump::Options {
        collects_first: !arguments.is_on("-all"),
        overwrites: arguments.is_on("-overwrite"),
        compression: arguments.get("-gz").map(heap_dump::compression_level).transpose()?,
    };
    Ok(heap_dump::write_and_report(env, &with_process_id(arguments.text("filename")), options))
}

fn heap_info() -> String {
    let heap = vm().heap.statistics();
    let row =
        |name, committed: usize, used: usize| format!(" {name:<15} total {}K, used {}K\n", committed >> 10, used >> 10);
    let rows = [
        row("PSYoungGen", heap.young_committed, heap.usage.young),
        row("ParOldGen", heap.committed.saturating_sub(heap.young_committed).max(heap.usage.old), heap.usage.old),
        format!(" Metaspace       used {}K\n", heap.charged >> 10),
    ];
    rows.concat()
}

fn load_agent(env: &mut Env, arguments: &Arguments) -> Reply {
    let path = arguments.text("library path");
    let loaded = match (path.ends_with(".jar"), arguments.get("agent option")) {
        (true, Some(options)) => jvmti::attach_agent(env, jvmti::INSTRUMENT, false, &format!("{path}={options}")),
        (true, None) => jvmti::attach_agent(env, jvmti::INSTRUMENT, false, path),
        (false, options) => jvmti::attach_agent(env, path, true, options.unwrap_or_default()),
    };
    loaded.map(|status| format!("return code: {status}\n"))
}

fn start_local_management(env: &mut Env, _: &Arguments) -> Reply {
    let started = jdk::load_module(env, "jdk.management.agent")
        .and_then(|()| env.invoke(&jdk::management_agent::START_LOCAL, &[]));
    started.map(|_| String::new()).map_err(|thrown| describe_exception(env, thrown))
}

fn dump_threads(env: &mut Env, arguments: &Arguments) -> Reply {
    if !jdk::Feature::ThreadDumper.is_present() {
        return Err("Thread.dump_to_file needs JDK 21 or later. Use Thread.print.".into());
    }
    let method = match arguments.get("-format") {
        None | Some("plain") => &jdk::thread_dumper::PLAIN,
        Some("json") => &jdk::thread_dumper::JSON,
        Some(other) => return Err(format!("-format is plain or json, not {other}")),
    };
    let path = env.new_string(&with_process_id(arguments.text("filepath")));
    let path = path.map_err(|thrown| describe_exception(env, thrown))?;
    text_from(env, method, &[path.into(), arguments.is_on("-overwrite").into()])
}

fn command_line() -> String {
    let options = &vm().options;
    let property = |name: &str| options.properties.get(name).map_or("", String::as_str);
    let (command, class_path) = (property("sun.java.command"), property("java.class.path"));
    format!(
        "VM Arguments:\njvm_args: {}\njava_command: {command}\njava_class_path (initial): {class_path}\nLauncher Type: SUN_STANDARD\n",
        options.vm_arguments.join(" ")
    )
}
