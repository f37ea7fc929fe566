//! The command line, and the order that it asks for.

use super::*;

#[test]
fn each_order_applies_to_lines_and_to_keys() {
    let sandbox = Sandbox::new();
    for (flags, lines) in [
        ("-n", "-2|x|.5|1e3|02|10"),
        ("-g", "x|nan|-inf|1e-8|0x10|1e3"),
        ("--sort=h", "-1G|-1K|7|2000K|1M"),
        ("-M", "x| jan|FEB|December"),
        ("-V", "chr2|chr10~rc|chr10|chr10.tar|chr10-1|chrX"),
        ("-f", "A|a|B|b|_"),
        ("-fr", "_|b|B|a|A"),
        ("-d", "a|-b|c"),
        ("-i", "a|\x01b|c"),
        ("-b", "a| b|c"),
        ("-k2,2V -k1,1nr", "10 v2|9 v2|11 v10"),
        // A key with a letter of its own takes no global one, but ties still obey -r.
        ("-rn -k1,1b", "10 b|10 a|9"),
        ("-t: +1n -2 +0.1", "b:9|ba:10|ab:10"),
        ("--rev --num", "10|9"),
    ] {
        let lines: Vec<_> = lines.split('|').map(String::from).collect();
        sandbox.write("in", joined(lines.iter().rev()));
        let script = format!("sort {flags} in -o out && sort -c {flags} out && cat out");
        assert_eq!(shell(&sandbox, &script).ok().stdout, joined(&lines), "{flags}");
    }
}

#[test]
fn every_kind_of_record_gives_its_line_back_in_order() {
    let (sandbox, mut rng) = (Sandbox::new(), Rng::with_seed(1));
    let alphabet: Vec<_> = "aAzZ`{@[é\0\t,,".chars().collect();
    let mut line =
        |most| -> String { (0..rng.usize(..most)).flat_map(|_| rng.choice(&alphabet)).collect() };
    let lengths = (0..40_000).map(|at| if at % 9000 == 0 { 1_000_000 } else { 20 });
    let lines: Vec<_> = lengths.map(&mut line).collect();
    sandbox.write("in", joined(&lines));
    let key = |line: &String| line.split(',').next().unwrap_or_default().to_owned();
    for flags in ["-f", "-r", "-u", "-t, -k1,1", "-t, -sk1,1", "-t, -uk1,1"] {
        let mut expected = lines.clone();
        match flags {
            "-f" => expected.sort_by_cached_key(|it| (it.to_ascii_uppercase(), it.clone())),
            "-r" => expected.sort_by(|a, b| b.cmp(a)),
            "-u" => expected.sort(),
            "-t, -k1,1" => expected.sort_by_cached_key(|it| (key(it), it.clone())),
            _ => expected.sort_by_cached_key(key),
        }
        match flags {
            "-u" => expected.dedup(),
            "-t, -uk1,1" => expected.dedup_by_key(|it| key(it)),
            _ => {}
        }
        let script = format!("cat in | sort {flags} -S24M --parallel=3 -T. --compress-program=x");
        assert!(shell(&sandbox, &script).ok().stdout == joined(&expected), "{flags}");
    }
}

#[test]
fn a_shuffle_keeps_equal_keys_together_and_follows_its_source() {
    let sandbox = Sandbox::new();
    sandbox.write("in", (0..200).map(|n| format!("{} {n}\n", n % 50)).collect::<String>());
    sandbox.write("one", [1; 16]);
    sandbox.write("two", [2; 16]);
    let keys = |source| shell(&sandbox, &format!("sort -k1,1R {source} in | cut -d' ' -f1 | uniq"));
    let [one, again, two, any] =
        ["--random-source=one", "--random-source=one", "--random-source=two", ""]
            .map(|it| keys(it).stdout);
    assert!(one == again && one != two && one != any);
    assert_eq!(one.lines().count(), 50);
    shell(&sandbox, "sort -R --random-source=/dev/null in").fails_with("16 bytes");
}

