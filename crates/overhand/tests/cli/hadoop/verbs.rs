//! The verbs of `hadoop fs`.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};

use super::{HOME, fs, hadoop, with_files, with_home};
use crate::sandbox::{Ran, vectors};

#[test]
fn other_schemes_and_escapes_are_refused() {
    let sandbox = with_files();
    fs(&sandbox, "-mkdir -p viewfs://cluster/x").fails_with("viewfs://cluster/x");
    fs(&sandbox, "-cat gs://bucket/key").fails_with("gs:");
    fs(&sandbox, "-rm -r hdfs:///../../data").fails_with("outside hdfs:///");
    fs(&sandbox, "-rm -r hdfs:///{..,x}/{..,x}/data").fails_with("outside its file system");
    for top in ["hdfs:///", "hdfs:///x/..", ".", "data/.."] {
        fs(&sandbox, &format!("-rm -r {top}")).fails_with("cannot be removed");
    }
    assert_eq!(sandbox.read("data/a"), "one\n");
}

#[test]
fn listings_have_the_shape_that_clients_parse() {
    let sandbox = with_files();
    let file = File::open(sandbox.path("data/b é")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(86_400)).unwrap();
    fs(&sandbox, "-chmod 640 data/b*").ok();
    let mut command = sandbox.command(sandbox.path(HOME).join("bin/hadoop"));
    let listing = Ran::of(command.env("TZ", "UTC-2").args(["fs", "-ls", "data"])).ok().stdout;
    let lines = Vec::from_iter(listing.lines());
    assert_eq!(lines[0], "Found 3 items");
    assert!(lines[2].starts_with("-rw-r----- "), "{listing}");
    assert!(lines[2].ends_with(" 4 1970-01-02 02:00 data/b é"), "{listing}");
    assert!(lines[3].starts_with('d') && lines[3].ends_with(" data/deep"), "{listing}");

    let uri = format!("file://{}", sandbox.path("data").display());
    let paths = ["a", "b é", "deep", "deep/c"].map(|name| format!("{uri}/{name}\n")).concat();
    assert_eq!(fs(&sandbox, &format!("-ls -R -C {uri}")).ok().stdout, paths);
    assert_eq!(
        fs(&sandbox, "-du data").ok().stdout,
        "4  4  data/a\n4  4  data/b é\n6  6  data/deep\n"
    );
    assert_eq!(fs(&sandbox, "-du -s data").ok().stdout, "14  14  data\n");
    let count = fs(&sandbox, "-count data").ok().stdout;
    assert_eq!(Vec::from_iter(count.split_whitespace()), ["2", "3", "14", "data"]);
    assert_eq!(fs(&sandbox, "-stat data/b*").ok().stdout, "1970-01-02 00:00:00\n");
    assert_eq!(fs(&sandbox, "-stat %n,%b,%a,%F data/b*").ok().stdout, "b é,4,640,regular file\n");
    for (test, code) in
        [("-e data", 0), ("-e none", 1), ("-d data/a", 1), ("-f data/a", 0), ("-z data/a", 1)]
    {
        assert_eq!(fs(&sandbox, &format!("-test {test}")).code, Some(code), "{test}");
    }
}

#[test]
fn a_missing_path_gets_hadoops_one_line() {
    let sandbox = with_files();
    for command in ["ls", "stat", "cat", "du", "rm", "copyToLocal"] {
        let ran = fs(&sandbox, &format!("-{command} hdfs:///no/such*"));
        assert_eq!(
            ran.stderr,
            format!("{command}: `hdfs:///no/such*': No such file or directory\n")
        );
        assert_eq!(ran.code, Some(1));
    }
    assert_eq!(fs(&sandbox, "-rm -R -f -skipTrash hdfs:///none").ok().stderr, "");
    assert_eq!(fs(&sandbox, "-cat none data/a").fails_with("`none'").stdout, "one\n");
    assert_eq!(fs(&sandbox, "-frobnicate").fails_with("Unknown command").code, Some(255));
    assert_eq!(fs(&sandbox, "-mv data").fails_with("Usage: hadoop fs -mv").code, Some(255));
    fs(&sandbox, "-ls -z").fails_with("-ls: Illegal option -z\n");
}

