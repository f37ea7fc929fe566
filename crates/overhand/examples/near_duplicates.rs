//! Drops near-copies from JSON Lines documents: `near_duplicates IN OUT [SETTING=VALUE]...`
//!
//! Documents whose MinHash signatures agree in a whole band are linked, and each connected component
//! of links keeps its first document. Two documents that share 72% of their word 5-grams are linked
//! about two times in three, and two that share 85% almost always.

use std::borrow::Cow;

use overhand::{Dataset, Pipeline, Program, TaskResult, WriteFormat};

const SHINGLE_WORDS: usize = 5;
const BANDS: usize = 14;
const ROWS: usize = 8;

#[derive(serde::Deserialize)]
struct Document<'a> {
    #[serde(borrow)]
    text: Cow<'a, str>,
}

fn near_duplicates((input, output): (String, String)) -> Pipeline {
    let documents = || Dataset::lines(&input).filter(|line| !line.trim().is_empty()).with_ids();

    // Each document in a bucket is linked to the bucket's first, in both directions.
    let links = documents()
        .process(|(id, line), out| {
            let signature = min_hash(&serde_json::from_str::<Document>(&line)?.text);
            let mut bands = (0u8..).zip(signature.chunks(ROWS));
            bands.try_for_each(|(band, rows)| out.emit(((band, hash(rows)), id)))
        })
        .reduce_groups(|_, mut ids, out| {
            let Some(first) = ids.next() else { return Ok(()) };
            ids.flat_map(|id| [(first, id), (id, first)]).try_for_each(|link| out.emit(link))
        })
        .distinct();

    // Every linked document takes the least label among its neighbours', until none changes.
    let labels = links.clone().reduce_by_key(|_, _| ()).map(|(id, _)| (id, id)).repeat_until(
        move |labels, _| {
            let offers = links.clone().join(labels.clone()).map(|(_, offer)| offer);
            offers.cogroup(labels, |&id, offers, own, out| {
                let own = own.min().unwrap_or(id);
                let least = offers.fold(own, u64::min);
                out.count("Components", "Changed labels", i64::from(least < own))?;
                out.emit((id, least))
            })
        },
        |round| round.counters().get("Components", "Changed labels") == 0,
    );

    let copies = labels.filter(|(id, first)| id != first);
    let kept = documents().left_join(copies).process(|(_, (line, original)), out| match original {
        Some(_) => out.count("Documents", "Dropped", 1),
        None => out.emit(line),
    });
    kept.write_as(output, JsonLines).memory(256 << 20)
}

/// For each of many hash functions, its least value over the text's runs of words.
fn min_hash(text: &str) -> [u32; BANDS * ROWS] {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let lower_case = |word: &str| word.bytes().fold(0, |sum, b| mix(sum, b.to_ascii_lowercase()));
    let words: Vec<u64> = words.map(lower_case).collect();
    let mut least = [u32::MAX; BANDS * ROWS];
    for shingle in words.windows(SHINGLE_WORDS.min(words.len()).max(1)) {
        let [x, y] = [0, 32].map(|shift| (hash(shingle) >> shift) as u32);
        for (least, function) in least.iter_mut().zip(0u32..) {
            let value = x.wrapping_add(y.wrapping_mul(function));
            *least = (value ^ value >> 15).wrapping_mul(0x2c1b_3c6d).min(*least);
        }
    }
    least
}

fn hash(items: &[impl Copy + Into<u64>]) -> u64 {
    items.iter().fold(0, |sum, &item| mix(sum, item))
}

fn mix(sum: u64, item: impl Into<u64>) -> u64 {
    let product = u128::from(sum ^ item.into() ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

/// Lines that are JSON already, and stay byte for byte as they were.
struct JsonLines;

impl WriteFormat<String> for JsonLines {
    fn append(&self, line: &String, out: &mut Vec<u8>) -> TaskResult {
        out.extend_from_slice(line.as_bytes());
        out.push(b'\n');
        Ok(())
    }

    fn extension(&self) -> &str {
        ".jsonl"
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let program = Program::builder().pipeline(near_duplicates).start();
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [input, output, settings @ ..] = &arguments[..] else {
        return Err("usage: near_duplicates IN OUT [SETTING=VALUE]...".into());
    };
    let mut pipeline = program.pipeline(near_duplicates, (input.clone(), output.clone()));
    for setting in settings {
        let (name, value) = setting.split_once('=').ok_or("a setting is NAME=VALUE")?;
        pipeline = pipeline.set(name, value);
    }
    println!("dropped {}", pipeline.show_progress().run()?.get("Documents", "Dropped"));
    Ok(())
}
