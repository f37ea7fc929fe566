//! A script's command line, which Hadoop splits into words with no shell.

/// Words that a shell would act on.
const OPERATORS: [&str; 6] = ["|", "||", "&&", ";", "&", "<"];

struct Word<'a> {
    text: &'a str,
    is_quoted: bool,
}

/// Splits at spaces and at quotes. A quote always ends a word, and no word is empty.
fn scan(mut rest: &str) -> impl Iterator<Item = Word<'_>> {
    let next = move || {
        let quote = rest.chars().next()?;
        let is_quoted = matches!(quote, '\'' | '"');
        let text;
        if is_quoted {
            (text, rest) = rest[1..].split_once(quote).unwrap_or((&rest[1..], ""));
        } else {
            (text, rest) = rest.split_at(rest.find([' ', '\'', '"']).unwrap_or(rest.len()));
            rest = rest.trim_start_matches(' ');
        }
        Some(Word { text, is_quoted })
    };
    std::iter::from_fn(next).filter(|word| !word.text.is_empty())
}

pub fn split(command: &str) -> Vec<String> {
    scan(command).map(|word| word.text.to_owned()).collect()
}

/// The first unquoted word that was probably meant for a shell.
pub fn shell_syntax(command: &str) -> Option<&str> {
    let mut unquoted = scan(command).filter(|word| !word.is_quoted).map(|word| word.text);
    let mut previous = "";
    unquoted.find(|&word| {
        let option = std::mem::replace(&mut previous, word);
        // A shell's operator may be an option's value, as in `cut -d |` and `awk -F|`.
        let is_delimiter = matches!(option, "-d" | "-F" | "-t") || word.starts_with('-');
        let redirects = word.trim_start_matches(['1', '2', '&']).starts_with('>');
        let chains = option.is_empty() && word.contains('|');
        !is_delimiter && (OPERATORS.contains(&word) || redirects || chains)
    })
}

/// `command` as the one argument of `sh -c`, in the quotes that it leaves free.
pub fn through_shell(command: &str) -> String {
    match (command.contains('"'), command.contains('\'')) {
        (false, _) => format!("sh -c \"{command}\""),
        (true, false) => format!("sh -c '{command}'"),
        (true, true) => "sh -c \"...\"".into(),
    }
}

/// Whatever in `words` might name a file to be read, also within the text of `sh -c`.
pub fn possible_paths(words: &[String]) -> impl Iterator<Item = &str> {
    fn pieces(text: &str) -> impl Iterator<Item = &str> {
        let is_border = |c: char| c.is_whitespace() || "\"'|;&<>()=`".contains(c);
        text.split(is_border).filter(|piece| !piece.is_empty())
    }
    // What follows `>` is written, and must stay in the task's folder.
    let redirections = words.iter().flat_map(|word| word.split('>').skip(1));
    let written: Vec<_> = redirections.filter_map(|text| pieces(text).next()).collect();
    let whole_and_pieces =
        |word| std::iter::once(word).chain(pieces(word).filter(move |&piece| piece != word));
    let named = words.iter().map(String::as_str).flat_map(whole_and_pieces);
    let named = named.flat_map(|piece| std::iter::once(piece).chain(attached_value(piece)));
    named.filter(move |path| !written.contains(path))
}

/// What [`possible_paths`] cuts up or leaves whole: values that hold `=`, quoted text, and lists.
pub fn unlikely_paths(words: &[String]) -> impl Iterator<Item = &str> {
    let quoted = words.iter().flat_map(|word| word.split(['"', '\'']).skip(1).step_by(2));
    let given = words.iter().flat_map(|word| values(word));
    let lists = possible_paths(words).chain(given.clone()).filter(|piece| piece.contains(','));
    lists.flat_map(|list| list.split(',')).chain(given).chain(quoted).filter(|it| !it.is_empty())
}

/// What `word` gives to options and variables, also if it is the text of `sh -c`.
fn values(word: &str) -> Vec<&str> {
    let is_border = |c: char| c.is_whitespace() || "\"'|;&<>()`".contains(c);
    let mut values = Vec::from_iter(word.split_once('=').map(|(_, value)| value));
    let mut follows_option = false;
    for piece in word.split(is_border).filter(|piece| !piece.is_empty()) {
        values.extend(follows_option.then_some(piece));
        values.extend(piece.match_indices('=').map(|(at, _)| &piece[at + 1..]));
        values.extend(attached_value(piece));
        follows_option = piece.starts_with('-') && !piece.contains('=') || piece.ends_with('=');
    }
    values
}

/// What follows a short option with no space between, as in `awk -fsum.awk`.
fn attached_value(word: &str) -> Option<&str> {
    let value = word.strip_prefix('-')?.strip_prefix(|c: char| c.is_ascii_alphabetic())?;
    value.contains(char::is_alphabetic).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_end_at_spaces_and_quotes() {
        let words = split(" a  'b c'd '' \"e'f\" g\\ h\ti \"j k");
        assert_eq!(words, ["a", "b c", "d", "e'f", "g\\", "h\ti", "j k"]);
    }

    #[test]
    fn splitting_agrees_with_a_state_machine() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..20_000 {
            let command: String = (0..rng.usize(..10))
                .map(|_| rng.choice(['a', '山', ' ', '\'', '"']).unwrap())
                .collect();
            let (mut words, mut open) = (vec![String::new()], None);
            for c in command.chars() {
                match (open, c) {
                    (None, ' ') => {}
                    (None, '\'' | '"') => open = Some(c),
                    _ if open == Some(c) => open = None,
                    _ => {
                        words.last_mut().unwrap().push(c);
                        continue;
                    }
                }
                words.push(String::new());
            }
            words.retain(|word| !word.is_empty());
            assert_eq!(split(&command), words, "{command}");
        }
    }

    #[test]
    fn shell_syntax_is_noticed_only_outside_quotes() {
        for (command, word) in [
            ("cat | head -1", Some("|")),
            ("cat|head", Some("cat|head")),
            ("map.py 2>/dev/null", Some("2>/dev/null")),
            ("a && b", Some("&&")),
            ("sh -c 'cat | head'", None),
            ("tr '|' ';'", None),
            ("cut -d | -f1", None),
            ("grep -E a|b", None),
        ] {
            assert_eq!(shell_syntax(command), word, "{command}");
        }
    }

    #[test]
    fn paths_are_found_inside_shell_text_but_not_after_a_redirection() {
        let words = split("sh -c 'a.py --t=b|c >> d e; d'");
        let paths: Vec<_> = possible_paths(&words).skip(3).collect();
        assert_eq!(paths, ["a.py", "--t", "b", "c", "e"]);
    }

    #[test]
    fn a_path_may_be_attached_to_a_short_option() {
        let words = split("awk -F, -f/lib/sum.awk");
        let paths: Vec<_> = possible_paths(&words).collect();
        assert_eq!(paths, ["awk", "-F,", "-f/lib/sum.awk", "/lib/sum.awk"]);
    }
}
