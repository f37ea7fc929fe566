//! A key field as the user asks for it: `FIELD[:text|num|date[=FORMAT]][:desc]`.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FieldSpec {
    /// As typed. [`crate::names`] matches it with a table's own spelling.
    pub name: String,
    pub kind: FieldKind,
    pub descending: bool,
}

/// What a field's values are compared as.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FieldKind {
    /// The type that the file gives it, which in CSV is text.
    Own,
    Text,
    Number,
    /// ISO 8601, unless there is a `strftime` format.
    Date(Option<String>),
}

impl FieldSpec {
    /// Reads a join's `LEFT[=RIGHT]`, whose options hold for both sides.
    pub fn parse_pair(text: &str) -> Result<[Self; 2], String> {
        let both: Self = text.parse()?;
        let (left, right) = both.name.split_once('=').unwrap_or((&both.name, &both.name));
        let (left, right): (Self, Self) =
            (left.parse()?, Self { name: right.into(), ..both.clone() });
        if right.name.is_empty() {
            return Err("a field needs a name".to_owned());
        } else if left.kind != FieldKind::Own && left.kind != right.kind || left.descending {
            return Err("options come last, and hold for both sides, as in user=id:num".to_owned());
        }
        Ok([Self { name: left.name, ..right.clone() }, right])
    }
}

impl FromStr for FieldSpec {
    type Err = String;

    /// Names and date formats may hold colons, so only the known words at the end are options.
    fn from_str(text: &str) -> Result<Self, String> {
        let (mut name, mut kind, mut descending) = (text, None, None);
        loop {
            let (rest, word) = name.rsplit_once(':').unwrap_or((name, ""));
            name = match (word.to_ascii_lowercase().as_str(), name.split_once(":date=")) {
                (word @ ("desc" | "asc"), _) if descending.is_none() => {
                    descending = Some(word == "desc");
                    rest
                }
                _ if kind.is_some() => break,
                (_, Some((rest, format))) => {
                    kind = Some(FieldKind::Date(Some(format.to_owned())));
                    rest
                }
                (word, None) => {
                    kind = Some(match word {
                        "text" => FieldKind::Text,
                        "num" => FieldKind::Number,
                        "date" => FieldKind::Date(None),
                        _ => break,
                    });
                    rest
                }
            };
        }
        if name.is_empty() {
            return Err("a field needs a name".to_owned());
        }
        let kind = kind.unwrap_or(FieldKind::Own);
        Ok(Self { name: name.to_owned(), kind, descending: descending.unwrap_or(false) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colons_in_names_and_formats_are_kept() {
        let time = FieldKind::Date(Some("%d.%m.%Y %H:%M".to_owned()));
        for (text, name, kind, descending) in [
            ("a", "a", FieldKind::Own, false),
            ("desc", "desc", FieldKind::Own, false),
            ("dc:title:desc", "dc:title", FieldKind::Own, true),
            ("a:num:desc", "a", FieldKind::Number, true),
            ("a:desc:num", "a", FieldKind::Number, true),
            ("a:date:text", "a:date", FieldKind::Text, false),
            ("at:date=%d.%m.%Y %H:%M:desc", "at", time, true),
        ] {
            assert_eq!(text.parse(), Ok(FieldSpec { name: name.to_owned(), kind, descending }));
        }
        assert!(":num".parse::<FieldSpec>().is_err());
    }
}
