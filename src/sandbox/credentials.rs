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

/// Whether such a file has a secret in it, and not only settings, as many an `.npmrc` has.
pub fn store_has_secret(bytes: &[u8]) -> bool {
    re!(r"(?i)key|token|secret|passw|auth|://[^/\s]*@").is_match(&String::from_utf8_lossy(bytes))
}

/// For a file that git ignores, which is often done to keep a secret. It would sooner be wrong than leak one.
pub fn may_be_in(path: &str, text: &str) -> bool {
    let name = re!(
        r"(?i)secret|credential|passw|token\.|private|local[_.-]?(?:settings|config)|(?:settings|config)[_.-]?local|\.(?:env|pem|key|p12|pfx|jks|kdbx|tfvars|tfstate|sqlite3?|db|log)$"
    );
    let quoted = re!(
        r#"(?i)(?:secret|passw(?:or)?d|token|key|credentials?)["']?\s*[:=]\s*["'][^"'\s]{8,}["']|PRIVATE KEY-----|://[^/\s:]+:[^/\s]+@|\b(?:sk-|ghp_|xox.-|AKIA)[\w-]{12}"#
    );
    let bare = re!(r"(?im)^[\w .-]*(?:secret|passw(?:or)?d|token|key)\w* *[:=] *[\w+/=.-]{6,}\r?$");
    is_store(path) || name.is_match(path) || quoted.is_match(text) || bare.is_match(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generated_file_is_told_from_one_with_a_secret() {
        assert!(!may_be_in("src/a/_version.py", "__version__ = version = '4.1.dev3+g1a2b3c4d5'"));
        assert!(!may_be_in("dist/lexer.js", "const token = nextToken();"));
        for (path, text) in [
            ("app/local_settings.py", ""),
            ("config.py", "API_KEY = 'abcd1234efgh'"),
            ("db.yml", "password: hunter22"),
            ("db.json", r#"{"url": "postgres://me:pw@host/db"}"#),
        ] {
            assert!(may_be_in(path, text), "{path}");
        }
    }
}
