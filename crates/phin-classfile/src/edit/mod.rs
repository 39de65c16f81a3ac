//! Changing a method's code: lift it into a [`Body`] of instructions and labels, edit that, and put it back.
//!
//! Branches widen where they must. Handlers, line numbers, local variables and type annotations move with the code,
//! and `max_stack` and `max_locals` are computed. There are two ways back into the class:
//!
//! | Method | Stack map frames | For |
//! | --- | --- | --- |
//! | [`Class::set_body_keeping_frames`] | The lifted ones move with their labels | Inserted code that has no branch, and leaves the stack and the locals as it found them |
//! | [`Class::set_body`] | `phin-verifier`'s `FrameWriter` computes new ones, if the code needs any | Any change |
//!
//! This makes each method return its result's negation.
//!
//! ```
//! use phin_classfile::instruction::{Instruction, Kind};
//! use phin_classfile::{ClassFlags, MethodFlags, Version, write};
//!
//! const RETURN: Instruction<'_> = Instruction::Return(Some(Kind::Int));
//!
//! let mut class = write::Class::new(Version::new(61, 0), ClassFlags::PUBLIC, "Answer", "java/lang/Object");
//! class.build_method(MethodFlags::STATIC, "get", "()I", |body, _pool| {
//!     body.push(Instruction::Int(42)).push(RETURN);
//! })?;
//!
//! for method in 0..class.methods.len() {
//!     let Some(mut body) = class.lift(method)? else { continue };
//!     body.rewrite(|element, body| {
//!         if element.instruction() == Some(RETURN) {
//!             body.push(Instruction::Negate(Kind::Int));
//!         }
//!         body.push(element);
//!     });
//!     class.set_body_keeping_frames(method, &body)?;
//! }
//! assert_eq!(class.methods[0].code().unwrap().bytes, [0x10, 42, 0x74, 0xac]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod body;
mod encoded;
mod error;
mod layout;
mod lift;
mod limits;
mod tables;

pub use body::{Body, Element, Handler, Label, Switch, Variable};
pub use encoded::Encoded;
pub use error::{EditError, EditErrorKind};

use crate::attribute::AttributeKind;
use crate::descriptor;
use crate::flags::MethodFlags;
use crate::write::{Attribute, Class, Code, Contents, Pool, WriteError};
use layout::Assembled;

/// The result of a step that does not know which method it works on.
type Outcome<T = ()> = Result<T, EditErrorKind>;

/// What becomes of the frames that a body was lifted with.
#[derive(Clone, Copy, PartialEq)]
enum Frames {
    Keep,
    Discard,
}

/// Editing code. A method is given by its position in [`Class::methods`], and one out of range causes a panic.
impl Class {
    /// The method's code as instructions and labels. `None` if it is abstract or native.
    pub fn lift(&self, method: usize) -> Result<Option<Body>, EditError> {
        let lifted = match self.methods[method].code() {
            Some(code) => lift::lift(code, &self.pool).map(Some),
            // Code that is held as bytes could not be taken apart, and decoding it again says why.
            None => (self.code_position(method))
                .map_or(Ok(None), |position| self.methods[method].attributes[position].decode(&self.pool))
                .map_err(EditErrorKind::from)
                .and_then(|decoded| match decoded {
                    Some(crate::Attribute::Code(code)) => lift::lift(&code.into(), &self.pool).map(Some),
                    _ => Ok(None),
                }),
        };
        lifted.map_err(|kind| EditError::new(self, method, kind))
    }

    /// An empty body for the method, whose only locals are its parameters.
    pub fn new_body(&self, method: usize) -> Result<Body, EditError> {
        self.parameter_slots(method).map(Body::new).map_err(|kind| EditError::new(self, method, kind))
    }

    /// Gives the method that body, and discards the frames that the body was lifted with.
    ///
    /// From version 50 on, a body with a branch or a handler needs frames. It is left [`Contents::Unframed`] until
    /// `phin-verifier`'s `FrameWriter` has computed them.
    pub fn set_body(&mut self, method: usize, body: &Body) -> Result<(), EditError> {
        self.store_body(method, body, Frames::Discard).map_err(|kind| EditError::new(self, method, kind))
    }

