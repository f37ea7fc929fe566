//! The merge manager's decisions. There are no threads, clocks or files here, so a seed can drive
//! them through any order of events.

use std::collections::VecDeque;

use crate::MergeLimits;

/// Hadoop's rules for fetched outputs, in bytes before compression.
#[derive(Clone, Copy, Debug)]
pub struct MergeRules {
    /// The size of the shuffle buffer. While more than this is reserved, fetchers wait.
    pub memory: u64,
    /// An output longer than this goes straight to disk.
    pub longest_in_memory: u64,
    /// Fetching this many bytes to memory sets off a merge to disk.
    pub merge_at_bytes: u64,
    /// Having this many outputs in memory sets off a merge to disk too.
    pub merge_at_outputs: Option<usize>,
    /// Having this many outputs in memory sets off a merge of them within memory.
    pub merge_in_memory_at: Option<usize>,
    /// How much may still be in memory when reduce starts.
    pub kept_for_reduce: u64,
    pub limits: MergeLimits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Admission {
    Memory,
    Disk,
    Wait,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Merger {
    MemoryToMemory,
    MemoryToDisk,
    DiskToDisk,
}

impl Merger {
    pub const ALL: [Self; 3] = [Self::MemoryToMemory, Self::MemoryToDisk, Self::DiskToDisk];
}

/// All that the policy needs to know of a segment.
pub(super) trait ByteLen {
    fn bytes(&self) -> u64;
}

pub(super) struct MergePolicy<T> {
    rules: MergeRules,
    /// The bytes of outputs that are being fetched to memory, lie there, or are being merged from it.
    reserved: u64,
    fetching: usize,
    fetched_since_merge: u64,
    pub fetched: Vec<T>,
    /// The results of memory-to-memory merges.
    pub merged: Vec<T>,
    pub files: Vec<T>,
    /// For each merger, its batches; the first is empty while the merger has it.
    queues: [VecDeque<Batch<T>>; 3],
}

struct Batch<T> {
    inputs: Vec<T>,
    /// The memory that is freed when the merge ends.
    reserved: u64,
}

impl<T: ByteLen> MergePolicy<T> {
    pub fn new(rules: MergeRules) -> Self {
        Self {
            rules,
            reserved: 0,
            fetching: 0,
            fetched_since_merge: 0,
            fetched: Vec::new(),
            merged: Vec::new(),
            files: Vec::new(),
            queues: Default::default(),
        }
    }

    /// The size of the request is not held against the limit. If it were, every fetcher could be
    /// waiting while too little was in memory to set off a merge.
    pub fn admit(&mut self, bytes: u64) -> Admission {
        if bytes > self.rules.longest_in_memory {
            return Admission::Disk;
        }
        if self.is_full() {
            return Admission::Wait;
        }
        self.reserved += bytes;
        self.fetching += 1;
        Admission::Memory
    }

    pub fn is_full(&self) -> bool {
        // However short an output is, keeping track of it takes a few hundred bytes.
        const MOST_QUEUED: usize = 1024;
        let queued = self.queues[Merger::MemoryToDisk as usize].iter().map(|it| it.inputs.len());
        self.reserved > self.rules.memory || queued.sum::<usize>() > MOST_QUEUED
    }

    pub fn is_busy(&self, merger: Merger) -> bool {
        !self.queues[merger as usize].is_empty()
    }

    /// Frees the memory of an admitted output whose copy failed.
    pub fn abandon(&mut self, bytes: u64) {
        self.reserved -= bytes;
        self.fetching -= 1;
        self.schedule();
    }

    pub fn add_to_memory(&mut self, segment: T) {
        self.fetching -= 1;
        self.fetched_since_merge += segment.bytes();
        self.fetched.push(segment);
        self.schedule();
    }

    pub fn add_file(&mut self, file: T) {
        self.files.push(file);
        self.schedule();
    }

    /// The inputs of the merger's next merge, unless it has none or is at work.
    pub fn start(&mut self, merger: Merger) -> Option<Vec<T>> {
        let batch = self.queues[merger as usize].front_mut()?;
        Some(std::mem::take(&mut batch.inputs)).filter(|inputs| !inputs.is_empty())
    }

    pub fn finish(&mut self, merger: Merger, outputs: Vec<T>) {
        let batch = self.queues[merger as usize].pop_front().expect("the merge was started");
        self.reserved -= batch.reserved;
        if merger == Merger::MemoryToMemory {
            self.reserved += total(&outputs);
            self.merged.extend(outputs);
        } else {
            self.files.extend(outputs);
        }
        self.schedule();
    }

    /// Takes segments out of memory until no more than `kept_for_reduce` bytes are left there.
    pub fn evict(&mut self) -> Vec<T> {
        let mut kept = total(&self.merged) + total(&self.fetched);
        let mut evicted = Vec::new();
        for list in [&mut self.merged, &mut self.fetched] {
            list.sort_by_key(T::bytes);
            evicted.extend(list.extract_if(.., |segment| {
                let must_go = kept > self.rules.kept_for_reduce;
                kept -= if must_go { segment.bytes() } else { 0 };
                must_go
            }));
        }
        evicted
    }

    fn schedule(&mut self) {
        let rules = self.rules;
        let outputs = self.fetched.len() + self.merged.len();
        // The results of merges within memory count towards neither trigger, so they can fill it.
        let is_stuck = self.is_full()
            && self.fetching == 0
            && !self.is_busy(Merger::MemoryToMemory)
            && !self.is_busy(Merger::MemoryToDisk);
        let is_due = self.fetched_since_merge >= rules.merge_at_bytes
            || rules.merge_at_outputs.is_some_and(|most| outputs >= most);
        if outputs > 0 && (is_due || is_stuck) {
            let inputs: Vec<_> = self.fetched.drain(..).chain(self.merged.drain(..)).collect();
            self.fetched_since_merge = 0;
            self.enqueue(Merger::MemoryToDisk, total(&inputs), inputs);
        }
        if let Some(width) = rules.merge_in_memory_at.filter(|&width| self.fetched.len() >= width) {
            let inputs = take_smallest(&mut self.fetched, width.max(1));
            self.enqueue(Merger::MemoryToMemory, total(&inputs), inputs);
        }
        while self.files.len() >= rules.limits.factor.saturating_mul(2) - 1 {
            let inputs = take_smallest(&mut self.files, rules.limits.factor);
            self.enqueue(Merger::DiskToDisk, 0, inputs);
        }
    }

    fn enqueue(&mut self, merger: Merger, reserved: u64, inputs: Vec<T>) {
        self.queues[merger as usize].push_back(Batch { inputs, reserved });
    }
}

fn total<T: ByteLen>(segments: &[T]) -> u64 {
    segments.iter().map(T::bytes).sum()
}

fn take_smallest<T: ByteLen>(segments: &mut Vec<T>, count: usize) -> Vec<T> {
    segments.sort_by_key(T::bytes);
    segments.drain(..count).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Bytes, and how many fetched outputs they stand for.
    struct Outputs(u64, usize);

    impl ByteLen for Outputs {
        fn bytes(&self) -> u64 {
            self.0
        }
    }

    fn random_rules(rng: &mut fastrand::Rng) -> MergeRules {
        let memory = rng.u64(0..200);
        MergeRules {
            memory,
            longest_in_memory: rng.u64(0..=memory),
            merge_at_bytes: rng.u64(0..=memory + 50),
            merge_at_outputs: rng.bool().then(|| rng.usize(1..8)),
            merge_in_memory_at: rng.bool().then(|| rng.usize(2..5)),
            kept_for_reduce: rng.u64(0..=memory),
            limits: MergeLimits { factor: rng.usize(2..5), memory: 0 },
        }
    }

    /// Fetchers and mergers take steps in a random order.
    #[test]
    fn no_interleaving_stalls_overfills_or_loses_an_output() {
        let mut waits = 0;
        for seed in 0..5000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let rules = random_rules(&mut rng);
            let mut policy = MergePolicy::new(rules);
            let (maps, fetchers) = (rng.usize(1..60), rng.usize(1..6));
            let mut queued: Vec<u64> = (0..maps).map(|_| rng.u64(2..70)).collect();
            let mut copying = Vec::new();
            let mut merging: [Option<Vec<Outputs>>; 3] = Default::default();
            let is_merging =
                |policy: &MergePolicy<_>| Merger::ALL.iter().any(|&m| policy.is_busy(m));
            while !queued.is_empty() || !copying.is_empty() || is_merging(&policy) {
                let can_move = !policy.is_full() || !copying.is_empty() || is_merging(&policy);
                assert!(can_move, "seed {seed} stalls");
                match rng.usize(0..6) {
                    0..2 if copying.len() < fetchers && !queued.is_empty() => {
                        match policy.admit(queued[0]) {
                            Admission::Memory => copying.push(queued.swap_remove(0)),
                            Admission::Disk => policy.add_file(Outputs(queued.swap_remove(0), 1)),
                            Admission::Wait => waits += 1,
                        }
                    }
                    2 if !copying.is_empty() => {
                        let bytes = copying.swap_remove(rng.usize(..copying.len()));
                        if rng.u8(..8) == 0 {
                            policy.abandon(bytes);
                            queued.push(bytes);
                        } else {
                            policy.add_to_memory(Outputs(bytes, 1));
                        }
                    }
                    step @ 3.. => match merging[step - 3].take() {
                        None => merging[step - 3] = policy.start(Merger::ALL[step - 3]),
                        Some(inputs) => {
                            let output = Outputs(total(&inputs), inputs.iter().map(|i| i.1).sum());
                            policy.finish(Merger::ALL[step - 3], vec![output]);
                        }
                    },
                    _ => {}
                }
                assert!(policy.reserved <= rules.memory + rules.longest_in_memory, "seed {seed}");
            }
            assert!(policy.files.len() < 2 * rules.limits.factor - 1, "seed {seed}");
            let evicted = policy.evict();
            assert!(total(&policy.fetched) + total(&policy.merged) <= rules.kept_for_reduce);
            let left = [&evicted, &policy.fetched, &policy.merged, &policy.files];
            assert_eq!(left.into_iter().flatten().map(|o| o.1).sum::<usize>(), maps, "seed {seed}");
        }
        assert!(waits > 1000);
    }
}
