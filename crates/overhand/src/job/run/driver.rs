//! Runs each step as an ordinary job, in the user's own process.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use overhand_job::input::{anchor, locate};
use overhand_job::output::PartWriter;
use overhand_job::{Counters, Job, Output, Settings, Staging, Stored, keys};
use overhand_report::{StepLog, recording_steps};
use overhand_shuffle::{Disk, Result, Sink};

use super::receipt::{Receipt, list_output};
use super::replay::{intermediate_format, store_history};
use super::work_folder::{WorkFolder, is_resumable};
use crate::job::options::Options;
use crate::job::step::{Destination, InputFiles, MapInput, PendingOutput, Runner, Step};
use crate::rules::catching_panics;

/// The least memory that a step takes from a shared budget.
const LEAST_MEMORY: usize = 16 << 20;

/// Writes each output in turn, and returns the counters of all the steps together.
pub(in crate::job) fn run(
    mut outputs: Vec<PendingOutput>,
    options: Options,
) -> Result<crate::Counters> {
    let mut driver = Driver::new(&mut outputs, options)?;
    // Planning calls the user's closures too, outside any task.
    catching_panics(|| {
        let count = outputs.len();
        for (number, PendingOutput { destination, plan }) in outputs.into_iter().enumerate() {
            let mut step = plan(&mut driver)?;
            let inputs = step.take_inputs(&mut driver)?;
            let role = if number + 1 == count { Role::LastOutput } else { Role::Output };
            driver.run_step(&step, &inputs, destination, role)?;
        }
        Ok(())
    })?;
    if let Some(folder) = &driver.folder {
        folder.release();
    }
    crate::Counters::sum(&driver.history)
}

/// The engine's job for an output that needs no earlier step.
pub(in crate::job) fn only_step(output: PendingOutput, options: Options) -> Result<Job> {
    let mut outputs = [output];
    let mut driver = Driver::new(&mut outputs, options)?;
    let [PendingOutput { destination, plan }] = outputs;
    let mut step = plan(&mut driver)?;
    let inputs = step.take_inputs(&mut driver)?;
    driver.engine_job(&step, &inputs, destination)
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Intermediate,
    Output,
    LastOutput,
}

struct Driver {
    options: Options,
    /// The pipeline's settings, expanded.
    settings: Settings,
    /// Reaches the stores that the settings configure, though not a cluster's own file system.
    disk: Disk,
    /// Each output, and whether it may exist.
    outputs: Vec<(PathBuf, bool)>,
    folder: Option<Arc<WorkFolder>>,
    stored_iterators: u32,
    history: Vec<Counters>,
    log: StepLog,
}

impl Driver {
    fn new(outputs: &mut [PendingOutput], options: Options) -> Result<Self> {
        let mut settings = options.settings.clone();
        settings.expand()?;
        let disk = options.control.disk.with_settings(settings.iter(), &options.control.cancel);
        if !overhand_executor::placement(&settings).has_cluster_file_system {
            for PendingOutput { destination, .. } in outputs.iter_mut() {
                destination.folder = locate(&destination.folder, &disk)?;
            }
        }
        let destinations = outputs.iter().map(|output| &output.destination);
        let outputs = destinations.map(|it| (it.folder.clone(), it.replaces_file)).collect();
        let (history, log) = Default::default();
        Ok(Self {
            options,
            settings,
            disk,
            outputs,
            folder: None,
            stored_iterators: 0,
            history,
            log,
        })
    }

    /// Made before the first of several steps, once the outputs are known to be free.
    fn work_folder(&mut self) -> Result<Arc<WorkFolder>> {
        if let Some(folder) = &self.folder {
            return Ok(folder.clone());
        }
        self.settings.validate()?;
        self.options.store_recipe(&mut self.settings.clone())?;
        // A resumed run may find outputs that it has finished, but not the last.
        let unwritten = if is_resumable(&self.settings) { self.outputs.len() - 1 } else { 0 };
        let first = overhand_executor::with_disk(
            &self.settings,
            &self.options.control,
            |settings, disk| {
                let outputs = self.outputs.iter().map(|(path, _)| on_cluster(path, settings, disk));
                let mut outputs = outputs.collect::<Result<Vec<_>>>()?;
                for (number, output) in outputs.iter().enumerate() {
                    let (_, may_exist) = self.outputs[number];
                    if outputs[..number].contains(output)
                        || number >= unwritten && !may_exist && disk.exists(output)?
                    {
                        return Err(Staging::output_exists(output));
                    }
                }
                Ok(outputs.swap_remove(0))
            },
        )?;
        let folder = WorkFolder::create(&first, &self.settings, &self.disk)?;
        Ok(self.folder.insert(folder).clone())
    }

    fn engine_job(
        &self,
        step: &Step,
        inputs: &[MapInput],
        destination: Destination,
    ) -> Result<Job> {
        let mut settings = step.settings_over(&self.options.settings)?;
        self.options.store_recipe(&mut settings)?;
        if !overhand_executor::placement(&settings).is_in_process {
            store_history(&self.history, &mut settings);
        }
        let output = Output {
            format: (destination.format)(&settings),
            folder: destination.folder,
            lazy: false,
        };
        step.to_engine(inputs, settings, output)
    }

