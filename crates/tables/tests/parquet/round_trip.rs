//! What is read is written again unchanged, and is described truly by its footer.

use std::cmp::Ordering;

use fastrand::Rng;
use overhand_tables::{Format, Table};
use parquet::basic::{Compression, ConvertedType, Encoding, SortOrder, Type};
use parquet::file::metadata::{ColumnChunkMetaData, KeyValue, SortingColumn};
use parquet::file::properties::{WriterProperties, WriterVersion};

use crate::model::{self, Row};
use crate::reference;
use crate::support::{self, Folder, optional, required};

fn any_properties(rng: &mut Rng) -> WriterProperties {
    let codecs = [
        Compression::UNCOMPRESSED,
        Compression::SNAPPY,
        Compression::LZ4_RAW,
        Compression::ZSTD(Default::default()),
        Compression::GZIP(Default::default()),
    ];
    let versions = [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0];
    WriterProperties::builder()
        .set_compression(rng.choice(codecs).unwrap())
        .set_writer_version(rng.choice(versions).unwrap())
        .set_dictionary_enabled(rng.bool())
        .set_dictionary_page_size_limit(1 << rng.u8(6..16))
        .set_write_batch_size(rng.usize(4..64))
        .set_data_page_row_count_limit(rng.usize(8..200))
        .set_key_value_metadata(Some(vec![KeyValue::new("origin".into(), "test".to_owned())]))
        .build()
}

#[test]
fn any_schema_and_any_rows_come_back_with_true_statistics() {
    for seed in 0..60 {
        let (mut rng, folder) = (Rng::with_seed(seed), Folder::new());
        let fields = model::fields(&mut rng, model::ALL_TYPES, 3);
        let count = if seed % 20 == 0 { seed as usize / 20 } else { rng.usize(..250) };
        let rows: Vec<_> = (0..count).map(|_| model::row(&fields, &mut rng).0).collect();
        let (group_rows, properties) = (rng.usize(30..200), any_properties(&mut rng));
        reference::write(
            &folder.path("in"),
            &model::schema(&fields),
            &rows,
            group_rows,
            properties,
        );

        folder.copy(&["in"], "out");
        let (_, before) = reference::read(&folder.path("in"));
        let (found, after) = reference::read(&folder.path("out"));
        assert!(found == rows, "seed {seed}");
        assert_eq!(before.file_metadata().schema(), after.file_metadata().schema());
        assert_eq!(
            before.file_metadata().key_value_metadata(),
            after.file_metadata().key_value_metadata()
        );
        assert_eq!(after.num_row_groups(), rows.len().min(1));
        for (leaf, chunk) in after.row_groups().iter().flat_map(|it| it.columns()).enumerate() {
            check_statistics(
                chunk,
                rows.iter().flat_map(|row| &row[leaf]).map(|it| it.2.as_deref()),
            );
        }
    }
}

fn check_statistics<'a>(
    chunk: &ColumnChunkMetaData,
    values: impl Iterator<Item = Option<&'a [u8]>>,
) {
    let (statistics, column) = (chunk.statistics().unwrap(), chunk.column_descr());
    let (values, nulls): (Vec<_>, Vec<_>) = values.partition(Option::is_some);
    assert_eq!(statistics.null_count_opt(), Some(nulls.len() as u64));
    let is_float = column.sort_order() == SortOrder::TOTAL_ORDER
        || matches!(column.physical_type(), Type::FLOAT | Type::DOUBLE)
        || column.type_length() == 2;
    let float = |bytes: &[u8]| match bytes.len() {
        2 => half::f16::from_le_bytes(bytes.try_into().unwrap()).into(),
        4 => f32::from_le_bytes(bytes.try_into().unwrap()).into(),
        _ => f64::from_le_bytes(bytes.try_into().unwrap()),
    };
    let compare = |a: &&[u8], b: &&[u8]| -> Ordering {
        let sign = |top: u8| column.sort_order() == SortOrder::SIGNED && top >= 0x80;
        match column.physical_type() {
            _ if is_float => float(a).total_cmp(&float(b)),
            Type::INT32 | Type::INT64 => sign(b[b.len() - 1])
                .cmp(&sign(a[a.len() - 1]))
                .then(a.iter().rev().cmp(b.iter().rev())),
            _ if column.converted_type() == ConvertedType::DECIMAL => {
                sign(b[0]).cmp(&sign(a[0])).then(a.cmp(b))
            }
            _ => a.cmp(b),
        }
    };
    let values: Vec<_> = values.into_iter().flatten().collect();
    let has_nan = is_float && values.iter().any(|it| float(it).is_nan());
    let bounds = statistics.min_bytes_opt().zip(statistics.max_bytes_opt());
    if values.is_empty() || has_nan || column.physical_type() == Type::INT96 {
        return assert_eq!(bounds, None, "{column:?}");
    }
    let (least, greatest) = (
        values.iter().copied().min_by(compare).unwrap(),
        values.iter().copied().max_by(compare).unwrap(),
    );
    let (min, max) = bounds.unwrap();
    assert!(if least.len() <= 64 { min == least } else { least.starts_with(min) }, "{column:?}");
    assert!(if greatest.len() <= 64 { max == greatest } else { max > greatest }, "{column:?}");
    assert_eq!(
        (statistics.min_is_exact(), statistics.max_is_exact()),
        (min == least, max == greatest)
    );
    if column.converted_type() == ConvertedType::UTF8 {
        assert!(str::from_utf8(min).is_ok() && str::from_utf8(max).is_ok());
    }
}

