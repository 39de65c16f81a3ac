//! The steps that bring the class library to life, in the order in which it depends on them.

use phin_linker::Signature;
use phin_runtime::prelude::*;
use phin_runtime::{exceptions, invoke, threads};

const VENDOR_PROPERTY: &str = "java.vendor";

/// Until these are there no class can have a mirror, so only one thread may load.
pub(crate) fn load_first_classes(env: &mut Env) -> JavaResult<()> {
    env.class(&jdk::object::CLASS).and_then(|_| env.class(&jdk::class::CLASS))?;
    if is_in_own_home() { replace_default_vendor(env) } else { Ok(()) }
}

/// Runs on the thread that becomes `main`. Returns false if the module system has refused to start, and has said why.
pub(crate) fn start_class_library(env: &mut Env) -> JavaResult<bool> {
    for class in [&jdk::string::CLASS, &jdk::system::CLASS, &jdk::class::CLASS] {
        env.initialized(class)?;
    }
    if jdk::Feature::UnsafeConstants.is_present() {
        describe_machine(env)?;
    }
    start_main_thread(env)?;
    let has_modules = jdk::Feature::Modules.is_present();
    if has_modules {
        env.initialized(&jdk::module::CLASS)?;
    }
    // Reflection gets its access to `java.lang.reflect` when this is initialized.
    env.initialized(&jdk::reflect_method::CLASS)?;
    env.initialized(&jdk::finalizer::CLASS)?;
    env.invoke(if has_modules { &jdk::system::INIT_PHASE_1 } else { &jdk::system::INITIALIZE }, &[])?;
    exceptions::prepare_errors(env)?;
    if is_in_own_home() {
        claim_vendor(env)?;
    }
    // Two threads that began to initialize these in different orders would deadlock.
    for class in [&jdk::method_handle::CLASS, &jdk::member_name::CLASS, &jdk::handle_linker::CLASS] {
        env.initialized(class)?;
    }
    if !has_modules {
        return env.invoke(&jdk::class_loader::SYSTEM, &[]).map(|_| true);
    }
    let start_modules = |env: &mut Env| Ok(env.invoke(&jdk::system::INIT_PHASE_2, &[false.into(); 2])?.int() == 0);
    if !crate::startup_cache::start_modules(env, start_modules)? {
        return Ok(false);
    }
    env.invoke(&jdk::system::INIT_PHASE_3, &[]).map(|_| true)
}

/// Build tools choose a toolchain by `java.vendor`, so in a folder that `phin home` made it is not the JDK's.
fn is_in_own_home() -> bool {
    vm().options.java_home != vm().options.jdk.home()
}

fn claim_vendor(env: &mut Env) -> JavaResult<()> {
    let (name, value) = (env.new_string(VENDOR_PROPERTY)?, env.new_string(jdk::properties::VENDOR)?);
    env.invoke(&jdk::system::SET_PROPERTY, &[name.into(), value.into()]).map(drop)
}

/// `System.setProperties(null)` makes the properties anew, where the library has a method that lists them.
fn replace_default_vendor(env: &mut Env) -> JavaResult<()> {
    let Some(method) = env.method_if_any(&jdk::version::PUT_PROPERTIES)? else { return Ok(()) };
    let instructions = method.code().into_iter().flat_map(|code| code.instructions().flatten());
    let mut constants = instructions.filter_map(|it| it.instruction.pool_index());
    constants.find(|&index| method.pool().string(index).is_ok_and(|text| text == VENDOR_PROPERTY));
    if let Some(index) = constants.next().filter(|&index| method.pool().string(index).is_ok()) {
        env.class(&jdk::string::CLASS)?;
        let vendor = env.new_string(jdk::properties::VENDOR)?;
        invoke::replace_constant(env, method.holder(), index, Some(vendor));
    }
    Ok(())
}

fn describe_machine(env: &mut Env) -> JavaResult<()> {
    use jdk::unsafe_constants::{ADDRESS_SIZE, CLASS, PAGE_SIZE, UNALIGNED_ACCESS};
    let class = env.initialized(&CLASS)?;
    let mirror = env.mirror(class).local();
    env.set(mirror, &ADDRESS_SIZE, size_of::<usize>() as i32);
    env.set(mirror, &PAGE_SIZE, phin_runtime::system::page_size());
    env.set(mirror, &UNALIGNED_ACCESS, 1_u8);
    Ok(())
}

fn start_main_thread(env: &mut Env) -> JavaResult<()> {
    let (system, name) = (env.construct(&jdk::thread_group::NEW_SYSTEM, &[])?, env.new_string("main")?);
    // The public constructor checks access, which needs a current thread; the one for the VM has a dummy parameter.
    let for_vm = Signature::of("<init>", "(Ljava/lang/Void;Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
    let group = match env.class_of(system).declared_method(for_vm) {
        Some(constructor) => {
            let arguments = [Value::Object(None), system.into(), name.into()];
            env.construct_with(constructor, &arguments, phin_linker::Reason::Vm.into())?
        }
        None => env.construct(&jdk::thread_group::NEW, &[system.into(), name.into()])?,
    };
    phin_runtime::threads::set_main_group(env, group);
    threads::construct_own_thread(env, Some("main"), Some(group), false).map(drop)
}
