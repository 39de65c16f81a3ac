//! What each instruction's constant resolves to, worked out once for the class.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use phin_classfile::{
    Bci, ClassFile, Code, Constant, FieldFlags, FieldType, Instruction, MethodDescriptor, Mutf8, PoolIndex,
};
use phin_linker::{
    Attachments, Class, Field, FieldUse, InvokeKind, Lookup, Method, ResolvedMethod, Signature, check_field_use,
    check_instantiable,
};
use smallvec::SmallVec;

use super::{Knowledge, loaded_constant, signatures};
use crate::Stage;
use crate::advice::Party;
use crate::check::guard::Guard;
use crate::check::probe::{self, Findings, Meaning};
use crate::check::problem::Problem;
use crate::check::summary::{Action, MemberId, Use};
use crate::check::world::{Loaded, Session};

/// A constant, as one kind of instruction uses it.
pub(super) struct Reference {
    pub uses: SmallVec<[Use; 2]>,
    pub problem: Option<Arc<Problem>>,
    /// The abstract methods that a lambda made here does not implement.
    pub missing: Vec<(MemberId, Arc<Problem>)>,
    pub target: Meaning,
    /// Whether a method that has it needs its probes analysed.
    pub is_probe: bool,
    /// The method and guard with which its uses were last recorded.
    pub emitted: Option<(u16, Guard)>,
    /// The kind of instruction.
    key: u32,
}

impl Reference {
    fn new(key: u32) -> Self {
        let (uses, missing) = Default::default();
        Self { uses, problem: None, missing, target: Meaning::Plain, is_probe: false, emitted: None, key }
    }
}

pub(super) struct References<'s, 'a, 'file, A: Attachments> {
    pub session: &'s mut Session<'a, A>,
    pub class: Class<A>,
    pub file: &'file ClassFile<'file>,
    pub knowledge: &'s Knowledge<'s, A>,
    all: Vec<Reference>,
    /// By pool index, one more than the position of the last reference read and of the last written through it.
    recent: Vec<[u32; 2]>,
    classes: Vec<Option<Class<A>>>,
}

impl<A: Attachments> Index<usize> for References<'_, '_, '_, A> {
    type Output = Reference;

    fn index(&self, at: usize) -> &Reference {
        &self.all[at]
    }
}

impl<A: Attachments> IndexMut<usize> for References<'_, '_, '_, A> {
    fn index_mut(&mut self, at: usize) -> &mut Reference {
        &mut self.all[at]
    }
}

impl<'s, 'a, 'file, A: Attachments> References<'s, 'a, 'file, A> {
    pub(super) fn new(
        session: &'s mut Session<'a, A>,
        class: Class<A>,
        file: &'file ClassFile<'file>,
        knowledge: &'s Knowledge<'s, A>,
    ) -> Self {
        let count = file.pool().count();
        Self {
            session,
            class,
            file,
            knowledge,
            all: Vec::with_capacity(count / 4),
            recent: vec![[0; 2]; count],
            classes: vec![None; count],
        }
    }

    /// The position of the instruction's reference, if it has a constant.
    #[inline]
    pub(super) fn of(&mut self, instruction: &Instruction<'_>, method: Method<A>) -> Option<usize> {
        let index = instruction.pool_index()?;
        // Whether a write is legal depends on the method that makes it.
        let (way, key) = match *instruction {
            Instruction::PutField(_) => (1, u32::from(method.index()) << 8),
            Instruction::PutStatic(_) => (1, u32::from(method.index()) << 8 | 1),
            Instruction::GetField(_) => (0, 2),
            Instruction::GetStatic(_) => (0, 3),
            Instruction::New(_) => (1, 4),
            Instruction::Ldc(_) | Instruction::Ldc2(_) => (0, 5),
            Instruction::Invoke(kind, _) => (usize::from(kind == InvokeKind::Special), 8 + kind as u32),
            _ => (0, 6),
        };
        let recent = (self.recent.get(usize::from(index))?[way] as usize).checked_sub(1);
        if let Some(at) = recent.filter(|&at| self.all[at].key == key) {
            return Some(at);
        }
        let at = self.add(key, |this, reference| this.resolve(instruction, index, method, reference));
        self.recent[usize::from(index)][way] = at as u32 + 1;
        Some(at)
    }

    fn add(&mut self, key: u32, resolve: impl FnOnce(&mut Self, &mut Reference) -> Loaded<()>) -> usize {
        let mut reference = Reference::new(key);
        if let Err(error) = resolve(self, &mut reference) {
            reference = Reference {
                problem: Some(Problem::met(error, Stage::Resolve, || Party::of(self.class))),
                ..Reference::new(key)
            };
        }
        self.all.push(reference);
        self.all.len() - 1
    }

