//! The lab's repository. git2 reads and writes objects. The system `git` talks to the remote, signs, and handles
//! the index and the work tree, so that credential helpers, keys and filters work as they do for the user.

mod attributes;
mod commit;
mod history;
mod lfs;
mod lock;
mod log;
mod open;
mod program;
mod remote;
mod repo;
mod rewrites;
mod snapshot;
mod status;
mod upstream;
mod worktree;

pub use commit::Author;
pub use git2::Oid;
pub use history::History;
pub use log::Commit;
pub use repo::{Repo, configure_libgit2};
pub use snapshot::Snapshot;
pub use upstream::Upstream;
