//! JVMS 5.4.5 and 5.4.6: overriding and selection.

use phin_linker::InvokeKind::{self, Interface, Special, Virtual};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::spec::{Spec, class};
use crate::world::{World, shown};

/// The class whose method runs when `named.m()V` is called on the last class, or the error.
fn selected_in(release: u16, kind: InvokeKind, named: &str, specs: Vec<Spec>) -> String {
    let receiver = specs.last().unwrap().name.clone();
    let mut world = World::of_release(release, specs);
    let call = world.call(if kind == Special { &receiver } else { named }, kind, &format!("{named}.m()V"));
    let target = call.and_then(|call| call.select(world.get(&receiver)).map_err(shown));
    target.map_or_else(|error| error, |method| method.holder().name().to_string())
}

fn selected<const N: usize>(kind: InvokeKind, named: &str, specs: [Spec; N]) -> String {
    selected_in(17, kind, named, specs.into())
}

fn with(header: &str, modifiers: &str) -> Spec {
    class(&format!("public {header}")).method(&format!("{modifiers} m()V"))
}

#[test]
fn private_and_static_methods_override_nothing() {
    for (modifiers, expected) in [("public", "B"), ("", "B"), ("private", "A"), ("public static", "A")] {
        assert_eq!(selected(Virtual, "A", [with("A", "public"), with("B extends A", modifiers)]), expected);
    }
}

#[test]
fn the_most_specific_default_wins_unless_a_class_has_the_method() {
    let (i, j) = (|| with("interface I", "public"), |modifiers| with("interface J implements I", modifiers));
    for (kind, named) in [(Interface, "I"), (Virtual, "C")] {
        assert_eq!(selected(kind, named, [i(), j("public"), class("C implements I J")]), "J");
        assert_eq!(
            selected(kind, named, [i(), j("public"), class("C implements I"), class("D extends C implements J")]),
            "J"
        );
        assert_eq!(selected(kind, named, [i(), with("A", "public"), class("C extends A implements I")]), "A");
        assert_eq!(
            selected(kind, named, [with("interface K", "public abstract"), i(), class("C implements K I")]),
            "I"
        );
        assert!(
            selected(kind, named, [i(), j("public abstract"), class("C implements J")])
                .starts_with("AbstractMethodError")
        );
    }
}

#[test]
fn a_subclass_implements_a_miranda_method() {
    let specs =
        [with("interface I", "public abstract"), class("abstract A implements I"), with("B extends A", "public")];
    assert_eq!(selected(Virtual, "A", specs), "B");
}

#[test]
fn conflicting_defaults_fail_as_each_release_does() {
    let specs = || vec![with("interface I", "public"), with("interface J", "public"), class("C implements I J")];
    let conflict = "IncompatibleClassChangeError: Conflicting default methods: I.m J.m";
    assert_eq!(selected_in(17, Virtual, "C", specs()), conflict);
    assert_eq!(selected_in(25, Interface, "I", specs()), conflict);
    assert!(selected_in(17, Interface, "I", specs()).starts_with("AbstractMethodError: Receiver class C"));
}

#[test]
fn an_interface_call_needs_a_public_implementation_in_an_implementor() {
    let on = |receiver| selected(Interface, "I", [with("interface I", "public abstract"), receiver]);
    assert_eq!(on(with("C implements I", "protected")), "IllegalAccessError: 'void C.m()'");
    assert_eq!(
        on(with("C", "public")),
        "IncompatibleClassChangeError: Class C does not implement the requested interface I"
    );
    assert_eq!(
        on(class("C implements I")),
        "AbstractMethodError: Receiver class C does not define or inherit an implementation of the resolved method \
         'abstract void m()' of interface I."
    );
}

#[test]
fn a_super_call_starts_at_the_direct_superclass() {
    let through = |modifiers| {
        selected(Special, "A", [with("A", "public"), with("abstract B extends A", modifiers), class("C extends B")])
    };
    assert_eq!(through("public"), "B");
    assert_eq!(through("public static"), "A");
    assert_eq!(through("public abstract"), "AbstractMethodError: 'void A.m()'");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::with_cases(500) })]

    /// Each level is a package and whether `m` is public there. The oracle is JVMS 5.4.5 read literally.
    #[test]
    fn tables_agree_with_the_definition_of_overriding(levels in prop::collection::vec((0..3_usize, any::<bool>()), 2..7)) {
        fn overrides(levels: &[(usize, bool)], below: usize, above: usize) -> bool {
            levels[above].1
                || levels[above].0 == levels[below].0
                || (above + 1..below).any(|between| overrides(levels, below, between) && overrides(levels, between, above))
        }
        let name = |level: usize| format!("p{}/C{level}", levels[level].0);
        let spec = |level: usize| {
            let superclass = level.checked_sub(1).map_or("java/lang/Object".into(), name);
            with(&format!("{} extends {superclass}", name(level)), if levels[level].1 { "public" } else { "" })
        };
        for named in 0..levels.len() {
            let expected = (named..levels.len()).rfind(|&below| overrides(&levels, below, named)).unwrap();
            prop_assert_eq!(selected_in(17, Virtual, &name(named), (0..levels.len()).map(spec).collect()), name(expected));
        }
    }
}
