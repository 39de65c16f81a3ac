//! JVMS 5.4.4: access to members, nests and modules.

use phin_classfile::Mutf8;
use phin_linker::InvokeKind::{Static, Virtual};
use phin_linker::{Audience, ModuleError, ModuleSpec, check_class_access, nest_host};

use crate::spec::class;
use crate::world::{World, shown};

#[test]
fn each_access_level_admits_its_audience() {
    for (modifier, expected) in [
        ("public", [true, true, true]),
        ("protected", [true, true, false]),
        ("", [true, false, false]),
        ("private", [false, false, false]),
    ] {
        let target = class("public p/T").method(&format!("{modifier} static m()V"));
        let mut world = World::new([target, class("p/Near"), class("q/Sub extends p/T"), class("q/Far")]);
        assert_eq!(["p/Near", "q/Sub", "q/Far"].map(|from| world.call(from, Static, "p/T.m()V").is_ok()), expected);
    }
}

#[test]
fn a_protected_method_is_not_reached_through_a_sibling() {
    let mut world =
        World::new([class("public p/T").method("protected m()V"), class("q/A extends p/T"), class("q/B extends p/T")]);
    assert!(world.call("q/A", Virtual, "q/A.m()V").is_ok());
    assert_eq!(
        world.call("q/A", Virtual, "q/B.m()V").err().unwrap(),
        "IllegalAccessError: class q.A tried to access protected method 'void p.T.m()' \
         (q.A and p.T are in unnamed module of loader 'test')"
    );
}

#[test]
fn a_nest_needs_the_word_of_both_host_and_member() {
    let host = class("Host").method("private static m()V").listing("NestMembers", &["Shy", "Member"]);
    let claims = [("Member", "Host"), ("Intruder", "Host"), ("Orphan", "Absent")]
        .map(|(name, host)| class(name).nest_host(host));
    let mut world = World::new([host, class("Shy")].into_iter().chain(claims));
    assert!(world.call("Member", Static, "Host.m()V").is_ok());
    assert!(world.call("Shy", Static, "Host.m()V").is_err());
    assert!(
        world
            .call("Intruder", Static, "Host.m()V")
            .err()
            .unwrap()
            .ends_with("current type is not listed as a nest member)")
    );
    let orphan = world.get("Orphan");
    assert_eq!(nest_host(&mut world, orphan).unwrap(), orphan);
}

#[test]
fn another_module_must_be_read_and_must_export() {
    let mut world = World::new([]);
    let define = |name: &str, package| {
        world
            .loader
            .define_module(ModuleSpec { name: name.into(), ..ModuleSpec::default() }, &[Mutf8::from_ascii(package)])
    };
    let (app, lib) = (define("app", "a").unwrap(), define("lib", "l").unwrap());
    assert!(matches!(define("other", "l"), Err(ModuleError::PackageInModule { .. })));
    assert!(matches!(define("lib", "m"), Err(ModuleError::Duplicate(_))));
    let [from, target, loose] = ["a/A", "public l/L", "Loose"].map(|header| world.add(&class(header)).unwrap());
    let refusal = |from| check_class_access(from, target).err().map(shown);
    assert!(refusal(from).unwrap().ends_with("because module app does not read module lib"));
    app.add_reads(Audience::Only(lib));
    assert!(refusal(from).unwrap().ends_with("because module lib does not export l to module app"));
    lib.add_exports(Mutf8::from_ascii("l"), Audience::Only(app)).unwrap();
    assert!(refusal(from).is_none() && refusal(loose).is_some());
    lib.add_exports(Mutf8::from_ascii("l"), Audience::AllUnnamed).unwrap();
    assert_eq!(refusal(loose), None);
}
