//! The web, behind the allow list: pages as documents, and search services.

mod copies;
mod fetch;
mod guard;
mod search;

pub use fetch::{FetchError, Page, Web};
pub use search::{Hit, SearchService};
