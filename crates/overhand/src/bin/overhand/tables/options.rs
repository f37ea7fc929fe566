//! The options that the table commands share.

use std::ffi::OsString;
use std::path::PathBuf;

use overhand_formats::codec::FileCodec;
use overhand_job::settings::parse_size;
use overhand_job::{Settings, keys};
use overhand_tables::command::{Command, OutputRequest, Request, Shards, TableInput};
use overhand_tables::{Format, Notation, ReadOptions};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    input: InputOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    job: JobOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
struct InputOptions {
    /// csv, tsv, jsonl, parquet or lines [default: by extension]
    #[arg(long, value_parser = parse_format)]
    format: Option<Format>,
    /// The character between CSV fields [default: comma, semicolon, tab or bar, by the header]
    #[arg(short = 't', long, value_name = "CHAR", value_parser = parse_delimiter)]
    delimiter: Option<u8>,
    /// The first CSV row is a record, and the fields are named 1, 2, 3...
    #[arg(long)]
    no_header: bool,
    /// Quotation marks in CSV are ordinary characters
    #[arg(long)]
    no_quotes: bool,
    /// Numbers are written as 3,14
    #[arg(long)]
    decimal_comma: bool,
    /// The character that groups a number's digits
    #[arg(long, value_name = "CHAR")]
    thousands: Option<char>,
    /// A text that means null, such as NA; repeat it for more
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Vec<String>,
    /// Accept a JSON field that none of the first records has
    #[arg(long)]
    allow_missing: bool,
    /// Set aside up to N broken records, and keep them in a file
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    skip_bad: u64,
    /// That file [default: the output's name, with .skipped added]
    #[arg(long, value_name = "FILE", requires = "skip_bad")]
    bad_file: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
struct OutputOptions {
    /// A file, whose extension picks the codec, or a new folder for shards [default: stdout]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Write a folder of N parts
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    shards: Option<u32>,
    /// Write a folder of parts of at most SIZE, before compression
    #[arg(long, value_name = "SIZE", value_parser = parse_shard_size, conflicts_with = "shards")]
    shard_size: Option<u64>,
    /// gz, zst, bz2, xz, lz4, sz, snappy, deflate or none [default: by extension; for shards, the input's]
    #[arg(long, value_name = "CODEC", value_parser = parse_codec)]
    compress: Option<Compression>,
    /// Turn Parquet into csv, tsv or jsonl [default: by extension]
    #[arg(long, value_name = "FORMAT", value_parser = parse_format)]
    to: Option<Format>,
}

#[derive(Clone, Copy)]
pub struct Compression(pub Option<FileCodec>);

#[derive(clap::Args)]
#[command(next_help_heading = "The job")]
struct JobOptions {
    /// The memory to use, such as 256M
    #[arg(short = 'S', long, value_name = "SIZE", value_parser = parse_memory)]
    buffer_size: Option<u64>,
    /// A folder for scratch files, in place of TMPDIR; several take turns
    #[arg(short = 'T', long, value_name = "DIR")]
    temporary_directory: Vec<String>,
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N")]
    parallel: Option<u32>,
    /// Give a setting a value; `overhand settings` lists them
    #[arg(short = 'D', value_name = "KEY=VALUE", value_parser = parse_setting)]
    settings: Vec<(String, String)>,
    /// Write the job's report to FILE, as a web page
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

impl Options {
    pub fn report(&self) -> Option<&PathBuf> {
        self.job.report.as_ref()
    }

    pub fn request(&self, command: Command, inputs: Vec<TableInput>) -> Request {
        let input = &self.input;
        let reading = ReadOptions {
            notation: Notation {
                decimal_comma: input.decimal_comma,
                thousands: input.thousands,
                nulls: input.null.clone(),
            },
            delimiter: input.delimiter,
            no_header: input.no_header,
            no_quotes: input.no_quotes,
            allow_missing: input.allow_missing,
            ..ReadOptions::new(Format::Lines, Vec::new())
        };
        Request {
            command,
            inputs,
            format: input.format,
            reading,
            output: self.output.request(),
            skip_bad: input.skip_bad,
            bad_file: input.bad_file.clone(),
            settings: self.job.settings(),
        }
    }
}

impl OutputOptions {
    fn request(&self) -> OutputRequest {
        let path = self.output.clone().filter(|path| path.as_os_str() != "-");
        let names_folder =
            path.as_ref().is_some_and(|it| it.as_os_str().as_encoded_bytes().ends_with(b"/"));
        let count = self.shards.or(names_folder.then_some(1));
        OutputRequest {
            path,
            shards: self.shard_size.map(Shards::Size).or(count.map(Shards::Count)),
            format: self.to,
            codec: self.compress.map(|Compression(codec)| codec),
        }
    }
}

impl JobOptions {
    fn settings(&self) -> Settings {
        let mut settings = Settings::from_iter(self.settings.iter().cloned());
        if !settings.is_set(&keys::INPUT_RECURSIVE) && !settings.is_set(&keys::INPUT_IGNORE_SUBDIRS)
        {
            settings.set(keys::INPUT_RECURSIVE.name(), true);
        }
        settings.extend(self.buffer_size.map(|bytes| (keys::MEMORY.name(), bytes)));
        settings.extend(self.parallel.map(|threads| (keys::THREADS.name(), threads)));
        if !self.temporary_directory.is_empty() {
            settings.set(keys::LOCAL_DIR.name(), self.temporary_directory.join(","));
        }
        let placement = overhand_executor::placement(&settings);
        settings.placed(placement)
    }
}

pub fn paths_or_stdin(paths: Vec<OsString>) -> Vec<OsString> {
    if paths.is_empty() { vec!["-".into()] } else { paths }
}

pub fn parse_format(text: &str) -> Result<Format, &'static str> {
    Format::from_extension(text).ok_or("the formats are csv, tsv, jsonl, parquet and lines")
}

pub fn parse_delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        br"\t" | b"tab" => Ok(b'\t'),
        &[byte] if !matches!(byte, b'"' | b'\r' | b'\n') => Ok(byte),
        _ => Err("a delimiter is one ASCII character other than a quote or a line break"),
    }
}

pub fn parse_codec(text: &str) -> Result<Compression, &'static str> {
    match FileCodec::from_path(format!("part.{text}")) {
        None if text != "none" => {
            Err("the codecs are gz, zst, bz2, xz, lz4, sz, snappy, deflate and none")
        }
        codec => Ok(Compression(codec)),
    }
}

pub fn parse_shard_size(text: &str) -> Result<u64, &'static str> {
    parse_size(text)
        .filter(|&size| size > 0)
        .ok_or("a size is a number of bytes, or one with K, M, G or T")
}

/// As for `sort` without `--by`, a bare number is in KiB, and too little is taken as the least.
fn parse_memory(text: &str) -> Result<u64, &'static str> {
    let system = rustix::system::sysinfo();
    let physical = system.totalram.saturating_mul(system.mem_unit.into());
    let bytes = match (text.parse::<u64>(), text.strip_suffix('%').map(str::parse::<u64>)) {
        (Ok(kibibytes), _) => Some(kibibytes.saturating_mul(1 << 10)),
        (_, Some(Ok(percent))) => Some((physical / 100).saturating_mul(percent)),
        _ => parse_size(text),
    };
    bytes.map(|bytes| bytes.max(1 << 20)).ok_or("a size is a number with K, M, G, T or %")
}

fn parse_setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("a setting is KEY=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}
