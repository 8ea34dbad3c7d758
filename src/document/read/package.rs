//! The ZIP archive of XML parts that an Office file is.

use std::collections::HashMap;
use std::io::{Cursor, Read};

use roxmltree::Node;
use zip::ZipArchive;

/// A part is not unpacked beyond this, since a small archive can hold a huge one.
const LARGEST_PART_BYTES: u64 = 200 << 20;

pub struct Package<'a>(ZipArchive<Cursor<&'a [u8]>>);

/// What a part refers to.
pub struct Relation {
    /// The last word of its type, such as `chart`.
    pub kind: String,
    /// The path of another part, or an address outside the file.
    pub target: String,
}

/// A part's relations by their id.
pub type Relations = HashMap<String, Relation>;

pub fn damaged(cause: impl std::fmt::Display) -> String {
    format!("it is damaged ({cause})")
}

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, String> {
        ZipArchive::new(Cursor::new(bytes)).map(Self).map_err(damaged)
    }

    /// Parses a part and gives its root element to `read`.
    pub fn read<T>(&mut self, path: &str, read: impl FnOnce(&mut Self, Node) -> T) -> Result<T, String> {
        let mut bytes = Vec::new();
        let part = self.0.by_name(path).map_err(|_| damaged(format!("{path} cannot be unpacked")))?;
        part.take(LARGEST_PART_BYTES).read_to_end(&mut bytes).map_err(damaged)?;
        if bytes.len() as u64 == LARGEST_PART_BYTES {
            return Err("it is too large once it is unpacked".into());
        }
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let xml = roxmltree::Document::parse(&text).map_err(damaged)?;
        Ok(read(self, xml.root_element()))
    }

    pub fn main_part(&mut self) -> Result<String, String> {
        let relations = self.relations("");
        target(&relations, "officeDocument").map(str::to_owned).ok_or_else(|| damaged("it has no main part"))
    }

    pub fn relations(&mut self, path: &str) -> Relations {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let relation = |node: Node| {
            let kind = node.attribute("Type")?.rsplit('/').next()?.to_owned();
            let written = node.attribute("Target")?;
            let is_outside = node.attribute("TargetMode") == Some("External");
            let target = if is_outside { written.to_owned() } else { resolved(folder, written) };
            Some((node.attribute("Id")?.to_owned(), Relation { kind, target }))
        };
        let list = resolved(folder, &format!("_rels/{name}.rels"));
        self.read(&list, |_, root| root.children().filter_map(relation).collect()).unwrap_or_default()
    }
}

fn resolved(folder: &str, target: &str) -> String {
    let start = if target.starts_with('/') { "" } else { folder };
    let mut names = Vec::new();
    for name in start.split('/').chain(target.split('/')) {
        match name {
            "" | "." => {}
            ".." => names.truncate(names.len().saturating_sub(1)),
            _ => names.push(name),
        }
    }
    names.join("/")
}

/// The target of a kind of relation that a part has only one of.
pub fn target<'a>(relations: &'a Relations, kind: &str) -> Option<&'a str> {
    relations.values().find(|relation| relation.kind == kind).map(|relation| &*relation.target)
}

/// The target that an element names in its `r:id`.
pub fn target_of<'a>(node: Node, relations: &'a Relations) -> Option<&'a str> {
    let id =
        node.attributes().find(|attribute| attribute.name() == "id" && attribute.namespace().is_some())?;
    relations.get(id.value()).map(|relation| &*relation.target)
}

/// Namespaces are ignored here and below, since each format has two sets of them with the same names.
pub fn name<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

pub fn attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name() == name).map(|attribute| attribute.value())
}

pub fn count(node: Node, name: &str) -> Option<usize> {
    attribute(node, name)?.parse().ok()
}

pub fn children<'a, 'x>(node: Node<'a, 'x>, wanted: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    node.children().filter(move |child| name(*child) == wanted)
}

pub fn descendants<'a, 'x>(node: Node<'a, 'x>, wanted: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    node.descendants().filter(move |child| name(*child) == wanted)
}

/// The element that is reached by going down through children of these names.
pub fn child<'a, 'x>(node: Node<'a, 'x>, path: &[&'static str]) -> Option<Node<'a, 'x>> {
    path.iter().try_fold(node, |node, wanted| children(node, wanted).next())
}
