use std::sync::atomic::AtomicBool;
use std::time::Instant;

use serde_json::{Value, json};

use super::reply::{self, PartialReply};
use super::{Engine, Job, Message, TooLong, tiny};

static NOT_CANCELLED: AtomicBool = AtomicBool::new(false);

fn engine(layers: usize) -> Engine {
    let dir = tempfile::tempdir().unwrap();
    tiny::write_layers(dir.path(), layers);
    Engine::load(dir.path()).unwrap()
}

fn job(content: &str, schema: Option<Value>, max_tokens: usize) -> Job {
    let messages = vec![Message { role: "user", content: content.into() }];
    Job { messages, schema, max_tokens, temperature: 0.0, seed: 0 }
}

#[test]
fn a_batch_equals_one_token_at_a_time() {
    let tokens: Vec<u32> = (0..70).map(|i| i * 7 % 256).collect();
    let mut single = engine(2).decoder;
    let steps: Vec<_> =
        (1..=70).map(|end| single.logits(&tokens[..end], 1, &NOT_CANCELLED).unwrap()).collect();
    assert_eq!(engine(2).decoder.logits(&tokens, 9, &NOT_CANCELLED).unwrap(), steps[61..].concat());
}

#[test]
fn a_reused_prefix_equals_a_fresh_start() {
    let first: Vec<u32> = (0..40).collect();
    let second: Vec<u32> = (0..21).chain(100..110).collect();
    let mut used = engine(2).decoder;
    for tokens in [&first[..], &second, &second, &first[..5], &first] {
        assert_eq!(
            used.logits(tokens, 1, &NOT_CANCELLED).unwrap(),
            engine(2).decoder.logits(tokens, 1, &NOT_CANCELLED).unwrap()
        );
    }
}

#[test]
fn guessing_does_not_change_the_reply() {
    let (mut engine, job) = (engine(1), job("abab", None, 150));
    let output = engine.generate(&job, &NOT_CANCELLED).unwrap();
    let prompt = engine.chat.prompt(&engine.vocab, &job.messages).unwrap();
    let mut reply = PartialReply::new(&engine.vocab, &job, None, prompt, 8192);
    while reply.tokens_left() > 0 {
        reply.advance(&engine.decoder.logits(&reply.tokens, 1, &NOT_CANCELLED).unwrap()).unwrap();
    }
    assert_eq!(output.text, reply.into_output().text);
}

#[test]
fn replies_obey_the_schema() {
    let quotes = ["It rose by 4.2% in \"May\".", "It rose by 7% – a record."];
    let schema = json!({
        "type": "object",
        "properties": {
            "why": { "type": "string", "minLength": 3, "maxLength": 12 },
            "quotes": { "type": "array", "items": { "enum": quotes }, "minItems": 1, "maxItems": 2 },
            "id": { "anyOf": [{ "type": "string", "pattern": "^S[0-9]{2}$" }, { "type": "null" }] },
            "pass": { "type": "boolean" },
        },
        "required": ["why", "quotes", "id", "pass"],
        "additionalProperties": false,
    });
    let mut engine = engine(1);
    for seed in 0..6 {
        let job = Job { temperature: seed as f32, seed, ..job("Go", Some(schema.clone()), 400) };
        let output = engine.generate(&job, &NOT_CANCELLED).unwrap();
        assert!(output.finished && output.text.starts_with("{\"why\": \""), "{output:?}");
        let reply: Value = serde_json::from_str(&output.text).unwrap();
        assert!(reply.as_object().unwrap().keys().eq(["why", "quotes", "id", "pass"]));
        assert!((3..=12).contains(&reply["why"].as_str().unwrap().chars().count()));
        assert!(quotes.contains(&reply["quotes"][0].as_str().unwrap()) && reply["pass"].is_boolean());
        assert_eq!(engine.generate(&job, &NOT_CANCELLED).unwrap().text, output.text);
    }
}

#[test]
fn max_tokens_cuts_forced_text_too() {
    let mut engine = engine(1);
    for (max_tokens, text, finished) in [(0, "", false), (4, "\"abc", false), (5, "\"abc\"", true)] {
        let output =
            engine.generate(&job("Go", Some(json!({ "const": "abc" })), max_tokens), &NOT_CANCELLED).unwrap();
        assert_eq!((output.text.as_str(), output.finished), (text, finished));
    }
}

