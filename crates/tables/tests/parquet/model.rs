//! Random schemas, and random rows shredded into levels by the book.

use fastrand::Rng;
use serde_json::{Map, Value, json};

/// One repetition level, definition level and value. The value is in `PLAIN`, without a length.
pub type Entry = (i16, i16, Option<Vec<u8>>);
/// The entries of each leaf column.
pub type Row = Vec<Vec<Entry>>;

/// The physical type and annotation of each leaf type. The first [`WITH_JSON`] have a model in JSON.
const LEAVES: [(&str, &str); 16] = [
    ("BOOLEAN", ""),
    ("INT32", ""),
    ("INT64", ""),
    ("INT32", "(INTEGER(32,false))"),
    ("INT64", "(INTEGER(64,false))"),
    ("BYTE_ARRAY", "(STRING)"),
    ("BYTE_ARRAY", ""),
    ("INT96", ""),
    ("FLOAT", ""),
    ("DOUBLE", ""),
    ("INT32", "(DATE)"),
    ("INT64", "(TIMESTAMP(NANOS,true))"),
    ("FIXED_LEN_BYTE_ARRAY(16)", "(UUID)"),
    ("FIXED_LEN_BYTE_ARRAY(2)", "(FLOAT16)"),
    ("FIXED_LEN_BYTE_ARRAY(3)", "(DECIMAL(6,2))"),
    ("FIXED_LEN_BYTE_ARRAY(20)", "(DECIMAL(40,2))"),
];
pub const WITH_JSON: usize = 6;
pub const ALL_TYPES: usize = LEAVES.len();

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub is_optional: bool,
    pub shape: Shape,
}

#[derive(Clone)]
pub enum Shape {
    /// One of [`LEAVES`], with about this many different values.
    Leaf(usize, u64),
    Struct(Vec<Field>),
    List(Box<Field>),
    /// A repeated field outside a list, as old writers make them.
    Repeated(Box<Field>),
    /// From a string.
    Map(Box<Field>),
}

pub fn fields(rng: &mut Rng, types: usize, depth: usize) -> Vec<Field> {
    (0..rng.usize(1..=2 + depth)).map(|at| field(rng, format!("f{at}"), types, depth)).collect()
}

fn field(rng: &mut Rng, name: String, types: usize, depth: usize) -> Field {
    let inner = |rng: &mut Rng, name: &str| field(rng, name.to_owned(), types, depth - 1).into();
    let leaf =
        |rng: &mut Rng| Shape::Leaf(rng.usize(..types), [1, 3, 300, u64::MAX][rng.usize(..4)]);
    let shape = match if depth == 0 { 0 } else { rng.u8(..8) } {
        1 => Shape::Struct(fields(rng, types, depth - 1)),
        2 => Shape::List(inner(rng, "element")),
        3 => Shape::Map(inner(rng, "value")),
        // The item of a list with three levels may not be repeated.
        4 if name != "element" => Shape::Repeated(
            Field { name: name.clone(), is_optional: false, shape: leaf(rng) }.into(),
        ),
        _ => leaf(rng),
    };
    Field { name, is_optional: !matches!(shape, Shape::Repeated(_)) && rng.bool(), shape }
}

pub fn schema(fields: &[Field]) -> String {
    format!("message schema {{ {} }}", fields.iter().map(Field::declaration).collect::<String>())
}

/// A random row, and the same as JSON.
pub fn row(fields: &[Field], rng: &mut Rng) -> (Row, Value) {
    let root =
        Field { name: String::new(), is_optional: false, shape: Shape::Struct(fields.to_vec()) };
    let mut row = vec![Vec::new(); root.leaves()];
    let json = root.shred(rng, Levels::default(), &mut row);
    (row, json)
}

#[derive(Clone, Copy, Default)]
struct Levels {
    /// The repetition level of the next entry in each column.
    repetition: i16,
    definition: i16,
    lists: i16,
}

