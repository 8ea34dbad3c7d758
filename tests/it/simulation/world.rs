//! The runners, the owner and the services, and what befalls them each hour.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};

use fastrand::Rng;
use time::format_description::well_known::Rfc3339;
use time::macros::datetime;
use time::{Duration, OffsetDateTime};

use super::POINTS;
use super::history::History;
use super::invariants::{Books, DAY_BUDGET, PHASE_BUDGET, ensure};
use super::provider::{Provider, price_list, subject, title};
use super::replies::Replies;
use crate::support::github::{GitHub, Mood};
use crate::support::http::{Response, Server};
use crate::support::{KEY, KILLED, Lab, Model};

const JOURNALS: &str = ".git/unstuck/journal";
/// Waits in the `nth` push until the simulation has let somebody else act. The test push is not counted: it runs beside
/// the lease's, so no seed could decide which of the two comes first.
const PRE_PUSH: &str = r#"[ -e .git/nth ] && grep -q refs/unstuck/control || exit 0
n=$(cat .git/nth); echo $((n - 1)) >.git/nth
[ "$n" = 1 ] || exit 0
touch .git/waiting; while [ -e .git/waiting ]; do sleep 0.01; done"#;
const PRE_RECEIVE: &str = r#"[ -e weather ] || exit 0
read -r kind n <weather; echo "$kind $((n - 1))" >weather
case $kind in
  protected) ! grep -q refs/heads/main ;;
  down) [ "$n" -gt 1 ] ;;
  hiccup) [ "$n" != 1 ] ;;
  picky) ! grep refs/heads/main | cut -d' ' -f1,2 | xargs -r git diff --name-only | grep -q problems/ ;;
esac"#;
const MUTE: &str = r#"[ "$1" = committed ] && grep -qs mute weather && kill -9 $PPID; true"#;

#[derive(Default)]
struct Inbox {
    is_down: bool,
    notices: HashSet<String>,
    beats: usize,
}

/// Lets the simulation act while a wake waits for the model.
#[derive(Default)]
struct Gate {
    is_armed: bool,
    waiting: Option<String>,
}

struct Runner {
    lab: Lab,
    /// The replies that its journals should hold, as of an epoch of the books.
    saved: (usize, HashSet<u64>),
}

pub struct World {
    rng: Rng,
    now: OffsetDateTime,
    broken: Option<&'static str>,
    owner: Lab,
    /// Two lasting checkouts, of which the second is partial, and one that is cloned afresh for every wake, as in CI.
    runners: Vec<Runner>,
    provider: Arc<Mutex<Provider>>,
    gate: Arc<Mutex<Gate>>,
    inbox: Arc<Mutex<Inbox>>,
    github: GitHub,
    books: Books,
    history: History,
    replies: Replies,
    events: BTreeMap<String, usize>,
    _model: Model,
}

fn pause() {
    std::thread::sleep(std::time::Duration::from_millis(2));
}

