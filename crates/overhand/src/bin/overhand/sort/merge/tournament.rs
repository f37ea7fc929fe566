//! One pass of `-m`: a loser tree over lines.
//!
//! The engine's merger relies on its inputs being sorted. A user's files may not be, and GNU sort
//! then still takes the least of the next lines each time, as this does.

use std::hint::select_unpredictable;

use anyhow::Result;

use super::writer::BackgroundWriter;
use crate::sort::lines::Lines;
use crate::sort::order::Order;

#[derive(Clone, Copy)]
struct Player {
    /// [`Order::prefix`] of the input's current line, or the maximum once it has ended.
    prefix: u64,
    input: usize,
}

struct Tournament<'a> {
    order: &'a Order,
    inputs: Vec<Lines<'a>>,
    has_ended: Vec<bool>,
}

/// Writes the lines of `inputs` in order. Of equal lines, the earlier input's comes first. With
/// `unique` it is the only one, and the inputs must keep their previous lines.
pub fn merge<'a>(
    order: &'a Order,
    inputs: Vec<Lines<'a>>,
    unique: bool,
    out: &mut BackgroundWriter,
) -> Result<()> {
    let count = inputs.len();
    let mut tree = Tournament { order, inputs, has_ended: vec![false; count] };
    // Input `i` is the leaf `count + i`, and a node's parent is half its number.
    let mut winners = vec![Player { prefix: 0, input: 0 }; 2 * count];
    let mut losers = winners[..count].to_vec();
    for input in 0..count {
        winners[count + input] = tree.advance(input)?;
    }
    for node in (1..count).rev() {
        (winners[node], losers[node]) = tree.play(winners[2 * node], winners[2 * node + 1]);
    }
    let (mut winner, mut last) = (winners[1], None::<Player>);
    while !tree.has_ended[winner.input] {
        let line = tree.inputs[winner.input].current();
        let is_repeat = |last: Player| {
            last.prefix == winner.prefix
                && order.compare(tree.inputs[last.input].previous(), line).is_eq()
        };
        if !(unique && last.is_some_and(is_repeat)) {
            out.write_line(line.text, order.terminator)?;
        }
        last = Some(winner);
        let mut node = (count + winner.input) / 2;
        winner = tree.advance(winner.input)?;
        while node > 0 {
            (winner, losers[node]) = tree.play(winner, losers[node]);
            node /= 2;
        }
    }
    Ok(())
}

impl Tournament<'_> {
    #[inline]
    fn advance(&mut self, input: usize) -> Result<Player> {
        let lines = &mut self.inputs[input];
        if lines.advance()? {
            return Ok(Player { prefix: self.order.prefix(lines.current()), input });
        }
        self.has_ended[input] = true;
        Ok(Player { prefix: u64::MAX, input })
    }

    /// Returns the winner and the loser.
    #[inline(always)]
    fn play(&self, a: Player, b: Player) -> (Player, Player) {
        let a_wins = match a.prefix == b.prefix {
            true => self.goes_first(a.input, b.input),
            false => a.prefix < b.prefix,
        };
        let pick = |a: Player, b: Player| Player {
            prefix: select_unpredictable(a_wins, a.prefix, b.prefix),
            input: select_unpredictable(a_wins, a.input, b.input),
        };
        (pick(a, b), pick(b, a))
    }

    #[inline]
    fn goes_first(&self, a: usize, b: usize) -> bool {
        if self.has_ended[a] || self.has_ended[b] {
            return self.has_ended[b];
        }
        let by_line = self.order.compare(self.inputs[a].current(), self.inputs[b].current());
        by_line.then(a.cmp(&b)).is_lt()
    }
}
