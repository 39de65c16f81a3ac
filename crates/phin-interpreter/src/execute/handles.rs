//! Calls through method handles. They find a method and call it like any other, so they use no native stack.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::Relaxed;

use phin_heap::Ref;

use super::calls::{self, Callee, argument, call_selected, listed_count, receiver};
use super::cursor::{A, WIDE};
use super::{Cursor, Detour, Encoding, Object, Resume, go};
use crate::{HandleLayout, JavaResult, MemberCall, Method, Thread, Trap, VirtualCall};

impl HandleLayout {
    pub(super) fn to_word(self) -> u64 {
        u64::from(self.form) | u64::from(self.entry) << 16 | u64::from(self.target) << 32
    }

    #[inline(always)]
    fn in_wide_operand(at: Cursor) -> Self {
        Self { form: at.operand(WIDE), entry: at.operand(WIDE + 2), target: at.operand(WIDE + 4) }
    }

    /// The method that runs when `handle` is invoked, unless its form has not been prepared.
    ///
    /// # Safety
    /// `handle` is a current reference to a method handle.
    #[inline(always)]
    pub unsafe fn code_of(self, handle: Ref) -> Option<Method> {
        // SAFETY: A method handle always has a form, and the offsets are those of its fields.
        unsafe { self.method_of(handle.get_ref(self.form.into()).get_ref(self.entry.into())) }
    }

    /// The method that `member` was resolved to, if it is not null and was.
    ///
    /// # Safety
    /// `member` is null, or a current reference to a member.
    #[inline(always)]
    pub unsafe fn method_of(self, member: Ref) -> Option<Method> {
        // SAFETY: The runtime stores only the address of a method there, and the member keeps its class alive.
        unsafe {
            let address = if member.is_null() { 0 } else { member.get::<u64>(self.target.into()) };
            (address != 0).then(|| Method::from_address(address as usize))
        }
    }
}

#[inline(always)]
fn code_of(handle: Object, layout: HandleLayout) -> Option<Method> {
    // SAFETY: The reference is current, and only trusted code can call `invokeBasic`, on a method handle.
    unsafe { layout.code_of(handle.raw()) }
}

#[inline(always)]
fn member(at: Cursor, count: usize) -> Option<Method> {
    let last = at.get(argument(at, count, listed_count(at, count).wrapping_sub(1)));
    // SAFETY: The reference is current, and only trusted code can call a member, which it passes last.
    unsafe { HandleLayout::in_wide_operand(at).method_of(Ref(last as u32)) }
}

pub(super) struct Basic;
struct StaticMember;
struct SpecialMember;
/// The argument count is in `a`, for the miss.
struct VirtualMember;
/// The adapter is in the wide operand, and the other operands together are the address of the appendix's cell.
pub(super) struct Adapter<C>(PhantomData<C>);

impl Callee for Basic {
    #[inline(always)]
    fn find(at: Cursor, count: usize) -> Option<Method> {
        code_of(receiver(at, count)?, HandleLayout::in_wide_operand(at))
    }
}

impl Callee for StaticMember {
    #[inline(always)]
    fn find(at: Cursor, count: usize) -> Option<Method> {
        member(at, count)
    }
}

impl Callee for SpecialMember {
    #[inline(always)]
    fn find(at: Cursor, count: usize) -> Option<Method> {
        receiver(at, count).and(member(at, count))
    }
}

impl Callee for VirtualMember {
    const MISS: Detour = select_member;

    #[inline(always)]
    fn find(at: Cursor, count: usize) -> Option<Method> {
        let selector = member(at, count)?.attachment().if_active()?.selector.load(Relaxed);
        receiver(at, count)?.type_info().cached_method(selector)
    }
}

fn select_member(thread: &mut Thread, at: Cursor) -> JavaResult<Resume> {
    let count = calls::argument_count(at.a().into());
    let Some((receiver, member)) = receiver(at, count).zip(member(at, count)) else {
        return thread.refuse(Trap::NullPointer);
    };
    match VirtualCall::of(member).select_and_cache(receiver.type_info(), thread.machine()) {
        Ok(method) => call_selected(thread, at, count, method),
        Err(error) => thread.fail(Trap::Linkage(error)),
    }
}

impl<C: Callee> Callee for Adapter<C> {
    #[inline(always)]
    fn find(at: Cursor, count: usize) -> Option<Method> {
        C::find(at, count)
    }

    #[inline(always)]
    fn appendix(at: Cursor) -> Option<u64> {
        Some(at.cell(A))
    }
}

pub(super) fn encode_member_call(how: MemberCall, arguments: usize) -> Encoding {
    match how {
        MemberCall::Static => Encoding::of(calls::caller::<StaticMember>(arguments)),
        MemberCall::Special => Encoding::of(calls::caller::<SpecialMember>(arguments)),
        MemberCall::Virtual => Encoding::of(calls::caller::<VirtualMember>(arguments)).with_operands(arguments as u64),
    }
}

/// The body of `invokeBasic` itself, for when it is the member of another handle. Its frame becomes the target's.
/// It has no layout as an operand, since it may be translated ahead, before there is any handle.
pub(super) extern "C" fn enter_handle(at: Cursor, _: u64, thread: &mut Thread) -> u64 {
    match Object::new(at.get(0_u16)).and_then(|handle| code_of(handle, thread.machine().handle_layout())) {
        Some(method) => go(at.switch_code(method.attachment().entry()), method.address() as u64, thread),
        None => super::null_pointer(at, thread),
    }
}
