//! Files that are huge, wide, damaged or unlike each other.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use overhand_tables::Format;
use parquet::file::properties::WriterProperties;

use crate::model::{self, Field, Row, Shape};
use crate::reference;
use crate::support::{Folder, message, optional, required};

#[test]
fn a_huge_row_group_is_cut_and_each_row_is_read_once() {
    let mut folder = Folder::new();
    let read = Arc::new(AtomicU64::new(0));
    let counter = read.clone();
    folder.context.progress = Arc::new(move |bytes| Ok(_ = counter.fetch_add(bytes, Relaxed)));
    let rows: Vec<Row> = (0..1001i32)
        .map(|at| {
            let mut row = required(&[&at.to_le_bytes(), &[at as u8; 101_000]]);
            row.push(vec![(0, 1, Some(at.to_le_bytes().into())), (1, 1, Some(vec![7; 4]))]);
            row
        })
        .collect();
    let schema = "message m { REQUIRED INT32 a; REQUIRED BYTE_ARRAY b; REPEATED INT32 c; }";
    // These pages are large enough to be freed one by one.
    let properties =
        WriterProperties::builder().set_write_batch_size(1).set_data_page_size_limit(5 << 20);
    reference::write(&folder.path("in"), schema, &rows, usize::MAX, properties.build());

    let table = folder.table(&["in"], &[], Format::Parquet).unwrap();
    let whole = folder.read(&table, &["in"], u64::MAX).unwrap();
    read.store(0, Relaxed);
    let cut = folder.read(&table, &["in"], 1).unwrap();
    assert_eq!(folder.pieces(&table, "in", 1), 3);
    assert!(cut.iter().map(|it| it.position).eq(0..1001));
    assert!(cut.iter().map(|it| &it.bytes).eq(whole.iter().map(|it| &it.bytes)));
    assert_eq!(read.load(Relaxed), folder.path("in").metadata().unwrap().len());
}

#[test]
fn columns_whose_pages_do_not_fit_go_through_scratch() {
    let (mut rng, mut folder) = (Rng::with_seed(5), Folder::new());
    let reserved = Arc::new(AtomicUsize::new(0));
    let most = reserved.clone();
    folder.context.reserve = Arc::new(move |bytes| Ok(_ = most.fetch_max(bytes, Relaxed)));
    folder.context.reserve_max = 1 << 20;
    let column = |at| {
        let shape = Shape::Struct(model::fields(&mut rng, model::ALL_TYPES, 1));
        Field { name: format!("c{at}"), is_optional: true, shape }
    };
    let fields: Vec<_> = (0..80).map(column).collect();
    let rows: Vec<_> = (0..150).map(|_| model::row(&fields, &mut rng).0).collect();
    reference::write(
        &folder.path("in"),
        &model::schema(&fields),
        &rows,
        100,
        WriterProperties::default(),
    );
    folder.copy(&["in"], "out");
    assert!(reference::read(&folder.path("out")).0 == rows);
    assert!(folder.scratch.peak() > 0);
    assert_eq!(reserved.load(Relaxed), 0);
}

#[test]
fn a_page_or_a_row_past_the_limits_is_refused_with_the_setting_to_raise() {
    let mut folder = Folder::new();
    folder.file(
        "in",
        "REQUIRED BYTE_ARRAY a;",
        &[required(&[b"short"]), required(&[&vec![1; 3 << 20]])],
    );
    folder.context.record_max = 1 << 20;
    let refusal = message(folder.text(&["in"], Format::Csv));
    assert!(
        refusal.starts_with("row 2 of") && refusal.contains("overhand.record.max"),
        "{refusal}"
    );
    folder.context.reserve_max = 1 << 20;
    assert!(message(folder.text(&["in"], Format::Csv)).contains("raise overhand.memory"));
}

