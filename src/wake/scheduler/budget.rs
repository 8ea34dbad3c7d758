//! The budgets: whether a phase's cap can be set aside, given what is spent and what other wakes have reserved.

use time::Date;

use crate::cause::Cause;
use crate::lab::config::{self, Budget};
use crate::lab::money::Usd;
use crate::lab::tally::Tally;

pub struct Funds<'a> {
    pub budget: &'a Budget,
    pub tally: &'a Tally,
    pub today: Date,
    /// The most that other wakes' leases can come to.
    pub promised: Usd,
    /// What a dead wake spent on this subject, which this one is to record.
    pub owed: Usd,
}

pub enum Shortfall {
    /// It may fit once the running wakes have landed and their real cost is known.
    ForNow(String),
    /// Which budget, and the reason in words.
    Spent(Cause, String),
}

impl Funds<'_> {
    pub fn problem_left(&self, slug: &str) -> Option<Usd> {
        self.budget.problem_usd.map(|budget| budget - self.tally.account(slug).usd - self.owed)
    }

    /// The part of a phase's cap that is still to be reserved. One that `resumes` has used some already.
    pub fn to_reserve(&self, slug: Option<&str>, resumes: bool) -> Usd {
        let rest = self.budget.phase_cap() - if resumes { self.owed } else { Usd::ZERO };
        slug.and_then(|slug| self.problem_left(slug)).map_or(rest, |left| left.min(rest))
    }

    pub fn shortfall(&self, needed: Usd) -> Option<Shortfall> {
        let limits = [
            (
                Cause::TotalBudget,
                self.budget.total_usd,
                self.tally.total_usd,
                "raise it, or lower `phase_usd`,",
            ),
            (
                Cause::DayBudget,
                Some(self.budget.day_usd),
                self.tally.spent_on(self.today),
                "wait for the next UTC day, or raise it",
            ),
            (
                Cause::PhaseBudget,
                self.budget.phase_usd.filter(|cap| *cap == Usd::ZERO),
                Usd::ZERO,
                "raise it",
            ),
        ];
        limits.into_iter().find_map(|(key, limit, spent, fix)| {
            let spent = spent + self.owed;
            let limit =
                limit.filter(|limit| *limit == Usd::ZERO || spent + self.promised + needed > *limit)?;
            let facts = format!("`{key}` is {limit}, {spent} is spent");
            Some(match self.promised {
                Usd::ZERO => Shortfall::Spent(
                    key,
                    format!("{facts}, and a phase reserves {needed}; {fix} in {}.", config::PATH),
                ),
                promised => Shortfall::ForNow(format!("{facts}, and other wakes have reserved {promised}")),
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
        assert_eq!(funds.to_reserve(None, true), Usd::whole(3));
        assert!(funds.shortfall(Usd::whole(3)).is_none());
        assert!(matches!(
            funds.shortfall(funds.to_reserve(None, false)),
            Some(Shortfall::Spent(Cause::DayBudget, _))
        ));
        assert!(matches!(
            Funds { promised: Usd::whole(1), ..funds }.shortfall(Usd::whole(3)),
            Some(Shortfall::ForNow(_))
        ));
    }
}
