//! The value of `watch`, in the config and in a brief.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::text::re;

/// The days between routine checks. Zero means that nothing is checked unless a person asks.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct WatchDays(pub(super) u32);

impl WatchDays {
    pub const OFF: Self = Self(0);
    pub const DEFAULT: Self = Self(30);
}

impl FromStr for WatchDays {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        let days = match text.as_str() {
            "off" | "false" | "no" | "never" => Some(0),
            "on" | "true" | "yes" | "monthly" => Some(Self::DEFAULT.0),
            "daily" => Some(1),
            "weekly" => Some(7),
            number if re!(r"^[0-9]+$").is_match(number) => number.parse().ok(),
            time => humantime::parse_duration(time)
                .ok()
                .and_then(|time| u32::try_from(time.as_secs() / 86_400).ok())
                .filter(|days| *days > 0),
        };
        let days = days.filter(|days| *days <= 3_660).map(Self);
        days.ok_or("give a time from a day to ten years, such as 7d or 90d, or `off`".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_are_read_as_people_write_them() {
        for (text, days) in
            [("7", 7), ("7d", 7), ("2 weeks", 14), ("Weekly", 7), ("90 days", 90), ("Off", 0), ("0", 0)]
        {
            assert_eq!(text.parse(), Ok(WatchDays(days)), "{text}");
        }
        for text in ["1h", "-3", "soon", "", "99999999999"] {
            assert!(text.parse::<WatchDays>().is_err(), "{text}");
        }
    }
}
