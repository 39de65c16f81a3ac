//! The count and size of the objects of each class, in the layout of `jmap -histo`.

use std::cmp::Reverse;
use std::fmt::Write;

use phin_runtime::prelude::*;
use rustc_hash::FxHashMap;

use crate::{reachable, thread_dump};

pub(crate) fn describe(env: &mut Env, collects_first: bool) -> String {
    if collects_first {
        env.collect_full();
    }
    let mut rows: Vec<(Reverse<usize>, String, usize)> = env.stop_the_world(|world| {
        let mut totals = FxHashMap::<Class, (usize, usize)>::default();
        reachable::for_each_object(&world.graph(), |object| {
            let (count, bytes) = totals.entry(class_of(object)).or_default();
            (*count, *bytes) = (*count + 1, *bytes + object.size());
        });
        let name = |class: Class| match thread_dump::module_of(class) {
            Some(module) => format!("{} ({module})", class.java_name()),
            None => class.java_name(),
        };
        totals.into_iter().map(|(class, (count, bytes))| (Reverse(bytes), name(class), count)).collect()
    });
    rows.sort_unstable();
    let mut table = format!(" num     #instances         #bytes  class name (module)\n{}\n", "-".repeat(55));
    for (rank, (Reverse(bytes), name, count)) in (1..).zip(&rows) {
        _ = writeln!(table, "{rank:4}: {count:13} {bytes:14}  {name}");
    }
    let (count, bytes) = rows.iter().fold((0, 0), |total, row| (total.0 + row.2, total.1 + row.0.0));
    table + &format!("Total {count:13} {bytes:14}\n")
}
