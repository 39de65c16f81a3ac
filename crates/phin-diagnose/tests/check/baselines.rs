//! Known errors.

use phin_diagnose::{Baseline, Options};

use crate::support::{Scratch, check, errors, files_of, inputs, jar_of, options};

#[test]
fn a_baseline_outlives_new_jar_names_and_lets_new_errors_through() {
    let (scratch, known) = (Scratch::new(), options("scenarios"));
    let text = Baseline::of(&check(&known)).to_string();
    let baseline: Baseline = format!("\u{feff}{}", text.replace('\n', "\r\n")).parse().unwrap();
    let bumped = inputs([jar_of("scenarios", "app"), scratch.jar("kit-2.1.jar", files_of("scenarios", "kit-2.0", ""))]);
    let mut report =
        check(&Options { mains: vec![known.mains[0].clone(), "quince.app.Changes$ClassNowAbstract".into()], ..bumped });
    baseline.apply(&mut report);
    assert_eq!((report.baselined, errors(&report).len()), (1, 1));
    assert!(errors(&report)[0].starts_with("InstantiationError"));
}

#[test]
fn an_anonymous_class_is_known_whatever_its_number() {
    let mut report =
        check(&Options { mains: vec!["quince.app.Changes$SuperclassNowFinal".into()], ..options("scenarios") });
    let baseline = Baseline::of(&report);
    report.findings[0].from = "quince.app.Changes$SuperclassNowFinal$12".into();
    baseline.apply(&mut report);
    assert_eq!(report.baselined, 1);
}

#[test]
fn other_text_is_refused_by_line() {
    assert!("# fine\n{\"version\": 1}\n".parse::<Baseline>().unwrap_err().to_string().starts_with("line 2 is not"));
}

#[test]
fn comments_are_kept_and_stale_lines_are_reported() {
    let mut report = check(&options("method-only-in-newer-version"));
    let entry = report.findings[0].fingerprint();
    let text = format!("{entry}\t# until guard 2.0\r\nNoSuchFieldError acme.Job$# acme.Gone size:I # mended\r\n");
    let baseline: Baseline = text.parse().unwrap();
    assert!(
        Baseline::of(&report)
            .with_comments_of(&baseline)
            .to_string()
            .ends_with(&format!("{entry}  # until guard 2.0\n"))
    );
    baseline.apply(&mut report);
    assert_eq!((report.baselined, report.stale), (1, vec![(2, "NoSuchFieldError acme.Job$# acme.Gone size:I".into())]));
}
