//! How the outputs of maps reach reducers, as one process sees it.

use std::path::PathBuf;
use std::sync::{Arc, RwLock};
use std::thread;

use overhand_job::input::local_path;
use overhand_job::keys;
use overhand_job::{
    Attempt, Counter, Counters, Manifest, MapDestination, Plan, ReduceSource, Site, Staging, Task,
};
use overhand_shuffle::{MergeManager, Result, Run};
use overhand_transport::fetch::{self, Copied, FetchRules, SegmentSource, Tracker};
use overhand_transport::{Files, OutputFiles};

use crate::rules::fetch_rules;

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
    /// Where maps leave a `file.out` each, if it must outlast this process.
    folder: Option<PathBuf>,
    /// In a resumable job they leave it here, and `folder` gets a second name for it.
    staging: Option<Staging>,
    /// The latest attempt of each map that this process knows, and its runs.
    runs: RwLock<Vec<(u32, Arc<[Run]>)>>,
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
        let runs = RwLock::new(vec![Default::default(); plan.splits.len()]);
        Ok(Self { site, route, folder, staging, runs })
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
        #[cfg(feature = "cluster")]
        if let Route::Http(endpoint) = &self.route {
            counters.add(Counter::SegmentBytesServed, endpoint.server.bytes_served());
        }
        counters
    }

    pub fn run_map(&self, task: &Task) -> Result<Manifest> {
        let files = self.lasting_files(task.attempt());
        let to = match &files {
            Some(files) => MapDestination::Files(files),
            None if self.is_in_place() => MapDestination::InPlace,
            None => MapDestination::Scratch,
        };
        let offer = |(manifest, runs)| self.offer(&manifest, runs).map(|()| manifest);
        self.site.run_map(task, to).and_then(offer).inspect_err(|_| self.discard(task.attempt()))
    }

    /// Offers reducers the output of a map that [`Staging::resume`] gave.
    pub fn adopt(&self, map: &Manifest) -> Result<()> {
        self.site.expect_output(map);
        let files = self.lasting_files(map.attempt);
        self.offer(map, files.iter().map(|files| self.site.open_run(map, files)).collect())
    }

    fn offer(&self, manifest: &Manifest, runs: Arc<[Run]>) -> Result<()> {
        let (map, disk) = (manifest.attempt, &self.site.control().disk);
        self.runs.write().expect(NO_PANIC)[map.task as usize] = (map.number, runs);
        if let (Some(staging), Some(folder)) = (&self.staging, self.folder_of(map)) {
            let (from, to) = (staging.map_files(map), OutputFiles::in_folder(&folder));
            disk.create_dir_all(&folder)?;
            disk.link(&from.data, &to.data)?;
            disk.link(&from.index, &to.index)?;
        }
        #[cfg(feature = "cluster")]
        if let (Route::Http(endpoint), Some(files)) = (&self.route, self.files(map)) {
            endpoint.server.publish(map, files);
        }
        Ok(())
    }

    /// `copied` is called when the reducer has no more need of any map.
    pub fn run_reduce(
        &self,
        task: &Task,
        tracker: &dyn Tracker,
        copied: &dyn Fn(),
    ) -> Result<Manifest> {
        if self.is_in_place() {
            let runs: Vec<_> =
                self.runs.read().expect(NO_PANIC).iter().map(|it| it.1.clone()).collect();
            copied();
            return self.site.run_reduce(task, ReduceSource::InPlace(&runs));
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

    /// Frees what an attempt of a map has left, which nobody will ask for again.
    pub fn discard(&self, map: Attempt) {
        let (number, runs) = &mut self.runs.write().expect(NO_PANIC)[map.task as usize];
        // A reducer that reads in place must find the damage, and not a map with no records.
        if *number == map.number && !self.is_in_place() {
            *runs = Arc::default();
        }
        self.staging.iter().for_each(|staging| staging.withdraw(map));
        if let Some(folder) = self.folder_of(map) {
            // The folder may never have been made.
            let _ = self.site.control().disk.remove_dir_all(&folder);
        }
    }

    /// Frees every map's runs. Removing large files takes long enough to share among threads.
    pub fn clear(&self) {
        const MAPS_WORTH_A_THREAD: usize = 16;
        let runs = &mut *self.runs.write().expect(NO_PANIC);
        let share = runs.len().div_ceil(self.site.shares().slots).max(MAPS_WORTH_A_THREAD);
        thread::scope(|scope| {
            for maps in runs.chunks_exact_mut(share) {
                // What no thread frees goes when the exchange is dropped.
                let _ =
                    thread::Builder::new().spawn_scoped(scope, || maps.fill_with(Default::default));
            }
        });
    }

    pub fn files(&self, map: Attempt) -> Option<OutputFiles> {
        self.lasting_files(map).or_else(|| {
            let (number, runs) = &self.runs.read().expect(NO_PANIC)[map.task as usize];
            let data = runs.first().filter(|_| *number == map.number)?.path()?;
            data.parent().map(OutputFiles::in_folder)
        })
    }

    fn lasting_files(&self, map: Attempt) -> Option<OutputFiles> {
        match &self.staging {
            Some(staging) => (self.site.plan().reduces() > 0).then(|| staging.map_files(map)),
            None => self.folder_of(map).map(OutputFiles::in_folder),
        }
    }

    fn folder_of(&self, map: Attempt) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(self.site.plan().id.attempt(map)))
    }
}

/// Files have no host, but only one fetcher works on a host at a time.
pub(crate) fn file_host(plan: &Plan, map: Attempt) -> String {
    (map.task as usize % plan.settings.or_default(&keys::PARALLEL_COPIES)).to_string()
}

const NO_PANIC: &str = "nothing panics under this lock";

pub(crate) fn count_copied(task: &Task, copied: Copied) {
    task.count(Counter::FailedShuffles, copied.failures);
    task.count(Counter::BadId, copied.errors.bad_id);
    task.count(Counter::IoError, copied.errors.io_error);
    task.count(Counter::WrongLength, copied.errors.wrong_length);
    task.count(Counter::WrongMap, copied.errors.wrong_map);
    task.count(Counter::WrongReduce, copied.errors.wrong_reduce);
}
