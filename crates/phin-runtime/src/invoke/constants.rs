//! Loadable constants and dynamic call sites (JVMS 5.4.3.5, 5.4.3.6).

use parking_lot::Mutex;
use phin_classfile::pool::{DynamicRef, MethodHandleRef};
use phin_classfile::{Bci, Constant, FieldType, MethodDescriptor, Mutf8, PoolIndex, Tag};
use phin_interpreter::{Action, Fault};
use phin_linker::{ExceptionKind, LinkageError, Reason, Signature};
use rustc_hash::FxHashMap;

use crate::classes::{bad_constant, class_data};
use crate::exceptions::INTERNAL_ERROR;
use crate::prelude::*;

/// The outcome of each resolution that needs Java code. The first to finish stands, success or failure.
#[derive(Default)]
pub(crate) struct LinkedConstants(Mutex<FxHashMap<Key, Result<Action, LinkageError>>>);

impl LinkedConstants {
    fn replacement(&self, index: PoolIndex) -> Option<Action> {
        self.0.lock().get(&Key::Constant(index))?.clone().ok()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Constant(PoolIndex),
    /// Each `invokedynamic` is a call site of its own. The method is given by its index.
    CallSite(u16, Bci),
}

impl Key {
    /// The name or the descriptor in a constant of `class`.
    fn subject<'a>(self, class: Class) -> Option<Mutf8<'a>> {
        let (Self::Constant(index), pool) = (self, class.pool()) else { return None };
        let member = || pool.method_handle(index).and_then(|handle| pool.member_ref(handle.reference));
        pool.dynamic(index)
            .map(|it| it.name)
            .or_else(|_| pool.method_type(index))
            .or_else(|_| member().map(|it| it.name))
            .ok()
    }
}

impl Env {
    /// What `ldc` of a constant of `class` does.
    pub fn link_constant(&mut self, class: Class, index: PoolIndex) -> JavaResult<Action> {
        match class.pool().tag(index) {
            Some(Tag::Class) => Ok(Action::LoadCell(self.resolve_class(class, index)?.attachment().mirror())),
            Some(Tag::MethodType | Tag::MethodHandle | Tag::Dynamic) => {
                self.link_once(class, Key::Constant(index), |env| {
                    env.compute_constant(class, index).map(|value| env.constant_action(class, value))
                })
            }
            _ => match class.is_magic_accessor().then(|| class_data(class).constants.replacement(index)).flatten() {
                Some(action) => Ok(action),
                None => self.literal(class, index).map(|value| self.constant_action(class, value)),
            },
        }
    }

    /// Makes `ldc` of a string of an anonymous class, which has not run yet, give `object` instead.
    pub fn replace_constant(&self, class: Class, index: PoolIndex, object: Option<Local>) {
        let action = self.constant_action(class, object.into());
        class_data(class).constants.0.lock().insert(Key::Constant(index), Ok(action));
    }

    pub fn link_call_site(&mut self, caller: Method, bci: Bci, index: PoolIndex) -> JavaResult<Action> {
        let class = caller.holder();
        self.link_once(class, Key::CallSite(caller.index(), bci), |env| {
            let site = env.checked(class, class.pool().invoke_dynamic(index))?;
            let appendix = env.new_appendix_box()?;
            let method_type = |env: &mut Env| env.method_type(class, site.descriptor);
            let adapter =
                env.bootstrap(&jdk::handle_linker::CALL_SITE, (class, index), site, method_type, Some(appendix))?;
            env.adapter_target(class, adapter, appendix, false).map(Action::Call)
        })
    }

    fn constant_action(&self, class: Class, value: Value) -> Action {
        match value {
            Value::Object(object) => Action::LoadCell(self.retain(class.arena(), object)),
            primitive => Action::Constant(primitive.to_bits()),
        }
    }

