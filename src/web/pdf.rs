//! The text of a PDF. The parser can overflow its stack, loop or exhaust memory, so it runs in a child process.
//!
//! The child writes `END` once the file is open and again after each page. If it dies on a page, another
//! child carries on from the next one.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use pdf_extract::content::{Content, Operation};
use pdf_extract::{Document, MediaBox, Object, ObjectId, OutputDev, OutputError, Stream, Transform};
use unicode_normalization::UnicodeNormalization;
use wait_timeout::ChildExt;

pub const ARGUMENT: &str = "--read-pdf";

const TIME_LIMIT: Duration = Duration::from_secs(20);
const PAGE_SECONDS: u32 = 5;
const MEMORY_BYTES: u64 = 1 << 30;
const OUTPUT_BYTES: u64 = 10 << 20;

/// The child's only variable: how many pages earlier children dealt with.
const SKIP: &str = "UNSTUCK_PDF_SKIP";
const END: char = '\u{c}';
/// Marks a page whose text may be incomplete.
const FAILED: char = '\u{15}';
const EXIT_DAMAGED: u8 = 3;
const EXIT_ENCRYPTED: u8 = 4;

pub struct Text {
    /// Paragraphs are separated by blank lines, as far as the layout shows them.
    pub text: String,
    /// Some page failed or had no text layer, or a cap cut the text.
    pub partial: bool,
}

/// Blocks for up to `TIME_LIMIT`. The error says why the PDF is unreadable.
pub fn read(bytes: &[u8]) -> Result<Text, String> {
    let (pages, trouble) =
        read_pages(bytes).map_err(|error| format!("the PDF reader could not run: {error}"))?;
    let failed = pages.iter().any(|page| page.contains(FAILED));
    let texts: Vec<_> =
        pages.iter().map(|page| page.trim_matches(FAILED).trim()).filter(|t| !t.is_empty()).collect();
    if texts.is_empty() {
        let otherwise =
            if failed { "no page of the PDF could be read" } else { "the PDF has no text; it may be a scan" };
        return Err(trouble.unwrap_or(otherwise).into());
    }
    Ok(Text { text: texts.join("\n\n"), partial: failed || trouble.is_some() || texts.len() < pages.len() })
}

/// The pages, and what stopped the reading if it stopped early.
fn read_pages(bytes: &[u8]) -> io::Result<(Vec<String>, Option<&'static str>)> {
    let deadline = Instant::now() + TIME_LIMIT;
    let mut input = tempfile::tempfile()?;
    input.write_all(bytes)?;
    let (mut pages, mut room) = (Vec::new(), OUTPUT_BYTES);
    loop {
        let (status, output) = run_child(&mut input, pages.len(), deadline, room)?;
        room -= output.len() as u64;
        let output = String::from_utf8_lossy(&output);
        let opened = output.strip_prefix(END);
        pages.extend(opened.unwrap_or_default().split_terminator(END).map(String::from));
        let trouble = match status.map(|status| status.code().and_then(|code| u8::try_from(code).ok())) {
            _ if room == 0 => {
                // The cut may fall inside a figure.
                if let Some(last) = pages.last_mut() {
                    last.truncate(last.rfind(char::is_whitespace).unwrap_or(0));
                }
                "the PDF has too much text"
            }
            None => "the PDF took too long to read",
            Some(Some(0)) => return Ok((pages, None)),
            Some(Some(EXIT_DAMAGED)) => "the PDF is damaged",
            Some(Some(EXIT_ENCRYPTED)) => "the PDF is encrypted",
            Some(_) if opened.is_none() => "the PDF crashed its reader",
            Some(_) => {
                pages.push(FAILED.into());
                continue;
            }
        };
        return Ok((pages, Some(trouble)));
    }
}

