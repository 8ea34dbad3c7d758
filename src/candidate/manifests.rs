//! What a change to a package manifest does, beyond declaring what the code needs.

use std::collections::BTreeSet;

use serde_json::Value;

use super::ignored::file_name;
use crate::text::re;

#[derive(Debug, PartialEq)]
pub enum Concern {
    /// It cannot be parsed any more.
    Broken,
    /// This key decides which tests or linters run, or what runs with them.
    ChangesGate(String),
    /// A dependency would come from this address, and not from the usual registry.
    ReachesNetwork(String),
}

pub fn is_manifest(path: &str) -> bool {
    re!(r"^(?:pyproject\.toml|package\.json|Cargo\.toml|go\.mod|setup\.py|Pipfile|Gemfile|requirements[\w.-]*\.txt)$")
        .is_match(file_name(path))
}

/// Each value with its dotted key. The items of a list share one key.
fn leaves(key: &str, value: &Value, found: &mut BTreeSet<(String, String)>) {
    match value {
        Value::Object(table) => {
            table.iter().for_each(|(name, value)| {
                leaves(format!("{key}.{name}").trim_start_matches('.'), value, found)
            });
        }
        Value::Array(items) => items.iter().for_each(|item| leaves(key, item, found)),
        Value::String(text) => drop(found.insert((key.to_owned(), text.clone()))),
        other => drop(found.insert((key.to_owned(), other.to_string()))),
    }
}

fn settings(name: &str, text: &str) -> Option<BTreeSet<(String, String)>> {
    let text = text.trim_start_matches('\u{feff}');
    let value = match name {
        _ if text.trim().is_empty() => Value::Array(Vec::new()),
        "package.json" => serde_json::from_str(text).ok()?,
        "pyproject.toml" | "Cargo.toml" => toml::from_str(text).ok()?,
        _ => {
            serde_json::json!({ "dependencies": Vec::from_iter(text.lines().filter(|line| !re!(r"^\s*(?:#|url\s*=)").is_match(line))) })
        }
    };
    let mut found = BTreeSet::new();
    leaves("", &value, &mut found);
    Some(found)
}

pub fn concerns(path: &str, old: &str, new: &str) -> Vec<Concern> {
    let name = file_name(path);
    let Some(new) = settings(name, new) else { return vec![Concern::Broken] };
    // The task may be to mend a manifest that cannot be parsed. Its settings are then those that its text has.
    let old = settings(name, old)
        .unwrap_or_else(|| new.iter().filter(|(_, value)| old.contains(value)).cloned().collect());
    let is_gate = |key: &str| {
        match name {
        "pyproject.toml" => re!(
            r"^tool\.(?:pytest|coverage|tox|nox|ruff|mypy|pyright|pylint|flake8|poe|taskipy|hatch\.envs|pdm\.scripts)\b|pytest11"
        )
        .is_match(key),
        "package.json" => {
            let is_old_script = key.starts_with("scripts.") && old.iter().any(|(other, _)| other == key);
            is_old_script
                || re!(r"^(?:jest|mocha|nyc|c8|ava|tap|vitest|babel|eslintConfig|config|workspaces)\b|^scripts\.(?:pre|post|install|test)")
                    .is_match(key)
        }
        "Cargo.toml" => re!(
            r"^(?:test|lints|profile|patch|replace)\.|^workspace\.(?:default-members|exclude|lints)|^package\.(?:autotests|build)$|^(?:lib|bin)\.(?:test|doctest|harness)$"
        )
        .is_match(key),
        _ => false,
    }
    };
    let changed: BTreeSet<&String> = old.symmetric_difference(&new).map(|(key, _)| key).collect();
    let mut concerns: Vec<Concern> =
        changed.into_iter().filter(|key| is_gate(key)).map(|key| Concern::ChangesGate(key.clone())).collect();
    for (key, value) in new.difference(&old) {
        let is_source =
            re!(r"(?i)dependenc|requires$|^patch|\.sources?\b|index|overrides|resolutions").is_match(key);
        let address = re!(r"[a-z+]+://[^\s#]+|\bgit@\S+|^(?:github|gitlab|bitbucket):\S+").find(value);
        let shorthand = re!(r"^[\w-]+/[\w.-]+").find(value).filter(|_| name == "package.json");
        if let Some(address) = address.or(shorthand).filter(|_| is_source) {
            concerns.push(Concern::ReachesNetwork(address.as_str().to_owned()));
        }
    }
    concerns
}

#[cfg(test)]
mod tests {
    use super::Concern::*;
    use super::*;

    #[test]
    fn a_declaration_is_told_from_a_change_to_the_gate_and_from_an_address() {
        let (project, package) = ("[project]\nname = 'a'\n", r#"{"scripts": {"test": "mocha"}}"#);
        let cases = [
            (
                "pyproject.toml",
                project,
                format!("{project}dependencies = ['python-dateutil>=2']\nurls.home = 'https://a'"),
                None,
            ),
            (
                "pyproject.toml",
                project,
                format!("{project}[tool.pytest.ini_options]\naddopts = '-k x'"),
                Some(ChangesGate("tool.pytest.ini_options.addopts".into())),
            ),
            (
                "pyproject.toml",
                project,
                format!("{project}dependencies = ['b @ git+https://x/b']"),
                Some(ReachesNetwork("git+https://x/b".into())),
            ),
            ("pyproject.toml", project, "[project".into(), Some(Broken)),
            (
                "package.json",
                package,
                package.replace("mocha", "true"),
                Some(ChangesGate("scripts.test".into())),
            ),
            (
                "package.json",
                package,
                package.replace(r#""test""#, r#""postinstall": "x", "test""#),
                Some(ChangesGate("scripts.postinstall".into())),
            ),
            ("package.json", package, package.replace(r#""test""#, r#""build": "tsc", "test""#), None),
            (
                "a/package.json",
                "{}",
                r#"{"dependencies": {"a": "^1", "b": "me/b"}}"#.into(),
                Some(ReachesNetwork("me/b".into())),
            ),
            ("Cargo.toml", "", "[lib]\ntest = false".into(), Some(ChangesGate("lib.test".into()))),
            (
                "requirements.txt",
                "a\n",
                "a\n--index-url http://x/\n".into(),
                Some(ReachesNetwork("http://x/".into())),
            ),
        ];
        for (path, old, new, wanted) in cases {
            assert_eq!(concerns(path, old, &new), Vec::from_iter(wanted), "{new}");
        }
    }
}
