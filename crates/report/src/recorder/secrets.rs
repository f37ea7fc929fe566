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
    const WORDS: [&str; 4] = ["PASS", "AUTH", "AUTHORIZATION", "BEARER"];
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
            _ if words.iter().any(is_telling) => true,
            [_, .., "PWD"] => true,
            // To a MapReduce job, a key is more often a field, as in `--key user`.
            [.., kind, "KEY"] if KINDS_OF_KEY.contains(&kind) => true,
            [.., "KEY"] => name == upper && value.len() >= DISTINCT,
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
    is_one_word && (is_hexadecimal || has_symbols || runs.any(is_jumble))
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
        is_named_as_one(name, value) || looks_like_one(value) || password_in(name, value).is_some()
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
