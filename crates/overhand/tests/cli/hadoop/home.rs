//! The folder that serves as `HADOOP_HOME`, and what paths mean in it.

use std::os::unix::fs::symlink;

use super::{HOME, fs, with_home};
use crate::sandbox::{BINARY, Ran, Sandbox};

#[test]
fn the_home_has_links_and_a_jar_and_can_be_made_again() {
    let sandbox = with_home();
    let site = format!("{HOME}/etc/hadoop/overhand-site.xml");
    sandbox.write(&site, "<configuration/>");
    let printed = sandbox.overhand(&["hadoop-home", HOME]).ok().stdout;
    assert_eq!(printed, format!("{}\n", sandbox.path(HOME).display()));
    assert_eq!(sandbox.read(&site), "<configuration/>");
    assert_eq!(sandbox.read(&format!("{HOME}/share/hadoop/tools/lib/hadoop-streaming.jar")), "");
    let mapred = Ran::of(sandbox.command(sandbox.path(HOME).join("bin/mapred")).arg("version"));
    assert!(mapred.ok().stdout.starts_with("Hadoop 3.5.0\n"));

    sandbox.write("real/bin/hadoop", "#!/bin/sh\n");
    sandbox.overhand(&["hadoop-home", "real"]).fails_with("is another program");
    assert_eq!(sandbox.read("real/bin/hadoop"), "#!/bin/sh\n");
}

#[test]
fn hdfs_is_the_folder_that_the_nearest_setting_names() {
    let sandbox = with_home();
    let touch = |command: &mut std::process::Command, name: &str| {
        Ran::of(command.args(["fs", "-touchz", &format!("hdfs:///{name}")])).ok();
    };
    touch(sandbox.command("hadoop").env("PATH", sandbox.path(HOME).join("bin")), "on-path");
    symlink(BINARY, sandbox.path("hadoop")).unwrap();
    touch(&mut sandbox.command(sandbox.path("hadoop")), "bare");
    touch(sandbox.command(sandbox.path("hadoop")).env("HADOOP_HOME", HOME), "by-variable");
    fs(&sandbox, "-D overhand.hdfs.root=other -touchz hdfs:/given").ok();
    assert_eq!(
        fs(&sandbox, "-ls -C hdfs:///").ok().stdout,
        "hdfs:///by-variable\nhdfs:///on-path\n"
    );
    for path in [&format!("{HOME}/hdfs/on-path"), ".local/share/overhand/hdfs/bare", "other/given"]
    {
        assert!(sandbox.path(path).is_file(), "{path}");
    }
}

/// Runs a command line, such as `hdfs dfs -ls`, through the links of `home`, as the user `ann`.
fn run(sandbox: &Sandbox, home: &str, line: &str) -> Ran {
    let (link, args) = line.split_once(' ').unwrap();
    let mut command = sandbox.command(sandbox.path(home).join("bin").join(link));
    Ran::of(command.args(args.split(' ')).env("USER", "ann").env_remove("HADOOP_USER_NAME"))
}

#[test]
fn with_hdfs_a_plain_path_is_on_the_stand_in() {
    let sandbox = Sandbox::new();
    sandbox.overhand(&["hadoop-home", "--hdfs", HOME]).ok();
    let run = |line| run(&sandbox, HOME, line);
    sandbox.write("data", "b\t1\na\t2\n");
    sandbox.write("map.sh", "cat - side");
    run("hdfs dfs -mkdir /user /user/ann /shared").ok();
    run("hdfs dfs -rm -r -f data").ok();
    run("hdfs dfs -put data").ok();
    run("hdfs dfs -put data /shared/more").ok();
    run("hdfs dfs -appendToFile data logs/side").ok();
    let job = "yarn jar streaming.jar -input d*,/shared -output result -numReduceTasks 1 \
               -files map.sh -cacheFile logs/side#side -mapper map.sh";
    let log = run(job).ok().stderr;
    assert!(log.contains("Output directory: hdfs:///user/ann/result\n"), "{log}");
    assert!(!sandbox.path("result").exists());
    assert_eq!(run("hadoop fs -ls -C").ok().stdout, "data\nlogs\nresult\n");
    assert_eq!(run("hadoop fs -ls -C ../../s* /user").ok().stdout, "/shared/more\n/user/ann\n");
    run("hadoop fs -get result result").ok();
    run("hadoop fs -getmerge result merged").ok();
    assert_eq!(sandbox.read("merged"), "a\t2\n".repeat(4) + &"b\t1\n".repeat(4));
    assert_eq!(sandbox.read("result/part-00000"), sandbox.read("merged"));

    run("mapred streaming -D mapred.working.dir=/shared -input more -output out -mapper cat").ok();
    assert_eq!(run("hadoop fs -cat /shared/out/*").ok().stdout, "a\t2\nb\t1\n");
    assert_eq!(run("hadoop fs -rm data").ok().stdout, "Deleted data\n");
    run("hadoop fs -fs file:/// -test -e data").ok();
    run("hadoop fs -rm -r .").fails_with("cannot be removed");
    run("hadoop fs -rm ../../../../data").fails_with("outside hdfs:///");
    run("hadoop fs -moveFromLocal data").ok();
    assert!(!sandbox.path("data").exists());
    assert_eq!(sandbox.read(&format!("{HOME}/hdfs/user/ann/data")), "b\t1\na\t2\n");
}

#[test]
fn another_program_called_yarn_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("tools/bin/yarn", "javascript");
    assert!(sandbox.overhand(&["hadoop-home", "tools"]).ok().stderr.contains("warning: "));
    assert_eq!(sandbox.read("tools/bin/yarn"), "javascript");
}

#[test]
fn a_home_of_version_1_works_as_it_is_and_can_be_brought_up_to_date() {
    let sandbox = Sandbox::new();
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/version1/hadoop-home");
    Ran::of(sandbox.command("cp").args(["-r", stored, "old"])).ok();
    let site = "old/etc/hadoop/overhand-site.xml";
    let text = sandbox.read(site).replace("@HOME@", sandbox.path("old").to_str().unwrap());
    sandbox.write(site, &text);
    std::fs::create_dir(sandbox.path("old/bin")).unwrap();
    symlink(BINARY, sandbox.path("old/bin/hadoop")).unwrap();
    let run = |line| run(&sandbox, "old", line).ok().stdout;
    assert_eq!(run("hadoop fs -cat hdfs:///out/*"), "0\tb\t1\n4\ta\t2\n");
    run("hadoop streaming -input hdfs:///in -output local");
    assert_eq!(sandbox.read("local/part-00000"), sandbox.read("old/hdfs/out/part-00000"));

    sandbox.overhand(&["hadoop-home", "old"]).ok();
    assert_eq!(sandbox.read(site), text);
    run("hdfs dfs -test -e local");
    for options in [&["--hdfs"][..], &["--hdfs"], &[]] {
        sandbox.overhand(&[&["hadoop-home", "old"], options].concat()).ok();
        assert_eq!(run("hdfs dfs -ls -C /"), "/in\n/out\n");
    }
    assert_eq!(sandbox.read(site).matches("fs.defaultFS").count(), 1);
}
