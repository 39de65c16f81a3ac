//! What is known before an instruction, and how two paths' knowledge is merged (JVMS 4.10.2.2).

use super::subroutines::{Subroutine, merge_subroutines};
use crate::context::Context;
use crate::fault::{Halt, Step, require};
use crate::problem::Problem;
use crate::types::Type;

#[derive(Default)]
pub(crate) struct State {
    /// The local variables that every path has set.
    pub(crate) locals: Vec<Type>,
    pub(crate) stack: Vec<Type>,
    /// The subroutines that every path is inside, outermost first.
    pub(super) subroutines: Vec<Subroutine>,
    /// Whether some path through a constructor has not yet called another.
    pub(super) unconstructed: bool,
    /// Whether some path comes from a failure of that call.
    pub(super) construction_failed: bool,
}

/// Stops where a value is used whose type the hierarchy could not tell.
pub(super) fn require_known(value: Type) -> Step {
    value.unknown_class().map_or(Ok(()), |class| Err(Box::new(Halt::UnknownClass(class))))
}

/// The position of the first slot in `new` that does not fit its counterpart.
fn first_misfit(context: &mut Context<'_, '_>, new: &[Type], old: &[Type]) -> Step<Option<usize>> {
    for (position, (&new, &old)) in new.iter().zip(old).enumerate() {
        if !context.fits(new, old)? {
            return Ok(Some(position));
        }
    }
    Ok(None)
}

impl State {
    /// Becomes the state at the start of a method.
    pub(super) fn start_with(&mut self, locals: &[Type]) {
        let unconstructed = locals.first() == Some(&Type::UNINITIALIZED_THIS);
        self.copy_from(&Self { unconstructed, ..Self::default() }, &[]);
        self.locals.extend_from_slice(locals);
    }

    /// Becomes `other` with that stack, in the memory that it has.
    #[inline]
    pub(super) fn copy_from(&mut self, other: &Self, stack: &[Type]) {
        other.locals[..].clone_into(&mut self.locals);
        self.stack.clear();
        self.stack.extend(stack.iter().copied());
        if !(self.subroutines.is_empty() && other.subroutines.is_empty()) {
            self.subroutines.clone_from(&other.subroutines);
        }
        (self.unconstructed, self.construction_failed) = (other.unconstructed, other.construction_failed);
    }

    /// Roughly how many types' worth of memory it takes.
    #[inline]
    pub(super) fn size(&self) -> usize {
        self.locals.len() + self.stack.len() + self.subroutines.iter().map(Subroutine::size).sum::<usize>()
    }

    /// Widens this state to admit `new` with that stack, and tells whether it changed.
    pub(super) fn absorb(&mut self, new: &Self, stack: &[Type], context: &mut Context<'_, '_>) -> Step<bool> {
        let flags = (self.unconstructed, self.construction_failed);
        self.unconstructed |= new.unconstructed;
        self.construction_failed |= new.construction_failed;
        Ok(self.absorb_stack(stack, context)?
            | self.absorb_locals(&new.locals, context)?
            | merge_subroutines(&mut self.subroutines, &new.subroutines)
            | (flags != (self.unconstructed, self.construction_failed)))
    }

    fn absorb_stack(&mut self, new: &[Type], context: &mut Context<'_, '_>) -> Step<bool> {
        require(new.len() == self.stack.len(), || Problem::StackHeights(new.len(), self.stack.len()))?;
        let mut fits = true;
        for (&new, &old) in new.iter().zip(&self.stack).rev() {
            // A lost value admits any other, but not half of one.
            fits = fits && context.fits(new, old)? && new.is_second_half() == old.is_second_half();
        }
        if !fits {
            for (&new, old) in new.iter().zip(&mut self.stack).rev() {
                *old = context.merge(*old, new)?;
                require(*old != Type::TOP, || Problem::StackTypes)?;
                require_known(*old)?;
            }
        }
        Ok(!fits)
    }

    fn absorb_locals(&mut self, new: &[Type], context: &mut Context<'_, '_>) -> Step<bool> {
        let shrinks = new.len() < self.locals.len();
        self.locals.truncate(new.len());
        let Some(first) = first_misfit(context, new, &self.locals)? else { return Ok(shrinks) };
        for (&new, old) in new.iter().zip(&mut self.locals).skip(first) {
            *old = context.merge(new, *old)?;
        }
        while self.locals.pop_if(|last| *last == Type::TOP).is_some() {}
        Ok(true)
    }
}
