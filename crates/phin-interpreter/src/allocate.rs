//! Making objects from Rust, with Java's exceptions for what goes wrong.

use phin_heap::Local;

use crate::{Class, JavaResult, Thread, Trap};

/// The longest array, as HotSpot has it.
const MAX_ARRAY_LENGTH: i32 = i32::MAX - 2;

impl Thread {
    /// A zeroed instance of `class`, which the caller has initialized and may instantiate.
    pub fn new_object(&mut self, class: Class) -> JavaResult<Local> {
        self.new_instance(class.attachment().shape()).or_else(|_| self.fail(Trap::OutOfMemory))
    }

    /// A zeroed array of the array class `class`.
    pub fn new_array_of(&mut self, class: Class, length: i32) -> JavaResult<Local> {
        match length {
            ..0 => self.fail(Trap::NegativeArraySize(length)),
            0..=MAX_ARRAY_LENGTH => {
                self.new_array(class.attachment().shape(), length as u32).or_else(|_| self.fail(Trap::OutOfMemory))
            }
            _ => self.fail(Trap::ArrayTooLong),
        }
    }

    /// An array of the array class `class`, filled with arrays down to the last of `lengths`, which is not empty.
    pub fn new_multi_array(&mut self, class: Class, lengths: &[i32]) -> JavaResult<Local> {
        if let Some(&negative) = lengths.iter().find(|&&length| length < 0) {
            return self.fail(Trap::NegativeArraySize(negative));
        }
        let array = self.new_array_of(class, lengths[0])?;
        if let Some(component) = class.component().filter(|_| lengths.len() > 1) {
            for index in 0..lengths[0] as u32 {
                let element = self.new_multi_array(component, &lengths[1..])?;
                self.obj(array).set_element_ref(index, element);
                self.delete_local(element);
            }
        }
        Ok(array)
    }
}