#[test]
fn files_may_differ_in_order_in_what_is_optional_and_in_spelling() {
    let folder = Folder::new();
    let value = |definition, bytes: &[u8]| vec![(0, definition, Some(bytes.to_vec()))];
    let null = |definition| vec![(0, definition, None)];
    let (one, minus_two) = (1i32.to_le_bytes(), (-2i32).to_le_bytes());
    folder.file(
        "a",
        "REQUIRED group s { OPTIONAL INT32 x; REQUIRED INT32 y (DECIMAL(5,1)); }
         OPTIONAL group l (LIST) { REPEATED group list { REQUIRED INT32 element; } }
         OPTIONAL INT32 n (UNKNOWN);",
        &[
            vec![null(0), value(0, &one), null(1), null(0)],
            vec![value(1, &one), value(0, &one), null(0), null(0)],
        ],
    );
    folder.file(
        "b",
        "OPTIONAL BYTE_ARRAY n (UTF8);
         REQUIRED group l (LIST) { REPEATED group bag { OPTIONAL INT32 item (INT_32); } }
         OPTIONAL group s { OPTIONAL FIXED_LEN_BYTE_ARRAY(3) y (DECIMAL(5,1)); REQUIRED INT32 x; }",
        &[
            vec![value(1, b"t"), null(1), null(0), null(0)],
            vec![null(0), value(2, &one), value(2, &[0xff, 0xff, 0xfd]), value(1, &minus_two)],
        ],
    );
    let expected = r#"{"s":{"x":null,"y":0.1},"l":[],"n":null}
{"s":{"x":1,"y":0.1},"l":null,"n":null}
{"s":null,"l":[null],"n":"t"}
{"s":{"x":-2,"y":-0.3},"l":[1],"n":null}
"#;
    folder.copy(&["a", "b"], "both");
    assert_eq!(folder.text(&["a", "b"], Format::JsonLines).unwrap(), expected);
    assert_eq!(folder.text(&["both"], Format::JsonLines).unwrap(), expected);
}

#[test]
fn a_real_mismatch_names_the_column_and_both_files() {
    let folder = Folder::new();
    folder.file("a", "REQUIRED INT32 id; REQUIRED group s { REQUIRED INT32 x; }", &[]);
    let group = "REQUIRED group s { REQUIRED INT32 x; }";
    for (fields, column, ours, theirs) in [
        (format!("REQUIRED BYTE_ARRAY id (UTF8); {group}"), "id", "int32", "string"),
        (format!("REPEATED INT32 id; {group}"), "id", "int32", "repeated int32"),
        (group.to_owned(), "id", "int32", "missing"),
        (format!("REQUIRED INT32 id; {group} REQUIRED FLOAT z;"), "z", "missing", "float32"),
        ("REQUIRED INT32 id; REQUIRED INT32 s;".into(), "s", "struct", "int32"),
        (
            "REQUIRED INT32 id; REQUIRED group s { REQUIRED INT32 x (DATE); }".into(),
            "s.x",
            "int32",
            "date",
        ),
    ] {
        folder.file("b", &fields, &[]);
        let (a, b) = (folder.path("a"), folder.path("b"));
        let (a, b) = (a.display(), b.display());
        assert_eq!(
            message(folder.table(&["a", "b"], &[], Format::Parquet)),
            format!(
                "the files' schemas differ: column {column:?} is {ours} in {a}, but {theirs} in {b}"
            )
        );
    }
}

#[test]
fn a_damaged_file_is_named_with_the_cause() {
    let folder = Folder::new();
    folder.file("good", "OPTIONAL INT32 a;", &[optional(&[Some(&[1; 4])])]);
    let good = std::fs::read(folder.path("good")).unwrap();
    let changed =
        |at: usize, bytes: &[u8]| [&good[..at], bytes, &good[at + bytes.len()..]].concat();
    for (bytes, cause) in [
        (Vec::new(), "it is empty"),
        (b"a,b\n1,2\n3,4\n".to_vec(), "does not start with PAR1"),
        (good[..good.len() - 1].to_vec(), "cut short"),
        (changed(good.len() - 4, b"PARE"), "encrypted"),
        (changed(good.len() - 8, &[0xff; 4]), "footer is longer than the file"),
        (changed(4, &[0xff; 8]), "column \"a\" of row group 0"),
    ] {
        std::fs::write(folder.path("bad"), bytes).unwrap();
        let refusal = message(folder.text(&["bad"], Format::Csv));
        assert!(refusal.contains(cause) && refusal.contains("/bad "), "{refusal}");
    }
}
