//! What a hunt's brief settles: the criterion, how it is checked, and the search budget.

use crate::check;
use crate::error::FileError;
use crate::lab::brief;
use crate::lab::fields::Lines;
use crate::lab::fields::{self, FrontMatter};
use crate::lab::files::Files;
use crate::lab::problem::{BRIEF, Problem, SOURCES};
use crate::lab::readme::link_target;
use crate::text::{self, markdown, re};

pub const ASSUMED: &str = "(assumed)";
/// Each limit's name as it is written, the other keys that it goes by, and its default.
pub const LIMITS: [(&str, &[&str], u32); 3] = [
    ("rounds a day", &["rounds_a_day", "rounds_per_day", "daily_rounds"], 24),
    ("rounds in all", &["rounds_in_all", "total_rounds", "max_rounds"], 100),
    ("silence hours", &["silence_hours", "hours_of_silence"], 24),
];

#[derive(Debug, Clone)]
pub struct HuntSettings {
    pub check: Option<String>,
    /// What form a solution takes, in words.
    pub form: Option<String>,
    pub lower_is_better: bool,
    /// The score that a candidate must reach.
    pub target: Option<f64>,
    /// Without a target: the least or the most that the criterion names, if it names one number.
    stated_bound: Option<f64>,
    /// Whether the criterion says more than that the check exits 0.
    pub has_own_criterion: bool,
    /// Whether several checks may run at once.
    pub checks_may_overlap: bool,
    /// The program to improve, if this is such a hunt. See [`HuntSettings::load`].
    pub start: Option<StartLine>,
    /// A second check on each new leader, which no agent sees.
    pub final_check: Option<String>,
    /// Patterns for the files of a starting folder that may not be changed, or with `!` may.
    pub protect: Vec<String>,
    pub workers: usize,
    pub hypotheses_only: bool,
    is_checkable: bool,
    pub rounds_a_day: u32,
    pub rounds_in_all: u32,
    pub silence_hours: u32,
    pub ideators: usize,
    pub critics: usize,
    pub timebox_minutes: u32,
    /// What nobody said, and so was taken for granted.
    pub assumed: Vec<String>,
    /// The user's corrections, oldest first, without their dates.
    pub messages: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct StartLine {
    pub line: usize,
    /// As it is written. After [`HuntSettings::load`], it is a path in the lab.
    pub path: String,
    /// Below the front matter, "Start: Monday" may be just a sentence.
    pub is_certain: bool,
}

impl HuntSettings {
    /// With `start` found in the problem's folder, in its `sources/` or in the lab.
    pub fn load(files: &dyn Files, problem: &Problem) -> Result<Self, FileError> {
        let path = problem.path(BRIEF);
        let has_sources = files.exists(&problem.path(SOURCES));
        let mut settings = Self::parse(&files.text(&path)?.unwrap_or_default(), has_sources)
            .map_err(|error| error.in_file(&path))?;
        let has_ideas = files.list(&problem.path("ideas")).iter().any(|name| name.starts_with('I'));
        if let Some(start) = settings.start.take().filter(|start| start.is_certain || !has_ideas) {
            if has_ideas {
                let what = "this hunt has ideas, and a hunt for programs would replace their ledger";
                return Err(
                    FileError::at(start.line, what, "remove this line, and start a new hunt").in_file(&path)
                );
            }
            let folders = [problem.path(""), problem.path(SOURCES), String::new()];
            let places =
                folders.iter().filter_map(|folder| check::resolve(folder, &link_target(&start.path)));
            let is_program =
                |place: &String| files.exists(place) && !problem.path(SOURCES).starts_with(place.as_str());
            match places.into_iter().find(is_program) {
                Some(place) => settings.start = Some(StartLine { path: place, ..start }),
                None if start.is_certain => {
                    let fix = format!("commit it under {}, and give its path from there", problem.path(""));
                    return Err(FileError::at(
                        start.line,
                        format!("there is no program `{}`", start.path),
                        fix,
                    )
                    .in_file(&path));
                }
                None => {}
            }
        }
        Ok(settings)
    }

