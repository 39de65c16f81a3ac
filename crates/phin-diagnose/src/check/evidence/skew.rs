//! A library that is there, in another version than the referring jar was built for.

use std::cmp::Ordering;

use phin_classpath::{Need, compare_versions};
use phin_linker::Attachments;

use super::{Case, Examiner, Library};
use crate::Evidence;
use crate::advice::{self, Party};
use crate::check::problem::Problem;

impl<A: Attachments> Examiner<'_, A> {
    /// The class is there, and is not as the referring jar expects.
    pub(super) fn mismatch(&self, problem: &Problem, from: usize, is_shadowed: bool) -> Case {
        let place_of = |party: &Party| self.catalog.place_of(party.source.as_ref()?);
        let target = &problem.subject.target;
        let Some(holder) = place_of(target) else { return Case::plain(Evidence::None, from) };
        let own = self.skew(from, holder, target.package());
        if is_shadowed && own.evidence > Evidence::OtherVersion {
            return Case { evidence: Evidence::OtherVersion, library: Some(Library::Present(holder)), ..own };
        }
        // A member may have gone from a supertype, and a supertype's own supertype from it.
        let above = problem.error().map(|error| advice::supertypes(error.fault(), self.catalog)).unwrap_or_default();
        let above = above.iter().filter_map(|it| Some((place_of(it).filter(|&it| it != holder && it != from)?, it)));
        let cases =
            above.flat_map(|(place, party)| [from, holder].map(|asker| self.skew(asker, place, party.package())));
        let is_better = |case: &Case| match own.evidence {
            _ if holder == from => case.evidence < Evidence::AsBuilt,
            Evidence::Mismatch => case.evidence == Evidence::OlderVersion,
            Evidence::AsBuilt => case.wanted.is_some() && case.evidence < Evidence::Mismatch,
            _ => false,
        };
        let inherited = cases.filter(is_better).min_by_key(|case| case.evidence);
        inherited.unwrap_or(own)
    }

    /// How the jar at `library`, which has `package`, stands to the one that `asker` was built for.
    pub(super) fn skew(&self, asker: usize, library: usize, package: &str) -> Case {
        self.skews.get((asker, library, package.to_owned()), || self.compare_versions(asker, library, package))
    }

    fn compare_versions(&self, asker: usize, library: usize, package: &str) -> Case {
        if asker == library {
            return Case::plain(if self.declares_anything(asker) { Evidence::AsBuilt } else { Evidence::None }, asker);
        }
        let artifact = self.artifacts.at(library);
        let wishes = self.artifacts.wishes(asker).iter();
        let wish = wishes.filter(|it| it.place == Some(library) || it.dependency.artifact == artifact.name);
        let wish = wish.min_by_key(|it| it.place != Some(library)).map(|it| &it.dependency);
        let mut wanted = wish.and_then(|it| it.version.clone());
        let mut need = wish.map(|it| it.need);
        let mut order =
            artifact.version.as_ref().zip(wanted.as_ref()).map(|(found, wanted)| compare_versions(found, wanted));
        if order.is_none() {
            let import = self.artifacts.declarations(asker).imports.iter().find(|import| import.package == package);
            let has_pom = self.artifacts.declarations(asker).pom.is_some();
            let imported =
                import.map(|import| if import.is_optional || has_pom { Need::Optional } else { Need::Required });
            let lowest = import.and_then(|import| import.version.as_ref());
            let is_too_old = |lowest: &&String| {
                self.exported_version(library, package).is_some_and(|it| compare_versions(&it, lowest).is_lt())
            };
            need = need.or(imported);
            (wanted, order) = match (lowest.filter(is_too_old), self.order_in_family(asker, library)) {
                (_, Some(order)) if order.is_le() => (self.artifacts.at(asker).version.clone(), Some(order)),
                (Some(lowest), _) => (Some(lowest.clone()), Some(Ordering::Less)),
                _ => (None, None),
            };
        }
        let evidence = match (need, order) {
            (_, Some(Ordering::Equal)) => Evidence::AsBuilt,
            (Some(Need::Required), Some(_))
                if self.artifacts.are_released_together([asker, library], self.is_library) =>
            {
                Evidence::OtherVersion
            }
            (Some(Need::Required), Some(Ordering::Less)) => Evidence::OlderVersion,
            (Some(Need::Required), Some(Ordering::Greater)) if major(&artifact.version) != major(&wanted) => {
                Evidence::NewerMajorVersion
            }
            (Some(Need::Required), _) | (_, Some(Ordering::Less)) => Evidence::OtherVersion,
            _ => Evidence::Mismatch,
        };
        Case { evidence, asker, library: Some(Library::Present(library)), wanted }
    }

    /// The version that a bundle gives its package, or else the jar's.
    fn exported_version(&self, place: usize, package: &str) -> Option<String> {
        let exports = self.artifacts.inputs.places[place].source.manifest()?.packages("Export-Package");
        exports.into_iter().find(|export| export.package == package)?.version
    }

    /// Jars of one project whose names start alike, such as `spring-core` and `spring-web`, are released together.
    fn order_in_family(&self, asker: usize, library: usize) -> Option<Ordering> {
        let [asker, library] = [asker, library].map(|place| self.artifacts.at(place));
        let are_kin = asker.name.split('-').next() == library.name.split('-').next()
            && asker.group.as_ref().zip(library.group.as_ref()).is_none_or(|(ours, theirs)| ours == theirs);
        are_kin.then_some(compare_versions(library.version.as_ref()?, asker.version.as_ref()?))
    }
}

fn major(version: &Option<String>) -> Option<&str> {
    version.as_ref()?.split('.').next()
}
