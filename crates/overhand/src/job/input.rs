//! What a job reads, and how that becomes the records that a mapper sees.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use overhand_job::Settings;
use overhand_job::input::{self, FixedLengthInput, InputFormat, SequenceInput, TextInput};
use overhand_shuffle::{Disk, Error, Result, quote};

use super::emitter::Emitter;
use super::map::{Decode, MapTask, Reading, Records, TypedMapper};
use super::mapped::Mapped;
use super::numbers::Numbers;
use super::schema::{RecordSchema, decode_pair};
use super::step::{InputFiles, MapInput};
use crate::{Key, TaskResult, Value};

/// Files that hold records of the type `T`.
///
/// A path may be a file, a folder, a glob, or several of those with commas between. In a folder,
/// names that start with `_` or `.` are left out. Files are decompressed as their extension says.
#[must_use]
pub struct Input<T: ?Sized> {
    files: InputFiles,
    reading: Reading<T>,
}

#[derive(Clone, Copy)]
enum Format {
    Text,
    Fixed(usize),
    Sequence,
    Numbers(u64),
}

impl Input<str> {
    /// Lines of UTF-8 text, without their endings (LF, CRLF or CR) or a byte order mark.
    pub fn lines(path: impl AsRef<Path>) -> Self {
        Self::new(Format::Text, |_, line, _| {
            str::from_utf8(line).map_err(|_| {
                let advice = "`Input::byte_lines` reads any bytes";
                Error::invalid(format!("the line {} is not UTF-8; {advice}", quote(line)))
            })
        })
        .and(path)
    }
}

impl Input<[u8]> {
    /// Lines as [`Input::lines`] cuts them, whatever their bytes.
    pub fn byte_lines(path: impl AsRef<Path>) -> Self {
        Self::new(Format::Text, |_, line, _| Ok(line)).and(path)
    }

    /// The lines of [`Self::byte_lines`], many at a time, each ending in LF. This is the quickest
    /// way to scan text.
    pub fn blocks(path: impl AsRef<Path>) -> Self {
        Self { reading: Reading::Blocks(|_, block, _| Ok(block)), ..Self::byte_lines(path) }
    }

    /// Rows of `len` bytes, back to back.
    ///
    /// # Panics
    /// If `len` is 0.
    pub fn fixed(path: impl AsRef<Path>, len: usize) -> Self {
        assert!(len > 0, "a row cannot be empty");
        Self::new(Format::Fixed(len), |_, row, _| Ok(row)).and(path)
    }
}

impl<K: Key, V: Value> Input<(K, V)> {
    /// What another job wrote to [`Output::records`](super::Output::records), or Hadoop's
    /// SequenceFiles of the types in [`hadoop`](crate::hadoop).
    ///
    /// A file that was written with types of another shape is refused. Names do not count: a type or
    /// a field may be renamed, an enum may gain variants at its end, and a value's integers may widen.
    pub fn records(path: impl AsRef<Path>) -> Self {
        let decode: Decode<(K, V)> = |key, value, slot| {
            let Some(mut pair) = slot.take() else {
                return Ok(slot.insert(Box::new(decode_pair(key, value, None)?)));
            };
            *pair = decode_pair(key, value, Some(*pair))?;
            Ok(slot.insert(pair))
        };
        let reading = Reading::Typed(decode, |reader| RecordSchema::of::<K, V>().check(reader));
        Self { reading, ..Self::new(Format::Sequence, decode) }.and(path)
    }
}

impl Input<u64> {
    /// The numbers from 0 up to `count`, for a job that makes its own data. They are shared among
    /// `mapreduce.job.maps` tasks, or else among as many as their count calls for.
    pub fn numbers(count: u64) -> Self {
        Self::new(Format::Numbers(count), |key, _, slot| {
            let number = slot.get_or_insert_default();
            **number = crate::key::read(key)?;
            Ok(number)
        })
    }
}

impl<T: ?Sized + 'static> Input<T> {
    fn new(format: Format, decode: Decode<T>) -> Self {
        let files = InputFiles::new(Vec::new(), move |settings| format.build(settings));
        Self { files, reading: Reading::Plain(decode) }
    }

    pub(crate) fn into_parts(self) -> (InputFiles, Reading<T>) {
        (self.files, self.reading)
    }

    /// Reads `path` too, after the paths so far.
    pub fn and(mut self, path: impl AsRef<Path>) -> Self {
        self.files.paths.push(path.as_ref().into());
        self
    }

    /// The files that the paths name, in input order.
    pub fn files(&self) -> Result<Vec<PathBuf>, crate::Error> {
        let files = input::list(&self.files.paths, &Settings::new(), &Disk::default());
        Ok(files.map_err(crate::Error::new)?.into_iter().map(|file| file.path).collect())
    }

    /// Calls `map` for each record, on all cores.
    pub fn map<K: Key, V: Value>(
        self,
        map: impl Fn(&T, &mut Emitter<'_, K, V>) -> TaskResult + Send + Sync + 'static,
    ) -> Mapped<K, V> {
        self.map_task(move |records, out| {
            while let Some(record) = records.next()? {
                map(record, out)?;
            }
            Ok(())
        })
    }

    /// Calls `map` once for each task, with all the records of its piece of the input. Set-up goes
    /// before its loop, state in its variables, and clean-up after.
    ///
    /// ```no_run
    /// # use overhand::Input;
    /// let longest = Input::lines("books").map_task(|lines, out| {
    ///     let mut longest = 0;
    ///     while let Some(line) = lines.next()? {
    ///         longest = line.len().max(longest);
    ///     }
    ///     out.emit("longest", longest)
    /// });
    /// ```
    pub fn map_task<K: Key, V: Value>(
        self,
        map: impl Fn(&mut Records<'_, T>, &mut Emitter<'_, K, V>) -> TaskResult + Send + Sync + 'static,
    ) -> Mapped<K, V> {
        let (files, reading) = self.into_parts();
        let map: MapTask<K, V> =
            Arc::new(move |reader, out| reading.lend(reader, |all| map(all, out)));
        Mapped::new(Box::new(|_, fold| {
            Ok(vec![MapInput { files, mapper: Arc::new(TypedMapper { map, fold }) }])
        }))
    }
}

impl Format {
    fn build(self, settings: &Settings) -> Arc<dyn InputFormat> {
        match self {
            Self::Text => Arc::new(TextInput::new(settings)),
            Self::Fixed(len) => Arc::new(FixedLengthInput::new(0, len)),
            Self::Sequence => Arc::new(SequenceInput::Typed),
            Self::Numbers(count) => Arc::new(Numbers(count)),
        }
    }
}

impl<T: ?Sized> std::fmt::Debug for Input<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Input").field("paths", &self.files.paths).finish_non_exhaustive()
    }
}
