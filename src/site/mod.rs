//! The lab as a static site. Every value goes through the templates' escaping, or through `prose`.

mod build;
mod chart;
mod claims;
mod command;
mod comparison;
mod evidence;
mod history;
mod problem;
mod prose;
mod source_page;
mod standalone;
mod targets;
mod templates;

pub use command::{AddPagesWorkflow, PagesWorkflow, WriteSite, WrittenSite};
pub(crate) use standalone::standalone_page;
pub(crate) use targets::Targets;
