//! What each option means.

use std::collections::HashMap;
use std::env;
use std::path::PathBuf;

use phin_classpath::Jdk;
use phin_runtime::Options;
use phin_runtime::options::{Agent, Launch, Mode, Stream, Verify};
use phin_runtime::system::{bytes_of, warn};

use super::command_line::read_argument_file;
use super::refusal::printable;
use super::{Refusal, flags};

/// Options that the JDK reads from a system property: the option, the property, and the first release that has it.
/// A property that ends in a dot is numbered, one for each time that the option is given.
const PROPERTY_OPTIONS: &[(&str, &str, u32)] = &[
    ("--module-path", "jdk.module.path", 9),
    ("--upgrade-module-path", "jdk.module.upgrade.path", 9),
    ("--limit-modules", "jdk.module.limitmods", 9),
    ("--add-modules", "jdk.module.addmods.", 9),
    ("--add-reads", "jdk.module.addreads.", 9),
    ("--add-exports", "jdk.module.addexports.", 9),
    ("--add-opens", "jdk.module.addopens.", 9),
    ("--patch-module", "jdk.module.patch.", 9),
    ("--illegal-access", "jdk.module.illegalAccess", 9),
    ("--enable-native-access", "jdk.module.enable.native.access.", 17),
    ("--sun-misc-unsafe-memory-access", "sun.misc.unsafe.memory.access", 23),
    ("--illegal-native-access", "jdk.module.illegal.native.access", 24),
];

/// Options that the launcher turns into others before the VM sees them.
const SPELLINGS: &[(&str, &str)] = &[
    ("-noverify", "-Xverify:none"),
    ("-verify", "-Xverify:all"),
    ("-verifyremote", "-Xverify:remote"),
    ("-verbosegc", "-verbose:gc"),
    ("-Xdiag", "-Dsun.java.launcher.diag=true"),
    ("--show-module-resolution", "-Djdk.module.showModuleResolution=true"),
    ("--validate-modules", VALIDATE_MODULES),
];
pub const VALIDATE_MODULES: &str = "-Djdk.module.validation=true";

/// Options about parts of HotSpot that phin does not have. One that ends in `:` takes a value.
const WITHOUT_EFFECT: &[&str] = &[
    "-Xnoclassgc",
    "-noclassgc",
    "-Xdebug",
    "-Xnoagent",
    "-Xfuture",
    "-Xincgc",
    "-Xshare:",
    "-Xcheck:",
    "-verbose:",
    "-splash:",
];

/// The options read so far.
pub struct VmOptions {
    pub options: Options,
    pub dry_run: bool,
    /// `-version` was given, so nothing is launched.
    pub version_only: bool,
    /// `--source` was given.
    pub is_source: bool,
    /// How often each numbered property has been set.
    counts: HashMap<&'static str, usize>,
}

type Handled = Result<bool, Refusal>;

impl VmOptions {
    pub fn parse(jdk: Jdk, given: &[String]) -> Result<Self, Refusal> {
        let options = Options::new(jdk);
        let mut this = Self { options, dry_run: false, version_only: false, is_source: false, counts: HashMap::new() };
        let given = with_options_file(given)?;
        let leniency = given.iter().rfind(|option| option.get(5..) == Some("IgnoreUnrecognizedVMOptions"));
        let is_lenient = leniency.is_some_and(|option| option.starts_with("-XX:+"));
        for option in &given {
            if !this.apply(option)? && !is_lenient {
                return Err(flags::unrecognized(option).unwrap_or_else(|| Refusal::unrecognized(option)));
            }
        }
        Ok(this)
    }

    /// Applies one option, and says whether it is known.
    pub fn apply(&mut self, option: &str) -> Handled {
        let option = SPELLINGS.iter().find(|spelling| spelling.0 == option).map_or(option, |spelling| spelling.1);
        if self.launcher_option(option)? || self.own_option(option)? {
            return Ok(true);
        }
        self.options.vm_arguments.push(option.into());
        Ok(self.property(option)?
            || self.property_option(option)?
            || self.boot_class_path(option)?
            || self.agent(option)?
            || flags::apply(option, &mut self.options)?
            || self.assertion(option)
            || self.switch(option))
    }

    pub fn set(&mut self, property: &str, value: &str) {
        self.options.properties.insert(property.into(), value.into());
    }

    pub fn release(&self) -> u32 {
        self.options.jdk.feature()
    }

