//! Method handles, dynamic constants and call sites (JVMS 5.4.3.5, 5.4.3.6), short of running their bootstrap methods.

use std::sync::Arc;

use phin_classfile::pool::DynamicRef;
use phin_classfile::{BootstrapMethod, FieldType, MethodDescriptor, Mutf8, PoolIndex, ReferenceKind, Tag};
use phin_linker::error::declaration;
use phin_linker::{Attachments, Class, HandleTarget, Method};
use rustc_hash::FxHashSet;

use super::references::{Reference, References};
use crate::Stage;
use crate::advice::{Advice, Party, Subject, lambda};
use crate::check::problem::Problem;
use crate::check::summary::{Action, MemberId};
use crate::check::world::Loaded;

impl<'file, A: Attachments> References<'_, '_, 'file, A> {
    pub(super) fn handle(&mut self, index: PoolIndex, into: &mut Reference) -> Loaded<()> {
        let pool = self.file.pool();
        let Some((handle, member)) =
            pool.method_handle(index).ok().and_then(|it| Some((it, pool.member_ref(it.reference).ok()?)))
        else {
            return Ok(());
        };
        if handle.kind == ReferenceKind::NewInvokeSpecial {
            self.instantiate(member.class_index, into)?;
        }
        let Some(lookup) = self.lookup(handle.reference)? else { return Ok(()) };
        match self.session.world.registry.find_handle_target(self.session, lookup, handle.kind)? {
            HandleTarget::Field(field) => self.record_field(field, into),
            HandleTarget::Method(call) => self.record_call(call, [Action::Capture, Action::CaptureVirtual], into),
        }
        self.types(member.descriptor)
    }

    pub(super) fn dynamic_constant(&mut self, index: PoolIndex, into: &mut Reference) -> Loaded<()> {
        self.file.pool().dynamic(index).map_or(Ok(()), |dynamic| self.bootstrap(dynamic, into))
    }

