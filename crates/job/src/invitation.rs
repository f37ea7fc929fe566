//! The last lines of a failure's message, which say how to run the task again.
//!
//! The command works only once the whole job has failed, so some readers leave it out.

const LEAD: &str = "\nto run it again on the same input:\n    ";

/// The lines that offer `command`.
pub fn to_run(command: &str) -> String {
    format!("{LEAD}{command}")
}

/// The message without its invitation, and the command if there is one.
pub fn split(message: &str) -> (&str, Option<&str>) {
    message.rsplit_once(LEAD).map_or((message, None), |(why, command)| (why, Some(command)))
}
