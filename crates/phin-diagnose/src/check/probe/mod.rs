//! Probes: code that asks whether a class exists, or which Java runs it, before it goes on.
//!
//! The class path is known, so a probe for a class is simply evaluated, and the side not taken is dead. Where the
//! outcome stays in doubt, as it does once a version string is parsed, both sides count as guarded. Results travel
//! between classes as [`Facts`] about static fields and return values.

mod flow;
mod frame;
mod regions;

use std::sync::Arc;

use flow::{Assumption, Flow, Outcome};
use phin_classfile::{BaseType, Bci, Code, ConstantPool, Decoded, FieldType, Mutf8, PoolIndex};
use phin_linker::{Attachments, ClassId, Method};
use rustc_hash::FxHashMap;

use super::guard::Guard;
use super::problem::Problem;
use super::scan::signatures::Members;
use super::summary::MemberId;

/// A method is not analysed if its instructions, times its slots and handlers, come to more than this.
const MAX_WORK: usize = 1 << 22;

/// What an undecided value depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    /// Whether a member exists.
    Member,
    /// The Java version.
    Version,
    /// A class that is absent.
    Class,
}

impl Doubt {
    /// Whether a result of that type can be the answer to the question. Otherwise doubt would spread to all that is
    /// computed with, say, an `Unsafe` that reflection found.
    fn is_carried_by(self, result: Option<FieldType<'_>>) -> bool {
        let name = match result {
            Some(FieldType::Base(base)) => {
                return base == BaseType::Boolean || (self != Self::Member && base != BaseType::Long);
            }
            Some(FieldType::Object(name) | FieldType::Array(name)) => name.to_str_lossy(),
            None => return false,
        };
        match self {
            Self::Member => name.starts_with("java/lang/reflect/") || name.starts_with("java/lang/invoke/"),
            Self::Version => {
                ["java/lang/", "java/util/regex/", "StringTokenizer", "Version", "JRE"]
                    .iter()
                    .any(|part| name.contains(part))
                    && name != "java/lang/Object"
            }
            Self::Class => ["java/lang/Class", "java/lang/Boolean", "java/util/Optional"].contains(&&*name),
        }
    }
}

/// What is known of a local variable or an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Value {
    Unknown,
    /// An `int` or `boolean`. Zero is also `null`.
    Int(i32),
    /// A reference other than `null`.
    Object,
    /// A string constant.
    Text(PoolIndex),
    /// A class literal.
    Class(PoolIndex),
    /// An `int` that is anything but this, which only dead code would store.
    Not(i32),
    /// An enum constant.
    Variant(MemberId),
    /// The argument in that slot.
    Parameter(u16),
    Doubtful(Doubt),
}

/// A method that probes for the class whose name it is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Prober {
    /// The slot of the name among the arguments.
    slot: u16,
    /// What it returns if the class is absent; `None` if it throws.
    absent: Option<Value>,
    present: Value,
    /// For the JDK's own, which load the class, whether they also initialize it.
    initializes: Option<bool>,
    /// Whether it finds any resource, and so probes for a class only if given the name of a class file.
    is_resource: bool,
}

/// What an instruction's constant means to the analysis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    Plain,
    /// It is sure to throw, and the method catches that.
    Fails,
    /// A string constant.
    Text(PoolIndex),
    /// A class literal.
    Class(PoolIndex),
    /// An enum constant.
    Variant(MemberId),
    /// A call or constant whose value comes from a probe.
    Yields(Value),
    Probes(Prober),
    /// Reflection that throws if a member is absent.
    ProbesMember,
    /// Reflection that lists a class's members.
    ListsMembers,
    /// A static field, with its value if that comes from a probe.
    Field(MemberId, Option<Value>),
}

impl Meaning {
    pub(super) fn is_probe(self) -> bool {
        matches!(self, Self::Yields(_) | Self::Probes(_) | Self::ProbesMember | Self::ListsMembers)
    }
}

pub(super) struct Step<'data> {
    pub decoded: Decoded<'data>,
    pub target: Meaning,
}

/// What is known of other classes' probes.
#[derive(Default)]
pub(super) struct Facts {
    pub fields: FxHashMap<MemberId, Value>,
    pub methods: FxHashMap<MemberId, Meaning>,
    /// Each class that probes for an absent one, with that one's name.
    pub absent: Vec<(ClassId, String)>,
    /// The classes that load but do not link.
    pub unlinkable: FxHashMap<ClassId, Arc<Problem>>,
}

