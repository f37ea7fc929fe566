//! The values in a command, each with the name that it is given under, so that a job's record can
//! tell a password from a date.

/// Each value after the program in `words`, also within the text of `sh -c`, after its option, variable or header.
/// The name of a value that stands alone is empty.
pub fn arguments(words: &[String]) -> Vec<(&str, &str)> {
    // To most programs, `-p` is anything but a password.
    let takes_password =
        |word: &String| ["mysql", "mariadb", "sshpass"].iter().any(|it| word.contains(it));
    let (has_password, words) =
        (words.iter().any(takes_password), words.get(1..).unwrap_or_default());
    let is_border = |c: char| c.is_whitespace() || "\"'|;&<>()`".contains(c);
    let pieces = words.iter().flat_map(|word| word.split(is_border)).filter(|it| !it.is_empty());
    // A value may hold spaces or a shell's characters, so whole words count too.
    let mut all = named(words.iter().map(String::as_str));
    all.extend(named(pieces));
    all.iter_mut().filter(|(name, _)| *name == "-p" && !has_password).for_each(|it| it.0 = "");
    all.sort_unstable();
    all.dedup();
    all
}

fn named<'a>(words: impl Iterator<Item = &'a str>) -> Vec<(&'a str, &'a str)> {
    let (mut values, mut name) = (Vec::new(), "");
    for word in words {
        let is_name = word.starts_with('-') || word.ends_with([':', '=']) || word == "Bearer";
        match assignment(word) {
            Some(pair) => values.push(pair),
            None if word.starts_with("--") => {}
            // A short option may have its value attached, as in `mysql -pSECRET`.
            None if word.starts_with('-') => values.extend(word.split_at_checked(2)),
            None if word == "Bearer" || word.ends_with(':') => {}
            None => values.push((name, word)),
        }
        name = if is_name && assignment(word).is_none() { word } else { "" };
    }
    values.retain(|(_, value)| !value.is_empty());
    values
}

/// `NAME=value`, where the `=` is not the padding of Base64.
fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(_, value)| value.contains(|c| c != '='))
}

#[cfg(test)]
mod tests {
    use super::super::command::split;
    use super::*;

    #[test]
    fn values_have_their_names() {
        for (command, name, value) in [
            ("2024-05-01", "", "2024-05-01"),
            ("--day=2024-05-01 x", "--day", "2024-05-01"),
            ("--day=2024-05-01 x", "", "x"),
            ("--password 'two words'", "--password", "two words"),
            ("-c 'mysql -pabc'", "-p", "abc"),
            ("-pretty", "", "retty"),
            ("--token YWJj==", "--token", "YWJj=="),
            ("-c 'A=1 run --key abc'", "A", "1"),
            ("-c 'A=1 run --key abc'", "--key", "abc"),
            ("-H 'Authorization: Bearer abc'", "Bearer", "abc"),
        ] {
            let words = split(&format!("run {command}"));
            assert!(arguments(&words).contains(&(name, value)), "{:?}", arguments(&words));
        }
    }
}
