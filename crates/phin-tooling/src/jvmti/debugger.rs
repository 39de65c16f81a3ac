//! The events for what the interpreter tells: steps, breakpoints, fields, entries, exits and exceptions.

use phin_classfile::instruction::Kind;
use phin_classfile::{BaseType, Bci, Instruction};
use phin_interpreter::{Debugger, Frame, Thread, is_instance};
use phin_linker::{Cause, FieldUse, Reason};
use phin_runtime::prelude::*;
use phin_runtime::{classes, continuations};

use super::events::{self, Argument, Event};
use super::ids::{FieldId, Location, MethodId, is_obsolete};
use super::marks::{self, Mark};
use super::stack::{self, Stack};
use super::subjects::{self, Subject};

pub(super) struct Reporter;

/// The instruction that a thread has last reported, with its native depth, if that refers to a member.
#[derive(Default)]
struct Linking(Option<(usize, Frame)>);

/// The frame that an event would be about, unless agents are not shown it.
fn top_frame(env: &Env) -> Option<Frame> {
    env.frames().next().filter(|_| stack::is_top_shown(env))
}

/// What most of these events start with.
fn at(frame: Frame, rest: &[Argument]) -> Vec<Argument> {
    [&[Argument::Thread][..], &Location::of(frame).arguments(), rest].concat()
}

fn instruction_at(Frame { method, bci }: Frame) -> Option<Instruction<'static>> {
    Some(phin_interpreter::bytecode(method)?.instruction_at(bci).ok()?.instruction)
}

/// As on HotSpot, a step over the use of a member does not show the loading, linking and initializing that it needs.
fn is_within_linking(env: &mut Env) -> bool {
    let Some((depth, frame)) = env.state::<Linking>().0 else { return false };
    depth < env.native_depth() && env.frames_at(depth..depth + 1).next() == Some(frame)
}

impl Debugger for Reporter {
    fn marks(&self, method: Method) -> Vec<Bci> {
        marks::in_method(method)
    }

    fn entered(&self, thread: &mut Thread) {
        let env = Env::of(thread);
        if let Some(frame) = top_frame(env) {
            events::post(
                env,
                Event::MethodEntry,
                &[Argument::Thread, Argument::Word(MethodId::of(frame.method).word())],
            );
        }
    }

    fn reached(&self, thread: &mut Thread, is_step: bool) -> JavaResult<()> {
        let env = Env::of(thread);
        let Some((frame, instruction)) = top_frame(env).and_then(|it| Some((it, instruction_at(it)?))) else {
            return Ok(());
        };
        let mut is_reported = is_step && !is_within_linking(env);
        if is_reported {
            events::post(env, Event::SingleStep, &at(frame, &[]));
        }
        if frame.method.attachment().is_marked() && !env.has_order() {
            for agent in events::audience(env, Event::Breakpoint) {
                if Mark::Breakpoint(frame.method.original(), frame.bci).is_set_by(agent) && !is_obsolete(frame.method) {
                    events::send(env, agent, Event::Breakpoint, &at(frame, &[]));
                    is_reported = true;
                }
            }
        }
        if is_reported {
            let is_call = matches!(instruction, Instruction::Invoke(..) | Instruction::InvokeDynamic(_));
            let links = is_call || marks::field_access(instruction).is_some();
            env.state::<Linking>().0 = links.then_some((env.native_depth(), frame));
        }
        let is_watched = marks::may_be_watched(frame.method, instruction) && !env.has_order();
        if is_watched { report_field_access(env, frame, instruction) } else { Ok(()) }
    }

    fn leaving(&self, thread: &mut Thread, result: Option<Value>) {
        let env = Env::of(thread);
        let Some((frame, subject)) = top_frame(env).zip(Subject::current(env)) else { return };
        let (method, is_thrown) =
            (Argument::Word(MethodId::of(frame.method).word()), Argument::Word(result.is_none().into()));
        events::post(
            env,
            Event::MethodExit,
            &[Argument::Thread, method, is_thrown, result.unwrap_or(Value::Void).into()],
        );
        if !self.awaits_exit(env) {
            return;
        }
        let height = Stack::own(env).height();
        for agent in events::audience(env, Event::FramePop) {
            if subject.wish(agent, |wishes| wishes.frame_pops.contains(&height)) {
                events::send(env, agent, Event::FramePop, &[Argument::Thread, method, is_thrown]);
            }
        }
        subject.cancel_frame_pops(height);
        subjects::attend(env);
    }

