//! Storing a file as `git add` would, with the line endings and filters that `.gitattributes` asks for.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use git2::Oid;

use super::Repo;
use crate::lab::problem::SOURCES;

impl Repo {
    /// A blob that git takes to be this content at this path. Any other would leave the work tree looking edited.
    pub(super) fn store_converted(&self, path: &str, content: &[u8]) -> Result<Oid> {
        if !self.may_convert(path)? {
            return Ok(self.git.blob(content)?);
        }
        let id = self.ask(&["hash-object", "-w", "--stdin", &format!("--path={path}")], content);
        Ok(String::from_utf8(id.with_context(|| format!("cannot store {path}"))?)?.trim().parse()?)
    }

    /// Most labs have no attributes, and need no process for each file.
    fn may_convert(&self, path: &str) -> Result<bool> {
        let config = self.git.config()?;
        let user_folder = self.env.get("XDG_CONFIG_HOME").map(PathBuf::from);
        let user_folder = user_folder.or(self.env.get("HOME").map(|home| Path::new(home).join(".config")));
        let mut files = (Path::new(path).ancestors().skip(1))
            .map(|folder| self.root.join(folder).join(".gitattributes"))
            .chain([self.git.commondir().join("info/attributes")])
            .chain(user_folder.map(|folder| folder.join("git/attributes")));
        // `core.autocrlf` is for what a person saved. It would spoil a patch that must keep its line endings.
        let is_source = path.split('/').any(|step| step == SOURCES);
        let has_autocrlf =
            config.get_string("core.autocrlf").is_ok() && config.get_bool("core.autocrlf") != Ok(false);
        Ok(files.any(|file| file.exists())
            || config.get_path("core.attributesfile").is_ok()
            || (is_source && has_autocrlf))
    }
}