/// How the child ended, or `None` if it met the deadline, and up to `room` bytes of what it wrote.
fn run_child(
    input: &mut File,
    skip: usize,
    deadline: Instant,
    room: u64,
) -> io::Result<(Option<ExitStatus>, Vec<u8>)> {
    input.rewind()?;
    let mut output = tempfile::tempfile()?;
    let mut child = Command::new(std::env::current_exe()?)
        .arg(ARGUMENT)
        .env_clear()
        .env(SKIP, skip.to_string())
        .stdin(input.try_clone()?)
        .stdout(output.try_clone()?)
        .stderr(Stdio::null())
        .spawn()?;
    let status = child.wait_timeout(deadline.saturating_duration_since(Instant::now()));
    let _ = child.kill();
    child.wait()?;
    let mut bytes = Vec::new();
    output.rewind()?;
    output.take(room).read_to_end(&mut bytes)?;
    Ok((status?, bytes))
}

pub fn child_main() -> ExitCode {
    for (resource, most) in
        [(libc::RLIMIT_CORE, 0), (libc::RLIMIT_DATA, MEMORY_BYTES), (libc::RLIMIT_FSIZE, OUTPUT_BYTES)]
    {
        // SAFETY: the pointer is valid for the call. It fails if a lower limit holds already, and for memory on macOS.
        unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) };
    }
    // Just after the parent's deadline, in case the parent is gone.
    die_after(TIME_LIMIT.as_secs() as u32 + 1);
    write_pages().map_or(ExitCode::FAILURE, ExitCode::from)
}

fn die_after(seconds: u32) {
    // SAFETY: takes and returns an integer.
    unsafe { libc::alarm(seconds) };
}

fn write_pages() -> io::Result<u8> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    // Loading decrypts a file that needs no password.
    let mut document = match Document::load_mem(&bytes) {
        Ok(document) if document.is_encrypted() => return Ok(EXIT_ENCRYPTED),
        Ok(document) if document.page_iter().next().is_some() => document,
        _ => return Ok(EXIT_DAMAGED),
    };
    drop_images(&mut document);
    mend_unicode_maps(&mut document);
    let pages = document.get_pages();
    let mut output = io::stdout().lock();
    let mut send =
        |text: &str| output.write_all(format!("{text}{END}").as_bytes()).and_then(|()| output.flush());
    send("")?;
    let skip = std::env::var(SKIP).ok().and_then(|count| count.parse().ok()).unwrap_or(0);
    for (number, id) in pages.into_iter().skip(skip) {
        die_after(PAGE_SECONDS);
        send(&page_text(&mut document, number, id))?;
    }
    Ok(0)
}

/// The extractor would run their pixels as drawing instructions.
fn drop_images(document: &mut Document) {
    for stream in document.objects.values_mut().filter_map(|object| object.as_stream_mut().ok()) {
        if stream.dict.get(b"Subtype").and_then(Object::as_name).is_ok_and(|name| name == b"Image") {
            stream.set_plain_content(Vec::new());
        }
    }
}

fn mend_unicode_maps(document: &mut Document) {
    let map_of = |font: &Object| font.as_dict().ok()?.get(b"ToUnicode").ok()?.as_reference().ok();
    for id in document.objects.values().filter_map(map_of).collect::<Vec<_>>() {
        if let Ok(stream) = document.get_object_mut(id).and_then(Object::as_stream_mut)
            && let Ok(Ok(map)) = stream.get_plain_content().map(String::from_utf8)
        {
            stream.set_plain_content(map.split_inclusive('\n').map(mend_range).collect::<String>().into());
        }
    }
}

/// The extractor panics on a range whose target is not one or two UTF-16 units. Ghostscript writes those
/// for mathematical symbols (half a unit, which means nothing) and for ligatures such as "ffi".
fn mend_range(line: &str) -> String {
    match line.split(['<', '>']).map(str::trim).collect::<Vec<_>>()[..] {
        ["", low, "", high, "", target, ""] if low == high && ![4, 8].contains(&target.len()) => {
            format!("<{low}><{high}>[<{}>]\n", if target.len() % 4 == 0 { target } else { "0000" })
        }
        _ => line.into(),
    }
}

