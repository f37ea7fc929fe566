//! Any `--by` that is accepted reads any values, and orders them as the standard library and chrono do
//! those that they can read too.
//!
//! An input is lines: the `--by`, and then values.

use chrono::DateTime;
use overhand_tables::{FieldKind, FieldSpec, KeyField, Notation, Value};

pub fn check(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let (by, values) = text.split_once('\n').unwrap_or((&text, ""));
    let _ = FieldSpec::parse_pair(by);
    let Ok(spec) = by.parse::<FieldSpec>() else { return false };
    let german = Notation { decimal_comma: true, thousands: Some('.'), nulls: Vec::new() };
    let [Ok(plain), Ok(german)] = [Notation::default(), german].map(|it| KeyField::new(&spec, &it))
    else {
        return false;
    };
    let key = |field: &KeyField, value| {
        let mut key = Vec::new();
        field.append(value, &mut key).ok().map(|_| key)
    };
    let mut keys = Vec::new();
    for text in values.lines() {
        key(&german, Value::Text(text.as_bytes()));
        let Some(ours) = key(&plain, Value::Text(text.as_bytes())) else { continue };
        let rank = match &spec.kind {
            FieldKind::Number => text.parse::<f64>().ok(),
            FieldKind::Date(None) => {
                DateTime::parse_from_rfc3339(text).ok().map(|it| it.timestamp_micros() as f64)
            }
            _ => None,
        };
        keys.push((
            ours,
            rank.filter(|it| !it.is_nan()).map(|it| if spec.descending { -it } else { it }),
        ));
    }
    keys.sort_by(|a, b| a.0.cmp(&b.0));
    assert!(keys.iter().filter_map(|(_, rank)| *rank).is_sorted());
    // A key's next field follows at once, so none may be a proper prefix of another.
    assert!(
        keys.array_windows()
            .all(|[(first, _), (next, _)]| first == next || !next.starts_with(first))
    );
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    [
        "a:num:desc\n1.5\n-20e-1\n+.25\n1.234,5\n12,34,567\ninf\n0\n1e400",
        "a:date\n2024-02-29T23:59:60.25+01:00\n2024-02-29T23:00:00Z\n1969-12-31T00:00:01Z\n2024-W09-4\n2024060\n9999-01",
        "a=b:date=%d/%m/%y %I:%M %p %z\n29/02/24 11:59 PM +0100\n1/1/99 1:00 AM -0500",
    ]
    .map(Into::into)
    .into()
}
