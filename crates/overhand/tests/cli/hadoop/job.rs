//! Streaming jobs through the `hadoop` link.

use super::{HOME, hadoop, with_home};

/// The messages of a log, without their times and levels.
fn messages(log: &str) -> Vec<&str> {
    log.lines().map(|line| line.split_once(" mapreduce.Job: ").map_or(line, |it| it.1)).collect()
}

#[test]
fn a_job_on_hdfs_paths_logs_as_hadoop_does() {
    let sandbox = with_home();
    sandbox.write(&format!("{HOME}/hdfs/in/a"), "b\n");
    sandbox.write(&format!("{HOME}/hdfs/in/b"), "c\n");
    sandbox.write("local", "a\n");
    sandbox.write(&format!("{HOME}/hdfs/map.sh"), "echo reporter:counter:Mine,Maps,1 >&2; cat");
    let job = "jar lib/hadoop-streaming-3.5.0.jar -files hdfs:///map.sh#run.sh -D mapred.reduce.tasks=1 \
               -input hdfs:///in/{a,b} -input local -output hdfs:///out -mapper";
    let args = Vec::from_iter(job.split(' ').chain(["sh run.sh"]));
    let ran = hadoop(&sandbox, &args).ok();
    assert_eq!(ran.stdout, "");
    assert_eq!(hadoop(&sandbox, &["fs", "-cat", "hdfs:///out/*"]).ok().stdout, "a\t\nb\t\nc\t\n");

    let messages = messages(&ran.stderr);
    assert!(messages[0].starts_with("Running job: job_"), "{messages:?}");
    let real =
        format!("That is the local folder {}", sandbox.path(HOME).join("hdfs/out").display());
    for line in
        [" map 100% reduce 100%", "\tMine", "\t\tMaps=3", "Output directory: hdfs:///out", &real]
    {
        assert!(messages.contains(&line), "{line:?} is not in {messages:#?}");
    }
    assert!(ran.stderr.contains(" INFO mapreduce.Job: Counters: "));
    assert!(!ran.stderr.contains(['\x1b', '\r']) && !ran.stderr.contains("http"));
}

#[test]
fn a_failed_attempt_is_followed_by_its_scripts_stderr() {
    let sandbox = with_home();
    sandbox.write("in", "x\n");
    sandbox
        .write("fail.sh", "echo '12:00 WARN app: going down' >&2; echo 'last words' >&2; exit 3");
    let args = [
        "streaming",
        "-input",
        "in",
        "-output",
        "out",
        "-file",
        "fail.sh",
        "-mapper",
        "sh fail.sh",
    ];
    let log = hadoop(&sandbox, &args).fails_with(" ERROR mapreduce.Job: Job not successful").stderr;
    let (_, after) = log.split_once("_m_000000_0, Status : FAILED\n").unwrap();
    let (cause, _) = after.split_once(" mapreduce.Job: ").unwrap();
    assert!(
        cause.contains("12:00 WARN: app: going down") && cause.contains("last words"),
        "{cause}"
    );
}

#[test]
fn quotes_may_be_escaped_as_mrjob_escapes_them() {
    let sandbox = with_home();
    sandbox.write("in", "a b\\\nab\n");
    let steps = ["-mapper", r"sh -c 'grep -e '\''[a] b'\'' || true'", "-reducer", r"tr '\' 'x'"];
    hadoop(&sandbox, &[&["streaming", "-input", "in", "-output", "out"], &steps[..]].concat()).ok();
    assert_eq!(sandbox.read("out/part-00000"), "a bx\t\n");
}

#[test]
fn the_site_file_sets_defaults_for_jobs() {
    let sandbox = with_home();
    sandbox.write("in", "x\n");
    let property = "<property><name>mapreduce.job.reduces</name><value>3</value></property>";
    let site = format!("{HOME}/etc/hadoop/overhand-site.xml");
    sandbox.write(&site, format!("<configuration>{property}</configuration>"));
    hadoop(&sandbox, &["streaming", "-input", "in", "-output", "three"]).ok();
    hadoop(&sandbox, &["streaming", "-Dmapred.reduce.tasks=2", "-input", "in", "-output", "two"])
        .ok();
    assert!(sandbox.path("three/part-00002").exists() && !sandbox.path("two/part-00002").exists());
}

#[test]
fn java_and_other_schemes_are_refused_by_name() {
    let sandbox = with_home();
    sandbox.write("in", "x\n");
    hadoop(&sandbox, &["jar", "streaming/my.jar", "Main"])
        .fails_with("streaming/my.jar needs a JVM");
    hadoop(&sandbox, &["classpath"]).fails_with("no command `classpath`");
    let job = |rest: &[&str]| hadoop(&sandbox, &[&["streaming", "-input", "in"], rest].concat());
    job(&["-output", "viewfs://cluster:8020/out"]).fails_with("viewfs://cluster:8020/out");
    job(&["-output", "out", "-libjars", "in", "-inputformat", "com.example.Input"])
        .fails_with("com.example.Input");
    sandbox.overhand(&["streaming", "-input", "in", "-output", "hdfs:///out"]).fails_with("hdfs");
    assert!(!sandbox.path("out").exists());
}
