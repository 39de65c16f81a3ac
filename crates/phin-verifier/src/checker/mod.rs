//! Verification by type checking (JVMS 4.10.1): one pass over the code, against the frames of its stack map.

mod assignable;
mod flow;
mod frame;
mod instructions;
mod members;
mod stack_map;

use phin_classfile::{Bci, Code, ErrorKind, Method, Opcode};

use crate::code_map::{CodeMap, Mark};
use crate::context::Context;
use crate::fault::{Halt, Step, require};
use crate::problem::Problem;
use crate::types::Type;
use flow::Catch;
use stack_map::StackMap;

/// The buffers that last for one method.
#[derive(Default)]
pub(crate) struct Buffers {
    /// The local variables up to the last one that has been set. The rest are `TOP`.
    locals: Vec<Type>,
    stack: Vec<Type>,
    code_map: CodeMap,
    stack_map: StackMap,
    handlers: Vec<Catch>,
}

/// The state of the pass. Each sibling module adds one group of rules.
struct Checker<'a, 'class, 'data> {
    context: &'a mut Context<'class, 'data>,
    buffers: &'a mut Buffers,
    code: Code<'data>,
    result: Option<Type>,
    is_constructor: bool,
    /// The specification's `flagThisUninit`.
    this_uninitialized: bool,
    /// Whether the handlers that cover the current instruction have already been checked against these locals.
    handlers_checked: bool,
}

pub(crate) fn check<'data>(
    context: &mut Context<'_, 'data>,
    buffers: &mut Buffers,
    method: Method<'_, 'data>,
    code: Code<'data>,
) -> Step {
    let result = context.enter(method, &mut buffers.locals)?;
    buffers.stack.clear();
    let is_constructor = buffers.locals.first() == Some(&Type::UNINITIALIZED_THIS);
    let mut checker = Checker {
        context,
        buffers,
        code,
        result,
        is_constructor,
        this_uninitialized: is_constructor,
        handlers_checked: true,
    };
    let scanned = checker.buffers.code_map.scan(&code, length_of_internal);
    scanned.map_err(|(bci, _)| Box::<Halt>::from(Problem::UndecodableInstruction).at(bci))?;
    checker.read_handlers()?;
    checker.check_variable_ranges()?;
    checker.read_stack_map()?;
    let mut bci = Bci(0);
    checker.run(&mut bci).map_err(|halt| halt.at(bci))
}

/// HotSpot steps over the opcodes that it uses internally, and refuses them only when it reaches them.
/// Which error a class gets can depend on that.
fn length_of_internal(opcode: Opcode) -> Option<usize> {
    match opcode.0 {
        202 | 220 | 232 | 236 | 238 => Some(1),
        224 | 230 | 237 => Some(2),
        203..=219 | 226 | 227 | 231 | 233..=235 => Some(3),
        221..=223 | 225 => Some(4),
        _ => None,
    }
}

impl Checker<'_, '_, '_> {
    fn check_variable_ranges(&self) -> Step {
        let map = &self.buffers.code_map;
        self.code.local_variables(self.context.pool).try_for_each(|variable| {
            let (start, length) = (variable.start, variable.length);
            require(map.has(start, Mark::Start), || Problem::VariableBoundary("start_pc", start.0))?;
            require(map.is_boundary(start.offset(length.into())), || Problem::VariableBoundary("length", length.into()))
        })
    }

    /// Checks the instructions in order. `bci` follows the pass, so that a fault can be placed.
    #[inline(always)]
    fn run(&mut self, bci: &mut Bci) -> Step {
        let (mut reachable, mut next_frame, is_traced) = (true, 0, self.context.frames.is_some());
        let mut instructions = self.code.instructions();
        while let Some(is_plain) = self.buffers.code_map.is_plain(*bci) {
            if !is_plain || !reachable || is_traced {
                self.arrive(*bci, reachable, &mut next_frame)?;
            }
            let decoded = instructions.next().ok_or(Problem::UndecodableInstruction)?.map_err(undecodable)?;
            reachable = self.execute(decoded)?;
            *bci = decoded.next;
        }
        require(!reachable, || Problem::FallsThroughEnd)
    }

    /// Prepares for an instruction that has a frame, starts a handler's range, follows a jump or is to be recorded.
    fn arrive(&mut self, bci: Bci, is_reached: bool, next_frame: &mut usize) -> Step {
        if self.buffers.code_map.has(bci, Mark::Frame) {
            self.adopt_frame(*next_frame, is_reached)?;
            *next_frame += 1;
        } else {
            require(is_reached, || Problem::NoFrameAfterJump)?;
        }
        self.handlers_checked &= !self.buffers.code_map.has(bci, Mark::Guarded);
        self.context.record(bci, &self.buffers.locals, &self.buffers.stack)
    }
}

#[cold]
fn undecodable(error: phin_classfile::Error) -> Problem {
    match *error.kind() {
        ErrorKind::UnknownOpcode(opcode) => Problem::ForbiddenInstruction(Opcode(opcode)),
        ErrorKind::UnknownArrayType(_) => Problem::NewArrayType,
        _ => Problem::UndecodableInstruction,
    }
}
