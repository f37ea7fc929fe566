//! Finding a file's dialect and its header, from its first rows.

use std::cmp::Reverse;
use std::ops::Range;

use overhand_job::input::{InputFile, Piece, ReadContext};
use overhand_storage::{Error, Result};

use super::dialect::{Dialect, LineEnd};
use crate::key::looks_numeric;
use crate::text::TextStream;
use crate::{Format, ReadOptions, names};

/// The header must be within this many lines and bytes of the file's start.
const HEAD_LINES: usize = 128;
const HEAD_LEN: usize = 1 << 20;

/// The start of one file.
pub(super) struct Header {
    pub dialect: Dialect,
    pub columns: Vec<String>,
    /// The header's row as it is in the file. It is empty with `--no-header`.
    pub bytes: Vec<u8>,
    pub had_bom: bool,
    /// The first of the rows above the header, and their number.
    pub title: Option<(Vec<u8>, usize)>,
    /// The offset at which the records start.
    pub records_start: u64,
    /// The fields of the first records.
    pub sample: Vec<Vec<String>>,
}

impl Header {
    /// `None` for a file without any row.
    pub fn read(
        file: &InputFile,
        options: &ReadOptions,
        context: &ReadContext,
    ) -> Result<Option<Self>> {
        let mut stream = TextStream::probe(&Piece::whole(file), context)?;
        let (head, line_end) = read_head(&mut stream)?;
        let delimiters = match (options.delimiter, options.format) {
            (Some(delimiter), _) => vec![delimiter],
            (None, Format::Tsv) => b"\t,;|".to_vec(),
            (None, _) => b",;\t|".to_vec(),
        };
        let dialect = |delimiter| Dialect { delimiter, has_quotes: !options.no_quotes, line_end };
        let mut readings: Vec<_> =
            delimiters.into_iter().map(|it| Reading::new(&head, dialect(it))).collect();
        // The sort is stable, so the format's usual delimiter wins a tie.
        readings.sort_by_key(|reading| Reverse(reading.fit()));
        if readings[0].rows.is_empty() {
            let is_blank = readings.iter().any(|reading| reading.dialect.is_blank(&head));
            return if is_blank { Ok(None) } else { Err(no_first_row(file)) };
        }

        let named: Vec<_> = options.fields.iter().map(|field| names::fold(&field.name)).collect();
        let found = readings.iter().filter_map(|it| Some((it, it.row_with(&named)?)));
        let (best, delimiter) = (&readings[0], readings[0].dialect.delimiter);
        // `--by a,b` must not find the whole of the header `a,b`, read with another delimiter.
        let found = found.filter(|(reading, at)| match &reading.rows[*at].cells[..] {
            [only] => best.width < 2 || !only.as_bytes().contains(&delimiter),
            _ => true,
        });
        // A table of one column has a header under any delimiter, even one that its values hold.
        let found =
            found.min_by_key(|(reading, at)| reading.rows[*at].cells.len() != reading.width);
        let (reading, at) = match found {
            _ if options.no_header => (&readings[0], 0),
            Some(found) => found,
            None => (&readings[0], readings[0].first_row_after_title()),
        };
        let (row, mut dialect) = (&reading.rows[at], reading.dialect);
        if head[row.range.clone()].ends_with(b"\r\n") {
            dialect.line_end = LineEnd::CrLf;
        }
        let (columns, range, first_record) = match options.no_header {
            true => ((1..=row.cells.len()).map(|number| number.to_string()).collect(), 0..0, 0),
            false => (row.cells.clone(), row.range.clone(), at + 1),
        };
        Ok(Some(Self {
            dialect,
            columns,
            records_start: stream.offset() + range.end as u64,
            bytes: head[range].to_vec(),
            had_bom: stream.had_bom,
            title: (at > 0).then(|| (head[reading.rows[0].range.clone()].to_vec(), at)),
            sample: reading.rows[first_record..].iter().map(|row| row.cells.clone()).collect(),
        }))
    }
}

fn no_first_row(file: &InputFile) -> Error {
    Error::invalid(format!(
        "{}, line 1: the first row does not end within {HEAD_LINES} lines or 1 MiB; check that the \
         file is CSV, or give --no-quotes if its quotes are ordinary characters",
        file.path.display()
    ))
}

/// The first lines, and the byte that ends them. They do not depend on the size of any buffer.
fn read_head(stream: &mut TextStream) -> Result<(Vec<u8>, LineEnd)> {
    let mut has_more = true;
    loop {
        let text = &stream.unread()[..stream.unread().len().min(HEAD_LEN)];
        // A CRLF counts once, at its LF.
        let is_break =
            |&at: &usize| text[at] == b'\n' || text.get(at + 1).is_some_and(|&it| it != b'\n');
        let breaks = memchr::memchr2_iter(b'\n', b'\r', text).filter(is_break);
        let breaks: Vec<_> = breaks.take(HEAD_LINES).collect();
        if breaks.len() < HEAD_LINES && text.len() < HEAD_LEN && has_more {
            has_more = stream.fill()?;
            continue;
        }
        let crs = breaks.iter().filter(|&&at| text[at] == b'\r').count();
        let has_crs = 2 * crs > breaks.len() && text[breaks[0]] == b'\r';
        let mut head = text[..breaks.get(HEAD_LINES - 1).map_or(text.len(), |at| at + 1)].to_vec();
        let line_end = if has_crs { LineEnd::Cr } else { LineEnd::Lf };
        if !has_more && head.last() != Some(&line_end.last_byte()) {
            head.push(line_end.last_byte());
        }
        return Ok((head, line_end));
    }
}

