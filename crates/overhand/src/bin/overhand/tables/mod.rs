//! `overhand sort --by`, `dedup`, `shuffle` and `join`: their arguments, and what they say.

pub mod options;

use std::ffi::OsString;
use std::io::ErrorKind::BrokenPipe;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use overhand_job::Settings;
use overhand_report::text::{counted, time};
use overhand_report::{Report, StepLog, recording_steps};
use overhand_storage::ErrorKind;
use overhand_tables::command::{self, Build, Command, Summary, TableInput};
use overhand_tables::{FieldSpec, JoinKind};

use crate::sort::stdio;
use crate::{console, report};
use options::{Options, paths_or_stdin};

const FIELD: &str = "FIELD[:text|num|date[=FORMAT]][:desc]";

/// Sort CSV, JSON Lines or Parquet by named fields; equal records keep their order
#[derive(clap::Parser)]
#[command(
    name = "overhand sort",
    bin_name = "overhand sort",
    no_binary_name = true,
    after_help = "Examples:
  overhand sort --by day:date --by amount:num:desc sales.csv -o sorted.csv
  overhand sort --by user.id 'events/*.jsonl.gz' -o sorted/ --shards 8"
)]
struct Sort {
    /// A field to sort by; repeat it for more. Missing and null come last
    #[arg(long, value_name = FIELD, required = true)]
    by: Vec<FieldSpec>,
    /// Files, folders and globs; with none, or for `-`, standard input
    #[arg(value_name = "INPUT")]
    inputs: Vec<OsString>,
    /// Show no progress or summary; only warnings and errors
    #[arg(short, long)]
    quiet: bool,
    /// Accepted, as this sort is always stable
    #[arg(short, long, hide = true)]
    stable: bool,
    /// GNU's flags that people will try, so that they can be told what to write
    #[arg(short = 'r', long = "reverse", short_aliases = ['n', 'u'], hide = true)]
    #[arg(aliases = ["numeric-sort", "unique"], action = clap::ArgAction::Count)]
    gnu_flags: u8,
    #[command(flatten)]
    options: Options,
}

/// Drop records that repeat an earlier one's key, and keep the order
#[derive(clap::Args)]
#[command(after_help = "Examples:
  overhand dedup --by text corpus/ -o clean/ --shard-size 256M
  overhand dedup urls.txt")]
pub struct Dedup {
    /// A field of the key; repeat it for more [default: the whole record]
    #[arg(long, value_name = "FIELD[:text|num|date[=FORMAT]]")]
    by: Vec<FieldSpec>,
    /// Which of the records with one key stays
    #[arg(long, value_parser = ["first", "last"], default_value = "first")]
    keep: String,
    /// Files, folders and globs; with none, or for `-`, standard input
    #[arg(value_name = "INPUT")]
    inputs: Vec<OsString>,
    #[command(flatten)]
    options: Options,
}

/// Put records in a random order
#[derive(clap::Args)]
#[command(after_help = "Examples:
  overhand shuffle --seed 7 clean/ -o train/ --shards 16")]
pub struct Shuffle {
    /// The same seed and input give the same order [default: a random one, which is shown]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Files, folders and globs; with none, or for `-`, standard input
    #[arg(value_name = "INPUT")]
    inputs: Vec<OsString>,
    #[command(flatten)]
    options: Options,
}

/// Join two tables on equal fields, in the order of those fields
#[derive(clap::Args)]
#[command(after_help = "Examples:
  overhand join --by user=id events.parquet users.parquet -o joined.parquet
  overhand join --anti --by id:num orders.csv refunds.csv")]
pub struct Join {
    /// A field of the key, with its name on the right if that differs; repeat it for more
    #[arg(long, value_name = "LEFT[=RIGHT][:text|num|date[=FORMAT]][:desc]", required = true)]
    #[arg(value_parser = FieldSpec::parse_pair)]
    by: Vec<[FieldSpec; 2]>,
    /// Also write the left records that match nothing
    #[arg(long, group = "kind")]
    left: bool,
    /// Also write the records of either side that match nothing
    #[arg(long, group = "kind")]
    outer: bool,
    /// Write only the left records that match nothing
    #[arg(long, group = "kind")]
    anti: bool,
    /// A file, folder or glob; `-` is standard input
    #[arg(value_name = "LEFT")]
    left_input: OsString,
    /// The same, for the right side
    #[arg(value_name = "RIGHT")]
    right_input: OsString,
    #[command(flatten)]
    options: Options,
}

