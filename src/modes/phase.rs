//! What the engine knows about a phase without running it.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::lab::agent::Role;
use crate::lab::files::Files;
use crate::lab::problem;
use crate::lab::request;
use crate::lab::tag::Tag;

/// Two phases are equal if their names are.
#[derive(Debug, Clone, Copy)]
pub struct PhaseSpec {
    /// As the `Phase:` trailer and JSON give it.
    pub name: &'static str,
    /// The agents that it calls, the leading one first. A phase that calls no model has none.
    pub roles: &'static [Role],
    /// The files that it reads besides its problem's folder and its agents' prompts.
    pub shared_inputs: &'static [&'static str],
    /// The tags that its commit can have, apart from `[error]`.
    pub tags: &'static [Tag],
    /// Whether its journal is still of use after a remark was added to the brief, since it saves results and not only
    /// the replies to prompts.
    pub keeps_work_through_remarks: bool,
}

impl PhaseSpec {
    pub const fn new(name: &'static str, roles: &'static [Role], tags: &'static [Tag]) -> Self {
        Self { name, roles, shared_inputs: &[], tags, keeps_work_through_remarks: false }
    }

    pub const fn keeping_work_through_remarks(self) -> Self {
        Self { keeps_work_through_remarks: true, ..self }
    }

    pub const fn reading(self, shared_inputs: &'static [&'static str]) -> Self {
        Self { shared_inputs, ..self }
    }

    /// The files and folders that it works from. If a person changes one meanwhile, its work no longer counts.
    pub fn inputs(&self, slug: Option<&str>, files: &dyn Files) -> Vec<String> {
        let mut paths = Vec::new();
        if let Some(slug) = slug {
            // A second question must not void the answer to the first.
            let names = files.list(&problem::folder(slug)).into_iter().filter(|name| name != request::FOLDER);
            paths.extend(names.map(|name| problem::path(slug, &name)));
        }
        paths.extend(self.roles.iter().map(|role| role.path()));
        paths.extend(self.shared_inputs.iter().map(|path| path.to_string()));
        paths
    }
}

impl PartialEq for PhaseSpec {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Display for PhaseSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

impl Serialize for PhaseSpec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}
