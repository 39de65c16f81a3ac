//! Java objects, the garbage collector, safepoints and monitors.
//!
//! A [`Heap`] is shared by threads, each of which works through its own [`Mutator`]. Every call that may collect
//! takes the mutator by `&mut`, and an [`Obj`] borrows it, so no direct reference survives a collection; a [`Local`],
//! [`Global`] or [`Weak`] handle does. An interpreter's handlers use the unchecked [`Ref`] instead, and report their
//! frames through [`Host`].
//!
//! ```
//! use phin_heap::{Config, FIELDS_OFFSET, Heap, Host, ShapeSpec, Mutator};
//!
//! struct NoFrames;
//! impl Host for NoFrames {}
//!
//! // SAFETY: there is no other heap, and this one is dropped last.
//! let heap = unsafe { Heap::new(Config::default(), NoFrames) }?;
//! let (value, next) = (FIELDS_OFFSET, FIELDS_OFFSET + 4);
//! let node = heap.new_shape(heap.permanent_owner(), ShapeSpec::Instance { size: next + 4, references: &[next] })?;
//!
//! let mut mutator = Mutator::new(&heap);
//! // SAFETY: the mutator stays where it is, and outlives its handles.
//! unsafe { mutator.attach(std::ptr::null_mut()) };
//! let (head, tail) = (mutator.new_instance(node)?, mutator.new_instance(node)?);
//! mutator.obj(tail).set(value, 42);
//! mutator.obj(head).set_ref(next, tail);
//! mutator.collect_full();
//! assert_eq!(mutator.obj(head).get_ref(next).unwrap().get::<i32>(value), 42);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Module | Its job |
//! | --- | --- |
//! | `object` | The header, shapes, owners, and raw and checked access |
//! | `handle` | Cells that keep hold of an object as it moves, and the set of interned objects |
//! | `thread` | The mutator, allocation, safepoints and pinned arrays |
//! | `sync` | Thin locks, monitors and parking |
//! | `memory` | Address space, the generations and the card table |
//! | `system` | The memory and processors that the machine and control groups allow |
//! | `collector` | The scavenger, the mark-compact, their workers, references, sizing, the verifier and the graph walk |

mod collector;
mod config;
mod handle;
mod heap;
mod host;
mod memory;
mod object;
mod sync;
mod system;
mod thread;

pub use collector::graph::{Edge, Graph, Node};
pub use collector::references::ReferenceLayout;
pub use collector::roots::Root;
pub use collector::statistics::{Cause, Collections, Pause, Statistics, Usage};
pub use collector::verifier::{Corruption, Problem};
pub use config::{Config, MAX_HEAP_BYTES, MIN_HEAP_BYTES};
pub use handle::cell::{Handle, HandleKind, Null, Pointer};
pub use handle::global::{Global, Weak};
pub use handle::local::{Local, Mark};
pub use heap::{Heap, OutOfMemory, ReserveError};
pub use host::{Host, RootVisitor};
pub use object::checked::Obj;
pub use object::copy::copy_untorn;
pub use object::header::{
    ELEMENTS_OFFSET, FIELDS_OFFSET, HASH_OFFSET, LENGTH_OFFSET, LOCK_OFFSET, OBJECT_ALIGNMENT, REFERENCE_BYTES,
    REFERENCE_SHIFT, SHAPE_OFFSET,
};
pub use object::owner::{Owner, OwnerCell};
pub use object::primitive::Primitive;
pub use object::raw::Ref;
pub use object::shape::{Kind, PAYLOAD_BYTES, Shape, ShapeSpec, Strength, Width};
pub use sync::lock_id::LockId;
pub use sync::locking::{NotOwner, Wakeup};
pub use sync::parker::Waker;
pub use sync::task::{Task, TaskWait, Ticket};
pub use system::{address_space_limit, processors, usable_memory};
pub use thread::layout::MutatorLayout;
pub use thread::mutator::Mutator;
pub use thread::safepoint::{Seat, World};
