//! A root cause, before reachability has given it a severity.

use std::sync::Arc;

use phin_linker::error::Denial;
use phin_linker::{Attachments, Error, LinkageError, LinkageFault};

use crate::Stage;
use crate::advice::{Advice, Party, Subject, Surroundings, explain};

pub(super) struct Problem {
    /// What identifies it. Without `from` it is a fault of the target alone, and whoever needs the target has it.
    pub subject: Subject,
    pub stage: Stage,
    explanation: Explanation,
}

#[derive(Clone)]
enum Explanation {
    /// To be worked out from the error.
    Linkage(LinkageError),
    /// For what the virtual machine does not report as a `LinkageError`.
    Given(Arc<Advice>),
}

impl Problem {
    pub(super) fn linkage(error: LinkageError, stage: Stage) -> Arc<Self> {
        Arc::new(Self { subject: Subject::of(&error), stage, explanation: Explanation::Linkage(error) })
    }

    pub(super) fn given(subject: Subject, stage: Stage, advice: Advice) -> Arc<Self> {
        Arc::new(Self { subject, stage, explanation: Explanation::Given(Arc::new(advice)) })
    }

    /// The root of an error that `from` ran into at `stage`. If a class failed to load, that is the root.
    pub(super) fn met(error: Error<Arc<Self>>, stage: Stage, from: impl FnOnce() -> Party) -> Arc<Self> {
        let root = match error {
            Error::Linkage(error, _) => Self::linkage(error, stage),
            Error::Thrown(root) => root,
        };
        root.blamed_on(from)
    }

    pub(super) fn blamed_on(self: Arc<Self>, from: impl FnOnce() -> Party) -> Arc<Self> {
        if self.subject.from.is_some() {
            return self;
        }
        let subject = Subject { from: Some(from()), ..self.subject.clone() };
        Arc::new(Self { subject, stage: self.stage, explanation: self.explanation.clone() })
    }

    pub(super) fn advice<A: Attachments>(&self, surroundings: &impl Surroundings<A>) -> Advice {
        match &self.explanation {
            Explanation::Linkage(error) => explain(error, self.subject.from.as_ref(), surroundings),
            Explanation::Given(advice) => Advice::clone(advice),
        }
    }

    /// Whether a class is nowhere to be found.
    pub(super) fn is_absence(&self) -> bool {
        self.error().is_some_and(|error| matches!(error.fault(), LinkageFault::NotFound { .. }))
    }

    /// Whether another version of a library could be the cause, as it cannot of a damaged class or a loader's rules.
    pub(super) fn is_between_versions(&self) -> bool {
        match self.error().map(LinkageError::fault) {
            Some(
                LinkageFault::Format { .. }
                | LinkageFault::ProhibitedPackage { .. }
                | LinkageFault::Verify { misfit: None, .. },
            ) => false,
            Some(LinkageFault::Constraint { .. } | LinkageFault::ConstrainedLoad { .. }) => false,
            Some(LinkageFault::ClassAccess { denial, .. }) => *denial == Denial::NotPublic,
            Some(_) => true,
            None => ["AbstractMethodError", "BootstrapMethodError"].contains(&self.subject.error.as_str()),
        }
    }

    pub(super) fn error(&self) -> Option<&LinkageError> {
        match &self.explanation {
            Explanation::Linkage(error) => Some(error),
            Explanation::Given(_) => None,
        }
    }
}
