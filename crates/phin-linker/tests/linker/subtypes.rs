//! The subtype test (JVMS 6.5, `checkcast`).

use phin_classfile::BaseType;

use crate::spec::class;
use crate::world::{Class, World, signature};

#[test]
fn arrays_are_covariant_in_references_only() {
    let mut world = World::new([class("interface I"), class("A implements I"), class("B extends A")]);
    let [object, serializable, i, a, b] =
        ["java/lang/Object", "java/io/Serializable", "I", "A", "B"].map(|it| world.get(it));
    let [int, long] =
        [BaseType::Int, BaseType::Long].map(|it| Class::new_primitive(world.next_id(), Some(it), world.loader));
    let [objects, serializables, is, r#as, bs, ints, longs] =
        [object, serializable, i, a, b, int, long].map(|it| world.array(it));
    let grid = world.array(ints);
    for (below, above) in
        [(bs, r#as), (bs, is), (is, objects), (i, object), (ints, object), (grid, objects), (grid, serializables)]
    {
        assert!(below.is_subtype_of(above) && !above.is_subtype_of(below), "{below:?} is below {above:?}");
    }
    for (first, second) in [(ints, longs), (ints, objects), (int, object), (bs, b), (bs, i)] {
        assert!(!first.is_subtype_of(second) && !second.is_subtype_of(first), "{first:?} is unrelated to {second:?}");
    }
    assert_eq!(
        (grid.name().to_string(), grid.dimensions(), grid.element(), ints.known_array()),
        ("[[I".into(), 2, int, Some(grid))
    );
}

#[test]
fn a_hierarchy_a_thousand_deep_needs_no_stack() {
    let level = |n: usize| {
        let interface = class(&format!("interface I{n} implements I{}", n - 1));
        [interface, class(&format!("C{n} extends C{} implements I{n}", n - 1)).method(&format!("public m{n}()V"))]
    };
    let top = [class("interface I0").field("public static final x:I").method("public d()V"), class("C0")];
    let world = World::new(top.into_iter().chain((1..=1000).flat_map(level)));
    let ask = move || {
        let [leaf, middle, root] = ["C1000", "C500", "I0"].map(|name| world.get(name));
        assert!(leaf.is_subtype_of(middle) && !middle.is_subtype_of(leaf) && leaf.is_subtype_of(root));
        assert_eq!(leaf.lookup_field(signature("x:I")).unwrap().holder(), root);
        assert_eq!(leaf.implementation(root.method_at(0).unwrap()), root.method_at(0));
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(ask).unwrap().join().unwrap();
}
