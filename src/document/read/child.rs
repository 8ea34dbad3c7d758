//! A parser of a binary format can overflow its stack, loop or exhaust memory, so it runs in a child process.
//!
//! The child reads the file from its standard input and writes one [`Message`] a line. If it dies on a page of
//! a PDF, another child carries on from the next page.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use wait_timeout::ChildExt;

use super::pdf::{self, Page, PageDefect};
use crate::document::Document;

pub const ARGUMENT: &str = "--read-document";

const TIME_LIMIT: Duration = Duration::from_secs(20);
const PAGE_SECONDS: u32 = 5;
const MEMORY_BYTES: u64 = 1 << 30;
/// A cell of a workbook takes about 20 bytes.
const OUTPUT_BYTES: u64 = 256 << 20;
/// What Rust prints before it aborts for lack of memory.
const OUT_OF_MEMORY: &str = "memory allocation of";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryFormat {
    Pdf,
    Workbook,
    Word,
    Slides,
}

impl BinaryFormat {
    fn name(self) -> &'static str {
        match self {
            Self::Pdf => "the PDF",
            Self::Workbook => "the workbook",
            Self::Word => "the Word file",
            Self::Slides => "the presentation",
        }
    }
}

/// The child's second argument.
#[derive(Serialize, Deserialize)]
struct ChildTask {
    format: BinaryFormat,
    /// How many pages earlier children dealt with.
    pages_done: usize,
}

#[derive(Serialize, Deserialize)]
enum Message {
    /// The PDF is open, so a crash from here on is the fault of one page.
    Opened,
    Page(Page),
    NoMorePages,
    Whole(Document),
    Unreadable(String),
}

/// What one child wrote, and how it ended.
struct ChildOutput {
    messages: Vec<Message>,
    output_bytes: u64,
    /// `None` if it met the deadline.
    status: Option<ExitStatus>,
    out_of_memory: bool,
}

/// Blocks for up to `TIME_LIMIT`. The error says why the file is unreadable.
pub fn read(format: BinaryFormat, bytes: &[u8]) -> Result<Document, String> {
    supervise(format, bytes)
        .unwrap_or_else(|error| Err(format!("the reader of {} could not run: {error}", format.name())))
}

fn supervise(format: BinaryFormat, bytes: &[u8]) -> io::Result<Result<Document, String>> {
    let deadline = Instant::now() + TIME_LIMIT;
    let mut input = tempfile::tempfile()?;
    input.write_all(bytes)?;
    let (mut pages, mut bytes_left) = (Vec::new(), OUTPUT_BYTES);
    loop {
        let output =
            run_child(&ChildTask { format, pages_done: pages.len() }, &mut input, deadline, bytes_left)?;
        bytes_left -= output.output_bytes;
        let mut opened = false;
        for message in output.messages {
            match message {
                Message::Opened => opened = true,
                Message::Page(page) => pages.push(page),
                Message::NoMorePages => return Ok(pdf::assemble(pages, None)),
                Message::Whole(document) => return Ok(Ok(document)),
                Message::Unreadable(reason) => return Ok(Err(reason)),
            }
        }
        let cause = match output.status {
            _ if bytes_left == 0 => "has too much text",
            None => "took too long to read",
            Some(_) if opened => {
                pages.push(Page { blocks: Vec::new(), defect: Some(PageDefect::Damaged) });
                continue;
            }
            Some(status) if status.signal() == Some(libc::SIGALRM) => "took too long to read",
            Some(_) if output.out_of_memory => "needs more than 1 GiB of memory to read",
            Some(_) => "crashed its reader",
        };
        let reason = format!("{} {cause}", format.name());
        return Ok(if pages.is_empty() { Err(reason) } else { pdf::assemble(pages, Some(reason)) });
    }
}

/// Reads no more than `bytes_left` bytes of what the child wrote.
fn run_child(
    task: &ChildTask,
    input: &mut File,
    deadline: Instant,
    bytes_left: u64,
) -> io::Result<ChildOutput> {
    input.rewind()?;
    let (mut output, mut errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut child = Command::new(std::env::current_exe()?)
        .args([ARGUMENT, &serde_json::to_string(task)?])
        .env_clear()
        .stdin(input.try_clone()?)
        .stdout(output.try_clone()?)
        .stderr(Stdio::from(errors.try_clone()?))
        .spawn()?;
    let status = child.wait_timeout(deadline.saturating_duration_since(Instant::now()));
    let _ = child.kill();
    child.wait()?;
    output.rewind()?;
    errors.rewind()?;
    let mut written = Vec::new();
    output.take(bytes_left).read_to_end(&mut written)?;
    // The last message is cut short if the child died while writing it.
    let messages = serde_json::Deserializer::from_slice(&written);
    Ok(ChildOutput {
        messages: messages.into_iter().map_while(Result::ok).collect(),
        output_bytes: written.len() as u64,
        status: status?,
        out_of_memory: io::read_to_string(errors).is_ok_and(|text| text.contains(OUT_OF_MEMORY)),
    })
}

/// The whole life of the child.
pub fn main() -> ExitCode {
    for (resource, most) in
        [(libc::RLIMIT_CORE, 0), (libc::RLIMIT_DATA, MEMORY_BYTES), (libc::RLIMIT_FSIZE, OUTPUT_BYTES)]
    {
        // SAFETY: the pointer is valid for the call. It fails if a lower limit holds already, and for memory on macOS.
        unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) };
    }
    // Just after the parent's deadline, in case the parent is gone.
    die_after(TIME_LIMIT.as_secs() as u32 + 1);
    if parse_input().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn die_after(seconds: u32) {
    // SAFETY: takes and returns an integer.
    unsafe { libc::alarm(seconds) };
}

fn parse_input() -> io::Result<()> {
    let task: ChildTask = serde_json::from_str(&std::env::args().nth(2).unwrap_or_default())?;
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    let document = match task.format {
        BinaryFormat::Pdf => return send_pages(bytes, task.pages_done),
        BinaryFormat::Workbook => super::workbook::read(&bytes),
        BinaryFormat::Word => super::word::read(&bytes),
        BinaryFormat::Slides => super::slides::read(&bytes),
    };
    send(&document.map_or_else(Message::Unreadable, Message::Whole))
}

fn send_pages(bytes: Vec<u8>, pages_done: usize) -> io::Result<()> {
    let file = match pdf::open(bytes) {
        Ok(file) => file,
        Err(reason) => return send(&Message::Unreadable(reason)),
    };
    send(&Message::Opened)?;
    die_after(PAGE_SECONDS);
    for page in pdf::pages(&file, pages_done) {
        send(&Message::Page(page))?;
        die_after(PAGE_SECONDS);
    }
    send(&Message::NoMorePages)
}

fn send(message: &Message) -> io::Result<()> {
    let mut output = BufWriter::new(io::stdout().lock());
    serde_json::to_writer(&mut output, message)?;
    writeln!(output)?;
    output.flush()
}
