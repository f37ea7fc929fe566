//! Plans a job on the cluster's files, and submits it to YARN.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use overhand_job::input::{self, Piece, is_remote};
use overhand_job::{Control, Event, Job, Placement, Plan, Settings, Staging, Stored, keys};
use overhand_shuffle::{Disk, Error, Result};

use super::committer::HadoopCommitter;
use super::distributed_cache::DistributedCache;
use super::hadoop::Hadoop;
use super::history::{self, HistoryReader};
use super::job_spec::{self, JOB_SPEC_LINK, JobSpec};
use super::properties::{self, FROM_SITE};
use super::wire::{ReplyReader, Request, Wire};
use super::{files, watch};
use crate::finished::Done;
use crate::lifecycle::Executor;
use crate::placement;

const DEFAULT_PARTITION_FILE: &str = "_partition.lst";

/// A connection to the cluster, through the shim's submitter.
pub struct Yarn<'a> {
    hadoop: &'a Hadoop,
    wire: &'a Wire,
    /// A private folder on this machine, for the files that are shipped.
    folder: &'a Path,
    /// The folder on the cluster in which attempts leave their histories.
    history: OnceCell<PathBuf>,
}

impl<'y> Executor for Yarn<'y> {
    const PLACEMENT: Placement = placement::YARN;
    const REPORTS_TASKS: bool = false;

    type Committer = HadoopCommitter;
    type Staged<'a> = (JobSpec, DistributedCache<'y>);

    fn plan(&self, job: &Job, control: &Control) -> Result<Plan> {
        let output = locate(&job.output.folder, &job.settings, &control.disk)?;
        if control.disk.status(&output).is_ok() {
            return Err(Staging::output_exists(&output));
        }
        Ok(Plan { output, ..Plan::new(job, control)? })
    }

    fn committer(&self, plan: &Plan, _: &Control) -> Result<HadoopCommitter> {
        Ok(HadoopCommitter { output: plan.output.clone() })
    }

    fn stage<'a>(
        &self,
        job: &'a Job,
        plan: &Arc<Plan>,
        control: &Control,
    ) -> Result<Self::Staged<'a>> {
        let mut cache = DistributedCache::new(&plan.settings, self.folder)?;
        let shipped = cache.add_users(&plan.settings)?;
        let is_sized_by_user = job.api.is_asked_for(&plan.settings);
        let splits = Vec::from_iter(plan.splits.iter());
        let maps =
            if is_sized_by_user { job_spec::one_map_per_split } else { job_spec::group_splits }(
                &splits,
            );
        let history = self.history.get().cloned();
        let spec = JobSpec { plan: Plan::clone(plan), maps, shipped, history };

        let path = self.folder.join("spec");
        spec.store(&control.disk, &path)?;
        cache.add(&path, JOB_SPEC_LINK)?;
        Ok((spec, cache))
    }

    fn run(
        &self,
        (spec, cache): Self::Staged<'_>,
        _: &HadoopCommitter,
        _: (),
        control: &Control,
    ) -> Result<Done> {
        self.submit(&spec, cache, control)?;
        let history = HistoryReader::new(spec.history.as_deref(), control);
        let counters = watch::watch(self.hadoop, self.wire, history, control)?;
        Ok(Done { outputs: Vec::new(), counters })
    }
}

