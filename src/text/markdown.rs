//! Reading and writing the Markdown of a lab's files. Results are given by line, so that a writer can keep every
//! other line as it is.
//!
//! `pulldown-cmark` decides where code, comments, headings and list items begin and end. People indent loosely
//! and paste bullets from word processors, and strict Markdown would then drop a criterion without a word. So the
//! parser is shown a tidied copy of each line, and its offsets are mapped back to the lines as they were typed.

use std::borrow::Cow;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::pattern::re;
use super::strings::{one_line, printable};

/// A line with its number, from 1.
pub type Line<'a> = (usize, &'a str);

/// The indexes of the lines of each outermost block that `wanted` accepts, given the block's tag and its text.
fn block_lines(lines: &[&str], wanted: impl Fn(&Tag, &str) -> bool) -> Vec<Range<usize>> {
    let mut text = String::new();
    let mut line_starts = Vec::with_capacity(lines.len());
    for line in lines {
        line_starts.push(text.len());
        text.extend([line, "\n"]);
    }
    let line_at = |offset: usize| line_starts.partition_point(|start| *start <= offset) - 1;
    let mut blocks = Vec::new();
    let mut end_of_last = 0;
    for (event, span) in Parser::new(&text).into_offset_iter() {
        let source = &text[span.clone()];
        if span.end > end_of_last && matches!(&event, Event::Start(tag) if wanted(tag, source)) {
            // A block's span may take in white space that belongs to the lines around it.
            let first = line_at(span.end - source.trim_start().len());
            let last = line_at(span.start + source.trim_end().len());
            blocks.push(first..last + 1);
            end_of_last = span.end;
        }
    }
    blocks
}

/// The lines that are not in a code fence or a comment. A fence or a comment may have any indent.
pub fn prose(text: &str) -> Vec<Line<'_>> {
    let lines: Vec<Line> = (1..).zip(text.lines()).collect();
    if !["```", "~~~", "<!--"].iter().any(|mark| text.contains(mark)) {
        return lines;
    }
    let tidied: Vec<&str> = lines.iter().map(|(_, line)| delimiter(line).unwrap_or("x")).collect();
    let hidden = block_lines(&tidied, |tag, source| match tag {
        Tag::CodeBlock(_) => true,
        Tag::HtmlBlock => source.starts_with("<!--"),
        _ => false,
    });
    let mut prose = Vec::new();
    let mut next = 0;
    for block in hidden {
        prose.extend(&lines[next..block.start.max(next)]);
        next = block.end;
    }
    prose.extend(&lines[next..]);
    prose
}

/// The part of a line that could open or close a fence or a comment. The parser need not see any other words.
fn delimiter(line: &str) -> Option<&str> {
    let line = line.trim();
    if line.starts_with("```") || line.starts_with("~~~") {
        // People write on after a closing fence, where Markdown would leave the fence open to the end of the file.
        let mark = &line[..1];
        let words = line.trim_start_matches(mark);
        Some(if words.contains(mark) { "x" } else { &line[..line.len() - words.len()] })
    } else if line.starts_with("<!--") {
        Some(line)
    } else if line.contains("-->") {
        Some("-->")
    } else {
        None
    }
}

/// The level and the words of a heading that starts with `#`. Words that are all bold lose their stars.
pub fn heading(line: &str) -> Option<(usize, &str)> {
    let line = line.trim_start();
    if !line.starts_with('#') {
        return None;
    }
    let tidied = with_plain_spaces(line);
    let mut events = Parser::new(&tidied).into_offset_iter();
    let (Event::Start(Tag::Heading { level, .. }), _) = events.next()? else { return None };
    let words = events.take_while(|(event, _)| !matches!(event, Event::End(TagEnd::Heading(_))));
    let end = words.map(|(_, span)| span.end).max()?;
    let title = line.get(..end)?.trim_start_matches('#').trim();
    let bold = title.strip_prefix("**").and_then(|rest| rest.strip_suffix("**"));
    Some((level as usize, bold.unwrap_or(title)))
}

