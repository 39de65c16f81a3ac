//! The report for a terminal.

use std::io::{Result, Write};

use serde_json::Value;

use super::report::{Attribute, ClassLayout, Code, Member, Report, Slot, TableEntry};
use crate::terminal::inert;

pub fn write(out: &mut impl Write, report: &Report) -> Result<()> {
    let mut page = Page(out);
    page.header(report)?;
    if let Some(pool) = &report.pool {
        page.heading("Constant pool")?;
        pool.iter().try_for_each(|it| {
            page.line(1, &format!("{:>6} {:<18} {}", format!("#{}", it.index), it.kind, it.value))
        })?;
    }
    for (title, members) in [("Fields", &report.fields), ("Methods", &report.methods)] {
        for (position, member) in members.iter().enumerate() {
            if position == 0 { page.heading(title) } else { page.line(0, "") }?;
            page.member(member)?;
        }
    }
    report.layout.iter().try_for_each(|layout| page.layout(layout))?;
    if !report.errors.is_empty() {
        page.heading("Errors")?;
    }
    report.errors.iter().try_for_each(|error| page.line(1, error))
}

/// A value on one line. Columns without a value are left out.
fn inline(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Object(columns) => {
            let filled = columns.iter().filter(|(_, value)| !is_blank(value));
            filled.map(|(name, value)| format!("{name} {}", inline(value))).collect::<Vec<_>>().join(", ")
        }
        other => other.to_string(),
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty)
}

struct Page<'a, W>(&'a mut W);

impl<W: Write> Page<'_, W> {
    /// All output passes through here, so no name from a class file can steer the terminal.
    fn line(&mut self, depth: usize, text: &str) -> Result<()> {
        writeln!(self.0, "{:indent$}{}", "", inert(text).trim_end(), indent = 2 * depth)
    }

    fn heading(&mut self, title: &str) -> Result<()> {
        self.line(0, "").and_then(|()| self.line(0, title))
    }

    fn header(&mut self, report: &Report) -> Result<()> {
        self.line(0, &report.name)?;
        self.line(1, &format!("from {}, {} bytes", report.source, report.size))?;
        self.line(1, &format!("version {} (Java {})", report.version, report.java))?;
        for (label, words) in [
            ("flags", &report.flags[..]),
            ("extends", report.superclass.as_slice()),
            ("implements", &report.interfaces),
        ] {
            if !words.is_empty() {
                self.line(1, &format!("{label} {}", words.join(", ")))?;
            }
        }
        self.attributes(1, &report.attributes)
    }

    fn attributes(&mut self, depth: usize, attributes: &[Attribute]) -> Result<()> {
        attributes.iter().try_for_each(|attribute| self.value(depth, &attribute.name, &attribute.value))
    }

    fn value(&mut self, depth: usize, name: &str, value: &Value) -> Result<()> {
        match value {
            Value::Null => self.line(depth, name),
            Value::Array(rows) => self.rows(depth, name, rows),
            Value::Object(parts) => {
                self.line(depth, &format!("{name}:"))?;
                parts
                    .iter()
                    .filter(|(_, part)| !is_blank(part))
                    .try_for_each(|(name, part)| self.value(depth + 1, name, part))
            }
            _ => self.line(depth, &format!("{name}: {}", inline(value))),
        }
    }

    fn rows(&mut self, depth: usize, name: &str, rows: &[Value]) -> Result<()> {
        self.line(depth, &format!("{name}:"))?;
        rows.iter().try_for_each(|row| self.line(depth + 1, &inline(row)))
    }

    fn member(&mut self, member: &Member) -> Result<()> {
        self.line(1, &[&member.flags[..], std::slice::from_ref(&member.declaration)].concat().join(" "))?;
        self.line(2, &format!("descriptor {}", member.descriptor))?;
        self.attributes(2, &member.attributes)?;
        member.code.iter().try_for_each(|code| self.code(code))
    }

    fn code(&mut self, code: &Code) -> Result<()> {
        self.line(2, &format!("Code: {} bytes, stack {}, locals {}", code.length, code.max_stack, code.max_locals))?;
        let mut locals: &[String] = &[];
        for instruction in &code.instructions {
            if let Some(frame) = &instruction.frame {
                if !std::ptr::eq(locals, &*frame.locals) && std::mem::replace(&mut locals, &frame.locals) != locals {
                    self.line(6, &format!("// locals [{}]", frame.locals.join(", ")))?;
                }
                if !frame.stack.is_empty() {
                    self.line(6, &format!("// stack [{}]", frame.stack.join(", ")))?;
                }
            }
            self.line(2, &format!("{:>6}: {:<15} {}", instruction.bci, instruction.opcode, instruction.operands))?;
            instruction.error.iter().try_for_each(|error| self.line(6, &format!("^ {error}")))?;
        }
        if !code.handlers.is_empty() {
            self.rows(3, "Exception table", &code.handlers)?;
        }
        self.attributes(3, &code.attributes)
    }

    fn layout(&mut self, layout: &ClassLayout) -> Result<()> {
        self.heading(&format!("Instance: {} bytes", layout.instance_size))?;
        self.line(1, &format!("{:>6} {:>2}  header", 0, layout.header_size))?;
        self.slots(&layout.instance_fields)?;
        if !layout.static_fields.is_empty() {
            self.heading(&format!("Statics: {} bytes", layout.static_size))?;
            self.slots(&layout.static_fields)?;
        }
        self.table("Virtual table", &layout.vtable)?;
        layout
            .itables
            .iter()
            .try_for_each(|it| self.table(&format!("Interface table for {}", it.interface), &it.entries))
    }

    fn slots(&mut self, slots: &[Slot]) -> Result<()> {
        slots.iter().try_for_each(|Slot { offset, size, class, name, descriptor }| {
            self.line(1, &format!("{offset:>6} {size:>2}  {class}.{name}:{descriptor}"))
        })
    }

    fn table(&mut self, title: &str, entries: &[TableEntry]) -> Result<()> {
        if !entries.is_empty() {
            self.heading(title)?;
        }
        entries.iter().try_for_each(|TableEntry { index, method, class }| match class {
            Some(class) => self.line(1, &format!("{index:>6}  {class}.{method}")),
            None => self.line(1, &format!("{index:>6}  {method} has no implementation")),
        })
    }
}
