//! A method's instructions as text.

use phin_classfile::{Bci, Decoded, Instruction as I, Opcode};
use serde_json::json;

use super::attributes;
use super::constants::Texts;
use super::report::{Code, Instruction};

pub fn describe<'data>(code: phin_classfile::Code<'data>, texts: &Texts<'_, 'data>) -> Code {
    let mut bci = Bci(0);
    let instructions = code.instructions().map(|decoded| {
        let start = bci.0;
        let (opcode, operands) = match decoded {
            Ok(decoded) => {
                bci = decoded.next;
                (mnemonic(decoded, code.bytes), operands(decoded, texts))
            }
            Err(error) => ("<invalid>".into(), error.to_string()),
        };
        Instruction { bci: start, opcode, operands, frame: None, error: None }
    });
    let handlers = code.handlers.iter().map(|row| {
        let catches = texts.maybe(row.catch_type).unwrap_or_else(|| "any".into());
        json!({ "start": row.start.0, "end": row.end.0, "handler": row.handler.0, "catches": catches })
    });
    Code {
        max_stack: code.max_stack,
        max_locals: code.max_locals,
        length: code.bytes.len(),
        instructions: instructions.collect(),
        handlers: handlers.collect(),
        attributes: attributes::all(code.attributes, texts),
    }
}

fn mnemonic(Decoded { bci, opcode, .. }: Decoded<'_>, code: &[u8]) -> String {
    match opcode {
        Opcode::WIDE => format!("wide {}", Opcode(code[usize::from(bci) + 1])),
        _ => opcode.to_string(),
    }
}

fn operands(Decoded { opcode, instruction, .. }: Decoded<'_>, texts: &Texts<'_, '_>) -> String {
    match instruction {
        _ if opcode.length() == Some(1) => String::new(),
        I::Int(value) => value.to_string(),
        I::Load(_, local) | I::Store(_, local) | I::Ret(local) => local.to_string(),
        I::Increment(local, amount) => format!("{local}, {amount}"),
        I::If(_, target) | I::Goto(target) | I::Jsr(target) => target.to_string(),
        I::TableSwitch(switch) => cases(switch.cases(), switch.default()),
        I::LookupSwitch(switch) => cases(switch.cases(), switch.default()),
        I::NewArray(element) => element.name().into(),
        I::NewMultiArray(index, dimensions) => format!("{index} {}, {dimensions}", texts.show(index)),
        _ => instruction.pool_index().map(|index| format!("{index} {}", texts.show(index))).unwrap_or_default(),
    }
}

fn cases(cases: impl Iterator<Item = (i32, Bci)>, default: Bci) -> String {
    cases.map(|(key, target)| format!("{key}: {target}, ")).chain([format!("default: {default}")]).collect()
}