/// Replaces each no-break or wide space by as many plain ones as it has bytes, so that offsets stay the same.
fn with_plain_spaces(line: &str) -> Cow<'_, str> {
    if line.is_ascii() {
        return Cow::Borrowed(line);
    }
    let mut tidied = String::with_capacity(line.len());
    for c in line.chars() {
        if c.is_whitespace() {
            tidied.extend(std::iter::repeat_n(' ', c.len_utf8()));
        } else {
            tidied.push(c);
        }
    }
    Cow::Owned(tidied)
}

/// What follows a list marker. Beside Markdown's own markers, this takes typographic bullets and the digits of
/// any script. Four digits are a year.
pub fn unmarked(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let after_number = line.trim_start_matches(char::is_numeric);
    let number = &line[..line.len() - after_number.len()];
    let rest = if number.is_empty() {
        line.strip_prefix(|c| "-*+•–—·▪◦".contains(c))?
    } else {
        let rest = after_number.strip_prefix(['.', ')'])?;
        let is_digits = number.is_ascii() || re!(r"^\d+$").is_match(number);
        if !is_digits || number.chars().count() > 3 {
            return None;
        }
        rest
    };
    Some(rest.strip_prefix(char::is_whitespace)?.trim_start())
}

/// A list item's indent and words, without its check box.
pub fn item(line: &str) -> Option<(usize, &str)> {
    let words = unmarked(line)?;
    let unboxed = ["[ ]", "[x]", "[X]"]
        .iter()
        .find_map(|mark| words.strip_prefix(mark)?.strip_prefix(char::is_whitespace));
    Some((indent(line), unboxed.unwrap_or(words).trim()))
}

/// The outermost list items, each with its wrapped and nested lines.
pub fn items(lines: &[Line]) -> Vec<String> {
    let join = |block: Range<usize>| {
        let ((_, first), below) = lines[block].split_first()?;
        let below = below.iter().map(|(_, line)| line.trim()).filter(|line| !line.is_empty());
        Some([item(first)?.1].into_iter().chain(below).collect::<Vec<_>>().join(" "))
    };
    let blocks = block_lines(&list_outline(lines), |tag, _| *tag == Tag::Item);
    blocks.into_iter().filter_map(join).filter(|item| item.contains(char::is_alphanumeric)).collect()
}

/// The shape of each line, for the parser. Every list gets the same marker and starts at the margin, and no line is
/// indented so far that it would be code.
fn list_outline(lines: &[Line]) -> Vec<&'static str> {
    const ITEMS: [&str; 6] = ["- x", " - x", "  - x", "   - x", "    - x", "     - x"];
    const WORDS: [&str; 6] = ["x", " x", "  x", "   x", "    x", "     x"];
    let mut outline = Vec::with_capacity(lines.len());
    // The indent of the open list's outermost items.
    let mut margin = usize::MAX;
    for (_, line) in lines {
        let depth = indent(line).saturating_sub(margin).min(ITEMS.len() - 1);
        if line.trim().is_empty() {
            outline.push("");
        } else if item(line).is_some() {
            margin = margin.min(indent(line));
            outline.push(ITEMS[depth]);
        } else if depth < 2 && (outline.last() == Some(&"") || heading(line).is_some()) {
            // A heading or a new paragraph ends the list, and the next list has a margin of its own.
            margin = usize::MAX;
            outline.push("# x");
        } else {
            outline.push(WORDS[depth]);
        }
    }
    outline
}

/// The width of the white space that a line starts with. A tab counts as four.
pub fn indent(line: &str) -> usize {
    line.chars().take_while(|c| c.is_whitespace()).map(|c| if c == '\t' { 4 } else { 1 }).sum()
}

/// The cells of a line that starts with a bar. The parser cannot give these, since it knows a row only below a
/// table's head, and drops the cells that the head has no column for.
pub fn cells(line: &str) -> Option<Vec<&str>> {
    let inner = line.trim().strip_prefix('|')?;
    let mut escaped = false;
    let split = inner.strip_suffix('|').unwrap_or(inner).split(|c| {
        let bar = c == '|' && !escaped;
        escaped = c == '\\';
        bar
    });
    Some(split.map(str::trim).collect())
}

