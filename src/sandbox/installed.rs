//! Asking the sandbox which programs and packages its commands have.

use anyhow::Result;

use super::open::Sandbox;
use super::workspace::Workspace;
use crate::text;

const LISTING: &str = r#"
printf 'Programs:'
for name in python3 node Rscript julia ruby perl gcc cargo go java sqlite3 jq awk bc; do
  command -v "$name" >/dev/null && printf ' %s' "$name"
done
echo
[ -d node_modules ] && echo 'Node packages:' $(ls node_modules | head -n 80)
python3 - 2>/dev/null <<'END'
import importlib.metadata, platform
found = {(it.metadata["Name"] or "", it.version) for it in importlib.metadata.distributions()}
names = [" ".join(it) for it in sorted(found) if it[0] not in ("", "pip", "setuptools", "wheel")]
print("Python", platform.python_version(), "packages:", ", ".join(names) or "only the standard library")
END
"#;

/// A few lines for a model or a person. An error means that no command can run.
pub async fn installed(sandbox: &Sandbox) -> Result<String> {
    let ran = Workspace::new(sandbox)?.run(LISTING).await?;
    Ok(text::clip(ran.output.trim(), 4_000))
}
