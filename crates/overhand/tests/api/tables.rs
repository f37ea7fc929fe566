//! CSV, JSON Lines and Parquet as serde types.

use std::collections::BTreeMap;

use fastrand::Rng;
use overhand::{Dataset, Json, Value};
use serde::{Deserialize, Serialize};

use crate::Folder;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Size {
    Small,
    Large,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Flat {
    name: String,
    count: Option<u32>,
    large: u64,
    small: i8,
    ratio: f64,
    narrow: f32,
    size: Size,
    flag: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Nested {
    flat: Option<Flat>,
    grid: Vec<Option<Vec<Option<i64>>>>,
    members: Vec<Flat>,
    named: BTreeMap<String, Vec<u8>>,
}

fn text(rng: &mut Rng) -> String {
    let len = if rng.u8(..20) == 0 { 300 } else { rng.usize(..6) };
    (0..len).map(|_| rng.choice(['a', 'é', ',', ';', '"', '\n', '\r', ' ']).unwrap()).collect()
}

fn several<T>(rng: &mut Rng, mut item: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..rng.usize(..3)).map(|_| item(rng)).collect()
}

fn flat(rng: &mut Rng) -> Flat {
    Flat {
        name: text(rng),
        count: rng.bool().then(|| rng.u32(..)),
        large: rng.u64(..),
        small: rng.i8(..),
        ratio: rng.choice([0.1, -1e300, 3.0, f64::INFINITY]).unwrap(),
        narrow: rng.f32(),
        size: if rng.bool() { Size::Small } else { Size::Large },
        flag: rng.bool(),
    }
}

fn nested(rng: &mut Rng) -> Nested {
    let row = |rng: &mut Rng| several(rng, |rng| rng.bool().then(|| rng.i64(..)));
    Nested {
        flat: rng.bool().then(|| flat(rng)),
        grid: several(rng, |rng| rng.bool().then(|| row(rng))),
        members: several(rng, flat),
        named: several(rng, |rng| (text(rng), several(rng, |rng| rng.u8(..))))
            .into_iter()
            .collect(),
    }
}

fn error_of<T: Value>(dataset: Dataset<T>) -> String {
    dataset.collect().err().expect("it must fail").to_string()
}

#[test]
fn what_is_written_reads_back() {
    for (seed, count) in [0, 1, 3000].into_iter().enumerate() {
        let (folder, mut rng) = (Folder::new(), Rng::with_seed(seed as u64));
        let flats: Vec<_> = (0..count).map(|_| flat(&mut rng)).collect();
        Dataset::from_iter(flats.clone()).write_csv(folder.path("csv")).run().unwrap();
        assert_eq!(Dataset::<Flat>::csv(folder.path("csv")).collect().unwrap(), flats);

        let mut records: Vec<_> = (0..count).map(|_| nested(&mut rng)).collect();
        let sorted = Dataset::from_iter(records.clone()).sort_by_key(|it| it.members.len());
        sorted.write_parquet(folder.path("parquet")).run().unwrap();
        records.sort_by_key(|it| it.members.len());
        assert_eq!(Dataset::<Nested>::parquet(folder.path("parquet")).collect().unwrap(), records);
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sale {
    shop: String,
    amount: Option<u32>,
}

#[test]
fn a_record_with_only_empty_fields_is_kept_in_csv() {
    let folder = Folder::new();
    let sales = ["", " ", "a"].map(|shop| Sale { shop: shop.to_owned(), amount: None });
    Dataset::from_iter(sales.clone()).write_csv(folder.path("out")).run().unwrap();
    assert_eq!(Dataset::<Sale>::csv(folder.path("out")).collect().unwrap(), sales);
}

#[test]
fn files_as_people_save_them_give_the_same_records() {
    let folder = Folder::new();
    let sales =
        [("a,b", Some(3)), ("c", None)].map(|(it, amount)| Sale { shop: it.into(), amount });
    for csv in [
        "shop,amount\n\"a,b\",3\nc,\n",
        "\u{feff}Amount; SHOP;note\r\n3;a,b;x\r\n\r\n;c;y",
        "Sales of May\n\nshop\tamount\na,b\t3\nc\t\n",
    ] {
        assert_eq!(
            Dataset::<Sale>::csv(folder.write("in", csv)).collect().unwrap(),
            sales,
            "{csv}"
        );
    }
    let json = "\u{feff}{\"shop\": \"a,b\", \"amount\": 3, \"x\": []}\r\n\r\n{\"shop\": \"c\"}";
    assert_eq!(Dataset::<Sale>::json_lines(folder.write("in", json)).collect().unwrap(), sales);
}

#[test]
fn a_record_of_another_type_is_refused_with_its_place() {
    let folder = Folder::new();
    let csv = |text| error_of(Dataset::<Sale>::csv(folder.write("in", text)));
    let error = csv("shop,amount\na,1\nb,-2\n");
    assert!(error.contains(r#"in, line 3: the field "amount" is "-2""#), "{error}");
    let error = csv("store,amount\na,1\n");
    assert!(error.contains(r#"`shop`; the file's fields are "store", "amount""#), "{error}");
    let json = folder.write("in", "{\"shop\": \"a\"}\n{\"shop\": 1}\n");
    let error = error_of(Dataset::<Sale>::json_lines(json));
    assert!(error.contains("in, line 2: invalid type: integer `1`"), "{error}");
}

#[test]
fn parquet_from_pyarrow_is_read_by_name() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Event<U> {
        #[serde(rename = "N")]
        number: u16,
        user: U,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct User {
        #[serde(rename = "ID")]
        id: u8,
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/tables/events.parquet");
    let user = |n| (n % 50 > 0).then_some(User { id: (n * 7 % 10) as u8 });
    let expected: Vec<_> = (0..600).map(|number| Event { number, user: user(number) }).collect();
    assert_eq!(Dataset::<Event<Option<User>>>::parquet(path).collect().unwrap(), expected);

    let any = Dataset::<Json<serde_json::Value>>::parquet(path).collect().unwrap();
    assert_eq!(*any[1], serde_json::json!({"n": 1, "user": {"id": 7}, "tags": ["é\n"]}));
    let error = error_of(Dataset::<Event<User>>::parquet(path));
    assert!(error.contains(r#"row 1: the field "user": a null needs an Option"#), "{error}");
}

#[test]
fn a_type_that_a_table_cannot_hold_is_refused() {
    #[derive(Serialize, Deserialize)]
    struct Tree {
        children: Vec<Tree>,
    }
    #[derive(Serialize, Deserialize)]
    struct Place {
        #[serde(alias = "zip")]
        code: Option<u32>,
    }
    let (folder, places) = (Folder::new(), || Dataset::from_iter([Place { code: None }]));
    let (out, trees) = (folder.path("out"), || Dataset::from_iter([Tree { children: Vec::new() }]));
    for (pipeline, cause) in [
        (Dataset::from_iter([(1, 2)]).write_csv(&out), "a struct with named fields"),
        (places().write_csv(&out), "`alias`"),
        (places().write_parquet(&out), "`alias`"),
        (trees().write_csv(&out), "is a list, which CSV cannot hold"),
        (trees().write_parquet(&out), "or within itself"),
    ] {
        let error = pipeline.run().unwrap_err().to_string();
        assert!(error.contains(cause) && !out.exists(), "{error}");
    }
}
