//! The loser tree.
//!
//! Input `i` of `n` is the leaf `n + i`, and a node's parent is half its number. Each inner node
//! keeps the loser of the match played there. With five inputs:
//!
//! ```text
//!                 1
//!          2             3
//!      4      5:[0]  6:[1]  7:[2]
//!  8:[3] 9:[4]
//! ```
//!
//! A loser's code is against the key that beat it. On the winner's path, that is the winner; and
//! the winner's successor is coded against it too. So matches compare codes alone until they tie.

use std::cmp::Ordering::Equal;
use std::hint::select_unpredictable;

use crate::Result;
use crate::cursor::{Code, Cursor};

/// Merges sorted inputs. Equal keys come out in the order of the inputs.
pub(crate) struct Merger<C> {
    inputs: Vec<C>,
    losers: Vec<Player>,
    winner: usize,
    /// Whether an input's records come from maps that other inputs lie between. Equal keys are
    /// then ordered by their maps first.
    interleaved: bool,
}

#[derive(Clone, Copy)]
struct Player {
    code: Code,
    input: usize,
}

impl<C: Cursor> Merger<C> {
    pub fn new(inputs: Vec<C>, interleaved: bool) -> Self {
        Self { inputs, losers: Vec::new(), winner: 0, interleaved }
    }

    #[cold]
    fn start(&mut self) -> Result<Code> {
        let count = self.inputs.len();
        if count == 0 {
            return Ok(Code::END);
        }
        let mut winners = vec![Player { code: Code::END, input: 0 }; 2 * count];
        let mut losers = winners[..count].to_vec();
        for (input, cursor) in self.inputs.iter_mut().enumerate() {
            winners[count + input] = Player { code: cursor.advance()?, input };
        }
        for node in (1..count).rev() {
            (winners[node], losers[node]) = self.play(winners[2 * node], winners[2 * node + 1]);
        }
        (self.losers, self.winner) = (losers, winners[1].input);
        Ok(winners[1].code)
    }

    /// Returns the winner and the loser.
    #[inline(always)]
    fn play(&self, a: Player, b: Player) -> (Player, Player) {
        if a.code == b.code {
            return self.break_tie(a, b);
        }
        let a_wins = a.code < b.code;
        let pick = |a: Player, b: Player| Player {
            code: select_unpredictable(a_wins, a.code, b.code),
            input: select_unpredictable(a_wins, a.input, b.input),
        };
        (pick(a, b), pick(b, a))
    }

    #[inline(always)]
    fn break_tie(&self, a: Player, b: Player) -> (Player, Player) {
        let (winner, loser, code) = if a.code.is_whole() && !self.interleaved {
            (a.input.min(b.input), a.input.max(b.input), Code::SAME)
        } else if a.code == Code::END {
            return (a, b);
        } else {
            let (a_wins, code) = self.compare(a.code, a.input, b.input);
            if a_wins { (a.input, b.input, code) } else { (b.input, a.input, code) }
        };
        (Player { code: a.code, input: winner }, Player { code, input: loser })
    }

    /// Whether input `a` goes first, and the code of the other against it.
    #[inline(never)]
    fn compare(&self, code: Code, a: usize, b: usize) -> (bool, Code) {
        let (first, second) = (&self.inputs[a], &self.inputs[b]);
        let (order, code) = code.settle(first.sort_key(), second.sort_key());
        let by_map = || if self.interleaved { first.map().cmp(&second.map()) } else { Equal };
        (order.then_with(by_map).then(a.cmp(&b)).is_lt(), code)
    }
}

impl<C: Cursor> Cursor for Merger<C> {
    #[inline]
    fn advance(&mut self) -> Result<Code> {
        if self.losers.is_empty() {
            return self.start();
        }
        let code = self.inputs[self.winner].advance()?;
        // An input that won with this key wins with it again.
        if code == Code::SAME && !self.interleaved {
            return Ok(code);
        }
        let mut winner = Player { code, input: self.winner };
        let mut node = (self.losers.len() + self.winner) / 2;
        while node > 0 {
            (winner, self.losers[node]) = self.play(winner, self.losers[node]);
            node /= 2;
        }
        self.winner = winner.input;
        Ok(winner.code)
    }

    #[inline]
    fn sort_key(&self) -> &[u8] {
        self.inputs[self.winner].sort_key()
    }

    #[inline]
    fn record(&self) -> (&[u8], &[u8]) {
        self.inputs[self.winner].record()
    }

    #[inline]
    fn map(&self) -> u32 {
        self.inputs[self.winner].map()
    }
}
