//! What the library returns when it fails, and what a user's closure returns.

use std::error::Error as StdError;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use overhand_job::input::RecordReader;
use overhand_shuffle::{self as engine, ErrorKind as Cause};

/// Why a job or a sorter failed. Its message is complete: it names the task, the place in the
/// input and the cause, where there are such things.
pub struct Error(engine::Error);

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read or written, or the system or the cluster failed in another way, as
    /// by refusing memory. [`Error::downcast_ref`] gives the `io::Error`, if there is one.
    Io,
    /// Scratch data failed its checksum, or has vanished.
    Damaged,
    /// There is a mistake in the job, its settings or its input.
    Invalid,
    /// One of your closures returned an error, which [`Error::downcast_ref`] gives.
    User,
    /// One of your closures panicked.
    Panic,
    /// A [`Cancel`](crate::Cancel) was raised.
    Cancelled,
}

impl Error {
    pub(crate) fn new(error: engine::Error) -> Self {
        Self(error)
    }

    /// What kind of failure it was.
    pub fn kind(&self) -> ErrorKind {
        match self.root() {
            Cause::Io { .. } | Cause::Resource { .. } | Cause::Failed(_) => ErrorKind::Io,
            Cause::Damaged { .. } => ErrorKind::Damaged,
            Cause::User(_) => ErrorKind::User,
            Cause::Panicked(_) => ErrorKind::Panic,
            Cause::Cancelled => ErrorKind::Cancelled,
            _ => ErrorKind::Invalid,
        }
    }

    /// The task that failed, such as `map task m_000002_3`.
    pub fn task(&self) -> Option<&str> {
        self.layers().find_map(|layer| match layer {
            Cause::Task { task, .. } => Some(task.as_str()),
            _ => None,
        })
    }

    /// The file, and the offset in it, of the record on which a mapper failed.
    pub fn position(&self) -> Option<(&Path, u64)> {
        self.layers().find_map(Located::of).map(|located| (located.path.as_path(), located.offset))
    }

    /// The error behind this one, if it is an `E` and arose in this process.
    pub fn downcast_ref<E: StdError + 'static>(&self) -> Option<&E> {
        self.cause()?.downcast_ref()
    }

    fn cause(&self) -> Option<&(dyn StdError + 'static)> {
        match self.root() {
            Cause::Io { cause, .. }
            | Cause::Resource { cause, .. }
            | Cause::Damaged { cause, .. } => Some(cause),
            Cause::User(cause) => Some(&**cause),
            _ => None,
        }
    }

    fn root(&self) -> &Cause {
        self.layers().last().unwrap_or(self.0.kind())
    }

    fn layers(&self) -> impl Iterator<Item = &Cause> {
        std::iter::successors(Some(self.0.kind()), |layer| match layer {
            Cause::Task { cause, .. } => Some(cause.kind()),
            _ => Located::of(layer).map(|located| located.cause.kind()),
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

/// The message, since that is what a `main` that returns this error prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl StdError for Error {
    /// The message includes the cause, so the chain goes on from what lies behind that.
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        self.cause()?.source()
    }
}

/// What a mapper or a reducer returns.
pub type TaskResult<T = ()> = Result<T, TaskError>;

/// Fails a task. `?` makes one of any error, and of a string.
pub struct TaskError(pub(crate) engine::Error);

impl<E: Into<Box<dyn StdError + Send + Sync>>> From<E> for TaskError {
    #[cold]
    fn from(error: E) -> Self {
        Self(engine::Error::user(error))
    }
}

impl fmt::Display for TaskError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::Debug for TaskError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

/// Keeps the first of the engine's errors that a user's code was given. Were that code to ignore
/// it, records would be lost without a word.
#[derive(Default)]
pub(crate) struct Latch(Option<engine::Error>);

impl Latch {
    /// Keeps `error`, and returns one like it.
    #[cold]
    pub fn keep(&mut self, error: engine::Error) -> engine::Error {
        let copy = duplicate(&error);
        self.0.get_or_insert(error);
        copy
    }

    /// The error that was kept, and not a copy, so that its type is still known.
    pub fn into_result(self) -> engine::Result<()> {
        self.0.map_or(Ok(()), Err)
    }

    #[inline]
    pub fn check(&self) -> engine::Result<()> {
        self.0.as_ref().map_or(Ok(()), |error| Err(duplicate(error)))
    }
}

#[cold]
fn duplicate(error: &engine::Error) -> engine::Error {
    let copy = |cause: &io::Error| io::Error::new(cause.kind(), cause.to_string());
    let duplicate = match error.kind() {
        Cause::Resource { action, cause } => engine::Error::resource(action, copy(cause)),
        Cause::Failed(message) => engine::Error::failed(message),
        Cause::Io { action, path, cause } => engine::Error::io(action, path, copy(cause)),
        Cause::Damaged { place, maps, cause } => {
            Cause::Damaged { place: place.clone(), maps: maps.clone(), cause: copy(cause) }.into()
        }
        Cause::Panicked(message) => Cause::Panicked(message.clone()).into(),
        Cause::Cancelled => Cause::Cancelled.into(),
        _ => engine::Error::invalid(error.to_string()),
    };
    duplicate.with_retry(error.is_retryable())
}

/// A mapper's failure, with the record that it was given.
#[derive(Debug)]
struct Located {
    path: PathBuf,
    offset: u64,
    place: Option<String>,
    cause: engine::Error,
}

/// Adds the position to a failure of the user's code. The engine's own errors name their place.
pub(crate) fn locate(cause: engine::Error, input: &dyn RecordReader) -> engine::Error {
    match cause.kind() {
        Cause::User(_) | Cause::Panicked(_) => {
            let ((path, offset), place) = (input.position(), input.place());
            engine::Error::user(Located { path: path.to_owned(), offset, place, cause })
        }
        _ => cause,
    }
}

impl Located {
    fn of(layer: &Cause) -> Option<&Self> {
        if let Cause::User(error) = layer { error.downcast_ref() } else { None }
    }
}

impl fmt::Display for Located {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, offset, place, cause } = self;
        match place {
            Some(place) => write!(f, "at {place} of {}: {cause}", path.display()),
            None if path.as_os_str().is_empty() => write!(f, "at the number {offset}: {cause}"),
            None => write!(f, "at byte {offset} of {}: {cause}", path.display()),
        }
    }
}

impl StdError for Located {}
