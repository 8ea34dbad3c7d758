//! Keeps both ends of a stream of any length.

use std::collections::VecDeque;

use tokio::io::{AsyncRead, AsyncReadExt};

pub struct Capture {
    limit: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: u64,
}

impl Capture {
    pub fn new(limit: usize) -> Self {
        Self { limit, head: Vec::new(), tail: VecDeque::new(), left_out: 0 }
    }

    /// Reads to the end, so that the writer never blocks. Cancelling it loses nothing.
    pub async fn drain(&mut self, stream: &mut (impl AsyncRead + Unpin)) {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(count @ 1..) = stream.read(&mut buffer).await {
            self.push(&buffer[..count]);
            // An endless stream must not starve the timers.
            tokio::task::yield_now().await;
        }
    }

    fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(self.limit / 2 - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let surplus = (self.head.len() + self.tail.len()).saturating_sub(self.limit);
        self.tail.drain(..surplus);
        self.left_out += surplus as u64;
    }

    pub fn into_text(self) -> String {
        let mut bytes = self.head;
        if self.left_out > 0 {
            bytes.extend(format!("\n[... {} bytes left out ...]\n", self.left_out).bytes());
        }
        bytes.extend(self.tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
