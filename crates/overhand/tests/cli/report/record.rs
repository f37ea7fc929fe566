//! What the record holds, and what it must not.

use serde_json::{Value, json};

use super::{report, report_of, shell, with_lines};
use crate::sandbox::Sandbox;

const RECORD: &str = "out/.overhand-job.json";
const FAILED_RECORD: &str = ".out.overhand/.overhand-job.json";

fn sum(items: &Value, field: &str) -> u64 {
    items.as_array().unwrap().iter().map(|item| item[field].as_u64().unwrap()).sum()
}

#[test]
fn the_ring_and_the_merge_tree_account_for_every_record_and_run() {
    let sandbox = with_lines(6000, |n| format!("k{n}\t{:1000}", ""));
    let options =
        "-mapper cat -D io.sort.mb=1 -D io.sort.factor=3 -D mapred.min.split.size=99999999";
    let job = report_of(&sandbox, options);
    let (spills, merges) = (&job["attempts"][0]["spills"], &job["attempts"][1]["merges"]);
    let column = |items: &Value, name: &str| -> Vec<Value> {
        items.as_array().unwrap().iter().map(|item| item[name].clone()).collect()
    };
    let rings = column(spills, "ring");
    assert_eq!(sum(&json!(rings), "records"), 6000);
    assert!(rings.len() > 5 && rings[0]["next_equator"] == rings[1]["equator"]);
    assert_eq!(sum(spills, "bytes"), job["bytes"]["spilled"]);

    assert_eq!(sum(&json!(column(merges, "from_disk")), "count"), rings.len() as u64);
    let (last, passes) = merges.as_array().unwrap().split_last().unwrap();
    let inputs = column(merges, "merges");
    let mut read: Vec<_> = inputs.iter().flat_map(|it| it.as_array().unwrap()).collect();
    read.sort_by_key(|index| index.as_u64());
    assert_eq!(json!(read), json!(Vec::from_iter(0..passes.len())));
    assert_eq!(last["kind"], "Final");
    assert_eq!(sum(&json!(passes), "bytes"), job["bytes"]["merged_again"]);
    assert_eq!(job["bytes"]["written"], sandbox.read("out/part-00000").len());
}

#[test]
fn a_typed_jobs_keys_are_shown_as_it_prints_them() {
    let sandbox = with_lines(100, |n| if n < 75 { "7 8".into() } else { format!("{n} 0") });
    sandbox.overhand(&["example", "secondarysort", "in", "out"]).ok();
    let hottest = &report(&sandbox)["hot_keys"][0];
    assert_eq!((&hottest["key"], &hottest["share"]), (&json!(r"7\t8"), &json!(0.75)));
}

#[test]
fn a_failed_jobs_record_is_found_beside_the_output_until_a_run_succeeds() {
    let sandbox = with_lines(1, |_| "a".into());
    for words in ["first mishap", "second mishap"] {
        shell(&sandbox, &format!("job -mapper \"sh -c 'echo {words} >&2; exit 3'\""))
            .fails_with(words);
        let summary = sandbox.overhand(&["report", "out/"]).ok().stdout;
        assert!(summary.contains(words) && summary.contains("exit status 3"), "{summary}");
    }
    assert!(sandbox.path(FAILED_RECORD).exists());
    assert!(report_of(&sandbox, "-mapper cat")["failure"].is_null());
    assert!(!sandbox.path(".out.overhand").exists());
}

#[test]
fn no_secret_is_kept_even_if_a_script_gives_it_away() {
    let sandbox = with_lines(3, |_| "a".into());
    sandbox.write(
        "tell.sh",
        r#"all="$GIVEN $INHERITED $my_password $CHILD $1 ${2#*=} ${3#-p} $SLASHED $FOLDER $4"
        echo "said $all" >&2; echo "reporter:counter:$all,$all,1" >&2
        while read -r line; do echo "$all"; done; exit "$CODE""#,
    );
    let folder = "/proc/self";
    for (code, path) in [(1, FAILED_RECORD), (0, RECORD)] {
        let ran = shell(
            &sandbox,
            &format!(
                "export INHERITED=swordfish1 SLASHED=/swordfish9 FOLDER='{folder}' CODE={code}; \
                 job -cmdenv GIVEN=swordfish2 -D my.password=swordfish3 \
                 -D mapred.child.env=CHILD=swordfish4 -D mapred.child.java.opts=-Dkey=swordfish5 \
                 -files tell.sh -mapper 'sh tell.sh swordfish6 --key=swordfish7 -pswordfish8 tell.sh'"
            ),
        );
        let told =
            "swordfish2 swordfish1 swordfish3 swordfish4 swordfish6 swordfish7 swordfish8 /sword";
        assert!(ran.stderr.contains(told), "{ran:?}");
        let record = sandbox.read(path);
        assert!(!record.contains("swordfish") && record.contains("[hidden] [hidden]"), "{record}");
        assert!(code == 0 || record.contains(&format!("[hidden] {folder} tell.sh")), "{record}");
    }
}