impl World {
    pub fn new(seed: u64, broken: Option<&'static str>) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (model, github) = (Model::start(), GitHub::start());
        let provider = Arc::new(Mutex::new(Provider::new(rng.fork())));
        let (gate, inbox) = (Arc::<Mutex<Gate>>::default(), Arc::<Mutex<Inbox>>::default());
        let (answering, held, receiving) = (Arc::clone(&provider), Arc::clone(&gate), Arc::clone(&inbox));
        model.steer(move |asked| {
            if std::mem::take(&mut held.lock().unwrap().is_armed) {
                held.lock().unwrap().waiting = Some(subject(asked));
                while held.lock().unwrap().waiting.is_some() {
                    pause();
                }
            }
            answering.lock().unwrap().answer(asked)
        });
        let hooks = Server::start(move |request| {
            let mut inbox = receiving.lock().unwrap();
            match request.json()["id"].as_str() {
                None => inbox.beats += 1,
                Some(_) if inbox.is_down => return Response::status(503).header("retry-after", "0"),
                Some(id) => _ = inbox.notices.insert(id.to_owned()),
            }
            Response::status(200)
        });
        let owner = github.serve(Lab::new(&model)).with("UNSTUCK_WEBHOOK_URL", &hooks.url("/hook"));
        let budget =
            format!("day_usd = {}\nphase_usd = {}", DAY_BUDGET as f64 / 1e6, PHASE_BUDGET as f64 / 1e6);
        owner.commit(&[(
            "unstuck.toml",
            &format!("max_active = 2\nauto_refresh = true\nreplies = true\n[limits]\nretries = 1\n[budget]\n{budget}"),
        )]);
        let owner = owner.with("UNSTUCK_HEARTBEAT_URL", &hooks.url("/beat")).with("CI", "true").hosted();
        // Nothing here uses TLS, and to read the system's certificates would take a good part of each wake.
        let certificate = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap().cert.pem();
        owner.write("../certificate.pem", certificate);
        let owner =
            owner.clone().with("SSL_CERT_FILE", owner.dir.join("../certificate.pem").to_str().unwrap());
        Lab::hook(&owner.remote(), "pre-receive", PRE_RECEIVE);
        Lab::hook(&owner.remote(), "reference-transaction", MUTE);
        owner.git(&["-C", owner.remote().to_str().unwrap(), "config", "uploadpack.allowFilter", "true"]);
        owner.write(".git/template/description", "");
        Lab::hook(&owner.dir.join(".git/template"), "pre-push", PRE_PUSH);
        let mut world = Self {
            rng,
            now: datetime!(2026-03-01 00:23 UTC),
            broken,
            owner,
            runners: Vec::new(),
            provider,
            gate,
            inbox,
            github,
            books: Books::default(),
            history: History::new(seed),
            replies: Replies::new(seed),
            events: BTreeMap::new(),
            _model: model,
        };
        let checkouts = ["--depth=1", "--filter=blob:none", "--depth=1"].map(|kind| world.checkout(kind));
        world.runners = checkouts.map(|lab| Runner { lab, saved: Default::default() }).into();
        world
    }

    fn checkout(&self, kind: &str) -> Lab {
        let template = format!("--template={}", self.owner.dir.join(".git/template").display());
        self.owner.fresh_clone(&[kind, &template])
    }

