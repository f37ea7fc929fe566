//! CSV as people save it.

use super::{names_in, run, run_on};
use crate::sandbox::Sandbox;

const CLEAN: &str = "name,n\nb,2\n\"a\nz\",10\nc,1\n";
const SORTED: &str = "name,n\nc,1\nb,2\n\"a\nz\",10\n";

#[test]
fn each_dialect_goes_out_as_it_came_in() {
    let forms: [fn(&str) -> String; 8] = [
        |text| text.replace(',', ";"),
        |text| text.replace(',', "\t"),
        |text| text.replace(',', "|"),
        |text| text.replace(',', ", "),
        |text| text.replace('\n', "\r\n"),
        |text| text.replace('\n', "\r"),
        |text| format!("\u{feff}{text}"),
        |text| text.replace("name,n", "\" Name\",N "),
    ];
    for form in forms {
        let ran = run_on(&[("in.csv", &form(CLEAN))], "-q sort --by n:num in.csv").ok();
        assert_eq!((ran.stdout, ran.stderr), (form(SORTED), String::new()));
    }
}

#[test]
fn empty_rows_and_a_title_are_left_out() {
    for title in ["Sales\n", "Sales,\n,\n", "n\n", "Sales; all, of, 2024\n\n", "\nsep=,\n"] {
        let text = format!("{title}{}\n,\n \n", CLEAN.replace("b,2\n", "\r\nb,2\n,\n"));
        let ran = run_on(&[("in.csv", &text)], "sort --by n:num in.csv").ok();
        assert_eq!(ran.stdout, SORTED, "{title}");
        assert!(ran.stderr.contains("has a title"), "{}", ran.stderr);
        assert_eq!(run_on(&[("in.csv", &text)], "dedup in.csv").ok().stdout, CLEAN, "{title}");
    }
}

#[test]
fn a_single_column_may_hold_any_delimiter() {
    assert_eq!(
        run_on(&[("in.csv", "k\nb|1\na|2\n")], "sort --by k in.csv").ok().stdout,
        "k\na|2\nb|1\n"
    );
}

#[test]
fn a_header_with_unnamed_index_columns_is_no_title() {
    let text = ",,total\nx,1,2\ny,3,4\n";
    assert_eq!(run_on(&[("in/sub/a.csv", text)], "dedup in").ok().stdout, text);
}

#[test]
fn the_file_of_skipped_records_harms_no_other_and_never_outlives_its_run() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "k,v\n1,a\n2,b\nbroken\n");
    run(&sandbox, "dedup in.csv --skip-bad 1 --bad-file ./in.csv").fails_with("is an input");
    run(&sandbox, "dedup in.csv --skip-bad 1 --bad-file o.csv -o o.csv")
        .fails_with("is the output");
    run(&sandbox, "dedup in.csv --skip-bad 1 -o o.csv").ok();
    assert_eq!(names_in(&sandbox, ""), ["in.csv", "o.csv", "o.csv.skipped"]);
    run(&sandbox, "dedup o.csv --skip-bad 1 -o o.csv").ok();
    assert_eq!(names_in(&sandbox, ""), ["in.csv", "o.csv"]);
}

#[test]
fn utf16_becomes_utf8() {
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let sandbox = Sandbox::new();
        let text = format!("\u{feff}{}", CLEAN.replace('b', "山"));
        sandbox.write("in.csv", text.encode_utf16().flat_map(to_bytes).collect::<Vec<_>>());
        let line = "sort --by n:num in.csv -D mapreduce.input.fileinputformat.split.maxsize=8";
        assert_eq!(
            run(&sandbox, line).ok().stdout,
            format!("\u{feff}{}", SORTED.replace('b', "山"))
        );
    }
}

#[test]
fn later_files_take_the_first_ones_columns_and_delimiter() {
    let files = [("a.csv", "k,v\n2,x\n"), ("b.csv", "V;K\r\n1,5;1\r\n\"q\";3"), ("c.csv", "")];
    let ran = run_on(&files, "sort --by k:num a.csv b.csv c.csv").ok();
    assert_eq!(ran.stdout, "k,v\n1,\"1,5\"\n2,x\n3,\"q\"\n");
    run_on(&[("a.csv", "k,v\n"), ("b.csv", "k,w\n")], "sort --by k a.csv b.csv")
        .fails_with(r#"b.csv has the fields "k", "w", but the files before it have "k", "v""#);
}

#[test]
fn without_a_header_fields_are_numbered() {
    let ran =
        run_on(&[("in.tsv", "x\t2\n\"y\t1\n")], "sort --no-header --no-quotes --by 2:num in.tsv");
    assert_eq!(ran.ok().stdout, "\"y\t1\nx\t2\n");
}

#[test]
fn a_quoted_field_longer_than_any_lookahead_is_never_cut() {
    let long = format!("\"{}\"", "1,looks like a record\n".repeat(9000));
    let plain = "5,plain\n".repeat(9000);
    let text = format!("k,v\n{plain}3,{long}\n4,5\" nail\n{plain}2,x\n");
    let line = "sort --by k:num in.csv -D mapreduce.input.fileinputformat.split.maxsize=20000";
    let sorted = run_on(&[("in.csv", &text)], line).ok().stdout;
    assert!(sorted == format!("k,v\n2,x\n3,{long}\n4,5\" nail\n{plain}{plain}"));
}

#[test]
fn a_broken_record_fails_with_its_place() {
    for (record, problem) in [
        ("3,4,5", "line 4: the record has 3 fields and not 2"),
        ("\"3\"x,4", "line 4: text follows a closing quote"),
        ("3,\"4", "line 4: a quote is never closed"),
    ] {
        let text = format!("k,v\n1,\"two\nlines\"\n{record}\n6,7\n");
        run_on(&[("in.csv", &text)], "sort --by k in.csv")
            .fails_with(&format!("in.csv, {problem}"));
        let ran = run_on(&[("in.csv", &text)], "sort --by k --skip-bad 1 in.csv").ok();
        assert_eq!(ran.stdout, "k,v\n1,\"two\nlines\"\n6,7\n");
    }
}

#[test]
fn skipped_records_are_counted_for_the_whole_job_and_kept() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.csv", "k,v\n1,a\nbroken\n");
    sandbox.write("in/b.csv", "k,v\n2,b\nx,y,z\n");
    for command in ["sort --by k:num", "dedup", "shuffle --seed 1"] {
        run(&sandbox, &format!("{command} in --skip-bad 1 -o out --shards 2"))
            .fails_with("b.csv, line 3: the record has 3 fields");
        assert!(!names_in(&sandbox, "").iter().any(|name| name.starts_with("out")));
    }
    for command in ["sort --by k:num", "dedup", "shuffle --seed 1"] {
        let ran = run(&sandbox, &format!("-q {command} in --skip-bad 2 -o out.csv")).ok();
        assert!(ran.stderr.contains("skipped 2 bad records"), "{}", ran.stderr);
        assert_eq!(sandbox.read("out.csv").lines().count(), 3);
        assert_eq!(sandbox.read("out.csv.skipped"), "broken\nx,y,z\n");
        std::fs::remove_file(sandbox.path("out.csv.skipped")).unwrap();
    }
    run(&sandbox, "join --by k in/a.csv in/b.csv --skip-bad 2 --bad-file bad").ok();
    assert_eq!([sandbox.read("bad-left"), sandbox.read("bad-right")], ["broken\n", "x,y,z\n"]);
}
