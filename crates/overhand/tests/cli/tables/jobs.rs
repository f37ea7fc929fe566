//! What the table commands have by being ordinary jobs.

use super::{names_in, parts_in, run};
use crate::sandbox::Sandbox;

#[test]
fn a_key_that_is_huge_on_both_sides_spills() {
    let sandbox = Sandbox::new();
    let rights: Vec<_> = (0..6000).map(|number| format!("{number:0100}")).collect();
    sandbox.write("l.csv", "k,l\nhot,1\nz,0\nhot,2\n");
    sandbox.write("r.csv", format!("k,r\nhot,{}\nz,9\n", rights.join("\nhot,")));
    run(&sandbox, "join --by k l.csv r.csv -S 8M -o out/").ok();
    let pairs =
        [1, 2].map(|left| rights.iter().map(|it| format!("hot,{left},{it}\n")).collect::<String>());
    assert!(parts_in(&sandbox, "out") == [format!("k,l,r\n{}z,0,9\n", pairs.concat())]);
    assert!(run(&sandbox, "report out --json").ok().stdout.contains("Spilled join keys"));
}

#[test]
fn the_bytes_do_not_depend_on_memory_or_threads() {
    let sandbox = Sandbox::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let line = |id| {
        format!("{{\"k\":{},\"id\":{id},\"pad\":\"{:0200}\"}}\n", rng.u32(..9000), rng.u64(..))
    };
    sandbox.write("in.jsonl", (0..20_000).map(line).collect::<String>());
    for command in ["sort --by k", "dedup --by k", "shuffle --seed 3", "join --by k=id in.jsonl"] {
        let [small, large] = ["-S 1M --parallel 1", "-S 200M --parallel 4"].map(|limits| {
            run(&sandbox, &format!("{command} in.jsonl {limits} -o out.jsonl.zst")).ok();
            std::fs::read(sandbox.path("out.jsonl.zst")).unwrap()
        });
        assert!(small == large && small.len() > 50_000, "{command}");
    }
}

#[test]
fn a_failed_command_resumes_with_the_maps_that_it_had_done() {
    for command in ["sort --by k:num", "shuffle --seed 1"] {
        let sandbox = Sandbox::new();
        sandbox.write("in/a.csv", "k,v\n2,a\n");
        sandbox.write("in/b.csv", "k,v\nbroken\n3,c\n");
        let line = format!("{command} in -o out.csv -D overhand.resume=true --parallel 1");
        run(&sandbox, &line).fails_with("b.csv, line 2");
        sandbox.write("in/b.csv", "k,v\n1,b\n3,c\n");
        let ran = run(&sandbox, &format!("{line} -S 64M")).ok();
        assert!(ran.stderr.contains("reused 1 of 2 maps"), "{}", ran.stderr);
        assert_eq!(sandbox.read("out.csv").len(), 16);
        assert_eq!(names_in(&sandbox, ""), ["in", "out.csv"]);
    }
}

#[test]
fn a_resumed_dedup_never_reuses_a_choice_from_other_input() {
    let sandbox = Sandbox::new();
    sandbox.write("in.txt", "a\na\nb\n");
    // The second job cannot make its hidden folder.
    sandbox.write(".out.txt.overhand", "");
    let line = "dedup in.txt -o out.txt -D overhand.resume=true";
    run(&sandbox, line).fails_with(".out.txt.overhand");
    std::fs::remove_file(sandbox.path(".out.txt.overhand")).unwrap();
    sandbox.write("in.txt", "a\nb\nb\nc\n");
    run(&sandbox, line).ok();
    assert_eq!(sandbox.read("out.txt"), "a\nb\nc\n");
    assert_eq!(names_in(&sandbox, ""), ["in.txt", "out.txt"]);
}

#[test]
fn an_output_that_is_one_file_can_have_a_report() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "k\na\n");
    run(&sandbox, "sort --by k in.csv -o out.csv --report report.html").ok();
    assert!(sandbox.read("report.html").contains("Map input records"));
}
