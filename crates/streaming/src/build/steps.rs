//! The job's mapper, combiner and reducer: a script, or one of Hadoop's classes.

use std::sync::Arc;

use overhand_formats::Writable;
use overhand_job::settings::Key;
use overhand_job::{Mapper, Reducer, Settings, keys};
use overhand_shuffle::{Disk, Error, Result};

use super::formats::JobInput;
use crate::library::{Aggregate, FieldSelection, Identity, Inverse, RegexMapper, Sum, Tokens};
use crate::script::{Decoder, Encoder, Protocol, ReduceScript, Script, Shared};
use crate::{TEXT, Types, classes, describe, uri};

#[derive(Clone, Copy)]
enum MapClass {
    Identity,
    Inverse,
    /// A mapper that counts words, with the type and the payload of the count 1.
    Tokens(Writable, &'static [u8]),
    Regex,
    Fields,
}

const MAPPERS: &[(&str, MapClass)] = &[
    ("IdentityMapper", MapClass::Identity),
    ("Mapper", MapClass::Identity),
    ("InverseMapper", MapClass::Inverse),
    ("TokenCountMapper", MapClass::Tokens(Writable::Long, &1i64.to_be_bytes())),
    ("TokenCounterMapper", MapClass::Tokens(Writable::Int, &1i32.to_be_bytes())),
    ("RegexMapper", MapClass::Regex),
    ("FieldSelectionMapReduce", MapClass::Fields),
    ("FieldSelectionMapper", MapClass::Fields),
];

#[derive(Clone, Copy)]
enum ReduceClass {
    Identity,
    Sum(Writable),
    Fields,
    Aggregate { is_combiner: bool },
}

const REDUCERS: &[(&str, ReduceClass)] = &[
    ("IdentityReducer", ReduceClass::Identity),
    ("Reducer", ReduceClass::Identity),
    ("LongSumReducer", ReduceClass::Sum(Writable::Long)),
    ("IntSumReducer", ReduceClass::Sum(Writable::Int)),
    ("FieldSelectionMapReduce", ReduceClass::Fields),
    ("FieldSelectionReducer", ReduceClass::Fields),
    ("ValueAggregatorReducer", ReduceClass::Aggregate { is_combiner: false }),
    ("ValueAggregatorCombiner", ReduceClass::Aggregate { is_combiner: true }),
];

/// Builds steps. Each comes with the types that it emits.
pub struct Steps<'a> {
    pub settings: &'a Settings,
    pub disk: &'a Disk,
    pub shared: Arc<Shared>,
    pub warnings: &'a mut Vec<String>,
    /// The scripts built so far.
    pub scripts: Vec<Script>,
}

