//! The words and signs that give a number its currency, its scale or its percent sign.

use regex::Regex;
use rust_decimal::Decimal;

use super::style::NumberStyle;
use super::types::{Figure, Unit};
use crate::text::language::Language;
use crate::text::re;

/// Each currency's code and its spellings. A code that is a sign stands for every currency that has that sign.
const CURRENCIES: [(&str, &str); 21] = [
    ("$USD", "US$|U.S.$|USD|US dollars|U.S. dollars|US-Dollar|美元|米ドル"),
    ("$HKD", "HK$|HKD|Hong Kong dollars|港元|港币"),
    ("$AUD", "AU$|A$|AUD|Australian dollars"),
    ("$CAD", "CA$|C$|CAD|Canadian dollars"),
    ("$NZD", "NZ$|NZD|New Zealand dollars"),
    ("$SGD", "S$|SGD|Singapore dollars"),
    ("$TWD", "NT$|TWD|NT dollars"),
    ("$BRL", "R$|BRL|reais"),
    ("$", "$|dollars|dollar|Dollar|dólares|ドル|долларов"),
    ("EUR", "€|EUR|euros|euro|Euro|欧元|ユーロ|евро"),
    ("GBP", "£|GBP|英镑"),
    ("¥JPY", "JPY|yen|日元|円"),
    ("¥CNY", "CNY|RMB|yuan|元"),
    ("¥", "¥|￥"),
    ("INR", "₹|INR|Rs.|rupees"),
    ("KRW", "₩|KRW|원"),
    ("CHF", "CHF"),
    ("SEK", "SEK|kronor"),
    ("NOK", "NOK"),
    ("DKK", "DKK"),
    ("RUB", "₽|RUB|рублей|руб"),
];

/// Powers of ten and their words, in lower case.
const SCALES: [(u32, &str); 10] = [
    (
        3,
        "thousand|thousands|tausend|tsd|mille|milliers|mil|miles de|mila|duizend|tusen|тыс|тысяч|тысячи|千|천",
    ),
    (4, "万|萬|만"),
    (5, "lakh|lakhs|十万"),
    (
        6,
        "million|millions|millionen|millón|millones|milhão|milhões|milione|milioni|miljoen|miljon|miljoner|milyon|milionów|mio|mln|mn|mkr|mnkr|млн|миллион|миллиона|миллионов|百万|百萬|백만",
    ),
    (7, "crore|crores|千万|千萬|천만"),
    (8, "亿|億|억"),
    (
        9,
        "billion|billions|bn|milliard|milliards|milliarde|milliarden|mrd|md|mds|mdkr|mil millones|mil milhões|bilhão|bilhões|miliardo|miliardi|miljard|miljarder|milyar|miliardów|mld|млрд|миллиард|миллиарда|миллиардов|十亿",
    ),
    (10, "百亿|百億|백억"),
    (11, "千亿|千億|천억"),
    (12, "trillion|trillions|tn|billionen|billón|billones|трлн|万亿|萬億|兆|조"),
];

const PERCENT: &str = r"[%％٪]|百分点|个百分点|パーセント|퍼센트|(?i:per ?cent(?:age|o)?|pct|pp|prozent(?:punkte?n?)?|pour ?cent|por ci?ento|procent|процент\w*)\b";

/// A pattern for any of these spellings, the longest first. A word must end where its letters do.
fn any_of(lists: impl Iterator<Item = &'static str>, is_before_number: bool) -> String {
    let mut words: Vec<&str> = lists.flat_map(|list| list.split('|')).collect();
    words.sort_by_key(|word| std::cmp::Reverse(word.len()));
    let is_spaced_letter = |c: char| c.is_alphabetic() && c < '\u{1100}';
    let pattern = |word: &str| {
        if is_before_number {
            format!(
                "{}{}",
                if word.starts_with(is_spaced_letter) { r"(?-u:\b)" } else { "" },
                regex::escape(word)
            )
        } else {
            format!("{}{}", regex::escape(word), if word.ends_with(is_spaced_letter) { r"\b" } else { "" })
        }
    };
    words.into_iter().map(pattern).collect::<Vec<_>>().join("|")
}

fn currencies(is_before_number: bool) -> String {
    any_of(CURRENCIES.iter().map(|(_, spellings)| *spellings), is_before_number)
}

fn scales() -> String {
    any_of(SCALES.iter().map(|(_, words)| *words), false)
}

fn currency_in(pattern: &Regex, text: &str) -> Option<(Unit, usize)> {
    let found = pattern.captures(text)?;
    let known =
        CURRENCIES.iter().find(|(_, spellings)| spellings.split('|').any(|spelling| *spelling == found[1]));
    Some((Unit::Money(known?.0), found[0].len()))
}

/// The currency that ends `head`, and its length. A currency's name stands only after its number.
pub fn currency_before(head: &str) -> Option<(Unit, usize)> {
    let is_name = re!(r"(?:\p{Ll}|[\p{Han}\p{Katakana}\p{Hangul}]) ?$").is_match(head);
    currency_in(re!(&format!(r"({})[ \u{{a0}}]?$", currencies(true))), head).filter(|_| !is_name)
}

