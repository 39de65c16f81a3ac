//! The flags, as `HotSpotDiagnosticMXBean` reads and writes them.

use phin_classfile::BaseType;
use phin_natives::{Native, native};
use phin_runtime::exceptions::ILLEGAL_ARGUMENT;
use phin_runtime::prelude::*;

use crate::flags::{self, Flag, Origin, Setting};

pub(super) static NATIVES: &[Native] = &[
    native!("getInternalFlagCount", |_: &mut Env| flags::all().len() as i32),
    native!("getAllFlagNames", |env: &mut Env| {
        let string = env.class(&jdk::string::CLASS)?;
        env.new_array_from(string, flags::all().into_keys(), Env::new_string)
    }),
    native!("getFlags", describe_all),
    native!("setBooleanValue", |env: &mut Env, name: Local, is_on: bool| set(env, name, is_on.to_string())),
    native!("setLongValue", |env: &mut Env, name: Local, number: i64| set(env, name, number.to_string())),
    native!("setStringValue", |env: &mut Env, name: Local, text: Local| set(env, name, env.text(text))),
];

fn set(env: &mut Env, name: Local, text: String) -> JavaResult<()> {
    flags::set(&env.text(name), &text, Origin::Management).or_else(|cause| env.throw_new(ILLEGAL_ARGUMENT, cause))
}

/// Fills `found` for each of `names` that exists, or for all flags, and returns how many that was.
fn describe_all(env: &mut Env, names: Option<Local>, found: Local) -> JavaResult<i32> {
    let mut flags = flags::all();
    if let Some(names) = names {
        let names: Vec<String> = env.elements(names).into_iter().flatten().map(|name| env.text(name)).collect();
        flags.retain(|name, _| names.iter().any(|wanted| wanted == name));
    }
    let count = env.obj(found).length().min(flags.len() as u32);
    for (index, flag) in (0..count).zip(flags.values()) {
        describe(env, flag).map(|flag| env.obj(found).set_element_ref(index, flag))?;
    }
    Ok(count as i32)
}

fn describe(env: &mut Env, flag: &Flag) -> JavaResult<Local> {
    let origins = env.initialized(&jdk::flag_origin::CLASS).map(|class| env.mirror(class).local())?;
    let origin = match flag.origin {
        Origin::Default => &jdk::flag_origin::DEFAULT,
        Origin::CommandLine => &jdk::flag_origin::COMMAND_LINE,
        Origin::Management => &jdk::flag_origin::MANAGEMENT,
        Origin::Attach => &jdk::flag_origin::ATTACH,
    };
    let value = match &flag.setting {
        &Setting::Switch(is_on) => jdk::boxed(env, BaseType::Boolean, is_on.into())?,
        &Setting::Number(number) => jdk::boxed(env, BaseType::Long, number.into())?,
        Setting::Text(text) => env.new_string(text)?,
    };
    // The bean lists only the flags that are both writable and external, and finds any by name.
    let (name, origin, is_external) = (env.new_string(flag.name)?, env.get_ref(origins, origin), true);
    let arguments = [name.into(), value.into(), flag.is_writable().into(), is_external.into(), origin.into()];
    env.construct(&jdk::vm_flag::NEW, &arguments)
}
