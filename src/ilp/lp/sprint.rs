//! A short run of the primal-dual hybrid gradient method, reflected and anchored as in Halpern's iteration (Lu and Yang).
//!
//! It works on the *moves* away from where it starts. So single precision serves, however near to the optimum that is.

/// Stands in for the sum of a column or a row that has no coefficient here.
const LEAST_SUM: f32 = 1e-12;

/// A coefficient that is not zero.
#[derive(Clone, Copy)]
pub struct Entry {
    pub row: u32,
    pub column: u32,
    pub by: f32,
}

/// Up to four entries of one column. The others are zero.
struct Quad {
    column: u32,
    rows: [u32; 4],
    by: [f32; 4],
}

impl Quad {
    fn new(entries: &[Entry]) -> Self {
        let entry = |place: usize| entries.get(place).copied().unwrap_or(Entry { by: 0.0, ..entries[0] });
        let entries: [Entry; 4] = std::array::from_fn(entry);
        Self { column: entries[0].column, rows: entries.map(|it| it.row), by: entries.map(|it| it.by) }
    }
}

/// The columns or the rows that take part.
#[derive(Default)]
pub struct Movers {
    /// Their numbers in the LP.
    pub numbers: Vec<u32>,
    /// What each gains for each unit that it rises, at the start.
    slopes: Vec<f32>,
    least_moves: Vec<f32>,
    largest_moves: Vec<f32>,
    /// How far each is expected to move.
    scales: Vec<f32>,
    steps: Vec<f32>,
    /// The iterate, and what a step makes of it: before and after the reflection.
    iterates: Vec<f32>,
    pub moves: Vec<f32>,
    reflections: Vec<f32>,
    /// What `slopes` are now.
    gains: Vec<f32>,
}

impl Movers {
    fn clear(&mut self) {
        self.numbers.clear();
        for own in [&mut self.slopes, &mut self.least_moves, &mut self.largest_moves, &mut self.scales] {
            own.clear();
        }
    }

    /// Returns its place.
    pub fn add(&mut self, number: usize, slope: f64, [least, largest]: [f64; 2], scale: f32) -> u32 {
        self.numbers.push(number as u32);
        self.slopes.push(slope as f32);
        self.least_moves.push(least as f32);
        self.largest_moves.push(largest as f32);
        self.scales.push(scale);
        self.numbers.len() as u32 - 1
    }

    fn reset(&mut self) {
        for own in [&mut self.steps, &mut self.iterates, &mut self.moves, &mut self.reflections, &mut self.gains] {
            own.clear();
            own.resize(self.numbers.len(), 0.0);
        }
    }

    /// `steps` holds the weighted sum of each one's coefficients. These steps converge for any scales (Pock and Chambolle).
    fn set_steps(&mut self) {
        for (step, scale) in self.steps.iter_mut().zip(&self.scales) {
            *step = scale / step.max(LEAST_SUM);
        }
    }

    /// `weight` is that of the reflection, against the start.
    fn step(&mut self, weight: f32) {
        let count = self.numbers.len();
        let (gains, steps) = (&self.gains[..count], &self.steps[..count]);
        let (least, largest) = (&self.least_moves[..count], &self.largest_moves[..count]);
        let (iterates, moves) = (&mut self.iterates[..count], &mut self.moves[..count]);
        let reflections = &mut self.reflections[..count];
        // Without a branch or a call, so that it runs on several at once.
        for place in 0..count {
            let moved = iterates[place] + steps[place] * gains[place];
            let moved = if moved > least[place] { moved } else { least[place] };
            let moved = if moved < largest[place] { moved } else { largest[place] };
            moves[place] = moved;
            reflections[place] = 2.0 * moved - iterates[place];
            iterates[place] = weight * reflections[place];
        }
    }
}

#[derive(Default)]
pub struct Sprint {
    pub columns: Movers,
    pub rows: Movers,
    /// By their places among those, column by column.
    pub entries: Vec<Entry>,
    quads: Vec<Quad>,
}

impl Sprint {
    pub fn clear(&mut self) {
        self.columns.clear();
        self.rows.clear();
        self.entries.clear();
    }

    pub fn run(&mut self, iterations: usize) {
        let Self { columns, rows, entries, quads } = self;
        quads.clear();
        for column in entries.chunk_by(|a, b| a.column == b.column) {
            quads.extend(column.chunks(4).map(Quad::new));
        }
        columns.reset();
        rows.reset();
        for &Entry { row, column, by } in entries.iter() {
            columns.steps[column as usize] += by.abs() * rows.scales[row as usize];
            rows.steps[row as usize] += by.abs() * columns.scales[column as usize];
        }
        columns.set_steps();
        rows.set_steps();
        for iteration in 0..iterations {
            let weight = (iteration + 1) as f32 / (iteration + 2) as f32;
            columns.gains.copy_from_slice(&columns.slopes);
            add_columns(quads, &rows.iterates, &mut columns.gains);
            columns.step(weight);
            rows.gains.copy_from_slice(&rows.slopes);
            subtract_rows(entries, &columns.reflections, &mut rows.gains);
            rows.step(weight);
        }
    }
}

/// Most columns are short, and their lengths vary. So a flat loop is several times quicker than a loop for each.
fn add_columns(quads: &[Quad], prices: &[f32], sums: &mut [f32]) {
    for Quad { column, rows, by } in quads {
        let own = rows.map(|row| prices[row as usize]);
        sums[*column as usize] += (by[0] * own[0] + by[2] * own[2]) + (by[1] * own[1] + by[3] * own[3]);
    }
}

fn subtract_rows(entries: &[Entry], values: &[f32], sums: &mut [f32]) {
    for entry in entries {
        sums[entry.row as usize] -= entry.by * values[entry.column as usize];
    }
}