impl Facts {
    pub(super) fn merge(&mut self, other: Self) {
        self.fields.extend(other.fields);
        self.methods.extend(other.methods);
        self.absent.extend(other.absent);
    }

    pub(super) fn field(&self, field: MemberId) -> Meaning {
        Meaning::Field(field, self.fields.get(&field).copied())
    }

    pub(super) fn call<A: Attachments>(&self, method: Method<A>) -> Meaning {
        let known = self.methods.get(&MemberId::of(method)).copied();
        known
            .or_else(|| method.holder().loader().is_boot().then(|| jdk_probe(method)).flatten())
            .unwrap_or(Meaning::Plain)
    }
}

fn jdk_probe<A: Attachments>(method: Method<A>) -> Option<Meaning> {
    let prober = |slot, absent, initializes| {
        Meaning::Probes(Prober {
            slot,
            absent,
            present: Value::Object,
            initializes,
            is_resource: initializes.is_none(),
        })
    };
    let (class, descriptor) = (method.holder().name().as_bytes(), method.descriptor().as_bytes());
    Some(match (class, method.name().as_bytes()) {
        (b"java/lang/Class", b"forName") if descriptor.starts_with(b"(Ljava/lang/Module;") => {
            prober(1, Some(Value::Int(0)), Some(false))
        }
        (b"java/lang/Class", b"forName") => prober(0, None, Some(descriptor.starts_with(b"(Ljava/lang/String;)"))),
        (b"java/lang/ClassLoader", b"loadClass") | (b"java/lang/invoke/MethodHandles$Lookup", b"findClass") => {
            prober(1, None, Some(false))
        }
        (b"java/lang/ClassLoader" | b"java/lang/Class", b"getResource") => prober(1, Some(Value::Int(0)), None),
        (
            b"java/lang/Class",
            b"getMethod" | b"getDeclaredMethod" | b"getField" | b"getDeclaredField" | b"getConstructor",
        )
        | (b"java/lang/invoke/MethodHandles$Lookup", b"findVirtual" | b"findStatic") => Meaning::ProbesMember,
        (b"java/lang/Class", _) if Members::listed_by(method.name()).is_some() => Meaning::ListsMembers,
        (b"java/lang/Runtime$Version", b"feature" | b"major") => {
            Meaning::Yields(Value::Int(method.holder().loader().release().0.into()))
        }
        (b"java/lang/Runtime", b"version") | (b"javax/lang/model/SourceVersion", b"latest" | b"latestSupported") => {
            Meaning::Yields(Value::Doubtful(Doubt::Version))
        }
        _ => return None,
    })
}

/// A string constant. Whatever is computed from the name of a version property depends on the version.
pub(super) fn text(text: Mutf8<'_>, index: PoolIndex) -> Meaning {
    match text.as_bytes() {
        b"java.version"
        | b"java.specification.version"
        | b"java.vm.specification.version"
        | b"java.class.version"
        | b"java.runtime.version" => Meaning::Yields(Value::Doubtful(Doubt::Version)),
        _ => Meaning::Text(index),
    }
}

/// The internal name of the class that `a.B`, or the resource `/a/B.class`, stands for.
pub(super) fn class_named(text: &str) -> String {
    text.trim_start_matches('/').trim_end_matches(".class").replace('.', "/")
}

/// A class that live code names to the JDK's reflection.
pub(super) struct Named {
    pub bci: Bci,
    pub name: PoolIndex,
    pub initializes: bool,
}

/// A call in live code that lists the members of the class that a literal names.
pub(super) struct Listing {
    pub bci: Bci,
    pub class: PoolIndex,
    pub members: Members,
}

/// What the analysis of one method gives.
#[derive(Default)]
pub(super) struct Findings {
    guards: FxHashMap<Bci, Guard>,
    pub named: Vec<Named>,
    pub listings: Vec<Listing>,
    pub facts: Facts,
}

impl Findings {
    pub(super) fn guard_at(&self, bci: Bci) -> Guard {
        self.guards.get(&bci).copied().unwrap_or_default()
    }
}

