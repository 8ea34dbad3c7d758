//! Dates that a page gives as "last year" or "on Tuesday", which a reader works out from the page's own date.

use time::{Date, Duration, Month};

use super::index::Source;
use crate::evidence::figure::{Figure, Unit};
use crate::text::re;

impl Source {
    /// The page's own date, if it gives one in full.
    fn published(&self) -> Option<Date> {
        let places = self.places(self.dateline?, 0);
        let year = places.iter().find(|place| place.figure.unit == Unit::Year)?.figure.value;
        places.iter().find_map(|place| {
            let Unit::Day(month) = place.figure.unit else { return None };
            Date::from_calendar_date(
                year.try_into().ok()?,
                Month::try_from(month).ok()?,
                place.figure.value.try_into().ok()?,
            )
            .ok()
        })
    }

    /// Whether it holds a table and names no year, as an extract does whose period is known from elsewhere.
    pub(super) fn is_undated_table(&self) -> bool {
        !self.tables.is_empty() && !(1900..2100).any(|year| self.index.postings(&year.to_string()).is_some())
    }

    /// Whether a sentence may give `date` without its digits.
    pub(super) fn implies_date(&self, entry: usize, date: &Figure) -> bool {
        let sentence = self.text(entry, 0).to_lowercase();
        let relative = re!(
            r"\b(?:(?:last|this|next) (?:year|month|week|season|spring|summer|autumn|fall|winter)|years? ago|yesterday|today|tomorrow|tonight|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b"
        );
        let mut phrases = relative.find_iter(&sentence).map(|found| found.as_str());
        let Some(published) = self.published() else {
            // On a page without a date they can mean any, unless the sentence has a date of its own.
            let has_its_own = self.places(entry, 0).iter().any(|place| place.figure.is_like(date));
            return !has_its_own && phrases.next().is_some();
        };
        let is_that_day =
            |day: Date| date.unit == Unit::Day(day.month().into()) && date.value == day.day().into();
        let is_that_year =
            |years: i32| date.unit == Unit::Year && date.value == (published.year() + years).into();
        let week = || (-7..=7).filter_map(|days| published.checked_add(Duration::days(days)));
        phrases.any(|phrase| {
            if phrase.starts_with("last ") {
                is_that_year(-1)
            } else if phrase.starts_with("next ") {
                is_that_year(1)
            } else if phrase.ends_with(" ago") {
                self.places(entry, 0)
                    .iter()
                    .any(|place| i32::try_from(place.figure.value).is_ok_and(|years| is_that_year(-years)))
                    || is_that_year(-1)
            } else if let Some(days) = days_away(phrase) {
                published.checked_add(Duration::days(days)).is_some_and(is_that_day)
            } else {
                week().any(|day| day.weekday().to_string().to_lowercase() == phrase && is_that_day(day))
            }
        })
    }
}

fn days_away(word: &str) -> Option<i64> {
    match word {
        "yesterday" => Some(-1),
        "today" | "tonight" => Some(0),
        "tomorrow" => Some(1),
        _ => None,
    }
}
