//! The arguments of each tool. Models see these types as schemas, with their doc comments, and see their names in
//! the error for a malformed call. So a change here changes requests, and journals no longer replay.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

#[derive(Deserialize, JsonSchema)]
pub struct Query {
    pub query: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Fetch {
    pub url: String,
    /// A file name. Saves the response in the workspace, for `run`, instead of showing it.
    pub save: Option<String>,
    #[serde(flatten)]
    pub part: DocumentPart,
}

#[derive(Deserialize, JsonSchema)]
pub struct Read {
    pub path: String,
    #[serde(flatten)]
    pub part: DocumentPart,
}

#[derive(Deserialize, JsonSchema)]
pub struct Write {
    pub path: String,
    pub content: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Run {
    pub command: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Check {
    /// The draft in Markdown, or a part of it.
    #[serde(alias = "draft", alias = "document", alias = "markdown", alias = "content")]
    pub text: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Edit {
    pub path: String,
    /// The exact text to replace. It must occur once.
    pub old: String,
    pub new: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct DocumentPart {
    /// From 1.
    pub page: Option<usize>,
    /// Keywords. Gives the best passages and rows of the whole document instead of a page.
    pub find: Option<String>,
}

impl DocumentPart {
    pub fn keywords(&self) -> Option<&str> {
        self.find.as_deref().filter(|keywords| !keywords.trim().is_empty())
    }
}

pub fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(arguments).map_err(|error| format!("the arguments are wrong: {error}"))
}
