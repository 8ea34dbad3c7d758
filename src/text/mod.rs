//! Plain text: decoding it, cutting it, and reading Markdown and TOML as people write them.

mod decode;
pub mod images;
pub mod language;
pub mod lenient_toml;
pub mod markdown;
pub mod markup;
mod pattern;
pub mod phrases;
mod reference_numbers;
mod strings;

pub use decode::{decode, encode_like, has_crlf};
pub(crate) use pattern::re;
pub use reference_numbers::ReferenceNumbers;
pub use strings::*;

pub fn is_web_link(link: &str) -> bool {
    re!(r"(?i)^https?://").is_match(link)
}
