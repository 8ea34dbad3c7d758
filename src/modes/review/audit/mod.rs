//! `audits/<date>.md`: two passed artifacts for the owner to judge, and what follows from the answers.

mod actions;
mod form;

pub use actions::{apply_answers, draw, has_new_answers, unaudited};
pub use form::{Answer, Answers, AuditFiles, AuditItem, FOLDER, Field, items, proposal};
