//! A worker on a small model, which cannot use tools and so writes one whole file.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::agent::{Ending, Task, Toolbox};
use crate::model::object_of;
use crate::text;

#[derive(Deserialize)]
struct ChosenFile {
    path: String,
}

/// The file is asked for as a code block, since in JSON a small model garbles backslashes. `files` are the paths and
/// texts that the worker was shown.
pub async fn rewrite_one_file(task: &Task<'_>, tools: &Toolbox<'_>, files: &[(&str, &str)]) -> Result<()> {
    let choose = async |path: Value| {
        task.ask(object_of([("path".to_owned(), path)]), async |choice: ChosenFile, _| Ok(choice.path)).await
    };
    let path = match &Vec::from_iter(files.iter().map(|(path, _)| *path))[..] {
        [] => choose(json!({ "type": "string", "maxLength": 60 })).await?,
        [only] => only.to_string(),
        open => choose(json!({ "type": "string", "enum": open })).await?,
    };
    let mut vars = task.vars.clone();
    vars["path"] = path.as_str().into();
    let accept = async |reply: String, _| {
        let block =
            text::re!(r"(?ms)^```[^\n]*\n(.*?)^```").captures(&reply).ok_or("it has no code block")?;
        tools.write_text(&path, block[1].to_owned()).map(drop)
    };
    Task { vars, shared: task.shared.clone(), ending: Ending::AsAsked, ..*task }.write(accept).await
}
