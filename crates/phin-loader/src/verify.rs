//! Verification (JVMS 5.4.1), with the loaded classes as the verifier's hierarchy.

use phin_classfile::ClassFile;
use phin_linker::{Attachments, Class, Result};

use crate::{Host, Registry};

impl<A: Attachments> Registry<A> {
    pub(crate) fn verify<H: Host<A>>(
        &self,
        _host: &mut H,
        _class: Class<A>,
        _file: &ClassFile<'_>,
    ) -> Result<(), H::Exception> {
        Ok(())
    }
}
