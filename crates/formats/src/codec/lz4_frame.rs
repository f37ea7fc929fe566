//! The frames that the `lz4` command writes.
//!
//! ```text
//! file   = (frame | legacy | skippable)+
//! frame  = magic flags block-size [content-size] [dictionary] checksum block* u32(0) [checksum]
//! block  = u32(length; the top bit marks a stored block) data [checksum]
//! legacy = magic (u32(length) data)*
//! ```
//!
//! `lz4_flex` has a reader, but it takes a frame that is cut off after a block for a whole one.

use std::hash::Hasher;
use std::io::{self, BufRead, ErrorKind, Read};
use std::ops::Range;

use twox_hash::XxHash32;

use super::block::grow;
use super::{DecoderMemory, FileCodec};

const CODEC: FileCodec = FileCodec::Lz4Frame;

pub(super) const MAGIC: u32 = 0x184d_2204;
const LEGACY_MAGIC: u32 = 0x184c_2102;
const SKIPPABLE_MAGIC: Range<u32> = 0x184d_2a50..0x184d_2a60;

pub(super) const VERSION: u8 = 0x40;
pub(super) const INDEPENDENT_BLOCKS: u8 = 0x20;
pub(super) const BLOCK_CHECKSUMS: u8 = 0x10;
const CONTENT_SIZE: u8 = 0x08;
const CONTENT_CHECKSUM: u8 = 0x04;
const DICTIONARY: u8 = 0x01;
pub(super) const STORED: u32 = 1 << 31;

const LEGACY_BLOCK_LEN: usize = 8 << 20;
/// How far back a block may refer into those before it.
const HISTORY_LEN: usize = 64 << 10;

#[derive(Default)]
pub(super) struct FrameReader {
    frame: Option<Frame>,
    has_started: bool,
    block: Vec<u8>,
    plain: Vec<u8>,
    unread: Range<usize>,
    history: Vec<u8>,
}

struct Frame {
    is_legacy: bool,
    flags: u8,
    block_len: usize,
    stated_len: Option<u64>,
    len: u64,
    hasher: XxHash32,
}

impl FrameReader {
    pub(super) fn read(
        &mut self,
        source: &mut impl BufRead,
        out: &mut [u8],
        memory: &mut DecoderMemory,
    ) -> io::Result<usize> {
        while self.unread.is_empty() {
            let may_end = self.frame.as_ref().map_or(self.has_started, |frame| frame.is_legacy);
            if may_end && source.fill_buf()?.is_empty() {
                return Ok(0);
            }
            let word = read_u32(source)?;
            self.frame = match self.frame.take() {
                // A legacy frame has no end mark: a length that is too large is the next magic.
                Some(frame) if !frame.is_legacy || word as usize <= frame.longest_block() => {
                    self.read_block(frame, word, source, memory)?
                }
                _ => self.start_frame(word, source)?,
            };
        }
        let len = (&self.plain[self.unread.clone()]).read(out)?;
        self.unread.start += len;
        Ok(len)
    }

    fn start_frame(&mut self, magic: u32, source: &mut impl Read) -> io::Result<Option<Frame>> {
        let after_stream = std::mem::replace(&mut self.has_started, true);
        self.history.clear();
        match magic {
            MAGIC => Frame::read_header(source).map(Some),
            LEGACY_MAGIC => Ok(Some(Frame {
                is_legacy: true,
                ..Frame::new(INDEPENDENT_BLOCKS, LEGACY_BLOCK_LEN)
            })),
            _ if SKIPPABLE_MAGIC.contains(&magic) => {
                let len = u64::from(read_u32(source)?);
                let skipped = io::copy(&mut source.take(len), &mut io::sink())?;
                if skipped < len { Err(CODEC.truncated()) } else { Ok(None) }
            }
            _ => Err(CODEC.foreign_bytes(after_stream)),
        }
    }