impl Yarn<'_> {
    /// Starts the shim, and calls `body` with the settings as the site completes them, and with a
    /// control whose disk reaches the cluster's files.
    pub fn connect<T>(
        settings: &Settings,
        control: &Control,
        body: impl FnOnce(&Yarn, &Settings, &Control) -> Result<T>,
    ) -> Result<T> {
        for warning in settings.validate()? {
            control.warn(&warning, &warning);
        }
        if settings.is_set(&keys::KEEP_INTERMEDIATE) {
            let text = format!("{} has no effect on YARN", keys::KEEP_INTERMEDIATE);
            control.warn(&text, &text);
        }
        // The folder will hold the plan, with every setting and variable that the user gave.
        let private = Permissions::from_mode(0o700);
        let folder =
            tempfile::Builder::new().prefix("overhand-yarn-").permissions(private).tempdir();
        let folder = folder.map_err(|cause| Error::io("write in", &std::env::temp_dir(), cause))?;
        let mut hadoop = Hadoop::start(settings, folder.path(), &control.cancel)?;
        let outcome = hadoop.connect().and_then(|wire| {
            let mut control = control.clone();
            control.disk = files::disk(wire.clone());
            let yarn = Yarn {
                hadoop: &hadoop,
                wire: &wire,
                folder: folder.path(),
                history: OnceCell::new(),
            };
            let settings = yarn.configure(settings, &control.disk);
            let outcome = settings.and_then(|settings| body(&yarn, &settings, &control));
            // The shim kills a job that is still running.
            wire.close();
            outcome
        });
        if !hadoop.finish() {
            control.warn("yarn", "Hadoop did not answer, so the job may still be running");
        }
        outcome.or_else(|error| control.cancel.check().and(Err(error)))
    }

    /// Adds the site's settings, and the user's folder on the cluster as the working folder.
    fn configure(&self, settings: &Settings, disk: &Disk) -> Result<Settings> {
        let wanted = FROM_SITE.iter().map(|row| row.name).chain([history::FOLDER_PROPERTY]);
        let fields = (properties::for_hadoop(settings), Vec::from_iter(wanted));
        let read = |from: &mut ReplyReader| Ok((from.text()?, from.list(ReplyReader::text)?));
        let reply = self.wire.call(Request::Configure, fields, read);
        let (home, mut values) = reply.map_err(|cause| self.hadoop.explain(cause))?;
        if let Some(folder) = values.pop().filter(|folder| !folder.is_empty()) {
            let folder =
                if is_remote(&folder) { folder.into() } else { input::local_path(folder)? };
            self.history.get_or_init(|| folder);
        }
        let mut settings = settings.clone();
        let sites = FROM_SITE.iter().zip(values).filter(|(row, value)| row.kind.accepts(value));
        settings.extend(sites.map(|(row, value)| (row.name, value)));
        if !settings.value(&keys::WORKING_DIR).is_some_and(is_remote) {
            let home = if is_remote(&home) {
                home
            } else {
                input::local_path(home)?.display().to_string()
            };
            settings.set(keys::WORKING_DIR.name(), home);
        }
        // As in Hadoop, the partition file is on the cluster; failing that, on this machine.
        let cuts = settings.value(&keys::TOTAL_ORDER_PATH);
        let cuts = cuts.unwrap_or_else(|| DEFAULT_PARTITION_FILE.into());
        let places = [locate(&cuts, &settings, disk)?, cuts];
        if let Some(path) = places.iter().find(|path| disk.status(path).is_ok()) {
            settings.set(keys::TOTAL_ORDER_PATH.name(), path.display());
        }
        Ok(settings)
    }

    fn submit(&self, spec: &JobSpec, cache: DistributedCache, control: &Control) -> Result<()> {
        let JobSpec { plan, maps, .. } = spec;
        let scheme = if is_remote(&plan.output) { "" } else { "file:" };
        let output = format!("{scheme}{}", plan.output.display());
        let is_on_cluster = |piece: &Piece| is_remote(&piece.path);
        // The tasks need a delegation token for each file system that holds input.
        let pieces = plan.splits.iter().flat_map(|split| split.pieces).filter(is_on_cluster);
        let roots: BTreeSet<_> = pieces.map(|piece| root(&piece.path)).collect();
        // Hadoop runs each map near the block that holds the middle of its input.
        let middles = maps.iter().map(|map| {
            let pieces = plan.splits.get(map.start.midpoint(map.end) as usize).pieces;
            let largest = pieces.into_iter().filter(is_on_cluster).max_by_key(|piece| piece.len);
            largest.map_or_else(Default::default, |piece| {
                (piece.path.display().to_string(), piece.start + piece.len / 2)
            })
        });
        let fields =
            (output, cache.files, cache.archives, Vec::from_iter(roots), Vec::from_iter(middles));

        self.hadoop.expect_job();
        control.cancel.check()?;
        let reply =
            self.wire.call(Request::Submit, fields, |from| Ok((from.text()?, from.text()?)));
        let (id, address) = reply.map_err(|cause| self.hadoop.explain(cause))?;
        control.report(Event::JobSubmitted { id: &id, maps });
        control.report(Event::Notice(&format!("The url to track the job: {address}")));
        control.report(Event::Notice(&format!("Running job: {id}")));
        Ok(())
    }
}

/// The URI, or the absolute path on this machine, that a user's path means.
fn locate(given: &Path, settings: &Settings, disk: &Disk) -> Result<PathBuf> {
    let home = settings.value(&keys::WORKING_DIR).unwrap_or_default();
    let (base, rest) = input::anchor(given.as_os_str(), &home, disk)?;
    Ok(base.join(rest))
}

/// The `scheme://authority/` of a URI.
fn root(uri: &Path) -> String {
    uri.display().to_string().split_inclusive('/').take(3).collect()
}