/// Whether the arguments of `sort` have `--by`. Without it, they are GNU's.
pub fn names_fields(arguments: &[OsString]) -> bool {
    let is_by = |word: &OsString| word == "--by" || word.as_encoded_bytes().starts_with(b"--by=");
    arguments.iter().take_while(|word| *word != "--").any(is_by)
}

pub fn sort(arguments: &[OsString]) -> Result<ExitCode> {
    let Sort { by, inputs, quiet, gnu_flags, options, .. } = clap::Parser::parse_from(arguments);
    if gnu_flags > 0 {
        bail!(
            "with --by, write FIELD:desc for -r and FIELD:num for -n, and use `overhand dedup` for -u"
        );
    }
    console::hush(quiet);
    run(Command::Sort, vec![TableInput { paths: paths_or_stdin(inputs), fields: by }], &options)
}

pub fn dedup(Dedup { by, keep, inputs, options }: Dedup) -> Result<ExitCode> {
    let input = TableInput { paths: paths_or_stdin(inputs), fields: by };
    run(Command::Dedup { keep_last: keep == "last" }, vec![input], &options)
}

pub fn shuffle(Shuffle { seed, inputs, options }: Shuffle) -> Result<ExitCode> {
    let seed = seed.unwrap_or_else(|| {
        let seed = fastrand::u64(..);
        // Even under --quiet, as the order could not be had again without it.
        console::say(format_args!("Shuffling with --seed {seed}"));
        seed
    });
    let input = TableInput { paths: paths_or_stdin(inputs), fields: Vec::new() };
    run(Command::Shuffle { seed }, vec![input], &options)
}

pub fn join(join: Join) -> Result<ExitCode> {
    let kinds =
        [(join.left, JoinKind::Left), (join.outer, JoinKind::Outer), (join.anti, JoinKind::Anti)];
    let kind = kinds.into_iter().find(|(is_asked, _)| *is_asked).map_or(JoinKind::Inner, |it| it.1);
    let inputs = [join.left_input, join.right_input].into_iter().enumerate().map(|(side, path)| {
        TableInput {
            paths: vec![path],
            fields: join.by.iter().map(|pair| pair[side].clone()).collect(),
        }
    });
    run(Command::Join(kind), inputs.collect(), &join.options)
}

fn run(command: Command, inputs: Vec<TableInput>, options: &Options) -> Result<ExitCode> {
    let (began, control) = (Instant::now(), console::control()?);
    let request = options.request(command, inputs);
    if request.inputs.iter().flat_map(|input| &input.paths).any(|path| path == "-") {
        stdio::stdin().context("cannot read standard input")?;
    }
    if request.output.path.is_none() {
        stdio::stdout().context("cannot write to standard output")?;
        if options.report().is_some_and(|path| report::is_stdout(path)) {
            bail!("--report - needs standard output to itself; name the output with -o");
        }
    }
    let log = StepLog::default();
    let run_job = |settings: &Settings, build: Build| {
        console::with_progress(settings, control.clone(), |control| {
            Ok(overhand_executor::build_and_run(settings, build, &recording_steps(control, &log))?
                .counters)
        })
    };
    let outcome = command::run(&request, &control, &run_job);
    // The report of a failure is worth having too, but the failure itself matters more.
    let page = options.report().zip(log.last_record());
    let written =
        page.map(|(path, record)| report::write_page(&Report::new(record), path, &control.disk));
    let summary = match outcome {
        // The reader of stdout is free to stop reading.
        Err(error) if error.io_kind() == Some(BrokenPipe) => return Ok(ExitCode::SUCCESS),
        // A mistake in the input names its own place, which is more use than the task's.
        Err(error) if matches!(error.cause(), ErrorKind::Invalid(_)) => bail!("{}", error.cause()),
        outcome => outcome?,
    };
    say_summary(command, summary, began.elapsed());
    written.transpose()?;
    Ok(ExitCode::SUCCESS)
}

fn say_summary(command: Command, summary: Summary, elapsed: Duration) {
    let Summary { read, written, skipped, skipped_files } = summary;
    if skipped > 0 {
        let files: Vec<_> = skipped_files.iter().map(|path| path.display().to_string()).collect();
        let records = counted(skipped, "bad record");
        console::say(format_args!("warning: skipped {records}, kept in {}", files.join(" and ")));
    }
    let dropped = match command {
        Command::Dedup { .. } => {
            format!(", dropped {}", counted(read - skipped - written, "duplicate"))
        }
        _ => String::new(),
    };
    console::inform(format_args!(
        "Read {}{dropped} and wrote {} in {}",
        counted(read, "record"),
        counted(written, "record"),
        time(elapsed)
    ));
}