    fn awaits_exit(&self, thread: &Thread) -> bool {
        let env = Env::of_ref(thread);
        let Some(subject) = Subject::current(env).filter(|subject| subject.awaits_frame_pop(|_| true)) else {
            return false;
        };
        let height = Stack::own(env).height();
        subject.awaits_frame_pop(|awaited| awaited >= height)
    }

    fn thrown(&self, thread: &mut Thread, exception: Local) {
        let env = Env::of(thread);
        let Some(frame) = top_frame(env).filter(|_| !events::audience(env, Event::Exception).is_empty()) else {
            return;
        };
        let uncaught = Location { method: MethodId::default(), index: 0 };
        let [method, handler] = find_catcher(env, exception).map_or(uncaught, Location::of).arguments();
        events::post(env, Event::Exception, &at(frame, &[Argument::Object(Some(exception)), method, handler]));
    }

    fn caught(&self, thread: &mut Thread, exception: Local, handler: Bci) {
        let env = Env::of(thread);
        if let Some(frame) = top_frame(env) {
            events::post(
                env,
                Event::ExceptionCatch,
                &at(Frame { bci: handler, ..frame }, &[Argument::Object(Some(exception))]),
            );
        }
    }
}

/// The exception handler that is going to get `exception`, unless native code takes it first.
fn find_catcher(env: &mut Env, exception: Local) -> Option<Frame> {
    let frames: Vec<Frame> = continuations::own_frames(env).collect();
    frames.into_iter().find_map(|Frame { method, bci }| {
        let mut covering = phin_interpreter::bytecode(method)?.handlers.iter().filter(|handler| handler.covers(bci));
        let handler = covering.find(|handler| {
            handler.catch_type.is_none_or(|index| {
                let class = classes::resolve_class(env, method.edition(), index).map_err(|thrown| env.catch(thrown));
                class.is_ok_and(|class| is_instance(env.obj(exception), class))
            })
        })?;
        Some(Frame { method, bci: handler.handler })
    })
}

/// Resolves the field and initializes its class, as the instruction is about to, so that the event comes after both.
fn report_field_access(env: &mut Env, frame: Frame, instruction: Instruction<'_>) -> JavaResult<()> {
    let Some((index, usage, event)) = marks::field_access(instruction) else { return Ok(()) };
    let field = classes::ask(env, |registry, host| registry.resolve_field(host, frame.method, index, usage))?;
    let is_write = event == Event::FieldModification;
    if field.is_static() {
        let reason = if usage == FieldUse::GetStatic { Reason::GetStatic } else { Reason::PutStatic };
        classes::initialize(env, field.holder(), Cause::by_method(reason, frame.method))?;
    }
    // SAFETY: The interpreter is reporting this instruction, which takes the object and then any value to write.
    let (object, value) = unsafe {
        let object = (!field.is_static()).then(|| env.operand(is_write.into(), Kind::Reference).object());
        (object, is_write.then(|| env.operand(0, field.base_type().map_or(Kind::Reference, BaseType::kind))))
    };
    if matches!(object, Some(None)) {
        return Ok(());
    }
    let signature = field.base_type().map_or(b'L', |base_type| base_type as u8);
    let details = [
        Argument::Class(field.holder()),
        Argument::Object(object.flatten()),
        Argument::Word(FieldId::of(field).word()),
        Argument::Word(signature.into()),
        value.unwrap_or(Value::Void).into(),
    ];
    for agent in events::audience(env, event).into_iter().filter(|agent| Mark::Watch(field, event).is_set_by(agent)) {
        events::send(env, agent, event, &at(frame, &details));
    }
    Ok(())
}
