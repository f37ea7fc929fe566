//! Submits a job array so that it can always be found again, and is never left in the queue.
//!
//! Each array's script has a unique name, which `squeue` shows as the job's command. The job's own
//! name would not do, because users may choose that.

use std::env;
use std::ffi::OsString;
use std::io::{self, PipeWriter, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use overhand_job::Control;
use overhand_shuffle::{Error, Result};

use super::squeue::MAX_CONTROLLER_SILENCE;
use crate::slurm::commands::{command, command_with_secrets, output, spawn};
use crate::slurm::wait::pause;

/// How often an array is submitted while the controller gives no answer and does not take it.
const MAX_SUBMISSIONS: u32 = 5;

/// Gives a busy controller time to act on a request whose answer was lost.
const PAUSE_BEFORE_SEARCH: Duration = Duration::from_secs(2);

/// A shell function that prints the id of each of this user's jobs whose script is named `$script`.
/// A script's path may have several lines, so the id is remembered from the first.
const FIND_JOBS: &str = r#"script=$1 cluster=$2
find_jobs() {
    jobs=$(squeue --noheader --me --all --states=all --format='job %F %o' $cluster) &&
        printf '%s\n' "$jobs" |
        awk -v script="$script" '/^job [0-9]+ / { id = $2 } index($0, script) && !seen[id]++ { print id }'
}
"#;

/// Cancels the array once it has read three lines, or the end of its input. The first line has the
/// array's id. The second is empty if Slurm may hold jobs of this script that have other ids.
const WATCHDOG: &str = r#"read -r known; read -r is_certain; read -r _
[ -z "$known" ] || scancel --quiet $known
[ -n "$is_certain" ] || for id in $(find_jobs); do scancel --quiet $cluster "$id"; done
"#;

/// A job array, which is cancelled on drop, and also if this process is killed.
pub struct Array {
    pub id: String,
    /// The option that names the array's cluster, if the user sent it to another one.
    pub cluster: Option<String>,
    _watchdog: Watchdog,
}

impl Array {
    /// No other job's script may have the file name of `script`.
    pub fn submit(
        options: &[String],
        script: &Path,
        arguments: &[OsString],
        control: &Control,
    ) -> Result<Self> {
        let from_variable = || Some(format!("--clusters={}", env::var("SBATCH_CLUSTERS").ok()?));
        let search = Search { script, cluster: cluster_option(options).or_else(from_variable) };
        let mut watchdog = Watchdog::start(&search)?;
        let mut submissions = 0;
        let (id, cluster) = loop {
            submissions += 1;
            let mut sbatch = command_with_secrets("sbatch", &control.disk);
            sbatch.arg("--parsable").args(options).arg(script).args(arguments);
            let error = match output(sbatch.stdin(watchdog.hold_back()?)) {
                Ok(answer) => break parse_answer(&answer)?,
                Err(error) => error,
            };
            let is_unanswered = is_unanswered(&error.to_string());
            if !is_unanswered && submissions == 1 {
                watchdog.tell("", true);
                // As a rule, Slurm has refused one of the user's options.
                return Err(Error::invalid(error.to_string()));
            }
            if search.spans_clusters() {
                let script = script.display();
                return Err(Error::failed(format!(
                    "{error}. One of the clusters may have taken the job, whose command is {script}"
                )));
            }
            // Even a refusal may be due to an earlier submission that Slurm has taken since.
            let text = format!("{error}; looking for the job, in case Slurm has taken it");
            control.warn("sbatch", &text);
            if let Some(id) = search.run(control)? {
                submissions += 1;
                break (id, search.cluster);
            }
            if !is_unanswered || submissions == MAX_SUBMISSIONS {
                return Err(error);
            }
        };
        let known = format!("{} {id}", cluster.as_deref().unwrap_or_default());
        watchdog.tell(&known, submissions == 1);
        Ok(Self { id, cluster, _watchdog: watchdog })
    }
}

/// Whether Slurm might take the same array with fewer elements. Each element counts towards the
/// limits on submitted jobs, and `MaxArraySize` bounds their numbers.
pub fn has_too_many_elements(refusal: &Error) -> bool {
    let refusal = refusal.to_string();
    ["Submit", "submit limit", "job array specification"].iter().any(|sign| refusal.contains(sign))
}

/// Whether `sbatch` sent its request and got no answer, so that the job may exist or not.
fn is_unanswered(message: &str) -> bool {
    const SIGNS: [&str; 7] = [
        "timed out",
        "Zero Bytes were transmitted",
        "Connection reset",
        "missing socket",
        "send failure",
        "receive failure",
        "shutdown failure",
    ];
    SIGNS.iter().any(|sign| message.contains(sign))
}

/// The id and the cluster's option, from the `ID[;CLUSTER]` that `sbatch` prints.
fn parse_answer(answer: &str) -> Result<(String, Option<String>)> {
    // A site's wrapper may have printed a notice first.
    let mut fields = answer.trim().lines().last().unwrap_or_default().split(';');
    let id = fields.next().filter(|id| id.parse::<u64>().is_ok());
    let id = id.ok_or_else(|| Error::failed(format!("sbatch gave no job id: {answer:?}")))?;
    Ok((id.to_owned(), fields.next().map(|name| format!("--clusters={name}"))))
}

/// The last `--clusters` or `-M` among the options for `sbatch`, in its long form.
fn cluster_option(options: &[String]) -> Option<String> {
    let names = options.iter().enumerate().rev().find_map(|(at, word)| match word.as_str() {
        "-M" | "--cluster" | "--clusters" => options.get(at + 1).map(String::as_str),
        _ => ["--clusters=", "--cluster=", "-M"].iter().find_map(|start| word.strip_prefix(start)),
    });
    names.map(|names| format!("--clusters={names}"))
}

/// A search of the queue for the jobs that run one script.
struct Search<'a> {
    script: &'a Path,
    cluster: Option<String>,
}

