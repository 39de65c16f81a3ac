//! A class that is nowhere: whether its library is absent or of another version, and whether the referring jar needs it.

use phin_classpath::{Dependency, Need};
use phin_linker::Attachments;
use rustc_hash::FxHashSet;

use super::likeness::likeness;
use super::{Case, Examiner, Library};
use crate::{Evidence, advice};

/// A package that a new release adds shares this many segments with an old one, or lies below it.
const SIBLING_SEGMENTS: usize = 3;

/// Tools list as mandatory whatever a bundle's code mentions. Imports of more absent makers than this show that nobody
/// has marked the optional ones.
const MAX_ABSENT_MAKERS: usize = 1;

impl<A: Attachments> Examiner<'_, A> {
    /// A class of `package` is nowhere.
    pub(super) fn absence(&self, from: usize, package: &str) -> Case {
        let declared = self.absent_dependency(from, package);
        let (inputs, slashed) = (self.artifacts.inputs, package.replace('.', "/"));
        let holders = self.catalog.places_of_package(&slashed).iter().filter(|&&holder| inputs.sees(from, holder));
        let skew = holders.map(|&holder| self.skew(from, holder, package)).min_by_key(|case| case.evidence);
        let is_skewed = |case: &Case| case.evidence < Evidence::Mismatch && case.wanted.is_some();
        match (declared, skew) {
            (_, Some(skew)) if skew.evidence == Evidence::OlderVersion => skew,
            (Some((declared, true)), Some(skew)) if declared.evidence < Evidence::Optional || !is_skewed(&skew) => {
                declared
            }
            (Some((declared, false)), Some(skew)) if skew.evidence >= Evidence::AsBuilt => declared,
            (None, Some(_)) if advice::was_in_jdk(package, self.catalog) => Case::plain(Evidence::None, from),
            (_, Some(skew)) => skew,
            (Some((declared, true)), None) => declared,
            (declared, None) => {
                let older = self.older_relative(from, package);
                older.or(declared.map(|(declared, _)| declared)).unwrap_or_else(|| self.undeclared(from, package))
            }
        }
    }

    /// The absent dependency in the POM whose name fits `package` best, with whether the fit is sure.
    fn absent_dependency(&self, from: usize, package: &str) -> Option<(Case, bool)> {
        let absent = self.artifacts.wishes(from).iter().filter(|wish| wish.place.is_none());
        let fits = absent.filter_map(|wish| {
            let fit = likeness(package, &wish.dependency.group, &wish.dependency.artifact)?;
            (fit.is_sure || wish.is_direct).then_some((fit, &wish.dependency))
        });
        let (fit, dependency) = fits.max_by_key(|(fit, dependency)| (*fit, dependency.need == Need::Optional))?;
        let evidence = match dependency.need {
            Need::Optional if !fit.is_sure && advice::was_in_jdk(package, self.catalog) => return None,
            Need::Optional => Evidence::Optional,
            Need::Required => self.weight_of(from, dependency, package, fit.is_sure),
        };
        let name = format!("{}:{}", dependency.group, dependency.artifact);
        let library = (evidence != Evidence::Optional || fit.is_sure).then_some(Library::Absent(name));
        Some((Case { evidence, asker: from, library, wanted: dependency.version.clone() }, fit.is_sure))
    }

    /// How sure it is that `from` cannot do without a required dependency that has `package`. Someone has left it out.
    /// A library or a BOM that did so vouches that it is not needed, and the user vouches for nothing.
    fn weight_of(&self, from: usize, dependency: &Dependency, package: &str, fits_surely: bool) -> Evidence {
        let second_opinion = self.need_outside_pom(from, package).filter(|_| !dependency.is_certain);
        let is_certain = dependency.is_certain || second_opinion == Some(Need::Required);
        let has_repository = self.artifacts.declarations(from).pom.as_ref().is_some_and(|pom| pom.is_in_repository());
        let is_users_doing = self.project.line_naming(&dependency.artifact).is_some();
        // Without a repository many jars have no POM, and one of those may have the exclusion.
        let is_anothers_doing = || {
            (!has_repository && self.project.start().is_some())
                || self.artifacts.is_excluded_by_library(from, &dependency.artifact, self.is_library)
        };
        if second_opinion == Some(Need::Optional) || (!is_users_doing && is_anothers_doing()) {
            Evidence::Optional
        } else if is_certain && (is_users_doing || (fits_surely && has_repository && self.project.start().is_none())) {
            Evidence::Required
        } else {
            Evidence::LikelyRequired
        }
    }

    /// A library that is older than `from` or another library asks for, and among whose packages `package` would lie.
    /// If `from` has all its dependencies, the package can only be theirs, so one of an unknown version counts too.
    fn older_relative(&self, from: usize, package: &str) -> Option<Case> {
        let slashed = package.replace('.', "/");
        let prefixes = slashed.rmatch_indices('/').map(|(at, _)| &slashed[..at]);
        let places = prefixes.map(|prefix| match prefix.split('/').count() >= SIBLING_SEGMENTS {
            true => self.catalog.places_under(prefix),
            false => self.catalog.places_of_package(prefix).to_vec(),
        });
        let nearest = places.into_iter().find(|places| !places.is_empty())?;
        let mut relatives = nearest.into_iter().filter(|&place| self.catalog.is_under_root_of(place, &slashed));
        relatives.find_map(|place| {
            let older_than =
                |asker| Some(self.skew(asker, place, package)).filter(|it| it.evidence == Evidence::OlderVersion);
            let askers = (0..self.is_library.len()).filter(|&asker| self.is_library[asker]);
            let askers = askers.filter(|&asker| self.artifacts.wishes(asker).iter().any(|it| it.place == Some(place)));
            let for_others =
                || askers.filter_map(older_than).map(|it| Case { evidence: Evidence::Mismatch, ..it }).next();
            let is_complete = || self.artifacts.wishes(from).iter().all(|wish| wish.place.is_some());
            let is_unknown = |case: &Case| case.evidence == Evidence::OtherVersion && case.wanted.is_none();
            let unknown = || Some(self.skew(from, place, package)).filter(|case| is_unknown(case) && is_complete());
            older_than(from).or_else(unknown).or_else(for_others)
        })
    }

    /// What the module descriptor and the bundle's imports say of `package`.
    fn need_outside_pom(&self, from: usize, package: &str) -> Option<Need> {
        let declarations = self.artifacts.declarations(from);
        let is_under =
            |module: &str| package.strip_prefix(module).is_some_and(|it| it.is_empty() || it.starts_with('.'));
        let module = declarations.requires.iter().flatten().filter(|it| is_under(&it.0)).max_by_key(|it| it.0.len());
        let import = declarations.imports.iter().find(|import| import.package == package);
        match (module, import) {
            (_, Some(import)) if import.is_optional => Some(Need::Optional),
            (Some((_, need)), _) => Some(*need),
            (None, import) => import.filter(|_| self.marks_optional_imports(from)).map(|_| Need::Required),
        }
    }

    fn marks_optional_imports(&self, place: usize) -> bool {
        let mandatory = self.artifacts.declarations(place).imports.iter().filter(|import| !import.is_optional);
        let is_absent = |package: &&String| {
            self.catalog.places_of_package(&package.replace('.', "/")).is_empty()
                && !advice::was_in_jdk(package, self.catalog)
        };
        let absent = mandatory.map(|import| &import.package).filter(is_absent);
        let makers: FxHashSet<Vec<_>> = absent.map(|package| package.split('.').take(2).collect()).collect();
        makers.len() <= MAX_ABSENT_MAKERS
    }

    /// No POM names the package's library. A POM has the last word, so the other declarations count only without one.
    fn undeclared(&self, from: usize, package: &str) -> Case {
        let evidence = match self.need_outside_pom(from, package) {
            Some(Need::Optional) => Evidence::Optional,
            _ if advice::was_in_jdk(package, self.catalog) => Evidence::None,
            _ if self.artifacts.declarations(from).pom.is_some() => Evidence::Optional,
            Some(Need::Required) => Evidence::LikelyRequired,
            None => Evidence::None,
        };
        Case::plain(evidence, from)
    }
}
