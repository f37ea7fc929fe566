//! The one error type of every layer. Its kind says whose fault it is, and a separate flag says
//! whether to try again.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. Boxed, so that a `Result` costs a register on the path of every record.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.kind)]
pub struct Error(Box<Inner>);

#[derive(Debug)]
struct Inner {
    kind: ErrorKind,
    is_retryable: bool,
}

/// Each message is complete: it names its cause, so nothing needs to walk a chain of sources.
#[derive(Debug, thiserror::Error)]
pub enum ErrorKind {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    /// Intermediate data failed a check or has vanished. Running `maps` again replaces it.
    #[error("{place} is damaged: {cause}")]
    Damaged { place: String, maps: std::ops::Range<u32>, cause: io::Error },
    /// The system refused memory, a thread or a process.
    #[error("cannot {action}: {cause}")]
    Resource { action: String, cause: io::Error },
    /// Something failed that is neither a file nor the user's doing, such as a cluster's scheduler.
    #[error("{0}")]
    Failed(String),
    /// The user's mistake: in the job, its settings or its input.
    #[error("{0}")]
    Invalid(String),
    /// The user's own code or script failed.
    #[error("{0}")]
    User(Box<dyn std::error::Error + Send + Sync>),
    #[error("panicked: {0}")]
    Panicked(String),
    /// An attempt of a task failed while it worked on `input`.
    #[error("{task} ({input}) failed: {cause}")]
    Task { task: String, input: String, cause: Error },
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// An [`Error`] that had to pass through an `io` trait is taken back as it was.
    #[cold]
    pub fn io(action: &'static str, path: &Path, cause: io::Error) -> Self {
        cause
            .downcast()
            .unwrap_or_else(|cause| ErrorKind::Io { action, path: path.to_owned(), cause }.into())
    }

    /// `action` follows "cannot", as in "start a thread".
    #[cold]
    pub fn resource(action: impl Into<String>, cause: io::Error) -> Self {
        ErrorKind::Resource { action: action.into(), cause }.into()
    }

    #[cold]
    pub fn failed(message: impl Into<String>) -> Self {
        ErrorKind::Failed(message.into()).into()
    }

    /// For the user's mistakes only. They are not retried.
    #[cold]
    pub fn invalid(message: impl Into<String>) -> Self {
        ErrorKind::Invalid(message.into()).into()
    }

    #[cold]
    pub fn user(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        ErrorKind::User(cause.into()).into()
    }

    /// Makes an error of what `catch_unwind` caught.
    #[cold]
    pub fn from_panic(panic: Box<dyn std::any::Any + Send>) -> Self {
        let text = panic.downcast_ref::<&str>().copied();
        let text = text.or(panic.downcast_ref::<String>().map(String::as_str));
        ErrorKind::Panicked(text.unwrap_or("(no message)").to_owned()).into()
    }

    /// Takes back an error that had to pass through an `io` trait, or wraps a codec's own.
    #[cold]
    pub fn from_io(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self::failed(error.to_string()))
    }

    /// Marks an error that another attempt would meet again.
    pub fn permanent(self) -> Self {
        self.with_retry(false)
    }

    pub fn with_retry(mut self, is_retryable: bool) -> Self {
        self.0.is_retryable = is_retryable;
        self
    }

    /// Whether another attempt of the task may succeed. By default only the user's mistakes may not.
    pub fn is_retryable(&self) -> bool {
        self.0.is_retryable
    }

    /// What the operating system said, if it is the one that refused.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        match self.kind() {
            ErrorKind::Io { cause, .. } => Some(cause.kind()),
            _ => None,
        }
    }

    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// What went wrong, whichever task it went wrong in.
    pub fn cause(&self) -> &ErrorKind {
        match self.kind() {
            ErrorKind::Task { cause, .. } => cause.cause(),
            kind => kind,
        }
    }

    pub fn into_kind(self) -> ErrorKind {
        self.0.kind
    }

    pub fn is_cancelled(&self) -> bool {
        matches!(self.0.kind, ErrorKind::Cancelled)
    }
}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        let is_retryable = match &kind {
            ErrorKind::Invalid(_) => false,
            ErrorKind::Task { cause, .. } => cause.is_retryable(),
            _ => true,
        };
        Self(Box::new(Inner { kind, is_retryable }))
    }
}

/// Whether the system has run out of memory, processes, descriptors or disk space, or a device has
/// failed. Such an error is never the user's mistake, whatever was being done.
pub fn is_exhaustion(cause: &io::Error) -> bool {
    use libc::{EAGAIN, EDQUOT, EIO, EMFILE, ENFILE, ENOMEM, ENOSPC};
    matches!(cause.raw_os_error(), Some(EAGAIN | EDQUOT | EIO | EMFILE | ENFILE | ENOMEM | ENOSPC))
}

/// The start of a key or a value, fit for a message.
pub fn quote(bytes: &[u8]) -> String {
    const SHOWN: usize = 200;
    let more = if bytes.len() > SHOWN { "..." } else { "" };
    format!("{:?}{more}", bstr::BStr::new(&bytes[..bytes.len().min(SHOWN)]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_is_retried_if_its_cause_is() {
        let no_memory = || io::Error::from(io::ErrorKind::OutOfMemory);
        for (cause, is_retryable) in [
            (Error::resource("allocate", no_memory()), true),
            (Error::from_io(no_memory()), true),
            (Error::from_io(io::Error::other(Error::invalid("no such key"))), false),
            (Error::failed("the scheduler refused").permanent(), false),
        ] {
            let task = ErrorKind::Task { task: String::new(), input: String::new(), cause };
            assert_eq!(Error::from(task).is_retryable(), is_retryable);
        }
    }
}
