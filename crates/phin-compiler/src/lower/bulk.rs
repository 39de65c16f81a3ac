//! Operations on whole arrays.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, types};
use phin_heap::{ELEMENTS_OFFSET, LENGTH_OFFSET, Primitive, copy_untorn};
use phin_ir::{Node, Stored};

use super::control::arguments;
use super::{ACCESS, Lowering};

/// # Safety
/// Both ranges are elements of `T`'s size in arrays.
unsafe extern "C" fn copy<T: Primitive>(from: usize, to: usize, bytes: usize) {
    // SAFETY: Elements are aligned, and the ranges are valid.
    unsafe {
        if size_of::<T>() == 1 {
            std::ptr::copy(from as *const u8, to as *mut u8, bytes)
        } else {
            copy_untorn::<T>(from, to, bytes)
        }
    }
}

impl Lowering<'_> {
    /// Compares eight bytes at a time, from the last. An array is padded to a multiple of that, with zeroes.
    pub(super) fn same_bytes(&mut self, node: &Node) -> ir::Value {
        let arrays = [0, 1].map(|position| self.get(node.inputs[position]));
        let (again, done, no, yes) = (self.new_block(false), self.new_block(false), self.int(0), self.int(1));
        let lengths = arrays.map(|array| self.ins().uload32(ACCESS, array, LENGTH_OFFSET as i32));
        let differ = self.ins().icmp(IntCC::NotEqual, lengths[0], lengths[1]);
        self.leave_if(differ, true, done, &[no]);
        let last = self.ins().iadd_imm_s(lengths[0], -1);
        let first_offset = self.ins().band_imm_s(last, -8);
        self.ins().brif(lengths[0], again, &arguments(&[first_offset]), done, &arguments(&[yes]));

        self.cursor.goto_bottom(again);
        let offset = self.parameter(again, types::I64);
        let words = arrays.map(|array| {
            let address = self.ins().iadd(array, offset);
            self.ins().load(types::I64, ACCESS, address, ELEMENTS_OFFSET as i32)
        });
        let differ = self.ins().icmp(IntCC::NotEqual, words[0], words[1]);
        self.leave_if(differ, true, done, &[no]);
        let next = self.ins().iadd_imm_s(offset, -8);
        self.ins().brif(offset, again, &arguments(&[next]), done, &arguments(&[yes]));
        self.cursor.goto_bottom(done);
        self.parameter(done, types::I32)
    }

    pub(super) fn copy_elements(&mut self, stored: Stored, node: &Node) -> Option<ir::Value> {
        let [source, from, target, to, count] = [0, 1, 2, 3, 4].map(|position| self.get(node.inputs[position]));
        let [from, to, bytes] = [from, to, count].map(|elements| {
            let elements = self.ins().uextend(types::I64, elements);
            self.ins().ishl_imm_u(elements, i64::from(stored.shift()))
        });
        let [from, to] = [(source, from), (target, to)].map(|(array, offset)| {
            let address = self.ins().iadd(array, offset);
            self.ins().iadd_imm_u(address, i64::from(ELEMENTS_OFFSET))
        });
        let function = [copy::<u8>, copy::<u16>, copy::<u32>, copy::<u64>][stored.shift() as usize];
        self.call_stub(self.isa.default_call_conv(), function as usize, &[from, to, bytes], 0);
        None
    }
}
