//! Reflection resolves the types of all the members that it lists, even to find one of them.

use std::sync::Arc;

use phin_classfile::{FieldType, Mutf8};
use phin_linker::{Attachments, Class, LinkageFault};

use crate::Stage;
use crate::advice::Party;
use crate::check::problem::Problem;
use crate::check::world::Session;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sort {
    Methods,
    Constructors,
    Fields,
}

/// The members of a class that one of `Class`'s methods lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::check) struct Members {
    sort: Sort,
    only_public: bool,
}

impl Members {
    pub(in crate::check) const DECLARED_METHODS: Self = Self { sort: Sort::Methods, only_public: false };

    /// For a method of `java.lang.Class`, such as `getDeclaredField` or `getMethods`.
    pub(in crate::check) fn listed_by(name: Mutf8<'_>) -> Option<Self> {
        let rest = name.as_bytes().strip_prefix(b"get")?;
        let declared = rest.strip_prefix(b"Declared");
        let sort = match declared.unwrap_or(rest) {
            b"Method" | b"Methods" => Sort::Methods,
            b"Constructor" | b"Constructors" => Sort::Constructors,
            b"Field" | b"Fields" => Sort::Fields,
            _ => return None,
        };
        Some(Self { sort, only_public: declared.is_none() })
    }
}

/// The first type in the members' signatures that does not load. The class that declares the member is at fault.
pub(in crate::check) fn unresolvable<A: Attachments>(
    session: &mut Session<'_, A>,
    class: Class<A>,
    Members { sort, only_public }: Members,
) -> Option<Arc<Problem>> {
    let methods = class.methods().filter(|method| {
        sort == if method.is_constructor() { Sort::Constructors } else { Sort::Methods }
            && (method.is_public() || !only_public)
    });
    let fields = class.fields().filter(|field| sort == Sort::Fields && (field.is_public() || !only_public));
    let types = methods.flat_map(|method| method.parsed_descriptor().parameters().chain(method.return_type()));
    let types = types.chain(fields.filter_map(|field| FieldType::parse(field.descriptor())));
    let mut names = types
        .filter_map(FieldType::class_name)
        .filter(|_| !session.world.is_jdk(class))
        .collect::<Vec<_>>()
        .into_iter();
    names.find_map(|name| {
        let error = session.world.registry.find_class(session, class, name).err()?;
        let problem = Problem::met(error, Stage::Resolve, || Party::of(class));
        // Reflection loads the type, and asks for no access to it.
        (!problem.error().is_some_and(|error| matches!(error.fault(), LinkageFault::ClassAccess { .. })))
            .then_some(problem)
    })
}
