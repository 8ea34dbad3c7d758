//! The loop: ask the model, run its tools, and send back what cannot be accepted. Every way round is bounded.

use anyhow::{Result, bail};
use futures_util::future::join_all;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::call_log::{SavedEvidence, SavedResult, ToolCall};
use super::output::{ToolError, ToolOutput};
use super::record;
use super::reply;
use super::task::Remarks;
use super::task::{Objection, Task, Tries};
use super::toolbox::{Toolbox, needs_earlier_calls};
use crate::cause::Cause;
use crate::error::Error;
use crate::lab::agent::Tool;
use crate::meter::Journal;
use crate::meter::StepRecorder;
use crate::model::{Call, Procedure, Profile, Reply, Request, SUBMIT, Stop, ToolResult, ToolSpec, Turn};
use crate::prompt::{self, embed};
use crate::{progress, text};

/// The characters of the text that agents share, once a request has been too large. Each shrink divides it by four.
const SHARED_CHARS: usize = 40_000;
/// The most characters in the notes that code makes from tool results.
const DIGEST_CHARS: usize = 10_000;
/// The turns that an agent gets after it is told to finish.
const GRACE_TURNS: u32 = 4;
const MAX_CUTS: u32 = 2;
const MAX_SHRINKS: u32 = 3;
const MAX_CALLS_A_TURN: usize = 12;

struct Conversation<'a> {
    task: &'a Task<'a>,
    toolbox: Option<&'a Toolbox<'a>>,
    granted: Vec<Tool>,
    request: Request,
    profile: &'static Profile,
    typed: bool,
    /// Whether the agent has been told to finish with what it has.
    finishing: bool,
    cuts: u32,
    shrinks: u32,
    step: StepRecorder<'a>,
    /// How many of the request's turns the transcript has.
    transcribed: usize,
    /// How many of the owner's remarks the agent has been told.
    remarks_told: usize,
}

impl Task<'_> {
    /// Runs the agent to its final message, which is Markdown.
    pub async fn write<T>(&self, accept: impl AsyncFn(String, Tries) -> Result<T, Objection>) -> Result<T> {
        run(self, None, async |message: &str, tries| {
            accept(reply::document(message, self.ending), tries).await
        })
        .await
    }

    /// Runs the agent to a reply of the type `R`, whose schema is `schema`.
    pub async fn ask<R: DeserializeOwned, T>(
        &self,
        schema: Value,
        accept: impl AsyncFn(R, Tries) -> Result<T, Objection>,
    ) -> Result<T> {
        run(self, Some(schema), async |message: &str, tries| accept(reply::typed(message)?, tries).await)
            .await
    }
}

async fn run<T>(
    task: &Task<'_>,
    schema: Option<Value>,
    accept: impl AsyncFn(&str, Tries) -> Result<T, Objection>,
) -> Result<T> {
    let models = task.models;
    let limits = &models.model_config.config.limits;
    let mut conversation = Conversation::new(task, schema)?;
    let mut tries = Tries::default();
    // A remark earns the turn that it costs.
    let (mut turn, most_turns) = (0, limits.turns.get().saturating_add(GRACE_TURNS + MAX_CUTS + MAX_SHRINKS));
    while turn < most_turns.saturating_add(conversation.remarks_told as u32) {
        turn += 1;
        if let Some(remarks) = conversation.untold_remarks(false)? {
            conversation.request.turns.push(Turn::User(remarks));
        }
        let is_short =
            models.meter.is_near_cap() || task.until.is_some_and(|until| std::time::Instant::now() > until);
        if !conversation.granted.is_empty()
            && !conversation.finishing
            && (turn >= limits.turns.get() || (is_short && !models.has_reply(&conversation.request)))
        {
            conversation.finishing = true;
            conversation.say(embed!("engine/finish"), json!({}))?;
        }
        let Some(reply) = conversation.next().await? else { continue };
        let submitted = reply.calls.iter().find(|call| conversation.typed && call.name == SUBMIT);
        let answer = match submitted {
            Some(call) => {
                Some(call.arguments.as_str().map_or_else(|| call.arguments.to_string(), str::to_owned))
            }
            None => reply.calls.is_empty().then(|| reply.text.clone()),
        };
        conversation.look_for_remarks().await;
        let mut objection = None;
        if let Some(answer) = answer {
            // Checking a reply costs money and takes time, so a remark may come before it or during it.
            let mut accepted = None;
            if !conversation.has_untold_remarks() {
                accepted = Some(accept(&answer, tries).await);
                conversation.look_for_remarks().await;
            }
            let Some(accepted) = accepted.filter(|it| it.is_err() || !conversation.has_untold_remarks())
            else {
                let remarks = conversation.untold_remarks(true)?;
                conversation.respond(reply, remarks).await?;
                continue;
            };
            match accepted {
                Ok(accepted) => return Ok(accepted),
                Err(why) if tries.is_last() => {
                    record::sent_back(conversation.step, &why);
                    bail!(unusable(task, &format!("gave no usable reply in three tries: {why}")))
                }
                Err(why) => {
                    let shown = text::one_line(&prompt::without_marks(&why));
                    progress::step(format!("sent back: {}", text::clip(&shown, 160)));
                    record::sent_back(conversation.step, &why);
                    objection = Some(why);
                    tries = tries.next();
                }
            }
        }
        match objection {
            Some(why)
                if conversation.typed
                    && tries.is_last()
                    && reply.calls.is_empty()
                    && !conversation.granted.is_empty() =>
            {
                conversation.retry_without_tools(&reply.text, why)?
            }
            why => {
                let vars = |why| json!({ "why": why, "typed": conversation.typed, "submit": !conversation.request.tools.is_empty() });
                let objection =
                    why.map(|why| prompt::render(embed!("engine/rejected"), &vars(why))).transpose()?;
                conversation.respond(reply, objection).await?;
            }
        }
    }
    bail!(unusable(task, "did not finish within `turns` under [limits]"))
}

