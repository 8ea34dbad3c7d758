//! A small HTTP server on loopback that can also misbehave.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    /// With its query.
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: String,
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

#[derive(Clone, Default)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    pub end: End,
}

#[derive(Clone, Copy, Default)]
pub enum End {
    #[default]
    Close,
    /// Sends no more, until the client gives up.
    Stall,
    /// Sends the body over and over, until the client gives up.
    Repeat,
}

impl Response {
    pub fn new(status: u16, kind: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: vec![("content-type", kind.into())], body: body.into(), end: End::Close }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, "application/json", body.to_string())
    }

    pub fn html(body: impl Into<Vec<u8>>) -> Self {
        Self::new(200, "text/html", body)
    }

    pub fn status(status: u16) -> Self {
        Self::new(status, "text/plain", "")
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub fn ending(self, end: End) -> Self {
        Self { end, ..self }
    }
}

pub struct Server {
    pub port: u16,
    seen: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        Self::over(|stream| stream, handler)
    }

    /// A server whose connections pass through `wrap`, for TLS.
    pub fn over<S: Read + Write>(
        wrap: impl Fn(std::net::TcpStream) -> S + Send + Sync + 'static,
        handler: impl Fn(&Request) -> Response + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), seen: Arc::default() };
        let shared = Arc::new((wrap, handler, Arc::clone(&server.seen)));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = Arc::clone(&shared);
                stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
                std::thread::spawn(move || serve((shared.0)(stream), &shared.1, &shared.2));
            }
        });
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub fn seen(&self) -> Vec<Request> {
        self.seen.lock().unwrap().clone()
    }

    /// An address where nothing listens. A connection's own end holds the port, so no other test is given it.
    pub fn closed() -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let holder = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let address = holder.local_addr().unwrap();
        std::mem::forget((listener, holder));
        format!("http://{address}")
    }
}

fn serve(
    stream: impl Read + Write,
    handler: &impl Fn(&Request) -> Response,
    seen: &Mutex<Vec<Request>>,
) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut start = head.first()?.split(' ').map(str::to_owned);
    let headers: HashMap<String, String> = head[1..]
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value.into()))
        .collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let request =
        Request { method: start.next()?, path: start.next()?, headers, body: String::from_utf8(body).ok()? };
    let mut requests = seen.lock().unwrap();
    // A year's simulation would keep a gigabyte.
    if requests.len() < 1000 {
        requests.push(request.clone());
    }
    drop(requests);

    let Response { status, mut headers, body, end } = handler(&request);
    if let End::Close = end {
        headers.push(("content-length", body.len().to_string()));
    }
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let mut stream = reader.into_inner();
    stream
        .write_all(
            &[format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n").as_bytes(), &body]
                .concat(),
        )
        .ok()?;
    stream.flush().ok()?;
    match end {
        End::Close => Some(()),
        End::Stall => stream.read(&mut [0]).ok().map(drop),
        End::Repeat => (0..100_000).try_for_each(|_| stream.write_all(&body).ok()),
    }
}