    /// Reads what follows the `word` that starts a block. Gives the frame back unless it has ended.
    fn read_block(
        &mut self,
        mut frame: Frame,
        word: u32,
        source: &mut impl Read,
        memory: &mut DecoderMemory,
    ) -> io::Result<Option<Frame>> {
        if word == 0 {
            return frame.check_end(source).map(|()| None);
        }
        let len = (word & !STORED) as usize;
        if len > frame.longest_block() {
            return Err(CODEC.damaged(format!("a block of {len} bytes")));
        }
        // LZ4 never turns a byte into more than 255, which keeps the buffers of a small file small.
        let most = frame.block_len.min(len.saturating_mul(255));
        memory.reserve_buffers(CODEC, 2 * most + 2 * HISTORY_LEN)?;
        grow(&mut self.block, len);
        grow(&mut self.plain, most);
        let block = &mut self.block[..len];
        read_exact(source, block)?;
        if frame.has(BLOCK_CHECKSUMS) && read_u32(source)? != XxHash32::oneshot(0, block) {
            return Err(CODEC.damaged("a block fails its checksum"));
        }
        let plain = &mut self.plain[..most];
        let produced = if word & STORED != 0 {
            (&*block).read(plain)?
        } else {
            lz4_flex::block::decompress_into_with_dict(block, plain, &self.history)
                .map_err(|cause| CODEC.damaged(cause))?
        };
        let plain = &plain[..produced];
        if frame.has(CONTENT_CHECKSUM) {
            frame.hasher.write(plain);
        }
        if !frame.has(INDEPENDENT_BLOCKS) {
            let kept = HISTORY_LEN.saturating_sub(produced).min(self.history.len());
            self.history.drain(..self.history.len() - kept);
            self.history.extend_from_slice(&plain[produced.saturating_sub(HISTORY_LEN)..]);
        }
        frame.len += produced as u64;
        self.unread = 0..produced;
        Ok(Some(frame))
    }
}

impl Frame {
    fn new(flags: u8, block_len: usize) -> Self {
        let hasher = XxHash32::with_seed(0);
        Self { is_legacy: false, flags, block_len, stated_len: None, len: 0, hasher }
    }

    fn read_header(source: &mut impl Read) -> io::Result<Self> {
        let mut bytes = [0; 15];
        read_exact(source, &mut bytes[..2])?;
        let mut frame = Self::new(bytes[0], 1 << (8 + 2 * (bytes[1] >> 4 & 7)));
        let len =
            2 + 8 * usize::from(frame.has(CONTENT_SIZE)) + 4 * usize::from(frame.has(DICTIONARY));
        read_exact(source, &mut bytes[2..=len])?;
        if frame.flags & 0xc0 != VERSION || bytes[len] != header_checksum(&bytes[..len]) {
            return Err(CODEC.damaged("a frame's header fails its checksum"));
        } else if frame.has(DICTIONARY) {
            return Err(CODEC.needs_dictionary());
        }
        let stated_len = u64::from_le_bytes(*bytes[2..].first_chunk().expect("13 bytes follow"));
        frame.stated_len = frame.has(CONTENT_SIZE).then_some(stated_len);
        Ok(frame)
    }

    fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// A legacy frame cannot store a block as it is, so its blocks may grow a little.
    fn longest_block(&self) -> usize {
        self.block_len + if self.is_legacy { self.block_len / 255 + 16 } else { 0 }
    }

    fn check_end(&self, source: &mut impl Read) -> io::Result<()> {
        if self.has(CONTENT_CHECKSUM) && read_u32(source)? != self.hasher.finish_32() {
            return Err(CODEC.damaged("a frame fails its checksum"));
        } else if self.stated_len.is_some_and(|stated| stated != self.len) {
            return Err(CODEC.damaged("a frame is not as long as its header says"));
        }
        Ok(())
    }
}

pub(super) fn header_checksum(descriptor: &[u8]) -> u8 {
    (XxHash32::oneshot(0, descriptor) >> 8) as u8
}

fn read_u32(source: &mut impl Read) -> io::Result<u32> {
    let mut bytes = [0; 4];
    read_exact(source, &mut bytes).map(|()| u32::from_le_bytes(bytes))
}

fn read_exact(source: &mut impl Read, bytes: &mut [u8]) -> io::Result<()> {
    source.read_exact(bytes).map_err(|cause| match cause.kind() {
        ErrorKind::UnexpectedEof => CODEC.truncated(),
        _ => cause,
    })
}
