//! Notices as issues. Only calls that Gitea shares with GitHub are made.

use std::cell::OnceCell;
use std::time::Duration;

use octocrab::Octocrab;
use octocrab::issues::IssueHandler;
use octocrab::models::IssueState;
use octocrab::params;
use reqwest::StatusCode;
use serde::Deserialize;
use url::Url;

use crate::env::Env;
use crate::error::Error;
use crate::lab::config::{Config, Handle};
use crate::lab::notice::Notice;
use crate::lab::readme::link_target;
use crate::lab::tag::NoticeKind;
use crate::lab::{problem, reply};
use crate::text::markdown::escape;
use crate::text::re;

const TIME_LIMIT: Duration = Duration::from_secs(20);

/// The issue was deleted, or moved to another repository.
pub(super) const GONE: [StatusCode; 2] = [StatusCode::NOT_FOUND, StatusCode::GONE];

/// What we need of an issue. octocrab's own model, which its `send` methods return, requires fields that Gitea
/// does not have. So its builders make the requests, and the answers are read into this.
#[derive(Deserialize)]
struct Issue {
    number: u64,
    body: Option<String>,
}

pub struct Issues {
    api: Url,
    token: String,
    /// `owner/name`
    pub(super) repository: String,
    /// The repository's own page.
    pub(super) site: String,
    mention: Vec<Handle>,
    client: OnceCell<Result<Octocrab, String>>,
}

impl Issues {
    /// From the variables that Actions sets.
    pub fn configured(env: &Env, config: &Config) -> Result<Option<Self>, Error> {
        let given = env.secret("GITHUB_TOKEN").zip(env.get("GITHUB_REPOSITORY"));
        let Some((token, repository)) = given.filter(|_| config.notify.issues) else { return Ok(None) };
        let owner = re!(r"^((?-u:[\w.-])+)/(?-u:[\w.-])+$").captures(repository).ok_or_else(|| {
            Error::usage(
                format!("GITHUB_REPOSITORY is `{repository}`"),
                "write it as owner/name, or unset it",
            )
        })?;
        if !token.chars().all(|c| c.is_ascii_graphic()) {
            return Err(Error::usage(
                "GITHUB_TOKEN holds a character that no token has",
                "paste the token again",
            ));
        }
        let url = |name, default| super::address::parse(name, env.get(name).or(Some(default)));
        let urls = url("GITHUB_API_URL", "https://api.github.com")?
            .zip(url("GITHUB_SERVER_URL", "https://github.com")?);
        Ok(urls.map(|(api, server)| Self {
            api,
            token: token.to_owned(),
            repository: repository.to_owned(),
            site: format!("{}/{repository}", server.as_str().trim_end_matches('/')),
            mention: Some(config.notify.mention.clone())
                .filter(|handles| !handles.is_empty())
                .unwrap_or_else(|| vec![Handle(owner[1].to_owned())]),
            client: OnceCell::new(),
        }))
    }

    /// The number of the notice's issue, which is opened unless an earlier try got that far.
    pub async fn open(&self, notice: &Notice) -> Result<u64, String> {
        if let Some(&number) = self.find(&[notice.issue_marker()]).await?.first() {
            return Ok(number);
        }
        let issues = self.handler()?;
        let request = issues.create(&notice.title).body(self.body(notice));
        let made: Issue = self.answer(self.client()?.post(self.route(""), Some(&request))).await?;
        Ok(made.number)
    }

    pub async fn close(&self, number: u64) -> Result<(), String> {
        let (client, issues) = (self.client()?, self.handler()?);
        let request = issues.update(number).state(IssueState::Closed);
        let closed = async {
            match client.patch::<Issue, _, _>(self.route(&format!("/{number}")), Some(&request)).await {
                Err(octocrab::Error::GitHub { source, .. }) if GONE.contains(&source.status_code) => Ok(()),
                result => result.map(drop),
            }
        };
        self.answer(closed).await
    }

    pub async fn withdraw(&self, marks: &[String]) -> Result<(), String> {
        for number in self.find(marks).await? {
            self.close(number).await?;
        }
        Ok(())
    }

    /// The issues with one of these marks. Only the newest open ones are searched, where a recent try would be.
    pub async fn find(&self, marks: &[String]) -> Result<Vec<u64>, String> {
        let handler = self.handler()?;
        let query = handler.list().state(params::State::Open).per_page(100);
        // Gitea calls the size of a page `limit`.
        let issues: Vec<Issue> =
            self.answer(self.client()?.get(self.route("?limit=50"), Some(&query))).await?;

        let has_marker = |issue: &&Issue| {
            issue
                .body
                .as_ref()
                .is_some_and(|body| marks.iter().any(|mark| body.trim_end().ends_with(&marker(mark))))
        };
        Ok(issues.iter().filter(has_marker).map(|issue| issue.number).collect())
    }

