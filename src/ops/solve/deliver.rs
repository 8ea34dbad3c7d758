//! Putting a solve run's results on disk: under `runs/`, at `--out`, and into the user's files.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use time::Date;

use crate::candidate::Project;
use crate::error::Error;
use crate::modes::solve::{Job, RunRecord, Submission, Testbed, run_files};

const RUNS: &str = "runs";

fn write(path: &Path, text: &str) -> Result<()> {
    let write = || path.parent().map(fs::create_dir_all).transpose().and_then(|_| fs::write(path, text));
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn set_executable(path: &Path, is_executable: bool) -> Result<()> {
    let mode = path.metadata()?.permissions().mode();
    let mode = if is_executable { mode | (mode & 0o444) >> 2 } else { mode & !0o111 };
    Ok(fs::set_permissions(path, fs::Permissions::from_mode(mode))?)
}

/// Finds a place that cannot be written to before any money is spent.
pub fn check_writable(dir: &Path, out: Option<&Path>) -> Result<()> {
    let out =
        out.map(|out| dir.join(out)).map(|out| if out.is_file() { out.with_file_name("") } else { out });
    for place in [dir.join(RUNS)].into_iter().chain(out) {
        let nearest = place.ancestors().find(|above| above.exists()).unwrap_or(dir);
        if let Err(error) = tempfile::tempfile_in(nearest) {
            bail!(Error::usage(
                format!("the results cannot go to {}: {error}", place.display()),
                "free that path, or choose another"
            ));
        }
    }
    Ok(())
}

/// Gives the run's new folder, as a path from `dir`.
pub fn save(dir: &Path, today: Date, manifest: &str, job: &Job, run: &RunRecord) -> Result<PathBuf> {
    fs::create_dir_all(dir.join(RUNS))?;
    let mut folders = (1..10_000).map(|n| Path::new(RUNS).join(format!("{today}-{n:03}")));
    let folder = folders
        .find(|folder| fs::create_dir(dir.join(folder)).is_ok())
        .context("cannot make a folder under runs/")?;
    for (name, text) in
        run_files::files(job, run).into_iter().chain([(run_files::MANIFEST.into(), manifest.into())])
    {
        write(&dir.join(&folder).join(name), &text)?;
    }
    if let Some(winner) = run.winner() {
        mark_programs(winner, &dir.join(&folder).join(run_files::WINNER))?;
    }
    Ok(folder)
}

fn mark_programs(winner: &Submission, folder: &Path) -> Result<()> {
    winner
        .solution
        .iter()
        .filter(|(path, change)| change.is_executable && folder.join(path).exists())
        .try_for_each(|(path, _)| set_executable(&folder.join(path), true))
}

/// Writes the winner to `--out`: as a patch, as its one file, or as a folder.
pub fn copy_out(winner: &Submission, testbed: &Testbed, dir: &Path, given: &Path) -> Result<()> {
    let (out, files) = (dir.join(given), run_files::bundle(winner));
    let is_folder = out.is_dir() || given.as_os_str().as_encoded_bytes().ends_with(b"/");
    let own =
        out.canonicalize().ok().and_then(|real| Some(real.strip_prefix(dir).ok()?.to_str()?.to_owned()));
    // New tests in files of their own do not make it more than one file, since the gate passed the code alone.
    let parts = testbed.split(&winner.solution);
    let has_passed_alone = !parts.updates_tests && !parts.code.is_empty();
    let written =
        winner.solution.iter().filter(|(path, _)| !has_passed_alone || parts.code.contains_key(*path));
    let written: Vec<_> = written.map(|(path, change)| (path, change.text.as_deref())).collect();
    match (given.extension().filter(|_| !is_folder), &written[..]) {
        (Some(ending), _) if ending == "patch" || ending == "diff" => write(&out, &winner.patch),
        (Some(_), [(name, Some(only))])
            if own.is_none_or(|own| own == **name || !testbed.project.files.contains_key(&own)) =>
        {
            if winner.solution.len() > 1 {
                tracing::info!("{} gets the winner's code, and its tests are in the patch", given.display());
            }
            write(&out, only)
        }
        _ if out.is_file() => bail!(Error::usage(
            format!(
                "{} was left as it is, since the winner is not a new version of that one file",
                given.display()
            ),
            format!("take the winner from {RUNS}/, where it is kept"),
        )),
        _ => files
            .iter()
            .try_for_each(|(path, text)| write(&out.join(path), text))
            .and_then(|()| mark_programs(winner, &out)),
    }
}

/// All of the winner's changes, merged with any that the user has made meanwhile, or none of them.
pub fn apply(winner: &Submission, project: &Project, dir: &Path) -> Result<()> {
    let mut merged = Vec::new();
    for (name, change) in &winner.solution {
        let (path, base) = (dir.join(name), project.files.get(name).and_then(|file| file.text()));
        let is_plain = !path.is_dir()
            && path
                .ancestors()
                .take_while(|above| *above != dir)
                .all(|step| !step.is_symlink() && (step == path || !step.is_file()));
        let now = path.exists().then(|| fs::read_to_string(&path).ok());
        let text = match (base, now.as_ref().map(Option::as_deref), change.text.as_deref()) {
            (_, Some(None), _) => None,
            (base, now, new) if now.flatten() == base || now.flatten() == new => Some(new.map(str::to_owned)),
            (Some(base), Some(Some(now)), Some(new)) => diffy::merge(base, now, new).ok().map(Some),
            _ => None,
        };
        let Some(text) = text.filter(|_| is_plain) else {
            bail!(Error::usage(
                format!(
                    "the winner was not applied: its change to {name} conflicts with that file as it is now"
                ),
                format!("merge it by hand from {RUNS}/, where it is kept"),
            ));
        };
        merged.push((path, text, change.is_executable));
    }
    for (path, text, is_executable) in merged {
        match text {
            Some(text) => write(&path, &text).and_then(|()| set_executable(&path, is_executable))?,
            None if path.exists() => fs::remove_file(&path)?,
            None => {}
        }
    }
    Ok(())
}
