//! From a command in a comment to a request, and from its result to a sentence.

use anyhow::{Result, bail};

use crate::error::{Error, ErrorKind};
use crate::lab::inbox::Awaited;
use crate::lab::reply::{self, AUDIT_VERBS, ReplyCommand, VERBS};
use crate::lab::request::RequestKind;
use crate::modes::DEFAULT_MODE;
use crate::notify::LabelledIssue;
use crate::ops::add::{Add, BriefInput, BriefText};
use crate::ops::audit::{Answer, Answers, Audit};
use crate::ops::problem::{Accept, ChangeStatus, ProblemUpdate, Say, Transition};
use crate::ops::published::{FileRequest, StartRefresh};
use crate::ops::request::{Actor, Applied, Command, Request, apply};
use crate::ops::session::Session;
use crate::text::{self, re};

/// Their words may start with any word, a slug too.
const TAKE_TEXT: [&str; 3] = ["say", "ask", "revise"];

/// What became of one command.
#[derive(Default)]
pub struct Done {
    pub text: String,
    pub awaited: Option<Awaited>,
    /// The replies that fit now, one on each line.
    pub replies: Option<String>,
}

impl Done {
    pub fn saying(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

/// A person who may write to the repository, on one issue.
pub struct Sender<'a> {
    pub session: &'a Session<'a>,
    pub name: String,
    pub issue: u64,
}

impl Sender<'_> {
    /// A mistake of the person's becomes the answer. Any other error is the runner's, and a later wake tries again.
    async fn request<C: Command>(
        &self,
        command: C,
        id: String,
        tell: impl FnOnce(C::Output) -> Done,
    ) -> Result<Done> {
        let Session { dir, env, frontend, .. } = self.session;
        let request = Request { command, actor: Actor::Remote(self.name.clone()), id: Some(id) };
        match apply(dir, env, *frontend, request).await {
            Ok(Applied::Now(output)) => Ok(tell(output)),
            Ok(Applied::Earlier { commit }) => Ok(Done::saying(format!("This was done in {commit:.7}."))),
            Err(Error { kind: ErrorKind::Usage, message, hint, .. }) => {
                Ok(Done::saying(format!("Nothing was done: {message}; {}", as_reply(&hint))))
            }
            Err(error) => bail!(error),
        }
    }

    pub async fn add(&self, issue: &LabelledIssue, id: String) -> Result<Done> {
        // The title comes first, so that nothing in the text is taken for front matter or for a path.
        let file =
            format!("# {}\n\n{}", text::one_line(&issue.title), issue.body.as_deref().unwrap_or_default());
        let text = BriefText::Text(file);
        let add = Add {
            brief: BriefInput { text, slug: None, sources: Vec::new() },
            mode: Some(DEFAULT_MODE.into()),
        };
        let mut done = self
            .request(add, id, |added| Done {
                text: format!("This is now the problem {}. Its finding will be posted here.", added.slug),
                awaited: Some(Awaited { issue: self.issue, slug: added.slug, question: None }),
                replies: Some(reply::FOR_WORK.into()),
            })
            .await?;
        if done.awaited.is_none() {
            done.text += " An edit is not read, so open a new issue to try again.";
        } else if issue.body.as_ref().is_some_and(|body| body.contains("attachments/")) {
            done.text += " Attached files are not read. Commit them to the problem's sources/ folder.";
        }
        Ok(done)
    }

