//! What each request format must be able to do.

use serde_json::Value;

use super::quirks::Quirks;
use crate::lab::config::ModelName;
use crate::model::routes::Server;
use crate::model::types::{Reply, Request};

pub trait Format {
    /// Below the server's base address.
    fn path(&self, server: &Server) -> &'static str;

    /// Where the server lists its models, below its base address.
    fn models_path(&self, _: &Server) -> &'static str {
        "models"
    }

    fn headers(&self, server: &Server, _: &Quirks) -> Vec<(&'static str, String)> {
        server.key.iter().map(|key| ("authorization", format!("Bearer {key}"))).collect()
    }

    fn body(&self, model: &ModelName, request: &Request, quirks: &Quirks) -> Value;

    /// Folds one event of a stream into the shape of a whole answer, and tells whether the answer is complete.
    fn merge_event(&self, answer: &mut Value, event: &Value) -> bool;

    fn reply(&self, answer: &Value) -> Reply;
}
