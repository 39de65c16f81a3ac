//! Where fields go.

use phin_classfile::BaseType;
use phin_linker::{HEADER_SIZE, InjectedField, size_of_value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::spec::class;
use crate::world::World;

#[test]
fn a_subclass_fills_the_gap_after_the_header() {
    let world = World::new([class("A").field("wide:J"), class("B extends A").field("next:LB;")]);
    let offsets = ["A", "B"].map(|name| world.get(name).field_at(0).unwrap().offset());
    assert_eq!((offsets, world.get("B").layout().instance_size()), ([16, 12], 24));
}

#[test]
fn injected_fields_take_room_but_are_not_members() {
    let mut world = World::new([]);
    let field = |name, base_type| InjectedField { class: "A", name, base_type };
    world.injected = vec![field("target", Some(BaseType::Long)), field("holder", None)];
    let a = world.add(&class("A")).unwrap();
    assert_eq!(
        (a.layout().injected("target"), a.layout().injected("holder"), a.fields().len()),
        (Some(16), Some(12), 0)
    );
    assert_eq!(world.add(&class("B extends A")).unwrap().layout().reference_offsets(), [12]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn fields_are_aligned_packed_and_mapped(
        levels in prop::collection::vec(prop::collection::vec((any::<bool>(), 0..6_usize), 0..8), 1..4)
    ) {
        let mut world = World::new([class("C0")]);
        for (level, fields) in levels.iter().enumerate() {
            let mut spec = class(&format!("C{} extends C{level}", level + 1));
            for (n, &(is_static, kind)) in fields.iter().enumerate() {
                let descriptor = ["Z", "S", "I", "D", "LA;", "[B"][kind];
                spec = spec.field(&format!("{} f{n}:{descriptor}", if is_static { "static" } else { "" }));
            }
            world.add(&spec).unwrap();
        }
        let leaf = world.get(&format!("C{}", levels.len()));
        let layout = leaf.layout();
        let instance = leaf.ancestry().flat_map(|class| class.fields()).filter(|field| !field.is_static()).collect();
        let statics: Vec<_> = leaf.fields().filter(|field| field.is_static()).collect();
        for (mut fields, start, size, references) in [
            (instance, HEADER_SIZE, layout.instance_size(), layout.reference_offsets()),
            (statics, 0, layout.static_size(), layout.static_reference_offsets()),
        ] {
            fields.sort_by_key(|field| field.offset());
            let (mut end, mut used) = (start, start);
            for field in &fields {
                let width = size_of_value(field.base_type());
                prop_assert!(field.offset() >= end && field.offset() % width == 0);
                prop_assert_eq!(references.contains(&field.offset()), field.base_type().is_none());
                (end, used) = (field.offset() + width, used + width);
            }
            prop_assert!(end <= size);
            prop_assert_eq!(size, used.next_multiple_of(8));
        }
    }
}
