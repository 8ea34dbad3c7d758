//! Reading an agent's final message, as a document or as a typed value.

use serde::de::DeserializeOwned;

use super::task::Objection;
use crate::model::json_objects;
use crate::text::{self, markdown, re};

/// The Markdown in a message. Models like to put a whole document in a `markdown` fence, which is taken off. This is
/// not [`markdown::unfenced`], since the document may hold fences of its own, and a fence in any other language is
/// the answer itself.
pub fn document(message: &str) -> String {
    let message = text::printable(message.trim());
    let inner = re!(r"(?s)^`{3,}(?:markdown|md)[ \t]*\n(.*)\n`{3,}$")
        .captures(&message)
        .map(|found| found[1].trim().to_owned());
    markdown::escape_html_and_images(&inner.unwrap_or(message))
}

/// The last object that fits, since a model that corrects itself does so further down.
pub fn typed<R: DeserializeOwned>(message: &str) -> Result<R, Objection> {
    let mut attempts: Vec<_> =
        json_objects(message).into_iter().map(serde_path_to_error::deserialize::<_, R>).collect();
    let best = attempts.iter().rposition(Result::is_ok).unwrap_or(0);
    match attempts.drain(..).nth(best) {
        Some(attempt) => attempt.map_err(|error| error.to_string()),
        None => Err("there is no complete JSON object in it".into()),
    }
}
