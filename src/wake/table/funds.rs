//! The budgets: whether a phase's cap can be set aside, given what is spent and what other wakes have reserved.

use time::Date;

use crate::lab::config::{self, Budget};
use crate::lab::money::Usd;
use crate::lab::tally::Tally;

pub struct Funds<'a> {
    pub budget: &'a Budget,
    pub tally: &'a Tally,
    pub today: Date,
    /// The most that other wakes' claims can come to.
    pub promised: Usd,
    /// What a dead wake spent on this subject, which this one is to record.
    pub owed: Usd,
}

pub enum Short {
    /// It may fit once the running wakes have landed and their real cost is known.
    ForNow(String),
    /// The budget's key, and the reason in words.
    Spent(&'static str, String),
}

impl Funds<'_> {
    pub fn problem_left(&self, slug: &str) -> Option<Usd> {
        self.budget.problem_usd.map(|budget| budget - self.tally.account(slug).usd - self.owed)
    }

    /// The part of a phase's cap that is still to be reserved. One that `resumes` has used some already.
    pub fn reserve(&self, slug: Option<&str>, resumes: bool) -> Usd {
        let rest = self.budget.phase_cap() - if resumes { self.owed } else { Usd::ZERO };
        slug.and_then(|slug| self.problem_left(slug)).map_or(rest, |left| left.min(rest))
    }

    pub fn short_of(&self, needed: Usd) -> Option<Short> {
        let limits = [
            ("total_usd", self.budget.total_usd, self.tally.total_usd, "raise it, or lower `phase_usd`,"),
            (
                "day_usd",
                Some(self.budget.day_usd),
                self.tally.spent_on(self.today),
                "wait for the next UTC day, or raise it",
            ),
            ("phase_usd", self.budget.phase_usd.filter(|cap| *cap == Usd::ZERO), Usd::ZERO, "raise it"),
        ];
        limits.into_iter().find_map(|(key, limit, spent, fix)| {
            let spent = spent + self.owed;
            let limit =
                limit.filter(|limit| *limit == Usd::ZERO || spent + self.promised + needed > *limit)?;
            let facts = format!("`{key}` is {limit}, {spent} is spent");
            Some(match self.promised {
                Usd::ZERO => Short::Spent(
                    key,
                    format!("{facts}, and a phase reserves {needed}; {fix} in {}.", config::PATH),
                ),
                promised => Short::ForNow(format!("{facts}, and other wakes have reserved {promised}")),
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use time::macros::date;

    use super::*;
    use crate::lab::config::Config;

    #[test]
    fn a_resumed_phase_needs_only_the_rest_of_its_cap() {
        let (config, tally) =
            (Config::parse("[budget]\nday_usd = 5\nphase_usd = 5").unwrap(), Tally::default());
        let funds = Funds {
            budget: &config.budget,
            tally: &tally,
            today: date!(2026 - 03 - 01),
            promised: Usd::ZERO,
            owed: Usd::whole(2),
        };
        assert_eq!(funds.reserve(None, true), Usd::whole(3));
        assert!(funds.short_of(Usd::whole(3)).is_none());
        assert!(matches!(funds.short_of(funds.reserve(None, false)), Some(Short::Spent("day_usd", _))));
        assert!(matches!(
            Funds { promised: Usd::whole(1), ..funds }.short_of(Usd::whole(3)),
            Some(Short::ForNow(_))
        ));
    }
}
