//! Each pass from text to text. Class 0 is `Object`, and the others are unrelated to one another. Each has
//! every field but field 9.

use phin_ir::{Access, ClassId, FieldId, Graph, Location, ObjectId};

use super::{Classes, Editor, escape, hoist, prune, simplify};

struct Unrelated;

impl Classes for Unrelated {
    fn is_subtype(&self, class: ClassId, other: ClassId) -> bool {
        class == other || self.is_root(other)
    }

    fn are_disjoint(&self, a: ClassId, b: ClassId) -> bool {
        !self.is_subtype(a, b) && !self.is_subtype(b, a)
    }

    fn is_final(&self, _: ClassId) -> bool {
        false
    }

    fn is_root(&self, class: ClassId) -> bool {
        class == ClassId(0)
    }

    fn has_one_shape(&self, _: ClassId) -> bool {
        true
    }

    fn component(&self, _: ClassId) -> Option<ClassId> {
        None
    }

    fn has_place(&self, _: ClassId, access: Access) -> bool {
        matches!(access.location, Location::Field(field) if field != FieldId(9))
    }

    fn may_be_virtual(&self, _: ClassId) -> bool {
        true
    }

    fn object(&self, _: ObjectId) -> (ClassId, Option<u32>) {
        (ClassId(0), None)
    }
}

fn run(pass: fn(&mut Editor<Unrelated>), before: &str) -> Graph {
    let mut editor = Editor::new(before.parse().unwrap(), Unrelated);
    editor.graph.verify().unwrap();
    pass(&mut editor);
    prune::prune(&mut editor.graph);
    editor.graph.verify().unwrap();
    editor.graph
}

/// The two texts may number things as they like.
#[track_caller]
fn check(pass: fn(&mut Editor<Unrelated>), before: &str, after: &str) {
    let (found, expected) = (run(pass, before).to_string(), after.parse::<Graph>().unwrap().to_string());
    assert!(found == expected, "the pass gave:\n{found}");
    assert_eq!(found.parse::<Graph>().unwrap().to_string(), found);
}

#[test]
fn a_check_and_a_load_are_made_once_and_a_store_is_forwarded() {
    check(
        simplify::simplify,
        "b0(v0:reference v1:int) 1
            s0 = m0 0 Before / /
            v2:reference = Constant 0
            v3:int = Test Equal v0 v2
            v4 = Guard false Check v3 s0
            v5:int = Load f0.Int.Plain v0
            v6 = Store f1.Int.Plain v0 v1
            v7:int = Test Equal v0 v2
            v8 = Guard false Check v7 s0
            v9:int = Load f0.Int.Plain v0
            v10:int = Load f1.Int.Plain v0
            v11:int = Binary AddInt v9 v10
            return v11",
        "b0(v0:reference v1:int) 1
            s0 = m0 0 Before / /
            v2:reference = Constant 0
            v3:int = Test Equal v0 v2
            v4 = Guard false Check v3 s0
            v5:int = Load f0.Int.Plain v0
            v6 = Store f1.Int.Plain v0 v1
            v11:int = Binary AddInt v5 v1
            return v11",
    );
}

#[test]
fn a_load_is_made_again_after_anything_that_may_change_its_place() {
    for between in ["v3 = Store f0.Int.Plain v1 v2", "v3:int = Load f1.Int.Volatile v1", "v3 = Fence Acquire"] {
        let text = format!(
            "b0(v0:reference v1:reference) 1
                v2:int = Load f0.Int.Plain v0
                {between}
                v4:int = Load f0.Int.Plain v0
                v5:int = Binary SubInt v2 v4
                return v5"
        );
        check(simplify::simplify, &text, &text);
    }
}

#[test]
fn an_object_that_stays_is_replaced_by_its_fields_and_described_to_exits() {
    check(
        |editor| assert!(escape::replace_objects(editor)),
        "b0(v0:int) 1
            s0 = m0 0 Before / /
            v1:reference = New c1 s0
            v2 = Lock v1 s0
            branch b1 b2 v0
        b1() 0.6
            v3 = Store f0.Int.Plain v1 v0
            jump b3
        b2() 0.4
            jump b3
        b3() 1
            s1 = m0 9 Before 0=v1 / / v1
            v4 = Guard true Check v0 s1
            v5:int = Load f0.Int.Plain v1
            v6 = Unlock v1
            return v5",
        "b0(v0:int) 1
            branch b1 b2 v0
        b1() 0.6
            jump b3 v0
        b2() 0.4
            v2:int = Constant 0
            jump b3 v2
        b3(v5:int) 1
            virtual v1:reference = New c1
            s0 = m0 9 Before 0=v1 / / v1 with v1 f0.Int.Plain 0 v5
            v4 = Guard true Check v0 s0
            return v5",
    );
}

#[test]
fn an_object_that_is_stored_in_another_escapes() {
    let text = "b0(v0:reference) 1
        s0 = m0 0 Before / /
        v1:reference = New c1 s0
        v2 = Store f0.Reference.Plain v0 v1
        return";
    check(|editor| assert!(!escape::replace_objects(editor)), text, text);
}

#[test]
fn an_object_is_not_given_a_field_that_its_class_lacks() {
    let text = "b0(v0:int) 1
        s0 = m0 0 Before / /
        v1:reference = New c1 s0
        v2:int = Constant 0
        v3 = Guard true Receiver v2 s0
        v4 = Store f9.Int.Plain v1 v0
        return";
    check(|editor| assert!(!escape::replace_objects(editor)), text, text);
}

