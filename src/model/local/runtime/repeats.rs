//! Two uses of repeated token sequences: guessing what comes next, and breaking loops.

use std::collections::BTreeSet;

/// A phrase this long, in tokens, is not repeated by chance.
const PHRASE_TOKENS: usize = 8;

/// Guesses the next tokens from the longest earlier match of the last ones.
///
/// Decoding waits on memory, so checking a few guesses costs little more than one token does, and
/// replies copy much from their prompts. A wrong guess never changes the reply.
pub fn guess_next_tokens(tokens: &[u32]) -> &[u32] {
    let matched = |end: usize| {
        tokens[..end]
            .iter()
            .rev()
            .zip(tokens.iter().rev())
            .take(PHRASE_TOKENS)
            .take_while(|(a, b)| a == b)
            .count()
    };
    let (length, end) = (1..tokens.len()).map(|end| (matched(end), end)).max().unwrap_or_default();
    let count = match length {
        0..=1 => length,
        2..PHRASE_TOKENS => 3,
        _ => 7,
    };
    &tokens[end..tokens.len().min(end + count)]
}

/// The tokens that would write a phrase into `passage` for the third time or more, and more often than
/// `prompt` has it. Copying from the prompt is therefore never blocked.
pub fn looping_tokens(prompt: &[u32], passage: &[u32]) -> BTreeSet<u32> {
    let Some(phrase) = passage.last_chunk::<PHRASE_TOKENS>() else { return BTreeSet::new() };
    let followers = |tokens: &[u32]| -> Vec<u32> {
        tokens
            .windows(PHRASE_TOKENS + 1)
            .filter(|run| run.starts_with(phrase))
            .map(|run| run[PHRASE_TOKENS])
            .collect()
    };
    let (written, given) = (followers(passage), followers(prompt));
    let count = |tokens: &[u32], token: u32| tokens.iter().filter(|&&other| other == token).count();
    written.iter().copied().filter(|&token| count(&written, token) >= count(&given, token).max(2)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guesses_follow_the_longest_match() {
        assert_eq!(guess_next_tokens(&[1, 2, 3, 4, 5, 9, 2, 8, 1, 2]), [3, 4, 5]);
        assert!(guess_next_tokens(&[1, 2, 3]).is_empty());
    }

    #[test]
    fn a_third_repeat_is_blocked_unless_it_is_a_copy() {
        let text: Vec<u32> = (0..10).cycle().take(30).collect();
        assert!(looping_tokens(&[], &text[..18]).is_empty());
        assert_eq!(looping_tokens(&[], &text[..28]), [8].into());
        assert!(looping_tokens(&text, &text[..28]).is_empty());
    }
}
