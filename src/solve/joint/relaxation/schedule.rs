//! The steps of one round shrink and sharpen geometrically: by their count, or by the clock where that runs ahead.

use super::shares::Stride;
use crate::algo::deadline::Deadline;

const PHASES: u64 = 4;
/// The steps in each phase of the first round. The prices of limits take longer to settle than the shares.
const STEPS_WITHOUT_LOADS: u64 = 12;
const STEPS_WITH_LOADS: u64 = 100;
/// Each round takes so many times the steps of the last.
const STEP_GROWTH: u64 = 3;
/// Of a round with the fewest steps. One with n times as many divides them by n to this power.
const FIRST: Stride = Stride { size: 1.0, softness: 0.05 };
const LAST: Stride = Stride { size: 0.1, softness: 0.01 };
const SHRINKING: f64 = 0.7;
/// Of the time of a round, for the steps. The rest is for the plan that follows the last step.
const SHARE_WITHOUT_LOADS: f64 = 0.75;
const SHARE_WITH_LOADS: f64 = 0.35;

pub struct Cooling {
    deadline: Deadline,
    seconds: f64,
    steps_of_phase: u64,
    /// It counts from 1.
    phase: u64,
    steps_taken: u64,
}

impl Cooling {
    pub fn new(round: u32, has_loads: bool, deadline: Deadline) -> Self {
        let first_steps = if has_loads { STEPS_WITH_LOADS } else { STEPS_WITHOUT_LOADS };
        let deadline = deadline.part(if has_loads { SHARE_WITH_LOADS } else { SHARE_WITHOUT_LOADS });
        Self {
            deadline,
            seconds: deadline.left().as_secs_f64().max(f64::MIN_POSITIVE),
            steps_of_phase: first_steps.saturating_mul(STEP_GROWTH.saturating_pow(round - 1)),
            phase: 0,
            steps_taken: 0,
        }
    }

    /// Says whether there is one.
    pub fn next_phase(&mut self) -> bool {
        self.phase += 1;
        self.phase <= PHASES
    }

    pub fn is_last_phase(&self) -> bool {
        self.phase == PHASES
    }

    pub fn steps_taken(&self) -> u64 {
        self.steps_taken
    }

    fn by_count(&self) -> f64 {
        self.steps_taken as f64 / self.steps_of_phase as f64 / PHASES as f64
    }

    fn by_clock(&self) -> f64 {
        1.0 - self.deadline.left().as_secs_f64() / self.seconds
    }

    /// Whether the steps alone take over half of their time.
    pub fn is_hurried(&self) -> bool {
        2.0 * self.by_clock() > self.by_count()
    }

    /// `None` at the end of a phase.
    pub fn next_stride(&mut self) -> Option<Stride> {
        let progress = self.by_count().max(self.by_clock());
        if progress >= self.phase as f64 / PHASES as f64 {
            return None;
        }
        self.steps_taken += 1;
        let scale = libm::pow(STEPS_WITHOUT_LOADS as f64 / self.steps_of_phase as f64, SHRINKING);
        let between = |first: f64, last: f64| scale * first * libm::pow(last / first, progress);
        Some(Stride { size: between(FIRST.size, LAST.size), softness: between(FIRST.softness, LAST.softness) })
    }
}
