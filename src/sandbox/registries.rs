//! Where the owner's package managers find their registries, without the tokens that go with them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::env::Env;
use crate::text::re;

/// What a program needs to look up a name and to trust a certificate.
pub const NETWORK_FILES: [&str; 8] = [
    "/etc/ca-certificates",
    "/etc/gai.conf",
    "/etc/host.conf",
    "/etc/hosts",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/resolv.conf",
    "/etc/ssl/cert.pem",
];
/// Variables that name certificates, or a folder of packages.
const PATH_VARIABLES: [&str; 9] = [
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "PIP_FIND_LINKS",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];
const ADDRESS_VARIABLES: [&str; 8] = [
    "GOPROXY",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "NPM_CONFIG_REGISTRY",
    "PIP_EXTRA_INDEX_URL",
    "PIP_INDEX_URL",
    "UV_DEFAULT_INDEX",
];
/// Each config that is copied into the private home, and the files that it is made from.
const CONFIGS: [(&str, &[&str]); 3] = [
    (".pip/pip.conf", &["/etc/pip.conf"]),
    (".config/pip/pip.conf", &[".config/pip/pip.conf"]),
    (".npmrc", &["/usr/etc/npmrc", "/usr/local/etc/npmrc", ".npmrc"]),
];

fn has_credentials(setting: &str) -> bool {
    re!(r"(?i)://[^/\s]*@|_auth|passw|token|secret|key\w*\s*=|\?").is_match(setting)
}

/// The owner's variables for mirrors, proxies and certificates.
pub fn variables(env: &Env) -> Vec<(String, PathBuf)> {
    let names = PATH_VARIABLES.iter().chain(&ADDRESS_VARIABLES);
    let spellings = names.flat_map(|name| [name.to_string(), name.to_lowercase()]);
    spellings
        .filter_map(|name| {
            Some((name.clone(), env.get(&name).filter(|value| !has_credentials(value))?.into()))
        })
        .collect()
}

/// The files and folders that those variables name.
pub fn named_paths(env: &Env) -> Vec<PathBuf> {
    let values = PATH_VARIABLES.iter().filter_map(|name| env.get(name));
    values.map(PathBuf::from).filter(|path| path.is_absolute()).collect()
}

/// Copies pip's and npm's settings into `home`.
pub fn copy_configs(env: &Env, home: &Path) -> Result<()> {
    let owners_home = Path::new(env.get("HOME").unwrap_or_default());
    for (copy, originals) in CONFIGS {
        let texts = originals.iter().filter_map(|path| fs::read_to_string(owners_home.join(path)).ok());
        let text = texts.collect::<Vec<_>>().join("\n");
        let kept: Vec<&str> = text.lines().filter(|line| !has_credentials(line)).collect();
        home.join(copy).parent().map(fs::create_dir_all).transpose()?;
        fs::write(home.join(copy), kept.join("\n"))?;
    }
    Ok(())
}

pub fn cargo_config(cargo_home: &Path) -> String {
    let config =
        ["config.toml", "config"].iter().find_map(|name| fs::read_to_string(cargo_home.join(name)).ok());
    sources_only(&config.unwrap_or_default())
}

/// Of Cargo's config, only where registries and mirrors are, by which it finds their caches.
fn sources_only(config: &str) -> String {
    let mut config: toml::Table = config.parse().unwrap_or_default();
    config.retain(|name, _| ["source", "registries"].contains(&name));
    let entries =
        config.iter_mut().filter_map(|(_, group)| group.as_table_mut()).flat_map(|group| group.iter_mut());
    for entry in entries.filter_map(|(_, entry)| entry.as_table_mut()) {
        entry.retain(|key, value| {
            ["replace-with", "registry", "index"].contains(&key)
                && value.as_str().is_some_and(|text| !text.contains(['@', '?']))
        });
    }
    config.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cargos_mirrors_are_kept_and_its_tokens_are_not() {
        let config = "[registry]\ntoken = 'SECRET'\n[registries.a]\nindex = 'sparse+https://a/'\ntoken = 'SECRET'\n\
            [source.b]\nregistry = 'https://me:SECRET@b/'\n[env]\nKEY = 'SECRET'";
        let kept = sources_only(config);
        assert!(kept.contains("sparse+https://a/") && !kept.contains("SECRET"), "{kept}");
    }
}
