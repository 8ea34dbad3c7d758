//! Rewriting the links of a text as it moves from the writer's workspace to an artifact, and on to the report.

use super::artifact_store::Artifact;
use crate::lab::problem::ARTIFACTS;
use crate::lab::readme::link_target;
use crate::text::re;

/// Writes a draft's links so that they work from the artifacts' folder.
pub fn with_working_links(draft: &str) -> String {
    let draft = re!(r"(\]\(<?|\]: <?)(?:\./)?sources/").replace_all(draft.trim_end(), "$1../sources/");
    // A pin may be written with spaces, which would end the link.
    let pinned = re!(r"\]\([^\s()<#]*#(?::~:text=|'[^\n'!]*'!|[^\n()!]*!)(?:[^\n()]|\([^\n()]*\))*\)");
    let encoded = pinned.replace_all(&draft, |link: &regex::Captures| {
        let target = &link[0][2..link[0].len() - 1];
        if target.ends_with('"') {
            link[0].to_owned()
        } else {
            format!("]({})", target.trim_end().replace(' ', "%20"))
        }
    });
    encoded.into_owned() + "\n"
}

/// A text with the target of each link and image changed.
pub fn rewritten(text: &str, moved: impl Fn(&str) -> String) -> String {
    let rewrite = |found: &regex::Captures| format!("{}{}", &found[1], moved(&found[2]));
    re!(r"(\]\(<?|\]: <?)([^\s)>]+)").replace_all(text, rewrite).into_owned()
}

/// The report is one folder above the artifacts whose links it repeats.
pub fn rebased(report: &str, passed: &[Artifact]) -> String {
    rewritten(report, |link| rebased_link(link, passed))
}

pub fn rebased_link(link: &str, passed: &[Artifact]) -> String {
    // The second test is for a draft that passed once, and that a revision has replaced.
    let is_beside_them = passed.iter().any(|artifact| link.starts_with(&link_target(artifact.stem())))
        || re!(r"^\d{4}-\d\d-\d\d-m\d+-").is_match(link);
    match link.strip_prefix("../") {
        Some(link) if re!(OF_THE_LAB).is_match(link) => link.to_owned(),
        _ if is_beside_them => format!("{ARTIFACTS}/{link}"),
        _ => link.to_owned(),
    }
}

/// A link from the report's folder to the problem's sources, work or brief, or into another problem.
const OF_THE_LAB: &str = r"^(?:sources/|artifacts/|problem\.md|\.\./)";

/// Such a link as it is written from so many folders further down.
pub fn from_below(link: &str, depth: usize) -> String {
    if re!(OF_THE_LAB).is_match(link) { "../".repeat(depth) + link } else { link.to_owned() }
}

/// Without the links that stand in brackets after a statement.
pub fn uncited(text: &str) -> String {
    re!(r"\s*\((?:\[(?:[^\]\\]|\\.)*\]\([^)]*\)[,; ]*)+\)").replace_all(text, "").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_copied_from_an_artifact_still_lead_to_their_files() {
        let passed = [Artifact {
            milestone: 1,
            name: "m1.md".into(),
            label: String::new(),
            text: String::new(),
            receipt: None,
        }];
        assert_eq!(
            rebased(
                "[a](../sources/a.csv#cell=2,3) [b](m1/sum.py#L4) [c](m1.md) [d](https://m1.example)",
                &passed
            ),
            "[a](sources/a.csv#cell=2,3) [b](artifacts/m1/sum.py#L4) [c](artifacts/m1.md) [d](https://m1.example)"
        );
    }

    #[test]
    fn a_pin_with_spaces_becomes_a_link() {
        let draft = "[a](sources/a.html#:~:text=fell by 27), [b](b.xlsx#'By year (2)'!B4) and [c](c.md#top \"Title\") (see).";
        let expected = "[a](../sources/a.html#:~:text=fell%20by%2027), [b](b.xlsx#'By%20year%20(2)'!B4) and [c](c.md#top \"Title\") (see).\n";
        assert_eq!(with_working_links(draft), expected);
    }
}