#[test]
fn nested_rows_become_the_json_that_they_were_shredded_from() {
    for seed in 0..60 {
        let (mut rng, folder) = (Rng::with_seed(seed), Folder::new());
        let fields = model::fields(&mut rng, model::WITH_JSON, 4);
        let (rows, expected): (Vec<_>, Vec<_>) =
            (0..25).map(|_| model::row(&fields, &mut rng)).unzip();
        reference::write(
            &folder.path("in"),
            &model::schema(&fields),
            &rows,
            10,
            any_properties(&mut rng),
        );
        let text = folder.text(&["in"], Format::JsonLines).unwrap();
        let found: Vec<serde_json::Value> =
            text.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
        assert_eq!(found, expected, "seed {seed}");
    }
}

#[test]
fn a_dictionary_is_kept_given_up_or_outgrown_as_the_values_require() {
    let folder = Folder::new();
    let rows: Vec<Row> = (0..70_000i32)
        .map(|at| {
            let [few, all, late] =
                [at / 9 % 700, at, if at < 35_000 { 0 } else { at }].map(i32::to_le_bytes);
            optional(&[Some(&few), Some(&all), Some(&late), (at > 40_000).then_some(&few)])
        })
        .collect();
    folder.file(
        "in",
        "OPTIONAL INT32 a; OPTIONAL INT32 b; OPTIONAL INT32 c; OPTIONAL INT32 d;",
        &rows,
    );
    folder.copy(&["in"], "out");
    let (found, footer) = reference::read(&folder.path("out"));
    assert!(found == rows);
    let data_pages = |chunk: &ColumnChunkMetaData| {
        [Encoding::RLE_DICTIONARY, Encoding::PLAIN]
            .map(|it| chunk.page_encoding_stats_mask().unwrap().is_set(it))
    };
    let used: Vec<_> = footer.row_group(0).columns().iter().map(data_pages).collect();
    assert_eq!(used, [[true, false], [false, true], [true, true], [true, false]]);
}

#[test]
fn row_groups_do_not_depend_on_the_threads() {
    let (mut rng, folder) = (Rng::with_seed(1), Folder::new());
    let rows: Vec<Row> = (0..500i32)
        .map(|at| {
            let len = if at == 300 { 5 << 20 } else { rng.usize(..200_000) };
            required(&[&at.to_le_bytes(), &vec![at as u8; len]])
        })
        .collect();
    folder.file("in", "REQUIRED INT32 id; REQUIRED BYTE_ARRAY body;", &rows);
    let table = folder.table(&["in"], &["id:desc", "body", "id:text"], Format::Parquet).unwrap();
    let records = folder.read(&table, &["in"], u64::MAX).unwrap();
    let [one, two, many] = [1, 2, 7].map(|threads| {
        let layout = table.layout(true).unwrap();
        support::write(&folder.path("out"), &layout, records.iter().map(|it| &it.bytes), threads);
        std::fs::read(folder.path("out")).unwrap()
    });
    assert!(one == two && one == many);
    let (found, footer) = reference::read(&folder.path("out"));
    assert!(found == rows);
    assert_eq!(footer.num_row_groups(), 5);
    let sorted_by =
        |column_idx, descending| SortingColumn { column_idx, descending, nulls_first: false };
    assert_eq!(
        footer.row_group(3).sorting_columns().unwrap(),
        &[sorted_by(0, true), sorted_by(1, false)]
    );
}
