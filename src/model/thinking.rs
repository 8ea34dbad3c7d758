//! A model's thinking, which some servers leave in its answer.

use crate::text::re;

/// The answer alone. The opening tag is often missing, since it was the end of the server's own prompt.
pub fn strip(text: &str) -> &str {
    let opening = re!(r"<(?:think|thinking|thought|reasoning)>|\[THINK\]|◁think▷|<\|channel\|>analysis");
    let closing =
        re!(r"</(?:think|thinking|thought|reasoning)>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>");
    let opens_with_it = opening.find(text.trim_start()).is_some_and(|found| found.start() == 0);
    let Some(end) = closing.find(text) else { return if opens_with_it { "" } else { text } };
    let (before, after) = (&text[..end.start()], &text[end.end()..]);
    if opens_with_it {
        return after.trim_start();
    }
    // An answer may be about such tags, or quote one in JSON or in code.
    if before.matches("```").count() % 2 == 1 || serde_json::from_str::<serde_json::Value>(text).is_ok() {
        return text;
    }
    match opening.find(before) {
        Some(start) if text[..start.start()].ends_with('\n') && after.trim().is_empty() => {
            text[..start.start()].trim_end()
        }
        None if ends_thinking(before, after) => after.trim_start(),
        Some(_) | None => text,
    }
}

/// Whether a closing tag between these texts ends the thinking, and is not a word in a sentence.
fn ends_thinking(before: &str, after: &str) -> bool {
    let starts_line = re!(r"(?:^|\n) *$").is_match(before);
    if starts_line && re!(r"^ *(?:\r?\n|$)").is_match(after) {
        return true;
    }
    let follows_sentence = starts_line || before.trim_end().ends_with(['.', '!', '?', '。']);
    let starts_document = re!(r"^\s*(?:#+ |\{|```)").is_match(after);
    let is_in_document = re!(r"^\s*#+ ").is_match(before);
    !is_in_document && (starts_document || (follows_sentence && !re!(r"^ ?[a-z.,)]").is_match(after)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinking_goes_and_a_mention_of_its_tag_stays() {
        let wrapped = [
            "<think>a `x`</think>\n# Doc",
            "Hm, so.\n</think>\n\n# Doc",
            "Hm.</think># Doc",
            "</think># Doc",
            "# Plan\nwrite it\n</think>\n# Doc",
            "so write it</think>\n# Doc",
            "# Doc\n\n<think>done</think>\n",
            "[THINK]a[/THINK]# Doc",
            "<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|># Doc",
        ];
        for text in wrapped {
            assert_eq!(strip(text), "# Doc", "{text}");
        }
        for text in [
            "It ends in `</think>`.",
            "A lone </think> tag",
            "They leak the tag (</think>) into answers.",
            "They leak **</reasoning>** into answers.",
            "They end with </think>\nand go on.",
            "# Causes\n\nThey leak. </think>\n\n## Fixes",
            "Why? </think> is left in.",
            "Use <think>a</think>\nso",
            r#"{"a": "x</think>y"}"#,
            "```\n</think>\n```",
        ] {
            assert_eq!(strip(text), text);
        }
        assert_eq!(strip("<think>never done"), "");
    }
}
