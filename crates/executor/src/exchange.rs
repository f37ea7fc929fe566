//! How the outputs of maps reach reducers, as one process sees it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use overhand_job::input::local_path;
use overhand_job::keys;
use overhand_job::{
    Attempt, Counter, Counters, Manifest, MapDestination, Plan, ReduceSource, Site, Staging, Task,
};
use overhand_shuffle::{Count, ErrorKind, MergeManager, Result, Run, Tally};
use overhand_transport::fetch::{self, Copied, Fault, FetchRules, SegmentSource, Tracker};
use overhand_transport::{Files, OutputFiles};

use crate::map_files::MapFiles;
use crate::map_runs::{MapRuns, Runs};
use crate::rules::fetch_rules;

/// How reducers get the maps' outputs.
pub(crate) enum Route {
    /// Reducers read the maps' runs where they lie, once every map is done.
    InPlace,
    Files,
    #[cfg(feature = "cluster")]
    Http(crate::http::Endpoint),
}

pub(crate) struct Exchange<'a> {
    site: &'a Site<'a>,
    route: Route,
    files: Arc<MapFiles>,
    /// Takes the place of `files` if reducers read in place and no map's output must last.
    runs: Option<MapRuns>,
    /// What the merges of `runs` have counted.
    merges: Arc<Tally>,
}

impl<'a> Exchange<'a> {
    /// Map outputs go to scratch, unless they must outlive this process in `shared`.
    pub fn new(site: &'a Site<'a>, route: Route, shared: Option<PathBuf>) -> Result<Self> {
        let plan = site.plan();
        let staging = Some(Staging::of(plan, &site.control().disk)).filter(Staging::is_resumable);
        let folder = match plan.settings.value(&keys::KEEP_INTERMEDIATE) {
            _ if plan.reduces() == 0 => None,
            Some(folder) => Some(local_path(folder)?),
            None => shared.filter(|_| staging.is_none()),
        };
        let has_files = !matches!(route, Route::InPlace) || folder.is_some() || staging.is_some();
        let runs = (plan.reduces() > 0 && !has_files).then(|| MapRuns::new(plan.maps()));
        let files = Arc::new(MapFiles::new(plan, &site.control().disk, folder, staging));
        #[cfg(feature = "cluster")]
        if let Route::Http(endpoint) = &route {
            let files = files.clone();
            endpoint.server.publish_all(move |map| files.added(map));
        }
        Ok(Self { site, route, files, runs, merges: Arc::default() })
    }

    pub fn is_in_place(&self) -> bool {
        matches!(self.route, Route::InPlace)
    }

    /// Where fetchers are told that this map's output is.
    pub fn host(&self, map: Attempt) -> String {
        #[cfg(feature = "cluster")]
        if let Route::Http(endpoint) = &self.route {
            return endpoint.host.clone();
        }
        file_host(self.site.plan(), map)
    }

    /// What this process has counted outside any attempt.
    pub fn counters(&self) -> Counters {
        let mut counters = Counters::default();
        counters.add(Counter::PeakScratchBytes, self.site.scratch().peak());
        for (counter, count) in [
            (Counter::Spills, Count::Spills),
            (Counter::SpilledRecords, Count::RecordsWrittenToDisk),
            (Counter::SpillIndexesWritten, Count::SpillIndexesWritten),
            (Counter::IntermediateMergePasses, Count::IntermediateMergePasses),
        ] {
            counters.add(counter, self.merges.get(count));
        }
        #[cfg(feature = "cluster")]
        if let Route::Http(endpoint) = &self.route {
            counters.add(Counter::SegmentBytesServed, endpoint.server.bytes_served());
        }
        counters
    }

    pub fn run_map(&self, task: &Task) -> Result<Manifest> {
        let files = self.files.lasting(task.attempt());
        let to = match &files {
            Some(files) => MapDestination::Files(files),
            None if self.is_in_place() => MapDestination::InPlace,
            None => MapDestination::Scratch,
        };
        let offer = |(manifest, runs): (Manifest, Runs)| {
            if let Some(all) = &self.runs {
                // A merge that fails leaves the runs as they were, and reducers find any damage.
                all.add(manifest.attempt, runs, |groups, maps_each| {
                    self.site.merge_maps(task, groups, maps_each, &self.merges).ok()?
                });
            } else {
                let in_scratch = runs.first().filter(|_| files.is_none()).and_then(Run::path);
                self.offer_files(&manifest, in_scratch.as_deref())?;
            }
            Ok(manifest)
        };
        self.site.run_map(task, to).and_then(offer).inspect_err(|_| self.discard(task.attempt()))
    }

    /// Offers reducers the output of a map that [`Staging::resume`] gave.
    pub fn adopt(&self, map: &Manifest) -> Result<()> {
        self.site.expect_output(map);
        self.offer_files(map, None)
    }

