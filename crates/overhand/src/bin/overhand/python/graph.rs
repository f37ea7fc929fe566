//! A pipeline as the Python package describes it, and as a cluster's worker builds it again.

use std::ffi::OsString;

use overhand::{Dataset, Pipeline};
use overhand_tables::JoinKind;
use serde::{Deserialize, Serialize};

use super::batch::{Batch, batched, unbatched};
use super::output::Files;
use super::source::Source;
use super::{spool, stage, verbs};

#[derive(Serialize, Deserialize)]
pub struct Graph {
    /// A node's inputs come before it, and the last node is the result.
    pub nodes: Vec<Node>,
    pub sink: Sink,
    /// Stands for the functions, so that a resume notices a change in them.
    pub code_digest: String,
}

#[derive(Serialize, Deserialize)]
pub struct Node {
    pub verb: Verb,
    pub inputs: Vec<usize>,
    /// What the report calls the step.
    pub name: String,
}

#[derive(Serialize, Deserialize)]
pub enum Verb {
    Read(Source),
    ReadSpool(OsString),
    /// The number of a stage among the pickled ones.
    Stage(usize),
    Sort,
    Group {
        is_ordered: bool,
    },
    Dedup {
        keep_last: bool,
    },
    Shuffle {
        seed: u64,
    },
    Join(JoinKind),
}

#[derive(Serialize, Deserialize)]
pub enum Sink {
    Spool(OsString),
    Files(Files),
}

/// The datasets of the nodes so far.
enum Built {
    /// For its one user.
    Single(Option<Dataset<Batch>>),
    /// Stored, since it has several users.
    Shared(Dataset<Vec<u8>>),
}

pub fn pipeline(Graph { nodes, sink, .. }: Graph) -> Pipeline {
    let mut users = vec![0; nodes.len()];
    nodes.iter().flat_map(|node| &node.inputs).for_each(|&input| users[input] += 1);
    // A stage runs in the tasks of the node before it.
    let last_step = nodes.iter().rfind(|node| !matches!(node.verb, Verb::Stage(_)));
    let ends_in_reducers =
        last_step.is_some_and(|node| !matches!(node.verb, Verb::Read(_) | Verb::ReadSpool(_)));

    let mut built: Vec<Built> = Vec::new();
    for (Node { verb, inputs, name }, users) in nodes.into_iter().zip(users) {
        let mut inputs = inputs.into_iter().map(|input| built[input].take());
        let mut input = || inputs.next().expect("the package gives a verb all its inputs");
        let dataset = match verb {
            Verb::Read(source) => source.read(users > 0),
            Verb::ReadSpool(folder) => spool::dataset(folder.as_ref()),
            Verb::Stage(stage) => stage::run(input(), stage),
            Verb::Sort => verbs::sort(input(), name),
            Verb::Group { is_ordered } => verbs::group(input(), is_ordered, name),
            Verb::Dedup { keep_last } => verbs::dedup(input(), keep_last, name),
            Verb::Shuffle { seed } => verbs::shuffle(input(), seed, name),
            Verb::Join(kind) => verbs::join([input(), input()], kind, name),
        };
        built.push(match users > 1 {
            true => Built::Shared(unbatched(dataset)),
            false => Built::Single(Some(dataset)),
        });
    }
    let result = built.last_mut().expect("a graph starts with a source").take();
    match sink {
        Sink::Spool(folder) => spool::write(result, folder.into()),
        Sink::Files(files) => files.write(result, ends_in_reducers),
    }
}

impl Built {
    fn take(&mut self) -> Dataset<Batch> {
        match self {
            Self::Single(dataset) => dataset.take().expect("it has one user"),
            Self::Shared(records) => batched(records.clone()),
        }
    }
}
