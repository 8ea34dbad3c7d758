//! Reading the new issues and comments, and dealing with each of them once.

use std::collections::HashMap;

use anyhow::{Result, anyhow, bail};

use super::awaited;
use super::obey::{Done, Sender};
use crate::error::Error;
use crate::lab::inbox::{Inbox, IssueAnswer, REQUEST_PREFIX};
use crate::lab::reply;
use crate::notify::{Comment, LabelledIssue, MAX_LISTED, User};
use crate::ops::session::Session;
use crate::wake::{Lab, OpenInbox};

/// How often one comment is applied again because another runner pushed first.
const MAX_TRIES: usize = 20;
const MAX_COMMANDS: usize = 10;

/// Nothing that goes wrong here fails the wake. What was not dealt with waits for the next one.
pub async fn poll(lab: &Lab, session: &Session<'_>) {
    with_inbox(lab, async |inbox| {
        let read = Poll { lab, inbox, session, rights: HashMap::new() }.read_all().await;
        // The wake that follows would push a commit whose comment is not noted as read.
        inbox.take_back_unpushed().await?;
        let result = read.and(send(lab, inbox).await);
        let error = result.as_ref().err().map(|error| lab.env.scrub(&Error::of(error).message));
        inbox.update(|inbox| inbox.error = error.clone()).await?;
        result
    })
    .await;
}

/// After the wakes: tells of the reports and the answers that they have made.
pub async fn answer_awaited(lab: &Lab) {
    // Opening the inbox takes a fetch, which most wakes can do without.
    let has_news = |inbox: Inbox| {
        !inbox.awaited.is_empty() && lab.snapshot().is_ok_and(|it| awaited::is_any_ready(&inbox, &it))
    };
    if lab.last_seen_inbox().is_ok_and(has_news) {
        with_inbox(lab, async |inbox| send(lab, inbox).await).await;
    }
}

async fn with_inbox(lab: &Lab, work: impl AsyncFnOnce(&OpenInbox) -> Result<()>) {
    let done = async {
        match OpenInbox::open(lab).await? {
            Some(inbox) => work(&inbox).await,
            None => Ok(()),
        }
    };
    if let Err(error) = done.await {
        tracing::warn!("replies on issues wait for a later wake: {}", Error::of(&error));
    }
}

async fn send(lab: &Lab, inbox: &OpenInbox<'_>) -> Result<()> {
    let snapshot = lab.snapshot()?;
    inbox.update(|inbox| awaited::answer_those_ready(inbox, &snapshot)).await?;
    inbox.send_answers().await
}

struct Poll<'a> {
    lab: &'a Lab,
    inbox: &'a OpenInbox<'a>,
    session: &'a Session<'a>,
    /// Whether each person may write to the repository.
    rights: HashMap<String, bool>,
}

