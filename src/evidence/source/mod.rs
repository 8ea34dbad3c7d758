//! A source, indexed once so that each claim can find its words, figures and quotations there.
//!
//! `index` defines [`Source`], and the other files add one question each to it: `locate` finds a figure, `quotes` a
//! quotation, and `passages` the text to show to the fact-checker.

mod compare;
mod contrast;
mod excerpts;
mod figure_match;
mod figures;
mod index;
mod letters;
mod locate;
mod passages;
mod place;
mod quotes;
mod relative;
mod same_place;
mod scope;
mod subject;

pub use contrast::{Contrast, Labels, contrast};
pub use figure_match::{DoubtReason, FigureMatch};
pub use index::Source;
pub use place::ReportedPlace;
pub use quotes::QuoteMatch;
pub use scope::Scope;
pub use subject::Subject;
