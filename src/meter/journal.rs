//! One wake's journal: what it was charged, and each reply, page and tool result as it arrived.
//!
//! It is one JSON record a line, so a torn record spoils only itself. Its wake holds a lock on it, which the
//! system frees when the process dies.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use time::OffsetDateTime;
use time::serde::rfc3339;

use crate::env::Env;
use crate::lab::money::Usd;
use crate::lab::record::Spend;
use crate::text;

const ENDING: &str = "jsonl";
/// Past this size, what can be had again for nothing is no longer saved.
const ROOM: usize = 100 << 20;
const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);

/// What a journal is of.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JournalHeader {
    pub subject: String,
    pub inputs: String,
    /// When the first wake began on these inputs. Prompts carry its date, so that they replay after midnight.
    #[serde(with = "rfc3339")]
    pub began: OffsetDateTime,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Line {
    Head(JournalHeader),
    /// Ends what was taken over from an earlier wake, with all that had been spent on it.
    Inherited(Usd),
    /// A later charge for the same call replaces it.
    Charge(u64, Spend),
    Saved(String, Value),
}

/// A journal whose wake has ended.
#[derive(Default)]
pub struct FinishedJournal {
    head: Option<JournalHeader>,
    inherited: Usd,
    saved: Vec<(String, Value)>,
    /// What that wake itself was charged.
    pub spend: Spend,
    pub got_further: bool,
}

pub enum JournalState {
    Running,
    Ended(FinishedJournal),
    Gone,
}

/// The folder of a checkout's journals.
pub struct Journals(pub PathBuf);

fn lines(file: &File) -> impl Iterator<Item = Line> {
    BufReader::new(file)
        .split(b'\n')
        .map_while(Result::ok)
        .filter_map(|line| serde_json::from_slice(&line).ok())
}

impl FinishedJournal {
    fn read(file: &File) -> Self {
        let (mut left, mut charges) = (Self::default(), BTreeMap::new());
        for line in lines(file) {
            match line {
                Line::Head(head) => left.head = Some(head),
                Line::Inherited(usd) => (left.inherited, left.got_further) = (usd, false),
                Line::Charge(call, spend) => drop(charges.insert(call, spend)),
                Line::Saved(key, value) => {
                    left.saved.push((key, value));
                    left.got_further = true;
                }
            }
        }
        charges.values().for_each(|charge| left.spend.add(charge));
        left
    }
}

impl Journals {
    fn path(&self, wake: &str) -> PathBuf {
        let name: String = wake.chars().filter(char::is_ascii_alphanumeric).collect();
        self.0.join(name).with_extension(ENDING)
    }

    pub fn find(&self, wake: &str) -> JournalState {
        match File::open(self.path(wake)) {
            Ok(file) if file.try_lock_shared().is_err() => JournalState::Running,
            Ok(file) => Some(FinishedJournal::read(&file))
                .filter(|left| left.head.is_some())
                .map_or(JournalState::Gone, JournalState::Ended),
            Err(_) => JournalState::Gone,
        }
    }

    /// The journals whose wakes have ended, each with its head if it has one.
    fn ended(&self) -> impl Iterator<Item = (PathBuf, Option<JournalHeader>)> {
        let paths = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| path.extension().is_some_and(|ending| ending == ENDING)).filter_map(|path| {
            let file = File::open(&path).ok().filter(|file| file.try_lock_shared().is_ok())?;
            let head = lines(&file)
                .next()
                .and_then(|line| if let Line::Head(head) = line { Some(head) } else { None });
            Some((path, head))
        })
    }

    /// A new journal, which unless `afresh` takes over the fullest one that was left for the same work.
    pub fn start(&self, wake: &str, head: JournalHeader, afresh: bool, env: &Env) -> Result<Journal> {
        let is_same = |old: &JournalHeader| (&old.subject, &old.inputs) == (&head.subject, &head.inputs);
        let earlier = self.ended().filter(|(_, old)| old.as_ref().is_some_and(is_same) && !afresh);
        let earlier = earlier.filter_map(|(path, _)| Some(FinishedJournal::read(&File::open(path).ok()?)));
        let earlier = earlier.max_by_key(|left| (left.saved.len(), left.inherited + left.spend.cost_usd));
        let FinishedJournal { head: first, inherited, saved, spend, .. } = earlier.unwrap_or_default();
        let (path, head, spent) = (self.path(wake), first.unwrap_or(head), inherited + spend.cost_usd);
        let create = || -> Result<File> {
            fs::create_dir_all(&self.0)?;
            let mut file = File::create_new(&path)?;
            file.lock()?;
            let copies = saved.iter().map(|(key, value)| Line::Saved(key.clone(), value.clone()));
            for line in [Line::Head(head.clone())].into_iter().chain(copies).chain([Line::Inherited(spent)]) {
                file.write_all(format!("{}\n", serde_json::to_string(&line)?).as_bytes())?;
            }
            file.sync_data()?;
            Ok(file)
        };
        let file = create().with_context(|| format!("cannot write a journal in {}", self.0.display()))?;
        let mut replays = HashMap::<_, VecDeque<_>>::new();
        saved.into_iter().for_each(|(key, value)| replays.entry(key).or_default().push_back(value));
        Ok(Journal {
            bytes: Cell::new(file.metadata()?.len() as usize),
            file: RefCell::new(Some((file, path))),
            replays: RefCell::new(replays),
            began: Some(head.began),
            spent,
            env: env.clone(),
        })
    }

    /// Removes the journals that a new one on `subject` replaces, and old ones, but none of a standing claim.
    pub fn remove_stale(&self, subject: &str, claimed: &[&str]) {
        let is_old = |path: &Path| Some(path.metadata().ok()?.modified().ok()?.elapsed().ok()? > KEPT_FOR);
        for (path, head) in self.ended() {
            let is_spare = head.is_some_and(|head| head.subject == subject) || is_old(&path) == Some(true);
            if is_spare && !claimed.iter().any(|wake| self.path(wake) == path) {
                let _ = fs::remove_file(path);
            }
        }
    }
}

