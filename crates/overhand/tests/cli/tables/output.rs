//! Where records come from and go to.

use std::io::Read;

use overhand_formats::codec::{DecoderMemory, FileCodec, FileDecoder};

use super::{names_in, parts_in, run, run_on, run_piped};
use crate::sandbox::{BINARY, Ran, Sandbox};

fn decompress(sandbox: &Sandbox, name: &str) -> String {
    let file = std::fs::File::open(sandbox.path(name)).unwrap();
    let mut decoder = FileDecoder::open(file, "".as_ref(), DecoderMemory::up_to(1 << 28)).unwrap();
    assert_eq!(decoder.codec(), FileCodec::from_path(name));
    let mut text = String::new();
    decoder.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn the_extension_picks_the_codec_and_shards_inherit_it() {
    let sandbox = Sandbox::new();
    sandbox.write("in.jsonl", "{\"k\":2}\n{\"k\":1}\n");
    for codec in ["gz", "zst", "bz2", "xz"] {
        run(&sandbox, &format!("sort --by k in.jsonl -o out.jsonl.{codec}")).ok();
        assert_eq!(decompress(&sandbox, &format!("out.jsonl.{codec}")), "{\"k\":1}\n{\"k\":2}\n");
        run(&sandbox, &format!("dedup out.jsonl.{codec} -o {codec} --shards 2")).ok();
        assert_eq!(
            decompress(&sandbox, &format!("{codec}/part-00001.jsonl.{codec}")),
            "{\"k\":2}\n"
        );
    }
}

#[test]
fn shards_each_have_the_header_and_keep_to_their_size() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "k\n3\n1\nlonger than a shard\n2\n");
    run(&sandbox, "sort --by k in.csv -o sized --shard-size 6").ok();
    assert_eq!(parts_in(&sandbox, "sized"), ["k\n1\n2\n", "k\n3\n", "k\nlonger than a shard\n"]);
    run(&sandbox, "dedup in.csv -o counted --shards 5").ok();
    assert_eq!(
        parts_in(&sandbox, "counted"),
        ["k\n3\n", "k\n1\n", "k\nlonger than a shard\n", "k\n2\n", "k\n"]
    );
    run(&sandbox, "dedup in.csv -o counted --shards 5").fails_with("already exists");
}

#[test]
fn a_file_is_replaced_only_by_a_whole_output() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "k\nb\na\n");
    run(&sandbox, "sort --by k:num in.csv -o in.csv").fails_with("not a number");
    assert_eq!(sandbox.read("in.csv"), "k\nb\na\n");
    run(&sandbox, "sort --by k in.csv -o in.csv").ok();
    run(&sandbox, "dedup in.csv -o in.csv").ok();
    run(&sandbox, "dedup in.csv -o /dev/null").ok();
    assert_eq!(sandbox.read("in.csv"), "k\na\nb\n");
    assert_eq!(names_in(&sandbox, ""), ["in.csv"]);
}

#[test]
fn a_pipe_is_read_in_any_codec_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    let ran = run_piped(&sandbox, "dedup -T .", b"b\n\na\r\nb\n\na").ok();
    assert_eq!(ran.stdout, "b\n\na\r\na\n");
    assert!(ran.stderr.contains("dropped 2 duplicates"), "{}", ran.stderr);
    assert!(names_in(&sandbox, "").is_empty());

    run_piped(&sandbox, "sort --by k", b"k\n").fails_with("give --format");
    run_piped(&sandbox, "sort --by k -o out.csv.gz", b"k\nb\na\n").ok();
    let packed = std::fs::read(sandbox.path("out.csv.gz")).unwrap();
    let ran = run_piped(&sandbox, "sort --format csv --by k:desc /dev/stdin", &packed);
    assert_eq!(ran.ok().stdout, "k\nb\na\n");
}

