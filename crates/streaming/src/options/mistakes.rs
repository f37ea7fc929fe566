//! Messages about words that are no option.

use overhand_storage::Error;

use super::table::{self, OPTIONS, Row};

/// Options that people make up, in lower case. Each is spelt much like one that does something else.
const INVENTED: [(&[&str], &str); 2] = [
    (&["reducers", "reduces", "numreducers"], "-numReduceTasks sets the number of reducers"),
    (&["mappers", "maps", "nummaptasks"], "-D mapreduce.job.maps=COUNT suggests a number of maps"),
];

/// `word` for a message: as it is if all of it can be seen, and else quoted, with escapes.
pub fn visible(word: &str) -> String {
    let escaped = escape_invisible(word);
    let is_clear = !word.is_empty() && word.trim() == word && escaped == word;
    if is_clear { escaped } else { format!("\"{escaped}\"") }
}

/// `text` with an escape for each character that prints as nothing, or looks like a space.
pub fn escape_invisible(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\\' | '"' | '\'' => letter.to_string(),
        // `str::escape_debug` leaves a combining mark alone only if something precedes it.
        _ => format!("x{letter}").escape_debug().skip(1).collect(),
    };
    text.chars().map(escape).collect()
}

/// Whether `word` is what a shell makes of a backslash that was meant to continue a line, but has
/// a space or a carriage return after it.
pub fn is_stray(word: &str) -> bool {
    let is_option = |word: &str| word.strip_prefix('-').and_then(table::find).is_some();
    word.starts_with(char::is_whitespace) && (word.trim().is_empty() || is_option(word.trim()))
}

/// `previous` is the option before `word`, with its value.
pub fn unknown(word: &str, previous: Option<(&Row, &str)>) -> Error {
    // Word processors turn a hyphen into a dash.
    let body = word.trim_start_matches(['-', '\u{2010}', '\u{2013}', '\u{2014}', '\u{2212}']);
    let name = body.split('=').next().unwrap_or_default().to_lowercase().replace(['-', '_'], "");
    let is_option = body != word;
    let invented = INVENTED.iter().find(|(names, _)| is_option && names.contains(&&*name));
    let advice = if is_stray(word) {
        "a backslash that continues a line must have no space or carriage return after it".into()
    } else if let Some((_, advice)) = invented {
        advice.to_string()
    } else if let Some(meant) = misspelt(&name).filter(|_| is_option) {
        format!("did you mean -{meant}?")
    } else if let Some((Row { name: step @ ("mapper" | "combiner" | "reducer"), .. }, command)) =
        previous.filter(|_| !word.is_empty())
    {
        format!(
            "if it is part of the {step}'s command, quote the whole: -{step} '{command} {word}'"
        )
    } else {
        "`overhand streaming -help` lists the options".into()
    };
    Error::invalid(format!("unknown option {}; {advice}", visible(word)))
}

/// The option that `name` is a typing slip for, or the start of. A short name that differs at all is another word.
fn misspelt(name: &str) -> Option<&'static str> {
    let slips = match name.len() {
        ..4 => 0,
        4..10 => 1,
        _ => 2,
    };
    let distance = |row: &Row| strsim::osa_distance(name, &row.name.to_lowercase());
    let nearest = OPTIONS.iter().min_by_key(|row| distance(row))?;
    let completes = |row: &&Row| name.len() > 5 && row.name.to_lowercase().starts_with(name);
    let mut completions = OPTIONS.iter().filter(completes);
    let only_completion = completions.next().filter(|_| completions.next().is_none());
    let slip = (name.len() > 1 && distance(nearest) <= slips).then_some(nearest);
    slip.or(only_completion).map(|row| row.name)
}
