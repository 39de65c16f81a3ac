//! Reading, checking and writing a generated class of 200 methods. phin-verifier's benchmark covers a real library.
#![allow(missing_docs, reason = "criterion's macros make public items")]

mod walk;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use phin_classfile::attribute::VerificationType;
use phin_classfile::instruction::{Instruction, InvokeKind, Kind};
use phin_classfile::write::{Assembler, Class};
use phin_classfile::{ClassFile, ClassFlags, FormatOptions, Local, MemberKind, MethodFlags, Opcode, Version};

fn sample() -> Vec<u8> {
    let mut class = Class::new(Version::new(61, 0), ClassFlags::PUBLIC, "acme/Sample", "java/lang/Object");
    for number in 0..200 {
        let mut code = Assembler::new(&mut class.pool);
        for call in 0..8 {
            let owner = format!("acme/library/Helper{}", (number + call) % 40);
            let callee =
                code.pool.member(MemberKind::Method, &owner, &format!("accept{call}"), "(Ljava/lang/String;)V");
            let (text, after) = (code.pool.string(&format!("message {number}")), code.label());
            code.push(Instruction::Load(Kind::Int, Local(0))).branch(Opcode::IFEQ, after);
            code.push(Instruction::Ldc(text)).push(Instruction::Invoke(InvokeKind::Static, callee));
            code.bind(after).frame(&[VerificationType::Integer], &[]);
        }
        code.push(Instruction::Return(None));
        let code = code.finish(1, 1).unwrap();
        class.add_method(MethodFlags::STATIC, &format!("method{number}"), "(I)V", Some(code));
    }
    class.to_bytes().unwrap()
}

fn classfile(criterion: &mut Criterion) {
    let (bytes, options) = (sample(), FormatOptions::default());
    let parsed = ClassFile::parse(&bytes).unwrap();
    let mut group = criterion.benchmark_group("class");
    group.throughput(Throughput::Bytes(bytes.len() as u64));
    group.bench_function("parse", |bencher| bencher.iter(|| ClassFile::parse(&bytes).unwrap()));
    group.bench_function("decode", |bencher| bencher.iter(|| walk::walk(&parsed).unwrap()));
    group
        .bench_function("format check", |bencher| bencher.iter(|| ClassFile::parse_checked(&bytes, &options).unwrap()));
    group.bench_function("write", |bencher| bencher.iter(|| Class::from(&parsed).to_bytes().unwrap()));
}

criterion_group!(benches, classfile);
criterion_main!(benches);
