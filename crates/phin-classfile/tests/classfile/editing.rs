use phin_classfile::attribute::{LineNumber, LocalRange, LocalVariable, VerificationType};
use phin_classfile::edit::{Body, EditErrorKind, Element, Handler, Label, Switch};
use phin_classfile::instruction::{Condition, Instruction as I, InvokeKind, Kind, Relation, StackOp, decode};
use phin_classfile::write::{
    Annotation, Assembler, Attribute, Class, FrameChange, Pool, Standard, Target, TypeAnnotation, WriteError,
};
use phin_classfile::{AttributeKind, Bci, Constant, Local, MemberKind, MethodFlags, Opcode, PoolIndex, Version};

use crate::sample;

const RETURN: I<'_> = I::Return(None);
const POP: I<'_> = I::Stack(StackOp::Pop);
const IS_ZERO: Condition = Condition::Zero(Relation::Eq);
const ARGUMENT: I<'_> = I::Load(Kind::Int, Local(0));

/// A class from before stack maps, with the static method `m(I)V`.
fn build(build: impl FnOnce(&mut Body, &mut Pool)) -> Result<Class, String> {
    let mut class = Class { version: Version::new(49, 0), ..sample::empty() };
    class.build_method(MethodFlags::STATIC, "m", "(I)V", build).map_err(|error| error.to_string())?;
    Ok(class)
}

fn code(class: &Class) -> &[u8] {
    &class.methods[0].code().unwrap().bytes
}

fn table(class: &Class, kind: AttributeKind) -> Option<Standard> {
    let found = class.methods[0].code().unwrap().attributes.iter().find(|it| it.kind(&class.pool) == Some(kind));
    found?.to_standard(&class.pool).unwrap()
}

fn pad(body: &mut Body, length: usize) {
    (0..length).for_each(|_| _ = body.push(I::Nop));
}

fn branch_over(length: usize, branch: impl FnOnce(Label) -> Element) -> Class {
    let built = build(|body, _| {
        let end = body.label();
        body.push(ARGUMENT).push(branch(end));
        pad(body, length);
        body.push(end).push(RETURN);
    });
    built.unwrap()
}

#[test]
fn a_branch_widens_exactly_when_it_cannot_reach() {
    assert_eq!(code(&branch_over(32_764, Element::Goto))[1..4], [Opcode::GOTO.0, 0x7f, 0xff]);
    assert_eq!(code(&branch_over(32_765, Element::Goto))[1..6], [Opcode::GOTO_W.0, 0, 0, 0x80, 0x02]);
    let far = branch_over(40_000, |end| Element::If(IS_ZERO, end));
    assert_eq!(decode(code(&far), Bci(1)).unwrap().instruction, I::If(Condition::Zero(Relation::Ne), Bci(9)));
    assert_eq!(decode(code(&far), Bci(4)).unwrap().instruction, I::Goto(Bci(40_009)));
}

#[test]
fn a_widened_branch_can_push_a_chain_of_others_out_of_reach() {
    const BRANCHES: usize = 200;
    // Each branch jumps over the next as far as it can, and the last one byte further.
    let class = build(|body, _| {
        let labels: Vec<_> = (0..BRANCHES).map(|_| body.label()).collect();
        labels.iter().for_each(|&label| _ = body.push(ARGUMENT).push(Element::If(IS_ZERO, label)));
        pad(body, 32_768 - 4 * BRANCHES);
        for (number, &label) in labels.iter().enumerate() {
            pad(body, usize::from(number == BRANCHES - 1));
            body.push(label).push(I::Int(0)).push(POP).push(I::Nop).push(I::Nop);
        }
        body.push(RETURN);
    });
    let class = class.unwrap();
    let body = class.lift(0).unwrap().unwrap();
    let jumps = body
        .elements
        .iter()
        .filter_map(|element| if let Element::Goto(to) = element { body.origin(*to) } else { None });
    let landings: Vec<_> = jumps.map(|bci| code(&class)[usize::from(bci)]).collect();
    assert_eq!(landings, [Opcode::ICONST_0.0; BRANCHES]);
}

#[test]
fn a_switch_is_sorted_and_is_a_table_only_without_gaps() {
    let switch = |keys: &[i32]| {
        build(|body, _| {
            let end = body.label();
            body.push(ARGUMENT).push(Switch { default: end, cases: keys.iter().map(|&key| (key, end)).collect() });
            body.push(end).push(RETURN);
        })
    };
    let (dense, sparse) = (switch(&[3, 1, 2]).unwrap(), switch(&[i32::MAX, 0, i32::MIN]).unwrap());
    let I::TableSwitch(table) = decode(code(&dense), Bci(1)).unwrap().instruction else { panic!("not a table") };
    assert!(table.cases().eq([1, 2, 3].map(|key| (key, Bci(28)))));
    let I::LookupSwitch(lookup) = decode(code(&sparse), Bci(1)).unwrap().instruction else { panic!("a table") };
    assert!(lookup.cases().eq([i32::MIN, 0, i32::MAX].map(|key| (key, Bci(36)))));
    assert_eq!(switch(&[4, 7, 4]).unwrap_err(), "p/A.m(I)V: a switch has two cases for 4");
}

