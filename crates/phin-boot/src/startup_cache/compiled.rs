//! One program's machine code and profiles, and the report on how much of them its last run could use.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io;
use std::sync::OnceLock;

use parking_lot::Mutex;
use phin_compiler::{Miss, Store};
use phin_interpreter::Thread;
use phin_runtime::prelude::*;

use super::files::{CacheFile, Folder};
use super::records::{Lack, Records};
use super::{REPORT, cache};

pub(super) struct CompiledCode {
    file: CacheFile,
    /// A short run never opens them.
    records: OnceLock<Records>,
    report: CacheFile,
    outcomes: Mutex<BTreeMap<Result<(), Miss>, usize>>,
}

impl std::fmt::Debug for CompiledCode {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("the start-up cache")
    }
}

impl CompiledCode {
    pub fn open(folder: &Folder) -> Self {
        let (program, options) = (super::program(), &vm().options.compilation);
        let file = folder.file("compiled", (&program, options.mode as u8, options.threshold, options.exit_period));
        Self { file, records: OnceLock::new(), report: folder.file(REPORT, program), outcomes: Mutex::default() }
    }

    fn records(&self) -> &Records {
        self.records.get_or_init(|| Records::open(self.file.clone(), phin_compiler::processor_features))
    }

    /// With `is_last`, the process is about to end.
    pub fn save(&self, is_last: bool) -> io::Result<()> {
        self.records.get().map(|records| records.save(is_last)).transpose()?;
        let outcomes = self.outcomes.lock().clone();
        if outcomes.is_empty() {
            return Ok(());
        }
        let text = self.describe(&outcomes);
        let is_known = self.report.map().is_some_and(|known| *known == *text.as_bytes());
        if is_known { Ok(()) } else { self.report.write(&[text.as_bytes()]) }
    }

    fn describe(&self, outcomes: &BTreeMap<Result<(), Miss>, usize>) -> String {
        let restored = outcomes.get(&Ok(())).copied().unwrap_or(0);
        let (main, version) = (super::main_name().escape_debug(), vm().options.jdk.version());
        let compiled = outcomes.values().sum::<usize>() - restored;
        let mut text = format!("{main} on JDK {version}: {restored} restored, {compiled} compiled\n");
        let lack = self.records().lack.map(|lack| match lack {
            Lack::NoFile => "nothing had been kept for this class path, JDK, build of phin and compiler options",
            Lack::Damaged => "the file was damaged",
            Lack::OtherNeeds => "the kept code was for a processor with other features",
        });
        for (miss, count) in outcomes.iter().filter_map(|(outcome, count)| Some((outcome.err()?, count))) {
            let cause = lack.filter(|_| miss == Miss::Absent).map_or_else(|| miss.to_string(), str::to_owned);
            _ = writeln!(text, "{count:>8}  {cause}");
        }
        text
    }
}

// SAFETY: The file's key stands for the executable and the options, and its index, which has a checksum under that key,
// has the processor's features and each record's checksum.
unsafe impl Store for CompiledCode {
    fn fingerprint(&self, class: Class) -> u64 {
        phin_runtime::classes::fingerprint(class)
    }

    fn classes(&self, _running: &Thread, fingerprint: u64) -> Vec<Class> {
        cache().loaded.find(fingerprint)
    }

    fn may_keep(&self, class: Class) -> bool {
        cache().privacy.is_public(class)
    }

    fn is_empty(&self) -> bool {
        self.records().is_empty()
    }

    fn ranks(&self, key: u64) -> Vec<u32> {
        self.records().ranks(key)
    }

    fn read(&self, key: u64, rank: u32) -> Option<Vec<u8>> {
        self.records().read((key, rank))
    }

    fn write(&self, key: u64, rank: u32, record: &[u8]) {
        self.records().write((key, rank), record);
    }

    fn used(&self, key: u64, rank: u32) {
        self.records().note_used((key, rank));
    }

    fn count(&self, outcome: Result<(), Miss>) {
        *self.outcomes.lock().entry(outcome).or_default() += 1;
    }
}