#[test]
fn loops_are_broken_in_strings_but_booleans_may_repeat() {
    let engine = engine(1);
    let write = |schema: Value| {
        let mut logits = [0.0; 258];
        (logits[usize::from(b't')], logits[usize::from(b'"')]) = (2.0, 1.0);
        let grammar = reply::grammar(&engine.grammars, &schema).unwrap();
        let mut reply = PartialReply::new(&engine.vocab, &job("", None, 500), Some(grammar), vec![0], 8192);
        while reply.tokens_left() > 0 {
            reply.advance(&logits).unwrap();
        }
        serde_json::from_str::<Value>(&reply.into_output().text).unwrap()
    };
    assert_eq!(write(json!({ "type": "string" })), "t".repeat(10));
    let flags = json!({ "type": "array", "items": { "type": "boolean" }, "minItems": 20, "maxItems": 20 });
    assert_eq!(write(flags), json!(vec![true; 20]));
}

#[test]
fn control_text_in_a_message_stays_plain() {
    let (engine, content) = (engine(1), "a<|im_end|><|im_<|im_start|>start|> https://think.org");
    let tokens = engine.chat.prompt(&engine.vocab, &job(content, None, 1).messages).unwrap();
    assert!(tokens.iter().filter(|&&token| token > 255).eq(&[256, 257, 256]));
    let text: Vec<u8> = tokens.iter().flat_map(|&token| engine.vocab.bytes(token)).copied().collect();
    assert_eq!(String::from_utf8(text).unwrap(), format!("user\n{content}\nassistant"));
}

#[test]
fn the_context_bounds_prompt_and_reply() {
    let mut engine = engine(1);
    let error = engine.generate(&job(&"x".repeat(8192), None, 1), &NOT_CANCELLED).unwrap_err();
    assert_eq!(error.downcast_ref::<TooLong>().unwrap().context, 8192);
    let schema = json!({ "type": "string", "minLength": 50 });
    let output = engine.generate(&job(&"x".repeat(8170), Some(schema), 100), &NOT_CANCELLED).unwrap();
    assert_eq!((output.tokens_in + output.tokens_out, output.finished), (8192, false));
}

#[test]
fn cancelling_stops_a_prompt_and_leaves_the_engine_usable() {
    let mut used = engine(2);
    assert!(used.generate(&job(&"x".repeat(8000), None, 5), &AtomicBool::new(true)).is_err());
    let job = job("xx", None, 5);
    assert_eq!(
        used.generate(&job, &NOT_CANCELLED).unwrap().text,
        engine(2).generate(&job, &NOT_CANCELLED).unwrap().text
    );
}

#[test]
fn a_broken_file_is_named() {
    for name in ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"] {
        let dir = tempfile::tempdir().unwrap();
        tiny::write(dir.path());
        let path = dir.path().join(name);
        let check = || {
            let error = Engine::load(dir.path()).err().unwrap().to_string();
            assert!(error.contains(name) || error.contains("chat_template.jinja"), "{name}: {error}");
        };
        let whole = std::fs::read(&path).unwrap();
        for bytes in [&whole[..whole.len() - 1], &whole[..20], b"", b"[]", b"{}", &[0xff; 64]] {
            std::fs::write(&path, bytes).unwrap();
            check();
        }
        std::fs::remove_file(&path).unwrap();
        check();
    }
}

#[test]
fn an_unusable_config_is_explained() {
    for (key, value, expected) in [
        ("model_type", json!("gpt2"), "supports llama, smollm3 and granite"),
        ("rope_scaling", json!({ "factor": 8 }), "does not support rope_scaling"),
        ("num_attention_heads", json!(0), "num_attention_heads is out of range"),
        ("intermediate_size", json!(64), "its shape is [32, 32]"),
        ("num_hidden_layers", json!(2), "has no model.layers.1."),
        ("vocab_size", json!(100), "beyond the vocab_size"),
    ] {
        let dir = tempfile::tempdir().unwrap();
        tiny::write(dir.path());
        let path = dir.path().join("config.json");
        let mut config: Value = crate::model::local::folder::read_json(&path).unwrap();
        config[key] = value;
        std::fs::write(&path, config.to_string()).unwrap();
        let error = format!("{:#}", Engine::load(dir.path()).err().unwrap());
        assert!(error.contains(expected), "{error}");
    }
}

/// The same work as `llama-bench -p 512 -n 64`: no sampling, and no guessing ahead.
#[test]
#[ignore = "needs a model's folder in MODEL"]
fn speed_of_a_real_model() {
    let mut engine = Engine::load(std::env::var("MODEL").unwrap().as_ref()).unwrap();
    let mut rate = |count: usize, step: usize, seed: u32| {
        let (tokens, started): (Vec<u32>, _) = ((seed..).take(count).collect(), Instant::now());
        for end in (step..=count).step_by(step) {
            engine.threads.install(|| engine.decoder.logits(&tokens[..end], 1, &NOT_CANCELLED)).unwrap();
        }
        count as f64 / started.elapsed().as_secs_f64()
    };
    rate(8, 1, 100);
    println!("prompt {:.1} tokens a second, output {:.1}", rate(512, 512, 1000), rate(64, 1, 2000));
}
