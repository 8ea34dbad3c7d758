//! A published report as one file to send: HTML, Word or PDF.

mod command;
mod pdf;
mod word;
mod word_body;

pub use command::{Export, Exported};
