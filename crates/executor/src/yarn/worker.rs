//! The process that the shim starts in a container, for one attempt of one of Hadoop's tasks.

use std::env;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use overhand_job::input::{is_remote, local_path};
use overhand_job::{
    Attempt, Control, Counters, Job, JobId, Manifest, MapDestination, Plan, ReduceSource, Side,
    Site, Stored, Task, keys,
};
use overhand_shuffle::{Disk, Error, MergeManager, Result};
use overhand_transport::http::{self, Client, Secret};
use overhand_transport::{OutputFiles, fetch};

use super::app_master::AppMaster;
use super::events::parse_attempt;
use super::files;
use super::history::HistoryWriter;
use super::job_spec::{JOB_SPEC_LINK, JobSpec};
use super::reporter::Reporter;
use super::wire::{ReplyReader, Wire};
use crate::cluster_worker::{ClusterWorker, cancel_on_signals};
use crate::exchange::count_copied;
use crate::http::timeouts;
use crate::placement;
use crate::rules::fetch_rules;
use crate::shipped::file_uri;

/// The shim's first message, which describes the attempt and its container.
struct Assignment {
    job: JobId,
    attempt: Attempt,
    container_memory: u64,
    cores: u64,
    scratch: Vec<String>,
    /// The folder whose files Hadoop commits.
    output: String,
    /// For a map, the folder that the shuffle service serves.
    served: String,
    secret: Secret,
}

impl Assignment {
    fn read(from: &mut ReplyReader) -> io::Result<Self> {
        let (job, attempt) = parse_attempt(&from.text()?)?;
        Ok(Self {
            job,
            attempt,
            container_memory: from.number()?,
            cores: from.number()?,
            scratch: from.list(ReplyReader::text)?,
            output: from.text()?,
            served: from.text()?,
            secret: Secret::new(from.block()?),
        })
    }
}

pub struct YarnWorker {
    wire: Arc<Wire>,
    disk: Disk,
    assignment: Assignment,
    spec: JobSpec,
}

impl ClusterWorker for YarnWorker {
    fn plan(&self) -> &Plan {
        &self.spec.plan
    }

    /// Runs the attempt, and tells the shim how it went.
    fn run(self: Box<Self>, job: &Job) -> Result<()> {
        let reporter = Arc::new(Reporter::new(self.wire.clone(), self.input_bytes(), self.maps()));
        let mut control = Control::default();
        control.cancel = cancel_on_signals()?;
        control.disk = self.disk.clone();
        control.observers.push(reporter.clone());
        let counters = Counters::new(&self.plan().settings);
        let history = Arc::new(HistoryWriter::start(self.assignment.attempt, counters));
        control.observers.push(history.clone());
        let outcome = reporter.report_during(&control.cancel, || {
            let site = Site::new(job, Arc::new(self.plan().clone()), false, &control)?;
            match self.assignment.attempt.side {
                Side::Map => self.map(&site),
                Side::Reduce => Ok(vec![self.reduce(&site, &reporter)?]),
            }
        });
        self.spec.history.iter().for_each(|folder| history.save(&self.disk, folder));
        reporter.end(outcome, &control)
    }
}

impl YarnWorker {
    /// Takes over standard input and output, which lead to the shim.
    pub fn connect() -> Result<Self> {
        let (wire, assignment) =
            greet().map_err(|cause| Error::io("talk to", Path::new("the shim"), cause))?;
        let wire = Arc::new(wire);
        let disk = files::disk(wire.clone());
        let spec = JobSpec::load(&disk, Path::new(JOB_SPEC_LINK))?;
        let spec = spec.ok_or_else(|| Error::failed("the job's plan was not shipped"))?;
        let mut worker = Self { wire, disk, assignment, spec };
        worker.fit_to_container()?;
        Ok(worker)
    }