/// Whether this is the line between a table's head and its rows.
pub fn is_table_rule(line: &str) -> bool {
    line.trim_start().starts_with('|')
        && line.contains('-')
        && line.chars().all(|c| c.is_whitespace() || ":|-".contains(c))
}

/// The indexes of the lines under the first heading that `wanted` accepts, given its words in lower case.
pub fn section(text: &str, wanted: impl Fn(&str) -> bool) -> Option<Range<usize>> {
    let mut headings = prose(text).into_iter().filter_map(|(number, line)| Some((number, heading(line)?)));
    let (start, (level, _)) = headings.find(|(_, (_, title))| wanted(&title.to_lowercase()))?;
    let end = headings.find(|(_, (other, _))| *other <= level).map(|(number, _)| number - 1);
    Some(start..end.unwrap_or_else(|| text.lines().count()))
}

/// The text of the lines that [`section`] finds.
pub fn section_text(text: &str, wanted: impl Fn(&str) -> bool) -> Option<String> {
    let range = section(text, wanted)?;
    Some(text.lines().take(range.end).skip(range.start).collect::<Vec<_>>().join("\n").trim().to_owned())
}

/// Changes the lines of the section `title`, which is added at the end if there is none.
pub fn edit_section(text: &str, title: &str, edit: impl FnOnce(&mut Vec<String>)) -> String {
    let mut lines: Vec<String> = text.trim_end().lines().map(str::to_owned).collect();
    let range =
        section(text.trim_end(), |found| found.starts_with(&title.to_lowercase())).unwrap_or_else(|| {
            lines.extend([String::new(), format!("## {title}")]);
            lines.len()..lines.len()
        });
    let mut body: Vec<String> =
        lines[range.clone()].join("\n").trim_matches('\n').lines().map(Into::into).collect();
    edit(&mut body);
    lines.splice(range, [String::new()].into_iter().chain(body).chain([String::new()]));
    format!("{}\n", lines.join("\n").trim_end())
}

/// One line that shows as it was typed: no link, HTML, emphasis or table cell of its own.
pub fn escape(text: &str) -> String {
    re!(r"[\\`*\[\]<>|]|\b_|_\b").replace_all(&one_line(text), r"\$0").into_owned()
}

/// Undoes [`escape`].
pub fn unescape(line: &str) -> String {
    re!(r"\\([\\`*\[\]<>|_])").replace_all(line, "$1").into_owned()
}

/// A run of at least `fewest` backticks that is longer than any in the text.
fn ticks(text: &str, fewest: usize) -> String {
    "`".repeat(re!("`+").find_iter(text).map(|run| run.len() + 1).fold(fewest, usize::max))
}

/// A code block that nothing in the text can end.
pub fn fenced(text: &str) -> String {
    let fence = ticks(text, 3);
    format!("{fence}text\n{}\n{fence}", printable(text).trim_end())
}

/// What is inside a code block, or the text as it is if it is none.
pub fn unfenced(text: &str) -> String {
    let block = text.trim();
    let mut events = Parser::new(block).into_offset_iter();
    let Some((Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))), span)) = events.next() else {
        return text.to_owned();
    };
    if span.end < block.len() {
        return text.to_owned();
    }
    let mut code = String::new();
    for (event, _) in events {
        if let Event::Text(lines) = event {
            code.push_str(&lines);
        }
    }
    code.strip_suffix('\n').unwrap_or(&code).to_owned()
}

/// One line as inline code.
pub fn code(text: &str) -> String {
    let (ticks, gap) = (ticks(text, 1), if text.contains('`') { " " } else { "" });
    format!("{ticks}{gap}{text}{gap}{ticks}")
}

/// One line that may keep its links and emphasis, but holds no HTML and no image, and starts no block.
pub fn inline(text: &str) -> String {
    escape_html_and_images(&re!(r"^(?:#|```|~~~)").replace(&one_line(text), r"\$0"))
}

/// A document whose HTML and images show as text, and whose last code fence is closed.
pub fn escape_html_and_images(text: &str) -> String {
    escape_markup(text, false)
}

