//! Numbers as spreadsheets and charts store them, written out as a reader would know them.

use calamine::ExcelDateTime;

use crate::text::re;

const SECONDS_PER_DAY: f64 = 86_400.0;

/// Fifteen digits are all that a spreadsheet shows. Those after them come from binary fractions.
pub fn number(value: f64) -> String {
    // Adding zero turns a negative zero into zero.
    (format!("{value:.14e}").parse().unwrap_or(value) + 0.0).to_string()
}

/// All its digits are kept, however few the format shows.
pub fn percentage(fraction: f64) -> String {
    format!("{}%", number(fraction * 100.0))
}

/// Whether a number format multiplies by a hundred. A percent sign that is quoted or escaped does not.
pub fn is_percent_format(code: &str) -> bool {
    code.contains('%') && re!(r#""[^"]*"|[\\_*].|\[[^\]]*\]"#).replace_all(code, "").contains('%')
}

/// An ISO date, with the time if it has one. A duration or a time of day is `26:30:00`.
pub fn date(value: &ExcelDateTime) -> String {
    if value.is_duration() || value.as_f64() < 1.0 {
        let seconds = (value.as_f64().abs() * SECONDS_PER_DAY).round() as u64;
        let sign = if value.as_f64() < 0.0 { "-" } else { "" };
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    let (year, month, day, hour, minute, second, _) = value.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    if (hour, minute, second) == (0, 0, 0) {
        date
    } else {
        format!("{date} {hour:02}:{minute:02}:{second:02}")
    }
}

#[cfg(test)]
mod tests {
    use calamine::ExcelDateTimeType::DateTime;

    use super::*;

    #[test]
    fn numbers_have_no_noise_and_no_exponent() {
        assert_eq!(
            [0.1 + 0.2, 1e21, 1.5e-7, -0.0].map(number),
            ["0.3", "1000000000000000000000", "0.00000015", "0"]
        );
        assert_eq!(percentage(0.07), "7%");
        assert_eq!(["0.0%", "0.0\"%\"", "0\\%", "0_%"].map(is_percent_format), [true, false, false, false]);
    }

    #[test]
    fn dates_count_from_either_epoch() {
        assert_eq!(date(&ExcelDateTime::new(43_831.5, DateTime, false)), "2020-01-01 12:00:00");
        assert_eq!(date(&ExcelDateTime::new(42_369.0, DateTime, true)), "2020-01-01");
    }
}