    pub fn parse(file: &str, has_sources: bool) -> Result<Self, FileError> {
        let prose = markdown::prose(file);
        let lines = Lines::of(file);
        let section = |names: &[&str]| {
            markdown::section_text(file, |title| names.iter().any(|name| title.contains(name)))
                .filter(|text| !text.is_empty())
        };
        let marked = prose.iter().filter(|(_, line)| line.to_lowercase().contains(ASSUMED));
        let mut assumed: Vec<String> = marked
            .map(|(_, line)| markdown::item(line).map_or(*line, |(_, words)| words))
            .map(|words| markdown::plain(&re!(r"(?i)\s*\(assumed\)").replace_all(words, "")))
            .collect();
        let mut limits = [0; 3];
        for (limit, (name, keys, default)) in limits.iter_mut().zip(LIMITS) {
            *limit = lines.count(keys, 1..=1_000_000)?.unwrap_or_else(|| {
                assumed.push(format!("{name}: {default}"));
                default
            });
        }
        let check = lines.command("check")?;
        let criterion = section(&["criteri", "критери"])
            .or(lines.get(&["criterion", "success_criterion"]).map(|(_, words)| words.to_owned()));
        let has_criterion = criterion.is_some();
        let own_criterion = criterion.filter(|words| {
            !re!(r"(?i)\(assumed\)|^\W*(?:success is that )?the check (?:exits 0|passes)\W*$").is_match(words)
        });
        let front_matter_end = FrontMatter::parse(file)?.offset;
        let start = lines.get(&["start"]).map(|(line, value)| StartLine {
            line,
            path: fields::unquoted(value).trim_matches('`').to_owned(),
            is_certain: line < front_matter_end,
        });
        // In any other hunt, "Workers: 40" is a part of the problem.
        let (workers, final_check) = (lines.count(&["workers"], 1..=16), lines.command("final_check"));
        let (workers, final_check) = match &start {
            Some(start) if start.is_certain => (workers?, final_check?),
            Some(_) | None => (workers.unwrap_or_default(), final_check.unwrap_or_default()),
        };
        let has_evidence = check.is_some()
            || has_sources
            || section(&["evidence"]).is_some()
            || lines.get(&["evidence"]).is_some();
        match (has_criterion, has_evidence) {
            (true, false) => assumed.push("evidence: calculation, and search where it can be reached".into()),
            (false, _) if check.is_some() => assumed.push("success criterion: the check exits 0".into()),
            (false, _) => assumed.push("success criterion: the goal, as it is written".into()),
            (true, true) => {}
        }
        let lower_is_better = lower_is_better(&lines)?;
        let target = if check.is_some() { target(&lines)? } else { None };
        Ok(Self {
            lower_is_better,
            target,
            stated_bound: own_criterion.as_ref().and_then(|words| stated_bound(words, lower_is_better)),
            has_own_criterion: own_criterion.is_some(),
            checks_may_overlap: lines.is_on("checks_may_overlap"),
            start,
            final_check,
            protect: lines
                .paths("protect")
                .flat_map(|(_, list)| list.split(','))
                .map(|pattern| fields::unquoted(pattern.trim()).trim_matches('`').to_owned())
                .collect(),
            workers: workers.unwrap_or(4) as usize,
            hypotheses_only: lines.is_on("hypotheses_only"),
            is_checkable: has_criterion || has_evidence,
            check,
            form: lines.get(&["solution"]).map(|(_, form)| form.to_owned()),
            rounds_a_day: limits[0],
            rounds_in_all: limits[1],
            silence_hours: limits[2],
            ideators: lines.count(&["ideators"], 1..=4)?.unwrap_or(4) as usize,
            critics: lines.count(&["critics"], 1..=3)?.unwrap_or(3) as usize,
            timebox_minutes: lines.count(&["timebox_minutes"], 1..=40)?.unwrap_or(5),
            assumed,
            messages: brief::remarks(file),
        })
    }

    /// Refuses a hunt that could only ever collect opinions, unless the brief says that it will.
    pub fn validate(&self) -> Result<(), FileError> {
        if let (Some(start), None) = (&self.start, &self.check) {
            return Err(FileError::at(
                start.line,
                "a program can be improved only against a score",
                "add a line such as check: `python3 sources/score.py`",
            ));
        } else if self.is_checkable || self.hypotheses_only {
            return Ok(());
        }
        Err(FileError::at(
            1,
            "nothing here can check whether an idea reaches the goal",
            "add a line such as check: `sh sources/check.sh`, put data under sources/, write a proxy that search or \
             calculation can check under `## Success criterion`, or add `hypotheses only: yes`",
        ))
    }

    /// The number that a score falls short of, if it does. A number from the criterion's words counts only if it is of
    /// the score's size, since it may be in another unit.
    pub fn missed_bound(&self, score: f64) -> Option<f64> {
        let is_of_its_size =
            |bound: &f64| bound.abs() < 10.0 * score.abs() && score.abs() < 10.0 * bound.abs();
        self.target.or(self.stated_bound.filter(is_of_its_size)).filter(|bound| self.is_better(*bound, score))
    }

    pub fn is_better(&self, score: f64, other: f64) -> bool {
        if self.lower_is_better { score < other } else { score > other }
    }

    /// How many of the messages are just "stop".
    pub fn stops(&self) -> usize {
        let is_stop = |message: &&String| {
            matches!(text::words(message).collect::<Vec<_>>().join(" ").as_str(), "stop" | "стоп")
        };
        self.messages.iter().filter(is_stop).count()
    }

    /// What every report must repeat.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if self.hypotheses_only {
            caveats.push(
                "Hypotheses only: nothing can check the success criterion, so no idea becomes a candidate."
                    .into(),
            );
        }
        if !self.assumed.is_empty() {
            let items: Vec<&str> = self.assumed.iter().map(|item| item.trim_end_matches('.')).collect();
            caveats.push(format!("Assumed: {}.", items.join("; ")));
        }
        caveats
    }
}