/// The same, for a document whose images the caller will check.
pub fn escape_html(text: &str) -> String {
    escape_markup(text, true)
}

fn escape_markup(text: &str, keeps_images: bool) -> String {
    let mut text = text.to_owned();
    // Escaping one tag can uncover another, so the parser is asked until it finds none.
    loop {
        let live = parser(&text).into_offset_iter().filter_map(|(event, span)| match event {
            Event::Start(Tag::Image { .. }) if !keeps_images => Some(span.start + 1),
            Event::InlineHtml(tag) if re!(r"^</?(?:br|sub|sup) ?/?>$").is_match(&tag) => None,
            Event::InlineHtml(_) | Event::Start(Tag::HtmlBlock) => Some(span.start + text[span].find('<')?),
            _ => None,
        });
        let mut places: Vec<usize> = live.collect();
        if places.is_empty() {
            break;
        }
        places.sort_unstable();
        places.into_iter().rev().for_each(|at| text.insert(at, '\\'));
    }
    let probe = format!("{text}\n\nend");
    let open =
        parser(&probe).into_offset_iter().last().filter(|(event, _)| *event == Event::End(TagEnd::CodeBlock));
    match open.and_then(|(_, span)| re!(r"`{3,}|~{3,}").find(&probe[span])) {
        Some(fence) => format!("{text}\n{}", fence.as_str()),
        None => text,
    }
}

/// The parser with the extensions that GitHub shows.
pub fn parser(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_TASKLISTS)
}

/// The words of some Markdown, without its markup. What only looks like markup stays, as in `Vec<String>`, `2*3*4`
/// and `__init__`.
pub fn plain(text: &str) -> String {
    words(text, |tag| re!(r"^<!--|^</?(?:br|sub|sup) ?/?>$").is_match(tag))
}

/// The same for a title that a person typed, in which a tag is what they ask about. Only a comment at its end goes.
pub fn plain_title(text: &str) -> String {
    words(text, |tag| tag.starts_with("<!--") && text.trim_end().ends_with(tag))
}

fn words(text: &str, is_markup: impl Fn(&str) -> bool) -> String {
    let is_in_word = |span: &Range<usize>| {
        text[..span.start].ends_with(|c: char| c.is_ascii_alphanumeric())
            || (text[span.clone()].starts_with("__") && !text[span.clone()].contains(' '))
    };
    let words = parser(text).into_offset_iter().map(|(event, span)| match event {
        Event::Text(words) | Event::Code(words) => words.into_string(),
        Event::InlineHtml(tag) if !is_markup(&tag) => tag.into_string(),
        Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) if is_in_word(&span) => {
            text[span][..1].into()
        }
        Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if is_in_word(&span) => text[span][..2].into(),
        Event::Start(Tag::TableCell) => " | ".into(),
        Event::SoftBreak
        | Event::HardBreak
        | Event::Start(Tag::Paragraph | Tag::Item | Tag::Heading { .. } | Tag::CodeBlock(_)) => " ".into(),
        _ => String::new(),
    });
    one_line(&words.collect::<String>())
}