    fn link_once(
        &mut self,
        class: Class,
        key: Key,
        link: impl FnOnce(&mut Self) -> JavaResult<Action>,
    ) -> JavaResult<Action> {
        let outcomes = &class_data(class).constants.0;
        let known = outcomes.lock().get(&key).cloned();
        let outcome = match known {
            Some(outcome) => outcome,
            // A dynamic constant may be among its own arguments.
            None if self.is_native_stack_low() => return self.fail(Fault::StackOverflow),
            None => match link(self).map_err(|thrown| self.catch(thrown)) {
                Ok(action) => outcomes.lock().entry(key).or_insert(Ok(action)).clone(),
                Err(exception) if self.exception_kind(exception) != ExceptionKind::Linkage => {
                    return Err(self.throw(exception));
                }
                Err(exception) => {
                    let error = self.record_exception_about(exception, key.subject(class).map(|name| name.to_string()));
                    let standing = outcomes.lock().entry(key).or_insert(Err(error)).clone();
                    return standing.map_err(|_| self.throw(exception));
                }
            },
        };
        outcome.map_err(|error| self.throw_linkage_error(&error, None))
    }

    pub(super) fn checked<T>(&mut self, class: Class, read: phin_classfile::Result<T>) -> JavaResult<T> {
        read.or_else(|error| self.fail(Fault::Linkage(bad_constant(class, error))))
    }

    fn compute_constant(&mut self, class: Class, index: PoolIndex) -> JavaResult<Value> {
        let pool = class.pool();
        if let Ok(descriptor) = pool.method_type(index) {
            return self.method_type(class, descriptor).map(Value::from);
        }
        if let Ok(handle) = pool.method_handle(index) {
            return self.method_handle(class, handle);
        }
        let constant = self.checked(class, pool.dynamic(index))?;
        let declared = FieldType::parse(constant.descriptor);
        let mirror = |env: &mut Env| env.accessible_type(class, declared).map(|it| env.mirror(it).local());
        let value = self.bootstrap(&jdk::handle_linker::DYNAMIC_CONSTANT, (class, index), constant, mirror, None)?;
        let Some(FieldType::Base(_)) = declared else { return Ok(value.into()) };
        match value.and_then(|wrapper| self.unboxed(wrapper)) {
            Some((_, primitive)) => Ok(primitive),
            None => self.throw_new(INTERNAL_ERROR, "a dynamic constant of a primitive type is not a wrapper"),
        }
    }

    /// A constant as an argument of a bootstrap method.
    fn constant_object(&mut self, class: Class, index: PoolIndex) -> JavaResult<Option<Local>> {
        use phin_classfile::BaseType::{Double, Float, Int, Long};
        let base_type = match self.checked(class, class.pool().get(index))? {
            Constant::String(_) => return self.literal(class, index).map(Value::object),
            Constant::Integer(_) => Some(Int),
            Constant::Long(_) => Some(Long),
            Constant::Float(_) => Some(Float),
            Constant::Double(_) => Some(Double),
            Constant::Dynamic { .. } => class
                .pool()
                .dynamic(index)
                .ok()
                .and_then(|it| phin_classfile::BaseType::from_byte(it.descriptor.as_bytes()[0])),
            _ => None,
        };
        match (self.link_constant(class, index)?, base_type) {
            (Action::Constant(bits), Some(base_type)) => self.boxed(base_type, Value::Long(bits as i64)).map(Some),
            (Action::LoadCell(cell), _) => Ok(self.local(cell)),
            (other, _) => unreachable!("{other:?} is not a constant"),
        }
    }

