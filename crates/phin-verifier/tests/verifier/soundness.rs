//! What the editor owes to any input. The fuzzer checks the same.

use phin_classfile::edit::EditErrorKind;
use phin_classfile::{ClassFile, FormatOptions, Mutf8, Release};
use phin_verifier::{Failure, FrameError, FrameWriter, Superclasses, Verifier};

use crate::library::Library;
use crate::probes;

impl Superclasses for &Library<'_> {
    fn superclass(&mut self, class: Mutf8<'_>) -> Option<Mutf8<'_>> {
        self.get(class)?.file().super_name()
    }
}

/// Panics unless a class that verifies still does with probes and fresh frames. Tells whether it was put to that test.
pub fn survives_probes(bytes: &[u8], library: &Library<'_>) -> bool {
    let verify =
        |class: ClassFile<'_>| Verifier::new(Release::LATEST).verify(&class, &mut library.around(&class).foreign());
    let (probed, options) =
        (probes::instrument(bytes, "acme/Probes", &mut FrameWriter::new(library)), FormatOptions::default());
    if !ClassFile::parse_checked(bytes, &options).is_ok_and(|class| verify(class).is_ok()) {
        return false;
    }
    match probed {
        Ok(probed) => match verify(ClassFile::parse_checked(&probed, &options).unwrap()) {
            Err(Failure::Fault(fault)) => panic!("{fault:#}"),
            verdict => verdict.is_ok(),
        },
        // A JVM reads neither type annotations nor, before version 50, stack maps.
        Err(FrameError::Edit(error)) if matches!(error.kind(), EditErrorKind::Malformed(_)) => false,
        Err(FrameError::UnknownClass { .. }) => false,
        Err(error) => panic!("{error}"),
    }
}