    fn run_step(
        &mut self,
        step: &Step,
        inputs: &[MapInput],
        destination: Destination,
        role: Role,
    ) -> Result<()> {
        let folder = (role != Role::LastOutput).then(|| self.work_folder()).transpose()?;
        let mut job = self.engine_job(step, inputs, destination)?;
        let share = self.options.budget.as_ref().map(crate::Budget::reserve_half);
        if let Some(share) = &share {
            let bytes: usize = share.iter().map(|part| part.bytes()).sum();
            job.settings.set(keys::MEMORY.name(), bytes.max(LEAST_MEMORY));
        }
        let counters = match folder.filter(|_| is_resumable(&self.settings)) {
            Some(folder) => self.resume_or_execute(&job, &folder, role)?,
            None => self.execute(&job)?,
        };
        self.history.push(counters);
        Ok(())
    }

    fn execute(&self, job: &Job) -> Result<Counters> {
        let build = |settings: &Settings, disk: &Disk| {
            self.folder.iter().for_each(|folder| folder.remove_spent(disk));
            Ok(Job { settings: settings.clone(), ..job.clone() })
        };
        let mut control = recording_steps(self.options.control.clone(), &self.log);
        control.observers.extend(self.options.after_recorder.clone());
        let outcome = overhand_executor::build_and_run(&job.settings, &build, &control);
        // A step's own folder goes with the pipeline, and the user knows only the last output.
        if let (Err(_), Some((last, _))) = (&outcome, self.outputs.last())
            && *last != job.output.folder
            && overhand_executor::placement(&job.settings).keeps_failed_jobs
        {
            self.log.leave_failure_beside(last);
        }
        Ok(outcome?.counters)
    }

    /// Skips the step if an earlier run finished it, and neither its input nor its output has changed.
    fn resume_or_execute(&self, job: &Job, folder: &WorkFolder, role: Role) -> Result<Counters> {
        let (disk, output) = (&self.disk, &job.output.folder);
        let path = folder.path().join(format!("step-{}.json", self.history.len() + 1));
        let fingerprint = overhand_job::fingerprint(job, disk)?;
        let receipt = Receipt::load(disk, &path).ok().flatten();
        let receipt =
            receipt.filter(|it| list_output(disk, output).is_ok_and(|files| files == it.output));
        let is_own_output = receipt.is_some() || role == Role::Intermediate;
        if let Some(receipt) = receipt.filter(|it| it.fingerprint == fingerprint) {
            self.log.add_reused(receipt.summary);
            return Ok(receipt.counters);
        }
        if is_own_output {
            remove_if_present(disk, output, Disk::remove_dir_all)?;
        }
        remove_if_present(disk, &path, Disk::remove_file)?;
        let counters = self.execute(job)?;
        let receipt = Receipt {
            fingerprint,
            output: list_output(disk, output)?,
            counters,
            summary: self.log.last(),
        };
        disk.create_dir_all(folder.path())?;
        disk.write(&path, &receipt.encode())?;
        Ok(receipt.counters)
    }
}

/// The URI that `path` means if plain paths are a cluster's. Only the cluster's `settings` say where.
fn on_cluster(path: &Path, settings: &Settings, disk: &Disk) -> Result<PathBuf> {
    if !overhand_executor::placement(settings).has_cluster_file_system {
        return Ok(path.to_owned());
    }
    let home = settings.value(&keys::WORKING_DIR).unwrap_or_default();
    let (base, rest) = anchor(path.as_os_str(), &home, disk)?;
    Ok(base.join(rest))
}

fn remove_if_present(
    disk: &Disk,
    path: &Path,
    remove: fn(&Disk, &Path) -> Result<()>,
) -> Result<()> {
    if disk.exists(path)? { remove(disk, path) } else { Ok(()) }
}

impl Runner for Driver {
    fn store(&mut self, mut step: Step) -> Result<InputFiles> {
        let folder = self.work_folder()?;
        let inputs = step.take_inputs(self)?;
        let path = folder.path().join(format!("step-{}", self.history.len() + 1));
        let destination = Destination::new(folder.for_job(&path), |_| intermediate_format());
        self.run_step(&step, &inputs, destination, Role::Intermediate)?;
        Ok(folder.hold(path))
    }

    fn store_records(
        &mut self,
        fill: &mut dyn FnMut(&mut dyn Sink) -> Result<()>,
    ) -> Result<InputFiles> {
        let folder = self.work_folder()?;
        self.stored_iterators += 1;
        let path = folder.path().join(format!("items-{}", self.stored_iterators));
        let (format, cancel) = (intermediate_format(), &self.options.control.cancel);
        overhand_executor::with_disk(&self.settings, &self.options.control, |_, disk| {
            remove_if_present(disk, &path, Disk::remove_dir_all)?;
            disk.create_dir_all(&path)?;
            let mut part = PartWriter::new(&format, disk, &path.join("part"), false);
            fill(&mut Cancellable { sink: &mut part, cancel })?;
            part.finish()
        })?;
        Ok(folder.hold(path))
    }

    fn history(&self) -> &[Counters] {
        &self.history
    }
}

struct Cancellable<'a> {
    sink: &'a mut dyn Sink,
    cancel: &'a overhand_shuffle::Cancel,
}

impl Sink for Cancellable<'_> {
    fn emit(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.cancel.check().and_then(|()| self.sink.emit(key, value))
    }
}
