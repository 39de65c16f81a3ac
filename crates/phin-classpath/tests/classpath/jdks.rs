use std::collections::BTreeSet;
use std::process::Command;

use phin_classpath::{BootClassPath, BootOverrides, Jdk, Jimage, Origin, Source};

use crate::support::{Scratch, jar, modular_jdks};

const CLASS_MAGIC: &[u8] = &[0xCA, 0xFE, 0xBA, 0xBE];

#[test]
fn every_listed_resource_is_found_by_name() {
    for jdk in modular_jdks() {
        let image = Jimage::open(jdk.jimage_path().unwrap()).unwrap();
        for resource in image.resources() {
            assert_eq!(image.find(resource.module(), resource.name()).unwrap().size(), resource.size());
        }
        for class in image.classes().filter(|class| class.name() != "module-info.class") {
            assert_eq!(image.find_class(class.class_name().unwrap()).unwrap().module(), class.module());
        }
        assert!(image.classes().count() > 5_000);
        let described = image.classes().filter(|class| class.name() == "module-info.class");
        let described: BTreeSet<_> = described.map(|class| class.module()).collect();
        assert!(described.contains("java.sql"));
        assert_eq!(image.modules(), Vec::from_iter(described));
        assert!(image.find_class("java/lang/Missing").is_none());
        assert!(image.find_class("Object").is_none());
        assert_eq!(image.module_of_package("java"), None);
    }
}

#[test]
fn compressed_images_give_the_same_classes() {
    let scratch = Scratch::new();
    let Some(jdk) = modular_jdks().into_iter().find(|jdk| jdk.root().join("jmods").is_dir()) else {
        return eprintln!("skipped: no installed JDK has the jmods that jlink needs");
    };
    let jmod = Source::open(jdk.root().join("jmods/java.base.jmod"), jdk.feature()).unwrap();
    assert!(jmod.is_jmod());
    for level in ["1", "2"] {
        let home = scratch.path(level);
        let mut jlink = Command::new(jdk.tool("jlink"));
        jlink.args(["--add-modules=java.base", &format!("--compress={level}:filter=**/java/util/*.class"), "--output"]);
        assert!(jlink.arg(&home).output().unwrap().status.success());
        let image = Jimage::open(Jdk::open(home).unwrap().jimage_path().unwrap()).unwrap();
        let hash_map = image.find_class("java/util/HashMap").unwrap().read().unwrap();
        assert!(matches!(hash_map, std::borrow::Cow::Owned(_)), "jlink compressed nothing");
        for name in jmod.class_names().unwrap().iter().filter(|name| name.starts_with("java/util/")) {
            assert!(
                image.find_class(name).unwrap().read().unwrap() == jmod.read_class(name).unwrap().unwrap(),
                "{name}"
            );
        }
    }
}

#[test]
fn boot_classes_come_from_the_jdk_then_from_appended_entries() {
    let scratch = Scratch::new();
    let extra = scratch.write("extra.jar", jar(&[("java/lang/Object.class", b"late"), ("acme/A.class", b"a")]));
    let agent = scratch.write("agent.jar", jar(&[("acme/B.class", b"b")]));
    for jdk in Jdk::installed() {
        let overrides = BootOverrides { append: vec![scratch.path("absent.jar"), extra.clone()], ..Default::default() };
        let boot = BootClassPath::open(&jdk, &overrides).unwrap();
        assert!(boot.find(b"java/lang/Object").unwrap().unwrap().bytes.starts_with(CLASS_MAGIC));
        assert_eq!(boot.find(b"acme/A").unwrap().unwrap().origin, Origin::Path(&extra));
        assert!(boot.find(b"acme/B").unwrap().is_none());
        boot.append(&agent);
        assert_eq!(&*boot.find(b"acme/B").unwrap().unwrap().bytes, b"b");
    }
}

#[test]
fn patches_and_prepended_entries_win_over_the_jdk() {
    let scratch = Scratch::new();
    scratch.write("patch/java/lang/Object.class", "patched");
    let patch = vec![scratch.path("patch")];
    let overrides =
        BootOverrides { prepend: patch.clone(), patches: vec![("java.base".into(), patch)], ..Default::default() };
    for jdk in Jdk::installed() {
        let boot = BootClassPath::open(&jdk, &overrides).unwrap();
        assert_eq!(&*boot.find(b"java/lang/Object").unwrap().unwrap().bytes, b"patched");
        assert!(boot.find(b"java/lang/String").unwrap().unwrap().bytes.starts_with(CLASS_MAGIC));
    }
}

#[test]
fn jdk_8_ignores_stray_jars_and_needs_no_release_file() {
    let scratch = Scratch::new();
    let manifest = b"Implementation-Version: 1.8.0_1\n";
    scratch.write("jdk/jre/lib/rt.jar", jar(&[("META-INF/MANIFEST.MF", manifest), ("A.class", b"a")]));
    scratch.write("jdk/jre/lib/stray.jar", jar(&[("B.class", b"b")]));
    let jdk = Jdk::open(scratch.path("jdk/jre")).unwrap();
    assert_eq!((jdk.feature(), jdk.version()), (8, "1.8.0_1"));
    assert!(jdk.root().ends_with("jdk") && jdk.home().ends_with("jdk/jre"));
    let boot = BootClassPath::open(&jdk, &BootOverrides::default()).unwrap();
    assert!(boot.find(b"A").unwrap().is_some() && boot.find(b"B").unwrap().is_none());
}

#[test]
fn a_folder_that_is_no_usable_jdk_is_named_with_the_cause() {
    let scratch = Scratch::new();
    scratch.write("empty/readme", "");
    scratch.write("old/release", "JAVA_VERSION=\"1.7.0_80\"\n");
    scratch.write("gutted/release", "JAVA_VERSION=\"17.0.1\"\n");
    let causes =
        [("absent", "cannot read"), ("empty", "no `release` file"), ("old", "is JDK 1.7.0_80"), ("gutted", "modules")];
    for (folder, cause) in causes {
        let message = Jdk::find(Some(&scratch.path(folder))).unwrap_err().to_string();
        assert!(message.contains(folder) && message.contains(cause), "{message}");
    }
}
