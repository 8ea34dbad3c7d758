//! What a command may reach, and by which means it is kept to that.

use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq)]
pub enum Confinement {
    /// It has namespaces of its own, and so its own loopback, processes and view of the files.
    Private,
    /// It runs among the machine's processes, and may open no socket.
    Restricted { why_not_private: String },
    /// The config opted out. The cleared environment, the limits and the group kill remain.
    Off,
}

/// What a command may reach, besides the system's programs and libraries.
pub struct Access {
    /// Where it starts.
    pub folder: PathBuf,
    /// Canonical paths.
    pub writable: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    /// Only the owner's `setup` has it.
    pub has_network: bool,
}
