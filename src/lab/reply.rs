//! The commands in a comment on one of the lab's issues, and which of them fit a notice.

use pulldown_cmark::{Event, Parser, Tag as Markup, TagEnd};

use super::notice::Notice;
use super::tag::NoticeKind;
use crate::text::{self, re};

pub const VERBS: [&str; 10] =
    ["say", "unblock", "accept", "ask", "revise", "refresh", "pause", "resume", "stop", "drop"];
pub const AUDIT_VERBS: [&str; 5] = ["fine", "wince", "check", "no-check", "reopen"];

/// A line that starts with a slash and a word, with the rest of its paragraph and any list that belongs to it.
#[derive(Debug, PartialEq)]
pub struct ReplyCommand {
    pub verb: String,
    pub words: String,
}

impl ReplyCommand {
    /// Whether its words are those that a notice shows in place of the person's own.
    pub fn is_example(&self) -> bool {
        let without_number = |words: &str| re!(r"^(?:N|#?\d+)(?: |$)").replace(words, "").into_owned();
        let words = without_number(&self.words);
        let is_copy = |example: &str| {
            let (verb, stand_in) = example.split_once(' ').unwrap_or((example, ""));
            verb[1..] == self.verb && without_number(stand_in) == words
        };
        let all = [FOR_WORK, FOR_A_BLOCK, FOR_A_PAUSE, FOR_A_REPORT, FOR_AN_AUDIT, FOR_A_WINCE];
        !words.is_empty() && all.iter().flat_map(|replies| replies.lines()).any(is_copy)
    }
}

/// Only a paragraph of the comment's own counts: none in a quotation, a list, a code block or HTML.
pub fn commands(comment: &str) -> Vec<ReplyCommand> {
    let comment = above_quoted_mail(comment);
    let mut commands: Vec<ReplyCommand> = Vec::new();
    let (mut depth, mut html_depth) = (0, 0_usize);
    let mut line_starts = Vec::new();
    let mut is_at_line_start = false;
    // Whether the last block ended in a command, whose words the next block may carry on.
    let mut follows_command = false;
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
            Event::End(block) if depth == 1 => {
                depth = 0;
                let found = commands_at(&std::mem::take(&mut line_starts), &comment[..span.end]);
                if let Some(last) = commands.last_mut().filter(|_| follows_command && found.is_empty()) {
                    let is_announced = last.words.ends_with(':') && block == TagEnd::Paragraph;
                    if is_announced || matches!(block, TagEnd::List(_)) {
                        last.words =
                            format!("{} {}", last.words, own_words(&comment[span])).trim().to_owned();
                    }
                }
                follows_command = !found.is_empty();
                commands.extend(found);
            }
            Event::End(_) => depth -= 1,
            Event::SoftBreak | Event::HardBreak => is_at_line_start = depth == 1,
            Event::Text(_) if was_at_line_start && html_depth == 0 => line_starts.push(span.start),
            // A blank line ends a block of HTML for the parser, but not for a reader.
            Event::Html(html) | Event::InlineHtml(html) => {
                html_depth = quoting_depth_after(&html, html_depth)
            }
            _ => {}
        }
    }
    commands
}

/// The first verb that the comment's own words name with its slash, as "Ok /pause" does, but that none of its commands has.
pub fn misplaced_verb(comment: &str, commands: &[ReplyCommand]) -> Option<&'static str> {
    let mut quoted_depth = 0_usize;
    let mut own = String::new();
    for event in Parser::new(above_quoted_mail(comment)) {
        match event {
            Event::Start(Markup::BlockQuote(_) | Markup::CodeBlock(_)) => quoted_depth += 1,
            Event::End(TagEnd::BlockQuote(_) | TagEnd::CodeBlock) => {
                quoted_depth = quoted_depth.saturating_sub(1)
            }
            Event::Html(html) | Event::InlineHtml(html) => {
                quoted_depth = quoting_depth_after(&html, quoted_depth)
            }
            Event::Text(words) | Event::Code(words) if quoted_depth == 0 => own.push_str(&words),
            _ => own.push(' '),
        }
    }
    // Each piece is a whole path or address, so that a part of one is not taken for a verb.
    re!(r"[\w/-]+(?:\.[\w/-]+)*").find_iter(&own).find_map(|piece| {
        let word = piece.as_str().strip_prefix('/')?;
        let verb = VERBS.into_iter().chain(AUDIT_VERBS).find(|verb| verb.eq_ignore_ascii_case(word))?;
        commands.iter().all(|command| command.verb != verb).then_some(verb)
    })
}

