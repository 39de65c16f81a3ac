//! Frames for small methods, each of which must then pass type checking.

use phin_classfile::edit::{Body, Element, Handler, Label};
use phin_classfile::instruction::{Condition, InvokeKind, Kind, Relation, StackOp};
use phin_classfile::write::{Class, Pool};
use phin_classfile::{Bci, ClassFile, ClassFlags, Instruction as I, Local, MemberKind, MethodFlags, Release, Version};
use phin_verifier::{ClassTree, FrameWriter};

use crate::small::{POP, RETURN, others, verify_bytes};

const IS_ZERO: Condition = Condition::Zero(Relation::Eq);
const CHOICE: I<'_> = I::Load(Kind::Int, Local(0));

fn reference(local: u16) -> I<'static> {
    I::Load(Kind::Reference, Local(local))
}

fn tree() -> ClassTree<'static> {
    let mut tree = ClassTree::new();
    others().iter().for_each(|bytes| _ = tree.add(&ClassFile::parse(bytes).unwrap()));
    tree.insert("q/Orphan", "q/Missing").insert("q/Hen", "q/Egg").insert("q/Egg", "q/Hen");
    tree
}

fn unframed(descriptor: &str, build: impl FnOnce(&mut Body, &mut Pool)) -> Class {
    let mut class = Class::new(Version::new(61, 0), ClassFlags::PUBLIC, "p/A", "q/Base");
    class.build_method(MethodFlags::STATIC, "m", descriptor, build).unwrap();
    class
}

/// The class with its frames, and the types before its last instruction: the locals, then after `|` the stack.
fn framed(mut class: Class) -> Result<(Class, String), String> {
    FrameWriter::new(tree()).compute(&mut class).map_err(|error| error.to_string())?;
    let outcome = verify_bytes(&class.to_bytes().unwrap(), Release::LATEST, true);
    assert_eq!(outcome.brief(), "ok");
    let last = outcome.frames.last().unwrap();
    let [locals, stack] =
        [&last.locals, &last.stack].map(|slots| slots.iter().map(ToString::to_string).collect::<Vec<_>>());
    Ok((class, format!("{} | {}", locals.join(" "), stack.join(" ")).trim().into()))
}

/// Runs one of two pieces of code, by the first parameter.
fn either(body: &mut Body, first: &[I<'static>], second: &[I<'static>]) {
    let [otherwise, end] = [body.label(), body.label()];
    body.push(CHOICE).push(Element::If(IS_ZERO, otherwise)).elements.extend(first.iter().map(|&it| it.into()));
    body.push(Element::Goto(end)).push(otherwise).elements.extend(second.iter().map(|&it| it.into()));
    body.push(end);
}

/// The type on the stack where values of two types meet.
fn merge(first: &str, second: &str) -> Result<String, String> {
    let class = unframed(&format!("(I{first}{second})V"), |body, _| {
        either(body, &[reference(1)], &[reference(2)]);
        body.push(RETURN);
    });
    framed(class).map(|(_, types)| types.split_once("| ").unwrap().1.into())
}

#[test]
fn two_references_meet_in_their_nearest_common_type_in_either_order() {
    for (first, second, common) in [
        ("Lq/Left;", "Lq/Right;", "q/Base"),
        ("Lq/Left;", "Lp/A;", "q/Base"),
        ("Lq/Left;", "Lq/Face;", "java/lang/Object"),
        ("[[Lq/Left;", "[[Lq/Base;", "[[Lq/Base;"),
        ("[[I", "[Lq/Face;", "[Ljava/lang/Object;"),
        ("[I", "[J", "java/lang/Object"),
        ("Lq/Missing;", "Lq/Missing;", "q/Missing"),
        ("Lq/Missing;", "Ljava/lang/Object;", "java/lang/Object"),
    ] {
        assert_eq!([merge(first, second), merge(second, first)], [Ok(common.into()), Ok(common.into())]);
    }
}

const UNKNOWN: &str = "its frames need the superclass of q/Missing, and the hierarchy does not have that class";

