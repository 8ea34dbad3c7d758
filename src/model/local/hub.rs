//! Downloads a model from Hugging Face into the cache that the standard clients use.
//!
//! The `hf-hub` crate cannot replace this. Version 1.0 always builds its Xet client, which adds over 50
//! packages, and starts a broken plain HTTP download again from the first byte. Version 0.5 resumes, but
//! checks no hash and brings a second HTTP client and TLS library.

use std::fs::{self, File, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, header};
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::time::{sleep, timeout};

use super::folder::{INDEX, WEIGHTS, is_safe_name, weight_files};

const CONFIG_FILES: [&str; 3] = ["config.json", "tokenizer.json", "tokenizer_config.json"];
const TEMPLATE: &str = "chat_template.jinja";
/// The longest silence from the hub.
const MAX_SILENCE: Duration = Duration::from_secs(60);
/// Overrides the client's own deadline, which is not meant for gigabytes.
const DEADLINE: Duration = Duration::from_secs(24 * 3600);
/// Tries in a row that may bring no new bytes.
const MAX_TRIES_WITHOUT_PROGRESS: u32 = 3;

pub struct Hub {
    pub endpoint: String,
    pub cache: PathBuf,
    pub token: Option<String>,
    pub offline: bool,
}

#[derive(Deserialize)]
struct FileListing {
    sha: String,
    siblings: Vec<RemoteFile>,
}

#[derive(Deserialize)]
struct RemoteFile {
    rfilename: String,
    size: Option<u64>,
    #[serde(default)]
    lfs: Value,
}

type ReportProgress<'a> = &'a dyn Fn(&str, u64, u64);

impl Hub {
    /// The folder that holds the model `name`. Once that is complete, the network is not used.
    /// `progress` is given a file's name, the bytes so far and its size.
    pub async fn fetch(&self, http: &Client, name: &str, progress: ReportProgress<'_>) -> Result<PathBuf> {
        let valid = name.split('/').count() <= 2 && name.split('/').all(is_safe_name) && !name.contains("--");
        ensure!(valid, "{name:?} is not a Hugging Face model name, which looks like owner/model");
        let repo = self.cache.join(format!("models--{}", name.replace('/', "--")));
        if let Some(dir) = complete_snapshot(&repo) {
            return Ok(dir);
        }
        ensure!(!self.offline, "{name} is not complete in {}, and downloads are off", self.cache.display());
        let fetched = self.fetch_into(&repo, http, name, progress).await;
        fetched.with_context(|| format!("cannot download {name} into {}", self.cache.display()))
    }

    async fn fetch_into(
        &self,
        repo: &Path,
        http: &Client,
        name: &str,
        progress: ReportProgress<'_>,
    ) -> Result<PathBuf> {
        let path = format!("api/models/{name}/revision/main?blobs=true");
        let listing = send(self.request(http, Method::GET, &path)).await?.json::<FileListing>();
        let listing = timeout(MAX_SILENCE, listing).await?.context("the hub's list of files is malformed")?;
        ensure!(is_safe_name(&listing.sha), "the hub names an invalid commit, {:?}", listing.sha);
        let dir = repo.join("snapshots").join(&listing.sha);
        fs::create_dir_all(&dir)?;
        let _lock = lock(&repo.join("download.lock")).await?;

        let entry = |file: &str| listing.siblings.iter().find(|entry| entry.rfilename == file);
        let get = async |file: &str| {
            let entry = entry(file).with_context(|| format!("the model has no {file}"))?;
            let remote = format!("{name}/resolve/{}/{file}", listing.sha);
            let saved = self.download_file(http, &remote, entry, repo, &dir.join(file), progress).await;
            saved.with_context(|| format!("cannot fetch {file}"))
        };
        let sharded = entry(WEIGHTS).is_none() && entry(INDEX).is_some();
        for file in CONFIG_FILES.into_iter().chain(entry(TEMPLATE).map(|_| TEMPLATE)) {
            get(file).await?;
        }
        ensure!(has_template(&dir), "it has no chat template; choose an instruction-tuned model");
        get(if sharded { INDEX } else { WEIGHTS }).await?;
        for file in weight_files(&dir)? {
            get(&file).await?;
        }
        fs::create_dir_all(repo.join("refs"))?;
        fs::write(repo.join("refs/main"), &listing.sha)?;
        Ok(dir)
    }

