//! One run: the caller's requests, from its settings to its last job.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use overhand_job::input::escape_glob;
use overhand_job::{Settings, keys};
use overhand_python::{BATCH_LEN, frames};
use overhand_tables::command::{self, Command, OutputRequest, Shards, TableInput};
use overhand_tables::{Format, JoinKind};
use serde::Deserialize;

use super::caller::Caller;
use super::graph::{Graph, Node, Sink, Verb};
use super::jobs::Jobs;
use super::message::Kind;
use super::output::{Output, Rows, WriteRequest};
use super::source::{Source, SourceRequest};
use super::worker::{self, Launch};
use super::workspace::Workspace;
use super::{columns, sorted, spool};

/// The first request. Without an output, the records go to the caller.
#[derive(Deserialize)]
struct Start {
    settings: Vec<(String, String)>,
    output: Option<WriteRequest>,
}

#[derive(Deserialize)]
enum Request {
    /// Asks how to read some paths.
    Resolve(SourceRequest),
    /// A table command. The reply is its output as a source, unless it is the run's last.
    Table {
        verb: TableVerb,
        inputs: Vec<(Source, Vec<String>)>,
        is_last: bool,
    },
    Pipeline {
        nodes: Vec<Node>,
        launch: Launch,
        code_digest: String,
    },
    Sort {
        reverse: bool,
    },
}

#[derive(Deserialize)]
enum TableVerb {
    Sort,
    Dedup { keep_last: bool },
    Shuffle { seed: u64 },
    Join(JoinKind),
}

struct Session<'a> {
    caller: &'a Caller,
    jobs: Jobs,
    output: Option<Output>,
    workspace: Option<Workspace>,
}

pub fn run(caller: &Caller) -> Result<()> {
    let (version, start): (String, serde_json::Value) =
        serde_json::from_slice(&caller.receive()?.1)?;
    let own = env!("CARGO_PKG_VERSION");
    ensure!(version == own, "the package has version {version}, but its command has {own}");
    let mut session = Session::new(caller, serde_json::from_value(start)?)?;
    let format = session.output.as_ref().and_then(|output| output.request.format);
    caller.sender.send_json(Kind::Reply, &format)?;
    loop {
        let source = match serde_json::from_slice(&caller.receive()?.1)? {
            Request::Resolve(request) => {
                session.jobs.with_disk(|settings, disk| request.resolve(settings, disk))?
            }
            Request::Table { verb, inputs, is_last: false } => {
                session.table_to_source(verb, inputs)?
            }
            Request::Table { verb, inputs, is_last: true } => {
                let output = session.output.as_ref().context("the run has no output")?;
                let output =
                    output.for_command(inputs[0].0.options.format, session.jobs.reducers());
                session.jobs.run_command(session.table_request(verb, inputs, output)?)?;
                break session.conclude();
            }
            Request::Pipeline { nodes, launch, code_digest } => {
                break session.pipeline(nodes, launch, code_digest);
            }
            Request::Sort { reverse } => {
                break sorted::run(caller, &session.jobs.settings, reverse);
            }
        };
        caller.sender.send_json(Kind::Reply, &source)?;
    }
}

impl<'a> Session<'a> {
    fn new(caller: &'a Caller, Start { settings, output }: Start) -> Result<Self> {
        let mut settings = Settings::from_iter(settings);
        if !settings.is_set(&keys::INPUT_RECURSIVE) && !settings.is_set(&keys::INPUT_IGNORE_SUBDIRS)
        {
            settings.set(keys::INPUT_RECURSIVE.name(), true);
        }
        if output.is_none() {
            // Finished work is kept beside an output.
            settings.set(keys::RESUME.name(), false);
        }
        let output = output.map(WriteRequest::parse).transpose()?;
        let jobs = Jobs::new(settings, caller.control())?;
        if let Some(output) = &output {
            jobs.with_disk(|settings, disk| output.check(settings, disk))?;
        }
        Ok(Self { caller, jobs, output, workspace: None })
    }

    /// A path for the output of a job that is not the last.
    fn intermediate_path(&mut self) -> Result<PathBuf> {
        let (jobs, output) = (&self.jobs, self.output.as_ref());
        let workspace = match &mut self.workspace {
            Some(workspace) => workspace,
            None => {
                let made = Workspace::create(output.map(Output::path), jobs);
                self.workspace.insert(made?)
            }
        };
        Ok(workspace.next_path(jobs)?)
    }

