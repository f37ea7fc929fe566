pub mod csv_records;
pub mod field_values;
pub mod json_records;

use std::io::Write;

use overhand_job::Settings;
use overhand_job::input::{ReadContext, list};
use overhand_tables::{ReadOptions, Table};

/// A record's position, its bytes, and its key unless it is broken.
type Record = (u64, Vec<u8>, Option<Vec<u8>>);

/// The table in `text` and its records, which must not depend on the size of splits or buffers.
fn read<T: Table>(text: &[u8], options: &ReadOptions) -> Option<(T, Vec<Record>)> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(text).unwrap();
    let context =
        ReadContext { reserve_max: 1 << 20, record_max: 1 << 20, ..ReadContext::default() };
    let files = list(&[file.path()], &Settings::new(), &context.disk).unwrap();
    let table = T::inspect(&files, options, &context).ok()?;
    let records = |split_size, buffer_len| {
        let (context, mut records) = (ReadContext { buffer_len, ..context.clone() }, Vec::new());
        for piece in table.pieces(&files[0], split_size, &context).ok()? {
            let (mut rows, mut key) = (table.open(&piece, &context).ok()?, Vec::new());
            while let Some(row) = rows.next(Some(&mut key)).ok()? {
                let key = Some(std::mem::take(&mut key)).filter(|_| row.problem.is_none());
                records.push((row.position, row.bytes.to_vec(), key));
            }
        }
        Some(records)
    };
    let whole = records(u64::MAX, 4096)?;
    assert_eq!(Some(&whole), records(1 + text.len() as u64 / 4, 7).as_ref());
    Some((table, whole))
}