    /// Has the JDK's `linker` method call the bootstrap method of `dynamic`, which is at that index in that class.
    fn bootstrap(
        &mut self,
        linker: &jdk::JdkMethod,
        (class, index): (Class, PoolIndex),
        dynamic: DynamicRef<'_>,
        resolve_type: impl FnOnce(&mut Self) -> JavaResult<Local>,
        appendix: Option<Local>,
    ) -> JavaResult<Option<Local>> {
        let file = class.file().expect("only a class with a file has constants");
        let specifier = self.checked(class, file.bootstrap_method(dynamic.bootstrap_method))?;
        let (handle, name) = (self.constant_object(class, specifier.method)?, self.new_interned(dynamic.name)?);
        let (declared_type, object) = (resolve_type(self)?, self.class(&jdk::object::CLASS)?);
        let statics = match specifier.arguments.len() {
            0 => None,
            _ => Some(self.new_array_from(object, specifier.arguments, |env, it| env.constant_object(class, it))?),
        };
        // A lone argument is passed as it is, unless it could be taken for a list or for none.
        let lone = statics.filter(|_| specifier.arguments.len() == 1).and_then(|it| self.elements(it)[0]);
        let statics = lone.filter(|&argument| !self.class_of(argument).is_array()).or(statics);

        let linker = self.method(linker)?;
        let mut arguments =
            vec![self.mirror(class).local().into(), handle.into(), name.into(), declared_type.into(), statics.into()];
        arguments.extend(appendix.map(Value::from));
        if linker.argument_count() > arguments.len() {
            // JDK 11 to 17 also take the constant's index.
            arguments.insert(1, Value::Int(index.0.into()));
        }
        Ok(self.invoke_method(linker, &arguments, Reason::MethodHandle.into())?.object())
    }

    fn accessible_type(&mut self, accessor: Class, named: Option<FieldType<'_>>) -> JavaResult<Class> {
        let class = self.load_type(accessor, named, Reason::MethodHandle)?;
        phin_linker::check_class_access(accessor, class)
            .map(|()| class)
            .or_else(|error| self.fail(Fault::Linkage(error)))
    }

    /// The `MethodType` for a descriptor in `accessor`.
    pub fn method_type(&mut self, accessor: Class, descriptor: Mutf8<'_>) -> JavaResult<Local> {
        let Some(parsed) = MethodDescriptor::parse(descriptor) else {
            return self
                .throw_new("java/lang/ClassFormatError", format_args!("Illegal method descriptor {descriptor}"));
        };
        let parameters =
            parsed.parameters().map(|it| self.accessible_type(accessor, Some(it))).collect::<JavaResult<Vec<_>>>()?;
        let (returned, parameters) =
            (self.accessible_type(accessor, parsed.return_type())?, self.new_mirror_array(&parameters)?);
        let made =
            self.invoke(&jdk::handle_linker::METHOD_TYPE, &[self.mirror(returned).local().into(), parameters.into()])?;
        self.require(made.object())
    }

    fn method_handle(&mut self, accessor: Class, handle: MethodHandleRef) -> JavaResult<Value> {
        let member = self.checked(accessor, accessor.pool().member_ref(handle.reference))?;
        let holder = self.resolve_class(accessor, member.class_index)?;
        let names_interface = member.kind == phin_classfile::MemberKind::InterfaceMethod;
        if !handle.kind.is_field() && names_interface != holder.is_interface() {
            let (found, expected) =
                if names_interface { ("InterfaceMethodRef", "MethodRef") } else { ("MethodRef", "InterfaceMethodRef") };
            let (class, name, descriptor, index) =
                (holder.java_name(), member.name, member.descriptor, handle.reference.0);
            let message = format_args!(
                "Inconsistent constant pool data in classfile for class {class}. Method '{name}{descriptor}' at index {index} \
                 is CONSTANT_{found} and should be CONSTANT_{expected}"
            );
            return self.throw_new("java/lang/IncompatibleClassChangeError", message);
        }
        self.resolve_handle_target(accessor, holder, Signature::new(member.name, member.descriptor), handle.kind)?;
        let member_type = match handle.kind.is_field() {
            true => {
                self.accessible_type(accessor, FieldType::parse(member.descriptor)).map(|it| self.mirror(it).local())?
            }
            false => self.method_type(accessor, member.descriptor)?,
        };
        let name = self.new_interned(member.name)?;
        let (caller, holder) = (self.mirror(accessor).local(), self.mirror(holder).local());
        let arguments = [caller.into(), (handle.kind as i32).into(), holder.into(), name.into(), member_type.into()];
        self.invoke(&jdk::handle_linker::HANDLE_CONSTANT, &arguments)
    }
}
