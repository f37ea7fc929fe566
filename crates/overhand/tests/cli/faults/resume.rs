//! `overhand.resume`: what is reused, and what is not.

use super::*;

const JOB: &str = "-D overhand.resume=true -numReduceTasks 2 -files table,reduce.sh \
    -mapper 'sh map.sh' -reducer 'sh reduce.sh'";
const REDUCE: &str =
    "[ $mapreduce_task_partition = 1 ] && [ -e \"$HOME/broken\" ] && exit 1; cat\n";

/// Fails the job in its last reducer, makes the `change`, and runs it with `more` options.
fn resumed(change: impl Fn(&Sandbox), more: &str) -> (Ran, String) {
    let sandbox = Sandbox::new();
    for (name, text) in [
        ("in/a", "a\t1\n"),
        ("in/b", "b\t2\n"),
        ("table", "t\t3\n"),
        ("map.sh", "cat - table\n"),
        ("reduce.sh", REDUCE),
        ("broken", ""),
    ] {
        sandbox.write(name, text);
    }
    sandbox.job(&format!("{JOB} -D overhand.threads=1")).fails_with("nothing to reuse");
    fs::remove_file(sandbox.path("broken")).unwrap();
    change(&sandbox);
    let ran = sandbox.job(&format!("{JOB} {more}")).ok();
    sandbox.assert_nothing_is_left();
    (ran, sorted(&sandbox.take_output()))
}

#[track_caller]
fn assert_reuse((ran, _): &(Ran, String), [maps, reducers]: [u64; 2], reason: &str) {
    let launched = ["Launched map tasks", "Launched reduce tasks"].map(|name| counter(ran, name));
    assert_eq!(launched, [2 - maps, 2 - reducers], "{}", ran.stderr);
    let summary = format!("reused {maps} of 2 maps and {reducers} of 2 reducers");
    assert!(ran.stderr.contains(&summary) && ran.stderr.contains(reason), "{}", ran.stderr);
    assert_eq!(counter(ran, "Map input records"), 2);
}

#[test]
fn threads_memory_and_saving_a_script_again_do_not_matter() {
    let save_again = |sandbox: &Sandbox| sandbox.write("map.sh", sandbox.read("map.sh"));
    let job = resumed(save_again, "-D overhand.threads=3 -D overhand.memory=40m");
    assert_reuse(&job, [2, 1], "");
    assert_eq!(job.1, "a\t1\nb\t2\nt\t3\nt\t3\n");
}

#[test]
fn fixing_the_reducer_keeps_the_maps() {
    let job = resumed(|sandbox| sandbox.write("reduce.sh", "uniq\n"), "");
    assert_reuse(&job, [2, 0], "reduce.sh has changed");
    assert_eq!(job.1, "a\t1\nb\t2\nt\t3\n");
}

#[test]
fn whatever_a_map_depends_on_runs_it_again() {
    let job = resumed(|sandbox| sandbox.write("map.sh", "cat\n"), "");
    assert_reuse(&job, [0, 0], "map.sh has changed");
    let job = resumed(|sandbox| sandbox.write("table", "t\t4\n"), "");
    assert_reuse(&job, [0, 0], "table has changed");
    assert_reuse(&resumed(|_| (), "-D my.own=1"), [0, 0], "my.own has changed");
    assert_reuse(&resumed(|_| (), "-cmdenv A=1"), [0, 0], "stream.addenvironment has changed");
}

#[test]
fn a_changed_input_is_noticed_even_with_its_size_and_time_put_back() {
    let forge = |sandbox: &Sandbox| {
        let modified = fs::metadata(sandbox.path("in/b")).unwrap().modified().unwrap();
        sandbox.write("in/b", "b\t9\n");
        fs::File::open(sandbox.path("in/b")).unwrap().set_modified(modified).unwrap();
    };
    let job = resumed(forge, "");
    assert_reuse(&job, [1, 0], "in/b has changed");
    assert_eq!(job.1, "a\t1\nb\t9\nt\t3\nt\t3\n");
}

#[test]
fn a_job_that_is_killed_again_and_again_ends_with_the_same_bytes() {
    let sandbox = Sandbox::new();
    (0..8).for_each(|n| {
        sandbox.write(&format!("in/{n}"), shuffled_lines(n * 500..n * 500 + 1500, 100))
    });
    let options = "-D overhand.resume=true -D overhand.threads=2 -D mapreduce.task.io.sort.mb=1 \
                   -D mapreduce.map.sort.spill.percent=0.05 -numReduceTasks 4 -mapper cat -reducer 'uniq -c'";
    let started = Instant::now();
    sandbox.job(options).ok();
    let (whole, expected) = (started.elapsed(), sandbox.take_output());
    let (mut rng, mut kills) = (fastrand::Rng::with_seed(5), 0);
    while kills < 25 {
        let mut job = sandbox.start_job(options);
        std::thread::sleep(whole.mul_f32(rng.f32() / 2.0));
        job.kill().unwrap();
        job.wait().unwrap();
        kills += 1;
        if sandbox.path("out").exists() {
            assert!(sandbox.take_output() == expected);
        }
    }
    sandbox.job(options).ok();
    assert!(sandbox.take_output() == expected);
    sandbox.assert_nothing_is_left();
}

