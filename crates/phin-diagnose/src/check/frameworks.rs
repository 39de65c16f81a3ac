//! All that the check knows of particular frameworks and platforms. Class names have slashes unless it says otherwise.

/// A file in which a framework finds the classes that it creates.
pub(super) struct ClassList {
    /// The framework reads the file if the program uses this class.
    pub reader: &'static str,
    /// The file's name starts with this...
    pub prefix: &'static str,
    /// ...and ends with this.
    pub suffix: &'static str,
}

pub(super) const CLASS_LISTS: [ClassList; 2] = [
    ClassList { reader: SPRING_FACTORIES, prefix: "META-INF/spring.factories", suffix: "" },
    ClassList { reader: SPRING_FACTORIES, prefix: "META-INF/spring/", suffix: ".imports" },
];
const SPRING_FACTORIES: &str = "org/springframework/core/io/support/SpringFactoriesLoader";

/// What an annotation's classes, given as literals or as names, mean to the framework.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    /// The annotated class or method is used only if all are present.
    IfPresent,
    /// It is used only if all are absent.
    IfAbsent,
    /// The framework creates them too.
    Imports,
}

pub(super) const ANNOTATIONS: [(&str, Meaning); 5] = [
    ("org/springframework/boot/autoconfigure/condition/ConditionalOnClass", Meaning::IfPresent),
    ("org/springframework/boot/autoconfigure/condition/ConditionalOnMissingClass", Meaning::IfAbsent),
    ("org/springframework/boot/autoconfigure/ImportAutoConfiguration", Meaning::Imports),
    ("org/springframework/boot/context/properties/EnableConfigurationProperties", Meaning::Imports),
    ("org/springframework/context/annotation/Import", Meaning::Imports),
];

/// Annotations that make a framework reflect on every method of the class that has one, directly or through another.
pub(super) const REFLECTED_ON: [&str; 2] = ["org/springframework/stereotype/Component", "jakarta/ws/rs/Path"];

/// Packages, with dots, that another platform or another maker's JDK supplies. Libraries detect the platform in too
/// many ways to follow.
pub(super) const OTHER_PLATFORMS: [&str; 19] = [
    "android.",
    "apple.",
    "com.apple.",
    "com.google.appengine.",
    "com.google.apphosting.",
    "com.ibm.jvm.",
    "com.ibm.lang.",
    "com.ibm.security.",
    "com.oracle.svm.",
    "dalvik.",
    "libcore.",
    "org.graalvm.nativeimage.",
    "org.jboss.vfs.",
    "org.osgi.",
    "org.robovm.",
    "sun.awt.windows.",
    "sun.lwawt.",
    "sun.nio.fs.Windows",
    "sun.security.mscapi.",
];

/// The packages under `javax` and `jakarta` that a servlet container supplies, whatever the web application brings.
const CONTAINER_PACKAGES: [&str; 4] = ["el/", "security/auth/message/", "servlet/", "websocket/"];

pub(super) fn is_container_api(name: &str) -> bool {
    let rest = name.strip_prefix("javax/").or_else(|| name.strip_prefix("jakarta/"));
    rest.is_some_and(|rest| {
        CONTAINER_PACKAGES.iter().any(|it| rest.starts_with(it)) && !rest.starts_with("servlet/jsp/jstl/")
    })
}