fn page_text(document: &mut Document, number: u32, id: ObjectId) -> String {
    let mut layout = Layout::default();
    let whole = catch_unwind(AssertUnwindSafe(|| {
        keep_text_operations(document, id)
            .is_ok_and(|whole| pdf_extract::output_doc_page(document, &mut layout, number).is_ok() && whole)
    }));
    let mut text = close_thousands(&layout.text);
    // A few symbols without a Unicode meaning are normal; many mean a font that cannot be decoded.
    if !whole.unwrap_or(false) || layout.unknown * 20 > text.len() {
        text.push(FAILED);
    }
    text
}

/// The extractor panics on some colours and paths, and skips the text of `'` and `"`.
/// Returns whether all of the page's instructions could be parsed.
fn keep_text_operations(document: &mut Document, page: ObjectId) -> Result<bool, pdf_extract::Error> {
    let bytes = document.get_page_content(page)?;
    let strict = Content::decode_strict(&bytes);
    let whole = strict.is_ok();
    let mut operations = Vec::new();
    for mut operation in strict.or_else(|_| Content::decode(&bytes))?.operations {
        match operation.operator.as_str() {
            "'" | "\"" => {
                let text = operation.operands.pop().into_iter().collect();
                let spacing = ["Tw", "Tc"].into_iter().zip(operation.operands);
                operations.extend(spacing.map(|(name, value)| Operation::new(name, vec![value])));
                operations.extend([Operation::new("T*", Vec::new()), Operation::new("Tj", text)]);
            }
            "BT" | "ET" | "q" | "Q" | "cm" | "Do" => operations.push(operation),
            name if name.starts_with('T') => operations.push(operation),
            _ => {}
        }
    }
    let content = document.add_object(Stream::new(Default::default(), Content { operations }.encode()?));
    document.get_dictionary_mut(page)?.set("Contents", content);
    Ok(whole)
}

/// TeX sets `$1,200$` with a thin space after the comma.
fn close_thousands(text: &str) -> String {
    let mut pieces = text.split(THIN_SPACE);
    let mut closed = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let after_digit = closed.strip_suffix(',').is_some_and(|t| t.ends_with(|c: char| c.is_ascii_digit()));
        if !after_digit || piece.bytes().take_while(u8::is_ascii_digit).count() != 3 {
            closed.push(' ');
        }
        closed.push_str(piece);
    }
    closed
}

const THIN_SPACE: char = '\u{2009}';

/// Turns placed glyphs into words, lines and paragraphs, in the order in which they are drawn.
#[derive(Default)]
struct Layout {
    text: String,
    /// Where the last glyph ended, and its size.
    last: Option<(f64, f64, f64)>,
    line_start: f64,
    unknown: usize,
}

impl Layout {
    /// The distances are from the end of the last glyph, along and down the line, in units of the font size.
    fn separate(&mut self, along: f64, down: f64, indent: f64, next: char) {
        let before = self.text.chars().next_back().unwrap_or(' ');
        if down.abs() > 0.7 {
            self.text.truncate(self.text.trim_end().len());
            let stem = self.text.strip_suffix('-').filter(|stem| stem.ends_with(char::is_alphabetic));
            let sentence_ended = self.text.ends_with(['.', '?', '!', ':']);
            let apart = down > 1.6 || sentence_ended && (down < 0.0 || indent > 0.7);
            if stem.is_some() && next.is_lowercase() {
                self.text.pop();
            } else {
                self.text.push_str(if apart && !next.is_lowercase() { "\n\n" } else { "\n" });
            }
        } else if !before.is_whitespace() && !next.is_whitespace() {
            // An exponent or a footnote mark must not become one more digit of a figure.
            let raised = down.abs() > 0.2 && before.is_ascii_digit() && next.is_ascii_digit();
            if raised || !(-1.0..0.18).contains(&along) {
                self.text.push(' ');
            } else if along > 0.11 {
                self.text.push(THIN_SPACE);
            }
        }
    }
}

type Drawn = Result<(), OutputError>;