pub fn currency_after(tail: &str) -> Option<Unit> {
    // In `5 $6` the sign belongs to the second number.
    let (unit, length) = currency_in(re!(&format!(r"^\.?\s?(?:de |d['’])?({})", currencies(false))), tail)?;
    (!re!(r"^ ?[0-9]").is_match(&tail[length..])).then_some(unit)
}

fn power_of(word: &str, style: NumberStyle) -> Decimal {
    let word = word.to_lowercase();
    let listed = SCALES.iter().find(|(_, words)| words.split('|').any(|known| known == word));
    let power = match word.as_str() {
        "billion" | "billions" if matches!(style.language, Language::German | Language::French) => 12,
        "mil" if style.language == Language::English => 6,
        "k" | "t" => 3,
        "m" | "mm" => 6,
        "b" => 9,
        _ => listed.map_or(0, |(power, _)| *power),
    };
    10_u64.pow(power).into()
}

/// The scale that starts `tail`, and its length.
pub fn scale_after(tail: &str, style: NumberStyle) -> Option<(Decimal, usize)> {
    let found = re!(&format!(
        r"^(?:[-\s]?((?i:{}))|(MM|[kKmMBb])\b| ([KMB])\b| ?([TM])(?:EUR|USD|SEK|CHF|€))",
        scales()
    ))
    .captures(tail)?;
    let word = found.iter().skip(1).flatten().next()?.as_str();
    // These are kilometres, kilograms and the like.
    let is_prefix = word == "千" && tail[found[0].len()..].starts_with(['米', '克', '瓦', '卡']);
    // In `TEUR` the rest is the currency.
    let length = found.get(4).map_or(found[0].len(), |letter| letter.end());
    (!is_prefix).then(|| (power_of(word, style), length))
}

/// The length of the percent sign that starts `tail`.
pub fn percent_after(tail: &str) -> Option<usize> {
    re!(&format!(r"^[-\s]?(?:{PERCENT})")).find(tail).map(|sign| sign.end())
}

/// What a head, a caption or a cell of units says of the bare numbers that it stands over.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct UnitNote {
    pub scale: Option<Decimal>,
    pub currency: Option<Unit>,
    pub is_percent: bool,
}

impl UnitNote {
    pub fn read(text: &str, style: NumberStyle) -> Self {
        // "$5 million" and "27%" are figures, and say nothing of other numbers.
        // A year is none of those: `2023 千元`.
        let text = re!(r"\b(?:19|20)[0-9]{2} ").replace_all(text, "; ");
        let text = re!(&format!(r"[0-9]*[1-9][0-9.,]*\s?(?:%|(?i:{}))", scales()))
            .replace_all(&text, " ")
            .replace('_', " ");
        let word = re!(&format!(r"(?:^|[^\p{{Latin}}\p{{Cyrillic}}])((?i:{}))", scales()));
        let letter = re!(
            r"(?:[$€£¥]|USD|EUR|GBP) ?['’]?(MM|[kKmMB])\b|\(([kKM])\)|\b([kKmMT]) ?(?:[$€£]|USD|EUR|GBP|SEK|CHF)"
        );
        let named = word.captures(&text).or_else(|| letter.captures(&text));
        let mut scale =
            named.and_then(|found| Some(power_of(found.iter().skip(1).flatten().next()?.as_str(), style)));
        if re!(r"(?:^|[^0-9,. ]|\pL )['’‘]?000s?\b|[(x×] ?1[,. ]?000\)").is_match(&text) {
            scale = Some(Decimal::ONE_THOUSAND);
        }
        Self {
            scale,
            // "Europe" names no currency.
            currency: currency_in(
                re!(&format!(r"({})(?:[mkMK]|bn|mn)?(?:[^\p{{Latin}}]|$)", currencies(true))),
                &text,
            )
            .map(|(unit, _)| unit),
            is_percent: re!(PERCENT).is_match(&text),
        }
    }

    /// This note, with a more distant one filling in what it leaves open.
    pub fn or(self, other: Self) -> Self {
        Self {
            scale: self.scale.or(other.scale),
            currency: self.currency.or(other.currency),
            is_percent: self.is_percent || other.is_percent,
        }
    }

    /// The ways to read a figure under this note. A note may cover only some of the numbers below it, and writers
    /// copy a cell as it is printed, so the figure without the scale is always the last of them.
    pub fn readings(self, figure: &Figure) -> Vec<Figure> {
        let mut readings = Vec::new();
        let mut own = figure.clone();
        if matches!(figure.unit, Unit::Plain | Unit::Year) && self.is_percent {
            readings.push(Figure { unit: Unit::Percent, ..figure.clone() });
        }
        if matches!(figure.unit, Unit::Plain | Unit::Money("$")) {
            own.unit = self.currency.unwrap_or(figure.unit);
        }
        if let Some(scale) = self.scale
            && figure.scale == Decimal::ONE
            && !matches!(figure.unit, Unit::Percent | Unit::Day(_))
        {
            let unit = if own.unit == Unit::Year { self.currency.unwrap_or(Unit::Plain) } else { own.unit };
            readings.push(Figure { unit, ..own.rescaled(scale) });
        }
        readings.push(own);
        readings
    }
}
