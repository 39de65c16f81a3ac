//! The order in which reflection lists methods and constructors.
//!
//! The specification leaves it open, but libraries take `getDeclaredConstructors()[0]`, or the first overload that fits,
//! and were tested on HotSpot. That sorts a class's methods by where their names are in its memory, with a quicksort that
//! is not stable. Names that it knows from its start come first, and new ones mostly in the order of the constant pool.
//! Sorting by that estimate in the same way moves the methods of one name about as HotSpot does.

use phin_runtime::prelude::*;

/// Common names that HotSpot knows from its start, in the order in which it lists them.
const KNOWN_NAMES: [&str; 34] = [
    "<init>",
    "<clinit>",
    "invoke",
    "getName",
    "main",
    "name",
    "run",
    "add",
    "remove",
    "finalize",
    "get",
    "put",
    "type",
    "getCause",
    "value",
    "equals",
    "length",
    "toString",
    "values",
    "append",
    "hashCode",
    "clone",
    "compareTo",
    "load",
    "valueOf",
    "clear",
    "getValue",
    "isEmpty",
    "size",
    "toArray",
    "iterator",
    "contains",
    "write",
    "read",
];

/// All the methods of `class`.
pub(super) fn methods_as_listed(class: Class) -> impl Iterator<Item = Method> {
    let mut ranked: Vec<(usize, Method)> = class.methods().map(|method| (rank(method), method)).collect();
    sort(&mut ranked);
    ranked.into_iter().map(|(_, method)| method)
}

fn rank(method: Method) -> usize {
    let in_pool = || KNOWN_NAMES.len() + method.info().map_or(0, |info| usize::from(info.name_index()));
    KNOWN_NAMES.iter().position(|&known| method.name() == known).unwrap_or_else(in_pool)
}

/// Hoare's quicksort, around the median of three.
fn sort<T>(all: &mut [(usize, T)]) {
    let mut pending = vec![all];
    while let Some(items) = pending.pop() {
        let Some(last) = items.len().checked_sub(1) else { continue };
        let middle = items.len() / 2;
        for (low, high) in [(0, middle), (0, last), (middle, last)] {
            if items[low].0 > items[high].0 {
                items.swap(low, high);
            }
        }
        if items.len() > 3 {
            let split = partition(items, items[middle].0);
            let (lower, upper) = items.split_at_mut(split);
            pending.extend([lower, upper]);
        }
    }
}

/// Returns how many are in the lower part. Items that equal the pivot are swapped too, which is what mixes overloads.
fn partition<T>(items: &mut [(usize, T)], pivot: usize) -> usize {
    let (mut left, mut right) = (0, items.len() - 1);
    loop {
        while items[left].0 < pivot {
            left += 1;
        }
        while items[right].0 > pivot {
            right -= 1;
        }
        if left >= right {
            return right + 1;
        }
        items.swap(left, right);
        (left, right) = (left + 1, right - 1);
    }
}
