//! Where a dataset's records come from.

use std::path::Path;
use std::sync::Arc;

use overhand_job::input::ChunkInput;
use overhand_shuffle::Sink;

use super::branch::Branch;
use super::collector::Collector;
use super::formats::{ChunkReader, ReadFormat};
use super::node::{Dataset, read_values};
use crate::job::InputFiles;
use crate::{Input, Key, TaskError, Value};

impl Dataset<String> {
    /// The lines of UTF-8 text files. [`Input`] says what a path may be.
    pub fn lines(path: impl AsRef<Path>) -> Self {
        Input::lines(path).into_dataset()
    }
}

impl<K: Key, V: Value> Dataset<(K, V)> {
    /// What a job or a pipeline wrote to [`Output::records`](crate::Output::records).
    pub fn records(path: impl AsRef<Path>) -> Self {
        let (files, reading) = Input::<(K, V)>::records(path).into_parts();
        Self::in_files(Branch::of_files(files, move |reader, _, next| {
            reading.lend(reader, |records| {
                while let Some(pair) = records.next_owned()? {
                    next(*pair)?;
                }
                Ok(())
            })
        }))
    }
}

impl<T: ToOwned<Owned: 'static> + ?Sized + 'static> Input<T> {
    /// An owned copy of each record, for a pipeline.
    pub fn into_dataset(self) -> Dataset<T::Owned> {
        let (files, reading) = self.into_parts();
        Dataset::in_files(Branch::of_files(files, move |reader, _, next| {
            reading.lend(reader, |records| {
                while let Some(record) = records.next()? {
                    next(record.to_owned())?;
                }
                Ok(())
            })
        }))
    }
}

impl<T: 'static> Dataset<T> {
    /// The records of files in a format of your own. [`Input`] says what a path may be.
    pub fn read(path: impl AsRef<Path>, format: impl ReadFormat<Record = T>) -> Self {
        let files = InputFiles::new(vec![path.as_ref().into()], |_| Arc::new(ChunkInput));
        Self::in_files(Branch::of_files(files, move |chunks, state, next| {
            let mut file = ChunkReader::new(chunks);
            let outcome = Collector::lend(state, next, |out| format.read(&mut file, out));
            file.failure.into_result().map_err(TaskError).and(outcome)
        }))
    }
}

impl<T: Value> Dataset<T> {
    /// The items of an iterator, which may be more than fit in memory. They are written to a file
    /// when the pipeline runs, on the thread that runs it.
    #[expect(
        clippy::should_implement_trait,
        reason = "the iterator is kept, so it must be `'static`"
    )]
    pub fn from_iter(items: impl IntoIterator<Item = T, IntoIter: Send + 'static>) -> Self {
        let mut items = items.into_iter();
        Self::planned_by(move |runner| {
            let mut buffer = Vec::new();
            let mut fill = |out: &mut dyn Sink| {
                items.try_for_each(|it| out.emit(&[], it.to_bytes(&mut buffer)?))
            };
            Ok(vec![read_values(runner.store_records(&mut fill)?)])
        })
    }
}
