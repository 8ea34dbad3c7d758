//! Reading and changing the files of a workspace.

use super::arguments::{DocumentPart, Edit};
use super::output::{ToolError, ToolOutput, View};
use super::view::view_plain_text;
use crate::sandbox::Workspace;
use crate::text::has_crlf;

const MAX_BYTES: u64 = 4 << 20;
const MAX_LISTED: usize = 300;

pub fn relative(path: &str) -> &str {
    path.trim().trim_start_matches("./").trim_end_matches('/')
}

fn text(workspace: &Workspace, path: &str) -> Result<String, ToolError> {
    let bytes = workspace
        .get(path, MAX_BYTES)
        .ok_or(format!("`{path}` is not a plain file of at most 4 MiB in the workspace"))?;
    String::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'))
        .ok_or(format!("`{path}` is not UTF-8 text"))
}

/// A file as it is, a page at a time, or the names in a folder.
pub fn read(workspace: &Workspace, path: &str, part: &DocumentPart) -> Result<View, ToolError> {
    let path = relative(path);
    let place =
        if matches!(path, "" | ".") { Ok(workspace.root().to_owned()) } else { workspace.place(path) };
    if let Ok(place) = place
        && workspace.is_intact()
        && let Ok(entries) = place.read_dir()
    {
        let name = |entry: std::fs::DirEntry| {
            format!("{}{}", entry.file_name().display(), if entry.path().is_dir() { "/" } else { "" })
        };
        let mut names: Vec<String> = entries.flatten().map(name).collect();
        let total = names.len();
        names.sort();
        names.truncate(MAX_LISTED);
        return Ok(View::Entries { folder: path.to_owned(), names, total });
    }
    let text = text(workspace, path)?;
    if text.trim().is_empty() {
        return Ok(View::EmptyFile { path: path.to_owned() });
    }
    view_plain_text(&text, path, part)
}

/// `content` with the line endings of the file that it replaces. A model writes LF whatever the file has.
pub fn with_line_endings_of(workspace: &Workspace, path: &str, content: String) -> String {
    let was_crlf = workspace.get(relative(path), MAX_BYTES).is_some_and(|old| has_crlf(&old));
    if was_crlf && !content.contains('\r') { content.replace('\n', "\r\n") } else { content }
}

/// The text with the edit made. A model writes LF whatever the file has.
fn replaced(text: &str, Edit { old, new, .. }: &Edit) -> Result<String, ToolError> {
    let is_crlf = text.contains("\r\n") && !old.contains('\r') && !new.contains('\r');
    let [old, new] = [old, new].map(|part| if is_crlf { part.replace('\n', "\r\n") } else { part.clone() });
    match text.matches(&old).count() {
        1 => Ok(text.replacen(&old, &new, 1)),
        0 => Err("`old` is not in the file; read it again and copy the text exactly".into()),
        n => Err(format!("`old` is in the file {n} times; give more of the text around it")),
    }
}

pub fn edit(workspace: &Workspace, edit: &Edit) -> Result<ToolOutput, ToolError> {
    let path = relative(&edit.path);
    workspace
        .put(path, replaced(&text(workspace, path)?, edit)?.as_bytes())
        .map_err(|error| format!("{error:#}"))?;
    Ok(ToolOutput::Edited { path: path.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_needs_one_match_and_keeps_the_line_endings() {
        let edit = |text, old: &str| {
            replaced(text, &Edit { path: String::new(), old: old.into(), new: "x\ny".into() })
        };
        assert_eq!(edit("a\r\nb\r\nc", "a\nb").unwrap(), "x\r\ny\r\nc");
        assert!(
            edit("a a", "a").unwrap_err().contains("2 times")
                && edit("a", "b").is_err()
                && edit("a", "").is_err()
        );
    }
}
