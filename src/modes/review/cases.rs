//! `rubrics/cases/`: artifacts whose right verdict is known, each with the milestone that it was written for.

use time::Date;

use super::Pass;
use crate::error::FileError;
use crate::lab::fields::{self, FrontMatter};
use crate::lab::files::{self, Files};
use crate::lab::problem::{self, Problem};
use crate::lab::slug;
use crate::modes::research::{Milestone, Spec};
use crate::text::markdown::{self, fenced, inline};

const FOLDER: &str = "rubrics/cases";

/// The starter set: a made-up problem that exists only in the binary, with cases that a model wrote and labelled.
macro_rules! starter {
    ($($place:literal <- $source:literal),+ $(,)?) => {
        [$((concat!("problems/_starter/", $place), include_str!(concat!("../../../", $source)))),+]
    };
}
pub const STARTER: [(&str, &str); 9] = starter![
    "problem.md" <- "problems/town-water-losses/problem.md",
    "sources/programmes.csv" <- "problems/town-water-losses/sources/programmes.csv",
    "sources/trials.html" <- "problems/town-water-losses/sources/trials.html",
    "sources/water-audit.md" <- "problems/town-water-losses/sources/water-audit.md",
    "cases/sound-fixes.md" <- "templates/starter/cases/sound-fixes.md",
    "cases/sound-losses.md" <- "templates/starter/cases/sound-losses.md",
    "cases/weak-contradiction.md" <- "templates/starter/cases/weak-contradiction.md",
    "cases/weak-off-task.md" <- "templates/starter/cases/weak-off-task.md",
    "cases/weak-overclaim.md" <- "templates/starter/cases/weak-overclaim.md",
];
pub const STARTER_CASES: &str = "problems/_starter/cases";

#[derive(Clone)]
pub struct Case {
    /// Where it is from, for the report.
    pub name: String,
    pub problem: Problem,
    pub milestone: Milestone,
    pub artifact: String,
    pub text: String,
    pub should_pass: bool,
}

/// A new case for an artifact that made the owner wince: its path and its text.
pub fn file(
    files: &dyn Files,
    pass: &Pass,
    reason: &str,
    today: Date,
) -> Result<(String, String), FileError> {
    let stem =
        format!("{FOLDER}/{today}-{}-m{}", slug::from_title(&pass.problem.slug), pass.milestone.number);
    let quoted = |text: &str| serde_json::Value::from(text);
    let text = format!(
        "---\nexpect: fail\nproblem: {}\nartifact: {}\nlabelled_by: the owner, in an audit\n---\n\n## Why\n\n{}\n\n## Milestone\n{}\n## The document\n\n{}\n",
        quoted(&pass.problem.slug),
        quoted(&pass.artifact),
        inline(reason),
        pass.milestone.render(),
        fenced(&files.text(&pass.path())?.unwrap_or_default()),
    );
    Ok((crate::text::free_name(&stem, ".md", |path| files.exists(path)), text))
}

fn parse(files: &dyn Files, path: &str, file: &str) -> Result<Case, FileError> {
    let front = FrontMatter::parse(file)?;
    let missing = |what: &str| {
        FileError::at(1, format!("the case lacks `{what}`"), "restore it from git, or delete the file")
    };
    let field = |name| front.get(name).map(|(_, value)| value).ok_or_else(|| missing(name));
    let part = |name| markdown::section_text(&front.body, |title| title == name).ok_or_else(|| missing(name));
    let (slug, milestone) = (field("problem")?, Spec::parse(&part("milestone")?)?.milestones.pop());
    if !files.exists(&problem::folder(slug)) {
        return Err(FileError::at(
            1,
            format!("its problem, {slug}, is gone, and with it the sources"),
            "delete the case",
        ));
    }
    Ok(Case {
        name: path.rsplit('/').next().unwrap_or(path).to_owned(),
        problem: Problem::load(files, slug)?,
        milestone: milestone.ok_or_else(|| missing("milestone"))?,
        artifact: field("artifact")?.to_owned(),
        text: markdown::unfenced(&part("the document")?) + "\n",
        should_pass: fields::key(field("expect")?) == "pass",
    })
}

/// The lab's own, or with `folder` the starter set.
pub fn load(files: &dyn Files, folder: Option<&str>) -> Vec<Result<Case, FileError>> {
    let paths = files
        .walk(folder.unwrap_or(FOLDER))
        .into_iter()
        .filter(|path| path.ends_with(".md") && !path.ends_with("/README.md"));
    paths
        .filter_map(|path| files::parse(files, &path, |file| parse(files, &path, file)).transpose())
        .collect()
}
