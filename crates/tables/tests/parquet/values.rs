//! Each type's keys and text.

use overhand_tables::{Format, KeyField, Notation, Value};

use crate::support::{Folder, message, optional};

fn int96(day: u32, nanos: u64) -> Vec<u8> {
    [&nanos.to_le_bytes()[..], &day.to_le_bytes()].concat()
}

#[test]
fn each_type_has_its_text_and_the_key_that_the_text_has_in_csv() {
    let (i32, i64) = (|it: i32| it.to_le_bytes().to_vec(), |it: i64| it.to_le_bytes().to_vec());
    let wide = [&[0; 3][..], &[1], &[0; 16]].concat();
    let cases: Vec<(&str, Vec<u8>, &str, &str)> = vec![
        ("INT32 a (INTEGER(8,true))", i32(-128), "-128", "num"),
        ("INT32 a (INTEGER(32,false))", i32(-1), "4294967295", "num"),
        ("INT64 a", i64(i64::MIN), "-9223372036854775808", "num"),
        ("INT64 a (INTEGER(64,false))", i64(-1), "18446744073709551615", "num"),
        ("INT32 a (DECIMAL(9,3))", i32(-5), "-0.005", "num"),
        ("INT64 a (DECIMAL(18,2))", i64(1200), "12.00", "num"),
        (
            "BYTE_ARRAY a (DECIMAL(30,0))",
            vec![0xff, 0, 0, 0, 0, 0, 0, 0, 0],
            "-18446744073709551616",
            "num",
        ),
        (
            "FIXED_LEN_BYTE_ARRAY(20) a (DECIMAL(45,1))",
            wide,
            "34028236692093846346337460743176821145.6",
            "num",
        ),
        ("FIXED_LEN_BYTE_ARRAY(2) a (FLOAT16)", vec![0, 0x3e], "1.5", "num"),
        ("FLOAT a", 0.1f32.to_le_bytes().into(), "0.1", "num"),
        ("DOUBLE a", 0.1f64.to_le_bytes().into(), "0.1", "num"),
        ("DOUBLE a", (-0f64).to_le_bytes().into(), "-0.0", "num"),
        ("DOUBLE a", f64::NAN.to_le_bytes().into(), "NaN", "num"),
        ("FLOAT a", f32::NEG_INFINITY.to_le_bytes().into(), "-Infinity", "num"),
        ("INT32 a (DATE)", i32(-1), "1969-12-31", "date"),
        ("INT64 a (TIMESTAMP(MILLIS,true))", i64(-1), "1969-12-31T23:59:59.999Z", "date"),
        ("INT64 a (TIMESTAMP(MICROS,false))", i64(86_400_000_000), "1970-01-02T00:00:00", "date"),
        ("INT64 a (TIMESTAMP(NANOS,true))", i64(1), "1970-01-01T00:00:00.000000001Z", "date"),
        ("INT96 a", int96(1_721_426, 1000), "0001-01-01T00:00:00.000001", "date"),
        ("INT32 a (TIME(MILLIS,true))", i32(3_723_500), "01:02:03.500", "text"),
        ("BYTE_ARRAY a (STRING)", "é".into(), "é", "text"),
        (
            "FIXED_LEN_BYTE_ARRAY(16) a (UUID)",
            (0..16).collect(),
            "00010203-0405-0607-0809-0a0b0c0d0e0f",
            "text",
        ),
    ];
    let folder = Folder::new();
    for (field, bytes, text, kind) in cases {
        folder.file(
            "in",
            &format!("OPTIONAL {field};"),
            &[optional(&[Some(&bytes)]), optional(&[None])],
        );
        assert_eq!(folder.text(&["in"], Format::Csv).unwrap(), format!("a\n{text}\n\"\"\n"));
        let table = folder.table(&["in"], &["a"], Format::Parquet).unwrap();
        let records = folder.read(&table, &["in"], 1).unwrap();
        let in_csv = KeyField::new(&format!("a:{kind}").parse().unwrap(), &Notation::default());
        let mut key = Vec::new();
        in_csv.unwrap().append(Value::Text(text.as_bytes()), &mut key).unwrap();
        assert_eq!(records[0].key, key, "{field}");
        assert!(records[1].key > key, "a null comes last");
    }
}

#[test]
fn csv_quotes_what_needs_it_and_tells_empty_text_from_null() {
    let folder = Folder::new();
    let row = |text: Option<&[u8]>| {
        let mut row = optional(&[text, Some(&[0xff, 0])]);
        row.push(vec![(0, 1, Some(b"x".into())), (1, 1, Some(b"y".into()))]);
        row
    };
    let fields =
        "OPTIONAL BYTE_ARRAY a (UTF8); OPTIONAL BYTE_ARRAY b; REPEATED BYTE_ARRAY c (UTF8);";
    folder.file(
        "in",
        fields,
        &[row(None), row(Some(b"")), row(Some(b"1,\"2\"")), row(Some(b"\r"))],
    );
    let lines = ["", r#""""#, r#""1,""2""""#, "\"\r\""]
        .map(|it| format!("{it},/wA=,\"[\"\"x\"\",\"\"y\"\"]\"\n"));
    assert_eq!(folder.text(&["in"], Format::Csv).unwrap(), format!("a,b,c\n{}", lines.concat()));
}

#[test]
fn a_dotted_name_reaches_into_structs_and_an_unknown_one_lists_the_fields() {
    let folder = Folder::new();
    let value = |definition, it: i32| vec![(0, definition, Some(it.to_le_bytes().to_vec()))];
    let rows = [
        vec![value(0, 1), vec![(0, 0, None)]],
        vec![value(0, 2), value(2, 9)],
        vec![value(0, 3), value(2, -9)],
        vec![value(0, 4), vec![(0, 1, None)]],
    ];
    folder.file("in", "REQUIRED INT32 x.y; OPTIONAL group User { OPTIONAL INT32 id; }", &rows);
    let order = |by| {
        let table = folder.table(&["in"], &[by], Format::Parquet).unwrap();
        let mut records = folder.read(&table, &["in"], 1).unwrap();
        records.sort_by(|a, b| a.key.cmp(&b.key));
        records.iter().map(|it| it.position).collect::<Vec<_>>()
    };
    assert_eq!(order("user.ID"), [2, 1, 0, 3]);
    assert_eq!(order("user.id:desc"), [1, 2, 0, 3]);
    assert_eq!(order("x.y:desc"), [3, 2, 1, 0]);
    assert_eq!(order("user"), [2, 1, 3, 0]);
    let refusal = message(folder.table(&["in"], &["user.name"], Format::Parquet));
    assert!(
        refusal.ends_with(r#"has no field "user.name"; its fields are "x.y", "User.id""#),
        "{refusal}"
    );
}
