use std::iter;
use std::time::Duration;

use overhand_transport::Action::{Preempt, Start};
use overhand_transport::{Action, Attempt, Completion, Coordinator, Rules, SlotPolicy, Verdict};

fn with_slow_start(maps: u32, reduces: u32, slow_start: f32) -> Coordinator {
    let slots = SlotPolicy { slow_start, ..SlotPolicy::default() };
    Coordinator::new(maps, reduces, Rules { slots, ..Rules::default() })
}

fn actions(job: &mut Coordinator, slots: usize) -> Vec<Action> {
    iter::from_fn(|| job.next(slots)).collect()
}

fn finish(job: &mut Coordinator, maps: impl IntoIterator<Item = u32>) {
    for map in maps {
        job.map_succeeded(Attempt::map(map, 0), &format!("host{}", map % 2), Duration::ZERO);
    }
}

fn reducers_started(job: &mut Coordinator, slots: usize) -> usize {
    let is_reducer = |action: &Action| matches!(action, Start(attempt) if *attempt == Attempt::reduce(attempt.task, 0));
    actions(job, slots).into_iter().filter(is_reducer).count()
}

#[test]
fn reducers_wait_for_slow_start_even_with_slots_free() {
    let mut job = with_slow_start(10, 3, 0.25);
    assert_eq!(actions(&mut job, 100).len(), 10);
    finish(&mut job, 0..2);
    assert_eq!(actions(&mut job, 100), []);
    finish(&mut job, [2]);
    assert_eq!(reducers_started(&mut job, 100), 3);
}

#[test]
fn reducers_ramp_up_with_the_maps_to_their_limit() {
    for (done, reducers) in [(4, 0), (10, 1), (35, 3), (50, 5), (90, 5), (97, 7), (100, 10)] {
        let mut job = with_slow_start(100, 20, 0.05);
        finish(&mut job, 0..done);
        assert_eq!(reducers_started(&mut job, 10), reducers, "after {done} maps");
    }
}

#[test]
fn a_reducer_gives_its_slot_to_a_map_that_must_run_again() {
    let mut job = with_slow_start(2, 3, 0.05);
    finish(&mut job, 0..2);
    assert_eq!(reducers_started(&mut job, 2), 2);
    job.copy_finished(Attempt::reduce(1, 0));
    assert_eq!(job.output_lost(Attempt::map(1, 0)), Verdict::RunAgain);
    assert_eq!(actions(&mut job, 2), [Preempt(Attempt::reduce(0, 0))]);

    job.killed(Attempt::reduce(0, 0));
    assert_eq!(actions(&mut job, 2), [Start(Attempt::map(1, 1))]);
    job.map_succeeded(Attempt::map(1, 1), "host0", Duration::ZERO);
    assert_eq!(actions(&mut job, 2), [Start(Attempt::reduce(0, 1))]);
}

#[test]
fn reducers_go_back_to_their_limit_when_maps_wait_again() {
    let mut job = with_slow_start(10, 9, 0.05);
    finish(&mut job, 0..9);
    assert_eq!(reducers_started(&mut job, 8), 7);
    assert_eq!(job.host_lost("host0").len(), 5);
    assert_eq!(actions(&mut job, 8), [6, 5, 4].map(|task| Preempt(Attempt::reduce(task, 0))));
}

#[test]
fn a_map_runs_again_after_enough_reports_for_the_reducers_copying() {
    for (reducers, reports) in [(1, 3), (6, 3), (7, 4), (20, 10)] {
        let mut job = with_slow_start(1, reducers, 0.05);
        let attempt = Attempt::map(0, 0);
        finish(&mut job, [0]);
        actions(&mut job, 100);
        assert_eq!((1..).find(|_| job.fetch_failed(attempt) == Verdict::RunAgain), Some(reports));
        assert_eq!(job.log().read(1, Duration::ZERO), [Completion::Obsolete(attempt)]);
        assert_eq!(job.fetch_failed(attempt), Verdict::Noted);
    }
}

#[test]
fn failures_use_up_attempts_and_lost_hosts_do_not() {
    let mut job = with_slow_start(1, 1, 1.0);
    for number in 0..10 {
        assert_eq!(job.next(1), Some(Start(Attempt::map(0, number))));
        job.map_succeeded(Attempt::map(0, number), "host", Duration::ZERO);
        assert_eq!(job.host_lost("another"), []);
        assert_eq!(job.host_lost("host"), [Attempt::map(0, number)]);
    }
    let verdicts = (10..14).map(|number| (job.next(1), job.failed(Attempt::map(0, number))).1);
    let again = Verdict::RunAgain;
    assert_eq!(verdicts.collect::<Vec<_>>(), [again, again, again, Verdict::Exhausted]);
}

#[test]
fn an_attempt_given_up_for_dead_cannot_succeed() {
    let mut job = with_slow_start(1, 0, 0.05);
    job.next(1);
    job.killed(Attempt::map(0, 0));
    finish(&mut job, [0]);
    assert!(!job.is_done());
    assert_eq!(job.log().read(0, Duration::ZERO), [Completion::Failed(Attempt::map(0, 0))]);
}

#[test]
fn attempts_that_workers_start_share_one_limit_with_lost_outputs() {
    let mut job = Coordinator::new(2, 1, Rules::default());
    let waiting = |job: &Coordinator| Vec::from_iter(job.waiting(overhand_transport::Side::Map));
    assert_eq!(waiting(&job), [(0, 4), (1, 4)]);

    assert!(job.adopt(Attempt::map(0, 0)));
    assert_eq!(job.failed(Attempt::map(0, 0)), Verdict::RunAgain);
    assert!(job.adopt(Attempt::map(0, 5)));
    job.map_succeeded(Attempt::map(0, 5), "", Duration::ZERO);
    assert!(!job.adopt(Attempt::map(0, 1)), "a duplicate of a finished task is not taken");
    assert_eq!(waiting(&job), [(1, 4)]);

    assert_eq!(job.output_lost(Attempt::map(0, 5)), Verdict::RunAgain);
    assert_eq!(waiting(&job), [(0, 2), (1, 4)]);
}
