//! `phin inspect`, on `fixtures/inspect` and on the JDK's own classes.

use std::fs;
use std::path::Path;

use phin_classfile::{ClassFile, Opcode, write};
use phin_classpath::Jdk;
use phin_testkit::{End, Outcome, Vm};
use serde_json::{Value, json};

use crate::harness::{classes, jdks, run};

fn jdk() -> &'static Jdk {
    jdks(17).last().unwrap()
}

fn inspect_in(folder: &Path, arguments: &[&str]) -> Outcome {
    let mut command = Vm::clean_command(env!("CARGO_BIN_EXE_phin"), jdk().root());
    run(command.arg("inspect").args(arguments).current_dir(folder))
}

fn inspect(arguments: &[&str]) -> Outcome {
    inspect_in(&classes("inspect/Shapes", jdk()), arguments)
}

fn as_json(arguments: &[&str]) -> Value {
    serde_json::from_str(&inspect(&[arguments, &["--format", "json"]].concat()).succeeded().unwrap().stdout).unwrap()
}

#[track_caller]
fn assert_shows(outcome: &Outcome, status: i32, parts: &[&str]) {
    let all = format!("{}{}", outcome.stdout, outcome.stderr);
    assert_eq!(outcome.end, End::Status(status), "{all}");
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    parts.iter().for_each(|part| assert!(words(&all).contains(&words(part)), "no {part:?} in\n{all}"));
}

/// Inspects a changed copy of `Circle`, with the other classes on the class path.
fn inspect_changed(change: impl FnOnce(&mut write::Class), options: &[&str]) -> Outcome {
    let (folder, originals) = (tempfile::tempdir().unwrap(), classes("inspect/Shapes", jdk()));
    let bytes = fs::read(originals.join("Shapes$Circle.class")).unwrap();
    let mut class = write::Class::from(&ClassFile::parse(&bytes).unwrap());
    change(&mut class);
    fs::write(folder.path().join("Changed.class"), class.to_bytes().unwrap()).unwrap();
    inspect_in(folder.path(), &[&["Changed.class", "-cp", originals.to_str().unwrap()], options].concat())
}

#[test]
fn shows_declarations_and_attributes_as_source_would() {
    let shown = [
        "extends Shapes$Shape",
        "@Shapes$Drawn(mark = 'o', with = {int[].class, void.class})",
        "static final long SERIAL descriptor J ConstantValue: 7L",
        "static Shapes$Shape parse(java.lang.String)",
        "Exceptions: java/io/IOException",
    ];
    assert_shows(&inspect(&["Shapes$Circle.class"]), 0, &shown);
    assert_shows(
        &inspect(&["Shapes$Point"]),
        0,
        &["name labels, descriptor Ljava/util/List;", "path [TypeArgument(0)]"],
    );
}

#[test]
fn instructions_are_those_that_javap_shows() {
    let subject = "java.util.regex.Pattern";
    let javap = run(Vm::clean_command(jdk().tool("javap"), jdk().root()).args(["-c", "-p", subject])).stdout;
    let expected = javap.lines().filter_map(|line| {
        let (bci, rest) = line.trim().split_once(": ")?;
        let mnemonic = rest.split(' ').next().filter(|word| word.starts_with(char::is_alphabetic))?;
        Some(format!("{} {}", bci.parse::<u32>().ok()?, mnemonic.replace("iinc_w", "wide iinc")))
    });
    let report = as_json(&[subject, "--code"]);
    let bodies =
        report["methods"].as_array().unwrap().iter().filter_map(|method| method["code"]["instructions"].as_array());
    let found: Vec<_> =
        bodies.flatten().map(|it| format!("{} {}", it["bci"], it["opcode"].as_str().unwrap())).collect();
    assert!(found.len() > 5000);
    assert_eq!(found, expected.collect::<Vec<_>>());
}

#[test]
fn frames_follow_an_object_through_its_construction() {
    let report = as_json(&["Shapes$Circle.class", "--frames"]);
    let parse = report["methods"].as_array().unwrap().iter().find(|method| method["name"] == "parse").unwrap();
    let instructions = parse["code"]["instructions"].as_array().unwrap();
    let call = instructions.iter().position(|it| it["opcode"] == "invokespecial").unwrap();
    assert_eq!(instructions[call]["stack"], json!(["uninitialized 11", "uninitialized 11"]));
    assert_eq!(instructions[call + 1]["locals"], json!(["java/lang/String"]));
    assert_eq!(parse["code"]["handlers"][0]["catches"], "java/lang/RuntimeException");
}

