//! Makes every method of some class files print its name when it is called. The files are changed in place.
//!
//! ```text
//! cargo run --example trace_calls -- classes/acme/*.class
//! ```

use std::error::Error;
use std::{env, fs};

use phin_classfile::instruction::{Instruction, InvokeKind};
use phin_classfile::{ClassFile, MemberKind, write};

fn trace(bytes: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut class = write::Class::from(&ClassFile::parse(bytes)?);
    let err = class.pool.member(MemberKind::Field, "java/lang/System", "err", "Ljava/io/PrintStream;");
    let println = class.pool.member(MemberKind::Method, "java/io/PrintStream", "println", "(Ljava/lang/String;)V");
    for method in 0..class.methods.len() {
        let Some(mut body) = class.lift(method)? else { continue };
        let name = class.pool.string(&class.describe_method(method));
        let print =
            [Instruction::GetStatic(err), Instruction::Ldc(name), Instruction::Invoke(InvokeKind::Virtual, println)];
        body.elements.splice(..0, print.map(Into::into));
        // The new code has no branch, so the old frames hold and no other class is needed.
        class.set_body_keeping_frames(method, &body)?;
    }
    Ok(class.to_bytes()?)
}

fn main() -> Result<(), String> {
    for path in env::args().skip(1) {
        let traced = || -> Result<(), Box<dyn Error>> { Ok(fs::write(&path, trace(&fs::read(&path)?)?)?) };
        traced().map_err(|error| format!("{path}: {error}"))?;
    }
    Ok(())
}
