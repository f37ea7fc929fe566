//! Matching the names that a user types with those that a table has.

use std::collections::HashSet;

use overhand_storage::{Error, Result};

pub(crate) const CLASH_SUFFIX: &str = "_right";
const MOST_LISTED: usize = 100;

/// `name` without the differences that do not matter: case and surrounding spaces.
pub fn fold(name: &str) -> String {
    name.trim().to_lowercase()
}

/// Which of `names` is `asked`. The exact spelling wins; it is an error if several fit equally.
pub fn find(asked: &str, names: &[impl AsRef<str>]) -> Result<Option<usize>> {
    let folded = fold(asked);
    let tests: [&dyn Fn(&str) -> bool; 3] =
        [&|name| name == asked, &|name| name.trim() == asked.trim(), &|name| fold(name) == folded];
    for fits in tests {
        let found: Vec<_> = (0..names.len()).filter(|&at| fits(names[at].as_ref())).collect();
        match found[..] {
            [] => {}
            [only] => return Ok(Some(only)),
            _ => {
                let names: Vec<_> = found.iter().map(|&at| names[at].as_ref()).collect();
                return Err(Error::invalid(format!(
                    "the field {asked:?} is ambiguous: it could be any of {}",
                    list(&names)
                )));
            }
        }
    }
    Ok(None)
}

/// The error for a field that `table`, such as a file's name, does not have.
pub fn unknown(asked: &str, names: &[impl AsRef<str>], table: impl std::fmt::Display) -> Error {
    let hint = if asked.contains(':') {
        "; after a name may come :text, :num, :date or :date=FORMAT, and :desc"
    } else if asked.contains(',') {
        "; for several fields, repeat --by"
    } else {
        ""
    };
    Error::invalid(format!("{table} has no field {asked:?}; its fields are {}{hint}", list(names)))
}

/// Names, quoted, for a message.
pub fn list(names: &[impl AsRef<str>]) -> String {
    let quoted = |name: &str| overhand_storage::quote(name.as_bytes());
    let shown: Vec<_> = names.iter().take(MOST_LISTED).map(|it| quoted(it.as_ref())).collect();
    match names.len() - shown.len() {
        0 if shown.is_empty() => "none".to_owned(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The names that the `right` side's columns take in a join: one that `left` has too gets a suffix,
/// as many times as it takes to be unique.
pub fn without_clashes(left: &[impl AsRef<str>], right: &[impl AsRef<str>]) -> Vec<String> {
    let left: HashSet<_> = left.iter().map(|name| fold(name.as_ref())).collect();
    let mut taken = left.clone();
    taken.extend(right.iter().map(|name| fold(name.as_ref())));
    let rename = |name: &str| {
        if !left.contains(&fold(name)) {
            return name.to_owned();
        }
        let mut name = name.trim_end().to_owned();
        while !taken.insert(fold(&name)) {
            name += CLASH_SUFFIX;
        }
        name
    };
    right.iter().map(AsRef::as_ref).map(rename).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_spaces_matter_only_between_names_that_differ_so() {
        let names = [" Größe ", "id", "ID"];
        assert_eq!(find("GRÖßE", &names).unwrap(), Some(0));
        assert_eq!(find("ID", &names).unwrap(), Some(2));
        assert_eq!(find("other", &names).unwrap(), None);
        assert!(find("Id", &names).unwrap_err().to_string().contains(r#""id", "ID""#));
    }

    #[test]
    fn a_suffix_never_makes_a_new_clash() {
        let renamed = without_clashes(&["a", "b"], &["A", "a_right", "c"]);
        assert_eq!(renamed, ["A_right_right", "a_right", "c"]);
    }
}