#[test]
fn a_number_without_an_instruction_comes_from_the_pool() {
    let class = build(|body, _| _ = body.push(I::Int(100_000)).push(I::Double(-0.0)).push(RETURN)).unwrap();
    let constant = |bci| class.pool.constant(decode(code(&class), Bci(bci)).unwrap().instruction.pool_index().unwrap());
    assert_eq!(constant(0), Some(Constant::Integer(100_000)));
    assert!(matches!(constant(2), Some(Constant::Double(zero)) if zero.to_bits() == (-0.0_f64).to_bits()));
}

#[test]
fn the_limits_cover_calls_handlers_subroutines_and_new_locals() {
    let class = build(|body, pool| {
        let [start, end, handler, subroutine] = [(); 4].map(|()| body.label());
        let (address, sum) = (body.new_local(Kind::Reference), body.new_local(Kind::Long));
        let add = pool.member(MemberKind::Method, "p/B", "add", "(J[JD)J");
        body.push(start).push(I::Long(0)).push(I::Null).push(I::Double(0.0)).push(I::Invoke(InvokeKind::Static, add));
        body.push(I::Store(Kind::Long, sum)).push(end).push(RETURN);
        body.push(handler).push(Element::Jsr(subroutine)).push(I::Throw);
        body.push(subroutine)
            .push(I::Long(0))
            .push(I::Long(0))
            .push(I::Stack(StackOp::Pop2))
            .push(I::Stack(StackOp::Pop2));
        body.push(I::Store(Kind::Reference, address)).push(I::Ret(address));
        body.handlers.push(Handler::new(start, end, handler, None));
    });
    let code = class.as_ref().unwrap().methods[0].code().unwrap();
    assert_eq!((code.max_stack, code.max_locals), (6, 4));
}

#[test]
fn a_subroutine_may_leave_values_on_the_stack() {
    let class = build(|body, _| {
        let (subroutine, address) = (body.label(), body.new_local(Kind::Reference));
        body.push(Element::Jsr(subroutine)).push(I::Long(0)).push(RETURN);
        body.push(subroutine).push(I::Store(Kind::Reference, address)).push(I::Long(0)).push(I::Ret(address));
    });
    assert!(class.unwrap().methods[0].code().unwrap().max_stack >= 4);
}

#[test]
fn an_error_names_the_method_and_the_cause() {
    let failure = |fill: &dyn Fn(&mut Body, Label)| {
        let error = build(|body, _| {
            let label = body.label();
            fill(body, label)
        });
        error.unwrap_err().strip_prefix("p/A.m(I)V: ").unwrap().to_owned()
    };
    assert_eq!(
        failure(&|body, _| pad(body, 65_536)),
        "the code takes 65536 bytes, and a method may have at most 65535"
    );
    assert_eq!(failure(&|body, label| _ = body.push(Element::Goto(label))), "label L0 is used but never placed");
    assert_eq!(failure(&|body, label| _ = body.push(label).push(label).push(RETURN)), "label L0 is placed twice");
    assert_eq!(
        failure(&|body, _| _ = body.push(I::Nop).push(POP).push(RETURN)),
        "element 1 pops more than the stack holds"
    );
    assert_eq!(failure(&|_, _| {}), "the code does not end with a return, a throw or a jump");
    assert_eq!(
        failure(&|body, _| _ = body.push(I::Goto(Bci(0)))),
        "element 0 has no encoding, or is a branch without a label"
    );
    assert_eq!(
        failure(&|body, label| _ = body.push(label).push(I::Null).push(Element::Goto(label))),
        "the stack has different depths on two ways to label L0"
    );
    assert_eq!(
        failure(&|body, label| body.push(I::Nop).push(label).push(RETURN).handlers.push(Handler::new(
            label,
            Label::START,
            label,
            None
        ))),
        "a range starts at label L0, which comes after its end at START"
    );
}

#[test]
fn a_branch_into_an_instruction_cannot_be_lifted() {
    let mut class = sample::empty();
    let mut code = Assembler::new(&mut class.pool);
    code.push(I::Goto(Bci(1)));
    let code = code.finish(0, 0).unwrap();
    class.add_method(MethodFlags::STATIC, "m", "()V", Some(code));
    assert_eq!(*class.lift(0).unwrap_err().kind(), EditErrorKind::NotAnInstruction(Bci(1)));
}

#[test]
fn a_class_that_awaits_frames_is_not_written() {
    let mut class = sample::empty();
    class
        .build_method(MethodFlags::STATIC, "spin", "()V", |body, _| _ = body.push(Element::Goto(Label::START)))
        .unwrap();
    assert_eq!(class.to_bytes(), Err(WriteError::FramesNotComputed));
}

fn annotated(target_type: u8, target: Target) -> TypeAnnotation {
    TypeAnnotation {
        target_type,
        target,
        path: vec![],
        annotation: Annotation { descriptor: PoolIndex(1), elements: vec![] },
    }
}

