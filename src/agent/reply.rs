//! Reading an agent's final message, as a document or as a typed value.

use serde::de::DeserializeOwned;

use super::task::{Ending, Objection};
use crate::model::json_objects;
use crate::text::{self, markdown, re};

/// The most that a model's remarks before or after a document are taken to hold.
const MAX_REMARK_CHARS: usize = 300;

/// The Markdown in a message, without whatever the model wrapped it in.
pub fn document(message: &str, ending: Ending) -> String {
    let message = text::printable(message.trim());
    let document = without_remarks(without_wrapper(&message));
    match ending {
        Ending::IllustratedDocument => markdown::escape_html(document),
        Ending::Document | Ending::Remark | Ending::AsAsked => markdown::escape_html_and_images(document),
    }
}

/// This is not [`markdown::unfenced`], since the document may hold fences of its own, and a fence in any other
/// language is the answer itself.
fn without_wrapper(message: &str) -> &str {
    let wrappers = [
        re!(r"(?si)^((?:[^`]|`[^`])*?\n)?(?:`{3,}|~{3,})(?:markdown|md)[ \t]*\n(.*)\n(?:`{3,}|~{3,})(.*)$"),
        re!(r"(?s)^((?:[^`]|`[^`])*?\n)?`{3,}[ \t]*\n(# .*\n\n.*)\n`{3,}(.*)$"),
        re!(
            r"(?s)^([^<]*?\n)?<(?:answer|final|document|report|draft)>(.*)</(?:answer|final|document|report|draft)>(.*)$"
        ),
    ];
    for found in wrappers.iter().filter_map(|wrapper| wrapper.captures(message)) {
        let [before, inner, after] =
            [1, 2, 3].map(|part| found.get(part).map_or("", |part| part.as_str().trim()));
        // Text with a heading or a link is a document of its own, in which the fence is an example.
        let is_remark =
            |text: &str| text.chars().count() <= MAX_REMARK_CHARS && !re!(r"(?m)^#|\]\(").is_match(text);
        if is_remark(before) && is_remark(after) && before.len() + after.len() < 2 * inner.len() {
            return inner;
        }
    }
    message
}

/// Without a first paragraph that only announces the document, or a last one that offers more help.
fn without_remarks(message: &str) -> &str {
    let announcement = re!(
        r"(?i)^(?:sure|certainly|okay|here(?:['’]s| is)|below is|(?:now )?i(?:['’]ve|['’]ll| have| will| now)|(?:now )?let me)\b[^\n\[\d:]*:?[ \t]*\n\s*(?:---+\s*)?(#+ )"
    );
    let offer = re!(
        r"(?i)\n\n(?:---+\s*)?(?:let me know|would you like|i hope (?:this|that) helps|if you(?:['’]d| would) like, i)\b[^\n\[]*$"
    );
    let start =
        announcement.captures(message).and_then(|found| found.get(1)).map_or(0, |heading| heading.start());
    let message = &message[start..];
    &message[..offer.find(message).map_or(message.len(), |found| found.start())]
}

/// The last object that fits, since a model that corrects itself does so further down.
pub fn typed<R: DeserializeOwned>(message: &str) -> Result<R, Objection> {
    let mut attempts: Vec<_> =
        json_objects(message).into_iter().map(serde_path_to_error::deserialize::<_, R>).collect();
    let best = attempts.iter().rposition(Result::is_ok).unwrap_or(0);
    match attempts.drain(..).nth(best) {
        Some(attempt) => attempt.map_err(|error| error.to_string()),
        None => Err("there is no complete JSON object in it".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_document_is_left_however_it_is_wrapped() {
        let text = "# Cost\n\nIt is low.\n\n```sh\nls\n```\n\nDone.";
        let wrapped = [
            format!("```markdown\n{text}\n```"),
            format!("Here is the draft:\n\n````md\n{text}\n````\n\nTell me what to change."),
            format!("```\n{text}\n```"),
            format!("<answer>\n{text}\n</answer>"),
            format!(
                "I have all that I need. Writing it now.\n\n---\n\n{text}\n\nLet me know if you want more."
            ),
        ];
        for message in wrapped {
            assert_eq!(document(&message, Ending::Document), text, "{message}");
        }
        for message in [
            text,
            "# Syntax\n\n```markdown\n*a*\n```",
            "```python\n# a\n\nb\n```",
            "Here is the cost: 7.\n\n# Why",
            "Below is the answer: pressure control, for these reasons:\n\n## Evidence",
            "Use stars for emphasis, and never underscores.\n\n```markdown\n*a*\n```\n\nThat works everywhere.",
        ] {
            assert_eq!(document(message, Ending::Document), message);
        }
    }
}
