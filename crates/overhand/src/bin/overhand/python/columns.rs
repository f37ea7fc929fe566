//! Python's dicts as the rows of a table: finding the columns, and giving a record to serde.

use std::cell::Cell;

use anyhow::{Context, Result, anyhow, bail};
use overhand_python::value::Token;
use overhand_tables::typed::DataType;
use serde::ser::{Error, Serialize, Serializer};

/// A dict with more names than this holds data in them, and is no row.
const MOST_FIELDS: usize = 10_000;

/// What the values in one place of all the records have been.
#[derive(Default)]
pub enum Column {
    #[default]
    OnlyNone,
    Scalar(DataType),
    List(Box<Column>),
    /// In the order in which the names first came.
    Struct(Vec<(String, Column)>),
}

const INT: DataType = DataType::Int { bits: 64, signed: true };
const FLOAT: DataType = DataType::Float { bits: 64 };

impl Column {
    /// Takes one value from `input`. Unless `is_typed`, a field may hold scalars of any kinds.
    pub fn add(&mut self, input: &mut &[u8], is_typed: bool) -> Result<()> {
        let token = Token::take(input).context("a record is damaged")?;
        let mut new = match token {
            Token::None => return Ok(()),
            Token::Bool(_) => Self::Scalar(DataType::Bool),
            Token::Int(_) => Self::Scalar(INT),
            Token::Float(_) => Self::Scalar(FLOAT),
            Token::Str(_) => Self::Scalar(DataType::Text),
            Token::Bytes(_) => Self::Scalar(DataType::Bytes),
            Token::List(_) => Self::List(Box::default()),
            Token::Dict(_) => Self::Struct(Vec::new()),
            _ => bail!("a value is nested too deeply for a table, or is text that is not Unicode"),
        };
        match (&mut *self, &mut new) {
            (Self::OnlyNone, _) | (Self::Scalar(INT), Self::Scalar(FLOAT)) => *self = new,
            (Self::Scalar(FLOAT), Self::Scalar(INT)) => {}
            (Self::Scalar(_), Self::Scalar(_)) if !is_typed => {}
            (old, new) if old.kind() == new.kind() => {}
            (old, new) => {
                bail!("both {} and {} values, which no column can hold", old.kind(), new.kind())
            }
        }
        match (self, token) {
            (Self::List(item), Token::List(len)) => {
                (0..len).try_for_each(|_| item.add(input, is_typed))
            }
            (Self::Struct(fields), Token::Dict(len)) => (0..len).try_for_each(|number| {
                let (name, column) = field(fields, number, input)?;
                column.add(input, is_typed).with_context(|| format!("in the field {name:?}"))
            }),
            _ => Ok(()),
        }
    }

    fn kind(&self) -> &'static str {
        match self {
            Self::OnlyNone => "None",
            Self::Scalar(DataType::Bool) => "bool",
            Self::Scalar(INT) => "int",
            Self::Scalar(FLOAT) => "float",
            Self::Scalar(DataType::Bytes) => "bytes",
            Self::Scalar(_) => "str",
            Self::List(_) => "list",
            Self::Struct(_) => "dict",
        }
    }

    /// Any field or item may be `None`.
    pub fn data_type(&self) -> DataType {
        let optional = |column: &Self| DataType::Optional(column.data_type().into());
        match self {
            Self::OnlyNone => DataType::Text,
            Self::Scalar(scalar) => scalar.clone(),
            Self::List(item) => DataType::List(optional(item).into()),
            // Parquet has no struct without fields.
            Self::Struct(fields) if fields.is_empty() => DataType::Map(DataType::Text.into()),
            Self::Struct(fields) => DataType::Struct(
                fields.iter().map(|(name, column)| (name.clone(), optional(column))).collect(),
            ),
        }
    }
}

/// Takes a name from `input`, and finds or adds its field. It is most likely at `number`.
fn field<'a>(
    fields: &'a mut Vec<(String, Column)>,
    number: usize,
    input: &mut &[u8],
) -> Result<&'a mut (String, Column)> {
    let Some(Token::Str(name)) = Token::take(input) else { bail!("a field's name is not a str") };
    let is_named = |(known, _): &(String, Column)| known.as_bytes() == name;
    let at = fields.get(number).is_some_and(is_named).then_some(number);
    let at = at.or_else(|| fields.iter().position(is_named)).unwrap_or(fields.len());
    if at == fields.len() && at < MOST_FIELDS {
        fields.push((str::from_utf8(name)?.to_owned(), Column::OnlyNone));
    }
    fields.get_mut(at).ok_or_else(|| anyhow!("there are over {MOST_FIELDS} different names"))
}

/// Serializes one value after another of the bytes that are left.
pub struct Values<'a>(pub Cell<&'a [u8]>);

impl Serialize for Values<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut rest = self.0.get();
        let token = Token::take(&mut rest);
        self.0.set(rest);
        match token {
            Some(Token::None) => to.serialize_none(),
            Some(Token::Bool(truth)) => to.serialize_bool(truth),
            Some(Token::Int(number)) => to.serialize_i64(number),
            Some(Token::Float(number)) => to.serialize_f64(number),
            Some(Token::Str(text)) => {
                to.serialize_str(str::from_utf8(text).map_err(Error::custom)?)
            }
            Some(Token::Bytes(bytes)) => to.serialize_bytes(bytes),
            Some(Token::List(len)) => to.collect_seq(std::iter::repeat_n(self, len)),
            Some(Token::Dict(len)) => to.collect_map(std::iter::repeat_n((self, self), len)),
            _ => Err(Error::custom("a record is damaged")),
        }
    }
}
