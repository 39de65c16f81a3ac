use std::io::{Cursor, Write};

use phin_classpath::{ClassPath, Manifest, Source};
use zip::write::SimpleFileOptions;

use crate::support::{MANIFEST, Scratch, jar, short_names, text};

#[test]
fn a_folder_serves_only_what_is_inside_it() {
    let scratch = Scratch::new();
    scratch.write("classes/acme/App.class", "app");
    scratch.write("classes/module-info.class", "module");
    scratch.write("Outside.class", "outside");
    let folder = Source::open(scratch.path("classes"), 17).unwrap();
    assert_eq!(folder.class_names().unwrap(), ["acme/App"]);
    assert_eq!(text(&folder, "acme/App").unwrap(), "app");
    let absolute = scratch.path("Outside");
    for name in ["acme/Other", "../Outside", absolute.to_str().unwrap(), "acme/App.class/X", "a\0b", &"x".repeat(999)] {
        assert_eq!(text(&folder, name), None);
    }
}

#[test]
fn a_multi_release_jar_shows_the_newest_variant_that_applies() {
    let scratch = Scratch::new();
    let entries = |manifest: &'static [u8]| {
        jar(&[
            (MANIFEST, manifest),
            ("A.class", b"base"),
            ("META-INF/versions/11/A.class", b"11"),
            ("META-INF/versions/21/A.class", b"21"),
            ("META-INF/versions/21/B.class", b"new"),
        ])
    };
    let path = scratch.write("a.jar", entries(b"multi-release: TRUE\r\n"));
    for (release, contents, names) in [(8, "base", &["A"][..]), (17, "11", &["A"]), (25, "21", &["A", "B"])] {
        let source = Source::open(&path, release).unwrap();
        assert_eq!(text(&source, "A").unwrap(), contents);
        assert_eq!(source.class_names().unwrap(), names);
    }
    let undeclared = Source::open(scratch.write("b.jar", entries(b"Manifest-Version: 1.0\n")), 25).unwrap();
    assert_eq!(text(&undeclared, "A").unwrap(), "base");
}

#[test]
fn jars_may_have_a_script_in_front_a_comment_and_zip64_records() {
    let scratch = Scratch::new();
    for count in [1, 66_000] {
        let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
        writer.set_comment("built on a Friday").unwrap();
        for index in 0..count {
            writer
                .start_file(format!("é/C{index}.class"), SimpleFileOptions::default().large_file(index == 0))
                .unwrap();
            writer.write_all(b"class").unwrap();
        }
        let bytes = [b"#!/bin/sh\nexec java -jar \"$0\"\n", &writer.finish().unwrap().into_inner()[..]].concat();
        let source = Source::open(scratch.write(&format!("my app {count}.jar"), bytes), 17).unwrap();
        assert_eq!(source.class_names().unwrap().len(), count);
        source.evict();
        assert_eq!(text(&source, "é/C0").unwrap(), "class");
    }
}

#[test]
fn manifests_read_the_same_with_any_line_ending_and_fold() {
    for ending in ["\n", "\r\n", "\r"] {
        let lines: [&[u8]; 6] =
            [b"Main-Class: acme.Caf\xC3", b" \xA9 ", b"class-path: a.jar  b", b" .jar", b"", b"Main-Class: no"];
        let manifest = Manifest::parse(&lines.join(ending.as_bytes())).unwrap();
        assert_eq!(manifest.main_class(), Some("acme.Café"));
        assert_eq!(manifest.class_path().collect::<Vec<_>>(), ["a.jar", "b.jar"]);
    }
}

#[test]
fn manifests_that_java_refuses_are_refused_with_the_line() {
    for (text, cause) in [
        ("\u{feff}Main-Class: A\n", "line 1: it starts with a byte-order mark"),
        ("A: b\nMain-Class:A\n", "line 2: expected `Name: value`"),
        (" A: b\n", "line 1: it starts with a space"),
        ("Main Class: A\n", "line 1: an attribute's name"),
    ] {
        let message = Manifest::parse(text.as_bytes()).unwrap_err().to_string();
        assert!(message.starts_with(cause), "{message}");
    }
}

