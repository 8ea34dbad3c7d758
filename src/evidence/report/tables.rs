//! A table of a report: the heads of its cells, and the sums that it implies. Those are a formula named once, working
//! beside its result, and a row of totals.

use std::ops::Range;

use super::blocks::TextSpan;
use super::statement::RowCell;
use crate::evidence::figure::{self, Figure, NumberStyle, Unit, UnitNote};
use crate::evidence::sums::{self, Sum};
use crate::evidence::terms::terms;
use crate::text::{self, re};

/// A longer sum is not redone.
const MOST_TERMS: usize = 200;

/// A sum written out from a table's cells, and the cell that is its result.
pub struct ImpliedSum {
    pub row: usize,
    pub column: usize,
    pub text: String,
    pub sum: Option<Sum>,
}

/// A row as one span of text, and where each cell stands in it. Working and its result in the next cell become a sum.
pub fn join(row: &[TextSpan]) -> (TextSpan, Vec<Range<usize>>) {
    let mut text_span = TextSpan::default();
    let cells: Vec<Range<usize>> = row
        .iter()
        .enumerate()
        .map(|(at, cell)| text_span.append(if at == 0 { "" } else { " | " }, cell))
        .collect();
    for (pair, cell) in row.windows(2).zip(&cells) {
        let is_working = |cell: &TextSpan| {
            re!(r"[×÷*+]| [x/−-] ").is_match(&cell.masked_text)
                && cell.figures().len() > 1
                && !cell.masked_text.contains(['=', '≈'])
        };
        let is_pair = (is_working(&pair[0]) && value(&pair[1]).is_some())
            || (is_working(&pair[1]) && value(&pair[0]).is_some() && cell.end == cells[row.len() - 2].end);
        if is_pair
            && sums::find(&format!("{} = {}", pair[0].masked_text, pair[1].masked_text), text_span.style)
                .iter()
                .any(|sum| sum.ok.is_some())
        {
            text_span.masked_text.replace_range(cell.end..cell.end + 3, " = ");
        }
    }
    (text_span, cells)
}

/// The one figure or range that a cell holds, as it is written.
fn value(cell: &TextSpan) -> Option<(String, Figure)> {
    let found = cell.figures();
    let (first, last) = (found.first()?, found.last()?);
    let sign = re!(r"[-−~≈]?$")
        .find(&cell.masked_text[..first.span.start])
        .map_or("", |sign| sign.as_str())
        .replace('≈', "~");
    (found.len() == 1 + usize::from(last.ends_range))
        .then(|| (format!("{sign}{}", &cell.masked_text[first.span.start..last.span.end]), first.clone()))
}

/// Gives each cell of a row its heads and its unit. `caption` is the text just above and below the table.
pub fn cells(head: &[TextSpan], row: &[TextSpan], spans: &[Range<usize>], caption: UnitNote) -> Vec<RowCell> {
    // The first cell names the row, and so does any later one that has no figure, or only a date.
    let is_head = |column: usize| {
        let figures = row[column].figures();
        let names_years = head.get(column).is_some_and(|head| {
            re!(r"(?i)year|period|date|window|week|jahr|ann[eé]|año|年").is_match(&head.text)
        });
        let is_text = figures
            .iter()
            .all(|figure| figure.is_date() && (names_years || figures.len() > 1 || column == 0));
        if column == 0 {
            row.len() > 1
                && (is_text
                    || value(&row[0]).is_none_or(|(text, _)| text.len() < row[0].masked_text.trim().len())
                    || figures[0].ends_range
                    || figures.len() > 1)
        } else {
            is_text
        }
    };
    let heads: Vec<bool> = (0..row.len()).map(is_head).collect();
    // A remark is no part of the row's name.
    let names = row.iter().zip(&heads).enumerate().filter(|(column, (cell, is_head))| {
        **is_head && (*column == 0 || text::words(&cell.masked_text).count() <= 4)
    });
    let names: Vec<String> = names
        .map(|(_, (cell, _))| text::one_line(&cell.words()))
        .filter(|name| name.contains(char::is_alphanumeric) || name == "%")
        .collect();
    let row_head = names.join(", ");
    let style = row.first().map_or(NumberStyle::default(), |cell| cell.style);
    let row_note = UnitNote::read(&row_head, style)
        .or(head.first().map_or(caption, |corner| UnitNote::read(&corner.text, style).or(caption)));
    let cell = |(column, span): (usize, &Range<usize>)| {
        let column_head = head.get(column).map_or(String::new(), |head| text::one_line(&head.words()));
        let note = UnitNote::read(&column_head, style).or(row_note);
        RowCell { span: span.clone(), row_head: row_head.clone(), column_head, note, is_head: heads[column] }
    };
    spans.iter().enumerate().map(cell).collect()
}

