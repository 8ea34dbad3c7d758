//! Figures: numerals with their scale, unit and hedge, and when one stands for another.

pub mod dates;
mod digits;
mod measures;
mod scan;
mod style;
mod types;
mod units;
mod words;

pub use measures::Measure;
pub use scan::{scan, stated, unjoined};
pub use style::NumberStyle;
pub use types::{Figure, Hedge, Unit, after, before, speaks_of_a_fall};
pub use units::UnitNote;

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn holds(claim: &str, source: &str) -> bool {
        let (claimed, found) = (stated(claim, NumberStyle::of(claim)), scan(source, NumberStyle::of(source)));
        assert!(!claimed.is_empty(), "{claim}");
        claimed.iter().all(|figure| found.iter().any(|original| figure.restates(original)))
    }

    #[test]
    fn spellings_and_honest_rounding_match() {
        let pairs = [
            ("1.2 million", "1,200,000"),
            ("1,200,000", "1.2M"),
            ("$1.2bn", "1 200 000 000 dollars"),
            ("27%", "27 percent"),
            ("27%", "twenty-seven per cent"),
            ("27.5%", "27,5 %"),
            ("1,234.5", "1.234,5"),
            ("4,812", "von 4.812 Kindern, also 6,8 Prozent"),
            ("twelve", "12"),
            ("250", "two hundred and fifty"),
            ("1,000,000", "a million"),
            ("about 4,800", "4,812"),
            ("over 4,000", "4,812"),
            ("nearly 5,000", "4,812"),
            ("27%", "26.8%"),
            ("$3–5 million", "between $3,000,000 and $5m"),
            ("20% to 27%", "20-27%"),
            ("2019 to 2021", "2019–21"),
            ("March 1, 2026", "2026-03-01"),
            ("1 March 2026", "Mar. 1st, 2026"),
            ("6 October 1995", "10/6/95"),
            ("78 metres", "78m"),
            ("0.001", "P<.001"),
            ("0.61–0.83", "0·61-0·83"),
            ("$0.30", "30¢"),
            ("0.25 percentage points", "25 basis points"),
            ("the late 1990s", "in 1998"),
            ("a 23-pound bird", "23 pounds"),
            ("2020-22", "from 2020 to 2022"),
            ("$5 million", "HK$5 million"),
            ("120万", "1,200,000"),
            ("1億2000万円", "¥120 million"),
            ("１，２００人", "1200"),
            ("27%", "百分之二十七"),
            ("٢٧٪", "27%"),
            ("2026年3月1日", "1 March 2026"),
            ("Es gibt 4.812 Kinder", "4812"),
            ("Das sind 1,2 Mrd. Euro am 1. März 2026", "€1.2bn on 2026-03-01"),
            ("Das ist eine Billion", "1 trillion"),
            ("Es sind dreiundzwanzig", "23"),
            ("Elles sont quatre-vingt-dix-sept", "97"),
            ("Hay 1,5 mil millones", "1.5 billion"),
            ("в среднем 3,5 млн", "3.5 million"),
        ];
        for (claim, source) in pairs {
            assert!(holds(claim, source), "{claim} is in {source}");
        }
    }

    #[test]
    fn near_misses_do_not() {
        let pairs = [
            ("4,813", "4,812"),
            ("about 4,700", "4,812"),
            ("about 100", "149"),
            ("over 5,000", "4,812"),
            ("nearly 4,800", "4,812"),
            ("20", "21"),
            ("1.2 million", "1.2 billion"),
            ("1.2 million", "1,260,000"),
            ("27%", "27 homes"),
            ("27 homes", "27%"),
            ("$5", "€5"),
            ("2000", "1998"),
            ("March 2", "2 April"),
            ("19", "COVID-19"),
            ("2.5", "PM2.5"),
            ("200", "1,200"),
            ("the early 1990s", "1998"),
            ("1998", "the 1990s"),
            ("US$5 million", "HK$5 million"),
            ("1.2亿", "1.2万"),
            ("It is 4.812", "4812"),
        ];
        for (claim, source) in pairs {
            assert!(!holds(claim, source), "{claim} is not in {source}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_number_matches_itself_in_any_grouping_and_never_its_neighbour(n in 2_200u64..1_000_000_000_000, gap in "[,'\u{a0} ]") {
            let digits: Vec<char> = n.to_string().chars().collect();
            let grouped = digits.rchunks(3).rev().map(String::from_iter).collect::<Vec<_>>().join(&gap);
            prop_assert!(holds(&n.to_string(), &grouped) && holds(&grouped, &n.to_string()));
            prop_assert!((n + 1) % 100 == 0 || !holds(&(n + 1).to_string(), &grouped));
        }

        #[test]
        fn any_text_gives_figures_inside_it(text in r"([0-9]{1,30}|[.,/ –$%-]|é|million|March |over |one ){0,14}") {
            for figure in scan(&text, NumberStyle::default()) {
                let (low, high) = figure.bounds();
                prop_assert!(text.get(figure.span.clone()).is_some() && low <= figure.value && figure.value <= high);
            }
        }
    }
}
