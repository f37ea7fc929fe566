//! Encoders and decoders are inside the budget.

use std::io::Write;

use overhand_formats::Codec;
use overhand_formats::codec::{DecoderMemory, FileDecoder};

use super::budgets::within_budget;
use super::*;

const NATIVE: &str = "-inputformat KeyValueTextInputFormat";

/// A zstd frame that asks for a window of 2^`log` bytes, as `zstd --long` writes.
fn zstd_with_window(log: u8, text: &str) -> Vec<u8> {
    let mut encoder = Codec::Zstd.encoder(Vec::new()).unwrap();
    encoder.write_all(text.as_bytes()).unwrap();
    let mut frame = encoder.finish().unwrap();
    assert_eq!(frame[4], 0, "the window's descriptor comes next");
    frame[5] = (log - 10) << 3;
    frame
}

#[test]
fn long_windows_take_turns_and_one_that_cannot_fit_is_refused() {
    let (sandbox, lines) = (Sandbox::new(), shuffled_lines(0..18_000, 1000));
    let file = zstd_with_window(24, &lines);
    (0..5).for_each(|n| sandbox.write(&format!("in/{n}"), &file));
    let options = format!("-D overhand.threads=16 {NATIVE} -numReduceTasks 0");
    within_budget(&sandbox, &options).ok();
    assert!(sandbox.take_output() == lines.repeat(5));

    sandbox.write("in/0", zstd_with_window(27, &lines.repeat(4)));
    within_budget(&sandbox, &options).fails_with("needs 129 MiB").fails_with("overhand.memory");
}

#[test]
fn many_small_compressed_segments_are_merged_in_one_pass() {
    let (sandbox, lines) = (Sandbox::new(), shuffled_lines(0..6000, 100));
    let files = lines.as_bytes().chunks(lines.len() / 30).enumerate();
    files.for_each(|(n, text)| sandbox.write(&format!("in/{n:02}"), text));
    for codec in ["default", "zstd"] {
        // With this transport, and no memory for fetched outputs, reducers merge from disk.
        let options = format!(
            "-D overhand.threads=4 -D overhand.shuffle.transport=files \
             -D mapreduce.reduce.shuffle.input.buffer.percent=0 -D mapreduce.task.io.sort.factor=100 \
             -D mapreduce.map.output.compress=true -D mapreduce.map.output.compress.codec={codec} \
             {NATIVE} -numReduceTasks 20"
        );
        let ran = within_budget(&sandbox, &options).ok();
        assert!(sorted(&sandbox.take_output()) == sorted(&lines));
        // Each record is written once by its map, and read once by its reducer.
        assert_eq!(counter(&ran, "Spilled Records"), 2 * 6000, "{codec}");
    }
}

#[test]
fn the_gzip_state_of_many_maps_is_given_back() {
    let sandbox = Sandbox::new();
    (0..600).for_each(|n| sandbox.write(&format!("in/{n}"), shuffled_lines(0..70, 1000)));
    let gzip = "-D mapreduce.map.output.compress=true -D mapreduce.map.output.compress.codec=gzip";
    let options = format!("-D overhand.threads=64 -D overhand.shuffle.transport=files {gzip}");
    within_budget(&sandbox, &format!("{options} {NATIVE} -numReduceTasks 9")).ok();
}

#[test]
fn compressed_output_is_the_same_on_any_number_of_threads() {
    let (sandbox, lines) = (Sandbox::new(), sorted(&shuffled_lines(0..14_000, 1000)));
    sandbox.write("in/a", &lines);
    for (codec, name) in [("gzip", "part-00000.gz"), ("zstd", "part-00000.zst")] {
        let parts = [(1, 1), (16, 1), (16, 0)].map(|(threads, reducers)| {
            let options = format!(
                "-D overhand.threads={threads} -D mapred.min.split.size=1g -D mapred.output.compress=true \
                 -D mapred.output.compression.codec={codec} {NATIVE} -numReduceTasks {reducers}"
            );
            within_budget(&sandbox, &options).ok();
            let part = fs::read(sandbox.path("out").join(name)).unwrap();
            fs::remove_dir_all(sandbox.path("out")).unwrap();
            part
        });
        assert!(parts[0] == parts[1] && parts[0] == parts[2], "{codec}");
        let decoder = FileDecoder::open(&parts[0][..], name.as_ref(), DecoderMemory::default());
        assert!(std::io::read_to_string(decoder.unwrap()).unwrap() == lines);
    }
}

#[test]
fn a_large_file_that_idle_threads_decode_gives_the_same_output() {
    let (sandbox, mut rng) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    let mut line = |_| (0..999).map(|_| rng.alphanumeric()).chain(['\n']).collect::<String>();
    let lines: String = (0..5000).map(&mut line).collect();
    let pack = |codec: Codec, plain: &[u8]| {
        let mut encoder = codec.encoder(Vec::new()).unwrap();
        encoder.write_all(plain).and_then(|()| encoder.finish()).unwrap()
    };
    for codec in [Codec::Gzip, Codec::Zstd] {
        let file: Vec<u8> =
            lines.as_bytes().chunks(300_001).flat_map(|it| pack(codec, it)).collect();
        let options = format!("-D overhand.threads=4 -D overhand.memory=256m {NATIVE}");
        sandbox.write("in/a", &file[..file.len() - 9]);
        assert!(sandbox.job(&options).stderr.contains("truncated"));
        sandbox.write("in/a", &file);
        sandbox.job(&options).ok();
        let found = fs::read_to_string(sandbox.path("out/part-00000")).unwrap();
        assert!(found.replace('\t', "") == sorted(&lines), "{codec:?}");
        fs::remove_dir_all(sandbox.path("out")).unwrap();
    }
}

#[test]
fn a_window_that_fits_beside_the_ring_lets_all_maps_run_at_once() {
    let sandbox = Sandbox::new();
    let file = zstd_with_window(23, &shuffled_lines(0..2000, 100));
    (0..2).for_each(|n| sandbox.write(&format!("in/{n}"), &file));
    // Each map ends only once the other has started, and fails after a minute without it.
    let script = format!(
        "cd '{}'; touch started/$mapreduce_task_partition; cat\n\
         for _ in $(seq 600); do [ -e started/0 -a -e started/1 ] && exit 0; sleep 0.1; done; exit 1",
        sandbox.path("").display()
    );
    sandbox.write("started/none", "");
    sandbox.write("meet.sh", script);
    let options = "-D overhand.threads=2 -D overhand.memory=256m -D mapreduce.map.maxattempts=1";
    sandbox.job(&format!("{options} -file meet.sh -mapper 'sh meet.sh'")).ok();
}