fn variable(start: u32, length: u16, local: u16) -> LocalVariable {
    LocalVariable { start: Bci(start), length, name: PoolIndex(1), descriptor: PoolIndex(1), local: Local(local) }
}

/// The tables of [`with_tables`], for code whose `new`, label, handler and end are at those offsets.
fn tables([new, label, handler, end]: [u32; 4], row: u16, first_line: u32) -> [Standard; 4] {
    let caught = VerificationType::Object(PoolIndex(2));
    let range = LocalRange { start: Bci(label), length: (handler - label) as u16, local: Local(1) };
    [
        Standard::LineNumberTable(vec![
            LineNumber { start: Bci(first_line), line: 10 },
            LineNumber { start: Bci(label), line: 11 },
        ]),
        Standard::LocalVariableTable(vec![variable(0, end as u16, 0), variable(label, range.length, 1)]),
        Standard::StackMapTable(vec![
            (Bci(label), FrameChange::OneOnStack(VerificationType::Uninitialized(Bci(new)))),
            (Bci(handler), FrameChange::OneOnStack(caught)),
        ]),
        Standard::RuntimeVisibleTypeAnnotations(vec![
            annotated(0x44, Target::Offset(Bci(new))),
            annotated(0x40, Target::LocalVariable(vec![range])),
            annotated(0x42, Target::Catch(row)),
        ]),
    ]
}

/// `0: new`, `3: goto 6`, `6: pop`, `7: return`, and a handler of them all, `8: athrow`.
fn with_tables() -> Class {
    let mut class = sample::empty();
    let mut code = Assembler::new(&mut class.pool);
    let [start, handler] = [code.label(), code.label()];
    code.bind(start).push(I::New(PoolIndex(2))).push(I::Goto(Bci(6))).push(POP).push(RETURN);
    code.bind(handler).push(I::Throw).handler(start, handler, handler, None);
    let mut code = code.finish(1, 2).unwrap();
    code.attributes =
        tables([0, 6, 8, 9], 0, 0).map(|value| Attribute::standard(&mut class.pool, value).unwrap()).into();
    code.attributes.push(Attribute::new(&mut class.pool, "Custom", [1, 2]));
    class.add_method(MethodFlags::STATIC, "m", "(I)V", Some(code));
    class
}

#[test]
fn a_method_that_is_put_back_unchanged_has_the_same_bytes() {
    let mut class = with_tables();
    class.set_body_keeping_frames(0, &class.lift(0).unwrap().unwrap()).unwrap();
    assert_eq!(class, with_tables());
}

#[test]
fn every_table_moves_with_the_code() {
    let mut class = with_tables();
    let mut body = class.lift(0).unwrap().unwrap();
    body.insert_at_blocks(|body| pad(body, 100));
    body.elements.insert(0, I::Nop.into());
    let old = body.handlers[0];
    body.handlers.insert(0, Handler::new(Label::START, old.start, old.handler, None));
    class.set_body_keeping_frames(0, &body).unwrap();

    for expected in tables([101, 107, 209, 310], 1, 1) {
        assert_eq!(table(&class, expected.kind()), Some(expected));
    }
    let rows = class.methods[0].code().unwrap().handlers.iter().map(|row| [row.start.0, row.end.0, row.handler.0]);
    assert_eq!(rows.collect::<Vec<_>>(), [[0, 1, 209], [1, 209, 209]]);
}

#[test]
fn what_describes_removed_code_goes_with_it() {
    let mut class = Class { version: Version::new(49, 0), ..with_tables() };
    let mut body = class.lift(0).unwrap().unwrap();
    body.elements.retain(|element| !element.is_instruction());
    body.elements.insert(0, RETURN.into());
    class.set_body(0, &body).unwrap();

    assert_eq!(class.methods[0].code().unwrap().handlers, []);
    assert_eq!(table(&class, AttributeKind::LineNumberTable), None);
    assert_eq!(
        table(&class, AttributeKind::LocalVariableTable),
        Some(Standard::LocalVariableTable(vec![variable(0, 1, 0)]))
    );
    assert_eq!(table(&class, AttributeKind::RuntimeVisibleTypeAnnotations), None);
}

#[test]
fn frames_are_not_kept_where_they_would_be_wrong() {
    let failure = |edit: &dyn Fn(&mut Body)| {
        let mut class = with_tables();
        let mut body = class.lift(0).unwrap().unwrap();
        edit(&mut body);
        let error = class.set_body_keeping_frames(0, &body).unwrap_err();
        assert_eq!(class.methods, with_tables().methods);
        *error.kind()
    };
    let add_branch = |body: &mut Body| {
        let label = body.label();
        body.elements.splice(..0, [Element::Goto(label), label.into()]);
    };
    assert_eq!(failure(&add_branch), EditErrorKind::FrameMissing(Bci(3)));
    let remove_new =
        |body: &mut Body| body.elements.retain(|element| !matches!(element.instruction(), Some(I::New(_))));
    assert_eq!(failure(&remove_new), EditErrorKind::FrameDisplaced(Bci(6)));
}
