//! Choosing the method that a call runs (JVMS 5.4.6, and `invokespecial` in 6.5).

use phin_classfile::Release;
use phin_classfile::instruction::InvokeKind;

use crate::error::{ClassInfo, LinkageFault, MemberInfo, SelectionProblem};
use crate::lookup::{preferred, sole_default};
use crate::{Attachments, Class, LinkageError, Method, Signature, VtableIndex};

/// A method reference, resolved for one kind of call.
pub struct ResolvedMethod<A: Attachments> {
    /// The class or interface that the reference names. `invokeinterface` needs a receiver of this type.
    pub class: Class<A>,
    /// The method. For `invokespecial` it is the selected one, and for a signature-polymorphic call the declared one.
    pub method: Method<A>,
    /// The instruction.
    pub kind: InvokeKind,
}

impl<A: Attachments> Clone for ResolvedMethod<A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A: Attachments> Copy for ResolvedMethod<A> {}

/// How a call finds its target.
pub enum Dispatch {
    /// The resolved method is the target.
    Direct,
    /// Through the receiver's [vtable](Class::vtable).
    Virtual(VtableIndex),
    /// By the receiver's [implementation](Class::implementation) of an interface's method.
    Interface,
}

impl<A: Attachments> ResolvedMethod<A> {
    /// How the call finds its target.
    pub fn dispatch(self) -> Dispatch {
        let Self { class, method, kind } = self;
        if matches!(kind, InvokeKind::Static | InvokeKind::Special)
            || !(method.is_overridable() || method.is_abstract())
        {
            return Dispatch::Direct;
        }
        let slot = match (method.holder().is_interface(), kind) {
            (false, _) => method.vtable_index(),
            (true, InvokeKind::Virtual) => class.interface_method_slot(method.signature()),
            (true, _) => None,
        };
        slot.map_or(Dispatch::Interface, Dispatch::Virtual)
    }

    /// The method that runs on an instance of `receiver`, or the error that the call throws.
    pub fn select(self, receiver: Class<A>) -> Result<Method<A>, LinkageError> {
        if self.kind == InvokeKind::Interface && !receiver.is_subtype_of(self.class) {
            return Err(self.failure(receiver, SelectionProblem::NotImplemented(ClassInfo::of(self.class))));
        }
        let selected = match self.dispatch() {
            Dispatch::Direct => Some(self.method),
            Dispatch::Virtual(index) => receiver.vtable().get(index.0 as usize).copied().flatten(),
            Dispatch::Interface => {
                receiver.implementation(self.method).filter(|_| receiver.is_subtype_of(self.method.holder()))
            }
        };
        let is_allowed =
            |method: &Method<A>| self.kind != InvokeKind::Interface || method.is_public() || method.is_private();
        selected.filter(is_allowed).ok_or_else(|| self.failure(receiver, self.problem(receiver)))
    }

    #[cold]
    fn failure(self, receiver: Class<A>, problem: SelectionProblem) -> LinkageError {
        let fault = LinkageFault::Selection {
            receiver: ClassInfo::of(receiver),
            resolved: MemberInfo::of(self.method),
            problem,
        };
        fault.under(receiver)
    }

    /// Why the tables have no target.
    #[cold]
    fn problem(self, receiver: Class<A>) -> SelectionProblem {
        let through_interface = self.kind == InvokeKind::Interface;
        let in_class = match self.dispatch() {
            Dispatch::Virtual(index) if receiver.is_subclass_of(self.method.holder()) => {
                Some(receiver.tables().occupant(index.0 as usize))
            }
            _ => receiver.instance_method(self.method.signature()),
        };
        match in_class {
            Some(method) if through_interface && !method.is_public() => {
                SelectionProblem::NotPublic(MemberInfo::of(method))
            }
            Some(method) => SelectionProblem::Abstract((method != self.method).then(|| MemberInfo::of(method))),
            // HotSpot puts methods that throw these errors in a class with defaults. Before 25 its itables skip them.
            None if receiver.has_default_methods()
                && (!through_interface || receiver.loader().release() >= Release(25)) =>
            {
                default_problem(receiver, self.method.signature())
            }
            None => SelectionProblem::Abstract(None),
        }
    }
}

