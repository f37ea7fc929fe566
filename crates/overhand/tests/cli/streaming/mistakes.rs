//! A broken job explains itself in its first message.

use super::Desk;

#[test]
fn a_failing_mapper_shows_its_task_input_status_and_stderr() {
    let desk = Desk::with_input("1\nx\n");
    desk.write("map.py", "import sys\nfor line in sys.stdin:\n    print(int(line))\n");
    let words = ["m_000000", "in/a.txt", "0-4", "exit status 1", "Traceback", "ValueError"];
    desk.fails("-files map.py -mapper 'python3 map.py'", &words);
}

#[test]
fn a_failing_reducer_shows_its_partition_and_signal() {
    let desk = Desk::with_input("a\n");
    desk.write(
        "die.sh",
        "echo last words >&2\n[ $mapreduce_task_partition = 0 ] || kill -TERM $$\n",
    );
    let words = ["r_000001", "partition 1", "SIGTERM", "last words"];
    desk.fails("-mapper cat -reducer 'sh die.sh' -numReduceTasks 2", &words);
}

#[test]
fn only_the_end_of_a_long_stderr_is_shown() {
    let options = "-D mapreduce.map.maxattempts=1 -mapper \"sh -c 'seq 200000 >&2; exit 3'\"";
    let stderr = Desk::with_input("a\n").fails(options, &["199999\n", "exit status 3"]);
    assert!(stderr.len() < 32 << 10);
}

#[test]
fn crlf_in_a_script_is_named() {
    let desk = Desk::with_input("a\n");
    desk.write("env.py", "#!/usr/bin/env python3\r\nprint(1)\r\n");
    desk.write("direct.sh", "#!/bin/sh\r\ncat\r\n").write("plain.sh", "cat\r\n");
    desk.fails("-files env.py -mapper env.py", &["env.py", "line endings", "python3"]);
    desk.fails("-files direct.sh -mapper cat -reducer ./direct.sh", &["line endings", "/bin/sh"]);
    desk.fails("-files plain.sh -mapper 'sh plain.sh'", &["plain.sh", "line endings", "`sh`"]);
    desk.fails("-files env.py -mapper 'sh -c ./env.py'", &["line endings", "python3"]);
    assert_eq!(desk.output("-files env.py -mapper 'python3 env.py'"), "1\t\n");
}

#[test]
fn a_byte_order_mark_in_a_script_is_named() {
    let desk = Desk::with_input("a\n");
    desk.write("map.py", "\u{feff}#!/usr/bin/env python3\nprint(1)\n");
    desk.fails("-files map.py -mapper map.py", &["map.py", "byte order mark"]);
}

#[test]
fn a_missing_interpreter_is_named_before_any_work() {
    let desk = Desk::with_input("a\n");
    for (line, interpreter) in
        [("/opt/none/python2", "/opt/none/python2"), ("/usr/bin/env python9", "python9")]
    {
        desk.write("reduce.py", format!("#!{line}\n"));
        let options = "-files reduce.py -mapper \"touch $PWD/mapped\" -reducer reduce.py";
        desk.fails(options, &["reduce.py", "interpreter", interpreter]);
        assert!(!desk.path("mapped").exists());
    }
}

#[test]
fn a_script_with_no_run_bit_runs_and_is_left_as_it_was() {
    let desk = Desk::with_input("a\n");
    desk.write("job/up.sh", "#!/bin/sh\ntr a-z A-Z\n").write("job/bare", "tr a-z A-Z\n");
    for options in [
        "-files job/up.sh -mapper up.sh",
        "-files job/up.sh -mapper 'sh -c ./up.sh'",
        "-files job -mapper 'sh -c job/up.sh'",
        "-files job/bare -mapper bare",
        "-mapper job/up.sh",
    ] {
        assert_eq!(desk.output(options), "A\t\n", "{options}");
    }
    desk.shell("test ! -x job/up.sh");
}

#[test]
fn a_pipeline_runs_without_a_shell_after_a_warning() {
    let desk = Desk::with_input("a\n");
    desk.write("in/b.txt", "b\n");
    let output = desk.warns("-mapper 'echo | head -1'", &["sh -c \"echo | head -1\""]);
    assert_eq!(output, "| head -1\t\n| head -1\t\n");
    desk.fails("-mapper 'cat | head -1'", &["warning: ", "sh -c", "exit status 1"]);
}

#[test]
fn one_truncated_gzip_among_many_is_named() {
    let desk = Desk::with_input("a\n");
    desk.shell(
        "for n in 1 2 3 4 5; do seq 5000 | gzip > in/$n.gz; done; head -c 999 in/1.gz > in/4.gz",
    );
    assert!(!desk.fails("-mapper cat", &["in/4.gz"]).contains("3.gz"));
}

#[test]
fn key_specs_without_their_class_get_a_warning() {
    let desk = Desk::with_input("10\n9\n");
    let comparator = "-mapper cat -D mapreduce.partition.keycomparator.options=-n";
    assert_eq!(desk.warns(comparator, &["KeyFieldBasedComparator"]), "10\t\n9\t\n");
    desk.warns(
        "-mapper cat -D mapred.text.key.partitioner.options=-k1,1",
        &["KeyFieldBasedPartitioner"],
    );
    desk.warns("-mapper cat -D num.key.fields.for.partition=1", &["KeyFieldBasedPartitioner"]);
}

