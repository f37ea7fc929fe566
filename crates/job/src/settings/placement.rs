//! What an executor tells a job about the place where its tasks run.

/// The facts that differ from one executor to the next. Code that builds or runs a job asks for
/// the fact that it needs, and never for the executor's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// Tasks run in the process that submitted the job, so they see its programs and its memory.
    pub is_in_process: bool,
    /// The cluster has a file system of its own, and the executor resolves paths and URIs on it.
    pub has_cluster_file_system: bool,
    /// The cluster puts shipped files in each task's folder, unpacked and with their run bits.
    pub localizes_shipped_files: bool,
    /// A failed job leaves a hidden folder beside its output, from which a task can be replayed.
    pub keeps_failed_jobs: bool,
}

impl Placement {
    /// Threads of this process, which is what a job assumes until an executor says otherwise.
    pub const IN_PROCESS: Self = Self {
        is_in_process: true,
        has_cluster_file_system: false,
        localizes_shipped_files: false,
        keeps_failed_jobs: true,
    };
}

impl Default for Placement {
    fn default() -> Self {
        Self::IN_PROCESS
    }
}
