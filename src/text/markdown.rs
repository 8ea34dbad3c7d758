//! The outline of a Markdown file, read line by line so that a writer can keep every other line as it is.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{one_line, re};

/// A line with its number, from 1.
pub type Line<'a> = (usize, &'a str);

/// The lines that are not in a code fence or a comment.
pub fn prose(text: &str) -> Vec<Line<'_>> {
    let mut closer: Option<&str> = None;
    let mut lines = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let bare = line.trim();
        match closer {
            Some(end) => closer = closer.filter(|_| !bare.starts_with(end) && !bare.ends_with(end)),
            None if bare.starts_with("<!--") => closer = (!bare.contains("-->")).then_some("-->"),
            None if !bare.starts_with(['`', '~']) => lines.push((index + 1, line)),
            None => match re!(r"^(`{3,})[^`]*$|^(~{3,})[^~]*$")
                .captures(bare)
                .and_then(|found| found.get(1).or(found.get(2)))
            {
                Some(fence) => closer = Some(fence.as_str()),
                None => lines.push((index + 1, line)),
            },
        }
    }
    lines
}

/// A heading's level and words.
pub fn heading(line: &str) -> Option<(usize, &str)> {
    let line = line.trim_start();
    let rest = line.trim_start_matches('#');
    let level = Some(line.len() - rest.len()).filter(|level| (1..=6).contains(level))?;
    let title = rest.strip_prefix(char::is_whitespace)?.trim();
    let title = title.trim_end_matches('#').strip_suffix(char::is_whitespace).map_or(title, str::trim_end);
    let bold = title.strip_prefix("**").and_then(|rest| rest.strip_suffix("**"));
    Some((level, bold.unwrap_or(title)))
}

/// What follows a list marker of any kind.
pub fn unmarked(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let rest = if line.starts_with(char::is_numeric) {
        re!(r"^\d{1,3}[.)]").find(line).map(|number| &line[number.end()..])
    } else {
        line.strip_prefix(|c| "-*+•–—·▪◦".contains(c))
    };
    Some(rest?.strip_prefix(char::is_whitespace)?.trim_start())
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
    let mut items: Vec<String> = Vec::new();
    let mut open: Option<usize> = None;
    let mut after_blank = false;
    for (_, line) in lines {
        let inside = open.is_some_and(|outer| indent(line) > outer + 1);
        match (item(line), items.last_mut()) {
            _ if line.trim().is_empty() => {}
            (Some((depth, words)), _) if !inside => {
                open = Some(depth);
                items.push(words.to_owned());
            }
            (_, Some(last)) if inside || (open.is_some() && !after_blank && heading(line).is_none()) => {
                last.extend([" ", line.trim()]);
            }
            _ => open = None,
        }
        after_blank = line.trim().is_empty();
    }
    items.retain(|item| item.contains(char::is_alphanumeric));
    items
}

pub fn indent(line: &str) -> usize {
    line.chars().take_while(|c| c.is_whitespace()).map(|c| if c == '\t' { 4 } else { 1 }).sum()
}

/// The cells of a table row.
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

pub fn is_table_rule(line: &str) -> bool {
    re!(r"^\s*\|[\s:|-]*-[\s:|-]*$").is_match(line)
}

/// The indexes of the lines under the first heading that `wanted` accepts, given its words in lower case.
pub fn section(text: &str, wanted: impl Fn(&str) -> bool) -> Option<Range<usize>> {
    let mut headings = prose(text).into_iter().filter_map(|(number, line)| Some((number, heading(line)?)));
    let (start, (level, _)) = headings.find(|(_, (_, title))| wanted(&title.to_lowercase()))?;
    let end = headings.find(|(_, (other, _))| *other <= level).map(|(number, _)| number - 1);
    Some(start..end.unwrap_or_else(|| text.lines().count()))
}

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

fn ticks(text: &str, fewest: usize) -> String {
    "`".repeat(re!("`+").find_iter(text).map(|run| run.len() + 1).fold(fewest, usize::max))
}

/// A code block that nothing in the text can end.
pub fn fenced(text: &str) -> String {
    let fence = ticks(text, 3);
    format!("{fence}text\n{}\n{fence}", super::printable(text).trim_end())
}

/// What is inside a code block, or the text as it is if it is none.
pub fn unfenced(text: &str) -> String {
    re!(r"(?s)^`{3,}\w*\n(.*?)\n`{3,}$")
        .captures(text.trim())
        .map_or(text, |found| found.get(1).map_or("", |inner| inner.as_str()))
        .to_owned()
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
    let mut text = text.to_owned();
    // Escaping one tag can uncover another, so the parser is asked until it finds none.
    loop {
        let live = parser(&text).into_offset_iter().filter_map(|(event, span)| match event {
            Event::Start(Tag::Image { .. }) => Some(span.start + 1),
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

pub fn parser(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_TASKLISTS)
}

/// The words of some Markdown, without its markup.
pub fn plain(text: &str) -> String {
    let words = parser(text).map(|event| match event {
        Event::Text(words) | Event::Code(words) => words.into_string(),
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