#[test]
fn mistakes_are_named_and_exit_with_2() {
    let sandbox = Sandbox::new();
    for (flags, words) in [
        ("--debug", "--debug is not supported"),
        ("-e", "'-e'"),
        ("--r", "random-sort or reverse"),
        ("-k0", "counted from 1"),
        ("-k1.0", "counted from 1"),
        ("-k1x", "\"x\""),
        ("-S1x", "not a unit"),
        ("-t ab", "one byte"),
        ("-ta -tb", "two bytes"),
        ("-hn", "-h and -n"),
        ("-k1,1in", "-n and -i"),
        ("-cC", "incompatible"),
        ("-c -ox", "incompatible"),
        ("-c a b", "one file"),
        ("--batch-size=1", "2 or more"),
        ("--files0-from=/dev/null", "names no files"),
        ("--files0-from=list a", "cannot be combined"),
        ("<&-", "closed"),
        (">&-", "closed"),
    ] {
        assert_eq!(shell(&sandbox, &format!("sort {flags}")).fails_with(words).code, Some(2));
    }
    // GNU sort makes this one exception.
    assert_eq!(shell(&sandbox, "sort --sort=size").fails_with("human-numeric").code, Some(1));
}

#[test]
fn a_link_named_sort_is_the_command_and_warns_of_a_locale() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(BINARY, sandbox.path("sort")).unwrap();
    sandbox.write("in", "a\nB\n");
    for (locale, warnings) in [("C", 0), ("C.UTF-8", 0), ("en_US.UTF-8", 1)] {
        let ran = shell(&sandbox, &format!("LC_ALL={locale} ./sort in; sort in")).ok();
        assert_eq!((&*ran.stdout, ran.stderr.lines().count()), ("B\na\nB\na\n", warnings));
    }
    assert!(shell(&sandbox, "./sort --version").ok().stdout.starts_with("sort (overhand) "));
    sandbox.overhand(&["-q", "sort", "--quiet", "in"]).ok();
}

#[test]
fn compressed_input_is_decoded_only_when_asked() {
    let sandbox = Sandbox::new();
    let mut encoder = overhand_formats::Codec::Gzip.encoder(Vec::new()).unwrap();
    std::io::Write::write_all(&mut encoder, b"a\nc").unwrap();
    let packed = encoder.finish().unwrap();
    sandbox.write("packed", &packed);
    sandbox.write("cut", &packed[..packed.len() - 3]);
    sandbox.write("plain", "b\n");
    sandbox.write("list", "packed\0plain\0");
    for mode in ["", "-m"] {
        let ran = shell(&sandbox, &format!("sort {mode} --decompress --files0-from=- <list")).ok();
        assert_eq!((&*ran.stdout, &*ran.stderr), ("a\nb\nc\n", ""));
        let warnings = shell(&sandbox, &format!("sort {mode} packed packed")).ok().stderr;
        assert_eq!(warnings.matches("packed is compressed").count(), 1);
        shell(&sandbox, &format!("sort {mode} --decompress cut")).fails_with("cannot read cut");
    }
}

#[test]
fn progress_is_shown_on_a_terminal_only() {
    let sandbox = Sandbox::new();
    // The input stays open until the line has been seen.
    let script = r#"
import os, pty, subprocess, sys
terminal, stderr = pty.openpty()
def start(stderr):
    return subprocess.Popen([sys.argv[1], "sort"], stdin=subprocess.PIPE, stderr=stderr)
piped, shown, seen = start(subprocess.PIPE), start(stderr), b""
os.close(stderr)
while b"sort: read" not in seen:
    seen += os.read(terminal, 100)
shown.communicate()
assert piped.communicate()[1] == b""
"#;
    Ran::of(sandbox.command("python3").args(["-c", script, BINARY]).env("TERM", "xterm")).ok();
}

#[test]
fn an_equals_sign_may_be_the_separator() {
    let sandbox = Sandbox::new();
    sandbox.write("data", "a=10\nb=9\n");
    for flags in [&["-n", "-t="][..], &["-nt="], &["-nt", "="], &["-n", "--field-separator=="]] {
        sandbox.overhand(&[&["sort", "-k2", "-oout", "data"], flags].concat()).ok();
        assert_eq!(sandbox.read("out"), "b=9\na=10\n", "{flags:?}");
    }
    sandbox.overhand(&["sort", "-t", "", "data"]).fails_with("one byte");
}

#[test]
fn more_threads_may_be_asked_for_than_can_be_started() {
    let sandbox = Sandbox::new();
    sandbox.write("data", "b\na\n");
    sandbox.overhand(&["sort", "--parallel=10000000", "-S100T", "-oout", "data"]).ok();
    assert_eq!(sandbox.read("out"), "a\nb\n");
}
