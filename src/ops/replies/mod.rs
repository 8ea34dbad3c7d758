//! Running the lab from its issues: a reply is a command, and an issue with the label is a new problem.

mod awaited;
mod obey;
mod poll;

pub(super) use poll::{answer_awaited, poll};
