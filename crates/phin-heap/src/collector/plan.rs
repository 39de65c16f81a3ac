//! Where a full collection puts each marked object.
//!
//! The spaces are cut into *segments* of whole objects, at the end of the object that crosses each multiple of
//! [`SEGMENT_BYTES`], and around every pinned array. The marked objects of one segment stay together and in order, and the
//! segments are packed into the old space one after another. No object moves up.
//!
//! One dead object near the bottom would make everything above it move. So the lowest segments may *stay* as they are, if
//! there is next to nothing to gain, and their dead objects become gaps.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use super::crew::Crew;
use super::marks::{Marks, counting_fast};
use crate::Ref;
use crate::memory::cards::CARD_BYTES;
use crate::memory::generations::Generations;
use crate::memory::geometry::{Geometry, Table};
use crate::memory::{mapping, pieces, prefetch};

/// A segment is still cached from having its slots updated when it is moved.
const SEGMENT_BYTES: usize = 128 << 10;
/// At most one part in so many of the segments that stay is dead.
const MIN_DENSITY: usize = 32;
/// A worker plans so many segments at a time.
const BATCH: usize = 64;

/// Where the marked objects end that cross a multiple of [`SEGMENT_BYTES`]. The bitmap cannot tell, since it does not
/// part neighbours. They are kept in the table of destinations, which is empty until they have been read.
#[derive(Clone, Copy)]
pub struct Overhangs(Table<Ref>);

unsafe fn entry<'a>(table: Table<Ref>, address: usize) -> &'a AtomicU32 {
    // SAFETY: the callers give addresses in the heap.
    unsafe { AtomicU32::from_ptr(table.entry(address).cast()) }
}

impl Overhangs {
    pub fn of(geometry: &Geometry) -> Self {
        Self(geometry.destinations)
    }

    /// # Safety
    /// The range is that of a live object outside the large space.
    #[inline(always)]
    pub unsafe fn record(self, object: Range<usize>) {
        let mut cut = (object.start | (SEGMENT_BYTES - 1)) + 1;
        while cut < object.end {
            // SAFETY: the cut is in the object.
            unsafe { entry(self.0, cut) }.store(Ref::at(object.end).0, Relaxed);
            cut += SEGMENT_BYTES;
        }
    }

    /// The first address from `cut` on that is not inside a marked object.
    unsafe fn clear_of(self, cut: usize) -> usize {
        // SAFETY: the cut is in the heap.
        cut.max(Ref(unsafe { entry(self.0, cut) }.load(Relaxed)).address())
    }
}

pub struct Segment {
    pub source: Range<usize>,
    pub destination: Range<usize>,
    /// Its objects all start before this.
    cut: usize,
}

pub struct Plan {
    /// Those that stay or have marked objects, lowest first.
    pub segments: Vec<Segment>,
    /// What packing leaves out, to go around the old space's pinned arrays.
    pub skipped: Vec<Range<usize>>,
    pub top: usize,
    pub forwarding: Forwarding,
}

/// Finds most objects' destinations without the plan.
#[derive(Clone, Copy)]
pub struct Forwarding {
    marks: Marks,
    /// For each card, where its first marked word would go if it were in the segment of the objects that start there.
    /// Null if a pinned or large object starts there.
    destinations: Table<Ref>,
    /// The end of the segments that stay. Nothing below it moves, and that includes null.
    pub settled: Ref,
}

impl Forwarding {
    #[inline(always)]
    pub fn prefetch(&self, object: Ref) {
        if object >= self.settled {
            self.marks.prefetch(object);
            prefetch(self.destinations.entry(object.address()) as usize);
        }
    }

    /// Where a marked object goes, unless the [`Plan`] must be asked.
    #[inline(always)]
    pub unsafe fn quickly(&self, object: Ref) -> Option<Ref> {
        // SAFETY: the object is in the heap, and the tables no longer change.
        unsafe {
            let first = *self.destinations.entry(object.address());
            (!first.is_null()).then(|| Ref(first.0 + self.marks.words_before(object)))
        }
    }

    #[inline(always)]
    unsafe fn record(&self, Segment { source, destination, cut }: &Segment) {
        // SAFETY: the segment is in the heap.
        unsafe {
            let mut first = Ref::at(destination.start).0 - self.marks.words_before(Ref::at(source.start));
            for card in (source.start / CARD_BYTES * CARD_BYTES..source.end.min(*cut)).step_by(CARD_BYTES) {
                entry(self.destinations, card).store(first, Relaxed);
                first += Ref::at(self.marks.bytes_in(card..card + CARD_BYTES)).0;
            }
        }
    }
}

