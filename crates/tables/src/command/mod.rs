//! A table command from start to end: its inputs, its one or two jobs, and its output.

mod dedup;
mod destination;
mod formats;
mod request;
mod workspace;

use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use overhand_job::input::{self, InputFile, ReadContext, is_remote};
use overhand_job::{Control, Counter, Counters, Job, Settings, keys};
use overhand_storage::{Disk, Error, Result};

use crate::ReadOptions;
use crate::job::{
    COUNTER_GROUP, FormatFunctions, JobSpec, MATCHED_COUNTER, NULL_KEYS_COUNTER, SKIPPED_COUNTER,
    SkipRules, Step, skipped_file,
};
use destination::Destination;
pub use destination::locate;
pub use formats::of_output as part_rules;
pub use request::{Command, OutputRequest, Request, Shards, Summary, TableInput};
use workspace::Workspace;

/// Makes a job, given its settings and a way to the files that they name.
pub type Build<'a> = &'a dyn Fn(&Settings, &Disk) -> Result<Job>;

/// Runs a job on whichever executor its settings name.
pub type RunJob<'a> = &'a dyn Fn(&Settings, Build) -> Result<Counters>;

pub fn run(request: &Request, control: &Control, run_job: RunJob) -> Result<Summary> {
    let mut control = control.clone();
    control.disk = control.disk.with_settings(request.settings.iter(), &control.cancel);
    let run = CommandRun { request, control, run_job, prepared: OnceCell::new() };
    let outcome = run.run();
    if let Some(prepared) = run.prepared.get()
        && (outcome.is_ok() || !request.settings.or_default(&keys::RESUME))
    {
        prepared.workspace.remove(&run.control);
    }
    outcome
}

struct CommandRun<'a> {
    request: &'a Request,
    control: Control,
    run_job: RunJob<'a>,
    /// Filled when the first job is built, since only an executor may be able to reach the input.
    prepared: OnceCell<Prepared>,
}

/// What a command has learnt by looking at its input and its output.
struct Prepared {
    destination: Destination,
    workspace: Workspace,
    /// For each input: its paths, with copies in place of pipes.
    paths: Vec<Vec<OsString>>,
    /// All that those name.
    files: Vec<InputFile>,
    /// Each job replaces the step.
    spec: JobSpec,
}

