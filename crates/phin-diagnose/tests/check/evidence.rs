//! What the jars declare decides how much must be known of the way to a problem.

use std::fs;
use std::path::PathBuf;

use phin_diagnose::{Evidence, Options, Report, Resolved, Severity};
use phin_testkit::{Entries, jar};

use crate::support::{Scratch, check, compiled, errors, listed};

const OLD_CODEC: &str = "package codec; public class Codec { public static void old() {} }";
const NEW_CODEC: &str = "package codec; public class Codec { public static void fresh() {} }";
const ON_CODEC: &str =
    "<dependency><groupId>acme</groupId><artifactId>codec</artifactId><version>2.1</version></dependency>";

/// A project beside its own Maven repository. Its program calls `web.Web.start`.
struct Build {
    scratch: Scratch,
    class_path: Vec<PathBuf>,
    web: Entries,
}

impl Build {
    /// `members` are those of `Web`, which is compiled against the new codec.
    fn new(members: &str) -> Self {
        let web = format!("package web; public class Web {{ static boolean isOn; {members} }}");
        let app = "class App { public static void main(String[] args) { web.Web.start(); } }";
        let mut web = compiled(&[("Codec.java", NEW_CODEC), ("Web.java", &web), ("App.java", app)], &[]);
        let scratch = Scratch::new();
        let classes = scratch.file("shop/target/classes/App.class", web.remove("App.class").unwrap());
        web.remove("codec/Codec.class");
        Self { class_path: vec![classes.parent().unwrap().into()], scratch, web }
    }

    fn publish(&mut self, artifact: &str, version: &str, pom: &str, entries: Entries) -> &mut Self {
        let stem = format!("repository/acme/{artifact}/{version}/{artifact}-{version}");
        let identity =
            format!("<groupId>acme</groupId><artifactId>{artifact}</artifactId><version>{version}</version>");
        self.scratch.file(&format!("{stem}.pom"), format!("<project>{identity}{pom}</project>"));
        self.class_path.push(self.scratch.file(&format!("{stem}.jar"), jar(entries).unwrap()));
        self
    }

    fn web(&mut self, dependency: &str) -> &mut Self {
        self.publish("web", "1.0", &format!("<dependencies>{dependency}</dependencies>"), self.web.clone())
    }

    fn old_codec(&mut self, version: &str) -> &mut Self {
        self.publish("codec", version, "", compiled(&[("Codec.java", OLD_CODEC)], &[]))
    }

    fn options(&self) -> Options {
        Options { class_path: std::env::join_paths(&self.class_path).ok(), ..Options::default() }
    }

    fn report(&self) -> Report {
        check(&self.options())
    }

    fn verdict(&self) -> (Severity, Evidence) {
        let report = self.report();
        (report.findings[0].severity, report.findings[0].evidence)
    }
}

const UNCALLED: &str = "public static void start() {} public void later() { codec.Codec.fresh(); }";
const BEHIND_A_BRANCH: &str = "public static void start() { if (!isOn) return; codec.Codec.fresh(); }";
const AT_ONCE: &str = "public static void start() { codec.Codec.fresh(); }";

fn optional() -> String {
    ON_CODEC.replace("</version>", "</version><optional>true</optional>")
}

#[test]
fn version_skew_is_an_error_in_code_that_looks_unreachable() {
    for (version, expected) in [
        ("2.0", (Severity::Error, Evidence::OlderVersion)),
        ("3.0", (Severity::Error, Evidence::NewerMajorVersion)),
        ("2.2", (Severity::Warning, Evidence::OtherVersion)),
        ("2.1", (Severity::Note, Evidence::AsBuilt)),
    ] {
        assert_eq!(Build::new(UNCALLED).web(ON_CODEC).old_codec(version).verdict(), expected, "{version}");
    }
}

#[test]
fn an_undeclared_library_that_does_not_fit_matters_only_where_it_is_reached() {
    assert_eq!(Build::new(UNCALLED).web("").old_codec("2.0").verdict(), (Severity::Note, Evidence::Mismatch));
    assert_eq!(Build::new(BEHIND_A_BRANCH).web("").old_codec("2.0").verdict(), (Severity::Error, Evidence::Mismatch));
}

#[test]
fn a_table_of_an_undeclared_librarys_classes_may_have_gaps() {
    let verdict = |usage: &str| {
        let mut build = Build::new(&format!("public static void start() {{ if (isOn) System.out.println({usage}); }}"));
        build
            .web("")
            .publish("codec", "3", "", compiled(&[("Other.java", "package codec; class Other {}")], &[]))
            .verdict()
    };
    assert_eq!(verdict("codec.Codec.class"), (Severity::Warning, Evidence::Mismatch));
    assert_eq!(verdict("new codec.Codec()"), (Severity::Error, Evidence::Mismatch));
}

