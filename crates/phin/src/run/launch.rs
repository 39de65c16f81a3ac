//! What to run, and the system properties that follow from it.

use std::env;
use std::path::Path;

use phin_classpath::{Source, expand_wildcards};
use phin_runtime::Options;
use phin_runtime::options::{Launch, LaunchMode};
use phin_runtime::system::{bytes_of, text_of};

use super::Refusal;
use super::command_line::{CommandLine, Program};
use super::refusal::printable;
use super::vm_options::{VALIDATE_MODULES, VmOptions};

const MIN_HEAP_BYTES: u64 = 2 << 20;

/// Completes the options with the rest of the command line.
pub fn complete(mut vm: VmOptions, line: CommandLine) -> Result<Options, Refusal> {
    check_heap(&vm.options)?;
    vm.options.arguments = line.arguments;
    vm.set("sun.java.launcher", "SUN_STANDARD");
    let is_query = vm.version_only
        || vm.options.launch != Launch::Nothing
        || vm.options.vm_arguments.iter().any(|option| option == VALIDATE_MODULES);

    let class_path = match line.target {
        _ if is_query => given_class_path(&vm, ""),
        Some(target) => choose_main(&mut vm, target)?,
        None => return Err(Refusal::Usage),
    };
    vm.set("java.class.path", &class_path);
    Ok(vm.options)
}

/// Sets what is launched, and gives its class path.
fn choose_main(vm: &mut VmOptions, target: Program) -> Result<String, Refusal> {
    let (mode, what, class_path) = match target {
        Program::Jar(_) | Program::Module(_) if vm.is_source => {
            return Err(Refusal::Launcher("Options -jar and --module are not allowed with --source".into()));
        }
        Program::Jar(jar) => {
            check_jar(&jar)?;
            (LaunchMode::Jar, jar.clone(), jar)
        }
        Program::Module(_) if vm.release() < 9 => return Err(Refusal::unrecognized("--module")),
        Program::Module(name) => {
            vm.apply(&format!("-Djdk.module.main={}", name.split('/').next().unwrap_or_default()))?;
            (LaunchMode::Module, name, given_class_path(vm, ""))
        }
        Program::Name(file) if vm.is_source || (vm.release() >= 11 && is_source_file(&file)) => {
            vm.apply("--add-modules=ALL-DEFAULT")?;
            if vm.release() >= 25 {
                vm.set("sun.java.launcher.mode", "source");
            }
            vm.options.arguments.insert(0, bytes_of(&file));
            let class = if vm.release() >= 22 { "SourceLauncher" } else { "Main" };
            let launcher = format!("jdk.compiler/com.sun.tools.javac.launcher.{class}");
            (LaunchMode::Source, launcher, given_class_path(vm, if vm.is_source { "" } else { "." }))
        }
        Program::Name(class) => (LaunchMode::Class, class, given_class_path(vm, ".")),
    };
    let mut command = vec![what.clone()];
    command.extend(vm.options.arguments.iter().map(text_of));
    let command = command.join(" ");
    vm.set("sun.java.command", &command);
    vm.options.launch = Launch::Main { mode, what, dry_run: vm.dry_run };
    Ok(class_path)
}

fn is_source_file(name: &str) -> bool {
    name.ends_with(".java") && Path::new(&bytes_of(name)).exists()
}

/// The class path of the options, else of `CLASSPATH`, else `default`, with its wildcards expanded.
fn given_class_path(vm: &VmOptions, default: &str) -> String {
    let given =
        vm.options.properties.get("java.class.path").map(|path| bytes_of(path)).or_else(|| env::var_os("CLASSPATH"));
    let entries = expand_wildcards(given.unwrap_or_else(|| default.into()));
    entries.iter().map(text_of).collect::<Vec<_>>().join(":")
}

/// The JDK's own message for an unusable jar leaves out the cause.
fn check_jar(jar: &str) -> Result<(), Refusal> {
    match Source::probe(bytes_of(jar)) {
        Ok(()) => Ok(()),
        Err(error) if error.is_absent() => {
            Err(Refusal::Launcher(format!("Unable to access jarfile {}", printable(jar))))
        }
        Err(error) => Err(Refusal::Launcher(format!("Invalid or corrupt jarfile {error}"))),
    }
}

fn check_heap(options: &Options) -> Result<(), Refusal> {
    match (options.resources.initial_heap, options.resources.max_heap) {
        (_, Some(max)) if max < MIN_HEAP_BYTES => Err(Refusal::Initialization("Too small maximum heap")),
        (Some(initial), Some(max)) if initial > max => {
            Err(Refusal::Initialization("Initial heap size set to a larger value than the maximum heap size"))
        }
        _ => Ok(()),
    }
}
