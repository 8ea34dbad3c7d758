//! A report's list of sources, however it is laid out, and the labels by which the text cites its entries.

use std::collections::HashMap;

use super::blocks::{Block, TextSpan};
use crate::evidence::figure::{Figure, Unit};
use crate::text::{self, re};

/// Opens the target of a reference that has no address, such as a book.
pub const UNLINKED: &str = "unlinked:";

#[derive(Default)]
pub struct References {
    /// Targets by label: `3`, `^note` or `Smith 2021`.
    pub labels: HashMap<String, Vec<String>>,
    pub entries: Vec<TextSpan>,
}

fn is_title(line: &str) -> bool {
    re!(concat!(
        r"(?i)^[\W\d]*(?:[一二三四五六七八九十]+、)?(?:(?:key|main|data|selected|cited|list of) )?",
        r"(?:sources?|references?|reference list|bibliograph\w+|citations|(?:works|literature|sources) (?:cited|consulted)|(?:foot|end)notes|",
        r"quellen\w*|literatur\w*|einzelnachweise|références|referenzen|refer[eê]ncias(?: bibliográficas)?|bibliograf\w+|fuentes|fontes|fonti|riferimenti|",
        r"obras citadas|sources des citations|bronnen|referenties|källor|referenser|kilder|lähteet|źródła|kaynak(?:ça|lar)|",
        r"источники|(?:список )?литератур\w|参考(?:文献|资料|資料|来源|链接)|參考(?:文獻|資料)|引用(?:文献|来源|的著作)|(?:资料|数据)?来源|出典|참고\s?(?:문헌|자료)|출처|المراجع|المصادر)",
        r"(?: (?:and|&) (?:notes|sources|references|further reading|data))?\W*$"
    ))
    .is_match(line)
}

/// The number that opens an entry: `[3]`, `[S3]`, `【3】`, `3.` or `3)`.
fn number_of(line: &str, in_list: bool) -> Option<String> {
    let found = re!(
        r"^\s*(?:[\[［【](?:[A-Z]|(?i:source|ref\.?) )?([0-9]+)[\]］】]|\(?([0-9]{1,3})(?:[.)]\s|、| \p{Lu}))"
    )
    .captures(line)?;
    Some(found.get(1).or(found.get(2).filter(|_| in_list))?.as_str().to_owned())
}

/// Whether a line without a number is written as an entry is, and not as a statement.
fn looks_like_an_entry(line: &TextSpan) -> bool {
    let by_author = re!(
        r"^\W*\pL[^%$€£]{0,300}?\((?:(?:19|20)\d\d[a-z]?|n\.d\.)(?:,[^)]*)?\)[.:]|^\W*\p{Lu}[\pL'’-]+, \p{Lu}\pL*\."
    );
    by_author.is_match(&line.text)
        || (!line.citations.is_empty() && !line.masked_text.contains(|c: char| c.is_alphanumeric()))
}

impl References {
    /// Takes the list of sources and the footnotes out of a report's blocks.
    pub fn take(blocks: &mut Vec<Block>) -> Self {
        let (mut references, mut in_list) = (Self::default(), false);
        let mut taken_before = 0;
        for block in with_their_addresses(std::mem::take(blocks)) {
            match block {
                Block::Heading(ref text_span) => {
                    in_list = is_title(&text_span.text);
                    taken_before = references.entries.len();
                    blocks.push(block);
                }
                Block::Paragraph(text_span) => {
                    let rest = references.take_from(&text_span, &mut in_list);
                    // Prose may introduce a list. After its entries, prose ends it.
                    if rest.as_ref().is_some_and(|rest| rest.text == text_span.text)
                        && references.entries.len() > taken_before
                    {
                        in_list = false;
                        taken_before = references.entries.len();
                    }
                    blocks.extend(rest.map(Block::Paragraph));
                }
                Block::Footnote(label, text_span) => references.add(Some(format!("^{label}")), text_span),
                Block::Item(number, text_span)
                    if (in_list && (number.is_some() || !states_a_figure(&text_span)))
                        || number_of(&text_span.text, false).is_some()
                        || (number.is_some() && is_only_a_link(&text_span)) =>
                {
                    references.add(
                        number_of(&text_span.text, true).or(number.map(|number| number.to_string())),
                        text_span,
                    );
                }
                Block::Table(rows) if in_list && !is_of_figures(&rows) => {
                    for row in rows.iter().skip(1) {
                        let number = row.first().and_then(|cell| re!(r"\d+").find(&cell.text));
                        references
                            .add(number.map(|number| number.as_str().to_owned()), super::tables::join(row).0);
                    }
                }
                other => blocks.push(other),
            }
        }
        // Without a title nothing shows that a numbered list is one of sources. Marks may still point into it.
        if references.labels.is_empty() {
            for block in blocks.iter() {
                if let Block::Item(Some(number), text_span) = block
                    && !text_span.citations.is_empty()
                {
                    references.labels.insert(number.to_string(), text_span.targets());
                }
            }
        }
        references
    }