/// The default one keeps nothing.
#[derive(Default)]
pub struct Journal {
    file: RefCell<Option<(File, PathBuf)>>,
    bytes: Cell<usize>,
    /// What earlier wakes saved and this one has not used yet. The same question may have been asked twice.
    replays: RefCell<HashMap<String, VecDeque<Value>>>,
    pub began: Option<OffsetDateTime>,
    /// What earlier wakes spent on the same work.
    pub spent: Usd,
    env: Env,
}

impl Journal {
    pub fn key(kind: &str, question: &impl Serialize) -> String {
        format!("{kind}:{}", text::sha256(&serde_json::to_vec(question).unwrap_or_default()))
    }

    pub fn has(&self, key: &str) -> bool {
        self.replays.borrow().get(key).is_some_and(|answers| !answers.is_empty())
    }

    pub fn replay<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_value(self.replays.borrow_mut().get_mut(key)?.pop_front()?).ok()
    }

    pub fn save(&self, key: &str, answer: &impl Serialize) {
        if let Ok(answer) = serde_json::to_value(answer) {
            self.append(&Line::Saved(key.to_owned(), answer));
        }
    }

    /// The saved answer to something that costs no money, or else a new one, which is saved if it is good.
    pub async fn replay_or_run<T: Serialize + DeserializeOwned, E>(
        &self,
        key: &str,
        ask: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        match self.replay(key) {
            Some(answer) => Ok(answer),
            None => ask.await.inspect(|answer| {
                if self.bytes.get() < ROOM && self.file.borrow().is_some() {
                    self.save(key, answer);
                }
            }),
        }
    }

    pub(super) fn charge(&self, call: u64, spend: &Spend) {
        self.append(&Line::Charge(call, spend.clone()));
    }

    fn append(&self, line: &Line) {
        let written = self.file.borrow_mut().as_mut().map(|(file, _)| -> Result<()> {
            let line = self.env.scrub_secrets(&serde_json::to_string(line)?) + "\n";
            self.bytes.set(self.bytes.get() + line.len());
            file.write_all(line.as_bytes())?;
            Ok(file.sync_data()?)
        });
        if let Some(Err(error)) = written {
            // One with gaps would understate the cost. Without any, a kill is charged the whole reservation.
            tracing::warn!(
                "the journal cannot be written ({error}); a kill would now lose this phase's work"
            );
            self.discard();
        }
    }

    pub fn discard(&self) {
        if let Some((_file, path)) = self.file.take() {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn start(journals: &Journals, wake: &str, inputs: &str) -> Journal {
        let head =
            JournalHeader { subject: "p".into(), inputs: inputs.into(), began: OffsetDateTime::UNIX_EPOCH };
        journals.start(wake, head, false, &Env::of(&[("A_API_KEY", "sk-12345678")])).unwrap()
    }

    fn spend(dollars: u64) -> Spend {
        Spend { cost_usd: Usd::whole(dollars), ..Spend::default() }
    }

    #[test]
    fn every_prefix_of_a_journal_replays_its_whole_records_in_order() {
        let folder = tempfile::tempdir().unwrap();
        let journals = Journals(folder.path().into());
        let first = start(&journals, "a", "x");
        ["one", "sk-12345678"].iter().for_each(|answer| first.save("k", answer));
        drop(first);
        let whole = fs::read(journals.path("a")).unwrap();
        let mut seen = Vec::new();
        for end in (0..=whole.len()).rev().step_by(5) {
            fs::write(journals.path("a"), &whole[..end]).unwrap();
            let next = start(&journals, "b", "x");
            seen.push(std::iter::from_fn(|| next.replay::<String>("k")).collect::<Vec<_>>().join(" "));
            next.discard();
        }
        seen.dedup();
        assert_eq!(seen, ["one ***", "one", ""]);
    }

    #[test]
    fn a_wake_owes_its_own_calls_once_and_other_inputs_inherit_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let journals = Journals(folder.path().into());
        let first = start(&journals, "a", "x");
        [(0, 9), (0, 1), (1, 2)].iter().for_each(|(call, dollars)| first.charge(*call, &spend(*dollars)));
        first.save("k", &1);
        assert!(matches!(journals.find("a"), JournalState::Running));
        drop(first);
        assert!(
            matches!(journals.find("a"), JournalState::Ended(left) if left.spend == spend(3) && left.got_further)
        );
        assert_eq!(start(&journals, "b", "x").spent, Usd::whole(3));
        assert!(
            matches!(journals.find("b"), JournalState::Ended(left) if left.spend == spend(0) && !left.got_further)
        );
        assert!(!start(&journals, "c", "y").has("k"));
    }
}
