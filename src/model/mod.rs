//! Language models: how each is reached, and how a call is retried, paid for and passed on to the next model.

mod calls;
mod claude_code;
mod config;
mod error;
mod listing;
#[cfg(feature = "local")]
mod local;
mod ollama;
mod profile;
mod routes;
mod server;
mod sse;
mod thinking;
mod types;
mod wire;

pub use calls::Models;
pub use config::ModelConfig;
pub use listing::Listing;
pub use profile::{Procedure, Profile};
pub use types::{
    Call, Reply, Request, SUBMIT, Stop, ToolResult, ToolSpec, Turn, json_objects, nested_object, object_of,
};
