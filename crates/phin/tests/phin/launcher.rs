//! `java`'s command line, end to end.

use std::fs;

use phin_testkit::{End, Fixture, Vm, fixtures, javac, sources_in};

use crate::harness::{classes, jdks, pack, phin, run, same_as_java};

const ECHO: &str = "launcher/Echo";

#[test]
fn arguments_and_properties_reach_the_program() {
    for jdk in jdks(8) {
        let arguments = ["-Decho.a=1", "-Decho.é=x y", "-Xmx64m", "-XX:+UseSerialGC", "Echo", "", "-x", "@y", "ünï"];
        let outcome = same_as_java(jdk, |vm| vm.env("CLASSPATH", classes(ECHO, jdk)).args(arguments));
        assert!(outcome.stdout.contains("[, -x, @y, ünï]"), "{}", outcome.stdout);
    }
}

#[test]
fn variables_and_argument_files_apply_in_order() {
    for jdk in jdks(9) {
        let folder = tempfile::tempdir().unwrap();
        let options = format!("# options\r\n-cp \"{}\"\r\n-Decho.c=file\r\n", classes(ECHO, jdk).display());
        fs::write(folder.path().join("options"), options).unwrap();
        let outcome = same_as_java(jdk, |vm| {
            vm.env("JAVA_TOOL_OPTIONS", "-Decho.a=tool -Decho.b=tool").env("_JAVA_OPTIONS", "-Decho.d=last");
            vm.env("JDK_JAVA_OPTIONS", "'-Decho.b=j d k' -Decho.c=jdk").current_dir(&folder);
            vm.args(["@options", "-Decho.d=line", "Echo"])
        });
        assert!(outcome.stdout.contains("{echo.a=tool, echo.b=j d k, echo.c=file, echo.d=last}"), "{}", outcome.stdout);
    }
}

#[test]
fn jars_run_as_people_make_them() {
    for jdk in jdks(8) {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        for name in ["bibliothèque de l'app", "empty"] {
            fs::create_dir(path(name)).unwrap();
        }
        pack(jdk, &path("bibliothèque de l'app/echo.jar"), "Built-By: test\n", &classes(ECHO, jdk));
        let manifest = "Main-Class: Echo\r\nClass-Path: absent.jar biblioth%C3%A8que%20de%20l'app/ec\r\n ho.jar\r\n";
        pack(jdk, &path("app.jar"), manifest, &path("empty"));
        // A zip archive ends with the length of its comment.
        let jar = fs::read(path("app.jar")).unwrap();
        fs::write(path("app.sh"), [b"#!/bin/sh\nexit\n", &jar[..jar.len() - 2], b"\x07\0comment"].concat()).unwrap();

        for arguments in [["-jar", "app.jar", "1"], ["-jar", "app.sh", "2"], ["-cp", "bibliothèque de l'app/*", "Echo"]]
        {
            assert_eq!(same_as_java(jdk, |vm| vm.current_dir(&folder).args(arguments)).end, End::Status(0));
        }
    }
}

#[test]
fn a_module_runs_with_the_access_that_the_options_give() {
    for jdk in jdks(17) {
        let out = tempfile::tempdir().unwrap();
        javac(jdk, out.path(), sources_in(&fixtures("launcher/app")).unwrap()).unwrap();
        for (opens, answer) in [("java.base/java.lang=greet", "open: true"), ("java.base/java.io=greet", "open: false")]
        {
            let arguments = ["--add-opens", opens, "-m", "greet/greet.cli.Main"];
            assert!(same_as_java(jdk, |vm| vm.arg("-p").arg(out.path()).args(arguments)).stdout.contains(answer));
        }
    }
}

#[test]
fn queries_about_modules_are_answered() {
    for jdk in jdks(9) {
        assert!(same_as_java(jdk, |vm| vm.arg("--list-modules")).stdout.contains("java.base@"));
        assert!(
            same_as_java(jdk, |vm| vm.arg("--describe-module=java.transaction.xa")).stdout.contains("exports javax.")
        );
    }
}

#[test]
fn a_dry_run_loads_the_main_class_and_stops() {
    for jdk in jdks(9) {
        let outcome = same_as_java(jdk, |vm| vm.current_dir(classes(ECHO, jdk)).args(["--dry-run", "Echo"]));
        assert_eq!((outcome.end, &*outcome.stdout), (End::Status(0), ""));
    }
}

#[test]
fn the_version_goes_to_standard_error_and_names_the_jdk_and_the_vm() {
    for jdk in jdks(8) {
        let text = same_as_java(jdk, |vm| vm.arg("-version")).stderr;
        assert!(text.contains(jdk.version()) && text.contains(phin().name()), "{text}");
    }
}

/// `java` starts about a thousand threads under this limit, and phin's usual stacks would allow a quarter of that.
#[test]
fn many_threads_start_under_an_address_space_limit() {
    for jdk in jdks(8) {
        let command = Fixture::load("launcher/Crowded").unwrap().command(&phin(), jdk, &[]).unwrap();
        let mut limited = Vm::clean_command("sh", jdk.root());
        limited
            .args(["-c", "ulimit -v 4000000 && exec \"$@\"", "sh"])
            .arg(command.get_program())
            .args(command.get_args());
        assert_eq!(run(&mut limited).succeeded().unwrap().stdout, "1000 threads\n");
    }
}

#[test]
fn jdk_8_has_its_three_loaders_and_the_options_that_feed_them() {
    for jdk in jdks(8).filter(|jdk| jdk.feature() == 8) {
        let (folder, own) = (tempfile::tempdir().unwrap(), classes("launcher/Whose", jdk));
        let jar = folder.path().join("extra.jar");
        pack(jdk, &jar, "", &classes("programs/Hello", jdk));
        let (extensions, jar, runtime) = (folder.path().display(), jar.display(), jdk.home().join("lib/rt.jar"));
        for (option, loader) in [
            ("-Dnothing".to_owned(), "ClassNotFoundException"),
            (format!("-Djava.ext.dirs={extensions}"), "ExtClassLoader"),
            (format!("-Xbootclasspath/a:{jar}"), "bootstrap"),
            (format!("-Xbootclasspath/p:{jar}"), "bootstrap"),
            (format!("-Xbootclasspath:{}:{jar}", runtime.display()), "bootstrap"),
        ] {
            let asked = ["Whose", "Hello", "Echo", "javax.crypto.Cipher", "com.sun.nio.zipfs.ZipPath"];
            let outcome = same_as_java(jdk, |vm| vm.arg(&option).arg("-cp").arg(&own).args(asked));
            assert!(outcome.stdout.lines().next().unwrap().contains(loader), "{option}: {}", outcome.stdout);
        }
    }
}
