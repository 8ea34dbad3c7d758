//! Where the links and images of a problem's documents lead, once those are pages.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::{prose, source_page};
use crate::check::resolve;
use crate::check::scripts;
use crate::document::Pin;
use crate::lab::files::Files;
use crate::lab::problem::{BRIEF, Problem, SOURCES, interpreter};
use crate::lab::readme::link_target;
use crate::modes::Mode;
use crate::text;
use crate::wake::LabSnapshot;

const MAX_IMAGE_BYTES: u64 = 4 << 20;

pub struct Targets<'a> {
    pub files: &'a dyn Files,
    pub problem: &'a Problem,
    /// `None` for a file that stands alone, and so has no other page to link to.
    mode: Option<&'a dyn Mode>,
    copies_sources: bool,
    /// The start of a file's address on the lab's forge, at the commit that is shown.
    repository: Option<String>,
    /// The files that were linked to and need a page, each with the places that were asked for.
    pub cited: RefCell<BTreeMap<String, BTreeSet<String>>>,
}

/// The page of one of a problem's files, if it has one. Both are paths in the problem's folder.
pub fn page_of(name: &str, mode: &dyn Mode) -> Option<String> {
    mode.has_page(name).then(|| format!("{}.html", name.trim_end_matches(".md")))
}

/// The link from a page in `folder` to the problem's own folder.
pub fn up_from(folder: &str) -> String {
    if folder.is_empty() { "./".into() } else { "../".repeat(folder.split('/').count()) }
}

impl<'a> Targets<'a> {
    pub fn new(snapshot: &'a LabSnapshot, problem: &'a Problem, mode: Option<&'a dyn Mode>) -> Self {
        Self {
            files: &snapshot.files,
            problem,
            mode,
            copies_sources: snapshot.config.publish.copy_sources,
            repository: snapshot.lab.web_address().map(|address| format!("{address}/blob/{}", snapshot.head)),
            cited: RefCell::default(),
        }
    }

    /// `folder` is that of the document, in the problem's.
    pub fn link(&self, folder: &str, link: &str) -> Option<String> {
        if text::is_web_link(link) {
            return Some(link.to_owned());
        }
        let path = resolve(&self.problem.path(folder), link).filter(|path| self.files.exists(path))?;
        // A source of another problem has no page here.
        let Some(name) = path.strip_prefix(&self.problem.path("")).map(str::to_owned) else {
            return Some(format!("{}/{}", self.repository.as_ref()?, link_target(&path)));
        };
        let fragment = link.find('#').map_or("", |at| &link[at..]);
        let on_site =
            |page: &str, fragment: &str| format!("{}{}{fragment}", up_from(folder), link_target(page));
        if let Some(mode) = self.mode {
            // A script is a model's work, like the artifact that cites it. A source is the owner's.
            let is_script = !name.starts_with(&format!("{SOURCES}/"))
                && interpreter(&name).is_some()
                && scripts::is_written(&path, self.files);
            if let Some(page) = page_of(&name, mode) {
                let heading = fragment.strip_prefix('#').filter(|_| Pin::of(link).is_none());
                return Some(on_site(&page, &heading.map_or(fragment.to_owned(), prose::heading_link)));
            } else if name == BRIEF {
                return Some(on_site("index.html", ""));
            } else if is_script || (self.copies_sources && name.starts_with(&format!("{SOURCES}/"))) {
                // A pin on a script points into what it prints.
                let anchor = Pin::of(link).filter(|_| !is_script).and_then(|pin| source_page::anchor(&pin));
                self.cited.borrow_mut().entry(name.clone()).or_default().extend(anchor.clone());
                return Some(on_site(
                    &source_page::page_of(&name),
                    &anchor.map_or(fragment.to_owned(), |id| format!("#{id}")),
                ));
            }
        }
        // GitHub can point only to a line, and only in a file that it shows as plain text.
        let line = match Pin::of(link).filter(|_| interpreter(&name).is_none()) {
            Some(Pin::Lines(lines)) => Some(*lines.start()),
            Some(Pin::Cells { sheet: None, areas }) => areas.first().map(|(rows, _)| *rows.start()),
            Some(Pin::Cells { .. } | Pin::Page(_) | Pin::Text(_)) | None => None,
        };
        let place = line.map(|line| format!("?plain=1#L{line}")).unwrap_or_default();
        Some(format!("{}/{}{place}", self.repository.as_ref()?, link_target(&self.problem.path(&name))))
    }

    /// Only a picture that the lab holds for this problem's work is shown. Its sources may be private.
    pub fn image(&self, folder: &str, link: &str) -> Option<Vec<u8>> {
        let name = resolve(folder, link)
            .filter(|name| self.copies_sources || !name.starts_with(&format!("{SOURCES}/")))?;
        self.files.read(&self.problem.path(&name), MAX_IMAGE_BYTES).ok()?
    }
}
