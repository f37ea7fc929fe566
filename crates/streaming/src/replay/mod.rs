//! Runs one script of a failed job again, on the input that it had.

mod bisect;
mod kept;
mod maps;
mod spool;
mod target;

use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;

use overhand_job::{
    Control, Event, Job, Mapper, Placement, Plan, ReduceSource, Settings, Side, Site, Task, keys,
    task_name,
};
use overhand_shuffle::{Error, Result};

use crate::build::{self, Built};
use crate::script::Script;
use bisect::Bisection;
pub use bisect::Culprit;
pub use kept::keep_plan_on_failure;
use spool::{CombinerInput, ReducerInput, Seen};
use target::Target;
pub(crate) use target::{invitation, without_invitation};

pub struct Replay {
    plan: Arc<Plan>,
    job: Job,
    script: Script,
    target: Target,
    control: Control,
}

impl Replay {
    /// Finds `task` in the job that failed to make `output`, and checks that its input is unchanged.
    ///
    /// The process moves to the folder where the job was started, which its settings may rely on.
    /// `placement` tells from the job's settings where its tasks ran.
    pub fn open(
        output: &Path,
        task: &str,
        placement: fn(&Settings) -> Placement,
        control: &Control,
    ) -> Result<Self> {
        let target = Target::parse(task)?;
        let mut plan = kept::load(output, control)?;
        plan.settings = plan.settings.clone().placed(placement(&plan.settings));
        target.check_within(&plan)?;
        let control = &control.with_stores(&plan.settings);
        let maps = match target.attempt.side {
            Side::Map => target.attempt.task..target.attempt.task + 1,
            Side::Reduce => 0..plan.maps(),
        };
        for piece in maps.flat_map(|map| plan.splits.get(map as usize).pieces) {
            if piece.stamp.check(&piece.path, &control.disk).is_err() {
                let change = if piece.path.exists() { "has changed" } else { "has gone" };
                return Err(Error::invalid(format!(
                    "cannot replay {task}: the input {} {change} since the job ran",
                    piece.path.display()
                )));
            }
        }
        if let Some(folder) = plan.settings.value(&keys::WORKING_DIR) {
            // If the folder has gone, any step that needs it reports that.
            let _ = std::env::set_current_dir(folder);
        }
        let Built { job, scripts, .. } =
            build::all(&plan.settings, &control.disk, &mut Vec::new())?;
        let script = scripts.into_iter().find(|script| script.role() == target.role());
        let script = script.ok_or_else(|| {
            Error::invalid(format!("the job has no script as its {}", target.role()))
        })?;
        Ok(Self { plan: Arc::new(plan), job, script, target, control: control.clone() })
    }

    /// Runs the script with our stdout and stderr. Returns its status, and that in words.
    pub fn run(&self) -> Result<(ExitStatus, String)> {
        let site = self.site(&self.job)?;
        let input = site.scratch().unique_path("input")?;
        self.write_input(&input)?;
        let status = self.script.run_in_view(&self.task(&site)?, &input)?;
        Ok((status, self.script.ending(status)))
    }

    /// Writes the bytes that the script reads to `path`.
    pub fn write_input(&self, path: &Path) -> Result<()> {
        self.check_is_no_input(path)?;
        match self.target.attempt.side {
            Side::Map if self.target.is_combiner => self.write_spill(path),
            Side::Map => self.write_split(path),
            Side::Reduce => self.write_partition(path),
        }
    }

    /// Refuses a file to be written that the job reads.
    pub fn check_is_no_input(&self, path: &Path) -> Result<()> {
        let Ok(real) = path.canonicalize() else { return Ok(()) };
        let mut pieces = self.plan.splits.iter().flat_map(|split| split.pieces);
        if pieces.any(|piece| piece.path.canonicalize().is_ok_and(|input| input == real)) {
            let path = path.display();
            return Err(Error::invalid(format!(
                "{path} is an input of the job; name another file"
            )));
        }
        Ok(())
    }

    /// Finds the first record that the mapper fails on.
    pub fn bisect(&self) -> Result<Culprit> {
        if self.target.role() != "mapper" {
            return Err(Error::invalid(format!(
                "only a mapper's input can be bisected, and {} names the {}",
                self.target,
                self.target.role()
            )));
        }
        let (site, format) = (&self.site(&self.job)?, &*self.job.inputs[0].format);
        Bisection { site, format, script: &self.script, attempt: self.target.attempt }.run()
    }

    fn write_split(&self, path: &Path) -> Result<()> {
        let site = self.site(&self.job)?;
        let task = self.task(&site)?;
        let split = task.split().expect("it is a map");
        let mut reader = self.job.inputs[0].format.open(split, &task.read_context())?;
        spool::write(&self.script, reader.types(), path, |file| {
            overhand_job::Identity.map(&task, &mut *reader, file)
        })
    }

    /// A map runs its combiner many times, so the map runs again to find the time that fails.
    fn write_spill(&self, path: &Path) -> Result<()> {
        // The combiner's input is rewritten as the map goes on, and `path` may be a pipe, so the
        // input goes to scratch first.
        let scratch = self.site(&self.job)?.scratch().clone();
        let chosen = scratch.unique_path("spill")?;
        let combiner = Arc::new(CombinerInput::new(self.reducer_input(chosen.clone())));
        let job = Job { combiner: Some(combiner.clone()), ..self.job.clone() };
        let outcome = maps::run(&self.site(&job)?, self.target.attempt);
        match (combiner.seen(), outcome) {
            (Seen::Failure, _) => {}
            (_, Err(error)) => return Err(error),
            (Seen::NoRun, Ok(_)) => {
                let map = task_name(self.target.attempt);
                return Err(Error::invalid(format!("{map} gives its combiner nothing to read")));
            }
            (Seen::Successes, Ok(_)) => self.control.report(Event::Notice(
                "the combiner does not fail in this map now; this is the input of its first run",
            )),
        }
        spool::copy(&chosen, path)
    }

    /// A reducer's combiner sees some of the partition, by the luck of fetches. It gets all of it.
    fn write_partition(&self, path: &Path) -> Result<()> {
        let reducer = Arc::new(self.reducer_input(path.to_owned()));
        let job = Job { reducer, ..self.job.clone() };
        let site = self.site(&job)?;
        let maps = maps::outputs(&site, self.target.attempt.task)?;
        site.run_reduce(&self.task(&site)?, ReduceSource::InPlace(&maps)).map(drop)
    }

    fn reducer_input(&self, path: PathBuf) -> ReducerInput {
        let types = (self.job.types.key, self.job.types.value);
        ReducerInput { script: self.script.clone(), types, path }
    }

    fn site<'a>(&self, job: &'a Job) -> Result<Site<'a>> {
        Site::new(job, self.plan.clone(), maps::was_in_place(&self.plan), &self.control)
    }

    fn task(&self, site: &Site) -> Result<Task> {
        Ok(site.task(self.target.attempt, site.scratch().unique_path("output")?))
    }
}
