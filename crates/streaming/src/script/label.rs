//! What a job's record says of a script. Its arguments may be secret, so they are left out.

use super::command::possible_paths;
use crate::ship::Shipment;

const SOURCE_ENDINGS: [&str; 8] = [".py", ".sh", ".pl", ".rb", ".js", ".R", ".awk", ".php"];

#[derive(Clone)]
pub struct Label {
    /// The program, with the source file or the command that it runs if it is an interpreter.
    pub name: String,
    /// False for installed tools alone, such as `cut -f 1`. Any file of the user's may run Python.
    pub may_run_python: bool,
}

impl Label {
    pub fn new(words: &[String], shipment: &Shipment) -> Self {
        let is_source =
            |word: &&str| !word.contains(' ') && SOURCE_ENDINGS.iter().any(|it| word.ends_with(it));
        let name = match (words, possible_paths(words).find(is_source)) {
            ([program, ..], Some(source)) if source != program => format!("{program} {source}"),
            ([shell, option, text, ..], None) if shell.ends_with("sh") && option == "-c" => {
                let is_program = |word: &&str| {
                    !word.contains('=') && !["case", "for", "if", "while"].contains(word)
                };
                let first = text.split([' ', ';', '|', '\n']).next().filter(is_program);
                format!("{shell} {}", first.unwrap_or(option))
            }
            _ => words[0].clone(),
        };
        let is_own_file =
            |word: &str| shipment.source_of(word.as_ref()).is_none_or(|it| it.is_file());
        let may_run_python =
            possible_paths(words).any(|word| word.contains("py") || is_own_file(word));
        Self { name, may_run_python }
    }
}