#[test]
fn a_combiner_that_breaks_the_order_fails_with_both_keys() {
    let desk = Desk::with_input("apple\npear\n");
    desk.fails(
        "-mapper cat -combiner 'sort -r' -reducer cat",
        &["combiner", "order", "apple", "pear"],
    );
}

#[test]
fn a_silent_script_times_out_and_its_group_is_ended() {
    let desk = Desk::with_input("a\n");
    desk.write("hang.sh", "sleep 600 &\necho $$ $! >> \"$1\"\nwait\n");
    let options = "-D mapred.task.timeout=500 -D mapreduce.map.maxattempts=1 -mapper \"sh hang.sh $PWD/pids\"";
    desk.fails(options, &["mapreduce.task.timeout", "hang.sh"]);
    desk.assert_scripts_end();
}

#[test]
fn a_slip_gets_the_nearest_name() {
    let desk = Desk::with_input("a\n");
    desk.fails("-D overhand.memroy=64m", &["overhand.memory"]);
    desk.fails("-maper cat", &["-mapper"]);
    desk.fails("-inputformat KeyValueTextInputFromat", &["KeyValueTextInputFormat"]);
}

#[test]
fn lossy_jobs_get_hadoops_result_and_one_warning() {
    let desk = Desk::with_input("a\n");
    let count = "-mapper cat -reducer 'wc -l' -numReduceTasks 4";
    assert_eq!(desk.warns(count, &["empty", "dropped"]), "1\t\n");
    assert_eq!(desk.warns("-io keyonlytext -mapper cat -reducer cat", &["keyonlytext"]), "0\n");
    desk.write("in/b.txt", "b\n");
    assert_eq!(desk.warns(r"-mapper 'printf x\ry'", &["carriage return"]), "x\t\nx\t\ny\t\ny\t\n");
}

#[test]
fn utf16_input_gets_hadoops_result_and_one_warning() {
    let desk = Desk::with_input(b"\xff\xfea\0\n\0");
    desk.write("in/b.txt", b"\xff\xfeb\0");
    let output = desk.warns("-mapper cat", &["UTF-16"]);
    assert_eq!(output, "\0\t\n\u{fffd}\u{fffd}a\0\t\n\u{fffd}\u{fffd}b\0\t\n");
}

#[test]
fn a_tab_that_is_spelt_out_gets_a_warning() {
    let options = r"-mapper cat -D 'stream.map.output.field.separator=\t'";
    assert_eq!(Desk::with_input("a\tb\n").warns(options, &["backslash"]), "a\tb\t\n");
}

#[test]
fn a_variable_that_is_cut_at_a_space_gets_a_warning() {
    let desk = Desk::with_input("a\n");
    desk.write("map.sh", "cat > /dev/null; echo \"$A/$b\"");
    let job = |option| format!("{option}'A=-v -x b=2' -mapper 'sh map.sh'");
    let advice = ["-cmdenv A is cut", "-D mapreduce.map.env.A="];
    assert_eq!(desk.warns(&job("-cmdenv "), &advice), "-v -x/2\t\n");
    assert_eq!(desk.output(&job("-D mapreduce.map.env.")), "-v -x b=2/\t\n");
}

#[test]
fn a_file_that_was_not_shipped_is_pointed_out() {
    let desk = Desk::with_input("a\n");
    desk.write("map.sh", "cat stop.txt\n").write("stop.txt", "");
    desk.fails("-mapper 'sh map.sh'", &["note: stop.txt", "-files"]);
}

#[test]
fn other_schemes_and_java_classes_are_refused_by_name() {
    let desk = Desk::with_input("a\n");
    for (options, name) in [
        ("-input gs://bucket/x", "gs"),
        ("-files hdfs:///x.py", "hdfs"),
        ("-fs viewfs://cluster", "viewfs"),
        ("-mapper com.example.Splitter", "com.example.Splitter"),
        ("-reducer org.apache.hadoop.mapred.lib.ChainReducer", "ChainReducer"),
        ("-outputformat com.example.Out", "com.example.Out"),
        ("-D mapred.output.key.comparator.class=com.example.Order", "com.example.Order"),
    ] {
        desk.fails(options, &[name]);
    }
}

#[test]
fn a_gzip_truncated_to_nothing_is_named() {
    let desk = Desk::with_input("a\n");
    desk.write("in/b.gz", "");
    assert_eq!(desk.warns("-mapper cat", &["in/b.gz", "truncated"]), "a\t\n");
}

#[test]
fn intermediate_data_cannot_go_in_the_output_folder() {
    let desk = Desk::with_input("a\n");
    desk.fails("-D overhand.keep.intermediate=out/kept", &["overhand.keep.intermediate"]);
    desk.fails("-D mapred.local.dir=scratch,./out", &["mapreduce.cluster.local.dir"]);
    desk.output("-D overhand.keep.intermediate=out-kept");
}
