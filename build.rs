//! Records where this source came from, so that the workflow that `init` writes can build the same program.

use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let origin = Command::new("git").args(["--git-dir=.git", "config", "remote.origin.url"]).output();
    let origin =
        origin.map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned()).unwrap_or_default();
    let origin = origin.replace("git@github.com:", "https://github.com/");
    // A runner cannot reach a local path, and an address with credentials must not be written down.
    let is_plain = origin.starts_with("https://")
        && origin.chars().all(|c| c.is_ascii_alphanumeric() || ":/._-".contains(c));
    println!("cargo::rustc-env=UNSTUCK_SOURCE={}", if is_plain { origin.as_str() } else { "" });
}
