//! The top of the window: the counts and the quota, or a finder's query.

use longhouse::Quota;
use ratatui::text::{Line, Span};

use super::Block;
use crate::cockpit::app::App;
use crate::cockpit::board::Group;
use crate::cockpit::finder::{Finder, Source};
use crate::cockpit::styled::{self, span};
use crate::output::{style, units};

/// From here on, a window's use is stressed and its end is shown.
const NEAR_THE_LIMIT: f64 = 80.0;

pub(super) fn block(app: &App, width: usize) -> Block {
    let mut block = match app.finder.as_ref().filter(|finder| !finder.is_open) {
        Some(finder) => query(finder, width),
        None => Block { lines: overview(app, width), caret: None },
    };
    block.lines.extend(app.demo_notice.map(|notice| styled::line(style::FAINT, notice, width)));
    if let Some(trouble) = &app.trouble {
        let text = format!("Out of date, and trying again: {trouble}");
        block.lines.extend(styled::paragraph(style::ERROR, &text, width).into_iter().take(2));
    }
    block.lines.push(styled::rule(Vec::new(), width));
    block
}

fn overview(app: &App, width: usize) -> Vec<Line<'static>> {
    let rows = app.board.rows();
    let count = |group| rows.iter().filter(|row| Group::of(&row.state) == group).count();
    let (waiting, failed) = (count(Group::Waiting), count(Group::Failed));
    let running = rows.iter().filter(|row| row.state.is_live()).count();
    let mut counts = Line::from(span(style::STRONG, "Longhouse  "));
    if app.board.is_loaded {
        counts.push_span(span(if waiting > 0 { style::WARNING } else { style::PLAIN }, format!("{waiting} waiting")));
        counts.push_span(span(style::PLAIN, format!(", {running} running")));
    }
    counts.spans.extend((failed > 0).then(|| span(style::ERROR, format!(", {failed} failed"))));
    counts.spans.extend(app.is_remote.then(|| span(style::FAINT, " on the host")));
    counts.spans.extend(app.import_percent().map(|percent| span(style::FAINT, format!("  importing {percent}%"))));

    let quota = quota(&app.quota);
    if quota.spans.is_empty() || counts.width() + 2 + quota.width() <= width {
        return vec![styled::spread(counts, quota, width)];
    }
    std::iter::once(counts).chain(styled::wrap(&quota, width, 0)).collect()
}

fn quota(windows: &[Quota]) -> Line<'static> {
    let has_several_machines = windows.iter().any(|quota| quota.machine != windows[0].machine);
    let of_account = |windows: &[Quota]| {
        let Quota { provider, machine, .. } = &windows[0];
        let name = if has_several_machines { format!("{provider} on {machine}") } else { provider.to_string() };
        let name = [span(style::FAINT, " · "), span(style::FAINT, name)];
        name.into_iter().chain(windows.iter().map(window)).collect::<Vec<_>>()
    };
    windows.chunk_by(|a, b| a.provider == b.provider && a.machine == b.machine).flat_map(of_account).skip(1).collect()
}

fn window(Quota { window, .. }: &Quota) -> Span<'static> {
    let length = match window.minutes {
        Some(minutes) if minutes % 1440 == 0 => format!("{}d", minutes / 1440),
        Some(minutes) if minutes % 60 == 0 => format!("{}h", minutes / 60),
        Some(minutes) => format!("{minutes}m"),
        None => window.name.clone(),
    };
    let used = format!(" {length} {:.0}%", window.used_percent);
    if window.used_percent < NEAR_THE_LIMIT {
        return span(style::PLAIN, used);
    }
    let format = if window.minutes.is_some_and(|minutes| minutes <= 1440) { " until %H:%M" } else { " until %a %H:%M" };
    span(style::WARNING, used + &window.resets_at.map(|at| units::local(at, format)).unwrap_or_default())
}

fn query(finder: &Finder, width: usize) -> Block {
    let (label, count) = match finder.source {
        Source::Sessions => ("find> ", format!("{}/{}", finder.matches().len(), finder.total())),
        Source::Archive => ("search> ", units::several(finder.total(), "hit")),
    };
    let count = if finder.is_reading { "…".to_owned() } else { count };
    let layout = finder.query.layout(width.saturating_sub(label.len() + count.len() + 1));
    let typed = Line::from(vec![span(style::ACCENT, label), span(style::PLAIN, &layout.rows[layout.row])]);
    let line = styled::spread(typed, span(style::FAINT, count).into(), width);
    Block { lines: vec![line], caret: Some((0, label.len() + layout.column)) }
}
