//! The applications: their pinned releases, and what each is made to do.
//!
//! Each server runs inside its driver, which binds the loopback address, sends its requests and stops it.

use std::collections::BTreeSet;
use std::fs;
use std::ops::RangeInclusive;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use phin_testkit::Vm;

use super::Trial;
use crate::{maven, shell};

pub struct App {
    pub name: &'static str,
    /// Its folder in `fixtures/apps`.
    pub folder: &'static str,
    /// Whether it is quick enough for every CI run.
    pub is_quick: bool,
    pub releases: RangeInclusive<u32>,
    pub artifacts: &'static [&'static str],
    /// Runs it, and gives the text that both VMs must agree on.
    pub run: fn(&mut Trial<'_>) -> Result<String>,
}

const fn app(name: &'static str, artifacts: &'static [&'static str], run: fn(&mut Trial<'_>) -> Result<String>) -> App {
    App { name, folder: name, is_quick: false, releases: 17..=25, artifacts, run }
}

const MAVEN: &[&str] = &["org.apache.maven:apache-maven:3.9.11:bin:tar.gz"];
const TOMCAT: &[&str] = &["org.apache.tomcat.embed:tomcat-embed-jasper:10.1.42"];
const TOMCAT_9: &[&str] = &["org.apache.tomcat.embed:tomcat-embed-jasper:9.0.106"];
const JACOCO: &[&str] = &["org.jacoco:org.jacoco.agent:0.8.14:runtime", "org.jacoco:org.jacoco.cli:0.8.14:nodeps"];
const COMMONS_LANG: &[&str] = &[
    "org.apache.commons:commons-lang3:3.17.0",
    "org.apache.commons:commons-lang3:3.17.0:tests",
    "org.apache.commons:commons-text:1.12.0",
    "org.easymock:easymock:5.4.0",
    "org.hamcrest:hamcrest:3.0",
    "org.junit.jupiter:junit-jupiter:5.11.0",
    "org.junit.platform:junit-platform-launcher:1.11.0",
    "org.junit-pioneer:junit-pioneer:1.9.1",
];

pub const APPS: &[App] = &[
    app("maven", MAVEN, maven_build),
    app("tomcat", TOMCAT, redeploy),
    App { folder: "tomcat", releases: 8..=11, ..app("tomcat-9", TOMCAT_9, redeploy) },
    App { folder: "tomcat", ..app("tomcat-leak", TOMCAT, leak) },
    app("spring-boot", &[], spring_boot),
    app("spring-tests", MAVEN, maven_build),
    app("jdb", &[], jdb),
    app("jshell", &[], jshell),
    App {
        is_quick: true,
        ..app("groovy", &["org.apache.groovy:groovy:4.0.27"], |it| {
            it.output(".", &["groovy.ui.GroovyMain", "report.groovy"])
        })
    },
    App {
        is_quick: true,
        ..app("clojure", &["org.clojure:clojure:1.12.0"], |it| it.output(".", &["clojure.main", "bank.clj"]))
    },
    app("kotlin", &["org.jetbrains.kotlin:kotlin-compiler-embeddable:2.2.20"], kotlin),
    app("scala", &["org.scala-lang:scala-compiler:2.13.17"], scala),
    App {
        is_quick: true,
        ..app("h2", &["com.h2database:h2:2.3.232"], |it| {
            Ok(it.driver(&["Ledger", "write"])? + &it.driver(&["Ledger", "read"])?)
        })
    },
    App { is_quick: true, ..app("sqlite", &["org.xerial:sqlite-jdbc:3.47.1.0"], |it| it.driver(&["Library"])) },
    App { is_quick: true, ..app("https", &[], https) },
    App { is_quick: true, ..app("jacoco", JACOCO, jacoco) },
    App { is_quick: true, ..app("mockito", &["org.mockito:mockito-core:5.20.0"], |it| it.driver(&["Mocks"])) },
    app("opentelemetry", &["io.opentelemetry.javaagent:opentelemetry-javaagent:2.20.1"], open_telemetry),
    app("micrometer", &["io.micrometer:micrometer-core:1.13.6"], |it| it.driver(&["-Xmx256m", "Meters"])),
    app("heap-dump", &["org.gridkit.jvmtool:hprof-heap:0.16"], |it| it.driver(&["Autopsy"])),
    App { releases: 21..=25, ..app("lucene", &["org.apache.lucene:lucene-core:10.2.1"], |it| it.driver(&["Search"])) },
    App {
        releases: 22..=25,
        ..app("jline", &["org.jline:jline:3.29.0"], |it| it.driver(&["--enable-native-access=ALL-UNNAMED", "Prompt"]))
    },
    app("commons-lang", COMMONS_LANG, |it| it.driver(&["@options", "Suite"])),
];

