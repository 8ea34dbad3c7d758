//! The parts of a lab's workflow that `init` fills in: what to build, and when to wake.

use regex::{Captures, Regex};

use super::cadence::Cadence;
use super::defaults::WORKFLOW;
use super::files::Files;
use crate::text::re;

/// A git URL that a runner can build from, and a commit of it. Either may be empty.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct BuildSource {
    pub url: String,
    pub commit: String,
}

impl BuildSource {
    /// From what `cargo install --list` prints. A runner cannot reach a local path, and an address with
    /// credentials must not be written down.
    pub fn from_install_list(list: &str) -> Option<Self> {
        let entry =
            re!(r"(?m)^unstuck \S+ \((https://[\w:/.-]+)(?:\?[^#]*)?#([0-9a-f]+)\):$").captures(list)?;
        Some(Self { url: entry[1].into(), commit: entry[2].into() })
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct WorkflowSettings {
    pub source: BuildSource,
    pub cron: String,
}

/// For the URL, the commit and the schedule. The second group of each is the value.
fn patterns() -> [&'static Regex; 3] {
    [
        re!(r"(UNSTUCK_SOURCE \|\| ')([^']*)"),
        re!(r"(UNSTUCK_REV \|\| ')([^']*)"),
        re!(r#"(?m)^( *- *cron: *["']?)([^"'#\n]*[^"'#\s])"#),
    ]
}

impl WorkflowSettings {
    pub fn read(workflow: &str) -> Self {
        let value =
            |pattern: &Regex| pattern.captures(workflow).map(|found| found[2].to_owned()).unwrap_or_default();
        let [url, commit, cron] = patterns().map(value);
        Self { source: BuildSource { url, commit }, cron }
    }

    pub fn written_into(&self, workflow: &str) -> String {
        let values = [&self.source.url, &self.source.commit, &self.cron];
        patterns().into_iter().zip(values).fold(workflow.to_owned(), |workflow, (pattern, value)| {
            pattern.replace(&workflow, |found: &Captures| format!("{}{value}", &found[1])).into_owned()
        })
    }
}

/// `None` if the lab has no workflow, or a schedule in another form.
pub fn cadence(files: &dyn Files) -> Option<Cadence> {
    Cadence::of_cron(&WorkflowSettings::read(&files.text(WORKFLOW).ok()??).cron)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_https_address_is_a_source() {
        let source =
            |url: &str| BuildSource::from_install_list(&format!("unstuck v0.1.0 ({url}#0a):\n    unstuck\n"));
        assert_eq!(
            source("https://example.org/u"),
            Some(BuildSource { url: "https://example.org/u".into(), commit: "0a".into() })
        );
        assert_eq!(
            ["file:///u", "https://me:pw@example.org/u", "https://example.org/'u"].map(source),
            [None, None, None]
        );
    }
}