fn is_total(row: &[TextSpan]) -> bool {
    row.iter().take(2).any(|cell| re!(r"(?i)^\W*(?:grand |sub-?)?(?:(?:total[et]?|sum(?:me|ma)?|(?:ins)?gesamt|totaal|итого|всего)\b|[合总總][计計]|합계)").is_match(&cell.text))
}

/// `notes` is the text just above and below the table.
pub fn implied(rows: &[Vec<TextSpan>], notes: &str) -> Vec<ImpliedSum> {
    let Some(head) = rows.first() else { return Vec::new() };
    let mut found = Vec::new();
    let name = |cell: &TextSpan| terms(cell.text.split(['(', '=']).next().unwrap_or_default());
    let names: Vec<Vec<String>> = head.iter().map(name).collect();
    for column in 0..head.len() {
        let formula = formula(head, &names, column, notes);
        for (row, cells) in rows.iter().enumerate().skip(1) {
            let Some((result, figure)) =
                cells.get(column).and_then(value).filter(|_| cells[column].citations.is_empty())
            else {
                continue;
            };
            let worked = match &formula {
                _ if is_total(cells) => total(&rows[1..row], column, &result, &figure),
                Some(parts) => Some(fill(parts, cells).map(|working| format!("{working} = {result}"))),
                None => None,
            };
            let Some(worked) = worked else { continue };
            let sum = worked.as_deref().and_then(|text| sums::find(text, cells[0].style).pop());
            found.push(ImpliedSum {
                row,
                column,
                text: worked.unwrap_or(format!("{} = {result}", head[column].text)),
                sum,
            });
        }
    }
    found
}

enum FormulaPart {
    Column(usize),
    Literal(String),
    Unknown,
}

/// The formula of a column, from its head or from a note that names it.
fn formula(head: &[TextSpan], names: &[Vec<String>], column: usize, notes: &str) -> Option<Vec<FormulaPart>> {
    let best = |words: &str, except: Option<usize>| {
        let words = words.trim();
        let lettered = head.iter().position(|cell| {
            words.len() == 1
                && (cell.text.contains(&format!("({words})")) || cell.text.starts_with(&format!("{words}:")))
        });
        let wanted = terms(words);
        let shared = |at: usize| names[at].iter().filter(|term| wanted.contains(term)).count();
        let fit = |at: &usize| (shared(*at), std::cmp::Reverse(names[*at].len()));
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
        parts.push(match figure::stated(words, head[column].style).first() {
            _ if words.is_empty() => FormulaPart::Literal(String::new()),
            Some(figure) if figure.span.start == 0 => FormulaPart::Literal(words.to_owned()),
            _ => best(words, Some(column)).map_or(FormulaPart::Unknown, FormulaPart::Column),
        });
        parts.push(FormulaPart::Literal(format!(" {} ", sign.as_str().trim())));
        at = sign.end();
    }
    // `($ / year)` is a unit.
    parts.iter().any(|part| matches!(part, FormulaPart::Column(_))).then_some(parts)
}

fn fill(formula: &[FormulaPart], row: &[TextSpan]) -> Option<String> {
    let part = |part: &FormulaPart| match part {
        FormulaPart::Column(at) => Some(value(row.get(*at)?)?.0),
        FormulaPart::Literal(text) => Some(text.clone()),
        FormulaPart::Unknown => None,
    };
    Some(text::one_line(&formula.iter().map(part).collect::<Option<String>>()?))
}

/// The working of a total, or `None` where the cell is no sum: a share or a price is averaged, not added.
fn total(above: &[Vec<TextSpan>], column: usize, result: &str, figure: &Figure) -> Option<Option<String>> {
    let written = |rows: &[Vec<TextSpan>]| {
        let parts =
            rows.iter().filter(|row| !is_total(row) && !row[0].text.to_lowercase().contains("of which"));
        let parts: Vec<(String, Figure)> = parts.filter_map(|row| value(row.get(column)?)).collect();
        let is_average = parts.iter().any(|(_, part)| part.value >= figure.value)
            && parts.iter().any(|(_, part)| part.value <= figure.value);
        let text = format!(
            "{} = {result}",
            parts.iter().map(|(text, _)| text.as_str()).collect::<Vec<_>>().join(" + ")
        );
        let is_right =
            sums::find(&text, rows.first()?.first()?.style).last().is_some_and(|sum| sum.ok == Some(true));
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
    let of_group = written(&above[group..]);
    // Only a total that its own group does not explain can be that of the whole table.
    let is_open = group > 0 && above.len() <= MOST_TERMS && !matches!(of_group, Some((true, _)));
    let readings = [of_group, is_open.then(|| written(above)).flatten()];
    readings.into_iter().flatten().max_by_key(|(is_right, _)| *is_right).map(|(_, text)| Some(text))
}
