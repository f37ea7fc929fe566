//! Ranks the pages of a graph: `pagerank LINKS OUT [SETTING=VALUE]...`
//!
//! Each line of LINKS is a page and one that it links to, with white space between. The output has
//! each page and its rank, highest first. Ranks average 1, less what pages without links let go.

use std::cmp::Reverse;

use overhand::{Dataset, Output, Pipeline, Program};

const DAMPING: f64 = 0.85;
const TOLERANCE: f64 = 1e-4;

fn pagerank((input, output): (String, String)) -> Pipeline {
    let links = Dataset::lines(input).process(|line, out| {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => Ok(()),
            [from, to] => out.emit((from.to_owned(), to.to_owned())),
            _ => Err(format!("{line:?} is not two pages").into()),
        }
    });
    let degrees = links.clone().map_values(|_| 1u32).reduce_by_key(|sum, one| *sum += one);
    let weights = links.clone().join(degrees).map_values(|(to, n)| (to, 1.0 / f64::from(n)));
    let pages = links.flat_map(|(from, to)| [from, to]).distinct();

    let ranks = pages.map(|page| (page, 1.0f64)).repeat_until(
        move |ranks, _| {
            let votes = weights.clone().join(ranks.clone());
            let votes = votes.map(|(_, ((to, weight), rank))| (to, weight * rank));
            votes.cogroup(ranks, |page, votes, before, out| {
                let rank = 1.0 - DAMPING + DAMPING * votes.sum::<f64>();
                let has_moved = (rank - before.sum::<f64>()).abs() > TOLERANCE;
                out.count("PageRank", "Moves", i64::from(has_moved))?;
                out.emit((page.clone(), rank))
            })
        },
        |round| round.counters().get("PageRank", "Moves") == 0,
    );
    ranks.sort_by_key(|(_, rank)| Reverse(*rank)).write(Output::text(output))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // On a cluster, a worker does its tasks in here, and goes no further.
    let program = Program::builder().pipeline(pagerank).start();
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [input, output, settings @ ..] = &arguments[..] else {
        return Err("usage: pagerank LINKS OUT [SETTING=VALUE]...".into());
    };
    let mut pipeline = program.pipeline(pagerank, (input.clone(), output.clone()));
    for setting in settings {
        let (name, value) = setting.split_once('=').ok_or("a setting is NAME=VALUE")?;
        pipeline = pipeline.set(name, value);
    }
    pipeline.show_progress().run()?;
    Ok(())
}
