//! Reading the files, folders and addresses that a person gives as sources.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::disk::Disk;
use crate::document;
use crate::error::Error;
use crate::lab::problem::{BRIEF, SPEC, STATE};
use crate::modes::research;

const MAX_FILE_BYTES: u64 = 20 << 20;
/// How many of the files that are left out are named.
pub const MAX_NAMED: usize = 50;
const MAX_TOTAL_BYTES: usize = 200 << 20;

#[derive(Default)]
pub struct Sources {
    /// Where relative paths start from.
    dir: PathBuf,
    /// By their path below `sources/`.
    pub files: BTreeMap<String, Vec<u8>>,
    pub urls: Vec<String>,
    /// The files of a folder that were not taken, by their path in it, each with the reason.
    pub left_out: BTreeMap<String, String>,
    bytes: usize,
    /// The folders of other problems that files were asked for from.
    problems: BTreeMap<PathBuf, Option<EvidenceRule>>,
}

type EvidenceRule = Box<dyn Fn(&str) -> bool>;

fn unusable(path: &Path, why: impl std::fmt::Display) -> Error {
    let hint = "give a PDF, a workbook, a Word or PowerPoint file, or a text, Markdown, HTML, CSV or JSON file, a folder of them, or an http(s) address";
    Error::usage(format!("the source {} cannot be used: {why}", path.display()), hint)
}

impl Sources {
    pub fn new(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), ..Self::default() }
    }

    pub fn add(&mut self, given: &str) -> Result<()> {
        let path = Path::new(given);
        if crate::text::is_web_link(given) {
            let url = url::Url::parse(given).map_err(|error| unusable(path, error))?;
            if !url.username().is_empty() || url.password().is_some() {
                bail!(unusable(path, "its credentials would be committed"));
            }
            self.urls.push(url.into());
            return Ok(());
        }
        if !self.dir.join(path).is_dir() {
            if self.is_unproven(path)? {
                bail!(Error::usage(
                    format!(
                        "the source {given} cannot be used: it is a file of a problem that has passed no review"
                    ),
                    "give the problem's folder, from which its sources and its passed work are taken",
                ));
            }
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let bytes = self.read(path)?;
            document::read(&name, None, &bytes).map_err(|why| unusable(path, why))?;
            return self.keep(name.trim_start_matches('.'), bytes, path);
        }
        let before = self.files.len();
        self.add_folder(path, "")?;
        if self.files.len() == before {
            bail!(unusable(path, "it holds no document that can be read"));
        }
        Ok(())
    }

    /// Hidden files and symbolic links stay behind: either could carry a secret into the lab.
    fn add_folder(&mut self, folder: &Path, prefix: &str) -> Result<()> {
        for entry in std::fs::read_dir(self.dir.join(folder)).map_err(|error| unusable(folder, error))? {
            let entry = entry?;
            let (name, kind) = (entry.file_name().to_string_lossy().into_owned(), entry.file_type()?);
            let path = folder.join(entry.file_name());
            if name.starts_with('.') {
                continue;
            }
            if kind.is_dir() {
                self.add_folder(&path, &format!("{prefix}{name}/"))?;
                continue;
            }
            if self.is_unproven(&path)? {
                continue;
            }
            let why = if !kind.is_file() {
                "it is a symbolic link, or no regular file".to_owned()
            } else if entry.metadata()?.len() > MAX_FILE_BYTES {
                "it is larger than 20 MiB".to_owned()
            } else if !document::is_known(&name) {
                let refusal = document::read(&name, None, &self.read(&path)?).err();
                refusal.unwrap_or(
                    "its ending is not that of a format that is read; give it with a `--source` of its own"
                        .to_owned(),
                )
            } else {
                self.keep(&format!("{prefix}{name}"), self.read(&path)?, folder)?;
                continue;
            };
            if self.left_out.len() < MAX_NAMED {
                tracing::warn!("{} is left out: {why}", path.display());
            } else {
                tracing::warn!("more than {MAX_NAMED} files are left out, and the rest are not named");
            }
            self.left_out.insert(format!("{prefix}{name}"), why);
        }
        Ok(())
    }

    /// Whether a file is in the folder of a research problem, and is neither one of its sources nor work that passed.
    fn is_unproven(&mut self, file: &Path) -> Result<bool> {
        let Ok(file) = self.dir.join(file).canonicalize() else { return Ok(false) };
        let is_problem = |folder: &&Path| [BRIEF, SPEC, STATE].iter().all(|name| folder.join(name).is_file());
        let Some(folder) = file.ancestors().skip(1).filter(is_problem).last() else { return Ok(false) };
        if !self.problems.contains_key(folder) {
            let is_evidence =
                research::evidence_in(&Disk(folder.to_owned())).map_err(|error| unusable(folder, error))?;
            if is_evidence.is_some() {
                tracing::info!(
                    "of {}, only the sources and the work that passed can be used",
                    folder.display()
                );
            }
            self.problems.insert(folder.to_owned(), is_evidence.map(|rule| Box::new(rule) as EvidenceRule));
        }
        let name = file.strip_prefix(folder)?.to_string_lossy();
        Ok(self.problems[folder].as_ref().is_some_and(|is_evidence| !is_evidence(&name)))
    }

    fn keep(&mut self, name: &str, bytes: Vec<u8>, origin: &Path) -> Result<()> {
        self.bytes += bytes.len();
        if self.bytes > MAX_TOTAL_BYTES {
            bail!(Error::usage(
                format!("with {}, the sources exceed 200 MiB", origin.display()),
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

    fn read(&self, given: &Path) -> Result<Vec<u8>, Error> {
        let path = self.dir.join(given);
        let metadata = path.metadata().map_err(|error| unusable(given, error))?;
        if !metadata.is_file() {
            return Err(unusable(given, "it is not a regular file"));
        }
        if metadata.len() > MAX_FILE_BYTES {
            return Err(unusable(given, "it is larger than 20 MiB"));
        }
        std::fs::read(path).map_err(|error| unusable(given, error))
    }
}
