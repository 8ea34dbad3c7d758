//! The request formats, one file each. All are pure: JSON in, JSON out.

mod chat;
mod format;
mod json;
mod messages;
mod quirks;
mod registry;
mod responses;
mod schema;

pub use format::Format;
pub use quirks::{Feature, Quirks};
pub use registry::format_for;
pub use schema::portable;
