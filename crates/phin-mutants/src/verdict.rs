//! Has a VM define and link mutants, through `fixtures/mutants/Link.java`.

use std::fmt;
use std::io::{BufWriter, Write};
use std::time::Duration;

use anyhow::{Result, ensure};
use phin_classfile::Mutf8Buf;
use phin_classpath::Jdk;
use phin_testkit::{Fixture, Vm, run};

use crate::Mutant;

/// After this many, a VM is taken to be broken, and is not started again.
const MAX_CRASHES: usize = 10;

/// What a VM made of a class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It was defined and linked.
    Accepted,
    /// The error's class, with dots, and the first line of its message in printable ASCII.
    Refused(String, String),
    /// The VM ended, in this way.
    Crashed(String),
}

impl Verdict {
    /// A refusal, as the Java driver would print it.
    pub fn refused(class: &str, message: &str) -> Self {
        let line = message.encode_utf16().take_while(|&unit| unit != u16::from(b'\n'));
        let printable = line.map(|unit| if (0x20..0x7f).contains(&unit) { char::from(unit as u8) } else { '?' });
        // Loaders and modules are described with an identity hash, which differs from run to run.
        let printable: String = printable.collect();
        let mut parts = printable.split('@');
        let first = parts.next().unwrap_or_default();
        let rest = parts.map(|part| part.trim_start_matches(|c: char| c.is_ascii_hexdigit() || c == 'x'));
        Self::Refused(class.replace('/', "."), std::iter::once(first).chain(rest).collect::<Vec<_>>().join("@"))
    }

    /// The verdict without its details.
    pub fn class(&self) -> &str {
        match self {
            Self::Accepted => "accepted",
            Self::Refused(class, _) => class,
            Self::Crashed(_) => "crashed",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Accepted => f.write_str(self.class()),
            Self::Refused(_, details) | Self::Crashed(details) => write!(f, "{}: {details}", self.class()),
        }
    }
}

/// One verdict for each mutant. After a crash, a new VM carries on with the next.
pub fn verdicts(vm: &Vm, jdk: &Jdk, mutants: &[Mutant]) -> Result<Vec<Verdict>> {
    let (driver, mut verdicts, mut crashes) = (Fixture::load("mutants/Link")?, Vec::new(), 0);
    while verdicts.len() < mutants.len() {
        let pack = tempfile::NamedTempFile::new()?;
        write_pack(&mutants[verdicts.len()..], BufWriter::new(&pack))?;
        let outcome = run(driver.command(vm, jdk, &[])?.arg(pack.path()), Duration::from_secs(600))?;
        verdicts.extend(outcome.stdout.lines().map_while(|line| match line.split_once(' ') {
            Some((class, message)) => class.starts_with("java.").then(|| Verdict::refused(class, message)),
            None => (line == "ok").then_some(Verdict::Accepted),
        }));
        if verdicts.len() < mutants.len() {
            crashes += 1;
            ensure!(crashes < MAX_CRASHES, "{} keeps failing, {}\n{}", vm.name(), outcome.end, outcome.last_words());
            verdicts.push(Verdict::Crashed(format!(
                "{}: {}",
                outcome.end,
                outcome.stderr.lines().take(3).collect::<String>()
            )));
        }
    }
    Ok(verdicts)
}

fn write_pack(mutants: &[Mutant], mut out: impl Write) -> std::io::Result<()> {
    out.write_all(&(mutants.len() as u32).to_be_bytes())?;
    for Mutant { name, bytes, .. } in mutants {
        let name = Mutf8Buf::from(name.replace('/', ".").as_str());
        out.write_all(&(name.as_bytes().len() as u16).to_be_bytes())?;
        out.write_all(name.as_bytes())?;
        out.write_all(&(bytes.len() as u32).to_be_bytes())?;
        out.write_all(bytes)?;
    }
    out.flush()
}
