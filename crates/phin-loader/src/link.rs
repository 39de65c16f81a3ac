//! Linking (JVMS 5.4): the supertypes first, then verification, then the constraints of preparation.
//!
//! It takes no lock. Threads that race each do the work, which has the same outcome, and a failure is not remembered.

use phin_classfile::ClassFile;
use phin_linker::{Attachments, Class, Phase, Result, impose_overriding_constraints};

use crate::{Event, Host, Registry};

impl<A: Attachments> Registry<A> {
    /// Links a class and its supertypes.
    ///
    /// # Panics
    /// If one of them is an outline that [`link_outline`](Self::link_outline) has not linked.
    #[inline]
    pub fn link<H: Host<A>>(&self, host: &mut H, class: Class<A>) -> Result<(), H::Exception> {
        if class.is_linked() { Ok(()) } else { self.link_hierarchy(host, class) }
    }

    fn link_hierarchy<H: Host<A>>(&self, host: &mut H, class: Class<A>) -> Result<(), H::Exception> {
        let supertypes = |class: Class<A>| class.superclass().into_iter().chain(class.interfaces().iter().copied());
        let mut path = vec![(class, supertypes(class))];
        while let Some((class, remaining)) = path.last_mut() {
            let class = *class;
            if let Some(supertype) = remaining.find(|supertype| !supertype.is_linked()) {
                path.push((supertype, supertypes(supertype)));
            } else {
                self.link_outline(host, class, class.file().expect("an outline is linked with its file"))?;
                path.pop();
            }
        }
        Ok(())
    }

    /// Links just this class, given the file that it was defined from. Its supertypes are the caller's concern.
    pub fn link_outline<H: Host<A>>(
        &self,
        host: &mut H,
        class: Class<A>,
        file: &ClassFile<'_>,
    ) -> Result<(), H::Exception> {
        if !class.is_linked() && self.config.verification.applies_to(class.loader()) && !class.is_magic_accessor() {
            host.event(Event::Verifying { class });
            let outcome = self.verify(host, class, file);
            host.event(Event::Verified { class, succeeded: outcome.is_ok() });
            outcome?;
        }
        impose_overriding_constraints(&mut self.environment(host), class)?;
        if class.advance(Phase::Linked) {
            host.event(Event::Linked { class });
        }
        Ok(())
    }
}