#[test]
fn a_stores_key_is_hidden_on_the_terminal_too() {
    let sandbox = with_lines(1, |_| "a".into());
    let job = "job -D fs.s3a.secret.key=opensesame -mapper \"sh -c 'env | grep s3a >&2; exit 1'\"";
    let ran = shell(&sandbox, job).fails_with("fs_s3a_secret_key=[hidden]");
    assert!(!(ran.stderr + &sandbox.read(FAILED_RECORD)).contains("opensesame"));
}

#[test]
fn no_secret_is_kept_from_a_shells_text() {
    let sandbox = with_lines(1, |_| "a".into());
    sandbox.write("tell.sh", r#"echo "said $A, $2" >&2; exit 1"#);
    let job = r#"job -files tell.sh -mapper "sh -c 'A=swordfish1 sh tell.sh --key swordfish2'""#;
    shell(&sandbox, job).fails_with("said swordfish1, swordfish2");
    let record = sandbox.read(FAILED_RECORD);
    assert!(
        !record.contains("swordfish") && record.contains("said [hidden], [hidden]"),
        "{record}"
    );
}

#[test]
fn an_argument_that_is_no_secret_stays_and_the_offered_replay_runs() {
    let sandbox = with_lines(1, |_| "a".into());
    sandbox.write("sum.sh", r#"echo "error in $1 for $2, $MODE, $DB_PASSWORD" >&2; exit 7"#);
    let job = "$0 streaming -input in -output out/2024-05-01 -cmdenv MODE=production \
               -cmdenv DB_PASSWORD=open -reducer 'sh sum.sh 2024-05-01 error'";
    shell(&sandbox, job).fails_with("production, open");
    let summary = sandbox.overhand(&["report", "out/2024-05-01"]).ok().stdout;
    assert!(summary.contains("error in 2024-05-01 for error, production, [hidden]"), "{summary}");
    assert!(summary.contains("[hidden] stands for") && summary.contains("failed        number 0"));
    let replay = summary.lines().find_map(|line| line.trim().strip_prefix("overhand replay "));
    assert_eq!(shell(&sandbox, &format!("$0 replay {}", replay.unwrap())).code, Some(7));
}

#[test]
fn a_task_that_succeeds_on_retry_offers_no_replay() {
    let sandbox = with_lines(1, |_| "a".into());
    sandbox.write("flaky.sh", "cat; case $mapreduce_task_attempt_id in *_0) exit 1;; esac");
    let job = report_of(&sandbox, "-mapper 'sh flaky.sh'");
    assert!(job["attempts"][0]["error"].as_str().unwrap().ends_with("exit status 1"), "{job:#}");
}

#[test]
fn the_page_can_go_to_stdout() {
    let sandbox = with_lines(1, |_| "a".into());
    shell(&sandbox, "job -mapper cat").ok();
    assert!(sandbox.overhand(&["report", "out", "-o", "-"]).ok().stdout.starts_with("<!doctype"));
    assert!(!sandbox.path("-").exists());
    sandbox.overhand(&["report", "out", "-o", "-", "--json"]).fails_with("cannot both");
}

#[test]
fn keys_paths_and_stderr_cannot_steer_a_terminal_or_end_a_script_element() {
    const HOSTILE: &str = "\x1b[2J\u{9b}<script><!--";
    let sandbox = Sandbox::new();
    sandbox.write(&format!("in/{HOSTILE}"), format!("</script>{HOSTILE}\n").repeat(5));
    sandbox.write("fail.sh", "cat >&2; exit 1");
    let ran =
        shell(&sandbox, "job -mapper cat -files fail.sh -reducer 'sh fail.sh'").fails_with("[2J");
    let summary = sandbox.overhand(&["report", "out"]).ok().stdout;
    assert!(summary.contains(r#"100%  "</script>\x1b[2J\u{9b}<script><!--""#), "{summary}");
    let json = sandbox.overhand(&["report", "out", "--json", "-o", "page.html"]).ok().stdout;
    let page = sandbox.read("page.html");
    assert!(
        [&ran.stderr, &summary, &json, &page].iter().all(|text| !text.contains(['\x1b', '\u{9b}']))
    );
    assert_eq!(["<script", "</script", "<!--"].map(|tag| page.matches(tag).count()), [2, 2, 0]);
}

#[test]
fn a_missing_damaged_or_later_record_is_explained() {
    let sandbox = Sandbox::new();
    sandbox.overhand(&["report", "out"]).fails_with("out has no job's record");
    for (text, words) in [
        (r#"{"version":1,"id":"job","maps":{"#, "is not a job's record"),
        (r#"{"version":3,"id":7,"maps":[]}"#, "needs a later overhand"),
    ] {
        sandbox.write(RECORD, text);
        sandbox.overhand(&["report", "out"]).fails_with(words).fails_with(RECORD);
    }
}
