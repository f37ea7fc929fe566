//! Record files refuse a reader of other types.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::num::NonZeroU32;

use overhand::{Dataset, Json, Key, Output, Value};
use serde::{Deserialize, Serialize};

use crate::Folder;

fn reread<K: Key, V: Value>(written: (impl Key, impl Value)) -> Result<(K, V), String> {
    let folder = Folder::new();
    Dataset::from_iter([()])
        .process_once(written)
        .write(Output::records(folder.path("out")))
        .run()
        .unwrap();
    let read = std::sync::Arc::new(std::sync::Mutex::new(None));
    let slot = read.clone();
    let pairs =
        Dataset::records(folder.path("out")).map(move |pair| *slot.lock().unwrap() = Some(pair));
    pairs.collect().map_err(|error| error.to_string())?;
    Ok(read.lock().unwrap().take().unwrap())
}

trait Once {
    fn process_once<T: Send + 'static>(self, record: T) -> Dataset<T>;
}

impl Once for Dataset<()> {
    /// A key need not be a value, so it cannot come from an iterator.
    fn process_once<T: Send + 'static>(self, record: T) -> Dataset<T> {
        let record = std::sync::Mutex::new(Some(record));
        self.flat_map(move |()| record.lock().unwrap().take())
    }
}

#[track_caller]
fn assert_refused<T>(read: Result<T, String>, words: &str) {
    let error = read.err().expect("the file was read");
    assert!(error.contains(words), "{error}");
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Tree<T> {
    Leaf(T),
    Branch { size: NonZeroU32, children: Vec<Tree<T>> },
}

#[test]
fn another_shape_is_refused() {
    assert_refused(
        reread::<u8, i64>((1u8, 89u64)),
        "values were written as u64, and (u8, i64) would read them as i64",
    );
    assert_refused(reread::<i64, ()>((89u64, ())), "keys were written as u64");
    assert_refused(reread::<(u32, u32), ()>((89u64, ())), "as (u32, u32)");
    assert_refused(reread::<Reverse<u8>, ()>((1u8, ())), "Reverse<u8>");
    assert_refused(reread::<u8, u32>((1u8, 89u64)), "as u32");
    assert_refused(reread::<u8, String>((1u8, ("a".to_owned(),))), "written as str");
    assert_refused(
        reread::<u8, Vec<(u8, Option<i32>)>>((1u8, vec![(1u8, None::<u32>)])),
        "[(u8, Option<u32>)]",
    );
    assert_refused(
        reread::<u8, BTreeMap<u8, f32>>((1u8, BTreeMap::<u8, f64>::new())),
        "[(u8, f64)]",
    );
    assert_refused(reread::<u8, Tree<i16>>((1u8, Tree::Leaf(1u16))), "enum { u16 | (u32, [_]) }");
}

#[test]
fn a_field_that_parses_its_text_does_not_hide_the_next() {
    #[derive(Serialize)]
    struct Date(String);
    impl<'de> Deserialize<'de> for Date {
        fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
            let date = Some(String::deserialize(from)?).filter(|text| text.len() == 10);
            date.map(Self).ok_or_else(|| serde::de::Error::custom("not a date"))
        }
    }
    let written = "written as (str, u64)";
    assert_refused(reread::<u8, (Date, i64)>((1u8, (Date("2024-05-01".into()), 89u64))), written);
    assert_refused(reread::<u8, (Json<Vec<u8>>, i64)>((1u8, (Json(vec![1u8]), 89u64))), written);
}

#[test]
fn names_do_not_count_and_types_may_grow() {
    #[derive(Debug, PartialEq, Key, Serialize, Deserialize)]
    struct Renamed {
        #[serde(alias = "former")]
        first: u16,
        second: Name,
    }

    #[derive(Debug, PartialEq, Key, Serialize, Deserialize)]
    struct Name(String);

    #[derive(Key, Serialize, Deserialize)]
    enum Before {
        A(u8),
    }

    #[derive(Debug, PartialEq, Key, Serialize, Deserialize)]
    enum After {
        B { number: u8 },
        C,
    }

    let (tuple, renamed) =
        (|| (7u16, "a".to_owned()), || Renamed { first: 7, second: Name("a".into()) });
    assert_eq!(reread((tuple(), tuple())), Ok((renamed(), renamed())));
    assert_eq!(
        reread((Before::A(1), Before::A(2))),
        Ok((After::B { number: 1 }, After::B { number: 2 }))
    );
    assert_eq!(reread((1usize, (300u16, -300i32))), Ok((1u64, (300u64, -300i128))));
    assert_eq!(reread(("a".to_owned(), "b".to_owned())), Ok((b"a".to_vec(), b"b".to_vec())));
}

#[test]
fn records_of_the_first_release_have_no_shape_and_still_open() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/api/version1/records");
    let records = Dataset::<((String, u32), Vec<i64>)>::records(path).collect().unwrap();
    assert_eq!(records, [(("a".to_owned(), 1), vec![-1, 89]), (("b".to_owned(), 2), vec![])]);
}
