//! `overhand streaming --check`

use std::fs;

use crate::sandbox::{Ran, Sandbox};

const SCORES: &str = "ann\t1\nbob\t7\nann\t2\ncat\t4\nbob\t5\nann\t9\ndan\t3\nbob\t6\nann\t4\n";

/// An awk program that does `step` for each value of a key, and then prints `result`.
fn per_key(step: &str, result: &str) -> String {
    format!(
        r#"function end() {{ if (n) print key "\t" {result}; n = sum = count = 0 }}
           $1 != key {{ end(); key = $1 }} {{ n++; {step} }} END {{ end() }}"#
    )
}

/// Checks a job whose steps are awk programs.
fn check(input: &str, steps: &[(&str, &str)], options: &[&str]) -> Ran {
    check_for("--check", input, steps, options)
}

fn check_for(flag: &str, input: &str, steps: &[(&str, &str)], options: &[&str]) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("in", input);
    let mut args = ["streaming", flag, "-input", "in", "-output", "out"].map(String::from).to_vec();
    for (step, program) in steps {
        sandbox.write(step, program);
        args.extend([format!("-{step}"), format!("awk -f {step}")]);
    }
    let args: Vec<_> = args.iter().map(String::as_str).chain(options.iter().copied()).collect();
    let ran = sandbox.overhand(&args);
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), steps.len() + 1, "it wrote output");
    ran
}

fn reducing(program: &str, options: &[&str]) -> Ran {
    check(SCORES, &[("mapper", "1"), ("reducer", program)], options)
}

/// Asserts that `fault` is the only one, and that the report has the `evidence`.
#[track_caller]
fn assert_finds(ran: Ran, fault: &str, evidence: &[&str]) {
    let ran = ran.fails_with(fault);
    let failed: Vec<_> = ran.stdout.lines().filter(|line| line.starts_with("FAILED")).collect();
    assert!(matches!(failed[..], [line] if line.ends_with(fault)), "{}", ran.stdout);
    assert!(evidence.iter().all(|words| ran.stdout.contains(words)), "{}", ran.stdout);
}

