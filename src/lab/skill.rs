//! `skills/<name>/SKILL.md`: a method that a milestone can name.

use serde::Serialize;

use super::fields::{self, FrontMatter};
use super::files::{self, Files};
use crate::error::FileError;

/// The first folder wins where both have a skill.
const FOLDERS: [&str; 2] = ["skills", ".claude/skills"];

#[derive(Debug, Clone, Serialize)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub text: String,
    /// Whether it was shipped, and not learned in this lab.
    pub is_starter: bool,
}

/// Every skill's name and path.
pub fn index(files: &dyn Files) -> Vec<(String, String)> {
    let mut found: Vec<(String, String)> = Vec::new();
    for folder in FOLDERS {
        for name in files.list(folder) {
            let inside = format!("{folder}/{name}");
            let file = files.list(&inside).into_iter().find(|file| file.eq_ignore_ascii_case("SKILL.md"));
            if let Some(file) = file.filter(|_| !found.iter().any(|(known, _)| same(known, &name))) {
                found.push((name, format!("{inside}/{file}")));
            }
        }
    }
    found
}

pub fn same(a: &str, b: &str) -> bool {
    fields::key(a) == fields::key(b)
}

pub fn load(files: &dyn Files, name: &str) -> Result<Option<Skill>, FileError> {
    let Some((name, path)) = index(files).into_iter().find(|(known, _)| same(known, name)) else {
        return Ok(None);
    };
    files::parse(files, &path, |file| {
        let front = FrontMatter::parse(file)?;
        if front.body.trim().is_empty() {
            return Err(FileError::at(
                front.offset + 1,
                "the skill has no text",
                "write its method, or delete it",
            ));
        }
        let description = crate::text::one_line(front.get("description").map_or("", |(_, words)| words));
        let is_starter =
            fields::Lines::of(file).get(&["origin"]).is_some_and(|(_, origin)| origin == "starter");
        Ok(Skill { name, description, is_starter, text: front.body.trim().to_owned() })
    })
}
