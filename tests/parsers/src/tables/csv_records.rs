//! Any bytes give the same CSV records however they are cut, and each record that is not broken has
//! the fields that a plain parser finds in it.

use overhand_tables::csv::Dialect;
use overhand_tables::{CsvTable, FieldSpec, Format, KeyField, ReadOptions, Value};

pub fn check(input: &[u8]) -> bool {
    let field: FieldSpec = "key".parse().unwrap();
    let options = ReadOptions::new(Format::Csv, vec![field.clone()]);
    let Some((table, records)) = super::read::<CsvTable>(input, &options) else { return false };
    let (dialect, encoder) = (table.dialect(), KeyField::new(&field, &options.notation).unwrap());
    for (_, bytes, key) in records {
        let Some(key) = key else { continue };
        let fields = plain_fields(&bytes, dialect);
        let unquote = |field| dialect.unquote(field, &mut Vec::new()).to_vec();
        assert_eq!(Vec::from_iter(dialect.fields(&bytes).map(unquote)), fields);
        assert_eq!(fields.len(), table.columns().len());

        let column = overhand_tables::names::find("key", table.columns()).unwrap().unwrap();
        let (text, mut expected) = (&fields[column], Vec::new());
        encoder
            .append(if text.is_empty() { Value::Null } else { Value::Text(text) }, &mut expected)
            .unwrap();
        assert_eq!(key, expected);
    }
    true
}

fn plain_fields(record: &[u8], dialect: Dialect) -> Vec<Vec<u8>> {
    let mut record = record.strip_suffix(b"\n").unwrap_or(record);
    while let [rest @ .., b'\r'] = record {
        record = rest;
    }
    let (mut bytes, mut fields) = (record.iter().copied().peekable(), Vec::new());
    loop {
        let (is_quoted, mut field) = (bytes.next_if_eq(&b'"').is_some(), Vec::new());
        while is_quoted && let Some(byte) = bytes.next() {
            if byte == b'"' && bytes.next_if_eq(&b'"').is_none() {
                break;
            }
            field.push(byte);
        }
        while let Some(byte) = bytes.next_if(|&byte| byte != dialect.delimiter) {
            field.extend((!is_quoted).then_some(byte));
        }
        fields.push(field);
        if bytes.next().is_none() {
            return fields;
        }
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    let text = "a,key,c\n1,\"x\"\"\ny,\",5\" nail\n\n,,\n\"\",longer than one block of thirty-two bytes,\"\n\"\n2,b,";
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved = format!("\u{feff}Title\n\n{text}").replace(',', ";").replace('\n', "\r\n");
    vec![text.into(), saved.into(), text.replace('\n', "\r").into(), utf16]
}
