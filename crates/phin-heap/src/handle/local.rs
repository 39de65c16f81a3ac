//! Each thread's stack of handles.

use std::cell::RefCell;
use std::marker::PhantomData;

use super::cell::{Cell, CellRef, handle_of_kind};
use crate::{HandleKind, Mutator, Pointer, Ref};

const CHUNK_CELLS: usize = 128;

/// A handle on an object, never null, good on its own thread until its scope is released. `Option<Local>` is a JNI
/// `jobject`.
///
/// `==` is not offered: compare objects with [`Mutator::same_object`].
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Local(CellRef, PhantomData<*const ()>);

handle_of_kind!(Local, as_local);

impl Local {
    #[inline(always)]
    fn of(cell: CellRef) -> Self {
        Self(cell, PhantomData)
    }
}

/// The start of a scope of local handles.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Mark {
    height: u32,
    holes: u32,
    outer_holes: u32,
}

#[derive(Default)]
pub(crate) struct LocalStack(RefCell<Stack>);

#[derive(Default)]
struct Stack {
    #[expect(clippy::vec_box, reason = "cells must not move when the list grows")]
    chunks: Vec<Box<[Cell; CHUNK_CELLS]>>,
    height: usize,
    /// Cells deleted singly. The first `outer_holes` are outer scopes': a handle there would outlive this scope.
    holes: Vec<CellRef>,
    outer_holes: usize,
}

impl Stack {
    #[inline]
    fn cell(&self, index: usize) -> &Cell {
        &self.chunks[index / CHUNK_CELLS][index % CHUNK_CELLS]
    }

    #[inline]
    fn vacant_cell(&mut self) -> CellRef {
        if self.holes.len() > self.outer_holes
            && let Some(hole) = self.holes.pop()
            // Releasing a mark twice can leave cells here that are no longer on the stack.
            && hole.is_hole()
        {
            return hole;
        }
        if self.height == self.chunks.len() * CHUNK_CELLS {
            self.grow();
        }
        self.height += 1;
        CellRef::to(self.cell(self.height - 1))
    }

    #[cold]
    fn grow(&mut self) {
        self.chunks.push(Box::new(std::array::from_fn(|_| Cell::default())));
    }
}

impl LocalStack {
    #[inline]
    pub fn push(&self, object: Ref) -> Local {
        let cell = self.0.borrow_mut().vacant_cell();
        cell.reset(HandleKind::Local, object);
        Local::of(cell)
    }

    pub fn clear(&self) {
        self.0.take();
    }

    pub fn for_each(&self, visit: impl FnMut(&Cell)) {
        let stack = self.0.borrow();
        (0..stack.height).map(|index| stack.cell(index)).for_each(visit);
    }
}

impl Mutator {
    /// A new local handle on what `pointer` holds, unless that is null.
    #[inline]
    pub fn local(&self, pointer: impl Pointer) -> Option<Local> {
        self.load(pointer).map(|object| object.local())
    }

    /// A new local handle on a raw reference, unless it is null.
    ///
    /// # Safety
    /// The reference is current or null.
    #[inline]
    pub unsafe fn local_from_raw(&self, raw: Ref) -> Option<Local> {
        // SAFETY: the caller's contract.
        self.local(unsafe { self.adopt(raw) })
    }

    /// Opens a scope.
    #[inline]
    pub fn mark(&self) -> Mark {
        let stack = &mut *self.locals.0.borrow_mut();
        let outer_holes = std::mem::replace(&mut stack.outer_holes, stack.holes.len()) as u32;
        Mark { height: stack.height as u32, holes: stack.holes.len() as u32, outer_holes }
    }

    /// Closes a scope and those inside it, releasing the handles made since `mark`. They hold null until their cells
    /// are used again.
    #[inline]
    pub fn release(&self, mark: Mark) {
        let stack = &mut *self.locals.0.borrow_mut();
        stack.holes.truncate(mark.holes as usize);
        stack.outer_holes = mark.outer_holes as usize;
        while stack.height > mark.height as usize {
            stack.height -= 1;
            stack.cell(stack.height).reset(HandleKind::Invalid, Ref::NULL);
        }
    }

    /// Closes a scope, and gives `result` a new handle in the enclosing one.
    #[inline]
    pub fn release_keeping(&self, mark: Mark, result: impl Pointer) -> Option<Local> {
        let result = self.load(result);
        self.release(mark);
        self.local(result)
    }

    /// Runs `body` in a scope of its own.
    #[inline]
    pub fn scope<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.mark();
        let result = body(self);
        self.release(mark);
        result
    }

    /// Releases one of this thread's handles. The current scope reuses its cell.
    #[inline]
    pub fn delete_local(&self, local: Local) {
        if local.0.kind() == HandleKind::Local {
            local.0.make_hole();
            self.locals.0.borrow_mut().holes.push(local.0);
        }
    }

    /// How many cells the handle stack has in use, deleted ones included.
    pub fn local_count(&self) -> usize {
        self.locals.0.borrow().height
    }
}
