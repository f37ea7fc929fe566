use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use overhand_job::input::{list, local_path};
use overhand_shuffle::Result;
use tempfile::{TempDir, tempdir};

use crate::support::{assert_fails, settings};

fn tree(names: &str) -> TempDir {
    let folder = tempdir().unwrap();
    for path in names.split(' ').map(|name| folder.path().join(name)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "").unwrap();
    }
    folder
}

/// The files that `inputs` name, from within `folder`.
fn names(folder: &TempDir, inputs: &[&str], given: &[(&str, &str)]) -> Result<String> {
    let mut given = settings(given);
    given.set("mapreduce.job.working.dir", folder.path().display());
    let files = list(inputs, &given, &Default::default())?;
    let names = files.iter().map(|file| file.path.strip_prefix(folder).unwrap().to_str().unwrap());
    Ok(names.collect::<Vec<_>>().join(" "))
}

#[test]
fn globs_are_hadoops() {
    let folder =
        tree("a.log b.log _c.log n1 n3 n7 n- n山 x/1 x/.crc y/2 y/_SUCCESS st*r stir r} p[1] q,r");
    for (pattern, expected) in [
        ("*.log", "a.log b.log"),
        ("**g", "a.log b.log"),
        ("*o*g*", "a.log b.log"),
        ("n?", "n- n1 n3 n7 n山"),
        ("n[1-3]", "n1 n3"),
        ("n[^1-3]", "n- n7 n山"),
        ("n[!137-]", "n山"),
        ("{y,x,x,z}", "x/1 y/2"),
        ("{x/1,{a,b}.l*}", "a.log b.log x/1"),
        ("*/*", "x/1 y/2"),
        ("st\\*r", "st*r"),
        ("st*r", "st*r stir"),
        ("r}", "r}"),
        ("_c.log", "_c.log"),
        ("p[1]", "p[1]"),
        ("q,r", "q,r"),
        ("y,{b,a}.log", "y/2 a.log b.log"),
    ] {
        assert_eq!(names(&folder, &[pattern], &[]).unwrap(), expected, "{pattern}");
    }
}

#[test]
fn the_order_is_by_argument_and_then_by_path_bytes() {
    let folder = tree("in/a/z in/a.txt in/B in/_tmp/x first");
    let got = names(&folder, &["in/B", "in", "first"], &[("mapred.input.dir.recursive", "true")]);
    assert_eq!(got.unwrap(), "in/B in/B in/a.txt in/a/z first");
}

#[test]
fn a_nested_folder_needs_a_decision() {
    let folder = tree("in/a in/nested/b");
    assert_fails(names(&folder, &["in"], &[]), &["in/nested", "input.dir.recursive=true"]);
    let skip = "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs";
    assert_eq!(names(&folder, &["in"], &[(skip, "true")]).unwrap(), "in/a");
}

#[test]
fn what_cannot_be_read_is_named() {
    let folder = tree("a links/b loop/c");
    symlink("nowhere", folder.path().join("links/broken")).unwrap();
    symlink(".", folder.path().join("loop/again")).unwrap();
    let (stars, braces) = ("*a".repeat(40) + "b", "{a,b}".repeat(40));
    fs::write(folder.path().join("a".repeat(200)), "").unwrap();
    for (input, message) in [
        ("a,missing", "missing does not exist"),
        ("*.parquet", "*.parquet matches no file"),
        ("{a", "a { is not closed"),
        ("[a", "a [ is not closed"),
        ("a,", "is empty"),
        ("links", "links/broken"),
        ("loop", "loop/again"),
        ("/dev/null", "not a regular file"),
        ("gs://bucket/key", "the scheme gs:"),
        (&stars, "matches no file"),
        (&braces, "alternatives"),
    ] {
        assert_fails(
            names(&folder, &[input], &[("mapred.input.dir.recursive", "true")]),
            &[message],
        );
    }
}

#[test]
fn file_uris_are_paths() {
    for uri in ["file:/a b%20", "file:///a b%20", "FILE://localhost/a b%20", "/a b%20"] {
        assert_eq!(local_path(uri).unwrap(), Path::new("/a b%20"));
    }
    assert_eq!(local_path("at:noon").unwrap(), Path::new("at:noon"));
    assert_fails(local_path("file://elsewhere/a"), &["the host elsewhere"]);
    assert_fails(local_path("hdfs:///a"), &["hdfs:"]);
}
