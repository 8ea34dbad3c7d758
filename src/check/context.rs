//! What a document is checked against.

use super::indexed::IndexedSources;
use crate::evidence::VerifiedFigure;
use crate::evidence::receipt::Access;
use crate::lab::config::Config;
use crate::lab::files::Files;
use crate::sandbox::Sandbox;
use crate::web::Web;

/// Says why a file may not be cited, if it may not.
pub type CitationRule<'a> = &'a dyn Fn(&str) -> Option<(Access, &'static str)>;

/// What a document is checked against.
pub struct CheckContext<'a> {
    pub files: &'a dyn Files,
    /// The document's folder, which its relative links start from.
    pub folder: &'a str,
    pub barred: CitationRule<'a>,
    pub sandbox: &'a Sandbox,
    pub web: &'a Web,
    /// The sources that have been read so far. Documents that share this read each source once.
    pub indexed: &'a IndexedSources,
    pub config: &'a Config,
    /// The figures of work that has passed.
    pub passed: &'a [VerifiedFigure],
}
