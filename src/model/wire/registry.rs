//! The code for each request format that the config can name.

use super::format::Format;
use super::{chat, messages, responses};
use crate::lab::config::Wire;

pub fn format_for(wire: Wire) -> &'static dyn Format {
    match wire {
        Wire::Messages => &messages::Messages,
        Wire::Responses => &responses::Responses,
        Wire::Chat => &chat::Chat,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;

    fn any_json() -> impl Strategy<Value = Value> {
        let word = "(type|index|delta|message|choices|tool_calls|function|content|content_block|usage|response|item|\
            message_start|message_delta|content_block_start|content_block_delta|content_block_stop|response.completed)";
        let leaf =
            prop_oneof![Just(Value::Null), any::<u64>().prop_map(Value::from), word.prop_map(Value::from)];
        leaf.prop_recursive(4, 40, 6, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec((word, inner), 0..6).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn events_of_the_wrong_shape_give_no_panic_and_no_hits(events in prop::collection::vec(any_json(), 0..6)) {
            for format in [Wire::Messages, Wire::Responses, Wire::Chat].map(format_for) {
                let mut answer = Value::Null;
                events.iter().for_each(|event| _ = format.merge_event(&mut answer, event));
                prop_assert!(format.reply(&answer).found.is_empty());
            }
        }
    }
}
