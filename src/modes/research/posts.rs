//! `tweet.md`: a thread, each post within the limit as X counts it.

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use crate::text::{self, re};

const LINK_WEIGHT: usize = 23;

pub fn weight(post: &str) -> usize {
    let post: String = post.nfc().collect();
    let link = re!(r"(?i)https?://[!-~]*[a-z0-9/=#_-]|\b(?:[a-z0-9-]+\.)+[a-z]{2,}\b(?:/[!-~]*[a-z0-9/])?");
    // X links a bare name only if it knows the ending, so such a name counts as the more of the two.
    let linked = |found: regex::Match| {
        if found.as_str().contains("://") { LINK_WEIGHT } else { found.len().max(LINK_WEIGHT) }
    };
    let plain = link.split(&post).flat_map(|words| words.graphemes(true)).map(|sign| {
        let light = |c: char| matches!(u32::from(c), 0..=4351 | 8192..=8205 | 8208..=8223 | 8242..=8247);
        if re!(r"\p{Emoji_Presentation}|\p{Emoji}\u{fe0f}|\u{20e3}").is_match(sign) {
            2
        } else {
            sign.chars().map(|c| if light(c) { 1 } else { 2 }).sum()
        }
    });
    link.find_iter(&post).map(linked).chain(plain).sum()
}

/// A post as one or more that fit, cut between sentences where it can be, else between words.
pub fn fit(post: &str, limit: usize) -> Vec<String> {
    let post = text::one_line(post);
    let too_long = |piece: &str| weight(piece.trim()) > limit;
    let pieces = post
        .split_inclusive(". ")
        .flat_map(
            |sentence| {
                if too_long(sentence) { sentence.split_inclusive(' ').collect() } else { vec![sentence] }
            },
        )
        .flat_map(|word| if too_long(word) { word.split_inclusive(|_| true).collect() } else { vec![word] });
    let mut posts: Vec<String> = Vec::new();
    for piece in pieces {
        match posts.last_mut() {
            Some(last) if !too_long(&format!("{last}{piece}")) => last.push_str(piece),
            _ => posts.push(piece.to_owned()),
        }
    }
    posts.iter().map(|post| post.trim().to_owned()).filter(|post| !post.is_empty()).collect()
}

/// Nothing but the posts, so that each can be copied as it is.
pub fn render(posts: &[String]) -> String {
    posts.join("\n\n---\n\n") + "\n"
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn weights_are_those_of_x() {
        let cases = [
            ("plain “text” — é", 16),
            ("e\u{301}", 1),
            ("鉛塗料", 6),
            ("…", 2),
            ("👨‍👩‍👧‍👦🇰🇪1️⃣", 6),
            ("see https://example.org/a/very/long/path/indeed?x=1.", 28),
            ("at who.int", 26),
            ("3.5 e.g. x", 10),
        ];
        for (post, expected) in cases {
            assert_eq!(weight(post), expected, "{post}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_post_fits_and_no_word_is_lost(post in r"([a-z鉛😀]{1,40}|\. | |https://a\.org/x ){0,14}", limit in 30usize..90) {
            let posts = fit(&post, limit);
            prop_assert!(posts.iter().all(|post| weight(post) <= limit));
            prop_assert_eq!(posts.concat().replace(' ', ""), post.replace(' ', ""));
        }
    }
}
