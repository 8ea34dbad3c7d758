//! What the engine is asked to do, and what it returns.

pub struct Message {
    /// `system`, `user` or `assistant`.
    pub role: &'static str,
    pub content: String,
}

pub struct Job {
    pub messages: Vec<Message>,
    /// Constrains the reply. The model is not shown it, so the messages should describe it.
    pub schema: Option<serde_json::Value>,
    pub max_tokens: usize,
    /// Zero is greedy.
    pub temperature: f32,
    pub seed: u64,
}

#[derive(Debug)]
pub struct Output {
    pub text: String,
    pub tokens_in: u64,
    pub tokens_out: u64,
    /// False if `max_tokens` or the end of the context cut the reply short.
    pub finished: bool,
}

/// The prompt leaves no room for a reply.
#[derive(Debug, thiserror::Error)]
#[error("the prompt has {tokens} tokens, but the model's context holds {context}")]
pub struct TooLong {
    pub tokens: usize,
    pub context: usize,
}
