//! The JDK's programs that are a main class behind a small launcher.

use std::env;
use std::ffi::OsString;

use phin_classpath::{Jdk, expand_wildcards};

/// One of the JDK's programs, other than `java`.
pub struct Tool {
    pub name: &'static str,
    module: &'static str,
    /// Its main class on JDK 8, and later too unless it has `moved_to` another.
    class: &'static str,
    moved_to: Option<&'static str>,
}

const fn tool(name: &'static str, module: &'static str, class: &'static str) -> Tool {
    Tool { name, module, class, moved_to: None }
}

const TOOLS: &[Tool] = &[
    tool("jar", "jdk.jartool", "sun.tools.jar.Main"),
    tool("jarsigner", "jdk.jartool", "sun.security.tools.jarsigner.Main"),
    tool("javac", "jdk.compiler", "com.sun.tools.javac.Main"),
    Tool {
        moved_to: Some("jdk.javadoc.internal.tool.Main"),
        ..tool("javadoc", "jdk.javadoc", "com.sun.tools.javadoc.Main")
    },
    tool("javap", "jdk.jdeps", "com.sun.tools.javap.Main"),
    tool("jcmd", "jdk.jcmd", "sun.tools.jcmd.JCmd"),
    tool("jdb", "jdk.jdi", "com.sun.tools.example.debug.tty.TTY"),
    tool("jdeprscan", "jdk.jdeps", "com.sun.tools.jdeprscan.Main"),
    tool("jdeps", "jdk.jdeps", "com.sun.tools.jdeps.Main"),
    tool("jimage", "jdk.jlink", "jdk.tools.jimage.Main"),
    tool("jinfo", "jdk.jcmd", "sun.tools.jinfo.JInfo"),
    tool("jlink", "jdk.jlink", "jdk.tools.jlink.internal.Main"),
    tool("jmap", "jdk.jcmd", "sun.tools.jmap.JMap"),
    tool("jmod", "jdk.jlink", "jdk.tools.jmod.Main"),
    tool("jnativescan", "jdk.jdeps", "com.sun.tools.jnativescan.Main"),
    tool("jpackage", "jdk.jpackage", "jdk.jpackage.main.Main"),
    tool("jps", "jdk.jcmd", "sun.tools.jps.Jps"),
    tool("jshell", "jdk.jshell", "jdk.internal.jshell.tool.JShellToolProvider"),
    tool("jstack", "jdk.jcmd", "sun.tools.jstack.JStack"),
    tool("keytool", "java.base", "sun.security.tools.keytool.Main"),
    tool("rmiregistry", "java.rmi", "sun.rmi.registry.RegistryImpl"),
    tool("serialver", "jdk.compiler", "sun.tools.serialver.SerialVer"),
];

impl Tool {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        TOOLS.iter()
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|tool| tool.name == name)
    }

    /// Whether it makes a run-time image from the files in `java.home`, which must then be the JDK's own.
    pub fn copies_the_jdk(&self) -> bool {
        matches!(self.name, "jlink" | "jpackage")
    }

    /// The options for the VM among a tool's `arguments`: those marked `-J`.
    pub fn vm_arguments(arguments: &[OsString]) -> impl Iterator<Item = OsString> {
        arguments.iter().filter_map(vm_option).map(OsString::from)
    }

    /// The `java` command line that runs this tool with `arguments`.
    pub fn command_line(&self, jdk: &Jdk, arguments: &[OsString]) -> Vec<OsString> {
        let mut line: Vec<OsString> = Vec::new();
        // The tool gets CLASSPATH as data. It is not the class path that the tool itself runs on.
        if let Some(class_path) = env::var_os("CLASSPATH") {
            line.push(format!("-Denv.class.path={}", expand(&class_path).display()).into());
        }
        line.push(format!("-Dapplication.home={}", jdk.root().display()).into());
        line.extend([
            "-cp".into(),
            if jdk.feature() == 8 { jdk.root().join("lib/tools.jar").into() } else { "".into() },
        ]);
        line.extend(Self::vm_arguments(arguments));
        if jdk.feature() == 8 {
            line.push(self.class.into());
        } else {
            // Annotation processors, doclets and plug-ins may use any module.
            if matches!(self.name, "javac" | "javadoc" | "jlink") {
                line.push("--add-modules=ALL-DEFAULT".into());
            }
            line.push(format!("--module={}/{}", self.module, self.moved_to.unwrap_or(self.class)).into());
        }

        let mut is_class_path = false;
        for argument in arguments.iter().filter(|argument| vm_option(argument).is_none()) {
            line.push(match argument.to_str().and_then(|text| text.strip_prefix("--class-path=")) {
                Some(path) => format!("--class-path={}", expand(&path.into()).display()).into(),
                None if is_class_path => expand(argument),
                None => argument.clone(),
            });
            is_class_path = matches!(argument.to_str(), Some("-cp" | "-classpath" | "--class-path"));
        }
        line
    }
}

fn vm_option(argument: &OsString) -> Option<&str> {
    argument.to_str()?.strip_prefix("-J").filter(|option| !option.is_empty())
}

/// The JDK's tools leave class path wildcards to their launcher.
fn expand(class_path: &OsString) -> OsString {
    env::join_paths(expand_wildcards(class_path)).unwrap_or_else(|_| class_path.clone())
}