#[test]
fn files_go_to_hdfs_and_come_back() {
    let sandbox = with_files();
    fs::set_permissions(sandbox.path("data/a"), fs::Permissions::from_mode(0o755)).unwrap();
    fs(&sandbox, "-mkdir hdfs:///in/put").fails_with("No such file");
    fs(&sandbox, "-mkdir -p hdfs:///in/put").ok();
    fs(&sandbox, "-mkdir hdfs:///in").fails_with("File exists");
    fs(&sandbox, "-put data hdfs:///in/put").ok();
    fs(&sandbox, "-mv hdfs:///in/put/data hdfs:///moved").ok();
    assert_eq!(fs(&sandbox, "-cat hdfs:///moved/{a,deep/*}").ok().stdout, "one\nthree\n");
    fs(&sandbox, "-copyToLocal hdfs:///moved/a").ok();
    assert_eq!(sandbox.path("a").metadata().unwrap().permissions().mode() & 0o777, 0o755);
    fs(&sandbox, "-getmerge -nl hdfs:///moved merged").ok();
    assert_eq!(sandbox.read("merged"), "one\n\ntwo\n\n");

    let mut put = sandbox.command(sandbox.path(HOME).join("bin/hadoop"));
    put.args(["fs", "-put", "-", "hdfs:///piped"]).stdin(File::open(sandbox.path("a")).unwrap());
    Ran::of(&mut put).ok();
    assert_eq!(sandbox.read(&format!("{HOME}/hdfs/piped")), "one\n");
    fs(&sandbox, "-rm hdfs:///moved").fails_with("Is a directory");
    assert_eq!(
        fs(&sandbox, "-rm -r hdfs:///{in,moved}").ok().stdout,
        "Deleted hdfs:///in\nDeleted hdfs:///moved\n"
    );
    assert_eq!(fs(&sandbox, "-ls -C hdfs:///").ok().stdout, "hdfs:///piped\n");
}

#[test]
fn nothing_is_replaced_or_removed_unasked() {
    let sandbox = with_files();
    for command in ["-put", "-get", "-cp", "-mv"] {
        fs(&sandbox, &format!("{command} data/deep/c data/a")).fails_with("`data/a': File exists");
    }
    fs(&sandbox, "-touchz data/a").fails_with("Not a zero-length file");
    fs(&sandbox, "-cp data/a data/deep/c new").fails_with("`new': No such file");
    fs(&sandbox, "-cp data data/deep").fails_with("is a subdirectory of itself");
    symlink("data", sandbox.path("link")).unwrap();
    fs(&sandbox, "-rm -r link/").ok();
    fs(&sandbox, "-cp -f data/a data/a").ok();
    assert_eq!(sandbox.read("data/a"), "one\n");
    fs(&sandbox, "-cp -f data/deep/c data/a").ok();
    assert_eq!(sandbox.read("data/a"), "three\n");
}

#[test]
fn a_folder_moves_to_another_file_system() {
    let (sandbox, elsewhere) = (with_files(), tempfile::tempdir_in("/dev/shm").unwrap());
    fs(&sandbox, &format!("-mv data {}", elsewhere.path().display())).ok();
    assert_eq!(fs::read(elsewhere.path().join("data/deep/c")).unwrap(), b"three\n");
    assert!(elsewhere.path().join("data/.overhand-job.json").exists());
    assert_eq!(elsewhere.path().read_dir().unwrap().count(), 1);
    assert!(!sandbox.path("data").exists());
}

#[test]
fn sizes_and_orders_are_hadoops() {
    let sandbox = with_home();
    for (name, len) in [("d/a", 3), ("d/b", 1536), ("d/c", 1_048_570), ("d/sub/e", 2048)] {
        sandbox.write(name, vec![0; len]);
    }
    let out = |words| fs(&sandbox, words).ok().stdout;
    let table = "3      3      d/a\n1.5 K  1.5 K  d/b\n1.0 M  1.0 M  d/c\n2 K    2 K    d/sub\n";
    assert_eq!(out("-du -h ./d/"), table);
    let header = "   DIR_COUNT   FILE_COUNT       CONTENT_SIZE PATHNAME\n";
    let counts = "           2            4              1.0 M d\n";
    assert_eq!(out("-count -v -h d"), format!("{header}{counts}"));
    out("-touch -t 20010203:040506 d/b");
    let owner = out("-stat %u_%g d/b").trim().replace('_', " ");
    let line = format!("   1 {owner}      1.5 K 2001-02-03 04:05 d/b\n");
    assert_eq!(out("-ls -h d/b")[10..], line);
    assert_eq!(out("-ls -C -S d"), "d/c\nd/b\nd/a\nd/sub\n");
    assert!(out("-ls -C -t -r d").starts_with("d/b\n"));
    assert_eq!(
        out("-setrep -w 2 d/sub"),
        "Replication 2 set: d/sub/e\nWaiting for d/sub/e ... done\n"
    );
    for mistake in ["-setrep 0 d", "-touch -t 2020 d/a", "-test d", "-head d/a d/b", "-tail -s"] {
        assert_eq!(fs(&sandbox, mistake).code, Some(255), "{mistake}");
    }
}

