//! Key specs such as `-k2,2nr -k1.3`, and the part of a key that each selects.

use memchr::memmem::Finder;

/// A field and a byte within it, both counted from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Position {
    field: usize,
    byte: usize,
}

/// One `-k` option: a part of the key, and how that part is ordered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spec {
    start: Position,
    /// Field 0 is the end of the key; byte 0 is the end of the field.
    end: Position,
    pub numeric: bool,
    pub reverse: bool,
}

impl Spec {
    /// A spec from the start of the key to the end of field `last`.
    pub fn leading_fields(last: usize) -> Self {
        Self {
            start: Position { field: 1, byte: 1 },
            end: Position { field: last, byte: 0 },
            numeric: false,
            reverse: false,
        }
    }

    /// Parses `f[.c][nr][,f[.c][nr]]`.
    fn parse(text: &str) -> Option<Self> {
        let mut spec = Self::leading_fields(0);
        let mut position = |text: &str, default_byte| {
            let numbers = text.trim_end_matches(['n', 'r']);
            spec.numeric |= text.contains('n');
            spec.reverse |= text.contains('r');
            let number = |digits: &str| digits.parse::<u32>().ok().map(|n| n as usize);
            Some(match numbers.split_once('.') {
                Some((field, byte)) => Position { field: number(field)?, byte: number(byte)? },
                None => Position { field: number(numbers)?, byte: default_byte },
            })
        };
        let (start, end) = text.split_once(',').unwrap_or((text, "0"));
        let (start, end) = (position(start, 1)?, position(end, 0)?);
        (start.byte > 0).then_some(Self { start, end, ..spec })
    }
}

/// The specs in `options`, and the words there that Hadoop passes over.
pub fn parse(options: &str) -> Result<(Vec<Spec>, Vec<&str>), String> {
    let (mut specs, mut ignored) = (Vec::new(), Vec::new());
    let mut global = Spec::leading_fields(0);
    let mut words = options.split_ascii_whitespace();
    while let Some(word) = words.next() {
        if matches!(word, "-n" | "-r" | "-nr") {
            global.numeric |= word.contains('n');
            global.reverse |= word.contains('r');
        } else if let Some(attached) = word.strip_prefix("-k") {
            let text = if attached.is_empty() { words.next().unwrap_or("") } else { attached };
            specs.push(Spec::parse(text).ok_or_else(|| {
                format!("`-k{text}` is not of the form -kFIELD[.BYTE][nr][,FIELD[.BYTE][nr]]")
            })?);
        } else {
            ignored.push(word);
        }
    }
    for spec in specs.iter_mut().filter(|spec| !spec.numeric && !spec.reverse) {
        (spec.numeric, spec.reverse) = (global.numeric, global.reverse);
    }
    if specs.is_empty() && !options.is_empty() {
        specs.push(global);
    }
    Ok((specs, ignored))
}

/// Specs, with the separator that divides a key into their fields.
pub struct KeyFields {
    specs: Vec<Spec>,
    separator: Finder<'static>,
}

impl KeyFields {
    pub fn new(specs: Vec<Spec>, separator: &str) -> Self {
        Self { specs, separator: Finder::new(separator).into_owned() }
    }

    pub fn is_empty(&self) -> bool {
        self.specs.is_empty()
    }

    pub fn separator(&self) -> &[u8] {
        self.separator.needle()
    }

    /// Whether [`Self::field`]'s drift reaches a field that some spec uses.
    pub fn drifts(&self) -> bool {
        self.separator().len() > 1
            && self.specs.iter().any(|spec| spec.start.field > 2 || spec.end.field > 1)
    }

