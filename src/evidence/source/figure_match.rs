//! Whether one source has one figure: it is found, in doubt, contradicted or absent.

use super::place::ReportedPlace;

#[derive(Debug, Clone, PartialEq)]
pub enum FigureMatch {
    Found(ReportedPlace),
    /// It may be at the first place. The second is a place that fits the claim's words better, if there is one.
    Doubtful(ReportedPlace, DoubtReason, Option<ReportedPlace>),
    /// The place that the claim is about holds another figure. The second place has the claim's own, if any does.
    Contradicted(ReportedPlace, Option<ReportedPlace>),
    /// A script prints it, and did not compute it.
    Typed(ReportedPlace),
    /// The source lacks it. The place is that of the nearest figure of its kind.
    Absent(Option<ReportedPlace>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DoubtReason {
    /// It stands away from the claim's words.
    Far,
    /// Another figure fits the claim's words better.
    Rival,
    /// It is in a cell whose heads the claim does not name.
    OtherCell,
    Sign,
    Unit,
    Scale,
    Rounding,
    /// It is not written there, and a reader may be able to work it out: a date from "last year", a count from a list.
    Implied,
    /// It is a label, such as "Rule 12", and the source has another in its place.
    Label,
    /// It also stands in the script, which may or may not have computed it.
    InScript,
}

impl FigureMatch {
    /// Of the answers of several sources, the one with the highest rank counts.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Found(_) => 7,
            Self::Doubtful(_, DoubtReason::Far | DoubtReason::OtherCell, _) => 4,
            Self::Doubtful(..) => 6,
            Self::Typed(_) => 5,
            Self::Contradicted(_, Some(_)) => 3,
            Self::Contradicted(_, None) => 2,
            Self::Absent(Some(_)) => 1,
            Self::Absent(None) => 0,
        }
    }
}
