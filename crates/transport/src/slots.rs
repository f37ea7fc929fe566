//! Decides which side gets a free slot: slow start, ramp-up, and room for a map that must run again.

/// How slots are shared between maps and reducers. Each share is a fraction from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub struct SlotPolicy {
    /// The share of maps that must finish before a reducer starts.
    pub slow_start: f32,
    /// The share of slots that reducers may take while maps wait.
    pub ramp_up_limit: f32,
    /// The share of slots that is taken back at once from reducers that starve the maps.
    pub preemption_limit: f32,
}

impl Default for SlotPolicy {
    fn default() -> Self {
        Self { slow_start: 0.05, ramp_up_limit: 0.5, preemption_limit: 0.5 }
    }
}

/// How many tasks of one side are in each state.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tally {
    pub waiting: usize,
    pub running: usize,
    pub done: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Load {
    pub slots: usize,
    pub maps: Tally,
    pub reduces: Tally,
    /// Whether the next map to start has run before.
    pub rerun_waits: bool,
    /// Reducers that were told to stop and have yet to.
    pub stopping: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Move {
    StartMap,
    StartReduce,
    Preempt,
}

impl SlotPolicy {
    pub(crate) fn next(&self, load: &Load) -> Option<Move> {
        if load.maps.running + load.reduces.running >= load.slots {
            (load.stopping < self.slots_to_take_back(load)).then_some(Move::Preempt)
        } else if !load.rerun_waits && load.reduces.waiting > 0 && self.admits_reducer(load) {
            Some(Move::StartReduce)
        } else {
            (load.maps.waiting > 0).then_some(Move::StartMap)
        }
    }

    fn admits_reducer(&self, load: &Load) -> bool {
        let Tally { waiting, running, done } = load.maps;
        let maps = (waiting + running + done) as f32;
        if done < (self.slow_start * maps).ceil() as usize {
            return false;
        }
        let share = self.ramp_up_limit.min(done as f32 / maps);
        // Even a share of 1 leaves the maps a slot.
        let allowed = ((share * load.slots as f32) as usize).min(load.slots - 1);
        waiting == 0 || load.reduces.running < allowed
    }

    /// A running map will free a slot by itself, so then reducers lose only what they hold beyond
    /// their limit. If none is running, reducers that wait for a map would wait for ever.
    fn slots_to_take_back(&self, load: &Load) -> usize {
        let slots = |share: f32| (share * load.slots as f32) as usize;
        let at_once = slots(self.preemption_limit).max(1).min(load.maps.waiting);
        match load.maps.running {
            0 => at_once,
            _ => at_once.min(load.reduces.running.saturating_sub(slots(self.ramp_up_limit))),
        }
    }
}
