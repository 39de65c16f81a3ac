//! One POM file as it is written, before inheritance and interpolation.

use roxmltree::Node;

use super::Coordinates;

/// A `<dependency>`. An element that is left out is empty.
pub(super) struct Listed {
    pub group: String,
    pub artifact: String,
    pub version: String,
    pub scope: String,
    pub kind: String,
    pub optional: String,
    /// The `artifactId` of each exclusion.
    pub exclusions: Vec<String>,
}

pub(super) struct Document {
    pub coordinates: Coordinates,
    pub parent: Option<Coordinates>,
    pub properties: Vec<(String, String)>,
    pub dependencies: Vec<Listed>,
    pub managed: Vec<Listed>,
}

impl Document {
    /// `None` for what is not a POM. Such a file has no say, as the program runs without it.
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let source = String::from_utf8_lossy(bytes);
        let document = roxmltree::Document::parse(&source).ok()?;
        let project = Some(document.root_element()).filter(|root| root.tag_name().name() == "project")?;
        let parent = child(project, "parent").map(coordinates);
        let mut own = coordinates(project);
        if let Some(parent) = &parent {
            for (own, inherited) in [(&mut own.group, &parent.group), (&mut own.version, &parent.version)] {
                if own.is_empty() {
                    own.clone_from(inherited);
                }
            }
        }
        let property = |node: Node<'_, '_>| (node.tag_name().name().into(), node.text().unwrap_or("").trim().into());
        // Whether a profile is active depends on the build, so its dependencies may or may not be there.
        let in_profiles = items(project, "profiles").flat_map(|profile| items(profile, "dependencies"));
        let in_profiles = in_profiles.map(|node| Listed { optional: "true".into(), ..listed(node) });
        let managed = child(project, "dependencyManagement").into_iter().flat_map(|node| items(node, "dependencies"));
        Some(Self {
            coordinates: own,
            parent,
            properties: items(project, "properties").map(property).collect(),
            dependencies: items(project, "dependencies").map(listed).chain(in_profiles).collect(),
            managed: managed.map(listed).collect(),
        })
    }
}

fn child<'a, 'text>(node: Node<'a, 'text>, name: &str) -> Option<Node<'a, 'text>> {
    node.children().find(|child| child.tag_name().name() == name)
}

/// The elements inside the child `name`.
fn items<'a, 'text>(node: Node<'a, 'text>, name: &str) -> impl Iterator<Item = Node<'a, 'text>> + use<'a, 'text> {
    child(node, name).into_iter().flat_map(|list| list.children().filter(Node::is_element))
}

fn text(node: Node<'_, '_>, name: &str) -> String {
    child(node, name).and_then(|child| child.text()).unwrap_or_default().trim().to_owned()
}

fn coordinates(node: Node<'_, '_>) -> Coordinates {
    Coordinates { group: text(node, "groupId"), artifact: text(node, "artifactId"), version: text(node, "version") }
}

fn listed(node: Node<'_, '_>) -> Listed {
    let Coordinates { group, artifact, version } = coordinates(node);
    let exclusions = items(node, "exclusions").map(|exclusion| text(exclusion, "artifactId")).collect();
    let [scope, kind, optional] = ["scope", "type", "optional"].map(|name| text(node, name));
    Listed { group, artifact, version, scope, kind, optional, exclusions }
}
