//! An editable list that agents take turns with, such as a hunt's lenses.

use super::defaults;
use super::files::Files;
use crate::error::FileError;
use crate::text::markdown;

pub const LENSES: &str = "agents/lenses.md";
pub const PROGRAM_LENSES: &str = "agents/program-lenses.md";
pub const STRATEGIES: &str = "agents/strategies.md";

/// The outermost list items of the lab's file, or of the default.
pub fn load(files: &dyn Files, path: &str) -> Result<Vec<String>, FileError> {
    let file = files.text(path)?.unwrap_or_else(|| defaults::text(path).to_owned());
    let mut seen = std::collections::BTreeSet::new();
    let items: Vec<String> = markdown::items(&markdown::prose(&file))
        .iter()
        .map(|item| markdown::plain(item))
        .filter(|item| !item.is_empty() && seen.insert(item.clone()))
        .collect();
    if items.is_empty() {
        let fix = "add an item, or delete the file to use the default";
        return Err(FileError::at(1, "the list is empty", fix).in_file(path));
    }
    Ok(items)
}

/// The words before an item's colon.
pub fn name(item: &str) -> String {
    crate::text::clip(item.split(':').next().unwrap_or(item), 60)
}