#[test]
fn text_decodes_codecs_and_sequence_files() {
    let sandbox = with_home();
    let text = |path: &std::path::Path| hadoop(&sandbox, &["fs", "-text", path.to_str().unwrap()]);
    let sample = text(&vectors().join("codec/sample.txt")).ok().stdout;
    assert!(sample.len() > 100);
    for codec in ["gz", "bz2", "deflate", "lz4", "snappy"] {
        assert!(text(&vectors().join(format!("codec/sample.txt.{codec}"))).ok().stdout == sample);
    }
    let gzip = fs::read(vectors().join("codec/sample.txt.gz")).unwrap();
    sandbox.write("000000_0", &gzip);
    assert!(fs(&sandbox, "-text 000000_0").ok().stdout == sample);
    sandbox.write("cut.gz", &gzip[..gzip.len() / 2]);
    fs(&sandbox, "-text cut.gz").fails_with("text: `cut.gz': ");

    sandbox.write("in", "SEQUENCE\t1\n");
    assert_eq!(fs(&sandbox, "-text in").ok().stdout, "SEQUENCE\t1\n");
    let job = "streaming -input in -output out -outputformat SequenceFileOutputFormat \
               -D mapred.output.compress=true";
    hadoop(&sandbox, &Vec::from_iter(job.split(' '))).ok();
    assert_eq!(fs(&sandbox, "-text out/*").ok().stdout, "0\tSEQUENCE\t1\n");
}

#[test]
fn head_and_tail_print_a_kibibyte() {
    let sandbox = with_files();
    let text = String::from_iter((0..1000).map(|number| format!("{number}\n")));
    sandbox.write("long", &text);
    assert_eq!(fs(&sandbox, "-head long").ok().stdout, text[..1024]);
    assert_eq!(fs(&sandbox, "-tail long").ok().stdout, text[text.len() - 1024..]);
    assert_eq!(fs(&sandbox, "-tail data/a").ok().stdout, "one\n");
    fs(&sandbox, "-head data").fails_with("head: `data': Is a directory\n");
}

#[test]
fn appending_adds_all_of_its_sources_or_none() {
    let sandbox = with_files();
    fs(&sandbox, "-appendToFile data/a hdfs:///log").ok();
    fs(&sandbox, "-appendToFile data/deep/c data/a hdfs:///log").ok();
    fs(&sandbox, "-appendToFile data/a none hdfs:///log").fails_with("`none': No such");
    fs(&sandbox, "-appendToFile data/a data/deep hdfs:///log").fails_with("Is a directory");
    assert_eq!(fs(&sandbox, "-cat hdfs:///log").ok().stdout, "one\nthree\none\n");
    fs(&sandbox, "-appendToFile data/a ./data/a").fails_with("to itself");
    assert_eq!(sandbox.read("data/a"), "one\n");
}

#[test]
fn rmdir_removes_only_empty_folders() {
    let sandbox = with_files();
    fs(&sandbox, "-rmdir data").fails_with("rmdir: `data': Directory is not empty\n");
    fs(&sandbox, "-rmdir data/a").fails_with("Is not a directory");
    fs(&sandbox, "-rmdir --ignore-fail-on-non-empty data").ok();
    assert_eq!(sandbox.read("data/.overhand-job.json"), "{}");
    fs(&sandbox, "-rm -r data/*").ok();
    fs(&sandbox, "-rmdir data").ok();
    assert!(!sandbox.path("data").exists());
}

#[test]
fn a_copy_onto_itself_succeeds_and_changes_nothing() {
    let sandbox = with_files();
    sandbox.write("here", "mine");
    let before = fs(&sandbox, "-ls -R data here").ok().stdout;
    for words in [
        "-put here",
        "-put data",
        "-get data/ data/",
        "-cp data/* data",
        "-moveFromLocal here here",
    ] {
        assert_eq!(fs(&sandbox, words).ok().stderr, "");
    }
    assert_eq!(fs(&sandbox, "-ls -R data here").ok().stdout, before);
    assert_eq!(fs(&sandbox, "-getmerge data /dev/stdout").ok().stdout, "one\ntwo\n");
}

#[test]
fn messages_show_invisible_arguments() {
    let sandbox = with_home();
    hadoop(&sandbox, &[" "]).fails_with(r#"" ""#);
    hadoop(&sandbox, &["jar", " ", "streaming.jar"]).fails_with(r#"" ""#);
    hadoop(&sandbox, &["fs", " ", "-ls"]).fails_with(r#"" ": Unknown command"#);
    hadoop(&sandbox, &["fs", "-ls", "data\r"]).fails_with(r"`data\r': No such");
}
