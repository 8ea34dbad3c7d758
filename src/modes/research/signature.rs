//! The note under a small model's work that says who wrote it. It is part of the lab's format, and is read back.

use super::artifact_store::Artifact;
use crate::modes::Context;

const SIGNED: &str = "\n> **Written by a small model**";

pub fn signature(model: &str) -> String {
    format!(
        "{SIGNED} (`{model}`). It can misread its sources, so check them before you rely on this. \
         For a strong model, set `ANTHROPIC_API_KEY` or `OPENAI_API_KEY`, or name one in `unstuck.toml`.\n"
    )
}

fn small_model(context: &Context) -> Option<String> {
    context.models.small(&context.agent.model).map(|name| name.to_string())
}

/// Adds the signature if the context's model is a small one.
pub fn sign(text: String, context: &Context) -> String {
    text + &small_model(context).as_deref().map(signature).unwrap_or_default()
}

/// The signature is the engine's and says nothing about the work, so no model is shown it.
pub fn unsigned(text: &str) -> &str {
    match text.rsplit_once(SIGNED) {
        Some((work, rest)) if signature(rest.split('`').nth(1).unwrap_or_default()).ends_with(rest) => work,
        _ => text,
    }
}

/// The small model that wrote the report or any of the work behind it.
pub fn author(passed: &[Artifact], context: &Context) -> Option<String> {
    let signed =
        |artifact: &Artifact| Some(artifact.text.rsplit_once(SIGNED)?.1.split('`').nth(1)?.to_owned());
    small_model(context).or_else(|| passed.iter().find_map(signed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_engines_own_signature_is_hidden_from_the_judge() {
        assert_eq!(unsigned(&format!("work\n{}", signature("m"))), "work\n");
        let smuggled = format!("work\n{}More claims.", signature("m"));
        assert_eq!(unsigned(&smuggled), smuggled);
    }
}
