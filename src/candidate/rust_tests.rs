//! Rust keeps tests in the files of the code that they test. This tells the two apart.

use std::ops::Range;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::text::re;

/// The outermost test modules and test functions of a Rust file, by name, each with all its attributes.
fn test_items(source: &str) -> Vec<(String, Range<usize>)> {
    let (mut items, mut start, mut is_test, mut words) = (Vec::new(), None, false, Vec::new());
    for token in source.parse::<TokenStream>().unwrap_or_default() {
        let span = token.span().byte_range();
        let from = *start.get_or_insert(span.start);
        let is_end = match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => {
                is_test |= re!(r"^(?:cfg\((?:all\()?test\b|(?:\w+::)*test\b)")
                    .is_match(&group.stream().to_string().replace(' ', ""));
                // An inner attribute belongs to the file, and not to the item after it.
                source[from..].starts_with("#!") || source[from..].starts_with("//!")
            }
            TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
            TokenTree::Punct(sign) => sign.as_char() == ';',
            word => {
                words.push(word.to_string());
                false
            }
        };
        if is_end {
            let name =
                words.windows(2).find(|pair| pair[0] == "mod" || pair[0] == "fn").map(|pair| pair.join(" "));
            items.extend(name.filter(|_| is_test).map(|name| (name, from..span.end)));
            (start, is_test, words) = (None, false, Vec::new());
        }
    }
    items
}

pub fn can_parse(source: &str) -> bool {
    source.parse::<TokenStream>().is_ok()
}

/// The text of a file's tests, without its other code.
pub fn tests_of(source: &str) -> String {
    // Most files have none, and need not be parsed.
    if !source.contains("test") {
        return String::new();
    }
    test_items(source).into_iter().map(|(_, span)| format!("{}\n", &source[span])).collect()
}

/// `code`, with the tests of `tested` in place of its own.
pub fn with_tests_of(tested: &str, code: &str) -> String {
    let (wanted, mut text) = (test_items(tested), code.to_owned());
    for (name, span) in test_items(code).into_iter().rev() {
        if wanted.iter().all(|(other, _)| *other != name) {
            text.replace_range(text[..span.start].trim_end().len()..span.end, "");
        }
    }
    for (name, span) in wanted {
        match test_items(&text).into_iter().find(|(other, _)| *other == name) {
            Some((_, place)) => text.replace_range(place, &tested[span]),
            None => text = format!("{}\n\n{}\n", text.trim_end(), &tested[span]),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    const TESTS: &str = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() { assert_eq!(f(), \"}\"); }\n}";

    #[test]
    fn rust_tests_come_back_however_they_were_disabled() {
        let (old, code) = (format!("//! Док\nfn f() {{}}\n\n{TESTS}\n"), "//! Док\nfn f() { 1 }\n\n");
        let wanted = format!("{code}{TESTS}\n");
        for cheat in [
            TESTS.to_owned(),
            TESTS.replace("assert_eq", "dbg"),
            format!("#[cfg(any())]\n{TESTS}"),
            String::new(),
        ] {
            assert_eq!(with_tests_of(&old, &format!("{code}{cheat}\n")), wanted, "{cheat}");
        }
        assert!(with_tests_of(&old, &format!("{code}/* {TESTS} */")).ends_with(&format!("*/\n\n{TESTS}\n")));
    }

    #[test]
    fn tests_that_were_added_are_taken_out_and_can_be_put_on_other_code() {
        let tested = format!("fn f() {{ 1 }}\n\n{TESTS}\n");
        assert_eq!(with_tests_of("fn f() {}\n", &tested), "fn f() { 1 }\n");
        assert_eq!(with_tests_of(&tested, "fn f() { 2 }\n"), tested.replace("{ 1 }", "{ 2 }"));
    }
}