    /// Options that under `java` never reach the VM.
    fn launcher_option(&mut self, option: &str) -> Handled {
        let is_modular = self.release() >= 9;
        match split_value(option) {
            ("--class-path" | "-Djava.class.path", Some(path)) => self.set("java.class.path", path),
            ("-version" | "--version" | "-showversion" | "--show-version", None) => {
                self.options.show_version =
                    Some(if option.starts_with("--") { Stream::Stdout } else { Stream::Stderr });
                self.version_only |= !option.contains("show");
            }
            ("--dry-run", None) => self.dry_run = true,
            ("--list-modules", None) if is_modular => self.options.launch = Launch::ListModules,
            ("--describe-module", Some(name)) if is_modular => {
                self.options.launch = Launch::DescribeModule(name.into())
            }
            ("--source", Some(version)) if self.release() >= 11 => {
                self.is_source = true;
                return self.apply(&format!("-Djdk.internal.javac.source={version}"));
            }
            ("-server" | "-client", None) => {}
            ("-d64", None) if !is_modular => {}
            _ if option == "-XshowSettings" || option.starts_with("-XshowSettings:") => {
                self.options.show_settings = Some(option.into());
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// phin's own options. They stay out of the VM's arguments, which programs pass on to other JVMs.
    fn own_option(&mut self, option: &str) -> Handled {
        let Options { diagnostics, compilation, .. } = &mut self.options;
        match split_value(option) {
            ("--jdk", Some(_)) => {}
            ("--explain", Some(pattern)) => diagnostics.explain.push(pattern.into()),
            ("--diagnose", None) => diagnostics.diagnose = true,
            ("--trace", Some(file)) => diagnostics.trace = Some(bytes_of(file).into()),
            ("--report", Some(file)) => diagnostics.report = Some(bytes_of(file).into()),
            ("--verify-heap", None) => diagnostics.verify_heap = true,
            ("--verify-graphs", None) => compilation.verifies = true,
            ("--print-graphs", Some(part)) => {
                (compilation.shown_graphs, compilation.is_logged) = (Some(part.into()), true)
            }
            ("--exit-stress", interval) => {
                let refusal = |_| Refusal::VmOption(format!("{}: expected a number from 1 up", printable(option)));
                compilation.exit_period = Some(interval.unwrap_or("1").parse().map_err(refusal)?);
            }
            ("--gc-stress", interval) => {
                let interval = interval.unwrap_or("1").parse().ok().filter(|&interval| interval > 0);
                let refusal = || Refusal::VmOption(format!("{}: expected a number from 1 up", printable(option)));
                diagnostics.gc_stress = Some(interval.ok_or_else(refusal)?);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn property(&mut self, option: &str) -> Handled {
        let Some((name, value)) = option.strip_prefix("-D").map(split_value) else { return Ok(false) };
        let value = value.unwrap_or_default();
        let is_modular = self.release() >= 9;
        if is_modular && matches!(name, "java.ext.dirs" | "java.endorsed.dirs") && !matches!(value, "" | "\"\"") {
            return Err(Refusal::VmOption(format!("{} is not supported. Use -classpath instead.", printable(option))));
        }
        let is_reserved = |&(_, property, _): &(&str, &str, u32)| {
            property.starts_with("jdk.module.") && name.starts_with(property.trim_end_matches('.'))
        };
        if is_modular && PROPERTY_OPTIONS.iter().any(is_reserved) {
            warn(format_args!("ignoring -D{}, which is reserved for the module options", printable(name)));
            return Ok(true);
        }
        self.set(name, value);
        if name.starts_with("com.sun.management") {
            self.add_module("jdk.management.agent")?;
        }
        Ok(true)
    }

    fn add_module(&mut self, module: &str) -> Handled {
        self.property_option(&format!("--add-modules={module}"))
    }

    fn property_option(&mut self, option: &str) -> Handled {
        let (name, Some(value)) = split_value(option) else { return Ok(false) };
        let release = self.release();
        let Some(&(_, property, _)) = PROPERTY_OPTIONS.iter().find(|row| row.0 == name && row.2 <= release) else {
            return Ok(false);
        };
        if name == "--patch-module" {
            let (module, Some(path)) = split_value(value) else {
                return Err(Refusal::VmOption("Missing '=' after module name".into()));
            };
            self.options.boot.patches.push((module.into(), split_paths(path)));
        }
        if name == "--illegal-access" && release >= 17 {
            warn(format_args!("ignoring {}: support was removed in JDK 17", printable(option)));
        } else if property.ends_with('.') {
            let index = *self.counts.entry(property).and_modify(|count| *count += 1).or_default();
            self.set(&format!("{property}{index}"), value);
        } else {
            self.set(property, value);
        }
        Ok(true)
    }

    fn boot_class_path(&mut self, option: &str) -> Handled {
        let Some((form, path)) = option.split_once(':') else { return Ok(false) };
        let is_modular = self.release() >= 9;
        let boot = &mut self.options.boot;
        match form {
            "-Xbootclasspath/a" => boot.append.extend(split_paths(path)),
            "-Xbootclasspath" | "-Xbootclasspath/p" if is_modular => {
                return Err(Refusal::VmOption(format!("{form} is no longer a supported option. Use --patch-module.")));
            }
            "-Xbootclasspath/p" => boot.prepend = [split_paths(path), std::mem::take(&mut boot.prepend)].concat(),
            "-Xbootclasspath" => {
                boot.replace = Some(split_paths(path));
                boot.prepend.clear();
                boot.append.clear();
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn agent(&mut self, option: &str) -> Handled {
        let native = |(library, options): (&str, Option<&str>), is_path| Agent::Native {
            library: library.into(),
            is_path,
            options: options.map(Into::into),
        };
        let agent = match option.split_once(':') {
            Some(("-javaagent", rest)) => {
                self.add_module("java.instrument")?;
                Agent::Java(rest.into())
            }
            Some((form @ ("-agentlib" | "-agentpath"), rest)) => native(split_value(rest), form == "-agentpath"),
            Some((form, options)) if form.starts_with("-Xrun") => {
                native((&form["-Xrun".len()..], Some(options)), false)
            }
            _ => return Ok(false),
        };
        if matches!(&agent, Agent::Native { library, .. } if library == "instrument") {
            self.add_module("java.instrument")?;
        }
        self.options.agents.push(agent);
        Ok(true)
    }

    fn assertion(&mut self, option: &str) -> bool {
        let assertions = &mut self.options.assertions;
        let (name, scope) = option.split_once(':').unwrap_or((option, ""));
        let enabled = name.starts_with("-e");
        match name {
            "-esa" | "-enablesystemassertions" | "-dsa" | "-disablesystemassertions" => assertions.system = enabled,
            "-ea" | "-enableassertions" | "-da" | "-disableassertions" => match scope.strip_suffix("...") {
                Some(package) => assertions.packages.push((package.into(), enabled)),
                None if scope.is_empty() => assertions.user = enabled,
                None => assertions.classes.push((scope.into(), enabled)),
            },
            _ => return false,
        }
        true
    }

    fn switch(&mut self, option: &str) -> bool {
        let release = self.release();
        let Options { diagnostics, compilation, behaviour, verify, enable_preview, .. } = &mut self.options;
        match option {
            "-Xverify" | "-Xverify:all" => *verify = Verify::All,
            "-Xshare:off" | "-Xshare:on" | "-Xshare:auto" => behaviour.startup_cache = option != "-Xshare:off",
            "-Xverify:remote" => *verify = Verify::Remote,
            "-Xverify:none" => *verify = Verify::None,
            "--enable-preview" if release >= 11 => *enable_preview = true,
            "--finalization=enabled" | "--finalization=disabled" if release >= 18 => {
                behaviour.finalization = option.ends_with("=enabled");
            }
            "-Xrs" => behaviour.handle_signals = false,
            "-verbose" | "-verbose:class" => diagnostics.verbose_class = true,
            "-verbose:gc" => diagnostics.verbose_gc = true,
            "-Xint" => compilation.mode = Mode::Interpreted,
            "-Xmixed" => compilation.mode = Mode::Mixed,
            "-Xcomp" => compilation.mode = Mode::Compiled,
            "-Xbatch" => compilation.waits = true,
            "-verbose:jni" => diagnostics.verbose_jni = true,
            // The VM reads these from its arguments.
            _ if option == "-Xlog" || option.starts_with("-Xlog:") || option.starts_with("-Xloggc:") => {}
            _ => return WITHOUT_EFFECT.contains(&option.split_inclusive(':').next().unwrap_or(option)),
        }
        true
    }
}

/// Replaces `-XX:VMOptionsFile=FILE` with the options in the file, and `-XX:Flags=FILE` with the flags there.
fn with_options_file(given: &[String]) -> Result<Vec<String>, Refusal> {
    let expand = |option: &String| match split_value(option) {
        ("-XX:VMOptionsFile", Some(file)) => read_argument_file(file),
        ("-XX:Flags", Some(file)) => Ok(read_argument_file(file)?.iter().map(|flag| format!("-XX:{flag}")).collect()),
        _ => Ok(vec![option.clone()]),
    };
    Ok(given.iter().map(expand).collect::<Result<Vec<_>, _>>()?.concat())
}

/// Splits `NAME[=VALUE]`.
pub fn split_value(text: &str) -> (&str, Option<&str>) {
    text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)))
}

fn split_paths(path: &str) -> Vec<PathBuf> {
    env::split_paths(&bytes_of(path)).filter(|entry| !entry.as_os_str().is_empty()).collect()
}
