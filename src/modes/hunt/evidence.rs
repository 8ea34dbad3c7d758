//! Whether a critic's report counts. It does only if it quotes the output of a call that really ran.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::agent::ToolCall;
use crate::lab::agent::Tool;
use crate::text::{self, re};

/// A longer quotation is a dump, and points to nothing.
const LONGEST_QUOTE: usize = 600;

/// One critic's word on one idea.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct Report {
    pub record: Option<usize>,
    #[serde(default)]
    pub quote: String,
    #[schemars(length(max = 240))]
    pub reason: String,
    #[serde(default)]
    pub cost_to_verify: String,
    #[serde(default)]
    pub criterion: CriterionEvidence,
    pub pass: bool,
}

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
pub struct CriterionEvidence {
    pub pass: bool,
}

/// A critic's whole reply.
#[derive(Deserialize)]
pub struct Reports {
    /// By the idea's id.
    pub reports: BTreeMap<String, Report>,
}

/// From the weakest up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quality {
    Passage,
    QuotedNumber,
    Executed,
    ExecutedNumber,
}

impl Quality {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passage => "a passage",
            Self::QuotedNumber => "a number in a source",
            Self::Executed => "a command's output",
            Self::ExecutedNumber => "an executed number",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Evidence {
    pub quality: Quality,
    pub call: ToolCall,
    /// The earlier calls that put files in its workspace.
    pub setup: Vec<ToolCall>,
}

fn tokens(text: &str) -> BTreeSet<String> {
    re!(r"\d+(?:\.\d+)?|\pL+").find_iter(text).map(|token| token.as_str().to_lowercase()).collect()
}

fn squashed(text: &str) -> String {
    text::words(text).collect()
}

/// The record by which a critic points to the engine's own run of the check.
pub const ENGINE_RUN: usize = 0;

/// As [`evidence`], for a critic that may also quote that run.
pub fn with_engine_run(
    report: &Report,
    run: Option<ToolCall>,
    log: &[ToolCall],
    given: &str,
) -> Result<Evidence, &'static str> {
    match run.filter(|_| report.record == Some(ENGINE_RUN)) {
        Some(run) => evidence(&Report { record: Some(1), ..report.clone() }, &[run], given),
        None => evidence(report, log, given),
    }
}

