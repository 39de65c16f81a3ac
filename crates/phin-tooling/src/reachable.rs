//! Visiting every object that can be reached, while the world is stopped.

use phin_heap::{Graph, Node};
use phin_runtime::prelude::*;
use rustc_hash::FxHashSet;

const WORDS_PER_PAGE: usize = 1 << 9;

/// A bit for each reference, in pages that are made when they are needed.
#[derive(Default)]
struct Visited(Vec<Option<Box<[u64; WORDS_PER_PAGE]>>>);

impl Visited {
    /// Returns whether the object is new.
    #[inline]
    fn insert(&mut self, object: Obj<'_>) -> bool {
        let number = object.raw().0 as usize;
        let (word, bit) = (number / 64, 1 << (number % 64));
        let page = word / WORDS_PER_PAGE;
        if page >= self.0.len() {
            self.0.resize(page + 1, None);
        }
        let word = &mut self.0[page].get_or_insert_with(|| Box::new([0; WORDS_PER_PAGE]))[word % WORDS_PER_PAGE];
        std::mem::replace(word, *word | bit) & bit == 0
    }
}

/// Shows each object once to `visit`. Weak references count as paths.
pub(crate) fn for_each_object<'w>(graph: &Graph<'w>, mut visit: impl FnMut(Obj<'w>)) {
    let (mut objects, mut owners) = (Visited::default(), FxHashSet::default());
    let mut is_new = |node: &Node<'w>| match *node {
        Node::Object(object) => objects.insert(object),
        Node::Owner(owner) => owners.insert(owner),
    };
    let mut pending: Vec<Node<'w>> = graph.roots().into_iter().map(|(_, node)| node).filter(&mut is_new).collect();
    while let Some(node) = pending.pop() {
        if let Node::Object(object) = node {
            visit(object);
        }
        pending.extend(graph.edges(node).into_iter().rev().map(|(_, target)| target).filter(&mut is_new));
    }
}
