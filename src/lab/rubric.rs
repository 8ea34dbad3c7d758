//! `rubrics/default.md`: the checks that every artifact must pass, besides its own criteria.

use std::collections::BTreeMap;

use super::defaults;
use super::fields::{self, FrontMatter};
use super::files::{self, Files};
use crate::error::FileError;
use crate::text::{self, markdown, re};

pub const PATH: &str = "rubrics/default.md";

#[derive(Debug, Clone, PartialEq)]
pub struct Check {
    pub name: String,
    /// The whole item, name included.
    pub text: String,
}

#[derive(Debug, Clone)]
pub struct Rubric {
    pub version: String,
    pub checks: Vec<Check>,
    pub caps: Caps,
}

/// The largest shares of an artifact that may go unchecked.
#[derive(Debug, Clone)]
pub struct Caps {
    pub unreadable: f64,
    pub uncited: f64,
    /// Of claims with a doubt that the fact-checker did not settle.
    pub doubtful: f64,
    pub estimates: f64,
}

impl Caps {
    /// The caps for a draft that the fact-checker has not read yet, and whose doubts it may still settle.
    pub fn allowing_doubts(&self) -> Self {
        Self { doubtful: 1.0, ..self.clone() }
    }

    fn parse(front: &FrontMatter) -> Result<Self, FileError> {
        let share = |name: &str, default: f64| {
            let Some((line, value)) = front.get(&format!("max_{name}")).or(front.get(name)) else {
                return Ok(default);
            };
            let number = |text: &str| text.trim().replace(',', ".").parse::<f64>().ok();
            let value = value.split('#').next().unwrap_or_default().trim();
            let share = match (value.strip_suffix('%'), value.split_once('/')) {
                (Some(percent), _) => number(percent).map(|percent| percent / 100.0),
                (_, Some((part, whole))) => number(part).zip(number(whole)).map(|(part, whole)| part / whole),
                _ => number(value),
            };
            let file_error = || {
                FileError::at(
                    line,
                    format!("`{value}` is not a share from 0 to 1"),
                    "write it like 0.1, 10% or 1/10",
                )
            };
            share.filter(|share| (0.0..=1.0).contains(share)).ok_or_else(file_error)
        };
        Ok(Self {
            unreadable: share("unreadable", 1.0 / 3.0)?,
            uncited: share("uncited", 0.1)?,
            doubtful: share("doubtful", 0.1)?,
            estimates: share("estimates", 0.5)?,
        })
    }
}

impl Rubric {
    pub fn load(files: &dyn Files) -> Result<Self, FileError> {
        files::parse(files, PATH, Self::parse)?.map_or_else(|| Self::parse(defaults::text(PATH)), Ok)
    }

    pub fn parse(file: &str) -> Result<Self, FileError> {
        let front = FrontMatter::parse(file)?;
        let mut checks: Vec<Check> =
            markdown::items(&markdown::prose(&front.body)).into_iter().map(Check::new).collect();
        if checks.is_empty() {
            let fix = "list them as `- **Name:** what must hold`, or delete the file to use the default";
            return Err(FileError::at(front.offset + 1, "the rubric has no checks", fix));
        }
        // A verdict lists checks by name alone.
        let mut uses = BTreeMap::new();
        for check in &mut checks {
            let count = *uses.entry(check.name.to_lowercase()).and_modify(|count| *count += 1).or_insert(1);
            check.name.extend((count > 1).then(|| format!(" ({count})")));
        }
        let version = front.get("version").map_or("1", |(_, version)| fields::bare(version));
        Ok(Self { version: version.to_owned(), checks, caps: Caps::parse(&front)? })
    }
}

/// The rubric with one more check, and its new version.
pub fn with_check(file: &str, check: &str) -> Result<(String, String), FileError> {
    let (front, old) = (FrontMatter::parse(file)?, Rubric::parse(file)?.version);
    if file.lines().any(|line| markdown::item(line).is_some_and(|(_, item)| item == markdown::inline(check)))
    {
        return Ok((file.to_owned(), old));
    }
    let last = re!(r"\d+$")
        .find(&old)
        .and_then(|digits| Some((digits.start(), digits.as_str().parse::<u32>().ok()?)));
    let version =
        last.map_or(format!("{old}-2"), |(at, number)| format!("{}{}", &old[..at], u64::from(number) + 1));
    let mut lines: Vec<String> = file.trim_end().lines().map(str::to_owned).collect();
    let is_apart =
        lines.last().is_some_and(|last| markdown::item(last).is_none() && markdown::indent(last) == 0);
    lines.push(format!("{}- {}", if is_apart { "\n" } else { "" }, markdown::inline(check)));
    // In quotes where YAML would read 1.10 as 1.1.
    let line =
        if version.contains('.') { format!("version: \"{version}\"") } else { format!("version: {version}") };
    match front.get("version") {
        Some((number, _)) => lines[number - 1] = line,
        None if front.offset > 0 => lines.insert(front.offset - 1, line),
        None => lines.insert(0, format!("---\n{line}\n---\n")),
    }
    Ok((lines.join("\n") + "\n", version))
}

impl Check {
    fn new(text: String) -> Self {
        let named =
            re!(r"^(?:\*\*|__)(.+?)[:.]?(?:\*\*|__)|^([^:—–]{1,48}?)\s*(?::|—|–|\s-)\s").captures(&text);
        let name = named.and_then(|found| found.get(1).or(found.get(2))).map_or(&*text, |name| name.as_str());
        Self { name: text::clip(&markdown::plain(name), 48), text }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_outer_item_is_one_named_check() {
        let file = "---\nVersion: 3\n---\nIntro\n\n1. **Sourced.** Every fact\nhas a link\n   - even dates\n\n* Honest — says so\n\nEnd.";
        let rubric = Rubric::parse(file).unwrap();
        assert_eq!(rubric.version, "3");
        assert_eq!(rubric.checks.iter().map(|c| c.name.as_str()).collect::<Vec<_>>(), ["Sourced", "Honest"]);
        assert_eq!(rubric.checks[0].text, "**Sourced.** Every fact has a link - even dates");
        assert_eq!(rubric.checks[1].text, "Honest — says so");
    }

    #[test]
    fn a_new_check_raises_the_version_of_any_rubric() {
        for (file, wanted) in [
            ("- A", "2"),
            ("---\nVersion: 1.9\n---\n1. A\n\nEnd.", "1.10"),
            ("---\nx: y\n---\n- A", "2"),
            ("---\nversion: old\n---\n- A", "old-2"),
        ] {
            let rubric = Rubric::parse(&with_check(file, "**B:** holds").unwrap().0).unwrap();
            assert_eq!(
                (rubric.version.as_str(), rubric.checks.len(), rubric.checks[1].name.as_str()),
                (wanted, 2, "B")
            );
        }
    }

    #[test]
    fn checks_of_one_name_are_told_apart() {
        let checks = Rubric::parse("- Dated: a\n- Short: b\n- dated: c").unwrap().checks;
        assert_eq!(
            checks.iter().map(|check| &check.name).collect::<Vec<_>>(),
            ["Dated", "Short", "dated (2)"]
        );
    }

    #[test]
    fn a_rubric_without_checks_would_pass_anything_and_is_refused() {
        assert!(Rubric::parse("# Rubric\nBe good.").is_err());
    }
}
