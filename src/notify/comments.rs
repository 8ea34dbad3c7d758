//! Reading what people write on the issues, and answering there. Only calls that Gitea shares with GitHub are made.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;
use time::serde::rfc3339;

use super::github::{GONE, Issues, as_text, marker, reply_hint};
use crate::lab::inbox::{IssueAnswer, LABEL};
use crate::lab::readme::link_target;
use crate::text::markdown::escape;
use crate::text::re;

/// Gitea's largest page.
const PAGE_SIZE: usize = 50;
/// The rest waits for the next wake.
pub const MAX_LISTED: usize = 2_000;

#[derive(Default, Deserialize)]
pub struct User {
    pub login: String,
}

#[derive(Deserialize)]
pub struct Comment {
    pub id: u64,
    body: Option<String>,
    /// An account that was deleted has none.
    pub user: Option<User>,
    #[serde(with = "rfc3339")]
    pub created_at: OffsetDateTime,
    #[serde(with = "rfc3339")]
    updated_at: OffsetDateTime,
    #[serde(default)]
    issue_url: String,
}

#[derive(Deserialize)]
pub struct LabelledIssue {
    pub number: u64,
    pub title: String,
    pub body: Option<String>,
    pub user: Option<User>,
    #[serde(default)]
    labels: Vec<Label>,
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

fn is_our_own(body: &str) -> bool {
    re!(r"(?m)^<!-- unstuck:\S+ -->\s*\z").is_match(body)
}

impl Comment {
    /// Empty for one of our own.
    pub fn text(&self) -> &str {
        self.body.as_deref().filter(|body| !is_our_own(body)).unwrap_or_default()
    }

    pub fn issue(&self) -> Option<u64> {
        self.issue_url.rsplit('/').next()?.parse().ok()
    }

    pub fn is_edited(&self) -> bool {
        self.updated_at > self.created_at
    }
}

impl Issues {
    /// The comments on all issues that were written or edited from then on, oldest first.
    pub async fn comments_since(&self, since: OffsetDateTime) -> Result<Vec<Comment>, String> {
        let since =
            since.to_utc().truncate_to_second().format(&Rfc3339).map_err(|error| error.to_string())?;
        self.pages("/comments", json!({ "since": since }), |comment: &Comment| comment.id).await
    }

    /// The open issues that people have written and that have the label.
    pub async fn labelled(&self) -> Result<Vec<LabelledIssue>, String> {
        let query = json!({ "labels": LABEL, "state": "open" });
        let mut issues = self.pages("", query, |issue: &LabelledIssue| issue.number).await?;
        // Gitea lists every issue if the repository has no such label.
        issues.retain(|issue| {
            issue.labels.iter().any(|label| label.name.eq_ignore_ascii_case(LABEL))
                && issue.pull_request.is_none()
                && !issue.body.as_deref().is_some_and(is_our_own)
        });
        Ok(issues)
    }

    /// Reads until a page has nothing new, since a server may give smaller pages than it was asked for.
    async fn pages<T: DeserializeOwned>(
        &self,
        route: &str,
        mut query: serde_json::Value,
        id: fn(&T) -> u64,
    ) -> Result<Vec<T>, String> {
        let mut found = BTreeMap::new();
        (query["per_page"], query["limit"]) = (PAGE_SIZE.into(), PAGE_SIZE.into());
        for page in 1..=MAX_LISTED / PAGE_SIZE {
            query["page"] = page.into();
            let items: Vec<T> = self.answer(self.client()?.get(self.route(route), Some(&query))).await?;
            let known = found.len();
            found.extend(items.into_iter().map(|item| (id(&item), item)));
            if found.len() == known {
                break;
            }
        }
        Ok(found.into_values().collect())
    }

    pub async fn may_write(&self, login: &str) -> Result<bool, String> {
        #[derive(Deserialize)]
        struct Rights {
            permission: String,
        }

        // An app's name, such as `renovate[bot]`, is no person's.
        if !re!(r"^[A-Za-z0-9_](?-u:[\w.-])*$").is_match(login) {
            return Ok(false);
        }
        let (client, route) =
            (self.client()?, format!("/repos/{}/collaborators/{login}/permission", self.repository));
        let may_write = async {
            match client.get::<Rights, _, ()>(route, None).await {
                Err(octocrab::Error::GitHub { source, .. }) if GONE.contains(&source.status_code) => {
                    Ok(false)
                }
                rights => Ok(["owner", "admin", "maintain", "write"].contains(&rights?.permission.as_str())),
            }
        };
        let hint =
            "To learn who may write, a token on Gitea must also be that of one of the repository's admins.";
        self.answer(may_write).await.map_err(|why| format!("{why}. {hint}"))
    }

    /// Posts an answer, unless it is among the `recent` comments or its issue is gone.
    pub async fn post(&self, answer: &IssueAnswer, recent: &[Comment]) -> Result<(), String> {
        let mark = marker(&answer.id);
        if recent
            .iter()
            .filter_map(|comment| comment.body.as_ref())
            .any(|body| body.trim_end().ends_with(&mark))
        {
            return Ok(());
        }
        let commit =
            answer.commit.iter().map(|commit| format!("[The commit]({}/commit/{commit})", self.site));
        let file = answer
            .file
            .iter()
            .map(|path| format!("[{}]({}/blob/HEAD/{})", escape(path), self.site, link_target(path)));
        let links = commit.chain(file).collect::<Vec<_>>().join(" · ");
        let body = format!(
            "{}\n\n{links}\n\n{}{mark}",
            as_text(&answer.text),
            reply_hint(answer.replies.as_deref())
        );
        let (client, route) = (self.client()?, self.route(&format!("/{}/comments", answer.issue)));
        let posted = async {
            match client.post::<_, IgnoredAny>(route, Some(&json!({ "body": body }))).await {
                Err(octocrab::Error::GitHub { source, .. }) if GONE.contains(&source.status_code) => Ok(()),
                posted => posted.map(drop),
            }
        };
        self.answer(posted).await
    }
}