impl Field {
    fn declaration(&self) -> String {
        let (name, repetition) =
            (&self.name, if self.is_optional { "OPTIONAL" } else { "REQUIRED" });
        match &self.shape {
            Shape::Leaf(at, _) => {
                format!("{repetition} {} {name} {};", LEAVES[*at].0, LEAVES[*at].1)
            }
            Shape::Struct(fields) => {
                let fields: String = fields.iter().map(Self::declaration).collect();
                format!("{repetition} group {name} {{ {fields} }}")
            }
            Shape::List(item) => {
                let item = item.declaration();
                format!("{repetition} group {name} (LIST) {{ REPEATED group list {{ {item} }} }}")
            }
            Shape::Repeated(item) => item.declaration().replace("REQUIRED", "REPEATED"),
            Shape::Map(value) => format!(
                "{repetition} group {name} (MAP) {{ REPEATED group key_value {{ \
                 REQUIRED BYTE_ARRAY key (STRING); {} }} }}",
                value.declaration()
            ),
        }
    }

    fn leaves(&self) -> usize {
        match &self.shape {
            Shape::Leaf(..) => 1,
            Shape::Struct(fields) => fields.iter().map(Self::leaves).sum(),
            Shape::List(item) | Shape::Repeated(item) => item.leaves(),
            Shape::Map(value) => 1 + value.leaves(),
        }
    }

    fn shred(&self, rng: &mut Rng, mut at: Levels, mut columns: &mut [Vec<Entry>]) -> Value {
        let end_here = |columns: &mut [Vec<Entry>], at: Levels| {
            columns.iter_mut().for_each(|it| it.push((at.repetition, at.definition, None)));
        };
        if self.is_optional && rng.u8(..5) == 0 {
            end_here(columns, at);
            return Value::Null;
        }
        at.definition += i16::from(self.is_optional);
        let mut item_levels = |columns: &mut [Vec<Entry>]| {
            let count = rng.usize(..4);
            if count == 0 {
                end_here(columns, at);
            }
            let (definition, lists) = (at.definition + 1, at.lists + 1);
            let repetition = move |item| if item == 0 { at.repetition } else { lists };
            (0..count).map(move |item| Levels { repetition: repetition(item), definition, lists })
        };
        match &self.shape {
            &Shape::Leaf(kind, variety) => {
                let (bytes, json) = value(kind, &mut Rng::with_seed(rng.u64(..variety)));
                columns[0].push((at.repetition, at.definition, Some(bytes)));
                json
            }
            Shape::Struct(fields) => {
                let mut object = Map::new();
                for field in fields {
                    let own = columns.split_off_mut(..field.leaves()).unwrap();
                    object.insert(field.name.clone(), field.shred(rng, at, own));
                }
                object.into()
            }
            Shape::List(item) | Shape::Repeated(item) => {
                item_levels(columns).map(|at| item.shred(rng, at, columns)).collect()
            }
            Shape::Map(value) => {
                let pairs = item_levels(columns).enumerate().map(|(number, at)| {
                    let key = format!("\"{number}");
                    columns[0].push((at.repetition, at.definition, Some(key.clone().into())));
                    (key, value.shred(rng, at, &mut columns[1..]))
                });
                pairs.collect::<Map<_, _>>().into()
            }
        }
    }
}

fn value(kind: usize, rng: &mut Rng) -> (Vec<u8>, Value) {
    let number = rng.i64(..) >> rng.u8(..64);
    let low = |len| number.to_le_bytes()[..len].to_vec();
    let len = [0, 3, 7, 8, 47, 48, 64, 65, 191, 192][rng.usize(..10)];
    let mut noise = |len| (0..len).map(|_| [0, 0xff, rng.u8(..)][rng.usize(..3)]).collect();
    match kind {
        0 => (vec![u8::from(number < 0)], json!(number < 0)),
        1 | 10 => (low(4), json!(number as i32)),
        2 | 11 => (low(8), json!(number)),
        3 => (low(4), json!(number as u32)),
        4 => (low(8), json!(number as u64)),
        5 => {
            let letters = ['a', 'b', '"', '\\', '\n', '\0', 'é', '語', char::MAX];
            let text: String = (0..len).map(|_| letters[rng.usize(..letters.len())]).collect();
            (text.clone().into(), json!(text))
        }
        6 => (noise(len), Value::Null),
        _ => (noise([12, 4, 8, 0, 0, 16, 2, 3, 20][kind - 7]), Value::Null),
    }
}