impl Plan {
    /// The gaps in what stays take at most a sixteenth of the memory that is free below `ceiling`.
    ///
    /// # Safety
    /// Marking is complete. `extents` are those of the spaces that were marked, whose islands are now the pinned arrays.
    pub unsafe fn new(
        crew: Crew<'_>,
        geometry: &Geometry,
        spaces: &Generations,
        extents: &[Range<usize>; 4],
        ceiling: usize,
    ) -> Self {
        let (marks, destinations) = (Marks::of(geometry), geometry.destinations);
        // SAFETY: the caller's contract.
        unsafe {
            let tables: Vec<_> = extents.iter().flat_map(|it| pieces(it.clone(), 1024 * SEGMENT_BYTES)).collect();
            crew.each(&tables, |_, piece| mapping::populate(destinations.entries(piece.clone())));
            let mut segments = cut_into_segments(Overhangs::of(geometry), spaces, extents);
            let sizes: Vec<_> = segments.iter().map(|_| AtomicUsize::new(0)).collect();
            each_segment(
                crew,
                &segments,
                #[inline(always)]
                |index, segment| {
                    sizes[index].store(marks.bytes_in(segment.source.clone()), Relaxed);
                },
            );

            let sizes: Vec<_> = sizes.into_iter().map(AtomicUsize::into_inner).collect();
            let allowance = ceiling.saturating_sub(sizes.iter().sum::<usize>() + spaces.large.used) / 16;
            let settled = end_of_dense_segments(&segments, &sizes, spaces.old.objects(), allowance);
            let (mut top, mut skipped) = (settled, Vec::new());
            for (segment, bytes) in segments.iter_mut().zip(sizes) {
                if segment.source.end <= settled {
                    segment.destination = segment.source.clone();
                } else if bytes > 0 {
                    segment.destination = spaces.old.place(top, bytes, bytes).expect("the old space has room for all");
                    skipped.extend(Some(top..segment.destination.start).filter(|range| !range.is_empty()));
                    top = segment.destination.end;
                }
            }
            segments.retain(|segment| !segment.destination.is_empty());

            let forwarding = Forwarding { marks, destinations, settled: Ref::at(settled) };
            each_segment(
                crew,
                &segments[segments.partition_point(|segment| segment.source.end <= settled)..],
                #[inline(always)]
                |_, segment| forwarding.record(segment),
            );
            for island in spaces.in_order().into_iter().flat_map(|space| &space.islands) {
                entry(destinations, island.start).store(0, Relaxed);
            }
            Self { segments, skipped, top, forwarding }
        }
    }

    /// Where an object goes that is marked, or null.
    #[inline(always)]
    pub fn forward(&self, object: Ref) -> Ref {
        if object < self.forwarding.settled {
            return object;
        }
        // SAFETY: a plan exists only between marking and clearing the marks.
        unsafe { self.forwarding.quickly(object) }.unwrap_or_else(|| Ref::at(self.forward_word(object.address())))
    }

    /// Where any word of a marked object goes.
    #[cold]
    pub fn forward_word(&self, address: usize) -> usize {
        match self.segments.get(self.segments.partition_point(|segment| segment.source.end <= address)) {
            Some(Segment { source, destination, .. }) if source.contains(&address) && source != destination => {
                // SAFETY: as above.
                destination.start + unsafe { self.forwarding.marks.bytes_in(source.start..address) }
            }
            _ => address,
        }
    }
}

/// The end of the longest row of segments, from the bottom of `old`, that is dense enough to stay.
fn end_of_dense_segments(segments: &[Segment], sizes: &[usize], old: Range<usize>, allowance: usize) -> usize {
    let (mut end, mut dead) = (old.start, 0);
    for (Segment { source, .. }, live) in segments.iter().zip(sizes).take_while(|(it, _)| it.source.end <= old.end) {
        dead += source.len() - live;
        // Dense segments lower down are no reason to keep a sparse one at the end of the row.
        if dead <= allowance.min((source.end - old.start) / MIN_DENSITY) && *live > source.len() / 2 {
            end = source.end;
        }
    }
    end
}

fn each_segment(crew: Crew<'_>, segments: &[Segment], job: impl Fn(usize, &Segment) + Sync) {
    crew.each(&segments.chunks(BATCH).collect::<Vec<_>>(), |number, batch| {
        counting_fast(
            #[inline(always)]
            || {
                for (index, segment) in batch.iter().enumerate() {
                    job(number * BATCH + index, segment);
                }
            },
        );
    });
}

unsafe fn cut_into_segments(overhangs: Overhangs, spaces: &Generations, extents: &[Range<usize>]) -> Vec<Segment> {
    let mut segments = Vec::new();
    for (space, extent) in spaces.in_order().into_iter().zip(extents) {
        let mut start = extent.start;
        for Range { end: cut, .. } in pieces(extent.clone(), SEGMENT_BYTES) {
            // SAFETY: the cut is in the space.
            let end = if cut == extent.end { cut } else { unsafe { overhangs.clear_of(cut) } };
            segments.extend(space.around_islands(start..end).map(|source| Segment { source, destination: 0..0, cut }));
            start = end;
        }
    }
    segments
}
