//! Finding the slots in dirty cards that may hold young objects.
//!
//! A card usually has one such slot among a hundred words. So the words are first sifted by value, several at a time, and
//! objects are looked at only to tell whether a word that passed is a reference.

use std::ops::Range;

use crate::memory::cards::{CARD_BYTES, CardTable, ObjectStarts};
use crate::memory::geometry::Geometry;
use crate::memory::{CACHE_LINE_BYTES, gap, prefetch};
use crate::object::shape::SlotVisitor;
use crate::{ELEMENTS_OFFSET, Heap, Kind, Ref};

/// How many runs of dirty cards are fetched ahead of their turn. Their objects' starts are fetched earlier still.
const RUNS_AHEAD: usize = 4;
const SIEVE_WORDS: usize = u32::BITS as usize;

/// One worker's means of scanning.
pub struct CardScanner {
    cards: CardTable,
    starts: ObjectStarts,
    /// The references from the large space on.
    young: Range<u32>,
    referent_offset: u32,
    runs: Vec<Range<usize>>,
}

/// A bit for each of the words that is in `range`.
#[inline(always)]
fn sift(words: &[u32; SIEVE_WORDS], range: &Range<u32>) -> u32 {
    let passes = |word: u32| word.wrapping_sub(range.start) < range.end - range.start;
    words.iter().enumerate().fold(0, |bits, (index, &word)| bits | u32::from(passes(word)) << index)
}

impl CardScanner {
    pub fn new(heap: &Heap) -> Self {
        let Geometry { cards, starts, large, survivors: [_, highest], .. } = &heap.geometry;
        let young = Ref::at(large.start).0..Ref::at(highest.end - 1).0;
        Self {
            cards: *cards,
            starts: *starts,
            young,
            referent_offset: heap.reference_fields().referent,
            runs: Vec::new(),
        }
    }

    /// Cleans the stripe's cards, and shows `visitor` those of their slots that may hold young objects, lowest first.
    ///
    /// # Safety
    /// The world is stopped. The stripe starts on a card and is this worker's. It is part of the large `holder`, or else of
    /// the old space as it was when the collection began.
    pub unsafe fn scan(&mut self, stripe: Range<usize>, holder: Option<Ref>, visitor: &mut impl SlotVisitor) {
        // SAFETY: the caller's contract. Each card of the old space knows the object or gap that covers its start.
        unsafe {
            let next_run = |start| self.cards.take_dirty_run(start..stripe.end);
            self.runs.clear();
            self.runs.extend(std::iter::successors(next_run(stripe.start), |run| next_run(run.end)));
            let first_object = |run: &Range<usize>| holder.unwrap_or_else(|| self.starts.covering(run.start));
            for (index, run) in self.runs.iter().enumerate() {
                if let Some(later) = self.runs.get(index + 2 * RUNS_AHEAD) {
                    self.starts.prefetch(later.start);
                }
                if let Some(later) = self.runs.get(index + RUNS_AHEAD) {
                    first_object(later).prefetch(0);
                    (later.start..later.start + CARD_BYTES).step_by(CACHE_LINE_BYTES as usize).for_each(prefetch);
                }
                self.scan_run(run, first_object(run), visitor);
            }
        }
    }

    #[inline(always)]
    unsafe fn scan_run(&self, run: &Range<usize>, mut object: Ref, visitor: &mut impl SlotVisitor) {
        // Where `object` ends, once that has been looked up.
        let mut end = object.address();
        let mut is_gap = false;
        // SAFETY: the caller's contract. Objects and gaps follow one another to the end of the run.
        unsafe {
            for start in run.clone().step_by(size_of::<[u32; SIEVE_WORDS]>()) {
                // Words past the run's end may be changing, and nothing is made of them.
                let mut passed = sift(&(start as *const [u32; SIEVE_WORDS]).read(), &self.young);
                while passed != 0 {
                    let word = start + passed.trailing_zeros() as usize * size_of::<Ref>();
                    passed &= passed - 1;
                    if word >= run.end {
                        return;
                    }
                    while end <= word {
                        object = Ref::at(end);
                        let gap = gap::length_at(object);
                        is_gap = gap.is_some();
                        end += gap.unwrap_or_else(|| object.size());
                    }
                    if !is_gap {
                        self.visit_if_slot(object, word, visitor);
                    }
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn visit_if_slot(&self, object: Ref, word: usize, visitor: &mut impl SlotVisitor) {
        let offset = word - object.address();
        // SAFETY: the word is in the object. An array's padding is zero, and so never passes the sieve.
        unsafe {
            let shape = object.shape();
            match shape.kind() {
                Kind::ReferenceArray if offset >= ELEMENTS_OFFSET as usize => visitor.strong(word as *mut Ref),
                Kind::Reference(strength) if offset == self.referent_offset as usize => {
                    visitor.reference(object, strength)
                }
                Kind::Instance | Kind::Reference(_) if shape.has_strong_field(offset as u32) => {
                    visitor.strong(word as *mut Ref)
                }
                _ => {}
            }
        }
    }
}
