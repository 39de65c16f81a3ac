//! VM options and diagnostic commands. No option can be written, and there is no command.

use indexmap::IndexMap;
use phin_natives::{Native, native};
use phin_runtime::jdk::{JdkClass, JdkField};
use phin_runtime::prelude::*;

pub(super) static FLAG: &[Native] = &[
    native!("getInternalFlagCount", |_: &mut Env| flags().len() as i32),
    native!("getAllFlagNames", |env: &mut Env| {
        let string = env.class(&jdk::string::CLASS)?;
        env.new_array_from(string, flags().into_keys(), Env::new_string)
    }),
    native!("getFlags", describe_flags),
];

pub(super) static COMMANDS: &[Native] = &[
    native!("getDiagnosticCommands", |env: &mut Env| none_of(env, &jdk::string::CLASS)),
    native!("getDiagnosticCommandInfo", |env: &mut Env| none_of(env, &jdk::command_info::CLASS)),
    // They would tell of a change to the list.
    native!("setNotificationEnabled", |_: &mut Env| ()),
];

fn none_of(env: &mut Env, class: &JdkClass) -> JavaResult<Local> {
    env.new_array_with::<Local>(class, &[])
}

/// The value and origin of those on the command line, and of those from which libraries work out the size of objects.
fn flags() -> IndexMap<&'static str, (String, &'static JdkField)> {
    let own = [
        ("MaxHeapSize", vm().heap.max_bytes().to_string()),
        ("ObjectAlignmentInBytes", phin_heap::OBJECT_ALIGNMENT.to_string()),
        ("UseCompressedOops", (phin_heap::REFERENCE_BYTES == 4).to_string()),
    ];
    let given =
        vm().options.flags.iter().map(|(name, value)| (&**name, (value.clone(), &jdk::flag_origin::COMMAND_LINE)));
    given.chain(own.map(|(name, value)| (name, (value, &jdk::flag_origin::DEFAULT)))).collect()
}

/// Fills `found` for each of `names` that exists, or for all flags, and returns how many that was.
fn describe_flags(env: &mut Env, names: Option<Local>, found: Local) -> JavaResult<i32> {
    let mut flags = flags();
    if let Some(names) = names {
        let names: Vec<String> = env.elements(names).into_iter().flatten().map(|name| env.text(name)).collect();
        flags.retain(|name, _| names.iter().any(|wanted| wanted == name));
    }
    flags.truncate(env.obj(found).length() as usize);
    let origins = env.initialized(&jdk::flag_origin::CLASS).map(|class| env.mirror(class).local())?;
    for (index, (name, (value, origin))) in (0..).zip(&flags) {
        let (name, value, origin) = (env.new_string(name)?, env.new_string(value)?, env.get_ref(origins, origin));
        let flag =
            env.construct(&jdk::vm_flag::NEW, &[name.into(), value.into(), false.into(), true.into(), origin.into()])?;
        env.obj(found).set_element_ref(index, flag);
    }
    Ok(flags.len() as i32)
}
