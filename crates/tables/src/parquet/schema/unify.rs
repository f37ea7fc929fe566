//! One schema for several files, and how each file's columns map onto it.
//!
//! Files may order their fields differently, name the wrappers of lists and maps differently, and
//! disagree on what is optional. A column of the null type agrees with any other.

use std::collections::HashMap;

use parquet::basic::Repetition;
use parquet::schema::types::{Type, TypePtr};

use super::node::{items, repetition};
use super::{Kind, rebuilt};

/// Why two schemas cannot be one.
pub struct Mismatch {
    /// The names from the root to the field.
    pub path: Vec<String>,
    /// What each schema has there, such as "int32" or "missing".
    pub ours: String,
    pub theirs: String,
}

/// Where one of the table's leaf columns is in a file.
#[derive(Clone, Debug)]
pub struct FileColumn {
    pub index: usize,
    /// The depth of the null that each of the file's definition levels means, but for the highest.
    pub null_depths: Vec<u8>,
}

/// A type that holds the values of both, with the order and the names of `ours`.
pub fn unify(ours: &TypePtr, theirs: &TypePtr) -> Result<TypePtr, Mismatch> {
    unify_field(ours, theirs, false)
}

fn unify_field(ours: &TypePtr, theirs: &TypePtr, is_wrapper: bool) -> Result<TypePtr, Mismatch> {
    if ours == theirs {
        return Ok(ours.clone());
    }
    let mismatch = || Mismatch { path: vec![], ours: describe(ours), theirs: describe(theirs) };
    let widest = match (repetition(ours), repetition(theirs)) {
        (a, b) if a == b => a,
        (Repetition::REPEATED, _) | (_, Repetition::REPEATED) => return Err(mismatch()),
        _ => Repetition::OPTIONAL,
    };
    if ours.is_primitive() && theirs.is_primitive() {
        let model = match (Kind::of(ours), Kind::of(theirs)) {
            (a, b) if a == b || b == Kind::Null => ours,
            (Kind::Null, _) => theirs,
            _ => return Err(mismatch()),
        };
        return Ok(rebuilt(model, ours.name(), widest, Vec::new()));
    }
    if ours.is_primitive()
        || theirs.is_primitive()
        || items(ours).is_some() != items(theirs).is_some()
    {
        return Err(mismatch());
    }
    let unify_pair = |(field, other): (&TypePtr, usize)| {
        unify_field(field, &theirs.get_fields()[other], items(ours).is_some()).map_err(|mut it| {
            it.path.insert(0, field.name().to_owned());
            it
        })
    };
    let pairs = ours.get_fields().iter().zip(counterparts(ours, theirs, is_wrapper)?);
    Ok(rebuilt(ours, ours.name(), widest, pairs.map(unify_pair).collect::<Result<_, _>>()?))
}

/// For each field of the group `ours`, the number of the same field in `theirs`.
fn counterparts(ours: &Type, theirs: &Type, is_wrapper: bool) -> Result<Vec<usize>, Mismatch> {
    let (our_fields, their_fields) = (ours.get_fields(), theirs.get_fields());
    let is_unnamed = items(ours).is_some() || is_wrapper && our_fields.len() == 1;
    if is_unnamed && their_fields.len() == 1 {
        return Ok(vec![0]);
    }
    // A name may occur twice. Its occurrences then pair up in order.
    let mut unused: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, field) in their_fields.iter().enumerate().rev() {
        unused.entry(field.name()).or_default().push(index);
    }
    let path = |field: &Type| vec![field.name().to_owned()];
    let find = |field: &TypePtr| {
        let missing =
            || Mismatch { path: path(field), ours: describe(field), theirs: "missing".into() };
        unused.get_mut(field.name()).and_then(Vec::pop).ok_or_else(missing)
    };
    let found = our_fields.iter().map(find).collect::<Result<_, _>>()?;
    match unused.into_values().flatten().min().map(|index| &their_fields[index]) {
        Some(extra) => {
            Err(Mismatch { path: path(extra), ours: "missing".into(), theirs: describe(extra) })
        }
        None => Ok(found),
    }
}

fn describe(field: &Type) -> String {
    let content = match items(field) {
        Some(_) => field.get_basic_info().converted_type().to_string().to_lowercase(),
        None if field.is_primitive() => Kind::of(field).to_string(),
        None => "struct".to_owned(),
    };
    if repetition(field) == Repetition::REPEATED { format!("repeated {content}") } else { content }
}

/// The file's column for each leaf of `table`, or `None` if `table` cannot hold the file's rows.
pub fn file_columns(table: &TypePtr, file: &TypePtr) -> Option<Vec<FileColumn>> {
    unify(table, file).ok().filter(|both| both == table)?;
    let mut mapper = Mapper { columns: Vec::new(), table_levels: Vec::new() };
    mapper.group(table, file, false, 0, 0).ok()?;
    Some(mapper.columns)
}

struct Mapper {
    columns: Vec<FileColumn>,
    /// The table's definition level for each of the file's, on the path to the current field.
    table_levels: Vec<u8>,
}

impl Mapper {
    fn group(
        &mut self,
        table: &Type,
        file: &Type,
        is_wrapper: bool,
        level: u8,
        first_leaf: usize,
    ) -> Result<(), Mismatch> {
        let advance = |next: &mut usize, field: &TypePtr| {
            Some(std::mem::replace(next, *next + leaf_count(field)))
        };
        let first_leaves: Vec<_> = file.get_fields().iter().scan(first_leaf, advance).collect();
        for (ours, other) in table.get_fields().iter().zip(counterparts(table, file, is_wrapper)?) {
            let (theirs, index) = (&file.get_fields()[other], first_leaves[other]);
            let outer_levels = self.table_levels.len();
            if repetition(theirs) != Repetition::REQUIRED {
                self.table_levels.push(level);
            }
            let level = level + u8::from(repetition(ours) != Repetition::REQUIRED);
            if ours.is_primitive() {
                let null_depths = self.table_levels.iter().map(|lower| level - lower).collect();
                self.columns.push(FileColumn { index, null_depths });
            } else {
                self.group(ours, theirs, items(table).is_some(), level, index)?;
            }
            self.table_levels.truncate(outer_levels);
        }
        Ok(())
    }
}

fn leaf_count(field: &Type) -> usize {
    if field.is_primitive() { 1 } else { field.get_fields().iter().map(|it| leaf_count(it)).sum() }
}
