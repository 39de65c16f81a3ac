//! A table without addresses, and making the table again.

use phin_classfile::instruction::InvokeKind;
use phin_interpreter::{Assumption, Class, Method, Thread, VirtualCall, class_has_finalizer, outlives};
use phin_ir::{ClassId, MethodId};
use serde::{Deserialize, Serialize};

use super::{Miss, Store};
use crate::link::Symbol;
use crate::questions::{Answer, Question, hash_of};
use crate::table::{Table, offset_of};

const INVOKE_KINDS: [InvokeKind; 4] =
    [InvokeKind::Virtual, InvokeKind::Special, InvokeKind::Static, InvokeKind::Interface];

/// A class that is no array: its fingerprint, and its place among the loaded classes that have that.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct ClassKey(#[serde(with = "postcard::fixint::le")] u64, u32);

impl ClassKey {
    /// Where `user`'s own loader has such classes, as each copy of a web application does, only those count.
    fn candidates(store: &dyn Store, thread: &Thread, fingerprint: u64, user: Class) -> Vec<Class> {
        let mut classes = store.classes(thread, fingerprint);
        if classes.iter().any(|class| class.loader() == user.loader()) {
            classes.retain(|class| class.loader() == user.loader());
        }
        classes
    }

    /// The key by which code of `user` finds `class`.
    pub fn of(store: &dyn Store, thread: &Thread, class: Class, user: Class) -> Option<Self> {
        let fingerprint = (!class.is_array()).then(|| store.fingerprint(class))?;
        let position = Self::candidates(store, thread, fingerprint, user).iter().position(|&it| it == class)?;
        Some(Self(fingerprint, position as u32))
    }

    /// The class, which stays loaded until the thread's next safepoint.
    pub fn find(self, store: &dyn Store, thread: &Thread, user: Class) -> Option<Class> {
        Self::candidates(store, thread, self.0, user).get(self.1 as usize).copied()
    }
}

#[derive(Serialize, Deserialize)]
enum ClassName {
    Loaded { key: ClassKey, is_linked: bool },
    ArrayOf(ClassId),
}

/// A member's class, and its index there.
type MemberName = (ClassId, u16);

#[derive(Serialize, Deserialize)]
enum AssumptionName {
    NoSubclass(ClassId),
    NotOverridden(MethodId),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Description {
    classes: Vec<ClassName>,
    methods: Vec<MemberName>,
    fields: Vec<MemberName>,
    calls: Vec<(ClassId, MethodId, usize)>,
    inlined: Vec<MethodId>,
    assumptions: Vec<AssumptionName>,
    /// See [`circumstances`].
    pub circumstances: u64,
    pub facts: Vec<(Question, Answer)>,
}

fn is_redefined(class: Class) -> bool {
    class.newest_edition() != class.original()
}

/// A hash of what does not follow from the fingerprints alone: how the table's classes are related, which depends on
/// their loaders, and what the runtime makes of their members, which depends on its options.
fn circumstances(thread: &Thread, table: &Table) -> u64 {
    let (machine, mut words) = (thread.machine(), Vec::<u64>::new());
    for &class in &table.classes {
        let ancestors = class.ancestry().skip(1).chain(class.all_interfaces().iter().copied());
        words.extend(ancestors.map(|it| table.classes.get_index_of(&it).map_or(u64::MAX, |index| index as u64)));
        let traits = [outlives(class, table.owner), class_has_finalizer(class), class == table.mirror_class];
        words.extend(traits.map(u64::from));
        words.extend(class.file().map(|_| class.attachment().shape().instance_size() as u64));
    }
    for &field in &table.fields {
        words.extend([offset_of(field).into(), machine.runtime().constancy(field) as u64]);
    }
    for &method in &table.methods {
        let substitute = machine.substitute(method);
        let leaf = substitute.leaf.map(|leaf| Symbol::executable(leaf as usize));
        words.extend(leaf.map(hash_of));
        words.extend([substitute.intrinsic.is_some(), substitute.is_native].map(u64::from));
    }
    hash_of(words)
}

impl Description {
    /// `None` if a class cannot be found by its key, or has been redefined.
    pub fn of(store: &dyn Store, thread: &Thread, table: &mut Table) -> Option<Self> {
        let assumed = table.assumptions.clone();
        let name_assumption = |assumption| match assumption {
            Assumption::NoSubclass(class) => AssumptionName::NoSubclass(table.add_class(thread, class)),
            Assumption::NotOverridden(method) => AssumptionName::NotOverridden(table.add_method(thread, method)),
        };
        let assumptions = assumed.into_iter().map(name_assumption).collect();
        let class_id = |class: Class| table.classes.get_index_of(&class).map(|index| ClassId(index as u32));
        let method_id = |method: Method| table.methods.get_index_of(&method).map(|index| MethodId(index as u32));
        let name_class = |&class: &Class| match class.component() {
            Some(component) => class_id(component).map(ClassName::ArrayOf),
            None => ClassKey::of(store, thread, class, table.owner)
                .filter(|_| !is_redefined(class))
                .map(|key| ClassName::Loaded { key, is_linked: class.is_linked() }),
        };
        let name_call = |call: &VirtualCall| {
            let kind = INVOKE_KINDS.iter().position(|&kind| kind == call.kind)?;
            Some((class_id(call.through)?, method_id(call.resolved)?, kind))
        };
        Some(Self {
            classes: table.classes.iter().map(name_class).collect::<Option<_>>()?,
            methods: table
                .methods
                .iter()
                .map(|it| Some((class_id(it.holder())?, it.index())))
                .collect::<Option<_>>()?,
            fields: table.fields.iter().map(|it| Some((class_id(it.holder())?, it.index()))).collect::<Option<_>>()?,
            calls: table.calls.iter().map(name_call).collect::<Option<_>>()?,
            inlined: table.inlined.iter().copied().map(method_id).collect::<Option<_>>()?,
            assumptions,
            circumstances: circumstances(thread, table),
            facts: table.facts.iter().map(|(&question, &answer)| (question, answer)).collect(),
        })
    }