fn default_problem<A: Attachments>(class: Class<A>, signature: Signature<'_>) -> SelectionProblem {
    if class.maximally_specific(signature).iter().all(|method| method.is_abstract()) {
        return SelectionProblem::NoDefault;
    }
    let declared = class.all_interfaces().iter().filter_map(|interface| interface.declared_method(signature));
    SelectionProblem::Conflict(declared.filter(|method| method.is_virtual()).map(MemberInfo::of).collect())
}

impl<A: Attachments> Class<A> {
    /// The nearest method in the class or its superclasses that could implement an interface's.
    pub(crate) fn instance_method(self, signature: Signature<'_>) -> Option<Method<A>> {
        self.ancestry().find_map(|class| class.declared_method(signature).filter(|method| method.is_virtual()))
    }

    /// What a virtual or interface call of a supertype's `method` runs on an instance, unless the call fails.
    pub fn target_of(self, method: Method<A>) -> Option<Method<A>> {
        if method.holder().is_interface() {
            return self.implementation(method);
        }
        method.vtable_index().map_or(Some(method), |index| self.vtable().get(index.0 as usize).copied().flatten())
    }

    /// Each method of its supertypes that cannot be called on an instance, with the error that the call throws.
    pub fn failing_calls(self) -> Vec<(Method<A>, LinkageError)> {
        let unimplemented = self.unimplemented_methods().map(|method| ResolvedMethod {
            class: self,
            method,
            kind: InvokeKind::Virtual,
        });
        // A method that is not public keeps the interface's from being called, whether or not it has a slot.
        let own = self.ancestry().flat_map(Self::methods).filter(|method| method.is_virtual() && !method.is_public());
        let hidden = own.filter(|_| !self.all_interfaces().is_empty()).filter_map(|own| {
            let mut declared = self.all_interfaces().iter().filter_map(|it| it.declared_method(own.signature()));
            let method = declared.find(|method| method.is_virtual())?;
            Some(ResolvedMethod { class: method.holder(), method, kind: InvokeKind::Interface })
        });
        let failure = |call: ResolvedMethod<A>| Some((call.method, call.select(self).err()?));
        unimplemented.chain(hidden).filter_map(failure).collect()
    }

    /// What `invokeinterface` of `method` runs on an instance, unless the call fails.
    pub fn implementation(self, method: Method<A>) -> Option<Method<A>> {
        let signature = Some(method.signature()).filter(|_| method.is_virtual())?;
        match self.instance_method(signature) {
            Some(found) => (found.is_public() && !found.is_abstract()).then_some(found),
            None => sole_default(&self.maximally_specific(signature)),
        }
    }
}

/// The target of `invokespecial` in `current`, of a `resolved` instance method of `class`.
pub(crate) fn select_special<A: Attachments>(
    current: Option<Class<A>>,
    class: Class<A>,
    resolved: Method<A>,
) -> Result<Method<A>, LinkageError> {
    // A call of a superclass's method starts at the direct superclass, whichever one it names.
    let skips = |current: &Class<A>| *current != class && current.is_subclass_of(class) && !resolved.is_constructor();
    let start = current.filter(skips).and_then(Class::superclass).unwrap_or(class);
    let signature = resolved.signature();
    let is_inherited = resolved.holder().is_interface() && resolved.holder() != class;
    let in_class = match start == class {
        true => Some(resolved).filter(|_| !is_inherited),
        false => {
            start.ancestry().find_map(|class| class.declared_method(signature).filter(|method| !method.is_static()))
        }
    };
    let call = ResolvedMethod { class, method: resolved, kind: InvokeKind::Special };
    let selected = match in_class {
        Some(method) => method,
        None => {
            let candidates = start.maximally_specific(signature);
            if sole_default(&candidates).is_none() && start.has_default_methods() {
                return Err(call.failure(start, default_problem(start, signature)));
            }
            preferred(&candidates).unwrap_or(resolved)
        }
    };
    if selected.is_abstract() { Err(call.failure(class, SelectionProblem::AbstractSpecial)) } else { Ok(selected) }
}

/// The check that `invokespecial` in an interface makes of its receiver, which the verifier cannot (JVMS 4.9.2).
pub fn check_special_receiver<A: Attachments>(current: Class<A>, receiver: Class<A>) -> Result<(), LinkageError> {
    if !current.is_interface() || receiver.is_subtype_of(current) {
        return Ok(());
    }
    Err(LinkageFault::SpecialReceiver { interface: ClassInfo::of(current), receiver: ClassInfo::of(receiver) }
        .under(current))
}
