//! The `DiagnosticCommand` bean, which makes an operation of each command.

use phin_natives::{Native, Unused, native};
use phin_runtime::exceptions::ILLEGAL_ARGUMENT;
use phin_runtime::prelude::*;

use super::syntax::{Form, Parameter};
use super::{COMMANDS, find, run_line};

pub(crate) static NATIVES: &[Native] = &[
    native!("getDiagnosticCommands", |env: &mut Env| {
        let names: Vec<&str> = COMMANDS.iter().filter(|it| it.is_in_bean).map(|it| it.name).collect();
        let string = env.class(&jdk::string::CLASS)?;
        env.new_array_from(string, names, Env::new_string)
    }),
    native!("getDiagnosticCommandInfo", |env: &mut Env, _: Unused, names: Local| {
        let (class, names) = (env.class(&jdk::command_info::CLASS)?, env.elements(names));
        env.new_array_from(class, names, |env, name| env.require(name).and_then(|name| describe_command(env, name)))
    }),
    native!("executeDiagnosticCommand", |env: &mut Env, _: Unused, line: Local| {
        match run_line(env, &env.text(line), |command| command.is_in_bean) {
            Ok(text) => env.new_string(&text),
            Err(text) => env.throw_new(ILLEGAL_ARGUMENT, text),
        }
    }),
    // They would tell of a change to the list, which never changes.
    native!("setNotificationEnabled", |_: &mut Env| ()),
];

fn describe_command(env: &mut Env, name: Local) -> JavaResult<Local> {
    let command = find(&env.text(name)).or_else(|text| env.throw_new(ILLEGAL_ARGUMENT, text))?;
    let (class, mut positions) = (env.class(&jdk::command_argument_info::CLASS)?, 0..);
    let parameters = env.new_array_from(class, command.parameters, |env, parameter| {
        let position = parameter.is_positional().then(|| positions.next()).flatten();
        describe_parameter(env, parameter, position.unwrap_or(-1))
    })?;
    let parameters = env.invoke(&jdk::arrays::AS_LIST, &[parameters.into()])?;
    let mut arguments =
        vec![name.into(), env.new_string(command.description)?.into(), env.new_string(command.impact)?.into()];
    // While there was a security manager, a command also named the permission that it needs.
    if env.method(&jdk::command_info::NEW)?.argument_count() > 6 {
        let permission = [env.new_string("java.lang.management.ManagementPermission")?, env.new_string("control")?];
        arguments.extend(permission.map(Value::from).into_iter().chain([Value::Object(None)]));
    }
    arguments.extend([true.into(), parameters]);
    env.construct(&jdk::command_info::NEW, &arguments)
}

fn describe_parameter(env: &mut Env, parameter: &Parameter, position: i32) -> JavaResult<Local> {
    let (type_name, default) =
        if parameter.form == Form::Switch { ("BOOLEAN", Some("false")) } else { ("STRING", None) };
    let arguments = [
        env.new_string(parameter.name)?.into(),
        env.new_string(parameter.description)?.into(),
        env.new_string(type_name)?.into(),
        default.map(|text| env.new_string(text)).transpose()?.into(),
        (parameter.form == Form::Required).into(),
        (!parameter.is_positional()).into(),
        false.into(),
        position.into(),
    ];
    env.construct(&jdk::command_argument_info::NEW, &arguments)
}