fn target(lines: &Lines) -> Result<Option<f64>, FileError> {
    let Some((line, value)) = lines.get(&["target"]) else { return Ok(None) };
    match super::numbers::numbers(value)[..] {
        [target] if target.is_finite() => Ok(Some(target)),
        _ => Err(FileError::at(line, format!("`{value}` is not one number"), "write it like `target: 20`")),
    }
}

/// The number in a criterion such as "at least 2.6" or "20 minutes or less", if it bounds a score from the right side.
fn stated_bound(criterion: &str, lower_is_better: bool) -> Option<f64> {
    let bound = if lower_is_better {
        re!(
            r"(?i)(?:at most|under|below|less than|no more than|<=?|≤)\s*\$?(-?[\d.,]*\d)|(-?[\d.,]*\d)(?: \pL+)? or (?:less|fewer|lower|below)"
        )
    } else {
        re!(
            r"(?i)(?:at least|above|more than|exceeds?|reach(?:es)?|>=?|≥)\s*\$?(-?[\d.,]*\d)|(-?[\d.,]*\d)(?: \pL+)? or (?:more|higher|above|better)"
        )
    };
    // "No more than" is an upper bound.
    let criterion = if lower_is_better {
        criterion.into()
    } else {
        re!(r"(?i)\bnot? (?:more than|above)").replace_all(criterion, "")
    };
    // A second number, or a gain such as "5% better", leaves it open what the score is compared with.
    if re!(r"\d[\d.,]*").find_iter(&criterion).count() > 1
        || re!(r"(?i)\b(?:better|faster|times|than (?:the|now|today))\b")
            .is_match(&criterion.replace("or better", ""))
    {
        return None;
    }
    match &bound.captures_iter(&criterion).collect::<Vec<_>>()[..] {
        [only] => super::numbers::last_number(only.get(1).or(only.get(2))?.as_str()),
        _ => None,
    }
}

fn lower_is_better(lines: &Lines) -> Result<bool, FileError> {
    let Some((line, value)) = lines.get(&["score"]) else { return Ok(false) };
    let says_lower = re!(r"(?i)\b(?:lower|lowest|less|fewer|smaller|smallest|minimi[sz]e|min|меньше|ниже)\b")
        .is_match(value);
    let says_higher =
        re!(r"(?i)\b(?:higher|highest|more|larger|largest|bigger|maximi[sz]e|max|больше|выше)\b")
            .is_match(value);
    if says_lower == says_higher {
        return Err(FileError::at(
            line,
            "it is not clear which scores are better",
            "end the line with `lower is better` or `higher is better`",
        ));
    }
    Ok(says_lower)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brief_written_by_hand_is_read_and_its_gaps_are_marked() {
        let file = "---\nMode: hunt\nCHECK: \"sh a.sh 'x'\"\n---\n# Цель\n* **Rounds per day:** 6, no more\n- Score: Lower is better\n\
            - target: at most 1,200.5\n- No new hardware (Assumed)\n## Corrections\n- 2026-01-02: check: other\n- 2026-01-03: СТОП!";
        let settings = HuntSettings::parse(file, false).unwrap();
        assert_eq!((settings.check.as_deref(), settings.rounds_a_day), (Some("sh a.sh 'x'"), 6));
        assert_eq!((settings.lower_is_better, settings.target), (true, Some(1200.5)));
        assert_eq!(
            settings.assumed,
            [
                "No new hardware",
                "rounds in all: 100",
                "silence hours: 24",
                "success criterion: the check exits 0"
            ]
        );
        assert_eq!(settings.stops(), 1);
    }

    #[test]
    fn a_sentence_is_no_check_and_a_bare_command_still_is() {
        let check = |line| HuntSettings::parse(&format!("# G\n{line}"), false).unwrap().check;
        assert_eq!(check("Check: whether prices fell"), None);
        assert_eq!(check("check: sh sources/check.sh").as_deref(), Some("sh sources/check.sh"));
    }

    #[test]
    fn only_a_message_that_is_just_stop_stops() {
        let told = |message| {
            HuntSettings::parse(&format!("G\n## Corrections\n- {message}"), false).unwrap().stops() == 1
        };
        assert_eq!(["Stop.", "stop using caches", "don't stop"].map(told), [true, false, false]);
    }

    #[test]
    fn a_bare_goal_is_refused_and_a_bad_limit_is_named_by_line() {
        let is_fit = |file| HuntSettings::parse(file, false).unwrap().validate().is_ok();
        assert_eq!(
            ["G", "G\nhypotheses only: no", "G\nHypotheses-only: yes", "G\ncriterion: 5%"].map(is_fit),
            [false, false, true, true]
        );
        for bad in [
            "G\n\nrounds a day: many",
            "G\n\nideators: 9",
            "G\n\nscore: minutes saved",
            "G\ncheck: `x`\ntarget: 2 (40 now)",
            "G\n\nsilence hours: 1.5",
        ] {
            assert_eq!(HuntSettings::parse(bad, false).unwrap_err().line, 3);
        }
    }
}
