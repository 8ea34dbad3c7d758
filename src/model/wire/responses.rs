//! OpenAI's Responses format, which its newer models need for tools.

use serde_json::{Value, json};

use super::format::Format;
use super::json::{append, arguments, content_text, element, list, number, slot, string};
use super::quirks::{Feature, Quirks};
use super::schema::portable;
use crate::lab::config::ModelName;
use crate::meter::Usage;
use crate::model::routes::Server;
use crate::model::types::{Call, Reply, Request, SUBMIT, Stop, ToolSpec, Turn};
use crate::text::re;

pub struct Responses;

impl Format for Responses {
    fn path(&self, _: &Server) -> &'static str {
        "responses"
    }

    fn body(&self, model: &ModelName, request: &Request, quirks: &Quirks) -> Value {
        let mut body = json!({
            "model": model.model,
            "max_output_tokens": quirks.max_tokens(request.max_tokens),
            "stream": quirks.takes(Feature::Streaming),
            "instructions": request.system,
            "input": Value::from_iter(request.turns.iter().flat_map(|turn| items(turn, model))),
        });
        if quirks.takes(Feature::Store) {
            body["store"] = false.into();
        }
        if quirks.takes(Feature::Include) {
            body["include"] = if request.hosted_search {
                json!(["web_search_call.results", "web_search_call.action.sources"])
            } else {
                // Nothing is stored, so the reasoning has to travel with the conversation.
                json!(["reasoning.encrypted_content"])
            };
        }
        let tool = |spec: &ToolSpec| {
            let strict = spec.name == SUBMIT && quirks.takes(Feature::StrictSchema);
            let parameters = portable(&spec.schema);
            json!({ "type": "function", "name": spec.name, "description": spec.description, "parameters": parameters, "strict": strict })
        };
        if request.hosted_search {
            body["tools"] = json!([{ "type": "web_search" }]);
            body["max_tool_calls"] = 1.into();
        } else if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(tool).collect();
        }
        if let Some(schema) = request.schema.as_ref().filter(|_| quirks.takes(Feature::Schema)) {
            let (strict, schema) = (quirks.takes(Feature::StrictSchema), portable(schema));
            body["text"] = json!({ "format": { "type": "json_schema", "name": "reply", "strict": strict, "schema": schema } });
        }
        body
    }

    fn merge_event(&self, answer: &mut Value, event: &Value) -> bool {
        match event["type"].as_str().unwrap_or_default() {
            "response.output_item.done" => {
                *element(slot(answer, "output"), usize::MAX) = event["item"].clone()
            }
            // Kept only so that a stream that breaks off can be charged for.
            "response.output_text.delta" => append(slot(answer, "streamed"), &string(&event["delta"])),
            "response.completed" | "response.incomplete" | "response.failed" => {
                let items = slot(answer, "output").take();
                *answer = event["response"].clone();
                if list(&answer["output"]).is_empty() {
                    *slot(answer, "output") = items;
                }
                return true;
            }
            _ => {}
        }
        false
    }

    fn reply(&self, answer: &Value) -> Reply {
        let of = |kind: &'static str| list(&answer["output"]).iter().filter(move |item| item["type"] == kind);
        let parts = || of("message").flat_map(|message| list(&message["content"]));
        // Commentary is what the model says on its way, and no part of its answer.
        let answers = of("message").filter(|message| message["phase"] != "commentary");
        let texts = answers.map(|message| content_text(&message["content"]));
        let refusal = parts().find(|part| part["type"] == "refusal").map(|part| string(&part["refusal"]));
        let call = |item: &Value| Call {
            id: string(&item["call_id"]),
            name: string(&item["name"]),
            arguments: arguments(&item["arguments"]),
        };
        let cited = parts().flat_map(|part| list(&part["annotations"]));
        let results = of("web_search_call").flat_map(|search| list(&search["results"]));
        let sources = of("web_search_call").flat_map(|search| list(&search["action"]["sources"]));
        let usage = &answer["usage"];
        let details = &usage["input_tokens_details"];
        let (cache_read, cache_write) =
            (number(&details["cached_tokens"]), number(&details["cache_write_tokens"]));
        Reply {
            text: texts.chain([string(&answer["streamed"])]).collect(),
            calls: of("function_call").map(call).collect(),
            stop: match (answer["status"].as_str(), answer["incomplete_details"]["reason"].as_str()) {
                _ if refusal.is_some() => Stop::Refused(refusal.unwrap_or_default()),
                (_, Some(reason @ "content_filter")) => Stop::Refused(reason.into()),
                (Some("incomplete"), _) => Stop::Length,
                (None | Some("completed"), _) => Stop::Done,
                (Some(other), _) => Stop::Void(other.to_owned()),
            },
            usage: Usage {
                input: number(&usage["input_tokens"]).saturating_sub(cache_read).saturating_sub(cache_write),
                cache_write,
                cache_read,
                output: number(&usage["output_tokens"]),
                searches: of("web_search_call").count() as u64,
                billed: None,
            },
            found: hits(cited.chain(results).chain(sources)),
            raw: answer["output"].clone(),
            ..Reply::default()
        }
    }
}

/// One hit for each address, from all that names it: a citation has the title, and a result the excerpt.
fn hits<'a>(mentions: impl Iterator<Item = &'a Value>) -> Vec<[String; 3]> {
    let mut hits: Vec<[String; 3]> = Vec::new();
    for mention in mentions.filter(|mention| mention["url"].is_string()) {
        let [title, url, excerpt] = ["title", "url", "snippet"].map(|field| string(&mention[field]));
        // OpenAI adds this to the addresses that it cites.
        let url = re!(r"[?&]utm_source=openai$").replace(&url, "").into_owned();
        match hits.iter_mut().find(|[_, known, _]| *known == url) {
            Some([known_title, _, known_excerpt]) => {
                if known_title.is_empty() {
                    *known_title = title;
                }
                known_excerpt.push_str(&excerpt);
            }
            None => hits.push([title, url, excerpt]),
        }
    }
    hits
}

fn items(turn: &Turn, model: &ModelName) -> Vec<Value> {
    match turn {
        Turn::User(text) => vec![json!({ "role": "user", "content": text })],
        Turn::Results(results) => results
            .iter()
            .map(|result| json!({ "type": "function_call_output", "call_id": result.id, "output": result.content }))
            .collect(),
        Turn::Assistant(reply) if reply.is_verbatim_for(model) => list(&reply.raw).to_vec(),
        Turn::Assistant(reply) => {
            let text = (!reply.text.is_empty()).then(|| json!({ "role": "assistant", "content": reply.text }));
            let calls = reply.calls.iter().map(|call| {
                json!({ "type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.object().to_string() })
            });
            text.into_iter().chain(calls).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hosted_search_gives_its_cited_pages_first_and_is_counted() {
        let answer = json!({ "output": [
            { "type": "web_search_call", "action": { "sources": [{ "url": "https://b.org" }] },
              "results": [{ "type": "text_result", "url": "https://a.org", "snippet": "says so" }] },
            { "type": "message", "content": [{ "text": "x", "annotations": [{ "url": "https://a.org", "title": "A" }] }] },
        ]});
        let reply = Responses.reply(&answer);
        assert_eq!(
            reply.found.iter().map(|hit| hit[1].as_str()).collect::<Vec<_>>(),
            ["https://a.org", "https://b.org"]
        );
        assert_eq!((reply.usage.searches, reply.found[0][2].as_str()), (1, "says so"));
    }
}
