//! The web, behind the allow list: pages as text, and search services.

mod barrier;
mod copies;
mod document;
mod fetch;
mod guard;
mod html;
pub mod pdf;
mod search;

pub use document::{Document, ENDINGS, ending};
pub use fetch::{Miss, Page, Web};
pub use search::{Hit, Service};