/// The evidence behind a report. `given` is the text of the idea itself, which the critic also had as a file.
pub fn evidence(report: &Report, log: &[ToolCall], given: &str) -> Result<Evidence, &'static str> {
    let number = report.record.ok_or("it ran nothing")?;
    let call = log.get(number.wrapping_sub(1)).ok_or("it points to a call that it never made")?;
    let output = call.output.as_deref().ok_or("that call failed, was broken, or did not finish")?;
    let quote = text::one_line(&report.quote);
    let is_whole = |output: &str| {
        let joins = |a: Option<char>, b: Option<char>| {
            a.zip(b).is_some_and(|(a, b)| a.is_ascii_digit() && b.is_ascii_digit())
        };
        output.match_indices(&quote).any(|(at, _)| {
            !joins(output[..at].chars().last(), quote.chars().next())
                && !joins(quote.chars().last(), output[at + quote.len()..].chars().next())
        })
    };
    if squashed(&quote).is_empty()
        || quote.chars().count() > LONGEST_QUOTE
        || !is_whole(&text::one_line(output))
    {
        return Err("the quotation is empty, too long, or not in that call's output");
    }
    let leaves_files = |entry: &&ToolCall| match entry.tool {
        Tool::Run => re!(r"[^2]>|\b(?:tee|cp|mv|sed|write|open)\b").is_match(&entry.input),
        Tool::Write => true,
        // A download is saved and not shown.
        Tool::Fetch => entry.output.is_none(),
        Tool::Search | Tool::Read | Tool::Edit | Tool::Check | Tool::Submit => false,
    };
    let setup: Vec<ToolCall> =
        log[..number - 1].iter().filter(leaves_files).filter(|_| call.tool == Tool::Run).cloned().collect();
    let typed: String = setup.iter().chain([call]).map(|entry| format!("{}\n", entry.input)).collect();
    // Digits that are part of a name, a redirection, an index or a sum were not typed as a result.
    let literal =
        re!(r"\pL\d[\d.]*|\b2>&?1?|\$\d|\[\d+:?\]|\w\s?(?:[-+*/<]=?|==)\s?[01]\b").replace_all(&typed, " ");
    let words = tokens(&typed).into_iter().filter(|token| token.starts_with(char::is_alphabetic));
    let (own, quoted) = (words.chain(tokens(&literal)).collect(), tokens(&quote));
    let is_number = |token: &&String| token.starts_with(|c: char| c.is_ascii_digit());
    let has_number = quoted.iter().any(|token| is_number(&token));
    let is_new = quoted.difference(&own).any(|token| !has_number || is_number(&token));
    // A short number is in any long text once the gaps are taken out.
    let stands_in = |text: &str| squashed(&quote).len() > 3 && squashed(text).contains(&squashed(&quote));
    if !is_new || stands_in(if has_number { &literal } else { &typed }) {
        return Err("the quotation stands in what the critic typed itself");
    } else if stands_in(given) && call.input.contains("solution") {
        return Err("the quotation is the idea's own claim");
    }
    let quality = match call.tool {
        Tool::Run if has_number => Quality::ExecutedNumber,
        Tool::Run => Quality::Executed,
        Tool::Search | Tool::Fetch | Tool::Read if has_number => Quality::QuotedNumber,
        Tool::Search | Tool::Fetch | Tool::Read => Quality::Passage,
        Tool::Write | Tool::Edit | Tool::Check | Tool::Submit => {
            return Err("that tool shows only the critic's own work");
        }
    };
    Ok(Evidence { quality, call: call.clone(), setup })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(tool: Tool, input: &str, output: &str) -> ToolCall {
        ToolCall { tool, input: input.into(), output: Some(output.into()) }
    }

    fn quality(log: &[ToolCall], quote: &str) -> Option<Quality> {
        let report = Report { record: Some(log.len()), quote: quote.into(), ..Report::default() };
        evidence(&report, log, "saves 55 minutes").ok().map(|evidence| evidence.quality)
    }

    #[test]
    fn what_a_critic_typed_is_no_evidence() {
        let run = |command, output| call(Tool::Run, command, output);
        let cases = [
            (vec![run("echo it saves 42", "it saves 42")], "saves 42"),
            (vec![run(r#"echo "con""firmed""#, "confirmed")], "confirmed"),
            (vec![run("x=42; echo $USER saves $x", "root saves 42")], "root saves 42"),
            (
                vec![call(Tool::Write, "a.py\nprint('time', 42)", ""), run("python3 a.py", "time 42")],
                "time 42",
            ),
            (vec![run("echo 42 >f", ""), run("cat f", "42")], "42"),
            (vec![run("cat solutions/I1.txt", "saves 55 minutes")], "saves 55"),
            (
                vec![call(Tool::Search, "saves 42 minutes", "No hits for saves 42 minutes")],
                "saves 42 minutes",
            ),
            (vec![run("wc -l sources/a", "142")], "42"),
            (vec![run("wc -l sources/a", "42")], "43"),
            (vec![run("ls", "a - b")], "-"),
            (vec![ToolCall { output: None, ..run("nope", "") }], "not found"),
            (vec![], "42"),
        ];
        for (log, quote) in cases {
            assert_eq!(quality(&log, quote), None, "{log:?}");
        }
    }

    #[test]
    fn what_came_out_is_evidence_in_any_language() {
        for (command, output) in [
            ("python3 count.py", "3"),
            ("grep -c a f 2>&1", "1"),
            (r#"awk 'END { print n+0 " over" }' f"#, "0 over"),
        ] {
            assert_eq!(
                quality(&[call(Tool::Run, command, output)], output),
                Some(Quality::ExecutedNumber),
                "{command}"
            );
        }
        assert_eq!(
            quality(&[call(Tool::Run, "echo итого $((6 * 7))", "итого  42\n")], "итого 42"),
            Some(Quality::ExecutedNumber)
        );
        assert_eq!(
            quality(&[call(Tool::Fetch, "http://a/b", "Кеш не помогает.")], "не помогает"),
            Some(Quality::Passage)
        );
    }
}
