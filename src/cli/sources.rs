//! Reading the files, folders and addresses that a person gives as sources.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail};

use crate::error::Fault;
use crate::progress;
use crate::text::count;
use crate::web::{Document, ENDINGS, ending};

const MAX_FILE_BYTES: u64 = 20 << 20;
const MAX_TOTAL_BYTES: usize = 200 << 20;

#[derive(Default)]
pub struct Sources {
    /// By their path below `sources/`.
    pub files: BTreeMap<String, Vec<u8>>,
    pub urls: Vec<String>,
    bytes: usize,
    left_out: usize,
}

fn unusable(path: &Path, why: impl std::fmt::Display) -> Fault {
    let hint = "give a text, Markdown, HTML, CSV, JSON or PDF file, a folder of them, or an http(s) address";
    Fault::usage(format!("the source {} cannot be used: {why}", path.display()), hint)
}

impl Sources {
    pub fn add(&mut self, given: &str) -> Result<()> {
        let path = Path::new(given);
        if given.starts_with("http://") || given.starts_with("https://") {
            let url = url::Url::parse(given).map_err(|error| unusable(path, error))?;
            if !url.username().is_empty() || url.password().is_some() {
                bail!(unusable(path, "its credentials would be committed"));
            }
            self.urls.push(url.into());
            return Ok(());
        }
        if !path.is_dir() {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let bytes = read(path)?;
            Document::read(&name, None, &bytes).map_err(|why| unusable(path, why))?;
            return self.keep(name.trim_start_matches('.'), bytes, path);
        }
        let before = self.files.len();
        self.left_out = 0;
        self.folder(path, "")?;
        if self.files.len() == before {
            bail!(unusable(path, "it holds no document that can be read"));
        }
        if self.left_out > 0 {
            progress::note(format!(
                "{}: left out {}, for their kind or size, or as links",
                path.display(),
                count(self.left_out, "file")
            ));
        }
        Ok(())
    }

    /// Hidden files and symbolic links stay behind: either could carry a secret into the lab.
    fn folder(&mut self, folder: &Path, prefix: &str) -> Result<()> {
        for entry in std::fs::read_dir(folder).map_err(|error| unusable(folder, error))? {
            let entry = entry?;
            let (name, kind) = (entry.file_name().to_string_lossy().into_owned(), entry.file_type()?);
            if name.starts_with('.') {
            } else if kind.is_dir() {
                self.folder(&entry.path(), &format!("{prefix}{name}/"))?;
            } else if kind.is_file()
                && entry.metadata()?.len() <= MAX_FILE_BYTES
                && ending(&name).is_some_and(|end| ENDINGS.contains(&&*end))
            {
                self.keep(&format!("{prefix}{name}"), read(&entry.path())?, folder)?;
            } else {
                self.left_out += 1;
            }
        }
        Ok(())
    }

    fn keep(&mut self, name: &str, bytes: Vec<u8>, origin: &Path) -> Result<()> {
        self.bytes += bytes.len();
        if self.bytes > MAX_TOTAL_BYTES {
            bail!(Fault::usage(
                format!("with {}, the sources pass 200 MiB", origin.display()),
                "give only the part that the question needs"
            ));
        }
        // Two sources of one name both stay.
        let mut names = std::iter::once(name.to_owned()).chain((2..).map(|n| format!("{n}/{name}")));
        let name =
            names.find(|name| self.files.get(name).is_none_or(|known| *known == bytes)).unwrap_or_default();
        self.files.insert(name, bytes);
        Ok(())
    }
}

fn read(path: &Path) -> Result<Vec<u8>, Fault> {
    match path.metadata().map_err(|error| unusable(path, error))? {
        about if !about.is_file() => Err(unusable(path, "it is not a regular file")),
        about if about.len() > MAX_FILE_BYTES => Err(unusable(path, "it is larger than 20 MiB")),
        _ => std::fs::read(path).map_err(|error| unusable(path, error)),
    }
}
