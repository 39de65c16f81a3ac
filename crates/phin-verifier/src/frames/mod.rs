//! Computing stack map frames (JVMS 4.7.4) for edited methods, by the verifier's type inference.

mod alone;
mod table;
mod unreachable;

use phin_classfile::edit::EditError;
use phin_classfile::write::{Class, Code, Contents, Member, WriteError};
use phin_classfile::{Bci, ClassFile, ErrorKind, Method, MethodFlags, Mutf8Buf, Release};

use crate::context::{Context, Tables};
use crate::fault::{Fault, Halt, Step, require};
use crate::hierarchy::Adapter;
use crate::inference;
use crate::problem::Problem;
use crate::superclasses::Superclasses;
use alone::Alone;
use table::TableWriter;

/// Why a class's frames cannot be computed. A method is given by its class, name and descriptor: `p/A.run(I)V`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FrameError {
    /// Values of two classes meet and are then used, and the hierarchy lacks one of them or one of their superclasses.
    #[error("{method}: its frames need the superclass of {class}, and the hierarchy does not have that class")]
    UnknownClass {
        /// The method.
        method: String,
        /// The class that the hierarchy lacks.
        class: Mutf8Buf,
    },
    /// The hierarchy has a circle.
    #[error("{method}: in the hierarchy, {class} is its own superclass")]
    Circular {
        /// The method.
        method: String,
        /// A class in the circle.
        class: Mutf8Buf,
    },
    /// The code has no frames that would describe it, such as when it reads a local that it has not set.
    #[error("{0}{place}", place = .0.bci().map(|bci| format!(", at offset {bci}")).unwrap_or_default())]
    Fault(Fault),
    /// A method cannot be lifted or put back.
    #[error(transparent)]
    Edit(#[from] EditError),
    /// The class, or its new frames, outgrow the format.
    #[error(transparent)]
    Write(#[from] WriteError),
    /// The class is not one that can be read.
    #[error(transparent)]
    Malformed(#[from] phin_classfile::Error),
}

/// Computes the stack map frames and `max_stack` of edited methods. Keep it: it reuses its buffers.
///
/// It does not verify: whether an argument fits its parameter is for a [`Verifier`](crate::Verifier) to say. Code that
/// nothing reaches has no types to infer, and is removed.
///
/// ```
/// use phin_classfile::edit::Element;
/// use phin_classfile::instruction::{Condition, Instruction, Kind, Local};
/// use phin_classfile::{ClassFlags, MethodFlags, Version, write};
/// use phin_verifier::{ClassTree, FrameWriter};
///
/// // static Shape either(Circle circle, Square square) { return circle != null ? circle : square; }
/// let mut class = write::Class::new(Version::new(61, 0), ClassFlags::PUBLIC, "p/Shapes", "java/lang/Object");
/// class.build_method(MethodFlags::STATIC, "either", "(Lp/Circle;Lp/Square;)Lp/Shape;", |body, _pool| {
///     let [circle, square] = [0, 1].map(|local| Instruction::Load(Kind::Reference, Local(local)));
///     let [otherwise, end] = [body.label(), body.label()];
///     body.push(circle).push(Element::If(Condition::Null, otherwise)).push(circle).push(Element::Goto(end));
///     body.push(otherwise).push(square);
///     body.push(end).push(Instruction::Return(Some(Kind::Reference)));
/// })?;
///
/// let mut classes = ClassTree::new();
/// classes.insert("p/Circle", "p/Shape").insert("p/Square", "p/Shape").insert("p/Shape", "java/lang/Object");
/// FrameWriter::new(classes).compute(&mut class)?;
/// let bytes = class.to_bytes()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct FrameWriter<S> {
    superclasses: S,
    buffers: Buffers,
}

#[derive(Default)]
struct Buffers {
    tables: Tables,
    inference: inference::Buffers,
    table: TableWriter,
}

impl<S: Superclasses> FrameWriter<S> {
    /// A writer that asks `superclasses` about other classes.
    pub fn new(superclasses: S) -> Self {
        Self { superclasses, buffers: Buffers::default() }
    }

    /// The hierarchy, to tell it about more classes.
    pub fn superclasses(&mut self) -> &mut S {
        &mut self.superclasses
    }

    /// Completes the methods that [`Class::set_body`] has left without frames, and leaves the others alone. After an
    /// error, those that are not complete can be tried again.
    pub fn compute(&mut self, class: &mut Class) -> Result<(), FrameError> {
        // Removing unreachable code leaves none, so the second round is the last.
        loop {
            let unreachable = self.buffers.complete(class, &mut self.superclasses)?;
            if unreachable.is_empty() {
                return Ok(());
            }
            unreachable.into_iter().try_for_each(|(method, reached)| unreachable::remove(class, method, &reached))?;
        }
    }

    /// Replaces the frames and limits of every method, such as after the class's version has been raised.
    pub fn recompute(&mut self, class: &mut Class) -> Result<(), FrameError> {
        for method in 0..class.methods.len() {
            if let Some(body) = class.lift(method)? {
                class.set_body(method, &body)?;
            }
        }
        self.compute(class)
    }
}

/// Puts a method's code in another variant of [`Contents`].
fn rewrap(method: &mut Member<MethodFlags>, variant: fn(Code) -> Contents) {
    for attribute in &mut method.attributes {
        if let Contents::Code(code) | Contents::Unframed(code) = &mut attribute.contents {
            return attribute.contents = variant(std::mem::take(code));
        }
    }
}

impl Buffers {
    /// Gives the methods that it has left because they have unreachable code, each with the frames that are reached.
    fn complete(
        &mut self,
        class: &mut Class,
        superclasses: &mut dyn Superclasses,
    ) -> Result<Vec<(usize, Vec<Bci>)>, FrameError> {
        let is_unframed =
            |method: &Member<_>| method.attributes.iter().any(|it| matches!(it.contents, Contents::Unframed(_)));
        let unframed: Vec<_> = (0..class.methods.len()).filter(|&method| is_unframed(&class.methods[method])).collect();
        let mut unreachable = Vec::new();
        if unframed.is_empty() {
            return Ok(unreachable);
        }
        // Inference reads a class file, and writing one is little more than copying its parts.
        unframed.iter().for_each(|&method| rewrap(&mut class.methods[method], Contents::Code));
        let draft = class.to_bytes();
        unframed.iter().for_each(|&method| rewrap(&mut class.methods[method], Contents::Unframed));
        let draft = draft?;
        let draft = ClassFile::parse(&draft)?;
        let mut alone = Alone(&draft);
        let mut classes = Adapter::new(&mut alone);
        let mut context = Context::new(&draft, Release::LATEST, &mut self.tables, &mut classes);
        context.superclasses = Some(superclasses);
        self.table.start_class();
        for (position, method) in unframed.into_iter().filter_map(|position| Some((position, draft.method(position)?)))
        {
            let inferred = infer(&mut context, &mut self.inference, method);
            inferred.map_err(|halt| error(*halt, &context, method, class.describe_method(position)))?;
            if self.inference.has_unreachable_code() {
                unreachable.push((position, self.inference.frames().map(|(bci, _)| bci).collect()));
                continue;
            }
            let max_stack =
                self.inference.deepest.try_into().map_err(|_| WriteError::TooMany("values on the stack"))?;
            let frames = self.table.write(&self.inference, &context.tables.names, &mut class.pool)?;
            if let Some(code) = class.methods[position].code_mut() {
                code.max_stack = max_stack;
                code.attributes.extend(frames);
            }
            rewrap(&mut class.methods[position], Contents::Code);
        }
        Ok(unreachable)
    }
}

fn infer<'data>(context: &mut Context<'_, 'data>, buffers: &mut inference::Buffers, method: Method<'_, 'data>) -> Step {
    let code = method.code()?.ok_or(Problem::FallsOffEnd)?;
    require(u16::try_from(code.bytes.len()).is_ok(), || Problem::Malformed(ErrorKind::TooLarge))?;
    context.prepare()?;
    inference::infer::<inference::Frames>(context, buffers, method, code)
}

#[cold]
fn error(halt: Halt, context: &Context<'_, '_>, faulty: Method<'_, '_>, method: String) -> FrameError {
    let text = |name| context.tables.names.text(name).into();
    match halt {
        Halt::Found(finding) => FrameError::Fault(Fault::new(finding, context.class, faulty, true)),
        Halt::UnknownClass(name) => FrameError::UnknownClass { method, class: text(name) },
        Halt::Circular(name) => FrameError::Circular { method, class: text(name) },
        Halt::Hierarchy => unreachable!("computing frames loads no class"),
    }
}
