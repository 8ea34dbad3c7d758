//! Dollars, in whole millionths so that sums are exact.

use std::fmt;
use std::ops::{Add, AddAssign, Sub};

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub struct Usd(u64);

impl Usd {
    pub const ZERO: Self = Self(0);

    pub const fn whole(dollars: u64) -> Self {
        Self(dollars * 1_000_000)
    }

    /// Rounds up, so that no paid call is free.
    pub fn from_millionths(millionths: f64) -> Self {
        Self((millionths - 1e-6).ceil() as u64)
    }

    pub fn millionths(self) -> f64 {
        self.0 as f64
    }

    pub fn share(self, parts: u64) -> Self {
        Self(self.0 / parts)
    }

    /// For a trailer: exact, with at least four decimals.
    pub fn exact(self) -> String {
        let text = format!("{}.{:06}", self.0 / 1_000_000, self.0 % 1_000_000);
        text[..text.trim_end_matches('0').len().max(text.len() - 2)].to_owned()
    }
}

impl TryFrom<f64> for Usd {
    type Error = &'static str;

    fn try_from(dollars: f64) -> Result<Self, Self::Error> {
        if !(0.0..=1e9).contains(&dollars) {
            return Err("an amount of dollars must be between 0 and a billion");
        }
        Ok(Self((dollars * 1e6).round() as u64))
    }
}

impl From<Usd> for f64 {
    fn from(usd: Usd) -> f64 {
        usd.millionths() / 1e6
    }
}

impl Add for Usd {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Usd {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// Stops at zero: what is left of a budget is never negative.
impl Sub for Usd {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = if (1..100_000).contains(&self.0) { 4 } else { 2 };
        f.pad(&format!("${:.decimals$}", f64::from(*self)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trailers_are_exact_and_a_sliver_is_not_free() {
        assert_eq!(Usd(41_200).exact(), "0.0412");
        assert_eq!(Usd::whole(2).exact(), "2.0000");
        assert_eq!(Usd::from_millionths(0.1).exact(), "0.000001");
        assert_eq!(Usd::from_millionths(0.0), Usd::ZERO);
    }
}