impl Steps<'_> {
    pub fn mapper(&mut self, source: &JobInput) -> Result<(Arc<dyn Mapper>, Types)> {
        let settings = self.settings;
        let pipes =
            (Encoder::for_mapper(settings, source.hides_keys), Decoder::for_mapper(settings));
        let loses_lines = pipes.0.protocol == Protocol::KeyOnly
            && source.types.is_some_and(|types| types.0 == Writable::Long);
        if let Some(script) = self.script("mapper", &keys::MAP_COMMAND, pipes)? {
            self.warnings.extend(loses_lines.then(|| format!(
                "with keyonlytext input the mapper reads only byte offsets, as in Hadoop, and never the \
                 lines; set {} and its like in place of -io",
                keys::MAP_OUTPUT_PROTOCOL
            )));
            let types = script.output_types();
            return Ok((Arc::new(script), types));
        }
        let class = settings.get(keys::MAPPER_CLASS.name()).unwrap_or("IdentityMapper");
        let swap = |(key, value)| (value, key);
        Ok(match classes::find("mapper", class, MAPPERS)? {
            MapClass::Identity => {
                let types = self.passed_types(source, |types| types)?;
                (Arc::new(Identity(types)), types)
            }
            MapClass::Inverse => {
                let types = self.passed_types(source, swap)?;
                (Arc::new(Inverse(swap(types))), types)
            }
            MapClass::Tokens(count, one) => (Arc::new(Tokens { one }), (Writable::Text, count)),
            MapClass::Regex => {
                (Arc::new(RegexMapper::new(settings)?), (Writable::Text, Writable::Long))
            }
            MapClass::Fields => (
                Arc::new(FieldSelection::mapper(settings, source.hides_keys, self.warnings)?),
                TEXT,
            ),
        })
    }

    /// Whether the mapper emits ones, and the combiner adds them up.
    pub fn only_counts(&self) -> bool {
        let class = |class_key: &Key<String>, command_key| {
            self.settings.value(class_key).filter(|_| !self.settings.is_set(command_key))
        };
        let mapper = class(&keys::MAPPER_CLASS, &keys::MAP_COMMAND)
            .and_then(|name| classes::find("mapper", &name, MAPPERS).ok());
        let combiner = class(&keys::COMBINER_CLASS, &keys::COMBINE_COMMAND)
            .and_then(|name| classes::find("combiner", &name, REDUCERS).ok());
        matches!(mapper, Some(MapClass::Tokens(..) | MapClass::Regex))
            && matches!(combiner, Some(ReduceClass::Sum(_)))
    }

    /// What a mapper emits that only passes on its input, whose types it `arrange`s.
    ///
    /// A worker finds them in the settings, where the job left them, and need not open a file.
    fn passed_types(&self, source: &JobInput, arrange: fn(Types) -> Types) -> Result<Types> {
        let settings = self.settings;
        let key = settings.value(&keys::MAP_OUTPUT_KEY_CLASS);
        let value = settings.value(&keys::MAP_OUTPUT_VALUE_CLASS);
        match (source.types, key.zip(value)) {
            (Some(types), _) => Ok(arrange(types)),
            (None, Some(declared)) => Ok(declared),
            (None, None) => source.peek_types(settings, self.disk).map(arrange),
        }
    }

    pub fn combiner(&mut self, input: Types) -> Result<Option<Arc<dyn Reducer>>> {
        match self.reduce_step("combiner", &keys::COMBINE_COMMAND, &keys::COMBINER_CLASS, input)? {
            Some((_, output)) if output != input => Err(Error::invalid(format!(
                "the combiner gives {}, but must give what the mapper does: {}; \
                 a script's output is read as {} says",
                describe(output),
                describe(input),
                keys::REDUCE_OUTPUT_PROTOCOL
            ))),
            step => Ok(step.map(|(combiner, _)| combiner)),
        }
    }

    pub fn reducer(&mut self, input: Types) -> Result<(Arc<dyn Reducer>, Types)> {
        let step =
            self.reduce_step("reducer", &keys::REDUCE_COMMAND, &keys::REDUCER_CLASS, input)?;
        Ok(step.unwrap_or_else(|| (Arc::new(overhand_job::Identity), input)))
    }

    fn reduce_step(
        &mut self,
        role: &'static str,
        command_key: &Key<String>,
        class_key: &Key<String>,
        input: Types,
    ) -> Result<Option<(Arc<dyn Reducer>, Types)>> {
        let settings = self.settings;
        let pipes = (Encoder::for_reducer(settings), Decoder::for_reducer(settings));
        if let Some(script) = self.script(role, command_key, pipes)? {
            let types = script.output_types();
            return Ok(Some((Arc::new(ReduceScript(script, input)), types)));
        }
        let Some(class) = settings.value(class_key) else { return Ok(None) };
        let (reducer, reads, gives): (Arc<dyn Reducer>, _, _) =
            match classes::find(role, &class, REDUCERS)? {
                ReduceClass::Identity => (Arc::new(overhand_job::Identity), input, input),
                ReduceClass::Sum(number) => (Arc::new(Sum(number)), (input.0, number), input),
                ReduceClass::Aggregate { is_combiner } => {
                    (Arc::new(Aggregate { is_combiner }), TEXT, TEXT)
                }
                ReduceClass::Fields => {
                    let selection = FieldSelection::reducer(settings, input, self.warnings)?;
                    let types = selection.reduced_types();
                    (Arc::new(selection), input, types)
                }
            };
        if reads != input {
            let (reads, input) = (describe(reads), describe(input));
            return Err(Error::invalid(format!(
                "the {role} {class} needs {reads}, but the mapper gives {input}"
            )));
        }
        Ok(Some((reducer, gives)))
    }

    fn script(
        &mut self,
        role: &'static str,
        key: &Key<String>,
        pipes: (Encoder, Decoder),
    ) -> Result<Option<Script>> {
        let Some(command) = self.settings.value(key) else { return Ok(None) };
        let script = Script::new(
            role,
            uri::decode_command(&command),
            pipes,
            self.shared.clone(),
            self.warnings,
        )?;
        // On a cluster, the programs that matter are those of its nodes.
        if self.settings.placement().is_in_process {
            script.check(self.warnings)?;
        }
        self.scripts.push(script.clone());
        Ok(Some(script))
    }
}
