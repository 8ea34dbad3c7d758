//! The lab's repository. git2 reads and writes objects; the system `git` talks to the remote and fills the
//! work tree, so that credential helpers, SSH and filters work as they do for the user.

mod commit;
mod lock;
mod log;
mod program;
mod remote;
mod repo;
mod snapshot;
mod worktree;

pub use commit::Author;
pub use git2::Oid;
pub use log::Commit;
pub use remote::Upstream;
pub use repo::{Repo, configure_libgit2};
pub use snapshot::Snapshot;
