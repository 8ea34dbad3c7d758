//! The sums that a table implies: a formula named once, working beside its result, and a row of totals.

use std::ops::Range;

use rust_decimal::Decimal;

use super::blocks::Run;
use super::figures::{self, Figure, Unit};
use super::passages::terms;
use super::sums::{self, Sum};
use crate::text::re;

/// A sum written out from a table's cells, and the cell that is its result.
pub struct Implied {
    pub row: usize,
    pub column: usize,
    pub text: String,
    pub sum: Option<Sum>,
}

/// A row as one run, and where each cell stands in it. Working and its result in the next cell become a sum.
pub fn join(row: &[Run]) -> (Run, Vec<Range<usize>>) {
    let mut run = Run::default();
    let cells: Vec<Range<usize>> =
        row.iter().enumerate().map(|(at, cell)| run.append(if at == 0 { "" } else { " | " }, cell)).collect();
    for (pair, cell) in row.windows(2).zip(&cells) {
        let is_working = |cell: &Run| {
            re!(r"[×÷*+]| [x/−-] ").is_match(&cell.said)
                && figures::stated(&cell.said).len() > 1
                && !cell.said.contains(['=', '≈'])
        };
        let is_pair = (is_working(&pair[0]) && value(&pair[1]).is_some())
            || (is_working(&pair[1]) && value(&pair[0]).is_some() && cell.end == cells[row.len() - 2].end);
        if is_pair
            && sums::find(&format!("{} = {}", pair[0].said, pair[1].said)).iter().any(|sum| sum.ok.is_some())
        {
            run.said.replace_range(cell.end..cell.end + 3, " = ");
        }
    }
    (run, cells)
}

/// The one figure or range that a cell holds, as it is written.
fn value(cell: &Run) -> Option<(String, Figure)> {
    let found = figures::stated(&cell.said);
    let (first, last) = (found.first()?, found.last()?);
    let sign = re!(r"[-−~≈]?$")
        .find(&cell.said[..first.span.start])
        .map_or("", |sign| sign.as_str())
        .replace('≈', "~");
    (found.len() == 1 + usize::from(last.ends_range))
        .then(|| (format!("{sign}{}", &cell.said[first.span.start..last.span.end]), first.clone()))
}

/// A bare figure with what a head like `Revenue ($M)` or `Share, %` says of it.
pub fn scaled(figure: &Figure, head: &str) -> Option<Figure> {
    let note = re!(r"(?:[(,]|\bin)\s*(?:US)?([$€£]|USD|EUR|GBP)?\s*(?:in )?(%|[kKmMB]|[bm]n|(?:[Tt]housand|[Mm]illion|[Bb]illion))?s?(?: of)?\s*([$€£]|USD|EUR|GBP|dollars)?\s*(?:\)|$)").captures(head)?;
    let part = |group| note.get(group).map_or("", |part| part.as_str());
    let sign = [part(1), part(3)].concat().replace("dollars", "$");
    let one = figures::stated(&format!("{sign}1{}", part(2)))
        .pop()
        .filter(|one| one.unit != Unit::Plain || one.value > Decimal::ONE)?;
    let mut scaled = figure.rescaled(one.value);
    scaled.unit = if figure.unit == Unit::Plain { one.unit } else { figure.unit };
    (matches!(figure.unit, Unit::Plain | Unit::Money(_)) && scaled.value >= figure.value).then_some(scaled)
}

fn is_total(row: &[Run]) -> bool {
    row.iter().take(2).any(|cell| re!(r"(?i)^\W*(?:grand |sub-?)?(?:total|sum)\b").is_match(&cell.text))
}

/// `notes` is the text just above and below the table.
pub fn implied(rows: &[Vec<Run>], notes: &str) -> Vec<Implied> {
    let Some(head) = rows.first() else { return Vec::new() };
    let mut found = Vec::new();
    for column in 0..head.len() {
        let formula = formula(head, column, notes);
        for (row, cells) in rows.iter().enumerate().skip(1) {
            let Some((result, figure)) =
                cells.get(column).and_then(value).filter(|_| cells[column].cites.is_empty())
            else {
                continue;
            };
            let worked = match &formula {
                _ if is_total(cells) => total(&rows[1..row], column, &result, &figure),
                Some(parts) => Some(fill(parts, cells).map(|working| format!("{working} = {result}"))),
                None => None,
            };
            let Some(worked) = worked else { continue };
            let sum = worked.as_deref().and_then(|text| sums::find(text).pop());
            found.push(Implied {
                row,
                column,
                text: worked.unwrap_or(format!("{} = {result}", head[column].text)),
                sum,
            });
        }
    }
    found
}