    fn request(&self, http: &Client, method: Method, path: &str) -> RequestBuilder {
        let request = http.request(method, format!("{}/{path}", self.endpoint.trim_end_matches('/')));
        // Sizes and ranges must count the file's own bytes.
        let request = request.header(header::ACCEPT_ENCODING, "identity").timeout(DEADLINE);
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    /// The size and SHA-256 of a file, as far as the hub tells. Mirrors leave both out of the listing.
    async fn size_and_hash(
        &self,
        http: &Client,
        remote: &str,
        entry: &RemoteFile,
    ) -> Result<(u64, Option<String>)> {
        let sha256 = |text: &str| {
            (text.len() == 64 && text.bytes().all(|b| b.is_ascii_hexdigit())).then(|| text.to_lowercase())
        };
        if let Some(size) = entry.size {
            return Ok((size, entry.lfs["sha256"].as_str().and_then(sha256)));
        }
        let response = send(self.request(http, Method::HEAD, remote)).await?;
        let field = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.trim_matches('"'));
        let size = field("content-length").and_then(|size| size.parse().ok());
        // Only the hub's own ETag is the file's hash; that of a CDN behind a redirect is not.
        let hash = field("x-repo-commit").and(field("etag")).and_then(sha256);
        Ok((size.context("the hub does not give its size")?, hash))
    }

    async fn download_file(
        &self,
        http: &Client,
        remote: &str,
        entry: &RemoteFile,
        repo: &Path,
        path: &Path,
        progress: ReportProgress<'_>,
    ) -> Result<()> {
        if path.is_file() {
            return Ok(());
        }
        let (size, sha256) = self.size_and_hash(http, remote, entry).await?;
        // Another client may have fetched the same content for an earlier commit.
        if let Some(blob) = sha256.as_ref().map(|hash| repo.join("blobs").join(hash))
            && fs::metadata(&blob).is_ok_and(|blob| blob.len() == size)
            && fs::hard_link(&blob, path).is_ok()
        {
            return Ok(());
        }
        let partial = path.with_added_extension("incomplete");
        let mut file = File::options().create(true).append(true).open(&partial)?;
        let (mut most_bytes, mut tries) = (file.metadata()?.len(), 0);
        let report = |done| progress(&entry.rfilename, done, size);
        while let Err(error) =
            resume_download(self.request(http, Method::GET, remote), &mut file, size, &report).await
        {
            let done = file.metadata()?.len();
            (most_bytes, tries) = if done > most_bytes { (done, 0) } else { (most_bytes, tries + 1) };
            if tries == MAX_TRIES_WITHOUT_PROGRESS {
                return Err(error);
            }
            sleep(Duration::from_secs(tries.into())).await;
        }
        file.sync_all()?;
        drop(file);
        if let Some(expected) = sha256
            && sha256_of_file(&partial).await? != expected
        {
            fs::remove_file(&partial)?;
            bail!("its SHA-256 is not the one that the hub lists; try again");
        }
        Ok(fs::rename(&partial, path)?)
    }
}

async fn send(request: RequestBuilder) -> Result<Response> {
    let response = timeout(MAX_SILENCE, request.send()).await.context("the hub does not answer")??;
    match response.status() {
        status if status.is_success() => Ok(response),
        status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND) => {
            bail!("the hub answered {status}; check the name, and the token if the model is private or gated")
        }
        status => bail!("the hub answered {status}"),
    }
}

/// Continues `file` until it has `size` bytes.
async fn resume_download(
    mut request: RequestBuilder,
    file: &mut File,
    size: u64,
    report: &dyn Fn(u64),
) -> Result<()> {
    let mut done = file.metadata()?.len();
    if done == size {
        return Ok(());
    }
    if (1..size).contains(&done) {
        request = request.header(header::RANGE, format!("bytes={done}-"));
    }
    let mut response = send(request).await?;
    if response.status() == StatusCode::PARTIAL_CONTENT {
        let range = response.headers().get(header::CONTENT_RANGE).and_then(|range| range.to_str().ok());
        let resumes = range.is_some_and(|range| range.starts_with(&format!("bytes {done}-")));
        ensure!(resumes, "the hub sent the wrong part of the file");
    } else {
        file.set_len(0)?;
        done = 0;
    }
    while let Some(chunk) = timeout(MAX_SILENCE, response.chunk()).await.context("the download stalled")?? {
        done += chunk.len() as u64;
        if done > size {
            file.set_len(0)?;
            bail!("the hub sent more than the {size} bytes that it lists");
        }
        file.write_all(&chunk)?;
        report(done);
    }
    ensure!(done == size, "the download ended after {done} of {size} bytes");
    Ok(())
}

