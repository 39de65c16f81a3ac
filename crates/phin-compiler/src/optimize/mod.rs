//! Passes from graph to graph. All that they know of the VM comes through [`Classes`].
//!
//! | Module | Its job |
//! | --- | --- |
//! | `editor` | Adds nodes to a graph, unless the value is there already |
//! | `fold`, `knowledge`, `memory` | The rules that the editor applies, and what it knows of values and of the heap |
//! | `simplify` | Puts a whole graph through the editor again, now that its loops are known |
//! | `prune` | Removes parameters that have one value, and nodes that nothing uses |
//! | `escape` | Replaces objects that stay in the graph by their fields |
//! | `hoist`, `tested`, `ranges` | Move what does not change out of loops, and replace their bounds checks |
//! | `unroll` | Puts a loop with several copies of the body before a small counted loop, or replaces a short one by copies |
//! | `select` | Replaces branches that only choose between values |

mod editor;
mod escape;
mod fold;
mod hoist;
mod knowledge;
mod memory;
mod prune;
mod ranges;
mod select;
mod simplify;
mod tested;
#[cfg(test)]
mod tests;
mod unroll;

use phin_ir::{Access, ClassId, Flow, ObjectId};

pub(crate) use self::editor::Editor;
pub(crate) use self::knowledge::Known;
pub(crate) use self::memory::Memory;

/// An object that is stored only in another becomes virtual one round after it.
const ESCAPE_ROUNDS: usize = 4;

/// What passes ask about the classes and the objects that a graph names.
pub(crate) trait Classes {
    fn is_subtype(&self, class: ClassId, other: ClassId) -> bool;
    /// Whether no object can be an instance of both.
    fn are_disjoint(&self, a: ClassId, b: ClassId) -> bool;
    /// Whether its instances are all of exactly this class.
    fn is_final(&self, class: ClassId) -> bool;
    /// Whether it is `Object`.
    fn is_root(&self, class: ClassId) -> bool;
    /// Whether all its direct instances have its shape. Each mirror has a shape of its own.
    fn has_one_shape(&self, class: ClassId) -> bool;
    fn component(&self, class: ClassId) -> Option<ClassId>;
    /// Whether its instances have the field, or elements of the type, that `access` goes to.
    fn has_place(&self, class: ClassId, access: Access) -> bool;
    /// Whether the collector does nothing for its instances that a program could miss.
    fn may_be_virtual(&self, class: ClassId) -> bool;
    /// An object's class, and its length if it is an array.
    fn object(&self, object: ObjectId) -> (ClassId, Option<u32>);
}

/// Runs every pass. `check` sees the graph after each, with the name of the pass. A debugger needs `keeps_objects`, since
/// it can ask for any object that a variable holds.
pub(crate) fn optimize<C: Classes>(
    editor: &mut Editor<C>,
    keeps_objects: bool,
    mut check: impl FnMut(&phin_ir::Graph, &str),
) {
    let mut tidy = |editor: &mut Editor<C>, after: &str| {
        check(&editor.graph, after);
        simplify::simplify(editor);
        check(&editor.graph, "simplify");
        prune::prune(&mut editor.graph);
        check(&editor.graph, "prune");
    };
    prune::prune(&mut editor.graph);
    let has_loops = !Flow::of(&editor.graph).loops().is_empty();
    if has_loops {
        tidy(editor, "build");
        while unroll::flatten(editor) {
            prune::prune(&mut editor.graph);
            tidy(editor, "flatten");
        }
    }
    for _ in 0..if keeps_objects { 0 } else { ESCAPE_ROUNDS } {
        if !escape::replace_objects(editor) {
            break;
        }
        prune::prune(&mut editor.graph);
        tidy(editor, "escape");
    }
    if has_loops {
        hoist::hoist(editor);
        tidy(editor, "hoist");
    }
    select::replace_branches(&mut editor.graph);
    if has_loops && unroll::unroll(editor) {
        prune::prune(&mut editor.graph);
        tidy(editor, "unroll");
    }
    check(&editor.graph, "select");
}
