//! A wake's commit message: a tag, a reason and trailers. The log of these is the lab's memory.

use serde::{Deserialize, Serialize};

use super::money::Usd;
use super::tag::Tag;
use crate::cause::Cause;
use crate::text::{self, re};

/// The trailer by which a request is known to have been applied.
pub const REQUEST_ID: &str = "Request-Id";

/// The names of the phases that the tally has to tell apart in the log.
pub const SCOUT_PHASE: &str = "scout";
pub const PAUSE_PHASE: &str = "pause";
pub const SETTLE_PHASE: &str = "settle";
pub const WATCH_PHASE: &str = "watch";

/// What a phase used.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub models: Vec<String>,
    pub tokens_in: u64,
    pub tokens_out: u64,
    pub cost_usd: Usd,
}

impl Spend {
    pub fn add(&mut self, more: &Self) {
        for model in &more.models {
            if !self.models.contains(model) {
                self.models.push(model.clone());
            }
        }
        self.tokens_in = self.tokens_in.saturating_add(more.tokens_in);
        self.tokens_out = self.tokens_out.saturating_add(more.tokens_out);
        self.cost_usd += more.cost_usd;
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Record {
    pub wake: String,
    /// Words, not enums: the log of a lab may hold tags and phases that this version does not know.
    pub tag: String,
    pub phase: String,
    pub problem: Option<String>,
    pub summary: String,
    pub why: String,
    /// The stable name of what blocked, paused or stopped the work.
    pub cause: Option<Cause>,
    /// Whether it went on from the journal of an earlier wake.
    pub resumed: bool,
    #[serde(flatten)]
    pub spend: Spend,
}

/// One line that cannot pass for a tag, a trailer, `[skip ci]`, a mention or a reference to an issue.
pub fn sanitize_commit_text(text: &str) -> String {
    let line = text::one_line(text).replace('[', "(").replace(']', ")");
    let trailer = re!(
        r"(?i)(wake|problem|phase|model|cause|resumed|tokens-in|tokens-out|cost-usd|request-id|\w+-by|skip-checks)\s*:"
    );
    let line = trailer.replace_all(&line, "$1 -");
    let line = re!(r"^([\w-]+)\s*:|^-+").replace(&line, "$1 -");
    let reference = re!(r"(?i)(\B@)(\w)|(#|\bgh-|\B!|/(?:issues|pulls?|merge_requests|work_items)/)(\d)");
    reference.replace_all(line.trim(), "$1$3 $2$4").into_owned()
}

/// The `[tag]` that a subject opens with, and the rest of it.
pub fn split_tag(subject: &str) -> Option<(&str, &str)> {
    subject.strip_prefix('[')?.split_once(']').map(|(tag, rest)| (tag, rest.trim()))
}

impl Record {
    pub fn is(&self, tag: Tag) -> bool {
        self.tag == tag.name
    }

    pub fn subject(&self) -> String {
        let problem =
            self.problem.as_ref().map(|slug| format!("{}: ", sanitize_commit_text(slug))).unwrap_or_default();
        format!("[{}] {problem}{}", self.tag, text::clip(&sanitize_commit_text(&self.summary), 100))
    }

    pub fn render(&self) -> String {
        let models = self.spend.models.iter().map(|model| ("Model", Some(model.clone())));
        let trailers = [
            ("Wake", Some(self.wake.clone())),
            ("Problem", self.problem.clone()),
            ("Phase", Some(self.phase.clone())),
            ("Cause", self.cause.as_ref().map(Cause::to_string)),
            ("Resumed", self.resumed.then(|| "yes".into())),
        ];
        let counts = [
            ("Tokens-In", Some(self.spend.tokens_in.to_string())),
            ("Tokens-Out", Some(self.spend.tokens_out.to_string())),
            ("Cost-USD", Some(self.spend.cost_usd.exact())),
        ];
        let trailers: String = (trailers.into_iter().chain(models).chain(counts))
            .filter_map(|(key, value)| Some(format!("{key}: {}\n", text::one_line(&value?))))
            .collect();
        let why = text::clip(&sanitize_commit_text(&self.why), 1500);
        let parts = [self.subject(), why, trailers];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }

    /// `None` for a person's commit.
    pub fn parse(message: &str) -> Option<Self> {
        let (head, trailers) = message.trim_end().rsplit_once("\n\n")?;
        let all = |key: &'static str| {
            trailers
                .lines()
                .filter_map(move |line| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim().to_owned()))
        };
        let first = |key| all(key).next();
        let number = |key| first(key).and_then(|value| value.parse().ok()).unwrap_or(0);
        let wake = first("Wake")?;
        let (subject, why) = head.split_once('\n').unwrap_or((head, ""));
        let (tag, rest) = split_tag(subject)?;
        let problem = first("Problem");
        let summary = problem.as_ref().and_then(|slug| rest.strip_prefix(slug.as_str())?.strip_prefix(": "));
        let cost = first("Cost-USD").and_then(|value| Usd::try_from(value.parse::<f64>().ok()?).ok());
        Some(Self {
            wake,
            tag: tag.to_owned(),
            phase: first("Phase").unwrap_or_default(),
            summary: summary.unwrap_or(rest).to_owned(),
            why: why.trim().to_owned(),
            cause: first("Cause").map(|word| Cause::from_word(&word)),
            resumed: first("Resumed").is_some(),
            spend: Spend {
                models: all("Model").collect(),
                tokens_in: number("Tokens-In"),
                tokens_out: number("Tokens-Out"),
                cost_usd: cost.unwrap_or_default(),
            },
            problem,
        })
    }
}

