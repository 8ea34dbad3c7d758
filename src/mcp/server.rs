//! The protocol: listing the tools, and running one with progress until it ends or is cancelled.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::sync::{RwLock, mpsc, watch};

use super::call::Call;
use super::tools::{self, Tool};
use crate::env::Env;
use crate::error::Error;
use crate::ops::Interrupt;
use crate::text::re;

/// A client may give up on a call of which it hears nothing.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);
const INSTRUCTIONS: &str = "`verify` checks the figures, quotations and sums of Markdown files against the sources that they \
    link. It is free and needs no lab. The other tools use a lab, which is a git repository of problems. Those that spend money \
    say so, and stay within the lab's budget. A call that was cancelled carries on if it is made again.";

struct Server {
    root: PathBuf,
    env: Env,
    tools: Vec<Tool>,
    /// It turns true when the client has gone, or the process is told to end.
    is_ending: watch::Receiver<bool>,
    /// Each call holds it for reading.
    calls: Rc<RwLock<()>>,
}

/// Serves until the input ends or `interrupt` arrives. Work that is under way then lands its cost first.
pub async fn serve(dir: &Path, env: &Env, interrupt: Interrupt) -> Result<()> {
    let ((end, is_ending), calls) = (watch::channel(false), Rc::new(RwLock::new(())));
    let server = Server {
        root: dir.canonicalize()?,
        env: env.clone(),
        tools: tools::all(),
        is_ending,
        calls: Rc::clone(&calls),
    };
    let session = async {
        let running = server.serve(rmcp::transport::stdio()).await.map_err(|error| {
            Error::usage(
                format!("no MCP client has connected: {error}"),
                "have your coding agent start `unstuck mcp`",
            )
        })?;
        anyhow::Ok(running.waiting().await.map(drop)?)
    };
    let serve = async {
        let result = interrupt.unless_interrupted(session).await.unwrap_or(Ok(()));
        end.send_replace(true);
        drop(calls.write().await);
        result
    };
    tokio::task::LocalSet::new().run_until(serve).await
}

impl Server {
    async fn run(
        &self,
        tool: &Tool,
        arguments: Value,
        context: RequestContext<RoleServer>,
    ) -> Result<Value, Error> {
        let _running = self.calls.read().await;
        let (cancelled, mut is_ending) = (context.ct.clone(), self.is_ending.clone());
        let interrupt = Interrupt::on(async move {
            tokio::select! {
                () = cancelled.cancelled() => {}
                _ = is_ending.wait_for(|is_ending| *is_ending) => {}
            }
        });
        let (progress, mut messages) = mpsc::unbounded_channel();
        let call = Call { root: &self.root, env: &self.env, interrupt, progress };
        let mut work = (tool.run)(arguments, &call);
        let mut sent = 0.0;
        loop {
            let message = tokio::select! {
                biased;
                Some(message) = messages.recv() => message,
                result = &mut work => return result,
                () = tokio::time::sleep(PROGRESS_INTERVAL) => "Still working.".to_owned(),
            };
            if let Some(token) = context.meta.get_progress_token() {
                sent += 1.0;
                // A client that has gone cancels the call by other means.
                _ = context
                    .peer
                    .notify_progress(ProgressNotificationParam::new(token, sent).with_message(message))
                    .await;
            }
        }
    }
}

/// A hint that names flags and commands of the terminal, with the arguments and tools that do the same.
fn for_an_agent(hint: &str) -> String {
    let hint = hint.replace("run `unstuck init` to make one", "`research` and `hunt` make one");
    let hint = re!(r"`(?:-C|--lab) DIR`").replace_all(&hint, "the argument `lab`");
    let hint = re!(r"`--(slug|check|criterion|start|target)\b[^`]*`").replace_all(&hint, "the argument `$1`");
    re!(r"`unstuck (status|log|add|say|ask)\b[^`]*`").replace_all(&hint, "the tool `$1`").into_owned()
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("unstuck", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(|tool| tool.description.clone()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.tools.iter().find(|tool| tool.description.name == request.name) else {
            return Err(ErrorData::invalid_params(format!("there is no tool `{}`", request.name), None));
        };
        let result = match self.run(tool, request.arguments.unwrap_or_default().into(), context).await {
            Ok(json) => {
                let text = self.env.scrub_secrets(&json.to_string());
                let structured = serde_json::from_str(&text).ok();
                // A batch of wakes that ended early has its error inside, beside what did land.
                let result =
                    if json["error"].is_null() { CallToolResult::success } else { CallToolResult::error };
                let mut result = result(vec![ContentBlock::text(text)]);
                result.structured_content = structured;
                result
            }
            Err(Error { message, hint, .. }) => {
                CallToolResult::error(vec![ContentBlock::text(format!("{message}; {}", for_an_agent(&hint)))])
            }
        };
        Ok(result.into())
    }
}
