//! Any bytes give the same JSON records however they are cut. Where serde_json reads an object, we
//! find the same field in it, and joining it to itself gives an object again.

use overhand_tables::{
    FieldSpec, Format, JoinKind, JsonTable, KeyField, ReadOptions, Table, Value,
};
use serde_json::Value as Json;

pub fn check(input: &[u8]) -> bool {
    let field: FieldSpec = "1.2".parse().unwrap();
    let options = ReadOptions::new(Format::JsonLines, vec![field.clone()]);
    let Some((table, records)) = super::read::<JsonTable>(input, &options) else { return false };
    let encoder = KeyField::new(&field, &options.notation).unwrap();
    let joined = JsonTable::join(&mut table.clone(), &mut table.clone(), JoinKind::Inner).unwrap();
    for (_, bytes, key) in records {
        let mut both = Vec::new();
        let outcome = joined.joiner.join(Some(&bytes), Some(&bytes), &mut both);
        let Ok(Json::Object(object)) = serde_json::from_slice(&bytes) else { continue };
        outcome.unwrap();
        let both: serde_json::Map<_, _> = serde_json::from_slice(&both).unwrap();
        assert!(both.len() >= 2 * object.len() - usize::from(object.contains_key("1.2")));

        // Of repeated names serde_json keeps the last, and we the first.
        let count = |name: &[u8]| bytes.windows(name.len()).filter(|it| *it == name).count();
        let is_plain = count(b"\"1\"") == 1 && count(b"\"2\"") == 1 && count(br"\u003") == 0;
        let expected = match object.get("1").and_then(|inner| inner.get("2")) {
            _ if !is_plain || input.windows(3).any(|it| it == b"1.2") => continue,
            Some(Json::String(text)) => Value::Text(text.as_bytes()),
            Some(Json::Bool(value)) => Value::Bool(*value),
            Some(Json::Null) => Value::Null,
            Some(Json::Number(number)) if number.is_i64() => Value::Int(number.as_i128().unwrap()),
            _ => continue,
        };
        let mut encoded = Vec::new();
        encoder.append(expected, &mut encoded).unwrap();
        assert_eq!(key, Some(encoded));
    }
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    let lines = [
        r#"{"a": [1, {"}": "\"]"}], "1": {"x": null, "2": "caf\u00e9 \ud83d\ude00\n\\ and more than one block"}}"#,
        r#"{"1":{"2":-120},"a_right":{},"a":1e3}"#,
        r#" { "1" : { "2" : [true, "x", 1.50] } }"#,
        r#"{"1":{"2":false}}"#,
    ];
    vec![lines.join("\n").into(), lines.join("\r\n\r\n").into()]
}