    fn resolve(
        &mut self,
        instruction: &Instruction<'_>,
        index: PoolIndex,
        method: Method<A>,
        into: &mut Reference,
    ) -> Loaded<()> {
        match *instruction {
            Instruction::GetField(_) => self.field(index, FieldUse::GetField, method, into),
            Instruction::PutField(_) => self.field(index, FieldUse::PutField, method, into),
            Instruction::GetStatic(_) => self.field(index, FieldUse::GetStatic, method, into),
            Instruction::PutStatic(_) => self.field(index, FieldUse::PutStatic, method, into),
            Instruction::Invoke(kind, _) => self.call(index, kind, into),
            Instruction::InvokeDynamic(_) => self.call_site(index, into),
            Instruction::New(_) => self.instantiate(index, into),
            Instruction::Ldc(_) | Instruction::Ldc2(_) => self.constant(index, into),
            _ => self.class_at(index).map(drop),
        }
    }

    pub(super) fn class_named(&mut self, name: Mutf8<'_>) -> Loaded<Class<A>> {
        self.session.world.registry.find_class(self.session, self.class, name)
    }

    /// `None` for a constant of another kind, which only code that skipped verification has.
    pub(super) fn class_at(&mut self, index: PoolIndex) -> Loaded<Option<Class<A>>> {
        let Ok(name) = self.file.pool().class_name(index) else { return Ok(None) };
        if self.classes[usize::from(index)].is_none() {
            self.classes[usize::from(index)] = Some(self.class_named(name)?);
        }
        Ok(self.classes[usize::from(index)])
    }

    /// Resolves the classes in a field or method descriptor, as making a `MethodType` does.
    pub(super) fn types(&mut self, descriptor: Mutf8<'_>) -> Loaded<()> {
        let method = MethodDescriptor::parse(descriptor);
        let last = method.map_or_else(|| FieldType::parse(descriptor), |method| method.return_type());
        let all = method.into_iter().flat_map(|method| method.parameters()).chain(last);
        all.filter_map(FieldType::class_name).try_for_each(|name| self.class_named(name).map(drop))
    }