/// Maven compiles a project and tests it in a forked VM. One of the tests asserts which VM that is.
fn maven_build(it: &mut Trial<'_>) -> Result<String> {
    let distribution = it.prepared("distribution", |folder| {
        let mut tar = Command::new("tar");
        tar.args(["--extract", "--strip-components=1", "--file"]).arg(it.libraries.join("apache-maven-bin.tar.gz"));
        shell::check(tar.current_dir(folder))
    })?;
    // One run with the network fetches the plug-ins, so that the measured ones need none.
    it.maven_project("test")?;
    let mut maven = Vm::clean_command(distribution.join("bin/mvn"), &it.vm.home(it.jdk, &it.folder.join("home"))?);
    maven.env("EXPECTED_VM", it.vm.name()).args(["--batch-mode", "--offline", &maven::repository_option(), "test"]);
    let log = it.step(&mut maven)?.stdout;
    Ok(log.lines().rfind(|line| line.contains("Tests run:")).unwrap_or_default().into())
}

/// Flat memory is asked of phin alone, because HotSpot's compilers make its own grow by chance.
fn redeploy(it: &mut Trial<'_>) -> Result<String> {
    const MAX_GROWTH_KILOBYTES: i64 = 16 * 1024;
    let outcome = it.step(it.java(it.classes()?).args(["-Xmx96m", "Redeploy", "50"]))?;
    let growth = outcome.stderr.lines().find_map(|line| line.strip_prefix("KB of growth in the second half: "));
    let growth: i64 = growth.context("the driver did not tell its growth")?.parse()?;
    ensure!(*it.vm == Vm::HotSpot || growth < MAX_GROWTH_KILOBYTES, "memory grew by {growth} KB in 25 redeployments");
    Ok(outcome.stdout)
}

/// The application leaves itself in a static field of the server, and `--diagnose` must name that field.
fn leak(it: &mut Trial<'_>) -> Result<String> {
    let is_phin = *it.vm != Vm::HotSpot;
    let mut command = it.java(it.classes()?);
    let outcome = it.step(command.args(is_phin.then_some("--diagnose")).args(["Redeploy", "3", "leak"]))?;
    ensure!(!is_phin || outcome.stderr.contains("FORGOTTEN_LISTENERS"), "--diagnose does not name the leak");
    Ok(outcome.stdout)
}

fn spring_boot(it: &mut Trial<'_>) -> Result<String> {
    let jar = it.maven_project("package")?.join("target/shop.jar");
    if *it.vm != Vm::HotSpot {
        let mut check = it.vm.command(it.jdk);
        let verdict = phin_testkit::run(check.arg("check").arg(&jar), std::time::Duration::from_secs(300))?;
        ensure!(verdict.end == phin_testkit::End::Status(0), "`phin check` refuses the jar:\n{}", verdict.last_words());
    }
    Ok(it.step(it.vm.command(it.jdk).arg("-jar").arg(jar))?.stdout)
}

/// A tool of the VM's home, which starts a second VM from there.
fn tool(it: &Trial<'_>, name: &str) -> Result<std::path::PathBuf> {
    Ok(it.vm.home(it.jdk, &it.folder.join("home"))?.join("bin").join(name))
}

/// `jdb` launches a program and is given commands, each when it has answered the one before.
fn jdb(it: &mut Trial<'_>) -> Result<String> {
    let classes = it.prepared("classes", |out| {
        phin_testkit::javac(it.jdk, out, ["-g".into()].into_iter().chain(phin_testkit::sources_in(&it.folder)?))
    })?;
    let mut typist = Vm::HotSpot.command(it.jdk);
    typist.arg("-cp").arg(&classes).arg("Typist").arg(tool(it, "jdb")?).arg("-classpath").arg(&classes).arg("Invoice");
    checked_for_vm(it, &mut typist)
}

