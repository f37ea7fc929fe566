//! Which script of which task to run again, and the command that says so.

use std::fmt;

use overhand_job::{Attempt, Plan, Side, Task, invitation, task_name};
use overhand_shuffle::{Error, Result};

const COMBINER: &str = ".combiner";

/// One script of one task attempt, written as `m_000003_0` or `r_000001_0.combiner`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    pub attempt: Attempt,
    pub is_combiner: bool,
}

impl Target {
    /// The attempt's number may be left out, and Hadoop's whole id of a task or an attempt will do.
    pub fn parse(text: &str) -> Result<Self> {
        let name = text.strip_suffix(COMBINER);
        let attempt = attempt(name.unwrap_or(text)).ok_or_else(|| {
            Error::invalid(format!(
                "{text:?} is not a task; name one as m_000003, r_000000 or m_000003{COMBINER}"
            ))
        })?;
        Ok(Self { attempt, is_combiner: name.is_some() })
    }

    pub fn role(self) -> &'static str {
        match self.attempt.side {
            _ if self.is_combiner => "combiner",
            Side::Map => "mapper",
            Side::Reduce => "reducer",
        }
    }

    pub fn check_within(self, plan: &Plan) -> Result<()> {
        let (count, kind) = match self.attempt.side {
            Side::Map => (plan.maps(), "maps"),
            Side::Reduce => (plan.reduces(), "reducers"),
        };
        if self.attempt.task < count {
            return Ok(());
        }
        let name = |task| task_name(Attempt { task, ..self.attempt });
        let known = match count.checked_sub(1) {
            Some(last) => format!("its {kind} are {} to {}", name(0), name(last)),
            None => format!("it had no {kind}"),
        };
        Err(Error::invalid(format!("the job had no task {}; {known}", name(self.attempt.task))))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.attempt, if self.is_combiner { COMBINER } else { "" })
    }
}

fn attempt(name: &str) -> Option<Attempt> {
    let words: Vec<_> = name.split('_').collect();
    let (side, task, number) = match words[..] {
        [side, task] | ["task", _, _, side, task] => (side, task, "0"),
        [side, task, number] | ["attempt", _, _, side, task, number] => (side, task, number),
        _ => return None,
    };
    let (task, number) = (task.parse().ok()?, number.parse().ok()?);
    match side {
        "m" => Some(Attempt::map(task, number)),
        "r" => Some(Attempt::reduce(task, number)),
        _ => None,
    }
}

/// The last lines of a script's failure message, if the job can be replayed.
pub fn invitation(task: &Task, role: &str) -> String {
    let target = Target { attempt: task.attempt(), is_combiner: role == "combiner" };
    match shlex::try_quote(&task.plan().output.to_string_lossy()) {
        Ok(output) if task.settings().placement().keeps_failed_jobs => {
            invitation::to_run(&format!("overhand replay {output} {target}"))
        }
        _ => String::new(),
    }
}

/// Why a script failed, for a reader who is not running the job.
pub fn without_invitation(error: &Error) -> String {
    invitation::split(&error.cause().to_string()).0.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_a_name_is_read() {
        for (text, shown) in [
            ("m_3", "m_000003_0"),
            ("r_000001_2", "r_000001_2"),
            ("m_000003.combiner", "m_000003_0.combiner"),
            ("task_1700000000000_0001_r_000004", "r_000004_0"),
            ("attempt_1700000000000_0001_m_000004_1", "m_000004_1"),
        ] {
            assert_eq!(Target::parse(text).unwrap().to_string(), shown);
        }
        for text in ["", "3", "x_1", "m_", "m_-1", "m_1_2_3", "m_1.reducer", "m_99999999999"] {
            assert!(Target::parse(text).is_err(), "{text}");
        }
    }
}