    pub(super) fn lookup(&mut self, index: PoolIndex) -> Loaded<Option<Lookup<'file, A>>> {
        let Ok(reference) = self.file.pool().member_ref(index) else { return Ok(None) };
        Ok(self.class_at(reference.class_index)?.map(|class| Lookup::of_constant(self.class, class, &reference)))
    }

    /// Records a use of a class, unless that is the JDK's. A call into the JDK may still look up a service.
    pub(super) fn record(&self, action: Action, class: Class<A>, index: u16, into: &mut Reference) {
        if !self.session.world.is_jdk(class) {
            into.uses.push(Use::new(action, class, index));
        } else if action == Action::Call {
            into.uses.extend(
                self.knowledge.services.looked_up_by(class).map(|service| Use::new(Action::JdkService, service, 0)),
            );
        }
    }

    fn field(&mut self, index: PoolIndex, usage: FieldUse, method: Method<A>, into: &mut Reference) -> Loaded<()> {
        let Some(lookup) = self.lookup(index)? else { return Ok(()) };
        let field = self.session.world.registry.find_field(self.session, lookup)?;
        check_field_use(lookup.class, field, usage, method)?;
        self.record_field(field, into);
        into.is_probe = usage == FieldUse::GetStatic && matches!(into.target, Meaning::Field(_, Some(_)));
        Ok(())
    }

    pub(super) fn record_field(&self, field: Field<A>, into: &mut Reference) {
        if field.is_static() {
            self.record(Action::Static, field.holder(), field.index(), into);
            let (id, is_variant) =
                (MemberId(field.holder().id(), field.index()), field.flags().contains(FieldFlags::ENUM));
            into.target = if is_variant { Meaning::Variant(id) } else { self.knowledge.facts.field(id) };
        }
    }

    fn call(&mut self, index: PoolIndex, kind: InvokeKind, into: &mut Reference) -> Loaded<()> {
        let Some(lookup) = self.lookup(index)? else { return Ok(()) };
        let call = self.session.world.registry.find_method(self.session, lookup, kind)?;
        if call.method.is_signature_polymorphic() {
            return self.types(lookup.signature.descriptor());
        }
        self.record_call(call, [Action::Call, Action::Dispatch], into);
        into.target = self.knowledge.facts.call(call.method);
        into.is_probe = into.target.is_probe();
        Ok(())
    }

    /// `actions` are those for a direct call and for a virtual one.
    pub(super) fn record_call(&self, call: ResolvedMethod<A>, actions: [Action; 2], into: &mut Reference) {
        let ResolvedMethod { method, kind, .. } = call;
        if method.is_static() && method.holder().name() == "java/util/ServiceLoader" {
            into.uses.push(Use::new(Action::LoadServices, self.class, 0));
        }
        let is_virtual = matches!(kind, InvokeKind::Virtual | InvokeKind::Interface) && method.is_overridable();
        if is_virtual && method.is_abstract() {
            into.uses.push(Use::new(actions[1], method.holder(), method.index()));
        } else {
            self.record(actions[usize::from(is_virtual)], method.holder(), method.index(), into);
        }
    }

    pub(super) fn instantiate(&mut self, index: PoolIndex, into: &mut Reference) -> Loaded<()> {
        let Some(class) = self.class_at(index)? else { return Ok(()) };
        check_instantiable(class)?;
        self.record(Action::Instantiate, class, 0, into);
        Ok(())
    }

    /// What a method does with the classes that it names to `Class.forName` and its kin. It is taken to create an
    /// instance if it calls any `newInstance`, and to call the methods whose names it has as strings.
    pub(super) fn reflective(&mut self, findings: &Findings, code: &Code<'_>) -> Vec<(Bci, usize)> {
        if findings.named.is_empty() {
            return Vec::new();
        }
        let pool = self.file.pool();
        let instructions = || code.instructions().map_while(Result::ok).map(|decoded| decoded.instruction);
        let calls = |name: &str| {
            instructions().filter_map(|it| pool.member_ref(it.pool_index()?).ok()).any(|it| it.name == name)
        };
        let creates = calls("newInstance");
        let strings = instructions().filter_map(|it| pool.string(loaded_constant(&it)?).ok());
        let names: Vec<_> = if calls("invoke") { strings.collect() } else { Vec::new() };
        let mut reflect = |named: &probe::Named| {
            self.add(u32::MAX, |this, into| {
                let name = probe::class_named(&pool.string(named.name).unwrap_or_default().to_str_lossy());
                let Some(class) = this.session.load(this.class.loader(), &name)? else { return Ok(()) };
                let plain = class.declared_method(Signature::of("<init>", "()V"));
                let creates = creates && !class.is_abstract();
                if creates || named.initializes {
                    this.record(if creates { Action::Instantiate } else { Action::Initialize }, class, 0, into);
                }
                let is_called = |it: &Method<A>| {
                    names.contains(&it.name())
                        || (creates && it.is_constructor() && plain.is_none_or(|plain| plain == *it))
                };
                class
                    .methods()
                    .filter(is_called)
                    .for_each(|method| this.record(Action::Call, class, method.index(), into));
                Ok(())
            })
        };
        findings.named.iter().map(|named| (named.bci, reflect(named))).collect()
    }

    /// What reflection resolves when it lists the members of a class that a literal names.
    pub(super) fn listed_members(&mut self, listing: &probe::Listing) -> usize {
        self.add(u32::MAX, |this, into| {
            let class = this.class_at(listing.class)?;
            into.problem = class.and_then(|class| signatures::unresolvable(this.session, class, listing.members));
            Ok(())
        })
    }

    pub(super) fn constant(&mut self, index: PoolIndex, into: &mut Reference) -> Loaded<()> {
        let pool = self.file.pool();
        match pool.get(index) {
            Ok(Constant::Class(_)) => {
                let Some(class) = self.class_at(index)? else { return Ok(()) };
                into.uses.extend(self.knowledge.services.has(class).then(|| Use::new(Action::Service, class, 0)));
                // A class that names itself is only after a logger or a resource.
                if class != self.class && !class.is_interface() && !class.is_array() {
                    self.record(Action::Mention, class, 0, into);
                }
                into.target = Meaning::Class(index);
            }
            Ok(Constant::String(_)) => {
                into.target = probe::text(pool.string(index).unwrap_or_default(), index);
                into.is_probe = into.target.is_probe();
            }
            Ok(Constant::MethodType(_)) => self.types(pool.method_type(index).unwrap_or_default())?,
            Ok(Constant::MethodHandle { .. }) => self.handle(index, into)?,
            Ok(Constant::Dynamic { .. }) => self.dynamic_constant(index, into)?,
            _ => {}
        }
        Ok(())
    }
}
