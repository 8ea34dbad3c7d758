//! Sources as documents that keep their structure: bytes in, and headings, paragraphs and tables out.

mod heads;
mod location;
mod passages;
mod pin;
mod read;
pub mod render;
mod table;
mod types;

pub use heads::Heads;
pub use location::{Grid, Location};
pub use passages::{PASSAGE_BYTES, is_german_day, pieces, sentence_spans, sentences};
pub use pin::{Pin, address, fragment};
pub use read::{child, html_text, is_known, read, read_output, redirect};
pub use table::{Origin, Table};
pub use types::{Block, Document, Prose};