enum Part {
    Column(usize),
    Literal(String),
    Unknown,
}

/// The formula of a column, from its head or from a note that names it.
fn formula(head: &[Run], column: usize, notes: &str) -> Option<Vec<Part>> {
    let name = |cell: &Run| terms(cell.text.split(['(', '=']).next().unwrap_or_default());
    let best = |words: &str, except: Option<usize>| {
        let words = words.trim();
        let lettered = head.iter().position(|cell| {
            words.len() == 1
                && (cell.text.contains(&format!("({words})")) || cell.text.starts_with(&format!("{words}:")))
        });
        let wanted = terms(words);
        let shared = |at: usize| name(&head[at]).iter().filter(|term| wanted.contains(term)).count();
        let fit = |at: &usize| (shared(*at), std::cmp::Reverse(name(&head[*at]).len()));
        lettered.or((0..head.len()).filter(|at| Some(*at) != except && shared(*at) > 0).max_by_key(fit))
    };
    let operator = re!(r"[×÷*]| [x/+−–-] ");
    let own = re!(r"=(.*?)\)?$|\((.*)\)")
        .captures(&head[column].text)
        .and_then(|found| found.get(1).or(found.get(2)));
    let noted = || {
        let named = re!(r"([\pL ]+?)\s*(?:=|\bis\b)\s*((?:[^.;=]|\.\d)+)").captures_iter(notes);
        named
            .filter(|found| best(&found[1], None) == Some(column))
            .filter_map(|found| found.get(2))
            .find(|working| operator.is_match(working.as_str()))
    };
    let working = own.filter(|working| operator.is_match(working.as_str())).or_else(noted)?.as_str();
    let mut parts = Vec::new();
    let mut at = 0;
    for sign in re!(r"[×÷*()]| [x/+−–-] |$").find_iter(working) {
        let words = working[at..sign.start()].trim();
        parts.push(match figures::stated(words).first() {
            _ if words.is_empty() => Part::Literal(String::new()),
            Some(figure) if figure.span.start == 0 => Part::Literal(words.to_owned()),
            _ => best(words, Some(column)).map_or(Part::Unknown, Part::Column),
        });
        parts.push(Part::Literal(format!(" {} ", sign.as_str().trim())));
        at = sign.end();
    }
    // `($ / year)` is a unit.
    parts.iter().any(|part| matches!(part, Part::Column(_))).then_some(parts)
}

fn fill(formula: &[Part], row: &[Run]) -> Option<String> {
    let part = |part: &Part| match part {
        Part::Column(at) => Some(value(row.get(*at)?)?.0),
        Part::Literal(text) => Some(text.clone()),
        Part::Unknown => None,
    };
    Some(crate::text::one_line(&formula.iter().map(part).collect::<Option<String>>()?))
}

/// The working of a total, or `None` where the cell is no sum: a share or a price is averaged, not added.
fn total(above: &[Vec<Run>], column: usize, result: &str, figure: &Figure) -> Option<Option<String>> {
    let written = |rows: &[Vec<Run>]| {
        let parts =
            rows.iter().filter(|row| !is_total(row) && !row[0].text.to_lowercase().contains("of which"));
        let parts: Vec<(String, Figure)> = parts.filter_map(|row| value(row.get(column)?)).collect();
        let is_average = parts.iter().any(|(_, part)| part.value >= figure.value)
            && parts.iter().any(|(_, part)| part.value <= figure.value);
        let text = format!(
            "{} = {result}",
            parts.iter().map(|(text, _)| text.as_str()).collect::<Vec<_>>().join(" + ")
        );
        let is_right = sums::find(&text).last().is_some_and(|sum| sum.ok == Some(true));
        (parts.len() > 1
            && (is_right
                || (!is_average
                    && figure.unit != Unit::Percent
                    && parts.iter().all(|(_, part)| {
                        matches!(part.unit, Unit::Money(_)) == matches!(figure.unit, Unit::Money(_))
                    }))))
        .then_some((is_right, text))
    };
    let group = above.iter().rposition(|row| is_total(row)).map_or(0, |at| at + 1);
    let readings = [written(&above[group..]), written(above)];
    readings.into_iter().flatten().max_by_key(|(is_right, _)| *is_right).map(|(_, text)| Some(text))
}
