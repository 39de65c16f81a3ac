//! The checks of the `Code` attribute and its tables (JVMS 4.7.3, 4.7.12 to 4.7.14).

use std::collections::BTreeSet;

use super::attributes::Header;
use super::{Checked, Checker, Owner, Violation};
use crate::attribute::{AttributeKind, ExceptionHandler, LineNumber, LocalVariable};
use crate::instruction::Bci;
use crate::pool::{PoolIndex, Tag};
use crate::reader::{u16_at, u32_at};
use crate::table::{Row, Table};

const MAX_CODE_LENGTH: u32 = 65535;

/// What identifies a variable in both of its tables. The name is the lowest part.
fn key(variable: LocalVariable) -> u64 {
    let parts = [variable.start.0 as u16, variable.length, variable.local.0, variable.name.0];
    parts.into_iter().fold(0, |key, part| key << 16 | u64::from(part))
}

impl<'data> Checker<'_, 'data> {
    pub(super) fn code(&mut self, parameter_slots: u16) -> Checked {
        let header = self.reader.bytes(8)?;
        let (max_locals, length) = (u16_at(header, 2), u32_at(header, 4));
        self.require(parameter_slots <= max_locals, || Violation::TooFewLocals)?;
        self.require((1..=MAX_CODE_LENGTH).contains(&length), || Violation::CodeLength { length })?;
        self.skip(length)?;
        let end = Bci(length);
        for handler in self.reader.table::<ExceptionHandler>()? {
            self.require(handler.start < handler.end && handler.end <= end, || Violation::HandlerRange)?;
            self.require(handler.handler < end, || Violation::HandlerTarget)?;
            self.require(handler.catch_type.is_none_or(|class| self.pool.is(class, Tag::Class)), || {
                Violation::CatchType
            })?;
        }
        self.attributes(Owner::Code, |this, header, seen| match header.kind {
            AttributeKind::LineNumberTable => {
                let inside = this.rows::<LineNumber>(header)?.iter().all(|line| line.start < end);
                this.require(inside, || Violation::LineOutsideCode)
            }
            AttributeKind::StackMapTable => this.once(header, seen).and_then(|()| this.skip(header.length)),
            table => this.rows(header)?.iter().try_for_each(|row| this.variable(row, table, end, max_locals)),
        })?;
        Ok(())
    }

    /// Reads a table that must fill its attribute.
    #[inline(always)]
    fn rows<T: Row>(&mut self, header: Header) -> Checked<Table<'data, T>> {
        let count = usize::from(self.reader.u16()?);
        self.length_is(header, 2 + count * T::SIZE)?;
        Ok(self.reader.rows(count)?)
    }

    #[inline]
    fn variable(&mut self, variable: LocalVariable, table: AttributeKind, end: Bci, max_locals: u16) -> Checked {
        let LocalVariable { start, length, name, descriptor, local } = variable;
        let out_of_range = |part, value| move || Violation::VariableOutOfRange { part, value, table };
        self.require(start < end, out_of_range("start_pc", start.0))?;
        self.require(start.offset(length.into()) <= end, out_of_range("length", length.into()))?;
        self.expect(name, Tag::Utf8, |index| Violation::BadVariablePart { part: "Name", index, table })?;
        self.expect(descriptor, Tag::Utf8, |index| Violation::BadVariablePart { part: "Signature", index, table })?;
        self.field_name(name)?;
        let is_generic = table == AttributeKind::LocalVariableTypeTable;
        let mut last_slot = u32::from(local.0);
        if !is_generic {
            self.field_descriptor(name, descriptor)?;
            last_slot += u32::from(matches!(self.text(descriptor).as_bytes(), b"J" | b"D"));
        }
        self.require(last_slot < max_locals.into(), out_of_range("index", local.0.into()))?;
        self.variables[usize::from(is_generic)].push(key(variable));
        Ok(())
    }

    /// No variable may be listed twice, and each generic type needs its variable. Forgets the method's variables.
    #[inline]
    pub(super) fn match_variables(&mut self) -> Checked {
        let [variables, generics] = &self.variables;
        // Comparing every pair is quickest for the handful that most methods have.
        let is_few_and_sound = variables.len() <= 32
            && generics.len() <= variables.len()
            && [variables, generics].iter().all(|keys| (1..keys.len()).all(|n| !keys[..n].contains(&keys[n])))
            && generics.iter().all(|key| variables.contains(key));
        if !is_few_and_sound && !variables.is_empty() {
            self.match_many_variables()?;
        }
        self.variables.iter_mut().for_each(|keys| keys.clear());
        Ok(())
    }

    fn match_many_variables(&self) -> Checked {
        let name = |key: u64| self.text(PoolIndex(key as u16)).into();
        let (mut variables, mut generics) = (BTreeSet::new(), BTreeSet::new());
        for &key in &self.variables[0] {
            let table = AttributeKind::LocalVariableTable;
            let legal = variables.insert(key) || !self.version.since(5);
            self.require(legal, || Violation::DuplicateVariable { name: name(key), table })?;
        }
        for &key in &self.variables[1] {
            let table = AttributeKind::LocalVariableTypeTable;
            self.require(variables.contains(&key), || Violation::UnmatchedVariableType { name: name(key) })?;
            self.require(generics.insert(key), || Violation::DuplicateVariable { name: name(key), table })?;
        }
        Ok(())
    }
}