    /// Puts Hadoop's job id and the container's memory, cores, folders and files into the plan.
    fn fit_to_container(&mut self) -> Result<()> {
        let (JobSpec { plan, shipped, .. }, given) = (&mut self.spec, &self.assignment);
        let here = env::current_dir().map_err(|cause| Error::io("find", Path::new("."), cause))?;
        let uri =
            |(link, name): &(String, String)| format!("{}#{name}", file_uri(&here.join(link)));
        let available =
            given.container_memory.saturating_sub(plan.settings.or_default(&keys::YARN_JVM_MEMORY));
        let memory =
            plan.settings.value(&keys::MEMORY).map_or(available, |asked| asked.min(available));
        // The engine keeps further threads for other tasks, unless this is the job's only reducer.
        let is_alone = given.attempt.side == Side::Reduce && plan.reduces() == 1;
        let threads = if is_alone { given.cores.max(1) } else { 1 };
        plan.id = given.job;
        plan.settings = plan.settings.clone().placed(placement::YARN);
        plan.settings.extend([
            (keys::MEMORY.name(), memory.to_string()),
            (keys::THREADS.name(), threads.to_string()),
            (keys::LOCAL_DIR.name(), given.scratch.join(",")),
            (keys::CACHE_FILES.name(), shipped.iter().map(uri).collect::<Vec<_>>().join(",")),
            (keys::CACHE_ARCHIVES.name(), String::new()),
        ]);
        Ok(())
    }

    fn maps(&self) -> u32 {
        self.spec.maps.len() as u32
    }

    fn splits(&self) -> std::ops::Range<u32> {
        match self.assignment.attempt {
            Attempt { side: Side::Map, task, .. } => self.spec.maps[task as usize].clone(),
            _ => 0..0,
        }
    }

    fn input_bytes(&self) -> u64 {
        self.splits().map(|split| self.plan().splits.bytes_of(split as usize)).sum()
    }

    fn task(&self, site: &Site, attempt: Attempt) -> Result<Task> {
        let output = &self.assignment.output;
        let output = if is_remote(output) { PathBuf::from(output) } else { local_path(output)? };
        Ok(site.task(attempt, output))
    }

    fn map(&self, site: &Site) -> Result<Vec<Manifest>> {
        let attempts =
            self.splits().map(|split| Attempt::map(split, self.assignment.attempt.number));
        let tasks = attempts.map(|attempt| self.task(site, attempt)).collect::<Result<Vec<_>>>()?;
        let files = OutputFiles::in_folder(&self.assignment.served);
        let to = MapDestination::Files(&files);
        if self.plan().reduces() == 0 {
            return tasks.into_iter().map(|task| Ok(site.run_map(&task, to)?.0)).collect();
        }
        let manifests = site.run_maps_as_one(&tasks[0], &tasks[1..], to)?;
        share_with_node_manager(&files)?;
        Ok(manifests)
    }

    fn reduce(&self, site: &Site, reporter: &Reporter) -> Result<Manifest> {
        let Assignment { job, attempt, ref secret, .. } = self.assignment;
        let (task, settings) = (self.task(site, attempt)?, &self.plan().settings);
        let id = http::JobId::new(&job.to_string());
        let nodes = Client::new(id, secret.clone(), attempt.task, timeouts(settings));
        let master = AppMaster::new(&self.wire, job, task.cancel(), reporter.copied());
        let copy = |manager: &MergeManager| {
            let copied = fetch::copy(self.maps(), fetch_rules(settings), &master, &nodes, manager)?;
            count_copied(&task, copied);
            Ok(())
        };
        site.run_reduce(&task, ReduceSource::Fetch(&copy))
    }
}

/// The NodeManager may be another user, who shares only the folder's group.
pub fn share_with_node_manager(files: &OutputFiles) -> Result<()> {
    [&files.data, &files.index].into_iter().try_for_each(|path| {
        fs::set_permissions(path, Permissions::from_mode(0o640))
            .map_err(|cause| Error::io("share", path, cause))
    })
}

fn greet() -> io::Result<(Wire, Assignment)> {
    let wire = Wire::over_stdio()?;
    let assignment = wire.receive(Assignment::read)?;
    Ok((wire, assignment))
}