    /// `problem` is that of the issue. On an issue that has none, the command's first word names one.
    pub async fn obey(&self, command: &ReplyCommand, problem: Option<&str>, id: String) -> Result<Done> {
        let verb = command.verb.as_str();
        if command.is_example() {
            return Ok(Done::saying(format!(
                "Nothing was done: write your own words after /{verb}, and not the example's."
            )));
        } else if let Some(audit) = audit_of(command, problem) {
            return self.answer_audit(audit, id).await;
        }
        let (first_word, rest) = command.words.split_once(' ').unwrap_or((&command.words, ""));
        let (slug, words) = match problem {
            Some(slug) if first_word != slug || TAKE_TEXT.contains(&verb) => (slug, command.words.as_str()),
            _ => (first_word, rest),
        };
        let names_another = slug != first_word
            && !TAKE_TEXT.contains(&verb)
            && self.session.lab()?.snapshot()?.resolve_slug(first_word).is_ok();
        if !VERBS.contains(&verb) {
            let known = format!(
                "The commands are /{}. For an audit, they are /{}.",
                VERBS.join(", /"),
                AUDIT_VERBS.join(", /")
            );
            let opening =
                if verb == "help" { String::new() } else { format!("/{verb} was not understood. ") };
            return Ok(Done::saying(opening + &known));
        } else if names_another {
            return Ok(Done::saying(format!(
                "Nothing was done: this issue is about {slug}. For {first_word}, reply on one of its own issues."
            )));
        } else if slug.is_empty() {
            return Ok(Done::saying(format!(
                "This issue is about no one problem. Name one, as in /{verb} its-slug."
            )));
        }
        let (problem, text) = (slug.to_owned(), words.to_owned());
        if let Some(transition) = Transition::named(verb) {
            return self
                .request(ChangeStatus { problem, transition, reason: text }, id, |update| told("", update))
                .await;
        }
        // Not all of a comment is taken, so the answer shows which words were.
        let quoted = format!("“{}”", text::clip(words, 600));
        match verb {
            "accept" => {
                let found = re!(r"(?i)^claim (\d{1,6})\b[:,]? ?(.*)").captures(words);
                let claim = found.as_ref().and_then(|found| found[1].parse().ok());
                let reason = found.map_or(text, |found| found[2].to_owned());
                self.request(Accept { problem, claim, reason }, id, |update| told("It is accepted. ", update))
                    .await
            }
            "ask" => {
                let awaited =
                    Some(Awaited { issue: self.issue, slug: problem.clone(), question: Some(text.clone()) });
                let filed = |()| Done {
                    awaited,
                    ..Done::saying(format!("The question is filed: {quoted} Its answer will be posted here."))
                };
                self.request(FileRequest { problem, kind: RequestKind::Question, text }, id, filed).await
            }
            "revise" => {
                let filed = |()| {
                    Done::saying(format!(
                        "The request is filed: {quoted} A notice will tell of the new version."
                    ))
                };
                self.request(FileRequest { problem, kind: RequestKind::Revision, text }, id, filed).await
            }
            "refresh" => {
                let started = |is_stale| match is_stale {
                    true => {
                        Done::saying("The report is being refreshed. A notice will tell of the new version.")
                    }
                    false => {
                        Done::saying("It needs no refresh: no source that could be read contradicts it.")
                    }
                };
                self.request(StartRefresh { problem }, id, started).await
            }
            _ => {
                let what = format!("The remark is in the brief: {quoted}\n");
                let tell = |update: ProblemUpdate| {
                    let warning = if update.takes_requests { "No work follows from it, since " } else { "" };
                    told(&format!("{what}{warning}"), update)
                };
                self.request(Say { problem, text }, id, tell).await
            }
        }
    }

    async fn answer_audit(&self, audit: Audit, id: String) -> Result<Done> {
        self.request(audit, id, |state| {
            let (mut lines, mut replies) = (state.done, Vec::new());
            for item in &state.items {
                let (number, needs) = (item.number, item.needs.as_deref().unwrap_or_default());
                lines.push(format!("{number}. {} needs {needs}.", item.artifact));
                lines.extend(
                    item.check_for_wince
                        .as_ref()
                        .map(|check| format!("The proposed check is: {}", text::markdown::plain(check))),
                );
                let fitting =
                    if item.check_for_wince.is_some() { reply::FOR_A_WINCE } else { reply::FOR_AN_AUDIT };
                replies.push(fitting.replace('N', &number.to_string()));
            }
            Done {
                text: lines.join("\n"),
                awaited: None,
                replies: (!replies.is_empty()).then(|| replies.join("\n")),
            }
        })
        .await
    }
}

fn told(what: &str, update: ProblemUpdate) -> Done {
    let objections: String =
        update.objections.iter().map(|objection| format!("\nStill stands: {objection}")).collect();
    Done {
        text: format!("{what}{} is {}.{objections}", update.slug, update.status.in_words()),
        awaited: None,
        replies: update.takes_requests.then(|| reply::FOR_A_REPORT.to_owned()),
    }
}

/// `None` if the command is no answer to an audit. A number after the verb says which artifact it is for.
fn audit_of(ReplyCommand { verb, words }: &ReplyCommand, problem: Option<&str>) -> Option<Audit> {
    let found = re!(r"^(?:#?(\d{1,3})[.:,]?(?: |$))?(.*)").captures(words)?;
    let (item, rest) = (found.get(1).map(|number| number.as_str()).or(problem), found[2].to_owned());
    let answers = match verb.as_str() {
        "fine" => Answers { verdict: Some(Answer::Fine), ..Answers::default() },
        "wince" => Answers { verdict: Some(Answer::Wince), reason: Some(rest), ..Answers::default() },
        "check" => Answers {
            add_check: Some(true),
            check: Some(rest).filter(|it| !it.is_empty()),
            ..Answers::default()
        },
        "no-check" => Answers { add_check: Some(false), ..Answers::default() },
        "reopen" => Answers { reopen: true, ..Answers::default() },
        _ => return None,
    };
    Some(Audit { draw: false, item: item.map(str::to_owned), answers })
}

/// A hint that names a command of the terminal, with the reply that does the same.
fn as_reply(hint: &str) -> String {
    let hint = reply::with_replies_for_commands(hint)
        .replace("add `--wince", "reply `/wince")
        .replace("draw some with `unstuck audit --draw`", "no audit is open");
    let hint =
        hint.replace("--reason", "/accept").replace("choose another with `--slug`", "reword the title");
    hint.replace('"', "") + if hint.ends_with('?') { "" } else { "." }
}