impl CommandRun<'_> {
    fn run(&self) -> Result<Summary> {
        let step = match self.request.command {
            Command::Sort => Step::Sort,
            Command::Shuffle { seed } => Step::Shuffle { seed },
            Command::Join(kind) => Step::Join(kind),
            Command::Dedup { keep_last } => return self.dedup(keep_last),
        };
        let counters =
            self.run_last_job(&|prepared, _, _| Ok((step.clone(), prepared.paths.clone())))?;
        Ok(self.conclude(&counters, &counters))
    }

    /// `describe` gives the job's step, and the paths of its inputs.
    #[expect(clippy::type_complexity)]
    fn run_last_job(
        &self,
        describe: &dyn Fn(&Prepared, &Settings, &Disk) -> Result<(Step, Vec<Vec<OsString>>)>,
    ) -> Result<Counters> {
        let counters = (self.run_job)(&self.request.settings, &|settings, disk| {
            let (prepared, mut settings) = (self.prepare(settings, disk)?, settings.clone());
            let (step, paths) = describe(prepared, &settings, disk)?;
            let reducers = prepared.destination.reducers();
            if settings.value(&keys::REDUCES).is_some_and(|asked| asked != reducers) {
                let text =
                    format!("{} has no effect here: --shards N runs N reducers", keys::REDUCES);
                self.control.warn("reducers", &text);
            }
            let output = prepared.destination.prepare(&mut settings, &prepared.workspace)?;
            prepared.job(step, settings, paths, &output)
        })?;
        let Prepared { destination, workspace, spec, .. } = self.prepared();
        if destination.is_indirect() {
            destination.deliver(workspace, &spec.parts.name(0), &self.control)?;
        }
        Ok(counters)
    }

    fn prepared(&self) -> &Prepared {
        self.prepared.get().expect("a job has been built")
    }

    fn prepare(&self, settings: &Settings, disk: &Disk) -> Result<&Prepared> {
        if let Some(prepared) = self.prepared.get() {
            return Ok(prepared);
        }
        settings.validate()?;
        let mut control = self.control.clone();
        control.disk = disk.clone();
        let destination = Destination::new(&self.request.output, settings, disk)?;
        let workspace = Workspace::new(&destination.path, settings, &self.control.disk)?;
        if destination.is_indirect() && is_remote(workspace.folder()?) {
            // The executor's own way to the cluster's files ends with the job.
            self.control.disk.check_uri(workspace.folder()?).map_err(|error| {
                Error::invalid(format!("{error}; on this cluster, write a folder with --shards"))
            })?;
        }
        let inspected = self.copy_pipes(&workspace, settings, &control).and_then(|paths| {
            let files = paths
                .iter()
                .map(|paths| list(paths, settings, disk))
                .collect::<Result<Vec<_>>>()?;
            let spec = self.inspect(&files, &destination, &workspace, settings, &control)?;
            Ok((paths, files.concat(), spec))
        });
        let (paths, files, spec) = inspected.inspect_err(|_| workspace.remove(&self.control))?;
        Ok(self.prepared.get_or_init(|| Prepared { destination, workspace, paths, files, spec }))
    }

    fn copy_pipes(
        &self,
        workspace: &Workspace,
        settings: &Settings,
        control: &Control,
    ) -> Result<Vec<Vec<OsString>>> {
        let mut inputs: Vec<_> =
            self.request.inputs.iter().map(|input| input.paths.clone()).collect();
        if inputs.iter().flatten().filter(|path| *path == "-").count() > 1 {
            return Err(Error::invalid("standard input can be read only once"));
        }
        for (number, path) in inputs.iter_mut().flatten().enumerate() {
            if let Some(copy) = workspace.copy_if_pipe(path.as_ref(), number, control)? {
                *path = for_job(&copy, settings);
            }
        }
        Ok(inputs)
    }

    fn inspect(
        &self,
        files: &[Vec<InputFile>],
        destination: &Destination,
        workspace: &Workspace,
        settings: &Settings,
        control: &Control,
    ) -> Result<JobSpec> {
        let request = self.request;
        let found =
            files.iter().map(|files| formats::of_input(files, request, |it| workspace.holds(it)));
        let formats = formats::settle(&found.collect::<Result<Vec<_>>>()?, request)?;
        let parts = formats::of_output(formats[0], &files[0][0].path, &request.output)?;
        files.iter().for_each(|files| formats::warn_of_partitions(files, control));
        let context = ReadContext::for_planning(settings, control);
        let tables =
            request.inputs.iter().zip(files).zip(&formats).map(|((input, files), &format)| {
                let (fields, output) = (input.fields.clone(), parts.format);
                let options = ReadOptions { format, output, fields, ..request.reading.clone() };
                options.check()?;
                (FormatFunctions::of(format)?.inspect)(files, &options, &context)
            });
        let file = match &request.bad_file {
            Some(given) => locate(given, settings, &control.disk)?,
            None => destination.path.with_added_extension("skipped"),
        };
        if request.skip_bad > 0 {
            check_skipped_files(&file, files, &destination.path)?;
        }
        let skipping = SkipRules { limit: request.skip_bad, file: file.into() };
        Ok(JobSpec {
            step: Step::Sort,
            format: formats[0],
            tables: tables.collect::<Result<_>>()?,
            key_names: request.inputs[0].fields.iter().map(|field| field.name.clone()).collect(),
            parts,
            skipping,
        })
    }

    /// Results that are by the rules, but more likely come from a wrong field or type.
    fn warn_of_keys(&self, reading: &Counters) {
        let count = |name| reading.get_user(COUNTER_GROUP, name).unwrap_or(0);
        let text = match self.request.command {
            Command::Dedup { .. } if count(NULL_KEYS_COUNTER) > 1 => format!(
                "{} records have a missing or null key field, and nulls count as equal",
                count(NULL_KEYS_COUNTER)
            ),
            Command::Join(_) if count(MATCHED_COUNTER) == 0 && reading.get(Counter::ReduceInputGroups) > 1 => {
                "no key is on both sides; if one side has numbers and the other text, add :num or :text".to_owned()
            }
            _ => return,
        };
        self.control.warn("keys", &text);
    }

    fn conclude(&self, reading: &Counters, writing: &Counters) -> Summary {
        self.warn_of_keys(reading);
        let spec = &self.prepared().spec;
        let skipped = |input| {
            let name = SKIPPED_COUNTER[spec.tables.len() - 1 + input];
            reading.get_user(COUNTER_GROUP, name).unwrap_or(0) as u64
        };
        let inputs = 0..spec.tables.len();
        let file = |input| skipped_file(&spec.skipping.file, input, spec.tables.len());
        // What an earlier run skipped would be taken for this one's.
        let disk = &self.control.disk;
        for stale in
            inputs.clone().filter(|&it| self.request.skip_bad > 0 && skipped(it) == 0).map(file)
        {
            if disk.status(&stale).is_ok_and(|it| it.is_file)
                && let Err(error) = disk.remove_file(&stale)
            {
                self.control.warn("skipped", &format!("{error}; it is from an earlier run"));
            }
        }
        Summary {
            read: reading.get(Counter::MapInputRecords),
            written: writing.get(Counter::ReduceOutputRecords),
            skipped: inputs.clone().map(skipped).sum(),
            skipped_files: inputs.rev().filter(|&input| skipped(input) > 0).map(file).collect(),
        }
    }
}

