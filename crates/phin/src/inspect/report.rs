//! What `phin inspect` shows. The field names are those of the JSON output.

use std::rc::Rc;

use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
pub struct Report {
    pub name: String,
    pub source: String,
    pub size: usize,
    pub version: String,
    pub java: u16,
    pub flags: Vec<String>,
    pub superclass: Option<String>,
    pub interfaces: Vec<String>,
    pub attributes: Vec<Attribute>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool: Option<Vec<Constant>>,
    pub fields: Vec<Member>,
    pub methods: Vec<Member>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layout: Option<ClassLayout>,
    /// What a JVM would throw, as far as the options asked it to go.
    pub errors: Vec<String>,
}

#[derive(Serialize)]
pub struct Constant {
    pub index: u16,
    pub kind: &'static str,
    pub value: String,
}

#[derive(Serialize)]
pub struct Attribute {
    pub name: String,
    pub value: Value,
}

#[derive(Serialize)]
pub struct Member {
    pub name: String,
    pub descriptor: String,
    pub flags: Vec<String>,
    /// As Java source would have it, without flags or generic types.
    pub declaration: String,
    pub attributes: Vec<Attribute>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
}

#[derive(Serialize)]
pub struct Code {
    pub max_stack: u16,
    pub max_locals: u16,
    pub length: usize,
    pub instructions: Vec<Instruction>,
    pub handlers: Vec<Value>,
    pub attributes: Vec<Attribute>,
}

#[derive(Serialize)]
pub struct Instruction {
    pub bci: u32,
    pub opcode: String,
    pub operands: String,
    /// Absent where the verifier did not get to.
    #[serde(flatten)]
    pub frame: Option<Frame>,
    /// Why verification stopped here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Serialize)]
pub struct Frame {
    /// Instructions in a row share them, until one changes them.
    pub locals: Rc<[String]>,
    pub stack: Vec<String>,
}

#[derive(Serialize)]
pub struct ClassLayout {
    pub header_size: u32,
    pub instance_size: u32,
    pub instance_fields: Vec<Slot>,
    pub static_size: u32,
    pub static_fields: Vec<Slot>,
    pub vtable: Vec<TableEntry>,
    pub itables: Vec<Itable>,
}

#[derive(Serialize)]
pub struct Slot {
    pub offset: u32,
    pub size: u32,
    pub class: String,
    pub name: String,
    pub descriptor: String,
}

#[derive(Serialize)]
pub struct Itable {
    pub interface: String,
    pub entries: Vec<TableEntry>,
}

/// An entry of a dispatch table.
#[derive(Serialize)]
pub struct TableEntry {
    pub index: usize,
    pub method: String,
    /// The class whose code runs; `None` if the call fails.
    pub class: Option<String>,
}