impl Poll<'_> {
    async fn read_all(&mut self) -> Result<()> {
        let (inbox, (state, since)) = (self.inbox, self.inbox.read()?);
        inbox.update(|inbox| inbox.since = inbox.since.or(Some(since))).await?;
        // The comments are listed first, so that each one's issue is known by the time that it is read.
        let mut comments = inbox.issues.comments_since(since).await.map_err(|why| anyhow!(why))?;
        let listed = comments.len();
        comments.retain(|comment| comment.id > state.last_comment && comment.created_at >= since);
        if comments.is_empty() && listed >= MAX_LISTED {
            bail!("{listed} old comments hide the new ones; turn `replies` off for one wake to pass them");
        }
        for issue in inbox.issues.labelled().await.map_err(|why| anyhow!(why))? {
            if !state.labelled.contains_key(&issue.number) {
                self.read_issue(&issue).await?;
            }
        }
        if !comments.is_empty() {
            inbox.find_unrecorded_issues().await?;
        }
        for comment in &comments {
            self.read_comment(comment).await?;
        }
        match comments.last() {
            Some(last) => inbox.update(|inbox| note_as_read(inbox, last)).await,
            None => Ok(()),
        }
    }

    /// The person's name, if the API says that they may write to the repository.
    async fn writer(&mut self, user: Option<&User>) -> Result<Option<String>> {
        let Some(User { login }) = user else { return Ok(None) };
        if !self.rights.contains_key(login) {
            let may_write = self.inbox.issues.may_write(login).await.map_err(|why| anyhow!(why))?;
            self.rights.insert(login.clone(), may_write);
        }
        if !self.rights[login] {
            tracing::warn!(
                "{login} may not write to this repository, so what they asked for on an issue is ignored"
            );
        }
        Ok(self.rights[login].then(|| login.clone()))
    }

    async fn read_issue(&mut self, issue: &LabelledIssue) -> Result<()> {
        let number = issue.number;
        let Some(name) = self.writer(issue.user.as_ref()).await? else {
            return self.inbox.update(|inbox| _ = inbox.labelled.insert(number, None)).await;
        };
        let sender = Sender { session: self.session, name, issue: number };
        let add = async || Ok(vec![sender.add(issue, format!("{REQUEST_PREFIX}{number}")).await?]);
        let note = |inbox: &mut Inbox, done: &[Done]| {
            inbox.labelled.insert(number, done[0].awaited.as_ref().map(|awaited| awaited.slug.clone()));
        };
        self.once(number, |inbox| inbox.labelled.contains_key(&number), add, note).await
    }

    async fn read_comment(&mut self, comment: &Comment) -> Result<()> {
        let mut commands = reply::commands(comment.text());
        let misplaced = reply::misplaced_verb(comment.text(), &commands);
        if commands.is_empty() && misplaced.is_none() {
            return Ok(());
        }
        // `/refresh` goes first, since it runs a wake, and that would push the commits of any command before it.
        commands.sort_by_key(|command| command.verb != "refresh");
        let (state, _) = self.inbox.read()?;
        let own_issue = comment.issue().and_then(|issue| Some((issue, state.problem_of(issue)?)));
        let Some((issue, problem)) = own_issue else { return Ok(()) };
        let Some(name) = self.writer(comment.user.as_ref()).await? else { return Ok(()) };
        let sender = Sender { session: self.session, name, issue };
        let obey = async || {
            if comment.is_edited() {
                return Ok(vec![Done::saying("An edited comment is not obeyed. Write a new one.")]);
            } else if commands.len() > MAX_COMMANDS {
                return Ok(vec![Done::saying(format!(
                    "A comment may have {MAX_COMMANDS} commands at most."
                ))]);
            }
            let mut done = Vec::from_iter(misplaced.map(|verb| {
                Done::saying(format!(
                    "/{verb} was not taken as a command. If you meant one, write a new comment that starts with it, as a word on its own."
                ))
            }));
            for (command, at) in commands.iter().zip(1..) {
                done.push(
                    sender
                        .obey(command, problem, format!("{REQUEST_PREFIX}{issue}/{}/{at}", comment.id))
                        .await?,
                );
            }
            Ok(done)
        };
        self.once(
            issue,
            |inbox| inbox.last_comment >= comment.id,
            obey,
            |inbox, _| note_as_read(inbox, comment),
        )
        .await
    }

    /// Does `work`, and lands its commits with the `note` that it is done and with the answer that is owed.
    async fn once(
        &self,
        issue: u64,
        is_done: impl Fn(&Inbox) -> bool,
        work: impl AsyncFn() -> Result<Vec<Done>>,
        note: impl Fn(&mut Inbox, &[Done]),
    ) -> Result<()> {
        for _ in 0..MAX_TRIES {
            if is_done(&self.inbox.read()?.0) {
                return Ok(());
            }
            // A command commits on whatever is checked out. `branch` fails if a person has switched to another branch,
            // so the command does not start there, and does not count as done if they switched while it ran.
            self.lab.repo.branch()?;
            let before = self.lab.head()?;
            let done = work().await?;
            self.lab.repo.branch()?;
            let text = done.iter().map(|done| done.text.as_str()).collect::<Vec<_>>().join("\n\n");
            let answer = IssueAnswer {
                issue,
                text: self.lab.env.scrub(&text),
                commit: Some(self.lab.head()?).filter(|head| *head != before).map(|head| head.to_string()),
                replies: done.last().and_then(|done| done.replies.clone()),
                ..IssueAnswer::default()
            };
            let change = |inbox: &mut Inbox| {
                inbox.owe(answer);
                inbox.awaited.extend(done.iter().filter_map(|done| done.awaited.clone()));
                note(inbox, &done);
            };
            if self.inbox.land(&is_done, change).await? {
                self.session.frontend.announce(&format!("From issue {issue}: {text}"));
                return Ok(());
            }
        }
        bail!("other runners kept pushing first")
    }
}

fn note_as_read(inbox: &mut Inbox, comment: &Comment) {
    if comment.id > inbox.last_comment {
        (inbox.last_comment, inbox.since) = (comment.id, Some(comment.created_at));
    }
}
