//! Plain text: decoding it, cutting it, and reading Markdown and TOML as people write them.

mod decode;
pub mod lenient_toml;
pub mod markdown;
mod pattern;
mod strings;

pub use decode::{decode, encode_like, has_crlf};
pub(crate) use pattern::re;
pub use strings::*;