    /// Each spec with its part of `key`, or `None` if the key ends before that part starts.
    #[inline]
    pub fn select<'k>(&self, key: &'k [u8]) -> impl Iterator<Item = (&Spec, Option<&'k [u8]>)> {
        self.specs.iter().map(move |spec| (spec, self.part(spec, key)))
    }

    #[inline]
    fn part<'k>(&self, spec: &Spec, key: &'k [u8]) -> Option<&'k [u8]> {
        let first = self.field(key, spec.start.field)?;
        let start = Some(first.0 + spec.start.byte - 1).filter(|&start| start < key.len())?;
        let last = match spec.end.field {
            0 => None,
            field if field == spec.start.field => Some(first),
            field => self.field(key, field),
        };
        let end = last.map_or(key.len(), |(offset, len)| match spec.end.byte {
            0 => offset + len,
            byte => offset + byte,
        });
        Some(&key[start..end.clamp(start, key.len())])
    }

    /// The offset and length of a field.
    ///
    /// Hadoop resumes its search one byte after a separator's start, so with a longer separator its
    /// offsets drift from the second field on. Partitions depend on that, so ours drift too.
    #[inline]
    fn field(&self, key: &[u8], number: usize) -> Option<(usize, usize)> {
        let find = |rest: &[u8]| match *self.separator() {
            [byte] => memchr::memchr(byte, rest),
            _ => self.separator.find(rest),
        };
        let (mut rest, mut offset) = (key, 0);
        for _ in 1..number {
            let len = find(rest)?;
            offset += len + self.separator().len();
            rest = &rest[len + 1..];
        }
        Some((offset, find(rest).unwrap_or(rest.len())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(options: &str, separator: &str, key: &'static str) -> Vec<Option<&'static str>> {
        KeyFields::new(parse(options).unwrap().0, separator)
            .select(key.as_bytes())
            .map(|(_, part)| part.map(|part| str::from_utf8(part).unwrap()))
            .collect()
    }

    #[test]
    fn specs_select_fields_and_bytes() {
        for (options, part) in [
            ("-k1,1", Some("ab")),
            ("-k2", Some("cde..f")),
            ("-k 1,2", Some("ab.cde")),
            ("-k2.2,2.2", Some("d")),
            ("-k1.2,1.4", Some("b.c")),
            ("-k3,3", Some("")),
            ("-k2,1", Some("")),
            ("-k4,9", Some("f")),
            ("-k4.2", None),
            ("-k5", None),
            ("-r", Some("ab.cde..f")),
        ] {
            assert_eq!(parts(options, ".", "ab.cde..f"), [part], "{options}");
        }
    }

    #[test]
    fn a_long_separator_drifts_as_in_hadoop() {
        let found = parts("-k1,1 -k2,2 -k3,3", "::", "ab::cd::ef");
        assert_eq!(found, [Some("ab"), Some("cd:"), Some("f")]);
    }

    #[test]
    fn global_flags_reach_only_specs_without_their_own() {
        let (specs, ignored) = parse("-k1,1 -nr -k2r,2 -rn").unwrap();
        let flags: Vec<_> = specs.iter().map(|spec| (spec.numeric, spec.reverse)).collect();
        assert_eq!((flags, ignored), (vec![(true, true), (false, true)], vec!["-rn"]));
    }

    #[test]
    fn malformed_specs_are_refused() {
        for options in ["-k", "-kx", "-k1,", "-k1.0", "-k1,2g", "-k1n.2", "-k1,2,3", "-k9999999999"]
        {
            assert!(parse(options).unwrap_err().contains(options), "{options}");
        }
    }

    #[test]
    fn random_specs_stay_inside_random_keys() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut text = |alphabet: &[u8]| -> String {
            (0..rng.usize(..8)).map(|_| char::from(alphabet[rng.usize(..alphabet.len())])).collect()
        };
        let mut accepted = 0;
        for _ in 0..20_000 {
            let Ok((specs, _)) = parse(&format!("-k{}", text(b"01123.,nr"))) else { continue };
            let key = text(b"a::");
            for (_, part) in KeyFields::new(specs, "::").select(key.as_bytes()) {
                assert!(part.is_none_or(|part| key.contains(str::from_utf8(part).unwrap())));
            }
            accepted += 1;
        }
        assert!(accepted > 1000);
    }
}
