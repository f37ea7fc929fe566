//! Decompressing a large file on the threads that have no map of their own.

use std::io::{self, Cursor, Read};

use overhand_formats::codec::{FileCodec, HEAD_LEN, ReadAhead};

use super::{Piece, ReadContext};

/// A shorter file is read before another thread would pay.
const SHORTEST: u64 = 1 << 20;
/// One map cannot keep up with more decoders than this.
const MOST_BATCHES: usize = 8;

impl ReadContext {
    /// Whether [`Self::read_ahead`] would gain on a piece that is a whole compressed file.
    pub fn should_read_ahead(&self, piece: &Piece) -> bool {
        self.idle_threads > 0 && piece.len >= SHORTEST
    }

    /// The plain bytes of `file`, which is the piece from its start.
    pub fn read_ahead(
        &self,
        piece: &Piece,
        codec: FileCodec,
        mut file: impl Read + Send + 'static,
    ) -> io::Result<ReadAhead> {
        let mut head = Vec::new();
        (&mut file).take(HEAD_LEN as u64).read_to_end(&mut head)?;
        // The batch that is being read, and the one that is being cut, take memory too.
        let affordable = (self.reserve_max / 2 / ReadAhead::MEMORY_PER_THREAD).saturating_sub(2);
        let batches = match ReadAhead::may_have_batches(codec, &head) {
            true => (self.idle_threads + 1).min(affordable).min(MOST_BATCHES),
            false => 0,
        };
        if batches > 0 {
            (self.reserve)((batches + 2) * ReadAhead::MEMORY_PER_THREAD)
                .map_err(io::Error::other)?;
        }
        let file = Cursor::new(head).chain(file);
        ReadAhead::start(file, (codec, &piece.path), self.decoder_memory(piece), batches)
    }
}
