//! Server-sent events, from chunks that may end anywhere.

#[derive(Default)]
pub struct Events {
    unfinished: Vec<u8>,
    data: Vec<String>,
}

impl Events {
    /// The data of each event that this chunk completes.
    pub fn feed(&mut self, chunk: &[u8]) -> Vec<String> {
        let mut events = Vec::new();
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            self.unfinished.extend_from_slice(piece);
            if !piece.ends_with(b"\n") {
                break;
            }
            let line = String::from_utf8_lossy(&std::mem::take(&mut self.unfinished)).into_owned();
            let line = line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
            if let Some(data) = line.strip_prefix("data:") {
                self.data.push(data.trim_start().to_owned());
            } else if line.is_empty() && !self.data.is_empty() {
                events.push(std::mem::take(&mut self.data).join("\n"));
            }
        }
        events
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_wherever_the_chunks_end() {
        let stream = "\u{feff}data: é1\r\n\r\n: ping\n\nevent: x\ndata:a\ndata: b\n\n".as_bytes();
        for size in 1..stream.len() {
            let mut events = Events::default();
            assert_eq!(
                stream.chunks(size).flat_map(|chunk| events.feed(chunk)).collect::<Vec<_>>(),
                ["é1", "a\nb"]
            );
        }
    }
}
