//! The lab as a static site. Every value goes through the templates' escaping, or through `prose`.

mod build;
mod chart;
mod claims;
mod command;
mod history;
mod problem;
mod prose;
mod templates;

pub use command::{AddPagesWorkflow, PagesWorkflow, WriteSite, WrittenSite};
