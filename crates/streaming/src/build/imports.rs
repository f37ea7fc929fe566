//! The files beside a script that it may import, source or include.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use overhand_storage::Disk;

/// The names that an interpreter starts with, and the extensions of its source files.
const LANGUAGES: [(&[&str], &[&str]); 12] = [
    (&["python", "pypy"], &["py"]),
    (&["sh", "bash", "dash", "ksh", "zsh"], &["sh", "bash", "ksh", "zsh"]),
    (&["perl"], &["pl", "pm"]),
    (&["ruby"], &["rb"]),
    (&["awk", "gawk", "mawk"], &["awk"]),
    (&["Rscript"], &["R", "r"]),
    (&["node"], &["js", "mjs", "cjs", "ts"]),
    (&["php"], &["php"]),
    (&["lua"], &["lua"]),
    (&["julia"], &["jl"]),
    (&["jq"], &["jq"]),
    (&["tclsh"], &["tcl"]),
];

/// Only this much of a source file is searched for names.
const SEARCHED_LEN: u64 = 1 << 20;

/// A file that a command names, and that an interpreter runs.
pub(super) struct NamedScript<'a> {
    disk: &'a Disk,
    path: PathBuf,
    /// The extensions of the files that the script can import.
    extensions: BTreeSet<OsString>,
}

impl<'a> NamedScript<'a> {
    /// `None` for data and for compiled programs.
    pub fn at(path: &Path, disk: &'a Disk) -> Option<Self> {
        let text = source_text(path, disk);
        let shebang = text.strip_prefix(b"#!").and_then(|rest| rest.lines().next());
        let is_run_by = |name: &&str| {
            let mut words = shebang.unwrap_or_default().split(|byte| b"/ \t".contains(byte));
            words.any(|word| word.starts_with(name.as_bytes()))
        };
        let own = path.extension();
        let mut extensions = BTreeSet::from_iter(shebang.and(own).map(OsStr::to_owned));
        for (interpreters, known) in LANGUAGES {
            if interpreters.iter().any(is_run_by) || known.iter().any(|it| own == Some(it.as_ref()))
            {
                extensions.extend(known.iter().map(OsString::from));
            }
        }
        if extensions.is_empty() {
            return None;
        }
        // A wrapper, such as a shell script that runs `mapper.py`, brings in that language too.
        let is_named = |extension: &&str| {
            let ending = format!(".{extension}");
            let goes_on =
                |at: usize| text.get(at + ending.len()).is_some_and(u8::is_ascii_alphanumeric);
            text.find_iter(&ending).any(|at| !goes_on(at))
        };
        for (_, known) in LANGUAGES.iter().filter(|(_, known)| known.iter().any(is_named)) {
            extensions.extend(known.iter().map(OsString::from));
        }
        Some(Self { disk, path: path.to_owned(), extensions })
    }

    /// The source files and packages beside the script, each with its path from the script's folder.
    pub fn neighbours(&self) -> Vec<(PathBuf, PathBuf)> {
        // Python looks beside the file that a link leads to, and a shell beside the link.
        let real = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        let folders = [self.path.parent(), real.parent()].into_iter().flatten();
        let folders: BTreeSet<_> = folders.filter_map(|it| it.canonicalize().ok()).collect();
        let mut found = Vec::new();
        let mut text = without_shebang(source_text(&self.path, self.disk));
        for folder in &folders {
            self.search(folder, Path::new(""), &mut text, &mut found);
        }
        found
    }

    /// A folder with no `__init__.py` may be a package too, or a tree of data. It is searched only
    /// if the source `text` found so far uses its name as the start of a module's or a file's, or
    /// in quotes, as a search path does.
    fn search(
        &self,
        folder: &Path,
        at: &Path,
        text: &mut Vec<u8>,
        found: &mut Vec<(PathBuf, PathBuf)>,
    ) {
        const DEEPEST: usize = 8;
        let mut folders = Vec::new();
        for name in BTreeSet::from_iter(self.disk.list(folder).unwrap_or_default()) {
            let path = folder.join(&name);
            if path.extension().is_some_and(|it| self.extensions.contains(it)) && !path.is_dir() {
                text.extend(without_shebang(source_text(&path, self.disk)));
                found.push((at.join(name), path));
            } else if path.is_dir() {
                folders.push((name, path));
            }
        }
        for (name, path) in folders {
            let is_used = |after: &[u8]| {
                [".", "/", "::", " import", "\"", "'"]
                    .iter()
                    .any(|it| after.starts_with(it.as_bytes()))
            };
            if self.extensions.contains(OsStr::new("py")) && path.join("__init__.py").exists() {
                found.push((at.join(name), path));
            } else if at.iter().count() < DEEPEST && mentions(text, &name).any(is_used) {
                self.search(&path, &at.join(name), text, found);
            }
        }
    }
}

/// Those of `candidates` whose names `scripts` mention, directly or through another candidate.
pub(super) fn mentioned(
    scripts: &BTreeSet<PathBuf>,
    candidates: &BTreeSet<PathBuf>,
    disk: &Disk,
) -> BTreeSet<PathBuf> {
    let mut reached = scripts.clone();
    let mut unread = Vec::from_iter(scripts);
    while let Some(file) = unread.pop() {
        let text = source_text(file, disk);
        for candidate in candidates {
            let package = candidate.parent().filter(|_| candidate.ends_with("__init__.py"));
            let name = package.map_or(candidate.file_stem(), Path::file_name);
            let is_mentioned = name.is_some_and(|name| mentions(&text, name).next().is_some());
            if is_mentioned && reached.insert(candidate.clone()) {
                unread.push(candidate);
            }
        }
    }
    reached
}

/// For each place where `text` has `name` as a whole word, the text after it.
fn mentions<'a>(text: &'a [u8], name: &'a OsStr) -> impl Iterator<Item = &'a [u8]> {
    let name = name.as_encoded_bytes();
    let is_letter =
        |byte: Option<&u8>| byte.is_some_and(|it| it.is_ascii_alphanumeric() || *it == b'_');
    text.find_iter(name).filter_map(move |at| {
        let after = &text[at + name.len()..];
        (!is_letter(text[..at].last()) && !is_letter(after.first())).then_some(after)
    })
}

/// Empty for what cannot be read, which the fingerprint notes by itself.
fn source_text(path: &Path, disk: &Disk) -> Vec<u8> {
    let mut text = Vec::new();
    if let Some(Ok(file)) = path.is_file().then(|| disk.open(path, 0)) {
        let _ = std::io::copy(&mut std::io::Read::take(file, SEARCHED_LEN), &mut text);
    }
    text
}

/// A `#!` line names folders such as `usr`, which are no packages.
fn without_shebang(mut text: Vec<u8>) -> Vec<u8> {
    if text.starts_with(b"#!") {
        text.drain(..text.find_byte(b'\n').unwrap_or(text.len()));
    }
    text.push(b'\n');
    text
}
