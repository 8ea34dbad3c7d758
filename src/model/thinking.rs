//! A model's thinking, which some servers leave at the front of its answer.

use crate::text::re;

/// The answer alone. The opening tag is often missing, since it was the end of the server's own prompt.
pub fn strip(text: &str) -> &str {
    let opening = re!(r"<(?:think|thinking|thought|reasoning)>|\[THINK\]|◁think▷|<\|channel\|>analysis");
    let closing =
        re!(r"</(?:think|thinking|thought|reasoning)>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>");
    let opens_with_it = opening.find(text.trim_start()).is_some_and(|found| found.start() == 0);
    let Some(end) = closing.find(text) else { return if opens_with_it { "" } else { text } };
    let (before, after) = (&text[..end.start()], &text[end.end()..]);
    // An answer may be about such tags, or quote one in JSON or in code.
    let is_mentioned = opening.is_match(before)
        || before.ends_with(['`', '"', '“', '\''])
        || (before.ends_with(' ') && after.starts_with([' ', '.', ',']))
        || before.matches("```").count() % 2 == 1
        || serde_json::from_str::<serde_json::Value>(text).is_ok();
    if opens_with_it || !is_mentioned { after.trim_start() } else { text }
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
            "[THINK]a[/THINK]# Doc",
            "<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|># Doc",
        ];
        for text in wrapped {
            assert_eq!(strip(text), "# Doc", "{text}");
        }
        for text in [
            "It ends in `</think>`.",
            "A lone </think> tag",
            "Use <think>a</think>\nso",
            r#"{"a": "x</think>y"}"#,
            "```\n</think>\n```",
        ] {
            assert_eq!(strip(text), text);
        }
        assert_eq!(strip("<think>never done"), "");
    }
}
