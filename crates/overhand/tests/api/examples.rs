//! The Cargo examples, which `cargo test` builds beside this test.

use std::process::Command;

use crate::Folder;

/// Runs an example in `folder`, and returns what it printed.
fn run(folder: &Folder, name: &str, arguments: &[&str]) -> String {
    let this = std::env::current_exe().unwrap();
    let example = this.ancestors().nth(2).unwrap().join("examples").join(name);
    let output = Command::new(example).args(arguments).current_dir(folder.path("")).output();
    let output = output.expect("the examples are not built: run `cargo build --examples`");
    assert_eq!(String::from_utf8_lossy(&output.stderr), "", "the library prints nothing");
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn word_count() {
    let folder = Folder::new();
    folder.write("in", "\u{feff}to be or\r\nnot to be");
    run(&folder, "word_count", &["in", "out"]);
    assert_eq!(folder.read("out/part-r-00000"), "be\t2\nnot\t1\nor\t1\nto\t2\n");
}

#[test]
fn inverted_index() {
    let folder = Folder::new();
    folder.write("a.txt", "one fish,\ntwo fish");
    folder.write("b.txt", "red fish");
    run(&folder, "inverted_index", &["*.txt", "out"]);
    let expected = "fish\t[[\"a.txt\",2],[\"b.txt\",1]]\none\t[[\"a.txt\",1]]\n\
                    red\t[[\"b.txt\",1]]\ntwo\t[[\"a.txt\",1]]\n";
    assert_eq!(folder.read("out/part-r-00000"), expected);
}

#[test]
fn join() {
    let folder = Folder::new();
    folder.write("customers", "10\tMill\n9\tBakery\n3\tForge\n");
    folder.write("orders", "10\twheat\n9\tflour\n7\tnails\n10\trye\n");
    assert_eq!(
        run(&folder, "join", &["customers", "orders", "out"]),
        "orders with no customer: 1\n"
    );
    assert_eq!(
        folder.read("out/part-r-00000"),
        "9\tBakery\tflour\n10\tMill\twheat\n10\tMill\trye\n"
    );
}

#[test]
fn sessions() {
    let folder = Folder::new();
    folder.write("log", "u2 5 /\nu1 10000 /c\n\nu1 900 /a\nu1 2700 /b\nu1 2700 /b\nu1 4501 /b\n");
    run(&folder, "sessions", &["log", "out"]);
    let expected = "u1\t900\t2700\t3\nu1\t4501\t4501\t1\nu1\t10000\t10000\t1\nu2\t5\t5\t1\n";
    assert_eq!(folder.read("out/part-r-00000"), expected);
}

#[test]
fn dedup() {
    let folder = Folder::new();
    folder.write("in", "c\na\nc\n\nb\na\n\nb");
    run(&folder, "dedup", &["in", "out"]);
    assert_eq!(folder.read("out"), "c\na\n\nb\n");
}

#[test]
fn sort_lines() {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(0));
    let line = |_| (0..rng.usize(1..100)).map(|_| rng.char('\u{b}'..'ÿ')).collect();
    let mut lines: Vec<String> = (0..20_000).map(line).collect();
    folder.write("in", lines.join("\n"));
    run(&folder, "sort_lines", &["in", "out", "1"]);
    lines.sort();
    assert!(folder.read("out") == lines.join("\n") + "\n");
}

#[test]
fn pagerank() {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(1));
    let links: Vec<_> = (0..40).map(|_| (rng.usize(..12), rng.usize(..30))).collect();
    folder.write("in", links.iter().map(|(a, b)| format!("{a} {b}\n")).collect::<String>());
    run(&folder, "pagerank", &["in", "out"]);

    let mut ranks = [1.0; 30];
    for _ in 0..200 {
        let degree = |page| links.iter().filter(|link| link.0 == page).count() as f64;
        let vote = |link: &(usize, usize)| 0.85 * ranks[link.0] / degree(link.0);
        ranks = std::array::from_fn(|to| {
            0.15 + links.iter().filter(|it| it.1 == to).map(vote).sum::<f64>()
        });
    }
    let output = folder.read("out/part-r-00000");
    let rows = output.lines().map(|line| line.split_once('\t').unwrap());
    let found: Vec<(usize, f64)> =
        rows.map(|(a, b)| (a.parse().unwrap(), b.parse().unwrap())).collect();
    let pages = std::collections::BTreeSet::from_iter(links.iter().flat_map(|&(a, b)| [a, b]));
    assert!(found.len() == pages.len() && found.is_sorted_by(|a, b| a.1 >= b.1));
    assert!(found.iter().all(|&(page, rank)| (rank - ranks[page]).abs() < 1e-3), "{output}");
}

/// Chains of documents, each a small step from the one before, so that a chain's ends share nothing.
#[test]
fn near_duplicates() {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(2));
    let mut documents = Vec::new();
    for _ in 0..30 {
        let words: Vec<_> = (0..900).map(|_| format!("w{}", rng.u32(..))).collect();
        let steps = if rng.u8(..10) == 0 { 40 } else { rng.usize(1..4) };
        documents.extend(words.windows(200).step_by(6).take(steps).map(<[_]>::to_vec));
    }
    rng.shuffle(&mut documents);
    let line = |words: &Vec<String>| format!("{{ \"text\": \"{}\" }}\n", words.join(" "));
    folder.write("in.jsonl", documents.iter().map(line).collect::<String>());

    // A plain union-find, in which documents that share a word are near-copies.
    let (mut parents, mut owners) =
        (Vec::from_iter(0..documents.len()), std::collections::HashMap::new());
    let root = |parents: &[usize], at| {
        std::iter::successors(Some(at), |&it: &usize| (parents[it] != it).then(|| parents[it]))
            .last()
            .unwrap()
    };
    for (number, word) in
        documents.iter().enumerate().flat_map(|(n, words)| words.iter().map(move |it| (n, it)))
    {
        let (a, b) =
            (root(&parents, number), root(&parents, *owners.entry(word).or_insert(number)));
        parents[a.max(b)] = a.min(b);
    }
    let firsts = documents.iter().enumerate().filter(|&(number, _)| parents[number] == number);
    let expected: String = firsts.map(|(_, words)| line(words)).collect();
    assert_eq!(
        run(&folder, "near_duplicates", &["in.jsonl", "out"]),
        format!("dropped {}\n", documents.len() - 30)
    );
    assert!(documents.len() > 100 && folder.read("out/part-r-00000.jsonl") == expected);
}
