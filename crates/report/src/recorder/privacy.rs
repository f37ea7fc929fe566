//! A record goes wherever the output goes, so it must hold no secrets.
//!
//! Settings that take free text are never stored. A secret among their values, the scripts' arguments
//! or the environment can still come back in a script's stderr, a counter's name or a key, so it is
//! struck out of those.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use overhand_job::settings::{Kind, Row};
use overhand_job::{Counter, Plan, Settings, invitation, keys};
use overhand_shuffle::Disk;

use super::key_text::abbreviate;
use super::secrets::{self, DISTINCT, SHORTEST};
use crate::Record;
use crate::record::HIDDEN;
use crate::text::{printable, printable_lines, shortened};

const NAME_LEN: usize = 200;
const MESSAGE_LEN: usize = 6000;

/// The settings whose values are numbers, or words from a list.
pub fn harmless_settings(settings: &Settings) -> BTreeMap<String, String> {
    let is_harmless = |name| Row::find(name).is_some_and(|row| !matches!(row.kind, Kind::Text));
    let harmless = settings.iter().filter(|(name, _)| is_harmless(name));
    harmless.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

pub struct Censor {
    /// The longest first, as one may hold another.
    secrets: Vec<String>,
}

impl Censor {
    /// `private` are the names and values of the scripts' arguments. `disk` has the stores' keys.
    pub fn new(plan: &Plan, private: &[(String, String)], disk: &Disk) -> Self {
        let inherited: Vec<_> = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .collect();
        let own = plan.settings.iter().filter(|(name, _)| Row::find(name).is_none());
        let others = private.iter().chain(&inherited).map(|(name, value)| (&**name, &**value));
        // The record shows the job's paths anyway, and they are part of most messages.
        let input = plan.settings.get(keys::INPUT_DIR.name()).unwrap_or_default();
        let paths = format!("{} {input}", plan.output.display());
        let is_path = |value: &str| {
            paths.contains(value) || value.starts_with('/') && Path::new(value).exists()
        };

        let mut secrets = Vec::from_iter(disk.secrets().into_values().map(String::from));
        for (name, value) in own.chain(variables(&plan.settings)).chain(others) {
            if secrets::is_named_as_one(name, value)
                || secrets::looks_like_one(value) && !is_path(value)
            {
                secrets.push(value.to_owned());
            }
            let within = secrets::named_within(value).chain(secrets::password_in(name, value));
            secrets.extend(within.map(String::from));
        }
        // A script's stderr is indented line by line, and a key is escaped.
        let awkward = secrets.iter().filter(|secret| secret.contains(char::is_control));
        let forms =
            awkward.flat_map(|secret| secret.lines().map(printable).chain([printable(secret)]));
        secrets.extend(forms.collect::<Vec<_>>());
        secrets.retain(|secret| secret.len() >= SHORTEST);
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        Self { secrets }
    }

    /// Makes each of the users' texts in `record` free of secrets, printable and short.
    pub fn apply(&self, record: &mut Record) {
        let errors = record.attempts.iter_mut().flat_map(|attempt| &mut attempt.error);
        for message in errors.chain(&mut record.failure).chain(&mut record.warnings) {
            // The command to replay has only the output's path and a task's name.
            let (why, command) = invitation::split(message);
            let why = shortened(&printable_lines(&self.strike_out(why)), MESSAGE_LEN);
            let command = command.map(|command| match command.split_once('\n') {
                Some((line, rest)) => format!("{line}\n{}", self.strike_out(rest)),
                None => command.to_owned(),
            });
            let offer = command
                .map(|it| invitation::to_run(&shortened(&printable_lines(&it), MESSAGE_LEN)));
            *message = why + &offer.unwrap_or_default();
        }
        let is_ours = |group: &str, name: &str| {
            Counter::ALL.iter().any(|counter| counter.name() == name && counter.group() == group)
        };
        let counters = record.counters.iter_mut().filter(|line| !is_ours(&line.group, &line.name));
        let names = counters
            .flat_map(|line| [&mut line.group, &mut line.name])
            .chain(record.scripts.iter_mut().map(|script| &mut script.program))
            .chain(&mut record.name);
        for name in names {
            *name = shortened(&printable(self.strike_out(name)), NAME_LEN);
        }
        for keys in [&mut record.hot_keys, &mut record.hot_groups] {
            keys.iter_mut().for_each(|hot| hot.key = self.strike_out(&hot.key));
            abbreviate(keys);
        }
    }

    /// A secret shorter than [`DISTINCT`] is struck out only where it is a whole word.
    fn strike_out(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| {
            if !text.contains(secret) {
                return text;
            }
            let (mut clean, mut copied) = (String::new(), 0);
            for (start, _) in text.match_indices(secret) {
                let (before, after) = (&text[..start], &text[start + secret.len()..]);
                // An attached value follows its option's letter, as in `-pSECRET`.
                let starts_word =
                    !before.ends_with(char::is_alphanumeric) || before.ends_with("-p");
                if starts_word && !after.starts_with(char::is_alphanumeric)
                    || secret.len() >= DISTINCT
                {
                    clean.extend([&text[copied..start], HIDDEN]);
                    copied = start + secret.len();
                }
            }
            clean + &text[copied..]
        })
    }
}

/// The variables that the job sets for its scripts. A value that holds the separator comes in pieces.
fn variables(settings: &Settings) -> impl Iterator<Item = (&str, &str)> {
    let lists = [
        (keys::ADD_ENVIRONMENT, ' '),
        (keys::CHILD_ENV, ','),
        (keys::MAP_ENV, ','),
        (keys::REDUCE_ENV, ','),
    ];
    let pieces = lists
        .into_iter()
        .flat_map(|(key, separator)| settings.get(key.name()).unwrap_or_default().split(separator));
    pieces.scan("", |name, piece| {
        let value;
        (*name, value) = piece.split_once('=').unwrap_or((*name, piece));
        Some((*name, value))
    })
}
