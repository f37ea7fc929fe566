//! Asks Slurm about an array's elements, and tells what their states and reasons mean.

use std::time::Duration;

use overhand_shuffle::Result;

use crate::slurm::commands::{command, output};

/// How long the controller may give no answer. Elements run on while it restarts.
pub const MAX_CONTROLLER_SILENCE: Duration = Duration::from_secs(1800);

const FINAL_STATES: &str =
    "BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED TIMEOUT";

/// The states that an element leaves by itself, but for `PENDING`.
const PASSING_STATES: &str =
    "RUNNING CONFIGURING COMPLETING REQUEUED REQUEUE_FED RESIZING SIGNALING STAGE_OUT";

/// The first words of the reasons for which a pending element only waits its turn. Slurm has some
/// two hundred reasons, and gains more, so the user hears of any that is not listed here.
const NORMAL_REASONS: &str = "None Priority Resources Dependency BeginTime Cleaning Prolog Licenses \
    Reservation Nodes SchedDefer WaitingForScheduling JobArrayTaskLimit BurstBufferResources \
    BurstBufferStageIn AssocMaxJobsLimit MaxJobsPerAccount QOSMaxJobsPerUserLimit \
    QOSMaxCpuPerUserLimit QOSMaxNodePerUserLimit QOSMaxMemoryPerUser";

/// The reason for which Slurm keeps an element pending for ever.
pub const NEVER_SATISFIED: &str = "DependencyNeverSatisfied";

/// An element of an array, as `squeue` lists it.
pub struct ElementStatus {
    pub number: usize,
    /// Such as `RUNNING` or `TIMEOUT`.
    state: String,
    reason: String,
}

/// The elements that Slurm still remembers. It forgets each `MinJobAge` after its end.
pub fn elements(array: &str, cluster: Option<&str>) -> Result<Vec<ElementStatus>> {
    let mut squeue = command("squeue");
    squeue.args(["--noheader", "--array", "--states=all", "--format=%K %T %r"]).args(cluster);
    let listing = match output(squeue.arg(format!("--jobs={array}"))) {
        Err(error) if error.to_string().contains("Invalid job id") => String::new(),
        listing => listing?,
    };
    Ok(listing.lines().filter_map(ElementStatus::parse).collect())
}

impl ElementStatus {
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.splitn(3, ' ');
        let (number, state) = (fields.next()?.parse().ok()?, fields.next()?.to_owned());
        Some(Self { number, state, reason: fields.next().unwrap_or_default().trim().to_owned() })
    }

    /// How the element ended, if it will not run again.
    pub fn end(&self) -> Option<&str> {
        if self.state == "PENDING" && self.reason == NEVER_SATISFIED {
            return Some(NEVER_SATISFIED);
        }
        is_among(FINAL_STATES, &self.state).then_some(&self.state)
    }

    /// What holds the element up, if that may last until a person changes something.
    pub fn obstacle(&self) -> Option<String> {
        let Self { state, reason, .. } = self;
        let first_word = reason.split(' ').next().unwrap_or_default();
        let is_normal = self.end().is_some()
            || is_among(PASSING_STATES, state)
            || state == "PENDING" && is_among(NORMAL_REASONS, first_word);
        (!is_normal).then(|| format!("its state is {state}, and squeue's reason is {reason}"))
    }
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_is_not_known_to_be_normal_is_an_obstacle() {
        for (line, is_held_up) in [
            ("0 PENDING PartitionTimeLimit", true),
            ("1 PENDING JobHeldUser", true),
            ("2 PENDING launch failed requeued held", true),
            ("3 PENDING QOSMaxWallDurationPerJobLimit", true),
            ("4 PENDING AssocGrpCPUMinutesLimit", true),
            ("5 PENDING AReasonOfALaterSlurm", true),
            ("6 REQUEUE_HOLD None", true),
            ("7 SPECIAL_EXIT None", true),
            ("8 PENDING QOSMaxJobsPerUserLimit", false),
            ("9 PENDING Resources", false),
            ("10 PENDING Dependency", false),
            ("11 PENDING Nodes required for job are DOWN, DRAINED or reserved", false),
            ("12 RUNNING None", false),
            ("13 CANCELLED JobHeldUser", false),
        ] {
            let element = ElementStatus::parse(line).unwrap();
            assert_eq!(element.obstacle().is_some(), is_held_up, "{line}");
        }
    }

    #[test]
    fn a_dependency_that_is_never_satisfied_is_an_end() {
        let element = ElementStatus::parse("0 PENDING DependencyNeverSatisfied").unwrap();
        assert_eq!((element.end(), element.obstacle()), (Some(NEVER_SATISFIED), None));
    }
}
