//! One way of running a job on a sample, with each of Hadoop's freedoms used as we say.

use std::collections::BTreeMap;
use std::sync::Arc;

use overhand_formats::java;
use overhand_job::{Attempt, Control, Job, Partitioning, Plan, Reducer, Site, Task};
use overhand_shuffle::{
    Budget, Collector, Combiner, Error, Groups, HashPartitioner, Hold, MergeLimits, Partitioner,
    Result, Ring, Shuffle, Sink, SpillOptions, TotalOrder, merge, segments_of,
};

use super::Record;
use super::sample::Portion;
use crate::Types;

/// What the scripts may print for a sample, all of which is held in memory.
const OUTPUT_LIMIT: usize = 256 << 20;
const RING: usize = 16 << 20;

/// What happens between the maps and the reducers.
#[derive(Clone, Copy, Default)]
pub struct Handling {
    pub combining: Combining,
    pub values: Values,
}

#[derive(Clone, Copy, Default)]
pub enum Combining {
    #[default]
    Never,
    /// On two spills, the first of which has this many of a key's values, given how many it has.
    Once(fn(usize) -> usize),
    /// The same, and again on the merge of the two.
    Twice(fn(usize) -> usize),
}

#[derive(Clone, Copy, Default)]
pub enum Values {
    #[default]
    InInputOrder,
    Reversed,
    Shuffled,
}

/// A job whose maps have run.
pub struct Trial<'a> {
    job: &'a Job,
    output_types: Types,
    site: Site<'a>,
    mapped: Vec<Record>,
}

impl<'a> Trial<'a> {
    /// `plan` gives the job's id and its output's name.
    pub fn map(
        job: &'a Job,
        output_types: Types,
        plan: &Plan,
        portions: &[Portion],
        control: &Control,
    ) -> Result<Self> {
        let splits = portions.iter().map(|portion| portion.split.clone()).collect();
        let (settings, output) = (job.settings.clone(), plan.output.clone());
        let plan = Plan {
            id: plan.id,
            settings,
            splits,
            first_splits: Vec::new(),
            cuts: Vec::new(),
            output,
        };
        let site = Site::new(job, Arc::new(plan), true, control)?;
        let mut trial = Self { job, output_types, site, mapped: Vec::new() };
        let mut mapped = Records::default();
        for (map, portion) in (0..).zip(portions) {
            let task = trial.task(Attempt::map(map, 0))?;
            job.inputs[0].mapper.map(&task, &mut portion.reader(), &mut mapped)?;
        }
        trial.mapped = mapped.records;
        Ok(trial)
    }

    /// How many records the maps emitted, and the most that share a key.
    pub fn mapped(&self) -> (usize, usize) {
        (self.mapped.len(), by_key(&self.mapped).values().map(Vec::len).max().unwrap_or(0))
    }

    /// The job's output, as text.
    pub fn finish(&self, handling: Handling) -> Result<Vec<Record>> {
        let mut records = self.mapped.clone();
        if self.site.plan().reduces() > 0 {
            match handling.values {
                Values::InInputOrder => {}
                Values::Reversed => records.reverse(),
                Values::Shuffled => fastrand::Rng::with_seed(1).shuffle(&mut records),
            }
            let mut reduced = Records::default();
            for (partition, records) in self.partition(records)? {
                let records = self.combine(records, handling.combining)?;
                let task = self.task(Attempt::reduce(partition, 0))?;
                self.job.reducer.reduce(&task, &mut self.sort(&records, None)?, &mut reduced)?;
            }
            records = reduced.records;
        }
        let text = |writable, payload: Vec<u8>| {
            let mut text = Vec::new();
            java::append_text(writable, &payload, &mut text);
            text
        };
        let (key, value) = self.output_types;
        Ok(records.into_iter().map(|record| (text(key, record.0), text(value, record.1))).collect())
    }

