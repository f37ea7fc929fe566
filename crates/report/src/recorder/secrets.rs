//! Tells a secret from an ordinary value, by its name or by its look.

/// A shorter value is no secret, and is found in any text.
pub const SHORTEST: usize = 4;
/// A value this long is unlikely to be part of a word by chance.
pub const DISTINCT: usize = 8;

/// Whether the name of an option, variable or property says that its value is a secret.
pub fn is_named_as_one(name: &str, value: &str) -> bool {
    const ENDINGS: [&str; 8] = [
        "PASSWORD",
        "PASSWD",
        "PASSPHRASE",
        "SECRET",
        "TOKEN",
        "CREDENTIAL",
        "CREDENTIALS",
        "APIKEY",
    ];
    const WORDS: [&str; 5] = ["PW", "PASS", "AUTH", "AUTHORIZATION", "BEARER"];
    const KINDS_OF_KEY: [&str; 6] =
        ["API", "ACCESS", "PRIVATE", "ENCRYPTION", "SIGNING", "LICENSE"];
    let upper = name.to_uppercase();
    let words: Vec<_> =
        upper.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let is_telling =
        |word: &&str| WORDS.contains(word) || ENDINGS.iter().any(|it| word.ends_with(it));
    value.len() >= SHORTEST
        && match words[..] {
            // As in `TOKEN_FILE` and `--password-file`.
            [.., "FILE" | "PATH" | "DIR" | "SOCK"] => false,
            // As in `--max-token 4096`.
            ["MAX" | "MIN" | "NUM", ..] if value.parse::<u64>().is_ok() => false,
            _ if words.iter().any(is_telling) => true,
            [.., "PWD"] => !value.starts_with('/'),
            // To a MapReduce job, a key is more often a field, as in `--key user`.
            [.., kind, "KEY"] if KINDS_OF_KEY.contains(&kind) => true,
            [.., "KEY"] => value.len() >= if name == upper { DISTINCT } else { 2 * DISTINCT },
            // As in `mysql -pSECRET`.
            ["P"] => name == "-p" && value.contains(char::is_alphabetic),
            _ => false,
        }
}

/// Whether a value looks like a password or a token, and not like a word, a date, a number or a path.
pub fn looks_like_one(value: &str) -> bool {
    let letters = |text: &str| text.bytes().filter(u8::is_ascii_alphabetic).count();
    let is_jumble = |run: &str| {
        let has_digit = run.contains(|c: char| c.is_ascii_digit());
        letters(run) >= 3 && (run.len() >= 20 || run.len() >= DISTINCT && has_digit)
    };
    let is_hexadecimal =
        value.len() >= 32 && value.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let has_symbols = letters(value) >= 3 && value.contains(['!', '@', '#']);
    let is_one_word = value.len() >= DISTINCT && !value.contains(char::is_whitespace);
    let mut runs = value.split(|c: char| !c.is_ascii_alphanumeric());
    is_one_word && !is_like_a_path(value) && (is_hexadecimal || has_symbols || runs.any(is_jumble))
}

/// A name with an extension, or several in lower case between slashes, which Base64 hardly ever is.
fn is_like_a_path(value: &str) -> bool {
    let is_extension =
        |it: &str| (1..=7).contains(&it.len()) && it.bytes().all(|it| it.is_ascii_lowercase());
    value.rsplit_once('.').is_some_and(|(_, ending)| is_extension(ending))
        || value.trim_start_matches('/').contains('/')
            && !value.contains(|c: char| c.is_uppercase() || c == ':')
}

/// The secrets that a value names within itself, as in `Server=db;Pwd=x` and `{"password": "x"}`.
pub fn named_within(value: &str) -> impl Iterator<Item = &str> {
    const PADDING: [char; 3] = ['"', '\'', ' '];
    value.match_indices(['=', ':']).filter_map(|(at, _)| {
        let before = value[..at].trim_end_matches(PADDING);
        let name = before.rsplit(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).next()?;
        let after = value[at + 1..].trim_start_matches(PADDING);
        let inner = after.split(['"', '\'', ' ', ';', ',', '&', '}']).next()?;
        (inner != "Bearer" && is_named_as_one(name, inner)).then_some(inner)
    })
}

/// The password in `scheme://user:password@host`, or in `user:password` after curl's `-u`.
pub fn password_in<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let login = match value.split_once("://") {
        Some((_, rest)) => rest.split('/').next()?.rsplit_once('@')?.0,
        None => Some(value).filter(|_| matches!(name, "-u" | "--user"))?,
    };
    Some(login.split_once(':')?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_secret(&(name, value): &(&str, &str)) -> bool {
        is_named_as_one(name, value)
            || looks_like_one(value)
            || password_in(name, value).is_some()
            || named_within(value).next().is_some()
    }

    #[test]
    fn secrets_are_told_from_ordinary_values() {
        let secrets = [
            ("PGPASSWORD", "open"),
            ("--api-key", "plain"),
            ("db.passwd", "plain"),
            ("MYSQL_PWD", "plain"),
            ("STRIPE_KEY", "plainword"),
            ("Bearer", "plain"),
            ("-p", "plain"),
            ("-u", "ann:plain"),
            ("DB", "postgres://ann:plain@host/db"),
            ("--dsn", "Server=h;Pwd=tiger"),
            ("DB", "password=tiger"),
            ("--conf", r#"{"password": "letmein"}"#),
            ("--key", "sk-live-abcd-efgh"),
            ("--pw", "hunter2"),
            ("", "wJalrXUtn1/K7MDENG/bPxRfiCY"),
            ("", "swordfish1"),
            ("", "p@ssword"),
            ("", "correcthorsebatterystaple"),
            ("", "550e8400-e29b-41d4-a716-446655440000"),
        ];
        let ordinary = [
            ("", "2024-05-01"),
            ("", "2024-05-01T12:00:00Z"),
            ("", "20240501T120000Z"),
            ("", "error"),
            ("", "stopwords2024.txt"),
            ("--out", "results/experiment12/x"),
            ("--mail", "ann@example.com"),
            ("--max-token", "4096"),
            ("", "1714521600000"),
            ("", "data/day1/part-00000"),
            ("", "python3.11"),
            ("", "{print $1}"),
            ("--key", "username"),
            ("--tokenizer", "words"),
            ("-p", "8080"),
            ("TOKEN_FILE", "tokens.txt"),
            ("GIT_AUTHOR_NAME", "Traceback"),
            ("LANG", "en_US.UTF-8"),
            ("MODE", "production"),
            ("PWD", "/home/ann"),
            ("URL", "http://host:8080/a"),
        ];
        assert_eq!(secrets.iter().find(|it| !is_secret(it)), None);
        assert_eq!(ordinary.iter().find(|it| is_secret(it)), None);
    }
}