/// A loop that sums an array, with `marker` before it.
fn summing_loop(marker: &str) -> String {
    format!(
        "b0(v0:reference v1:int) 1
            s0 = m0 0 Before / /
            v2:int = Constant 0
            {marker}
            jump b1 v2 v2
        b1(v4:int v5:int) 100
            v6:int = Test Less v4 v1
            branch b2 b3 v6
        b2() 99
            v7:reference = Constant 0
            v8:int = Test Equal v0 v7
            v9 = Guard false Check v8 s0
            v10:int = Length v0
            v11:int = Test Below v4 v10
            v12 = Guard true Check v11 s0
            v13:int = Load Element.Int.Plain v0 v4
            v14:int = Binary AddInt v5 v13
            v15:int = Constant 1
            v16:int = Binary AddInt v4 v15
            jump b1 v16 v14
        b3() 1
            return v5"
    )
}

fn loop_body(graph: &Graph) -> Vec<String> {
    graph[phin_ir::Block(2)].body.iter().map(|&value| graph[value].op.to_string()).collect()
}

#[test]
fn the_checks_of_a_counted_loop_are_made_before_it() {
    let graph = run(hoist::hoist, &summing_loop("v3 = LoopEntry s0"));
    assert_eq!(loop_body(&graph), ["Load Element.Int.Plain", "Binary AddInt", "Binary AddInt"]);
    assert_eq!(graph.to_string().matches("Hoisted").count(), 2);
}

#[test]
fn nothing_moves_past_a_check_that_stays_in_its_loop() {
    let body = loop_body(&run(hoist::hoist, &summing_loop("")));
    assert_eq!(body[..4], ["Guard false Check", "Length", "Test Below", "Guard true Check"]);
}

#[test]
fn nothing_moves_past_a_check_that_no_longer_names_what_it_protects() {
    let cases = [
        ("v6:int = Constant 0\n v7 = Guard true Check v6 s0", "v8:int = Binary DivInt v3 v6"),
        ("v6:int = Constant 0\n v7 = Guard true Check v6 s0", "v8:int = ShapeOf v4"),
        ("v6:int = Test Below v3 v0\n v7 = Guard true Check v6 s0", "v8:int = Load Element.Int.Plain v1 v3"),
        ("v6:int = CanHold v1 v2\n v7 = Guard true Check v6 s0", "v8:int = Load f0.Int.Plain v2"),
        ("v7:reference = NewArray c1 v0 s0", "v8:int = Load Element.Int.Plain v2 v0"),
    ];
    for (test, protected) in cases {
        let text = format!(
            "b0(v0:int v2:reference) 1
                s0 = m0 0 Before / /
                v1:reference = NewArray c1 v0 s0
                v3:int = Constant 9
                v4:reference = Constant 0
                jump b1 v0
            b1(v5:int) 100
                branch b2 b3 v5
            b2() 99
                {test}
                {protected}
                v9:int = Binary AddInt v5 v8
                jump b1 v9
            b3() 1
                return v5"
        );
        assert_eq!(loop_body(&run(hoist::hoist, &text)).len(), 3, "{protected}");
    }
}

#[test]
fn the_verifier_refuses_a_value_from_a_block_that_does_not_dominate() {
    let text = summing_loop("").replace("return v5", "return v14");
    assert!(matches!(text.parse::<Graph>().unwrap().verify(), Err(phin_ir::Malformed::Undefined(..))));
}

#[test]
fn only_a_branch_that_goes_both_ways_often_becomes_a_select() {
    let text = |rarer: f32| {
        format!(
            "b0(v0:int v1:int) 1\n branch b1 b2 v0\n b1() 0.6\n jump b3 v0\n b2() {rarer}\n jump b3 v1\n b3(v2:int) 1\n return v2"
        )
    };
    let pass = |editor: &mut Editor<Unrelated>| super::select::replace_branches(&mut editor.graph);
    check(pass, &text(0.4), "b0(v0:int v1:int) 1\n v2:int = Select v0 v0 v1\n jump b1\n b1() 1\n return v2");
    check(pass, &text(0.01), &text(0.01));
}

#[test]
fn a_wide_loop_has_four_bodies_and_one_test_and_leaves_the_rest_to_the_original() {
    let pass = |editor: &mut Editor<Unrelated>| {
        hoist::hoist(editor);
        assert!(super::unroll::unroll(editor));
    };
    let graph = run(pass, &summing_loop("v3 = LoopEntry s0"));
    let count = |blocks: &[phin_ir::Block], op: &str| {
        blocks.iter().flat_map(|&block| &graph[block].body).filter(|&&it| graph[it].op.to_string() == op).count()
    };
    let loops = phin_ir::Flow::of(&graph).loops();
    let counts = loops.iter().map(|it| ["Load Element.Int.Plain", "Test Less"].map(|op| count(&it.blocks, op)));
    assert_eq!(counts.collect::<Vec<_>>(), [[1, 1], [4, 1]]);
}

#[test]
fn a_loop_that_goes_round_three_times_becomes_three_copies() {
    let with_limit = |limit: i32| {
        let text = summing_loop(&format!("v3:int = Constant {limit}"));
        text.replace("Test Less v4 v1", "Test Less v4 v3")
    };
    let pass = |editor: &mut Editor<Unrelated>| {
        super::unroll::flatten(editor);
        prune::prune(&mut editor.graph);
        simplify::simplify(editor);
    };
    for (limit, loops, loads) in [(3, 0, 3), (0, 0, 0), (17, 1, 1)] {
        let graph = run(pass, &with_limit(limit));
        assert_eq!(
            (phin_ir::Flow::of(&graph).loops().len(), graph.to_string().matches("Load").count()),
            (loops, loads)
        );
    }
}