    /// Markdown runs the lines of a list without markers into one paragraph, often with the list's title. Gives
    /// back what comes before the list.
    fn take_from(&mut self, paragraph: &TextSpan, in_list: &mut bool) -> Option<TextSpan> {
        let lines: Vec<TextSpan> = paragraph.split_lines().iter().flat_map(split_at_numbers).collect();
        let starts_entry = |line: &TextSpan, in_list: bool| {
            number_of(&line.text, in_list).is_some() || (in_list && looks_like_an_entry(line))
        };
        // "Source:" with a link on the next line is a note on the table above.
        let opens_list = |at: usize| {
            is_title(&lines[at].text)
                && lines.get(at + 1).is_none_or(|next| {
                    number_of(&next.text, true).is_some()
                        || (!lines[at].text.contains(':') && looks_like_an_entry(next))
                })
        };
        let title = (0..lines.len()).find(|at| opens_list(*at));
        let is_linked = !paragraph.citations.is_empty();
        let first = match title {
            Some(title) => title + 1,
            None if lines.first().is_some_and(|line| starts_entry(line, *in_list))
                && (*in_list || is_linked) =>
            {
                0
            }
            None => return Some(paragraph.clone()),
        };
        *in_list |= title.is_some();
        let mut entries: Vec<TextSpan> = Vec::new();
        for line in lines[first..].iter().cloned() {
            match entries.last_mut() {
                // A long entry goes on over several lines, and its address often has one to itself.
                Some(last)
                    if !starts_entry(&line, true) || (last.citations.is_empty() && is_only_a_link(&line)) =>
                {
                    _ = last.append("", &line)
                }
                _ => entries.push(line),
            }
        }
        for entry in entries {
            self.add(number_of(&entry.text, true), entry);
        }
        let body: usize = lines[..title.unwrap_or(0)].iter().map(|line| line.text.len()).sum();
        (body > 0).then(|| paragraph.slice(0..body))
    }

    fn add(&mut self, label: Option<String>, mut entry: TextSpan) {
        entry.citations.retain(|(_, target)| !target.starts_with('^'));
        let mut targets = entry.targets();
        if targets.is_empty() {
            targets.push(format!("{UNLINKED}{}", text::clip(entry.text.trim(), 80)));
        }
        // Some tools list a page once, under all the numbers that cite it.
        let opening = re!(r"^\s*(?:\[\d+\]\s*)+").find(&entry.text).map_or("", |marks| marks.as_str());
        let further = re!(r"\d+").find_iter(opening).skip(1).map(|number| number.as_str().to_owned());
        for label in label.into_iter().chain(further) {
            self.labels.entry(label).or_default().extend(targets.iter().cloned());
        }
        if let Some(found) = re!(r"^[\W\d]*(\pL.*?)\b((?:19|20)\d\d|n\.d\.)").captures(&entry.text) {
            let names = re!(r"\p{Lu}[\pL'’-]+|\p{Han}+").find_iter(&found[1]).take(8);
            let mut names: Vec<String> = names.map(|name| name.as_str().to_owned()).collect();
            // An organisation is often cited by its initials.
            names.push(names.iter().filter_map(|name| name.chars().next()).collect());
            for (index, name) in names.iter().enumerate() {
                let cited = self.labels.entry(format!("{} {}", name, &found[2])).or_default();
                // A later name stands in only where no work has it as its first.
                if index == 0 || cited.is_empty() {
                    cited.extend(targets.iter().cloned());
                }
            }
        }
        self.entries.push(entry);
    }
}

/// A bullet under "Sources" may be a statement with its link, which is then checked like any other.
fn states_a_figure(item: &TextSpan) -> bool {
    let is_a_quantity = |figure: &Figure| {
        matches!(figure.unit, Unit::Percent | Unit::Money(_))
            || item.masked_text[figure.span.clone()].contains(',')
    };
    !looks_like_an_entry(item) && item.figures().iter().any(is_a_quantity)
}

/// Whether a table under the heading of the sources holds data, and so does not list them.
fn is_of_figures(rows: &[Vec<TextSpan>]) -> bool {
    let is_a_quantity = |cell: &TextSpan| {
        !cell.text.contains(char::is_alphabetic) && cell.figures().iter().any(|figure| !figure.is_date())
    };
    let body = || rows.iter().skip(1);
    body().flatten().all(|cell| cell.citations.is_empty())
        && body().any(|row| row.iter().skip(1).any(is_a_quantity))
}

/// Joins a numbered entry that has no link to the address below it, in a paragraph or a bullet of its own.
fn with_their_addresses(blocks: Vec<Block>) -> Vec<Block> {
    let mut joined: Vec<Block> = Vec::new();
    for block in blocks {
        let entry = match joined.last_mut() {
            Some(Block::Item(Some(_), entry)) => Some(entry),
            Some(Block::Paragraph(entry)) if number_of(&entry.text, false).is_some() => Some(entry),
            _ => None,
        };
        match (entry.filter(|entry| entry.citations.is_empty()), block) {
            (Some(entry), Block::Paragraph(link) | Block::Item(None, link)) if is_only_a_link(&link) => {
                entry.append(" ", &link);
            }
            (_, block) => joined.push(block),
        }
    }
    joined
}

fn is_only_a_link(text_span: &TextSpan) -> bool {
    !text_span.citations.is_empty()
        && re!(r"(?i)^\W*(?:url|link|available at)?\W*$").is_match(&text_span.masked_text)
}

/// The entries of `[1] … [2] …` on one line.
fn split_at_numbers(line: &TextSpan) -> Vec<TextSpan> {
    let mut starts: Vec<usize> =
        re!(r" (?:\[[A-Z]?\d+\] ?)+").find_iter(&line.masked_text).map(|marks| marks.start() + 1).collect();
    // Marks that stand together open one entry.
    starts.retain(|start| !re!(r"^\s*\[\d+\] $").is_match(&line.text[..*start]));
    starts.insert(0, 0);
    starts.push(line.text.len());
    starts.windows(2).filter(|ends| ends[0] < ends[1]).map(|ends| line.slice(ends[0]..ends[1])).collect()
}
