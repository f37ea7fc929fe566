//! Names, types and the messages about them.

use super::{run, run_on};
use crate::sandbox::Sandbox;

/// Asserts that `values`, given last first, are sorted into their order.
#[track_caller]
fn assert_order(extension: &str, arguments: &[&str], values: &[&str]) {
    let line = |value: &&str| match extension {
        "csv" => format!("0|{value}\n"),
        _ => format!("{{\"v\": {value}}}\n"),
    };
    let (sandbox, name) = (Sandbox::new(), format!("in.{extension}"));
    let header = if extension == "csv" { "id|v\n" } else { "" };
    sandbox.write(&name, header.to_owned() + &values.iter().rev().map(line).collect::<String>());
    let ran = sandbox.overhand(&[&["sort", &name, "--by"], arguments].concat()).ok();
    assert_eq!(ran.stdout, header.to_owned() + &values.iter().map(line).collect::<String>());
}

#[test]
fn numbers_keep_every_digit() {
    let big = ["9007199254740992", "9007199254740993", "1e400"];
    assert_order(
        "csv",
        &["v:num"],
        &[&["-inf", " -2", "-.5", "+1e-3"], &big[..], &["NaN", ""]].concat(),
    );
    assert_order(
        "jsonl",
        &["v"],
        &[&["false", "true", "-1.5"], &big[..], &["\"1\"", "[2]", "[2,1]", "[10]", "null"]]
            .concat(),
    );
    assert_order("jsonl", &["v:num"], &["\"9\"", "10"]);
    assert_order("jsonl", &["v:text"], &["10", "9"]);
    assert_order(
        "csv",
        &["v:num", "--decimal-comma", "--thousands", "."],
        &["2,5", "10", "1.000,5"],
    );
    assert_order("csv", &["v:num:desc", "--null", "NA"], &["2", "1", "NA"]);
}

#[test]
fn dates_compare_as_instants() {
    let iso = [
        "0999-12-31",
        "1969-12-31T23:59:59.5",
        "2024-01",
        "2024-002",
        "2024-W01-3",
        "2024-03-01T00:30+01:00",
        "20240229T234500Z",
        "2024-03-01",
        "2024-03-01 00:00:00.000000001",
        "2024-02-29 19:00:01-05",
        "2300-01-01",
    ];
    assert_order("csv", &["v:date"], &iso);
    assert_order(
        "csv",
        &["v:date=%d/%m/%Y %H:%M"],
        &["2/1/2023 9:00", "02/01/2023 10:00", "1/2/2023 0:00"],
    );
    assert_order("csv", &["v:date=%b %y:desc"], &["Feb 24", "Jan 24", "Dec 99"]);
}

#[test]
fn a_value_that_does_not_parse_names_its_place_and_the_option() {
    for (value, by, advice) in [
        ("3,14", "v:num", "with --decimal-comma"),
        ("1,234.5", "v:num", "with --thousands \",\""),
        ("1.234,5", "v:num", "with --decimal-comma --thousands \".\""),
        ("n/a", "v:num", "--null \"n/a\""),
        ("#DIV/0!", "v:num", "--null \"#DIV/0!\""),
        ("01/02/2024", "v:date", "--by 'v:date=%d/%m/%Y' or --by 'v:date=%m/%d/%Y'"),
        ("15.03.24 9:30", "v:date", "--by 'v:date=%d.%m.%y %H:%M'"),
        ("2023-02-29", "v:date", "not an ISO 8601 date"),
        ("01-02-03", "v:date", "not an ISO 8601 date"),
    ] {
        run_on(&[("in.csv", &format!("k;v\na;\nb;{value}\n"))], &format!("sort --by {by} in.csv"))
            .fails_with(&format!("in.csv, line 3: the field \"v\" is \"{value}\""))
            .fails_with(advice);
    }
}

#[test]
fn text_that_looks_numeric_warns_once() {
    let files = [("a.csv", "k,v\n9,1\n"), ("b.csv", "k,v\n10,2\n")];
    let ran = run_on(&files, "sort --by k --by v a.csv b.csv").ok();
    assert_eq!(
        (&*ran.stdout, ran.stderr.matches("looks numeric").count()),
        ("k,v\n10,2\n9,1\n", 1)
    );
    assert_eq!(run_on(&files, "sort -q --by k:text a.csv").ok().stderr, "");
}

