//! Reading the files of a problem. Its verdicts are out of reach, since an evaluator must not see an earlier one.

use percent_encoding::percent_decode_str;

use super::arguments::DocumentPart;
use super::output::{ToolError, ToolOutput, View};
use super::view::{view_document, view_plain_text};
use crate::lab::files::Files;
use crate::lab::problem::{self, ARTIFACTS, BRIEF, Problem, SOURCES, SPEC};
use crate::lab::readme::link_target;
use crate::{document, text};

const MAX_LISTED: usize = 200;

/// The file or folder that a model means by `path`, which it may write as a link or as a bare name. The result is a
/// path in the problem's folder.
fn locate(files: &dyn Files, problem: &Problem, path: &str) -> Option<String> {
    let folder = format!("{}/", problem::folder(&problem.slug));
    let decoded = percent_decode_str(document::address(path)).decode_utf8_lossy();
    for written in [path, &decoded] {
        let written = written.trim().trim_end_matches('/');
        let bare =
            [&folder, "../", "./"].iter().find_map(|prefix| written.strip_prefix(prefix)).unwrap_or(written);
        for name in [bare.to_owned(), format!("{SOURCES}/{bare}"), format!("{ARTIFACTS}/{bare}")] {
            let name = name.trim_end_matches('/');
            if may_be_read(name) && files.exists(&problem.path(name)) {
                return Some(name.to_owned());
            }
        }
    }
    None
}

fn may_be_read(name: &str) -> bool {
    let top = name.split('/').next().unwrap_or_default();
    [SOURCES, ARTIFACTS, BRIEF, SPEC].contains(&top) && !name.split('/').any(|step| step == "..")
}

/// A part of a file, or the files in a folder. `on_open` is given the link of a file that is opened.
pub fn read(
    files: &dyn Files,
    problem: &Problem,
    path: &str,
    part: &DocumentPart,
    on_open: impl FnOnce(&str),
) -> Result<ToolOutput, ToolError> {
    let Some(name) = locate(files, problem, path) else {
        return Err(format!("there is no `{path}`; read `{SOURCES}` for a list of the files"));
    };
    let view = match files.bytes(&problem.path(&name)).map_err(|error| error.to_string())? {
        Some(bytes) => {
            let link = format!("../{}", link_target(&name));
            on_open(&link);
            view_file(&name, &bytes, &link, part)?
        }
        None => {
            let all = files.walk(&problem.path(&name));
            let start = problem::folder(&problem.slug).len() + 1;
            let paths = all.iter().take(MAX_LISTED).map(|path| path[start..].to_owned()).collect();
            View::Files { folder: name.clone(), paths, total: all.len() }
        }
    };
    if name.starts_with(&format!("{SOURCES}/")) {
        Ok(ToolOutput::Source(view))
    } else {
        Ok(ToolOutput::WorkingFile(view))
    }
}

/// A source is shown with its structure and pins, and any other file letter for letter.
fn view_file(name: &str, bytes: &[u8], link: &str, part: &DocumentPart) -> Result<View, ToolError> {
    if name.starts_with(SOURCES) {
        let document =
            document::read(name, None, bytes).map_err(|why| format!("cannot read {name}: {why}"))?;
        view_document(&document, link, part, |_| None)
    } else {
        view_plain_text(&text::decode(bytes, None).ok_or(format!("{name} is not text"))?, link, part)
    }
}
