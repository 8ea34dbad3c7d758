//! What a server turned out not to take, learned from its own errors.

use std::collections::BTreeSet;

use crate::text::re;

/// Optional parts of a request, each with the words by which an error names it.
const OPTIONAL: [(&str, &[&str]); 10] = [
    ("temperature", &["temperature"]),
    ("version", &["anthropic-version"]),
    ("reasoning", &["reasoning_effort"]),
    ("stream_options", &["stream_options"]),
    ("cache_control", &["cache_control"]),
    ("include", &["encrypted", "'include'", "(include)"]),
    ("strict", &["strict", "schema is too", "grammar"]),
    (
        "schema",
        &["response_format", "output_config", "text.format", "json_schema", "structured output", "grammar"],
    ),
    ("store", &["'store'", "(store)"]),
    ("stream", &["stream"]),
];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Quirks {
    refused: BTreeSet<&'static str>,
    /// Whether the limit on output goes by its other name.
    pub other_limit_name: bool,
    output_ceiling: Option<u64>,
}

impl Quirks {
    pub fn takes(&self, part: &str) -> bool {
        !self.refused.contains(part)
    }

    pub fn max_tokens(&self, wanted: u64) -> u64 {
        self.output_ceiling.map_or(wanted, |ceiling| ceiling.min(wanted))
    }

    /// Learns from the rejection of a request for `asked` tokens. False if there is nothing new to try.
    pub fn adapt(&mut self, said: &str, asked: u64) -> bool {
        let said = re!(r"^http \d+: ").replace(&said.to_lowercase(), "").into_owned();
        if re!(r"max_(?:completion_|output_)?tokens").is_match(&said) {
            if re!(r"unsupported|not supported|unknown|unrecognized|not permitted|instead").is_match(&said) {
                return !std::mem::replace(&mut self.other_limit_name, true);
            }
            let asked = self.max_tokens(asked);
            let numbers = re!(r"\d+").find_iter(&said).filter_map(|number| number.as_str().parse().ok());
            self.output_ceiling =
                Some(numbers.filter(|n| (512..asked).contains(n)).max().unwrap_or(asked / 2));
            return asked > 1024;
        }
        let mut named = OPTIONAL.iter().filter(|(_, words)| words.iter().any(|word| said.contains(word)));
        named.any(|(part, _)| self.refused.insert(part))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rejection_teaches_once() {
        let mut quirks = Quirks::default();
        let rename = "HTTP 400: Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.";
        assert!(quirks.adapt(rename, 16_000) && quirks.other_limit_name && !quirks.adapt(rename, 16_000));
        assert!(quirks.adapt("HTTP 400: max_tokens: 16000 > 8192, which is the most", 16_000));
        assert_eq!(quirks.max_tokens(16_000), 8192);
        assert!(
            quirks.adapt("unknown field stream_options", 1)
                && !quirks.takes("stream_options")
                && quirks.takes("stream")
        );
        assert!(!quirks.adapt("something else", 1));
    }
}
