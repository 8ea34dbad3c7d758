//! One document as a page that needs no other file.

use anyhow::Result;
use base64::Engine;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::problem::document_vars;
use super::targets::Targets;
use super::templates::{SCRIPT, STYLE, Site};
use crate::evidence::receipt::Receipt;

pub fn standalone_page(
    name: &str,
    text: &str,
    receipt: &Receipt,
    targets: &Targets,
    vars: Value,
) -> Result<String> {
    let mut vars = document_vars(name, text, Some(receipt), targets, vars);
    // The page's policy allows these two by their hashes, and no other style or script.
    for (key, code) in [("style", STYLE), ("script", SCRIPT)] {
        vars[key] = code.into();
        vars[format!("{key}_hash")] =
            format!("sha256-{}", base64::prelude::BASE64_STANDARD.encode(Sha256::digest(code))).into();
    }
    Site::new(Value::Null)?.render("standalone", &vars)
}
