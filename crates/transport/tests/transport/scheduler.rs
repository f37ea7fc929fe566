use std::time::Duration;

use overhand_transport::fetch::{
    Batch, FailureVerdict, Fault, FetchRules, Next, Reconnect, Scheduler,
};
use overhand_transport::{Attempt, Completion};

const FIRST: Attempt = Attempt { side: overhand_transport::Side::Map, task: 0, number: 0 };

/// A scheduler whose clock jumps over each penalty.
struct Reducer {
    scheduler: Scheduler,
    now: Duration,
}

impl Reducer {
    /// The first `offered` maps are on one host.
    fn new(maps: u32, offered: u32, rules: FetchRules) -> Self {
        let mut reducer = Self { scheduler: Scheduler::new(maps, rules, 1), now: Duration::ZERO };
        (0..offered).for_each(|map| reducer.offer(Attempt::map(map, 0), "a"));
        reducer
    }

    fn offer(&mut self, attempt: Attempt, host: &str) {
        let (rank, run_time) = (100 - attempt.task, Duration::ZERO);
        self.scheduler.apply(&Completion::Succeeded { attempt, rank, host: host.into(), run_time });
    }

    fn take(&mut self) -> Batch {
        loop {
            match self.scheduler.next(self.now) {
                Next::Fetch(batch) => return batch,
                Next::Wait(Some(until)) => self.now = until,
                other => panic!("{other:?}"),
            }
        }
    }

    fn fail(&mut self, fault: Fault) -> FailureVerdict {
        let batch = self.take();
        self.scheduler.release(batch, Some(fault), self.now)
    }

    /// Which of `count` failures in a row, from 1, are reported.
    fn reported(&mut self, fault: Fault, count: usize) -> Vec<usize> {
        (1..=count).filter(|_| !self.fail(fault).reports.is_empty()).collect()
    }

    fn is_waiting(&mut self) -> bool {
        matches!(self.scheduler.next(self.now), Next::Wait(None))
    }
}

#[test]
fn a_host_has_one_request_at_a_time_of_up_to_20_outputs() {
    let mut reducer = Reducer::new(25, 25, FetchRules::default());
    let batch = reducer.take();
    assert_eq!(batch.attempts.len(), 20);
    assert!(reducer.is_waiting());
    batch.attempts[..18].iter().for_each(|&attempt| {
        assert_eq!(reducer.scheduler.wanted(attempt), Some(100 - attempt.task));
        assert!(reducer.scheduler.accept(&batch, attempt, reducer.now));
    });
    assert_eq!(reducer.scheduler.release(batch, None, reducer.now), FailureVerdict::default());
    assert_eq!(reducer.take().attempts.len(), 7);
    assert_eq!(reducer.now, Duration::ZERO);
}

#[test]
fn penalties_grow_from_13_seconds_to_their_limit() {
    let mut reducer = Reducer::new(1, 1, FetchRules::default());
    let starts: Vec<_> = (0..9).map(|_| (reducer.fail(Fault::NoReply), reducer.now).1).collect();
    let pauses = starts.windows(2).map(|pair| (pair[1] - pair[0]).as_secs_f64().round() as u32);
    assert_eq!(pauses.collect::<Vec<_>>(), [13, 17, 22, 29, 37, 48, 60, 60]);
}

#[test]
fn failures_are_reported_by_their_kind_and_count() {
    let rules = FetchRules { report_every: 3, max_host_failures: 7, ..FetchRules::default() };
    let reported = |rules, fault| Reducer::new(1, 1, rules).reported(fault, 9);
    let every: Vec<_> = (1..=9).collect();
    assert_eq!(reported(rules, Fault::NoReply), [3, 6, 8, 9]);
    assert_eq!(reported(rules, Fault::Refused), every);
    assert_eq!(reported(rules, Fault::Unreadable(FIRST)), every);
    assert_eq!(
        reported(FetchRules { report_read_errors: false, ..rules }, Fault::Cut),
        [3, 6, 8, 9]
    );
}

#[test]
fn an_error_inside_a_segment_counts_against_that_one_alone() {
    let mut reducer = Reducer::new(3, 3, FetchRules::default());
    assert_eq!(reducer.fail(Fault::Unreadable(FIRST)).reports, [FIRST]);
    assert_eq!(reducer.take().attempts.last(), Some(&FIRST));
    assert_eq!(Reducer::new(3, 3, FetchRules::default()).fail(Fault::BadId).reports.len(), 3);
}

#[test]
fn one_missing_output_does_not_get_the_others_reported() {
    let mut reducer = Reducer::new(3, 3, FetchRules::default());
    assert_eq!(
        reducer.fail(Fault::Unavailable),
        FailureVerdict { failures: 3, ..FailureVerdict::default() }
    );
    assert_eq!(reducer.fail(Fault::Unavailable).reports, [FIRST]);
    assert_eq!(reducer.take().attempts, [Attempt::map(1, 0)]);
}

#[test]
fn a_busy_host_is_not_a_failure_until_it_has_been_so_for_too_long() {
    let mut reducer = Reducer::new(1, 1, FetchRules::default());
    let busy = Fault::Busy(Duration::from_secs(1));
    let excused = (0..).take_while(|_| reducer.fail(busy).failures == 0).count();
    assert_eq!((excused, reducer.now), (180, Duration::from_secs(180)));
}

#[test]
fn reconnecting_is_not_counted_until_its_time_is_up() {
    let (interval, timeout) = (Duration::from_secs(1), Duration::from_secs(3));
    let rules =
        FetchRules { reconnect: Some(Reconnect { interval, timeout }), ..FetchRules::default() };
    assert_eq!(Reducer::new(1, 1, rules).reported(Fault::Refused, 5), [4, 5]);
    assert_eq!(Reducer::new(1, 1, rules).reported(Fault::WrongMap, 2), [1, 2]);
}

#[test]
fn a_reducer_gives_up_sooner_when_nothing_works() {
    let failures_borne = |maps, offered| {
        let mut reducer = Reducer::new(maps, offered, FetchRules::default());
        (1..).find(|_| reducer.fail(Fault::Refused).give_up).unwrap()
    };
    assert_eq!(failures_borne(20, 20), 10);
    assert_eq!(failures_borne(20, 1), 30);
    assert_eq!(failures_borne(500, 1), 50);
}

#[test]
fn a_map_is_taken_once_from_whichever_attempt_comes_first() {
    let mut reducer = Reducer::new(2, 1, FetchRules::default());
    let slow = reducer.take();
    reducer.offer(Attempt::map(0, 1), "b");
    let fast = reducer.take();
    assert!(reducer.scheduler.accept(&fast, Attempt::map(0, 1), reducer.now));
    assert_eq!(reducer.scheduler.wanted(FIRST), None);
    assert!(!reducer.scheduler.accept(&slow, FIRST, reducer.now));

    reducer.scheduler.apply(&Completion::Obsolete(Attempt::map(0, 1)));
    assert!(!reducer.scheduler.is_done());
    reducer.scheduler.apply(&Completion::Abandoned { map: 1 });
    assert!(reducer.scheduler.is_done());
}

#[test]
fn a_withdrawn_or_lost_output_is_never_asked_for_again() {
    let mut reducer = Reducer::new(2, 2, FetchRules::default());
    reducer.scheduler.apply(&Completion::Obsolete(Attempt::map(1, 0)));
    assert_eq!(reducer.fail(Fault::Lost(FIRST)).reports, [FIRST]);
    reducer.offer(FIRST, "b");
    assert!(reducer.is_waiting() && reducer.scheduler.awaits_maps());
}