#[test]
fn a_word_count_passes_every_check() {
    let (words, sum) =
        (r#"{ for (i = 1; i <= NF; i++) print $i "\t1" }"#, per_key("sum += $2", "sum"));
    let steps = [("mapper", words), ("combiner", &sum), ("reducer", &sum)];
    let ran = check("a b a\nc a\nb d e\na\n", &steps, &["-numReduceTasks", "4"]).ok();
    assert_eq!(ran.stdout.lines().filter(|line| line.starts_with("ok")).count(), 5, "{ran:?}");
}

#[test]
fn a_combiner_that_averages_is_caught() {
    let mean = per_key("sum += $2", "sum / n");
    let ran = check(SCORES, &[("mapper", "1"), ("combiner", &mean), ("reducer", &mean)], &[]);
    assert_finds(ran, "how often the combiner runs", &["For the key \"", "when it runs once"]);

    let (partial, mean) = ("sum += $2; count += $3", "sum / count");
    let (combiner, reducer) = (per_key(partial, r#"sum "\t" count"#), per_key(partial, mean));
    let mapper = r#"{ print $0 "\t1" }"#;
    check(SCORES, &[("mapper", mapper), ("combiner", &combiner), ("reducer", &reducer)], &[]).ok();
}

#[test]
fn a_combiner_that_must_run_at_most_once_or_at_least_once_is_caught() {
    let (count, sum) = (per_key("", "n"), per_key("sum += $2", "sum"));
    let steps = [("mapper", r#"{ print $1 "\t1" }"#), ("combiner", &count), ("reducer", &sum)];
    let evidence = [r#"never runs: "ann\t4""#, r#"runs twice: "ann\t2""#];
    assert_finds(check(SCORES, &steps, &[]), "how often the combiner runs", &evidence);

    let (mark, needs_mark) = (r#"{ print $0 "!" }"#, "!/!/ { exit 1 }");
    let ran = check(SCORES, &[("mapper", "1"), ("combiner", mark), ("reducer", needs_mark)], &[]);
    assert_finds(ran, "how often the combiner runs", &["fails when it never runs"]);
}

#[test]
fn a_reducer_that_relies_on_the_order_of_values_is_caught() {
    let last = per_key("last = $2", "last");
    let evidence = [r#"input order: "ann\t4""#, r#"reverse order: "ann\t1""#];
    assert_finds(reducing(&last, &[]), "the order of a key's values", &evidence);
    reducing("1", &[]).ok();
}

#[test]
fn our_own_promises_cover_the_order_of_values_and_one_reducer_but_no_more() {
    let last = per_key("last = $2", "last");
    let for_hadoop = reducing(&last, &[]).fails_with("on Hadoop, though not on overhand,");
    assert!(for_hadoop.stdout.contains("--check=overhand"), "{for_hadoop:?}");
    let ours = |steps: &[(&str, &str)]| check_for("--check=overhand", SCORES, steps, &[]);
    let verdict = ours(&[("mapper", "1"), ("reducer", &last)]).ok().stdout;
    assert!(verdict.contains("note     the result depends on the order"), "{verdict}");
    assert!(verdict.contains("what overhand promises"), "{verdict}");
    ours(&[("mapper", "1"), ("reducer", "END { print NR }")]).ok();

    let mean = per_key("sum += $2", "sum / n");
    let ran = ours(&[("mapper", "1"), ("combiner", &mean), ("reducer", &mean)]);
    assert_finds(ran.fails_with("even on overhand"), "how often the combiner runs", &[]);
    check_for("--check=spark", SCORES, &[], &[]).fails_with("hadoop or overhand");
}

#[test]
fn a_secondary_sort_needs_its_partitioner() {
    let last = per_key("last = $2", "last");
    let sorted = ["-Dstream.num.map.output.key.fields=2", "-Dmapreduce.job.reduces=2"];
    assert_finds(reducing(&last, &sorted), "the number of reducers", &["ann"]);
    let by_name = ["-partitioner=KeyFieldBasedPartitioner", "-Dnum.key.fields.for.partition=1"];
    reducing(&last, &[sorted, by_name].concat()).ok();
}

#[test]
fn a_grand_total_must_ask_for_one_reducer() {
    let total = r#"END { print "total\t" NR }"#;
    assert_finds(reducing(total, &[]), "the number of reducers", &[r#"1 reducer: "total\t9""#]);
    let verdict = reducing(total, &["-numReduceTasks", "1"]).ok().stdout;
    let note = "note     the result depends on the number of reducers";
    assert!(verdict.contains(note) && verdict.contains("with 2 reducers: "), "{verdict}");
}

#[test]
fn a_job_with_one_reducer_is_tried_with_several() {
    let verdict = reducing(&per_key("sum += $2", "sum"), &["-numReduceTasks", "1"]).ok().stdout;
    assert!(verdict.contains("ok       the number of reducers"), "{verdict}");
}

#[test]
fn a_mapper_that_skips_a_header_must_know_where_its_split_starts() {
    let map_only =
        |mapper, option| check(SCORES, &[("mapper", mapper)], &["-reducer=NONE", option]);
    assert_finds(map_only("NR > 1", "-Dx=y"), "how the input is split", &[r#"the key "bob""#]);
    map_only(r#"NR > 1 || ENVIRON["map_input_start"] > 0"#, "-Dx=y").ok();
    map_only("NR > 1", "-Dmapreduce.input.fileinputformat.split.minsize=9223372036854775807").ok();
    map_only("NR > 1", "-inputformat=NLineInputFormat").ok();
}

#[test]
fn a_mapper_may_add_up_before_it_prints() {
    let mapper =
        r#"{ sum[$1] += $2 / 10 } END { for (key in sum) printf "%s\t%.17g\n", key, sum[key] }"#;
    let reducer = per_key("sum += $2", r#"sprintf("%.17g", sum)"#);
    check(SCORES, &[("mapper", mapper), ("reducer", &reducer)], &[]).ok();
}

#[test]
fn a_job_that_differs_from_run_to_run_is_caught() {
    let ran = check(SCORES, &[], &["-mapper", "sh -c 'cat; echo $$'"]);
    assert_finds(ran, "chance or the time", &["in a second run"]);
}

#[test]
fn a_large_input_is_sampled_from_end_to_end() {
    let line = |n| format!("{}\t{n}\t{:500}\n", if n < 17_000 { "early" } else { "late" }, "");
    let input: String = (0..20_000).map(line).collect();
    let ran =
        check(&input, &[("mapper", "/late/"), ("reducer", &per_key("last = $2", "last"))], &[]);
    assert_finds(ran, "the order of a key's values", &["a sample of the input", "late"]);
}

#[test]
fn a_job_that_fails_anyway_is_an_error_with_no_replay() {
    let ran = reducing(r#"{ print "oops" > "/dev/stderr"; exit 2 }"#, &[]).fails_with("oops");
    assert!(ran.stdout.is_empty() && !ran.stderr.contains("replay"), "{ran:?}");
}