#[test]
fn a_mistaken_run_in_between_costs_no_kept_work() {
    let mistype = |sandbox: &Sandbox| {
        sandbox.write("map.sh", "cat --typo\n");
        sandbox.job(JOB).fails_with("map.sh has changed");
        sandbox.write("map.sh", "cat - table\n");
    };
    assert_reuse(&resumed(mistype, ""), [2, 1], "");
}

/// Fails a job of two maps in its reducer, makes the `change`, and runs it with a sound reducer.
fn with_mapper(mapper: &str, files: &[(&str, &str)], change: impl Fn(&Sandbox)) -> (Ran, String) {
    let sandbox = Sandbox::new();
    let always = [("in/a", "a\n"), ("in/b", "b\n"), ("bad.sh", "exit 1"), ("good.sh", "cat")];
    always.iter().chain(files).for_each(|(name, text)| sandbox.write(name, text));
    let job = |reducer| {
        let options = "-D overhand.resume=true -D overhand.threads=1 -files bad.sh,good.sh";
        sandbox.job(&format!("{options} -mapper {mapper} -reducer 'sh {reducer}'"))
    };
    job("bad.sh").fails_with("reduce task");
    change(&sandbox);
    (job("good.sh").ok(), sandbox.take_output())
}

#[test]
fn naming_another_shipped_reducer_keeps_the_maps() {
    let (ran, _) = with_mapper("cat", &[], |_| ());
    assert!(ran.stderr.contains("reused 2 of 2 maps"), "{}", ran.stderr);
}

#[test]
fn a_script_that_was_edited_under_the_job_and_put_back_runs_again() {
    let script = "sed s/^/good/; echo 'sed s/^/bad/' > \"$HOME/map.sh\"; exit\n";
    let put_back = |sandbox: &Sandbox| sandbox.write("map.sh", script);
    let (ran, _) = with_mapper("'sh map.sh'", &[("map.sh", script)], put_back);
    assert!(ran.stderr.contains("reused 0 of 2 maps"), "{}", ran.stderr);
    assert!(ran.stderr.contains("map.sh was edited while the job ran"), "{}", ran.stderr);
}

#[test]
fn a_file_is_watched_however_the_command_names_it() {
    for (mapper, file) in [
        ("'sh -c cat pkg'", "pkg/__main__.py"),
        ("\"sh -c cat --table=$HOME/day=1/t\"", "day=1/t"),
        ("\"sh -c cat $HOME/s,$HOME/t\"", "t"),
        (r#""sh -c 'cat - \"$HOME/my dir/t\"'""#, "my dir/t"),
        ("\"sh -c 'cat - ~/t'\"", "t"),
    ] {
        let (ran, _) = with_mapper(mapper, &[(file, "1\n")], |sandbox| sandbox.write(file, "2\n"));
        assert!(ran.stderr.contains("reused 0 of 2 maps"), "{mapper}: {}", ran.stderr);
    }
}

#[test]
fn what_a_script_may_import_counts_as_part_of_it() {
    let print = |module: &str| format!("import {module}\nprint({module}.VALUE)\n");
    for (mapper, script, text, imported) in [
        ("'python3 -B m.py'", "m.py", print("common"), "common.py"),
        ("'python3 -B job/m.py'", "job/m.py", print("pkg.inner"), "job/pkg/inner.py"),
        ("m", "m", format!("#!/usr/bin/env -S python3 -B\n{}", print("lib")), "lib/__init__.py"),
        (
            "\"sh -c 'cd $HOME/job && python3 -B m.py'\"",
            "job/m.py",
            print("common"),
            "job/common.py",
        ),
        (
            "'python3 -B -m m' -cmdenv PYTHONPATH=$HOME/job",
            "job/m.py",
            print("common"),
            "job/common.py",
        ),
        ("'sh m.sh'", "m.sh", ". \"$HOME/lib/a.sh\"; echo $VALUE".to_owned(), "lib/a.sh"),
    ] {
        let edit = |sandbox: &Sandbox| sandbox.write(imported, "VALUE='newer'\n");
        let (ran, output) =
            with_mapper(mapper, &[(script, &text), (imported, "VALUE='old'\n")], edit);
        assert!(ran.stderr.contains(&format!("{imported} has changed")), "{}", ran.stderr);
        assert_eq!(output, "newer\t\nnewer\t\n");
    }
}

#[test]
fn data_beside_a_script_is_no_part_of_it() {
    let files = [("m.sh", "cat"), ("notes.txt", "1"), ("data/old.sh", "1")];
    let edit = |sandbox: &Sandbox| files[1..].iter().for_each(|(name, _)| sandbox.write(name, "2"));
    let (ran, _) = with_mapper("'sh m.sh'", &files, edit);
    assert!(ran.stderr.contains("reused 2 of 2 maps"), "{}", ran.stderr);
}

#[test]
fn a_reducer_that_the_mapper_uses_runs_the_maps_again() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a", "a\n");
    sandbox.write("m.py", "import helper\nprint(helper.VALUE)\n");
    sandbox.write("helper.py", "from r import VALUE\n");
    let job = |value: &str, status: u8| {
        let main = format!("if __name__ == '__main__': print(input()); exit({status})");
        sandbox.write("r.py", format!("VALUE = '{value}'\n{main}\n"));
        sandbox.job("-D overhand.resume=true -mapper 'python3 -B m.py' -reducer 'python3 r.py'")
    };
    job("old", 1).fails_with("reduce task");
    job("newer", 0).ok();
    assert_eq!(sandbox.take_output(), "newer\t\n");
}
