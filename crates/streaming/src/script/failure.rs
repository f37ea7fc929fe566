//! What a script's failure tells its user.

use std::cmp::Reverse;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use overhand_job::{Task, keys};

use super::{Script, program};

/// Why a program that was found did not start.
pub fn to_spawn(cause: &io::Error) -> String {
    let advice = match cause.raw_os_error() {
        Some(libc::EACCES) => {
            "; `chmod +x` it or ship it with -files, and see that scratch is not mounted noexec"
                .into()
        }
        Some(libc::ENOENT) => "; its interpreter or its dynamic loader is missing".into(),
        Some(libc::E2BIG) => format!("; shorten its variables with {}", keys::ENVIRONMENT_TRUNCATE),
        _ => String::new(),
    };
    format!("{cause}{advice}")
}

/// How a script ended, in words that follow its name.
pub fn ending(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("failed with exit status {code}"),
        None => format!("was killed by {}", status.to_string().replacen(':', "", 1)),
    }
}

/// The message for a script that did `what`, with the likely causes and the end of its stderr.
pub fn message(
    script: &Script,
    what: &str,
    status: Option<ExitStatus>,
    folder: &Path,
    stderr: &str,
) -> String {
    let mut notes = program::doubts(&script.words, |name| Some(folder.join(name)));
    notes.extend(unshipped(stderr, script.shared.shipment.origin(), folder).map(|name| {
        format!(
            "{name} is where the job was started, but not in the task's folder; ship it with -files"
        )
    }));
    if status.and_then(|status| status.signal()) == Some(libc::SIGKILL) {
        notes.push("the kernel sends this signal when memory runs out".into());
    }
    if status.and_then(|status| status.code()) == Some(1) && script.words[0].ends_with("grep") {
        let key = keys::NON_ZERO_EXIT_FAILS;
        notes.push(format!("grep exits with 1 when nothing matches; -D {key}=false allows that"));
    }
    let mut message = format!("{script} {what}");
    if !stderr.is_empty() {
        message += "\nthe end of its stderr:";
        message.extend(stderr.lines().flat_map(|line| ["\n    ", line]));
    }
    message.extend(notes.iter().flat_map(|note| ["\nnote: ", note]));
    message
}

/// Scripts get every setting as a variable, so one that prints its environment shows a store's keys.
pub fn without_store_secrets(stderr: String, task: &Task) -> String {
    let given = task.settings().iter().filter(|(name, _)| overhand_storage::is_secret(name));
    let all = given.chain(task.control().disk.secrets()).map(|(_, secret)| secret);
    // One secret may hold another.
    let mut secrets: Vec<_> = all.filter(|secret| !secret.is_empty()).collect();
    secrets.sort_by_key(|secret| Reverse(secret.len()));
    secrets.into_iter().fold(stderr, |text, secret| text.replace(secret, "[hidden]"))
}

/// A file or Python module that the script says it cannot find, and that the user has at hand.
fn unshipped(stderr: &str, origin: &Path, folder: &Path) -> Option<String> {
    let complaints = ["No such file", "No module named", "not found", "cannot open"];
    let line = stderr.lines().rfind(|line| complaints.iter().any(|words| line.contains(words)))?;
    let words = line.split(|c: char| c.is_whitespace() || "'\"`:,()‘’".contains(c));
    words
        .flat_map(|word| [word.to_owned(), format!("{word}.py")])
        .find(|name| origin.join(name).is_file() && !folder.join(name).exists())
}
