//! The report of `--stats`.

use std::time::Duration;

use serde_json::json;

use crate::context::Context;
use crate::message::display::{HumanBytes, HumanCount};
use crate::sys::limits;
use crate::sys::thread::stats::FilterCounts;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum StatsFormat {
    Text,
    Json,
}

/// Returns the line that tells someone at a terminal what became of the records.
pub fn closing_line(FilterCounts { printed, removed }: FilterCounts, context: &Context) -> String {
    let line =
        format!("linemill: printed {}, removed {}", HumanCount(printed), HumanCount(removed));
    match context.monitor.stats().filtered {
        0 => line,
        filtered => format!("{line}, filtered out {}", HumanCount(filtered)),
    }
}

pub fn report(format: StatsFormat, context: &Context, elapsed: Duration) -> String {
    let (stats, peak) = (context.monitor.stats(), limits::peak_resident());
    match format {
        StatsFormat::Json => {
            let phase =
                |(name, time): &(_, Duration)| json!({"name": name, "seconds": time.as_secs_f64()});
            let mut report = json!({
                "plan": stats.plan,
                "reason": stats.reason,
                "records": stats.records,
                "skipped": stats.skipped,
                "filtered": stats.filtered,
                "printed": stats.picked.map(|picked| picked.printed),
                "removed": stats.picked.map(|picked| picked.removed),
                "passes": stats.passes,
                "threads": context.threads,
                "bytes_read": stats.bytes_read,
                "bytes_spilled": stats.bytes_spilled,
                "memory_cap": context.memory_cap,
                "peak_memory": peak,
                "seconds": elapsed.as_secs_f64(),
                "phases": stats.phases.iter().map(phase).collect::<Vec<_>>(),
            });
            stats.seed.into_iter().for_each(|seed| report["seed"] = seed.into());
            format!("{report}\n")
        }
        StatsFormat::Text => {
            let phase =
                |(name, time): &(_, Duration)| format!("{name} {:.2} s", time.as_secs_f64());
            let phases: Vec<_> = stats.phases.iter().map(phase).collect();
            let peak = peak.map_or("unknown".into(), |peak| HumanBytes(peak).to_string());
            let counting = [
                ("plan", format!("{} ({})", stats.plan, stats.reason)),
                ("records", HumanCount(stats.records).to_string()),
                ("skipped", HumanCount(stats.skipped).to_string()),
                ("filtered", HumanCount(stats.filtered).to_string()),
            ];
            let picking = stats.picked.into_iter().flat_map(|FilterCounts { printed, removed }| {
                [("printed", printed), ("removed", removed)]
                    .map(|(label, count)| (label, HumanCount(count).to_string()))
            });
            let reading = [
                ("passes", stats.passes.to_string()),
                ("read", HumanBytes(stats.bytes_read).to_string()),
                ("spilled", HumanBytes(stats.bytes_spilled).to_string()),
            ];
            let any_job = [
                ("threads", context.threads.to_string()),
                ("peak memory", format!("{peak} of {}", HumanBytes(context.memory_cap))),
                ("time", format!("{:.2} s ({})", elapsed.as_secs_f64(), phases.join(", "))),
            ];
            let rows = counting
                .into_iter()
                .chain(picking)
                .chain(stats.seed.map(|seed| ("seed", seed.to_string())))
                .chain(reading)
                .filter(|_| !stats.plan.is_empty())
                .chain(any_job);
            rows.map(|(label, value)| format!("{label:<13}{value}\n")).collect()
        }
    }
}
