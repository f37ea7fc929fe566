//! No verb of `hadoop fs` destroys the only copy of a local file.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::{HOME, fs, hadoop, with_files, with_home};
use crate::sandbox::Ran;

/// Where a command said that it put one thing, in the one line that it printed.
#[track_caller]
fn trashed(ran: Ran) -> PathBuf {
    let ran = ran.ok();
    assert_eq!((ran.stdout.as_str(), ran.stderr.lines().count()), ("", 1), "{ran:?}");
    ran.stderr.trim_end().split_once("' to trash at: ").unwrap().1.into()
}

fn read(path: impl AsRef<std::path::Path>) -> String {
    std::fs::read_to_string(path).unwrap()
}

#[test]
fn every_version_that_is_removed_or_replaced_is_kept_until_expunge() {
    let sandbox = with_files();
    let mut kept = Vec::new();
    for words in [
        "-rm job.py",
        "-rm -r -f -skipTrash job.*",
        "-put -f data/a job.py",
        "-cp -f data/a job.py",
        "-get -f data/a job.py",
        "-put -f - job.py",
        "-getmerge data job.py",
    ] {
        sandbox.write("job.py", words);
        kept.push((trashed(fs(&sandbox, words)), words));
    }
    let folder = fs(&sandbox, "-rmr data").ok().stderr;
    kept.push((PathBuf::from(folder.trim_end().rsplit_once("at: ").unwrap().1).join("a"), "one\n"));
    kept.iter().for_each(|(path, text)| assert_eq!(read(path), *text));
    assert!(!sandbox.path("data").exists());
    fs(&sandbox, "-expunge").ok();
    assert!(kept.iter().all(|(path, _)| !path.exists()));
}

#[test]
fn a_file_and_then_its_folder_are_both_kept() {
    let sandbox = with_files();
    let said = fs(&sandbox, "-rm -r data/deep/c data/deep").ok().stderr;
    let paths = Vec::from_iter(said.lines().map(|line| line.rsplit_once("at: ").unwrap().1));
    assert_eq!(read(paths[0]), "three\n");
    assert!(PathBuf::from(paths[1]).is_dir());
}

#[test]
fn a_file_behind_a_link_in_hdfs_is_kept_too() {
    let sandbox = with_files();
    fs(&sandbox, "-mkdir hdfs:///in").ok();
    symlink(sandbox.path("data/a"), sandbox.path(HOME).join("hdfs/in/a")).unwrap();
    assert_eq!(read(trashed(fs(&sandbox, "-put -f data/deep/c hdfs:///in/a"))), "one\n");
}

#[test]
fn only_what_a_job_wrote_is_deleted_at_once() {
    let sandbox = with_home();
    sandbox.write("in", "x\n");
    let job = || hadoop(&sandbox, &["streaming", "-input", "in", "-output", "out"]).ok();
    job();
    assert_eq!(fs(&sandbox, "-rm out/part-*").ok().stdout, "Deleted out/part-00000\n");
    assert_eq!(fs(&sandbox, "-rm -r out").ok().stdout, "Deleted out\n");
    job();
    assert_eq!(fs(&sandbox, "-rm -r out").ok().stdout, "Deleted out\n");
    job();
    sandbox.write("out/notes", "mine");
    assert_eq!(read(trashed(fs(&sandbox, "-rm -r out")).join("notes")), "mine");
    for name in ["part-1.txt", "part-two.py", "part-00000-notes", "part-00001"] {
        job();
        // File times are coarser than the end of a job.
        std::thread::sleep(Duration::from_millis(20));
        let moved_in = std::fs::File::create(sandbox.path("out").join(name)).unwrap();
        moved_in.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        assert!(trashed(fs(&sandbox, "-rm -r out")).join(name).exists());
    }
    job();
    let part = std::fs::File::open(sandbox.path("out/part-00000")).unwrap();
    part.set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
    trashed(fs(&sandbox, "-rm -r out"));
    sandbox.write("downloaded/_SUCCESS", "");
    sandbox.write("downloaded/part-00000", "x\n");
    trashed(fs(&sandbox, "-rm -r downloaded"));
    let uri = format!("file://{}", sandbox.path("in").display());
    assert_eq!(hadoop(&sandbox, &["fs", "-rm", &uri]).ok().stdout, format!("Deleted {uri}\n"));
}

#[test]
fn the_home_and_current_folders_are_refused_by_any_name() {
    let sandbox = with_home();
    sandbox.write("homes/ann/file", "");
    sandbox.write("work/here/file", "");
    symlink("homes", sandbox.path("link")).unwrap();
    let refused = |words: &[&str], why: &str| {
        let mut command = sandbox.command(sandbox.path(HOME).join("bin/hadoop"));
        command.current_dir(sandbox.path("work/here")).env("HOME", sandbox.path("link/ann"));
        Ran::of(command.arg("fs").args(words)).fails_with(why);
    };
    let uri = format!("file://{}", sandbox.path("homes").display());
    for (path, why) in [
        ("../../homes/ann", "home folder"),
        ("../../link/ann/", "home folder"),
        ("../../link", "home folder"),
        (&uri, "home folder"),
        ("../here", "current folder"),
        ("../../w*", "current folder"),
    ] {
        refused(&["-rm", "-r", "-f", "-skipTrash", path], why);
        refused(&["-mv", path, "../../moved"], why);
        refused(&["-moveFromLocal", path, "hdfs:///moved"], why);
    }
    refused(&["-chmod", "-R", "700", "../../link/ann"], "home folder");
    assert!(sandbox.path("link/ann/file").exists() && sandbox.path("work/here/file").exists());
}

#[test]
fn another_file_system_has_its_own_trash() {
    let (sandbox, elsewhere) = (with_home(), tempfile::tempdir_in("/dev/shm").unwrap());
    let file = elsewhere.path().join("job.py");
    std::fs::write(&file, "mine").unwrap();
    let kept = trashed(hadoop(&sandbox, &["fs", "-rm", file.to_str().unwrap()]));
    assert!(kept.starts_with("/dev/shm"), "{kept:?}");
    assert_eq!(read(&kept), "mine");
    fs(&sandbox, "-expunge").ok();
    assert!(!kept.exists());
}
