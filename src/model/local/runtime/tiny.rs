//! Writes a model with random weights for tests. Its replies are noise, but they obey a schema.
//!
//! Integration tests include this file by path, so it uses nothing else from the crate.

use std::path::Path;

use serde_json::{Map, Value, json};

const HIDDEN: usize = 32;
/// One token per byte, then the two control tokens.
const VOCAB: usize = 258;
const TEMPLATE: &str = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n\
    {% endfor %}<|im_start|>assistant\n";

/// With a single layer a prompt takes linear time, so long ones are quick even in a debug build.
pub fn write(dir: &Path) {
    write_layers(dir, 1);
}

pub fn write_layers(dir: &Path, layers: usize) {
    let config = json!({
        "model_type": "llama", "vocab_size": VOCAB, "hidden_size": HIDDEN, "intermediate_size": HIDDEN,
        "num_hidden_layers": layers, "num_attention_heads": 2, "num_key_value_heads": 1,
        "max_position_embeddings": 8192, "rms_norm_eps": 1e-5, "eos_token_id": 257,
    });
    let settings = json!({ "chat_template": TEMPLATE, "eos_token": "<|im_end|>" });
    for (name, bytes) in [
        ("config.json", config.to_string().into_bytes()),
        ("tokenizer_config.json", settings.to_string().into_bytes()),
        ("tokenizer.json", tokenizer().to_string().into_bytes()),
        ("model.safetensors", weights(layers)),
    ] {
        let written = std::fs::create_dir_all(dir).and_then(|()| std::fs::write(dir.join(name), bytes));
        assert!(written.is_ok(), "cannot write {name}: {written:?}");
    }
}

fn tokenizer() -> Value {
    // Byte-level vocabularies spell unprintable bytes with the characters from U+0100 on.
    let mut spare = '\u{100}'..;
    let spell = |byte: u8| match byte {
        b'!'..=b'~' | 0xa1..=0xac | 0xae..=0xff => (char::from(byte).to_string(), byte.into()),
        _ => (spare.next().into_iter().collect(), byte.into()),
    };
    let vocab: Map<String, Value> = (0..=255).map(spell).collect();
    let control = |id: usize, content: &str| {
        json!({
            "id": id, "content": content, "special": true,
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
        })
    };
    let bytes =
        json!({ "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false });
    json!({
        "added_tokens": [control(256, "<|im_start|>"), control(257, "<|im_end|>")],
        "pre_tokenizer": bytes, "decoder": bytes,
        "model": { "type": "BPE", "vocab": vocab, "merges": [] },
    })
}

fn weights(layers: usize) -> Vec<u8> {
    let mut shapes = vec![
        ("model.embed_tokens".to_owned(), vec![VOCAB, HIDDEN]),
        ("model.norm".to_owned(), vec![HIDDEN]),
        ("lm_head".to_owned(), vec![VOCAB, HIDDEN]),
    ];
    for layer in 0..layers {
        let mut add = |parts: &[&str], shape: &[usize]| {
            shapes.extend(parts.iter().map(|part| (format!("model.layers.{layer}.{part}"), shape.to_vec())));
        };
        add(&["input_layernorm", "post_attention_layernorm"], &[HIDDEN]);
        add(&["self_attn.k_proj", "self_attn.v_proj"], &[HIDDEN / 2, HIDDEN]);
        add(&["self_attn.q_proj", "self_attn.o_proj"], &[HIDDEN, HIDDEN]);
        add(&["mlp.gate_proj", "mlp.up_proj", "mlp.down_proj"], &[HIDDEN, HIDDEN]);
    }
    let (mut header, mut data, mut state) = (Map::new(), Vec::new(), 1u32);
    for (name, shape) in shapes {
        let start = data.len();
        for _ in 0..shape.iter().product() {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            let value = if shape.len() == 1 { 1.0 } else { state as f32 / u32::MAX as f32 - 0.5 };
            data.extend(value.to_le_bytes());
        }
        let entry = json!({ "dtype": "F32", "shape": shape, "data_offsets": [start, data.len()] });
        header.insert(format!("{name}.weight"), entry);
    }
    let header = Value::from(header).to_string();
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat()
}
