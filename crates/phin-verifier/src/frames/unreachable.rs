//! Removes the code that inference has not reached. Type checking would want a frame for it, and none can be inferred.

use phin_classfile::Bci;
use phin_classfile::edit::{EditError, Element};
use phin_classfile::write::Class;

/// `reached` lists, in order, the places that a reachable branch or handler leads to.
pub(super) fn remove(class: &mut Class, method: usize, reached: &[Bci]) -> Result<(), EditError> {
    let Some(mut body) = class.lift(method)? else { return Ok(()) };
    let (mut is_reachable, mut skipped_line) = (true, None);
    body.rewrite(|element, body| match element {
        // Labels stay, so that a range around removed code shrinks, and a handler with nothing left to cover goes.
        Element::Label(label) => {
            is_reachable |= body.origin(label).is_some_and(|bci| reached.binary_search(&bci).is_ok());
            body.push(label);
        }
        Element::Line(_) if !is_reachable => skipped_line = Some(element),
        _ if !is_reachable => {}
        _ => {
            // A line that starts in removed code goes on in the code after it, unless that has its own.
            body.elements.extend(skipped_line.take().filter(|_| element.is_instruction()));
            is_reachable = element.continues();
            body.push(element);
        }
    });
    class.set_body(method, &body)
}