fn system(task: &Task, typed: bool, tools: bool) -> Result<String> {
    prompt::render(
        embed!("engine/system"),
        &json!({ "prompt": task.agent.prompt, "typed": typed, "tools": tools, "ending": task.ending }),
    )
}

fn unusable(task: &Task, what: &str) -> Error {
    let role = task.agent.role;
    let hint = format!(
        "the next run tries again; if it repeats, look at {} or choose a stronger model",
        role.path()
    );
    Error::external(Cause::UnusableReply, format!("the {role} {}", text::clip(what, 400)), hint)
}

impl<'a> Conversation<'a> {
    fn new(task: &'a Task<'a>, schema: Option<Value>) -> Result<Self> {
        let profile = task.models.profile(&task.agent.model);
        let toolbox = match profile.procedure {
            Procedure::Autonomous => task.tools,
            Procedure::Guided => None,
        };
        // A writer with any tool gets `check`, also in a lab whose agent files are older than that tool.
        let adds_check = !task.agent.tools.is_empty() && !task.agent.tools.contains(&Tool::Check);
        let (granted, mut tools): (Vec<Tool>, Vec<ToolSpec>) = task
            .agent
            .tools
            .iter()
            .chain(adds_check.then_some(&Tool::Check))
            .filter_map(|tool| Some((*tool, toolbox?.spec(*tool)?)))
            .unzip();
        let typed = schema.is_some();
        let schema = match schema {
            Some(schema) if !tools.is_empty() => {
                tools.push(ToolSpec {
                    name: SUBMIT.into(),
                    description: embed!("tools/submit").trim().into(),
                    schema,
                });
                None
            }
            schema => schema,
        };
        let request = Request {
            system: system(task, typed, !tools.is_empty())?,
            tools,
            schema,
            max_tokens: task
                .max_tokens
                .unwrap_or(u64::MAX)
                .min(task.models.model_config.config.limits.output_tokens.get().into()),
            temperature: task.temperature,
            shares_opening: task.shared.is_some(),
            ..Request::default()
        };
        let step =
            task.models.meter.recorder.start_step(&task.agent.role.to_string(), task.models.model_config.env);
        step.transcribe("System", &request.system);
        let mut conversation = Self {
            task,
            toolbox,
            granted,
            request,
            profile,
            typed,
            finishing: false,
            cuts: 0,
            shrinks: 0,
            step,
            transcribed: 0,
            remarks_told: 0,
        };
        conversation.start("")?;
        Ok(conversation)
    }

