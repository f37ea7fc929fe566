//! Each finding has a job that sets it off, and near misses that do not.

use super::{report, report_of, shell, with_lines};
use crate::sandbox::Sandbox;

const NATIVE: &str = "-inputformat KeyValueTextInputFormat";

/// Asserts that the job's only finding is of this kind, and says all of `words`.
#[track_caller]
fn assert_finds(sandbox: &Sandbox, options: &str, kind: &str, words: &[&str]) {
    let findings = &report_of(sandbox, options)["findings"];
    assert!(findings[0]["kind"] == kind && findings[1].is_null(), "{findings:#}");
    for word in words {
        assert!(findings.to_string().contains(word), "no {word:?} in {findings:#}");
    }
    let summary = sandbox.overhand(&["report", "out"]).ok().stdout;
    assert!(summary.contains(findings[0]["title"].as_str().unwrap()), "{summary}");
}

#[track_caller]
fn assert_healthy(sandbox: &Sandbox, options: &str) {
    assert_eq!(report_of(sandbox, options)["findings"].to_string(), "[]", "{options}");
}

#[test]
fn a_hot_key_is_found_unless_it_is_combined_away_or_has_the_only_reducer() {
    let key = |n| if n % 5 < 3 { "hot".to_owned() } else { format!("k{}", n % 997) };
    let sandbox = with_lines(10_000, |n| format!("LongValueSum:{}\t1", key(n)));
    let four = format!("{NATIVE} -numReduceTasks 4");
    assert_finds(&sandbox, &four, "hot-key", &["LongValueSum:hot", "60%", "-combiner"]);
    assert_healthy(&sandbox, &format!("{four} -combiner uniq"));
    assert_healthy(&sandbox, NATIVE);
    assert_healthy(&with_lines(10_000, |n| format!("k{}", n % 3)), &four);
}

#[test]
fn every_hot_key_is_named() {
    let sandbox = with_lines(4000, |n| ["A", "B"][n % 2].to_owned());
    let options = format!("{NATIVE} -numReduceTasks 8");
    assert_finds(&sandbox, &options, "hot-key", &[r#"A\""#, r#"B\""#, "likewise"]);
}

#[test]
fn a_hot_value_of_the_partitioning_fields_is_found_in_any_order_of_keys() {
    let user = |n: usize| if n.is_multiple_of(2) { 7 } else { 100 + n % 499 };
    let two_fields = "-mapper cat -numReduceTasks 4 -D stream.num.map.output.key.fields=2 \
                      -partitioner KeyFieldBasedPartitioner -D mapreduce.partition.keypartitioner.options";
    for (line, spec) in [(0, "-k1,1"), (1, "-k2,2")] {
        let sandbox = with_lines(10_000, |n| {
            [format!("u{}\t{n}", user(n)), format!("{n}\tu{}", user(n / 3))][line].clone()
        });
        assert_finds(&sandbox, &format!("{two_fields}={spec}"), "hot-fields", &["u7", "Reducer "]);
        assert_healthy(&sandbox, &format!("{two_fields}=-k1,2"));
    }

    let sandbox = with_lines(10_000, |n| format!("{} {n}", user(n)));
    shell(&sandbox, "$0 example secondarysort -D mapreduce.job.reduces=4 in out").ok();
    let job = report(&sandbox);
    assert!(
        job["findings"][0]["kind"] == "hot-fields" && job["hot_groups"][0]["key"] == "7",
        "{job:#}"
    );
}

#[test]
fn an_overloaded_reducer_is_found_even_if_no_key_is_hot() {
    // Hadoop's hash of these keys is always odd.
    let sandbox = with_lines(5000, |n| format!("{0}{0}", n % 1000));
    let options = format!("{NATIVE} -numReduceTasks 2");
    assert_finds(&sandbox, &options, "uneven-partitions", &["5,000 records, and the others 0"]);
}

#[test]
fn a_script_that_is_started_too_often_is_found() {
    let sandbox = Sandbox::new();
    (0..60).for_each(|file| sandbox.write(&format!("in/{file}"), "a\n"));
    sandbox.write("load.sh", "sleep 0.03; exec cat");
    let options = "-mapper 'sh load.sh'";
    assert_finds(&sandbox, options, "script-starts", &["60 times", "CombineTextInputFormat"]);
    assert_healthy(&sandbox, &format!("{options} -inputformat CombineTextInputFormat"));

    // The same time, spent after the first read, is no start.
    sandbox.write("load.sh", "cat; sleep 0.3");
    let script = &report_of(&sandbox, &format!("{options} -D overhand.threads=20"))["scripts"][0];
    let [start_up, waited] = ["start_up", "waited"].map(|name| script[name].as_u64().unwrap());
    assert!(start_up > 0 && start_up + 200_000 < waited / 60, "{script}");
}

#[test]
fn a_combiner_is_useless_only_if_it_folds_nothing() {
    let distinct = with_lines(5000, |n| format!("k{n}"));
    assert_finds(&distinct, "-mapper cat -combiner uniq", "useless-combiner", &["5,000 (100%)"]);
    assert_healthy(&with_lines(5000, |n| format!("k{}", n % 100)), "-mapper cat -combiner uniq");
}

#[test]
fn merge_passes_are_extra_only_under_a_small_factor() {
    let sandbox = with_lines(6000, |n| format!("k{n}\t{:1000}", ""));
    let spilling = format!("{NATIVE} -D io.sort.mb=1 -D mapred.min.split.size=99999999");
    let narrow = format!("{spilling} -D io.sort.factor=2");
    assert_finds(&sandbox, &narrow, "extra-merge-passes", &["io.sort.factor` (now 2)"]);
    assert_healthy(&sandbox, &spilling);
}

#[test]
fn one_large_gzip_file_holds_up_a_job_but_two_alike_do_not() {
    let sandbox = with_lines(200_000, |n| (n % 1000).to_string());
    let options = format!("{NATIVE} -D overhand.threads=2 -numReduceTasks 0");
    assert_healthy(&sandbox, &options);
    shell(&sandbox, "gzip -1 in/0").ok();
    assert_finds(&sandbox, &options, "unsplittable-input", &["gzip", "in/0.gz", "bzip2"]);
    shell(&sandbox, "cp in/0.gz in/1.gz").ok();
    assert_healthy(&sandbox, &options);
}

#[test]
fn a_slow_script_is_named_with_its_role() {
    let sandbox = with_lines(100, |n| format!("k{n}"));
    sandbox.write("slow.sh", "sleep 3; exec cat");
    let options = "-D mapreduce.job.maps=1 -files slow.sh -mapper cat -reducer";
    assert_finds(
        &sandbox,
        &format!("{options} 'sh slow.sh'"),
        "slow-script",
        &["reducer", "slow.sh", "before it first read", "load less"],
    );
    assert_healthy(&sandbox, &format!("{options} cat"));
}
