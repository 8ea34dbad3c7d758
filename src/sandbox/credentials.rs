//! Telling which of a project's files may hold the owner's secrets.

use crate::text::re;

/// Whether a file is of a kind that is made for keeping credentials.
pub fn is_store(path: &str) -> bool {
    let names = re!(
        r"(?:^|/)(?:\.env(?:\.[\w.-]+)?|\.envrc|\.netrc|\.npmrc|\.pypirc|\.git-credentials|id_(?:rsa|dsa|ecdsa|ed25519)|credentials(?:\.\w+)?)$|(?:^|/)\.(?:ssh|aws|gnupg|kube|docker)/"
    );
    let is_source = re!(r"\.(?:example|sample|template|rs|py|go|[cm]?[jt]s|md)$").is_match(path);
    names.is_match(path) && !is_source
}

pub fn is_named_as_secret(path: &str) -> bool {
    let name = re!(
        r"(?i)secret|credential|passw|token\.|private|local[_.-]?(?:settings|config)|(?:settings|config)[_.-]?local|\.(?:env|pem|key|p12|pfx|jks|kdbx|tfvars|tfstate|sqlite3?|db|log)$"
    );
    is_store(path) || name.is_match(path)
}

/// For a file that git ignores, which is often done to keep a secret. It would sooner be wrong than leak one.
///
/// What a tool has generated is held back only for what looks like a secret. What a person may have written is held
/// back for a mere mention of one.
pub fn may_be_in(path: &str, text: &str, is_generated: bool) -> bool {
    let looks_like_one = re!(
        r#"(?i)(?:secret|passw(?:or)?d|token|key|credentials?)["']?\s*[:=]\s*["'][^"'\s]{8,}["']|PRIVATE KEY-----|://[^/\s:]+:[^/\s]+@|\b(?:sk[-_]|ghp_|xox.-|AKIA)[\w-]{12}"#
    );
    let mentions_one = re!(r"(?i)pass|pwd|secret|token|key|auth|credential|webhook|\bdsn\b|[a-z0-9+/_-]{32}");
    let holds_settings = re!(r"(?i)(?:^|/)[^/]*(?:config|settings|\benv\b)[^/]*$").is_match(path);
    is_named_as_secret(path)
        || looks_like_one.is_match(text)
        || (!is_generated && (holds_settings || mentions_one.is_match(text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generated_file_is_told_from_one_with_a_secret() {
        assert!(!may_be_in("dist/lexer.js", "const token = nextToken();", true));
        assert!(!may_be_in("tests/sizes.json", "[1, 2]", false));
        assert!(may_be_in("dist/app.js", "const API_KEY = 'abcd1234efgh';", true));
        for (path, text) in [
            ("app/local_settings.py", ""),
            ("config.py", ""),
            ("db.py", "DB_PASS = 'x'"),
            ("prod.sh", "export STRIPE_KEY=abc # prod"),
            ("db.json", r#"{"url": "postgres://me:pw@host/db"}"#),
        ] {
            assert!(may_be_in(path, text, false), "{path}");
        }
    }
}
