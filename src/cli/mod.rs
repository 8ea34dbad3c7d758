//! The command line. All terminal output is written here.

mod accept;
mod add;
mod audit;
mod calibrate;
mod deliver;
mod disk;
mod doctor;
mod hunt;
mod init;
mod intake;
mod log;
#[cfg(test)]
mod manual;
mod next;
mod research;
mod run;
mod screen;
mod site;
mod skills;
mod solve;
mod sources;
mod status;
mod summary;
mod verify;
mod word;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use screen::Screen;
use word::Word;

use crate::env::Env;
use crate::error::{Error, ErrorKind};
use crate::wake::Lab;

/// Works on hard problems unattended, in a git repository, and shows its evidence.
#[derive(Parser)]
#[command(version, after_help = "Start with: unstuck research \"your question\"")]
struct Cli {
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR")]
    dir: Vec<PathBuf>,
    /// Print the result as one JSON document
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Take one question to a report, making a lab first if there is none
    Research(research::Args),
    /// Search for solutions round by round, where only evidence that was executed counts
    Hunt(hunt::Args),
    /// Have several solutions compete in this directory, and hand over the best; needs no lab
    Solve(solve::Args),
    /// Check every citation, figure and sum of a Markdown file; needs no lab
    Verify(verify::Args),
    /// Make a lab and commit it, keeping any files that exist
    Init(init::Args),
    /// Write and commit a brief
    Add(add::Args),
    /// Wake once: run one phase, commit it, and push if the branch has a remote
    Run(run::Args),
    /// Say what a wake would do, and why
    Next(next::Args),
    /// Show each problem and the spend
    Status(status::Args),
    /// Show the log, with costs
    Log(log::Args),
    /// Add a remark to a problem's brief, which also unblocks it
    Say(word::Remark),
    /// Overrule one finding, or the whole of the last verdict
    Accept(accept::Args),
    /// Give a blocked problem another try
    Unblock(word::Args),
    /// Set a problem aside for now
    Pause(word::Args),
    /// Go on with a paused, stopped or dropped problem
    Resume(word::Args),
    /// End the work on a problem
    Stop(word::Args),
    /// Give a problem up; the scout will not propose it again
    Drop(word::Args),
    /// Judge the week's two passed artifacts: fine, or wince
    Audit(audit::Args),
    /// Measure the judge on audited cases and planted defects, or compare two rubrics or models
    Calibrate(calibrate::Args),
    /// List the skills with their pass rates, and the kinds of milestone that lack one
    Skills(skills::Args),
    /// Write the lab as a static site, in which each claim opens its source
    Site(site::Args),
    /// Check the config, problems, models, search, sandbox, push rights, workflow and notices
    Doctor(doctor::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// What every command is given.
struct Session {
    dir: PathBuf,
    env: Env,
    screen: Screen,
}

impl Session {
    fn lab(&self) -> Result<Lab> {
        Lab::open(&self.dir, &self.env)
    }

    fn fetched(&self, offline: bool) -> Result<Lab> {
        if offline { self.lab() } else { self.lab()?.fetched() }
    }
}

pub fn main() -> ExitCode {
    let env = Env::capture();
    let cli = match Cli::try_parse() {
        Err(error) if error.use_stderr() && std::env::args_os().any(|arg| arg == "--json") => {
            let message = error.to_string();
            let message = message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            Screen::start(env, true)
                .fault(&Error::usage(crate::text::one_line(message), "see `unstuck --help`"));
            return ExitCode::from(2);
        }
        parsed => parsed.unwrap_or_else(|error| error.exit()),
    };
    let screen = Screen::start(env.clone(), cli.json);
    match start(cli, env, screen.clone()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let fault = Error::of(&error);
            if fault.kind != ErrorKind::CheckFailed {
                screen.fault(&fault);
            }
            ExitCode::from(fault.exit_code())
        }
    }
}

fn start(cli: Cli, env: Env, screen: Screen) -> Result<()> {
    for dir in &cli.dir {
        std::env::set_current_dir(dir).map_err(|error| {
            Error::usage(
                format!("cannot go to {}: {error}", dir.display()),
                "give -C a folder that exists; `unstuck init DIR` makes a new lab",
            )
        })?;
    }
    env.now()?;
    let session = Session { dir: std::env::current_dir()?, env, screen };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(dispatch(cli.command, &session));
    // A name lookup that hangs must not keep the process alive.
    runtime.shutdown_background();
    result
}

async fn dispatch(command: Command, session: &Session) -> Result<()> {
    match command {
        Command::Research(args) => research::run(args, session).await,
        Command::Hunt(args) => hunt::run(args, session).await,
        Command::Solve(args) => solve::run(args, session).await,
        Command::Verify(args) => verify::run(args, session).await,
        Command::Accept(args) => accept::run(args, session),
        Command::Init(args) => init::run(args, session),
        Command::Add(args) => add::run(args, session),
        Command::Run(args) => run::run(args, session).await,
        Command::Next(args) => next::run(args, session),
        Command::Status(args) => status::run(args, session),
        Command::Log(args) => log::run(args, session),
        Command::Say(remark) => word::say(remark, session),
        Command::Unblock(args) => word::run(Word::Unblock, args, session),
        Command::Pause(args) => word::run(Word::Pause, args, session),
        Command::Resume(args) => word::run(Word::Resume, args, session),
        Command::Stop(args) => word::run(Word::Stop, args, session),
        Command::Drop(args) => word::run(Word::Drop, args, session),
        Command::Audit(args) => audit::run(args, session),
        Command::Calibrate(args) => calibrate::run(args, session).await,
        Command::Skills(args) => skills::run(args, session).await,
        Command::Site(args) => site::run(args, session),
        Command::Doctor(args) => doctor::run(args, session).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "unstuck", &mut script);
            let script = String::from_utf8_lossy(&script);
            session.screen.result(&script, &serde_json::json!({ "script": script }));
            Ok(())
        }
    }
}