    /// Gives the method a body that was lifted from it, with its frames moved to where their labels now are.
    ///
    /// This needs no other class. It fails if a place that needs a frame has none, but cannot tell whether a frame is
    /// still true: a value that new code leaves in a local is lost at the next frame.
    pub fn set_body_keeping_frames(&mut self, method: usize, body: &Body) -> Result<(), EditError> {
        self.store_body(method, body, Frames::Keep).map_err(|kind| EditError::new(self, method, kind))
    }

    /// Adds a method whose body `build` fills, as [`Class::set_body`] sets one, and gives its position.
    pub fn build_method(
        &mut self,
        access_flags: MethodFlags,
        name: &str,
        descriptor: &str,
        build: impl FnOnce(&mut Body, &mut Pool),
    ) -> Result<usize, EditError> {
        let method = self.methods.len();
        self.add_method(access_flags, name, descriptor, None);
        let built = self.new_body(method).and_then(|mut body| {
            build(&mut body, &mut self.pool);
            self.set_body(method, &body)
        });
        built.inspect_err(|_| self.methods.truncate(method)).map(|()| method)
    }

    /// The class, name and descriptor of a method, as errors give them: `p/A.run(I)V`.
    pub fn describe_method(&self, method: usize) -> String {
        let (pool, method) = (&self.pool, &self.methods[method]);
        let texts = [pool.class_name(self.this_class), pool.text(method.name), pool.text(method.descriptor)];
        let [class, name, descriptor] = texts.map(Option::unwrap_or_default);
        format!("{class}.{name}{descriptor}")
    }

    fn code_position(&self, method: usize) -> Option<usize> {
        self.methods[method].attributes.iter().position(|attribute| match attribute.contents {
            Contents::Bytes(_) => attribute.kind(&self.pool) == Some(AttributeKind::Code),
            Contents::Code(_) | Contents::Unframed(_) => true,
        })
    }

    /// The locals that the receiver and the parameters take.
    fn parameter_slots(&self, method: usize) -> Outcome<usize> {
        let method = &self.methods[method];
        let slots = self.pool.text(method.descriptor).and_then(descriptor::slots);
        let (parameters, _) = slots.ok_or(EditErrorKind::WrongConstant(method.descriptor))?;
        Ok(parameters + usize::from(!method.access_flags.contains(MethodFlags::STATIC)))
    }

    fn store_body(&mut self, method: usize, body: &Body, frames: Frames) -> Outcome {
        // In a pool that has overflowed, an index may name the wrong constant.
        u16::try_from(self.pool.count()).map_err(|_| WriteError::TooMany("constants"))?;
        let parameters = self.parameter_slots(method)?;
        let mut layout = Assembled::default();
        layout.arrange(body, frames, &mut self.pool)?;
        let (handlers, entries) = tables::handlers(body, &layout)?;
        let kept = if frames == Frames::Keep { tables::kept_frames(body, &layout)? } else { Vec::new() };
        // Version 50 may fall back on type inference, which is the only way to verify a subroutine.
        let takes_frames = self.version.since(if layout.has_subroutines || frames == Frames::Keep { 7 } else { 6 });
        let is_unframed = takes_frames && frames == Frames::Discard && !(handlers.is_empty() && layout.is_one_block);
        let max_stack = if is_unframed { 0 } else { limits::max_stack(body, &entries, &kept, &self.pool)? };
        let max_locals = limits::max_locals(body, parameters.max(layout.locals), &kept, &self.pool)?;
        if takes_frames && frames == Frames::Keep {
            tables::require_frames(&layout.bytes, &handlers, &kept)?;
        }
        let attributes = tables::attributes(body, &layout, &kept, &mut self.pool)?;
        let code = Code { max_stack, max_locals, bytes: layout.bytes, handlers, attributes };
        let contents = if is_unframed { Contents::Unframed(code) } else { Contents::Code(code) };
        match self.code_position(method) {
            Some(position) => self.methods[method].attributes[position].contents = contents,
            None => {
                let name = self.pool.attribute_name(AttributeKind::Code);
                self.methods[method].attributes.push(Attribute { name, contents });
            }
        }
        Ok(())
    }
}
