//! What a server turned out not to take, learned from its own errors.

use std::collections::BTreeSet;

use crate::model::types::{Request, SUBMIT};
use crate::text::re;

/// An optional part of a request, which is left out once a server has rejected it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    Temperature,
    NewestVersion,
    Reasoning,
    StreamOptions,
    CacheControl,
    Include,
    StrictSchema,
    Schema,
    Store,
    Streaming,
}

/// The words by which an error names each feature, in the order in which the features are given up.
const FEATURE_WORDS: [(Feature, &[&str]); 10] = [
    (Feature::Temperature, &["temperature"]),
    (Feature::NewestVersion, &["anthropic-version"]),
    (Feature::Reasoning, &["reasoning_effort"]),
    (Feature::StreamOptions, &["stream_options"]),
    (Feature::CacheControl, &["cache_control"]),
    (Feature::Include, &["encrypted", "'include'", "(include"]),
    (Feature::StrictSchema, &["strict", "schema is too", "grammar"]),
    (
        Feature::Schema,
        &["response_format", "output_config", "text.format", "json_schema", "structured output", "grammar"],
    ),
    (Feature::Store, &["'store'", "(store)"]),
    (Feature::Streaming, &["stream"]),
];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Quirks {
    refused: BTreeSet<Feature>,
    /// Whether the limit on output goes by its other name.
    pub other_limit_name: bool,
    output_ceiling: Option<u64>,
}

impl Quirks {
    pub fn takes(&self, feature: Feature) -> bool {
        !self.refused.contains(&feature)
    }

    pub fn max_tokens(&self, wanted: u64) -> u64 {
        self.output_ceiling.map_or(wanted, |ceiling| ceiling.min(wanted))
    }

    /// Gives up the schemas, for a server that rejects them without saying so. False if none was left to give up.
    pub fn give_up_schemas(&mut self, request: &Request) -> bool {
        let had_schema = request.schema.is_some() && self.refused.insert(Feature::Schema);
        let has_submit = request.tools.iter().any(|tool| tool.name == SUBMIT);
        had_schema || (has_submit && self.refused.insert(Feature::StrictSchema))
    }

    /// Learns from the rejection of a request for `asked` tokens. False if there is nothing new to try.
    pub fn adapt(&mut self, message: &str, asked: u64) -> bool {
        let message = message.to_lowercase();
        if re!(r"max_(?:completion_|output_)?tokens").is_match(&message) {
            if re!(r"unsupported|not supported|unknown|unrecognized|not permitted|instead").is_match(&message)
            {
                return !std::mem::replace(&mut self.other_limit_name, true);
            }
            let asked = self.max_tokens(asked);
            let numbers = re!(r"\d+").find_iter(&message).filter_map(|number| number.as_str().parse().ok());
            self.output_ceiling =
                Some(numbers.filter(|n| (512..asked).contains(n)).max().unwrap_or(asked / 2));
            return asked > 1024;
        }
        let mut named =
            FEATURE_WORDS.iter().filter(|(_, words)| words.iter().any(|word| message.contains(word)));
        named.any(|(feature, _)| self.refused.insert(*feature))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rejection_teaches_once() {
        let mut quirks = Quirks::default();
        let rename = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.";
        assert!(quirks.adapt(rename, 16_000) && quirks.other_limit_name && !quirks.adapt(rename, 16_000));
        assert!(quirks.adapt("max_tokens: 16000 > 8192, which is the most", 16_000));
        assert_eq!(quirks.max_tokens(16_000), 8192);
        assert!(
            quirks.adapt("unknown field stream_options", 1)
                && !quirks.takes(Feature::StreamOptions)
                && quirks.takes(Feature::Streaming)
        );
        assert!(!quirks.adapt("something else", 1));
    }
}