/// `is_present` says whether the class that a string constant names can be loaded.
pub(super) fn analyse<A: Attachments>(
    method: Method<A>,
    code: &Code<'_>,
    pool: &ConstantPool<'_>,
    steps: &[Step<'_>],
    is_present: &mut dyn FnMut(PoolIndex) -> bool,
) -> Findings {
    let breadth = usize::from(code.max_locals) + usize::from(code.max_stack) + code.handlers.len();
    if steps.is_empty() || steps.len() * breadth > MAX_WORK {
        return Findings::default();
    }
    let mut flow = Flow::new(code, pool, steps, method.argument_slots(), is_present);
    let mut actual = flow.run(Assumption::ClassPath);
    let (named, listings) = (std::mem::take(&mut actual.named), std::mem::take(&mut actual.listings));
    let mut findings = Findings { named, listings, ..Findings::default() };
    if actual.is_affected {
        let guarded = steps.iter().zip(&actual.guards).filter(|(_, guard)| **guard != Guard::NONE);
        findings.guards = guarded.map(|(step, &guard)| (step.decoded.bci, guard)).collect();
        findings.facts = facts(method, &actual, &flow.run(Assumption::NoProbes));
    }
    if let Some(slot) = actual.probed_parameter {
        let prober = prober(method, slot, &flow.run(Assumption::ParameterAbsent));
        findings.facts.methods.extend(prober.map(|prober| (MemberId::of(method), Meaning::Probes(prober))));
    }
    findings
}

/// The results and stored values that the probes made a difference to.
fn facts<A: Attachments>(method: Method<A>, actual: &Outcome, baseline: &Outcome) -> Facts {
    let decided = |value: Value, without: Option<Value>| match value {
        _ if Some(value) == without => None,
        Value::Int(_) | Value::Not(_) | Value::Object | Value::Doubtful(_) => Some(value),
        // A switch on an enum goes through a table that is not followed.
        Value::Variant(_) => Some(Value::Doubtful(Doubt::Class)),
        _ => None,
    };
    // A field that keeps a state has other values before and after this method, so all that is known is one that it
    // never gets.
    let is_initializer = method.name() == "<clinit>";
    let stored = |(&field, &without): (&MemberId, &Value)| {
        let value = actual.stored.get(&field).copied().unwrap_or(Value::Int(0));
        let dead = baseline.states.iter().find(|state| state.0 == field && !actual.states.contains(state));
        match (dead.map(|state| state.1), decided(value, Some(without))) {
            (_, Some(decided)) if is_initializer => Some((field, decided)),
            (Some(Value::Int(never)), _) if never != 0 => Some((field, Value::Not(never))),
            (Some(Value::Variant(_)), _) => Some((field, Value::Doubtful(Doubt::Class))),
            (_, decided) => Some((field, decided?)),
        }
    };
    let returned = actual.returned.and_then(|value| decided(value, baseline.returned));
    let returned = returned.filter(|value| value.doubt().is_none_or(|doubt| doubt.is_carried_by(method.return_type())));
    Facts {
        fields: baseline.stored.iter().filter_map(stored).collect(),
        methods: returned.map(|value| (MemberId::of(method), Meaning::Yields(value))).into_iter().collect(),
        ..Facts::default()
    }
}

/// What a method does if the class that its parameter names is absent, unless that says nothing.
fn prober<A: Attachments>(method: Method<A>, slot: u16, if_absent: &Outcome) -> Option<Prober> {
    let descriptor = method.descriptor().as_bytes();
    let (absent, present) = match if_absent.returned {
        None => (None, Value::Unknown),
        Some(Value::Int(answer)) if descriptor.ends_with(b")Z") => (Some(Value::Int(answer)), Value::Int(answer ^ 1)),
        Some(Value::Int(0)) => (Some(Value::Int(0)), Value::Unknown),
        // A method that finds classes has other ways to, such as a cache, but none of them gives an absent class.
        Some(_) if descriptor.ends_with(b")Ljava/lang/Class;") && !if_absent.may_return_null => (None, Value::Unknown),
        Some(_) if descriptor.ends_with(b")V") => return None,
        Some(_) => (Some(Value::Doubtful(Doubt::Class)), Value::Unknown),
    };
    Some(Prober { slot, absent, present, initializes: None, is_resource: false })
}