/// How many elements that quote are open after this HTML, if `depth` were open before it.
fn quoting_depth_after(html: &str, depth: usize) -> usize {
    let tags = re!(r"(?i)<(/?)(?:blockquote|pre|code|details)\b").captures_iter(html);
    tags.fold(depth, |depth, tag| if tag[1].is_empty() { depth + 1 } else { depth.saturating_sub(1) })
}

/// Some mail programs quote the notice, with its examples, below a rule or a header and without any `>`.
fn above_quoted_mail(comment: &str) -> &str {
    let start = re!(
        r"(?mi)^(?:_{8,}\s*$|-{2,} ?(?:original|forwarded) message|\**From:.*\n\**(?:Sent|Date):|You can reply with:)"
    );
    start.find(comment).map_or(comment, |found| &comment[..found.start()])
}

/// On one line, without what a reader does not see, and without a signature or the line that introduces a quotation.
fn own_words(text: &str) -> String {
    let others = re!(
        r"(?i)<!--(?s:.*?)-->|(?:^|\n)[-=]+\s*$|\n(?:sent from my |get outlook for |on .*(?:\n.*)?wrote:[ \r]*(?:\n|$)|(?:thanks|thank you|cheers|(?:best|kind) regards|regards|best),[ \r]*\n)(?s:.*)"
    );
    text::one_line(&others.replace_all(text, ""))
}

/// `comment` ends where the paragraph does, whose lines start at `line_starts`.
fn commands_at(line_starts: &[usize], comment: &str) -> Vec<ReplyCommand> {
    let is_escaped = |start: usize| comment[..start].ends_with('\\');
    let verb = |start: &usize| {
        re!(r"^\u{a0}*/([A-Za-z][A-Za-z-]*)[:,.!?]*(?:\s|$)")
            .captures(&comment[*start..])
            .filter(|_| !is_escaped(*start))
    };
    let found: Vec<_> = line_starts.iter().filter_map(|start| Some((*start, verb(start)?))).collect();
    let ends = found.iter().skip(1).map(|(start, _)| *start).chain([comment.len()]);
    let command = |((start, verb), end): (&(usize, regex::Captures), usize)| ReplyCommand {
        verb: verb[1].to_lowercase(),
        words: own_words(&comment[start + verb[0].trim_end().len()..end]),
    };
    found.iter().zip(ends).map(command).collect()
}

pub const FOR_WORK: &str = "/say what to do differently\n/pause\n/drop why";
const FOR_A_BLOCK: &str =
    "/say what to do differently\n/unblock\n/accept why the verdict is wrong\n/drop why";
const FOR_A_PAUSE: &str = "/resume\n/say what to do differently\n/drop why";
pub const FOR_A_REPORT: &str = "/ask a question\n/revise what to change\n/refresh";
pub const FOR_AN_AUDIT: &str = "/fine N\n/wince N what is wrong with it";
pub const FOR_A_WINCE: &str = "/check N\n/check N your own wording\n/no-check N\n/reopen N";

/// The replies that fit a notice, one on each line. `has_report` is for a problem with a checked report.
pub fn fitting(notice: &Notice, has_report: bool) -> Option<&'static str> {
    match (notice.kind, notice.problem.is_some()) {
        (NoticeKind::Audit, _) => Some(FOR_AN_AUDIT),
        (_, false) => None,
        (NoticeKind::Blocked, true) => Some(FOR_A_BLOCK),
        (NoticeKind::Paused, true) => Some(FOR_A_PAUSE),
        (NoticeKind::Result, true) => has_report.then_some(FOR_A_REPORT),
        (NoticeKind::Error | NoticeKind::News | NoticeKind::Digest, true) => Some(FOR_WORK),
    }
}