    /// Starts a new conversation from the task and the notes. An old one is never edited, since providers
    /// reject that and it would void their cache.
    fn start(&mut self, notes: &str) -> Result<()> {
        let mut vars = self.task.vars.clone();
        let Profile { background_chars, background_shrink_factor, .. } = self.profile;
        vars["room"] = (background_chars / background_shrink_factor.pow(self.shrinks)).into();
        vars["tools"] = json!(self.granted);
        let room = if self.shrinks == 0 { usize::MAX } else { SHARED_CHARS >> (2 * self.shrinks) };
        let shared = self
            .task
            .shared
            .iter()
            .map(|text| text::clip(&self.task.models.model_config.env.scrub_secrets(text), room));
        self.request.turns = shared.map(Turn::User).collect();
        self.transcribed = 0;
        self.remarks_told = 0;
        self.say(self.task.template, vars)?;
        if !notes.is_empty() {
            self.say(embed!("engine/resume"), json!({ "notes": notes }))?;
        }
        if self.finishing {
            self.say(embed!("engine/finish"), json!({}))?;
        }
        Ok(())
    }

    /// `submit` cannot be forced. A model that keeps to prose gets its last try without tools, under the schema.
    fn retry_without_tools(&mut self, prose: &str, objection: String) -> Result<()> {
        let notes = format!("{}\n\n{prose}", self.digest());
        self.request.schema =
            self.request.tools.drain(..).find(|tool| tool.name == SUBMIT).map(|submit| submit.schema);
        self.request.system = system(self.task, true, false)?;
        self.granted.clear();
        self.start(&notes)?;
        self.say(embed!("engine/rejected"), json!({ "why": objection, "typed": true, "submit": false }))
    }

    fn say(&mut self, template: &str, vars: Value) -> Result<()> {
        let text = self.task.models.model_config.env.scrub_secrets(&prompt::render(template, &vars)?);
        self.request.turns.push(Turn::User(text));
        Ok(())
    }

    async fn look_for_remarks(&self) {
        if let Some(remarks) = self.task.remarks {
            remarks.look().await;
        }
    }

    fn has_untold_remarks(&self) -> bool {
        self.task.remarks.is_some_and(|remarks| remarks.found().len() > self.remarks_told)
    }

    /// The message with the remarks that the agent has not been told yet, if there are any.
    fn untold_remarks(&mut self, has_replied: bool) -> Result<Option<String>> {
        let found = self.task.remarks.map(Remarks::found).unwrap_or_default();
        let Some(untold @ [_, ..]) = found.get(self.remarks_told..) else { return Ok(None) };
        self.remarks_told = found.len();
        untold.iter().for_each(|remark| record::remark(self.step, remark));
        let submit = self.typed && !self.request.tools.is_empty();
        let vars = json!({ "remarks": untold, "has_replied": has_replied, "submit": submit });
        let message = prompt::render(embed!("engine/remarks"), &vars)?;
        Ok(Some(self.task.models.model_config.env.scrub_secrets(&message)))
    }

    /// The next whole reply, or `None` if the request had to change and must be made again.
    async fn next(&mut self) -> Result<Option<Reply>> {
        record::request(self.step, &self.request.turns[self.transcribed..]);
        self.transcribed = self.request.turns.len();
        let reply = match self.task.models.complete(&self.task.agent.model, &self.request).await {
            Err(error) if error.cause == Cause::TooLarge && self.shrinks < MAX_SHRINKS => {
                progress::step("the request was too large; making it smaller");
                self.shrinks += 1;
                self.request.max_tokens = (self.request.max_tokens / 2).max(1024);
                self.start(&self.digest())?;
                return Ok(None);
            }
            reply => reply?,
        };
        record::reply(self.step, &reply, self.task.models.model_config.config);
        match reply.stop {
            Stop::Length if self.cuts == MAX_CUTS => {
                bail!(unusable(self.task, "was cut off at the limit on output three times"))
            }
            // Asked again rather than continued: a seam in the middle of a table or a link cannot be trusted.
            Stop::Length => {
                progress::step("the reply was cut off; asking again");
                self.cuts += 1;
                self.request.max_tokens += self.request.max_tokens / 2;
                self.say(embed!("engine/cut"), json!({}))?;
                Ok(None)
            }
            Stop::Paused if reply.calls.is_empty() => {
                self.request.turns.push(Turn::Assistant(Box::new(reply)));
                Ok(None)
            }
            _ => Ok(Some(reply)),
        }
    }