#[test]
fn a_closed_standard_stream_is_an_error() {
    for redirection in ["<&-", "</dev/null >&-"] {
        let (sandbox, line) = (Sandbox::new(), format!("\"$0\" dedup {redirection}"));
        Ran::of(sandbox.command("sh").args(["-c", &line, BINARY]))
            .fails_with("the stream is closed");
    }
}

#[test]
fn a_field_that_only_the_folders_have_is_warned_of() {
    let files = [("run=1/year=2023/a.csv", "k\na\n"), ("run=1/year=2024/a.csv", "k\nb\n")];
    assert!(run_on(&files, "-q dedup run=1").ok().stderr.contains("a field \"year\""));
    assert_eq!(run_on(&files, "-q dedup run=1/year=2023").ok().stderr, "");
}

#[test]
fn results_that_are_likely_mistakes_are_warned_of() {
    let files = [
        ("n.jsonl", "{\"k\":1}\n{\"k\":2}\n"),
        ("s.jsonl", "{\"k\":\"1\"}\n{}\n{\"j\":1}\n"),
        ("q.csv", "k,v\n1,\"a\n2,b\n3,\"c\"\n4,d\n"),
    ];
    let warning = |line: &str| run_on(&files, &format!("-q {line}")).ok().stderr;
    assert!(warning("dedup --by k s.jsonl").contains("2 records have a missing or null key"));
    assert!(warning("sort --by v q.csv --skip-bad 1 -o o.csv").contains("has 3 lines"));
    for kind in ["", "--left", "--anti"] {
        assert!(
            warning(&format!("join {kind} --by k n.jsonl s.jsonl")).contains("no key is on both")
        );
        assert_eq!(warning(&format!("join {kind} --by k:num n.jsonl s.jsonl")), "");
    }
    run_on(&files, "dedup --by v:date=%Y%Z q.csv").fails_with("%z reads");
}

#[test]
fn parquet_without_its_extension_asks_for_the_format() {
    run_on(&[("000000_0", "PAR1\x15\0\x15")], "shuffle 000000_0")
        .fails_with("give --format parquet");
}

#[test]
fn empty_input_gives_empty_output() {
    let files = [("a.csv", ""), ("b.csv", "k,v\n"), ("c.csv", "k,w\n1,2\n"), ("d.jsonl", "\n")];
    for (line, expected) in [
        ("sort --by k a.csv", ""),
        ("sort --by k d.jsonl", ""),
        ("dedup b.csv", "k,v\n"),
        ("shuffle b.csv", "k,v\n"),
        ("join --by k b.csv c.csv", "k,v,w\n"),
        ("join --left --by k c.csv a.csv", "k,w\n1,2\n"),
        ("join --outer --by k a.csv c.csv", "k,w\n1,2\n"),
    ] {
        assert_eq!(run_on(&files, line).ok().stdout, expected, "{line}");
    }
}

#[test]
fn conversions_are_refused_by_name() {
    let files = [("a.csv", "k\n"), ("b.jsonl", "{\"k\":1}\n")];
    run_on(&files, "sort --by k a.csv -o out.jsonl").fails_with("cannot convert CSV to JSON Lines");
    run_on(&files, "shuffle b.jsonl -o out.parquet")
        .fails_with("cannot convert JSON Lines to Parquet");
    run_on(&files, "dedup a.csv -o out.xlsx").fails_with("cannot write a .xlsx file");
    run_on(&files, "join --by k a.csv b.jsonl").fails_with("cannot join CSV with JSON Lines");
    run_on(&files, "dedup a.csv b.jsonl").fails_with("have different formats");
}

#[test]
fn a_shuffle_without_a_seed_says_the_one_that_repeats_it() {
    let text: String = (0..50).map(|line| format!("{line}\n")).collect();
    let first = run_on(&[("in", &text)], "-q shuffle in").ok();
    let seed = first.stderr.trim().rsplit(' ').next().unwrap();
    assert_eq!(
        run_on(&[("in", &text)], &format!("shuffle --seed {seed} in")).ok().stdout,
        first.stdout
    );
}
