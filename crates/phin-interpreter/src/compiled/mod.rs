//! Compiled code as the rest of the VM meets it: what describes it, and how control passes in and out.
//!
//! Compiled frames are on the native stack, and are chained by frame pointers. A call preserves no register, so a
//! value that lives across one is in a *slot* of its frame. One table for each return address, a [`Stop`], then
//! serves the collector, stack traces, exceptions, deoptimization and continuations.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `layout` | The calling convention, and the offsets that machine code relies on |
//! | `memory` | Executable memory, and finding code by address |
//! | `install` | Assumptions, invalidation, and freeing code |
//! | `bridge`, `services` | Calls between the two kinds of code, and from compiled code to the VM |
//! | `frames`, `deoptimize` | Walking and unwinding compiled frames, and turning one into interpreted ones |
//! | `x86_64` | The few instructions that are written by hand |

mod bridge;
mod deoptimize;
mod frames;
mod install;
mod layout;
mod memory;
mod services;
mod x86_64;

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;

use phin_heap::OwnerCell;
use phin_ir::{Position, Reason, Stored};
use serde::{Deserialize, Serialize};

pub(crate) use self::bridge::{
    BRIDGE_REGISTERS, Passing, after_abrupt_end, enter_loop, enter_method, enter_method_quickly,
};
pub(crate) use self::frames::{CompiledFrame, Link};
pub(crate) use self::install::Installed;
pub use self::install::{Assumption, InstallError};
pub use self::layout::{ARGUMENT_REGISTERS, ForeignFlags, MAX_ARGUMENTS, Service, Stubs, ThreadLayout};
pub use self::memory::CodeMemory;
use crate::{Class, Method, Request, VirtualCall, Withdrawal};

/// Where a compiled frame has a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    /// A primitive in this slot.
    Slot(u16),
    /// The address of an object, or zero, in this slot.
    Reference(u16),
    /// The bits at this position of [`Tables::constants`].
    Constant(u16),
    /// The object in the cell at this position of [`Tables::objects`].
    Object(u16),
    /// The [`VirtualObject`] with this number.
    Virtual(u16),
}

/// One method of a compiled frame, as [`phin_ir::State`] has it. `M` stands for a method.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FrameState<M = Method> {
    /// The method.
    pub method: M,
    /// The position in [`Tables::states`] of the method that it is inlined into.
    pub caller: Option<u16>,
    /// The index of its instruction.
    pub bci: u16,
    /// How far that instruction has got.
    pub position: Position,
    /// How many of its values are local variables. They come first.
    pub locals: u16,
    /// How many of its values are locked objects. They come last, after the operand stack.
    pub monitors: u16,
    /// Its part of [`Tables::values`].
    pub values: Range<u32>,
    /// Its part of [`Tables::virtuals`].
    pub virtuals: Range<u16>,
}

/// An object that compiled code has not allocated. `C` stands for a class.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VirtualObject<C = Class> {
    /// What [`Source::Virtual`] calls it.
    pub number: u16,
    /// Its class.
    pub class: C,
    /// Its length, if it is an array.
    pub length: u32,
    /// What is stored in it, by offset.
    pub contents: Box<[(u32, Stored, Source)]>,
}

/// A call in compiled code, at which its frame can be looked at.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stop {
    /// Where the call returns to, in bytes from the entry.
    pub offset: u32,
    /// Where the code takes an exception from the call, or zero if it does not.
    pub landing: u32,
    /// The part of [`Tables::roots`] that lists the slots with references.
    pub roots: Range<u32>,
    /// The position of the innermost method in [`Tables::states`].
    pub state: u16,
    /// What was taken for granted, if the call is an exit to the interpreter.
    pub reason: Option<Reason>,
    /// Whether an exception meets a handler or a monitor in any of the frame's methods.
    pub must_unwind: bool,
}

/// What a compiler says about the code that it has made.
#[derive(Default)]
pub struct Tables {
    /// In the order of their offsets.
    pub stops: Vec<Stop>,
    /// See [`Stop::state`].
    pub states: Vec<FrameState>,
    /// Each with its register, if it is a local variable.
    pub values: Vec<(u16, Source)>,
    /// See [`FrameState::virtuals`].
    pub virtuals: Vec<VirtualObject>,
    /// See [`Stop::roots`].
    pub roots: Vec<u16>,
    /// See [`Source::Constant`].
    pub constants: Vec<u64>,
    /// See [`Source::Object`].
    pub objects: Vec<OwnerCell>,
    /// The cells that [`Thread::new_code_cell`](crate::Thread::new_code_cell) has made for this code.
    pub own_cells: Vec<OwnerCell>,
    /// The virtual calls whose addresses the code passes to [`Service::Dispatch`].
    pub calls: Box<[VirtualCall]>,
    /// For code that is entered at a loop, the registers that it takes and whether each is a reference.
    pub loop_registers: Vec<(u16, bool)>,
    /// Where slot zero is, in bytes from the frame pointer.
    pub first_slot: i32,
    /// What must stay true while the code runs.
    pub assumptions: Vec<Assumption>,
    /// The methods whose bytecode is part of it.
    pub methods: Vec<Method>,
}

/// Machine code for one method, with what has been inlined into it.
pub struct Compiled {
    /// Counts compilations from one.
    pub number: u32,
    /// What it was made for.
    pub request: Request,
    /// What its compiler has said about it.
    pub tables: Tables,
    block: memory::CodeBlock,
    pub(crate) exits: AtomicU32,
    pub(crate) last_exit: OnceLock<Withdrawal>,
}

impl Compiled {
    /// The address of its first instruction.
    pub fn entry(&self) -> usize {
        self.block.address()
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.block.size()
    }

    pub(crate) fn state(&self, index: u16) -> &FrameState {
        &self.tables.states[usize::from(index)]
    }

    fn stop_at(&self, return_address: usize) -> &Stop {
        let offset = (return_address - self.entry()) as u32;
        let position = self.tables.stops.binary_search_by_key(&offset, |stop| stop.offset);
        &self.tables.stops[position.expect("a frame waits only at a stop")]
    }
}