    fn body(&self, notice: &Notice) -> String {
        let mentions: Vec<String> = self.mention.iter().map(|Handle(name)| format!("@{name}")).collect();
        let mut links = Vec::new();
        if let Some(commit) = &notice.commit {
            links.push(format!("[The commit]({}/commit/{commit})", self.site));
            let folder = notice.problem.as_ref().map(|slug| link_target(&problem::folder(slug)));
            let files = re!(r"\b(?:audits|problems)/[\w./-]+\.md\b").find_iter(&notice.body).take(4);
            links.extend(files.map(|path| {
                format!("[{}]({}/blob/HEAD/{})", escape(path.as_str()), self.site, link_target(path.as_str()))
            }));
            links.extend(folder.map(|folder| format!("[The problem]({}/tree/{commit}/{folder})", self.site)));
        }
        let body = match notice.replies {
            Some(_) => reply::with_replies_for_commands(&notice.body),
            None => notice.body.clone(),
        };
        let end = match notice.kind {
            NoticeKind::Result | NoticeKind::News | NoticeKind::Digest => "Close this when you have read it.",
            NoticeKind::Audit => "This closes by itself once you have answered.",
            NoticeKind::Error | NoticeKind::Blocked | NoticeKind::Paused => {
                "This closes by itself once its cause is gone."
            }
        };
        format!(
            "{}\n\n{}\n\n{}\n\n{end}\n\n{}{}",
            mentions.join(" "),
            as_text(&body),
            links.join(" · "),
            reply_hint(notice.replies.as_deref()),
            marker(&notice.issue_marker())
        )
    }

    pub(super) fn route(&self, rest: &str) -> String {
        format!("/repos/{}/issues{rest}", self.repository)
    }

    pub(super) fn client(&self) -> Result<&Octocrab, String> {
        let build =
            || Octocrab::builder().base_uri(self.api.as_str())?.personal_token(self.token.clone()).build();
        self.client
            .get_or_init(|| build().map_err(|error| self.reason(&error)))
            .as_ref()
            .map_err(String::clone)
    }

    fn handler(&self) -> Result<IssueHandler<'_>, String> {
        let (owner, name) = self.repository.split_once('/').unwrap_or_default();
        Ok(self.client()?.issues(owner, name))
    }

    pub(super) async fn answer<T>(
        &self,
        call: impl Future<Output = octocrab::Result<T>>,
    ) -> Result<T, String> {
        let answer = tokio::time::timeout(TIME_LIMIT, call).await;
        answer
            .map_err(|_| format!("{} did not answer in time", self.api))?
            .map_err(|error| self.reason(&error))
    }

    fn reason(&self, error: &octocrab::Error) -> String {
        let why = match error {
            octocrab::Error::GitHub { source, .. }
                if source.status_code == StatusCode::TOO_MANY_REQUESTS
                    || source.message.contains("rate limit") =>
            {
                "the rate limit is reached, so a later wake tries again".to_owned()
            }
            octocrab::Error::GitHub { source, .. } => format!(
                "HTTP {}, {}; the token needs `issues: write`, and the repository its issues turned on",
                source.status_code.as_u16(),
                source.message
            ),
            _ => std::iter::successors(Some(error as &dyn std::error::Error), |&cause| cause.source())
                .last()
                .map(ToString::to_string)
                .unwrap_or_default(),
        };
        format!(
            "the issues of {} cannot be reached: {}",
            self.repository,
            crate::text::clip(&crate::text::one_line(&why), 300)
        )
    }
}

pub(super) fn marker(mark: &str) -> String {
    format!("<!-- unstuck:{mark} -->")
}

/// In a code block nothing is markup and nobody is mentioned. It does not wrap by itself.
pub(super) fn as_text(text: &str) -> String {
    let text = text.replace('`', "'").replace('<', "‹");
    format!("```text\n{}\n```", re!(r"(.{60,}?) ").replace_all(&text, "$1\n"))
}

pub(super) fn reply_hint(replies: Option<&str>) -> String {
    let listed = |replies: &str| replies.lines().map(|reply| format!("- `{reply}`\n")).collect::<String>();
    replies.map(|replies| format!("You can reply with:\n\n{}\n", listed(replies))).unwrap_or_default()
}