/// `Web` needs a package of the new codec, behind a branch.
fn needing_a_new_package() -> Build {
    let mut build = Build::new(UNCALLED);
    let web = "package web; public class Web { static boolean isOn; public static void start() { if (isOn) new codec.fast.Table(); } }";
    build.web = compiled(&[("Web.java", web), ("Table.java", "package codec.fast; public class Table {}")], &[]);
    build.web.remove("codec/fast/Table.class");
    build
}

#[test]
fn a_package_is_missed_in_a_library_of_unknown_version_unless_an_absent_one_could_have_it() {
    let unknown = ON_CODEC.replace("2.1", "${set.by.a.parent}");
    let verdict = |dependencies: &str| needing_a_new_package().web(dependencies).old_codec("2.0").verdict();
    assert_eq!(verdict(&unknown), (Severity::Error, Evidence::OtherVersion));
    assert_eq!(verdict(&(unknown + &optional().replace("codec", "extras"))).0, Severity::Warning);
}

#[test]
fn a_package_is_missed_in_a_library_that_is_older_than_another_asks_for() {
    let mut build = needing_a_new_package();
    assert_eq!(build.web("").old_codec("2.0").verdict(), (Severity::Warning, Evidence::Optional));
    build.publish("starter", "1.0", &format!("<dependencies>{ON_CODEC}</dependencies>"), Entries::new());
    assert_eq!(build.verdict(), (Severity::Error, Evidence::Mismatch));
}

#[test]
fn a_broad_handler_guards_skew_only_near_the_call() {
    let chain = "static void route() { serve(); } static void serve() { codec.Codec.fresh(); }";
    let start = |callee| format!("public static void start() {{ try {{ {callee}; }} catch (Throwable e) {{}} }}");
    let severity = |members: String| Build::new(&members).web(ON_CODEC).old_codec("2.0").verdict().0;
    assert_eq!(severity(start("codec.Codec.fresh()")), Severity::Warning);
    assert_eq!(severity(start("route()") + chain), Severity::Error);
    assert_eq!(severity(start("route()").replace("Throwable", "NoSuchMethodError") + chain), Severity::Warning);
}

#[test]
fn an_absent_library_is_an_error_if_it_is_needed_or_called_at_once() {
    assert_eq!(Build::new(UNCALLED).web(ON_CODEC).verdict(), (Severity::Error, Evidence::Required));
    for declaration in [&optional(), &ON_CODEC.replace("</version>", "</version><scope>provided</scope>"), ""] {
        assert_eq!(Build::new(BEHIND_A_BRANCH).web(declaration).verdict(), (Severity::Warning, Evidence::Optional));
    }
    assert_eq!(Build::new(AT_ONCE).web(&optional()).verdict(), (Severity::Error, Evidence::Optional));
}

#[test]
fn a_library_that_excludes_a_dependency_vouches_for_that() {
    let exclusion =
        "<exclusions><exclusion><groupId>acme</groupId><artifactId>codec</artifactId></exclusion></exclusions>";
    let on_web = format!("<groupId>acme</groupId><artifactId>web</artifactId><version>1.0</version>{exclusion}");
    let starter = format!("<dependencies><dependency>{on_web}</dependency></dependencies>");
    let mut build = Build::new(BEHIND_A_BRANCH);
    build.publish("starter", "1.0", &starter, Entries::new()).web(ON_CODEC);
    assert_eq!(build.verdict(), (Severity::Warning, Evidence::Optional));
}

#[test]
fn a_library_that_was_built_with_both_versions_vouches_for_them() {
    let both = ON_CODEC.replace("codec", "web").replace("2.1", "1.0") + &ON_CODEC.replace("2.1", "3.0");
    let mut build = Build::new(UNCALLED);
    build.publish("starter", "1.0", &format!("<dependencies>{both}</dependencies>"), Entries::new());
    assert_eq!(build.web(ON_CODEC).old_codec("3.0").verdict(), (Severity::Warning, Evidence::OtherVersion));
}

