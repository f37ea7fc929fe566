//! The multipart committer, on a bucket in memory.

mod memory;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memory::{Fault, MemoryBucket};
use overhand_storage::commit::{COMMITTING, Committer, Layout, SUCCESS, Target};
use overhand_storage::{Cancel, Disk, Mount, OwnedFolder, Result};
use tempfile::TempDir;

const OUT: &str = "test://bucket/out";

type Objects = BTreeMap<PathBuf, Vec<u8>>;

/// One run of a job, whose files all consist of the byte `fill`.
struct Run {
    disk: Disk,
    committer: Box<dyn Committer>,
    fill: u8,
    staging: OwnedFolder,
    _parent: TempDir,
}

/// The names and lengths of a folder's files. The last is a script's own, and so is not streamed.
const FILES: [(&str, usize); 4] =
    [("part-0", 20_000), ("part-1", 0), ("part-2", 30_000), ("side/file", 17_000)];

impl Run {
    fn new(bucket: &Arc<MemoryBucket>, layout: Layout, fill: u8) -> Self {
        let disk =
            Disk::default().with_mount("test://bucket/".as_ref(), Mount::Objects(bucket.clone()));
        let parent = tempfile::tempdir().unwrap();
        let staging = OwnedFolder::create(&disk, &parent.path().join("job")).unwrap();
        let target =
            Target { path: OUT.into(), layout, must_sync: false, staging: staging.folder().into() };
        Self { committer: disk.committer(target).unwrap(), disk, fill, staging, _parent: parent }
    }

    fn gathered(&self) -> PathBuf {
        self.staging.folder().join("output")
    }

    fn stream(&self, name: &str, len: usize) -> Result<()> {
        self.disk.create_dir_all(&self.gathered())?;
        self.committer.create(&self.gathered(), name.as_ref())?.close_with(&vec![self.fill; len])
    }

    fn write(&self) -> Result<()> {
        let [streamed @ .., (own, len)] = FILES;
        streamed.iter().try_for_each(|(name, len)| self.stream(name, *len))?;
        self.disk.create_dir_all(&self.gathered().join("side"))?;
        self.disk.write(&self.gathered().join(own), &vec![self.fill; len])?;
        self.disk.write(&self.gathered().join(SUCCESS), &[])
    }

    fn publish(&self) -> Result<bool> {
        self.committer.publish(&self.gathered(), &Cancel::default())
    }

    /// Whether the run published its output.
    fn run(self) -> bool {
        let is_published = self.committer.is_taken().is_ok_and(|is_taken| !is_taken)
            && self.write().and_then(|()| self.publish()).unwrap_or(false);
        if !is_published {
            let _ = self.committer.abort();
        }
        is_published
    }
}

fn whole_output(fill: u8) -> Objects {
    let files = FILES.into_iter().chain([(SUCCESS, 0)]);
    files.map(|(name, len)| (Path::new(OUT).join(name), vec![fill; len])).collect()
}

fn without_marker(bucket: &MemoryBucket) -> Objects {
    let mut objects = bucket.contents().objects.clone();
    objects.remove(&Path::new(OUT).join(COMMITTING));
    objects
}

