//! What `java` does once its VM is up. The JDK's `LauncherHelper` finds the main class and words the errors.

use std::os::unix::ffi::OsStrExt;

use phin_linker::{Reason, Signature};
use phin_runtime::classes;
use phin_runtime::options::{Launch, LaunchMode, Stream};
use phin_runtime::prelude::*;

/// Leaves pending an exception that `main` does not catch.
pub(crate) fn launch(env: &mut Env) -> JavaResult<()> {
    let options = &vm().options;
    if let Some(option) = &options.show_settings {
        show_settings(env, option)?;
    }
    if let Some(stream) = options.show_version {
        match jdk::Feature::VersionToEitherStream.is_present() {
            false => env.invoke(&jdk::version::PRINT_LEGACY, &[])?,
            true => env.invoke(&jdk::version::PRINT, &[(stream == Stream::Stderr).into()])?,
        };
    }
    match &options.launch {
        Launch::Main { mode, what, dry_run } => {
            let class = load_main_class(env, *mode, what)?;
            if *dry_run { Ok(()) } else { run_main(env, class) }
        }
        Launch::ListModules => env.invoke(&jdk::launcher::LIST_MODULES, &[]).map(drop),
        Launch::DescribeModule(name) => {
            let name = env.new_string(name)?;
            env.invoke(&jdk::launcher::DESCRIBE_MODULE, &[name.into()]).map(drop)
        }
        Launch::Nothing => Ok(()),
    }
}

fn show_settings(env: &mut Env, option: &str) -> JavaResult<()> {
    let resources = &vm().options.resources;
    let size = |bytes: Option<u64>| Value::Long(bytes.unwrap_or(0) as i64);
    let (method, option) = (env.method(&jdk::launcher::SHOW_SETTINGS)?, env.new_string(option)?);
    let sizes = [resources.initial_heap, resources.max_heap, resources.thread_stack].map(size);
    // JDK 8 also asks whether the machine is a server.
    let arguments = [true.into(), option.into(), sizes[0], sizes[1], sizes[2], true.into()];
    env.invoke_method(method, &arguments[..method.argument_count()], Reason::Vm.into()).map(drop)
}

/// Decodes an argument as the platform's locale says.
fn platform_string(env: &mut Env, bytes: &[u8]) -> JavaResult<Option<Local>> {
    let bytes = env.new_bytes(bytes)?;
    Ok(env.invoke(&jdk::launcher::MAKE_STRING, &[true.into(), bytes.into()])?.object())
}

fn load_main_class(env: &mut Env, mode: LaunchMode, what: &str) -> JavaResult<Class> {
    let what = platform_string(env, phin_runtime::system::bytes_of(what).as_bytes())?;
    let mirror = env.invoke(&jdk::launcher::LOAD_MAIN, &[true.into(), (mode as i32).into(), what.into()])?;
    env.require(mirror.object()).map(|mirror| env.mirrored(mirror))
}

fn run_main(env: &mut Env, class: Class) -> JavaResult<()> {
    let string = env.class(&jdk::string::CLASS)?;
    let arguments =
        env.new_array_from(string, &vm().options.arguments, |env, it| platform_string(env, it.as_bytes()))?;
    let (is_static, takes_arguments) = form_of_main(env)?;
    classes::initialize(env, class, Reason::Main.into())?;
    let main =
        class.lookup_method(Signature::of("main", if takes_arguments { "([Ljava/lang/String;)V" } else { "()V" }));
    let Some(main) = main else { return env.throw_new("java/lang/NoSuchMethodError", "main") };
    let receiver = match class.declared_method(Signature::of("<init>", "()V")) {
        _ if is_static => None,
        Some(constructor) => Some(env.construct_with(constructor, &[], Reason::Main.into())?),
        None => return env.throw_new("java/lang/NoSuchMethodError", "<init>"),
    };
    let arguments: Vec<Value> =
        receiver.into_iter().chain(takes_arguments.then_some(arguments)).map(Value::from).collect();
    env.invoke_method(main, &arguments, Reason::Main.into()).map(drop)
}

/// Whether the `main` that the launcher chose is static, and whether it takes the arguments.
fn form_of_main(env: &mut Env) -> JavaResult<(bool, bool)> {
    use jdk::launcher::{CLASS, IS_MAIN_WITHOUT_ARGUMENTS, IS_STATIC_MAIN, MAIN_TYPE};
    let launcher = env.class(&CLASS)?;
    let flag = |field: &jdk::JdkField| field.offset_if_any().map(|offset| env.mirror(launcher).get::<u8>(offset) != 0);
    if let (Some(is_static), Some(is_without)) = (flag(&IS_STATIC_MAIN), flag(&IS_MAIN_WITHOUT_ARGUMENTS)) {
        return Ok((is_static, !is_without));
    }
    let bits = match MAIN_TYPE.offset_if_any() {
        Some(offset) => env.mirror(launcher).get::<i32>(offset),
        None => 0,
    };
    Ok((bits & 1 == 0, bits & 2 == 0))
}
