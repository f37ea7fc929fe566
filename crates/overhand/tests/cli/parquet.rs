//! Parquet through the commands, and tables as streaming's input.

use std::fs;

use crate::sandbox::{Sandbox, vectors};

/// Cuts the file into its six row groups.
const SMALL_SPLITS: &str = "-D mapreduce.input.fileinputformat.split.maxsize=100";

fn with_events() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("events.parquet", fs::read(vectors().join("../tables/events.parquet")).unwrap());
    sandbox
}

fn run(sandbox: &Sandbox, line: &str) -> String {
    sandbox.overhand(&line.split_whitespace().collect::<Vec<_>>()).ok().stdout
}

fn user(n: usize) -> Option<usize> {
    (!n.is_multiple_of(50)).then_some(n * 7 % 10)
}

/// Row `n` of the file, as `tests/tables/make_events.py` made it.
fn event(n: usize) -> String {
    let user = user(n).map_or("null".to_owned(), |id| format!(r#"{{"id":{id}}}"#));
    format!("{{\"n\":{n},\"user\":{user},\"tags\":[{}]}}\n", vec![r#""é\n""#; n % 3].join(","))
}

#[test]
fn a_sort_gives_the_same_file_whatever_the_splits_threads_and_memory() {
    let sandbox = with_events();
    run(&sandbox, "sort --by user.id events.parquet -o one.parquet --parallel 1 -S 32M");
    run(
        &sandbox,
        &format!("sort --by user.id events.parquet -o two.parquet --parallel 3 {SMALL_SPLITS}"),
    );
    let [one, two] =
        ["one.parquet", "two.parquet"].map(|name| fs::read(sandbox.path(name)).unwrap());
    assert!(one == two);

    let mut order: Vec<_> = (0..600).collect();
    order.sort_by_key(|&n| user(n).unwrap_or(usize::MAX));
    assert_eq!(
        run(&sandbox, "dedup one.parquet --to jsonl"),
        order.into_iter().map(event).collect::<String>()
    );
}

#[test]
fn a_script_gets_each_parquet_row_as_an_object() {
    let sandbox = with_events();
    let job = "streaming -inputformat parquet -input events.parquet -output out -mapper cat";
    run(&sandbox, &format!("{job} -numReduceTasks 0 -D mapreduce.job.maps=20"));
    let parts: String = (0..6).map(|part| sandbox.read(&format!("out/part-0000{part}"))).collect();
    assert_eq!(parts.replace("\t\n", "\n"), (0..600).map(event).collect::<String>());
}

#[test]
fn a_script_gets_each_csv_record_by_its_own_files_header() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.csv", "\u{feff}id;note;id\r\n1;\"two\nlines\t\"\"x\"\"\";\r\n;;\r\n");
    sandbox.write("in/b.csv", "name\n\"a,b\"");
    sandbox.write("in/c.csv", "");
    run(&sandbox, "streaming -inputformat CSV -input in -output out -mapper cat -reducer cat");
    let expected = [r#"{"id":"1","note":"two\nlines\t\"x\"","id_2":""}"#, r#"{"name":"a,b"}"#];
    assert!(sandbox.read("out/part-00000").lines().map(str::trim_end).eq(expected));
}

#[test]
fn streaming_names_a_file_that_is_not_the_table_it_should_be() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "a,b\n1,2\n3,4\n5,6,7\n");
    for (format, cause) in
        [("csv", "in.csv, line 4: the record has 3 fields"), ("parquet", "in.csv as Parquet")]
    {
        let job = [
            "streaming",
            "-inputformat",
            format,
            "-input",
            "in.csv",
            "-output",
            "out",
            "-mapper",
            "cat",
        ];
        sandbox.overhand(&job).fails_with(cause);
        assert!(!sandbox.path("out").exists());
    }
}