#[test]
fn whichever_request_fails_the_output_is_whole_or_looks_unfinished_and_the_next_run_mends_it() {
    for (is_carried_out, lasts) in [(false, false), (true, false), (false, true), (true, true)] {
        let mut remains = 0;
        for at in 0.. {
            let (bucket, fault) =
                (Arc::<MemoryBucket>::default(), Fault { at, is_carried_out, lasts });
            bucket.contents().fault = Some(fault);
            let has_succeeded = Run::new(&bucket, Layout::Folder, 1).run();
            if bucket.contents().requests <= at {
                assert!(has_succeeded && at > 10);
                assert_eq!(bucket.contents().objects, whole_output(1));
                break;
            }
            bucket.contents().fault = None;
            let left = without_marker(&bucket);
            let looks_finished = left.contains_key(&Path::new(OUT).join(SUCCESS));
            assert!(
                if lasts {
                    looks_finished >= has_succeeded
                } else {
                    looks_finished == has_succeeded
                },
                "{fault:?}"
            );
            assert!(lasts || has_succeeded || left.is_empty(), "{fault:?}");
            assert!(lasts || is_carried_out || bucket.contents().uploads.is_empty(), "{fault:?}");
            remains += usize::from(!looks_finished && !left.is_empty());

            assert_eq!(Run::new(&bucket, Layout::Folder, 2).run(), !looks_finished, "{fault:?}");
            assert_eq!(without_marker(&bucket), whole_output(if looks_finished { 1 } else { 2 }));
            assert!(bucket.contents().uploads.is_empty(), "{fault:?}");
        }
        assert_eq!(remains > 0, lasts);
    }
}

#[test]
fn of_racing_runs_one_wins_and_nothing_shows_before() {
    for _ in 0..20 {
        let bucket = Arc::<MemoryBucket>::default();
        let runs = [1, 2, 3].map(|fill| Run::new(&bucket, Layout::Folder, fill));
        runs.iter().for_each(|run| run.write().unwrap());
        assert!(bucket.contents().objects.is_empty());
        let winners: Vec<_> = std::thread::scope(|scope| {
            let threads = runs
                .each_ref()
                .map(|run| scope.spawn(|| run.publish().unwrap().then_some(run.fill)));
            threads.into_iter().filter_map(|thread| thread.join().unwrap()).collect()
        });
        assert_eq!(winners.len(), 1);
        assert_eq!(bucket.contents().objects, whole_output(winners[0]));
        assert!(bucket.contents().uploads.is_empty());
    }
}

#[test]
fn a_cut_short_commit_is_left_alone_while_its_run_lives_or_if_other_files_have_joined_it() {
    let cut_short = |at| {
        let bucket = Arc::<MemoryBucket>::default();
        bucket.contents().fault = Some(Fault { at, is_carried_out: false, lasts: true });
        let run = Run::new(&bucket, Layout::Folder, 1);
        let _ = run.write().and_then(|()| run.publish());
        bucket.contents().fault = None;
        (!without_marker(&bucket).is_empty()).then_some((bucket, run))
    };
    let (bucket, run) = (0..).find_map(cut_short).unwrap();
    let is_taken = || Run::new(&bucket, Layout::Folder, 2).committer.is_taken().unwrap();
    assert!(is_taken());
    drop(run);
    assert!(!is_taken());

    let path = Path::new(OUT).join(COMMITTING);
    let sound = String::from_utf8(bucket.contents().objects[&path].clone()).unwrap();
    let astray = sound.replace(r#""names":["#, r#""names":["/elsewhere","#);
    bucket.contents().objects.insert(path.clone(), astray.into());
    assert!(is_taken());
    bucket.contents().objects.insert(path, sound.into());
    bucket.contents().objects.insert(Path::new(OUT).join("theirs"), vec![0]);
    assert!(is_taken());
}

#[test]
fn one_file_goes_up_in_parts_and_replaces_another_only_if_it_may() {
    const LEN: usize = (10 << 20) + 1;
    let bucket = Arc::<MemoryBucket>::default();
    for (fill, may_replace, expected) in [(1, false, 1), (2, false, 1), (3, true, 3)] {
        let run = Run::new(&bucket, Layout::File { may_replace }, fill);
        run.stream("only", LEN).unwrap();
        assert!(run.committer.is_intact(&run.gathered()).unwrap());
        assert_eq!(run.publish().unwrap(), fill == expected);
        assert!(bucket.contents().objects == Objects::from([(OUT.into(), vec![expected; LEN])]));
        assert_eq!(run.committer.is_intact(&run.gathered()).unwrap(), fill != expected);
    }
    assert!(bucket.contents().uploads.is_empty());
}