    fn offer_files(&self, map: &Manifest, in_scratch: Option<&Path>) -> Result<()> {
        if self.site.plan().reduces() == 0 {
            return Ok(());
        }
        self.files.add(map, in_scratch)
    }

    /// `copied` is called when the reducer has no more need of any map.
    pub fn run_reduce(
        &self,
        task: &Task,
        tracker: &dyn Tracker,
        copied: &dyn Fn(),
    ) -> Result<Manifest> {
        if self.is_in_place() {
            copied();
            return self.reduce_in_place(task, tracker);
        }
        let copy = |manager: &MergeManager| {
            let (plan, disk) = (self.site.plan(), &self.site.control().disk);
            // A fetcher may yet ask for an output that has been discarded, and will not find it.
            let gone = |map| OutputFiles::in_folder(plan.id.attempt(map));
            let locate = |map| self.files(map).unwrap_or_else(|| gone(map));
            let source: &dyn SegmentSource = match &self.route {
                #[cfg(feature = "cluster")]
                Route::Http(endpoint) => &endpoint.client(plan, task.partition()),
                _ => &Files { disk, partition: task.partition(), locate: &locate },
            };
            let rules = FetchRules {
                parallel_copies: self.site.shares().fetchers,
                ..fetch_rules(&plan.settings)
            };
            count_copied(task, fetch::copy(plan.maps(), rules, tracker, source, manager)?);
            copied();
            Ok(())
        };
        self.site.run_reduce(task, ReduceSource::Fetch(&copy))
    }

    fn reduce_in_place(&self, task: &Task, tracker: &dyn Tracker) -> Result<Manifest> {
        let Some(runs) = &self.runs else {
            return self.site.run_reduce(task, ReduceSource::Files(&|map| self.files.open(map)));
        };
        match runs.all() {
            Ok(runs) => self.site.run_reduce(task, ReduceSource::InPlace(&runs)),
            // This reducer starts again once the missing maps have run.
            Err(missing) => {
                for map in missing {
                    let cause = "it was merged into a run that is damaged";
                    tracker.fetch_failed(map, &Fault::Lost(map).because(cause));
                }
                Err(ErrorKind::Cancelled.into())
            }
        }
    }

    /// Frees the files of an attempt of a map, which nobody will ask for again. Runs that are read
    /// in place stay until the next attempt replaces them.
    pub fn discard(&self, map: Attempt) {
        self.files.discard(map);
    }

    /// Frees every map's output in scratch. Removing large files is slow, so threads share the work.
    pub fn clear(&self) {
        const MAPS_WORTH_A_THREAD: usize = 16;
        let share = |all: usize| all.div_ceil(self.site.shares().slots).max(MAPS_WORTH_A_THREAD);
        let mut runs = self.runs.as_ref().map(MapRuns::take_all).unwrap_or_default();
        let maps = if self.is_in_place() { 0 } else { self.site.plan().maps() };
        let (runs_each, maps_each) = (share(runs.len()), share(maps as usize) as u32);
        // What no thread frees goes with the rest of the scratch.
        thread::scope(|scope| {
            let shared = if runs.len() < MAPS_WORTH_A_THREAD { 0 } else { runs.len() };
            for runs in runs[..shared].chunks_mut(runs_each) {
                _ = thread::Builder::new().spawn_scoped(scope, || runs.fill_with(Default::default));
            }
            for number in 0..maps / maps_each {
                let maps = number * maps_each..(number + 1) * maps_each;
                let free = || maps.for_each(|map| self.files.free_scratch(map));
                _ = thread::Builder::new().spawn_scoped(scope, free);
            }
        });
    }

    /// Where this attempt's output is, or will be once its process has written it.
    pub fn files(&self, map: Attempt) -> Option<OutputFiles> {
        self.files.lasting(map).or_else(|| self.files.added(map))
    }
}

/// A made-up host for a map's files. Only one fetcher works on a host at a time, so the maps are
/// spread over as many as there are fetchers.
pub(crate) fn file_host(plan: &Plan, map: Attempt) -> String {
    (map.task as usize % plan.settings.or_default(&keys::PARALLEL_COPIES)).to_string()
}

pub(crate) fn count_copied(task: &Task, copied: Copied) {
    fetch_failures(copied).into_iter().for_each(|(counter, count)| task.count(counter, count));
}

pub(crate) fn fetch_failures(copied: Copied) -> [(Counter, u64); 6] {
    [
        (Counter::FailedShuffles, copied.failures),
        (Counter::BadId, copied.errors.bad_id),
        (Counter::IoError, copied.errors.io_error),
        (Counter::WrongLength, copied.errors.wrong_length),
        (Counter::WrongMap, copied.errors.wrong_map),
        (Counter::WrongReduce, copied.errors.wrong_reduce),
    ]
}
