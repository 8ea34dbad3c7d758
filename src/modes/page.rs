//! What the site offers a mode for writing a problem's pages.

use anyhow::Result;
use serde_json::Value;

use crate::evidence::receipt::Receipt;

/// Every name is a path in the problem's folder.
pub trait PageWriter {
    /// A file's text. If it cannot be read, the text says why.
    fn text(&self, name: &str) -> Option<String>;

    /// Markdown from `folder` as safe HTML, with its headings moved down by `depth`.
    fn html(&self, markdown: &str, folder: &str, depth: usize) -> String;

    /// Adds a file that is not a page, and gives the link to it.
    fn attach(&mut self, name: &str, text: &str) -> String;

    /// Writes a file's own page, with a mark on each claim that the receipt covers, and gives the link to it.
    /// `None` if the mode says that the file has no page.
    fn document(
        &mut self,
        name: &str,
        markdown: &str,
        receipt: Option<&Receipt>,
        vars: Value,
    ) -> Result<Option<String>>;

    /// Writes a page that shows the words by which two Markdown texts differ, and gives the link to it.
    fn comparison(&mut self, page: &str, title: &str, old: &str, new: &str) -> Result<String>;

    /// Why the owner rejected this file in an audit, if they did.
    fn audit_objection(&self, name: &str) -> Option<String>;
}