#[test]
fn an_unknown_field_is_refused_with_the_names_that_exist() {
    let files = [
        ("in.csv", "id,ID,name\n1,2,ann\n3,4,bob\n"),
        ("in.jsonl", "{\"id\":1,\"user\":{\"name\":2}}\n"),
        ("array.json", "[\n{\"id\": 1}\n]\n"),
    ];
    run_on(&files, "sort --by nme in.csv")
        .fails_with(r#"no field "nme"; its fields are "id", "ID", "name""#);
    run_on(&files, "sort --by bob in.csv").fails_with("no field \"bob\"");
    run_on(&files, "sort --by 2 in.csv").fails_with("no field \"2\"");
    run_on(&files, "sort --by id,ID,name in.csv").fails_with("repeat --by");
    run_on(&files, "sort --by name -rn in.csv").fails_with("FIELD:desc");
    run_on(&files, "sort --by Id in.csv").fails_with("ambiguous");
    run_on(&files, "dedup --by user.id in.jsonl").fails_with(r#""id", "user", "user.name""#);
    run_on(&files, "sort --by id array.json").fails_with("array.json, line 1: expected an object");
}

#[test]
fn json_fields_are_found_nested_dotted_late_and_in_any_case() {
    let sandbox = Sandbox::new();
    let (early, late) =
        ("{\"a\":1}\n".repeat(2000), "{\"A\":{\"x\":[\"}\"],\"b\":2}}\n{\"a\":{\"\\u0062\":1}}\n");
    sandbox.write("in.jsonl", early.clone() + late);
    let swapped: String = late.split_inclusive('\n').rev().collect();
    assert!(run(&sandbox, "sort --by a.b in.jsonl").ok().stdout == swapped + &early);

    let text = "{\"a.b\":2,\"a\":{\"b\":1}}\n{\"a.b\":1,\"a\":{\"b\":2}}\n";
    let sorted = run_on(&[("in.jsonl", text)], "sort --by a.b in.jsonl").ok().stdout;
    assert!(sorted.starts_with("{\"a.b\":1"), "{sorted}");
}

#[test]
fn a_json_line_that_was_cut_short_fails_with_its_place() {
    let files = [("in.jsonl", "{\"k\":1}\n\n{\"k\":2,\"text\":\"cut sh")];
    for command in ["sort --by k", "shuffle", "dedup"] {
        run_on(&files, &format!("{command} in.jsonl"))
            .fails_with("in.jsonl, line 3: expected a closing quote");
    }
}

#[test]
fn a_json_record_that_was_cut_short_fails_though_it_ends_in_a_brace() {
    for record in [r#"{"k":7,"a":{"b":1}"#, r#"{"k":1,"x":"a}"#, r#"{"k":0,"x":"cu{"k":5,"x":"b"}"#]
    {
        let text = format!("{}\n{record}\n", r#"{"x":"\\\"\\","k":1}"#);
        run_on(&[("in.jsonl", &text)], "sort --by k in.jsonl")
            .fails_with("in.jsonl, line 2: expected");
    }
}

#[test]
fn two_json_objects_on_one_line_are_not_taken_for_one() {
    for (between, command) in [("", "shuffle"), ("\r", "sort --by k")] {
        let text = format!("{{\"k\":\"}}{{\"}}\n{{\"k\":2}}{between}{{\"k\":1}}\n");
        run_on(&[("in.jsonl", &text)], &format!("{command} in.jsonl"))
            .fails_with("in.jsonl, line 2: expected the end of the line");
    }
}

#[test]
fn a_join_keeps_both_key_fields_when_their_names_differ() {
    let files = [("l.csv", "user,name\n1,x\n"), ("r.csv", "name;id\na,b;1\nc;2\n")];
    let joined = run_on(&files, "join --outer --by user=id:num l.csv r.csv").ok().stdout;
    assert_eq!(joined, "user,name,name_right,id\n1,x,\"a,b\",1\n,,c,2\n");
}
