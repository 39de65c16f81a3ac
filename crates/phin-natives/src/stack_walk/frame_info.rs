//! The objects that describe one frame to the stack walker.

use phin_classfile::Bci;
use phin_interpreter::Frame;
use phin_runtime::jdk::annotations::{self, Marks};
use phin_runtime::jdk::{class_frame_info, frame_info};
use phin_runtime::prelude::*;
use phin_runtime::{backtrace, invoke};

use crate::{Native, native};

/// The bits that `MemberName` adds to a method's flags.
const CALLER_SENSITIVE: i32 = 0x10_0000;
const HIDDEN: i32 = 0x40_0000;

pub(crate) static FRAME_INFO: &[Native] = &[native!("expandStackFrameInfo", add_names)];

pub(crate) static STACK_TRACE_ELEMENT: &[Native] =
    &[native!("initStackTraceElement", |env: &mut Env, element: Local, info: Local| {
        described(env, info).and_then(|frame| backtrace::describe_frame(env, element, frame))
    })];

/// Makes one slot of the walker's buffer describe `frame`.
pub(super) fn fill(env: &mut Env, buffer: Local, slot: u32, frame: Frame, only_class: bool) -> JavaResult<()> {
    let (method, mirror) = (frame.method, frame.method.holder().attachment().mirror());
    if only_class && !jdk::has_class_frame_info() {
        env.obj(buffer).set_element_ref(slot, mirror);
        return Ok(());
    }
    let info = env.obj(buffer).element_ref(slot).map(Obj::local);
    let info = env.require(info)?;
    if jdk::has_class_frame_info() {
        env.set(info, &class_frame_info::FLAGS, env.get::<i32>(info, &class_frame_info::FLAGS) | flags(method));
        if only_class {
            env.set_ref(info, &class_frame_info::MEMBER, mirror);
            return Ok(());
        }
        let resolved = env.allocate(&jdk::resolved_method::CLASS)?;
        env.set_ref(resolved, &jdk::resolved_method::HOLDER, mirror);
        env.set_ref(info, &class_frame_info::MEMBER, resolved);
    } else {
        let member = env.get_ref(info, &frame_info::MEMBER);
        env.require(member).map(|member| invoke::init_member(env, member, method))?;
    }
    env.set(info, &frame_info::METHOD, method.address() as u64);
    env.set_ref(info, &frame_info::KEEPER, frame.keeper());
    env.set(info, &frame_info::BCI, frame.bci.0);
    Ok(())
}

fn flags(method: Method) -> i32 {
    let marked = |mark, bit| if annotations::of_method(method).contains(mark) { bit } else { 0 };
    i32::from(method.flags().bits()) | marked(Marks::CALLER_SENSITIVE, CALLER_SENSITIVE) | marked(Marks::HIDDEN, HIDDEN)
}

fn described(env: &mut Env, info: Local) -> JavaResult<Frame> {
    let address = Some(env.get::<u64>(info, &frame_info::METHOD) as usize).filter(|&address| address != 0);
    // SAFETY: `fill` stored it, beside the method's keeper.
    let method = unsafe { Method::from_address(env.require(address)?) };
    Ok(Frame { method, bci: Bci(env.get(info, &frame_info::BCI)) })
}

fn add_names(env: &mut Env, info: Local) -> JavaResult<()> {
    let method = described(env, info)?.method;
    for (field, text) in [(&frame_info::NAME, method.name()), (&frame_info::TYPE, method.descriptor())] {
        if env.get_ref(info, field).is_none() {
            env.new_interned(text).map(|text| env.set_ref(info, field, text))?;
        }
    }
    Ok(())
}
