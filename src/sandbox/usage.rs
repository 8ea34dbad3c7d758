//! Watching what a command's processes take together.
//!
//! Resource limits cannot do this: the one on memory is per process and skips shared mappings, and the one on
//! processes spares root.

use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use super::access::Confinement;
use super::namespaces::SUPERVISORS;

const MAX_PROCESSES: usize = 256;
const INTERVAL: Duration = Duration::from_millis(100);

struct Process {
    id: i32,
    parent: i32,
    group: i32,
    resident_pages: u64,
}

/// Ends, saying why, once the command takes too much. `spawned` is the process that was started for it.
pub async fn wait_for_excess(
    confinement: &Confinement,
    spawned: i32,
    group: i32,
    memory_bytes: u64,
) -> String {
    // SAFETY: takes and returns an integer.
    let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) }.unsigned_abs();
    loop {
        tokio::time::sleep(INTERVAL).await;
        let all: Vec<Process> =
            fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect();
        // In a private machine a process may leave its group, but an orphan stays below the first process.
        let own: Vec<&Process> = match confinement {
            Confinement::Private => with_descendants(spawned, &all).into_iter().skip(SUPERVISORS).collect(),
            Confinement::Restricted { .. } | Confinement::Off => {
                all.iter().filter(|process| process.group == group).collect()
            }
        };
        if own.len() > MAX_PROCESSES {
            return format!("more than {MAX_PROCESSES} processes");
        }
        if own.iter().map(|process| process.resident_pages).sum::<u64>() * page_bytes > memory_bytes {
            return format!("more than {} MiB of memory", memory_bytes >> 20);
        }
    }
}

/// A process and all below it, the nearest first.
fn with_descendants(top: i32, all: &[Process]) -> Vec<&Process> {
    let mut children = HashMap::<i32, Vec<&Process>>::new();
    for process in all {
        children.entry(process.parent).or_default().push(process);
    }
    let mut found: Vec<&Process> = all.iter().filter(|process| process.id == top).collect();
    let mut next = 0;
    while let Some(process) = found.get(next) {
        found.extend(children.remove(&process.id).unwrap_or_default());
        next += 1;
    }
    found
}

fn read(entry: fs::DirEntry) -> Option<Process> {
    let id = entry.file_name().to_str()?.parse().ok()?;
    let stat = fs::read(entry.path().join("stat")).ok()?;
    // The fields follow the process's name, which may hold any bytes.
    let after_name = stat.rsplit(|byte| *byte == b')').next()?;
    let fields: Vec<&str> = std::str::from_utf8(after_name).ok()?.split_whitespace().collect();
    Some(Process {
        id,
        parent: fields.get(1)?.parse().ok()?,
        group: fields.get(2)?.parse().ok()?,
        resident_pages: fields.get(21)?.parse().ok()?,
    })
}
