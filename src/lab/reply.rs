//! The commands in a comment on one of the lab's issues, and which of them fit a notice.

use pulldown_cmark::{Event, Parser, Tag as Markup};

use super::notice::Notice;
use super::tag::NoticeKind;
use crate::text::{self, re};

/// A line that starts with a slash and a word, with the rest of its paragraph.
#[derive(Debug, PartialEq)]
pub struct ReplyCommand {
    pub verb: String,
    pub words: String,
}

/// Only a paragraph of the comment's own counts: none in a quotation, a list, a code block or HTML.
pub fn commands(comment: &str) -> Vec<ReplyCommand> {
    let mut commands = Vec::new();
    let (mut depth, mut html_depth) = (0, 0_usize);
    let mut line_starts = Vec::new();
    let mut is_at_line_start = false;
    for (event, span) in Parser::new(comment).into_offset_iter() {
        let was_at_line_start = std::mem::take(&mut is_at_line_start);
        match event {
            Event::Start(markup) => {
                // The dashes above an email's signature turn its last paragraph into a heading.
                let is_underlined =
                    matches!(markup, Markup::Heading { .. }) && !comment[span].starts_with('#');
                is_at_line_start = depth == 0 && (markup == Markup::Paragraph || is_underlined);
                depth += 1;
            }
            Event::End(_) => {
                depth -= 1;
                if depth == 0 {
                    commands.extend(commands_at(&std::mem::take(&mut line_starts), &comment[..span.end]));
                }
            }
            Event::SoftBreak | Event::HardBreak => is_at_line_start = depth == 1,
            Event::Text(_) if was_at_line_start && html_depth == 0 => line_starts.push(span.start),
            // A blank line ends a block of HTML for the parser, but not for a reader.
            Event::Html(html) | Event::InlineHtml(html) => {
                for tag in re!(r"(?i)<(/?)(?:blockquote|pre|code|details)\b").captures_iter(&html) {
                    html_depth =
                        if tag[1].is_empty() { html_depth + 1 } else { html_depth.saturating_sub(1) };
                }
            }
            _ => {}
        }
    }
    commands
}

/// `comment` ends where the paragraph does, whose lines start at `line_starts`.
fn commands_at(line_starts: &[usize], comment: &str) -> Vec<ReplyCommand> {
    let is_escaped = |start: usize| comment[..start].ends_with('\\');
    let verb = |start: &usize| {
        re!(r"^/([A-Za-z][A-Za-z-]*)[:,.]?(?:\s|$)")
            .captures(&comment[*start..])
            .filter(|_| !is_escaped(*start))
    };
    let found: Vec<_> = line_starts.iter().filter_map(|start| Some((*start, verb(start)?))).collect();
    let ends = found.iter().skip(1).map(|(start, _)| *start).chain([comment.len()]);
    let command = |((start, verb), end): (&(usize, regex::Captures), usize)| ReplyCommand {
        verb: verb[1].to_lowercase(),
        words: text::one_line(
            &re!(r"(?s)<!--.*?-->|(?:^|\n)[-=]+\s*$").replace_all(&comment[start + verb[0].len()..end], ""),
        ),
    };
    found.iter().zip(ends).map(command).collect()
}

pub const FOR_WORK: &str = "/say what to do differently\n/pause\n/drop why";
pub const FOR_A_REPORT: &str = "/ask a question\n/revise what to change\n/refresh";
pub const FOR_AN_AUDIT: &str = "/fine N\n/wince N what is wrong with it";

/// The replies that fit a notice, one on each line. `has_report` is for a problem with a checked report.
pub fn fitting(notice: &Notice, has_report: bool) -> Option<&'static str> {
    match (notice.kind, notice.problem.is_some()) {
        (NoticeKind::Audit, _) => Some(FOR_AN_AUDIT),
        (_, false) => None,
        (NoticeKind::Blocked, true) => {
            Some("/say what to do differently\n/unblock\n/accept why the verdict is wrong\n/drop why")
        }
        (NoticeKind::Paused, true) => Some("/resume\n/say what to do differently\n/drop why"),
        (NoticeKind::Result, true) => has_report.then_some(FOR_A_REPORT),
        (NoticeKind::Error | NoticeKind::News | NoticeKind::Digest, true) => Some(FOR_WORK),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(comment: &str) -> Vec<String> {
        commands(comment).iter().map(|it| format!("{}|{}", it.verb, it.words)).collect()
    }

    #[test]
    fn a_command_takes_the_rest_of_its_paragraph() {
        let comment =
            "Thanks!\r\n/Say use *2023*\r\nfigures\r\n/unblock\r\n\r\nSent from my phone\r\n\r\n> /drop";
        assert_eq!(read(comment), ["say|use *2023* figures", "unblock|"]);
        assert_eq!(read("/say this\n> and not that"), ["say|this"]);
        assert_eq!(read("/say a <!-- unseen --> b\n-- \nMy name"), ["say|a b"]);
        assert_eq!(read("/unblock\n---"), ["unblock|"]);
    }

    #[test]
    fn quotations_code_and_paths_are_no_commands() {
        let comments = [
            "> /drop",
            "> They wrote\n/drop",
            "```\n/drop\n```",
            "    /drop",
            "`/drop`",
            "`a\n/drop`",
            "- /drop",
            "# /drop",
            "\\/drop",
            "<!--\n/drop\n-->",
            "<blockquote>\n\n/drop\n\n</blockquote>",
            "Please do not /drop it",
            "/usr/bin/python is missing",
        ];
        for comment in comments {
            assert_eq!(read(comment), [""; 0], "{comment}");
        }
    }
}
