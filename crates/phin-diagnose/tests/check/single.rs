//! Loading one class for another tool.

use phin_classfile::ClassFile;
use phin_diagnose::{ClassVisitor, with_class};
use phin_linker::{Attachments, Class};
use phin_loader::{Host, Registry};

use crate::support::{newest_jdk, options};

struct Superclass;

impl ClassVisitor for Superclass {
    type Output = String;

    fn visit<A: Attachments, H: Host<A>>(
        self,
        _: &Registry<A>,
        _: &mut H,
        class: Class<A>,
        file: &ClassFile<'_>,
    ) -> String {
        assert_eq!(class.name(), file.name());
        class.superclass().unwrap().java_name()
    }
}

#[test]
fn a_class_comes_with_its_file_or_with_the_reason_that_it_does_not_load() {
    let visit = |name| {
        with_class(newest_jdk(), &options("scenarios"), name, Superclass).unwrap_or_else(|error| error.to_string())
    };
    assert_eq!(visit("java.lang.Integer"), "java.lang.Number");
    assert_eq!(visit("quince.app.Reach$OverriddenInTheOnlyInstance"), "quince.app.Reach$NeedsExtra");
    assert!(visit("quince.app.Reach$Orphan").ends_with("needs quince.extra.Extra, which is not on the class path."));
    assert_eq!(visit("quince.Nope"), "there is no class quince.Nope");
}
