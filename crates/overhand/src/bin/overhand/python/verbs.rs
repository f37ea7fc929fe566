//! The shuffles of a Python pipeline. Workers have made the keys, so all is bytes here.

use overhand::__private::untyped::{self, Position, engine_task, task_error};
use overhand::{Dataset, Key, Mapped};
use overhand_job::RecordBuffer;
use overhand_python::value::Token;
use overhand_python::{frames, key};
use overhand_tables::JoinKind;
use siphasher::sip::SipHasher13;

use super::batch::{Batch, batched, unbatched};

/// The key of a secondary sort: the group's key, and the record's place in the group.
type OrderedKey = (Vec<u8>, Vec<u8>);

/// `input` has a key before each record.
pub fn sort(input: Dataset<Batch>, name: String) -> Dataset<Batch> {
    untyped::describe(in_key_order(by_key(input)), name, key::text)
}

/// Gives each group as its key, its records and an empty frame. `input` has a key before each record,
/// and if `is_ordered` a second key between them.
pub fn group(input: Dataset<Batch>, is_ordered: bool, name: String) -> Dataset<Batch> {
    if !is_ordered {
        return untyped::describe(groups(by_key(input), frames::append), name, key::text);
    }
    let mapped = untyped::emit::<_, OrderedKey>(input, |batch, out| {
        let mut frames = frames::split(&batch.frames);
        while let Some((key, record)) = frames.next().zip(frames.next()).zip(frames.next()) {
            out.emit(key, record)?;
        }
        Ok(())
    });
    let append_key = |key: &[u8], batch: &mut Vec<u8>| frames::append(&group_key(key), batch);
    let groups = groups(mapped.group_by_leading(1), append_key);
    untyped::describe(groups, name, |key| key::text(&group_key(key)))
}

fn group_key(ordered: &[u8]) -> Vec<u8> {
    OrderedKey::from_payload(ordered, None).unwrap_or_default().0
}

/// Keeps one record of each key, where it was. `input` has a key before each record.
pub fn dedup(input: Dataset<Batch>, keep_last: bool, name: String) -> Dataset<Batch> {
    let entries = input.process(|batch, out| {
        frames::pairs(&batch.frames).try_for_each(|(key, record)| {
            let mut entry = Vec::with_capacity(8 + key.len() + record.len());
            [key, record].iter().for_each(|frame| frames::append(frame, &mut entry));
            out.emit(entry)
        })
    });
    let by_key = untyped::with_positions(entries).flat_map(|(position, entry)| {
        let (key, record) = frames::pairs(&entry).next()?;
        Some((key.to_vec(), (position, record.to_vec())))
    });
    let kept = by_key.reduce_by_key(move |kept, later| {
        if keep_last {
            *kept = later;
        }
    });
    let kept = untyped::describe(kept, name.clone(), key::text);
    by_position(kept.map(|(_, record)| record), format!("restoring the order after {name}"))
}

pub fn shuffle(input: Dataset<Batch>, seed: u64, name: String) -> Dataset<Batch> {
    let records = untyped::with_positions(unbatched(input));
    let mapped = untyped::emit::<_, u64>(records, move |((task, offset), record), out| {
        let hasher = SipHasher13::new_with_keys(seed, task.into());
        out.emit(hasher.hash(&offset.to_le_bytes()), record)
    });
    untyped::describe(in_key_order(mapped), name, |_| None)
}

/// The same records from reducers, so that their number decides the output's parts.
pub fn gather(input: Dataset<Batch>) -> Dataset<Batch> {
    by_position(untyped::with_positions(unbatched(input)), "gathering the output".to_owned())
}

/// Gives tuples of a left and a right record, or for an anti join the left records. Each input has a
/// key before each record.
pub fn join(inputs: [Dataset<Batch>; 2], kind: JoinKind, name: String) -> Dataset<Batch> {
    let [left, right] = inputs.map(|input| {
        input.process(|batch, out| {
            frames::pairs(&batch.frames).try_for_each(|it| out.emit((it.0.to_vec(), it.1.to_vec())))
        })
    });
    let joined = left.cogroup(right, move |_, lefts, rights, out| {
        let mut buffer = RecordBuffer::new(engine_task(out.task()));
        for right in rights {
            buffer.push(&right).map_err(task_error)?;
        }
        let mut lefts = lefts.map(Some).peekable();
        let absent_left = (kind == JoinKind::Outer && lefts.peek().is_none()).then_some(None);
        for left in lefts.chain(absent_left) {
            match (kind, buffer.is_empty()) {
                (JoinKind::Inner, true) | (JoinKind::Anti, false) => break,
                (JoinKind::Anti, true) => out.emit(left.unwrap_or_default())?,
                (_, true) => out.emit(pair(left.as_deref(), None))?,
                (_, false) => {
                    let mut rights = buffer.reader().map_err(task_error)?;
                    while let Some(right) = rights.next().map_err(task_error)? {
                        out.emit(pair(left.as_deref(), Some(right)))?;
                    }
                }
            }
        }
        Ok(())
    });
    untyped::describe(batched(joined), name, key::text)
}

fn pair(left: Option<&[u8]>, right: Option<&[u8]>) -> Vec<u8> {
    let mut pair = Vec::with_capacity(4 + left.map_or(0, <[_]>::len) + right.map_or(0, <[_]>::len));
    Token::Tuple(2).append(&mut pair);
    for side in [left, right] {
        match side {
            Some(record) => pair.extend_from_slice(record),
            None => Token::None.append(&mut pair),
        }
    }
    pair
}

fn by_key(input: Dataset<Batch>) -> Mapped<Vec<u8>, Vec<u8>> {
    untyped::emit(input, |batch: Batch, out| {
        frames::pairs(&batch.frames).try_for_each(|(key, record)| out.emit(key, record))
    })
}

fn by_position(records: Dataset<(Position, Vec<u8>)>, name: String) -> Dataset<Batch> {
    untyped::describe(in_key_order(records.into_mapped()), name, |_| None)
}

fn in_key_order<K: Key>(mapped: Mapped<K, Vec<u8>>) -> Dataset<Batch> {
    untyped::reduce(mapped.total_order(), |sorted, out| {
        let mut batch = Batch::default();
        while let Some((_, record)) = sorted.next_record().map_err(task_error)? {
            batch.push(record, out)?;
        }
        batch.finish(out)
    })
}

fn groups<K: Key>(
    mapped: Mapped<K, Vec<u8>>,
    append_key: impl Fn(&[u8], &mut Vec<u8>) + Send + Sync + 'static,
) -> Dataset<Batch> {
    untyped::reduce(mapped, move |groups, out| {
        let mut batch = Batch::default();
        while groups.next_group().map_err(task_error)? {
            append_key(groups.key(), &mut batch.frames);
            while let Some((_, record)) = groups.next_value().map_err(task_error)? {
                batch.push(record, out)?;
            }
            frames::append(&[], &mut batch.frames);
        }
        batch.finish(out)
    })
}
