//! Numbers below a thousand in words. `million` and its like are scales, which follow words and digits alike.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::digits::Numeral;
use crate::text::language::Language;
use crate::text::re;

/// The words for 0 to 19, for 20 to 90 and for 100, in order. `/` separates spellings, and `_` marks a number
/// that has no word of its own, or whose word is also the article.
const NUMBER_WORDS: [(Language, &str); 9] = [
    (
        Language::English,
        "zero one/first two/second three/third four/fourth five/fifth six/sixth seven/seventh eight/eighth \
         nine/ninth ten/tenth eleven/eleventh twelve/twelfth/dozen thirteen/thirteenth fourteen/fourteenth \
         fifteen/fifteenth sixteen/sixteenth seventeen/seventeenth eighteen/eighteenth nineteen/nineteenth \
         twenty/twentieth thirty/thirtieth forty/fortieth fifty/fiftieth sixty/sixtieth seventy/seventieth \
         eighty/eightieth ninety/ninetieth hundred/hundredth",
    ),
    (
        Language::German,
        "_ ein/eine/einer zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn vierzehn fünfzehn \
         sechzehn siebzehn achtzehn neunzehn zwanzig dreißig vierzig fünfzig sechzig siebzig achtzig neunzig hundert",
    ),
    (
        Language::French,
        "zéro un/une deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize _ _ _ \
         vingt/vingts trente quarante cinquante soixante septante huitante nonante cent/cents",
    ),
    (
        Language::Spanish,
        "cero un/uno/una dos tres/trés cuatro cinco seis siete ocho nueve diez once doce trece catorce quince dieciséis \
         diecisiete dieciocho diecinueve veinte/veinti treinta cuarenta cincuenta sesenta setenta ochenta noventa cien/ciento/cientos",
    ),
    (
        Language::Italian,
        "zero un/uno due tre/tré quattro cinque sei sette otto nove dieci undici dodici tredici quattordici quindici sedici \
         diciassette diciotto diciannove venti trenta quaranta cinquanta sessanta settanta ottanta novanta cento",
    ),
    (
        Language::Portuguese,
        "zero um/uma dois/duas três quatro cinco seis sete oito nove dez onze doze treze catorze/quatorze quinze \
         dezesseis/dezasseis dezessete/dezassete dezoito dezenove/dezanove vinte trinta quarenta cinquenta sessenta \
         setenta oitenta noventa cem/cento",
    ),
    (
        Language::Dutch,
        "nul een/één twee drie vier vijf zes zeven acht negen tien elf twaalf dertien veertien vijftien zestien \
         zeventien achttien negentien twintig dertig veertig vijftig zestig zeventig tachtig negentig honderd",
    ),
    (
        Language::Swedish,
        "noll ett två tre fyra fem sex sju åtta nio tio elva tolv tretton fjorton femton sexton sjutton arton nitton \
         tjugo trettio fyrtio femtio sextio sjuttio åttio nittio hundra",
    ),
    (
        Language::Russian,
        "ноль один/одна два/две три четыре пять шесть семь восемь девять десять одиннадцать двенадцать тринадцать \
         четырнадцать пятнадцать шестнадцать семнадцать восемнадцать девятнадцать двадцать тридцать сорок пятьдесят \
         шестьдесят семьдесят восемьдесят девяносто сто",
    ),
];

type Dictionary = HashMap<&'static str, u32>;

static DICTIONARIES: LazyLock<[(Language, Dictionary); 9]> = LazyLock::new(|| {
    NUMBER_WORDS.map(|(language, list)| {
        let values = (0..20).chain((20..=100).step_by(10));
        let entries = list.split_whitespace().zip(values);
        (
            language,
            entries.flat_map(|(words, value)| words.split('/').map(move |word| (word, value))).collect(),
        )
    })
});

