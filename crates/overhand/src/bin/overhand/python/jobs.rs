//! Runs the table commands and pipelines of one run, and keeps their counters and their report.

use std::cell::RefCell;
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use overhand::__private::untyped;
use overhand_job::{Control, Counters, Event, Observer, Settings, keys};
use overhand_report::{Record, Report, recording};
use overhand_storage::{Disk, ErrorKind};
use overhand_tables::command::{self, Build};
use serde_json::json;

use super::caller::lock;
use super::graph::{self, Graph, Verb};
use super::worker::{LAUNCH, Launch};

pub struct Jobs {
    pub settings: Settings,
    control: Control,
    counters: RefCell<Counters>,
    /// That of the last job to be published.
    record: Arc<Mutex<Option<Record>>>,
}

impl Jobs {
    pub fn new(mut settings: Settings, control: Control) -> Result<Self> {
        settings.expand()?;
        settings.validate()?;
        let (placement, control) =
            (overhand_executor::placement(&settings), control.with_stores(&settings));
        let counters = Counters::new(&settings).into();
        Ok(Self { settings: settings.placed(placement), control, counters, record: Arc::default() })
    }

    /// It reaches the stores that the settings configure, but not a cluster's own file system.
    pub fn disk(&self) -> &Disk {
        &self.control.disk
    }

    /// Calls `work` with a disk that reaches all that a job does.
    pub fn with_disk<T>(&self, work: impl FnOnce(&Settings, &Disk) -> Result<T>) -> Result<T> {
        let work = |settings: &Settings, disk: &Disk| Ok(work(settings, disk));
        overhand_executor::with_disk(&self.settings, &self.control, work)?
    }

    pub fn reducers(&self) -> u32 {
        self.settings.or_default(&keys::REDUCES).max(1)
    }

    pub fn launch_workers_by(&mut self, launch: Launch) -> Result<()> {
        if !self.settings.placement().is_in_process {
            self.settings.set(keys::PYTHON_WORKER.name(), serde_json::to_string(&launch)?);
        }
        LAUNCH.get_or_init(|| launch);
        Ok(())
    }

    pub fn run_command(&self, mut request: command::Request) -> Result<()> {
        // A command has as many reducers as shards.
        request.settings.set(keys::REDUCES.name(), "");
        let run_job = |settings: &Settings, build: Build| {
            let mut control = recording(self.control.clone());
            control.observers.push(self.record_keeper());
            let counters = overhand_executor::build_and_run(settings, build, &control)?.counters;
            self.counters.borrow_mut().merge(&counters).map(|()| counters)
        };
        command::run(&request, &self.control, &run_job).map(drop).map_err(|error| {
            match error.cause() {
                // A mistake in the input names its own place, which is more use than the task's.
                ErrorKind::Invalid(problem) => anyhow::anyhow!("{problem}"),
                _ => error.into(),
            }
        })
    }

    pub fn run_pipeline(&self, graph: Graph) -> Result<()> {
        // A second pass only changes the format, so counters and report stay those of the user's steps.
        let is_second_pass = matches!(graph.nodes[0].verb, Verb::ReadSpool(_));
        let keeper = if is_second_pass { Arc::new(|_: Event| {}) } else { self.record_keeper() };
        let pipeline = super::program().pipeline(graph::pipeline, graph);
        let counters =
            untyped::run(pipeline, (self.settings.clone(), self.control.clone()), keeper)?;
        if !is_second_pass {
            self.counters.borrow_mut().merge(&counters)?;
        }
        Ok(())
    }

    /// An output that is one file has no place for its job's record, so that is read before it goes.
    fn record_keeper(&self) -> Arc<dyn Observer> {
        let (record, job_disk) = (self.record.clone(), Mutex::new(Disk::default()));
        Arc::new(move |event: Event| match event {
            Event::JobBuilt { disk, .. } => *lock(&job_disk) = disk.clone(),
            Event::Publishing { folder, .. } => {
                *lock(&record) = Record::find_on(&lock(&job_disk), folder).ok();
            }
            _ => {}
        })
    }

    /// Makes the report name the user's output, and not the spool from which that was written.
    pub fn report_output_as(&self, output: &Path) {
        lock(&self.record).iter_mut().for_each(|it| it.output = output.display().to_string());
    }

    /// What becomes the caller's `Result`.
    pub fn outcome(&self) -> serde_json::Value {
        let report = lock(&self.record).take().map(Report::new);
        json!({
            "counters": Vec::from_iter(self.counters.borrow().iter()),
            "summary": report.as_ref().map(Report::to_string).unwrap_or_default(),
            "page": report.as_ref().map(Report::page).unwrap_or_default(),
        })
    }
}