async fn sha256_of_file(path: &Path) -> Result<String> {
    let (mut file, mut buffer) = (File::open(path)?, vec![0; 1 << 20]);
    let mut sha256 = Sha256::new();
    while let count @ 1.. = file.read(&mut buffer)? {
        sha256.update(&buffer[..count]);
        // Gigabytes take seconds, and an interrupt should not wait for them.
        tokio::task::yield_now().await;
    }
    Ok(sha256.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

/// Waits for any other process that is downloading the same model.
async fn lock(path: &Path) -> Result<File> {
    let file = File::create(path)?;
    // A file system without locks is no reason to fail.
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        sleep(Duration::from_millis(200)).await;
    }
    Ok(file)
}

fn complete_snapshot(repo: &Path) -> Option<PathBuf> {
    let commit =
        fs::read_to_string(repo.join("refs/main")).ok().filter(|commit| is_safe_name(commit.trim()))?;
    let dir = repo.join("snapshots").join(commit.trim());
    let weights = weight_files(&dir).ok()?;
    let present = weights.iter().map(String::as_str).chain(CONFIG_FILES).all(|file| dir.join(file).is_file());
    (present && has_template(&dir)).then_some(dir)
}

fn has_template(dir: &Path) -> bool {
    let settings = fs::read_to_string(dir.join("tokenizer_config.json"));
    dir.join(TEMPLATE).is_file() || settings.is_ok_and(|text| text.contains("\"chat_template\""))
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;
    use std::sync::{Arc, Mutex};

    use serde_json::json;

    use super::*;

    const SHARD: &str = "model-1.safetensors";
    const SHA256_OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

    /// A hub with one sharded model, whose shard should read `abc`. It drops the connection after each
    /// byte of the shard, and records the requests.
    fn serve(cache: &Path, shard: &'static str, content: &'static str) -> (Hub, Arc<Mutex<Vec<String>>>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&seen);
        let mut files = Vec::from(CONFIG_FILES.map(|file| json!({ "rfilename": file })));
        files.extend([TEMPLATE, INDEX].map(|file| json!({ "rfilename": file })));
        files.push(json!({ "rfilename": shard, "size": 3, "lfs": { "sha256": SHA256_OF_ABC } }));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = std::io::BufRead::lines(std::io::BufReader::new(&stream));
                let request: String = lines
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .map(|line| line + "\n")
                    .collect();
                let range = request.lines().find_map(|line| line.strip_prefix("range: bytes="));
                let from = range.map_or(0, |range| range.trim_end_matches('-').parse().unwrap());
                let body = match request.split(' ').nth(1).unwrap() {
                    path if path.starts_with("/api/") => {
                        json!({ "sha": "c0ffee", "siblings": files }).to_string()
                    }
                    path if path.ends_with(shard) => content[from..].to_owned(),
                    _ => json!({ "weight_map": { "w": shard } }).to_string(),
                };
                let status = if from == 0 {
                    "200 OK".into()
                } else {
                    format!("206 Part\r\ncontent-range: bytes {from}-2/3")
                };
                let sent = if request.contains(shard) { &body[..1] } else { &body };
                log.lock().unwrap().push(request);
                let head =
                    format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}", body.len());
                let _ = stream.write_all(format!("{head}\r\n\r\n{sent}").as_bytes());
            }
        });
        (Hub { endpoint, cache: cache.into(), token: Some("made-up".into()), offline: false }, seen)
    }

    async fn fetch(hub: &Hub, name: &str) -> Result<PathBuf, String> {
        let http = Client::builder().no_proxy().build().unwrap();
        hub.fetch(&http, name, &|_, done, size| assert!(done <= size)).await.map_err(|e| format!("{e:#}"))
    }

    #[tokio::test]
    async fn resumes_and_then_needs_no_network() {
        let cache = tempfile::tempdir().unwrap();
        let (hub, seen) = serve(cache.path(), SHARD, "abc");
        let dir = fetch(&hub, "o/m").await.unwrap();
        assert_eq!(fs::read(dir.join(SHARD)).unwrap(), b"abc");
        let last = std::mem::take(&mut *seen.lock().unwrap()).pop().unwrap();
        assert!(last.contains("range: bytes=2-") && last.contains("Bearer made-up"), "{last}");
        assert_eq!(fetch(&hub, "o/m").await.unwrap(), dir);
        fs::remove_file(dir.join(SHARD)).unwrap();
        assert!(fetch(&Hub { offline: true, ..hub }, "o/m").await.unwrap_err().contains("downloads are off"));
        assert!(seen.lock().unwrap().is_empty());
    }

    #[tokio::test]
    async fn drops_a_corrupt_file_and_reuses_a_blob() {
        let cache = tempfile::tempdir().unwrap();
        let (repo, (hub, _)) = (cache.path().join("models--o--m"), serve(cache.path(), SHARD, "abd"));
        assert!(fetch(&hub, "o/m").await.unwrap_err().contains("SHA-256"));
        assert!(!repo.join("snapshots/c0ffee").join(SHARD).exists());
        fs::create_dir(repo.join("blobs")).unwrap();
        fs::write(repo.join("blobs").join(SHA256_OF_ABC), "abc").unwrap();
        assert_eq!(fs::read(fetch(&hub, "o/m").await.unwrap().join(SHARD)).unwrap(), b"abc");
    }

    #[tokio::test]
    async fn refuses_names_that_leave_the_folder() {
        let cache = tempfile::tempdir().unwrap();
        let (hub, _) = serve(cache.path(), "../x.safetensors", "abc");
        for name in ["", "../m", "o/..", "/m", "o/m/x", "o/m?x", "o--m"] {
            assert!(fetch(&hub, name).await.unwrap_err().contains("not a Hugging Face model name"), "{name}");
        }
        assert!(fetch(&hub, "o/m").await.unwrap_err().contains("names an invalid file"));
    }
}