#[test]
fn an_unterminated_manifest_line_is_dropped_as_java_drops_it_and_noted() {
    let scratch = Scratch::new();
    let class_path = ClassPath::open([scratch.write("a.jar", jar(&[(MANIFEST, b"A: b\nMain-Class: App")]))], 17);
    assert_eq!(class_path.sources[0].manifest().unwrap().main_class(), None);
    assert!(class_path.ignored[0].to_string().contains("line 2: it has no line ending"));
}

#[test]
fn manifest_class_paths_are_followed_depth_first_and_once() {
    let scratch = Scratch::new();
    let with = |name, references: &str| {
        scratch.write(name, jar(&[(MANIFEST, format!("Class-Path: {references}\n").as_bytes())]))
    };
    let app = with("app.jar", "lib/a%20b.jar absent.jar http://localhost/x.jar conf/ lib last.jar");
    with("lib/a b.jar", "inner.jar ../app.jar");
    with("lib/inner.jar", "inner.jar");
    let last = scratch.write("last.jar", jar(&[("A.class", b"last")]));
    scratch.write("conf/A.class", "conf");

    let class_path = ClassPath::open([app, last, scratch.path("typo.jar")], 17);
    assert_eq!(short_names(&class_path), ["app.jar", "a b.jar", "inner.jar", "conf", "last.jar"]);
    assert_eq!(&*class_path.find_class("A").unwrap().unwrap().1, b"conf");
    assert_eq!(class_path.ignored.len(), 2);
    assert!(matches!(&class_path.errors[..], [error] if error.is_absent() && error.file().ends_with("typo.jar")));
}

#[test]
fn a_wildcard_is_the_jars_directly_in_its_folder() {
    let scratch = Scratch::new();
    for name in ["lib/a.jar", "lib/B.JAR", "lib/c.zip", "lib/deeper/d.jar"] {
        scratch.write(name, jar(&[]));
    }
    let class_path = ClassPath::parse(scratch.path("lib/*"), 17);
    let mut names = short_names(&class_path);
    names.sort_unstable();
    assert_eq!(names, ["B.JAR", "a.jar"]);
}

#[test]
fn a_shaded_jar_has_the_coordinates_that_it_is_named_after() {
    let scratch = Scratch::new();
    let bytes = jar(&[
        ("META-INF/maven/x/guard/pom.properties", b"groupId=x\nartifactId=guard\nversion=1\n"),
        (
            "META-INF/maven/acme/shop/pom.properties",
            b"#Generated\r\nversion=2.1\r\ngroupId=acme\r\nartifactId=shop\r\n",
        ),
    ]);
    let coordinates = |name| Source::open(scratch.write(name, &bytes), 17).unwrap().coordinates();
    assert_eq!(coordinates("shop-2.1.jar").unwrap().to_string(), "acme:shop:2.1");
    assert_eq!(coordinates("bundle.jar"), None);
}

#[test]
fn class_path_entries_are_urls() {
    let scratch = Scratch::new();
    let paths = ["a b.jar", "c.jar", "d.jar", "e.jar", "f.jar"].map(|name| scratch.write(name, jar(&[])));
    let urls = format!("a%20b.jar absent/../c.jar d.jar#part\n  file://localhost{} f.jar/", paths[3].display());
    let launcher = scratch.write("launcher.jar", jar(&[(MANIFEST, format!("Class-Path: {urls}\n").as_bytes())]));
    let class_path = ClassPath::open([launcher], 17);
    assert_eq!(short_names(&class_path), ["launcher.jar", "a b.jar", "c.jar", "d.jar", "e.jar"]);
    assert!(class_path.errors.is_empty());
}

#[test]
fn a_manifest_is_refused_for_a_fault_after_its_main_section() {
    let long = format!("Title: {}\n", "x".repeat(600));
    for (text, problem) in
        [("Title: a\n\nMain-Class: App\n", "line 3: after an empty line"), (&long, "line 1: it is too long")]
    {
        let message = phin_classpath::Manifest::parse(text.as_bytes()).unwrap_err().to_string();
        assert!(message.starts_with(problem), "{message}");
    }
}