#[test]
fn layout_has_inherited_fields_and_says_which_code_a_call_runs() {
    let table = "Interface table for Shapes$Measured 0 Shapes$Circle.area()D 1 Shapes$Measured.isEmpty()Z";
    assert_shows(
        &inspect(&["Shapes$Circle", "--layout"]),
        0,
        &["12 1 Shapes$Shape.layer:B", "16 8 Shapes$Circle.radius:D", table],
    );
    let vtable = &as_json(&["Shapes$Shape", "--layout"])["layout"]["vtable"];
    let unimplemented: Vec<_> = vtable.as_array().unwrap().iter().filter(|entry| entry["class"].is_null()).collect();
    assert_eq!((unimplemented.len(), &unimplemented[0]["method"]), (1, &json!("area()D")));
}

#[test]
fn a_verification_error_is_shown_at_its_instruction() {
    let outcome = inspect_changed(
        |class| *class.methods[1].code_mut().unwrap().bytes.last_mut().unwrap() = Opcode::LRETURN.0,
        &["--frames"],
    );
    assert_shows(
        &outcome,
        1,
        &["// stack [double, 2nd] 13: lreturn ^ VerifyError: Bad type on operand stack", "(in area()D)"],
    );
}

#[test]
fn a_class_that_a_jvm_would_refuse_is_still_shown() {
    let malformed = inspect_changed(|class| class.fields.push(class.fields[0].clone()), &["--pool", "--layout"]);
    assert_shows(&malformed, 1, &["Constant pool", "ClassFormatError: Duplicate field name \"SERIAL\""]);
    let orphan = inspect_changed(|class| class.super_class = Some(class.pool.class("Absent")), &["--layout"]);
    assert_shows(&orphan, 1, &["extends Absent", "NoClassDefFoundError"]);
}

#[test]
fn a_class_loads_from_a_folder_that_cannot_be_listed() {
    let (folder, originals) = (tempfile::tempdir().unwrap(), classes("inspect/Shapes", jdk()));
    for file in fs::read_dir(originals).unwrap().flatten() {
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    // Following this link fails, for root too.
    std::os::unix::fs::symlink("x".repeat(300), folder.path().join("unrelated")).unwrap();
    let outcome = inspect_in(folder.path(), &["Shapes$Circle", "--layout", "--frames"]);
    assert_shows(&outcome, 0, &["Shapes$Shape.layer:B", "// stack"]);
}

#[test]
fn names_cannot_steer_the_terminal() {
    let outcome =
        inspect_changed(|class| class.fields[0].name = class.pool.utf8("a\u{1b}c\nErrors"), &["--pool", "--layout"]);
    assert_shows(&outcome, 0, &["a\\u{1b}c\\u{a}Errors"]);
    assert!(!outcome.stdout.contains('\u{1b}'));
}

#[test]
fn a_small_class_cannot_ask_for_an_endless_report() {
    let outcome = inspect_changed(
        |class| {
            let long = class.pool.class(&"a".repeat(60_000));
            class.attributes.push(write::Attribute::indices(&mut class.pool, "NestMembers", &[long; 60_000]).unwrap());
        },
        &[],
    );
    assert_shows(&outcome, 2, &["cannot show Changed.class: the report would exceed 256 MiB"]);
}

#[test]
fn what_cannot_be_inspected_is_named_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("Cut.class"), [0xca, 0xfe, 0xba, 0xbe, 0, 0]).unwrap();
    fs::write(folder.path().join("app.jar"), "").unwrap();
    for (subject, message) in [
        ("Cut.class", "cannot read Cut.class: the data ends too soon (at byte 6)"),
        ("Absent.class", "cannot read Absent.class: No such file"),
        ("acme.Absent", "there is no class acme.Absent in JDK"),
        ("app.jar", "use -cp app.jar CLASS"),
    ] {
        assert_shows(&inspect_in(folder.path(), &[subject]), 2, &[message]);
    }
}