    fn provider(&self) -> MutexGuard<'_, Provider> {
        self.provider.lock().unwrap()
    }

    fn note(&mut self, event: impl Into<String>) {
        *self.events.entry(event.into()).or_default() += 1;
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn hour(&mut self) -> Result<(), String> {
        self.now += Duration::HOUR;
        if self.chance(12) {
            self.person();
        }
        let clock = self.clock();
        if let Some(event) = self.history.between_wakes(&self.owner, &mut self.books, &clock)? {
            self.note(event);
        }
        self.github.state().now = Some(clock);
        let event = self.replies.between_wakes(&mut self.github.state());
        event.inspect(|event| self.note(*event));
        let was = self.provider().lasting;
        let lasting = match was {
            None => self.chance(2).then(|| [401, 402, 404][self.rng.usize(..3)]),
            Some(_) => was.filter(|_| self.chance(60)),
        };
        let flakiness = if self.chance(15) { 0.6 } else { 0.0 };
        self.provider().lasting = lasting;
        self.provider().flakiness = flakiness;
        lasting.inspect(|_| self.note("lasting provider fault"));
        self.inbox.lock().unwrap().is_down = self.chance(20);
        self.github.state().mood = [Mood::Down, Mood::Forgetful, Mood::Fine][self.rng.usize(..10).min(2)];
        let weather = ["protected", "down", "hiccup", "mute", "mute", "picky"].get(self.rng.usize(..50));
        if let Some(kind) = weather {
            self.note(format!("remote {kind}"));
            std::fs::write(self.owner.remote().join("weather"), format!("{kind} {}\n", self.rng.u8(1..4)))
                .unwrap();
        }
        // Mostly the same runner, so that a journal is usually there to be replayed.
        let runner = if self.chance(15) { self.rng.usize(..3) } else { self.now.day() as usize % 3 };
        let has_company = weather.is_none() && self.chance(25);
        self.wake(runner, true, has_company)?;
        _ = std::fs::remove_file(self.owner.remote().join("weather"));
        if self.now.hour() == 0 && !self.replies.is_waiting(&self.books) {
            self.replies.check(&self.github.state(), &self.books)?;
        }
        Ok(())
    }

    /// A day with nothing wrong, after which no money may be in the air and no notice unsent.
    pub fn calm(&mut self) -> Result<(), String> {
        self.provider().lasting = None;
        self.provider().flakiness = 0.0;
        self.inbox.lock().unwrap().is_down = false;
        self.github.state().mood = Mood::Fine;
        self.now += Duration::DAY;
        self.owner.git(&["pull", "--quiet"]);
        self.owner.push(&[("problems/last/problem.md", &format!("# {}\n", title(&mut self.rng)))]);
        let before = self.provider().bill;
        for _ in 0..8 {
            self.now += Duration::hours(4);
            self.wake(0, false, false)?;
        }
        ensure!(self.provider().bill > before, "the work did not resume");
        ensure!(
            self.books.control["claims"] == serde_json::json!([]),
            "a claim is left: {}",
            self.books.control
        );
        let (inbox, github) = (self.inbox.lock().unwrap(), self.github.state());
        self.replies.check(&github, &self.books)?;
        for wake in &self.books.to_announce {
            ensure!(inbox.notices.contains(wake), "the webhook never heard of {wake}");
            let issues = github.issues.iter().filter(|issue| issue["body"].as_str().unwrap().contains(wake));
            ensure!(issues.count() <= 1, "{wake} has two issues");
        }
        let open = |tag| {
            github
                .issues
                .iter()
                .filter(move |it| it["state"] == "open" && it["title"].as_str().unwrap().starts_with(tag))
        };
        let status =
            self.runners[0].lab.clone().with("UNSTUCK_NOW", &self.clock()).run(&["status", "--json"]).json();
        let blocked =
            status["problems"].as_array().unwrap().iter().filter(|it| it["status"] == "blocked").count();
        ensure!(
            open("[blocked]").count() == blocked,
            "{blocked} are blocked, and that is not the number of open issues"
        );
        let faults =
            status["needs"].as_array().unwrap().iter().filter(|need| need["kind"] == "fault").count();
        ensure!(
            open("[error]").count() <= faults,
            "an error's issue is still open: {:?}",
            open("[error]").next()
        );
        Ok(())
    }

    fn clock(&self) -> String {
        self.now.format(&Rfc3339).unwrap()
    }

    /// A new machine, which mostly gets the last one's journals.
    fn replace_machine(&mut self) {
        let new = self.checkout("--depth=1");
        let old = std::mem::replace(&mut self.runners[2].lab, new.clone());
        if self.chance(80) {
            std::fs::create_dir(new.dir.join(".git/unstuck")).unwrap();
            _ = std::fs::rename(old.dir.join(JOURNALS), new.dir.join(JOURNALS));
        } else {
            self.runners[2].saved.1.clear();
        }
        std::fs::remove_dir_all(old.dir).unwrap();
    }

    /// Where the next wake is to die, if anywhere, and how often it may pass that point first. Few wakes reach some
    /// points, so those that have killed none yet are tried most.
    fn fail_point(&mut self) -> Option<(&'static str, usize)> {
        let (of_replies, others) = POINTS.split_at(2);
        let unseen = |points: &[&'static str]| -> Vec<&'static str> {
            points.iter().copied().filter(|point| !self.has_seen(&format!("killed at {point}"))).collect()
        };
        let (unseen_of_replies, unseen_others) = (unseen(of_replies), unseen(others));
        if self.replies.is_waiting(&self.books) && (!unseen_of_replies.is_empty() || self.chance(30)) {
            let any = of_replies[self.rng.usize(..2)];
            return Some((self.rng.choice(unseen_of_replies).unwrap_or(any), 0));
        }
        let any = others[self.rng.usize(..others.len())];
        let point = if self.chance(50) { self.rng.choice(unseen_others).unwrap_or(any) } else { any };
        let passes = self.rng.usize(..4) / 3;
        self.chance(40).then_some((point, passes))
    }

    fn wake(&mut self, runner: usize, may_die: bool, has_company: bool) -> Result<(), String> {
        if runner == 2 {
            self.replace_machine();
        }
        let point = self.fail_point().filter(|_| may_die);
        let points = point.map(|(point, passes)| format!("{point}={passes}*off->return"));
        let points: Vec<String> =
            points.into_iter().chain(self.broken.map(|it| format!("{it}=return"))).collect();
        let lab = self.runners[runner]
            .lab
            .clone()
            .with("UNSTUCK_NOW", &self.clock())
            .with("FAILPOINTS", &points.join(";"));
        let (epoch, saved) = std::mem::take(&mut self.runners[runner].saved);
        self.github.state().now = Some(self.clock());
        let is_undisturbed = !has_company && !self.replies.is_waiting(&self.books);
        self.provider().saved =
            if epoch == self.books.epoch && is_undisturbed { saved } else { HashSet::new() };
        if has_company && self.chance(50) {
            lab.write(".git/nth", self.rng.u8(1..4).to_string());
        } else {
            self.gate.lock().unwrap().is_armed = has_company;
        }
        let (mut beats, mut requests) = (self.inbox.lock().unwrap().beats, self.provider().requests);

        let mut child = lab.start(&["run"]);
        let mut company = Ok(());
        while has_company && child.try_wait().unwrap().is_none() {
            let waiting = self.gate.lock().unwrap().waiting.clone();
            if waiting.is_some() || lab.dir.join(".git/waiting").exists() {
                let (heard, asked) = (self.inbox.lock().unwrap().beats, self.provider().requests);
                company = self.meanwhile(runner, waiting);
                beats += self.inbox.lock().unwrap().beats - heard;
                requests += self.provider().requests - asked;
                self.gate.lock().unwrap().waiting = None;
                _ = std::fs::remove_file(lab.dir.join(".git/waiting"));
            }
            pause();
        }
        let ran = Lab::ended(child);
        company?;
        self.gate.lock().unwrap().is_armed = false;
        _ = std::fs::remove_file(lab.dir.join(".git/nth"));
        self.note("wakes");
        // A switch while replies are read comes before the wake, which then rightly does not start.
        let was_turned_away =
            History::switch_back(&lab) && ran.code == 2 && ran.err.contains("left the branch");

        let (provider, epoch) = (Arc::clone(&self.provider), self.books.epoch);
        let mut provider = provider.lock().unwrap();
        if let Some((point, _)) = point.filter(|_| ran.code == KILLED) {
            self.note(format!("killed at {point}"));
            if ["reply-arriving", "reply-unsaved"].contains(&point) {
                provider.answered.pop();
                self.books.leeway += 20_000;
            }
        } else {
            let is_behind_rewrite = self.history.follow_hint(&lab, &ran);
            ensure!([0, 3].contains(&ran.code) || is_behind_rewrite || was_turned_away, "{ran:#?}");
            ensure!(self.inbox.lock().unwrap().beats == beats + 1, "the heartbeat was not pinged once");
            ensure!(lab.git(&["status", "--porcelain"]).is_empty(), "the work tree is not clean: {ran:#?}");
            ensure!(
                !ran.out.starts_with("idle") || provider.requests == requests,
                "an idle wake called the model"
            );
        }
        self.books.check(&self.owner.remote(), 1, &provider).map_err(|what| format!("{what}\n{ran:#?}"))?;
        let mut saved = std::mem::take(&mut provider.saved);
        saved.extend(provider.answered.drain(..));
        self.runners[runner].saved = (epoch, saved);
        let has_key = |name: &String| lab.read(&format!("{JOURNALS}/{name}")).contains(KEY);
        ensure!(!lab.list(JOURNALS).iter().any(has_key), "the key is in a journal");
        Ok(())
    }

    /// What happens while a wake waits: a person pushes, or a rival wakes, now or after the claim has expired.
    fn meanwhile(&mut self, runner: usize, subject: Option<String>) -> Result<(), String> {
        self.books.check(&self.owner.remote(), 1, &self.provider.lock().unwrap())?;
        if let Some(event) = self.history.in_mid_wake(&self.owner, &self.runners[runner].lab, &mut self.books)
        {
            self.note(event);
            return Ok(());
        }
        if self.chance(35) {
            self.note("pushes in mid-wake");
            self.person();
            return Ok(());
        }
        // The waiting wake keeps its own clock, so a later one must stay within its day.
        let is_late = self.chance(20) && self.now.hour() < 23;
        self.note(if is_late { "rivals after the claim expired" } else { "rivals" });
        self.now += if is_late { Duration::HOUR } else { Duration::ZERO };
        self.provider().taken = subject.filter(|_| !is_late);
        let answered = std::mem::take(&mut self.provider().answered);
        let result = self.wake((runner + 1) % 3, true, false);
        self.provider().answered = answered;
        self.provider().taken = None;
        result
    }

    /// Adds a brief, has a word on one, or clears a finished problem away.
    fn person(&mut self) {
        self.note("pushes by a person");
        self.owner.git(&["pull", "--quiet"]);
        let slugs = self.owner.list("problems");
        let has = |slug: &&String, status| {
            let state = std::fs::read_to_string(self.owner.dir.join(format!("problems/{slug}/state.md")));
            state.is_ok_and(|state| state.contains(&format!("status: {status}")))
        };
        let (done, open): (Vec<&String>, Vec<&String>) =
            slugs.iter().partition(|slug| has(slug, "published"));
        for slug in done.iter().skip(3) {
            std::fs::remove_dir_all(self.owner.dir.join("problems").join(slug)).unwrap();
            _ = std::fs::remove_dir_all(self.owner.dir.join(".unstuck/trails").join(slug));
        }
        let title = title(&mut self.rng);
        // Until a report has gone stale, only those are picked that cite a price, since no other can.
        let mut kept: Vec<&String> = done.into_iter().take(3).collect();
        kept.retain(|slug| self.has_landed("[stale]") || self.provider().prices.contains_key(*slug));
        let kept = self.rng.choice(kept);
        match (kept.filter(|_| self.rng.u8(..4) > 0), self.rng.choice(open).filter(|_| self.rng.u8(..4) > 0))
        {
            (Some(slug), _) => self.follow_up(slug),
            (None, Some(slug)) => {
                // A line of either kind is a change to the brief, but only the second is a remark for a running phase.
                let path = format!("problems/{slug}/problem.md");
                let line =
                    if self.rng.bool() { "\nA remark.\n" } else { "\n## Corrections\n\n- A remark.\n" };
                self.owner.push(&[(&path, &(self.owner.read(&path) + line))]);
            }
            (None, None) => {
                self.set_price(&title[4..12]);
                self.owner
                    .push(&[(&format!("problems/{}/problem.md", &title[4..12]), &format!("# {title}\n"))]);
            }
        }
        self.books.epoch += 1;
    }

    /// Changes a published problem's source, or asks for an answer or a revision. Each gets its turn.
    fn follow_up(&mut self, slug: &str) {
        self.note("pushes to a published problem");
        match self.events["pushes to a published problem"] % 3 {
            0 => self.owner.write(&format!("problems/{slug}/requests/revise.md"), "Make it shorter."),
            1 => self.set_price(slug),
            _ => {
                self.owner.write(&format!("problems/{slug}/requests/ask-{}.md", self.rng.u32(..)), "How so?")
            }
        }
        self.owner.write("NOTES.md", self.rng.u64(..).to_string());
        self.owner.push(&[]);
    }

    fn set_price(&mut self, slug: &str) {
        let price = self.rng.u32(100..1_000_000);
        self.owner.write(&format!("problems/{slug}/sources/list.md"), price_list(price));
        if slug.len() == 8 {
            self.provider().prices.insert(slug.to_owned(), price);
        }
    }

    pub fn has_landed(&self, tag: &str) -> bool {
        self.books.tags.contains_key(tag)
    }

    pub fn has_obeyed_a_comment(&self) -> bool {
        self.books.requests.iter().any(|id| id.contains('/'))
    }

    pub fn has_seen(&self, event: &str) -> bool {
        self.events.contains_key(event)
    }

    pub fn report(&self) -> String {
        let (bill, recorded) = (self.provider().bill as f64 / 1e6, self.books.recorded() as f64 / 1e6);
        format!("{:#?}\n{:#?}\nbilled ${bill:.2}, recorded ${recorded:.2}", self.events, self.books.tags)
    }
}
