//! Agents: one loop for every role, its tools, and its typed replies.

mod arguments;
mod call_log;
pub mod command;
mod conversation;
mod output;
mod problem_files;
mod workspace_files;

mod library;
mod published;
mod record;
mod reply;
mod schema;
mod search;
mod task;
mod toolbox;
mod view;

pub use call_log::ToolCall;
pub use library::Excerpt;
pub use published::{Fact, PublishedWork};
pub use schema::schema_for;
pub use search::Search;
pub use task::{Ending, Objection, Remarks, Task, Tries};
pub use toolbox::{DraftChecker, Toolbox};
