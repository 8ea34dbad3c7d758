//! The thread of short posts that goes with a report.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::form::finding;
use super::report_check::ReportChecker;
use super::{posts, write_report};
use crate::agent::{Tries, schema_for};
use crate::model::Procedure;
use crate::prompt::embed;
use crate::text::{self, markdown, re};

#[derive(Deserialize, JsonSchema)]
struct PostsReply {
    posts: Vec<String>,
}

pub async fn thread(report: &str, checker: &ReportChecker<'_>) -> Result<Vec<String>> {
    let (context, limit) = (checker.context, checker.context.config.publish.post_limit);
    // A small model's posts rarely pass the checks, and no judge would read those that do.
    if context.profile().procedure == Procedure::Guided {
        return Ok(posts::fit(&finding(report), limit));
    }
    let accept = async |thread: PostsReply, tries: Tries| {
        checker.additions(&thread.posts.join("\n\n")).map_or(Ok(()), Err)?;
        let weights = thread.posts.iter().map(|post| posts::weight(&text::one_line(post))).zip(1..);
        let long: Vec<String> = weights
            .filter(|(weight, _)| *weight > limit)
            .map(|(weight, n)| format!("post {n} has {weight}"))
            .collect();
        // The model cuts better than code does, so it gets the first try.
        if !long.is_empty() && tries.is_first() {
            return Err(format!("the limit is {limit} characters, and {}", long.join(", ")));
        }
        let as_text =
            |post: &String| markdown::escape_html_and_images(&re!("<br ?/?>").replace_all(post, " "));
        let fitted: Vec<String> =
            thread.posts.iter().flat_map(|post| posts::fit(&as_text(post), limit)).collect();
        if fitted.is_empty() {
            return Err("there are no posts".to_owned());
        }
        match write_report::judge_posts(checker, &fitted).await {
            Ok(faults) if !faults.is_empty() => Err(faults.join(" ")),
            judged => Ok(judged.map(|_| fitted)),
        }
    };
    let task = context.task(None, embed!("research/posts"), json!({ "report": report, "limit": limit }));
    task.ask(schema_for::<PostsReply>(), accept).await?
}
