//! What `docs/guarantees.md` promises, seen from outside the process.

mod budgets;
mod codecs;
mod endings;
mod many_tasks;
mod resume;

use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::sandbox::{BINARY, Ran, Sandbox};

/// Runs streaming jobs that read `in`, write `out` and spill to `tmp`.
impl Sandbox {
    /// Both arguments are a shell's text: what comes before the program, and its options.
    fn job_after(&self, prelude: &str, options: &str) -> Command {
        fs::create_dir_all(self.path("tmp")).unwrap();
        let line = format!("{prelude} \"$0\" streaming -input in -output out {options}");
        let mut command = self.command("sh");
        command.args(["-c", &line, BINARY]).env("TMPDIR", self.path("tmp")).stdin(Stdio::null());
        command
    }

    fn job(&self, options: &str) -> Ran {
        Ran::of(&mut self.job_after("exec", options))
    }

    fn start_job(&self, options: &str) -> Child {
        self.job_after("exec", options).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The part files, joined. Removes the output.
    fn take_output(&self) -> String {
        let names = self.names_in("out");
        assert!(names.iter().any(|name| name == "_SUCCESS"));
        let parts = names.iter().filter(|name| name.starts_with("part-"));
        let output = parts.map(|name| self.read(&format!("out/{name}"))).collect();
        fs::remove_dir_all(self.path("out")).unwrap();
        output
    }

    #[track_caller]
    fn assert_nothing_is_left(&self) {
        assert_eq!(self.names_in("tmp"), [""; 0]);
        assert!(!self.path(".out.overhand").exists());
    }

    #[track_caller]
    fn wait_for_file(&self, name: &str) {
        let start = Instant::now();
        while !self.path(name).exists() {
            assert!(start.elapsed() < Duration::from_secs(60), "{name} never came");
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

/// A counter that is not shown is 0.
fn counter(ran: &Ran, name: &str) -> u64 {
    let value =
        ran.stderr.lines().find_map(|line| line.trim_start().strip_prefix(name)?.strip_prefix('='));
    value.map_or(0, |value| value.parse().unwrap())
}

/// Lines with distinct keys, out of order.
fn shuffled_lines(numbers: std::ops::Range<u32>, value_len: usize) -> String {
    let value = "v".repeat(value_len);
    numbers.map(|n| format!("{:08x}\t{value}\n", n.wrapping_mul(0x9e37_79b1))).collect()
}

fn sorted(lines: &str) -> String {
    let mut lines: Vec<_> = lines.split_inclusive('\n').collect();
    lines.sort_unstable();
    lines.concat()
}