impl Search<'_> {
    /// Whether the user let Slurm choose among clusters. An id would then not name one job.
    fn spans_clusters(&self) -> bool {
        self.cluster.as_ref().is_some_and(|option| option.contains(',') || option.ends_with("=all"))
    }

    /// A shell that runs `body`, which may call `find_jobs`.
    fn shell(&self, body: &str) -> Command {
        let mut shell = command("sh");
        shell.args(["-c", &format!("{FIND_JOBS}{body}"), "sh"]);
        shell.args(self.script.file_name()).args(&self.cluster);
        shell
    }

    /// Asks until the controller answers, and returns the first id that it lists.
    fn run(&self, control: &Control) -> Result<Option<String>> {
        let started = Instant::now();
        loop {
            let delay = (started.elapsed() / 4).clamp(PAUSE_BEFORE_SEARCH, Duration::from_secs(30));
            pause(delay, &control.cancel)?;
            match output(&mut self.shell("find_jobs")) {
                Ok(ids) => return Ok(ids.lines().next().map(String::from)),
                Err(error) if started.elapsed() > MAX_CONTROLLER_SILENCE => return Err(error),
                Err(error) => control.warn("squeue", &error.to_string()),
            }
        }
    }
}

/// A process that runs [`WATCHDOG`]. It starts before `sbatch` does, and outlives a killed submitter.
struct Watchdog {
    process: Child,
    input: PipeWriter,
}

impl Watchdog {
    fn start(search: &Search) -> Result<Self> {
        let (reader, input) = io::pipe().map_err(no_pipe)?;
        let no_search = if search.spans_clusters() { "find_jobs() { :; }\n" } else { "" };
        let process = spawn(
            search.shell(&format!("{no_search}{WATCHDOG}")).stdin(reader).stderr(Stdio::null()),
        )?;
        Ok(Self { process, input })
    }

    /// A descriptor for `sbatch` to hold. If the submitter is killed, the watchdog then waits for
    /// `sbatch` to end before it searches the queue.
    fn hold_back(&self) -> Result<PipeWriter> {
        self.input.try_clone().map_err(no_pipe)
    }

    fn tell(&mut self, known: &str, is_certain: bool) {
        // Without a watchdog, elements still stop when their work order is removed.
        _ = writeln!(self.input, "{known}\n{}", if is_certain { "yes" } else { "" });
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        _ = self.input.write_all(b"\n\n\n");
        _ = self.process.wait();
    }
}

fn no_pipe(cause: io::Error) -> Error {
    Error::io("open a pipe to", "sbatch".as_ref(), cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_cluster_option_counts_in_any_spelling() {
        let cluster = |words: &str| cluster_option(&shlex::split(words).unwrap());
        assert_eq!(cluster("--time=5 --mem=1G --cluster-constraint=x"), None);
        for words in ["-M east", "-Meast", "--clusters east", "-M west --clusters=east -c 2"] {
            assert_eq!(cluster(words).unwrap(), "--clusters=east", "{words}");
        }
    }

    #[test]
    fn only_a_lost_answer_leaves_a_submission_in_doubt() {
        assert!(is_unanswered("Batch job submission failed: Socket timed out on send/recv"));
        assert!(is_unanswered("Unable to contact slurm controller (receive failure)"));
        assert!(!is_unanswered("Unable to contact slurm controller (connect failure)"));
        assert!(!is_unanswered("invalid partition specified: none"));
    }
}