    fn table_request(
        &self,
        verb: TableVerb,
        inputs: Vec<(Source, Vec<String>)>,
        output: OutputRequest,
    ) -> Result<command::Request> {
        let reading = inputs[0].0.options.clone();
        let input = |(source, fields): (Source, Vec<String>)| {
            let fields = fields.iter().map(|field| field.parse()).collect::<Result<_, String>>();
            Ok(TableInput { paths: source.paths, fields: fields.map_err(|it| anyhow!(it))? })
        };
        Ok(command::Request {
            command: match verb {
                TableVerb::Sort => Command::Sort,
                TableVerb::Dedup { keep_last } => Command::Dedup { keep_last },
                TableVerb::Shuffle { seed } => Command::Shuffle { seed },
                TableVerb::Join(kind) => Command::Join(kind),
            },
            inputs: inputs.into_iter().map(input).collect::<Result<_>>()?,
            format: Some(reading.format),
            reading,
            output,
            skip_bad: 0,
            bad_file: None,
            settings: self.jobs.settings.clone(),
        })
    }

    fn table_to_source(
        &mut self,
        verb: TableVerb,
        inputs: Vec<(Source, Vec<String>)>,
    ) -> Result<Source> {
        let (path, options) = (self.intermediate_path()?, inputs[0].0.options.clone());
        let source = Source { paths: vec![escape_glob(&path)], options };
        let shards = Some(Shards::Count(self.jobs.reducers()));
        let output = OutputRequest { path: Some(path), shards, format: None, codec: Some(None) };
        self.jobs.run_command(self.table_request(verb, inputs, output)?).map(|()| source)
    }

    fn pipeline(mut self, nodes: Vec<Node>, launch: Launch, code_digest: String) -> Result<()> {
        self.jobs.launch_workers_by(launch)?;
        let is_table = |it: &&Output| !matches!(it.rules.format, Format::Lines | Format::JsonLines);
        if let Some(text) = self.output.as_ref().filter(|output| !is_table(output)) {
            let sink = Sink::Files(text.files(Rows::Text));
            self.jobs.run_pipeline(Graph { nodes, sink, code_digest })?;
            return self.conclude();
        }
        let folder = self.intermediate_path()?;
        let sink = Sink::Spool(folder.clone().into());
        self.jobs.run_pipeline(Graph { nodes, sink, code_digest })?;
        worker::dismiss_all();
        match &self.output {
            Some(output) => self.write_table(&folder, output).and_then(|()| self.conclude()),
            None => self.send_records(&folder),
        }
    }

    /// A table's columns are known only once every record has been made, so it takes a second pass.
    fn write_table(&self, spool: &Path, output: &Output) -> Result<()> {
        self.jobs.report_output_as(output.path());
        let mut record = columns::Column::default();
        let is_typed = output.rules.format == Format::Parquet;
        self.read_spool(spool, |mut bytes| record.add(&mut bytes, is_typed))?;
        let sink = Sink::Files(output.files(output.rows(record.data_type())?));
        let read =
            Node { verb: Verb::ReadSpool(spool.into()), inputs: Vec::new(), name: String::new() };
        self.jobs.run_pipeline(Graph { nodes: vec![read], sink, code_digest: String::new() })
    }

    fn send_records(&self, spool: &Path) -> Result<()> {
        let (sender, mut batch) = (&self.caller.sender, Vec::new());
        sender.send_json(Kind::Reply, &self.jobs.outcome())?;
        self.read_spool(spool, |record| {
            frames::append(record, &mut batch);
            if batch.len() >= BATCH_LEN {
                sender.send(Kind::Batch, &batch)?;
                batch.clear();
            }
            Ok(())
        })?;
        sender.send(Kind::Batch, &batch)?;
        sender.send(Kind::End, &[])
    }

    fn read_spool(&self, spool: &Path, visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.jobs.with_disk(|_, disk| spool::for_each(spool, (disk, &self.caller.cancel), visit))
    }

    fn conclude(self) -> Result<()> {
        self.workspace.into_iter().for_each(Workspace::finish);
        self.caller.sender.send_json(Kind::Reply, &self.jobs.outcome())
    }
}
