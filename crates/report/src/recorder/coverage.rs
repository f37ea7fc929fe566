//! The time in which at least one attempt was at work, from spans that come in any order.

/// With this many separate spans, the earlier half is added up and forgotten.
const MOST_SPANS: usize = 2048;

#[derive(Clone, Default)]
pub struct Coverage {
    /// In order, and apart from each other.
    spans: Vec<(u64, u64)>,
    /// The time covered before `horizon`, to which nothing more can be added.
    settled: u64,
    horizon: u64,
}

impl Coverage {
    pub fn add(&mut self, start: u64, end: u64) {
        let start = start.max(self.horizon);
        if start >= end {
            return;
        }
        let first = self.spans.partition_point(|span| span.1 < start);
        let touched = first..self.spans.partition_point(|span| span.0 <= end);
        let widen =
            |(start, end): (u64, u64), span: &(u64, u64)| (start.min(span.0), end.max(span.1));
        let joined = self.spans[touched.clone()].iter().fold((start, end), widen);
        self.spans.splice(touched, [joined]);
        if self.spans.len() == MOST_SPANS {
            for (start, end) in self.spans.drain(..MOST_SPANS / 2) {
                (self.settled, self.horizon) = (self.settled + end - start, end);
            }
        }
    }

    pub fn total(&self) -> u64 {
        self.settled + self.spans.iter().map(|(start, end)| end - start).sum::<u64>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_total_is_that_of_marking_each_moment() {
        for seed in 0..50 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut coverage, mut moments) = (Coverage::default(), vec![false; 60_100]);
            for step in 0..rng.usize(..6000) {
                let start = step * 10 + rng.usize(..50);
                let end = start + rng.usize(..8);
                coverage.add(start as u64, end as u64);
                moments[start..end].fill(true);
            }
            assert_eq!(coverage.total(), moments.iter().filter(|&&it| it).count() as u64);
            assert!(coverage.spans.len() < MOST_SPANS);
        }
    }
}
