//! The verbs that print what files hold: `-cat`, `-text`, `-head` and `-tail`.

use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write, stdout};
use std::time::Duration;

use anyhow::Result;
use overhand_formats::codec::{DecoderMemory, FileDecoder};
use overhand_formats::{Writable, java, seqfile};

use super::{BadUsage, Call};
use crate::hadoop::place::Entry;

/// How much `-head` and `-tail` print.
const EXCERPT_LEN: u64 = 1024;

/// The largest record of a SequenceFile, and the largest window of a codec, that `-text` holds.
const MEMORY_LIMIT: usize = i32::MAX as usize;

const BUFFER_LEN: usize = 256 << 10;

pub fn cat(call: &Call) -> Result<()> {
    call.each(call.operands, |file| {
        file.copy_to(&mut stdout().lock())?;
        stdout().flush()
    });
    Ok(())
}

pub fn text(call: &Call) -> Result<()> {
    call.each(call.operands, |entry| {
        let (mut file, mut magic) = (entry.open()?, Vec::new());
        file.by_ref().take(4).read_to_end(&mut magic)?;
        if magic == b"SEQ\x06" {
            return print_records(seqfile::Reader::new(file, MEMORY_LIMIT)?);
        }
        let memory = DecoderMemory::up_to(MEMORY_LIMIT + (64 << 20));
        print(FileDecoder::open(magic.chain(file), &entry.place.path, memory)?).map(drop)
    });
    Ok(())
}

/// Prints each key and value as Java's `toString` does, with a tab between them.
fn print_records(mut file: seqfile::Reader<impl Read + Seek>) -> io::Result<()> {
    let writable = |class: &str| {
        Writable::from_class(class).ok_or_else(|| {
            io::Error::other(format!("it holds the Java class {class:?}, which is not built in"))
        })
    };
    let key_type = writable(&file.header().key_class)?;
    let value_type = writable(&file.header().value_class)?;
    let (mut out, mut line) = (BufWriter::with_capacity(BUFFER_LEN, stdout().lock()), Vec::new());
    while let Some((key, value)) = file.next_record()? {
        line.clear();
        java::append_text(key_type, key, &mut line);
        line.push(b'\t');
        java::append_text(value_type, value, &mut line);
        line.push(b'\n');
        out.write_all(&line)?;
    }
    out.flush()
}

pub fn head(call: &Call) -> Result<()> {
    call.each(call.operands, |file| print(file.open()?.take(EXCERPT_LEN)).map(drop));
    Ok(())
}

pub fn tail(call: &Call) -> Result<()> {
    let pause = call.value("-s").unwrap_or("5000");
    let pause = pause.parse().map_err(|_| BadUsage(format!("-s takes a number, not {pause:?}")))?;
    call.each(call.operands, |entry| {
        let mut offset = print_from(entry, entry.status.len.saturating_sub(EXCERPT_LEN))?;
        while call.has("-f") {
            std::thread::sleep(Duration::from_millis(pause));
            offset = print_from(entry, offset)?;
        }
        Ok(())
    });
    Ok(())
}

/// Prints a file from `offset` on, and returns the offset of its end.
fn print_from(entry: &Entry, offset: u64) -> io::Result<u64> {
    let mut file = entry.open()?;
    file.seek(SeekFrom::Start(offset))?;
    Ok(offset + print(file)?)
}

fn print(bytes: impl Read) -> io::Result<u64> {
    let len = io::copy(&mut BufReader::with_capacity(BUFFER_LEN, bytes), &mut stdout().lock())?;
    stdout().flush().map(|()| len)
}