/// The head's rows, as one dialect reads them.
struct Reading {
    dialect: Dialect,
    /// Without the empty ones.
    rows: Vec<HeadRow>,
    /// The most common number of fields.
    width: usize,
}

struct HeadRow {
    range: Range<usize>,
    cells: Vec<String>,
    is_well_quoted: bool,
    follows_empty_row: bool,
}

impl HeadRow {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }
}

impl Reading {
    fn new(head: &[u8], dialect: Dialect) -> Self {
        let (mut rows, mut start, mut follows_empty_row) = (Vec::new(), 0, false);
        while let Some(shape) = dialect.scan(&head[start..], &mut []) {
            let range = start..start + shape.len;
            start = range.end;
            let record = &head[range.clone()];
            if !dialect.is_blank(record) {
                let text =
                    |field| String::from_utf8_lossy(dialect.unquote(field, &mut Vec::new())).into();
                let cells = dialect.fields(record).map(text).collect();
                let is_well_quoted = !shape.has_text_after_quote;
                rows.push(HeadRow { range, cells, is_well_quoted, follows_empty_row });
            }
            follows_empty_row = dialect.is_blank(record);
        }
        let mut reading = Self { dialect, rows, width: 0 };
        let widths = reading.rows.iter().map(|row| row.cells.len());
        reading.width = widths.max_by_key(|&it| (reading.rows_of_width(it), it)).unwrap_or(0);
        reading
    }

    fn rows_of_width(&self, width: usize) -> usize {
        self.rows.iter().filter(|row| row.is_well_quoted && row.cells.len() == width).count()
    }

    /// How well the dialect explains the rows: by cutting most of them into as many fields.
    fn fit(&self) -> (usize, bool) {
        (if self.width > 1 { self.rows_of_width(self.width) } else { 0 }, !self.rows.is_empty())
    }

    /// The index of the first row that has every name in `named`. The caller has case-folded the names.
    fn row_with(&self, named: &[String]) -> Option<usize> {
        let has_all = |&at: &usize| {
            let cells: Vec<_> = self.rows[at].cells.iter().map(|cell| names::fold(cell)).collect();
            !named.is_empty() && named.iter().all(|name| cells.contains(name))
        };
        let mut found = (0..self.rows.len()).filter(has_all);
        let mut first = found.next()?;
        // A title may be just the name of a field.
        if self.rows[first].filled() == 1 && first < self.first_row_after_title() {
            first = found.next().filter(|&at| at == self.first_row_after_title()).unwrap_or(first);
        }
        // Under an unbroken run of full rows, it is a record that happens to hold the names.
        let (above, width) = (&self.rows[..first], self.rows[first].cells.len());
        let has_number = self.rows[first].cells.iter().any(|cell| looks_numeric(cell.as_bytes()));
        let is_record = above.len() >= if has_number { 1 } else { 2 }
            && above[0].filled() == width
            && above.iter().all(|row| row.cells.len() == width)
            && self.rows[1..=first].iter().all(|row| !row.follows_empty_row);
        (!is_record).then_some(first)
    }

    /// Where the header seems to be, with no names to go by. A title is much emptier than the table,
    /// or narrower and set off by an empty row.
    fn first_row_after_title(&self) -> usize {
        let is_set_off = |at: usize| self.rows.get(at).is_some_and(|row| row.follows_empty_row);
        let is_full = |&at: &usize| {
            let least = self.width + usize::from(is_set_off(at + 1));
            // Excel takes a first line of `sep=,` as the name of the delimiter.
            let row = &self.rows[at];
            // pandas gives the columns of its index, which come first, no names.
            let ends_filled =
                row.cells.last().is_some_and(|it| !it.is_empty()) && !is_set_off(at + 1);
            row.cells.len() == self.width
                && (2 * row.filled() >= least || ends_filled)
                && row.cells[0] != "sep="
        };
        let Some(first_full) = (0..self.rows.len()).find(is_full) else { return 0 };
        let is_slight = |row: &HeadRow| row.filled() == 1 || 2 * row.filled() <= self.width;
        let has_records = first_full + 1 < self.rows.len();
        let is_title =
            is_set_off(first_full) || has_records && self.rows[..first_full].iter().all(is_slight);
        if is_title { first_full } else { 0 }
    }
}
