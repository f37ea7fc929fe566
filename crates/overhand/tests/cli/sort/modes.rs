//! `-c` and `-m`.

use super::*;

#[test]
fn a_check_names_the_first_line_out_of_order() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "a\nb\nb\na");
    for (flags, stderr) in [
        ("-c in", "sort: in:4: disorder: a\n"),
        ("-cu <in", "sort: -:3: disorder: b\n"),
        ("-C in", ""),
        ("--check=silent in", ""),
    ] {
        let ran = shell(&sandbox, &format!("sort {flags}"));
        assert_eq!((ran.code, &*ran.stdout, &*ran.stderr), (Some(1), "", stderr));
    }
    shell(&sandbox, "sort -cu /dev/null").ok();
    // It stops at the line, and does not wait for the end.
    assert_eq!(shell(&sandbox, "yes | sort -Cu").code, Some(1));
}

#[test]
fn a_check_in_parts_misses_nothing_where_they_meet() {
    let sandbox = Sandbox::new();
    let lines: Vec<_> = (0..6600).map(|n| format!("{n:04}{}", "x".repeat(995))).collect();
    sandbox.write("in", joined(&lines));
    shell(&sandbox, "sort -cu --parallel=3 in").ok();
    for at in (2199..2204).chain(4399..4404).chain([6599]) {
        let mut lines = lines.clone();
        lines.swap(at - 1, at);
        sandbox.write("in", joined(&lines));
        shell(&sandbox, "sort -c --parallel=3 in").fails_with(&format!("in:{}: disorder", at + 1));
    }
}

#[test]
fn a_thousand_files_merge_stably_with_few_descriptors_into_one_of_them() {
    let (sandbox, mut rng) = (Sandbox::new(), Rng::with_seed(2));
    let mut all = Vec::new();
    let mut files = Vec::new();
    for file in 0..1000 {
        let mut keys: Vec<_> = (0..rng.usize(..5)).map(|_| rng.u32(..300)).collect();
        keys.sort();
        let lines: Vec<_> = keys.iter().map(|key| format!("{key} {}", 1000 - file)).collect();
        files.push(joined(&lines));
        sandbox.write(&format!("in/{file:04}"), &files[file]);
        all.extend(keys.into_iter().zip(lines));
    }
    all.sort_by_key(|(key, _)| *key);
    for flags in ["-s", "-s -S1M", "-s --batch-size=7 --compress-program=x", "-u --batch-size=40"] {
        if flags.starts_with("-u") {
            all.dedup_by_key(|(key, _)| *key);
        }
        sandbox.write("in/0500", &files[500]);
        shell(&sandbox, &format!("ulimit -n 16; sort -mn {flags} -T. -o in/0500 in/*")).ok();
        assert!(sandbox.read("in/0500") == joined(all.iter().map(|(_, line)| line)), "{flags}");
        assert_eq!(sandbox.path("").read_dir().unwrap().count(), 1);
    }
}

#[test]
fn a_merge_streams_and_does_not_sort() {
    let sandbox = Sandbox::new();
    sandbox.write("a", "c\na");
    sandbox.write("b", "b\nd\n");
    assert_eq!(shell(&sandbox, "sort -m a b").ok().stdout, "b\nc\na\nd\n");
    assert_eq!(shell(&sandbox, "yes | sort -m - b | head -n 3").ok().stdout, "b\nd\ny\n");
}

#[test]
fn a_merge_does_not_read_what_it_appends_to_an_input() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "a\n".repeat(1 << 20));
    shell(&sandbox, "ulimit -f 20000; sort -m -T. in >> in").ok();
    assert_eq!(sandbox.read("in").len(), 4 << 20);
}
