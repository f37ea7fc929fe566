//! Joined rows, and their schema.

use overhand_tables::{Format, JoinKind, Layout, ParquetTable, Table};

use crate::support::{self, Folder, required};

/// Joins the one row of each side, and each alone if `kind` allows. Checks that writing Parquet and
/// converting that gives the same as joining straight to text.
fn joined(folder: &Folder, kind: JoinKind) -> String {
    let join = |output| {
        let [mut left, mut right] =
            ["left", "right"].map(|it| folder.table(&[it], &["id"], output).unwrap());
        let joined = ParquetTable::join(&mut left, &mut right, kind).unwrap();
        let row = |table, name| folder.read(table, &[name], 1).unwrap().remove(0).bytes;
        let (left, right) = (row(&left, "left"), row(&right, "right"));
        let pairs =
            [(Some(&left[..]), Some(&right[..])), (Some(&left), None), (None, Some(&right))];
        let count = 1 + usize::from(kind != JoinKind::Inner) + usize::from(kind == JoinKind::Outer);
        let mut rows = vec![Vec::new(); count];
        for ((left, right), row) in pairs.into_iter().zip(&mut rows) {
            joined.joiner.join(left, right, row).unwrap();
        }
        (joined.layout, rows)
    };
    let (layout, rows) = join(Format::Parquet);
    support::write(&folder.path("out"), &layout, rows, 1);
    let (Layout::Text { header }, lines) = join(Format::Csv) else { panic!("not text") };
    let text = String::from_utf8([header, lines.concat()].concat()).unwrap();
    assert_eq!(folder.text(&["out"], Format::Csv).unwrap(), text);
    text
}

#[test]
fn a_shared_key_appears_once_and_a_missing_side_is_null() {
    let folder = Folder::new();
    let left = required(&[b"l", &1i32.to_le_bytes()]);
    folder.file("left", "REQUIRED BYTE_ARRAY name (UTF8); REQUIRED INT32 id;", &[left]);
    let mut right = required(&[b"r", &(1i64 << 40).to_le_bytes()]);
    right.insert(1, vec![(0, 1, Some(vec![1])), (1, 1, Some(vec![0]))]);
    let fields = "REQUIRED BYTE_ARRAY name (UTF8); REQUIRED group s { REPEATED BOOLEAN b; } REQUIRED INT64 ID;";
    folder.file("right", fields, &[right]);

    let nested = r#""{""b"":[true,false]}""#;
    let inner = format!("name,id,name_right,s\nl,1,r,{nested}\n");
    assert_eq!(joined(&folder, JoinKind::Inner), inner);
    assert_eq!(joined(&folder, JoinKind::Left), format!("{inner}l,1,,\n"));
    assert_eq!(
        joined(&folder, JoinKind::Outer),
        format!("{inner}l,1,,\n,1099511627776,r,{nested}\n")
    );
}

#[test]
fn an_outer_join_keeps_both_keys_if_neither_type_holds_the_other() {
    let folder = Folder::new();
    folder.file("left", "REQUIRED INT32 id;", &[required(&[&2i32.to_le_bytes()])]);
    folder.file("right", "REQUIRED DOUBLE id;", &[required(&[&2f64.to_le_bytes()])]);
    assert_eq!(joined(&folder, JoinKind::Inner), "id\n2\n");
    assert_eq!(joined(&folder, JoinKind::Outer), "id,id_right\n2,2.0\n2,\n,2.0\n");
}
