//! Rows that come too late for a short window, and in time for a longer one that is rolled up from it.
//!
//! Such a row joins the short window that is open when it arrives, in a group of its own: the column `late` has its own time.
//! So it is not late for any step or link after that. A roll-up counts it in those of its windows that began by that time and
//! are still open, as Flink would have. All other readers get a view without these groups.

use super::layout::Column;
use super::script::create_view;
use super::side::Side;
use super::windows::{self, KEEPS_NAMES, tumbling};
use super::{Spot, Unwritable, Writer};
use crate::compile::meaning::interval_sql;
use crate::model::ids::{QueryId, ResultId, TermId};
use crate::model::logical::{Extent, TypeKind, Window, quoted};
use crate::model::units::Seconds;

pub const LATE: &str = "`late`";
/// Its type. The bounds of windows are in local time, and it is compared with those.
pub const LATE_TYPE: TypeKind = TypeKind::MILLISECONDS;
/// The table and the time attribute that [`Writer::with_late_rows_retimed`] defines.
pub const RETIMED: &str = "retimed";
pub const RETIMED_TIME: &str = "`arrived`";
/// Without this setting, which is on by default, Flink works out a table again for each of its readers.
const REUSE: &str = "table.optimizer.reuse-sub-plan-enabled";

/// The value of `late` for a row that is in time.
pub fn in_time() -> String {
    format!("CAST(NULL AS {LATE_TYPE})")
}

impl Writer<'_> {
    /// The longest window that is rolled up from a result on a node, if any is.
    pub fn roll_up_length(&self, spot: Spot) -> Option<Seconds> {
        self.demand(spot).roll_up_length
    }

    fn late_view_name(&self, result: ResultId) -> String {
        quoted(&format!("{}.with-late-rows", self.result_name(result)))
    }

    /// Returns the name of the view that has a result with the rows that are late for it, by up to `length`.
    pub fn ask_for_late_rows(&self, spot: Spot, length: Seconds) -> String {
        let known = self.roll_up_length(spot);
        self.demand(spot).roll_up_length = Some(known.filter(|&known| known > length).unwrap_or(length));
        self.late_view_name(spot.result)
    }

    /// The views of a result on a node, the last first. `select` has late rows just if a roll-up has asked for them.
    pub fn views(&self, spot: Spot, remark: &str, select: &str) -> Vec<String> {
        let name = self.view_name(spot.result);
        if self.roll_up_length(spot).is_none() {
            return vec![create_view(&name, remark, select)];
        }
        let all = self.late_view_name(spot.result);
        let names: Vec<_> = self.columns(spot).into_iter().map(|column| column.name).collect();
        let in_time = format!("SELECT {} FROM {all} WHERE {LATE} IS NULL", names.join(", "));
        vec![create_view(&name, "the rows that came in time", &in_time), create_view(&all, remark, select)]
    }

    /// A WITH clause that defines `retimed`: the rows of `side`, each with a time in the tumbling window `pane` that it
    /// is to join. Those that are late by over `length` are left out.
    pub fn with_late_rows_retimed(
        &self,
        side: &mut Side,
        pane: &Window<TermId>,
        length: Seconds,
    ) -> Result<String, Unwritable> {
        let (Some(term), Extent::Hop { size, .. }) = (pane.time, pane.extent) else {
            return Err(windows::no_window(self.meanings, pane));
        };
        let reads_twice = |&query: &QueryId| {
            let reuse = self.script.queries.get(query.index()).and_then(|it| it.session.get(&[REUSE]));
            reuse.is_some_and(|value| value.eq_ignore_ascii_case("false"))
        };
        if side.queries().iter().any(reads_twice) {
            return Err(format!("a roll-up counts each late row once only if '{REUSE}' is not 'false'"));
        }
        let (time, _) = side.clock(term);
        let columns = self.columns(side.spot);
        let as_value = |Column { term, name, .. }: &Column| {
            let own = self.meanings.value_type(*term);
            if own.is_timestamp() { format!("CAST({name} AS {}) AS {name}", own.loosened()) } else { name.clone() }
        };
        let with_one_clock = |column: &Column| if column.name == time { time.clone() } else { as_value(column) };
        let read = columns.iter().map(with_one_clock).collect::<Vec<_>>().join(", ");
        let names = columns.iter().map(|column| &*column.name).collect::<Vec<_>>().join(", ");
        let values = columns.iter().map(as_value).collect::<Vec<_>>().join(", ");

        // Both branches must see one watermark. OVER brings all rows to one task, and Flink moves no call below an UNNEST.
        let marked = format!(
            "SELECT {names}, CAST(CURRENT_WATERMARK({time}) AS {LATE_TYPE}) + {tick} AS `watermark`
  FROM (SELECT {read}, ARRAY[COUNT(*) OVER (ORDER BY PROCTIME())] AS `arrivals` FROM {table})
  CROSS JOIN UNNEST(`arrivals`) AS u(`arrival`)",
            tick = windows::tick(),
            table = side.table
        );
        let own_time = format!("CAST({time} AS {LATE_TYPE})");
        let windowed = |window: Window<TermId>, rows: &str| {
            windows::table_function(self.meanings, &window, rows, &[], &time).map(|windowed| windowed.table)
        };
        let ahead = windowed(tumbling(size, Seconds(0.0)), "ahead")?;
        let behind = windowed(Window::of(Extent::Hop { size: length, slide: size }), "behind")?;
        let pane_start = format!("window_end - {}", interval_sql(size.0));
        Ok(format!(
            "WITH marked AS (
  {marked}),
ahead AS (SELECT * FROM marked WHERE `watermark` IS NULL OR {own_time} >= `watermark`),
behind AS (SELECT * FROM marked WHERE {own_time} < `watermark`),
{RETIMED} AS (
  SELECT window_time AS {RETIMED_TIME}, {values}, {in_time} AS {LATE}
  FROM {ahead}
  WHERE {KEEPS_NAMES}
  UNION ALL
  SELECT window_time AS {RETIMED_TIME}, {values}, CASE WHEN {own_time} < {pane_start} THEN {own_time} END AS {LATE}
  FROM {behind}
  WHERE {pane_start} <= `watermark` AND `watermark` < window_end)
",
            in_time = in_time()
        ))
    }
}