#[test]
fn an_unknown_or_circular_supertype_is_named() {
    assert_eq!(merge("Lq/Left;", "Lq/Orphan;"), Err(format!("p/A.m(ILq/Left;Lq/Orphan;)V: {UNKNOWN}")));
    assert!(merge("Lq/Left;", "Lq/Hen;").unwrap_err().ends_with("is its own superclass"));
}

#[test]
fn an_unknown_class_in_a_local_matters_only_if_the_local_is_read() {
    let class = |reads: bool| {
        unframed("(ILq/Left;Lq/Missing;)V", |body, _| {
            either(body, &[], &[reference(2), I::Store(Kind::Reference, Local(1))]);
            body.elements.extend(reads.then_some(reference(1).into()));
            body.push(RETURN);
        })
    };
    assert_eq!(framed(class(false)).unwrap().1, "integer top q/Missing |");
    assert!(framed(class(true)).unwrap_err().ends_with(UNKNOWN));
}

#[test]
fn a_class_can_be_tried_again_when_the_hierarchy_knows_more() {
    let mut class = unframed("(ILq/Left;Lq/Missing;)V", |body, _| {
        either(body, &[reference(1)], &[reference(2)]);
        body.push(RETURN);
    });
    let mut frames = FrameWriter::new(tree());
    assert!(frames.compute(&mut class).is_err() && class.to_bytes().is_err());
    frames.superclasses().insert("q/Missing", "q/Left");
    assert!(frames.compute(&mut class).is_ok() && class.to_bytes().is_ok());
}

#[test]
fn what_is_left_of_an_overwritten_long_is_unusable() {
    let class = unframed("(IJJ)V", |body, _| {
        body.push(I::Int(0))
            .push(I::Store(Kind::Int, Local(2)))
            .push(I::Null)
            .push(I::Store(Kind::Reference, Local(3)));
        either(body, &[], &[]);
        body.push(RETURN);
    });
    assert_eq!(framed(class).unwrap().1, "integer top integer null |");
}

#[test]
fn an_object_stays_uninitialized_across_a_branch_and_a_loop_can_start_at_the_entry() {
    let class = unframed("(I)V", |body, pool| {
        body.push(I::New(pool.class("q/Left"))).push(I::Stack(StackOp::Dup));
        either(body, &[I::Stack(StackOp::Dup), I::MonitorEnter, I::Long(0)], &[I::Long(1)]);
        body.push(I::Invoke(InvokeKind::Special, pool.member(MemberKind::Method, "q/Left", "<init>", "(J)V")));
        body.push(Element::If(Condition::Null, Label::START)).push(RETURN);
    });
    assert_eq!(framed(class).unwrap().0.methods[0].code().unwrap().max_stack, 4);
}

#[test]
fn unreachable_code_goes_with_its_handler_and_leaves_its_line() {
    let class = unframed("(I)V", |body, _| {
        let [start, end, handler] = [(); 3].map(|()| body.label());
        body.push(Element::Line(1)).push(Element::Goto(end));
        body.push(start).push(Element::Line(2)).push(POP).push(end).push(RETURN);
        body.push(handler).push(Element::Line(3)).push(I::Throw);
        body.handlers.push(Handler::new(start, end, handler, None));
    });
    let bytes = framed(class).unwrap().0.to_bytes().unwrap();
    let class = ClassFile::parse(&bytes).unwrap();
    let code = class.method(0).unwrap().code().unwrap().unwrap();
    assert_eq!((code.bytes, code.handlers.len()), (&[0xa7, 0, 3, 0xb1][..], 0));
    assert_eq!(code.line_at(class.pool(), Bci(3)), Some(2));
}

#[test]
fn code_that_no_frames_describe_is_reported_with_its_place() {
    let class = unframed("(I)V", |body, _| {
        either(body, &[I::Null, I::Store(Kind::Reference, Local(0))], &[]);
        body.push(CHOICE).push(RETURN);
    });
    let message = "(class: p/A, method: m signature: (I)V) Accessing value from uninitialized register 0, at offset 9";
    assert_eq!(framed(class).unwrap_err(), message);
}

