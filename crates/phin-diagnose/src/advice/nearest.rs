//! The existing member that a failed reference most likely meant.

use phin_classfile::Mutf8;
use phin_linker::error::declaration;
use phin_linker::{Attachments, LinkageFault, Signature};

use super::Surroundings;
use crate::words::{LEAST_LIKENESS, LONGEST_COMPARED};

pub(super) struct Nearest {
    pub declaration: String,
    /// Whether only the return type differs.
    pub is_covariant: bool,
}

fn likeness(first: Mutf8<'_>, second: Mutf8<'_>) -> f64 {
    let [first, second] =
        [first, second].map(|text| String::from_utf8_lossy(&text.as_bytes()[..text.len().min(LONGEST_COMPARED)]));
    strsim::normalized_levenshtein(&first, &second)
}

/// A method descriptor up to its return type.
fn parameters(descriptor: Mutf8<'_>) -> Option<&[u8]> {
    Some(&descriptor.as_bytes()[..descriptor.as_bytes().iter().position(|&byte| byte == b')')?])
}

pub(super) fn member<A: Attachments>(fault: &LinkageFault, surroundings: &impl Surroundings<A>) -> Option<Nearest> {
    let (LinkageFault::NoSuchField { reference } | LinkageFault::NoSuchMethod { reference }) = fault else {
        return None;
    };
    let (name, descriptor) = (reference.name.as_mutf8(), reference.descriptor.as_mutf8());
    let class = surroundings.class(&reference.class)?;
    let types = class.ancestry().chain(class.all_interfaces().iter().copied());
    let mut candidates: Vec<Signature<'_>> = match (reference.is_method(), name == "<init>") {
        (true, true) => {
            class.methods().filter(|method| method.is_constructor()).map(|method| method.signature()).collect()
        }
        (true, false) => {
            types.flat_map(|it| it.methods()).filter(|it| !it.is_private()).map(|it| it.signature()).collect()
        }
        (false, _) => types.flat_map(|it| it.fields()).map(|field| field.signature()).collect(),
    };
    if candidates.iter().any(|candidate| candidate.name() == name) {
        candidates.retain(|candidate| candidate.name() == name);
    } else {
        candidates.retain(|candidate| likeness(candidate.name(), name) >= LEAST_LIKENESS);
    }
    let takes_same = |candidate: &Signature<'_>| {
        reference.is_method() && parameters(candidate.descriptor()) == parameters(descriptor)
    };
    let score = |it: &Signature<'_>| {
        4.0 * likeness(it.name(), name) + f64::from(takes_same(it)) + likeness(it.descriptor(), descriptor)
    };
    // Of equals the last is taken, and after reversing that is the nearest to the class.
    let best = candidates.into_iter().rev().map(|it| (score(&it), it)).max_by(|a, b| a.0.total_cmp(&b.0))?.1;
    Some(Nearest {
        declaration: declaration(&best.name().to_str_lossy(), best.descriptor()),
        is_covariant: best.name() == name && takes_same(&best),
    })
}
