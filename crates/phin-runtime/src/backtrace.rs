//! Stack traces. A throwable gets a compact list of methods and bytecode indices, and names only if someone asks.
//!
//! That list is a `long[]`. If any of its classes could be unloaded, it is the first element of an `Object[]` whose
//! other elements are their keepers.

use phin_classfile::{BaseType, Bci, Mutf8Buf};
use phin_heap::Pointer;
use phin_interpreter::Frame;
use smallvec::SmallVec;

use crate::jdk::annotations::{self, Marks};
use crate::prelude::*;
use crate::{classes, continuations, threads};

/// An entry of a list has its bytecode index in this many bits, and its method's address above them.
const BCI_BITS: u32 = 16;
/// Marks the first entry if the frames before it are hidden. It is the lowest bit of the address, which is aligned.
const AFTER_HIDDEN: u64 = 1 << BCI_BITS;

/// Whether a stack trace shows the frame.
pub fn is_shown(frame: &Frame) -> bool {
    (vm().options.behaviour.show_hidden_frames || !annotations::of_method(frame.method).contains(Marks::HIDDEN))
        && !is_switch_stub(frame)
}

/// Whether it is one of the frames that switch to a continuation and back, which nothing shows.
pub fn is_switch_stub(frame: &Frame) -> bool {
    let method = frame.method;
    method.is_native()
        && matches!(method.name().as_bytes(), b"enterSpecial" | b"doYield")
        && jdk::continuation::CLASS.is(method.holder())
}

/// The line of the source: -2 in a native method, and -1 where it is unknown.
pub fn line_number(frame: Frame) -> i32 {
    let Some(code) = frame.method.code() else { return -2 };
    code.line_at(frame.method.pool(), frame.bci).map_or(-1, i32::from)
}

/// Records the frames that led to the making of `throwable`.
pub fn fill_in_stack_trace(env: &mut Env, throwable: Local) -> JavaResult<()> {
    if !vm().options.behaviour.stack_traces {
        return Ok(());
    }
    let class = env.class_of(throwable);
    let is_own =
        move |frame: &Frame, name: &str| frame.method.name() == name && class.is_subtype_of(frame.method.holder());
    let limit = vm().options.behaviour.max_stack_trace_depth.checked_sub(1).map_or(usize::MAX, |it| it as usize + 1);
    let callers = continuations::own_frames(env).skip_while(|it| is_own(it, "fillInStackTrace"));
    let mut callers = callers.skip_while(|it| is_own(it, "<init>")).peekable();
    let is_top_hidden = callers.peek().is_some_and(|top| !is_shown(top));
    let frames: SmallVec<[Frame; 32]> = callers.filter(is_shown).take(limit).collect();
    let backtrace = new_backtrace(env, &frames, is_top_hidden)?;
    env.set_ref(throwable, &jdk::throwable::BACKTRACE, backtrace);
    if jdk::throwable::DEPTH.exists() {
        env.set(throwable, &jdk::throwable::DEPTH, frames.len() as i32);
    }
    Ok(())
}

/// The caller keeps the frames' classes alive until this returns.
fn new_backtrace(env: &mut Env, frames: &[Frame], is_top_hidden: bool) -> JavaResult<Local> {
    let mut packed: SmallVec<[u64; 32]> =
        frames.iter().map(|it| (it.method.address() as u64) << BCI_BITS | u64::from(it.bci.0)).collect();
    if is_top_hidden && let Some(first) = packed.first_mut() {
        *first |= AFTER_HIDDEN;
    }
    let list = env.new_primitive_array(BaseType::Long, &packed)?;
    let mut mortal: Vec<Class> =
        frames.iter().map(|it| it.method.edition()).filter(|it| !it.arena().is_permanent()).collect();
    mortal.dedup_by_key(|class| class.arena());
    if mortal.is_empty() {
        return Ok(list);
    }
    let parts: Vec<Local> =
        std::iter::once(list).chain(mortal.iter().filter_map(|class| env.local(class.attachment().keeper()))).collect();
    env.new_array_with(&jdk::object::CLASS, &parts)
}

fn packed_frames(env: &Env, holder: impl Pointer) -> &[u64] {
    let list = env.load(holder).and_then(|holder| match class_of(holder).component() {
        None => holder.get_ref(jdk::throwable::BACKTRACE.offset()),
        Some(_) => Some(holder),
    });
    let list =
        list.and_then(|list| if class_of(list).element().is_primitive() { Some(list) } else { list.element_ref(0) });
    // SAFETY: A backtrace is written once, before its throwable gets it.
    list.map(|list| unsafe { list.slice() }).unwrap_or_default()
}

/// The frames of a backtrace, or of the one that a throwable has. They are good while it is reachable.
pub fn backtrace_frames(env: &Env, holder: impl Pointer) -> Vec<Frame> {
    let frame = |&packed: &u64| {
        // SAFETY: `new_backtrace` stored the address, in an object that keeps the method's class alive.
        let method = unsafe { Method::from_address(((packed & !AFTER_HIDDEN) >> BCI_BITS) as usize) };
        Frame { method, bci: Bci::from(packed as u16) }
    };
    packed_frames(env, holder).iter().map(frame).collect()
}