#[test]
fn an_old_class_gets_frames_when_its_version_is_raised() {
    let mut class = Class::new(Version::new(49, 0), ClassFlags::PUBLIC, "p/A", "q/Base");
    let choose = |body: &mut Body, _: &mut Pool| {
        either(body, &[I::Int(1)], &[I::Int(2)]);
        body.push(RETURN);
    };
    class.build_method(MethodFlags::STATIC, "m", "(I)V", choose).unwrap();
    class.version = Version::new(61, 0);
    let verdict = |class: &Class| verify_bytes(&class.to_bytes().unwrap(), Release::LATEST, false).brief();
    assert_eq!(verdict(&class), "Expecting a stackmap frame at branch target 8");
    FrameWriter::new(tree()).recompute(&mut class).unwrap();
    assert_eq!(verdict(&class), "ok");
}

/// `for (int i = 0; i < 3; i++) { 40,000 bytes; System.out.print("pass " + i + ";"); }`
#[cfg(unix)]
#[test]
fn hotspot_runs_a_loop_of_widened_branches_around_a_call_site() {
    use phin_classfile::ReferenceKind;
    use phin_testkit::{Vm, run};

    let mut class = Class::new(Version::new(55, 0), ClassFlags::PUBLIC, "Far", "java/lang/Object");
    let bootstrap = "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/invoke/MethodType;\
        Ljava/lang/String;[Ljava/lang/Object;)Ljava/lang/invoke/CallSite;";
    let pool = &mut class.pool;
    let factory =
        pool.member(MemberKind::Method, "java/lang/invoke/StringConcatFactory", "makeConcatWithConstants", bootstrap);
    let (factory, recipe) = (pool.method_handle(ReferenceKind::InvokeStatic, factory), pool.string("pass \u{1};"));
    let bootstrap = class.bootstrap_method(factory, &[recipe]).unwrap();
    let main = |body: &mut Body, pool: &mut Pool| {
        let (counter, [head, end]) = (body.new_local(Kind::Int), [body.label(), body.label()]);
        body.push(I::Int(0)).push(I::Store(Kind::Int, counter));
        body.push(head)
            .push(I::Load(Kind::Int, counter))
            .push(I::Int(3))
            .push(Element::If(Condition::Ints(Relation::Ge), end));
        body.elements.extend(vec![I::Nop.into(); 40_000]);
        body.push(I::GetStatic(pool.member(MemberKind::Field, "java/lang/System", "out", "Ljava/io/PrintStream;")));
        body.push(I::Load(Kind::Int, counter)).push(I::InvokeDynamic(pool.invoke_dynamic(
            bootstrap,
            "join",
            "(I)Ljava/lang/String;",
        )));
        body.push(I::Invoke(
            InvokeKind::Virtual,
            pool.member(MemberKind::Method, "java/io/PrintStream", "print", "(Ljava/lang/String;)V"),
        ));
        body.push(I::Increment(counter, 1)).push(Element::Goto(head)).push(end).push(RETURN);
    };
    class.build_method(MethodFlags::PUBLIC | MethodFlags::STATIC, "main", "([Ljava/lang/String;)V", main).unwrap();
    FrameWriter::new(ClassTree::new()).compute(&mut class).unwrap();

    let (folder, jdk) =
        (tempfile::tempdir().unwrap(), phin_classpath::Jdk::installed().into_iter().max_by_key(|jdk| jdk.feature()));
    std::fs::write(folder.path().join("Far.class"), class.to_bytes().unwrap()).unwrap();
    let mut java = Vm::HotSpot.command(&jdk.unwrap());
    let outcome = run(java.arg("-cp").arg(folder.path()).arg("Far"), std::time::Duration::from_secs(120)).unwrap();
    assert_eq!(outcome.succeeded().unwrap().stdout, "pass 0;pass 1;pass 2;");
}