/// Where the web addresses in a text are, linked or bare.
pub fn url_spans(text: &str) -> Vec<Range<usize>> {
    let found =
        re!(r#"https?://(?:\[[0-9a-f:]+\])?(?:[^\s<>()\[\]"`|，。；、（）「」【】]|\([^\s<>()]*\))+"#)
            .find_iter(text);
    found
        .map(|url| {
            url.start()
                ..url.start()
                    + url.as_str().trim_end_matches(['.', ',', ';', ':', '!', '?', '*', '\'', '”']).len()
        })
        .collect()
}

/// Each address once.
pub fn urls(text: &str) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    url_spans(text)
        .into_iter()
        .map(|span| &text[span])
        .filter(|url| seen.insert(*url))
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heading_in_a_fence_or_comment_starts_no_section() {
        let text = "# A\n```\n## B\n```\n<!--\n## B\n-->\n## b\nyes\n### c\nalso\n## D\nno\n";
        assert_eq!(section_text(text, |t| t == "b").as_deref(), Some("yes\n### c\nalso"));
    }

    #[test]
    fn a_fence_is_found_at_any_indent_and_inside_html() {
        let numbers = |text| prose(text).into_iter().map(|(number, _)| number).collect::<Vec<_>>();
        assert_eq!(numbers("- a\n  ```\nb\n  ```\nc"), [1, 5]);
        assert_eq!(numbers("<details>\n\t~~~\n```\n~~~\n</details>"), [1, 5]);
        assert_eq!(numbers("```sh\na\n``` (see above)\nb"), [4]);
        assert_eq!(numbers("````\n```\n````\n```a``` b\n<!-- c -->\nd --> e\n```\nf\n\n"), [4, 6]);
    }

    #[test]
    fn a_heading_keeps_its_words_as_typed() {
        for (line, expected) in [
            ("\t##\u{a0}**Run log** ##", Some((2, "Run log"))),
            (r"# \*C# `a`", Some((1, r"\*C# `a`"))),
            ("#hashtag", None),
            ("####### a", None),
        ] {
            assert_eq!(heading(line), expected, "{line}");
        }
    }

    #[test]
    fn a_loosely_typed_list_loses_no_item() {
        let cases: [(&str, &[&str]); 4] = [
            ("Intro\n2. a\n  - b\n3) [x] c\nwrapped", &["a - b", "c wrapped"]),
            ("\t• a\n\n\t\t\t\tmore\n\t•\u{a0}b\n\nEnd", &["a more", "b"]),
            ("- a\n\nGroup:\n        - b\n## H\ntext", &["a", "b"]),
            ("    - a\n- b\n - c\n   - d", &["a", "b", "c - d"]),
        ];
        for (text, expected) in cases {
            assert_eq!(items(&prose(text)), expected, "{text}");
        }
    }

    #[test]
    fn fenced_text_reads_back() {
        for text in ["", "a\n\n\tb", "```\n# c\n```", "\n  d"] {
            assert_eq!(unfenced(&fenced(text)), text);
        }
        assert_eq!(unfenced("```\na\n```\nb"), "```\na\n```\nb");
    }

    #[test]
    fn a_list_may_be_numbered_in_any_script() {
        assert_eq!(["12. a", "٣) a", "１. a"].map(item), [Some((0, "a")); 3]);
        assert_eq!(["2026. a", "1.5 a", "½. a"].map(item), [None; 3]);
    }

    #[test]
    fn editing_a_section_keeps_the_rest_and_adds_a_missing_one() {
        let add = |lines: &mut Vec<String>| lines.insert(0, "- new".into());
        assert_eq!(
            edit_section("## Log\n- old\n## Mine\nx\n", "Log", add),
            "## Log\n\n- new\n- old\n\n## Mine\nx\n"
        );
        assert_eq!(edit_section("text", "Log", add), "text\n\n## Log\n\n- new\n");
    }

    #[test]
    fn escaped_text_shows_as_typed() {
        let hostile = "a|b <img src=x> [l](http://x) *c* snake_case _d_";
        assert_eq!(plain(&escape(hostile)), hostile);
        assert_eq!(
            inline("# <b>x</b> ![i](u) [l](u) 1 < 2 `<T>`"),
            r"\# \<b>x\</b> !\[i](u) [l](u) 1 < 2 `<T>`"
        );
    }

    #[test]
    fn no_escape_or_fence_lets_markup_through() {
        for hostile in [
            r"\\<img src=x>",
            r"\`<img src=x>\`",
            "<div>\n<script>x</script>",
            "<!-- <b> -->",
            "![![a](b)](c)",
        ] {
            let live = |event: Event| {
                matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }))
            };
            assert!(!parser(&escape_html_and_images(hostile)).any(live), "{hostile}");
        }
        assert_eq!(escape_html_and_images("````\n<b>"), "````\n<b>\n````");
    }

    #[test]
    fn urls_end_before_punctuation() {
        assert_eq!(
            urls("[a](https://a.org/x_(y)), http://b.org/p."),
            ["https://a.org/x_(y)", "http://b.org/p"]
        );
    }
}