impl Prepared {
    fn job(
        &self,
        step: Step,
        mut settings: Settings,
        paths: Vec<Vec<OsString>>,
        output: &Path,
    ) -> Result<Job> {
        JobSpec { step, ..self.spec.clone() }.add_to(&mut settings);
        let mut job = crate::job(&settings)?;
        // A join reads its right side first.
        for (input, paths) in job.inputs.iter_mut().rev().zip(paths) {
            input.paths = paths;
        }
        job.output.folder = PathBuf::from(for_job(output, &settings));
        Ok(job)
    }
}

/// Refuses files for skipped records that would overwrite an input, or be lost under the output.
fn check_skipped_files(file: &Path, inputs: &[Vec<InputFile>], output: &Path) -> Result<()> {
    let real = |path: &Path| {
        let in_real_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        path.canonicalize().ok().or_else(in_real_folder).unwrap_or_else(|| path.to_owned())
    };
    for input in 0..inputs.len() {
        let file = real(&skipped_file(file.as_os_str(), input, inputs.len()));
        let clash = match inputs.iter().flatten().any(|it| real(&it.path) == file) {
            true => "an input",
            false if file.starts_with(real(output)) => "the output, or in it",
            false => continue,
        };
        return Err(Error::invalid(format!(
            "cannot keep bad records in {}, which is {clash}; name another file with --bad-file",
            file.display()
        )));
    }
    Ok(())
}

fn list(paths: &[OsString], settings: &Settings, disk: &Disk) -> Result<Vec<InputFile>> {
    let files = input::list(paths, settings, disk)?;
    if files.is_empty() {
        return Err(Error::invalid(format!(
            "the input {} holds no file",
            paths.join(" ".as_ref()).display()
        )));
    }
    Ok(files)
}

/// Spells a located path so that a job takes it as it is, and not as one on the cluster's file system.
pub fn for_job(path: &Path, settings: &Settings) -> OsString {
    let needs_scheme = settings.placement().has_cluster_file_system && !is_remote(path);
    OsString::from_iter([if needs_scheme { "file:" } else { "" }.as_ref(), path.as_os_str()])
}
