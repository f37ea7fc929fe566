//! The outputs of a failed job's maps: those that it kept, and the rest made again.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;

use overhand_job::input::local_path;
use overhand_job::keys::{self, TransportKind};
use overhand_job::{
    Attempt, Event, MapDestination, OutputFiles, Plan, Site, Staging, map_output_codec,
};
use overhand_shuffle::{Result, Run, RunFacts};

/// Whether the job's reducers read the maps' runs where they lay. That decides the size of spills,
/// and so what a combiner sees.
pub fn was_in_place(plan: &Plan) -> bool {
    plan.settings.placement().is_in_process
        && plan.settings.or_default(&keys::SHUFFLE_TRANSPORT) == TransportKind::Auto
}

/// Runs a map as the job did.
pub fn run(site: &Site, map: Attempt) -> Result<Arc<[Run]>> {
    let (settings, scratch) = (&site.plan().settings, site.scratch());
    let keeps = settings.is_set(&keys::KEEP_INTERMEDIATE) || settings.or_default(&keys::RESUME);
    let files = OutputFiles::in_folder(scratch.unique_path("map")?);
    let to = if was_in_place(site.plan()) && !keeps {
        MapDestination::InPlace
    } else {
        MapDestination::Files(&files)
    };
    Ok(site.run_map(&site.task(map, scratch.unique_path("output")?), to)?.1)
}

/// The runs of each map, good for `partition` at least.
pub fn outputs(site: &Site, partition: u32) -> Result<Vec<Arc<[Run]>>> {
    let maps = site.plan().maps();
    let mut outputs: Vec<_> = (0..maps).map(|map| kept(site, map, partition)).collect();
    let kept = outputs.iter().flatten().count();
    site.control().report(Event::Notice(&format!(
        "of {maps} maps, {kept} were kept and {} run again",
        outputs.len() - kept
    )));

    let next = AtomicU32::new(0);
    let work = || -> Result<Vec<_>> {
        let taken = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        let missing =
            taken.take_while(|&map| map < maps).filter(|&it| outputs[it as usize].is_none());
        let made = missing.map(|map| Ok((map, run(site, Attempt::map(map, 0))?)));
        made.collect::<Result<_>>().inspect_err(|_| next.store(maps, Relaxed))
    };
    let made: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..site.shares().slots).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|it| it.join().expect("a task catches its panics")).collect()
    });
    for of_worker in made {
        for (map, runs) in of_worker? {
            outputs[map as usize] = Some(runs);
        }
    }
    Ok(outputs.into_iter().flatten().collect())
}

/// What some attempt of `map` left for a resume or for the user, if its segment is whole.
fn kept(site: &Site, map: u32, partition: u32) -> Option<Arc<[Run]>> {
    let (plan, disk) = (site.plan(), &site.control().disk);
    let staging = Staging::of(plan, disk);
    let users = plan.settings.value(&keys::KEEP_INTERMEDIATE).and_then(|it| local_path(it).ok());
    let places = |attempt| {
        let in_users = users.as_ref().map(|folder| folder.join(plan.id.attempt(attempt)));
        in_users.map(OutputFiles::in_folder).into_iter().chain([staging.map_files(attempt)])
    };
    let open = |files: OutputFiles| {
        let facts = RunFacts { map, len: disk.status(&files.data).ok()?.len, longest_record: 0 };
        let run = Run::open(&files.data, &files.index, map_output_codec(&plan.settings), facts);
        run.segment(disk, partition).ok()??.verify(disk, &site.control().cancel).ok()?;
        Some(Arc::from([run]))
    };
    // A map that is not found is only run again, so a few attempts are enough to look for.
    let attempts = plan.settings.or_default(&keys::MAP_MAX_ATTEMPTS).clamp(4, 32);
    (0..attempts).flat_map(|number| places(Attempt::map(map, number))).find_map(open)
}
