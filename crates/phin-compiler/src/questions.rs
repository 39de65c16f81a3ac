//! All that a compilation learns of the running VM and then relies on, other than the contents of classes.
//!
//! Questions and answers are in terms of the table's numbers, and the table keeps each pair as a *fact*. Code that was
//! made in another process is right for this one if its classes are the same and its questions get the same answers.
//! The profile is not among them, since a guess is guarded.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use phin_classfile::{Bci, PoolIndex};
use phin_heap::{Pointer, Ref};
use phin_interpreter::{Action, CallTarget, Class, ForeignCall, Method, Thread};
use phin_ir::{CallId, ClassId, MethodId, ObjectId, Stored};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use crate::table::Table;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Question {
    /// What is the instruction at this index linked to, and is its class initialized?
    Action(MethodId, u32),
    /// Which object does that instruction load, or pass as an appendix?
    Operand(MethodId, u32),
    /// To which class has this constant of the method's class been resolved?
    Resolved(MethodId, u16),
    /// Does the first class's loader know the second by its name?
    Sees(ClassId, ClassId),
    IsInitialized(ClassId),
    /// Which method does a receiver of this class select?
    Selected(CallId, ClassId),
    Mirror(ClassId),
    /// What does the object hold at this offset? Zero is an answer only if `accepts_zero`.
    Content {
        object: ObjectId,
        offset: u32,
        stored: Stored,
        accepts_zero: bool,
    },
    /// Which method is the code of this method handle?
    CodeOfHandle(ObjectId),
    /// To which method has this member been resolved?
    TargetOfMember(ObjectId),
    /// Where are the fields that lead from a handle to its code?
    HandleLayout,
    /// How is the C function of this entry point called?
    ForeignCall(ObjectId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Answer {
    Yes,
    /// A number, a null reference, or the hash of an action.
    Bits(u64),
    Class(ClassId),
    Method(MethodId),
    Object {
        id: ObjectId,
        class: ClassId,
        length: Option<u32>,
        mirrored: Option<ClassId>,
    },
}

pub(crate) fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Table {
    /// The answer, which becomes a fact. Code that is made for want of an answer is right whatever it may be later. This
    /// may be a safepoint.
    ///
    /// # Safety
    /// The object of [`Question::Content`] has a field or an element of that type there, and those of the questions about
    /// handles and members are such.
    pub unsafe fn ask_unchecked(&mut self, thread: &mut Thread, question: Question) -> Option<Answer> {
        if let Some(&known) = self.facts.get(&question) {
            return Some(known);
        }
        let (machine, raw) = (thread.machine(), |object: ObjectId| self.objects[object.index()].handle.raw());
        let answer = match question {
            Question::Action(method, bci) => {
                let action = thread.action_ahead(self.method(method), Bci(bci))?;
                let is_ready = action.is_ready_in(self.inlined[0]);
                Answer::Bits(self.hash_action(thread, action) << 1 | u64::from(is_ready))
            }
            Question::Operand(method, bci) => match thread.action_ahead(self.method(method), Bci(bci))? {
                Action::LoadCell(cell) | Action::Call(CallTarget::Adapter { appendix: cell, .. }) => {
                    self.describe_object(thread, cell)
                }
                _ => return None,
            },
            Question::Resolved(method, index) => {
                let class = self.method(method).edition().resolved_class(PoolIndex(index))?;
                Answer::Class(self.add_class(thread, class))
            }
            Question::Sees(user, class) => {
                let found = self.class(user).loader().find_loaded(self.class(class).name());
                (found == Some(self.class(class))).then_some(Answer::Yes)?
            }
            Question::IsInitialized(class) => self.class(class).is_initialized().then_some(Answer::Yes)?,
            Question::Selected(call, class) => {
                Answer::Method(self.add_method(thread, self.calls[call.index()].select(self.class(class)).ok()?))
            }
            Question::Mirror(class) => self.describe_object(thread, self.class(class).attachment().mirror()),
            Question::Content { object, offset, stored, accepts_zero } => {
                // SAFETY: The reference has just been taken from a handle, and the caller vouches for the place.
                let bits = Some(unsafe { read(raw(object), offset as usize, stored) });
                match (bits.filter(|&bits| bits != 0 || accepts_zero)?, stored) {
                    (bits, Stored::Reference) => {
                        // SAFETY: No safepoint has come since the reference was read.
                        let handle = unsafe { thread.local_from_raw(Ref(bits as u32)) };
                        self.describe_object(thread, handle)
                    }
                    (bits, _) => Answer::Bits(stored.narrowing().map_or(bits, |narrowing| narrowing.apply(bits))),
                }
            }
            Question::CodeOfHandle(handle) => {
                // SAFETY: The caller vouches that it is a handle.
                let code = unsafe { machine.handle_layout().code_of(raw(handle)) }?;
                Answer::Method(self.add_method(thread, code))
            }
            Question::TargetOfMember(member) => {
                // SAFETY: The caller vouches that it is a member.
                let method = unsafe { machine.handle_layout().method_of(raw(member)) }?;
                Answer::Method(self.add_method(thread, method))
            }
            Question::ForeignCall(entry_point) => Answer::Bits(hash_of(self.foreign_call(thread, entry_point)?)),
            Question::HandleLayout => Answer::Bits(hash_of(machine.handle_layout_if_known()?)),
        };
        self.facts.insert(question, answer);
        Some(answer)
    }

    /// The same, for a question that does not look into an object.
    pub fn ask(&mut self, thread: &mut Thread, question: Question) -> Option<Answer> {
        use Question::*;
        assert!(!matches!(question, Content { .. } | CodeOfHandle(_) | TargetOfMember(_)));
        // SAFETY: The other questions have no precondition.
        unsafe { self.ask_unchecked(thread, question) }
    }

    /// What an instruction is linked to, and whether it may do that without initializing a class.
    pub fn action(&mut self, thread: &mut Thread, method: MethodId, bci: Bci) -> Option<(Action, bool)> {
        let Answer::Bits(bits) = self.ask(thread, Question::Action(method, bci.0))? else { return None };
        Some((thread.action_ahead(self.method(method), bci)?, bits & 1 == 1))
    }

    /// What [`Question::ForeignCall`] has the hash of.
    pub fn foreign_call(&self, thread: &Thread, entry_point: ObjectId) -> Option<ForeignCall> {
        thread.machine().runtime().foreign_call(thread.obj(self.objects[entry_point.index()].handle))
    }

    pub fn answered_class(&self, answer: Option<Answer>) -> Option<Class> {
        if let Answer::Class(class) = answer? { Some(self.class(class)) } else { None }
    }

    pub fn answered_method(&self, answer: Option<Answer>) -> Option<Method> {
        if let Answer::Method(method) = answer? { Some(self.method(method)) } else { None }
    }

    fn describe_object(&mut self, thread: &Thread, pointer: impl Pointer) -> Answer {
        let Some(id) = thread.load(pointer).map(|it| self.add_object(thread, it)) else { return Answer::Bits(0) };
        let mirrored = self.objects[id.index()].mirrored.map(|class| self.add_class(thread, class));
        Answer::Object { id, class: self.objects[id.index()].class, length: self.objects[id.index()].length, mirrored }
    }

    fn hash_action(&mut self, thread: &Thread, action: Action) -> u64 {
        use Action::*;
        let subject = match action {
            GetField(field) | PutField(field) | GetStatic(field) | PutStatic(field) => {
                self.add_field(thread, field).0.into()
            }
            New(class) | NewArray(class) | NewMultiArray(class) | CheckCast(class) | InstanceOf(class) => {
                self.add_class(thread, class).0.into()
            }
            Constant(bits) => bits,
            LoadCell(_) => 0,
            Call(target) => {
                let callee = match target {
                    CallTarget::Static(method)
                    | CallTarget::Special(method)
                    | CallTarget::Adapter { adapter: method, .. } => self.add_method(thread, method).0,
                    CallTarget::Virtual(call) => self.add_call(thread, call).0,
                    CallTarget::InvokeBasic => 0,
                    CallTarget::Member(how) => how as u32,
                };
                hash_of((discriminant(&target), callee))
            }
        };
        hash_of((discriminant(&action), subject))
    }
}

/// # Safety
/// The reference is current, and the object has a field or an element of that type there.
unsafe fn read(object: Ref, offset: usize, stored: Stored) -> u64 {
    // SAFETY: That is the contract.
    unsafe {
        match stored {
            Stored::Byte => object.get::<u8>(offset).into(),
            Stored::Char | Stored::Short => object.get::<u16>(offset).into(),
            Stored::Int | Stored::Float | Stored::Reference => object.get_volatile::<u32>(offset).into(),
            Stored::Long | Stored::Double => object.get_volatile::<u64>(offset),
        }
    }
}