    pub(super) fn call_site(&mut self, index: PoolIndex, into: &mut Reference) -> Loaded<()> {
        let pool = self.file.pool();
        let Ok(site) = pool.invoke_dynamic(index) else { return Ok(()) };
        self.bootstrap(site, into)?;
        let is_lambda = |bootstrap: &BootstrapMethod<'_>| {
            let factory = pool.method_handle(bootstrap.method).and_then(|handle| pool.member_ref(handle.reference));
            factory.is_ok_and(|factory| factory.class.as_bytes() == b"java/lang/invoke/LambdaMetafactory")
        };
        let Some(bootstrap) = self.file.bootstrap_method(site.bootstrap_method).ok().filter(is_lambda) else {
            return Ok(());
        };
        let Some(name) = MethodDescriptor::parse(site.descriptor).and_then(|it| it.return_type()?.class_name()) else {
            return Ok(());
        };
        let interface = self.class_named(name)?;
        if let Some((given, needed)) = self.misfit(site, bootstrap) {
            let (from, target, needed) = (Party::of(self.class), Party::of(given), needed.java_name());
            let advice = lambda::misfit(&from, &target, &needed);
            let subject = Subject { error: "BootstrapMethodError".into(), from: Some(from), target, member: None };
            into.problem = Some(Problem::given(subject, Stage::Resolve, advice));
            return Ok(());
        }
        self.lambda(interface, site, bootstrap, into);
        Ok(())
    }

    /// Resolves a bootstrap method and its arguments. Those may be dynamic constants in turn, even in a cycle.
    fn bootstrap(&mut self, first: DynamicRef<'file>, into: &mut Reference) -> Loaded<()> {
        let (pool, mut seen, mut nested) = (self.file.pool(), FxHashSet::default(), Vec::new());
        let mut next = Some(first);
        while let Some(dynamic) = next {
            self.types(dynamic.descriptor)?;
            let bootstrap = self.file.bootstrap_method(dynamic.bootstrap_method).ok();
            for index in bootstrap.into_iter().flat_map(|it| std::iter::once(it.method).chain(it.arguments)) {
                match pool.tag(index) {
                    Some(Tag::Dynamic) => nested.extend(seen.insert(index).then(|| pool.dynamic(index).ok()).flatten()),
                    _ => self.constant(index, into)?,
                }
            }
            next = nested.pop();
        }
        into.target = crate::check::probe::Meaning::Plain;
        into.is_probe = false;
        Ok(())
    }

    /// A type that the lambda's method is given and the type that it needs, where `LambdaMetafactory` refuses the one
    /// for the other.
    fn misfit(&mut self, site: DynamicRef<'_>, bootstrap: BootstrapMethod<'_>) -> Option<(Class<A>, Class<A>)> {
        let (pool, mut arguments) = (self.file.pool(), bootstrap.arguments.iter());
        let (erased, handle, actual) =
            (arguments.next()?, pool.method_handle(arguments.next()?).ok()?, arguments.next()?);
        let member = pool.member_ref(handle.reference).ok()?;
        let classes = |descriptor| Some(MethodDescriptor::parse(descriptor)?.parameters().map(object_name));
        let has_receiver = !matches!(handle.kind, ReferenceKind::InvokeStatic | ReferenceKind::NewInvokeSpecial);
        let actual = || classes(pool.method_type(actual).ok()?);
        let needed = has_receiver.then_some(Some(member.class)).into_iter().chain(classes(member.descriptor)?);
        let to_method = classes(site.descriptor)?.chain(actual()?).zip(needed);
        let to_interface = actual()?.zip(classes(pool.method_type(erased).ok()?)?);
        to_method.chain(to_interface).find_map(|(given, needed)| {
            let (given, needed) = given.zip(needed).filter(|(given, needed)| given != needed)?;
            let (given, needed) = (self.class_named(given).ok()?, self.class_named(needed).ok()?);
            (!given.is_subtype_of(needed)).then_some((given, needed))
        })
    }

    /// A lambda is an instance of its interface that implements one method, under each descriptor that the site lists.
    fn lambda(
        &mut self,
        interface: Class<A>,
        site: DynamicRef<'_>,
        bootstrap: BootstrapMethod<'_>,
        into: &mut Reference,
    ) {
        if self.session.world.is_jdk(interface) {
            return;
        }
        if !interface.is_interface() {
            let cause = format!(
                "{} makes a lambda for {}, which is not an interface.",
                self.class.java_name(),
                interface.java_name()
            );
            into.problem = Some(self.lambda_problem("BootstrapMethodError", interface, None, cause));
            return;
        }
        self.record(Action::Instantiate, interface, 0, into);
        let descriptors = bootstrap.arguments.iter().filter_map(|argument| self.file.pool().method_type(argument).ok());
        let is_own =
            |method: Method<A>| method.name() == site.name && descriptors.clone().any(|it| it == method.descriptor());
        let is_in_object = |method: Method<A>| {
            interface.superclass().and_then(|object| object.declared_method(method.signature())).is_some()
        };
        let declared = std::iter::once(&interface).chain(interface.all_interfaces()).flat_map(|it| it.methods());
        for method in declared.filter(|&it| {
            it.is_abstract() && !is_own(it) && !is_in_object(it) && interface.implementation(it).is_none()
        }) {
            let (name, holder) = (method.name().to_str_lossy(), method.holder());
            let cause = format!(
                "A lambda in {} does not implement the method `{}` of {}.",
                self.class.java_name(),
                declaration(&name, method.descriptor()),
                holder.java_name()
            );
            let member = Some(format!("{name}{}", method.descriptor()));
            into.missing
                .push((MemberId::of(method), self.lambda_problem("AbstractMethodError", holder, member, cause)));
        }
    }

    fn lambda_problem(&self, error: &str, target: Class<A>, member: Option<String>, cause: String) -> Arc<Problem> {
        let (from, target) = (Party::of(self.class), Party::of(target));
        let [ours, theirs] = [&from, &target].map(|party| party.source.as_deref().unwrap_or_default());
        let fix = format!("Replace {theirs} with the version that {ours} was compiled against, or rebuild {ours}.");
        let subject = Subject { error: error.into(), from: Some(from), target, member };
        Problem::given(subject, Stage::Resolve, Advice { cause, fix, ..Advice::default() })
    }
}

fn object_name(parameter: FieldType<'_>) -> Option<Mutf8<'_>> {
    if let FieldType::Object(name) = parameter { Some(name) } else { None }
}