/// The value of one word, which outside English may be a compound such as `dreiundzwanzig`.
fn value_of(word: &str, language: Language, dictionary: &Dictionary) -> Option<u32> {
    if let Some(value) = dictionary.get(word) {
        return Some(*value);
    }
    if language == Language::English || word.len() > 40 {
        return None;
    }
    word.char_indices().rev().find_map(|(at, _)| {
        let first = *dictionary.get(&word[..at])?;
        let after_and = ["und", "en", "ën"].iter().find_map(|and| word[at..].strip_prefix(and));
        let rest = value_of(after_and.unwrap_or(&word[at..]), language, dictionary)?;
        Some(if rest >= 100 { first * 100 + rest % 100 } else { first + rest })
    })
}

/// What `so_far` comes to when the next word of the same number follows, if it can follow.
fn continued(so_far: u32, gap: &str, next: u32, language: Language) -> Option<u32> {
    let is_joined = matches!(gap, " " | "-");
    let has_and = matches!(gap, " y " | " e " | " et ") || (gap == " and " && so_far.is_multiple_of(100));
    let is_french = language == Language::French && gap == "-";
    if is_joined && (next == 100 || (next == 12 && language == Language::English)) && so_far < 20 {
        // "Two hundred" and "two dozen".
        Some(so_far * next)
    } else if is_french && so_far % 100 == 4 && next == 20 {
        Some(so_far + 76)
    } else if is_french || ((is_joined || has_and) && so_far >= 20 && so_far.is_multiple_of(10)) {
        let room = if so_far.is_multiple_of(100) {
            100
        } else if is_french {
            20
        } else {
            10
        };
        (next < room).then_some(so_far + next)
    } else {
        None
    }
}

pub fn find(text: &str, language: Language) -> Vec<Numeral> {
    let mut found: Vec<Numeral> = Vec::new();
    let Some((_, dictionary)) = DICTIONARIES.iter().find(|(known, _)| *known == language) else {
        return found;
    };
    let mut so_far = 0;
    for word in re!(r"[A-Za-zÀ-öø-ÿА-я]+").find_iter(text) {
        // In "a million" the numeral is the "a".
        let is_one = word.as_str().eq_ignore_ascii_case("a")
            && re!(r"^ (?:hundred|thousand|[mb]illion)\b").is_match(&text[word.end()..]);
        let value =
            if is_one { Some(1) } else { value_of(&word.as_str().to_lowercase(), language, dictionary) };
        let is_percent_sign =
            ["pour ", "por ", "per "].iter().any(|word_before| text[..word.start()].ends_with(word_before));
        let Some(value) = value.filter(|value| *value != 100 || !is_percent_sign) else { continue };
        if let Some(last) = found.last_mut()
            && let Some(sum) = continued(so_far, &text[last.span.end..word.start()], value, language)
            && sum < 2_000
        {
            so_far = sum;
            last.span.end = word.end();
            last.value = sum.into();
        } else {
            so_far = value;
            found.push(Numeral { span: word.range(), value: value.into(), is_likely: true });
        }
    }
    found.extend(
        re!(r"[〇零一二两兩三四五六七八九十][〇零一二两兩三四五六七八九十百千]{0,8}").find_iter(text).map(
            |run| Numeral {
                span: run.range(),
                value: han_value(run.as_str()).into(),
                // These characters are also parts of many ordinary words.
                is_likely: text[run.end()..].starts_with(['万', '萬', '亿', '億'])
                    || text[..run.start()].ends_with("百分之"),
            },
        ),
    );
    found
}

fn han_value(run: &str) -> u64 {
    let (mut total, mut digits) = (0, 0);
    for c in run.chars() {
        if let Some(power) = "十百千".chars().position(|mark| mark == c) {
            total += digits.max(1) * 10_u64.pow(power as u32 + 1);
            digits = 0;
        } else {
            let digit = "〇一二三四五六七八九".chars().position(|digit| digit == c);
            digits = digits * 10 + digit.map_or(if c == '零' { 0 } else { 2 }, |digit| digit as u64);
        }
    }
    total + digits
}
