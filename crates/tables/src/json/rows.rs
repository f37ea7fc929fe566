//! The records of a piece of a JSON Lines file.

use overhand_storage::{Result, quote};

use super::parser::{Expected, Parsed, Parser};
use super::path::FieldPath;
use crate::text::TextStream;
use crate::{KeyField, Row, Rows, Value};

pub(super) struct JsonRows {
    pub text: TextStream,
    pub key: Vec<(FieldPath, KeyField)>,
    pub buffer: Vec<u8>,
}

impl Rows for JsonRows {
    fn next(&mut self, key: Option<&mut Vec<u8>>) -> Result<Option<Row<'_>>> {
        let len = loop {
            let Some(len) = self.text.peek_line()? else { return Ok(None) };
            if !self.text.unread()[..len].trim_ascii_start().is_empty() {
                break len;
            }
            self.text.take(len);
        };
        let position = self.text.offset();
        let bytes = self.text.take(len);
        let record = bytes.trim_ascii();
        let mut has_null = false;
        let read = || {
            let Some(key) = key else { return Ok(()) };
            match self.key.is_empty() && !record.starts_with(b"{") {
                true => check(record, |parser| parser.pass_value().map(drop))?,
                false => check_whole(record)?,
            }
            for (path, encoder) in &self.key {
                let mut parser = Parser::new(record);
                let value = match path.find(&mut parser, &mut self.buffer) {
                    Ok(true) => parser.value(&mut self.buffer),
                    missing => missing.map(|_| Value::Null),
                };
                let value = value.map_err(|expected| describe(record, &parser, expected))?;
                has_null |= encoder.append(value, key)?;
            }
            Ok(())
        };
        let problem = { read }().err();
        Ok(Some(Row { bytes, position, has_null, problem }))
    }

    fn place(&self, position: u64) -> String {
        self.text.place(position, b'\n')
    }
}

/// Checks that `record` is one object, by passing over its members. A record that was cut short
/// often still starts and ends with a brace, so a look at its ends would not do.
pub(super) fn check_whole(record: &[u8]) -> Result<(), String> {
    check(record, |parser| {
        parser.enter_object().then_some(()).ok_or(Expected("an object"))?;
        while let Some(name) = parser.next_name()? {
            super::parser::unquote(name, &mut Vec::new())?;
            parser.pass_value()?;
        }
        Ok(())
    })
}

fn check(record: &[u8], read: impl Fn(&mut Parser) -> Parsed<()>) -> Result<(), String> {
    let mut parser = Parser::new(record);
    let outcome = read(&mut parser).and_then(|()| parser.expect_end());
    outcome.map_err(|expected| describe(record, &parser, expected))
}

#[cold]
fn describe(record: &[u8], parser: &Parser, Expected(what): Expected) -> String {
    format!(
        "expected {what} at byte {} of {}; in JSON Lines, each line is one whole JSON object",
        parser.offset() + 1,
        quote(record)
    )
}
