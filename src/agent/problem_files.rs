//! Reading the files of a problem. Its verdicts are out of reach, since an evaluator must not see an earlier one.

use percent_encoding::percent_decode_str;

use super::arguments::DocumentPart;
use super::output::{ToolError, ToolOutput, View};
use super::published::PublishedWork;
use super::view::{view_document, view_plain_text};
use crate::lab::files::Files;
use crate::lab::problem::{self, ARTIFACTS, BRIEF, Problem, SOURCES, SPEC};
use crate::lab::readme::link_target;
use crate::{document, text};

const MAX_LISTED: usize = 200;

/// What one agent may read.
pub struct ProblemFiles<'a> {
    pub files: &'a dyn Files,
    pub problem: &'a Problem,
    pub published: &'a dyn PublishedWork,
    /// Files and folders, by their paths in the lab.
    pub hidden: &'a [String],
}

impl ProblemFiles<'_> {
    /// The file or folder that a model means by `path`, which it may write as a link or as a bare name. The result is
    /// its path in the lab, and its name from the problem's folder.
    fn locate(&self, path: &str) -> Option<(String, String)> {
        let folder = self.problem.path("");
        let decoded = percent_decode_str(document::address(path)).decode_utf8_lossy();
        for written in [path, &decoded] {
            let written = written.trim().trim_end_matches('/');
            let bare = [&folder, "../", "./"]
                .iter()
                .find_map(|prefix| written.strip_prefix(prefix))
                .unwrap_or(written);
            for name in [bare.to_owned(), format!("{SOURCES}/{bare}"), format!("{ARTIFACTS}/{bare}")] {
                let name = name.trim_end_matches('/');
                let own = self.problem.path(name);
                if may_be_read(name) && !self.is_hidden(&own) && self.files.exists(&own) {
                    return Some((own, name.to_owned()));
                }
            }
            if let Some(other) = bare.strip_prefix("../").map(|rest| format!("{}/{rest}", problem::FOLDER))
                && self.published.is_citable(&other)
            {
                return Some((other, bare.to_owned()));
            }
        }
        None
    }

    fn is_hidden(&self, path: &str) -> bool {
        self.hidden.iter().any(|hidden| path == hidden || path.starts_with(&format!("{hidden}/")))
    }

    /// A part of a file, or the files in a folder. `on_open` is given the link of a file that is opened.
    pub fn read(
        &self,
        given: &str,
        part: &DocumentPart,
        on_open: impl FnOnce(&str),
    ) -> Result<ToolOutput, ToolError> {
        let Some((path, name)) = self.locate(given) else {
            return Err(format!("there is no `{given}`; read `{SOURCES}` for a list of the files"));
        };
        let is_source = problem::is_source(&path);
        let view = match self.files.bytes(&path).map_err(|error| error.to_string())? {
            Some(bytes) => {
                let link = format!("../{}", link_target(&name));
                on_open(&link);
                view_file(&name, &bytes, is_source, &link, part)?
            }
            None => {
                let mut all = self.files.walk(&path);
                all.retain(|file| !self.is_hidden(file));
                let paths = all
                    .iter()
                    .take(MAX_LISTED)
                    .map(|file| format!("{name}{}", &file[path.len()..]))
                    .collect();
                View::Files { folder: name.clone(), paths, total: all.len() }
            }
        };
        Ok(if is_source { ToolOutput::Source(view) } else { ToolOutput::WorkingFile(view) })
    }
}

fn may_be_read(name: &str) -> bool {
    let top = name.split('/').next().unwrap_or_default();
    [SOURCES, ARTIFACTS, BRIEF, SPEC].contains(&top) && !name.split('/').any(|step| step == "..")
}

/// A source is shown with its structure and pins, and any other file letter for letter.
fn view_file(
    name: &str,
    bytes: &[u8],
    is_source: bool,
    link: &str,
    part: &DocumentPart,
) -> Result<View, ToolError> {
    if is_source {
        let document =
            document::read(name, None, bytes).map_err(|why| format!("cannot read {name}: {why}"))?;
        view_document(&document, link, part, |_| None)
    } else {
        view_plain_text(&text::decode(bytes, None).ok_or(format!("{name} is not text"))?, link, part)
    }
}
