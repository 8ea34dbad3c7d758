//! A report's claims: each sentence, list item and table row that has a citation or a figure.
//!
//! `blocks` reads the Markdown, `references` and `citations` resolve what it cites, and `claims` walks through the
//! blocks and has `statement` turn each sentence or row into a [`Claim`].

mod blocks;
mod citations;
mod claims;
mod kinds;
mod plain_tables;
mod references;
mod sentences;
mod statement;
mod tables;

pub use citations::{MAX_CITATIONS, UNLISTED};
pub use claims::Claims;
pub use plain_tables::{PlainCell, PlainTable, plain_tables};
pub use references::UNLINKED;
pub use statement::{Claim, ClaimFigure};
