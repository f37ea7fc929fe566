//! A schema as its users see it: structs, lists and maps, without the groups that only wrap them.

use std::ops::Range;

use parquet::basic::{ConvertedType, Repetition};
use parquet::schema::types::Type;

use super::Kind;

#[derive(Clone, Debug)]
pub struct Node {
    pub name: String,
    /// The definition level from which it is not null.
    pub definition: u8,
    /// The leaf columns that hold it.
    pub leaves: Range<usize>,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Value(Kind),
    Struct(Vec<Node>),
    /// It has items from one definition level above its own. `repetition` is the level that starts
    /// each item after the first.
    List {
        repetition: u8,
        item: Box<Node>,
    },
    Map {
        repetition: u8,
        key: Box<Node>,
        value: Box<Node>,
    },
}

/// The definition and repetition levels of a place in the schema.
#[derive(Clone, Copy, Default)]
struct Levels {
    definition: u8,
    repetition: u8,
}

impl Levels {
    fn repeated(self) -> Self {
        Self { definition: self.definition + 1, repetition: self.repetition + 1 }
    }
}

/// The top-level fields of a schema.
pub fn fields(root: &Type) -> Vec<Node> {
    Builder { next_leaf: 0 }.fields(root, Levels::default())
}

pub fn repetition(field: &Type) -> Repetition {
    let info = field.get_basic_info();
    if info.has_repetition() { info.repetition() } else { Repetition::REQUIRED }
}

/// The repeated field that holds the items, if `group` is a list or a map.
pub fn items(group: &Type) -> Option<&Type> {
    use ConvertedType::{LIST, MAP, MAP_KEY_VALUE};
    let is_annotated =
        matches!(group.get_basic_info().converted_type(), LIST | MAP | MAP_KEY_VALUE);
    match group {
        Type::GroupType { fields, .. } if is_annotated && fields.len() == 1 => {
            Some(&*fields[0]).filter(|field| repetition(field) == Repetition::REPEATED)
        }
        _ => None,
    }
}

struct Builder {
    next_leaf: usize,
}

impl Builder {
    fn fields(&mut self, group: &Type, levels: Levels) -> Vec<Node> {
        group.get_fields().iter().map(|field| self.field(field, levels)).collect()
    }

    fn field(&mut self, field: &Type, outer: Levels) -> Node {
        match repetition(field) {
            Repetition::REQUIRED => self.content(field, outer),
            Repetition::OPTIONAL => {
                self.content(field, Levels { definition: outer.definition + 1, ..outer })
            }
            // Outside a list or a map, a repeated field is a list of its own type.
            Repetition::REPEATED => {
                let inner = outer.repeated();
                let item = Box::new(self.content(field, inner));
                let (name, leaves) = (item.name.clone(), item.leaves.clone());
                let shape = Shape::List { repetition: inner.repetition, item };
                Node { name, definition: outer.definition, leaves, shape }
            }
        }
    }

    /// `levels` already count the repetition of `field` itself.
    fn content(&mut self, field: &Type, levels: Levels) -> Node {
        let first_leaf = self.next_leaf;
        let shape = if field.is_primitive() {
            self.next_leaf += 1;
            Shape::Value(Kind::of(field))
        } else if let Some(items) = items(field) {
            self.collection(field, items, levels.repeated())
        } else {
            Shape::Struct(self.fields(field, levels))
        };
        let (name, leaves) = (field.name().to_owned(), first_leaf..self.next_leaf);
        Node { name, definition: levels.definition, leaves, shape }
    }

    /// Follows the format's rules for old lists, whose repeated field may be the item itself.
    fn collection(&mut self, group: &Type, items: &Type, levels: Levels) -> Shape {
        let is_list = group.get_basic_info().converted_type() == ConvertedType::LIST;
        let is_named_as_item =
            items.name() == "array" || items.name().strip_suffix("_tuple") == Some(group.name());
        let fields = if items.is_group() { items.get_fields() } else { &[] };
        let item = match fields {
            [key, value] if !is_list => {
                let (key, value) =
                    (self.field(key, levels).into(), self.field(value, levels).into());
                return Shape::Map { repetition: levels.repetition, key, value };
            }
            [item] if !is_named_as_item && repetition(item) != Repetition::REPEATED => {
                self.field(item, levels)
            }
            _ => self.content(items, levels),
        };
        Shape::List { repetition: levels.repetition, item: item.into() }
    }
}