    /// Empty partitions are left out, as Hadoop drops what their reducers print.
    fn partition(&self, records: Vec<Record>) -> Result<BTreeMap<u32, Vec<Record>>> {
        let (job, count) = (self.job, self.site.plan().reduces());
        let partitioner: Arc<dyn Partitioner> = match &job.partitioning {
            Partitioning::Hash => Arc::new(HashPartitioner(job.types.key)),
            Partitioning::Custom(partitioner) => partitioner.clone(),
            Partitioning::TotalOrder => {
                let keys = records.iter().map(|(key, _)| key.clone()).collect();
                let cuts = TotalOrder::choose_cuts(&job.order, keys, count);
                Arc::new(TotalOrder::new(job.order.clone(), &cuts)?)
            }
        };
        let mut partitions = BTreeMap::<_, Vec<_>>::new();
        for record in records {
            let partition = partitioner.partition(&record.0, &record.1, count)?;
            partitions.entry(partition).or_default().push(record);
        }
        Ok(partitions)
    }

    fn combine(&self, records: Vec<Record>, combining: Combining) -> Result<Vec<Record>> {
        let (Combining::Once(cut) | Combining::Twice(cut), Some(combiner)) =
            (combining, &self.job.combiner)
        else {
            return Ok(records);
        };
        let task = self.task(Attempt::map(0, 0))?;
        let combiner: Arc<dyn Combiner> = Arc::new(InTask(combiner.clone(), task.clone()));
        let combine = |records: &[Record]| -> Result<Vec<Record>> {
            let mut combined = Records::default();
            let mut groups = self.sort(records, Some(combiner.clone()))?;
            overhand_job::Identity.reduce(&task, &mut groups, &mut combined)?;
            Ok(combined.records)
        };
        let mut spills = [Vec::new(), Vec::new()];
        for of_key in by_key(&records).values() {
            for (rank, &record) in of_key.iter().enumerate() {
                spills[usize::from(rank >= cut(of_key.len()))].push(record.clone());
            }
        }
        let merged = [combine(&spills[0])?, combine(&spills[1])?].concat();
        if matches!(combining, Combining::Twice(_)) { combine(&merged) } else { Ok(merged) }
    }

    /// A key's values keep their order.
    fn sort(
        &self,
        records: &[Record],
        combiner: Option<Arc<dyn Combiner>>,
    ) -> Result<Groups<'static>> {
        let shuffle = Shuffle {
            order: self.job.order.clone(),
            combiner,
            cancel: self.site.control().cancel.clone(),
            ..Shuffle::new(self.job.types, self.site.scratch().clone())
        };
        let hold = Hold::EveryBuffer(Budget::new(OUTPUT_LIMIT));
        let options = SpillOptions { hold, ..SpillOptions::default() };
        let mut collector = Collector::new(shuffle.clone(), Ring::new(RING, 1.0)?, options);
        records.iter().try_for_each(|(key, value)| collector.emit(key, value))?;
        let (runs, _) = collector.finish()?;
        let limits = MergeLimits { factor: usize::MAX, memory: OUTPUT_LIMIT };
        merge(&shuffle, segments_of(&shuffle, &runs, 0)?, limits)
    }

    fn task(&self, attempt: Attempt) -> Result<Task> {
        Ok(self.site.task(attempt, self.site.scratch().unique_path("output")?))
    }
}

fn by_key(records: &[Record]) -> BTreeMap<&[u8], Vec<&Record>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    records.iter().for_each(|record| groups.entry(&record.0[..]).or_default().push(record));
    groups
}

struct InTask(Arc<dyn Reducer>, Task);

impl Combiner for InTask {
    fn combine(&self, groups: &mut Groups, out: &mut dyn Sink) -> Result<()> {
        self.0.reduce(&self.1, groups, out)
    }
}

#[derive(Default)]
struct Records {
    records: Vec<Record>,
    bytes: usize,
}

impl Sink for Records {
    fn emit(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.bytes += key.len() + value.len() + size_of::<Record>();
        if self.bytes > OUTPUT_LIMIT {
            return Err(Error::invalid(format!(
                "the job makes more than {} MiB of its sample; check it on a smaller input",
                OUTPUT_LIMIT >> 20
            )));
        }
        self.records.emit(key, value)
    }
}