    /// Answers a reply that did not end the job, with its tools' results or the objection to it.
    async fn respond(&mut self, reply: Reply, objection: Option<String>) -> Result<()> {
        let results = self.run_calls(&reply, objection.as_deref()).await;
        self.request.turns.push(Turn::Assistant(Box::new(reply)));
        self.request.turns.push(match &objection {
            Some(objection) if results.is_empty() => Turn::User(objection.clone()),
            _ => Turn::Results(results),
        });
        let full =
            u64::from(self.task.models.model_config.config.limits.context_tokens.get()) >> self.shrinks;
        if objection.is_none() && self.request.prompt_tokens() > full {
            progress::step("the conversation is full; going on from the agent's notes");
            self.say(embed!("engine/notes"), json!({}))?;
            let notes = self.next().await?.map(|reply| reply.text).filter(|notes| !notes.trim().is_empty());
            self.start(&notes.unwrap_or_else(|| self.digest()))?;
        }
        Ok(())
    }

    /// Runs a reply's tool calls, and enters them in the call log in the order in which they were asked for.
    async fn run_calls(&self, reply: &Reply, objection: Option<&str>) -> Vec<ToolResult> {
        let turn_key = Journal::key("tool", &(&self.request, reply));
        let calls = reply
            .calls
            .iter()
            .enumerate()
            .map(|(index, call)| self.run_call(&turn_key, index, call, objection));
        let mut finished = Vec::new();
        if reply.calls.iter().any(|call| call.name.parse().is_ok_and(needs_earlier_calls)) {
            for call in calls {
                finished.push(call.await);
            }
        } else {
            finished = join_all(calls).await;
        }
        let mut results = Vec::new();
        for (call, SavedResult { mut shown, evidence }) in reply.calls.iter().zip(finished) {
            if let Some((tool, toolbox)) = self.granted_tool(call)
                && let Some(number) =
                    toolbox.log_call(ToolCall::new(tool, &call.arguments, evidence.into_text()))
            {
                shown.content.insert_str(0, &format!("Record {number}\n"));
            }
            results.push(shown);
        }
        results
    }

    fn granted_tool(&self, call: &Call) -> Option<(Tool, &'a Toolbox<'a>)> {
        call.name.parse().ok().filter(|tool| self.granted.contains(tool)).zip(self.toolbox)
    }

    /// A call that the journal has is made again for its effect on the workspace, against the saved pages. The
    /// model is shown the saved result, so that the conversation goes on as it was paid for.
    async fn run_call(
        &self,
        turn_key: &str,
        index: usize,
        call: &Call,
        objection: Option<&str>,
    ) -> SavedResult {
        let output = self.run_if_allowed(index, call, objection).await;
        if call.name != SUBMIT {
            record::tool_call(self.step, &call.name, &call.arguments, &output);
        }
        let env = self.task.models.model_config.env;
        let evidence = if self.toolbox.is_some_and(Toolbox::keeps_call_log) {
            match output.as_ref().ok().and_then(ToolOutput::evidence) {
                Some(text) => SavedEvidence::Text(env.scrub_secrets(&text)),
                None => SavedEvidence::Absent,
            }
        } else {
            SavedEvidence::Unrecorded
        };
        let (content, is_error) = match output {
            Ok(output) => (output.render(), false),
            Err(why) => (why, true),
        };
        let shown = ToolResult { id: call.id.clone(), content: env.scrub_secrets(&content), is_error };
        SavedResult { shown, evidence }
            .or_replayed(&self.task.models.meter.journal, &format!("{turn_key}:{index}"))
    }

    async fn run_if_allowed(
        &self,
        index: usize,
        call: &Call,
        objection: Option<&str>,
    ) -> Result<ToolOutput, ToolError> {
        if let Some(objection) = objection
            && call.name == SUBMIT
        {
            return Err(objection.to_owned());
        }
        let Some((tool, toolbox)) = self.granted_tool(call) else {
            return Err(format!("there is no tool `{}` here", call.name));
        };
        if self.finishing {
            return Err(embed!("engine/finish").to_owned());
        }
        if index >= MAX_CALLS_A_TURN {
            return Err(format!("at most {MAX_CALLS_A_TURN} calls run in one turn"));
        }
        // On the heap, since the state of every tool would otherwise be part of every caller's.
        Box::pin(toolbox.run(tool, &call.arguments)).await
    }

    /// Notes made by code, for when the model cannot be asked: the start of what each tool gave.
    fn digest(&self) -> String {
        let results = self.request.turns.iter().flat_map(|turn| match turn {
            Turn::Results(results) => results.as_slice(),
            _ => &[],
        });
        let results: Vec<&ToolResult> = results.filter(|result| !result.is_error).collect();
        let each = |result: &&ToolResult| {
            text::clip(&result.content, (result.content.len() / 4).min(DIGEST_CHARS / results.len()))
        };
        results.iter().map(each).collect::<Vec<_>>().join("\n\n")
    }
}
