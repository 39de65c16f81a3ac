//! A class that a loader has refused with a `SecurityException`, whose message seldom names the class or the jars.

use std::sync::Arc;

use phin_classpath::Signatures;
use phin_linker::Attachments;

use super::{Library, LoaderProfile};
use crate::advice::{Advice, Party, security};

/// Why a class was refused.
#[derive(Clone, Debug)]
pub enum Refusal {
    /// Its package has classes from another jar, and one of the two seals it.
    Sealed {
        /// The package's name.
        package: String,
    },
    /// Its package has classes with other signers.
    OtherSigners {
        /// Its name.
        class: String,
    },
    /// Its jar has changed since it was signed.
    StaleSignature,
}

impl Refusal {
    /// The advice, if the class `name` is one that `loader` would refuse for this reason.
    pub(super) fn of<A: Attachments>(
        &self,
        name: &str,
        loader: &Arc<LoaderProfile>,
        library: &Library<'_, A>,
    ) -> Option<(Party, Advice)> {
        let mut class = Party { name: name.to_owned(), source: None };
        match self {
            Self::Sealed { package } if class.package() != package => return None,
            Self::OtherSigners { class } if class != name => return None,
            _ => {}
        }
        let (view, internal) = (library.view(loader), class.internal_name());
        let place = view.places().find(|place| place.has(&internal))?;
        class.source = Some(place.url.clone());
        if library.loader_of(&class).is_some() {
            return None;
        }
        let rival = || library.source_of_loaded_package(class.package(), &place.url).unwrap_or(place.url.clone());
        let advice = match self {
            Self::Sealed { .. } => security::sealed(&class, &rival()),
            Self::OtherSigners { .. } => security::other_signers(&class, &rival()),
            Self::StaleSignature => {
                let (source, file) = (&place.source, format!("{internal}.class"));
                let bytes = source.read(&file).ok()??;
                security::stale_signature(
                    &place.url,
                    &Signatures::of(source).refusal(source, &source.stored_name(&file), &bytes)?,
                )
            }
        };
        Some((class, advice))
    }
}
