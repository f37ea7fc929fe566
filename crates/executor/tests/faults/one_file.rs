//! A job whose output is one file gives all of it, or leaves the old file as it was.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use overhand_job::Control;

use crate::faulty::{self, Fault};
use crate::small_case;

#[test]
fn one_file_is_replaced_whole_whichever_operation_fails() {
    for reducers in [1, 3] {
        let case = small_case();
        let job = case.job(&format!(
            "overhand.output.layout=file overhand.output.replace=true overhand.threads=1 \
             mapreduce.job.reduces={reducers}"
        ));
        let (out, mut failures) = (&job.output.folder, 0);
        for victim in 0.. {
            fs::write(out, "old").unwrap();
            let seen = Arc::new(AtomicUsize::new(0));
            let (mut control, counter) = (Control::default(), seen.clone());
            control.disk = faulty::disk(move |_, _| {
                (counter.fetch_add(1, SeqCst) == victim).then_some(Fault::Error)
            });
            let outcome = overhand_executor::run(&job, &control);
            failures += usize::from(outcome.is_err());
            let expected = outcome.map_or("old".to_owned(), |_| case.model(reducers).concat());
            assert_eq!(fs::read_to_string(out).unwrap(), expected, "operation {victim}");
            if seen.load(SeqCst) <= victim {
                assert_ne!(expected, "old");
                break;
            }
        }
        assert!(failures > 5, "{failures}");
    }
}

#[test]
fn one_file_replaces_nothing_unless_it_is_told_to() {
    let case = small_case();
    let job = case.job("overhand.output.layout=file mapreduce.job.reduces=2");
    overhand_executor::run(&job, &Control::default()).unwrap();
    let error = overhand_executor::run(&job, &Control::default()).unwrap_err();
    assert!(error.to_string().contains("already exists"), "{error}");
    assert_eq!(fs::read_to_string(&job.output.folder).unwrap(), case.model(2).concat());
}