/// A text that names commands of the terminal, with the replies that do the same.
pub fn with_replies_for_commands(text: &str) -> String {
    let command =
        re!(r#"`unstuck (say|ask|revise|refresh|unblock|accept|resume|drop)(?: [^\s`"]+)?( [^`]*)?`"#);
    command.replace_all(text, "/$1$2").replace("Run `unstuck audit`, or", "Reply here, or")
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
    fn a_list_or_what_a_colon_announces_belongs_to_the_command() {
        assert_eq!(read("/say Use these\n- Ford 15\n- Kia 12\n\nBye"), ["say|Use these - Ford 15 - Kia 12"]);
        assert_eq!(read("/say Use:\n\n| a |\n| 1 |\n\nBye"), ["say|Use: | a | | 1 |"]);
        assert_eq!(read("/say Use:\n\n/pause"), ["say|Use:", "pause|"]);
        assert_eq!(read("/say Use:\n\n> theirs\n\n- mine"), ["say|Use:"]);
    }

    #[test]
    fn what_a_phone_or_a_mail_program_adds_is_left_out() {
        let quoted = "You can reply with:\n\n/unblock\n/drop why";
        let endings = [
            format!("\n\n________________________________\nVon: lab\n\n/drop\n\n{quoted}"),
            format!("\r\n\r\nFrom: lab\r\nSent: Wednesday\r\n\r\n/drop\r\n{quoted}"),
            format!("\n\nAm Mittwoch schrieb lab:\n\n{quoted}"),
            "\n-----Original Message-----\n/drop".into(),
            "\r\nThanks,\r\nMe\r\nSent from my iPhone".into(),
            "\nOn Wed, 30 Dec, lab <n@example.invalid>\nwrote:\n> /drop".into(),
        ];
        for ending in endings {
            assert_eq!(read(&format!("/say this{ending}")), ["say|this"], "{ending}");
        }
        assert_eq!(read("\u{a0}/Resume!\nSent from my phone"), ["resume|"]);
        assert_eq!(read("On Wed, lab wrote:\n> You can reply with:\n\n/unblock"), ["unblock|"]);
        let is_example = |comment| commands(comment)[0].is_example();
        assert!(["/drop why", "/check 1 your own wording"].into_iter().all(is_example));
        assert!(!["/drop why not", "/pause", "/check 1"].into_iter().any(is_example));
        assert_eq!(
            read("/ask A\nOn page 3 you wrote: 12\nFrom: B\nTo: C"),
            ["ask|A On page 3 you wrote: 12 From: B To: C"]
        );
    }

    #[test]
    fn a_verb_is_misplaced_only_in_the_writers_own_words() {
        let misplaced = |comment| misplaced_verb(comment, &commands(comment));
        let near_misses = [
            "Ok /pause",
            "`/pause`",
            "- /pause",
            "**/Pause**",
            "> /drop\n\nYes, “/pause”.",
            "/pause🙏",
            "/pause; thanks",
            "Ok,/pause…",
            "<img src=a>\n\nOk /pause",
            "/say Use 2026 prices\n\nOk /pause",
        ];
        for comment in near_misses {
            assert_eq!(misplaced(comment), Some("pause"), "{comment}");
        }
        let others = [
            "/pause",
            "> Ok /pause",
            "See https://example.invalid/pause and /pause.md",
            "```\n/pause\n```",
            "<blockquote>\n\n/pause\n\n</blockquote>",
            "Thanks\n\nYou can reply with:\n\n`/pause`",
            "It is start/pause, as in /pause/index.html and /tmp",
        ];
        for comment in others {
            assert_eq!(misplaced(comment), None, "{comment}");
        }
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
