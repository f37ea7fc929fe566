//! Sums each shop's sales, from CSV to Parquet: `shop_totals SALES OUT [SETTING=VALUE]...`
//!
//! SALES has the fields `shop` and `cents`. The output has the shop with the highest total first.

use std::cmp::Reverse;

use overhand::{Dataset, Pipeline, Program};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Sale {
    shop: String,
    cents: i64,
}

fn shop_totals((input, output): (String, String)) -> Pipeline {
    Dataset::<Sale>::csv(input)
        .map(|sale| (sale.shop, sale.cents))
        .reduce_by_key(|total, cents| *total += cents)
        .map(|(shop, cents)| Sale { shop, cents })
        .sort_by_key(|total| Reverse(total.cents))
        .write_parquet(output)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let program = Program::builder().pipeline(shop_totals).start();
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [input, output, settings @ ..] = &arguments[..] else {
        return Err("usage: shop_totals SALES OUT [SETTING=VALUE]...".into());
    };
    let mut pipeline = program.pipeline(shop_totals, (input.clone(), output.clone()));
    for setting in settings {
        let (name, value) = setting.split_once('=').ok_or("a setting is NAME=VALUE")?;
        pipeline = pipeline.set(name, value);
    }
    pipeline.show_progress().run()?;
    Ok(())
}