#[cfg(test)]
impl Record {
    pub fn sample(tag: Tag, problem: Option<&str>, dollars: f64) -> Self {
        Self {
            wake: "01J".into(),
            tag: tag.to_string(),
            phase: "evaluate".into(),
            problem: problem.map(Into::into),
            summary: "M2 cost model".into(),
            why: "All checks hold.".into(),
            cause: None,
            resumed: false,
            spend: Spend {
                models: vec!["a/b".into()],
                tokens_in: 9,
                tokens_out: 1,
                cost_usd: dollars.try_into().unwrap(),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_record_reads_back_and_a_persons_commit_is_none() {
        let record = Record::sample(Tag::new("pass"), Some("lead-paint"), 0.0412);
        assert!(
            record
                .render()
                .starts_with("[pass] lead-paint: M2 cost model\n\nAll checks hold.\n\nWake: 01J\n")
        );
        assert_eq!(Record::parse(&record.render()), Some(record));
        assert_eq!(Record::parse("[pass] x: by hand\n\nCost-USD: 1"), None);
    }

    #[test]
    fn text_cannot_skip_ci_mention_or_close_an_issue() {
        assert_eq!(
            sanitize_commit_text("[skip ci] fixes #12 @all a@b.org"),
            "(skip ci) fixes # 12 @ all a@b.org"
        );
        assert_eq!(
            sanitize_commit_text("closes GH-2, gh-3, a/b#4, !5 and https://example.org/a/b/issues/6"),
            "closes GH- 2, gh- 3, a/b# 4, ! 5 and https://example.org/a/b/issues/ 6"
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_text_forges_a_tag_or_a_trailer(text in r"(\n|\r|\[published\]|Cost-USD: 9|Wake: x|Problem: y|---| |\PC){0,12}") {
            let honest = Record::sample(Tag::new("fail"), None, 0.5);
            let message = Record { summary: text.clone(), why: text, ..honest.clone() }.render();
            let read = Record::parse(&message).unwrap();
            prop_assert_eq!((read.tag, read.problem, read.spend), (honest.tag, None, honest.spend));
            prop_assert_eq!(message.matches("Cost-USD:").count(), 1);
            prop_assert!(!message.contains("[published]"));
        }
    }
}