impl OutputDev for Layout {
    fn output_character(&mut self, at: &Transform, width: f64, _: f64, font_size: f64, glyph: &str) -> Drawn {
        let (x, y, size) = (at.m31, at.m32, (font_size * at.m21.hypot(at.m22)).abs());
        let mut letters = String::new();
        for letter in glyph.chars() {
            match letter {
                '\u{fb00}'..='\u{fb06}' => letters.extend(letter.nfkc()),
                _ if letter.is_whitespace() => letters.push(' '),
                _ if letter.is_control() => {}
                _ => letters.push(letter),
            }
        }
        self.unknown += usize::from(letters.is_empty());
        if let Some((last_x, last_y, last_size)) = self.last {
            let unit = size.max(last_size);
            let (sin, cos) = at.m12.atan2(at.m11).sin_cos();
            let (right, up) = ((x - last_x) / unit, (y - last_y) / unit);
            let (along, down) = (right * cos + up * sin, right * sin - up * cos);
            self.separate(along, down, (x - self.line_start) / unit, letters.chars().next().unwrap_or('?'));
            if down.abs() > 0.7 {
                self.line_start = x;
            }
        } else {
            self.line_start = x;
        }
        self.text.push_str(&letters);
        self.last = Some((x + width * font_size * at.m11, y + width * font_size * at.m12, size));
        Ok(())
    }

    fn begin_page(&mut self, _: u32, _: &MediaBox, _: Option<(f64, f64, f64, f64)>) -> Drawn {
        Ok(())
    }

    fn end_page(&mut self) -> Drawn {
        Ok(())
    }

    fn begin_word(&mut self) -> Drawn {
        Ok(())
    }

    fn end_word(&mut self) -> Drawn {
        Ok(())
    }

    fn end_line(&mut self) -> Drawn {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use pdf_extract::dictionary;

    use super::*;

    fn text_of(operations: &str) -> String {
        let mut document = Document::new();
        let content = format!("BT /F 10 Tf 12 TL 50 700 Td {operations} ET");
        let content = document.add_object(Stream::new(dictionary! {}, content.into()));
        let font = dictionary! {
            "Type" => "Font",
            "Subtype" => "Type1",
            "BaseFont" => "Times-Roman",
            "Encoding" => dictionary! { "Differences" => vec![1.into(), "fi".into()] },
        };
        let page = document.add_object(dictionary! {
            "Type" => "Page",
            "Contents" => content,
            "MediaBox" => [0, 0, 600, 800].map(Object::from).to_vec(),
            "Resources" => dictionary! { "Font" => dictionary! { "F" => font } },
        });
        let pages = document.add_object(dictionary! { "Type" => "Pages", "Kids" => vec![page.into()] });
        let root = document.add_object(dictionary! { "Pages" => pages });
        document.trailer.set("Root", root);
        page_text(&mut document, 1, page)
    }

    #[test]
    fn figures_stay_whole_and_apart() {
        assert_eq!(
            text_of("[(1,) -167 (200) -250 (3,) -167 (14,) -250 (159) -40 (.5)] TJ"),
            "1,200 3, 14, 159.5"
        );
        assert_eq!(text_of("(in 2020) Tj 4 Ts (3) Tj"), "in 2020 3");
    }

    #[test]
    fn words_lines_and_paragraphs() {
        let text = text_of(r"(A \001ne exam-) Tj (ple of 10-) ' (20.) '");
        assert_eq!(text, "A fine example of 10-\n20.");
        assert_eq!(text_of("(One.) Tj T* 0 0 (Two.) \""), "One.\n\nTwo.");
    }

    #[test]
    fn odd_ranges_are_mended() {
        assert_eq!(mend_range("<0c><0c><02>\n"), "<0c><0c>[<0000>]\n");
        assert_eq!(mend_range("<0e> <0e> <006600660069>\n"), "<0e><0e>[<006600660069>]\n");
        assert_eq!(mend_range("<41><5a><0041>\n"), "<41><5a><0041>\n");
    }

    #[test]
    fn a_failing_page_keeps_its_start_and_is_marked() {
        assert_eq!(text_of("/Missing cs (kept) Tj /Missing Do (lost) Tj"), format!("kept{FAILED}"));
    }
}