#[test]
fn a_conflict_names_both_versions_the_way_in_and_the_line_to_change() {
    let mut build = Build::new(AT_ONCE);
    let managed = ON_CODEC.replace("2.1", "${codec.version}");
    let parent = format!(
        "<properties><codec.version>2.1</codec.version></properties>\
         <dependencyManagement><dependencies>{managed}</dependencies></dependencyManagement>"
    );
    build.publish("parent", "7", &parent, Entries::new()).class_path.pop();
    let on_web = ON_CODEC.replace("codec", "web").replace("2.1", "1.0");
    let web = format!(
        "<parent><groupId>acme</groupId><artifactId>parent</artifactId><version>7</version></parent>\
         <dependencies>{}</dependencies>",
        ON_CODEC.replace("<version>2.1</version>", "")
    );
    let classes = build.web.clone();
    build.publish("starter", "3", &format!("<dependencies>{on_web}</dependencies>"), Entries::new());
    build.publish("web", "1.0", &web, classes).old_codec("2.0");
    let pom = build
        .scratch
        .file("shop/pom.xml", "<project>\n<!-- <artifactId>codec</artifactId> -->\n<artifactId>codec</artifactId>");

    let finding = build.report().findings.swap_remove(0);
    assert_eq!(finding.headline().unwrap(), "acme:web:1.0 was built for acme:codec 2.1, but 2.0 is on the class path.");
    assert_eq!(finding.fix, "Use acme:codec 2.1 or later.");
    let conflict = finding.conflict.unwrap();
    assert_eq!(conflict.wanted_through, ["acme:starter:3", "acme:web:1.0"]);
    assert_eq!(conflict.declared_at.map(|it| (it.file, it.line)), Some((pom, 3)));

    let trail = vec!["acme:legacy:9".to_owned(), "acme:codec:2.0".to_owned()];
    let resolved = vec![Resolved { file: build.class_path[3].clone(), trail: trail.clone() }];
    let finding = check(&Options { resolved, ..build.options() }).findings.swap_remove(0);
    assert_eq!(finding.conflict.unwrap().found_through, trail);
}

#[test]
fn a_method_lost_from_a_superclass_is_its_jars_fault() {
    let mut build = Build::new("static class Own extends codec.Codec {} public static void start() { Own.fresh(); }");
    let report = build.web("").old_codec("2.0").report();
    assert!(report.findings[0].fix.starts_with("Replace acme:codec:2.0 with"), "{}", report.findings[0].fix);
}

#[test]
fn a_pom_in_gradles_cache_is_found() {
    let mut build = Build::new(UNCALLED);
    let jar = build.web(ON_CODEC).class_path.pop().unwrap();
    build.scratch.file("cache/acme/web/1.0/5e1f/web-1.0.pom", fs::read(jar.with_extension("pom")).unwrap());
    let cached = build.scratch.file("cache/acme/web/1.0/a07c/web-1.0.jar", fs::read(jar).unwrap());
    build.class_path.push(cached);
    assert_eq!(build.old_codec("2.0").verdict(), (Severity::Error, Evidence::OlderVersion));
}

#[test]
fn spring_reaches_the_configurations_whose_class_conditions_hold() {
    let condition = "package org.springframework.boot.autoconfigure.condition; import java.lang.annotation.*; \
        @Retention(RetentionPolicy.RUNTIME) public @interface ConditionalOnClass { String[] name(); }";
    let loader = "package org.springframework.core.io.support; public class SpringFactoriesLoader {}";
    let configuration = |name: &str, needed: &str| {
        let condition =
            format!("@org.springframework.boot.autoconfigure.condition.ConditionalOnClass(name = \"{needed}\")");
        format!("{condition} class {name} {{ @Deprecated void bean() {{ codec.Codec.fresh(); }} }}")
    };
    let web = format!(
        "package web; public class Web {{ public static void start() {{ \
         new org.springframework.core.io.support.SpringFactoriesLoader(); }} }} {} {}",
        configuration("Web$Held", "codec.Codec"),
        configuration("RuledOut", "mail.Session"),
    );
    let sources = [
        ("ConditionalOnClass.java", condition),
        ("SpringFactoriesLoader.java", loader),
        ("Codec.java", NEW_CODEC),
        ("Web.java", &web),
    ];
    let mut build = Build::new(UNCALLED);
    build.web = compiled(&sources, &[]);
    build.web.remove("codec/Codec.class");
    build.web.insert(
        "META-INF/spring.factories".into(),
        "acme.Configuration=\\\r\n  web.Web.Held,\\\r\n  web.RuledOut".into(),
    );
    let report = build.web("").old_codec("2.0").report();
    assert_eq!(errors(&report), ["NoSuchMethodError web.Web$Held codec.Codec"]);
    assert_eq!(listed(&report, Severity::Note), ["NoSuchMethodError web.RuledOut codec.Codec"]);
}
