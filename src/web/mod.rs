//! The web, behind the allow list: pages as text, and search services.

mod document;
mod fetch;
mod guard;
mod html;
mod search;

pub use document::{Document, ENDINGS, ending};
pub use fetch::{Miss, Page, Web};
pub use guard::Allow;
pub use search::{Hit, Service};