/// The default engine runs the snippets in a second VM, under a debugger. Changing a method redefines its class there.
fn jshell(it: &mut Trial<'_>) -> Result<String> {
    let mut jshell = Vm::clean_command(tool(it, "jshell")?, it.jdk.root());
    checked_for_vm(it, jshell.args(["-J-Djava.util.prefs.userRoot=.", "session.jsh"]))
}

/// The command's output, which must show the name of the VM in one line. That line is left out.
fn checked_for_vm(it: &mut Trial<'_>, command: &mut Command) -> Result<String> {
    let output = it.step(command)?.stdout;
    let (own, others): (Vec<&str>, Vec<&str>) = output.lines().partition(|line| line.contains(it.vm.name()));
    ensure!(own.len() == 1, "the program has not run on {}:\n{output}", it.vm.name());
    Ok(others.join("\n"))
}

fn kotlin(it: &mut Trial<'_>) -> Result<String> {
    let mut compiler = it.java(".");
    compiler.args([
        "org.jetbrains.kotlin.cli.jvm.K2JVMCompiler",
        "-no-stdlib",
        "-no-reflect",
        "-d",
        "out",
        "Shapes.kt",
    ]);
    it.step(compiler.arg("-classpath").arg(it.libraries.join("kotlin-stdlib.jar")))?;
    it.output("out", &["ShapesKt"])
}

fn scala(it: &mut Trial<'_>) -> Result<String> {
    it.output(".", &["scala.tools.nsc.Main", "-usejavacp", "-d", "out.jar", "Calculator.scala"])?;
    it.output("out.jar", &["Calculator"])
}

fn https(it: &mut Trial<'_>) -> Result<String> {
    let keys = it.prepared("keys", |folder| {
        let options = "-genkeypair -keyalg EC -dname CN=localhost -ext SAN=ip:127.0.0.1 -validity 9999 \
                       -keystore keys.p12 -storepass fixture";
        shell::check(Command::new(it.jdk.tool("keytool")).args(options.split_whitespace()).current_dir(folder))
    })?;
    it.driver(&["Secure", &keys.join("keys.p12").to_string_lossy()])
}

/// The agent instruments a program as it loads. The result is the program's output and its coverage.
fn jacoco(it: &mut Trial<'_>) -> Result<String> {
    let agent =
        format!("-javaagent:{}=destfile=coverage.exec", it.libraries.join("org.jacoco.agent-runtime.jar").display());
    let output = it.driver(&[&agent, "Grades"])?;
    let mut report = it.vm.command(it.jdk);
    report.arg("-jar").arg(it.libraries.join("org.jacoco.cli-nodeps.jar"));
    it.step(report.args(["report", "coverage.exec", "--csv", "coverage.csv", "--classfiles"]).arg(it.classes()?))?;
    Ok(output + &fs::read_to_string(it.folder.join("coverage.csv"))?)
}

/// The agent retransforms the JDK's classes and traces a program. The result is the spans, and how many traces they are in.
fn open_telemetry(it: &mut Trial<'_>) -> Result<String> {
    let agent = format!("-javaagent:{}", it.libraries.join("opentelemetry-javaagent.jar").display());
    let mut command = it.vm.command(it.jdk);
    command.args([
        &agent,
        "-Dotel.traces.exporter=console",
        "-Dotel.metrics.exporter=none",
        "-Dotel.logs.exporter=none",
    ]);
    let outcome = it.step(command.arg("-cp").arg(it.classes()?).arg("Traced"))?;
    // A span's line has `'NAME' : TRACE SPAN KIND`.
    let spans =
        outcome.stderr.lines().filter_map(|line| line.split_once("LoggingSpanExporter - ")?.1.split_once(" : "));
    let spans: Vec<(&str, Vec<&str>)> = spans.map(|(name, rest)| (name, rest.split(' ').take(3).collect())).collect();
    let traces: BTreeSet<&str> = spans.iter().map(|(_, fields)| fields[0]).collect();
    let mut names: Vec<String> = spans.iter().map(|(name, fields)| format!("{name} {}", fields[2])).collect();
    names.sort();
    ensure!(!names.is_empty(), "the agent has exported no span");
    Ok(format!("{}{}\nin {} traces", outcome.stdout, names.join("\n"), traces.len()))
}
