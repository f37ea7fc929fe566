//! The shape of a key or a value: its fields' types and order, without any names. Record files
//! store the shapes of their types, so that reading them as other types is refused.

mod probe;
mod walk;

use std::fmt;

use serde::{Deserialize, Serialize};
pub(crate) use walk::of_serde_type;

/// Stored as JSON in a record file's header, so a variant's name and meaning must never change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    /// A number, a string or the like, by a name such as `u64`.
    Scalar(String),
    /// A struct or a tuple. Nested ones are flattened, as their encodings are.
    Fields(Vec<Shape>),
    /// An optional value.
    Option(Box<Shape>),
    /// A sequence, or a map as a sequence of pairs.
    List(Box<Shape>),
    /// The fields of each variant.
    Enum(Vec<Shape>),
    /// A key in descending order.
    Reverse(Box<Shape>),
    /// A type that contains itself, or that does not tell its shape. It matches any shape.
    Unknown,
}

impl Shape {
    /// The scalar with this name.
    pub fn scalar(name: impl Into<String>) -> Self {
        Self::Scalar(name.into())
    }

    /// The shape of a struct or a tuple with these fields.
    pub fn fields(fields: impl IntoIterator<Item = Self>) -> Self {
        let nested = |field| if let Self::Fields(inner) = field { inner } else { vec![field] };
        let mut flat: Vec<_> = fields.into_iter().flat_map(nested).collect();
        if flat.len() == 1 { flat.remove(0) } else { Self::Fields(flat) }
    }

    /// Whether whatever was `written` means the same in this shape. An enum may have gained variants
    /// at its end. With `widens`, which holds for values, an integer may have become wider.
    pub(crate) fn can_read(&self, written: &Self, widens: bool) -> bool {
        let all = |own: &[Self], written: &[Self]| {
            own.iter().zip(written).all(|(own, written)| own.can_read(written, widens))
        };
        match (self, written) {
            (Self::Unknown, _) | (_, Self::Unknown) => true,
            (Self::Scalar(own), Self::Scalar(written)) => {
                own == written || widens && is_wider(own, written)
            }
            (Self::Fields(own), Self::Fields(written)) => {
                own.len() == written.len() && all(own, written)
            }
            (Self::Enum(own), Self::Enum(written)) => {
                own.len() >= written.len() && all(own, written)
            }
            (Self::Option(own), Self::Option(written))
            | (Self::List(own), Self::List(written))
            | (Self::Reverse(own), Self::Reverse(written)) => own.can_read(written, widens),
            (Self::List(item), Self::Scalar(text)) | (Self::Scalar(text), Self::List(item)) => {
                text == "str" && **item == Self::scalar("u8")
            }
            _ => false,
        }
    }
}

/// Postcard writes integers of 16 bits and more in one variable-length form.
fn is_wider(own: &str, written: &str) -> bool {
    [["u16", "u32", "u64", "u128"], ["i16", "i32", "i64", "i128"]]
        .iter()
        .any(|widths| widths.iter().skip_while(|&&name| name != written).any(|&name| name == own))
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let join = |shapes: &[Self], between| {
            shapes.iter().map(Self::to_string).collect::<Vec<_>>().join(between)
        };
        match self {
            Self::Scalar(name) => f.write_str(name),
            Self::Fields(fields) => write!(f, "({})", join(fields, ", ")),
            Self::Option(inner) => write!(f, "Option<{inner}>"),
            Self::List(item) => write!(f, "[{item}]"),
            Self::Enum(variants) => write!(f, "enum {{ {} }}", join(variants, " | ")),
            Self::Reverse(inner) => write!(f, "Reverse<{inner}>"),
            Self::Unknown => f.write_str("_"),
        }
    }
}
