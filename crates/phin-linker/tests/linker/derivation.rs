//! JVMS 5.3.5: a class must fit its supertypes.

use phin_classfile::ClassFile;
use phin_linker::Content;

use crate::spec::{Spec, class};
use crate::world::{World, shown, signature};

fn refusal(release: u16, above: Spec, below: Spec) -> Option<String> {
    World::of_release(release, [above]).add(&below).err().map(shown)
}

#[test]
fn a_final_class_has_no_subclasses_and_the_error_changed_in_16() {
    let at = |release| refusal(release, class("final B"), class("A extends B")).unwrap();
    assert_eq!(at(17), "IncompatibleClassChangeError: class A cannot inherit from final class B");
    assert_eq!(at(11), "VerifyError: Cannot inherit from final class");
}

#[test]
fn only_a_final_method_within_reach_cannot_be_overridden() {
    let over = |above, below| refusal(17, class("public p/B").method(above), class("A extends p/B").method(below));
    let refused = "IncompatibleClassChangeError: class A overrides final method p.B.m()V";
    assert_eq!(over("protected final m()V", "public m()V").unwrap(), refused);
    assert_eq!(over("final m()V", "public m()V"), None);
    assert_eq!(over("private final m()V", "public m()V"), None);
    assert_eq!(over("public final m()V", "public static m()V"), None);
    assert!(over("m()V", "public getClass()V").unwrap().ends_with("java.lang.Object.getClass()V"));
}

#[test]
fn a_sealed_type_admits_only_those_it_lists() {
    let sealed = || class("interface I").listing("PermittedSubclasses", &["Z", "A", "M"]);
    assert_eq!(refusal(17, sealed(), class("A implements I")), None);
    let refused = "IncompatibleClassChangeError: class B cannot implement sealed interface I";
    assert_eq!(refusal(17, sealed(), class("B implements I")).unwrap(), refused);
    assert!(
        refusal(25, sealed(), class("B implements I")).unwrap().ends_with("class B is not a permitted subclass of I")
    );
}

#[test]
fn a_supertype_must_be_accessible() {
    assert_eq!(
        refusal(17, class("abstract p/B"), class("A extends p/B")).unwrap(),
        "IllegalAccessError: class A cannot access its abstract superclass p.B \
         (A and p.B are in unnamed module of loader 'test')"
    );
}

#[test]
fn an_outline_keeps_its_members_without_its_file() {
    let bytes = class("A").field("static x:J").method("public m(I)V").method("n(I)V").bytes();
    let outline = World::new([]).derive(Content::Outline(&ClassFile::parse(&bytes).unwrap())).unwrap();
    drop(bytes);
    assert!(outline.file().is_none());
    assert_eq!(format!("{:?}", outline.methods().collect::<Vec<_>>()), "[A.m:(I)V, A.n:(I)V]");
    assert!(outline.declared_field(signature("x:J")).unwrap().is_static());
}

#[test]
fn every_member_of_a_class_at_the_limit_is_found() {
    let declarations: Vec<_> = (0..65_535).map(|n| format!("m{}(L{};)V", n / 256, n % 256)).collect();
    let declare = |spec| declarations.iter().fold(spec, |spec: Spec, it| spec.method(&format!("public native {it}")));
    let world = World::new([declare(class("A")), declare(class("B extends A"))]);
    let (a, b) = (world.get("A"), world.get("B"));
    for (index, declaration) in declarations.iter().enumerate() {
        let slot = a.declared_method(signature(declaration)).unwrap().vtable_index().unwrap();
        assert_eq!(b.vtable()[slot.0 as usize], b.method_at(index as u16));
    }
}
