//! The program's start and end: its arguments, its runtime and its exit code.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgAction, CommandFactory, Parser, Subcommand};

use super::screen::Screen;
use super::terminal::Terminal;
use super::{
    add, audit, calibrate, doctor, export, hunt, init, log, logging, next, problem, research, run, site,
    skills, solve, status, verify,
};
use super::{published, trail};
use crate::env::Env;
use crate::error::{Error, ErrorKind};
use crate::mcp;
use crate::ops::Frontend;
use crate::ops::problem::Transition;
use crate::{chaos, document, git, text};

/// Works on hard problems unattended, in a git repository, and shows its evidence.
#[derive(Parser)]
#[command(version, after_help = "Start with: unstuck research \"your question\"")]
pub struct Cli {
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR")]
    dir: Vec<PathBuf>,
    /// Print the result as one JSON document
    #[arg(long, global = true)]
    json: bool,
    /// Log wakes, phases, model calls, tools and git commands on standard error; -vv logs more
    #[arg(short, long, global = true, action = ArgAction::Count)]
    verbose: u8,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Take one question to a report, making a lab first if there is none
    Research(research::Args),
    /// Search for ideas in rounds, and test each one by running commands
    Hunt(hunt::Args),
    /// Have several solutions compete in this directory, and hand over the best; needs no lab
    Solve(solve::Args),
    /// Check every citation, figure and sum of Markdown files; needs no lab
    Verify(verify::Args),
    /// Make a lab and commit it, keeping any files that exist
    Init(init::Args),
    /// Add a problem to the lab, and commit its brief
    Add(add::Args),
    /// Wake once: run one phase, commit it, and push if the branch has a remote
    Run(run::Args),
    /// Say what a wake would do, and why
    Next(next::Args),
    /// Show each problem and the spend
    Status(status::Args),
    /// Show the log, with costs
    Log(log::Args),
    /// Show what the agents searched for, read and ran, and what each step cost
    Trail(trail::Args),
    /// Get a checked answer to a question about a published report
    Ask(published::WishArgs),
    /// Have a published report changed as you say, with new research if that needs it
    Revise(published::WishArgs),
    /// Check published reports against their sources now, and redo what no longer holds
    Refresh(published::RefreshArgs),
    /// Add a remark to a problem's brief, which reaches a running phase and also unblocks it
    Say(problem::SayArgs),
    /// Overrule one finding, or the whole of the last verdict
    Accept(problem::AcceptArgs),
    /// Give a blocked problem another try
    Unblock(problem::Args),
    /// Set a problem aside for now
    Pause(problem::Args),
    /// Go on with a paused, stopped or dropped problem
    Resume(problem::Args),
    /// End the work on a problem
    Stop(problem::Args),
    /// Give a problem up; the scout will not propose it again
    Drop(problem::Args),
    /// Spot-check two drafts that passed, and say whether they should have
    Audit(audit::Args),
    /// Measure the judge on audited cases and planted defects, or compare two rubrics or models
    Calibrate(calibrate::Args),
    /// List the skills with their pass rates, and the kinds of milestone that lack one
    Skills(skills::Args),
    /// Write the lab as a static site, in which each claim opens its source
    Site(site::Args),
    /// Write a published report as one HTML, Word or PDF file
    Export(export::Args),
    /// Check the config, problems, models, search, sandbox, push rights, workflow and notices
    Doctor(doctor::Args),
    /// Serve the lab and `verify` to a coding agent, by MCP on standard input and output
    Mcp,
    /// Print a completion script for a shell
    Completions {
        /// The shell to print a script for
        shell: clap_complete::Shell,
    },
}

pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == document::child::ARGUMENT) {
        return document::child::main();
    }
    let _fail_points = chaos::arm();
    git::configure_libgit2();
    let env = Env::capture();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && std::env::args_os().any(|arg| arg == "--json") => {
            let message = error.to_string();
            let message = message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            return fail(
                &Error::usage(text::one_line(message), "see `unstuck --help`"),
                &Screen::new(env, true),
            );
        }
        Err(error) => error.exit(),
    };
    let screen = Screen::new(env.clone(), cli.json);
    match start(cli, env, screen.clone()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => fail(&Error::of(&error), &screen),
    }
}

fn fail(error: &Error, screen: &Screen) -> ExitCode {
    let code = match error.kind {
        // The command has printed what it found.
        ErrorKind::CheckFailed => return ExitCode::from(1),
        ErrorKind::Usage => 2,
        ErrorKind::External => 3,
    };
    screen.error(error);
    ExitCode::from(code)
}

fn start(cli: Cli, env: Env, screen: Screen) -> Result<()> {
    let progress = logging::start(cli.verbose, &env, &screen)?;
    // `ops` is told the folder. The process moves there too, for relative paths in variables.
    for dir in &cli.dir {
        std::env::set_current_dir(dir).map_err(|error| {
            Error::usage(
                format!("cannot go to {}: {error}", dir.display()),
                "give -C a folder that exists; `unstuck init DIR` makes a new lab",
            )
        })?;
    }
    env.now()?;
    let terminal = Terminal::new(std::env::current_dir()?, env, screen, progress);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(dispatch(cli.command, &terminal));
    // A name lookup that hangs must not keep the process alive.
    runtime.shutdown_background();
    result
}

async fn dispatch(command: Command, terminal: &Terminal) -> Result<()> {
    match command {
        Command::Research(args) => research::run(args, terminal).await,
        Command::Hunt(args) => hunt::run(args, terminal).await,
        Command::Solve(args) => solve::run(args, terminal).await,
        Command::Verify(args) => verify::run(args, terminal).await,
        Command::Init(args) => init::run(args, terminal).await,
        Command::Add(args) => add::run(args, terminal).await,
        Command::Run(args) => run::run(args, terminal).await,
        Command::Next(args) => next::run(args, terminal).await,
        Command::Status(args) => status::run(args, terminal).await,
        Command::Log(args) => log::run(args, terminal).await,
        Command::Trail(args) => trail::run(args, terminal).await,
        Command::Ask(args) => published::ask(args, terminal).await,
        Command::Revise(args) => published::revise(args, terminal).await,
        Command::Refresh(args) => published::refresh(args, terminal).await,
        Command::Say(args) => problem::say(args, terminal).await,
        Command::Accept(args) => problem::accept(args, terminal).await,
        Command::Unblock(args) => problem::change(Transition::Unblock, args, terminal).await,
        Command::Pause(args) => problem::change(Transition::Pause, args, terminal).await,
        Command::Resume(args) => problem::change(Transition::Resume, args, terminal).await,
        Command::Stop(args) => problem::change(Transition::Stop, args, terminal).await,
        Command::Drop(args) => problem::change(Transition::Drop, args, terminal).await,
        Command::Audit(args) => audit::run(args, terminal).await,
        Command::Calibrate(args) => calibrate::run(args, terminal).await,
        Command::Skills(args) => skills::run(args, terminal).await,
        Command::Site(args) => site::run(args, terminal).await,
        Command::Export(args) => export::run(args, terminal).await,
        Command::Doctor(args) => doctor::run(args, terminal).await,
        Command::Mcp => mcp::serve(&terminal.dir, &terminal.env, terminal.interrupt()?).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "unstuck", &mut script);
            let script = String::from_utf8_lossy(&script);
            terminal.screen.result(&script, &serde_json::json!({ "script": script }));
            Ok(())
        }
    }
}
