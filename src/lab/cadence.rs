//! How often the workflow wakes a lab.

use std::fmt;
use std::str::FromStr;

use crate::text::re;

/// What GitHub's free plan gives a private repository each month.
pub const FREE_MINUTES: u32 = 2_000;
const MINUTES_A_DAY: u32 = 24 * 60;
/// Not on the hour, when GitHub drops the most runs.
const MINUTE: u32 = 23;

/// An interval that cron can keep evenly.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cadence {
    pub minutes: u32,
}

impl FromStr for Cadence {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let seconds =
            humantime::parse_duration(text).ok().and_then(|time| u32::try_from(time.as_secs()).ok());
        let cadence = seconds.filter(|seconds| seconds % 60 == 0).and_then(|seconds| Self::new(seconds / 60));
        cadence.ok_or(
            "give a time from 5m to 1d that divides an hour or a day, such as 30m, 1h, 6h or 1d".into(),
        )
    }
}

impl Cadence {
    fn new(minutes: u32) -> Option<Self> {
        let is_even = minutes >= 5
            && (60 % minutes == 0 || (minutes.is_multiple_of(60) && MINUTES_A_DAY.is_multiple_of(minutes)));
        is_even.then_some(Self { minutes })
    }

    /// `None` for a schedule that a person wrote in another form.
    pub fn of_cron(cron: &str) -> Option<Self> {
        let found =
            re!(r"^(?:(?:\d+-59|\*)/(\d+) \*|\d+ (\*)(?:/(\d+))?|\d+ \d+) \* \* \*$").captures(cron)?;
        let number = |group: usize| found.get(group)?.as_str().parse::<u32>().ok();
        let hours = found.get(2).map_or(24, |_| number(3).unwrap_or(1));
        Self::new(number(1).unwrap_or(hours.saturating_mul(60)))
    }

    pub fn cron(self) -> String {
        match self.minutes {
            60 => format!("{MINUTE} * * * *"),
            MINUTES_A_DAY => format!("{MINUTE} 5 * * *"),
            minutes if minutes < 60 => format!("{}-59/{minutes} * * * *", MINUTE % minutes),
            minutes => format!("{MINUTE} */{} * * *", minutes / 60),
        }
    }

    /// A job is billed as one minute at least, so this is also what an idle lab uses.
    pub fn runs_a_month(self) -> u32 {
        30 * MINUTES_A_DAY / self.minutes
    }
}

impl fmt::Display for Cadence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.minutes {
            60 => f.write_str("every hour"),
            MINUTES_A_DAY => f.write_str("once a day"),
            minutes if minutes < 60 => write!(f, "every {minutes} minutes"),
            minutes => write!(f, "every {} hours", minutes / 60),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cadence_reads_back_from_its_cron_and_an_uneven_one_is_refused() {
        for (text, runs) in [("15m", 2_880), ("1h", 720), ("6h", 120), ("1d", 30)] {
            let cadence: Cadence = text.parse().unwrap();
            assert_eq!((Cadence::of_cron(&cadence.cron()), cadence.runs_a_month()), (Some(cadence), runs));
        }
        for text in ["0s", "1m", "45m", "90m", "5h", "2d", "soon"] {
            assert!(text.parse::<Cadence>().is_err(), "{text}");
        }
    }
}
