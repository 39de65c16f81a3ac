//! What the JDK's loaders refuse with a `SecurityException`: a sealed package or a signer's in two jars, and a signed
//! jar that has changed.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{APPLICATION, EntryId, Input, Inputs};
use crate::Stage;
use crate::advice::{Party, Subject, security};
use crate::check::problem::Problem;

pub(in crate::check) const SECURITY_EXCEPTION: &str = "SecurityException";

/// Why a class cannot be defined beside the others of its package.
pub(in crate::check) struct Clash {
    /// The place of those others. Whichever side loads second fails, and these are taken to load first.
    pub rival: usize,
    is_sealed: bool,
}

fn package_of(class: &str) -> &str {
    class.rsplit_once('/').map_or("", |(package, _)| package)
}

impl Input {
    fn signers(&self, class: &str) -> &[Vec<u8>] {
        self.signatures.signers(&self.source.stored_name(&format!("{class}.class")))
    }

    fn seals(&self, package: &str) -> bool {
        self.source.manifest().is_some_and(|manifest| manifest.seals(package))
    }
}

impl Inputs {
    pub(super) fn find_clashes(&self) -> FxHashMap<EntryId, Clash> {
        let is_strict = |place: &Input| {
            let may_seal = place.source.manifest().is_some_and(|manifest| manifest.mentions_sealing());
            place.realm == APPLICATION && !place.is_module && (may_seal || !place.signatures.is_empty())
        };
        let strict: FxHashSet<_> = (0..self.places.len()).filter(|&place| is_strict(&self.places[place])).collect();
        let entries = || self.entries_of(APPLICATION).take_while(|_| !strict.is_empty());
        let mut firsts = FxHashMap::default();
        for entry in entries().filter(|&entry| strict.contains(&self.entry(entry).place)) {
            let package = package_of(self.name(entry));
            firsts.entry(package).or_insert_with(|| (entry, self.place(entry).seals(package)));
        }
        let clash = |entry: EntryId| {
            let (name, place) = (self.name(entry), self.place(entry));
            let &(first, is_sealed) = firsts.get(package_of(name))?;
            let rival = self.entry(first).place;
            let is_sealed = rival != self.entry(entry).place && (is_sealed || place.seals(package_of(name)));
            let differs = || place.signers(name) != self.places[rival].signers(self.name(first));
            (is_sealed || differs()).then_some((entry, Clash { rival, is_sealed }))
        };
        entries().filter_map(clash).collect()
    }

    /// The clash that keeps the class `name` of the class path from being defined.
    pub(in crate::check) fn clash(&self, name: &str) -> Option<&Clash> {
        self.clashes.get(&self.find(APPLICATION, name)?)
    }

    /// Why Java refuses the class `name`, whose file in `place` has these bytes.
    pub(in crate::check) fn security_refusal(&self, place: &Input, name: &str, bytes: &[u8]) -> Option<Arc<Problem>> {
        if place.realm != APPLICATION || (self.clashes.is_empty() && place.signatures.is_empty()) {
            return None;
        }
        let target = Party { name: name.replace('/', "."), source: Some(place.label.clone()) };
        let file = format!("{name}.class");
        let advice = match place.signatures.refusal(&place.source, &place.source.stored_name(&file), bytes) {
            Some(message) => security::stale_signature(&place.label, &message),
            None => match self.clash(name)? {
                Clash { rival, is_sealed: true } => security::sealed(&target, &self.places[*rival].label),
                Clash { rival, .. } => security::other_signers(&target, &self.places[*rival].label),
            },
        };
        let subject = Subject { error: SECURITY_EXCEPTION.into(), from: None, target, member: None };
        Some(Problem::given(subject, Stage::Load, advice))
    }
}