/// The frame in which a throwable was made, unless that is hidden.
pub fn throwing_frame(env: &Env, throwable: Local) -> Option<Frame> {
    packed_frames(env, throwable).first().filter(|&first| first & AFTER_HIDDEN == 0)?;
    backtrace_frames(env, throwable).first().copied()
}

/// A `StackTraceElement[]`.
pub fn new_stack_trace(env: &mut Env, frames: &[Frame]) -> JavaResult<Local> {
    let class = env.initialized(&jdk::stack_trace_element::CLASS)?;
    env.new_array_from(class, frames, |env, &frame| new_stack_trace_element(env, frame))
}

/// A `StackTraceElement`.
pub fn new_stack_trace_element(env: &mut Env, frame: Frame) -> JavaResult<Local> {
    let element = env.allocate(&jdk::stack_trace_element::CLASS)?;
    describe_frame(env, element, frame).map(|()| element)
}

/// Fills in a `StackTraceElement`.
pub fn describe_frame(env: &mut Env, element: Local, frame: Frame) -> JavaResult<()> {
    use jdk::stack_trace_element as fields;
    let class = frame.method.holder();
    let (class_name, method_name) = (class_name(env, class)?, env.new_interned(frame.method.name())?);
    let file = class.file().and_then(|file| file.source_file()).map(|name| env.new_interned(name)).transpose()?;
    env.set_ref(element, &fields::CLASS_NAME, class_name);
    env.set_ref(element, &fields::METHOD_NAME, method_name);
    env.set_ref(element, &fields::FILE_NAME, file);
    env.set(element, &fields::LINE, line_number(frame));
    if !fields::CLASS_OBJECT.exists() {
        return Ok(());
    }
    let module = class.module();
    let mut interned =
        |text: Option<&str>| text.map(|text| env.new_interned(Mutf8Buf::from(text).as_mutf8())).transpose();
    let (name, version) = (interned(module.name())?, interned(module.spec().and_then(|spec| spec.version.as_deref()))?);
    let loader_name =
        classes::loader_object(env, class.loader()).and_then(|loader| env.get_ref(loader, &jdk::class_loader::NAME));
    env.set_ref(element, &fields::MODULE_NAME, name);
    env.set_ref(element, &fields::MODULE_VERSION, version);
    env.set_ref(element, &fields::LOADER_NAME, loader_name);
    env.set_ref(element, &fields::CLASS_OBJECT, env.mirror(class));
    Ok(())
}

/// What `Class.getName` returns, which the mirror remembers.
pub fn class_name(env: &mut Env, class: Class) -> JavaResult<Local> {
    let mirror = env.mirror(class).local();
    if let Some(name) = env.get_ref(mirror, &jdk::class::NAME) {
        return Ok(name);
    }
    let name = if class.element().is_hidden() {
        env.new_string(&class.java_name())
    } else {
        env.new_binary_name(class.name())
    };
    let name = env.intern(name?);
    env.set_ref(mirror, &jdk::class::NAME, name);
    Ok(name)
}

/// The frames that a stack trace shows for each of these `Thread`s, or `None` for one that is not alive or not mounted. Their
/// classes stay loaded for the current handle scope.
pub fn sample_stacks(env: &mut Env, threads: &[Option<Local>]) -> Vec<Option<Vec<Frame>>> {
    fn shown(observer: &phin_heap::Mutator, frames: impl Iterator<Item = Frame>) -> Vec<Frame> {
        let frames: Vec<Frame> = frames.filter(is_shown).collect();
        frames.iter().for_each(|frame| _ = observer.local(frame.keeper()));
        frames
    }

    if let [Some(thread)] = *threads {
        let frames =
            continuations::with_runner_stopped(env, thread, |own, runner, depths| shown(own, runner.frames_at(depths)));
        // A thread that has been started is alive before it runs.
        return vec![frames.or_else(|| vm().threads.find(env.obj(thread)).map(|_| Vec::new()))];
    }
    threads::with_threads_stopped(env, |observer, stopped| {
        let by_id: rustc_hash::FxHashMap<u64, &Env> = stopped.iter().map(|&env| (env.platform.id.0, env)).collect();
        let sample = |thread: &Option<Local>| {
            Some(match vm().threads.find(observer.load(*thread)?) {
                Some(platform) => shown(
                    observer,
                    by_id.get(&platform.id.0).into_iter().flat_map(|env| continuations::platform_frames(env)),
                ),
                None => {
                    let carrier = stopped.iter().find(|env| observer.same_object(env.current_thread, *thread))?;
                    shown(observer, carrier.frames_at(continuations::virtual_depths(carrier)?))
                }
            })
        };
        threads.iter().map(sample).collect()
    })
}