    /// The table for code of `method` in this process. Its handles are in the thread's current scope. This may be a
    /// safepoint.
    ///
    /// # Safety
    /// The description comes from `store`.
    pub unsafe fn table(&self, store: &dyn Store, thread: &mut Thread, method: Method) -> Result<Table, Miss> {
        let mut table = self.entries(store, thread, method.holder()).ok_or(Miss::Class)?;
        if table.inlined[0] != method || circumstances(thread, &table) != self.circumstances {
            return Err(Miss::Class);
        }
        if !table.assumptions.iter().all(|&assumption| thread.machine().holds(assumption)) {
            return Err(Miss::Subclass);
        }
        for &(question, expected) in &self.facts {
            // SAFETY: An earlier answer has shown each object to be of the class, and the length, that it had when this
            // question was first asked, and the class has the same layout.
            match (unsafe { table.ask_unchecked(thread, question) }, question) {
                (Some(answer), _) if answer == expected => {}
                (Some(_), Question::Content { .. } | Question::Operand(..)) => return Err(Miss::Constant),
                _ => return Err(Miss::Link),
            }
        }
        Ok(table)
    }

    /// The table with all but its objects and facts.
    fn entries(&self, store: &dyn Store, thread: &Thread, owner: Class) -> Option<Table> {
        let mut table = Table::new(thread, owner);
        for (position, name) in self.classes.iter().enumerate() {
            let class = match *name {
                ClassName::Loaded { key, is_linked } => {
                    key.find(store, thread, owner).filter(|&it| !is_redefined(it) && it.is_linked() >= is_linked)?
                }
                ClassName::ArrayOf(component) => table.class(component).known_array()?,
            };
            thread.load(class.attachment().mirror_if_installed())?;
            (table.add_class(thread, class).index() == position).then_some(())?;
        }
        for &(class, index) in &self.methods {
            table.add_method(thread, table.class(class).method_at(index)?);
        }
        for &(class, index) in &self.fields {
            table.add_field(thread, table.class(class).field_at(index)?);
        }
        let call = |&(through, resolved, kind): &(_, _, usize)| {
            VirtualCall::new(table.class(through), table.method(resolved), INVOKE_KINDS[kind])
        };
        table.calls = self.calls.iter().map(call).collect();
        table.inlined = self.inlined.iter().map(|&method| table.method(method)).collect();
        let assumption = |name: &AssumptionName| match *name {
            AssumptionName::NoSubclass(class) => Assumption::NoSubclass(table.class(class)),
            AssumptionName::NotOverridden(method) => Assumption::NotOverridden(table.method(method)),
        };
        table.assumptions = self.assumptions.iter().map(assumption).collect();
        Some(table)
    }
}
