//! The entry points, and the choice between type checking and type inference (JVMS 4.10).

use phin_classfile::{ClassFile, ErrorKind, Method, Release};

use crate::context::{Context, Tables};
use crate::fault::{Failure, Fault, Halt, Step, require};
use crate::hierarchy::{Adapter, Hierarchy};
use crate::problem::Problem;
use crate::trace::Trace;
use crate::{checker, inference};

/// Verifies classes by the rules of one Java release. It holds only buffers, which it reuses from class to class.
pub struct Verifier {
    release: Release,
    tables: Tables,
    buffers: checker::Buffers,
}

impl Verifier {
    /// A verifier that judges as HotSpot of that release does. It allocates nothing until it is used.
    pub fn new(release: Release) -> Self {
        Self { release, tables: Tables::default(), buffers: checker::Buffers::default() }
    }

    /// Verifies every method of `class`, which must be `hierarchy`'s current class.
    pub fn verify<H: Hierarchy>(&mut self, class: &ClassFile<'_>, hierarchy: &mut H) -> Result<(), Failure<H::Error>> {
        let mut classes = Adapter::new(hierarchy);
        let mut context = Context::new(class, self.release, &mut self.tables, &mut classes);
        let outcome = verify_methods(&mut context, &mut self.buffers, 0..class.methods().len());
        conclude(outcome, classes)
    }

    /// Verifies the method at `position` in file order, and keeps the types before each of its instructions.
    pub fn trace<H: Hierarchy>(
        &mut self,
        class: &ClassFile<'_>,
        position: usize,
        hierarchy: &mut H,
    ) -> Trace<H::Error> {
        let mut classes = Adapter::new(hierarchy);
        let mut context = Context::new(class, self.release, &mut self.tables, &mut classes);
        context.frames = Some(Default::default());
        let outcome = verify_methods(&mut context, &mut self.buffers, position..position.saturating_add(1));
        let frames = context.frames.into_iter().flatten().map(|(_, frame)| frame).collect();
        Trace { frames, outcome: conclude(outcome, classes) }
    }
}

/// The hierarchy's error is in its adapter, not here.
type Outcome = Result<(), Failure<()>>;

fn conclude<H: Hierarchy>(outcome: Outcome, classes: Adapter<'_, H>) -> Result<(), Failure<H::Error>> {
    match (outcome, classes.error) {
        (Err(Failure::Fault(fault)), _) => Err(Failure::Fault(fault)),
        (_, Some(error)) => Err(Failure::Hierarchy(error)),
        (outcome, None) => {
            assert!(outcome.is_ok(), "only a failed load halts verification without a fault");
            Ok(())
        }
    }
}

fn verify_methods<'data>(
    context: &mut Context<'_, 'data>,
    buffers: &mut checker::Buffers,
    positions: std::ops::Range<usize>,
) -> Outcome {
    let class = context.class;
    let methods = positions.filter_map(|position| class.method(position));
    let infer = |context: &mut Context<'_, 'data>| {
        context.frames.iter_mut().for_each(|frames| frames.clear());
        (methods.clone().rev()).try_for_each(|method| verify_method(context, method, None))
    };
    if !class.version().since(6) {
        return infer(context);
    }
    match methods.clone().try_for_each(|method| verify_method(context, method, Some(buffers))) {
        // HotSpot throws at once for a stack map that it cannot read, and so never falls back for one.
        Err(Failure::Fault(fault))
            if !class.version().since(7) && !matches!(fault.problem(), Problem::UnreadableStackMap(_)) =>
        {
            infer(context).map_err(|failure| match failure {
                Failure::Fault(inferred) => Failure::Fault(fault.confirmed_by(&inferred)),
                unloadable => unloadable,
            })
        }
        outcome => outcome,
    }
}

/// Type checks the method with `buffers`, or without them infers its types.
fn verify_method<'data>(
    context: &mut Context<'_, 'data>,
    method: Method<'_, 'data>,
    buffers: Option<&mut checker::Buffers>,
) -> Outcome {
    let inferred = buffers.is_none();
    verify_code(context, method, buffers).map_err(|halt| match *halt {
        Halt::Found(finding) => Failure::Fault(Fault::new(finding, context.class, method, inferred)),
        Halt::Hierarchy | Halt::UnknownClass(_) | Halt::Circular(_) => Failure::Hierarchy(()),
    })
}

fn verify_code<'data>(
    context: &mut Context<'_, 'data>,
    method: Method<'_, 'data>,
    buffers: Option<&mut checker::Buffers>,
) -> Step {
    let Some(code) = method.code()? else { return Ok(()) };
    require(u16::try_from(code.bytes.len()).is_ok(), || Problem::Malformed(ErrorKind::TooLarge))?;
    context.prepare()?;
    match buffers {
        Some(buffers) => checker::check(context, buffers, method, code),
        None => inference::infer::<inference::Verdict>(context, &mut Default::default(), method, code),
    }
}
